/* For the work that is done for every client or every entity, in every tick. */
#ifndef TW_BASE_PREFETCH_H
#define TW_BASE_PREFETCH_H

#include "base/bits.h"
#include "base/memory.h"

enum { TW_CACHE_LINE = 64 };

/* Starts `size` bytes on their way into the cache. Any address is harmless, NULL too. */
static inline void tw_prefetch(const void *memory, size_t size) {
#ifdef __GNUC__
    for (size_t at = 0; at < size; at += TW_CACHE_LINE)
        __builtin_prefetch(
            (const void *)((uintptr_t)memory + at)); /* NOLINT: NULL + n is undefined */
#else
    (void)memory, (void)size;
#endif
}

/* Clears the lowest bit that is set in a mask, and returns its place. */
static inline uint32_t tw_pop_bit(uint64_t *mask) {
#ifdef __GNUC__
    uint32_t place = (uint32_t)__builtin_ctzll(*mask);
#else
    uint32_t low = (uint32_t)*mask;
    uint32_t place = low ? tw_lowest_bit(low) : 32 + tw_lowest_bit((uint32_t)(*mask >> 32));
#endif
    *mask &= *mask - 1;
    return place;
}

/* As tw_reserve, for an array whose length wanders. It grows in long strides, so that among a
 * thousand of them there is not always one that has just reached a new high. */
static inline bool tw_reserve_ahead(const tw_allocator *allocator, void *items, uint32_t *capacity,
                                    size_t needed, size_t size) {
    if (needed <= *capacity) return true;
    size_t ahead = needed <= 64 ? 128 : needed <= 512 ? 1024 : 2 * needed;
    return tw_reserve(allocator, items, capacity, ahead, size);
}

#endif
