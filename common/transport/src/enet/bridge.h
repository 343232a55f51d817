/* ENet as a protocol engine with no network: it is fed commands, and gives back events and commands
 * to send. It does the connecting, the reliable delivery and the disconnecting, and knows no real
 * address. bridge.c is the only file that includes ENet's header. */
#ifndef TW_TRANSPORT_ENET_BRIDGE_H
#define TW_TRANSPORT_ENET_BRIDGE_H

#include "transport/wire.h"

#include <tickwire/transport.h>

typedef struct tw_bridge tw_bridge;

typedef struct tw_bridge_desc {
    uint32_t peer_count, mtu;
    bool listening;
    const tw_allocator *allocator;
    /* Gets what ENet sends, from within any call that makes it send. */
    void (*output)(void *user, tw_peer peer, const tw_wire_datagram *datagram);
    void *user;
} tw_bridge_desc;

/* What the two ends agreed on as they connected. */
typedef struct tw_wire_session {
    uint16_t header_out, header_in; /* without flags */
    uint32_t mtu;
} tw_wire_session;

/* Fails with TW_ERR_VERSION for a release of ENet whose internals have not been checked. */
tw_result tw_bridge_create(const tw_bridge_desc *desc, tw_bridge **out, tw_error *err);
void tw_bridge_destroy(tw_bridge *bridge);

/* Starts to connect as peer 0, or starts over. False when out of memory. */
bool tw_bridge_connect(tw_bridge *bridge, uint32_t cookie);
/* Forgets a peer at once, and what it has been fed. */
void tw_bridge_reset(tw_bridge *bridge, tw_peer peer);
/* Delivers what was sent, and then disconnects. */
void tw_bridge_close(tw_bridge *bridge, tw_peer peer);

/* Queues a connect command, which takes this very peer. It has been reset. */
void tw_bridge_feed_connect(tw_bridge *bridge, tw_peer peer, const tw_wire_datagram *datagram);
/* Queues all but the unsequenced commands of a datagram. What cannot be queued is lost. */
void tw_bridge_feed(tw_bridge *bridge, tw_peer peer, const tw_wire_datagram *datagram);
/* Whether it should run before it is fed more. */
bool tw_bridge_is_full(const tw_bridge *bridge);
/* Has the following polls work through the queue, and retransmit what is due. That scans every
 * peer, so it is done as seldom as can be. */
void tw_bridge_run(tw_bridge *bridge, bool last_of_round);
/* Fills in the kind, the peer and a reliable packet, which lasts until the next poll. */
bool tw_bridge_poll(tw_bridge *bridge, tw_transport_event *out);

tw_wire_session tw_bridge_session(const tw_bridge *bridge, tw_peer peer);
/* The number of the last reliable packet that the peer has delivered in order. */
uint16_t tw_bridge_delivered(const tw_bridge *bridge, tw_peer peer);
bool tw_bridge_is_throttled(const tw_bridge *bridge, tw_peer peer);
/* Bounds the waits of its pending retransmissions. */
void tw_bridge_cap_retries(tw_bridge *bridge, tw_peer peer, uint32_t longest_ms);

uint32_t tw_bridge_room(const tw_bridge *bridge, tw_peer peer);
tw_result tw_bridge_send(tw_bridge *bridge, tw_peer peer, const uint8_t *data, size_t size);
void tw_bridge_flush(tw_bridge *bridge);

#endif
