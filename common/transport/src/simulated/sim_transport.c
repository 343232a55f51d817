/* The transports of the network simulator. */
#include "simulated/network.h"

#include "base/memory.h"
#include "transport/wire.h"

#include <string.h>

static const tw_transport_event CONNECT = {.kind = TW_TRANSPORT_CONNECTED};

static uint32_t link_count(const tw_sim_transport *sim) {
    return sim->end == TW_CLIENT_END ? 1 : sim->network->link_capacity;
}

tw_sim_link *tw_sim_find_link(const tw_sim_transport *sim, tw_peer peer) {
    if (peer >= link_count(sim)) return NULL;
    tw_sim_link *link = sim->end == TW_CLIENT_END ? sim->link : sim->network->links[peer];
    return link && link->state[sim->end] != TW_LINK_CLOSED ? link : NULL;
}

void tw_sim_update(tw_transport *self, uint64_t now_ns) {
    tw_sim_transport *sim = (tw_sim_transport *)self;
    sim->now_ns = now_ns;
    sim->next_link = 0;
    if (sim->link && !sim->connect_sent) {
        sim->connect_sent = tw_link_send(sim->link, TW_CLIENT_END, now_ns, &CONNECT) == TW_OK;
    }
}

static void describe_connection(tw_sim_transport *sim, tw_sim_link *link, tw_transport_event *out) {
    bool listening = sim->end == TW_LISTENER_END;
    if (listening) tw_link_send(link, TW_LISTENER_END, sim->now_ns, &CONNECT);
    out->address = listening ? link->known_path.address : sim->transport.name;
    out->local = link->known_path.local;
    out->max_payload = link->max_payload;
}

bool tw_sim_receive(tw_transport *self, tw_transport_event *out) {
    tw_sim_transport *sim = (tw_sim_transport *)self;
    tw_packet_release(&sim->network->pool, sim->delivered);
    sim->delivered = NULL;

    for (; sim->next_link < link_count(sim); sim->next_link++) {
        tw_sim_link *link = tw_sim_find_link(sim, sim->next_link);
        tw_sim_packet *packet = link ? tw_link_receive(link, sim->end, sim->now_ns, false) : NULL;
        if (!packet) continue;

        sim->delivered = packet;
        *out = (tw_transport_event){.kind = packet->kind,
                                    .peer = sim->next_link,
                                    .delivery = packet->delivery,
                                    .data = packet->data,
                                    .size = packet->size};
        if (packet->has_path && sim->end == TW_LISTENER_END &&
            memcmp(&packet->path, &link->known_path, sizeof packet->path) != 0)
            out->path = &packet->path;
        if (packet->kind == TW_TRANSPORT_CONNECTED) describe_connection(sim, link, out);
        if (packet->kind == TW_TRANSPORT_DISCONNECTED) sim->link = NULL;
        sim->stats.datagrams_received += packet->kind == TW_TRANSPORT_RECEIVED;
        sim->stats.bytes_received += packet->size;
        return true;
    }
    return false;
}

static uint32_t sim_reliable_room(tw_transport *self, tw_peer peer) {
    const tw_sim_transport *sim = (tw_sim_transport *)self;
    const tw_sim_link *link = tw_sim_find_link(sim, peer);
    uint32_t on_the_way = link ? link->from[sim->end].reliable.count : TW_RELIABLE_WINDOW;
    return TW_RELIABLE_WINDOW - TW_MIN(on_the_way, TW_RELIABLE_WINDOW);
}

static tw_result send_packet(tw_transport *self, tw_peer peer, tw_delivery delivery,
                             const tw_peer_path *path, const uint8_t *data, size_t size) {
    tw_sim_transport *sim = (tw_sim_transport *)self;
    tw_sim_link *link = tw_sim_find_link(sim, peer);
    if (!link || link->state[sim->end] != TW_LINK_OPEN) return TW_ERR_CLOSED;
    if (size == 0 || size > link->max_payload) return TW_ERR_ARGUMENT;
    if (delivery == TW_DELIVERY_RELIABLE && sim_reliable_room(self, peer) == 0) return TW_ERR_LIMIT;

    sim->stats.datagrams_sent++;
    sim->stats.bytes_sent += size;
    link->withheld_bytes += size;

    /* In memory nobody is at any other address than the client's. */
    if (path && !sim->real && memcmp(path, &link->client_path, sizeof *path) != 0) return TW_OK;
    if (sim->end == TW_CLIENT_END && link->moves && delivery == TW_DELIVERY_DATAGRAM)
        path = &link->client_path;
    tw_transport_event event = {.kind = TW_TRANSPORT_RECEIVED,
                                .delivery = delivery,
                                .data = data,
                                .size = size,
                                .path = path};
    return tw_link_send(link, sim->end, sim->now_ns, &event);
}

static tw_result sim_send(tw_transport *self, tw_peer peer, tw_delivery delivery,
                          const uint8_t *data, size_t size) {
    return send_packet(self, peer, delivery, NULL, data, size);
}

static tw_result sim_send_on_path(tw_transport *self, tw_peer peer, const tw_peer_path *path,
                                  const uint8_t *data, size_t size) {
    return send_packet(self, peer, TW_DELIVERY_DATAGRAM, path, data, size);
}

static void sim_migrate(tw_transport *self, tw_peer peer, const tw_peer_path *path) {
    const tw_sim_transport *sim = (tw_sim_transport *)self;
    tw_sim_link *link = tw_sim_find_link(sim, peer);
    if (!link) return;
    tw_link_migrate(link, path);
    if (sim->real && link->state[TW_CLIENT_END] == TW_LINK_OPEN)
        sim->real->migrate(sim->real, link->real_peer, path);
}

static void sim_flush(tw_transport *self) {
    (void)self; /* packets leave as they are sent */
}

static void sim_close(tw_transport *self, tw_peer peer) {
    tw_sim_transport *sim = (tw_sim_transport *)self;
    tw_sim_link *link = tw_sim_find_link(sim, peer);
    if (!link) return;
    sim->link = NULL;
    tw_link_close(link, sim->end, sim->now_ns);
}

static void sim_destroy(tw_transport *self) {
    tw_sim_transport *sim = (tw_sim_transport *)self;
    tw_allocator allocator = sim->network->pool.allocator;
    tw_sim_stop(sim);
    tw_free(&allocator, sim, 1, sizeof *sim);
}

static void sim_stats(const tw_transport *self, tw_transport_stats *out) {
    const tw_sim_transport *sim = (const tw_sim_transport *)self;
    *out = sim->stats;
    out->datagrams_dropped = sim->network->dropped;
}

void tw_sim_start(tw_sim_transport *sim, tw_network *network, tw_link_end end) {
    sim->transport = (tw_transport){
        .name = "memory",
        .update = tw_sim_update,
        .receive = tw_sim_receive,
        .send = sim_send,
        .reliable_room = sim_reliable_room,
        .flush = sim_flush,
        .close = sim_close,
        .destroy = sim_destroy,
        .stats = sim_stats,
        .send_on_path = sim_send_on_path,
        .migrate = sim_migrate,
    };
    sim->network = network;
    sim->end = end;
    network->users++;
    if (end == TW_LISTENER_END) network->has_listener = true;
}

void tw_sim_stop(tw_sim_transport *sim) {
    for (tw_peer peer = 0; peer < link_count(sim); peer++) {
        sim_close(&sim->transport, peer);
    }
    if (sim->end == TW_LISTENER_END) sim->network->has_listener = false;
    tw_packet_release(&sim->network->pool, sim->delivered);
    tw_network_destroy(sim->network);
}

tw_result tw_network_listen(tw_network *network, tw_transport **out, tw_error *err) {
    *out = NULL;
    if (network->has_listener) return tw_fail(err, TW_ERR_EXISTS, "the network has a listener");

    tw_sim_transport *sim = tw_alloc(&network->pool.allocator, 1, sizeof *sim);
    if (!sim) return tw_no_memory(err);
    tw_sim_start(sim, network, TW_LISTENER_END);
    *out = &sim->transport;
    return TW_OK;
}

tw_result tw_network_connect(tw_network *network, const char *address, tw_transport **out,
                             tw_error *err) {
    *out = NULL;
    tw_sim_transport *sim = tw_alloc(&network->pool.allocator, 1, sizeof *sim);
    if (!sim) return tw_no_memory(err);
    tw_sim_start(sim, network, TW_CLIENT_END);

    tw_transport_event connected = {.address = address ? address : "local",
                                    .local = !address,
                                    .max_payload = network->pool.packet_capacity};
    sim->link = tw_link_create(network, &connected);
    if (!sim->link) {
        sim_destroy(&sim->transport);
        return tw_no_memory(err);
    }
    *out = &sim->transport;
    return TW_OK;
}

static void set_direction(tw_sim_transport *sim, tw_link_end sender,
                          const tw_conditions *conditions) {
    if (sim->end == TW_LISTENER_END) sim->network->conditions[sender] = *conditions;
    for (tw_peer peer = 0; peer < link_count(sim); peer++) {
        tw_sim_link *link = tw_sim_find_link(sim, peer);
        if (link) link->from[sender].conditions = *conditions;
    }
}

tw_result tw_transport_set_conditions(tw_transport *transport, const tw_conditions *outgoing,
                                      const tw_conditions *incoming, tw_error *err) {
    if (transport->send != sim_send) {
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is not a simulated link", transport->name);
    }
    tw_result result = outgoing ? tw_conditions_check(outgoing, err) : TW_OK;
    if (result == TW_OK && incoming) result = tw_conditions_check(incoming, err);
    if (result != TW_OK) return result;

    tw_sim_transport *sim = (tw_sim_transport *)transport;
    if (outgoing) set_direction(sim, sim->end, outgoing);
    if (incoming) set_direction(sim, !sim->end, incoming);
    return TW_OK;
}

tw_result tw_transport_set_address(tw_transport *transport, const char *address, tw_error *err) {
    const tw_sim_transport *sim =
        transport->send == sim_send ? (tw_sim_transport *)transport : NULL;
    if (sim && sim->real) return tw_transport_set_address(sim->real, address, err);
    if (!sim || sim->end != TW_CLIENT_END) {
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is not a client of a network in memory",
                       transport->name);
    }
    if (sim->link) tw_link_move(sim->link, address);
    return TW_OK;
}
