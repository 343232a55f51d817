/* The server's memory, its threads and its counters. */
#include "rogue.h"

static const tw_conditions clean = {0};

/* Bodies wander, a few come and go, and events fly. */
static void churn(match *m, uint64_t *random) {
    tw_query all = tw_query_begin(m->world, &(tw_query_desc){.all = {YARD_BODY}});
    while (tw_query_next(&all)) {
        tw_vec2 *at = &yard_body_of(&all)->at;
        at->y = fmodf(at->y + (float)tw_random_below(random, 4), 300);
        if (tw_entity_owner(m->world, all.entity) || tw_random_below(random, 200) != 0) continue;

        tw_vec2 place = *at;
        assert_ok(yard_kill_emit(m->world, (yard_kill){0}, tw_to_viewers(all.entity, 0)));
        assert_ok(yard_spark_emit(m->world, (yard_spark){0}, tw_to_everyone()));
        assert_ok(tw_entity_destroy(m->world, all.entity));
        spawn_body(m->world, place.x, place.y);
    }
}

static match *start_crowd(tw_server_desc desc, uint32_t guests) {
    desc.interest.radius = 100;
    match *m = match_start(desc, (tw_conditions){.latency_ms = 80, .loss_percent = 2});
    for (int i = 0; i < 300; i++) spawn_body(m->world, (float)i, (float)(i * 7 % 300));
    for (uint32_t i = 0; i < guests; i++) {
        guest *g = match_join(m, (tw_client_desc){0});
        spawn_avatar(m, g, 30 * (float)i, 0);
        assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, NULL));
    }
    return m;
}

static void run_crowd(match *m, uint32_t ticks) {
    uint64_t random = 1;
    for (uint32_t i = 0; i < ticks; i++) {
        churn(m, &random);
        match_run(m, 1);
    }
}

TEST(threads_send_the_same_snapshots) {
    tw_jobs jobs;
    assert_ok(tw_jobs_start(3, NULL, &jobs, NULL));
    match *alone = start_crowd((tw_server_desc){0}, 7);
    match *shared = start_crowd((tw_server_desc){.jobs = jobs}, 7);
    run_crowd(alone, 2 * SECOND);
    run_crowd(shared, 2 * SECOND);

    for (uint32_t i = 0; i < 7; i++) {
        const guest *a = &alone->guests[i], *b = &shared->guests[i];
        assert_true(a->heard_count > 0 && a->heard_count == b->heard_count);
        assert_int_equal(stats_of(alone, a).snapshot_bytes, stats_of(shared, b).snapshot_bytes);
        assert_int_equal(tw_world_hash(mirror_of(a)), tw_world_hash(mirror_of(b)));
    }
    match_end(alone);
    match_end(shared);
    tw_jobs_stop(&jobs);
}

TEST(a_steady_tick_allocates_nothing) {
    test_heap heap = {0};
    match *m = start_crowd((tw_server_desc){.allocator = heap_allocator(&heap)}, 4);
    run_crowd(m, 20 * SECOND);

    uint64_t random = 2;
    uint32_t allocating_ticks = 0;
    for (int i = 0; i < 10 * SECOND; i++) {
        size_t before = heap.allocations;
        churn(m, &random);
        match_run(m, 1);
        allocating_ticks += heap.allocations != before;
    }
    /* A review of the code set allocates, as does a buffer that meets a new peak. */
    assert_in_range(allocating_ticks, 0, 6);
    match_end(m);
    assert_int_equal(heap.live_blocks, 0);
}

TEST(a_client_that_stops_acknowledging_cannot_grow_the_servers_memory) {
    test_heap heap = {0};
    match *m = start_crowd((tw_server_desc){.allocator = heap_allocator(&heap)}, 1);
    run_crowd(m, 5 * SECOND);
    size_t before = heap.live_bytes;

    rogue *r = rogue_join(m);
    uint64_t random = 1;
    for (int i = 0; i < 30 * SECOND && r->connection; i++) {
        churn(m, &random);
        rogue_run(r, m, 1);
        assert_true(heap.live_bytes < before + (256 << 10));
    }
    assert_int_equal(r->ending.reason, TW_REASON_TIMEOUT);
    assert_contains(r->ending.message, "stopped acknowledging");
    assert_int_equal(m->guests[0].endings, 0);
    rogue_destroy(r);
    match_end(m);
}

TEST(a_client_that_takes_no_events_is_dropped_before_they_pile_up) {
    test_heap heap = {0};
    tw_server_desc desc = {.allocator = heap_allocator(&heap), .limits.max_queued_bytes = 64 << 10};
    match *m = match_start(desc, clean);
    guest_set_link(match_join(m, (tw_client_desc){0}), (tw_conditions){.loss_percent = 100});
    size_t before = heap.peak_bytes;

    for (int i = 0; i < 9 * SECOND; i++) {
        for (int k = 0; k < 10; k++)
            assert_ok(yard_chat_emit(m->world, (yard_chat){"hello"}, tw_to_everyone()));
        match_run(m, 1);
    }
    assert_int_equal(m->last_ending.reason, TW_REASON_BACKLOG);
    assert_true(heap.peak_bytes < before + (256 << 10));
    match_end(m);
}

static void run_checked(match *m, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        tw_result result = tw_server_tick(m->server, m->now_ns += TICK_NS, NULL);
        assert_true(result == TW_OK || result == TW_ERR_MEMORY);
        guest_update(&m->guests[0], m->now_ns);
    }
}

static void play_briefly(match *m) {
    guest *g = match_connect(m, (tw_client_desc){.schema = &yard_schema});
    tw_entity body = spawn_body(m->world, 1, 1);
    tw_server_set_visibility(m->server, body, &(tw_visibility){.seen = TW_SEEN_ALWAYS}, NULL);
    run_checked(m, 8);

    tw_client_send(g->client, YARD_CHAT, NULL, NULL);
    assert_ok(yard_kill_emit(m->world, (yard_kill){0}, tw_to_viewers(body, 0)));
    assert_ok(yard_spark_emit(m->world, (yard_spark){0}, tw_to_everyone()));
    run_checked(m, 2);

    tw_server_set_world(m->server, m->world, "next", 4, NULL);
    spawn_noise(m->world, 300);
    run_checked(m, 8);

    /* Whatever failed, the client is either right or gone. */
    assert_true(g->endings == 1 || mirror_is_right(m, g));
}

static tw_result attempt_a_match(tw_allocator allocator, void *context) {
    (void)context;
    match *m = match_start((tw_server_desc){0}, clean);
    tw_server_destroy(m->server);
    tw_server_desc desc = {m->world, m->schedule, m, .interest.radius = 9, .allocator = allocator};
    tw_result result = tw_server_create(&desc, &m->server, NULL);
    if (result == TW_OK) result = tw_server_listen(m->server, m->listener, NULL);
    if (result == TW_OK) play_briefly(m);
    match_end(m);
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

    const char *too_large[] = {"component Huge { u32 words[400] }", "input Huge { u8 keys[96] }"};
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
    match *m = match_start((tw_server_desc){0}, clean);
    guest *g = match_join(m, (tw_client_desc){0});
    tw_entity entity = tw_entity_create(m->world);
    assert_ok(yard_health_set(m->world, entity, (yard_health){5000}));
    assert_ok(yard_kill_emit(m->world, (yard_kill){.number = 2000}, tw_to_everyone()));
    match_run(m, 3 * SECOND);
    assert_int_equal(yard_health_get(mirror_of(g), entity)->hp, 1000);
    assert_int_equal(g->heard[0].number, 1000);

    uint32_t cursor = 0;
    tw_clamped_field clamp;
    assert_true(tw_server_next_clamp(m->server, &cursor, &clamp));
    assert_true(strcmp(clamp.type, "Health") == 0 && strcmp(clamp.field, "hp") == 0);
    assert_true(tw_server_next_clamp(m->server, &cursor, &clamp));
    assert_true(strcmp(clamp.type, "Kill") == 0 && clamp.count == 1);
    assert_false(tw_server_next_clamp(m->server, &cursor, &clamp));
    assert_int_equal(tw_server_get_stats(m->server).values_clamped, 2);
    assert_contains(m->log.text, "Health.hp");
    assert_lacks(strstr(m->log.text, "Health.hp") + 1, "Health.hp");
    match_end(m);
}

static uint64_t count_readings(void) {
    static uint64_t readings;
    return ++readings;
}

TEST(both_ends_count_the_same_connection_alike) {
    tw_conditions link = {.latency_ms = 200, .loss_percent = 10};
    match *m = match_start((tw_server_desc){.clock = count_readings}, link);
    spawn_noise(m->world, 10);
    guest *g = match_join(m, (tw_client_desc){0});
    uint64_t random = 1;
    for (int i = 0; i < 20 * SECOND; i++) {
        stir_noise(m->world, &random);
        match_run(m, 1);
    }

    tw_player_stats here = stats_of(m, g);
    tw_client_stats there = tw_client_get_stats(g->client);
    assert_in_range(here.round_trip_ns / TW_MILLISECOND, 195, 240);
    assert_in_range(there.round_trip_ns / TW_MILLISECOND, 195, 240);
    assert_true(here.loss > 0.04 && here.loss < 0.2 && there.loss > 0.04 && there.loss < 0.2);
    assert_in_range(there.bytes_received, here.bytes_sent * 0.85, here.bytes_sent * 0.95);
    assert_in_range(there.entities_received, here.entities_sent * 0.85, here.entities_sent * 0.95);
    assert_true(here.entities_visible == 10 && here.entities_put_off == 0);
    assert_true(tw_server_profile(m->server)->field_bits > 8 * here.snapshot_bytes * 0.8);

    assert_ok(tw_server_kick(m->server, player_of(g), NULL, NULL));
    tw_server_stats total = tw_server_get_stats(m->server);
    assert_int_equal(total.snapshot_bytes, here.snapshot_bytes);
    assert_int_equal(total.entities_visible, 10 * total.snapshots);
    for (tw_phase phase = 0; phase < TW_MAX_PHASES; phase++)
        assert_int_equal(total.phase_ns[phase] >= total.ticks, tw_phase_name(phase) != NULL);
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_send_the_same_snapshots),
        cmocka_unit_test(a_steady_tick_allocates_nothing),
        cmocka_unit_test(a_client_that_stops_acknowledging_cannot_grow_the_servers_memory),
        cmocka_unit_test(a_client_that_takes_no_events_is_dropped_before_they_pile_up),
        cmocka_unit_test(each_failed_allocation_is_an_error_or_drops_a_client_and_leaks_nothing),
        cmocka_unit_test(a_descriptor_that_makes_no_sense_is_refused),
        cmocka_unit_test(clamped_values_are_counted_and_logged_once_by_name),
        cmocka_unit_test(both_ends_count_the_same_connection_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
