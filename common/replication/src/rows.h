/* Small helpers for working through rows (proto/layout.h) and blocks of them. */
#ifndef TW_REPLICATION_ROWS_H
#define TW_REPLICATION_ROWS_H

#include "proto/bits.h"
#include "proto/layout.h"

static inline bool tw_row_has(const uint32_t *row, uint32_t part) {
    return row[TW_ROW_PRESENCE + part / 32] >> part % 32 & 1;
}

static inline uint32_t tw_row_first_lane(const tw_layout *layout) {
    return TW_ROW_PRESENCE + layout->presence_words;
}

/* Clears the lowest bit that is set in a mask, and returns its place. */
static inline uint32_t tw_pop_bit(uint64_t *mask) {
    uint32_t low = (uint32_t)*mask;
    uint32_t place = low ? tw_lowest_bit(low) : 32 + tw_lowest_bit((uint32_t)(*mask >> 32));
    *mask &= *mask - 1;
    return place;
}

static inline void tw_prefetch(const void *memory) {
#ifdef __GNUC__
    __builtin_prefetch(memory);
#else
    (void)memory;
#endif
}

#endif
