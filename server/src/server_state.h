/* The server's state, and the calls between the files that work on all of it. The player table,
 * events, snapshots, bandwidth and interest have headers of their own, and do not see this one. */
#ifndef TW_SERVER_SERVER_STATE_H
#define TW_SERVER_SERVER_STATE_H

#include "base/rate_limiter.h"
#include "events.h"
#include "exact_state.h"
#include "journal/journal.h"
#include "pause.h"
#include "player_table.h"
#include "recording/live.h"
#include "replication/capture.h"
#include "replication/profile_builder.h"

#include <tickwire/platform.h>
#include <tickwire/server.h>

#define TW_OUT_OF_MEMORY "the server is out of memory"

typedef struct tw_worker tw_worker;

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
    tw_input_relay relay;
    tw_exact_table exact;
    tw_event_fanout fanout;
    tw_worker *workers;
    uint32_t worker_count;
    uint32_t window; /* how many ticks old a baseline may be */

    tw_endpoint *endpoint;
    tw_shared_message *schema, *level;
    tw_buffer input_packets; /* that have yet to be read */
    tw_buffer message;       /* for one that is being written */
    bool in_callback;        /* `admit` or `ended` is running, with a slot half made or half gone */
    bool takes_tokens, draining, closed;
    char closing_message[sizeof((tw_ending){0}.message)];

    tw_player_table players;
    tw_player *muted; /* also those who have left, since a token brings an id back */
    uint32_t muted_count, muted_capacity;
    uint32_t sessions_created;
    bool drops_logged;
    tw_player last_id;        /* of those that the server assigned */
    uint64_t ids_reserved_at; /* the world's replacements when its owners were last counted */
    tw_rate_limiter log_rate; /* of lines about players */
    uint64_t lines_suppressed;
    bool roster_stale;    /* it may hold a player who has no slot */
    bool roster_settling; /* it holds leaves that must be seen before anybody joins again */
    /* Players who were in the world's roster when it started over, and have yet to join again. */
    tw_player_info *rejoining;
    uint32_t rejoining_count, rejoining_capacity;

    uint32_t epoch;     /* counts changes of world */
    tw_tick input_tick; /* the last one to take its inputs */
    tw_tick frame_tick; /* of the last frame, in any world */
    bool has_had_frame; /* in any world */
    tw_pause pause;
    bool frame_prepared; /* the replicator and the grid are at the history's newest */

    tw_journal_writer *journal;
    tw_rerun *rerun;
    tw_live_recording recording;
    tw_buffer level_message; /* for a recording that starts later */
    size_t level_size;       /* the level data is the end of the message */

    tw_server_stats stats; /* with the counts of past sessions, but not of present ones */
    tw_profile_builder profile;
    /* These have an item for each lane. Capture counts its own clamps. */
    uint64_t *clamps;
    bool *clamp_logged;
};

/* players.c */
/* Logs a connect or disconnect, as `what` and then `detail`, at a bounded rate. */
void tw_slot_log(tw_server *server, const tw_player_slot *slot, const char *event, tw_reason reason,
                 const char *what, const char *detail);
/* NULL when memory is short. */
tw_player_slot *tw_slot_add(tw_server *server, tw_player player, bool spectator);
tw_session *tw_session_create(tw_server *server, tw_connection *connection);
/* Gives a session to a slot that has none. */
void tw_slot_connect(tw_server *server, tw_player_slot *slot, tw_session *session,
                     const char *name);
/* Ends its session, if it has one, and keeps the slot. */
void tw_slot_disconnect(tw_server *server, tw_player_slot *slot, tw_reason reason,
                        const char *message);
/* Ends its session and its reconnects and frees it, which moves the later slots down. */
void tw_slot_drop(tw_server *server, tw_player_slot *slot, tw_reason reason, const char *message);
/* Deals with a connection that has ended by itself. */
void tw_slots_handle_disconnect(tw_server *server, const tw_connection *connection,
                                const tw_ending *ending);
/* Ends the sessions that acknowledge nothing or load too long, and the grace periods that are over.
 */
void tw_slots_expire(tw_server *server, uint64_t step_ns);

/* moderation.c */
void tw_server_drop_banned(tw_server *server);
bool tw_server_is_muted(const tw_server *server, tw_player player);

/* admission.c */
void tw_server_handle_hello(tw_server *server, tw_connection *connection, tw_cursor *in);
/* The most that a datagram to this client holds, before sealing. */
uint32_t tw_server_max_datagram(const tw_server *server, const tw_connection *connection);
/* Whether a token could bring this id, which is then the same each time. */
bool tw_server_is_token_id(const tw_server *server, tw_player player);
/* Makes sure that no later player has the id of an owner in the world. */
void tw_server_reserve_owner_ids(tw_server *server);

/* loading.c */
/* Sends a reconnect the level, unless it has to wait for the old session's last ack. */
void tw_reconnect_start_loading(const tw_server *server, tw_player_slot *slot,
                                tw_reconnect *attempt);
/* Sends the level to its session and its reconnects. */
void tw_slot_start_loading(const tw_server *server, tw_player_slot *slot);
/* Sends them no more of the present level. */
void tw_slot_cancel_level(const tw_server *server, const tw_player_slot *slot);
void tw_slot_finish_loading(tw_server *server, tw_player_slot *slot, bool predicts);
/* Ends whichever of its connections has taken too long. False if it has dropped the slot. */
bool tw_slot_time_loading(tw_server *server, tw_player_slot *slot, uint64_t step_ns);

/* reconnect.c */
tw_reconnect *tw_reconnect_add(tw_server *server, tw_player_slot *slot, tw_connection *connection,
                               const char *name);
tw_reconnect *tw_reconnect_find(tw_player_slot *slot, const tw_connection *connection);
/* Moves the later reconnects down. */
void tw_reconnect_close(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt,
                        tw_reason reason, const char *message);
/* Makes it the session, in place of any other and of older reconnects. False when memory is short.
 */
bool tw_reconnect_finish(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt);

/* delivery.c */
/* Adds the world's outgoing events from `first` up to `end` to the fan-out. `for_all` says that
 * this is their one sending: they are recorded, and if memory is short every player has to go. */
tw_result tw_server_gather_events(tw_server *server, uint32_t first, uint32_t end, bool for_all,
                                  tw_error *err);
tw_event_client tw_slot_event_client(const tw_server *server, tw_player_slot *slot);
/* Sends what its stream holds, unless that has to wait. A job may call it. */
void tw_slot_send_events(tw_player_slot *slot);
/* The same, after taking its session's ack. */
void tw_slot_update_stream(tw_player_slot *slot);
/* Sends what its stream holds even to a client that is loading, since it is about to be closed. */
void tw_slot_send_last_events(const tw_server *server, tw_player_slot *slot);
/* Drops one slot, or all for NULL, after the events that the game has emitted for it so far. */
void tw_server_remove_players(tw_server *server, tw_player_slot *only, tw_reason reason,
                              const char *message);
/* Before the world starts over: sends the events, and holds the messages, that would be lost. With
 * `world_goes_on` the events of its next tick stay in it. */
void tw_server_save_events(tw_server *server, bool world_goes_on);
void tw_slot_post_held_messages(const tw_server *server, tw_player_slot *slot);

/* input_packets.c */
/* These two may drop any slot. */
void tw_server_queue_input_packet(tw_server *server, tw_player_slot *slot, const uint8_t *bytes,
                                  size_t size);
void tw_server_read_input_packets(tw_server *server);
/* For a session that is about to end. */
void tw_server_forget_input_packets(tw_server *server, const tw_session *session);

/* receive.c */
/* Posts the event that is in the codec. False when memory is short. */
bool tw_slot_post_message(tw_server *server, tw_player_slot *slot, const tw_part *part, bool stale);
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

/* workers.c */
bool tw_workers_create(tw_server *server);
void tw_workers_destroy(tw_server *server);
/* Sends the events and, if there is a frame, the snapshots. */
void tw_server_broadcast(tw_server *server, const tw_frame *frame);
/* For a pause: sends the last frame again, which tells clients to rest. */
void tw_server_repeat(tw_server *server);

/* record.c. These do nothing while there is no recording. */
void tw_server_record_level(tw_server *server);
/* Those of the world's events from `first` up to `end` that were sent. */
void tw_server_record_events(tw_server *server, uint32_t first, uint32_t end);
void tw_server_record_frame(tw_server *server, const tw_frame *frame);

/* stats.c */
/* Ends the phase that began when this or tw_phase_begin was last called. */
void tw_phase_end(tw_server *server, tw_phase phase);
void tw_phase_begin(tw_server *server);
void tw_stats_add_session(tw_server_stats *stats, const tw_session *session);
/* Logs, once each, the fields that were clamped and the entities that were withheld. */
void tw_server_log_warnings(tw_server *server);

#endif
