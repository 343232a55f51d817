/* A copy of a large entity's row that outlives the history's window. Senders that use the same
 * version as a baseline share one, from any thread. */
#ifndef TW_REPLICATION_SHARED_ROW_H
#define TW_REPLICATION_SHARED_ROW_H

#include <stdatomic.h>
#include <tickwire/base.h>

typedef struct tw_shared_row {
    atomic_uint references;
    uint32_t word_count;
    uint32_t words[];
} tw_shared_row;

/* Holds a reference to the copy of an entity's current row, once that has been asked for. */
typedef _Atomic(tw_shared_row *) tw_shared_row_slot;

/* A reference to the slot's copy, which is made of the stored `row` if there is none. NULL when
 * memory is short. */
tw_shared_row *tw_shared_row_acquire(tw_shared_row_slot *slot, const uint32_t *row,
                                     const tw_allocator *allocator);
/* Accepts NULL. */
void tw_shared_row_release(tw_shared_row *shared, const tw_allocator *allocator);

#endif
