#include "histogram.h"

static uint32_t bucket_of(uint64_t ns) {
    uint32_t halvings = 0;
    for (; ns >= 2 * TW_HISTOGRAM_STEPS; ns /= 2) halvings++;
    return halvings * TW_HISTOGRAM_STEPS + (uint32_t)ns;
}

static uint64_t middle_of(uint32_t bucket) {
    if (bucket < 2 * TW_HISTOGRAM_STEPS) return bucket;
    uint64_t width = UINT64_C(1) << (bucket / TW_HISTOGRAM_STEPS - 1);
    return (TW_HISTOGRAM_STEPS + bucket % TW_HISTOGRAM_STEPS) * width + width / 2;
}

void tw_histogram_add(tw_histogram *histogram, uint64_t ns) {
    histogram->count++;
    histogram->sum_ns += ns;
    histogram->buckets[bucket_of(ns)]++;
}

uint64_t tw_histogram_percentile_ns(const tw_histogram *histogram, uint32_t percent) {
    uint64_t rank = (histogram->count * percent + 99) / 100, seen = 0;
    for (uint32_t bucket = 0; bucket < TW_HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen >= rank) return middle_of(bucket);
    }
    return 0;
}

uint64_t tw_histogram_count_below(const tw_histogram *histogram, uint64_t ns) {
    uint64_t count = 0;
    for (uint32_t bucket = bucket_of(ns); bucket > 0; bucket--) {
        count += histogram->buckets[bucket - 1];
    }
    return count;
}
