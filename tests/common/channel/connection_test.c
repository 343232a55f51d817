/* An admitted connection: datagrams, fragmented messages, RTT and loss, timeouts and disconnects.
 */
#include "fixture.h"

#include "endpoint.h"

#include <tickwire/math.h>

enum { MIB = 1 << 20 };

static const tw_conditions BAD_LINK = {.latency_ms = 250,
                                       .jitter_ms = 30,
                                       .loss_percent = 5,
                                       .reorder_percent = 10,
                                       .duplicate_percent = 10};

static fixture *start(tw_conditions conditions, fixture_client **out_client) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){.conditions = conditions});
    *out_client = fixture_join(self, NULL, (tw_credentials){0});
    assert_admitted(*out_client);
    return self;
}

static uint8_t *random_bytes(size_t size) {
    uint8_t *bytes = malloc(size);
    assert_non_null(bytes);
    uint64_t random = size;
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)tw_random_next(&random);
    return bytes;
}

TEST(datagrams_come_at_most_once_with_their_tag) {
    fixture_client *client;
    fixture *self = start((tw_conditions){.jitter_ms = 60, .duplicate_percent = 100}, &client);
    for (int i = 0; i < 100; i++) tw_connection_send_datagram(client->self.connection, 3, "x", 1);
    fixture_run(self, 500);

    assert_int_equal(client->at_server.datagrams, 100);
    assert_int_equal(client->at_server.last_tag, 3);
    assert_true(tw_endpoint_get_stats(self->listener).traffic.packets_rejected >= 100);
    fixture_stop(self);
}

TEST(a_datagram_may_fill_the_payload_but_no_more) {
    fixture_client *client;
    fixture *self = start((tw_conditions){0}, &client);
    static const uint8_t zeros[TW_MAX_PAYLOAD];
    assert_int_equal(client->self.info.max_datagram, 1172 - TW_SEAL_OVERHEAD);

    tw_connection_send_datagram(client->self.connection, 0, zeros, 1172 - TW_SEAL_OVERHEAD);
    tw_connection_send_datagram(client->self.connection, 0, zeros, 1173 - TW_SEAL_OVERHEAD);
    fixture_run(self, 100);
    assert_int_equal(client->at_server.datagrams, 1);
    fixture_stop(self);
}

TEST(messages_of_every_size_come_whole_and_in_order_over_a_bad_link) {
    fixture_client *client;
    fixture *self = start(BAD_LINK, &client);
    uint8_t *bytes = random_bytes(MIB);

    size_t sent = 0;
    uint32_t count = 0;
    for (size_t size = 0; size < 2500; size += size < 130 ? 1 : 7, count++) {
        tw_connection_send_message(client->at_server.connection, bytes + sent, size);
        sent += size;
        if (count % 8 == 0) fixture_run(self, FIXTURE_STEP_MS);
    }
    fixture_run(self, 15000);

    assert_int_equal(client->self.messages, count);
    assert_int_equal(client->self.received.size, sent);
    assert_memory_equal(client->self.received.data, bytes, sent);
    free(bytes);
    fixture_stop(self);
}

TEST(a_queue_that_never_empties_keeps_its_messages_intact) {
    fixture_client *client;
    fixture *self = start((tw_conditions){0}, &client);
    uint8_t *bytes = random_bytes(200 * 3000);
    for (size_t i = 0; i < 200; i++) {
        tw_connection_send_message(client->self.connection, bytes + i * 3000, 3000);
        fixture_run(self, FIXTURE_STEP_MS);
    }
    assert_true(tw_connection_get_stats(client->self.connection).queued_bytes > 0);
    fixture_run(self, 2000);

    assert_int_equal(client->at_server.received.size, 200 * 3000);
    assert_memory_equal(client->at_server.received.data, bytes, 200 * 3000);
    free(bytes);
    fixture_stop(self);
}

TEST(a_loading_client_gets_a_mebibyte_over_a_lossy_link_and_may_stall_for_30_s) {
    fixture_client *client;
    fixture *self = start(BAD_LINK, &client);
    uint8_t *level = random_bytes(MIB);
    tw_shared_message *shared = tw_shared_message_create(NULL, level, MIB);
    tw_connection_set_loading(client->at_server.connection, true);
    tw_connection_send_shared(client->at_server.connection, shared);
    tw_shared_message_release(shared);

    fixture_run(self, 2000);
    assert_in_range(tw_connection_get_stats(client->self.connection).arriving_bytes, 1, MIB - 1);
    assert_in_range(tw_connection_get_stats(client->at_server.connection).queued_bytes, 1, MIB - 1);
    client->stalled = true;
    fixture_run(self, 30000);
    client->stalled = false;
    fixture_run(self, 15000);

    assert_admitted(client);
    assert_int_equal(client->self.received.size, MIB);
    assert_memory_equal(client->self.received.data, level, MIB);
    uint64_t round_trip_ns = tw_connection_get_stats(client->at_server.connection).round_trip_ns;
    assert_in_range(round_trip_ns / TW_MILLISECOND, 250, 360);
    free(level);
    fixture_stop(self);
}

TEST(a_cancelled_message_never_arrives_and_disturbs_no_other) {
    enum { SIZE = 200000 };
    uint8_t *bytes = random_bytes(SIZE);
    tw_shared_message *first = tw_shared_message_create(NULL, bytes, SIZE);
    tw_shared_message *second = tw_shared_message_create(NULL, bytes, SIZE);
    for (uint32_t wait_ms = 0; wait_ms <= 100; wait_ms += 50) {
        fixture_client *client;
        fixture *self = start((tw_conditions){.latency_ms = 40}, &client);
        tw_connection *connection = client->at_server.connection;
        tw_connection_send_message(connection, "a", 1);
        tw_connection_send_shared(connection, first);
        tw_connection_send_message(connection, "b", 1);
        tw_connection_send_shared(connection, second);
        tw_connection_send_message(connection, bytes, 5000);
        fixture_run(self, wait_ms);

        tw_connection_cancel_shared(connection, second);
        tw_connection_cancel_shared(connection, first);
        tw_connection_cancel_shared(connection, first);
        assert_int_equal(tw_connection_get_stats(connection).queued_bytes, 5001 + !wait_ms);
        fixture_run(self, 1000);
        assert_admitted(client);
        assert_int_equal(client->self.messages, 3);
        assert_int_equal(client->self.received.size, 5002);
        assert_memory_equal(client->self.received.data, "ab", 2);
        assert_memory_equal(client->self.received.data + 2, bytes, 5000);
        fixture_stop(self);
    }
    tw_shared_message_release(first);
    tw_shared_message_release(second);
    free(bytes);
}

TEST(either_end_may_lack_aes) {
    for (int lacking = 0; lacking < 4; lacking++) {
        fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
        fixture_client *client = fixture_connect(self, NULL, (tw_connect_desc){0});
        if (lacking & 1) self->listener->ciphers = 0;
        if (lacking & 2) client->endpoint->ciphers = 0;
        fixture_await_login(self, client);
        tw_connection_send_datagram(client->self.connection, 0, "up", 2);
        tw_connection_send_datagram(client->at_server.connection, 0, "down", 4);
        fixture_run(self, 100);

        assert_true(client->self.datagrams == 1 && client->at_server.datagrams == 1);
        assert_int_equal(client->self.connection->session.tx.gcm != NULL,
                         !lacking && crypto_aead_aes256gcm_is_available());
        fixture_stop(self);
    }
}

TEST(messages_leave_at_the_stated_pace) {
    fixture *self = fixture_start((tw_listen_desc){.limits.reliable_bytes_per_second = 50000},
                                  (tw_network_desc){0});
    fixture_client *client = fixture_join(self, NULL, (tw_credentials){0});
    uint8_t *bytes = random_bytes(MIB / 2);
    tw_connection_send_message(client->at_server.connection, bytes, MIB / 2);
    fixture_run(self, 4000);

    assert_in_range(tw_connection_get_stats(client->self.connection).arriving_bytes, 190000,
                    205000);
    free(bytes);
    fixture_stop(self);
}

TEST(both_ends_measure_the_rtt_and_the_loss_each_way) {
    fixture_client *client;
    fixture *self = start((tw_conditions){.latency_ms = 200}, &client);
    assert_int_equal(tw_connection_get_stats(client->self.connection).round_trip_ns,
                     200 * TW_MILLISECOND);

    tw_conditions lossy = {.latency_ms = 200, .loss_percent = 20};
    assert_ok(tw_transport_set_conditions(client->transport, NULL, &lossy, NULL));
    for (int step = 0; step < 300; step++) {
        for (int i = 0; i < 5; i++)
            tw_connection_send_datagram(client->at_server.connection, 0, "", 0);
        fixture_run(self, FIXTURE_STEP_MS);
    }

    tw_connection_stats server = tw_connection_get_stats(client->at_server.connection);
    assert_int_equal(server.round_trip_ns, 200 * TW_MILLISECOND);
    assert_float_equal(server.loss_out, 0.2, 0.05);
    assert_float_equal(server.loss_in, 0, 0.001);
    assert_float_equal(tw_connection_get_stats(client->self.connection).loss_in, 0.2, 0.05);
    fixture_stop(self);
}

TEST(a_stall_does_not_pass_for_a_long_rtt) {
    for (uint32_t stall_ms = 1000; stall_ms < 10000; stall_ms *= 3) {
        fixture_client *client;
        fixture *self = start((tw_conditions){.latency_ms = 200}, &client);
        fixture_run(self, 1000);
        client->stalled = true;
        fixture_run(self, stall_ms);
        client->stalled = false;
        fixture_run(self, 100);

        uint64_t round_trip_ns = tw_connection_get_stats(client->self.connection).round_trip_ns;
        assert_in_range(round_trip_ns / TW_MILLISECOND, 200, 290);
        fixture_stop(self);
    }
}

TEST(a_quiet_connection_stays_up_and_a_silent_one_times_out_on_both_ends) {
    fixture_client *client;
    fixture *self = start((tw_conditions){0}, &client);
    fixture_run(self, 30000);
    fixture_blackout(client, true);
    fixture_run(self, 9000);
    assert_admitted(client);

    fixture_run(self, 1500);
    assert_ended(client->self, TW_REASON_TIMEOUT);
    assert_contains(client->self.ending.message, "nothing came from the server for 10 s");
    assert_ended(client->at_server, TW_REASON_TIMEOUT);
    fixture_stop(self);
}

TEST(a_client_that_stalls_while_playing_learns_why_it_was_dropped) {
    fixture_client *client;
    fixture *self = start((tw_conditions){0}, &client);
    client->stalled = true;
    fixture_run(self, 30000);
    client->stalled = false;
    fixture_run(self, 100);

    assert_true(client->self.ending.by_peer);
    assert_contains(client->self.ending.message, "nothing came from the client");
    fixture_stop(self);
}

TEST(with_no_server_a_client_gives_up_after_five_seconds) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    self->listener_stalled = true;
    fixture_client *client = fixture_join(self, NULL, (tw_credentials){0});

    assert_string_equal(client->self.ending.message, "no server answered at memory within 5 s");
    assert_true(tw_endpoint_idle(client->endpoint));
    fixture_stop(self);
}

TEST(a_reason_arrives_after_the_last_message_whatever_is_lost) {
    for (uint64_t seed = 0; seed < 30; seed++) {
        tw_conditions link = {.latency_ms = 40, .jitter_ms = 30, .loss_percent = 25};
        fixture *self =
            fixture_start((tw_listen_desc){0}, (tw_network_desc){.seed = seed, .conditions = link});
        fixture_client *client = fixture_join(self, NULL, (tw_credentials){0});
        tw_connection_send_message(client->at_server.connection, "last", 4);
        tw_connection_close(client->at_server.connection, TW_REASON_KICKED, "be \x1b[1mnice");
        fixture_run(self, 2500);

        assert_int_equal(client->self.messages, 1);
        assert_ended(client->self, TW_REASON_KICKED);
        assert_true(client->self.ending.by_peer);
        assert_string_equal(client->self.ending.message, "be \\x1b[1mnice");
        assert_ended(client->at_server, TW_REASON_KICKED);
        assert_false(client->at_server.ending.by_peer);
        assert_true(tw_endpoint_idle(self->listener));
        fixture_stop(self);
    }
}

TEST(destroying_either_end_tells_the_other) {
    fixture_client *leaver;
    fixture *self = start((tw_conditions){.latency_ms = 100}, &leaver);
    fixture_client *stayer = fixture_join(self, NULL, (tw_credentials){0});

    tw_connection_send_message(leaver->self.connection, "bye", 3);
    tw_endpoint_destroy(leaver->endpoint);
    leaver->endpoint = NULL;
    fixture_run(self, 200);
    assert_int_equal(leaver->at_server.messages, 1);
    assert_ended(leaver->at_server, TW_REASON_LEFT);

    tw_endpoint_destroy(self->listener);
    self->listener = NULL;
    fixture_run(self, 200);
    assert_ended(stayer->self, TW_REASON_SHUTDOWN);
    fixture_stop(self);
}

TEST(a_transport_that_disconnects_is_a_lost_connection) {
    fixture_client *client;
    fixture *self = start((tw_conditions){0}, &client);
    client->stalled = true;
    client->transport->close(client->transport, 0);
    fixture_run(self, 100);
    assert_ended(client->at_server, TW_REASON_LOST);
    fixture_stop(self);
}

TEST(an_mtu_black_hole_is_named_and_works_with_a_lower_size) {
    tw_conditions narrow = {.latency_ms = 100, .drop_above_bytes = 900};
    for (uint32_t payload = 900; payload <= 901; payload++) {
        fixture *self = fixture_start(
            (tw_listen_desc){0}, (tw_network_desc){.conditions = narrow, .max_payload = payload});
        fixture_client *client = fixture_join(self, NULL, (tw_credentials){0});
        static const uint8_t level[5000];
        tw_connection_send_message(client->at_server.connection, level, sizeof level);
        fixture_run(self, 9000);

        tw_reason expected = payload == 900 ? TW_REASON_NONE : TW_REASON_NARROW_PATH;
        assert_ended(client->self, expected);
        assert_ended(client->at_server, expected);
        assert_int_equal(client->self.messages, payload == 900);
        fixture_stop(self);
    }
}

TEST(one_listener_serves_several_transports) {
    fixture_client *first;
    fixture *self = start((tw_conditions){0}, &first);
    tw_network *other;
    tw_transport *listening, *connecting;
    assert_ok(tw_network_create(&(tw_network_desc){.max_payload = 600}, &other, NULL));
    assert_ok(tw_network_listen(other, &listening, NULL));
    assert_ok(tw_network_connect(other, NULL, &connecting, NULL));
    tw_network_destroy(other);
    assert_ok(tw_endpoint_add(self->listener, listening, NULL));

    fixture_client *second =
        fixture_connect(self, NULL, (tw_connect_desc){.transport = connecting});
    fixture_await_login(self, second);
    tw_connection_send_datagram(second->at_server.connection, 0, "x", 1);
    fixture_run(self, 100);
    assert_int_equal(second->at_server.info.max_datagram, 600 - TW_SEAL_OVERHEAD);
    assert_int_equal(first->self.datagrams, 0);
    assert_int_equal(second->self.datagrams, 1);
    fixture_stop(self);
    tw_transport_destroy(listening);
}

enum { SEALED_CLIENTS = 8, SEALED_SIZE = 600 };

typedef struct sealing {
    fixture *fixture;
    uint8_t packets[SEALED_CLIENTS][SEALED_SIZE + TW_SEAL_OVERHEAD];
} sealing;

static void seal_one(void *context, uint32_t index) {
    sealing *work = context;
    tw_connection *connection = work->fixture->clients[index].at_server.connection;
    tw_connection_seal(connection, 1, work->packets[index], SEALED_SIZE);
    tw_connection_send_message(connection, "event", 5);
}

TEST(workers_seal_and_a_steady_round_allocates_nothing) {
    test_heap heap = {0};
    sealing work = {.fixture = fixture_start((tw_listen_desc){.allocator = heap_allocator(&heap)},
                                             (tw_network_desc){0})};
    size_t empty_bytes = heap.live_bytes;
    for (int i = 0; i < SEALED_CLIENTS; i++) fixture_join(work.fixture, NULL, (tw_credentials){0});
    tw_jobs jobs;
    assert_ok(tw_jobs_start(3, NULL, &jobs, NULL));

    size_t allocations = heap.allocations;
    for (int round = 0; round < 50; round++) {
        jobs.run(jobs.user, seal_one, &work, SEALED_CLIENTS);
        for (int i = 0; i < SEALED_CLIENTS; i++) {
            tw_connection_send_sealed(work.fixture->clients[i].at_server.connection,
                                      work.packets[i], sizeof work.packets[i]);
        }
        fixture_run(work.fixture, FIXTURE_STEP_MS);
    }

    assert_int_equal(heap.allocations, allocations);
    assert_in_range((heap.live_bytes - empty_bytes) / SEALED_CLIENTS, 1,
                    1536 + 2 * sizeof(tw_gcm_key));
    for (int i = 0; i < SEALED_CLIENTS; i++) {
        assert_int_equal(work.fixture->clients[i].self.datagrams, 50);
        assert_int_equal(work.fixture->clients[i].self.messages, 50);
    }
    tw_jobs_stop(&jobs);
    fixture_stop(work.fixture);
}

enum { OPENED_EACH = 100, OPENED_SIZE = 1000, BETWEEN_MESSAGES = 45 };

/* Numbers its packets. Each genuine datagram has a false one beside it. */
static void send_numbered(const fixture_client *client) {
    for (uint32_t number = 0; number < OPENED_EACH; number++) {
        uint8_t payload[OPENED_SIZE] = {(uint8_t)number}, forged[40] = {(uint8_t)number};
        if (number % BETWEEN_MESSAGES == BETWEEN_MESSAGES - 1) {
            tw_connection_send_message(client->self.connection, payload, 1);
            tw_endpoint_flush(client->endpoint);
            continue;
        }
        tw_connection_send_datagram(client->self.connection, 1, payload, sizeof payload);
        assert_ok(client->transport->send(client->transport, 0, TW_DELIVERY_DATAGRAM, forged,
                                          sizeof forged));
    }
    tw_endpoint_flush(client->endpoint);
}

TEST(workers_open_datagrams_and_nothing_overtakes_them) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    for (int i = 0; i < SEALED_CLIENTS; i++) fixture_join(self, NULL, (tw_credentials){0});
    tw_jobs jobs;
    assert_ok(tw_jobs_start(3, NULL, &jobs, NULL));
    for (int i = 0; i < SEALED_CLIENTS; i++) send_numbered(&self->clients[i]);

    uint32_t next[SEALED_CLIENTS] = {0};
    tw_endpoint_update(self->listener, self->now_ns);
    for (tw_channel_event event; tw_endpoint_poll_on_jobs(self->listener, &jobs, &event);) {
        int i = 0;
        while (self->clients[i].at_server.connection != event.connection) i++;
        bool is_message = next[i] % BETWEEN_MESSAGES == BETWEEN_MESSAGES - 1;
        assert_int_equal(event.kind, is_message ? TW_CHANNEL_MESSAGE : TW_CHANNEL_DATAGRAM);
        assert_int_equal(event.size, is_message ? 1 : OPENED_SIZE);
        assert_int_equal(event.data[0], next[i]++);
    }
    for (int i = 0; i < SEALED_CLIENTS; i++) {
        assert_int_equal(next[i], OPENED_EACH);
        tw_connection_stats stats = tw_connection_get_stats(self->clients[i].at_server.connection);
        assert_int_equal(stats.traffic.packets_rejected,
                         OPENED_EACH - OPENED_EACH / BETWEEN_MESSAGES);
    }
    tw_jobs_stop(&jobs);
    fixture_stop(self);
}

/* Echoes, and counts what came back or ended. */
static void echo_round(tw_endpoint *endpoint, uint64_t now_ns, uint32_t *echoes) {
    static const uint8_t long_message[3000];
    tw_channel_event event;
    tw_endpoint_update(endpoint, now_ns);
    while (tw_endpoint_poll(endpoint, &event)) {
        if (event.kind == TW_CHANNEL_HELLO) tw_connection_admit(event.connection, NULL);
        if (event.kind == TW_CHANNEL_MESSAGE) ++*echoes;
        if (event.kind == TW_CHANNEL_MESSAGE || event.kind == TW_CHANNEL_ADMITTED) {
            tw_connection_send_message(event.connection, long_message, sizeof long_message);
        }
    }
    tw_endpoint_flush(endpoint);
}

static tw_result echo_session(tw_allocator allocator, void *context) {
    (void)context;
    tw_network *network;
    tw_transport *listening, *connecting;
    assert_ok(tw_network_create(&(tw_network_desc){0}, &network, NULL));
    assert_ok(tw_network_listen(network, &listening, NULL));
    assert_ok(tw_network_connect(network, NULL, &connecting, NULL));

    tw_endpoint *server = NULL, *client = NULL;
    tw_connect_desc dial = {.transport = connecting, .allocator = allocator};
    tw_result result = tw_endpoint_listen(&(tw_listen_desc){.allocator = allocator}, &server, NULL);
    if (result == TW_OK) result = tw_endpoint_add(server, listening, NULL);
    if (result == TW_OK) result = tw_endpoint_ban(server, &(tw_ban_desc){.player = 1}, NULL);
    if (result == TW_OK) result = tw_endpoint_connect(&dial, &client, NULL);

    uint32_t echoes = 0;
    for (uint64_t step = 0; step < 12 && result == TW_OK; step++) {
        echo_round(server, step * TW_SECOND / 10, &echoes);
        echo_round(client, step * TW_SECOND / 10, &echoes);
    }
    if (result == TW_OK && tw_endpoint_idle(client)) result = TW_ERR_MEMORY;
    if (result == TW_OK) assert_true(echoes > 4);

    tw_endpoint_destroy(client);
    tw_endpoint_destroy(server);
    tw_transport_destroy(connecting);
    tw_transport_destroy(listening);
    tw_network_destroy(network);
    return result;
}

TEST(any_failed_allocation_ends_the_connection_and_leaks_nothing) {
    fail_each_allocation(echo_session, NULL);
}

TEST(every_reason_has_a_name_of_its_own) {
    for (int a = 0; a <= TW_REASON_COUNT; a++) {
        for (int b = 0; b < a; b++) {
            assert_string_not_equal(tw_reason_name((tw_reason)a), tw_reason_name((tw_reason)b));
        }
    }
    assert_string_equal(tw_reason_name((tw_reason)TW_REASON_COUNT), "unknown");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(datagrams_come_at_most_once_with_their_tag),
        cmocka_unit_test(a_datagram_may_fill_the_payload_but_no_more),
        cmocka_unit_test(messages_of_every_size_come_whole_and_in_order_over_a_bad_link),
        cmocka_unit_test(a_queue_that_never_empties_keeps_its_messages_intact),
        cmocka_unit_test(a_loading_client_gets_a_mebibyte_over_a_lossy_link_and_may_stall_for_30_s),
        cmocka_unit_test(a_cancelled_message_never_arrives_and_disturbs_no_other),
        cmocka_unit_test(either_end_may_lack_aes),
        cmocka_unit_test(messages_leave_at_the_stated_pace),
        cmocka_unit_test(both_ends_measure_the_rtt_and_the_loss_each_way),
        cmocka_unit_test(a_stall_does_not_pass_for_a_long_rtt),
        cmocka_unit_test(a_quiet_connection_stays_up_and_a_silent_one_times_out_on_both_ends),
        cmocka_unit_test(a_client_that_stalls_while_playing_learns_why_it_was_dropped),
        cmocka_unit_test(with_no_server_a_client_gives_up_after_five_seconds),
        cmocka_unit_test(a_reason_arrives_after_the_last_message_whatever_is_lost),
        cmocka_unit_test(destroying_either_end_tells_the_other),
        cmocka_unit_test(a_transport_that_disconnects_is_a_lost_connection),
        cmocka_unit_test(an_mtu_black_hole_is_named_and_works_with_a_lower_size),
        cmocka_unit_test(one_listener_serves_several_transports),
        cmocka_unit_test(workers_seal_and_a_steady_round_allocates_nothing),
        cmocka_unit_test(workers_open_datagrams_and_nothing_overtakes_them),
        cmocka_unit_test(any_failed_allocation_ends_the_connection_and_leaks_nothing),
        cmocka_unit_test(every_reason_has_a_name_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
