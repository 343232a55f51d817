#include "sparse.h"

#include "base/memory.h"

enum { PAGE_INDICES = 64 };

void tw_sparse_add(tw_sparse_list *list, uint32_t index, uint64_t value) {
    tw_put_bytes(list, &(tw_sparse_item){value, index}, sizeof(tw_sparse_item));
}

uint64_t tw_sparse_get(const tw_sparse_list *list, uint32_t index, uint64_t otherwise) {
    const tw_sparse_item *items = tw_sparse_items(list);
    for (size_t low = 0, high = tw_sparse_count(list); low < high;) {
        size_t middle = (low + high) / 2;
        if (items[middle].index == index) return items[middle].value;
        if (items[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return otherwise;
}

bool tw_sparse_copy(tw_sparse_list *to, const tw_sparse_list *from) {
    tw_buffer_clear(to);
    if (from->size > 0) tw_put_bytes(to, from->data, from->size);
    return !to->failed;
}

uint64_t *tw_paged_words(tw_paged_table *table, uint32_t index) {
    uint32_t page = index / PAGE_INDICES;
    if (!tw_reserve(table->allocator, &table->pages, &table->page_capacity, (size_t)page + 1,
                    sizeof *table->pages))
        return NULL;
    if (!table->pages[page])
        table->pages[page] =
            tw_alloc(table->allocator, table->width, PAGE_INDICES * sizeof(uint64_t));
    if (!table->pages[page]) return NULL;
    return table->pages[page] + (size_t)(index % PAGE_INDICES) * table->width;
}

const uint64_t *tw_paged_find(const tw_paged_table *table, uint32_t index) {
    uint32_t page = index / PAGE_INDICES;
    if (page >= table->page_capacity || !table->pages[page]) return NULL;
    return table->pages[page] + (size_t)(index % PAGE_INDICES) * table->width;
}

void tw_paged_free(tw_paged_table *table) {
    for (uint32_t i = 0; i < table->page_capacity; i++)
        tw_free(table->allocator, table->pages[i], table->width, PAGE_INDICES * sizeof(uint64_t));
    tw_free(table->allocator, table->pages, table->page_capacity, sizeof *table->pages);
    table->pages = NULL;
    table->page_capacity = 0;
}
