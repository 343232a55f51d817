/* A receiver's state, for the files that make it up. */
#ifndef TW_REPLICATION_RECEIVER_STATE_H
#define TW_REPLICATION_RECEIVER_STATE_H

#include "arrivals.h"
#include "versions.h"

#include "proto/codebook.h"
#include "replication/receiver.h"

/* A version that has been decoded, and waits until the whole datagram has. */
typedef struct tw_staged {
    tw_entity_version version;
    uint32_t position; /* of its track: among the fresh ones if `fresh`, else the receiver's */
    bool fresh;
} tw_staged;

/* All that a change of epoch forgets. Its memory comes from its own pool. */
typedef struct tw_reception {
    tw_pool pool;
    tw_arrivals arrivals;
    tw_tracks tracks;
    tw_tick pruned_at;
    uint32_t unapplied_from, unapplied_end; /* a range of indices that holds every such track */

    tw_staged *staged;
    uint32_t staged_count, staged_capacity;
    tw_tracks fresh; /* for staged versions of indices that have no track yet */
} tw_reception;

struct tw_receiver {
    tw_receiver_desc desc;
    tw_reception reception;
    tw_codebook *codebook[2];
    uint32_t newest_code_slot;
    uint32_t *row; /* room to decode one */
    tw_receiver_stats stats;
};

#endif
