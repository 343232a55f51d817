/* A flag for each index, in a byte of its own. Every view is sifted through a few of these in every
 * tick, and bytes do that in half the time that bits take. */
#ifndef TW_SERVER_MARKS_H
#define TW_SERVER_MARKS_H

#include "base/prefetch.h"

/* Starts zeroed. */
typedef struct tw_marks {
    bool *at;
    uint32_t capacity;
} tw_marks;

/* Makes room for the indices below `limit`. */
static inline bool tw_marks_reserve(tw_marks *marks, const tw_allocator *allocator, size_t limit) {
    return tw_reserve_ahead(allocator, &marks->at, &marks->capacity, limit, sizeof *marks->at);
}

static inline void tw_marks_clear(tw_marks *marks) {
    if (marks->at) memset(marks->at, 0, marks->capacity * sizeof *marks->at);
}

static inline void tw_marks_free(tw_marks *marks, const tw_allocator *allocator) {
    tw_free(allocator, marks->at, marks->capacity, sizeof *marks->at);
}

/* Copies the indices for which `marked[index & mask]` holds, and counts them. Few do, so it gathers
 * the flags of many in one word, and only then branches. */
static inline uint32_t tw_pick_marked(const bool *marked, uint32_t mask, const uint32_t *indices,
                                      uint32_t count, uint32_t *out) {
    enum { AT_ONCE = 16 };
    uint32_t picked = 0;
    for (; count >= AT_ONCE; count -= AT_ONCE, indices += AT_ONCE) {
        uint64_t flags = 0;
        for (size_t i = AT_ONCE; i-- > 0;) flags = flags * 2 + marked[indices[i] & mask];
        while (flags) out[picked++] = indices[tw_pop_bit(&flags)];
    }
    for (uint32_t i = 0; i < count; i++)
        if (marked[indices[i] & mask]) out[picked++] = indices[i];
    return picked;
}

/* How many of the ascending indices are below `index`. There is no branch to mispredict. */
static inline size_t tw_count_below(const uint32_t *indices, size_t count, uint32_t index) {
    size_t from = 0;
    for (; count > 1; count -= count / 2) from += indices[from + count / 2] < index ? count / 2 : 0;
    return from + (count && indices[from] < index);
}

#endif
