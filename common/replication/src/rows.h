/* Small helpers for working through rows (proto/layout.h) and blocks of them. */
#ifndef TW_REPLICATION_ROWS_H
#define TW_REPLICATION_ROWS_H

#include "proto/bits.h"
#include "proto/row.h"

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

/* A stored row's length and its first lanes, which is all of most rows. Accepts NULL. */
static inline void tw_prefetch_row(const uint32_t *row) {
    enum { CACHE_LINE = 64 };
    uintptr_t start = (uintptr_t)row - sizeof *row;
    tw_prefetch((const void *)start);
    tw_prefetch((const void *)(start + CACHE_LINE));
}

#endif
