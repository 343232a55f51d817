/* Durations in fixed memory, however long the server runs. Each doubling is cut into 16 buckets,
 * so a percentile is right to about 3%. */
#ifndef TW_OPS_HISTOGRAM_H
#define TW_OPS_HISTOGRAM_H

#include <stdint.h>

enum { TW_HISTOGRAM_STEPS = 16, TW_HISTOGRAM_BUCKETS = 61 * TW_HISTOGRAM_STEPS };

typedef struct tw_histogram {
    uint64_t count, sum_ns;
    uint64_t buckets[TW_HISTOGRAM_BUCKETS];
} tw_histogram;

void tw_histogram_add(tw_histogram *histogram, uint64_t ns);
/* 0 when it is empty. */
uint64_t tw_histogram_percentile_ns(const tw_histogram *histogram, uint32_t percent);
/* Exact when `ns` is a power of two. */
uint64_t tw_histogram_count_below(const tw_histogram *histogram, uint64_t ns);

#endif
