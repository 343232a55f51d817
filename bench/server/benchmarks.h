/* The parts of bench-server, and what they share. */
#ifndef BENCH_SERVER_BENCHMARKS_H
#define BENCH_SERVER_BENCHMARKS_H

#include <tickwire/base.h>

/* Whatever is compared takes turns, a round of ticks each, and the best round of each counts. That
 * keeps a ratio steady on a busy machine. */
enum { ROUND_TICKS = 24 };

typedef struct options {
    uint32_t clients; /* 0 is each part's usual numbers */
    uint32_t rounds;
    uint32_t send_rate;  /* 0 is each tick */
    uint32_t threads;    /* 0 is one, timed by its processor time */
    uint32_t max_view;   /* for the crowd */
    const char *network; /* "memory", "enet" or "both" */
} options;

void time_ticks(const options *chosen);
void time_scaling(const options *chosen);
void time_threads(const options *chosen);
void time_crowd(const options *chosen);
void time_resting(const options *chosen);

/* These end the program on a failure. */
void must(tw_result result, const tw_error *err);
void *allocate(size_t count, size_t size);

static inline double milliseconds(uint64_t ns) {
    return (double)ns / 1e6;
}

#endif
