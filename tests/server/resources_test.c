/* The server's memory, its threads and its counters. */
#include "raw_peer.h"

static const tw_conditions clean = {0};

/* Bodies wander, a few come and go, and events fly. */
static void churn(server_fixture *f, uint64_t *random) {
    tw_query all = tw_query_begin(f->world, &(tw_query_desc){.all = {YARD_BODY}});
    while (tw_query_next(&all)) {
        tw_vec2 *at = &yard_body_of(&all)->at;
        at->y = fmodf(at->y + (float)tw_random_below(random, 4), 300);
        if (tw_entity_owner(f->world, all.entity) || tw_random_below(random, 200) != 0) continue;

        tw_vec2 place = *at;
        assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_viewers(all.entity, 0)));
        assert_ok(yard_spark_emit(f->world, (yard_spark){0}, tw_to_everyone()));
        assert_ok(tw_entity_destroy(f->world, all.entity));
        spawn_body(f->world, place.x, place.y);
    }
}

static server_fixture *start_crowd(tw_server_desc desc, uint32_t clients) {
    desc.interest.radius = 100;
    server_fixture *f = fixture_start(desc, (tw_conditions){.latency_ms = 80, .loss_percent = 2});
    for (int i = 0; i < 300; i++) spawn_body(f->world, (float)i, (float)(i * 7 % 300));
    for (uint32_t i = 0; i < clients; i++) {
        test_client *c = fixture_join(f, (tw_client_desc){0});
        spawn_avatar(f, c, 30 * (float)i, 0);
        assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, NULL));
    }
    return f;
}

static void run_crowd(server_fixture *f, uint32_t ticks) {
    uint64_t random = 1;
    for (uint32_t i = 0; i < ticks; i++) {
        churn(f, &random);
        fixture_run(f, 1);
    }
}

TEST(threads_send_the_same_snapshots) {
    tw_jobs jobs;
    assert_ok(tw_jobs_start(3, NULL, &jobs, NULL));
    server_fixture *alone = start_crowd((tw_server_desc){0}, 7);
    server_fixture *shared = start_crowd((tw_server_desc){.jobs = jobs}, 7);
    run_crowd(alone, 2 * SECOND);
    run_crowd(shared, 2 * SECOND);

    for (uint32_t i = 0; i < 7; i++) {
        const test_client *a = &alone->clients[i], *b = &shared->clients[i];
        assert_true(a->event_count > 0 && a->event_count == b->event_count);
        assert_int_equal(stats_of(alone, a).snapshot_bytes, stats_of(shared, b).snapshot_bytes);
        assert_int_equal(tw_world_hash(mirror_of(a)), tw_world_hash(mirror_of(b)));
    }
    fixture_destroy(alone);
    fixture_destroy(shared);
    tw_jobs_stop(&jobs);
}

TEST(a_steady_tick_allocates_nothing) {
    test_heap heap = {0};
    server_fixture *f = start_crowd((tw_server_desc){.allocator = heap_allocator(&heap)}, 4);
    run_crowd(f, 20 * SECOND);

    uint64_t random = 2;
    uint32_t allocating_ticks = 0;
    for (int i = 0; i < 10 * SECOND; i++) {
        size_t before = heap.allocations;
        churn(f, &random);
        fixture_run(f, 1);
        allocating_ticks += heap.allocations != before;
    }
    /* A review of the code set allocates, as does a buffer that meets a new peak. */
    assert_in_range(allocating_ticks, 0, 6);
    fixture_destroy(f);
    assert_int_equal(heap.live_blocks, 0);
}

TEST(memory_stays_level_at_a_lower_send_rate) {
    test_heap heap = {0};
    server_fixture *f =
        start_crowd((tw_server_desc){.allocator = heap_allocator(&heap), .send_rate = 20}, 4);
    run_crowd(f, 12 * SECOND);
    size_t before = heap.live_bytes;
    run_crowd(f, 15 * SECOND);
    assert_in_range(heap.live_bytes, 0, before + (64 << 10));
    fixture_destroy(f);
}

TEST(a_client_that_stops_acknowledging_cannot_grow_the_servers_memory) {
    test_heap heap = {0};
    server_fixture *f = start_crowd((tw_server_desc){.allocator = heap_allocator(&heap)}, 1);
    run_crowd(f, 5 * SECOND);
    size_t before = heap.live_bytes;

    raw_peer *r = raw_peer_join(f);
    uint64_t random = 1;
    for (int i = 0; i < 30 * SECOND && r->connection; i++) {
        churn(f, &random);
        raw_peer_run(r, f, 1);
        assert_true(heap.live_bytes < before + (256 << 10));
    }
    assert_int_equal(r->ending.reason, TW_REASON_TIMEOUT);
    assert_contains(r->ending.message, "stopped acknowledging");
    assert_int_equal(f->clients[0].endings, 0);
    raw_peer_destroy(r);
    fixture_destroy(f);
}

TEST(a_client_that_takes_no_events_is_dropped_before_they_pile_up) {
    test_heap heap = {0};
    tw_server_desc desc = {.allocator = heap_allocator(&heap), .limits.max_queued_bytes = 64 << 10};
    server_fixture *f = fixture_start(desc, clean);
    client_set_link(fixture_join(f, (tw_client_desc){0}), (tw_conditions){.loss_percent = 100});

    size_t before = 0; /* with the room for one tick's events */
    for (int i = 0; i < 9 * SECOND; i++) {
        for (int k = 0; k < 200; k++)
            assert_ok(yard_chat_emit(f->world, (yard_chat){"hello"}, tw_to_everyone()));
        fixture_run(f, 1);
        if (i == 0) before = heap.peak_bytes;
    }
    assert_int_equal(f->last_ending.reason, TW_REASON_BACKLOG);
    assert_true(heap.peak_bytes < before + (256 << 10));
    fixture_destroy(f);
}

static void run_checked(server_fixture *f, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        tw_result result = tw_server_tick(f->server, f->now_ns += TICK_NS, NULL);
        assert_true(result == TW_OK || result == TW_ERR_MEMORY);
        client_update(&f->clients[0], f->now_ns);
    }
}

static void play_briefly(server_fixture *f) {
    test_client *c = fixture_connect(f, (tw_client_desc){.schema = &yard_schema});
    tw_entity body = spawn_body(f->world, 1, 1);
    tw_server_set_visibility(f->server, body, &(tw_visibility){.seen = TW_SEEN_ALWAYS}, NULL);
    run_checked(f, 8);

    tw_client_send(c->client, YARD_CHAT, NULL, NULL);
    assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_viewers(body, 0)));
    assert_ok(yard_spark_emit(f->world, (yard_spark){0}, tw_to_everyone()));
    run_checked(f, 2);

    tw_server_set_world(f->server, f->world, "next", 4, NULL);
    spawn_noise(f->world, 300);
    run_checked(f, 8);

    /* Whatever failed, the client is either right or gone. */
    assert_true(c->endings == 1 || mirror_is_right(f, c));
}

static tw_result attempt_a_match(tw_allocator allocator, void *context) {
    (void)context;
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    tw_server_destroy(f->server);
    tw_server_desc desc = {f->world, f->schedule, f, .interest.radius = 9, .allocator = allocator};
    tw_result result = tw_server_create(&desc, &f->server, NULL);
    if (result == TW_OK) result = tw_server_listen(f->server, f->listener, NULL);
    if (result == TW_OK) play_briefly(f);
    fixture_destroy(f);
    return result;
}

TEST(each_failed_allocation_is_an_error_or_drops_a_client_and_leaks_nothing) {
    fail_each_allocation(attempt_a_match, NULL);
}

static tw_result try_to_create(tw_server_desc desc, tw_error *err) {
    tw_server *server;
    tw_result result = tw_server_create(&desc, &server, err);
    assert_null(server);
    return result;
}

TEST(a_descriptor_that_makes_no_sense_is_refused) {
    tw_world *world = new_world();
    assert_int_equal(try_to_create((tw_server_desc){0}, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(try_to_create((tw_server_desc){world, .tick_rate = 1001}, NULL),
                     TW_ERR_ARGUMENT);
    assert_int_equal(try_to_create((tw_server_desc){world, .datagram_size = 10}, NULL),
                     TW_ERR_ARGUMENT);
    assert_int_equal(try_to_create((tw_server_desc){world, .interest.radius = NAN}, NULL),
                     TW_ERR_ARGUMENT);
    tw_world_destroy(world);

    const char *too_large[] = {"component Huge { u32 words[40000] }", "input Huge { u8 keys[96] }"};
    for (size_t i = 0; i < 2; i++) {
        tw_schema *schema;
        tw_error err;
        assert_ok(tw_schema_parse(too_large[i], strlen(too_large[i]), "test", NULL, &schema, NULL));
        assert_ok(tw_world_create(&(tw_world_desc){.schema = schema}, &world, NULL));
        assert_int_equal(try_to_create((tw_server_desc){.world = world}, &err), TW_ERR_LIMIT);
        assert_contains(err.message, "Huge");
        tw_world_destroy(world);
        tw_schema_destroy(schema);
    }
}

TEST(clamped_values_are_counted_and_logged_once_by_name) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_entity entity = tw_entity_create(f->world);
    assert_ok(yard_health_set(f->world, entity, (yard_health){5000}));
    assert_ok(yard_kill_emit(f->world, (yard_kill){.number = 2000}, tw_to_everyone()));
    fixture_run(f, 3 * SECOND);
    assert_int_equal(yard_health_get(mirror_of(c), entity)->hp, 1000);
    assert_int_equal(c->events[0].number, 1000);

    uint32_t cursor = 0;
    tw_clamped_field clamp;
    assert_true(tw_server_next_clamp(f->server, &cursor, &clamp));
    assert_true(strcmp(clamp.type, "Health") == 0 && strcmp(clamp.field, "hp") == 0);
    assert_true(tw_server_next_clamp(f->server, &cursor, &clamp));
    assert_true(strcmp(clamp.type, "Kill") == 0 && clamp.count == 1);
    assert_false(tw_server_next_clamp(f->server, &cursor, &clamp));
    assert_int_equal(tw_server_get_stats(f->server).values_clamped, 2);
    assert_contains(f->log.text, "Health.hp");
    assert_lacks(strstr(f->log.text, "Health.hp") + 1, "Health.hp");
    fixture_destroy(f);
}

static uint64_t count_readings(void) {
    static uint64_t readings;
    return ++readings;
}

TEST(both_ends_count_the_same_connection_alike) {
    tw_conditions link = {.latency_ms = 200, .loss_percent = 10};
    server_fixture *f = fixture_start((tw_server_desc){.clock = count_readings}, link);
    spawn_noise(f->world, 10);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    uint64_t random = 1;
    for (int i = 0; i < 20 * SECOND; i++) {
        randomize_noise(f->world, &random);
        fixture_run(f, 1);
    }

    tw_player_stats here = stats_of(f, c);
    tw_client_stats there = tw_client_get_stats(c->client);
    assert_in_range(here.round_trip_ns / TW_MILLISECOND, 195, 240);
    assert_in_range(there.round_trip_ns / TW_MILLISECOND, 195, 240);
    assert_true(here.loss > 0.04 && here.loss < 0.2 && there.loss > 0.04 && there.loss < 0.2);
    assert_in_range(there.bytes_received, here.bytes_sent * 0.85, here.bytes_sent * 0.95);
    assert_in_range(there.entities_received, here.entities_sent * 0.85, here.entities_sent * 0.95);
    assert_true(here.entities_visible == 10 && here.entities_put_off == 0);
    assert_true(tw_server_profile(f->server)->field_bits > 8 * here.snapshot_bytes * 0.8);

    assert_ok(tw_server_kick(f->server, player_of(c), NULL, NULL));
    tw_server_stats total = tw_server_get_stats(f->server);
    assert_int_equal(total.snapshot_bytes, here.snapshot_bytes);
    assert_int_equal(total.entities_visible, 10 * total.snapshots);
    for (tw_phase phase = 0; phase < TW_MAX_PHASES; phase++)
        assert_int_equal(total.phase_ns[phase] >= total.ticks, tw_phase_name(phase) != NULL);
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_send_the_same_snapshots),
        cmocka_unit_test(a_steady_tick_allocates_nothing),
        cmocka_unit_test(memory_stays_level_at_a_lower_send_rate),
        cmocka_unit_test(a_client_that_stops_acknowledging_cannot_grow_the_servers_memory),
        cmocka_unit_test(a_client_that_takes_no_events_is_dropped_before_they_pile_up),
        cmocka_unit_test(each_failed_allocation_is_an_error_or_drops_a_client_and_leaks_nothing),
        cmocka_unit_test(a_descriptor_that_makes_no_sense_is_refused),
        cmocka_unit_test(clamped_values_are_counted_and_logged_once_by_name),
        cmocka_unit_test(both_ends_count_the_same_connection_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
