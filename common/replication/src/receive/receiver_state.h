/* A receiver's state, for the files that make it up. */
#ifndef TW_REPLICATION_RECEIVER_STATE_H
#define TW_REPLICATION_RECEIVER_STATE_H

#include "entity_history.h"
#include "reassembly.h"
#include "receive_window.h"

#include "proto/codebook.h"
#include "replication/receiver.h"

/* A version that has been decoded, and waits until the whole datagram has. */
typedef struct tw_staged_version {
    tw_entity_version version;
    uint32_t position; /* of its history: among the fresh ones if `fresh`, else the receiver's */
    bool fresh;
} tw_staged_version;

/* All that a change of epoch forgets. Its memory comes from its own pool. */
typedef struct tw_epoch_state {
    tw_pool pool;
    tw_receive_window window;
    tw_entity_histories histories;
    tw_departed_row *departed; /* NULL until a relative datagram has an absence */
    tw_reassemblies reassemblies;
    tw_tick pruned_at, kept_from;
    bool newest_is_complete;
    uint32_t unapplied_from, unapplied_end; /* a range of indices that holds every such history */

    tw_staged_version *staged;
    uint32_t staged_count, staged_capacity;
    tw_entity_histories fresh; /* for staged versions of indices that have no history yet */
} tw_epoch_state;

struct tw_receiver {
    tw_receiver_desc desc;
    tw_epoch_state epoch;
    tw_codebook *default_codebook; /* that of transfers */
    tw_codebook *codebook[2];      /* by slot; NULL in slot 0 is the default one */
    uint32_t newest_codebook_slot;
    uint32_t *row; /* room to decode one */
    tw_receiver_stats stats;
};

#endif
