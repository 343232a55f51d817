/* A client that goes past a limit is dropped with a reason, and the others notice nothing. */
#include "fixture.h"

static const uint8_t ZEROS[100000];

typedef struct limit_case {
    fixture *fixture;
    fixture_client *offender, *bystander;
} limit_case;

static limit_case start(tw_limits limits) {
    limit_case made = {.fixture =
                           fixture_start((tw_listen_desc){.limits = limits}, (tw_network_desc){0})};
    made.offender = fixture_join(made.fixture, "offender", (tw_credentials){0});
    made.bystander = fixture_join(made.fixture, "bystander", (tw_credentials){0});
    return made;
}

static void finish(limit_case tested, tw_reason reason, const char *words) {
    fixture_run(tested.fixture, 2000);
    assert_ended(tested.offender->self, reason);
    assert_ended(tested.offender->at_server, reason);
    assert_contains(tested.offender->self.ending.message, words);
    assert_contains(tested.fixture->log.text, words);
    assert_admitted(tested.bystander);
    fixture_stop(tested.fixture);
}

/* Connects, and then says only `init`, if there is one. */
static fixture_client *connect_and_idle(fixture *self, const char *address, const void *init,
                                        size_t size) {
    fixture_client *client = fixture_connect(self, address, (tw_connect_desc){0});
    client->stalled = true;
    tw_transport *transport = client->transport;
    transport->update(transport, self->now_ns);
    fixture_run(self, FIXTURE_STEP_MS);

    tw_transport_event event;
    transport->update(transport, self->now_ns);
    assert_true(transport->receive(transport, &event));
    if (size) assert_ok(transport->send(transport, 0, TW_DELIVERY_RELIABLE, init, size));
    return client;
}

TEST(too_many_datagrams) {
    limit_case tested = start((tw_limits){.messages_per_second = 100});
    for (int step = 0; step < 250; step++) {
        tw_connection_send_datagram(tested.offender->self.connection, 0, "x", 1);
        fixture_run(tested.fixture, FIXTURE_STEP_MS);
    }
    assert_admitted(tested.offender);

    for (int i = 0; i < 500; i++)
        tw_connection_send_datagram(tested.offender->self.connection, 0, "x", 1);
    finish(tested, TW_REASON_FLOOD, "more than 100 messages a second");
}

TEST(too_many_messages_in_few_packets) {
    limit_case tested = start((tw_limits){0});
    for (int i = 0; i < 5000; i++)
        tw_connection_send_message(tested.offender->self.connection, "", 0);
    finish(tested, TW_REASON_FLOOD, "more than 1000 messages a second");
}

TEST(too_many_bytes) {
    limit_case tested = start((tw_limits){.bytes_per_second = 10000});
    tw_connection_send_message(tested.offender->self.connection, ZEROS, 50000);
    finish(tested, TW_REASON_FLOOD, "more than 10000 bytes a second");
}

TEST(too_large_a_message) {
    limit_case tested = start((tw_limits){0});
    tw_connection_send_message(tested.bystander->self.connection, ZEROS, 65536);
    tw_connection_send_message(tested.offender->self.connection, ZEROS, 65537);
    finish(tested, TW_REASON_TOO_LARGE, "more than 65536 bytes");
}

TEST(too_much_queued_for_a_client) {
    limit_case tested = start((tw_limits){.max_queued_bytes = 150000});
    for (int i = 0; i < 2; i++) {
        tw_connection_send_message(tested.offender->at_server.connection, ZEROS, sizeof ZEROS);
    }
    finish(tested, TW_REASON_BACKLOG, "waiting to be sent");
}

TEST(a_message_past_the_limit_is_refused_by_its_first_packet) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    fixture_client *client =
        fixture_connect(self, NULL, (tw_connect_desc){.max_message_bytes = sizeof ZEROS - 1});
    fixture_await_login(self, client);
    tw_connection_send_message(client->at_server.connection, ZEROS, sizeof ZEROS);
    fixture_run(self, 1000);
    assert_ended(client->self, TW_REASON_TOO_LARGE);
    assert_true(tw_endpoint_get_stats(self->listener).traffic.bytes_sent < sizeof ZEROS * 2 / 3);
    fixture_stop(self);
}

TEST(a_client_that_reads_nothing_cannot_grow_the_server) {
    test_heap heap = {0};
    fixture *self =
        fixture_start((tw_listen_desc){.allocator = heap_allocator(&heap)}, (tw_network_desc){0});
    fixture_client *client = fixture_join(self, NULL, (tw_credentials){0});
    client->stalled = true;
    while (client->at_server.connection) {
        tw_connection_send_message(client->at_server.connection, ZEROS, 10000);
        fixture_run(self, FIXTURE_STEP_MS);
    }
    assert_ended(client->at_server, TW_REASON_BACKLOG);
    assert_in_range(heap.peak_bytes, 1, 3 << 20);
    assert_in_range(heap.live_bytes, 1, 64 << 10);
    fixture_stop(self);
}

TEST(a_client_limits_what_the_server_sends) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    fixture_client *client =
        fixture_connect(self, NULL, (tw_connect_desc){.max_message_bytes = 5000});
    fixture_await_login(self, client);
    tw_connection_send_message(client->at_server.connection, ZEROS, sizeof ZEROS);
    fixture_run(self, 200);
    assert_string_equal(client->self.ending.message,
                        "the server sent a message of more than 5000 bytes");
    fixture_stop(self);
}

TEST(an_address_has_a_few_connections_unless_it_is_local) {
    fixture *self =
        fixture_start((tw_listen_desc){.limits.max_per_address = 2}, (tw_network_desc){0});
    for (int i = 0; i < 3; i++) {
        assert_ended(fixture_join(self, NULL, (tw_credentials){0})->self, TW_REASON_NONE);
        assert_ended(fixture_join(self, "home", (tw_credentials){0})->self,
                     i < 2 ? TW_REASON_NONE : TW_REASON_BUSY);
    }
    assert_contains(self->log.text, "more than 2 connections from one address");
    fixture_stop(self);
}

TEST(idle_connections_evict_their_own_and_then_time_out) {
    tw_conditions slow = {.latency_ms = 400};
    fixture *self = fixture_start((tw_listen_desc){.limits.max_pending = 4}, (tw_network_desc){0});
    fixture_client *honest = fixture_connect(self, "honest", (tw_connect_desc){0});
    assert_ok(tw_transport_set_conditions(honest->transport, &slow, &slow, NULL));
    fixture_run(self, 240);

    for (int i = 0; i < 40; i++) {
        connect_and_idle(self, NULL, NULL, 0);
        assert_in_range(tw_endpoint_get_stats(self->listener).pending, 1, 4);
    }
    fixture_await_login(self, honest);
    assert_admitted(honest);

    fixture_run(self, 11000);
    tw_endpoint_stats stats = tw_endpoint_get_stats(self->listener);
    assert_int_equal(stats.pending, 0);
    assert_int_equal(stats.endings[TW_REASON_BUSY] + stats.endings[TW_REASON_TIMEOUT], 40);

    size_t lines = 0;
    for (const char *at = self->log.text; *at; at++) lines += *at == '\n';
    assert_in_range(lines, 10, 15);
    assert_contains(self->log.text, "more not logged");
    fixture_stop(self);
}

TEST(handshakes_take_turns) {
    fixture *self =
        fixture_start((tw_listen_desc){.limits.handshakes_per_tick = 3}, (tw_network_desc){0});
    for (int i = 0; i < 20; i++) fixture_connect(self, NULL, (tw_connect_desc){0});
    for (uint64_t before = 0, step = 0; step < 15; step++) {
        fixture_run(self, FIXTURE_STEP_MS);
        uint64_t after = tw_endpoint_get_stats(self->listener).handshakes;
        assert_in_range(after - before, 0, 3);
        before = after;
    }
    assert_int_equal(tw_endpoint_get_stats(self->listener).admitted, 20);
    fixture_stop(self);
}

TEST(a_malformed_handshake_is_refused_and_named) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    static const uint8_t zero_key[36] = {'T', 'W', 2};
    connect_and_idle(self, NULL, "GET / HTTP/1.1", 14);
    connect_and_idle(self, NULL, "TW\1", 3);
    connect_and_idle(self, NULL, zero_key, sizeof zero_key);
    fixture_run(self, 100);

    assert_contains(self->log.text, "the handshake is malformed");
    assert_contains(self->log.text, "version 1, but the server's is 2");
    assert_contains(self->log.text, "no usable key");
    assert_int_equal(tw_endpoint_get_stats(self->listener).pending, 0);
    fixture_stop(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(too_many_datagrams),
        cmocka_unit_test(too_many_messages_in_few_packets),
        cmocka_unit_test(too_many_bytes),
        cmocka_unit_test(too_large_a_message),
        cmocka_unit_test(too_much_queued_for_a_client),
        cmocka_unit_test(a_message_past_the_limit_is_refused_by_its_first_packet),
        cmocka_unit_test(a_client_that_reads_nothing_cannot_grow_the_server),
        cmocka_unit_test(a_client_limits_what_the_server_sends),
        cmocka_unit_test(an_address_has_a_few_connections_unless_it_is_local),
        cmocka_unit_test(idle_connections_evict_their_own_and_then_time_out),
        cmocka_unit_test(handshakes_take_turns),
        cmocka_unit_test(a_malformed_handshake_is_refused_and_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
