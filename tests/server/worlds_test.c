/* Loading a level, changing the world, and recording across both. */
#include "match.h"

#include <tickwire/replay.h>

static void change_world(match *m, const char *level) {
    tw_world *next = new_world();
    assert_ok(tw_server_set_world(m->server, next, level, strlen(level) + 1, NULL));
    tw_world_destroy(m->world);
    m->world = next;
}

TEST(a_client_gets_a_mebibyte_of_level_stalls_for_half_a_minute_and_plays) {
    enum { SIZE = 1 << 20 };
    uint8_t *level = malloc(SIZE);
    assert_non_null(level);
    uint64_t random = 1;
    for (size_t i = 0; i < SIZE; i++) level[i] = (uint8_t)tw_random_next(&random);

    tw_conditions lossy = {.latency_ms = 100, .jitter_ms = 20, .loss_percent = 10};
    match *m = match_start((tw_server_desc){.level = level, .level_size = SIZE}, lossy);
    spawn_body(m->world, 1, 2);
    guest *g = match_connect(m, (tw_client_desc){.schema = &yard_schema});
    uint64_t most_arriving = 0;
    for (int i = 0; i < 60 * SECOND && g->levels == 0; i++) {
        match_run(m, 1);
        if (tw_client_get_stats(g->client).arriving_bytes > most_arriving)
            most_arriving = tw_client_get_stats(g->client).arriving_bytes;
    }

    size_t size;
    assert_memory_equal(tw_client_level(g->client, &size), level, SIZE);
    assert_int_equal(size, SIZE);
    assert_true(most_arriving > SIZE / 2);

    g->stalled = true;
    match_run(m, 30 * SECOND);
    assert_int_equal(stats_of(m, g).state, TW_PLAYER_LOADING);
    assert_true(stats_of(m, g).snapshots == 0 && m->joins == 0);

    g->stalled = false;
    match_run_until_playing(m, g);
    assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, &(yard_controls){.jump = true}));
    match_run(m, 2 * SECOND);
    assert_true(mirror_is_right(m, g) && m->joins == 1 && m->jumps == 1);
    match_end(m);
    free(level);
}

TEST(a_client_that_waits_gets_nothing_until_it_is_ready) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *g = match_connect(m, (tw_client_desc){.wait_for_ready = true});
    tw_client_ready(g->client);
    match_run(m, SECOND);
    assert_ok(yard_kill_emit(m->world, (yard_kill){0}, tw_to_everyone()));
    match_run(m, 20 * SECOND);
    assert_int_equal(tw_client_get_state(g->client), TW_CLIENT_LOADING);
    assert_true(g->levels == 1 && g->ticks == 0 && g->heard_count == 0 && m->joins == 0);

    /* It is ready for a level that the server has just left behind. */
    change_world(m, "second");
    tw_client_ready(g->client);
    match_run(m, SECOND);
    assert_true(g->levels == 2 && g->ticks == 0 && m->joins == 0);

    tw_client_ready(g->client);
    match_run_until_playing(m, g);
    assert_int_equal(m->joins, 1);
    match_end(m);
}

TEST(no_late_datagram_of_the_old_world_has_any_effect) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *g = match_join(m, (tw_client_desc){0});
    tw_entity same_id = spawn_avatar(m, g, 100, 100);
    for (int i = 0; i < 50; i++) spawn_body(m->world, 7, 7);
    match_run(m, 10);

    /* These are under way until well after the next world has begun. */
    guest_set_link(g, (tw_conditions){.latency_ms = 600});
    for (int i = 0; i < 3; i++) {
        yard_controls controls = {.walk = 1, .jump = true};
        assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, &controls));
        assert_ok(tw_client_send(g->client, YARD_WAVE, NULL, NULL));
        assert_ok(yard_spark_emit(m->world, (yard_spark){0}, tw_to_everyone()));
        move_body(m->world, same_id, 200 + (float)i, 200);
        match_run(m, 1);
    }
    guest_set_link(g, (tw_conditions){0});
    assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, NULL));

    change_world(m, "second");
    assert_int_equal(spawn_avatar(m, g, 1, 1), same_id);
    match_run(m, 5);
    assert_int_equal(g->levels, 2);
    uint64_t packets_before = tw_client_get_stats(g->client).packets_received;
    uint64_t snapshots_before = stats_of(m, g).snapshots;
    for (int i = 0; i < SECOND; i++) {
        match_run(m, 1);
        assert_true(mirror_is_right(m, g));
    }

    assert_true(tw_client_get_stats(g->client).packets_received - packets_before >=
                stats_of(m, g).snapshots - snapshots_before + 6);
    assert_true(g->heard_count == 0 && m->waves == 0 && m->jumps == 0);
    assert_true(yard_body_get(m->world, same_id)->at.x == 1);
    assert_int_equal(g->endings, 0);
    match_end(m);
}

TEST(mirrors_survive_many_quick_changes_of_world_on_a_rough_link) {
    tw_conditions rough = {80, 80, 20, .reorder_percent = 30, .duplicate_percent = 10};
    match *m = match_start((tw_server_desc){.interest.radius = 50}, rough);
    guest *g = match_join(m, (tw_client_desc){0});
    uint64_t random = 5;
    for (uint32_t round = 1; round <= 100; round++) {
        char level[16];
        snprintf(level, sizeof level, "%u", round);
        change_world(m, level);
        for (uint32_t i = 0; i < 5; i++)
            assert_ok(yard_health_set(m->world, tw_entity_create(m->world),
                                      (yard_health){(int32_t)round}));

        for (uint32_t ticks = tw_random_below(&random, 40); ticks > 0; ticks--) {
            match_run(m, 1);
            long shown_round = strtol(tw_client_level(g->client, NULL), NULL, 10);
            tw_query all = tw_query_begin(mirror_of(g), &(tw_query_desc){.all = {YARD_HEALTH}});
            while (tw_query_next(&all)) assert_int_equal(yard_health_of(&all)->hp, shown_round);
        }
    }
    match_run(m, 5 * SECOND);
    assert_true(g->levels == 101 && mirror_is_right(m, g) && tw_entity_count(mirror_of(g)) == 5);
    match_end(m);
}

static void hide(const tw_step *step) {
    const tw_entity *secret = step->user;
    assert_ok(tw_server_set_visibility(tw_world_server(step->world), *secret,
                                       &(tw_visibility){.group = 1}, NULL));
}

TEST(a_system_finds_the_server_through_its_world) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    tw_world *first = m->world, *second = new_world();
    assert_ok(tw_world_copy(second, first, NULL));
    assert_ptr_equal(tw_world_server(first), m->server);
    assert_null(tw_world_server(second));

    assert_ok(tw_server_set_world(m->server, m->world = second, NULL, 0, NULL));
    assert_null(tw_world_server(first));
    tw_entity secret = spawn_body(second, 1, 1);
    tw_system_desc hider = {.name = "hide", .run = hide, .user = &secret};
    assert_ok(tw_schedule_add(m->schedule, &hider, NULL));
    assert_false(guest_has(match_join(m, (tw_client_desc){0}), secret));

    tw_world_destroy(first);
    match_end(m);
}

TEST(the_same_world_can_start_over_and_its_ticks_go_on) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *g = match_join(m, (tw_client_desc){0});
    spawn_avatar(m, g, 1, 1);
    match_run(m, SECOND);
    tw_tick tick = tw_world_tick(m->world);

    tw_world_clear(m->world);
    tw_world_set_tick(m->world, 3);
    spawn_body(m->world, 2, 2);
    assert_ok(tw_server_set_world(m->server, m->world, NULL, 0, NULL));
    assert_int_equal(tw_world_tick(tw_server_world(m->server)), tick);
    for (int i = 0; i < 5; i++) {
        tw_server_pump(m->server, m->now_ns += TICK_NS);
        guest_update(g, m->now_ns);
    }
    match_run(m, 3);
    assert_true(m->joins == 2 && m->leaves == 0 && mirror_is_right(m, g));

    tw_world *other;
    assert_ok(tw_world_create(&(tw_world_desc){0}, &other, NULL));
    assert_int_equal(tw_server_set_world(m->server, other, NULL, 0, NULL), TW_ERR_ARGUMENT);
    tw_world_destroy(other);
    match_end(m);
}

static void play_round(match *m, float x) {
    spawn_body(m->world, x, 0);
    match_run(m, 10);
    assert_ok(yard_kill_emit(m->world, (yard_kill){0}, tw_to_everyone()));
    assert_ok(yard_kill_emit(m->world, (yard_kill){0}, tw_to_systems()));
    match_run(m, 10);
}

static void check_two_rounds(const char *path) {
    tw_replay *replay;
    assert_ok(tw_replay_open(&(tw_replay_desc){path, .schema = &yard_schema}, &replay, NULL));
    uint32_t events = 0, ticks_in[2] = {0};
    while (tw_replay_step(replay, NULL) == TW_OK) {
        const tw_replay_tick *at = tw_replay_current(replay);
        bool second = strcmp(at->level, "second") == 0;
        tw_query all =
            tw_query_begin(tw_replay_mirror(replay), &(tw_query_desc){.all = {YARD_BODY}});
        assert_true(at->complete && tw_query_next(&all));
        assert_true(yard_body_of(&all)->at.x == (second ? 20 : 10));
        ticks_in[second]++;
        events += at->event_count;
    }
    assert_int_equal(events, 2);
    assert_int_equal(ticks_in[0], 20);
    assert_in_range(ticks_in[1], 17, 20);
    tw_replay_close(replay);
}

TEST(recordings_of_both_ends_span_a_change_of_world) {
    match *m = match_start((tw_server_desc){.level = "first", .level_size = 6}, (tw_conditions){0});
    guest *g = match_join(m, (tw_client_desc){0});
    tw_recorder_desc of_server = {.path = temp_path("server.twr"), .wait_for_disk = true};
    tw_recorder_desc of_client = {.path = temp_path("client.twr"), .wait_for_disk = true};
    assert_ok(tw_server_record(m->server, &of_server, NULL));
    assert_ok(tw_client_record(g->client, &of_client, NULL));
    assert_int_equal(tw_server_record(m->server, &of_server, NULL), TW_ERR_EXISTS);
    assert_int_equal(tw_client_record(g->client, &of_client, NULL), TW_ERR_EXISTS);
    assert_true(tw_server_get_stats(m->server).recording);

    play_round(m, 10);
    change_world(m, "second");
    play_round(m, 20);
    assert_ok(tw_server_stop_recording(m->server, NULL));
    assert_ok(tw_client_stop_recording(g->client, NULL));
    assert_int_equal(tw_server_record(m->server, &of_server, NULL), TW_ERR_EXISTS);
    match_end(m);

    check_two_rounds(of_server.path);
    check_two_rounds(of_client.path);
}

static size_t take_the_header_only(void *user, const void *bytes, size_t size) {
    (void)bytes;
    return atomic_load((atomic_bool *)user) ? 0 : size;
}

TEST(a_full_disk_is_reported_once_and_the_match_goes_on) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *g = match_join(m, (tw_client_desc){0});
    atomic_bool full = false;
    tw_recorder_desc desc = {.sink = {take_the_header_only, &full}, .wait_for_disk = true};
    assert_ok(tw_server_record(m->server, &desc, NULL));
    atomic_store(&full, true);
    match_run(m, 20 * SECOND);

    assert_int_equal(tw_server_stop_recording(m->server, NULL), TW_ERR_IO);
    const char *report = strstr(m->log.text, "recording: ");
    assert_non_null(report);
    assert_lacks(report + 1, "recording: ");
    assert_true(g->ticks > 20 * SECOND);
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_gets_a_mebibyte_of_level_stalls_for_half_a_minute_and_plays),
        cmocka_unit_test(a_client_that_waits_gets_nothing_until_it_is_ready),
        cmocka_unit_test(no_late_datagram_of_the_old_world_has_any_effect),
        cmocka_unit_test(mirrors_survive_many_quick_changes_of_world_on_a_rough_link),
        cmocka_unit_test(a_system_finds_the_server_through_its_world),
        cmocka_unit_test(the_same_world_can_start_over_and_its_ticks_go_on),
        cmocka_unit_test(recordings_of_both_ends_span_a_change_of_world),
        cmocka_unit_test(a_full_disk_is_reported_once_and_the_match_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
