/* The parts of bench-ecs. Each prints its figures. */
#ifndef BENCH_ECS_BENCHMARKS_H
#define BENCH_ECS_BENCHMARKS_H

#include "contender.h"

/* Over the lines printed so far: Tickwire's time over that of EnTT's better way. */
typedef struct score {
    double log_sum;
    uint32_t lines;
} score;

void time_changes(uint32_t size, score *total);
void time_joins(uint32_t size, score *total);

void time_copy(uint32_t size);
void measure_memory(void);
void time_threads(void);
void time_spatial(void);

/* One prefab, with the first `tables` components. */
tw_prefabs *prefab_of_tables(uint32_t tables);
/* Ends the program unless the call worked. */
void must(tw_result result);

/* The best of several rounds survives a busy machine. `best` starts at 0. */
static inline void keep_best(double *best, double time) {
    if (*best == 0 || time < *best) *best = time;
}

#endif
