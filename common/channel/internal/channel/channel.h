/* Encrypted connections over transports. An endpoint is a server's (a listener, on any number of
 * transports) or a client's (a connector, to one server). Either is driven in rounds:
 *
 *     tw_endpoint_update(endpoint, now_ns);
 *     while (tw_endpoint_poll(endpoint, &event)) ...      receive and decrypt
 *     tw_connection_send...(connection, ...);             at any time
 *     tw_endpoint_flush(endpoint);                        hand it all to the network
 *
 * A listener's connection gives HELLO, then data once it is admitted, then ENDED. One that fails
 * before HELLO is only counted and logged. A connector's gives ADMITTED, data and ENDED, or ENDED
 * alone. Sending never fails at the call: a connection that cannot go on ends with a reason,
 * and what is sent before it is admitted or after it has ended is dropped. */
#ifndef TW_CHANNEL_CHANNEL_H
#define TW_CHANNEL_CHANNEL_H

#include <tickwire/admission.h>
#include <tickwire/transport.h>

TW_BEGIN_API

enum {
    TW_MAX_HELLO_BYTES = 1024,
    TW_ADDRESS_SIZE = 64,
    TW_DATAGRAM_TAGS = 4,
    TW_SEAL_HEAD = 3, /* bytes before a sealed datagram's payload */
    TW_SEAL_OVERHEAD = TW_SEAL_HEAD + 16,
    TW_REASON_COUNT = TW_REASON_MEMORY + 1
};

typedef struct tw_endpoint tw_endpoint;
/* Lasts until the first update after its ENDED. */
typedef struct tw_connection tw_connection;

typedef struct tw_listen_desc {
    tw_admission admission;
    tw_limits limits;
    uint32_t max_clients; /* only sizes `max_pending`: the caller decides when it is full */
    tw_allocator allocator;
    tw_logger logger; /* refusals and drops, at a bounded rate */
} tw_listen_desc;

typedef struct tw_connect_desc {
    tw_transport *transport;
    tw_credentials credentials;
    const void
        *hello; /* copied; sent encrypted, once the server has passed the pin and the password */
    size_t hello_size;
    uint32_t max_message_bytes;  /* from the server; 0 selects 64 MiB */
    uint32_t connect_timeout_ms; /* for a first answer; 0 selects 5,000 */
    uint32_t idle_timeout_ms;    /* 0 selects 10,000 */
    tw_allocator allocator;
} tw_connect_desc;

/* Fills in the defaults. */
tw_limits tw_limits_resolve(tw_limits limits, uint32_t max_clients);

/* Both fail with TW_ERR_FORMAT for a malformed key or token. */
tw_result tw_endpoint_listen(const tw_listen_desc *desc, tw_endpoint **out, tw_error *err);
tw_result tw_endpoint_connect(const tw_connect_desc *desc, tw_endpoint **out, tw_error *err);
/* Gives a listener a transport, which it borrows. */
tw_result tw_endpoint_add(tw_endpoint *endpoint, tw_transport *transport, tw_error *err);
/* Tells every peer (SHUTDOWN or LEFT, unless it was closed with another reason) without waiting.
 * For that to survive loss, close first and go on with rounds until tw_endpoint_idle. */
void tw_endpoint_destroy(tw_endpoint *endpoint);
/* No connection is left, and every peer has had its reason or has been given up on. */
bool tw_endpoint_idle(const tw_endpoint *endpoint);

typedef enum tw_channel_event_kind {
    TW_CHANNEL_HELLO,    /* its credentials are good: admit it, or close it with a reason */
    TW_CHANNEL_ADMITTED, /* the connector may now send */
    TW_CHANNEL_DATAGRAM, /* genuine and never a repeat, but in any order */
    TW_CHANNEL_MESSAGE,  /* whole, once and in order */
    TW_CHANNEL_MOVED,    /* an admitted client has migrated; its info has the address */
    TW_CHANNEL_ENDED     /* always comes, also after the caller's own close */
} tw_channel_event_kind;

typedef struct tw_channel_event {
    tw_channel_event_kind kind;
    tw_connection *connection;
    const uint8_t *data; /* the hello, datagram or message, until the next poll */
    size_t size;
    uint32_t tag;            /* of a datagram */
    uint64_t counter;        /* of a datagram: it rises in the order in which they were sent */
    const tw_ending *ending; /* when ENDED */
} tw_channel_event;

/* A gap between rounds counts as at most a second toward timeouts, so that an end which stalls
 * does not blame its peer. */
void tw_endpoint_update(tw_endpoint *endpoint, uint64_t now_ns);
bool tw_endpoint_poll(tw_endpoint *endpoint, tw_channel_event *out);
void tw_endpoint_flush(tw_endpoint *endpoint);
/* The same, where jobs open a listener's datagrams, and transports may share out their system
 * calls. */
bool tw_endpoint_poll_on_jobs(tw_endpoint *endpoint, const tw_jobs *jobs, tw_channel_event *out);
void tw_endpoint_flush_on_jobs(tw_endpoint *endpoint, const tw_jobs *jobs);

/* A listener's own public key; for a connector the server's, or "" until it is known. */
const char *tw_endpoint_server_key(const tw_endpoint *endpoint);

/* For the logins to come. Each is as in tw_admission. */
tw_result tw_endpoint_set_passwords(tw_endpoint *endpoint, const char *password,
                                    const char *spectator_password, tw_error *err);

/* Takes limits that tw_limits_resolve has filled in. */
void tw_endpoint_set_limits(tw_endpoint *endpoint, const tw_limits *limits);

/* A ban ends the connections that it matches and refuses new ones. A connection's player is known
 * here only by a token. It replaces any ban of the same player and address. */
tw_result tw_endpoint_ban(tw_endpoint *endpoint, const tw_ban_desc *desc, tw_error *err);
/* These take a player or 0, and an address or "". */
void tw_endpoint_unban(tw_endpoint *endpoint, tw_player player, const char *address);
bool tw_endpoint_is_banned(const tw_endpoint *endpoint, tw_player player, const char *address);
/* What to tell somebody who is banned, valid until the next such call; otherwise NULL. */
const char *tw_endpoint_ban_message(tw_endpoint *endpoint, tw_player player, const char *address);
/* As tw_server_next_ban. */
bool tw_endpoint_next_ban(const tw_endpoint *endpoint, uint32_t *cursor, tw_ban_desc *out);
/* Takes in an edit of the ban file, if there has been one. True if the bans changed. */
bool tw_endpoint_reload_bans(tw_endpoint *endpoint);

/* Bytes are counted as the transport sees them: encrypted. */
typedef struct tw_traffic {
    uint64_t packets_sent, packets_received;
    uint64_t bytes_sent, bytes_received;
    uint64_t packets_rejected; /* datagrams that were altered, repeated or too old */
} tw_traffic;

typedef struct tw_endpoint_stats {
    tw_traffic traffic;
    uint32_t pending, admitted; /* connections now */
    uint64_t handshakes, migrations;
    uint64_t endings[TW_REASON_COUNT]; /* refusals included */
} tw_endpoint_stats;

tw_endpoint_stats tw_endpoint_get_stats(const tw_endpoint *endpoint);

/* ---- A connection ---- */

typedef struct tw_connection_info {
    char address[TW_ADDRESS_SIZE];
    bool local;
    bool spectator;
    tw_player player;      /* from its token, or 0 */
    uint32_t max_datagram; /* the largest payload, after room for sealing */
    void *user;            /* as given to tw_connection_admit */
} tw_connection_info;

typedef struct tw_connection_stats {
    tw_traffic traffic;
    uint64_t round_trip_ns, jitter_ns; /* smoothed RTT, from four keepalive pings a second */
    float loss_in, loss_out;           /* of recent datagrams, from 0 to 1 */
    uint64_t queued_bytes;             /* reliable bytes not yet handed to the transport */
    uint64_t arriving_bytes;           /* of a message that is still coming in */
    uint64_t silent_ns;                /* since the last authentic packet came */
} tw_connection_stats;

const tw_connection_info *tw_connection_get_info(const tw_connection *connection);
tw_connection_stats tw_connection_get_stats(const tw_connection *connection);

void tw_connection_admit(tw_connection *connection, void *user);

#define TW_LINGER_NS (10 * TW_SECOND)

/* Refuses or ends it; nothing more is received. With a graceful reason, queued messages go first,
 * for up to TW_LINGER_NS, or until the peer has been silent for two seconds. A client that leaves
 * gets its ENDED only after that. `message` may be NULL for the reason's usual one. Only the first
 * close counts. */
void tw_connection_close(tw_connection *connection, tw_reason reason, const char *message);
/* While it loads, the peer may be silent for `loading_timeout_ms`. */
void tw_connection_set_loading(tw_connection *connection, bool loading);

/* Queues a copy of a reliable message, of any size that the queue has room for. A worker thread
 * may call it, as it may tw_connection_seal. */
void tw_connection_send_message(tw_connection *connection, const void *data, size_t size);

/* How reliable messages are let out, until the connection is closed. Zeroed, only
 * `reliable_bytes_per_second` holds them. */
typedef struct tw_message_pace {
    uint32_t bytes_per_second;
    uint64_t burst_ns; /* the time between two chances to send, if that is long */
    uint64_t not_before_ns;
} tw_message_pace;

/* A worker thread may call these two. */
void tw_connection_pace(tw_connection *connection, tw_message_pace pace);
/* All that was sent to it, with the headers of IP, UDP and the transport if that counts them. */
uint64_t tw_connection_wire_bytes(const tw_connection *connection);

/* A long message that many connections send without a copy each, and which does not count toward
 * `max_queued_bytes`: a level, or a schema. It is freed when its maker and every queue have
 * released it. The allocator is copied. NULL when out of memory. */
typedef struct tw_shared_message tw_shared_message;
tw_shared_message *tw_shared_message_create(const tw_allocator *allocator, const void *data,
                                            size_t size);
void tw_shared_message_release(tw_shared_message *shared);
void tw_connection_send_shared(tw_connection *connection, tw_shared_message *shared);
/* Unless all of it has been sent, no more is, and the peer never gets it. */
void tw_connection_cancel_shared(tw_connection *connection, const tw_shared_message *shared);

/* Encrypts and sends at most `max_datagram` bytes. The tag, below TW_DATAGRAM_TAGS, tells the
 * receiver what kind they are at no cost in bytes. It is authenticated, but not hidden. */
void tw_connection_send_datagram(tw_connection *connection, uint32_t tag, const void *data,
                                 size_t size);

/* Hints that a connection is about to be sent to, or to be sealed for. */
void tw_connection_prefetch(const tw_connection *connection);
void tw_connection_prefetch_seal(const tw_connection *connection);
/* The same in two steps, with no copy. `packet` has room for size + TW_SEAL_OVERHEAD bytes, and
 * holds the payload at TW_SEAL_HEAD. It is sealed in place, and its new size returned.
 *
 * Between the endpoint's own calls, any thread may seal, one at a time for each connection. The
 * endpoint's thread then sends the packets, best in the order in which they were sealed. */
size_t tw_connection_seal(tw_connection *connection, uint32_t tag, uint8_t *packet, size_t size);
void tw_connection_send_sealed(tw_connection *connection, const uint8_t *packet, size_t size);

/* For secrets of the caller's own, once an endpoint exists. The comparison takes constant time. */
void tw_random_secret(void *out, size_t size);
bool tw_same_secret(const void *a, const void *b, size_t size);

/* For a rerun's sessions: it takes all calls, sends nothing, and is not among the endpoint's
 * connections. NULL when out of memory. */
tw_connection *tw_connection_create_closed(tw_endpoint *endpoint);
void tw_connection_describe_closed(tw_connection *connection, const char *address, bool spectator);
void tw_connection_destroy_closed(tw_connection *connection);

TW_END_API
#endif
