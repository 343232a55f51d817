/* The receive path. The socket is read in batches, and unreliable packets are given out from where
 * they lie. Other commands wait in the bridge, which runs at the end of the round, or sooner if an
 * unreliable packet would overtake a reliable one of the same peer. */
#include "enet/host.h"

#include "base/memory.h"

enum {
    READS_PER_ROUND = 8192,
    READS_PER_SLOT = 2,
    /* A run scans every slot, so a listener gives up on order before a peer can force many. */
    ORDERING_RUNS_PER_ROUND = 16
};

void tw_host_start_reading(tw_enet_host *host) {
    host->rx.read_budget = READS_PER_ROUND + READS_PER_SLOT * host->slot_count;
    host->rx.ordering_runs = host->guard ? ORDERING_RUNS_PER_ROUND : UINT32_MAX;
    host->rx.last_run_due = true;
}

/* ---- ENet's events ---- */

static void run_bridge(tw_enet_host *host) {
    tw_bridge_run(host->bridge, !host->rx.last_run_due);
    host->rx.polling = true;
    host->rx.runs++;
}

/* Returns false for an event of a peer that the caller has closed, or never knew. */
static bool apply_event(tw_enet_host *host, tw_transport_event *event) {
    tw_peer_slot *slot = &host->slots[event->peer];
    bool known = slot->stage == TW_PEER_OPEN || slot->stage == TW_PEER_CONNECTING;
    if (event->kind == TW_TRANSPORT_DISCONNECTED) slot->stage = TW_PEER_FREE;
    if (event->kind != TW_TRANSPORT_CONNECTED || slot->stage == TW_PEER_CLOSING) return known;

    slot->stage = TW_PEER_OPEN;
    slot->session = tw_bridge_session(host->bridge, event->peer);
    tw_host_describe_path(&slot->path, &host->rx.path);
    event->address = host->rx.path.address;
    event->local = host->rx.path.local;
    event->max_payload = slot->session.mtu - TW_WIRE_OVERHEAD;
    return true;
}

/* ---- A datagram's commands ---- */

/* Returns whether it has filled in the event. */
static bool take_command(tw_enet_host *host, tw_transport_event *out) {
    tw_rx_batch *rx = &host->rx;
    tw_peer_slot *slot = &host->slots[rx->peer];
    tw_wire_datagram before = rx->rest;
    tw_wire_command command;
    tw_wire_take(&rx->rest, &command);

    if (command.type != TW_WIRE_UNSEQUENCED) {
        /* Nothing authenticates these, so they count only from the peer's own address. */
        if (rx->is_off_path) return false;
        if (!rx->is_fed) tw_bridge_feed(host->bridge, rx->peer, &rx->whole);
        rx->is_fed = true;
        if (command.type == TW_WIRE_RELIABLE || slot->stage != TW_PEER_OPEN)
            slot->pending_until_run = rx->runs + 1;
        return false;
    }
    if (rx->runs < slot->pending_until_run && rx->ordering_runs > 0 && !rx->is_off_path) {
        rx->ordering_runs--;
        rx->rest = before;
        run_bridge(host);
        return false;
    }
    if (slot->stage != TW_PEER_OPEN) return false;

    *out = (tw_transport_event){.kind = TW_TRANSPORT_RECEIVED,
                                .peer = rx->peer,
                                .delivery = TW_DELIVERY_DATAGRAM,
                                .data = command.bytes + TW_UNSEQUENCED_SIZE,
                                .size = command.payload_size,
                                .path = rx->is_off_path ? &rx->path : NULL};
    return true;
}

/* ---- Datagrams ---- */

static bool is_on_path(const tw_enet_host *host, const tw_peer_slot *slot,
                       const tw_udp_path *path) {
    /* A client's own address may change as it likes. */
    return memcmp(&slot->path, path, host->guard ? sizeof *path : sizeof path->remote) == 0;
}

/* Makes it the datagram at hand, unless it is to be dropped. */
static bool accept_traffic(tw_enet_host *host, const tw_udp_path *path,
                           const tw_wire_datagram *datagram) {
    tw_peer peer = datagram->header & TW_WIRE_ID_MASK;
    if (peer >= host->slot_count || host->slots[peer].stage == TW_PEER_FREE) return false;
    tw_peer_slot *slot = &host->slots[peer];
    bool open = slot->stage == TW_PEER_OPEN;
    if (open && (datagram->header & ~TW_WIRE_TIMED) != slot->session.header_in) return false;

    /* One from elsewhere is not charged to the peer, or a stranger could use up its rate. */
    tw_rx_batch *rx = &host->rx;
    rx->is_off_path = !is_on_path(host, slot, path);
    if (rx->is_off_path) {
        if (!host->guard || !open) return false;
        tw_host_describe_path(path, &rx->path);
    } else if (host->guard && !tw_rate_limiter_take(&slot->rate, host->now_ns, 1,
                                                    host->desc.datagrams_per_second)) {
        return false;
    }

    /* ENet has yet to see what is queued, but it has not acknowledged that either. */
    bool only_unsequenced = datagram->count == 1 && datagram->commands[0] == TW_WIRE_UNSEQUENCED;
    if (!only_unsequenced &&
        !tw_wire_within_window(*datagram, tw_bridge_delivered(host->bridge, peer)))
        return false;

    rx->peer = peer;
    rx->whole = rx->rest = *datagram;
    rx->is_fed = false;
    return true;
}

static bool accept_message(tw_enet_host *host, const tw_udp_message *message) {
    tw_wire_datagram datagram;
    tw_wire_kind kind = tw_wire_parse(message->data, message->size, &datagram);
    if (kind == TW_WIRE_IS_TRAFFIC) return accept_traffic(host, &message->path, &datagram);
    if (!host->guard) return tw_connector_handle_reply(host, message);
    if (kind != TW_WIRE_IS_CONNECT) return tw_responder_handle(host, message);
    tw_guard_handle_connect(host, &message->path, &datagram);
    return true;
}

static void read_batch(tw_enet_host *host) {
    tw_rx_batch *rx = &host->rx;
    rx->next = 0;
    rx->count = tw_udp_receive(&host->socket, rx->messages, TW_MIN(rx->capacity, rx->read_budget),
                               host->desc.max_datagram_bytes);
    rx->read_budget = rx->count ? rx->read_budget - rx->count : 0;
}

bool tw_host_receive(tw_transport *self, tw_transport_event *out) {
    tw_enet_host *host = (tw_enet_host *)self;
    tw_rx_batch *rx = &host->rx;
    for (;;) {
        if (rx->polling) {
            rx->polling = tw_bridge_poll(host->bridge, out);
            if (rx->polling && apply_event(host, out)) return true;
        } else if (rx->rest.size > 0) {
            if (take_command(host, out)) return true;
        } else if (host->connector.has_ended) {
            host->connector.has_ended = false;
            *out = (tw_transport_event){.kind = host->connector.ending};
            return true;
        } else if (rx->next < rx->count) {
            const tw_udp_message *message = &rx->messages[rx->next++];
            host->stats.datagrams_received++;
            host->stats.bytes_received += message->size;
            host->stats.datagrams_dropped += !accept_message(host, message);
        } else if (rx->read_budget > 0) {
            read_batch(host);
            if (rx->count && tw_bridge_is_full(host->bridge)) run_bridge(host);
        } else if (rx->last_run_due) {
            rx->last_run_due = false;
            run_bridge(host);
        } else {
            return false;
        }
    }
}
