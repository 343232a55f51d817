/* Event fan-out: one tick's outgoing events, and which clients get each.
 *
 * An event is encoded once, and its recipients (a player, a team, a group, cells of space, or the
 * entities whose viewers get it) go in a hash table. A client's events are then found by looking up
 * what is in its view, so the cost is that of the views plus that of the events delivered, never
 * their product. */
#ifndef TW_SERVER_EVENTS_H
#define TW_SERVER_EVENTS_H

#include "bitset.h"
#include "channel/stream.h"
#include "event_queue.h"
#include "interest/view.h"
#include "proto/messages.h"

#include <tickwire/event.h>

typedef struct tw_encoded_event {
    size_t offset, size; /* in the fan-out's bytes */
    bool unreliable;
    uint32_t source; /* a hash */

    tw_audience audience;
    tw_player owners[2]; /* of the audience's entities. Their copy follows, marked as their own */
} tw_encoded_event;

typedef struct tw_recipient {
    tw_reach reach;
    uint64_t id; /* a player, team, group, cell or entity; 0 for everyone */
    uint32_t event;
    uint32_t next; /* in its list, counted from 1 */
} tw_recipient;

enum { TW_FANOUT_FILTER_SIZE = 1 << 14 };

/* Starts zeroed but for the allocator of `bytes`. */
typedef struct tw_event_fanout {
    uint32_t epoch;
    tw_tick tick; /* that the events count their age from */
    tw_buffer bytes;
    tw_encoded_event *events;
    uint32_t event_count, event_capacity;
    tw_recipient *recipients;
    uint32_t recipient_count, recipient_capacity;
    uint32_t *lists;
    uint32_t list_count, list_capacity; /* the count is a power of two */
    bool has_teams;                     /* some event is for a team */
    bool has_near;                      /* some event is for those near a point */
    uint64_t cell_sizes;                /* a bit for each power of two that those use */
    bool has_viewers;                   /* some event is for the viewers of an entity */
    bool names_followers;               /* their leaders are `named` too */
    bool named[TW_FANOUT_FILTER_SIZE];  /* by the low bits of each such index */
} tw_event_fanout;

/* Whether a client on `team` is among them. Always false for TW_REACH_VIEWERS, which takes a view.
 */
bool tw_audience_includes(const tw_audience *to, const tw_viewer *viewer, uint32_t team);

void tw_fanout_free(tw_event_fanout *fanout);
void tw_fanout_clear(tw_event_fanout *fanout);

/* These two are false when memory is short. `event` is `emitted`, which has an audience. */
bool tw_fanout_add(tw_event_fanout *fanout, const tw_world *world, tw_message_codec *codec,
                   const tw_wire_event *event, const tw_event *emitted, uint64_t *clamps);
/* Call it after the last event. */
bool tw_fanout_sort(tw_event_fanout *fanout);
/* Call it before the first client collects, with the grid that the views are to be of. */
void tw_fanout_name_leaders(tw_event_fanout *fanout, const tw_aoi_grid *grid);

/* One thread's working memory. */
typedef struct tw_event_scratch {
    tw_bitset found;
    tw_buffer reliable, unreliable; /* batches */
    tw_fair_scratch fair;
} tw_event_scratch;

void tw_event_scratch_init(tw_event_scratch *scratch, const tw_allocator *allocator);
void tw_event_scratch_free(tw_event_scratch *scratch);

typedef struct tw_event_client {
    const tw_viewer *viewer;
    uint32_t team;
    const tw_view *view;        /* NULL while it is loading or away */
    const tw_entity *destroyed; /* in this tick, while in its view */
    uint32_t destroyed_count;

    tw_stream *stream; /* for its reliable events */
    size_t max_held_bytes;
    tw_reason *fault; /* set if the stream cannot take them */

    tw_connection *connection;
    uint32_t max_datagram;
    tw_event_queue *queue; /* NULL leaves out the unreliable ones */
} tw_event_client;

/* These two are false when memory is short. */
/* Adds a client's reliable events of the tick to its stream, and queues the others. */
bool tw_fanout_collect(const tw_event_fanout *fanout, const tw_aoi_grid *grid,
                       const tw_event_client *client, tw_event_scratch *scratch);
/* Empties its queue into `packets`, as far as the bandwidth allows. A lone batch is left in
 * `scratch->unreliable`, to share a datagram with the snapshot. */
bool tw_fanout_flush(const tw_event_fanout *fanout, const tw_event_client *client,
                     tw_bandwidth *bandwidth, tw_event_scratch *scratch, tw_buffer *packets);

#endif
