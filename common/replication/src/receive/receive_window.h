/* The receive window: which datagrams of the last ticks have been accepted. Acknowledgements,
 * complete ticks and the ticks at which a skipped entity is known all follow from this. */
#ifndef TW_REPLICATION_RECEIVE_WINDOW_H
#define TW_REPLICATION_RECEIVE_WINDOW_H

#include "pool.h"
#include "proto/snapshot.h"

typedef struct tw_arrived_datagram {
    uint32_t number;
    uint32_t first_index, end_index;
    bool last, partial;
} tw_arrived_datagram;

typedef struct tw_arrived_tick {
    tw_tick tick;
    uint64_t counter;               /* of any of its datagrams */
    tw_arrived_datagram *datagrams; /* in ascending order */
    uint32_t count, capacity;
    bool doubted; /* one of them assumed what had not arrived */
} tw_arrived_tick;

/* Starts zeroed but for `size`. */
typedef struct tw_receive_window {
    uint32_t size; /* in ticks */
    bool any;
    tw_tick newest;
    uint32_t newest_sequence;
    bool has_lap; /* the header of `newest` had one */
    uint32_t lap;
    /* The sequence breaks when a paused sender repeats a tick. Ticks before this one are from
     * before the last break, so they are neither accepted nor acknowledged. */
    tw_tick first_tick;
    tw_arrived_tick ticks[TW_AGES]; /* by the tick's low bits */
} tw_receive_window;

/* The oldest tick that a datagram may still have, or name as a baseline. */
static inline tw_tick tw_receive_window_horizon(const tw_receive_window *window) {
    return window->newest > window->size ? window->newest - window->size : 0;
}

/* Works out the tick of a header that lacks its full tick. False when the datagram is to be
 * dropped: it is too old or a repeat, or there is nothing to place its sequence by. */
bool tw_receive_window_admit(const tw_receive_window *window, tw_snapshot_header *header);
/* Whether an admitted datagram is the first of a snapshot that repeats the newest tick. */
bool tw_receive_window_repeats(const tw_receive_window *window, const tw_snapshot_header *header);
/* Whether all that an admitted datagram assumes has arrived. */
bool tw_receive_window_bears_out(const tw_receive_window *window, const tw_snapshot_header *header);
/* Makes room for one more datagram of a tick, so that adding it cannot fail. */
bool tw_receive_window_reserve(tw_receive_window *window, tw_pool *pool, tw_tick tick);
/* One that is `doubted` counts as partial. */
void tw_receive_window_add(tw_receive_window *window, const tw_snapshot_header *header,
                           uint32_t end_index, bool doubted);

/* Whether every datagram of the tick is there, and none is partial. */
bool tw_receive_window_complete(const tw_receive_window *window, tw_tick tick);
/* Whether the tick's datagram for this index is there, and not partial. */
bool tw_receive_window_cover(const tw_receive_window *window, tw_tick tick, uint32_t index);
/* As tw_receiver_reached. */
bool tw_receive_window_reached(const tw_receive_window *window, tw_tick tick, tw_tick *out);
size_t tw_receive_window_write_ack(const tw_receive_window *window, uint32_t codebook_slot,
                                   uint8_t *out, size_t capacity);

#endif
