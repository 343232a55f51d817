/* Keeps resting entries out of the walk over a view. A mask says where they are, and the few that
 * wake are found from the replicator's list of entities that have woken. */
#ifndef TW_REPLICATION_RESTING_H
#define TW_REPLICATION_RESTING_H

#include "replicator.h"

enum { TW_MASK_BITS = 64, TW_RESTING_FILTER_WORDS = 32 };

/* Starts zeroed. */
typedef struct tw_resting_set {
    uint64_t *mask; /* a bit for each position among the entries: a copy of TW_RESTING */
    uint32_t capacity;
    bool is_current;     /* or else the mask has to be made anew */
    uint64_t woken_seen; /* of the replicator's count */
    /* A Bloom filter, by the low bits of an index: an entry that has them may rest. */
    uint64_t filter[TW_RESTING_FILTER_WORDS];
} tw_resting_set;

/* Before each snapshot: takes out what has woken. Now and then `thoroughly`, which looks at every
 * entry, and so clears the filter of those that have left. False when memory is short. */
bool tw_resting_update(tw_sender *sender, bool thoroughly);
/* For the entry at a position, whose TW_RESTING has just been set or cleared. */
void tw_resting_add(tw_resting_set *set, uint32_t position, uint32_t index);
void tw_resting_remove(tw_resting_set *set, uint32_t position);

/* An entry that does not rest has been inserted, or is about to be dropped, as one of `batch`.
 * `count` includes it. */
void tw_resting_insert_position(tw_resting_set *set, uint32_t position, uint32_t count,
                                uint32_t batch);
void tw_resting_drop_position(tw_resting_set *set, uint32_t position, uint32_t count,
                              uint32_t batch);

#endif
