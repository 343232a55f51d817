/* The transports of a network in memory. */
#include "simulated/network.h"

#include "base/memory.h"
#include "transport/filter.h"

static const tw_transport_event CONNECT = {.kind = TW_TRANSPORT_CONNECTED};

static uint32_t link_count(const tw_station *station) {
    return station->side == TW_CLIENT_SIDE ? 1 : station->network->link_capacity;
}

/* NULL unless the station still holds the link. */
static tw_link *find_link(const tw_station *station, tw_peer peer) {
    if (peer >= link_count(station)) return NULL;
    tw_link *link = station->side == TW_CLIENT_SIDE ? station->link : station->network->links[peer];
    return link && link->state[station->side] != TW_SIDE_GONE ? link : NULL;
}

void tw_station_update(tw_transport *self, uint64_t now_ns) {
    tw_station *station = (tw_station *)self;
    station->now_ns = now_ns;
    station->next_link = 0;
    if (station->link && !station->dialed) {
        station->dialed = tw_link_send(station->link, TW_CLIENT_SIDE, now_ns, &CONNECT) == TW_OK;
    }
}

static void describe_connection(tw_station *station, tw_link *link, tw_transport_event *out) {
    bool listening = station->side == TW_LISTENER_SIDE;
    if (listening) tw_link_send(link, TW_LISTENER_SIDE, station->now_ns, &CONNECT);
    out->address = listening ? link->address : station->transport.name;
    out->local = link->local;
    out->max_payload = link->max_payload;
}

bool tw_station_receive(tw_transport *self, tw_transport_event *out) {
    tw_station *station = (tw_station *)self;
    tw_pool_return(&station->network->pool, station->delivered);
    station->delivered = NULL;

    for (; station->next_link < link_count(station); station->next_link++) {
        tw_link *link = find_link(station, station->next_link);
        tw_packet *packet =
            link ? tw_link_receive(link, station->side, station->now_ns, false) : NULL;
        if (!packet) continue;

        station->delivered = packet;
        *out = (tw_transport_event){.kind = packet->kind,
                                    .peer = station->next_link,
                                    .delivery = packet->delivery,
                                    .data = packet->data,
                                    .size = packet->size};
        if (packet->kind == TW_TRANSPORT_CONNECTED) describe_connection(station, link, out);
        if (packet->kind == TW_TRANSPORT_DISCONNECTED) station->link = NULL;
        station->stats.datagrams_received += packet->kind == TW_TRANSPORT_RECEIVED;
        station->stats.bytes_received += packet->size;
        return true;
    }
    return false;
}

static uint32_t station_reliable_room(tw_transport *self, tw_peer peer) {
    const tw_station *station = (tw_station *)self;
    const tw_link *link = find_link(station, peer);
    uint32_t on_the_way = link ? link->from[station->side].reliable.count : TW_RELIABLE_WINDOW;
    return TW_RELIABLE_WINDOW - TW_MIN(on_the_way, TW_RELIABLE_WINDOW);
}

static tw_result station_send(tw_transport *self, tw_peer peer, tw_delivery delivery,
                              const uint8_t *data, size_t size) {
    tw_station *station = (tw_station *)self;
    tw_link *link = find_link(station, peer);
    if (!link || link->state[station->side] != TW_SIDE_OPEN) return TW_ERR_CLOSED;
    if (size == 0 || size > link->max_payload) return TW_ERR_ARGUMENT;
    if (delivery == TW_DELIVERY_RELIABLE && station_reliable_room(self, peer) == 0)
        return TW_ERR_LIMIT;

    station->stats.datagrams_sent++;
    station->stats.bytes_sent += size;
    tw_transport_event event = {
        .kind = TW_TRANSPORT_RECEIVED, .delivery = delivery, .data = data, .size = size};
    return tw_link_send(link, station->side, station->now_ns, &event);
}

static void station_flush(tw_transport *self) {
    (void)self; /* packets leave as they are sent */
}

static void station_close(tw_transport *self, tw_peer peer) {
    tw_station *station = (tw_station *)self;
    tw_link *link = find_link(station, peer);
    if (!link) return;
    station->link = NULL;
    tw_link_close(link, station->side, station->now_ns);
}

static void station_destroy(tw_transport *self) {
    tw_station *station = (tw_station *)self;
    tw_allocator allocator = station->network->pool.allocator;
    tw_station_stop(station);
    tw_free(&allocator, station, 1, sizeof *station);
}

static void station_stats(const tw_transport *self, tw_transport_stats *out) {
    const tw_station *station = (const tw_station *)self;
    *out = station->stats;
    out->datagrams_dropped = station->network->dropped;
}

void tw_station_start(tw_station *station, tw_network *network, tw_side side) {
    station->transport = (tw_transport){
        .name = "memory",
        .update = tw_station_update,
        .receive = tw_station_receive,
        .send = station_send,
        .reliable_room = station_reliable_room,
        .flush = station_flush,
        .close = station_close,
        .destroy = station_destroy,
        .stats = station_stats,
    };
    station->network = network;
    station->side = side;
    network->users++;
    if (side == TW_LISTENER_SIDE) network->has_listener = true;
}

void tw_station_stop(tw_station *station) {
    for (tw_peer peer = 0; peer < link_count(station); peer++) {
        station_close(&station->transport, peer);
    }
    if (station->side == TW_LISTENER_SIDE) station->network->has_listener = false;
    tw_pool_return(&station->network->pool, station->delivered);
    tw_network_destroy(station->network);
}

tw_result tw_network_listen(tw_network *network, tw_transport **out, tw_error *err) {
    *out = NULL;
    if (network->has_listener) return tw_fail(err, TW_ERR_EXISTS, "the network has a listener");

    tw_station *station = tw_alloc(&network->pool.allocator, 1, sizeof *station);
    if (!station) return tw_no_memory(err);
    tw_station_start(station, network, TW_LISTENER_SIDE);
    *out = &station->transport;
    return TW_OK;
}

tw_result tw_network_connect(tw_network *network, const char *address, tw_transport **out,
                             tw_error *err) {
    *out = NULL;
    tw_station *station = tw_alloc(&network->pool.allocator, 1, sizeof *station);
    if (!station) return tw_no_memory(err);
    tw_station_start(station, network, TW_CLIENT_SIDE);

    tw_transport_event connected = {.address = address ? address : "local",
                                    .local = !address,
                                    .max_payload = network->pool.packet_capacity};
    station->link = tw_link_create(network, &connected);
    if (!station->link) {
        station_destroy(&station->transport);
        return tw_no_memory(err);
    }
    *out = &station->transport;
    return TW_OK;
}

static void set_direction(tw_station *station, tw_side sender, const tw_conditions *conditions) {
    if (station->side == TW_LISTENER_SIDE) station->network->conditions[sender] = *conditions;
    for (tw_peer peer = 0; peer < link_count(station); peer++) {
        tw_link *link = find_link(station, peer);
        if (link) link->from[sender].conditions = *conditions;
    }
}

tw_result tw_transport_set_conditions(tw_transport *transport, const tw_conditions *outgoing,
                                      const tw_conditions *incoming, tw_error *err) {
    if (transport->send != station_send) {
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is not a simulated link", transport->name);
    }
    tw_result result = outgoing ? tw_conditions_check(outgoing, err) : TW_OK;
    if (result == TW_OK && incoming) result = tw_conditions_check(incoming, err);
    if (result != TW_OK) return result;

    tw_station *station = (tw_station *)transport;
    if (outgoing) set_direction(station, station->side, outgoing);
    if (incoming) set_direction(station, !station->side, incoming);
    return TW_OK;
}
