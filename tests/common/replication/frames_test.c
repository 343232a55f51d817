/* Frames, their history, and applying them. */
#include "fixture.h"

#include "replication/apply.h"

static tw_history *create_history(uint32_t ticks, size_t memory_limit) {
    tw_history *history;
    tw_history_desc desc = {.ticks = ticks, .memory_limit = memory_limit};
    assert_ok(tw_history_create(&desc, &history, NULL));
    return history;
}

static void put(tw_history *history, uint32_t index, uint32_t value) {
    assert_ok(tw_history_put(history, index, (const uint32_t[]){1, value}, 2, NULL));
}

static const tw_frame *commit(tw_history *history, tw_tick tick) {
    assert_ok(tw_history_commit(history, tick, NULL));
    return tw_history_newest(history);
}

TEST(frames_share_what_did_not_change_and_differ_in_the_rest) {
    const uint32_t highest = TW_LOCAL_INDEX - 1;
    tw_history *history = create_history(4, 0);
    put(history, highest, 1);
    put(history, 5, 2);
    put(history, 6, 3);
    put(history, 7, 4);
    const tw_frame *first = commit(history, 10);

    put(history, 5, 2);
    put(history, 6, 99);
    put(history, 6, 3);
    put(history, 7, 5);
    put(history, 5000, 6);
    assert_ok(tw_history_remove(history, highest, NULL));
    const tw_frame *second = commit(history, 12);
    assert_ptr_equal(tw_frame_row(first, 5), tw_frame_row(second, 5));
    assert_int_equal(tw_frame_row(first, 7)[1], 4);
    assert_int_equal(tw_frame_entity_count(second), 4);

    const uint32_t changed[] = {7, 5000, highest};
    tw_frame_diff diff = {.from = first, .to = second};
    for (int i = 0; i < 3; i++) {
        assert_true(tw_frame_diff_next(&diff));
        assert_int_equal(diff.index, changed[i]);
        assert_int_equal(!diff.before, i == 1);
        assert_int_equal(!diff.after, i == 2);
    }
    assert_false(tw_frame_diff_next(&diff));

    assert_int_equal(tw_history_put(history, TW_LOCAL_INDEX, changed, 2, NULL), TW_ERR_LIMIT);
    assert_ok(tw_history_remove_all(history, NULL));
    assert_int_equal(tw_frame_entity_count(commit(history, 13)), 0);
    tw_history_destroy(history);
}

TEST(a_history_finds_only_its_window_and_nothing_from_before_a_step_back) {
    tw_history *history = create_history(4, 0);
    assert_null(tw_history_newest(history));
    for (tw_tick tick = 2; tick <= 20; tick += 2) commit(history, tick);
    assert_int_equal(tw_frame_tick(tw_history_at(history, 17)), 16);
    assert_null(tw_history_at(history, 15));

    commit(history, 19);
    assert_null(tw_history_at(history, 18));
    tw_history_forget(history);
    assert_null(tw_history_at(history, 19));
    assert_null(tw_history_newest(history));
    tw_history_destroy(history);
}

TEST(a_retained_frame_stays_whole_and_its_memory_returns_on_release) {
    tw_history *history = create_history(0, 128 * 1024);
    put(history, 1, 0);
    const tw_frame *held = tw_frame_retain(commit(history, 0));

    uint32_t row[2] = {1, 0};
    tw_result result = TW_OK;
    while (!result) {
        row[1]++;
        result = tw_history_put(history, 1, row, 2, NULL);
        if (!result) result = tw_history_commit(history, row[1], NULL);
    }
    assert_int_equal(result, TW_ERR_LIMIT);
    assert_int_equal(tw_frame_row(held, 1)[1], 0);

    tw_frame_release(held);
    for (uint32_t tick = row[1]; tick < 100 * row[1]; tick++) {
        put(history, 1, tick);
        commit(history, tick);
    }
    tw_history_destroy(history);
}

TEST(applying_frames_takes_a_mirror_both_ways_and_spares_its_own_data) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity stays = spawn_at(&f, 1);
    tw_entity goes = spawn_at(&f, 2);
    fixture_tick(&f);
    const tw_frame *first = tw_history_newest(f.history);
    assert_ok(tw_apply_frame(client->mirror, f.layout, NULL, NULL, first, NULL));
    tw_world_notify(client->mirror);
    assert_int_equal(client->spawns, 2);
    assert_ok(yard_brain_set(client->mirror, stays, (yard_brain){.plan = 9}));

    yard_place_get(f.world, stays)->x = 3;
    assert_ok(tw_entity_destroy(f.world, goes));
    fixture_tick(&f);
    const tw_frame *second = tw_history_newest(f.history);
    assert_ok(tw_apply_frame(client->mirror, f.layout, NULL, first, second, NULL));
    tw_world_notify(client->mirror);
    assert_true(yard_place_get(client->mirror, stays)->x == 3);
    assert_false(tw_entity_exists(client->mirror, goes));

    assert_ok(tw_apply_frame(client->mirror, f.layout, NULL, second, first, NULL));
    tw_world_notify(client->mirror);
    assert_true(yard_place_get(client->mirror, goes)->x == 2);
    assert_int_equal(tw_world_tick(client->mirror), 1);
    assert_int_equal(yard_brain_get(client->mirror, stays)->plan, 9);

    tw_world *small;
    tw_error err;
    tw_world_desc desc = {.schema = &yard_schema, .mirror = true, .capacity = 1};
    assert_ok(tw_world_create(&desc, &small, NULL));
    assert_int_equal(tw_apply_frame(small, f.layout, NULL, NULL, first, &err), TW_ERR_LIMIT);
    assert_contains(err.message, "cannot take entity");
    tw_world_destroy(small);
    fixture_stop(&f);
}

TEST(capturing_a_mirror_gives_the_same_rows_less_its_own_entities) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    for (int i = 0; i < 200; i++) spawn_at(&f, (float)i);
    assert_ok(tw_entity_create_as(f.world, tw_entity_make(9000, 4)));
    fixture_run(&f, 1);
    assert_int_not_equal(tw_entity_create(client->mirror), 0);

    const tw_frame *original = tw_frame_retain(tw_history_newest(f.history));
    tw_world_clear(f.world);
    fixture_tick(&f);
    assert_int_equal(tw_frame_entity_count(tw_history_newest(f.history)), 0);

    assert_ok(tw_capture_world(f.capture, client->mirror, NULL));
    tw_frame_diff diff = {.from = original, .to = tw_history_newest(f.history)};
    assert_false(tw_frame_diff_next(&diff));
    tw_frame_release(original);
    fixture_stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_share_what_did_not_change_and_differ_in_the_rest),
        cmocka_unit_test(a_history_finds_only_its_window_and_nothing_from_before_a_step_back),
        cmocka_unit_test(a_retained_frame_stays_whole_and_its_memory_returns_on_release),
        cmocka_unit_test(applying_frames_takes_a_mirror_both_ways_and_spares_its_own_data),
        cmocka_unit_test(capturing_a_mirror_gives_the_same_rows_less_its_own_entities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
