/* The state of an endpoint and its connections, which move through the stages below. listener.c
 * (server) and connector.c (client) take them as far as ADMITTED; from there both ends are alike.
 *
 * A connection's reliable packets are the handshake's init and response in the clear, and then
 * encrypted frames. Its first messages are those of login.h. */
#ifndef TW_CHANNEL_ENDPOINT_H
#define TW_CHANNEL_ENDPOINT_H

#include "base/rate_limiter.h"
#include "crypto/handshake.h"
#include "fragments.h"
#include "keepalive.h"
#include "migration.h"
#include "open_queue.h"
#include "password.h"

enum { TW_CHANNEL_VERSION = 2 };

typedef struct tw_handshake_init {
    uint8_t mark[2]; /* "TW" */
    uint8_t version;
    tw_noise_init handshake;
} tw_handshake_init;

/* A refusal is its first byte alone. */
typedef struct tw_handshake_response {
    uint8_t refusal;
    tw_noise_response handshake;
} tw_handshake_response;

/* The first byte inside a sealed reliable packet or control datagram. */
typedef enum tw_channel_frame {
    TW_FRAME_FRAGMENTS, /* reliable */
    TW_FRAME_CLOSE,     /* either kind: a reason and a message */
    TW_FRAME_PING,
    TW_FRAME_MTU_PROBE,
    TW_FRAME_FRAGMENTS_AFTER_CANCEL, /* reliable: the unfinished message is to be forgotten first */
    TW_FRAME_PATH_CHALLENGE,
    TW_FRAME_PATH_RESPONSE
} tw_channel_frame;

typedef enum tw_stage {
    TW_STAGE_CONNECTING,       /* client: the transport has not connected */
    TW_STAGE_HANDSHAKING,      /* waiting for the peer's handshake packet */
    TW_STAGE_HANDSHAKE_QUEUED, /* server: waiting for its turn at the key exchange */
    TW_STAGE_LOGGING_IN,       /* encrypted from here on; waiting for a message of login.h */
    TW_STAGE_AUTHENTICATING,   /* server: waiting for its proof or login to be checked */
    TW_STAGE_HELLO,            /* server: waiting for the caller's decision */
    TW_STAGE_ADMITTED,
    TW_STAGE_DRAINING, /* ended, but still sending what was queued */
    TW_STAGE_CLOSING,  /* has sent its close frame, and waits for the peer's */
    TW_STAGE_CLOSED
} tw_stage;

/* A transport, and the connection of each of its peers. */
typedef struct tw_transport_slot {
    tw_transport *transport;
    tw_connection **connections;
    uint32_t capacity;
} tw_transport_slot;

struct tw_connection {
    /* First, what every round looks at. Times named `clock` are on the endpoint's own clock. */
    tw_endpoint *endpoint;
    tw_transport *transport;
    tw_peer peer;
    uint32_t transport_index;
    tw_stage stage;
    tw_reason fault;      /* met while sending, maybe on a worker; acted on at the next flush */
    bool loading;         /* and so allowed a longer silence */
    bool must_report_end; /* the caller knows of it, and has not had ENDED */
    bool peer_is_closing; /* its reason is in `ending`, but reliable packets may still come */
    uint64_t last_received_clock_ns;
    uint64_t deadline_clock_ns; /* for logging in, or for closing */
    tw_send_queue send_queue;
    tw_keepalive keepalive;
    uint64_t ack, peer_ack; /* of streams; pings bring them */

    tw_message_pace pace;
    tw_rate_limiter pacing, messages_in, bytes_in;
    tw_traffic traffic;
    tw_session_keys session;
    tw_reassembly reassembly;
    tw_connection_info info;
    tw_path_migration migration;

    uint32_t bucket; /* of its address, for per-address limits */
    tw_noise_init peer_init;
    tw_password_runs password_runs;
    tw_buffer login; /* the last message before admission that the client sent */

    tw_connection *next_ended;
    tw_ending ending;
    tw_gcm_key gcm_keys[2];
};

/* What differs between a server's end and a client's. Those that take an event return whether they
 * have filled it in. */
typedef struct tw_endpoint_ops {
    const char *peer_name; /* "client" or "server" */
    tw_reason default_reason;
    /* A transport's event about a peer that has no connection. */
    void (*handle_new_peer)(tw_endpoint *endpoint, uint32_t transport_index,
                            const tw_transport_event *event);
    /* The peer's reliable packet in the clear. */
    void (*handle_handshake)(tw_connection *connection, const uint8_t *data, size_t size);
    /* A message of the peer's before admission. */
    bool (*handle_login)(tw_connection *connection, tw_cursor message, tw_channel_event *out);
    /* It was not admitted by its deadline. */
    void (*handle_login_timeout)(tw_connection *connection);
    /* A server's: the client has migrated, and `info` has its new address. */
    void (*handle_new_address)(tw_connection *connection);
    /* Work that has waited until the transports are drained. May be NULL. */
    bool (*run_deferred)(tw_endpoint *endpoint, tw_channel_event *out);
    void (*destroy)(tw_endpoint *endpoint);
} tw_endpoint_ops;

/* The first member of a listener or a connector. */
struct tw_endpoint {
    const tw_endpoint_ops *ops;
    tw_allocator allocator;
    tw_logger logger;
    tw_limits limits;
    uint8_t ciphers; /* as tw_optional_ciphers gives them */
    bool is_server;  /* peers are untrusted, and their rates are limited */

    bool started;
    uint64_t now_ns;
    uint64_t clock_ns; /* starts at 0, and leaves out our own stalls */

    tw_transport_slot *transports;
    uint32_t transport_count, transport_capacity;
    tw_connection **connections; /* oldest first */
    uint32_t connection_count, connection_capacity;
    tw_connection *first_ended, *last_ended; /* those whose ENDED is still to be polled */

    /* How far this round has come. */
    uint32_t next_transport, next_deferred, handshakes_left;
    tw_connection *reading; /* whose `fragments` are being handed out */
    tw_cursor fragments;
    tw_open_queue open_queue;
    tw_transport_event held; /* a packet that has to wait for those */
    bool is_holding;

    tw_rate_limiter log_rate;
    uint64_t unlogged;
    tw_endpoint_stats stats;
    char server_key[TW_KEY_TEXT_SIZE];
    uint8_t opened[TW_MAX_PAYLOAD];
};

/* endpoint.c */
/* Appends a connection in stage CONNECTING, or returns NULL. */
tw_connection *tw_connection_create(tw_endpoint *endpoint, uint32_t transport_index);
/* Gives it the peer that has connected, and moves it to HANDSHAKING. */
bool tw_connection_attach(tw_connection *connection, const tw_transport_event *connected);

/* send.c */
bool tw_connection_transmit(tw_connection *connection, tw_delivery delivery, const void *data,
                            size_t size);
/* The handshake is done: moves it to LOGGING_IN. */
void tw_connection_start_session(tw_connection *connection);
/* Queues a message before admission, and wipes it. */
void tw_connection_send_login_message(tw_connection *connection, tw_buffer *message);
void tw_connection_send_ping(tw_connection *connection);
/* A reliable close frame is left out if the transport has no room for it. */
void tw_connection_send_close(tw_connection *connection, tw_delivery delivery);
/* Sends queued messages at its pace. All but its first packet come out of `*shared_packets`. */
void tw_connection_send_queued(tw_connection *connection, uint32_t *shared_packets);

/* receive.c */
bool tw_connection_receive(tw_connection *connection, const tw_transport_event *event,
                           tw_channel_event *out);
/* Whether it is one for the open queue: the caller's own, from an admitted client, on its path. */
bool tw_connection_can_queue(const tw_connection *connection, const tw_transport_event *event);
/* Returns whether there is room for more. */
bool tw_connection_queue(tw_connection *connection, const tw_transport_event *event);
bool tw_connection_receive_opened(const tw_queued_datagram *datagram, tw_channel_event *out);
/* The next event from the endpoint's `fragments`, until they run out. */
bool tw_endpoint_read_fragments(tw_endpoint *endpoint, tw_channel_event *out);

/* disconnect.c */
void tw_connection_fail(tw_connection *connection, tw_reason reason, const char *format, ...)
    TW_PRINTF(3, 4);
/* Ends it without a close frame, for a peer that is gone. */
void tw_connection_abort(tw_connection *connection, const tw_ending *ending);
/* Closes the transport's peer, for a connection that has ended. */
void tw_connection_disconnect(tw_connection *connection);
/* Sends the keepalive, and acts on timeouts. */
void tw_connection_run_timers(tw_connection *connection);
/* Sends what is queued, and moves an ended connection along. */
void tw_connection_flush(tw_connection *connection, uint32_t *shared_packets);

static inline bool tw_connection_is_pending(const tw_connection *connection) {
    return connection->stage < TW_STAGE_ADMITTED;
}

static inline bool tw_connection_has_ended(const tw_connection *connection) {
    return connection->stage > TW_STAGE_ADMITTED;
}

#endif
