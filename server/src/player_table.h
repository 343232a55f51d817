/* The player table: a slot for each player and spectator.
 *
 * A *session* is one connection to a slot. A slot outlives its session for a grace period, if that
 * failed; a session never outlives its slot. A *reconnect* is a connection that will become a
 * slot's session once it is ready. The world's roster follows the table as each tick begins. */
#ifndef TW_SERVER_PLAYER_TABLE_H
#define TW_SERVER_PLAYER_TABLE_H

#include "bandwidth.h"
#include "channel/stream.h"
#include "event_queue.h"
#include "input_buffer.h"
#include "interest/view.h"
#include "shared_prediction.h"

typedef struct tw_session {
    tw_connection *connection;
    tw_sender *sender;
    uint32_t max_datagram;
    bool playing; /* it has loaded the present world */

    tw_view view;
    size_t edits_at; /* this tick's edits of it, in its worker's buffer */
    uint32_t edit_count;
    tw_buffer held_edits;      /* of the ticks since its last snapshot */
    uint32_t next_exact_index; /* whose turn it is, when not all exact state fits */
    uint32_t messages_waiting; /* for the next tick */

    /* When its acknowledgements last made progress, and how many datagrams they had covered. */
    uint64_t progress_ns, progress_server_ticks, progress_datagrams;

    /* Sampled now and then, so that a journal can keep what a recording shows. */
    uint32_t round_trip_ms, journaled_round_trip_ms;
    tw_tick viewed_tick;       /* 1 + the tick that its view is of, or 0 */
    uint64_t entities_visible; /* summed over snapshots */

    tw_entity withheld_logged;

    /* Each of these begins with what a tick reads. */
    tw_event_queue events;
    tw_bandwidth bandwidth;
    tw_prediction_set predicted;
    tw_input_buffer inputs;
} tw_session;

/* How long a connection has been loading its level. */
typedef struct tw_load {
    uint64_t elapsed_ns;
    uint64_t queued_bytes, stuck_ns; /* what is yet to be sent, and since when none of it was */
} tw_load;

enum { TW_MAX_RECONNECTS = 3 };

typedef struct tw_reconnect {
    tw_connection *connection;
    tw_load load;
    bool awaits_old_session; /* and has not been sent the level yet */
    char name[TW_HELLO_NAME_SIZE];
} tw_reconnect;

typedef struct tw_player_slot {
    tw_player id;
    tw_session *session; /* NULL while it is away */
    bool in_roster;
    uint8_t reconnect_count;
    uint32_t budget;
    tw_viewer viewer;
    uint64_t morton_code;
    tw_reason fault;         /* met where it could not be dropped, such as on a job */
    tw_stream stream;        /* its reliable events and messages */
    tw_buffer held_messages; /* that were taken out of a world, until it plays in the next */

    /* No tick reads these. */
    uint64_t joined_ns, away_since_ns;
    uint32_t welcomes;       /* how many it has been sent */
    bool in_grace;           /* its session has ended in a way that earns a grace period */
    bool by_token;           /* its last session came in with one */
    uint32_t grace_renewals; /* since it was last ready */
    uint64_t unready_ns;     /* spent on loading since then */
    tw_load load;            /* its session's */
    tw_reconnect reconnects[TW_MAX_RECONNECTS]; /* oldest first */
    char name[TW_HELLO_NAME_SIZE];
    char address[sizeof((tw_connection_info){0}.address)];
    uint8_t ticket[TW_TICKET_SIZE]; /* the reconnect token */
} tw_player_slot;

/* Starts zeroed. Both lists hold every slot. */
typedef struct tw_player_table {
    tw_player_slot **by_id;
    tw_player *ids; /* of those, so that a search reads no slot */
    /* In Morton order, which is how a tick serves them. Neighbours see much the same entities, so
     * each finds in the cache what the last has fetched. It changes nothing that is sent. */
    tw_player_slot **by_position;
    uint32_t count, id_capacity, ids_capacity, position_capacity;
} tw_player_table;

/* A slot that is zeroed but for its id. NULL when memory is short. */
tw_player_slot *tw_player_table_add(tw_player_table *table, const tw_allocator *allocator,
                                    tw_player player);
/* Frees the slot, and moves the later ones of `by_id` down. */
void tw_player_table_remove(tw_player_table *table, const tw_allocator *allocator,
                            tw_player_slot *slot);
/* Brings `by_position` up to date. */
void tw_player_table_sort(tw_player_table *table, const tw_aoi_grid *grid);
/* For an empty table. */
void tw_player_table_free(tw_player_table *table, const tw_allocator *allocator);

tw_player_slot *tw_slot_find(const tw_player_table *table, tw_player player);
/* The same, for a public call. */
tw_result tw_slot_require(const tw_player_table *table, tw_player player, tw_player_slot **out,
                          tw_error *err);

static inline tw_session *tw_playing_session(const tw_player_slot *slot) {
    return slot->session && slot->session->playing ? slot->session : NULL;
}

static inline void tw_session_prefetch(const tw_session *session) {
    tw_prefetch(session, offsetof(tw_session, events.served));
    tw_prefetch(&session->bandwidth, offsetof(tw_bandwidth, congestion.base_rtt_ns));
    tw_prefetch(&session->inputs, offsetof(tw_input_buffer, ticks) + TW_CACHE_LINE);
}

/* Between ticks a client's state leaves the cache, and each part of it is found through the one
 * before. So a loop with `left` slots to go fetches one more part of each of the next few. Returns
 * the session two slots on, which has arrived by now; or NULL. */
static inline const tw_session *tw_slots_prefetch(tw_player_slot *const *slots, uint32_t left) {
    if (left > 4) tw_prefetch(slots[4], offsetof(tw_player_slot, away_since_ns));
    if (left > 3 && slots[3]->session) tw_session_prefetch(slots[3]->session);
    return left > 2 ? slots[2]->session : NULL;
}

#endif
