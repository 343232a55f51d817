/* Opening the ENet transport, and what it delivers. */
#include "pair.h"

static void expect_error(bool listening, tw_enet_desc desc, tw_result result, const char *words) {
    tw_transport *transport;
    tw_error err;
    assert_int_equal((listening ? tw_enet_listen : tw_enet_connect)(&desc, &transport, &err),
                     result);
    assert_null(transport);
    assert_contains(err.message, words);
}

TEST(a_bad_address_is_named) {
    expect_error(false, (tw_enet_desc){.address = "no such host:1"}, TW_ERR_NOT_FOUND,
                 "unknown host 'no such host'");
    expect_error(false, (tw_enet_desc){.address = "127.0.0.256"}, TW_ERR_NOT_FOUND, "unknown host");
    expect_error(false, (tw_enet_desc){.address = "127.0.0.1:65536"}, TW_ERR_ARGUMENT,
                 "from 1 to 65535");
    expect_error(false, (tw_enet_desc){.address = "127.0.0.1:0"}, TW_ERR_ARGUMENT, "port");
    expect_error(true, (tw_enet_desc){.address = "127.0.0.1:"}, TW_ERR_ARGUMENT, "port");
    expect_error(true, (tw_enet_desc){.address = "127.0.0.1:http"}, TW_ERR_ARGUMENT, "port");
    expect_error(false, (tw_enet_desc){.address = "::1:24680"}, TW_ERR_ARGUMENT, "[::1]:24680");
    expect_error(false, (tw_enet_desc){0}, TW_ERR_ARGUMENT, "names no host");
    expect_error(true, (tw_enet_desc){.max_datagram_bytes = 575}, TW_ERR_ARGUMENT, "from 576");
    expect_error(true, (tw_enet_desc){.max_clients = 5000}, TW_ERR_ARGUMENT, "at most 4000");
}

TEST(a_port_in_use_is_named) {
    pair *self = pair_listen((tw_enet_desc){0});
    const char *taken = self->server.transport->name;
    expect_error(true, (tw_enet_desc){.address = taken}, TW_ERR_EXISTS,
                 "the port is already in use");
    expect_error(true, (tw_enet_desc){.address = taken}, TW_ERR_EXISTS, taken);
    pair_destroy(self);
}

TEST(no_size_is_fragmented_or_silently_reliable) {
    pair *self = pair_connect((tw_enet_desc){0}, (tw_enet_desc){0});
    assert_string_equal(self->server.address, "127.0.0.2");
    assert_true(self->server.local);
    assert_int_equal(self->server.max_payload, 1172);

    for (uint32_t size = 1100; size <= 1500; size++) {
        tw_result result = driver_send(&self->server, TW_DELIVERY_DATAGRAM, size, size);
        assert_int_equal(result, size <= 1172 ? TW_OK : TW_ERR_ARGUMENT);
    }
    pair_await(self, &self->client.datagrams, 73);
    assert_int_equal(self->client.reliable, 0);
    assert_in_range(self->largest, 1172, 1200);
    pair_destroy(self);
}

TEST(the_lower_datagram_size_holds_whichever_end_sets_it) {
    const tw_enet_desc low = {.max_datagram_bytes = 900}, usual = {0};
    for (int server_is_low = 0; server_is_low < 2; server_is_low++) {
        pair *self = server_is_low ? pair_connect(low, usual) : pair_connect(usual, low);
        assert_int_equal(self->server.max_payload, 872);
        assert_int_equal(self->client.max_payload, 872);
        for (uint32_t i = 0; i < 20; i++) {
            assert_ok(driver_send(&self->client, TW_DELIVERY_DATAGRAM, i, 100));
            assert_ok(driver_send(&self->server, TW_DELIVERY_DATAGRAM, i, 100));
        }
        pair_await(self, &self->server.datagrams, 20);
        assert_in_range(self->largest, 800, 900);
        pair_destroy(self);
    }
}

TEST(reliable_packets_flow_through_loss_within_a_window) {
    pair *self = pair_connect((tw_enet_desc){0}, (tw_enet_desc){0});
    self->loss_percent = 10;
    uint32_t sent = 0;
    while (driver_send(&self->client, TW_DELIVERY_RELIABLE, sent, 1172) == TW_OK) sent++;
    assert_int_equal(sent, 64);

    tw_transport *client = self->client.transport;
    for (int i = 0; i < MAX_STEPS && sent < 900; i++) {
        for (uint32_t room = client->reliable_room(client, 0); room > 0; room--) {
            assert_ok(driver_send(&self->client, TW_DELIVERY_RELIABLE, sent++, 1172));
        }
        pair_step(self);
    }
    pair_await(self, &self->server.reliable, sent);
    assert_true(sent >= 900);
    assert_int_equal(pair_server_stats(self).datagrams_dropped, 0);
    assert_int_equal(pair_server_stats(self).throttled_peers, 0);
    pair_destroy(self);
}

static void send_datagrams(driver *from, uint32_t first, uint32_t end, size_t size) {
    for (uint32_t i = first; i < end; i++)
        assert_ok(driver_send(from, TW_DELIVERY_DATAGRAM, i, size));
}

TEST(on_a_clean_link_both_kinds_of_packet_keep_one_order) {
    pair *self = pair_connect((tw_enet_desc){0}, (tw_enet_desc){0});
    for (int i = 0; i < 20; i++) pair_step(self);

    tw_transport *client = self->client.transport;
    send_datagrams(&self->client, 0, 5, 500);
    assert_ok(driver_send(&self->client, TW_DELIVERY_RELIABLE, 0, 4));
    send_datagrams(&self->client, 5, 10, 500);
    client->flush(client);
    send_datagrams(&self->client, 10, 15, 500);

    pair_await(self, &self->server.datagrams, 15);
    assert_int_equal(self->server.datagrams_before_reliable, 5);
    for (uint32_t i = 0; i < 15; i++) assert_int_equal(self->server.numbers[i], i);
    pair_destroy(self);
}

/* ENet itself would drop an unsequenced packet that is 32,768 ahead of the last one that it saw. */
TEST(a_datagram_beside_a_reliable_packet_arrives_after_a_long_run_of_others) {
    enum { RUN = 40000, AT_ONCE = 500 };
    pair *self = pair_connect((tw_enet_desc){0}, (tw_enet_desc){0});
    for (uint32_t sent = 0; sent < RUN; sent += AT_ONCE) {
        send_datagrams(&self->server, sent, sent + AT_ONCE, 4);
        pair_await(self, &self->client.datagrams, sent + AT_ONCE);
    }

    send_datagrams(&self->server, RUN, RUN + 1, 4);
    assert_ok(driver_send(&self->server, TW_DELIVERY_RELIABLE, 0, 4));
    pair_await(self, &self->client.reliable, 1);
    assert_int_equal(self->client.datagrams, RUN + 1);
    pair_destroy(self);
}

TEST(closing_delivers_what_was_sent_and_then_disconnects) {
    pair *self = pair_connect((tw_enet_desc){0}, (tw_enet_desc){0});
    assert_ok(driver_send(&self->server, TW_DELIVERY_RELIABLE, 0, 4));
    self->server.transport->close(self->server.transport, self->server.peer);
    assert_int_equal(driver_send(&self->server, TW_DELIVERY_DATAGRAM, 0, 4), TW_ERR_CLOSED);

    pair_await(self, &self->client.disconnects, 1);
    pair_step(self);
    assert_int_equal(self->client.reliable, 1);
    assert_int_equal(self->server.disconnects, 0);
    pair_destroy(self);
}

/* More than one run of the bridge takes, and fewer than the smallest socket buffer holds. */
TEST(a_burst_of_reliable_packets_from_many_peers_arrives_without_a_retry) {
    enum { PEERS = 12, EACH = 30 };
    tw_transport *server, *clients[PEERS];
    tw_transport_event event;
    assert_ok(tw_enet_listen(&(tw_enet_desc){.address = "127.0.0.1:0"}, &server, NULL));
    for (int i = 0; i < PEERS; i++)
        assert_ok(tw_enet_connect(&(tw_enet_desc){.address = server->name}, &clients[i], NULL));
    uint32_t connected = 0, received = 0;
    for (int round = 0; round < MAX_STEPS && connected < 2 * PEERS; round++) {
        for (int i = 0; i <= PEERS; i++) {
            tw_transport *end = i < PEERS ? clients[i] : server;
            end->update(end, tw_now_ns());
            while (end->receive(end, &event)) connected += event.kind == TW_TRANSPORT_CONNECTED;
            end->flush(end);
        }
    }

    for (int i = 0; i < PEERS * EACH; i++) {
        tw_transport *client = clients[i % PEERS];
        assert_ok(client->send(client, 0, TW_DELIVERY_RELIABLE, (uint8_t[4]){0}, 4));
        client->flush(client);
    }
    server->update(server, tw_now_ns());
    while (server->receive(server, &event)) received += event.kind == TW_TRANSPORT_RECEIVED;
    assert_int_equal(received, PEERS * EACH);
    for (int i = 0; i < PEERS; i++) tw_transport_destroy(clients[i]);
    tw_transport_destroy(server);
}

static tw_result open_both(tw_allocator allocator, void *context) {
    (void)context;
    tw_transport *server = NULL, *client = NULL;
    tw_enet_desc desc = {.address = "127.0.0.1:0", .allocator = allocator};
    tw_result result = tw_enet_listen(&desc, &server, NULL);
    if (result == TW_OK) {
        desc.address = server->name;
        result = tw_enet_connect(&desc, &client, NULL);
    }
    tw_transport_destroy(client);
    tw_transport_destroy(server);
    return result;
}

TEST(a_failed_allocation_leaks_nothing) {
    fail_each_allocation(open_both, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_address_is_named),
        cmocka_unit_test(a_port_in_use_is_named),
        cmocka_unit_test(no_size_is_fragmented_or_silently_reliable),
        cmocka_unit_test(the_lower_datagram_size_holds_whichever_end_sets_it),
        cmocka_unit_test(reliable_packets_flow_through_loss_within_a_window),
        cmocka_unit_test(on_a_clean_link_both_kinds_of_packet_keep_one_order),
        cmocka_unit_test(a_datagram_beside_a_reliable_packet_arrives_after_a_long_run_of_others),
        cmocka_unit_test(closing_delivers_what_was_sent_and_then_disconnects),
        cmocka_unit_test(a_burst_of_reliable_packets_from_many_peers_arrives_without_a_retry),
        cmocka_unit_test(a_failed_allocation_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
