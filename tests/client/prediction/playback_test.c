/* A recording, displayed as a client would display it. */
#include "fixture.h"

#include <tickwire/playback.h>

enum { PACE = 2, LEAP_TICK = 100, LEAP = 3000, DEATH_TICK = 150, LAST_TICK = 240 };

static tw_entity runner;

static void perform(fixture *f) {
    tw_tick tick = tw_world_tick(f->world);
    if (tick == 1) runner = spawn_body(f->world, START);
    if (tick == LEAP_TICK) assert_ok(tw_entity_teleport(f->world, runner));
    if (tick == DEATH_TICK) assert_ok(tw_entity_destroy(f->world, runner));
    if (tick < DEATH_TICK)
        body_of(f->world, runner)->at.x = (float)(tick * PACE + (tick < LEAP_TICK ? 0 : LEAP));
    assert_ok(rink_whistle_emit(f->world, (rink_whistle){(uint32_t)tick}, tw_to_everyone()));
}

static int record(void **state) {
    (void)state;
    fixture f;
    assert_ok(fixture_open(&f, (fixture_desc){.on_tick = perform}));
    assert_ok(tw_server_record(f.server, &(tw_recorder_desc){.path = temp_path("run.twr")}, NULL));
    while (tw_world_tick(f.world) < LAST_TICK) fixture_frame(&f);
    assert_ok(tw_server_stop_recording(f.server, NULL));
    fixture_end(&f);
    return 0;
}

static tw_replay *open_replay(void) {
    tw_replay *replay;
    tw_replay_desc desc = {.path = temp_path("run.twr"), .schema = &rink_schema};
    assert_ok(tw_replay_open(&desc, &replay, NULL));
    return replay;
}

/* In the tick before a leap or a death it goes on as it was going, unless a seek has just cut. */
static void check_runner(const tw_world *world, double tick, bool glides) {
    assert_int_equal(tw_entity_exists(world, runner), tick < DEATH_TICK);
    if (tick >= DEATH_TICK) return;

    bool is_last = (int)tick == LEAP_TICK - 1 || (int)tick == DEATH_TICK - 1;
    double slack = is_last && !glides ? PACE : 0.001;
    double x = fmax(tick, 1) * PACE + (tick < LEAP_TICK ? 0 : LEAP);
    assert_near(body_of(world, runner)->at.x, x, slack);
}

TEST(it_glides_at_any_speed_and_passes_each_event_once) {
    static const double strides[] = {0.07, 1, 7.3};
    for (size_t i = 0; i < sizeof strides / sizeof *strides; i++) {
        tw_replay *replay = open_replay();
        tw_playback *playback;
        assert_ok(tw_playback_create(replay, NULL, &playback, NULL));
        const tw_world *world = tw_playback_displayed(playback);

        uint32_t next_whistle = 1;
        tw_result result = TW_OK;
        for (int frame = 0; result == TW_OK; frame++) {
            double tick = frame * strides[i];
            result = tw_playback_show(playback, tick, NULL);
            assert_int_equal(result, tick < LAST_TICK ? TW_OK : TW_ERR_CLOSED);
            check_runner(world, tick, true);

            tw_event event;
            for (uint32_t cursor = 0; tw_event_next(world, 0, &cursor, &event);)
                assert_int_equal(rink_whistle_from(&event)->number, next_whistle++);
            assert_int_equal(next_whistle, (uint32_t)fmin(fmax(tick, 1), LAST_TICK) + 1);
        }
        tw_playback_destroy(playback);
        tw_replay_close(replay);
    }
}

TEST(nothing_is_stale_after_a_seek) {
    tw_replay *replay = open_replay();
    tw_playback *playback;
    assert_ok(tw_playback_create(replay, NULL, &playback, NULL));
    const tw_world *world = tw_playback_displayed(playback);

    uint64_t random = 1;
    double last = LAST_TICK;
    for (int i = 0; i < 1000; i++) {
        double tick = tw_random_between(&random, 1, LAST_TICK - 1);
        assert_ok(tw_playback_show(playback, tick, NULL));
        check_runner(world, tick, false);
        if (tick < last || tick > last + RATE)
            assert_false(tw_event_next(world, 0, &(uint32_t){0}, &(tw_event){0}));
        last = tick;
    }
    assert_ok(tw_playback_show(playback, NAN, NULL));
    assert_int_equal(tw_playback_show(playback, INFINITY, NULL), TW_ERR_CLOSED);
    tw_playback_destroy(playback);
    tw_replay_close(replay);
}

static tw_result play_a_little(tw_allocator allocator, void *replay) {
    tw_playback *playback;
    tw_result result = tw_playback_create(replay, &allocator, &playback, NULL);
    for (int i = 0; result == TW_OK && i < 4; i++)
        result = tw_playback_show(playback, 20.5 + i, NULL);
    tw_playback_destroy(playback);
    return result;
}

TEST(a_failed_allocation_is_an_error_and_no_leak) {
    tw_replay *replay = open_replay();
    fail_each_allocation(play_a_little, replay);
    tw_replay_close(replay);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_glides_at_any_speed_and_passes_each_event_once),
        cmocka_unit_test(nothing_is_stale_after_a_seek),
        cmocka_unit_test(a_failed_allocation_is_an_error_and_no_leak),
    };
    return cmocka_run_group_tests(tests, record, NULL);
}
