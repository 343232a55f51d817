/* Two ways to keep a number for some of the entities' indices: a sorted list, and a paged table. */
#ifndef TW_RECORDING_SPARSE_H
#define TW_RECORDING_SPARSE_H

#include "base/bytes.h"

typedef struct tw_sparse_item {
    uint64_t value;
    uint32_t index;
} tw_sparse_item;

/* A buffer of those, by ascending index. As with any buffer, a failure sticks. */
typedef tw_buffer tw_sparse_list;

static inline const tw_sparse_item *tw_sparse_items(const tw_sparse_list *list) {
    return (const tw_sparse_item *)(const void *)list->data;
}

static inline size_t tw_sparse_count(const tw_sparse_list *list) {
    return list->size / sizeof(tw_sparse_item);
}

void tw_sparse_add(tw_sparse_list *list, uint32_t index, uint64_t value);
/* Returns `otherwise` for an index that is not listed. */
uint64_t tw_sparse_get(const tw_sparse_list *list, uint32_t index, uint64_t otherwise);
/* False when memory is short. */
bool tw_sparse_copy(tw_sparse_list *to, const tw_sparse_list *from);

static inline void tw_swap_buffers(tw_buffer *a, tw_buffer *b) {
    tw_buffer first = *a;
    *a = *b;
    *b = first;
}

/* `width` words for each index, zero at first. Starts zeroed but for the allocator and the width.
 */
typedef struct tw_paged_table {
    const tw_allocator *allocator;
    uint32_t width;
    uint64_t **pages;
    uint32_t page_capacity;
} tw_paged_table;

/* NULL when memory is short. The words never move. */
uint64_t *tw_paged_words(tw_paged_table *table, uint32_t index);
/* NULL stands for zeros. */
const uint64_t *tw_paged_find(const tw_paged_table *table, uint32_t index);
/* Leaves it empty, and usable. */
void tw_paged_free(tw_paged_table *table);

#endif
