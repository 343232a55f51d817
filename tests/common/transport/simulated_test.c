/* The network in memory, and the link conditioner. */
#include "driver.h"

#include <math.h>

typedef struct pair {
    driver server, client;
    uint64_t now_ns;
} pair;

static void run(pair *self, uint32_t milliseconds) {
    for (uint32_t i = 0; i < milliseconds; i++) {
        self->now_ns += TW_MILLISECOND;
        driver_step(&self->server, self->now_ns);
        if (self->client.transport) driver_step(&self->client, self->now_ns);
    }
}

/* The conditions are the network's own, or else added by a wrapper around the client. */
static pair *connect_pair(tw_network_desc desc, bool wrapped) {
    pair *self = calloc(1, sizeof *self);
    assert_non_null(self);
    tw_network *network;
    assert_ok(tw_network_create(wrapped ? &(tw_network_desc){0} : &desc, &network, NULL));
    assert_ok(tw_network_listen(network, &self->server.transport, NULL));
    assert_ok(tw_network_connect(network, "far away", &self->client.transport, NULL));
    tw_network_destroy(network);
    if (wrapped) assert_ok(tw_transport_worsen(&self->client.transport, &desc, NULL));

    while (!self->client.connects) run(self, 1);
    return self;
}

static void destroy_pair(pair *self) {
    tw_transport_destroy(self->server.transport);
    tw_transport_destroy(self->client.transport);
    free(self);
}

/* Sends a numbered datagram each millisecond, and waits for the last. */
static pair *stream(tw_network_desc desc, bool wrapped, uint32_t count) {
    pair *self = connect_pair(desc, wrapped);
    for (uint32_t i = 0; i < count; i++) {
        assert_ok(driver_send(&self->client, TW_DELIVERY_DATAGRAM, i, 100));
        run(self, 1);
    }
    run(self, 1000);
    return self;
}

static uint32_t count_breaks(const driver *receiver) {
    uint32_t breaks = 0;
    for (uint32_t i = 1; i < receiver->datagrams; i++) {
        breaks += receiver->numbers[i] != receiver->numbers[i - 1] + 1;
    }
    return breaks;
}

TEST(each_direction_takes_half_the_latency) {
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        pair *self = connect_pair((tw_network_desc){.conditions.latency_ms = 100}, wrapped);
        assert_string_equal(self->server.address, "far away");
        assert_false(self->server.local);
        assert_ok(driver_send(&self->client, TW_DELIVERY_DATAGRAM, 0, 4));
        assert_ok(driver_send(&self->server, TW_DELIVERY_RELIABLE, 0, 4));

        run(self, 49);
        assert_int_equal(self->server.datagrams + self->client.reliable, 0);
        run(self, 2);
        assert_int_equal(self->server.datagrams + self->client.reliable, 2);
        destroy_pair(self);
    }
}

TEST(losses_have_the_stated_share_and_length) {
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        pair *self = stream((tw_network_desc){.conditions.loss_percent = 10}, wrapped, 10000);
        assert_in_range(self->server.datagrams, 8900, 9100);
        assert_in_range(count_breaks(&self->server), 800, 1000);
        assert_int_equal(tw_transport_get_stats(self->client.transport).datagrams_dropped,
                         10000 - self->server.datagrams);
        destroy_pair(self);
    }

    pair *self = stream((tw_network_desc){.conditions = {.loss_percent = 20, .burst_length = 10}},
                        false, 10000);
    assert_in_range(self->server.datagrams, 7500, 8500);
    assert_in_range(count_breaks(&self->server), 160, 240);
    destroy_pair(self);
}

TEST(datagrams_are_reordered_and_duplicated_only_when_asked) {
    pair *self = stream((tw_network_desc){.conditions.latency_ms = 30}, false, 1000);
    assert_int_equal(self->server.datagrams, 1000);
    assert_int_equal(count_breaks(&self->server), 0);
    destroy_pair(self);

    self = stream((tw_network_desc){.conditions.reorder_percent = 10}, false, 1000);
    assert_int_equal(self->server.datagrams, 1000);
    assert_in_range(count_breaks(&self->server), 150, 350);
    destroy_pair(self);

    self = stream((tw_network_desc){.conditions.duplicate_percent = 50}, false, 1000);
    assert_in_range(self->server.datagrams, 1440, 1560);
    destroy_pair(self);
}

TEST(a_cap_on_bandwidth_queues_a_little_and_drops_the_rest) {
    pair *self = stream((tw_network_desc){.conditions.bytes_per_second = 20000}, false, 2000);
    assert_in_range(self->server.datagrams, 445, 455); /* 2.25 s at 200 a second */
    destroy_pair(self);

    self = stream((tw_network_desc){.conditions = {.bytes_per_second = 20000, .queue_ms = 900}},
                  false, 2000);
    assert_in_range(self->server.datagrams, 575, 585);
    destroy_pair(self);
}

TEST(the_seed_decides_every_delivery) {
    tw_network_desc desc = {.seed = 1, .conditions = {.jitter_ms = 20, .loss_percent = 20}};
    pair *first = stream(desc, false, 500), *again = stream(desc, false, 500);
    desc.seed = 2;
    pair *other = stream(desc, false, 500);

    size_t size = sizeof first->server.numbers;
    assert_memory_equal(first->server.numbers, again->server.numbers, size);
    assert_memory_not_equal(first->server.numbers, other->server.numbers, size);
    destroy_pair(first);
    destroy_pair(again);
    destroy_pair(other);
}

TEST(reliable_packets_wait_out_a_blackout_in_a_bounded_queue) {
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        pair *self = connect_pair((tw_network_desc){0}, wrapped);
        tw_transport *client = self->client.transport;
        assert_ok(
            tw_transport_set_conditions(client, &(tw_conditions){.loss_percent = 100}, NULL, NULL));

        uint32_t sent = 0, room = client->reliable_room(client, 0);
        while (driver_send(&self->client, TW_DELIVERY_RELIABLE, sent, 1172) == TW_OK) sent++;
        assert_int_equal(sent, room);
        assert_ok(driver_send(&self->server, TW_DELIVERY_DATAGRAM, 0, 4));
        run(self, 500);
        assert_int_equal(self->server.reliable, 0);
        assert_int_equal(self->client.datagrams, 1);

        tw_conditions bad = {.jitter_ms = 40, .loss_percent = 50};
        assert_ok(tw_transport_set_conditions(client, &bad, NULL, NULL));
        client->close(client, 0);
        run(self, 3000);
        assert_int_equal(self->server.reliable, sent);
        assert_int_equal(self->server.disconnects, 1);
        assert_int_equal(self->client.disconnects, 0);
        destroy_pair(self);
    }
}

TEST(what_a_destroyed_end_had_sent_still_arrives) {
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        pair *self = connect_pair((tw_network_desc){.conditions.latency_ms = 200}, wrapped);
        assert_ok(driver_send(&self->client, TW_DELIVERY_RELIABLE, 0, 4));
        tw_transport_destroy(self->client.transport);
        self->client.transport = NULL;
        run(self, 200);
        assert_int_equal(self->server.reliable, 1);
        assert_int_equal(self->server.disconnects, 1);
        assert_int_equal(driver_send(&self->server, TW_DELIVERY_DATAGRAM, 0, 4), TW_ERR_CLOSED);
        destroy_pair(self);
    }
}

TEST(a_wrapper_passes_on_the_end_of_its_connection) {
    pair *self = connect_pair((tw_network_desc){.conditions.latency_ms = 20}, true);
    self->server.transport->close(self->server.transport, self->server.peer);
    run(self, 20);
    assert_int_equal(self->client.disconnects, 1);
    destroy_pair(self);
}

TEST(a_client_that_moves_is_cut_off_but_for_its_datagrams_until_the_listener_follows) {
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        pair *self = connect_pair((tw_network_desc){.conditions.latency_ms = 20}, wrapped);
        tw_transport *listener = self->server.transport;
        assert_int_equal(tw_transport_set_address(listener, "x", NULL), TW_ERR_ARGUMENT);
        assert_ok(tw_transport_set_address(self->client.transport, "elsewhere", NULL));
        for (int reliable = 0; reliable < 2; reliable++) {
            tw_delivery delivery = reliable ? TW_DELIVERY_RELIABLE : TW_DELIVERY_DATAGRAM;
            assert_ok(driver_send(&self->client, delivery, 0, 4));
            assert_ok(driver_send(&self->server, delivery, 0, 4));
        }
        run(self, 500);
        assert_int_equal(self->server.off_path, 1);
        assert_string_equal(self->server.path.address, "elsewhere");
        assert_int_equal(self->server.reliable + self->client.reliable + self->client.datagrams, 0);

        const tw_peer_path *path = &self->server.path;
        assert_ok(listener->send_on_path(listener, self->server.peer, path, (uint8_t[4]){0}, 4));
        run(self, 50);
        assert_int_equal(self->client.datagrams, 1);

        listener->migrate(listener, self->server.peer, path);
        assert_ok(driver_send(&self->client, TW_DELIVERY_DATAGRAM, 0, 4));
        run(self, 200);
        assert_int_equal(self->server.reliable + self->client.reliable, 2);
        assert_int_equal(self->server.datagrams - self->server.off_path, 1);
        destroy_pair(self);
    }
}

TEST(nonsense_is_refused_by_name) {
    tw_network *network;
    tw_error err;
    assert_int_equal(
        tw_network_create(&(tw_network_desc){.conditions.loss_percent = 101}, &network, &err),
        TW_ERR_ARGUMENT);
    assert_string_equal(err.message, "a link's loss_percent must be from 0 to 100, not 101");
    assert_int_equal(
        tw_network_create(&(tw_network_desc){.conditions.jitter_ms = NAN}, &network, &err),
        TW_ERR_ARGUMENT);
    assert_int_equal(tw_network_create(&(tw_network_desc){.max_payload = 100}, &network, &err),
                     TW_ERR_ARGUMENT);
    assert_int_equal(tw_transport_set_conditions(&(tw_transport){.name = "mine"}, NULL, NULL, &err),
                     TW_ERR_ARGUMENT);

    pair *self = connect_pair((tw_network_desc){0}, false);
    assert_int_equal(driver_send(&self->client, TW_DELIVERY_DATAGRAM, 0, 1173), TW_ERR_ARGUMENT);
    destroy_pair(self);
}

static tw_result exchange(tw_allocator allocator, void *context) {
    pair *self = memset(context, 0, sizeof *self);
    tw_network_desc desc = {.allocator = allocator};
    tw_network *network;
    tw_result result = tw_network_create(&desc, &network, NULL);
    if (result == TW_OK) result = tw_network_listen(network, &self->server.transport, NULL);
    if (result == TW_OK) result = tw_network_connect(network, NULL, &self->client.transport, NULL);
    if (result == TW_OK) result = tw_transport_worsen(&self->server.transport, &desc, NULL);
    if (result == TW_OK) {
        run(self, 5);
        driver_send(&self->client, TW_DELIVERY_RELIABLE, 0, 4);
        driver_send(&self->client, TW_DELIVERY_DATAGRAM, 0, 4);
        run(self, 5);
        if (self->server.reliable + self->server.datagrams < 2) result = TW_ERR_MEMORY;
    }

    tw_transport_destroy(self->server.transport);
    tw_transport_destroy(self->client.transport);
    tw_network_destroy(network);
    return result;
}

TEST(a_failed_allocation_leaks_nothing) {
    static pair scratch;
    fail_each_allocation(exchange, &scratch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_direction_takes_half_the_latency),
        cmocka_unit_test(losses_have_the_stated_share_and_length),
        cmocka_unit_test(datagrams_are_reordered_and_duplicated_only_when_asked),
        cmocka_unit_test(a_cap_on_bandwidth_queues_a_little_and_drops_the_rest),
        cmocka_unit_test(the_seed_decides_every_delivery),
        cmocka_unit_test(reliable_packets_wait_out_a_blackout_in_a_bounded_queue),
        cmocka_unit_test(what_a_destroyed_end_had_sent_still_arrives),
        cmocka_unit_test(a_wrapper_passes_on_the_end_of_its_connection),
        cmocka_unit_test(
            a_client_that_moves_is_cut_off_but_for_its_datagrams_until_the_listener_follows),
        cmocka_unit_test(nonsense_is_refused_by_name),
        cmocka_unit_test(a_failed_allocation_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
