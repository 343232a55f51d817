#include "pool.h"
#include "rows.h"

#include "base/memory.h"
#include "replication/frame.h"

#include <string.h>

/* So that AddressSanitizer sees the use of a recycled item. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#endif

enum {
    GRAIN = 16,
    FINE_CLASSES = 40, /* one for each multiple of the grain; larger ones grow by a quarter */
    MIN_SLAB = 16 * 1024,
    SLAB_GROWTH = 8, /* a new slab adds this fraction to the pool */
    SLAB_ALIGN = 64,
    RUN_SHARE = 256, /* of the pool, that is carved for one size at a time, up to: */
    MAX_RUN = 64 * 1024
};

typedef struct tw_pool_slab {
    _Alignas(SLAB_ALIGN) struct tw_pool_slab *next;
    size_t size;
} tw_pool_slab;

/* Rounds `*size` up to that of its class. */
static size_t size_class(size_t *size) {
    size_t grains = (*size + GRAIN - 1) / GRAIN;
    size_t number = TW_MIN(grains, FINE_CLASSES);
    size_t room = number;
    for (; room < grains; number++) room += room / 4;
    *size = room * GRAIN;
    return number;
}

static bool add_slab(tw_pool *pool, size_t item_size) {
    size_t least = sizeof(tw_pool_slab) + item_size;
    size_t size = TW_MAX(least, TW_MAX(pool->reserved / SLAB_GROWTH, MIN_SLAB));
    if (pool->limit) size = TW_MIN(size, pool->limit - TW_MIN(pool->reserved, pool->limit));
    pool->at_limit = size < least;
    tw_pool_slab *slab =
        pool->at_limit ? NULL : tw_alloc_aligned(pool->allocator, size, SLAB_ALIGN);
    if (!slab) return false;

    *slab = (tw_pool_slab){.next = pool->slabs, .size = size};
    pool->slabs = slab;
    pool->reserved += size;
    pool->unused = (uint8_t *)(slab + 1);
    pool->unused_size = size - sizeof *slab;
    return true;
}

void *tw_pool_take(tw_pool *pool, size_t size) {
    void **recycled = &pool->recycled[size_class(&size)];
    void *item = *recycled;
    if (item) {
        ASAN_UNPOISON_MEMORY_REGION(item, size);
        memcpy(recycled, item, sizeof *recycled);
        tw_prefetch(*recycled, 2 * TW_CACHE_LINE);
        return item;
    }

    if (size > pool->unused_size && !add_slab(pool, size)) return NULL;

    /* Items of one size mostly live and are read together, so they should share pages. */
    size_t run = TW_MIN(TW_MIN(pool->reserved / RUN_SHARE, MAX_RUN), pool->unused_size);
    size_t count = TW_MAX(run / size, 1);
    item = pool->unused;
    for (size_t i = count; --i > 0;) tw_pool_give(pool, pool->unused + i * size, size);
    pool->unused += count * size;
    pool->unused_size -= count * size;
    return item;
}

void tw_pool_give(tw_pool *pool, const void *item, size_t size) {
    if (!item) return;
    void **recycled = &pool->recycled[size_class(&size)];
    memcpy((void *)item, recycled, sizeof *recycled);
    *recycled = (void *)item;
    ASAN_POISON_MEMORY_REGION(item, size);
}

bool tw_pool_reserve(tw_pool *pool, void *items, uint32_t *capacity, uint32_t needed, size_t size) {
    if (needed <= *capacity) return true;
    uint32_t grown = TW_MAX(needed, *capacity + (*capacity + 1) / 2);
    void *larger = tw_pool_take(pool, grown * size);
    if (!larger) return false;

    void *old;
    memcpy(&old, items, sizeof old);
    if (old) memcpy(larger, old, *capacity * size);
    tw_pool_give(pool, old, *capacity * size);
    memcpy(items, &larger, sizeof larger);
    *capacity = grown;
    return true;
}

tw_result tw_pool_failure(const tw_pool *pool, tw_error *err) {
    if (!pool->at_limit) return tw_no_memory(err);
    tw_fail(err, TW_ERR_LIMIT, "the entities need more memory than the limit allows");
    return TW_ERR_LIMIT;
}

void tw_pool_clear(tw_pool *pool) {
    while (pool->slabs) {
        tw_pool_slab *slab = pool->slabs;
        pool->slabs = slab->next;
        ASAN_UNPOISON_MEMORY_REGION(slab, slab->size);
        tw_free(pool->allocator, slab, 1, slab->size);
    }
    *pool = (tw_pool){.allocator = pool->allocator, .limit = pool->limit};
}

const uint32_t *tw_pool_copy_row(tw_pool *pool, const uint32_t *row, uint32_t words) {
    uint32_t *copy = tw_pool_take(pool, (1 + (size_t)words) * sizeof *row);
    if (!copy) return NULL;
    copy[0] = words;
    memcpy(copy + 1, row, words * sizeof *row);
    return copy + 1;
}

void tw_pool_give_row(tw_pool *pool, const uint32_t *row) {
    if (row) tw_pool_give(pool, row - 1, (1 + (size_t)tw_stored_row_words(row)) * sizeof *row);
}
