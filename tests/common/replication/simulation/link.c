#include "link.h"
#include "game.h"

#include "base/memory.h"
#include "support/support.h"

enum { STRAGGLER_TICKS = 80 };

conditions random_conditions(uint64_t *random, uint32_t window) {
    static const uint32_t losses[] = {0, 1, 5, 20, 50};
    return (conditions){.latency = tw_random_below(random, chance(random, 5)    ? 60
                                                           : chance(random, 50) ? 8
                                                                                : 2),
                        .jitter = chance(random, 40) ? 0 : tw_random_below(random, 8),
                        .loss = losses[tw_random_below(random, TW_COUNT(losses))],
                        .duplication = chance(random, 50) ? 0 : 10,
                        .stragglers = chance(random, 50) ? 0 : 3,
                        .outages = chance(random, 50) ? 0 : 15,
                        .longest_outage = chance(random, 50) ? 6 : 2 * window + 70};
}

void link_advance(lossy_link *self, uint32_t now) {
    self->now = now;
    if (tw_random_below(&self->random, 1000) < self->conditions.outages)
        self->down_until =
            now + 1 + tw_random_below(&self->random, self->conditions.longest_outage);
}

void link_send(lossy_link *self, const uint8_t *bytes, size_t size, uint32_t number) {
    const conditions *now = &self->conditions;
    if (self->now < self->down_until || chance(&self->random, now->loss)) return;
    do {
        uint32_t jitter = chance(&self->random, now->stragglers) ? STRAGGLER_TICKS : now->jitter;
        packet sent = {.due = self->now + now->latency + tw_random_below(&self->random, jitter + 1),
                       .step = self->now,
                       .number = number,
                       .size = size,
                       .bytes = malloc(size)};
        assert_non_null(sent.bytes);
        memcpy(sent.bytes, bytes, size);
        assert_true(
            tw_reserve(NULL, &self->packets, &self->capacity, self->count + 1, sizeof sent));
        self->packets[self->count++] = sent;
    } while (chance(&self->random, now->duplication));
}

bool link_receive(lossy_link *self, packet *out) {
    uint32_t start = self->conditions.jitter ? tw_random_below(&self->random, self->count + 1) : 0;
    for (uint32_t i = 0; i < self->count; i++) {
        uint32_t at = (start + i) % self->count;
        if (self->packets[at].due > self->now) continue;
        *out = self->packets[at];
        memmove(&self->packets[at], &self->packets[at + 1], (--self->count - at) * sizeof *out);
        return true;
    }
    return false;
}

void link_close(lossy_link *self) {
    for (uint32_t i = 0; i < self->count; i++) free(self->packets[i].bytes);
    tw_free(NULL, self->packets, self->capacity, sizeof *self->packets);
    *self = (lossy_link){0};
}
