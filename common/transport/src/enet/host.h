/* The UDP transport. It owns the socket and speaks ENet's wire format: unreliable packets go
 * straight between the socket and the caller, and all else crosses the bridge to ENet.
 *
 *     socket -> receive.c -> connect_guard.c, connector.c -> bridge.c -> send.c -> socket
 *
 * A tw_peer is the index of a slot, and of ENet's peer. */
#ifndef TW_TRANSPORT_ENET_HOST_H
#define TW_TRANSPORT_ENET_HOST_H

#include "base/bytes.h"
#include "base/rate_limiter.h"
#include "enet/bridge.h"
#include "transport/address.h"

#include <sodium.h>

enum { TW_SOURCE_BUCKETS = 1024, TW_COOKIE_REPLY_SIZE = 14 };

typedef enum tw_peer_stage {
    TW_PEER_FREE,
    TW_PEER_CONNECTING, /* a client's, which the caller may close */
    TW_PEER_HALF_OPEN,  /* a listener's, which the caller does not know of yet */
    TW_PEER_OPEN,
    TW_PEER_CLOSING
} tw_peer_stage;

typedef struct tw_peer_slot {
    tw_peer_stage stage;
    tw_udp_path path;
    tw_wire_session session; /* once it is open */
    uint16_t unsequenced_group;
    uint32_t connect_id;
    uint64_t deadline_ns; /* when to give up on one that is half open or closing */
    tw_rate_limiter rate;
    uint64_t wire_bytes;

    /* These keep a peer's two kinds of packet in one order. */
    uint64_t reliable_until_flush; /* before this flush, ENet holds a packet that was sent */
    uint64_t pending_until_run;    /* before this run, ENet holds one that has arrived */
    size_t datagram_end;           /* of its latest in the tx_queue, or 0 */
} tw_peer_slot;

/* What a listener keeps to decide who gets a slot. */
typedef struct tw_connect_guard {
    uint8_t key[crypto_shorthash_KEYBYTES];
    tw_rate_limiter connects[TW_SOURCE_BUCKETS];
} tw_connect_guard;

/* What a client keeps until it is connected. */
typedef struct tw_udp_connector {
    tw_address_list server;
    uint32_t attempts;
    bool answered; /* by the address in its slot, which then stays */
    bool has_ended;
    tw_transport_event_kind ending;
} tw_udp_connector;

/* A batch from the socket, and how far it has been given out. */
typedef struct tw_rx_batch {
    tw_udp_message messages[TW_UDP_BATCH];
    uint8_t *storage;
    uint32_t capacity, count, next;
    uint32_t read_budget, ordering_runs; /* left in this round */
    bool last_run_due, polling;
    uint64_t runs;

    /* The datagram at hand. */
    tw_peer peer;
    tw_wire_datagram whole, rest;
    bool is_fed, is_off_path;
    tw_peer_path path; /* what the latest event points to */
} tw_rx_batch;

typedef struct tw_a2s_responder tw_a2s_responder;

typedef struct tw_enet_host {
    tw_transport transport;
    tw_enet_desc desc; /* with its defaults filled in, and no address */
    tw_udp_socket socket;
    tw_bridge *bridge;
    tw_peer_slot *slots;
    uint32_t slot_count;
    tw_connect_guard *guard;     /* NULL in a client */
    tw_a2s_responder *responder; /* NULL unless it is advertised */
    tw_udp_connector connector;

    uint64_t now_ns, next_sweep_ns;
    tw_rx_batch rx;
    tw_buffer tx_queue; /* UDP datagrams */
    tw_buffer tx_late;  /* unreliable packets that follow a reliable one */
    uint64_t flushes;

    tw_transport_stats stats;
    char name[TW_ADDRESS_TEXT_SIZE];
} tw_enet_host;

/* host.c */
tw_transport tw_host_functions(void);
/* Frees a slot at once, with no word to its peer. */
void tw_host_reset_slot(tw_enet_host *host, tw_peer peer);
void tw_host_describe_path(const tw_udp_path *path, tw_peer_path *out);

/* receive.c */
void tw_host_start_reading(tw_enet_host *host);
bool tw_host_receive(tw_transport *self, tw_transport_event *out);

/* send.c */
tw_result tw_host_send_unreliable(tw_enet_host *host, tw_peer peer, const uint8_t *data,
                                  size_t size);
/* The same in a UDP datagram of its own, by another path than the peer's. */
tw_result tw_host_send_on_path(tw_enet_host *host, tw_peer peer, const tw_udp_path *path,
                               const uint8_t *data, size_t size);
/* The bridge's output. */
void tw_host_send_commands(void *user, tw_peer peer, const tw_wire_datagram *datagram);
/* Sends a reply that belongs to no peer, at once. */
void tw_host_reply(tw_enet_host *host, const tw_udp_path *path, uint8_t *data, size_t size);
void tw_host_flush(tw_transport *self);
void tw_host_flush_on_jobs(tw_transport *self, const tw_jobs *jobs);

/* connect_guard.c */
typedef enum tw_cookie_purpose { TW_COOKIE_CONNECT, TW_COOKIE_QUERY } tw_cookie_purpose;
/* A number that only one who receives at `source` can know. It is never 0 or UINT32_MAX. */
uint32_t tw_guard_cookie(const tw_enet_host *host, tw_cookie_purpose purpose,
                         const tw_udp_address *source);
bool tw_guard_accepts_cookie(const tw_enet_host *host, tw_cookie_purpose purpose,
                             const tw_udp_address *source, uint32_t cookie);
/* Below TW_SOURCE_BUCKETS, by a keyed hash of the IPv4 address or the IPv6 /64. */
uint32_t tw_guard_bucket(const tw_enet_host *host, const tw_ip *source);
void tw_guard_handle_connect(tw_enet_host *host, const tw_udp_path *path,
                             const tw_wire_datagram *connect);

/* A listener's reply to a connect. No ENet datagram starts like it. */
#define TW_COOKIE_REPLY_MARK                                                                       \
    { 0xFF, 0xFF, 'T', 'W', 1 }
enum { TW_REPLY_KIND_AT = 5, TW_REPLY_ID_AT = 6, TW_REPLY_COOKIE_AT = 10 };
typedef enum tw_reply_kind { TW_REPLY_COOKIE, TW_REPLY_FULL } tw_reply_kind;

/* a2s_responder.c */
/* False for anything but a query that it has answered. */
bool tw_responder_handle(tw_enet_host *host, const tw_udp_message *message);
void tw_responder_destroy(tw_enet_host *host);

/* connector.c */
/* Notes a connect command that is about to leave, and aims it at the next address. */
void tw_connector_aim(tw_enet_host *host, const tw_wire_datagram *connect);
/* False for anything but the server's reply to the latest connect. */
bool tw_connector_handle_reply(tw_enet_host *host, const tw_udp_message *message);

#endif
