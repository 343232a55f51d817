/* A plain hash map of records, chained, like the model that the tests check the world against. */
#include "contender.h"

#include <stdlib.h>

typedef struct record {
    struct record *next;
    uint32_t number, held;
    bench_position position;
    bench_velocity velocity;
    bench_drift drift;
} record;

typedef struct map {
    record **buckets;
    uint32_t size, tables;
    const uint32_t *numbers;
    uint32_t count;
} map;

static record **link_to(const map *self, uint32_t number) {
    const uint32_t golden_ratio = 0x9E3779B9;
    uint64_t hash = (uint32_t)(number * golden_ratio);
    record **link = &self->buckets[hash * self->size >> 32];
    while (*link && (*link)->number != number) link = &(*link)->next;
    return link;
}

static void *open_map(uint32_t size, uint32_t tables) {
    map *self = allocate(1, sizeof *self);
    *self = (map){.buckets = allocate(size, sizeof(record *)), .size = size, .tables = tables};
    return self;
}

static void unlink_record(record **link) {
    record *gone = *link;
    if (!gone) return;
    *link = gone->next;
    free(gone);
}

static void close_map(void *context) {
    map *self = context;
    for (uint32_t i = 0; i < self->size; i++) {
        while (self->buckets[i]) unlink_record(&self->buckets[i]);
    }
    free(self->buckets);
    free(self);
}

static void select_keys(void *context, const uint32_t *numbers, uint32_t count) {
    map *self = context;
    self->numbers = numbers;
    self->count = count;
}

static void create(void *context) {
    const map *self = context;
    for (uint32_t i = 0; i < self->count; i++) {
        record *added = allocate(1, sizeof *added);
        *added = (record){NULL, self->numbers[i], self->tables, {1, 1}, {1, 1}, {1, 1}};
        *link_to(self, added->number) = added;
    }
}

static void destroy(void *context) {
    const map *self = context;
    for (uint32_t i = 0; i < self->count; i++) unlink_record(link_to(self, self->numbers[i]));
}

static void set_held(const map *self, uint32_t held) {
    for (uint32_t i = 0; i < self->count; i++) {
        record *found = *link_to(self, self->numbers[i]);
        if (!found) continue;
        if (!found->held) found->position = (bench_position){1, 1};
        found->held = held;
    }
}

static void add_last(void *context) {
    const map *self = context;
    set_held(self, self->tables);
}

static void remove_last(void *context) {
    const map *self = context;
    set_held(self, self->tables - 1);
}

static uint32_t get(void *context) {
    const map *self = context;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < self->count; i++) {
        const record *found = *link_to(self, self->numbers[i]);
        if (found && found->held) sum += bits_of(&found->position);
    }
    return sum;
}

static void join(void *context, bool dense) {
    const map *self = context;
    (void)dense;
    for (uint32_t i = 0; i < self->size; i++) {
        for (record *item = self->buckets[i]; item; item = item->next) {
            if (item->held != self->tables) continue;
            if (self->tables == 1) move_1(&item->position);
            if (self->tables == 2) move_2(&item->position, &item->velocity);
            if (self->tables == 3) move_3(&item->position, &item->velocity, &item->drift);
        }
    }
}

const contender hash_map_contender = {
    "hash map", open_map, close_map,   select_keys, create, create,
    destroy,    add_last, remove_last, get,         join,
};
