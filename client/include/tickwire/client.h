/* A client joins a server, keeps a mirror of its world, and sends it inputs and messages. Each
 * frame, at any rate:
 *
 *     tw_client_set_input(client, GAME_CONTROLS, &controls);
 *     tw_client_update(client, tw_now_ns(), &err);
 *     while (tw_client_poll(client, &notice)) ...
 *     draw(tw_client_displayed(client));
 *
 * To reconnect, make another client with this one's ticket. */
#ifndef TICKWIRE_CLIENT_H
#define TICKWIRE_CLIENT_H

#include <tickwire/admission.h>
#include <tickwire/ecs.h>
#include <tickwire/prediction.h>
#include <tickwire/recorder.h>
#include <tickwire/transport.h>

TW_BEGIN_API

/* A reconnect token: a secret that lets its holder return as the same player. Zeroed, it is none.
 */
typedef struct tw_ticket {
    uint8_t bytes[32];   /* the secret itself, which stays the same while the player does */
    uint8_t state[8160]; /* private: which events have arrived, and the unacknowledged messages */
} tw_ticket;

typedef struct tw_client_desc {
    tw_transport *transport;  /* borrowed, and good for one client */
    const tw_schema *schema;  /* NULL takes the server's, and any version of the game */
    const char *game_version; /* the server must have the same; NULL is "" */
    const char *name;         /* UTF-8, cut to 63 bytes */
    tw_credentials credentials;
    tw_ticket ticket; /* one that the server no longer knows joins as a new player */

    /* Stay in the loading state until tw_client_ready. Otherwise the update after the one that
     * brought a level ends it, so a game can load as it gets the notice. Either way the server
     * waits for its `loading_timeout_ms`. */
    bool wait_for_ready;
    /* For load tests: acknowledge snapshots without decoding them. The mirror stays empty. */
    bool light;

    tw_prediction prediction;
    tw_display display;

    uint32_t connect_timeout_ms; /* 0 selects 5,000 */
    uint32_t idle_timeout_ms;    /* 0 selects 10,000 */
    /* A server that would make the client hold more is left, with TW_REASON_TOO_LARGE. In bytes;
     * 0 selects 256 MiB. */
    size_t memory_limit;

    tw_allocator allocator;
    tw_logger logger;
    uint64_t reserved[16];
} tw_client_desc;

/* Starts to connect. Fails with TW_ERR_FORMAT for a malformed key or token. */
tw_result tw_client_create(const tw_client_desc *desc, tw_client **out, tw_error *err);
/* The server is told once, and a recording is finished with any failure logged. */
void tw_client_destroy(tw_client *client);
/* Leaves in a way that survives loss: go on updating until the client has ended, which it does once
 * the server has its last messages, or has been silent for two seconds. */
void tw_client_leave(tw_client *client);

/* Receives, brings the mirror up to date, and sends. Once the connection has ended, for whatever
 * reason, it returns TW_ERR_CLOSED with the ending's message; the last notices can still be polled,
 * and the mirror stays as it was. An observer, a predicted system or a callback of this client can
 * neither update it, which is TW_ERR_ARGUMENT, nor poll or destroy it. */
tw_result tw_client_update(tw_client *client, uint64_t now_ns, tw_error *err);

typedef enum tw_notice_kind {
    TW_NOTICE_CONNECTED, /* the player, the tick rate and the mirror are now known */
    TW_NOTICE_LEVEL,     /* a world begins: the mirror was emptied, and the client is loading */
    TW_NOTICE_TICK,      /* a tick was applied; the mirror may have gone on since */
    TW_NOTICE_EVENT,
    TW_NOTICE_ENDED /* disconnected */
} tw_notice_kind;

/* What it points to lasts until the next update. Ignore kinds that you don't know. */
typedef struct tw_notice {
    tw_notice_kind kind;
    tw_tick tick;  /* TICK, EVENT */
    bool complete; /* TICK: the mirror was exactly the server's view for this client */
    /* EVENT. An entity that it names may be hidden, dead or yet to come: then the mirror has no
     * such id. It is never another entity. */
    tw_event event;
    const void *level; /* LEVEL */
    size_t level_size;
    const tw_ending *ending; /* ENDED */
    uint64_t reserved[4];
} tw_notice;

/* Gives what the last update brought, in order. The next update discards what is left. */
bool tw_client_poll(tw_client *client, tw_notice *out);

typedef enum tw_client_state {
    TW_CLIENT_CONNECTING,
    TW_CLIENT_LOADING,
    TW_CLIENT_PLAYING, /* or watching */
    TW_CLIENT_ENDED    /* disconnected */
} tw_client_state;

tw_client_state tw_client_get_state(const tw_client *client);
/* Why it was disconnected: TW_REASON_NONE until then. A match that the server ended is
 * TW_REASON_SHUTDOWN. */
const tw_ending *tw_client_ending(const tw_client *client);

/* The client owns it, and it is the same world for the client's life. A client with no schema of
 * its own has none until it is connected. Add local components and entities as you like, but leave
 * what is sent alone. The player's own entities have tw_client_player as their owner. */
tw_world *tw_client_mirror(const tw_client *client);
/* These are zero until it is connected. */
tw_player tw_client_player(const tw_client *client);
uint32_t tw_client_tick_rate(const tw_client *client);
/* The descriptor's, or once a client with no schema is connected, the server's. */
const char *tw_client_game_version(const tw_client *client);
/* Take it when you make the next client: it says how far this one has got, so that the next misses
 * and repeats no reliable event or message. Until a client is connected it is the descriptor's, so
 * a try to return that fails hands it on. */
tw_ticket tw_client_ticket(const tw_client *client);

/* The present world's level data, until the next level arrives. NULL before the first. */
const void *tw_client_level(const tw_client *client, size_t *out_size);
/* Says that the level is loaded. Does nothing unless a level is being loaded. */
void tw_client_ready(tw_client *client);

/* Sets the input of the ticks to come, until it is set again. A `momentary` field that is not at
 * its default is a press: it goes with exactly one tick, even if this is called again before then.
 * Of two presses of one field before that tick is due, the later counts.
 * That tick gets the rest of the input as it was at the press, so a shot keeps its aim.
 * Values are clamped to their ranges. TW_ERR_ARGUMENT unless `input` is an input type. */
tw_result tw_client_set_input(tw_client *client, tw_type_id input, const void *value);

/* Sends a `from_client` event (any other type is TW_ERR_ARGUMENT), which the server's systems find
 * among their next tick's events. A reliable one arrives exactly once, or the player has left.
 * Fails with TW_ERR_CLOSED unless the client is playing, and with TW_ERR_LIMIT while a mebibyte of
 * messages is unacknowledged. A spectator's is ignored. */
tw_result tw_client_send(tw_client *client, tw_type_id event, const void *value, tw_error *err);

/* Records the events, and the mirror after each tick applied, marking the complete ones. The client
 * fills in the schema, the tick rate and the allocator. Fails as tw_recorder_open does, or with
 * TW_ERR_EXISTS while it is recording. Before the client is connected the file cannot be opened
 * yet: a failure to do so later is logged, and tw_client_stop_recording returns it. */
tw_result tw_client_record(tw_client *client, const tw_recorder_desc *desc, tw_error *err);
/* Finishes the file. Fails if any of the recording was lost. Does nothing when there is none. */
tw_result tw_client_stop_recording(tw_client *client, tw_error *err);
/* The same without waiting for the disk, for the middle of a match. Whatever the result, `*out` is
 * the recorder or NULL. Close it once tw_recorder_finish is true, and before the client is gone. */
tw_result tw_client_detach_recorder(tw_client *client, tw_recorder **out, tw_error *err);

typedef struct tw_client_stats {
    uint64_t round_trip_ns, jitter_ns; /* the smoothed RTT, and its variation */
    float loss;                        /* of recent datagrams from the server, from 0 to 1 */

    uint64_t bytes_sent, bytes_received; /* encrypted, without the transport's headers */
    uint64_t packets_sent, packets_received;
    uint64_t packets_rejected; /* altered, repeated or too old */
    uint64_t snapshot_bytes, snapshot_datagrams;
    uint64_t arriving_bytes; /* so far, of a level that is on its way */

    uint64_t ticks_applied, ticks_complete;
    uint64_t entities_received, events_received;
    uint64_t inputs_sent;
    int32_t input_lead; /* ticks by which inputs last reached the server early; late is negative */
    size_t memory;      /* in bytes, as the limit counts it */
    uint64_t reserved[16];
} tw_client_stats;

tw_client_stats tw_client_get_stats(const tw_client *client);

TW_END_API
#endif
