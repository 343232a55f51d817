/* Plain arrays, indexed by an entity's number, with a byte that counts its components. It checks
 * nothing, so it is the floor. */
#include "contender.h"

#include <stdlib.h>

typedef struct arrays {
    uint32_t size, tables;
    uint8_t *held;
    bench_position *positions;
    bench_velocity *velocities;
    bench_drift *drifts;
    const uint32_t *numbers;
    uint32_t count;
} arrays;

/* Never inlined, so that all its callers run the very same instructions. */
__attribute__((noinline)) void move_arrays(uint32_t tables, uint32_t count,
                                           bench_position *restrict positions,
                                           const bench_velocity *restrict velocities,
                                           const bench_drift *restrict drifts) {
    if (tables == 1) {
        for (uint32_t i = 0; i < count; i++) move_1(&positions[i]);
    } else if (tables == 2) {
        for (uint32_t i = 0; i < count; i++) move_2(&positions[i], &velocities[i]);
    } else {
        for (uint32_t i = 0; i < count; i++) move_3(&positions[i], &velocities[i], &drifts[i]);
    }
}

static void *open_arrays(uint32_t size, uint32_t tables) {
    arrays *self = allocate(1, sizeof *self);
    self->size = size;
    self->tables = tables;
    self->held = allocate(size, sizeof *self->held);
    self->positions = allocate(size, sizeof *self->positions);
    self->velocities = allocate(size, sizeof *self->velocities);
    self->drifts = allocate(size, sizeof *self->drifts);
    return self;
}

static void close_arrays(void *context) {
    arrays *self = context;
    free(self->held);
    free(self->positions);
    free(self->velocities);
    free(self->drifts);
    free(self);
}

static void select_numbers(void *context, const uint32_t *numbers, uint32_t count) {
    arrays *self = context;
    self->numbers = numbers;
    self->count = count;
}

/* Gives the selected entities their components from table `first` on. */
static void fill(const arrays *self, uint32_t first) {
    for (uint32_t i = 0; i < self->count; i++) {
        uint32_t number = self->numbers[i];
        self->held[number] = (uint8_t)self->tables;
        if (first == 0) self->positions[number] = (bench_position){1, 1};
        if (first <= 1 && self->tables > 1) self->velocities[number] = (bench_velocity){1, 1};
        if (self->tables > 2) self->drifts[number] = (bench_drift){1, 1};
    }
}

static void keep_only(const arrays *self, uint32_t tables) {
    for (uint32_t i = 0; i < self->count; i++) self->held[self->numbers[i]] = (uint8_t)tables;
}

static void create(void *context) {
    fill(context, 0);
}

static void destroy(void *context) {
    keep_only(context, 0);
}

static void add_last(void *context) {
    const arrays *self = context;
    fill(self, self->tables - 1);
}

static void remove_last(void *context) {
    const arrays *self = context;
    keep_only(self, self->tables - 1);
}

static uint32_t get(void *context) {
    const arrays *self = context;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < self->count; i++) {
        if (self->held[self->numbers[i]]) sum += bits_of(&self->positions[self->numbers[i]]);
    }
    return sum;
}

static void join(void *context, bool dense) {
    const arrays *self = context;
    if (dense) {
        move_arrays(self->tables, self->size, self->positions, self->velocities, self->drifts);
        return;
    }

    for (uint32_t i = 0; i < self->size; i++) {
        if (self->held[i] != self->tables) continue;
        if (self->tables == 1) move_1(&self->positions[i]);
        if (self->tables == 2) move_2(&self->positions[i], &self->velocities[i]);
        if (self->tables == 3) move_3(&self->positions[i], &self->velocities[i], &self->drifts[i]);
    }
}

const contender arrays_contender = {
    "arrays", open_arrays, close_arrays, select_numbers, create, create, destroy,
    add_last, remove_last, get,          join,
};
