/* All that depends on ENet's internals.
 *
 * ENet insists on a socket, so it has one on loopback that is connected to itself. No content goes
 * through it; two of ENet's hooks move that:
 *
 *  - The checksum callback sees each datagram that ENet is about to send. It passes the commands
 *    on, and cuts the datagram down to its header.
 *  - The intercept callback runs after each read. It puts the next queued datagram in the place of
 *    what was read. So any datagram on the socket is a wakeup, good for one from the queue; if
 *    ENet's own sends have not left enough, more are sent. */
#include "enet/bridge.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/os.h"

#include <enet/enet.h>
#include <sodium.h>
#include <string.h>

#define OLDEST_ENET ENET_VERSION_CREATE(1, 3, 17)
#define NEWEST_ENET ENET_VERSION_CREATE(1, 3, 18)
#if ENET_VERSION < OLDEST_ENET || ENET_VERSION > NEWEST_ENET
#error "Tickwire needs ENet 1.3.17 or 1.3.18. For another release, check this file against it."
#endif

_Static_assert(TW_WIRE_OVERHEAD == sizeof(ENetProtocolHeader) + sizeof(ENetProtocolSendFragment) &&
                   TW_CONNECT_SIZE == sizeof(ENetProtocolConnect) &&
                   TW_CONNECT_ID_AT == offsetof(ENetProtocolConnect, connectID) &&
                   TW_WIRE_MAX_MTU == (int)ENET_PROTOCOL_MAXIMUM_MTU &&
                   TW_WIRE_TIMED == (int)ENET_PROTOCOL_HEADER_FLAG_SENT_TIME,
               "wire.h describes this ENet");

enum {
    CHECKSUM_BYTES = 4,   /* ENet expects them after the header; they are never on the wire */
    FULL_QUEUE = 128,     /* the smallest socket buffer holds as many wakeups */
    LONGEST_QUEUE = 1024, /* reached only if wakeups fail */
    WAKEUP_BUFFER_BYTES = 4 << 20,
    CLIENT_WAITING_BYTES = 2 << 20,

    FIRST_RETRY_MS = 250,
    PING_PERIOD_MS = 5000, /* they only keep up the RTT that retries go by */
    NO_TIMEOUT_MS = 12 * 60 * 60 * 1000
};
enum { PASS = 0, DROP = 1, STOP = -1 };

typedef struct peer_state {
    uint16_t remote_id;  /* a listener gives ENet the peer's index in its place, to know it by */
    uint8_t next_packet; /* where the next reliable packet goes in `unacknowledged` */
    bool unacknowledged[TW_RELIABLE_WINDOW];
} peer_state;

/* Ahead of each datagram in the queue. */
typedef struct queue_entry {
    uint16_t peer, size;
    bool is_connect, is_void;
} queue_entry;

struct tw_bridge {
    tw_bridge_desc desc;
    ENetHost *enet;
    ENetPeer *peers; /* ENet's, all of them */
    peer_state *states;

    tw_buffer queue;
    size_t queue_at;
    uint32_t queued;
    uint32_t wakeups; /* on the socket, at most */
    bool running;
    bool keeps_wakeups; /* for a later run; the last of a round reads off those that are spare */
    ENetPacket *delivered;
};

/* ---- The hooks ---- */

static enet_uint32 ENET_CALLBACK take_output(const ENetBuffer *buffers, size_t count) {
    if (count == 1) return 0; /* it checks one from the queue, which has this checksum */

    /* The callback has no pointer of its own, but its buffers are the host's. */
    ENetHost *enet = (ENetHost *)((const char *)buffers - offsetof(ENetHost, buffers));
    tw_bridge *bridge = enet->compressor.context;
    uint8_t commands[TW_WIRE_MAX_MTU];
    tw_wire_datagram datagram = {.header = (uint16_t)tw_wire_load(buffers[0].data, TW_WIRE_WORD),
                                 .time = (uint16_t)enet->serviceTime,
                                 .count = (uint32_t)enet->commandCount,
                                 .commands = commands};
    for (size_t i = 1; i < count; i++) {
        memcpy(commands + datagram.size, buffers[i].data, buffers[i].dataLength);
        datagram.size += buffers[i].dataLength;
    }

    tw_peer peer = 0;
    if (bridge->desc.listening) {
        peer = datagram.header & TW_WIRE_ID_MASK;
        datagram.header = (uint16_t)(datagram.header - peer + bridge->states[peer].remote_id);
    }
    bridge->desc.output(bridge->desc.user, peer, &datagram);
    enet->bufferCount = 1;
    bridge->wakeups++;
    return 0;
}

/* ENet gives a connect the first free peer, so while it handles one it is shown only one. */
static void show_peers(tw_bridge *bridge, uint32_t first, uint32_t count) {
    bridge->enet->peers = bridge->peers + first;
    bridge->enet->peerCount = count;
}

static int ENET_CALLBACK give_input(ENetHost *enet, ENetEvent *event) {
    (void)event;
    tw_bridge *bridge = enet->compressor.context;
    show_peers(bridge, 0, bridge->desc.peer_count);
    if (bridge->wakeups) bridge->wakeups--;
    if (!bridge->queued) return bridge->keeps_wakeups ? STOP : DROP;

    queue_entry entry;
    const uint8_t *at = bridge->queue.data + bridge->queue_at;
    memcpy(&entry, at, sizeof entry);
    bridge->queue_at += sizeof entry + entry.size;
    bridge->queued--;
    if (entry.is_void) return DROP;

    if (entry.is_connect) show_peers(bridge, entry.peer, 1);
    /* ENet copies each command as if it were of the largest kind, so it reads past a datagram's
     * end. Its own two buffers have room for that, and for the checksum. */
    enet->receivedData = memcpy(&enet->packetData, at + sizeof entry, entry.size);
    enet->receivedDataLength = entry.size;
    enet->receivedAddress = enet->address;
    return PASS;
}

/* ---- Making one ---- */

/* In place of ENet's, which aborts. */
static void ENET_CALLBACK let_the_call_fail(void) {
}

static tw_result start_enet(tw_error *err) {
    ENetVersion linked = enet_linked_version();
    if (linked < OLDEST_ENET || linked > NEWEST_ENET) {
        return tw_fail(err, TW_ERR_VERSION, "Tickwire needs ENet 1.3.17 or 1.3.18, not %u.%u.%u",
                       ENET_VERSION_GET_MAJOR(linked), ENET_VERSION_GET_MINOR(linked),
                       ENET_VERSION_GET_PATCH(linked));
    }
    const ENetCallbacks callbacks = {.no_memory = let_the_call_fail};
    if (sodium_init() < 0 || enet_initialize_with_callbacks(ENET_VERSION, &callbacks) != 0)
        return tw_fail(err, TW_ERR_IO, "cannot start ENet and libsodium");
    return TW_OK;
}

static tw_result create_host(tw_bridge *bridge, tw_error *err) {
    const tw_bridge_desc *desc = &bridge->desc;
    bridge->states = tw_alloc(desc->allocator, desc->peer_count, sizeof *bridge->states);
    if (!bridge->states) return tw_no_memory(err);

    tw_reserve_standard_descriptors();
    ENetAddress loopback = {.host = ENET_HOST_TO_NET_32(0x7F000001)};
    ENetHost *enet = bridge->enet = enet_host_create(&loopback, desc->peer_count, 1, 0, 0);
    if (!enet || enet_socket_connect(enet->socket, &enet->address) < 0) {
        return tw_fail(err, TW_ERR_IO,
                       "cannot open ENet's socket on 127.0.0.1; raise the limit with `ulimit -n`, "
                       "or bring up the loopback interface");
    }
    tw_close_on_exec((int)enet->socket);
    enet_socket_set_option(enet->socket, ENET_SOCKOPT_RCVBUF, WAKEUP_BUFFER_BYTES);

    bridge->peers = enet->peers;
    enet->randomSeed = randombytes_random();
    enet->mtu = desc->mtu;
    enet->maximumPacketSize = desc->mtu;
    /* If a whole window did not fit, the packet that fills its gap would be refused for ever. */
    enet->maximumWaitingData =
        desc->listening ? 2 * TW_RELIABLE_WINDOW * desc->mtu : CLIENT_WAITING_BYTES;

    enet->checksum = take_output;
    enet->intercept = give_input;
    enet->compressor.context = bridge; /* a compressor with no functions is off */
    return TW_OK;
}

tw_result tw_bridge_create(const tw_bridge_desc *desc, tw_bridge **out, tw_error *err) {
    *out = NULL;
    tw_result result = start_enet(err);
    if (result != TW_OK) return result;

    tw_bridge *bridge = tw_alloc(desc->allocator, 1, sizeof *bridge);
    if (!bridge) {
        enet_deinitialize();
        return tw_no_memory(err);
    }
    *bridge = (tw_bridge){.desc = *desc, .queue.allocator = desc->allocator};
    result = create_host(bridge, err);
    if (result == TW_OK) {
        *out = bridge;
    } else {
        tw_bridge_destroy(bridge);
    }
    return result;
}

void tw_bridge_destroy(tw_bridge *bridge) {
    if (!bridge) return;
    const tw_allocator *allocator = bridge->desc.allocator;
    enet_packet_destroy(bridge->delivered);
    enet_host_destroy(bridge->enet); /* before the states, which its packets point into */
    enet_deinitialize();
    tw_buffer_free(&bridge->queue);
    tw_free(allocator, bridge->states, bridge->desc.peer_count, sizeof *bridge->states);
    tw_free(allocator, bridge, 1, sizeof *bridge);
}

/* ---- Peers ---- */

/* ENet's timeouts go by the wall clock and by acknowledgements that anyone could forge. The layer
 * above has better ones. */
static void never_time_out(ENetPeer *peer) {
    enet_peer_timeout(peer, 0, NO_TIMEOUT_MS, NO_TIMEOUT_MS);
}

void tw_bridge_reset(tw_bridge *bridge, tw_peer peer) {
    enet_peer_reset(&bridge->peers[peer]);
    queue_entry entry;
    for (size_t at = bridge->queue_at; at < bridge->queue.size; at += sizeof entry + entry.size) {
        memcpy(&entry, bridge->queue.data + at, sizeof entry);
        entry.is_void |= entry.peer == peer;
        memcpy(bridge->queue.data + at, &entry, sizeof entry);
    }
}

bool tw_bridge_connect(tw_bridge *bridge, uint32_t cookie) {
    tw_bridge_reset(bridge, 0);
    ENetPeer *peer = enet_host_connect(bridge->enet, &bridge->enet->address, 1, cookie);
    if (!peer) return false;
    peer->roundTripTime = FIRST_RETRY_MS;
    never_time_out(peer);
    return true;
}

void tw_bridge_close(tw_bridge *bridge, tw_peer peer) {
    enet_peer_disconnect_later(&bridge->peers[peer], 0);
}

tw_wire_session tw_bridge_session(const tw_bridge *bridge, tw_peer peer) {
    const ENetPeer *state = &bridge->peers[peer];
    uint32_t id = bridge->desc.listening ? bridge->states[peer].remote_id : state->outgoingPeerID;
    uint32_t out = (uint32_t)state->outgoingSessionID << TW_WIRE_SESSION_SHIFT;
    uint32_t in = (uint32_t)state->incomingSessionID << TW_WIRE_SESSION_SHIFT;
    return (tw_wire_session){.header_out =
                                 (uint16_t)((id & TW_WIRE_ID_MASK) | (out & TW_WIRE_SESSION_MASK)),
                             .header_in = (uint16_t)(peer | (in & TW_WIRE_SESSION_MASK)),
                             .mtu = state->mtu};
}

uint16_t tw_bridge_delivered(const tw_bridge *bridge, tw_peer peer) {
    const ENetChannel *channel = bridge->peers[peer].channels;
    return channel ? channel->incomingReliableSequenceNumber : 0;
}

bool tw_bridge_is_throttled(const tw_bridge *bridge, tw_peer peer) {
    return bridge->peers[peer].packetThrottle < ENET_PEER_PACKET_THROTTLE_SCALE;
}

/* ENet doubles its wait at each retry, and takes a peer's stall for a long round trip. Left alone,
 * one loss after a stall of 30 s would hold up reliable packets for as long again. */
void tw_bridge_cap_retries(tw_bridge *bridge, tw_peer peer, uint32_t longest_ms) {
    ENetPeer *state = &bridge->peers[peer];
    state->roundTripTime = TW_MIN(state->roundTripTime, longest_ms);
    state->roundTripTimeVariance = TW_MIN(state->roundTripTimeVariance, longest_ms / 4);

    ENetList *sent = &state->sentReliableCommands;
    for (ENetListNode *node = enet_list_begin(sent); node != enet_list_end(sent);
         node = enet_list_next(node)) {
        ENetOutgoingCommand *command = (ENetOutgoingCommand *)node;
        command->roundTripTimeout = TW_MIN(command->roundTripTimeout, longest_ms);
        state->nextTimeout = bridge->enet->serviceTime;
    }
}

/* ---- Input ---- */

/* Returns where its commands go, or NULL. */
static uint8_t *enqueue(tw_bridge *bridge, queue_entry entry, const tw_wire_datagram *datagram) {
    if (bridge->queued == 0) {
        tw_buffer_clear(&bridge->queue);
        bridge->queue_at = 0;
    }
    size_t header_size = datagram->header & TW_WIRE_TIMED ? TW_WIRE_TIMED_HEADER : TW_WIRE_WORD;
    entry.size = (uint16_t)(header_size + CHECKSUM_BYTES + entry.size);
    if (bridge->queued >= LONGEST_QUEUE) return NULL;
    uint8_t *at = tw_buffer_extend(&bridge->queue, sizeof entry + entry.size);
    if (!at) return NULL;

    bridge->queued++;
    memcpy(at, &entry, sizeof entry);
    at += sizeof entry;
    tw_wire_store(at, datagram->header, TW_WIRE_WORD);
    tw_wire_store(at + TW_WIRE_WORD, datagram->time, TW_WIRE_WORD);
    memset(at + header_size, 0, CHECKSUM_BYTES);
    return at + header_size + CHECKSUM_BYTES;
}

void tw_bridge_feed_connect(tw_bridge *bridge, tw_peer peer, const tw_wire_datagram *datagram) {
    queue_entry entry = {.peer = (uint16_t)peer, .size = TW_CONNECT_SIZE, .is_connect = true};
    uint8_t *connect = enqueue(bridge, entry, datagram);
    if (!connect) return;

    memcpy(connect, datagram->commands, TW_CONNECT_SIZE);
    uint32_t remote_id = tw_wire_load(connect + TW_CONNECT_PEER_AT, TW_WIRE_WORD);
    bridge->states[peer] = (peer_state){.remote_id = (uint16_t)(remote_id & TW_WIRE_ID_MASK)};
    tw_wire_store(connect + TW_CONNECT_PEER_AT, peer, TW_WIRE_WORD);

    /* ENet takes the client's MTU. Lowered here, ours goes back to the client in its reply. */
    uint32_t mtu = tw_wire_load(connect + TW_CONNECT_MTU_AT, sizeof mtu);
    tw_wire_store(connect + TW_CONNECT_MTU_AT, TW_MIN(mtu, bridge->desc.mtu), sizeof mtu);
}

/* Returns their size. `out` may be NULL. */
static size_t copy_enets_commands(tw_wire_datagram datagram, uint8_t *out) {
    size_t size = 0;
    for (tw_wire_command command; tw_wire_take(&datagram, &command);) {
        if (command.type == TW_WIRE_UNSEQUENCED) continue;
        if (out) memcpy(out + size, command.bytes, command.size);
        size += command.size;
    }
    return size;
}

void tw_bridge_feed(tw_bridge *bridge, tw_peer peer, const tw_wire_datagram *datagram) {
    queue_entry entry = {.peer = (uint16_t)peer,
                         .size = (uint16_t)copy_enets_commands(*datagram, NULL)};
    uint8_t *commands = enqueue(bridge, entry, datagram);
    if (commands) copy_enets_commands(*datagram, commands);
}

bool tw_bridge_is_full(const tw_bridge *bridge) {
    return bridge->queued >= FULL_QUEUE;
}

void tw_bridge_run(tw_bridge *bridge, bool last_of_round) {
    bridge->keeps_wakeups = !last_of_round;
    bridge->running = true;
}

/* It is given an event because, without one, ENet drops what a new peer sends in the same batch as
 * its connection. Returns whether it has filled that in. */
static bool service(tw_bridge *bridge, ENetEvent *event) {
    ENetHost *enet = bridge->enet;
    bool counted_on_old_wakeups = bridge->wakeups > 0;
    for (; bridge->wakeups < TW_MIN(bridge->queued, FULL_QUEUE); bridge->wakeups++) {
        ENetBuffer wakeup = {.data = &(uint8_t){0}, .dataLength = 1};
        enet_socket_send(enet->socket, &enet->address, &wakeup, 1);
    }

    uint32_t queued_before = bridge->queued;
    enet->recalculateBandwidthLimits = 0; /* or each join sends "no limit" to every peer again */
    bool has_event = enet_host_service(enet, event, 0) > 0;
    show_peers(bridge, 0, bridge->desc.peer_count);
    if (!has_event) has_event = enet_host_check_events(enet, event) > 0;

    /* The count is too high after the socket has overflowed. If new ones fail too, the rest of the
     * queue waits for the next run. */
    bool starved = !has_event && bridge->queued > 0 && bridge->queued == queued_before;
    if (starved) bridge->wakeups = 0;
    bridge->running = bridge->queued > 0 && (!starved || counted_on_old_wakeups);
    return has_event;
}

static void configure_peer(const tw_bridge *bridge, ENetPeer *peer) {
    peer->mtu = TW_MIN(peer->mtu, bridge->desc.mtu);
    never_time_out(peer);
    enet_peer_ping_interval(peer, PING_PERIOD_MS);
    /* With no deceleration, ENet never narrows its window because the round trip has grown. */
    enet_peer_throttle_configure(peer, ENET_PEER_PACKET_THROTTLE_INTERVAL,
                                 ENET_PEER_PACKET_THROTTLE_SCALE, 0);
}

bool tw_bridge_poll(tw_bridge *bridge, tw_transport_event *out) {
    enet_packet_destroy(bridge->delivered);
    bridge->delivered = NULL;

    ENetEvent event;
    bool has_event = enet_host_check_events(bridge->enet, &event) > 0;
    while (!has_event && bridge->running) has_event = service(bridge, &event);
    if (!has_event) return false;

    *out = (tw_transport_event){.kind = TW_TRANSPORT_DISCONNECTED,
                                .peer = (tw_peer)(event.peer - bridge->peers)};
    if (event.type == ENET_EVENT_TYPE_CONNECT) {
        out->kind = TW_TRANSPORT_CONNECTED;
        configure_peer(bridge, event.peer);
    } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
        out->kind = TW_TRANSPORT_RECEIVED;
        out->delivery = TW_DELIVERY_RELIABLE;
        out->data = event.packet->data;
        out->size = event.packet->dataLength;
        bridge->delivered = event.packet;
    }
    return true;
}

/* ---- Output ---- */

uint32_t tw_bridge_room(const tw_bridge *bridge, tw_peer peer) {
    if (bridge->peers[peer].state != ENET_PEER_STATE_CONNECTED) return 0;
    const peer_state *state = &bridge->states[peer];
    uint32_t room = 0;
    while (room < TW_RELIABLE_WINDOW &&
           !state->unacknowledged[(state->next_packet + room) % TW_RELIABLE_WINDOW])
        room++;
    return room;
}

static void ENET_CALLBACK mark_acknowledged(ENetPacket *packet) {
    *(bool *)packet->userData = false;
}

tw_result tw_bridge_send(tw_bridge *bridge, tw_peer peer, const uint8_t *data, size_t size) {
    peer_state *state = &bridge->states[peer];
    if (bridge->peers[peer].state != ENET_PEER_STATE_CONNECTED) return TW_ERR_CLOSED;
    if (state->unacknowledged[state->next_packet]) return TW_ERR_LIMIT;

    /* With a checksum, ENet would fragment the largest packets to make room for it. */
    ENetPacket *packet = enet_packet_create(data, size, ENET_PACKET_FLAG_RELIABLE);
    bridge->enet->checksum = NULL;
    bool queued = packet && enet_peer_send(&bridge->peers[peer], 0, packet) == 0;
    bridge->enet->checksum = take_output;
    if (!queued) {
        enet_packet_destroy(packet);
        return TW_ERR_MEMORY;
    }

    state->unacknowledged[state->next_packet] = true;
    packet->userData = &state->unacknowledged[state->next_packet];
    packet->freeCallback = mark_acknowledged;
    state->next_packet = (uint8_t)((state->next_packet + 1) % TW_RELIABLE_WINDOW);
    return TW_OK;
}

void tw_bridge_flush(tw_bridge *bridge) {
    enet_host_flush(bridge->enet);
}
