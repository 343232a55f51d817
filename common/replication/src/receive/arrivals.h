/* Which datagrams of the window's ticks have been accepted. Acknowledgements, complete ticks and
 * the ticks at which a skipped entity is known all follow from this. */
#ifndef TW_REPLICATION_ARRIVALS_H
#define TW_REPLICATION_ARRIVALS_H

#include "pool.h"
#include "proto/snapshot.h"

typedef struct tw_arrived_datagram {
    uint32_t number;
    uint32_t first_index, end_index;
    bool last, partial;
} tw_arrived_datagram;

typedef struct tw_arrived_tick {
    tw_tick tick;
    tw_arrived_datagram *datagrams; /* in ascending order */
    uint32_t count, capacity;
} tw_arrived_tick;

/* Starts zeroed but for the window. */
typedef struct tw_arrivals {
    uint32_t window;
    bool any;
    tw_tick newest;
    uint32_t newest_stamp;
    tw_arrived_tick ticks[TW_AGES]; /* by the tick's low bits */
} tw_arrivals;

/* The oldest tick that a datagram may still have, or name as a baseline. */
static inline tw_tick tw_arrivals_horizon(const tw_arrivals *arrivals) {
    return arrivals->newest > arrivals->window ? arrivals->newest - arrivals->window : 0;
}

/* Works out the tick of a header that has no anchor. False when the datagram is to be dropped:
 * it is too old or a repeat, or there is nothing to place its sequence by. */
bool tw_arrivals_admit(const tw_arrivals *arrivals, tw_snapshot_header *header);
/* Makes room for one more datagram of a tick, so that adding it cannot fail. */
bool tw_arrivals_reserve(tw_arrivals *arrivals, tw_pool *pool, tw_tick tick);
void tw_arrivals_add(tw_arrivals *arrivals, const tw_snapshot_header *header, uint32_t end_index);

/* Whether every datagram of the tick is there, and none is partial. */
bool tw_arrivals_complete(const tw_arrivals *arrivals, tw_tick tick);
/* Whether the tick's datagram for this index is there, and not partial. */
bool tw_arrivals_cover(const tw_arrivals *arrivals, tw_tick tick, uint32_t index);
size_t tw_arrivals_write_ack(const tw_arrivals *arrivals, uint32_t codebook_slot, uint8_t *out,
                             size_t capacity);

#endif
