/* A link conditioner (tw_transport_worsen) is the listener of a private network. Each peer of the
 * real transport has a link on it, and this file plays the client's end of those links, passing
 * packets on both ways.
 *
 *     caller <-> sim transport <-> link <-> relay <-> real transport */
#include "simulated/network.h"

#include "base/memory.h"

static const tw_link_end RELAY = TW_CLIENT_END;

typedef struct conditioner {
    tw_sim_transport sim;
    tw_sim_link **links; /* by the real transport's peer */
    uint32_t link_capacity;
    bool failed; /* a connection ended before it had a link, with this event: */
    tw_transport_event failure;
} conditioner;

static tw_sim_link *add_link(conditioner *self, const tw_transport_event *connected) {
    tw_network *network = self->sim.network;
    if (!tw_reserve(&network->pool.allocator, &self->links, &self->link_capacity,
                    (size_t)connected->peer + 1, sizeof *self->links)) {
        return NULL;
    }
    tw_sim_link *link = tw_link_create(network, connected);
    if (link) {
        link->state[RELAY] = TW_LINK_OPEN;
        link->real_peer = connected->peer;
    }
    self->links[connected->peer] = link;
    return link;
}

static void drop_link(conditioner *self, tw_peer peer) {
    tw_link_close(self->links[peer], RELAY, self->sim.now_ns);
    self->links[peer] = NULL;
}

static void relay_inward(conditioner *self, const tw_transport_event *event) {
    tw_sim_link *link = event->peer < self->link_capacity ? self->links[event->peer] : NULL;
    if (event->kind == TW_TRANSPORT_CONNECTED) link = add_link(self, event);
    bool ended = event->kind == TW_TRANSPORT_DISCONNECTED || event->kind == TW_TRANSPORT_FULL;

    if (ended && !link) {
        self->failed = true;
        self->failure = *event;
    } else if (ended || !link || tw_link_send(link, RELAY, self->sim.now_ns, event) != TW_OK) {
        if (!ended) self->sim.real->close(self->sim.real, event->peer);
        if (link) drop_link(self, event->peer);
    }
}

/* False when that ends the connection. */
static bool pass_on(tw_transport *real, tw_sim_link *link, const tw_sim_packet *packet) {
    tw_peer peer = link->real_peer;
    tw_result result =
        packet->has_path ? real->send_on_path(real, peer, &packet->path, packet->data, packet->size)
                         : real->send(real, peer, packet->delivery, packet->data, packet->size);
    if (result == TW_OK) link->withheld_bytes -= TW_MIN(link->withheld_bytes, packet->size);
    return result == TW_OK || packet->delivery != TW_DELIVERY_RELIABLE;
}

static void relay_outward(conditioner *self, tw_peer peer, uint64_t until_ns) {
    tw_transport *real = self->sim.real;
    while (self->links[peer]) {
        bool no_room = real->reliable_room(real, peer) == 0;
        bool closing = self->links[peer]->state[!RELAY] == TW_LINK_CLOSED;
        tw_sim_packet *packet =
            tw_link_receive(self->links[peer], RELAY, until_ns, no_room && !closing);
        if (!packet) return;

        if (packet->kind == TW_TRANSPORT_DISCONNECTED) {
            self->links[peer] = NULL;
            real->close(real, peer);
        } else if (packet->kind == TW_TRANSPORT_RECEIVED &&
                   !pass_on(real, self->links[peer], packet)) {
            drop_link(self, peer);
            real->close(real, peer);
        }
        tw_packet_release(&self->sim.network->pool, packet);
    }
}

static void flush_until(conditioner *self, uint64_t until_ns) {
    for (tw_peer peer = 0; peer < self->link_capacity; peer++) relay_outward(self, peer, until_ns);
    self->sim.real->flush(self->sim.real);
}

static void conditioner_update(tw_transport *transport, uint64_t now_ns) {
    conditioner *self = (conditioner *)transport;
    tw_sim_update(transport, now_ns);
    self->sim.real->update(self->sim.real, now_ns);

    tw_transport *real = self->sim.real;
    for (tw_transport_event event = {0}; real->receive(real, &event);
         event = (tw_transport_event){0})
        relay_inward(self, &event);
}

static bool conditioner_receive(tw_transport *transport, tw_transport_event *out) {
    conditioner *self = (conditioner *)transport;
    if (!self->failed) return tw_sim_receive(transport, out);

    self->failed = false;
    *out = self->failure;
    return true;
}

static void conditioner_flush(tw_transport *transport) {
    conditioner *self = (conditioner *)transport;
    flush_until(self, self->sim.now_ns);
}

static void conditioner_destroy(tw_transport *transport) {
    conditioner *self = (conditioner *)transport;
    tw_allocator allocator = self->sim.network->pool.allocator;

    /* What is on a real wire arrives even though its sender has gone. */
    flush_until(self, UINT64_MAX / 2);
    tw_transport_destroy(self->sim.real);
    tw_sim_stop(&self->sim);
    tw_free(&allocator, self->links, self->link_capacity, sizeof *self->links);
    tw_free(&allocator, self, 1, sizeof *self);
}

static void conditioner_stats(const tw_transport *transport, tw_transport_stats *out) {
    const conditioner *self = (const conditioner *)transport;
    *out = tw_transport_get_stats(self->sim.real);
    out->datagrams_dropped += self->sim.network->dropped;
}

/* What the link delays or loses counts as sent, as it would beyond a real socket. */
static uint64_t conditioner_wire_bytes(tw_transport *transport, tw_peer peer) {
    const tw_sim_transport *sim = (tw_sim_transport *)transport;
    const tw_sim_link *link = tw_sim_find_link(sim, peer);
    return link ? sim->real->wire_bytes(sim->real, link->real_peer) + link->withheld_bytes : 0;
}

tw_result tw_transport_worsen(tw_transport **transport, const tw_network_desc *desc,
                              tw_error *err) {
    tw_network_desc plain = *desc;
    plain.max_payload = 0;
    tw_network *network = NULL;
    tw_result result = tw_network_create(&plain, &network, err);
    if (result != TW_OK) return result;

    conditioner *self = tw_alloc(&desc->allocator, 1, sizeof *self);
    if (self) tw_sim_start(&self->sim, network, TW_LISTENER_END);
    tw_network_destroy(network);
    if (!self) return tw_no_memory(err);

    self->sim.real = *transport;
    tw_transport *wrapper = &self->sim.transport;
    wrapper->name = self->sim.real->name;
    wrapper->update = conditioner_update;
    wrapper->receive = conditioner_receive;
    wrapper->flush = conditioner_flush;
    wrapper->destroy = conditioner_destroy;
    wrapper->stats = conditioner_stats;
    if (self->sim.real->wire_bytes) wrapper->wire_bytes = conditioner_wire_bytes;
    if (!self->sim.real->migrate || !self->sim.real->send_on_path) {
        wrapper->send_on_path = NULL;
        wrapper->migrate = NULL;
    }
    *transport = wrapper;
    return TW_OK;
}
