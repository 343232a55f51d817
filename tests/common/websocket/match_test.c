/* A server and its clients over real sockets. The clock is the test's: a tick ends when all that
 * was sent in it has arrived, so a loaded machine changes nothing. */
#include "counting.h"
#include "web_client.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>
#include <tickwire/token.h>
#include <tickwire/websocket.h>

enum { RATE = 20, ENTITIES = 50, MAX_PLAYERS = 4 };

typedef struct player {
    tw_transport *transport;
    tw_client *client;
    bool stalled;
} player;

typedef struct match {
    tw_world *world;
    tw_schedule *schedule;
    tw_server *server;
    tw_transport *listener;
    tw_entity entities[ENTITIES];
    player players[MAX_PLAYERS];
    uint32_t player_count;
    uint64_t now_ns;
} match;

static match start(tw_server_desc desc) {
    match self = {.now_ns = TW_SECOND};
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &counting_schema}, &self.world, NULL));
    for (int i = 0; i < ENTITIES; i++) self.entities[i] = tw_entity_create(self.world);
    assert_ok(tw_schedule_create(NULL, &self.schedule, NULL));
    desc.schedule = self.schedule;
    desc.world = self.world;
    desc.tick_rate = RATE;
    assert_ok(tw_server_create(&desc, &self.server, NULL));
    const tw_websocket_desc web = {.address = "127.0.0.1:0", .max_clients = 8};
    assert_ok(tw_websocket_listen(&web, &self.listener, NULL));
    assert_ok(tw_server_listen(self.server, self.listener, NULL));
    return self;
}

static void stop(match *self) {
    tw_server_destroy(self->server);
    tw_transport_destroy(self->listener);
    for (uint32_t i = 0; i < self->player_count; i++) {
        tw_client_destroy(self->players[i].client);
        tw_transport_destroy(self->players[i].transport);
    }
    tw_schedule_destroy(self->schedule);
    tw_world_destroy(self->world);
}

static void await_delivery(match *self, const player *to) {
    web_ping(to->transport);
    for (int polls = 0; !web_is_answered(to->transport); poll_again(&polls))
        tw_server_pump(self->server, self->now_ns);
}

static void tick(match *self) {
    self->now_ns += TW_SECOND / RATE;
    for (uint32_t i = 0; i < ENTITIES; i++) {
        counting_counter counter = {(uint32_t)(self->now_ns * (i + 1))};
        counting_counter_set(self->world, self->entities[i], counter);
    }
    assert_ok(tw_server_tick(self->server, self->now_ns, NULL));

    for (const player *each = self->players; each < self->players + self->player_count; each++) {
        if (each->stalled) continue;
        await_delivery(self, each);
        tw_client_update(each->client, self->now_ns, NULL);
        for (tw_notice notice; tw_client_poll(each->client, &notice);) continue;
    }
}

static tw_reason reason_of(const player *who) {
    return tw_client_ending(who->client)->reason;
}

static uint64_t ticks_applied(const player *who) {
    return tw_client_get_stats(who->client).ticks_applied;
}

/* Returns once it has a tick, or has been refused. */
static player *join_with(match *self, tw_credentials credentials) {
    player *who = &self->players[self->player_count++];
    who->transport = web_connect(port_of(self->listener));
    const tw_client_desc desc = {.transport = who->transport, .credentials = credentials};
    assert_ok(tw_client_create(&desc, &who->client, NULL));
    for (int polls = 0; !reason_of(who) && !ticks_applied(who); poll_again(&polls)) tick(self);
    return who;
}

static player *join(match *self, const char *password) {
    return join_with(self, (tw_credentials){.password = password});
}

static void assert_is_current(const match *self, const player *who) {
    const tw_world *mirror = tw_client_mirror(who->client);
    assert_int_equal(reason_of(who), 0);
    assert_int_equal(tw_world_tick(mirror), tw_world_tick(self->world));
    for (int i = 0; i < ENTITIES; i++) {
        assert_int_equal(counting_counter_get(mirror, self->entities[i])->value,
                         counting_counter_get(self->world, self->entities[i])->value);
    }
}

TEST(a_client_that_stops_reading_comes_back_to_the_present) {
    match self = start((tw_server_desc){0});
    player *slow = join(&self, NULL), *other = join(&self, NULL);
    for (int i = 0; i < RATE; i++) tick(&self);
    assert_is_current(&self, slow);

    uint64_t received = tw_client_get_stats(slow->client).bytes_received;
    for (int i = 0; i < RATE / 2; i++) tick(&self);
    uint64_t half_a_second = tw_client_get_stats(slow->client).bytes_received - received;
    received += half_a_second;

    web_stall(slow->transport, slow->stalled = true);
    for (int i = 0; i < 5 * RATE; i++) {
        tick(&self);
        assert_is_current(&self, other);
    }
    web_stall(slow->transport, slow->stalled = false);
    tick(&self);
    uint64_t backlog = tw_client_get_stats(slow->client).bytes_received - received;
    assert_in_range(backlog, 1, half_a_second);

    for (int i = 0; i < RATE / 2; i++) tick(&self);
    assert_in_range(tw_world_tick(self.world) - tw_world_tick(tw_client_mirror(slow->client)), 0,
                    RATE / 2);
    for (int i = 0; i < 2 * RATE; i++) tick(&self);
    assert_is_current(&self, slow);
    assert_is_current(&self, other);
    stop(&self);
}

TEST(a_stalled_client_does_not_hold_up_the_close) {
    match self = start((tw_server_desc){0});
    player *slow = join(&self, NULL);
    web_stall(slow->transport, slow->stalled = true);
    tick(&self);
    tw_server_close(self.server, NULL);
    for (int i = 0; !tw_server_closed(self.server); i++) {
        assert_true(i < 10 * RATE);
        tw_server_pump(self.server, self.now_ns += TW_SECOND / RATE);
    }
    stop(&self);
}

TEST(the_password_holds) {
    match self = start((tw_server_desc){.admission.password = "sesame"});
    assert_int_equal(reason_of(join(&self, "barley")), TW_REASON_PASSWORD);
    assert_int_equal(reason_of(join(&self, "sesame")), 0);
    stop(&self);
}

TEST(a_token_names_its_player) {
    tw_key_pair issuer;
    assert_ok(tw_key_pair_generate(&issuer, NULL));
    match self = start((tw_server_desc){.admission.token_issuer = issuer.public_key});
    char token[TW_TOKEN_TEXT_SIZE];
    const tw_token_desc desc = {.issuer_secret_key = issuer.secret_key,
                                .server_key = tw_server_key(self.server),
                                .player = 77};
    assert_ok(tw_token_sign(&desc, token, NULL));

    assert_int_equal(reason_of(join(&self, NULL)), TW_REASON_TOKEN_INVALID);
    assert_int_equal(tw_client_player(join_with(&self, (tw_credentials){.token = token})->client),
                     77);
    stop(&self);
}

TEST(a_ban_covers_the_address) {
    match self = start((tw_server_desc){0});
    player *first = join(&self, NULL);
    assert_ok(tw_server_ban_player(self.server, tw_client_player(first->client), NULL));
    for (int polls = 0; !reason_of(first); poll_again(&polls)) tick(&self);
    assert_int_equal(reason_of(first), TW_REASON_BANNED);
    assert_int_equal(reason_of(join(&self, NULL)), TW_REASON_BANNED);

    tw_server_unban_address(self.server, "127.0.0.1");
    assert_int_equal(reason_of(join(&self, NULL)), 0);
    stop(&self);
}

TEST(a_client_from_loopback_counts_against_its_address) {
    match self = start((tw_server_desc){.limits.max_per_address = 1});
    assert_int_equal(reason_of(join(&self, NULL)), 0);
    assert_int_equal(reason_of(join(&self, NULL)), TW_REASON_BUSY);
    stop(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_that_stops_reading_comes_back_to_the_present),
        cmocka_unit_test(a_stalled_client_does_not_hold_up_the_close),
        cmocka_unit_test(the_password_holds),
        cmocka_unit_test(a_token_names_its_player),
        cmocka_unit_test(a_ban_covers_the_address),
        cmocka_unit_test(a_client_from_loopback_counts_against_its_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
