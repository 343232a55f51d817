/* Transports carry packets between a server and its clients. Tickwire brings three: ENet over UDP,
 * a seeded network simulator, and a link conditioner that adds latency and loss to any other. A
 * studio adds its own, such as a platform's relay, by filling in a tw_transport.
 *
 * Encryption, admission, timeouts and the fragmentation of long messages all happen above this
 * interface. */
#ifndef TICKWIRE_TRANSPORT_H
#define TICKWIRE_TRANSPORT_H

#include <tickwire/base.h>

TW_BEGIN_API

enum {
    TW_DEFAULT_PORT = 24680,
    TW_MIN_PAYLOAD = 512, /* the bounds of a peer's largest packet */
    TW_MAX_PAYLOAD = 4096,
    TW_MAX_PEERS = 65536,
    TW_ADDRESS_TEXT_SIZE = 272 /* holds any "HOST:PORT" */
};

/* The other end of a connection: a number below TW_MAX_PEERS, and best kept small. It may name
 * another connection once this one is closed or disconnected. */
typedef uint32_t tw_peer;

typedef enum tw_delivery {
    TW_DELIVERY_DATAGRAM, /* unreliable: may be lost, duplicated or reordered; never waits */
    TW_DELIVERY_RELIABLE  /* arrives once and in order */
} tw_delivery;

typedef enum tw_transport_event_kind {
    TW_TRANSPORT_CONNECTED,
    TW_TRANSPORT_RECEIVED,
    TW_TRANSPORT_DISCONNECTED, /* the last event of a peer */
    TW_TRANSPORT_FULL          /* in place of CONNECTED: the server has no room for a peer */
} tw_transport_event_kind;

/* Another way to a peer than the one in use, such as a new port of its router. All of its bytes
 * are set, so that two can be compared. */
typedef struct tw_peer_path {
    char address[64]; /* these two as in a CONNECTED event */
    bool local;
    uint8_t route[63]; /* the transport's own: what it needs to send there */
} tw_peer_path;

/* What it points to lasts until the next call of `receive` or `destroy`. */
typedef struct tw_transport_event {
    tw_transport_event_kind kind;
    tw_peer peer;

    /* When received: */
    tw_delivery delivery;
    const uint8_t *data;
    size_t size;

    /* When connected: */
    const char *address;  /* the machine or account, with no port: what bans and limits go by */
    bool local;           /* on this machine, and so exempt from the limit for each address */
    uint32_t max_payload; /* no larger packet will be sent to this peer */

    /* When a listener has received a datagram: NULL, or the other path that it came by. */
    const tw_peer_path *path;
    uint64_t reserved[1];
} tw_transport_event;

typedef struct tw_transport_stats {
    uint64_t datagrams_sent, datagrams_received;
    uint64_t bytes_sent, bytes_received; /* with the transport's own headers, but not UDP's */
    uint64_t datagrams_dropped;          /* junk, oversize or past a limit; or lost on purpose */
    uint32_t half_open_peers;
    uint32_t throttled_peers; /* whose reliable window ENet narrows; only a peer can ask for it */
    uint64_t reserved[4];
} tw_transport_stats;

/* One end of a network: a server's, with many peers, or a client's, with one. To implement it,
 * make this the first member of your own struct. All calls come from one thread at a time, in
 * rounds of `update`, `receive` until it returns false, and `flush`, with sends anywhere between.
 * None may block. A silent peer needs no timeout, since the caller closes it. */
typedef struct tw_transport tw_transport;
struct tw_transport {
    const char *name; /* for people: where it listens or connects to, such as "0.0.0.0:24680" */

    void (*update)(tw_transport *self, uint64_t now_ns);
    /* Fills in the next event. Must return false after bounded work, even under a flood. */
    bool (*receive)(tw_transport *self, tw_transport_event *out);

    /* Copies a packet of 1 to `max_payload` bytes. A reliable one that fails ends the connection.
     */
    tw_result (*send)(tw_transport *self, tw_peer peer, tw_delivery delivery, const uint8_t *data,
                      size_t size);
    /* How many more reliable packets `send` takes now. This is what bounds the queue. */
    uint32_t (*reliable_room)(tw_transport *self, tw_peer peer);
    void (*flush)(tw_transport *self);

    /* Tries for a while to deliver what was sent, then disconnects. No event of it follows. */
    void (*close)(tw_transport *self, tw_peer peer);
    void (*destroy)(tw_transport *self);
    /* May be NULL. `out` starts zeroed. */
    void (*stats)(const tw_transport *self, tw_transport_stats *out);

    /* Connection migration; both may be NULL. The first sends one datagram by a path from an event.
     * The second makes that the peer's path, once the caller has validated it. */
    tw_result (*send_on_path)(tw_transport *self, tw_peer peer, const tw_peer_path *path,
                              const uint8_t *data, size_t size);
    void (*migrate)(tw_transport *self, tw_peer peer, const tw_peer_path *path);
    /* May be NULL. All that the peer has been sent or that waits for the flush, with every header
     * down to IP's, acknowledgements and retransmissions. Between the other calls, a server's jobs
     * call it for several peers at once. */
    uint64_t (*wire_bytes)(tw_transport *self, tw_peer peer);
    /* May be NULL. A server that has jobs calls it in place of `flush`, to share out the work. */
    void (*flush_on_jobs)(tw_transport *self, const tw_jobs *jobs);
    uint64_t reserved[1];
};

/* Destroy the server or client that uses it first. */
void tw_transport_destroy(tw_transport *transport);
tw_transport_stats tw_transport_get_stats(const tw_transport *transport);

/* ---- ENet, over UDP ---- */

/* Writes "HOST:PORT", with an IPv6 address in brackets, and returns `out`. A host that has a port
 * already keeps it. */
const char *tw_address_join(const char *host, uint32_t port, char out[TW_ADDRESS_TEXT_SIZE]);

typedef struct tw_enet_desc {
    /* "HOST[:PORT]" or "[IPV6][:PORT]"; the default port is TW_DEFAULT_PORT. A listener takes "::"
     * for every IPv6 and IPv4 address, and no host, or NULL, for every IPv4 address; its port 0
     * takes a free one, which `name` then shows. A client tries a name's addresses in turn. */
    const char *address;
    /* The MTU: the largest UDP payload, from 576 to 4,096; 0 selects 1,200. The lower end's holds.
     */
    uint32_t max_datagram_bytes;

    /* For a listener: */
    uint32_t max_clients;          /* to size it by, with room to spare; 0 selects 1,024 */
    uint32_t max_half_open;        /* 0 selects max_clients, and at least 256 */
    uint32_t connects_per_second;  /* from one address or /64, not loopback; 0 selects 20 */
    uint32_t datagrams_per_second; /* from one peer; 0 selects 4,000 */

    tw_allocator allocator; /* ENet's own memory comes from the C library */
    tw_logger logger;
    uint64_t reserved[4];
} tw_enet_desc;

/* Both block while a host's name is looked up. They fail with TW_ERR_ARGUMENT for a malformed
 * address, TW_ERR_NOT_FOUND for an unknown host, TW_ERR_EXISTS for a port in use,
 * TW_ERR_VERSION for an unsupported ENet, or TW_ERR_IO, as they always do in a build without ENet.
 */
tw_result tw_enet_listen(const tw_enet_desc *desc, tw_transport **out, tw_error *err);
tw_result tw_enet_connect(const tw_enet_desc *desc, tw_transport **out, tw_error *err);

/* ---- Simulated links ---- */

/* Zeroed, a perfect link. Lost reliable packets come again a round trip later. */
typedef struct tw_conditions {
    double latency_ms;         /* of the round trip: each direction takes half */
    double jitter_ms;          /* each packet takes up to this much longer */
    double loss_percent;       /* in each direction; 100 is a blackout */
    double burst_length;       /* the mean run of losses, in packets; 0 is independent losses */
    double reorder_percent;    /* datagrams held back, by up to 50 ms, for later ones to overtake */
    double duplicate_percent;  /* datagrams that arrive twice */
    uint32_t bytes_per_second; /* 0 is no cap */
    uint32_t drop_above_bytes; /* larger packets silently never arrive; 0 is no cap */
    double queue_ms; /* under a cap, datagrams that would wait longer are lost; 0 selects 250 */
    uint64_t reserved[3];
} tw_conditions;

/* A network simulator in memory, with one listener: for tests, and for a hosting player. The same
 * seed and calls give the same deliveries. Its transports share one thread at a time, and one
 * clock. */
typedef struct tw_network tw_network;

typedef struct tw_network_desc {
    uint64_t seed;
    tw_conditions conditions; /* that each link starts with */
    uint32_t max_payload;     /* 0 selects 1,172, as ENet has by default */
    tw_allocator allocator;
    uint64_t reserved[4];
} tw_network_desc;

/* Fails with TW_ERR_ARGUMENT, naming the member that is out of range. */
tw_result tw_network_create(const tw_network_desc *desc, tw_network **out, tw_error *err);
/* Its transports go on working; the last one to be destroyed frees it. */
void tw_network_destroy(tw_network *network);
/* Fails with TW_ERR_EXISTS while it has a listener. */
tw_result tw_network_listen(tw_network *network, tw_transport **out, tw_error *err);
/* `address` is where the listener sees it come from; NULL is "local", on the same machine. */
tw_result tw_network_connect(tw_network *network, const char *address, tw_transport **out,
                             tw_error *err);

/* A link conditioner. Replaces `*transport`, which has not been used yet, with one that owns it and
 * adds the desc's conditions to both directions. `max_payload` is ignored. */
tw_result tw_transport_worsen(tw_transport **transport, const tw_network_desc *desc, tw_error *err);

/* Changes the conditions of what a simulated transport sends and receives from now on; NULL leaves
 * a direction as it is. On a listener, that is every link. Fails with TW_ERR_ARGUMENT for a
 * transport that is neither in memory nor worsened. */
tw_result tw_transport_set_conditions(tw_transport *transport, const tw_conditions *outgoing,
                                      const tw_conditions *incoming, tw_error *err);

/* Moves a client of a network in memory to another address, as a router or a change of network
 * does; with the same text, it is as if only the port changed. What the listener sends to the old
 * one from now on is lost. Fails with TW_ERR_ARGUMENT for any other transport. */
tw_result tw_transport_set_address(tw_transport *transport, const char *address, tw_error *err);

TW_END_API
#endif
