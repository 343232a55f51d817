/* Reassembly of the fragments of deltas that fit no datagram: at most one for each index. */
#ifndef TW_REPLICATION_REASSEMBLY_H
#define TW_REPLICATION_REASSEMBLY_H

#include "entity_history.h"

#include "base/bits.h"

typedef struct tw_entity_reassembly {
    uint32_t index;
    uint32_t size, missing; /* in bytes */
    tw_tick tick;           /* of the version that it is to become */
    uint8_t *bytes;         /* followed by a bit for each that has arrived */
} tw_entity_reassembly;

/* Starts zeroed. */
typedef struct tw_reassemblies {
    tw_entity_reassembly *items; /* in ascending order of index */
    uint32_t count, capacity;
} tw_reassemblies;

/* That of an index, which is started anew unless it is of `tick` or later. NULL when the pool
 * fails. */
tw_entity_reassembly *tw_reassembly_open(tw_reassemblies *all, tw_pool *pool, uint32_t index,
                                         tw_tick tick, uint32_t size);
/* Takes `count` bytes, which fit at `offset`. */
void tw_reassembly_fill(tw_entity_reassembly *reassembly, tw_bit_reader *reader, uint32_t offset,
                        uint32_t count);
/* Frees those that have become a version, or that a newer version has overtaken. */
void tw_reassemblies_prune(tw_reassemblies *all, tw_pool *pool,
                           const tw_entity_histories *histories);

#endif
