/* Connection migration, and a copier who races a client's datagrams from an address of its own. */
#include "fixture.h"

#include <tickwire/math.h>

static const tw_peer_path COPIER = {.address = "203.0.113.66"};

/* Sits in front of the listener's transport, for one client. */
typedef struct copier {
    tw_transport transport;
    tw_transport *real;
    uint64_t random;
    uint32_t copy_percent;
    bool relays;   /* passes on to the client what it is sent, and so has its path validated */
    uint32_t junk; /* datagrams to make up before the next real one */
    bool holds_original;
    tw_transport_event original;
    size_t last_copy_size;
    uint32_t challenges, captures;
} copier;

static void copier_update(tw_transport *self, uint64_t now_ns) {
    ((copier *)self)->real->update(((copier *)self)->real, now_ns);
}

static bool copier_receive(tw_transport *transport, tw_transport_event *out) {
    static const uint8_t junk[1000];
    copier *self = (copier *)transport;
    if (self->junk) {
        self->junk--;
        *out = (tw_transport_event){
            .kind = TW_TRANSPORT_RECEIVED, .data = junk, .size = sizeof junk, .path = &COPIER};
        return true;
    }
    if (self->holds_original) {
        self->holds_original = false;
        *out = self->original;
        return true;
    }
    if (!self->real->receive(self->real, out)) return false;
    if (out->kind == TW_TRANSPORT_RECEIVED && out->delivery == TW_DELIVERY_DATAGRAM &&
        tw_random_below(&self->random, 100) < self->copy_percent) {
        self->holds_original = true;
        self->original = *out;
        self->last_copy_size = out->size;
        out->path = &COPIER;
    }
    return true;
}

static tw_result copier_send(tw_transport *self, tw_peer peer, tw_delivery delivery,
                             const uint8_t *data, size_t size) {
    return ((copier *)self)->real->send(((copier *)self)->real, peer, delivery, data, size);
}

static uint32_t copier_room(tw_transport *self, tw_peer peer) {
    return ((copier *)self)->real->reliable_room(((copier *)self)->real, peer);
}

static void copier_flush(tw_transport *self) {
    (void)self;
}

static void copier_close(tw_transport *self, tw_peer peer) {
    ((copier *)self)->real->close(((copier *)self)->real, peer);
}

static tw_result copier_send_on_path(tw_transport *transport, tw_peer peer,
                                     const tw_peer_path *path, const uint8_t *data, size_t size) {
    copier *self = (copier *)transport;
    if (memcmp(path, &COPIER, sizeof *path) != 0)
        return self->real->send_on_path(self->real, peer, path, data, size);

    assert_in_range(size, 1, self->last_copy_size);
    self->last_copy_size = 0;
    self->challenges++;
    return self->relays ? copier_send(transport, peer, TW_DELIVERY_DATAGRAM, data, size) : TW_OK;
}

static void copier_migrate(tw_transport *transport, tw_peer peer, const tw_peer_path *path) {
    copier *self = (copier *)transport;
    self->captures += memcmp(path, &COPIER, sizeof *path) == 0;
    self->real->migrate(self->real, peer, path);
}

/* The copier's network is the one that the client joins. */
static fixture_client *join_behind(fixture *self, copier *front, tw_network_desc desc) {
    tw_network *network;
    tw_connect_desc connect = {0};
    assert_ok(tw_network_create(&desc, &network, NULL));
    assert_ok(tw_network_listen(network, &front->real, NULL));
    assert_ok(tw_network_connect(network, "198.51.100.1", &connect.transport, NULL));
    tw_network_destroy(network);
    front->transport = (tw_transport){.name = "copier",
                                      .update = copier_update,
                                      .receive = copier_receive,
                                      .send = copier_send,
                                      .reliable_room = copier_room,
                                      .flush = copier_flush,
                                      .close = copier_close,
                                      .send_on_path = copier_send_on_path,
                                      .migrate = copier_migrate};
    assert_ok(tw_endpoint_add(self->listener, &front->transport, NULL));

    fixture_client *client = fixture_connect(self, NULL, connect);
    fixture_await_login(self, client);
    assert_admitted(client);
    return client;
}

static void stop_behind(fixture *self, copier *front) {
    fixture_stop(self);
    tw_transport_destroy(front->real);
}

/* Each end sends a datagram in each step. */
static void play(fixture *self, fixture_client *client, uint32_t milliseconds) {
    for (uint32_t ms = 0; ms < milliseconds; ms += FIXTURE_STEP_MS) {
        assert_admitted(client);
        tw_connection_send_datagram(client->self.connection, 0, "twelve bytes", 12);
        tw_connection_send_datagram(client->at_server.connection, 0, "a snapshot", 10);
        fixture_run(self, FIXTURE_STEP_MS);
    }
}

static void move(fixture_client *client, const char *address) {
    assert_ok(tw_transport_set_address(client->transport, address, NULL));
}

TEST(a_client_that_moves_misses_a_third_of_a_second_and_no_message) {
    fixture *self =
        fixture_start((tw_listen_desc){0}, (tw_network_desc){.conditions.latency_ms = 80});
    fixture_client *client = fixture_join(self, "198.51.100.1", (tw_credentials){0});
    const char *addresses[] = {"198.51.100.1", "2001:db8::7", "198.51.100.1"};
    for (uint32_t i = 0; i < 3; i++) {
        play(self, client, 200);
        uint32_t up = client->at_server.datagrams, down = client->self.datagrams;
        move(client, addresses[i]);
        tw_connection_send_message(client->self.connection, "up", 2);
        tw_connection_send_message(client->at_server.connection, "down", 4);
        play(self, client, 1000);

        assert_int_equal(client->at_server.moves, i + 1);
        assert_string_equal(client->at_server.info.address, addresses[i]);
        assert_in_range(client->at_server.datagrams - up, 49, 50);
        assert_in_range(client->self.datagrams - down, 33, 40);
        assert_int_equal(client->at_server.messages + client->self.messages, 2 * (i + 1));
    }
    fixture_stop(self);
}

TEST(a_client_that_sends_only_keepalives_can_move) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    fixture_client *client = fixture_join(self, "198.51.100.1", (tw_credentials){0});
    fixture_run(self, 1000);
    move(client, "198.51.100.2");
    fixture_run(self, 1500);
    assert_int_equal(client->at_server.moves, 1);
    fixture_run(self, 20000);
    assert_admitted(client);
    fixture_stop(self);
}

TEST(bans_and_limits_hold_at_the_new_address_and_go_by_the_64) {
    fixture *self =
        fixture_start((tw_listen_desc){.limits.max_per_address = 2}, (tw_network_desc){0});
    fixture_client *first = fixture_join(self, "2001:db8:0:1::1", (tw_credentials){0});
    fixture_client *second = fixture_join(self, "2001:db8:0:1:ffff::2", (tw_credentials){0});
    assert_ended(fixture_join(self, "2001:db8:0:1::3", (tw_credentials){0})->self, TW_REASON_BUSY);
    fixture_client *neighbour = fixture_join(self, "2001:db8:0:2::1", (tw_credentials){0});
    assert_admitted(neighbour);

    move(first, "2001:db8:0:1::9");
    move(neighbour, "2001:db8:0:1::4");
    fixture_run(self, 3000);
    assert_admitted(first);
    assert_ended(neighbour->self, TW_REASON_BUSY);

    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.address = "203.0.113.9"}, NULL));
    move(second, "203.0.113.9");
    fixture_run(self, 3000);
    assert_ended(second->self, TW_REASON_BANNED);
    fixture_client *in_its_place = fixture_join(self, "2001:db8:0:1::3", (tw_credentials){0});
    assert_admitted(in_its_place);
    fixture_stop(self);
}

TEST(a_copier_who_always_wins_the_race_and_relays_challenges_does_not_get_the_connection) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    copier front = {0};
    tw_network_desc lossy = {.conditions = {.latency_ms = 60, .loss_percent = 10}};
    fixture_client *client = join_behind(self, &front, lossy);
    front.copy_percent = 100;
    front.relays = true;
    play(self, client, 15000);
    fixture_run(self, 15000);

    assert_in_range(front.challenges, 100, 30 * 20);
    assert_int_equal(front.captures, 0);
    assert_in_range(client->self.datagrams, 600, 750);
    stop_behind(self, &front);
}

/* As when the client itself forges its address: nothing comes by the old path. */
TEST(an_address_that_never_answers_gets_only_challenges) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    copier front = {0};
    fixture_client *client = join_behind(self, &front, (tw_network_desc){0});
    front.copy_percent = 100;
    move(client, "198.51.100.2");
    play(self, client, 5000);
    assert_in_range(front.challenges, 50, 5 * 20);
    assert_int_equal(front.captures + client->at_server.moves, 0);

    front.copy_percent = 0;
    play(self, client, 200);
    assert_string_equal(client->at_server.info.address, "198.51.100.2");
    stop_behind(self, &front);
}

TEST(junk_from_elsewhere_is_not_held_against_the_client) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    copier front = {0};
    fixture_client *client = join_behind(self, &front, (tw_network_desc){0});
    front.junk = 5000;
    play(self, client, 100);
    assert_int_equal(front.challenges, 0);
    assert_int_equal(tw_endpoint_get_stats(self->listener).traffic.packets_rejected, 5000);
    assert_int_equal(tw_connection_get_stats(client->at_server.connection).traffic.packets_rejected,
                     0);
    stop_behind(self, &front);
}

static void assert_counts_up(const peer_log *log, uint32_t count) {
    assert_int_equal(log->messages, count);
    for (uint32_t i = 0; i < count; i++) assert_int_equal(log->received.data[i], (uint8_t)i);
}

static void simulate(uint64_t seed) {
    uint64_t random = seed;
    tw_network_desc desc = {.seed = seed};
    desc.conditions.latency_ms = tw_random_below(&random, 400);
    desc.conditions.jitter_ms = tw_random_below(&random, 60);
    desc.conditions.loss_percent = tw_random_below(&random, 20);
    desc.conditions.reorder_percent = tw_random_below(&random, 20);
    desc.conditions.duplicate_percent = tw_random_below(&random, 20);
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    copier front = {.random = seed};
    fixture_client *client = join_behind(self, &front, desc);
    front.copy_percent = tw_random_below(&random, 40);

    enum { MOVES = 6 };
    char address[32];
    for (uint32_t i = 0; i < MOVES; i++) {
        snprintf(address, sizeof address, "198.51.100.%u", tw_random_below(&random, 3));
        move(client, address);
        tw_connection_send_message(client->self.connection, &(uint8_t){(uint8_t)i}, 1);
        tw_connection_send_message(client->at_server.connection, &(uint8_t){(uint8_t)i}, 1);
        play(self, client, tw_random_below(&random, 1000));
    }
    play(self, client, 8000);

    if (front.captures || strcmp(client->at_server.info.address, address) != 0)
        fail_msg("seed %llu: the client is at %s, not %s", (unsigned long long)seed, address,
                 client->at_server.info.address);
    assert_counts_up(&client->at_server, MOVES);
    assert_counts_up(&client->self, MOVES);
    stop_behind(self, &front);
}

TEST(a_client_that_keeps_moving_over_a_bad_link_beside_a_copier_loses_no_message) {
    uint64_t seeds = number_from_environment("TICKWIRE_SEEDS", 100);
    for (uint64_t seed = 1; seed <= seeds; seed++) simulate(seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_that_moves_misses_a_third_of_a_second_and_no_message),
        cmocka_unit_test(a_client_that_sends_only_keepalives_can_move),
        cmocka_unit_test(bans_and_limits_hold_at_the_new_address_and_go_by_the_64),
        cmocka_unit_test(
            a_copier_who_always_wins_the_race_and_relays_challenges_does_not_get_the_connection),
        cmocka_unit_test(an_address_that_never_answers_gets_only_challenges),
        cmocka_unit_test(junk_from_elsewhere_is_not_held_against_the_client),
        cmocka_unit_test(
            a_client_that_keeps_moving_over_a_bad_link_beside_a_copier_loses_no_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
