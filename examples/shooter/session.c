#include "session.h"

static tw_result start_client(session *self, rules *game, tw_error *err) {
    tw_client_desc desc = {.transport = self->link,
                           .schema = &shooter_schema,
                           .prediction = {.schedule = game->schedule, .game = game}};
    return tw_client_create(&desc, &self->client, err);
}

static tw_result start_server(session *self, rules *game, tw_error *err) {
    tw_world_desc world = {.schema = &shooter_schema};
    tw_result result = tw_world_create(&world, &self->world, err);
    if (result != TW_OK) return result;
    start_match(self->world, game);

    tw_server_desc server = {.world = self->world,
                             .schedule = game->schedule,
                             .game = game,
                             .max_clients = SEATS,
                             .grace_ms = TW_NO_GRACE};
    return tw_server_create(&server, &self->server, err);
}

static tw_result link_through_memory(session *self, tw_error *err) {
    tw_network *network;
    tw_result result = tw_network_create(&(tw_network_desc){0}, &network, err);
    if (result == TW_OK) result = tw_network_listen(network, &self->memory_door, err);
    if (result == TW_OK) result = tw_network_connect(network, NULL, &self->link, err);
    tw_network_destroy(network); /* it lasts as long as its transports */
    return result;
}

tw_result session_host(session *self, rules *game, const char *address, tw_error *err) {
    *self = (session){0};
    tw_enet_desc enet = {.address = address, .max_clients = SEATS};

    tw_result result = start_server(self, game, err);
    if (result == TW_OK) result = link_through_memory(self, err);
    if (result == TW_OK) result = tw_server_listen(self->server, self->memory_door, err);
    if (result == TW_OK) result = tw_enet_listen(&enet, &self->enet_door, err);
    if (result == TW_OK) result = tw_server_listen(self->server, self->enet_door, err);
    if (result == TW_OK) result = start_client(self, game, err);
    return result;
}

tw_result session_join(session *self, rules *game, const char *address, double latency_ms,
                       tw_error *err) {
    *self = (session){0};
    tw_network_desc worse = {.conditions.latency_ms = latency_ms};

    tw_result result = tw_enet_connect(&(tw_enet_desc){.address = address}, &self->link, err);
    if (result == TW_OK && latency_ms > 0) result = tw_transport_worsen(&self->link, &worse, err);
    if (result == TW_OK) result = start_client(self, game, err);
    return result;
}

void session_free(session *self) {
    tw_client_destroy(self->client);
    tw_server_destroy(self->server);
    tw_transport_destroy(self->link);
    tw_transport_destroy(self->memory_door);
    tw_transport_destroy(self->enet_door);
    tw_world_destroy(self->world);
}

tw_result session_update(session *self, uint64_t now_ns, tw_error *err) {
    if (self->server) {
        /* Ticks are even, though frames are not: a frame may have none, or several. */
        while (tw_pacer_next(&self->pacer, now_ns)) {
            tw_result result = tw_server_tick(self->server, now_ns, err);
            if (result != TW_OK) return result;
        }
        tw_server_pump(self->server, now_ns);
    }
    return tw_client_update(self->client, now_ns, err);
}

void session_leave(session *self) {
    if (self->server) {
        tw_server_close(self->server, "the host has left");
    } else {
        tw_client_leave(self->client);
    }

    for (bool done = false; !done; tw_sleep_until(tw_now_ns() + TW_MILLISECOND)) {
        if (self->server) tw_server_pump(self->server, tw_now_ns());
        bool client_ended = tw_client_update(self->client, tw_now_ns(), NULL) != TW_OK;
        done = self->server ? tw_server_closed(self->server) : client_ended;
    }
}
