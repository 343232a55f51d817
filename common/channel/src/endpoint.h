/* What the files of an endpoint share. An endpoint owns its connections, which move through the
 * stages below. listener.c and dialer.c take them as far as ADMITTED, each for its own end; from
 * there on both ends are alike.
 *
 * The reliable packets of a connection are a greeting and a reply in the clear, and then sealed
 * frames. The client's first message is its login, and the server's is an empty welcome. */
#ifndef TW_CHANNEL_ENDPOINT_H
#define TW_CHANNEL_ENDPOINT_H

#include "base/rate_limiter.h"
#include "crypto/handshake.h"
#include "messages.h"
#include "pulse.h"

enum { TW_CHANNEL_VERSION = 1 };

typedef struct tw_greeting {
    uint8_t mark[2]; /* "TW" */
    uint8_t version;
    uint8_t ephemeral[TW_KEY_BYTES];
} tw_greeting;

/* A refusal is its first byte alone. */
typedef struct tw_greeting_reply {
    uint8_t refusal;
    tw_handshake_reply handshake;
} tw_greeting_reply;

/* The first byte inside a sealed reliable packet or control datagram. */
typedef enum tw_channel_frame {
    TW_FRAME_CHUNKS, /* reliable */
    TW_FRAME_CLOSE,  /* either kind: a reason and a message */
    TW_FRAME_PING,
    TW_FRAME_PROBE
} tw_channel_frame;

typedef enum tw_stage {
    TW_STAGE_DIALING,    /* client: the transport has not connected */
    TW_STAGE_GREETING,   /* waiting for the greeting, or for the reply */
    TW_STAGE_GREETED,    /* server: waiting for its turn at the key exchange */
    TW_STAGE_LOGGING_IN, /* sealed from here on; waiting for the login, or for the welcome */
    TW_STAGE_APPLYING,   /* server: waiting for its turn at the gate */
    TW_STAGE_HELLO,      /* server: waiting for the caller's decision */
    TW_STAGE_ADMITTED,
    TW_STAGE_DRAINING, /* ended, but still sending what was queued */
    TW_STAGE_PARTING,  /* has sent its reason, and waits to hear that it arrived */
    TW_STAGE_GONE
} tw_stage;

/* A transport, and the connection of each of its peers. */
typedef struct tw_port {
    tw_transport *transport;
    tw_connection **connections;
    uint32_t capacity;
} tw_port;

struct tw_connection {
    /* First, what every round looks at. Times named `clock` are on the endpoint's own clock. */
    tw_endpoint *endpoint;
    tw_transport *transport;
    tw_peer peer;
    uint32_t port;
    tw_stage stage;
    tw_reason fault;      /* met while sending, maybe on a worker; acted on at the next flush */
    bool loading;         /* and so allowed a longer silence */
    bool owes_ended;      /* the caller knows of it, and has not had ENDED */
    bool peer_is_leaving; /* its reason is in `ending`, but reliable packets may still come */
    uint64_t heard_clock_ns;
    uint64_t deadline_clock_ns; /* for logging in, or for leaving */
    tw_send_queue outbox;
    tw_pulse pulse;

    tw_rate_limiter pace, messages_in, bytes_in;
    tw_traffic traffic;
    tw_keyed_session session;
    tw_inbox inbox;
    tw_connection_info info;

    uint32_t bucket; /* of its address, at the gate */
    uint8_t peer_ephemeral[TW_KEY_BYTES];
    tw_buffer login;

    tw_connection *next_ended;
    tw_ending ending;
};

/* What differs between a server's end and a client's. Those that take an event return whether they
 * have filled it in. */
typedef struct tw_role {
    const char *peer_name; /* "client" or "server" */
    tw_reason goodbye;
    /* A transport's event about a peer that has no connection. */
    void (*meet)(tw_endpoint *endpoint, uint32_t port, const tw_transport_event *event);
    /* The peer's reliable packet in the clear. */
    void (*greet)(tw_connection *connection, const uint8_t *data, size_t size);
    /* The peer's first sealed message. */
    bool (*log_in)(tw_connection *connection, tw_cursor message, tw_channel_event *out);
    /* It was not admitted by its deadline. */
    void (*give_up)(tw_connection *connection);
    /* Work that has waited until the transports are drained. May be NULL. */
    bool (*take_turns)(tw_endpoint *endpoint, tw_channel_event *out);
    void (*destroy)(tw_endpoint *endpoint);
} tw_role;

/* The first member of a listener or a dialer. */
struct tw_endpoint {
    const tw_role *role;
    tw_allocator allocator;
    tw_logger logger;
    tw_limits limits;
    bool serving; /* peers are strangers, and their rates are limited */

    bool started;
    uint64_t now_ns;
    uint64_t clock_ns; /* starts at 0, and leaves out our own stalls */

    tw_port *ports;
    uint32_t port_count, port_capacity;
    tw_connection **connections; /* oldest first */
    uint32_t connection_count, connection_capacity;
    tw_connection *first_ended, *last_ended; /* those that owe ENDED */

    /* How far this round has come. */
    uint32_t next_port, next_turn, handshakes_left;
    tw_connection *reading; /* whose `chunks` are being handed out */
    tw_cursor chunks;

    tw_rate_limiter log_rate;
    uint64_t unlogged;
    tw_endpoint_stats stats;
    char server_key[TW_KEY_TEXT_SIZE];
    uint8_t opened[TW_MAX_PAYLOAD];
};

/* endpoint.c */
/* Appends a connection in stage DIALING, or returns NULL. */
tw_connection *tw_connection_create(tw_endpoint *endpoint, uint32_t port);
/* Gives it the peer that has connected, and moves it to GREETING. */
bool tw_connection_attach(tw_connection *connection, const tw_transport_event *connected);

/* send.c */
bool tw_connection_transmit(tw_connection *connection, tw_delivery delivery, const void *data,
                            size_t size);
/* The handshake is done: moves it to LOGGING_IN. */
void tw_connection_start_session(tw_connection *connection);
void tw_connection_send_ping(tw_connection *connection);
/* Sends its reason as a datagram, and also reliably if asked and there is room. */
void tw_connection_send_reason(tw_connection *connection, bool reliably);
/* Sends queued messages at its pace. All but its first packet come out of `*shared_packets`. */
void tw_connection_send_queued(tw_connection *connection, uint32_t *shared_packets);

/* receive.c */
bool tw_connection_receive(tw_connection *connection, const tw_transport_event *event,
                           tw_channel_event *out);
/* The next event from the endpoint's `chunks`, until they run out. */
bool tw_endpoint_read_chunks(tw_endpoint *endpoint, tw_channel_event *out);

/* ending.c */
void tw_connection_fail(tw_connection *connection, tw_reason reason, const char *format, ...)
    TW_PRINTF(3, 4);
/* Ends it with no word to the peer, who has gone. */
void tw_connection_abandon(tw_connection *connection, const tw_ending *ending);
/* Closes the transport's peer, for a connection that has ended. */
void tw_connection_hang_up(tw_connection *connection);
/* Pings, and acts on deadlines. */
void tw_connection_keep_time(tw_connection *connection);
/* Sends what is queued, and moves an ended connection along. */
void tw_connection_flush(tw_connection *connection, uint32_t *shared_packets);

static inline bool tw_connection_is_pending(const tw_connection *connection) {
    return connection->stage < TW_STAGE_ADMITTED;
}

static inline bool tw_connection_has_ended(const tw_connection *connection) {
    return connection->stage > TW_STAGE_ADMITTED;
}

#endif
