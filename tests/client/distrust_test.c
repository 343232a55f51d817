/* A client against a server that sends what it should not, or too much. */
#include "server/raw_peer.h"

typedef struct visit {
    tw_network *network;
    raw_peer *server;
    test_client c;
    test_heap heap;
    uint64_t now_ns;
} visit;

enum { MEMORY_LIMIT = 2 << 20 };

static void run(visit *v, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        raw_peer_update(v->server, v->now_ns += TICK_NS);
        client_update(&v->c, v->now_ns);
    }
}

static visit *start(const tw_schema *schema) {
    visit *v = calloc(1, sizeof *v);
    assert_non_null(v);
    assert_ok(tw_network_create(&(tw_network_desc){0}, &v->network, NULL));
    v->server = raw_peer_listen(v->network);
    assert_ok(tw_network_connect(v->network, NULL, &v->c.transport, NULL));
    tw_client_desc desc = {v->c.transport, schema, .memory_limit = MEMORY_LIMIT,
                           .allocator = heap_allocator(&v->heap)};
    assert_ok(tw_client_create(&desc, &v->c.client, NULL));
    run(v, 8);
    return v;
}

static visit *start_playing(void) {
    visit *v = start(&yard_schema);
    raw_peer_welcome(v->server);
    run(v, 3);
    assert_int_equal(tw_client_get_state(v->c.client), TW_CLIENT_PLAYING);
    return v;
}

static void expect_end(visit *v, tw_reason reason, const char *words) {
    run(v, 3 * SECOND);
    assert_int_equal(tw_client_ending(v->c.client)->reason, reason);
    assert_contains(tw_client_ending(v->c.client)->message, words);
    assert_true(v->heap.peak_bytes < MEMORY_LIMIT + (64 << 10));

    tw_client_destroy(v->c.client);
    assert_int_equal(v->heap.live_blocks, 0);
    tw_transport_destroy(v->c.transport);
    raw_peer_destroy(v->server);
    tw_network_destroy(v->network);
    free(v);
}

TEST(messages_out_of_turn_end_the_connection) {
    for (tw_message_kind kind = TW_MESSAGE_EVENTS; kind <= TW_MESSAGE_SEQUENCE; kind++) {
        if (kind == TW_MESSAGE_SCHEMA) continue;
        visit *v = start(&yard_schema);
        raw_peer_send_message(v->server, kind);
        expect_end(v, TW_REASON_PROTOCOL, "out of turn");
    }

    visit *v = start_playing();
    raw_peer_send_message(v->server, TW_MESSAGE_SCHEMA);
    expect_end(v, TW_REASON_PROTOCOL, "a second schema");
}

TEST(a_welcome_with_impossible_numbers_is_refused) {
    const tw_welcome welcomes[] = {
        {0, 60, 60, .window = 32}, {1, 0, 0, .window = 32},  {1, 5000, 60, .window = 32},
        {1, 60, 61, .window = 32}, {1, 60, 60, .window = 0}, {1, 60, 60, .window = 200},
    };
    for (size_t i = 0; i < sizeof welcomes / sizeof *welcomes; i++) {
        visit *v = start(NULL);
        tw_put_format(&v->server->buffer, "tag Dead");
        raw_peer_send_message(v->server, TW_MESSAGE_SCHEMA);
        tw_welcome_write(&v->server->buffer, &welcomes[i]);
        raw_peer_send_message(v->server, TW_MESSAGE_WELCOME);
        expect_end(v, TW_REASON_PROTOCOL, "malformed welcome");
    }
}

TEST(a_schema_that_is_malformed_or_huge_is_refused_within_the_limit) {
    visit *v = start(NULL);
    tw_put_format(&v->server->buffer, "component \x1b[2J");
    raw_peer_send_message(v->server, TW_MESSAGE_SCHEMA);
    expect_end(v, TW_REASON_PROTOCOL, "the server's schema:1:");

    v = start(NULL);
    for (int i = 0; i < 200; i++)
        tw_put_format(&v->server->buffer, "component C%d { u32 words[200] }\n", i);
    raw_peer_send_message(v->server, TW_MESSAGE_SCHEMA);
    expect_end(v, TW_REASON_TOO_LARGE, "limit of 2097152 bytes");

    /* Zstandard frames that claim 1 GiB, and 1,000 bytes that they do not hold. */
    static const char *const frames[] = {"\x28\xb5\x2f\xfd\xa0\x00\x00\x00\x40\x01\x00\x00",
                                         "\x28\xb5\x2f\xfd\xa0\xe8\x03\x00\x00\x01\x00\x00"};
    for (size_t i = 0; i < sizeof frames / sizeof *frames; i++) {
        v = start(NULL);
        tw_put_bytes(&v->server->buffer, frames[i], 12);
        raw_peer_send_message(v->server, TW_MESSAGE_LONG_SCHEMA);
        expect_end(v, TW_REASON_PROTOCOL, "a malformed schema");
    }
}

TEST(a_level_past_the_limit_is_refused_before_it_has_come) {
    visit *v = start_playing();
    memset(tw_buffer_extend(&v->server->buffer, 2 * MEMORY_LIMIT), 0, 2 * MEMORY_LIMIT);
    raw_peer_send_message(v->server, TW_MESSAGE_LEVEL);
    expect_end(v, TW_REASON_TOO_LARGE, "");
}

TEST(a_flood_of_events_is_refused_within_the_limit) {
    visit *v = start_playing();
    raw_peer *server = v->server;
    tw_wire_event wave = {tw_layout_part(server->layout, YARD_WAVE), .value = &(yard_wave){0}};
    tw_batch_head_write(&server->buffer, (tw_batch_head){0});
    for (int i = 0; i < 100000; i++)
        tw_wire_event_write(&server->codec, &server->buffer, &wave, NULL);
    raw_peer_send_message(server, TW_MESSAGE_EVENTS);
    expect_end(v, TW_REASON_TOO_LARGE, "limit");
}

TEST(malformed_events_and_codebooks_end_the_connection) {
    visit *v = start_playing();
    tw_put_bytes(&v->server->buffer, (uint8_t[]){0, 5, 100}, 3);
    raw_peer_send_datagram(v->server, TW_DATAGRAM_EVENTS);
    expect_end(v, TW_REASON_PROTOCOL, "event that is malformed");

    v = start_playing();
    tw_put_bytes(&v->server->buffer, (uint8_t[]){1, 2, 3, 4, 5}, 5);
    raw_peer_send_message(v->server, TW_MESSAGE_CODEBOOK);
    expect_end(v, TW_REASON_PROTOCOL, "codebook");
}

TEST(a_world_past_the_limit_is_left_within_it) {
    test_heap heap = {0};
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    tw_client_desc desc = {.memory_limit = MEMORY_LIMIT, .allocator = heap_allocator(&heap)};
    test_client *c = fixture_join(f, desc);
    for (uint32_t i = 0; i < 5000; i++)
        assert_ok(tw_entity_create_as(f->world, tw_entity_make(i * 64, 1)));

    assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_TOO_LARGE);
    assert_true(heap.peak_bytes < MEMORY_LIMIT + (64 << 10));
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_out_of_turn_end_the_connection),
        cmocka_unit_test(a_welcome_with_impossible_numbers_is_refused),
        cmocka_unit_test(a_schema_that_is_malformed_or_huge_is_refused_within_the_limit),
        cmocka_unit_test(a_level_past_the_limit_is_refused_before_it_has_come),
        cmocka_unit_test(a_flood_of_events_is_refused_within_the_limit),
        cmocka_unit_test(malformed_events_and_codebooks_end_the_connection),
        cmocka_unit_test(a_world_past_the_limit_is_left_within_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
