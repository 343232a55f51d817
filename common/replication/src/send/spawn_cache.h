/* Public spawn deltas that one thread has lately encoded. An entity that enters a view is spawned
 * in every snapshot for a round trip, so with many clients the same deltas come up again and
 * again. The cache changes no bit of them. */
#ifndef TW_REPLICATION_SPAWN_CACHE_H
#define TW_REPLICATION_SPAWN_CACHE_H

#include "replicator.h"

/* One cache line. */
typedef struct tw_cached_spawn {
    uint32_t index, changed, book; /* what it is of */
    uint16_t bits;
    bool of_one_tick; /* it was predicted from the tick, whose serial is in `changed` */
    uint8_t data[48];
} tw_cached_spawn;

/* Starts zeroed, and stays so with few clients or when memory is short. */
typedef struct tw_spawn_cache {
    tw_cached_spawn *slots; /* by the low bits of the index */
    uint32_t capacity;
} tw_spawn_cache;

void tw_spawn_cache_fit(tw_spawn_cache *cache, const tw_replicator *replicator,
                        const tw_allocator *allocator);
void tw_spawn_cache_free(tw_spawn_cache *cache, const tw_allocator *allocator);

/* NULL when there is no cache. */
static inline tw_cached_spawn *tw_spawn_slot(const tw_spawn_cache *cache, uint32_t index) {
    return cache->slots ? &cache->slots[index & (cache->capacity - 1)] : NULL;
}

/* Whether the slot holds the entity's spawn in the prepared frame. */
bool tw_spawn_is_cached(const tw_cached_spawn *slot, const tw_replicator *replicator,
                        const tw_shared_codebook *book, uint32_t index);
/* Writes the public spawn of an entity in the prepared frame, unless it cannot be cached. */
bool tw_spawn_cache_write(const tw_spawn_cache *cache, const tw_replicator *replicator,
                          const tw_shared_codebook *book, uint32_t index, tw_bit_writer *writer);

#endif
