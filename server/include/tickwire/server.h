/* A server runs a world, and keeps a mirror of it in each client.
 *
 *     tw_server_create(&(tw_server_desc){.world = world, .schedule = systems}, &server, &err);
 *     tw_server_listen(server, transport, &err);
 *     for (;;) tw_server_tick(server, tw_now_ns(), &err);     once for each step of the clock
 *
 * Systems find players, inputs and clients' messages in the world, and the events that they emit
 * are sent. One that runs alone may call the functions that take a player or an entity, on
 * tw_world_server(step->world). A system or an observer cannot tick, pump or destroy the server or
 * set its world: that is TW_ERR_ARGUMENT or, where there is no result, an error in the log.
 *
 * A client that misbehaves, or that memory is short for, is dropped; no call fails for it. */
#ifndef TICKWIRE_SERVER_H
#define TICKWIRE_SERVER_H

#include <tickwire/admission.h>
#include <tickwire/ecs.h>
#include <tickwire/interest.h>
#include <tickwire/recorder.h>
#include <tickwire/server_stats.h>
#include <tickwire/transport.h>

TW_BEGIN_API

/* A join request: a client whose credentials are good, for which there is room. */
typedef struct tw_applicant {
    tw_player player; /* the id that it would have */
    const char *name; /* its own choice: up to 63 bytes of UTF-8, and not unique */
    const char *address;
    bool spectator;
    bool returning; /* it is a player that the server still holds */
    uint64_t reserved[4];
} tw_applicant;

#define TW_NO_GRACE UINT32_MAX

typedef struct tw_server_desc {
    tw_world *world;       /* needs a schema */
    tw_schedule *schedule; /* NULL when the caller steps the world */
    void *game;            /* handed to systems and callbacks */
    const void *level;     /* copied: what each client loads before it plays */
    size_t level_size;
    const char *game_version; /* clients must have the same; NULL is "" */

    uint32_t tick_rate;   /* up to 1,000; 0 selects 60 */
    uint32_t max_clients; /* players who are away count, and see `max_spectators`; 0 selects 64 */
    /* How long a player whose connection failed is kept for a reconnect; 0 selects 10,000. */
    uint32_t grace_ms;

    tw_admission admission;
    tw_limits limits;
    /* Returns NULL to let the applicant in, or the text to refuse it with. May be NULL. */
    const char *(*admit)(void *game, const tw_applicant *applicant);
    /* The disconnect callback: why an admitted client's connection has ended, also from within a
     * kick or tw_server_destroy. May be NULL. Neither can tick, close, kick or ban. */
    void (*ended)(void *game, tw_player player, const tw_ending *ending);

    tw_interest interest; /* the area of interest */
    /* How often a second each client is sent a snapshot and events, and sends its inputs; 0 selects
     * each tick. */
    uint32_t send_rate;
    /* The bandwidth cap: all the bytes that one client is sent in a second, with IP and UDP
     * headers; 0 is no limit. */
    uint32_t budget;
    uint32_t history_ms; /* the farthest that lag compensation rewinds; 0 selects 500 */
    /* The most bytes in a datagram of snapshots or events, before sealing; 0 is all that the
     * transport takes. For a network that drops large packets, set the transport's size instead. */
    uint32_t datagram_size;

    tw_jobs jobs;            /* for each client's share of a tick; snapshots are the same */
    uint64_t (*clock)(void); /* such as tw_now_ns, to time each phase by; NULL times nothing */
    tw_allocator allocator;
    tw_logger logger;

    /* Places for spectators, besides `max_clients`. With 0 they take those of players. */
    uint32_t max_spectators;
    /* Clients are admitted, but wait for their level, with no time limit, until the first
     * tw_server_set_world. */
    bool await_world;
    uint64_t reserved[15];
} tw_server_desc;

/* Fails with TW_ERR_LIMIT, naming it, for a type that cannot fit a datagram. */
tw_result tw_server_create(const tw_server_desc *desc, tw_server **out, tw_error *err);
/* Clients are told once, and a recording is finished with any failure logged. To be surer of both,
 * use tw_server_close and tw_server_stop_recording first. */
void tw_server_destroy(tw_server *server);

/* Takes clients from a transport, which is borrowed. Call it once for each. */
tw_result tw_server_listen(tw_server *server, tw_transport *transport, tw_error *err);
/* The public key that clients pin and tokens name. */
const char *tw_server_key(const tw_server *server);
/* Replaces both passwords of its tw_admission, for the logins to come: NULL is none, and blank text
 * is TW_ERR_ARGUMENT. Those who are connected stay, but one who returns needs the new one. */
tw_result tw_server_set_password(tw_server *server, const char *password,
                                 const char *spectator_password, tw_error *err);

/* ---- Ticks ---- */

/* Receives, runs the schedule once, and sends. With no schedule it sends the world as it is, at
 * the tick that the caller has set, and the events emitted since the last call.
 *
 * Ticks may skip: see "Ticks that skip" in docs/replication.md. One that goes back is
 * TW_ERR_ARGUMENT, and nobody gets one twice. After that or any other failure, which is the
 * schedule's or TW_ERR_MEMORY, the server can go on. */
tw_result tw_server_tick(tw_server *server, uint64_t now_ns, tw_error *err);

/* The same in two halves, for a caller that runs tw_schedule_run itself between them. */
tw_result tw_server_begin_tick(tw_server *server, uint64_t now_ns, tw_error *err);
tw_result tw_server_end_tick(tw_server *server, tw_error *err);

/* Keeps connections going while there are no ticks. To pause, stop ticking and call this as often
 * instead: clients come to rest at the last tick, and those who join are sent it. */
void tw_server_pump(tw_server *server, uint64_t now_ns);

tw_world *tw_server_world(const tw_server *server);
/* NULL for a world that no server runs, such as a client's or a copy. */
tw_server *tw_world_server(const tw_world *world);

/* Starts over with another world of the same schema, or with the same one after it was cleared or
 * loaded. Call it between ticks; the old world may then be destroyed. Clients load the level, which
 * is copied, and each player joins anew when it is ready. None who stays is `left`, so each keeps
 * what it owns in that world. Ticks never go back, so a world that is behind is moved on to the
 * tick that was last sent. Viewpoints and groups end. */
tw_result tw_server_set_world(tw_server *server, tw_world *world, const void *level, size_t size,
                              tw_error *err);

/* ---- Players. Spectators have ids too, but never appear in the world. ---- */

/* Lists players and spectators, in the order of their ids. Past the count, `at` gives 0. */
uint32_t tw_server_player_count(const tw_server *server);
tw_player tw_server_player_at(const tw_server *server, uint32_t number);

/* These fail with TW_ERR_NOT_FOUND for an unknown player. `message` may be NULL. */
tw_result tw_server_kick(tw_server *server, tw_player player, const char *message, tw_error *err);
/* Replaces the descriptor's bandwidth cap for one player, or with 0 for all, now and later. */
tw_result tw_server_set_budget(tw_server *server, tw_player player, uint32_t budget, tw_error *err);

/* Drops all messages from a player, until it is unmuted or the server ends. Its inputs count. */
tw_result tw_server_set_muted(tw_server *server, tw_player player, bool muted, tw_error *err);

/* A ban drops whoever it matches and holds also past a restart (see tw_admission). It replaces any
 * ban of the same player and address. Only a token gives a player the same id each time, so the ban
 * of any other player covers its address, and fails with TW_ERR_NOT_FOUND once it has left. */
tw_result tw_server_ban(tw_server *server, const tw_ban_desc *desc, tw_error *err);
/* The same, with no reason and no end. */
tw_result tw_server_ban_player(tw_server *server, tw_player player, tw_error *err);
tw_result tw_server_ban_address(tw_server *server, const char *address, tw_error *err);
void tw_server_unban_player(tw_server *server, tw_player player);
void tw_server_unban_address(tw_server *server, const char *address);
/* Lists the bans in force: start `*cursor` at 0, and call until it returns false. `seconds` is what
 * is left. Text is "" for none, and valid until the next tick, pump or change to the bans. */
bool tw_server_next_ban(const tw_server *server, uint32_t *cursor, tw_ban_desc *out);

/* Replaces these two of the descriptor; 0 and NULL leave each as it is. Nobody is dropped to make
 * room, and a transport takes no more clients than it was made for. */
void tw_server_set_limits(tw_server *server, uint32_t max_clients, const tw_limits *limits);

/* While it drains, a server refuses all but returning players. */
void tw_server_set_draining(tw_server *server, bool draining);
/* Ends the match: each client gets the events so far, then TW_REASON_SHUTDOWN with `message`, which
 * may be NULL. Pump until tw_server_closed, which takes a few seconds at worst. */
void tw_server_close(tw_server *server, const char *message);
bool tw_server_closed(const tw_server *server);

/* ---- Recording ---- */

/* Records every tick and sent event from now on, across changes of world. The server fills in the
 * schema, the tick rate and the allocator. Fails as tw_recorder_open does, or with TW_ERR_EXISTS
 * while it is recording. */
tw_result tw_server_record(tw_server *server, const tw_recorder_desc *desc, tw_error *err);
/* Finishes the file. Fails if any of the recording was lost, which was also logged when it
 * happened. Does nothing when there is no recording. */
tw_result tw_server_stop_recording(tw_server *server, tw_error *err);
/* The same without waiting for the disk, for the middle of a match. Whatever the result, `*out` is
 * the recorder or NULL. Close it once tw_recorder_finish is true, and before the server is gone. */
tw_result tw_server_detach_recorder(tw_server *server, tw_recorder **out, tw_error *err);

TW_END_API
#endif
