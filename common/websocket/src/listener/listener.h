/* The WebSocket listener's state. CivetWeb parses HTTP and WebSocket frames, but it hides its
 * sockets, blocks on them, and buffers a frame of any size. So it listens on loopback only, behind
 * a TCP forwarder that holds the public socket and sets the limits. Three kinds of thread meet
 * here:
 *
 *   forwarder.c   one thread: accepts, passes bytes to and from CivetWeb, and closes sockets
 *   requests.c    CivetWeb's, one for each connection: answers requests, and fills the inbox
 *   peers.c       the caller's: empties the inbox, and writes frames to the public socket */
#ifndef TW_WEBSOCKET_LISTENER_H
#define TW_WEBSOCKET_LISTENER_H

#include "base/os.h"
#include "base/tcp.h"

#include <stdatomic.h>
#include <tickwire/websocket.h>

enum {
    TW_WEB_MAX_PAYLOAD = 1172,
    TW_WEB_MAX_MESSAGE = 1 + TW_WEB_MAX_PAYLOAD, /* the delivery, and then the payload */
    TW_WEB_READ_WINDOW = 32 << 10, /* what is read from a client and not yet received */
    TW_WEB_OUTBOX_SIZE = 96 << 10,
    TW_WEB_FORWARD_STEP = 4096,
    TW_WEB_SPARE_CONNECTIONS = 64, /* for downloads and handshakes, even on a full server */
    TW_WEB_INBOX_HEADER = 3,       /* a frame's first byte, and two of its size */
    TW_WEB_MAX_PINGS = 64
};

typedef enum tw_web_stage {
    TW_WEB_FREE,
    TW_WEB_REQUESTING,
    TW_WEB_DOWNLOADING,
    TW_WEB_UPGRADED, /* a WebSocket whose first message has not been received */
    TW_WEB_PEER,     /* only the caller's thread ends this stage */
    TW_WEB_CLOSING
} tw_web_stage;

typedef struct tw_web_buffers {
    uint8_t unforwarded[TW_WEB_FORWARD_STEP];
    uint8_t inbox[TW_WEB_READ_WINDOW];
    uint8_t outbox[TW_WEB_OUTBOX_SIZE];
} tw_web_buffers;

/* All but `stage` is read with the slot's lock held. */
typedef struct tw_web_connection {
    tw_tcp client, backend;
    uint16_t backend_port; /* by which CivetWeb's thread finds the connection */
    tw_ip ip;
    char address[TW_IP_TEXT_SIZE]; /* the client's, which is not `ip` behind a proxy */
    uint64_t since_ns;             /* the start of the stage's timeout */

    size_t unforwarded_size, inbox_size, outbox_size;
    size_t unparsed; /* bytes read from the client that CivetWeb has not given back as frames */
    bool backend_connected, backend_open;
    bool client_finished; /* it sends no more */
    bool finish_sent;
} tw_web_connection;

typedef struct tw_web_slot {
    tw_mutex *mutex; /* never held while waiting */
    _Atomic tw_web_stage stage;
    uint64_t generation; /* counts its connections */
    tw_web_connection connection;
    tw_web_buffers *buffers;
} tw_web_slot;

/* The caller's thread's own state of a slot. */
typedef struct tw_web_peer {
    bool open;
    bool unflushed, unpinged; /* something was sent since the last flush, or ping */
    bool blocked;             /* the socket did not take all of the last write */
    uint64_t wire_bytes;

    uint32_t pings_sent, pings_answered;
    uint64_t ping_ns[TW_WEB_MAX_PINGS];
    uint64_t min_rtt_ns[2], rtt_period_ns; /* of this period and the last, and this one's start */

    bool in_message; /* between its fragments */
    size_t message_size;
    uint8_t message[TW_WEB_MAX_MESSAGE];
} tw_web_peer;

typedef enum tw_web_note_stage { TW_NOTE_FREE, TW_NOTE_TAKEN, TW_NOTE_WRITTEN } tw_web_note_stage;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): one of it, ordered by thread */
typedef struct tw_web_listener {
    tw_transport transport;
    char name[TW_ADDRESS_TEXT_SIZE];
    tw_allocator allocator;
    tw_logger logger;

    char root[TW_PATH_SIZE]; /* resolved; empty for none */
    char *origins;
    bool has_proxy;
    tw_ip proxy;
    uint32_t max_clients, slot_count;
    tw_web_slot *slots;

    struct mg_context *civetweb;
    uint16_t backend_port;
    /* A browser does not show why a WebSocket was refused, so the caller's thread logs it. */
    _Atomic tw_web_note_stage note_stage;
    tw_error note;

    bool listening;
    tw_tcp socket;
    tw_thread *forwarder;
    tw_tcp_watch *watches; /* two for each slot, and then the listener's */
    atomic_bool stopping;

    /* The rest is the caller's thread's. */
    tw_web_peer *peers;
    uint32_t peer_count;
    uint64_t now_ns, next_note_ns;
    tw_transport_stats stats;
    char event_address[TW_IP_TEXT_SIZE];
    uint32_t next_slot, batch_peer; /* the round's progress, and whose inbox `batch` was */
    size_t batch_size, batch_read;
    bool batch_is_last;
    uint8_t batch[TW_WEB_READ_WINDOW];
} tw_web_listener;

static inline uint32_t tw_web_watch_count(const tw_web_listener *self) {
    return 2 * self->slot_count + 1;
}

static inline bool tw_web_is_proxy(const tw_web_listener *self, const tw_ip *ip) {
    return self->has_proxy && memcmp(ip, &self->proxy, sizeof *ip) == 0;
}

/* forwarder.c. The last two need the slot's lock. */
void tw_web_forward(void *listener);
void tw_web_enter(tw_web_slot *slot, tw_web_stage stage);
void tw_web_write_outbox(tw_web_slot *slot);

/* requests.c */
tw_result tw_web_start_civetweb(tw_web_listener *self, tw_error *err);
void tw_web_stop_civetweb(tw_web_listener *self);

/* files.c. Each returns the status that it sent. */
struct mg_connection;
int tw_web_send_text(struct mg_connection *http, int status, const char *text);
int tw_web_send_file(struct mg_connection *http, const char *root, const char *path);

/* origins.c. A host is a Host header: a name or an address, and perhaps a port. */
tw_result tw_web_check_origins(const char *origins, tw_error *err);
bool tw_web_allows_origin(const char *origins, const char *origin, const char *host);
/* Whether the host is one that a stranger's DNS cannot point here, or is among the origins. */
bool tw_web_trusts_host(const char *origins, const char *host);

/* peers.c: all functions but `destroy`. */
tw_transport tw_web_transport(void);

#endif
