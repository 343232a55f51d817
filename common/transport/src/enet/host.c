/* The UDP transport's tw_transport functions, and the upkeep of its slots. */
#include "enet/host.h"

#include "base/memory.h"

enum { LONGEST_RETRY_MS = 1500, NEXT_ADDRESS_MS = 250 };
static const uint64_t LINGER_NS = 2 * TW_SECOND;
static const uint64_t SWEEP_PERIOD_NS = 100 * TW_MILLISECOND;

_Static_assert(sizeof(tw_udp_path) <= sizeof((tw_peer_path){0}.route), "a route holds a UDP path");

void tw_host_describe_path(const tw_udp_path *path, tw_peer_path *out) {
    *out = (tw_peer_path){.local = tw_ip_is_loopback(&path->remote.ip)};
    tw_ip_format(&path->remote.ip, out->address);
    memcpy(out->route, path, sizeof *path);
}

void tw_host_reset_slot(tw_enet_host *host, tw_peer peer) {
    tw_bridge_reset(host->bridge, peer);
    host->slots[peer] = (tw_peer_slot){0};
}

static void sweep(tw_enet_host *host) {
    host->stats.half_open_peers = 0;
    host->stats.throttled_peers = 0;
    bool trying_addresses = host->connector.server.count > 1 && !host->connector.answered;

    for (tw_peer peer = 0; peer < host->slot_count; peer++) {
        tw_peer_stage stage = host->slots[peer].stage;
        if (stage == TW_PEER_FREE) continue;
        if ((stage == TW_PEER_HALF_OPEN || stage == TW_PEER_CLOSING) &&
            host->now_ns >= host->slots[peer].deadline_ns) {
            tw_host_reset_slot(host, peer);
            continue;
        }
        tw_bridge_cap_retries(host->bridge, peer,
                              trying_addresses ? NEXT_ADDRESS_MS : LONGEST_RETRY_MS);
        host->stats.half_open_peers += stage == TW_PEER_HALF_OPEN;
        host->stats.throttled_peers += tw_bridge_is_throttled(host->bridge, peer);
    }
}

static void host_update(tw_transport *self, uint64_t now_ns) {
    tw_enet_host *host = (tw_enet_host *)self;
    host->now_ns = now_ns;
    tw_host_start_reading(host);
    if (now_ns >= host->next_sweep_ns) {
        host->next_sweep_ns = now_ns + SWEEP_PERIOD_NS;
        sweep(host);
    }
}

static bool is_open(const tw_enet_host *host, tw_peer peer) {
    return peer < host->slot_count && host->slots[peer].stage == TW_PEER_OPEN;
}

static uint32_t host_reliable_room(tw_transport *self, tw_peer peer) {
    const tw_enet_host *host = (tw_enet_host *)self;
    return is_open(host, peer) ? tw_bridge_room(host->bridge, peer) : 0;
}

static tw_result check_packet(const tw_enet_host *host, tw_peer peer, size_t size) {
    if (!is_open(host, peer)) return TW_ERR_CLOSED;
    bool fits = size > 0 && size <= host->slots[peer].session.mtu - TW_WIRE_OVERHEAD;
    return fits ? TW_OK : TW_ERR_ARGUMENT;
}

static tw_result host_send(tw_transport *self, tw_peer peer, tw_delivery delivery,
                           const uint8_t *data, size_t size) {
    tw_enet_host *host = (tw_enet_host *)self;
    tw_result result = check_packet(host, peer, size);
    if (result != TW_OK) return result;
    if (delivery == TW_DELIVERY_DATAGRAM) return tw_host_send_unreliable(host, peer, data, size);

    host->slots[peer].reliable_until_flush = host->flushes + 1;
    return tw_bridge_send(host->bridge, peer, data, size);
}

static tw_result host_send_on_path(tw_transport *self, tw_peer peer, const tw_peer_path *path,
                                   const uint8_t *data, size_t size) {
    tw_enet_host *host = (tw_enet_host *)self;
    tw_udp_path route;
    memcpy(&route, path->route, sizeof route);
    tw_result result = check_packet(host, peer, size);
    return result == TW_OK ? tw_host_send_on_path(host, peer, &route, data, size) : result;
}

static void host_migrate(tw_transport *self, tw_peer peer, const tw_peer_path *path) {
    tw_enet_host *host = (tw_enet_host *)self;
    if (!is_open(host, peer)) return;
    tw_peer_slot *slot = &host->slots[peer];
    memcpy(&slot->path, path->route, sizeof slot->path);
    slot->datagram_end = 0;
}

static uint64_t host_wire_bytes(tw_transport *self, tw_peer peer) {
    const tw_enet_host *host = (tw_enet_host *)self;
    return peer < host->slot_count ? host->slots[peer].wire_bytes : 0;
}

static void host_close(tw_transport *self, tw_peer peer) {
    tw_enet_host *host = (tw_enet_host *)self;
    if (peer >= host->slot_count) return;
    tw_peer_slot *slot = &host->slots[peer];
    if (slot->stage != TW_PEER_OPEN && slot->stage != TW_PEER_CONNECTING) return;

    slot->stage = TW_PEER_CLOSING;
    slot->deadline_ns = host->now_ns + LINGER_NS;
    tw_bridge_close(host->bridge, peer);
}

static void host_destroy(tw_transport *self) {
    tw_enet_host *host = (tw_enet_host *)self;
    tw_allocator allocator = host->desc.allocator;
    if (host->bridge) tw_host_flush(self);
    tw_bridge_destroy(host->bridge);
    tw_responder_destroy(host);
    tw_udp_close(&host->socket);

    tw_buffer_free(&host->tx_queue);
    tw_buffer_free(&host->tx_late);
    tw_free(&allocator, host->rx.storage, host->rx.capacity, host->desc.max_datagram_bytes);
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
        .receive = tw_host_receive,
        .send = host_send,
        .reliable_room = host_reliable_room,
        .flush = tw_host_flush,
        .flush_on_jobs = tw_host_flush_on_jobs,
        .close = host_close,
        .destroy = host_destroy,
        .stats = host_stats,
        .send_on_path = host_send_on_path,
        .migrate = host_migrate,
        .wire_bytes = host_wire_bytes,
    };
}
