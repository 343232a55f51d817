/* A way of storing entities, behind the calls that the benchmark times.
 *
 * Entities are known by their numbers, from 0. `select` looks up the handles of some of them, off
 * the clock, and the calls after it work on those, in that order. There are three tables: Position,
 * Velocity and Drift. A join of the first one, two or three of them moves each position. */
#ifndef BENCH_ECS_CONTENDER_H
#define BENCH_ECS_CONTENDER_H

#include "bench.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_TABLES = 3 };

typedef struct contender {
    const char *name;
    /* For `size` entities, each of which is created with the first `tables` components. */
    void *(*open)(uint32_t size, uint32_t tables);
    void (*close)(void *self);
    void (*select)(void *self, const uint32_t *numbers, uint32_t count);

    void (*create)(void *self);
    void (*create_in_bulk)(void *self);
    void (*destroy)(void *self);
    /* These two work on the last of the tables. */
    void (*add)(void *self);
    void (*remove)(void *self);
    /* Looks up each one's Position, which it may lack, and sums the bits of x. */
    uint32_t (*get)(void *self);
    /* `dense` says that every entity matches, for those who have a better way then. */
    void (*join)(void *self, bool dense);
} contender;

extern const contender tickwire_contender, tickwire_by_entity_contender;
extern const contender arrays_contender, hash_map_contender;
extern const contender entt_view_contender, entt_group_contender;

/* Every contender does the same arithmetic, so their sums must agree. */

static inline void move_1(bench_position *position) {
    position->x += 1;
    position->y += 1;
}

static inline void move_2(bench_position *position, const bench_velocity *velocity) {
    bench_velocity step = *velocity;
    position->x += step.x;
    position->y += step.y;
}

static inline void move_3(bench_position *position, const bench_velocity *velocity,
                          const bench_drift *drift) {
    bench_velocity step = {velocity->x + drift->x, velocity->y + drift->y};
    move_2(position, &step);
}

/* The loops over arrays, which are the same for whoever can offer arrays. */
void move_arrays(uint32_t tables, uint32_t count, bench_position *positions,
                 const bench_velocity *velocities, const bench_drift *drifts);

static inline uint32_t bits_of(const bench_position *position) {
    uint32_t bits = 0;
    if (position) __builtin_memcpy(&bits, &position->x, sizeof bits);
    return bits;
}

/* Zeroed. Ends the program when memory is short. */
void *allocate(size_t count, size_t size);

#ifdef __cplusplus
}
#endif
#endif
