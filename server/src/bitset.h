/* A set of numbers that is read once, in ascending order. A second level of bits says which words
 * are in use, so reading and clearing cost what it holds, not what it could hold. */
#ifndef TW_SERVER_BITSET_H
#define TW_SERVER_BITSET_H

#include "base/prefetch.h"

enum { TW_WORD_BITS = 32 };

/* Starts zeroed. */
typedef struct tw_bitset {
    uint32_t *words, *summary;
    uint32_t word_capacity, summary_capacity;
} tw_bitset;

/* Makes room for the numbers below `limit`. */
static inline bool tw_bitset_reserve(tw_bitset *set, const tw_allocator *allocator, size_t limit) {
    size_t words = limit / TW_WORD_BITS + 1;
    return tw_reserve_ahead(allocator, &set->words, &set->word_capacity, words, sizeof(uint32_t)) &&
           (words / TW_WORD_BITS < set->summary_capacity ||
            tw_reserve(allocator, &set->summary, &set->summary_capacity,
                       set->word_capacity / TW_WORD_BITS + 1, sizeof(uint32_t)));
}

static inline void tw_bitset_free(tw_bitset *set, const tw_allocator *allocator) {
    tw_free(allocator, set->words, set->word_capacity, sizeof(uint32_t));
    tw_free(allocator, set->summary, set->summary_capacity, sizeof(uint32_t));
}

static inline bool tw_bitset_has(const tw_bitset *set, uint32_t number) {
    return set->words[number / TW_WORD_BITS] >> (number % TW_WORD_BITS) & 1;
}

static inline void tw_bitset_add(tw_bitset *set, uint32_t number) {
    uint32_t word = number / TW_WORD_BITS;
    set->words[word] |= 1u << (number % TW_WORD_BITS);
    set->summary[word / TW_WORD_BITS] |= 1u << (word % TW_WORD_BITS);
}

static inline void tw_bitset_remove(tw_bitset *set, uint32_t number) {
    uint32_t word = number / TW_WORD_BITS;
    set->words[word] &= ~(1u << (number % TW_WORD_BITS));
    set->summary[word / TW_WORD_BITS] &= ~((uint32_t)!set->words[word] << (word % TW_WORD_BITS));
}

/* Removes the lowest number. `*cursor` starts at 0, and nothing may be added until it is empty. */
static inline bool tw_bitset_take(tw_bitset *set, uint32_t *cursor, uint32_t *number) {
    while (*cursor < set->summary_capacity && set->summary[*cursor] == 0) ++*cursor;
    if (*cursor == set->summary_capacity) return false;

    uint32_t *summary = &set->summary[*cursor];
    uint32_t word = *cursor * TW_WORD_BITS + tw_lowest_bit(*summary);
    *number = word * TW_WORD_BITS + tw_lowest_bit(set->words[word]);
    set->words[word] &= set->words[word] - 1;
    *summary &= *summary - (set->words[word] == 0);
    return true;
}

static inline void tw_bitset_clear(tw_bitset *set) {
    for (uint32_t i = 0; i < set->summary_capacity; i++)
        for (; set->summary[i]; set->summary[i] &= set->summary[i] - 1)
            set->words[i * TW_WORD_BITS + tw_lowest_bit(set->summary[i])] = 0;
}

#endif
