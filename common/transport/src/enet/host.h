/* The ENet transport: one ENet host with one channel, and a slot of our own beside each of its
 * peers. A tw_peer is the index of both. */
#ifndef TW_TRANSPORT_ENET_HOST_H
#define TW_TRANSPORT_ENET_HOST_H

#include "base/bytes.h"
#include "base/rate_limiter.h"
#include "transport/filter.h"

#include <tickwire/transport.h>

#include <enet/enet.h>
#include <sodium.h>

enum { TW_CONNECT_BUCKETS = 1024 };

typedef struct tw_peer_slot {
    bool open;                       /* the caller knows of it, and has not closed it */
    uint8_t next_packet;             /* where the next reliable packet goes in `unacknowledged` */
    uint64_t deadline_ns;            /* when to give up on a peer that is half open or closing */
    size_t datagram_end;             /* of its latest in the tx_queue, or 0 */
    uint64_t sends_from, reads_from; /* the flush and the service from which they go around ENet */
    tw_rate_limiter datagrams;
    bool unacknowledged[TW_RELIABLE_WINDOW];
} tw_peer_slot;

/* What a listener keeps to decide who gets a slot. */
typedef struct tw_connect_guard {
    uint8_t key[crypto_shorthash_KEYBYTES];
    tw_rate_limiter connects[TW_CONNECT_BUCKETS]; /* by a keyed hash of the address */
} tw_connect_guard;

typedef struct tw_enet_host {
    tw_transport transport;
    tw_enet_desc desc; /* with its defaults filled in, and no address */
    ENetHost *enet;
    tw_peer_slot *slots;
    uint32_t slot_count;
    tw_connect_guard *guard; /* NULL when it connects */

    ENetAddress server;
    uint32_t cookie;         /* from the server, to connect with */
    bool reconnect, refused; /* what the server has just answered: a new cookie, or "full" */

    uint64_t now_ns, next_sweep_ns;
    int32_t read_budget; /* how many more datagrams this round may read */
    ENetPacket *delivered;
    tw_buffer tx_queue, rx_queue; /* datagrams */
    size_t rx_at;
    uint64_t flushes, services;
    ENetEvent waiting; /* from the last service, until the rx_queue has been given out */
    tw_transport_stats stats;
    char name[sizeof "255.255.255.255:65535"];
    char event_address[sizeof "255.255.255.255"];
} tw_enet_host;

/* Reads "HOST[:PORT]" and looks up the host. */
tw_result tw_address_resolve(const char *text, bool listening, ENetAddress *out, tw_error *err);
bool tw_address_is_loopback(const ENetAddress *address);

/* ENet's intercept callback: returns 1 to drop the datagram that it has just read. */
int tw_guard_intercept(ENetHost *enet, ENetEvent *event);

/* Queues a packet for a connected peer, in one UDP datagram with its last if there is room. */
tw_result tw_fast_path_send(tw_enet_host *host, tw_peer peer, const uint8_t *data, size_t size);
/* Leaves the peer's last UDP datagram to ENet, and all that it is sent until the next flush. */
void tw_fast_path_hand_over(tw_enet_host *host, tw_peer peer);
void tw_fast_path_flush(tw_enet_host *host);
/* Keeps the packets of what ENet has just read and the filter has passed. False leaves it to ENet.
 */
bool tw_fast_path_take(tw_enet_host *host, tw_peer peer);
/* The next of those. Until it returns false, no more may be taken. */
bool tw_fast_path_receive(tw_enet_host *host, tw_transport_event *out);

/* The transport's functions, for a tw_enet_host whose members are filled in. */
tw_transport tw_host_functions(void);
/* Starts to connect, or starts over with a new cookie. */
bool tw_host_connect(tw_enet_host *host);

#endif
