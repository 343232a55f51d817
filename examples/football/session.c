#include "session.h"

static tw_result start_server(session *self, bool bots, tw_error *err) {
    tw_result result =
        tw_world_create(&(tw_world_desc){.schema = &football_schema}, &self->world, err);
    if (result == TW_OK) result = start_match(self->world, bots, err);
    if (result != TW_OK) return result;

    self->pacer.tick_rate = TICK_RATE;
    tw_server_desc desc = {.world = self->world,
                           .schedule = self->schedule,
                           .tick_rate = TICK_RATE,
                           .max_clients = SEATS,
                           .grace_ms = TW_NO_GRACE};
    return tw_server_create(&desc, &self->server, err);
}

static tw_result host(session *self, const session_desc *desc, tw_error *err) {
    tw_enet_desc enet = {.address = desc->listen, .max_clients = SEATS};
    tw_network *memory = NULL;

    tw_result result = start_server(self, !desc->no_bots, err);
    if (result == TW_OK) result = tw_enet_listen(&enet, &self->enet_listener, err);
    if (result == TW_OK) result = tw_server_listen(self->server, self->enet_listener, err);
    if (result == TW_OK) result = tw_network_create(&(tw_network_desc){0}, &memory, err);
    if (result == TW_OK) result = tw_network_listen(memory, &self->memory_listener, err);
    if (result == TW_OK) result = tw_server_listen(self->server, self->memory_listener, err);
    if (result == TW_OK) result = tw_network_connect(memory, NULL, &self->link, err);
    tw_network_destroy(memory); /* it lasts as long as its transports */
    return result;
}

tw_result session_open(session *self, const session_desc *desc, tw_error *err) {
    *self = (session){0};
    tw_enet_desc remote = {.address = desc->join};
    tw_network_desc worse = {.conditions = desc->conditions};

    tw_result result = create_schedule(&self->schedule, err);
    if (result != TW_OK) return result;
    result = desc->join ? tw_enet_connect(&remote, &self->link, err) : host(self, desc, err);
    if (result == TW_OK) result = tw_transport_worsen(&self->link, &worse, err);
    if (result != TW_OK) return result;

    tw_client_desc client = {.transport = self->link,
                             .schema = &football_schema,
                             .prediction.schedule = self->schedule,
                             .display.smoothing_ms = SMOOTHING_MS};
    return tw_client_create(&client, &self->client, err);
}

void session_free(session *self) {
    tw_client_destroy(self->client);
    tw_server_destroy(self->server);
    tw_transport_destroy(self->link);
    tw_transport_destroy(self->memory_listener);
    tw_transport_destroy(self->enet_listener);
    tw_world_destroy(self->world);
    tw_schedule_destroy(self->schedule);
}

tw_result session_update(session *self, uint64_t now_ns, tw_error *err) {
    tw_result result = TW_OK;
    if (self->server) {
        while (result == TW_OK && tw_pacer_next(&self->pacer, now_ns))
            result = tw_server_tick(self->server, now_ns, err);
        tw_server_pump(self->server, now_ns);
    }
    return result == TW_OK ? tw_client_update(self->client, now_ns, err) : result;
}

void session_leave(session *self) {
    if (!self->server) {
        tw_client_leave(self->client);
        while (tw_client_update(self->client, tw_now_ns(), NULL) == TW_OK)
            tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
        return;
    }

    tw_server_close(self->server, "the host has left");
    while (!tw_server_closed(self->server)) {
        tw_server_pump(self->server, tw_now_ns());
        tw_client_update(self->client, tw_now_ns(), NULL);
        tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
    }
}
