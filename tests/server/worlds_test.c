/* Loading a level, changing the world, and recording across both. */
#include "fixture.h"

#include <tickwire/replay.h>

static void change_world(server_fixture *f, const char *level) {
    tw_world *next = new_world();
    assert_ok(tw_server_set_world(f->server, next, level, strlen(level) + 1, NULL));
    tw_world_destroy(f->world);
    f->world = next;
}

TEST(a_client_gets_a_mebibyte_of_level_stalls_for_half_a_minute_and_plays) {
    enum { SIZE = 1 << 20 };
    uint8_t *level = malloc(SIZE);
    assert_non_null(level);
    uint64_t random = 1;
    for (size_t i = 0; i < SIZE; i++) level[i] = (uint8_t)tw_random_next(&random);

    tw_conditions lossy = {.latency_ms = 100, .jitter_ms = 20, .loss_percent = 10};
    server_fixture *f = fixture_start((tw_server_desc){.level = level, .level_size = SIZE}, lossy);
    spawn_body(f->world, 1, 2);
    test_client *c = fixture_connect(f, (tw_client_desc){.schema = &yard_schema});
    uint64_t most_arriving = 0;
    for (int i = 0; i < 60 * SECOND && c->levels == 0; i++) {
        fixture_run(f, 1);
        if (tw_client_get_stats(c->client).arriving_bytes > most_arriving)
            most_arriving = tw_client_get_stats(c->client).arriving_bytes;
    }

    size_t size;
    assert_memory_equal(tw_client_level(c->client, &size), level, SIZE);
    assert_int_equal(size, SIZE);
    assert_true(most_arriving > SIZE / 2);

    c->stalled = true;
    fixture_run(f, 30 * SECOND);
    assert_int_equal(stats_of(f, c).state, TW_PLAYER_LOADING);
    assert_true(stats_of(f, c).snapshots == 0 && f->joins == 0);

    c->stalled = false;
    fixture_run_until_playing(f, c);
    assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &(yard_controls){.jump = true}));
    fixture_run(f, 2 * SECOND);
    assert_true(mirror_is_right(f, c) && f->joins == 1 && f->jumps == 1);
    fixture_destroy(f);
    free(level);
}

TEST(a_client_that_waits_gets_nothing_until_it_is_ready) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_connect(f, (tw_client_desc){.wait_for_ready = true});
    tw_client_ready(c->client);
    fixture_run(f, SECOND);
    assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_everyone()));
    fixture_run(f, 20 * SECOND);
    assert_int_equal(tw_client_get_state(c->client), TW_CLIENT_LOADING);
    assert_true(c->levels == 1 && c->ticks == 0 && c->event_count == 0 && f->joins == 0);

    /* It is ready for a level that the server has just left behind. */
    change_world(f, "second");
    tw_client_ready(c->client);
    fixture_run(f, SECOND);
    assert_true(c->levels == 2 && c->ticks == 0 && f->joins == 0);

    tw_client_ready(c->client);
    fixture_run_until_playing(f, c);
    assert_int_equal(f->joins, 1);
    fixture_destroy(f);
}

TEST(no_late_datagram_of_the_old_world_has_any_effect) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_entity same_id = spawn_avatar(f, c, 100, 100);
    for (int i = 0; i < 50; i++) spawn_body(f->world, 7, 7);
    fixture_run(f, 10);

    /* These are under way until well after the next world has begun. */
    client_set_link(c, (tw_conditions){.latency_ms = 600});
    for (int i = 0; i < 3; i++) {
        yard_controls controls = {.walk = 1, .jump = true};
        assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &controls));
        assert_ok(tw_client_send(c->client, YARD_WAVE, NULL, NULL));
        assert_ok(yard_spark_emit(f->world, (yard_spark){0}, tw_to_everyone()));
        move_body(f->world, same_id, 200 + (float)i, 200);
        fixture_run(f, 1);
    }
    client_set_link(c, (tw_conditions){0});
    assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, NULL));

    change_world(f, "second");
    assert_int_equal(spawn_avatar(f, c, 1, 1), same_id);
    fixture_run(f, 5);
    assert_int_equal(c->levels, 2);
    uint64_t packets_before = tw_client_get_stats(c->client).packets_received;
    uint64_t snapshots_before = stats_of(f, c).snapshots;
    for (int i = 0; i < SECOND; i++) {
        fixture_run(f, 1);
        assert_true(mirror_is_right(f, c));
    }

    assert_true(tw_client_get_stats(c->client).packets_received - packets_before >=
                stats_of(f, c).snapshots - snapshots_before + 6);
    assert_true(c->event_count == 0 && f->waves == 0 && f->jumps == 0);
    assert_true(yard_body_get(f->world, same_id)->at.x == 1);
    assert_int_equal(c->endings, 0);
    fixture_destroy(f);
}

TEST(mirrors_survive_many_quick_changes_of_world_on_a_rough_link) {
    tw_conditions rough = {80, 80, 20, .reorder_percent = 30, .duplicate_percent = 10};
    server_fixture *f = fixture_start((tw_server_desc){.interest.radius = 50}, rough);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    uint64_t random = 5;
    for (uint32_t round = 1; round <= 100; round++) {
        char level[16];
        snprintf(level, sizeof level, "%u", round);
        change_world(f, level);
        for (uint32_t i = 0; i < 5; i++)
            assert_ok(yard_health_set(f->world, tw_entity_create(f->world),
                                      (yard_health){(int32_t)round}));

        for (uint32_t ticks = tw_random_below(&random, 40); ticks > 0; ticks--) {
            fixture_run(f, 1);
            long shown_round = strtol(tw_client_level(c->client, NULL), NULL, 10);
            tw_query all = tw_query_begin(mirror_of(c), &(tw_query_desc){.all = {YARD_HEALTH}});
            while (tw_query_next(&all)) assert_int_equal(yard_health_of(&all)->hp, shown_round);
        }
    }
    fixture_run(f, 5 * SECOND);
    assert_true(strcmp(tw_client_level(c->client, NULL), "100") == 0 && mirror_is_right(f, c) &&
                tw_entity_count(mirror_of(c)) == 5);
    fixture_destroy(f);
}

static void hide(const tw_step *step) {
    const tw_entity *secret = step->user;
    assert_ok(tw_server_set_visibility(tw_world_server(step->world), *secret,
                                       &(tw_visibility){.group = 1}, NULL));
}

TEST(a_system_finds_the_server_through_its_world) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    tw_world *first = f->world, *second = new_world();
    assert_ok(tw_world_copy(second, first, NULL));
    assert_ptr_equal(tw_world_server(first), f->server);
    assert_null(tw_world_server(second));

    assert_ok(tw_server_set_world(f->server, f->world = second, NULL, 0, NULL));
    assert_null(tw_world_server(first));
    tw_entity secret = spawn_body(second, 1, 1);
    tw_system_desc hider = {.name = "hide", .run = hide, .user = &secret};
    assert_ok(tw_schedule_add(f->schedule, &hider, NULL));
    assert_false(client_has(fixture_join(f, (tw_client_desc){0}), secret));

    tw_world_destroy(first);
    fixture_destroy(f);
}

TEST(the_same_world_can_start_over_and_its_ticks_go_on) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    spawn_avatar(f, c, 1, 1);
    fixture_run(f, SECOND);
    tw_tick tick = tw_world_tick(f->world);

    tw_world_clear(f->world);
    tw_world_set_tick(f->world, 3);
    spawn_body(f->world, 2, 2);
    assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
    assert_int_equal(tw_world_tick(tw_server_world(f->server)), tick);
    for (int i = 0; i < 5; i++) {
        tw_server_pump(f->server, f->now_ns += TICK_NS);
        client_update(c, f->now_ns);
    }
    fixture_run(f, 3);
    assert_true(f->joins == 2 && f->leaves == 0 && mirror_is_right(f, c));

    tw_world *other;
    assert_ok(tw_world_create(&(tw_world_desc){0}, &other, NULL));
    assert_int_equal(tw_server_set_world(f->server, other, NULL, 0, NULL), TW_ERR_ARGUMENT);
    tw_world_destroy(other);
    fixture_destroy(f);
}

static void play_round(server_fixture *f, float x) {
    spawn_body(f->world, x, 0);
    fixture_run(f, 10);
    assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_everyone()));
    assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_systems()));
    fixture_run(f, 10);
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
    server_fixture *f =
        fixture_start((tw_server_desc){.level = "first", .level_size = 6}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_recorder_desc of_server = {.path = temp_path("server.twr"), .wait_for_disk = true};
    tw_recorder_desc of_client = {.path = temp_path("client.twr"), .wait_for_disk = true};
    assert_ok(tw_server_record(f->server, &of_server, NULL));
    assert_ok(tw_client_record(c->client, &of_client, NULL));
    assert_int_equal(tw_server_record(f->server, &of_server, NULL), TW_ERR_EXISTS);
    assert_int_equal(tw_client_record(c->client, &of_client, NULL), TW_ERR_EXISTS);
    assert_true(tw_server_get_stats(f->server).recording);

    play_round(f, 10);
    change_world(f, "second");
    play_round(f, 20);
    assert_ok(tw_server_stop_recording(f->server, NULL));
    assert_ok(tw_client_stop_recording(c->client, NULL));
    assert_int_equal(tw_server_record(f->server, &of_server, NULL), TW_ERR_EXISTS);
    fixture_destroy(f);

    check_two_rounds(of_server.path);
    check_two_rounds(of_client.path);
}

static size_t take_the_header_only(void *user, const void *bytes, size_t size) {
    (void)bytes;
    return atomic_load((atomic_bool *)user) ? 0 : size;
}

TEST(a_full_disk_is_reported_once_and_the_match_goes_on) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    atomic_bool full = false;
    tw_recorder_desc desc = {.sink = {take_the_header_only, &full}, .wait_for_disk = true};
    assert_ok(tw_server_record(f->server, &desc, NULL));
    atomic_store(&full, true);
    fixture_run(f, 20 * SECOND);

    assert_int_equal(tw_server_stop_recording(f->server, NULL), TW_ERR_IO);
    const char *line = strstr(f->log.text, "recording: ");
    assert_non_null(line);
    assert_lacks(line + 1, "recording: ");
    assert_true(c->ticks > 20 * SECOND);
    fixture_destroy(f);
}

TEST(only_the_newest_level_is_sent_to_its_end) {
    enum { SIZE = 1 << 20, CHANGES = 40 };
    uint8_t *level = calloc(1, SIZE);
    assert_non_null(level);
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 40});
    test_client *c = fixture_join(f, (tw_client_desc){0});

    for (uint32_t change = 1; change <= CHANGES; change++) {
        level[0] = level[SIZE - 1] = (uint8_t)change;
        assert_ok(tw_server_set_world(f->server, f->world, level, SIZE, NULL));
        fixture_run(f, change % 2);
    }
    fixture_run(f, 5 * SECOND);

    size_t size;
    assert_int_equal(stats_of(f, c).state, TW_PLAYER_PLAYING);
    assert_memory_equal(tw_client_level(c->client, &size), level, SIZE);
    assert_true(size == SIZE && c->levels == 2);
    assert_true(tw_client_get_stats(c->client).bytes_received < 2 * (uint64_t)SIZE);
    fixture_destroy(f);
    free(level);
}

TEST(levels_of_up_to_a_quarter_of_the_clients_memory_load_one_after_another) {
    enum { QUARTER = 1 << 20 };
    uint8_t *level = calloc(1, QUARTER + 100);
    assert_non_null(level);
    tw_server_desc desc = {.limits.reliable_bytes_per_second = 16 << 20};
    server_fixture *f = fixture_start(desc, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){.memory_limit = 4 * (size_t)QUARTER});

    const size_t sizes[] = {QUARTER, QUARTER, QUARTER / 2 + 1, QUARTER - 1, 600000, QUARTER};
    for (size_t i = 0, size; i < sizeof sizes / sizeof *sizes; i++) {
        assert_ok(tw_server_set_world(f->server, f->world, level, sizes[i], NULL));
        fixture_run_until_playing(f, c);
        tw_client_level(c->client, &size);
        assert_int_equal(size, sizes[i]);
    }

    uint64_t before = tw_client_get_stats(c->client).bytes_received;
    assert_ok(tw_server_set_world(f->server, f->world, level, QUARTER + 100, NULL));
    assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_TOO_LARGE);
    assert_true(tw_client_get_stats(c->client).bytes_received - before < QUARTER / 10);
    fixture_destroy(f);
    free(level);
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
        cmocka_unit_test(only_the_newest_level_is_sent_to_its_end),
        cmocka_unit_test(levels_of_up_to_a_quarter_of_the_clients_memory_load_one_after_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
