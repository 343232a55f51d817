/* Moves packets through an ENet host: the functions of its tw_transport. */
#include "enet/host.h"

#include "base/memory.h"

#include <errno.h>

enum {
    /* ENet cuts up a packet that leaves less of the datagram than this, and sends it reliably. */
    HEADER_ROOM = sizeof(ENetProtocolHeader) + sizeof(ENetProtocolSendFragment),

    READS_PER_ROUND = 8192,
    READS_PER_PEER = 4,
    SERVICE_COST = 4, /* in reads, so that calls which read nothing are bounded too */

    FIRST_RETRY_MS = 250,
    LONGEST_RETRY_MS = 1500,
    PING_PERIOD_MS = 5000, /* they only keep up the round trip that retries go by */
    NO_TIMEOUT_MS = 12 * 60 * 60 * 1000
};
static const uint64_t LINGER_NS = 2 * TW_SECOND;
static const uint64_t SWEEP_PERIOD_NS = 100 * TW_MILLISECOND;

static uint32_t max_payload(const ENetPeer *peer) {
    return peer->mtu - HEADER_ROOM;
}

/* ENet's timeouts go by the wall clock and by acknowledgements that anyone could forge. The layer
 * above has better ones. */
static void never_time_out(ENetPeer *peer) {
    enet_peer_timeout(peer, 0, NO_TIMEOUT_MS, NO_TIMEOUT_MS);
}

bool tw_host_connect(tw_enet_host *host) {
    enet_peer_reset(&host->enet->peers[0]);
    ENetPeer *peer = enet_host_connect(host->enet, &host->server, 1, host->cookie);
    if (!peer) return false;

    peer->roundTripTime = FIRST_RETRY_MS;
    never_time_out(peer);
    host->slots[0].open = true;
    return true;
}

/* ENet doubles its wait at each retry, and takes a peer's stall for a long round trip. Left alone,
 * one loss after a stall of 30 s would hold up reliable packets for as long again. */
static void cap_retry_waits(ENetPeer *peer, uint32_t enet_now_ms) {
    peer->roundTripTime = TW_MIN(peer->roundTripTime, LONGEST_RETRY_MS);
    peer->roundTripTimeVariance = TW_MIN(peer->roundTripTimeVariance, LONGEST_RETRY_MS / 4);

    ENetList *sent = &peer->sentReliableCommands;
    for (ENetListNode *node = enet_list_begin(sent); node != enet_list_end(sent);
         node = enet_list_next(node)) {
        ENetOutgoingCommand *command = (ENetOutgoingCommand *)node;
        command->roundTripTimeout = TW_MIN(command->roundTripTimeout, LONGEST_RETRY_MS);
        peer->nextTimeout = enet_now_ms;
    }
}

static void sweep(tw_enet_host *host) {
    host->stats.half_open_peers = 0;
    host->stats.throttled_peers = 0;

    for (uint32_t i = 0; i < host->slot_count; i++) {
        ENetPeer *peer = &host->enet->peers[i];
        if (peer->state == ENET_PEER_STATE_DISCONNECTED) continue;
        if (!host->slots[i].open && host->now_ns >= host->slots[i].deadline_ns) {
            enet_peer_reset(peer);
            continue;
        }
        cap_retry_waits(peer, host->enet->serviceTime);
        host->stats.half_open_peers += peer->state == ENET_PEER_STATE_ACKNOWLEDGING_CONNECT;
        host->stats.throttled_peers += peer->packetThrottle < ENET_PEER_PACKET_THROTTLE_SCALE;
    }
}

static void host_update(tw_transport *self, uint64_t now_ns) {
    tw_enet_host *host = (tw_enet_host *)self;
    host->now_ns = now_ns;
    host->read_budget = READS_PER_ROUND + READS_PER_PEER * (int32_t)host->enet->connectedPeers;

    if (now_ns >= host->next_sweep_ns) {
        host->next_sweep_ns = now_ns + SWEEP_PERIOD_NS;
        sweep(host);
    }
}

/* ENet's counters are 32 bits wide. */
static void collect_counters(tw_enet_host *host) {
    ENetHost *enet = host->enet;
    host->stats.datagrams_sent += enet->totalSentPackets;
    host->stats.datagrams_received += enet->totalReceivedPackets;
    host->stats.bytes_sent += enet->totalSentData;
    host->stats.bytes_received += enet->totalReceivedData;
    enet->totalSentPackets = enet->totalReceivedPackets = 0;
    enet->totalSentData = enet->totalReceivedData = 0;
}

/* ENet does not say whether it has emptied the socket: it also stops after 256 reads, at an empty
 * datagram and, up to 1.3.17, at an oversize one. A run of those is dropped here, which costs far
 * less than a service for each. */
static bool more_is_waiting(tw_enet_host *host) {
    for (; host->read_budget > 0; host->read_budget--) {
        ssize_t size = recv(host->enet->socket, NULL, 0, MSG_PEEK | MSG_TRUNC);
        if (size < 0) return errno != EAGAIN;
        if (size > 0 && size <= ENET_PROTOCOL_MAXIMUM_MTU) return true;

        recv(host->enet->socket, NULL, 0, 0);
        host->stats.datagrams_dropped++;
    }
    return false;
}

/* Reads from the socket. Each call scans every slot, so it is repeated only while more may be
 * waiting. It is given an event because, without one, ENet drops what a new peer sends in the same
 * batch as its connection. */
static void service(tw_enet_host *host) {
    ENetHost *enet = host->enet;
    ENetEvent *event = &host->waiting;
    host->services++;
    enet->recalculateBandwidthLimits = 0; /* or each join sends "no limit" to every peer again */
    int result = enet_host_service(enet, event, 0);

    host->read_budget -= (int32_t)enet->totalReceivedPackets + SERVICE_COST;
    bool interrupted = result < 0 || (result > 0 && event->type != ENET_EVENT_TYPE_RECEIVE);
    if (!more_is_waiting(host) && !interrupted) host->read_budget = 0;

    if (result < 0) host->stats.datagrams_dropped++; /* an oversize one; the host works on */
    if (result <= 0) *event = (ENetEvent){0};
    collect_counters(host);
}

static void open_peer(tw_enet_host *host, ENetPeer *peer, tw_transport_event *out) {
    host->slots[out->peer].open = true;
    peer->mtu = TW_MIN(peer->mtu, host->desc.max_datagram_bytes);
    never_time_out(peer);
    enet_peer_ping_interval(peer, PING_PERIOD_MS);
    /* With no deceleration, ENet never discards datagrams because the round trip has grown. */
    enet_peer_throttle_configure(peer, ENET_PEER_PACKET_THROTTLE_INTERVAL,
                                 ENET_PEER_PACKET_THROTTLE_SCALE, 0);

    enet_address_get_host_ip(&peer->address, host->event_address, sizeof host->event_address);
    out->kind = TW_TRANSPORT_CONNECTED;
    out->address = host->event_address;
    out->local = tw_address_is_loopback(&peer->address);
    out->max_payload = max_payload(peer);
}

/* Returns false for an event of a peer that the caller has closed, or never knew. */
static bool translate(tw_enet_host *host, const ENetEvent *event, tw_transport_event *out) {
    *out = (tw_transport_event){.peer = (tw_peer)(event->peer - host->enet->peers)};
    tw_peer_slot *slot = &host->slots[out->peer];
    if (event->type == ENET_EVENT_TYPE_CONNECT) open_peer(host, event->peer, out);
    bool known = slot->open;

    if (event->type == ENET_EVENT_TYPE_DISCONNECT) {
        out->kind = TW_TRANSPORT_DISCONNECTED;
        slot->open = false;
    } else if (event->type == ENET_EVENT_TYPE_RECEIVE) {
        bool reliable = event->packet->flags & ENET_PACKET_FLAG_RELIABLE;
        out->kind = TW_TRANSPORT_RECEIVED;
        out->delivery = reliable ? TW_DELIVERY_RELIABLE : TW_DELIVERY_DATAGRAM;
        out->data = event->packet->data;
        out->size = event->packet->dataLength;
        host->delivered = event->packet;
    }
    return known;
}

/* Acts on what the listener's guard has answered. Returns true when that ends the attempt. */
static bool follow_cookie_reply(tw_enet_host *host, tw_transport_event *out) {
    bool refused = host->refused, reconnect = host->reconnect;
    host->refused = host->reconnect = false;
    if (!refused && (!reconnect || tw_host_connect(host))) return false;

    enet_peer_reset(&host->enet->peers[0]);
    host->slots[0].open = false;
    *out = (tw_transport_event){.kind = refused ? TW_TRANSPORT_FULL : TW_TRANSPORT_DISCONNECTED};
    return true;
}

static bool host_receive(tw_transport *self, tw_transport_event *out) {
    tw_enet_host *host = (tw_enet_host *)self;
    for (;;) {
        enet_packet_destroy(host->delivered);
        host->delivered = NULL;
        if (!host->guard && follow_cookie_reply(host, out)) return true;

        if (tw_fast_path_receive(host, out)) return true;

        ENetEvent event = host->waiting;
        host->waiting = (ENetEvent){0};
        if (event.type != ENET_EVENT_TYPE_NONE || enet_host_check_events(host->enet, &event) > 0) {
            if (translate(host, &event, out)) return true;
        } else if (host->read_budget > 0) {
            service(host);
        } else {
            return false;
        }
    }
}

static bool is_open(const tw_enet_host *host, tw_peer peer) {
    return peer < host->slot_count && host->slots[peer].open;
}

static uint32_t host_reliable_room(tw_transport *self, tw_peer peer) {
    const tw_enet_host *host = (tw_enet_host *)self;
    if (!is_open(host, peer) || host->enet->peers[peer].state != ENET_PEER_STATE_CONNECTED)
        return 0;

    const tw_peer_slot *slot = &host->slots[peer];
    uint32_t room = 0;
    while (room < TW_RELIABLE_WINDOW &&
           !slot->unacknowledged[(slot->next_packet + room) % TW_RELIABLE_WINDOW]) {
        room++;
    }
    return room;
}

static void mark_acknowledged(ENetPacket *packet) {
    *(bool *)packet->userData = false;
}

static tw_result send_reliably(tw_peer_slot *slot, ENetPeer *to, const uint8_t *data, size_t size) {
    if (slot->unacknowledged[slot->next_packet]) return TW_ERR_LIMIT;

    ENetPacket *packet = enet_packet_create(data, size, ENET_PACKET_FLAG_RELIABLE);
    if (!packet || enet_peer_send(to, 0, packet) < 0) {
        enet_packet_destroy(packet);
        return TW_ERR_MEMORY;
    }

    slot->unacknowledged[slot->next_packet] = true;
    packet->userData = &slot->unacknowledged[slot->next_packet];
    packet->freeCallback = mark_acknowledged;
    slot->next_packet = (uint8_t)((slot->next_packet + 1) % TW_RELIABLE_WINDOW);
    return TW_OK;
}

static tw_result host_send(tw_transport *self, tw_peer peer, tw_delivery delivery,
                           const uint8_t *data, size_t size) {
    tw_enet_host *host = (tw_enet_host *)self;
    if (!is_open(host, peer)) return TW_ERR_CLOSED;

    ENetPeer *to = &host->enet->peers[peer];
    if (to->state != ENET_PEER_STATE_CONNECTED) return TW_ERR_CLOSED;
    if (size == 0 || size > max_payload(to)) return TW_ERR_ARGUMENT;
    if (delivery == TW_DELIVERY_DATAGRAM) return tw_fast_path_send(host, peer, data, size);

    tw_fast_path_hand_over(host, peer);
    return send_reliably(&host->slots[peer], to, data, size);
}

static void host_flush(tw_transport *self) {
    tw_enet_host *host = (tw_enet_host *)self;
    tw_fast_path_flush(host);
    enet_host_flush(host->enet);
    collect_counters(host);
}

static void host_close(tw_transport *self, tw_peer peer) {
    tw_enet_host *host = (tw_enet_host *)self;
    if (!is_open(host, peer)) return;

    tw_fast_path_hand_over(host, peer);
    host->slots[peer].open = false;
    host->slots[peer].deadline_ns = host->now_ns + LINGER_NS;
    enet_peer_disconnect_later(&host->enet->peers[peer], 0);
}

static void host_destroy(tw_transport *self) {
    tw_enet_host *host = (tw_enet_host *)self;
    tw_allocator allocator = host->desc.allocator;

    enet_packet_destroy(host->delivered);
    enet_packet_destroy(host->waiting.packet);
    if (host->enet) {
        host_flush(self);
        enet_host_destroy(host->enet); /* before the slots, which its packets point into */
    }
    enet_deinitialize();

    tw_buffer_free(&host->tx_queue);
    tw_buffer_free(&host->rx_queue);
    tw_free(&allocator, host->slots, host->slot_count, sizeof *host->slots);
    tw_free(&allocator, host->guard, 1, sizeof *host->guard);
    tw_free(&allocator, host, 1, sizeof *host);
}

static void host_stats(const tw_transport *self, tw_transport_stats *out) {
    *out = ((const tw_enet_host *)self)->stats;
}

tw_transport tw_host_functions(void) {
    return (tw_transport){
        .update = host_update,
        .receive = host_receive,
        .send = host_send,
        .reliable_room = host_reliable_room,
        .flush = host_flush,
        .close = host_close,
        .destroy = host_destroy,
        .stats = host_stats,
    };
}
