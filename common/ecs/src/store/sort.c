/* A radix sort, a byte at a time, that skips the bytes in which all keys agree. */
#include "store/sort.h"

#include "base/memory.h"

enum { ARRAYS = 4, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

bool tw_sorter_reserve(tw_sorter *sorter, const tw_allocator *allocator, uint32_t count) {
    if (!tw_reserve(allocator, &sorter->memory, &sorter->capacity, TW_MAX(count, 1U),
                    ARRAYS * sizeof *sorter->memory)) {
        return false;
    }
    sorter->keys = sorter->memory;
    sorter->entities = sorter->keys + sorter->capacity;
    sorter->count = 0;
    return true;
}

static void sort_by_digit(tw_sorter *sorter, uint32_t shift) {
    uint32_t starts[DIGITS + 1] = {0};
    for (uint32_t i = 0; i < sorter->count; i++) starts[(sorter->keys[i] >> shift) % DIGITS + 1]++;
    for (uint32_t digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];

    uint64_t *keys = sorter->memory;
    if (keys == sorter->keys) keys += (size_t)2 * sorter->capacity;
    tw_entity *entities = keys + sorter->capacity;
    for (uint32_t i = 0; i < sorter->count; i++) {
        uint32_t to = starts[(sorter->keys[i] >> shift) % DIGITS]++;
        keys[to] = sorter->keys[i];
        entities[to] = sorter->entities[i];
    }
    sorter->keys = keys;
    sorter->entities = entities;
}

void tw_sorter_sort(tw_sorter *sorter) {
    uint64_t varying = 0;
    for (uint32_t i = 0; i < sorter->count; i++) varying |= sorter->keys[i] ^ sorter->keys[0];
    for (uint32_t shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGITS) sort_by_digit(sorter, shift);
    }
}

void tw_sorter_free(tw_sorter *sorter, const tw_allocator *allocator) {
    tw_free(allocator, sorter->memory, sorter->capacity, ARRAYS * sizeof *sorter->memory);
}
