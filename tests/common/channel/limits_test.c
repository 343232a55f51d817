/* A client that goes past a limit is dropped with a reason, and the others notice nothing. */
#include "rig.h"

static const uint8_t ZEROS[100000];

typedef struct scene {
    rig *rig;
    rig_client *offender, *bystander;
} scene;

static scene start(tw_limits limits) {
    scene made = {.rig = rig_start((tw_listen_desc){.limits = limits}, (tw_network_desc){0})};
    made.offender = rig_join(made.rig, "offender", (tw_credentials){0});
    made.bystander = rig_join(made.rig, "bystander", (tw_credentials){0});
    return made;
}

static void finish(scene played, tw_reason reason, const char *words) {
    rig_run(played.rig, 2000);
    assert_ended(played.offender->self, reason);
    assert_ended(played.offender->at_server, reason);
    assert_contains(played.offender->self.ending.message, words);
    assert_contains(played.rig->log.text, words);
    assert_admitted(played.bystander);
    rig_stop(played.rig);
}

/* Connects, and then says only `greeting`, if there is one. */
static rig_client *lurk(rig *self, const char *address, const void *greeting, size_t size) {
    rig_client *client = rig_dial(self, address, (tw_connect_desc){0});
    client->stalled = true;
    tw_transport *transport = client->transport;
    transport->update(transport, self->now_ns);
    rig_run(self, RIG_STEP_MS);

    tw_transport_event event;
    transport->update(transport, self->now_ns);
    assert_true(transport->receive(transport, &event));
    if (size) assert_ok(transport->send(transport, 0, TW_DELIVERY_RELIABLE, greeting, size));
    return client;
}

TEST(too_many_datagrams) {
    scene played = start((tw_limits){.messages_per_second = 100});
    for (int step = 0; step < 250; step++) {
        tw_connection_send_datagram(played.offender->self.connection, 0, "x", 1);
        rig_run(played.rig, RIG_STEP_MS);
    }
    assert_admitted(played.offender);

    for (int i = 0; i < 500; i++)
        tw_connection_send_datagram(played.offender->self.connection, 0, "x", 1);
    finish(played, TW_REASON_FLOOD, "more than 100 messages a second");
}

TEST(too_many_messages_in_few_packets) {
    scene played = start((tw_limits){0});
    for (int i = 0; i < 5000; i++)
        tw_connection_send_message(played.offender->self.connection, "", 0);
    finish(played, TW_REASON_FLOOD, "more than 1000 messages a second");
}

TEST(too_many_bytes) {
    scene played = start((tw_limits){.bytes_per_second = 10000});
    tw_connection_send_message(played.offender->self.connection, ZEROS, 50000);
    finish(played, TW_REASON_FLOOD, "more than 10000 bytes a second");
}

TEST(too_large_a_message) {
    scene played = start((tw_limits){0});
    tw_connection_send_message(played.bystander->self.connection, ZEROS, 65536);
    tw_connection_send_message(played.offender->self.connection, ZEROS, 65537);
    finish(played, TW_REASON_TOO_LARGE, "more than 65536 bytes");
}

TEST(too_much_queued_for_a_client) {
    scene played = start((tw_limits){.max_queued_bytes = 150000});
    for (int i = 0; i < 2; i++) {
        tw_connection_send_message(played.offender->at_server.connection, ZEROS, sizeof ZEROS);
    }
    finish(played, TW_REASON_BACKLOG, "waiting to be sent");
}

TEST(too_many_levels_queued_for_a_client) {
    scene played = start((tw_limits){0});
    tw_shared_message *level = tw_shared_message_create(NULL, ZEROS, sizeof ZEROS);
    for (int i = 0; i < 17; i++)
        tw_connection_send_shared(played.offender->at_server.connection, level);
    tw_shared_message_release(level);
    finish(played, TW_REASON_BACKLOG, "waiting to be sent");
}

TEST(a_client_that_reads_nothing_cannot_grow_the_server) {
    test_heap heap = {0};
    rig *self =
        rig_start((tw_listen_desc){.allocator = heap_allocator(&heap)}, (tw_network_desc){0});
    rig_client *client = rig_join(self, NULL, (tw_credentials){0});
    client->stalled = true;
    while (client->at_server.connection) {
        tw_connection_send_message(client->at_server.connection, ZEROS, 10000);
        rig_run(self, RIG_STEP_MS);
    }
    assert_ended(client->at_server, TW_REASON_BACKLOG);
    assert_in_range(heap.peak_bytes, 1, 3 << 20);
    assert_in_range(heap.live_bytes, 1, 64 << 10);
    rig_stop(self);
}

TEST(a_client_limits_what_the_server_sends) {
    rig *self = rig_start((tw_listen_desc){0}, (tw_network_desc){0});
    rig_client *client = rig_dial(self, NULL, (tw_connect_desc){.max_message_bytes = 5000});
    rig_settle(self, client);
    tw_connection_send_message(client->at_server.connection, ZEROS, sizeof ZEROS);
    rig_run(self, 200);
    assert_string_equal(client->self.ending.message,
                        "the server sent a message of more than 5000 bytes");
    rig_stop(self);
}

TEST(an_address_has_a_few_connections_unless_it_is_local) {
    rig *self = rig_start((tw_listen_desc){.limits.max_per_address = 2}, (tw_network_desc){0});
    for (int i = 0; i < 3; i++) {
        assert_ended(rig_join(self, NULL, (tw_credentials){0})->self, TW_REASON_NONE);
        assert_ended(rig_join(self, "home", (tw_credentials){0})->self,
                     i < 2 ? TW_REASON_NONE : TW_REASON_BUSY);
    }
    assert_contains(self->log.text, "more than 2 connections from one address");
    rig_stop(self);
}

TEST(lurkers_push_out_their_own_and_then_time_out) {
    tw_conditions slow = {.latency_ms = 400};
    rig *self = rig_start((tw_listen_desc){.limits.max_pending = 4}, (tw_network_desc){0});
    rig_client *honest = rig_dial(self, "honest", (tw_connect_desc){0});
    assert_ok(tw_transport_set_conditions(honest->transport, &slow, &slow, NULL));
    rig_run(self, 240);

    for (int i = 0; i < 40; i++) {
        lurk(self, NULL, NULL, 0);
        assert_in_range(tw_endpoint_get_stats(self->listener).pending, 1, 4);
    }
    rig_settle(self, honest);
    assert_admitted(honest);

    rig_run(self, 11000);
    tw_endpoint_stats stats = tw_endpoint_get_stats(self->listener);
    assert_int_equal(stats.pending, 0);
    assert_int_equal(stats.endings[TW_REASON_BUSY] + stats.endings[TW_REASON_TIMEOUT], 40);

    size_t lines = 0;
    for (const char *at = self->log.text; *at; at++) lines += *at == '\n';
    assert_in_range(lines, 10, 15);
    assert_contains(self->log.text, "more not logged");
    rig_stop(self);
}

TEST(handshakes_take_turns) {
    rig *self = rig_start((tw_listen_desc){.limits.handshakes_per_tick = 3}, (tw_network_desc){0});
    for (int i = 0; i < 20; i++) rig_dial(self, NULL, (tw_connect_desc){0});
    for (uint64_t before = 0, step = 0; step < 15; step++) {
        rig_run(self, RIG_STEP_MS);
        uint64_t after = tw_endpoint_get_stats(self->listener).handshakes;
        assert_in_range(after - before, 0, 3);
        before = after;
    }
    assert_int_equal(tw_endpoint_get_stats(self->listener).admitted, 20);
    rig_stop(self);
}

TEST(a_strange_greeting_is_refused_and_named) {
    rig *self = rig_start((tw_listen_desc){0}, (tw_network_desc){0});
    static const uint8_t zero_key[35] = {'T', 'W', 1};
    lurk(self, NULL, "GET / HTTP/1.1", 14);
    lurk(self, NULL, "TW\2", 3);
    lurk(self, NULL, zero_key, sizeof zero_key);
    rig_run(self, 100);

    assert_contains(self->log.text, "the greeting is malformed");
    assert_contains(self->log.text, "version 2, but the server's is 1");
    assert_contains(self->log.text, "no usable key");
    assert_int_equal(tw_endpoint_get_stats(self->listener).pending, 0);
    rig_stop(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(too_many_datagrams),
        cmocka_unit_test(too_many_messages_in_few_packets),
        cmocka_unit_test(too_many_bytes),
        cmocka_unit_test(too_large_a_message),
        cmocka_unit_test(too_much_queued_for_a_client),
        cmocka_unit_test(too_many_levels_queued_for_a_client),
        cmocka_unit_test(a_client_that_reads_nothing_cannot_grow_the_server),
        cmocka_unit_test(a_client_limits_what_the_server_sends),
        cmocka_unit_test(an_address_has_a_few_connections_unless_it_is_local),
        cmocka_unit_test(lurkers_push_out_their_own_and_then_time_out),
        cmocka_unit_test(handshakes_take_turns),
        cmocka_unit_test(a_strange_greeting_is_refused_and_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
