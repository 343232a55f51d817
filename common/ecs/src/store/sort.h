/* Entities sorted by a 64-bit key, in linear time and with no allocation once it has room. */
#ifndef TW_ECS_SORT_H
#define TW_ECS_SORT_H

#include <tickwire/base.h>

/* Starts zeroed. Fill `keys` and `entities`, set `count`, and sort. */
typedef struct tw_sorter {
    uint64_t *keys;
    tw_entity *entities;
    uint32_t count;

    uint64_t *memory; /* two arrays of each, which take turns */
    uint32_t capacity;
} tw_sorter;

/* Makes room for `count`, to be filled afresh. On failure it is as it was. */
bool tw_sorter_reserve(tw_sorter *sorter, const tw_allocator *allocator, uint32_t count);
/* Equal keys keep their order. */
void tw_sorter_sort(tw_sorter *sorter);
void tw_sorter_free(tw_sorter *sorter, const tw_allocator *allocator);

#endif
