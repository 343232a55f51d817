/* Public updates that one thread has encoded for the prepared frame. A client that is over its
 * budget has a baseline of its own for each entity, so the delta cache's few tables do not serve
 * it. But in a crowd, many clients need the same entity from the same tick. The cache changes no
 * bit. */
#ifndef TW_REPLICATION_UPDATE_CACHE_H
#define TW_REPLICATION_UPDATE_CACHE_H

#include "replicator.h"

typedef struct tw_cached_update {
    uint32_t index, age, serial, book; /* what it is of */
    tw_bit_run head;                   /* as in a tw_delta_table, but 0 when it is too long */
    uint64_t tail;
} tw_cached_update;

/* The update of an entity with many lanes, such as a scoreboard. It is often too long for a table
 * of the delta cache, and yet goes to every client. */
typedef struct tw_long_update {
    uint32_t index, age, serial, book; /* what it is of */
    uint32_t bits;
    uint8_t data[1004];
} tw_long_update;

/* Starts zeroed. */
typedef struct tw_update_cache {
    tw_cached_update *slots;
    uint32_t capacity;
    tw_long_update *long_slots; /* or NULL */
} tw_update_cache;

/* Whether it is to be used: not with few clients, or when memory is short. */
bool tw_update_cache_fit(tw_update_cache *cache, const tw_replicator *replicator,
                         const tw_allocator *allocator);
/* Makes the slots for long updates, with the same exceptions. */
void tw_update_cache_fit_long(tw_update_cache *cache, const tw_replicator *replicator,
                              const tw_allocator *allocator);
void tw_update_cache_free(tw_update_cache *cache, const tw_allocator *allocator);

/* An entity's ages lie side by side. */
static inline tw_cached_update *tw_update_slot(const tw_update_cache *cache, uint32_t index,
                                               uint32_t age) {
    const uint32_t golden_ratio = 0x9E3779B1;
    return &cache->slots[((index * golden_ratio >> 16) + age) & (cache->capacity - 1)];
}

static inline bool tw_update_is_cached(const tw_update_cache *cache,
                                       const tw_replicator *replicator,
                                       const tw_shared_codebook *book, uint32_t index,
                                       uint32_t age) {
    const tw_cached_update *slot = tw_update_slot(cache, index, age);
    return slot->index == index && slot->age == age &&
           slot->serial == (uint32_t)replicator->serial && slot->book == book->number;
}

/* Writes an entity's update from the frame of that age, unless it is too long to be cached. */
bool tw_update_cache_write(const tw_update_cache *cache, const tw_replicator *replicator,
                           const tw_shared_codebook *book, uint32_t index, uint32_t age,
                           tw_bit_writer *writer);

/* The same for a public update in the prepared frame, unless its row is short. */
bool tw_update_cache_write_long(const tw_update_cache *cache, const tw_replicator *replicator,
                                const tw_shared_codebook *book, uint32_t index,
                                const tw_delta *delta, tw_bit_writer *writer);

#endif
