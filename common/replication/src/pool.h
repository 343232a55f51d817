/* Memory for many small things that come and go each tick. It is carved from slabs and recycled by
 * size, so a steady game never calls the allocator, and it is all freed at once at the end. */
#ifndef TW_REPLICATION_POOL_H
#define TW_REPLICATION_POOL_H

#include <tickwire/base.h>

enum { TW_POOL_CLASSES = 128 };

/* Starts zeroed but for `allocator`, which is borrowed, and `limit`. */
typedef struct tw_pool {
    const tw_allocator *allocator;
    size_t limit;    /* on `reserved`; 0 is none */
    size_t reserved; /* bytes taken from the allocator */
    bool at_limit;   /* why the last failure happened */
    struct tw_pool_slab *slabs;
    uint8_t *unused; /* the rest of the newest slab */
    size_t unused_size;
    void *recycled[TW_POOL_CLASSES];
} tw_pool;

/* Not zeroed. NULL on failure, which tw_pool_failure then explains. */
void *tw_pool_take(tw_pool *pool, size_t size);
/* Takes the size that it was taken with. Accepts NULL. */
void tw_pool_give(tw_pool *pool, const void *item, size_t size);
/* As tw_reserve, from the pool, and leaving the new items as they come. */
bool tw_pool_reserve(tw_pool *pool, void *items, uint32_t *capacity, uint32_t needed, size_t size);
tw_result tw_pool_failure(const tw_pool *pool, tw_error *err);
/* Frees everything, and leaves the pool ready for use. */
void tw_pool_clear(tw_pool *pool);

/* A copy of a row, with its length ahead of it for tw_stored_row_words. */
const uint32_t *tw_pool_copy_row(tw_pool *pool, const uint32_t *row, uint32_t words);
/* Accepts NULL. */
void tw_pool_give_row(tw_pool *pool, const uint32_t *row);

#endif
