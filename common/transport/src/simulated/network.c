#include "simulated/network.h"

#include "base/memory.h"

#include <tickwire/math.h>

#include <stdio.h>
#include <string.h>

enum { DEFAULT_PAYLOAD = 1172 };

tw_result tw_network_create(const tw_network_desc *desc, tw_network **out, tw_error *err) {
    *out = NULL;
    uint32_t max_payload = desc->max_payload ? desc->max_payload : DEFAULT_PAYLOAD;
    if (max_payload < TW_MIN_PAYLOAD || max_payload > TW_MAX_PAYLOAD) {
        return tw_fail(err, TW_ERR_ARGUMENT,
                       "a network's max_payload must be from %d to %d, not %u", TW_MIN_PAYLOAD,
                       TW_MAX_PAYLOAD, max_payload);
    }
    tw_result result = tw_conditions_check(&desc->conditions, err);
    if (result != TW_OK) return result;

    tw_network *network = tw_alloc(&desc->allocator, 1, sizeof *network);
    if (!network) return tw_no_memory(err);
    *network = (tw_network){
        .pool = {.allocator = desc->allocator, .packet_capacity = max_payload},
        .users = 1,
        .random = desc->seed,
        .conditions = {desc->conditions, desc->conditions},
    };
    *out = network;
    return TW_OK;
}

static void destroy_link(tw_sim_link *link) {
    tw_path_clear(&link->from[TW_LISTENER_END]);
    tw_path_clear(&link->from[TW_CLIENT_END]);
    link->network->links[link->index] = NULL;
    tw_free(&link->network->pool.allocator, link, 1, sizeof *link);
}

void tw_network_destroy(tw_network *network) {
    if (!network || --network->users > 0) return;

    tw_allocator allocator = network->pool.allocator;
    for (uint32_t i = 0; i < network->link_capacity; i++) {
        if (network->links[i]) destroy_link(network->links[i]);
    }
    tw_packet_pool_free(&network->pool);
    tw_free(&allocator, network->links, network->link_capacity, sizeof *network->links);
    tw_free(&allocator, network, 1, sizeof *network);
}

tw_sim_link *tw_link_create(tw_network *network, const tw_transport_event *connected) {
    const tw_allocator *allocator = &network->pool.allocator;
    uint32_t index = 0;
    while (index < network->link_capacity && network->links[index]) index++;
    if (index >= TW_MAX_PEERS || !tw_reserve(allocator, &network->links, &network->link_capacity,
                                             index + 1, sizeof *network->links)) {
        return NULL;
    }

    tw_sim_link *link = tw_alloc(allocator, 1, sizeof *link);
    if (!link) return NULL;
    link->network = network;
    link->index = index;
    link->max_payload = connected->max_payload;
    link->client_path.local = connected->local;
    snprintf(link->client_path.address, sizeof link->client_path.address, "%s",
             connected->address ? connected->address : "");
    link->known_path = link->client_path;

    /* Each path has its own generator, so that traffic on one does not change another's luck. */
    for (uint32_t end = 0; end < TW_LINK_ENDS; end++) {
        link->from[end] = (tw_path){
            .pool = &network->pool,
            .conditions = network->conditions[end],
            .random = tw_random_next(&network->random),
            .dropped = &network->dropped,
        };
    }
    network->links[index] = link;
    return link;
}

tw_result tw_link_send(tw_sim_link *link, tw_link_end end, uint64_t now_ns,
                       const tw_transport_event *event) {
    if (link->state[!end] == TW_LINK_CLOSED) return TW_OK;
    return tw_path_send(&link->from[end], now_ns, event);
}

static void update_staleness(tw_sim_link *link) {
    bool is_stale = link->moves > 0 &&
                    memcmp(&link->client_path, &link->known_path, sizeof link->known_path) != 0;
    link->from[TW_LISTENER_END].is_stale = link->from[TW_CLIENT_END].is_stale = is_stale;
}

void tw_link_move(tw_sim_link *link, const char *address) {
    link->moves++;
    link->client_path = (tw_peer_path){.local = !address};
    snprintf(link->client_path.address, sizeof link->client_path.address, "%s",
             address ? address : "local");
    memcpy(link->client_path.route, &link->moves, sizeof link->moves);
    if (link->state[TW_LISTENER_END] == TW_LINK_CONNECTING) link->known_path = link->client_path;
    update_staleness(link);
}

void tw_link_migrate(tw_sim_link *link, const tw_peer_path *path) {
    link->known_path = *path;
    update_staleness(link);
}

static void release_end(tw_sim_link *link, tw_link_end end) {
    link->state[end] = TW_LINK_CLOSED;
    tw_path_clear(&link->from[!end]);
    if (link->state[!end] == TW_LINK_CLOSED) destroy_link(link);
}

tw_sim_packet *tw_link_receive(tw_sim_link *link, tw_link_end end, uint64_t now_ns,
                               bool datagrams_only) {
    tw_sim_packet *packet = NULL;
    while ((packet = tw_path_receive(&link->from[!end], now_ns, datagrams_only))) {
        bool too_early = packet->kind == TW_TRANSPORT_RECEIVED && link->state[end] != TW_LINK_OPEN;
        if (!too_early) break;
        tw_packet_release(&link->network->pool, packet);
    }

    if (packet && packet->kind == TW_TRANSPORT_CONNECTED) link->state[end] = TW_LINK_OPEN;
    if (packet && packet->kind == TW_TRANSPORT_DISCONNECTED) release_end(link, end);
    return packet;
}

void tw_link_close(tw_sim_link *link, tw_link_end end, uint64_t now_ns) {
    /* If this fails for want of memory, the other end finds out by the silence. */
    tw_link_send(link, end, now_ns, &(tw_transport_event){.kind = TW_TRANSPORT_DISCONNECTED});
    release_end(link, end);
}
