/* A client against a server that sends what it should not, or too much. */
#include "server/rogue.h"

typedef struct visit {
    tw_network *network;
    rogue *server;
    guest g;
    test_heap heap;
    uint64_t now_ns;
} visit;

enum { MEMORY_LIMIT = 2 << 20 };

static void run(visit *v, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        rogue_update(v->server, v->now_ns += TICK_NS);
        guest_update(&v->g, v->now_ns);
    }
}

static visit *start(const tw_schema *schema) {
    visit *v = calloc(1, sizeof *v);
    assert_non_null(v);
    assert_ok(tw_network_create(&(tw_network_desc){0}, &v->network, NULL));
    v->server = rogue_listen(v->network);
    assert_ok(tw_network_connect(v->network, NULL, &v->g.transport, NULL));
    tw_client_desc desc = {v->g.transport, schema, .memory_limit = MEMORY_LIMIT,
                           .allocator = heap_allocator(&v->heap)};
    assert_ok(tw_client_create(&desc, &v->g.client, NULL));
    run(v, 8);
    return v;
}

static visit *start_playing(void) {
    visit *v = start(&yard_schema);
    rogue_greet(v->server);
    run(v, 3);
    assert_int_equal(tw_client_get_state(v->g.client), TW_CLIENT_PLAYING);
    return v;
}

static void expect_end(visit *v, tw_reason reason, const char *words) {
    run(v, 3 * SECOND);
    assert_int_equal(tw_client_ending(v->g.client)->reason, reason);
    assert_contains(tw_client_ending(v->g.client)->message, words);
    assert_true(v->heap.peak_bytes < MEMORY_LIMIT + (64 << 10));

    tw_client_destroy(v->g.client);
    assert_int_equal(v->heap.live_blocks, 0);
    tw_transport_destroy(v->g.transport);
    rogue_destroy(v->server);
    tw_network_destroy(v->network);
    free(v);
}

TEST(messages_out_of_turn_end_the_connection) {
    for (tw_message_kind kind = TW_MESSAGE_EVENTS; kind <= TW_MESSAGE_READY; kind++) {
        if (kind == TW_MESSAGE_SCHEMA) continue;
        visit *v = start(&yard_schema);
        rogue_send_message(v->server, kind);
        expect_end(v, TW_REASON_PROTOCOL, "out of turn");
    }

    visit *v = start_playing();
    rogue_send_message(v->server, TW_MESSAGE_SCHEMA);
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
        rogue_send_message(v->server, TW_MESSAGE_SCHEMA);
        tw_welcome_write(&v->server->buffer, &welcomes[i]);
        rogue_send_message(v->server, TW_MESSAGE_WELCOME);
        expect_end(v, TW_REASON_PROTOCOL, "malformed welcome");
    }
}

TEST(a_schema_that_is_malformed_or_huge_is_refused_within_the_limit) {
    visit *v = start(NULL);
    tw_put_format(&v->server->buffer, "component \x1b[2J");
    rogue_send_message(v->server, TW_MESSAGE_SCHEMA);
    expect_end(v, TW_REASON_PROTOCOL, "the server's schema:1:");

    v = start(NULL);
    for (int i = 0; i < 200; i++)
        tw_put_format(&v->server->buffer, "component C%d { u32 words[200] }\n", i);
    rogue_send_message(v->server, TW_MESSAGE_SCHEMA);
    expect_end(v, TW_REASON_TOO_LARGE, "limit of 2097152 bytes");
}

TEST(a_level_past_the_limit_is_refused_before_it_has_come) {
    visit *v = start_playing();
    memset(tw_buffer_extend(&v->server->buffer, 2 * MEMORY_LIMIT), 0, 2 * MEMORY_LIMIT);
    rogue_send_message(v->server, TW_MESSAGE_LEVEL);
    expect_end(v, TW_REASON_TOO_LARGE, "");
}

TEST(a_flood_of_events_is_refused_within_the_limit) {
    visit *v = start_playing();
    rogue *server = v->server;
    tw_wire_event wave = {tw_layout_part(server->layout, YARD_WAVE), &(yard_wave){0}, 0};
    tw_batch_head_write(&server->buffer, (tw_batch_head){0});
    for (int i = 0; i < 100000; i++)
        tw_wire_event_write(&server->codec, &server->buffer, &wave, NULL);
    rogue_send_message(server, TW_MESSAGE_EVENTS);
    expect_end(v, TW_REASON_TOO_LARGE, "limit");
}

TEST(malformed_events_and_codebooks_end_the_connection) {
    visit *v = start_playing();
    tw_put_bytes(&v->server->buffer, (uint8_t[]){0, 5, 100}, 3);
    rogue_send_datagram(v->server, TW_DATAGRAM_EVENTS);
    expect_end(v, TW_REASON_PROTOCOL, "event that is malformed");

    v = start_playing();
    tw_put_bytes(&v->server->buffer, (uint8_t[]){1, 2, 3, 4, 5}, 5);
    rogue_send_message(v->server, TW_MESSAGE_CODEBOOK);
    expect_end(v, TW_REASON_PROTOCOL, "codebook");
}

TEST(a_world_past_the_limit_is_left_within_it) {
    test_heap heap = {0};
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    tw_client_desc desc = {.memory_limit = MEMORY_LIMIT, .allocator = heap_allocator(&heap)};
    guest *g = match_join(m, desc);
    for (uint32_t i = 0; i < 5000; i++)
        assert_ok(tw_entity_create_as(m->world, tw_entity_make(i * 64, 1)));

    assert_int_equal(match_run_until_ended(m, g)->reason, TW_REASON_TOO_LARGE);
    assert_true(heap.peak_bytes < MEMORY_LIMIT + (64 << 10));
    match_end(m);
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
