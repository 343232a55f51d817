#include "fixture.h"

enum { MAX_JOIN_TICKS = 25 * TICK_RATE };

static void walk(const tw_step *step) {
    tw_world *world = step->world;
    for (uint32_t i = 0; i < tw_player_count(world); i++) {
        const tw_player_info *player = tw_player_at(world, i);
        if (!player->joined) continue;
        tw_entity body = tw_entity_create(world);
        assert_ok(duel_walker_set(world, body, (duel_walker){.player = player->id}));
    }

    tw_query query = tw_query_begin(world, &(tw_query_desc){.all = {DUEL_WALKER}});
    while (tw_query_next(&query)) {
        duel_walker *walker = duel_walker_of(&query);
        const duel_controls *controls = duel_controls_of(world, walker->player);
        walker->steps += controls && controls->walk;
    }
}

static void repeat_chat(const tw_step *step) {
    fixture *self = step->game;
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(step->world, DUEL_CHAT, &cursor, &event);) {
        if (!event.sender) continue;
        self->chats++;
        assert_ok(duel_chat_emit(step->world, *duel_chat_from(&event), tw_to_everyone()));
    }
}

fixture *fixture_start(tw_admission admission) {
    fixture *self = calloc(1, sizeof *self);
    assert_non_null(self);
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &duel_schema}, &self->world, NULL));
    assert_ok(tw_schedule_create(NULL, &self->schedule, NULL));
    assert_ok(
        tw_schedule_add(self->schedule, &(tw_system_desc){.name = "walk", .run = walk}, NULL));
    assert_ok(tw_schedule_add(self->schedule, &(tw_system_desc){.name = "chat", .run = repeat_chat},
                              NULL));

    tw_enet_desc enet = {.address = "127.0.0.1:0", .max_clients = MAX_CLIENTS};
    tw_server_desc server = {.world = self->world,
                             .schedule = self->schedule,
                             .game = self,
                             .max_clients = MAX_CLIENTS,
                             .admission = admission,
                             .allocator = heap_allocator(&self->heap),
                             .logger = log_collector(&self->log)};
    assert_ok(tw_enet_listen(&enet, &self->transport, NULL));
    assert_ok(tw_server_create(&server, &self->server, NULL));
    assert_ok(tw_server_listen(self->server, self->transport, NULL));
    self->port = udp_port_in(self->transport->name);
    return self;
}

void fixture_stop(fixture *self) {
    for (uint32_t i = 0; i < self->client_count; i++) {
        tw_client_destroy(self->clients[i].client);
        tw_transport_destroy(self->clients[i].transport);
        udp_relay_close(&self->clients[i].relay);
    }
    tw_server_destroy(self->server);
    tw_transport_destroy(self->transport);
    tw_schedule_destroy(self->schedule);
    tw_world_destroy(self->world);
    assert_int_equal(self->heap.live_bytes, 0);
    free(self);
}

static void update_client(relayed_client *who, uint64_t now_ns) {
    udp_relay_pump(&who->relay);
    tw_client_update(who->client, now_ns, NULL);
    udp_relay_pump(&who->relay);

    tw_notice notice;
    while (tw_client_poll(who->client, &notice)) {
        const duel_chat *chat =
            notice.kind == TW_NOTICE_EVENT ? duel_chat_from(&notice.event) : NULL;
        if (chat) memcpy(who->last_chat, chat->text, sizeof who->last_chat);
    }
}

void fixture_run(fixture *self, uint32_t ticks) {
    for (uint32_t tick = 0; tick < ticks; tick++) {
        self->now_ns += TW_SECOND / TICK_RATE;
        assert_ok(tw_server_tick(self->server, self->now_ns, NULL));
        for (uint32_t i = 0; i < self->client_count; i++)
            update_client(&self->clients[i], self->now_ns);
    }
}

relayed_client *fixture_connect(fixture *self, uint8_t host, tw_client_desc desc) {
    assert_true(self->client_count < MAX_CLIENTS);
    relayed_client *who = &self->clients[self->client_count++];
    who->relay = udp_relay_open(host, self->transport->name);
    assert_ok(
        tw_enet_connect(&(tw_enet_desc){.address = who->relay.address}, &who->transport, NULL));

    desc.transport = who->transport;
    desc.schema = &duel_schema;
    assert_ok(tw_client_create(&desc, &who->client, NULL));
    return who;
}

void fixture_await_join(fixture *self, relayed_client *who) {
    for (int tick = 0; tw_client_get_state(who->client) < TW_CLIENT_PLAYING; tick++) {
        assert_true(tick < MAX_JOIN_TICKS);
        fixture_run(self, 1);
    }
    fixture_run(self, 10);
}

relayed_client *fixture_join(fixture *self, uint8_t host, tw_credentials credentials) {
    relayed_client *who = fixture_connect(self, host, (tw_client_desc){.credentials = credentials});
    fixture_await_join(self, who);
    return who;
}

void send_chat(relayed_client *who, const char *text) {
    duel_chat chat = {{0}};
    snprintf(chat.text, sizeof chat.text, "%s", text);
    assert_ok(tw_client_send(who->client, DUEL_CHAT, &chat, NULL));
}

uint32_t fixture_steps(const fixture *self, tw_player player) {
    tw_query query = tw_query_begin(self->world, &(tw_query_desc){.all = {DUEL_WALKER}});
    while (tw_query_next(&query)) {
        if (duel_walker_of(&query)->player == player) return duel_walker_of(&query)->steps;
    }
    fail_msg("player %llu has no body", (unsigned long long)player);
    return 0;
}
