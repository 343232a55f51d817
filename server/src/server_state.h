/* What the server's files share.
 *
 * A *slot* is a player's or a spectator's place, and has its id. A *session* is one connection to a
 * slot. A slot outlives its session for a grace period, if that failed; a session never outlives
 * its slot. A *return* is a connection that will become a slot's session once it is ready.
 * The world's roster is brought in line with the slots as each tick begins. */
#ifndef TW_SERVER_SERVER_STATE_H
#define TW_SERVER_SERVER_STATE_H

#include "channel/channel.h"
#include "client_order.h"
#include "congestion.h"
#include "events.h"
#include "input_buffer.h"
#include "interest/view.h"
#include "replication/capture.h"
#include "replication/profile_builder.h"

#include <tickwire/platform.h>
#include <tickwire/server.h>

#define TW_OUT_OF_MEMORY "the server is out of memory"

typedef struct tw_session {
    tw_connection *connection;
    tw_sender *sender;
    uint32_t max_datagram;
    bool playing;       /* it has loaded the present world */
    bool out_of_memory; /* set on a job, which cannot drop it */

    tw_view view;
    size_t edits_at; /* this tick's edits of it, in its worker's buffer */
    uint32_t edit_count;
    uint32_t messages_waiting; /* for the next tick */

    /* When its acknowledgements last made progress, and how many datagrams they had covered. */
    uint64_t progress_ns, progress_server_ticks, progress_datagrams;

    tw_congestion congestion;
    tw_tick paced_tick;       /* up to which these two were earned, in 1 / tick_rate of: */
    uint64_t snapshot_credit; /* a snapshot */
    uint64_t byte_credit;     /* a byte */

    uint64_t entities_visible; /* summed over snapshots */
    uint64_t events_sent;
    tw_entity withheld_logged;

    tw_input_buffer inputs; /* large, so last */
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
    char name[TW_HELLO_NAME_SIZE];
} tw_reconnect;

struct tw_player_slot {
    tw_player id;
    tw_session *session; /* NULL while it is away */
    bool in_roster;
    uint8_t reconnect_count;
    uint32_t budget;
    tw_viewer viewer;
    uint64_t morton_code;

    /* No tick reads these. */
    uint64_t away_since_ns;
    bool in_grace;           /* its session has ended in a way that earns a grace period */
    bool by_token;           /* its last session came in with one */
    uint32_t grace_renewals; /* since it was last ready */
    uint64_t unready_ns;     /* spent on loading since then */
    tw_load load;            /* its session's */
    tw_reconnect reconnects[TW_MAX_RECONNECTS]; /* oldest first */
    char name[TW_HELLO_NAME_SIZE];
    char address[sizeof((tw_connection_info){0}.address)];
    uint8_t ticket[TW_TICKET_SIZE];
};

/* One job's share of the slots, and its working memory. */
typedef struct tw_worker {
    tw_view_scratch view_scratch;
    tw_bitset events;
    tw_buffer reliable_batch, unreliable_batch;
    tw_buffer edits;
    tw_snapshot_encoder *encoder;
    tw_buffer packets; /* the tick's datagrams */
    char apart[64];    /* keeps the next worker out of its cache lines */
} tw_worker;

struct tw_server {
    tw_server_desc desc; /* with the defaults filled in, and without what it does not outlive */
    char *game_version;
    uint64_t now_ns;
    uint64_t phase_start_ns; /* by the descriptor's clock */

    tw_layout *layout;
    tw_message_codec codec;
    tw_history *history;
    tw_capture *capture;
    tw_replicator *replicator;
    tw_aoi_grid aoi;
    tw_event_fanout fanout;
    tw_worker *workers;
    uint32_t worker_count;
    uint32_t window; /* how many ticks old a baseline may be */

    tw_endpoint *endpoint;
    tw_shared_message *schema, *level;
    tw_buffer message; /* for one that is being written */
    bool in_callback;  /* `admit` or `ended` is running, with a slot half made or half gone */
    bool takes_tokens, draining, closed;
    char closing_message[sizeof((tw_ending){0}.message)];

    tw_player_slot **slots; /* in the order of their ids */
    uint32_t slot_count, slot_capacity;
    tw_client_order order;
    tw_player last_id;          /* of those that the server counted out */
    uint64_t ids_reserved_at;   /* the world's replacements when its owners were last counted */
    uint64_t log_paid_until_ns; /* each line about a slot moves it on */
    uint64_t lines_left_out;
    bool roster_stale;    /* it may hold a player who has no slot */
    bool roster_settling; /* it holds leaves that must be seen before anybody joins again */
    /* Players who were in the world's roster when it started over, and have yet to join again. */
    tw_player_info *rejoining;
    uint32_t rejoining_count, rejoining_capacity;

    uint32_t epoch;      /* counts changes of world */
    tw_tick input_tick;  /* the last one to take its inputs */
    tw_tick frame_tick;  /* of the last frame, in any world */
    bool has_had_frame;  /* in any world */
    bool frame_prepared; /* the replicator and the grid are at the history's newest */

    tw_recorder *recorder;
    tw_result recording_result; /* its first failure */
    tw_error recording_error;
    tw_buffer level_message; /* for a recording that starts later */
    size_t level_size;       /* the level data is the end of the message */

    tw_server_stats stats; /* with the counts of past sessions, but not of present ones */
    tw_profile_builder profile;
    /* These have an item for each lane. Capture counts its own clamps. */
    uint64_t *clamps;
    bool *clamp_logged;
};

/* players.c */
tw_player_slot *tw_slot_find(const tw_server *server, tw_player player);
/* The same, for a public call. */
tw_result tw_slot_require(const tw_server *server, tw_player player, tw_player_slot **out,
                          tw_error *err);
/* Logs a coming or going, as `what` and then `detail`, at a bounded rate. */
void tw_slot_log(tw_server *server, const tw_player_slot *slot, const char *what,
                 const char *detail);
/* NULL when memory is short. */
tw_player_slot *tw_slot_add(tw_server *server, tw_player player, bool spectator);
tw_session *tw_session_create(tw_server *server, tw_connection *connection);
/* Gives a session to a slot that has none. */
void tw_slot_connect(tw_server *server, tw_player_slot *slot, tw_session *session,
                     const char *name);
/* Ends its session, if it has one, and keeps the slot. */
void tw_slot_disconnect(tw_server *server, tw_player_slot *slot, tw_reason reason,
                        const char *message);
/* Ends its session and its returns and frees it, which moves the later slots down. */
void tw_slot_drop(tw_server *server, tw_player_slot *slot, tw_reason reason, const char *message);
/* Deals with a connection that has ended by itself. */
void tw_slots_handle_disconnect(tw_server *server, const tw_connection *connection,
                                const tw_ending *ending);
/* Ends the sessions that acknowledge nothing or load too long, and the grace periods that are over.
 */
void tw_slots_expire(tw_server *server, uint64_t step_ns);

static inline tw_session *tw_playing_session(const tw_player_slot *slot) {
    return slot->session && slot->session->playing ? slot->session : NULL;
}

static inline void tw_session_prefetch(const tw_session *session) {
    tw_prefetch(session, offsetof(tw_session, inputs.ticks) + TW_CACHE_LINE);
}

/* Between ticks a client's state leaves the cache, and each part of it is found through the one
 * before. So a loop with `left` slots to go fetches one more part of each of the next few. Returns
 * the session two slots on, which has arrived by now; or NULL. */
static inline const tw_session *tw_slots_prefetch(tw_player_slot *const *slots, uint32_t left) {
    if (left > 4) tw_prefetch(slots[4], offsetof(tw_player_slot, away_since_ns));
    if (left > 3) tw_session_prefetch(slots[3]->session);
    return left > 2 ? slots[2]->session : NULL;
}

/* admission.c */
void tw_server_handle_hello(tw_server *server, tw_connection *connection, tw_cursor *in);
/* The most that a datagram to this client holds, before sealing. */
uint32_t tw_server_max_datagram(const tw_server *server, const tw_connection *connection);
/* Whether a token could bring this id, which is then the same each time. */
bool tw_server_is_token_id(const tw_server *server, tw_player player);
/* Makes sure that no later player has the id of an owner in the world. */
void tw_server_reserve_owner_ids(tw_server *server);

/* loading.c */
void tw_load_start(const tw_server *server, tw_load *load, tw_connection *connection);
/* Sends the level to its session and its returns. */
void tw_slot_start_loading(const tw_server *server, tw_player_slot *slot);
void tw_slot_finish_loading(const tw_server *server, tw_player_slot *slot);
/* Ends whichever of its connections has taken too long. False if it has dropped the slot. */
bool tw_slot_time_loading(tw_server *server, tw_player_slot *slot, uint64_t step_ns);

/* reconnect.c */
tw_reconnect *tw_reconnect_add(tw_server *server, tw_player_slot *slot, tw_connection *connection,
                               const char *name);
tw_reconnect *tw_reconnect_find(tw_player_slot *slot, const tw_connection *connection);
/* Moves the later returns down. */
void tw_reconnect_close(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt,
                        tw_reason reason, const char *message);
/* Makes it the session, in place of any other and of older returns. False when memory is short. */
bool tw_reconnect_finish(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt);

/* receive.c */
void tw_server_receive(tw_server *server, uint64_t now_ns);

/* reentry.c. These fail with TW_ERR_ARGUMENT and "cannot ACTION ...". */
/* For a call that ticks, replaces or frees what a system, an observer or a callback is using. */
tw_result tw_server_require_idle(const tw_server *server, const char *action, tw_error *err);
/* For one that an observer, or a system that runs alone, may make. */
tw_result tw_server_require_unlocked(const tw_server *server, const char *action, tw_error *err);
/* For a call that has no result: logs the failure, if it is one. */
bool tw_server_refused(const tw_server *server, tw_result result, const tw_error *why);

/* roster.c */
/* Makes room for tw_server_restart_roster. */
bool tw_server_reserve_rejoining(tw_server *server, const tw_world *world);
/* Takes those who have slots out of the roster of a world that is starting over, with no leave. */
void tw_server_restart_roster(tw_server *server, bool same_world);
tw_result tw_server_fill_roster(tw_server *server, tw_tick tick, tw_error *err);

/* broadcast.c */
bool tw_workers_create(tw_server *server);
void tw_workers_destroy(tw_server *server);
/* Sends the mail and, if there is a frame, the snapshots. */
void tw_server_broadcast(tw_server *server, const tw_frame *frame);

/* record.c. These do nothing while there is no recording. */
void tw_server_record_level(tw_server *server);
void tw_server_record_event(tw_server *server, const tw_event *event);
void tw_server_record_frame(tw_server *server, const tw_frame *frame);

/* stats.c */
/* Ends the phase that began when this or tw_phase_begin was last called. */
void tw_phase_end(tw_server *server, tw_phase phase);
void tw_phase_begin(tw_server *server);
void tw_stats_add_session(tw_server_stats *stats, const tw_session *session);
/* Logs, once each, the fields that were clamped and the entities that were withheld. */
void tw_server_log_warnings(tw_server *server);

#endif
