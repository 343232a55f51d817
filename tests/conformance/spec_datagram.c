/* wire-format.md. */
#include "spec.h"

enum { STAMPS = 1 << 14 };

/* Room for one more item, in an array whose capacity is always a power of two. */
static void *grown(void *items, size_t count, size_t size) {
    if (count & (count - 1)) return items;
    void *larger = realloc(items, (count ? 2 * count : 1) * size);
    assert_non_null(larger);
    return larger;
}

void spec_receive_set(spec_receiver *self, const uint8_t *bytes, size_t size) {
    spec_read_set(&self->sets[++self->sets_received % 2], self->layout, bytes, size);
}

const spec_row *spec_version_at(const spec_receiver *self, uint32_t index, uint64_t tick) {
    const spec_version *found = NULL;
    for (size_t i = 0; i < self->version_count; i++) {
        const spec_version *version = &self->versions[i];
        if (version->index != index || version->tick > tick) continue;
        if (!found || version->tick > found->tick) found = version;
    }
    return found && found->row.generation ? &found->row : NULL;
}

static const spec_datagram *accepted(const spec_receiver *self, uint64_t tick, uint32_t number) {
    for (size_t i = self->accepted_count; i > 0; i--) {
        const spec_datagram *datagram = &self->accepted[i - 1];
        if (datagram->tick == tick && datagram->number == number) return datagram;
    }
    return NULL;
}

static bool has_all(const spec_receiver *self, uint64_t tick, bool partial_too) {
    for (uint32_t number = 0;; number++) {
        const spec_datagram *datagram = accepted(self, tick, number);
        if (!datagram || (datagram->partial && !partial_too)) return false;
        if (datagram->last) return true;
    }
}

bool spec_is_complete(const spec_receiver *self, uint64_t tick) {
    return tick == self->newest && has_all(self, tick, false);
}

static bool is_too_old(const spec_receiver *self, uint64_t tick) {
    return self->accepted_count && tick + self->window < self->newest;
}

/* Appends the entries as versions. False when the datagram is to be dropped. */
static bool read_entries(spec_receiver *self, spec_reader *reader, uint64_t tick, uint32_t next) {
    uint32_t usual_age = spec_gamma(&reader->in) + 1;
    for (uint32_t skip; reader->in.at < reader->in.end; next++) {
        spec_operation operation = spec_read_step(reader, &skip);
        next += skip;
        self->versions = grown(self->versions, self->version_count, sizeof *self->versions);
        spec_version *version = &self->versions[self->version_count];
        *version = (spec_version){next, tick, .row.owned = operation == SPAWN_OWNED};

        if (operation == UPDATE || operation == UPDATE_FROM) {
            uint32_t age = operation == UPDATE ? usual_age : spec_gamma(&reader->in) + 1;
            assert_true(age <= self->window && age <= tick);
            if (is_too_old(self, tick - age)) return false;

            const spec_row *baseline = spec_version_at(self, next, tick - age);
            assert_non_null(baseline);
            version->row.owned = baseline->owned;
            spec_read_record(reader, baseline, age, &version->row);
        } else if (operation == SPAWN || operation == SPAWN_OWNED) {
            spec_read_record(reader, NULL, 0, &version->row);
        }
        self->version_count++;
    }
    return true;
}

bool spec_receive(spec_receiver *self, const uint8_t *bytes, size_t size) {
    assert_int_not_equal(bytes[size - 1], 0);
    size_t stop_bit = (size - 1) * 8 + spec_length(bytes[size - 1]) - 1;
    spec_reader reader = {{bytes, 0, stop_bit}, self->layout, .census = self->census};
    spec_bits *in = &reader.in;

    uint32_t stamp = (uint32_t)spec_u(in, 14);
    reader.set = &self->sets[spec_u(in, 1)];
    spec_datagram datagram = {.last = spec_u(in, 1)};
    bool details = spec_u(in, 1);
    datagram.partial = details && spec_u(in, 1);
    bool anchored = details && spec_u(in, 1);
    datagram.number = details ? spec_gamma(in) : 0;
    uint32_t first_index = datagram.number ? spec_gamma(in) : 0;

    if (anchored) {
        assert_int_equal(spec_gamma(in), 0);
        datagram.tick = spec_u(in, (uint32_t)spec_u(in, 6) + 1);
    } else {
        uint32_t ahead = (stamp - self->newest_stamp) % STAMPS;
        if (!self->accepted_count) return false;
        datagram.tick = self->newest + ahead - (ahead < 128 ? 0 : STAMPS);
    }
    if (is_too_old(self, datagram.tick) || accepted(self, datagram.tick, datagram.number)) {
        return false;
    }

    size_t versions_before = self->version_count;
    if (!read_entries(self, &reader, datagram.tick, first_index)) {
        self->version_count = versions_before;
        return false;
    }

    if (datagram.tick >= self->newest) {
        self->newest = datagram.tick;
        self->newest_stamp = stamp;
    }
    self->accepted = grown(self->accepted, self->accepted_count, sizeof *self->accepted);
    self->accepted[self->accepted_count++] = datagram;
    self->census->partial += datagram.partial;
    self->census->split += datagram.number > 0;
    return true;
}

void spec_check_ack(const spec_receiver *self, const uint8_t *bytes, size_t size) {
    spec_bits in = {bytes, 0, size * 8};
    assert_int_equal(spec_u(&in, 14), self->newest_stamp);
    assert_int_equal(spec_u(&in, 1), self->sets_received % 2);
    for (uint32_t age = 0; age <= self->window; age++) {
        assert_int_equal(spec_u(&in, 1), has_all(self, self->newest - age, true));
    }

    while (in.at < in.end && spec_u(&in, 1)) {
        uint64_t tick = self->newest - spec_u(&in, 6);
        uint32_t first = spec_gamma(&in), more = spec_gamma(&in);
        for (uint32_t i = 0; i <= more; i++) assert_non_null(accepted(self, tick, first + i));
        self->census->ack_runs++;
    }
    assert_true(in.end - in.at < 8);
    assert_int_equal(spec_u(&in, (uint32_t)(in.end - in.at)), 0);
}

void spec_free(spec_receiver *self) {
    free(self->sets[0].tables);
    free(self->sets[1].tables);
    free(self->versions);
    free(self->accepted);
}
