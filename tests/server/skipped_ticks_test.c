/* A server whose ticks skip: at each stride, whether the time for the skipped ticks passes or not,
 * and across one long jump. */
#include "fixture.h"
#include "support/strides.h"

#include <tickwire/replay.h>

typedef struct race {
    server_fixture *f;
    test_client *c;
    tw_entity avatar;
    uint64_t kind, random;
    bool hurried; /* each step takes the time of one tick, however many it skips */
} race;

static const tw_tick jumps[] = {100, 130, 1000, 40000, 65536, UINT64_C(1) << 40, UINT64_C(1) << 62};

static void skip_ticks(const race *r, tw_tick ticks) {
    tw_world_set_tick(r->f->world, tw_world_tick(r->f->world) + ticks);
}

static void run(race *r, uint32_t steps) {
    for (; steps > 0; steps--) {
        tw_tick skipped = next_stride(r->kind, &r->random) - 1;
        for (tw_tick i = 0; i < skipped && !r->hurried; i++) {
            r->f->now_ns += TICK_NS;
            tw_server_pump(r->f->server, r->f->now_ns);
            if (!r->c->stalled) client_update(r->c, r->f->now_ns);
        }
        skip_ticks(r, skipped);
        fixture_run(r->f, 1);
    }
}

static race start(uint64_t kind, bool hurried, tw_server_desc desc, tw_conditions link) {
    race r = {fixture_start(desc, link), .kind = kind, .random = 1, .hurried = hurried};
    r.c = fixture_join(r.f, (tw_client_desc){0});
    r.avatar = spawn_avatar(r.f, r.c, 1000, 1000);
    assert_ok(tw_client_set_input(r.c->client, YARD_CONTROLS, NULL));
    fixture_run(r.f, SECOND);
    return r;
}

static void press(const race *r) {
    assert_ok(tw_client_set_input(r->c->client, YARD_CONTROLS, &(yard_controls){.jump = true}));
    assert_ok(tw_client_set_input(r->c->client, YARD_CONTROLS, NULL));
}

static void at_every_stride(void (*check)(uint64_t kind, bool hurried)) {
    for (uint64_t kind = 0; kind < STRIDE_KINDS; kind++) {
        check(kind, false);
        check(kind, true);
    }
}

static void check_view(uint64_t kind, bool hurried) {
    for (tw_tick phase = 0; phase < 3; phase++) {
        race r = start(kind, hurried, (tw_server_desc){.interest.radius = 100}, (tw_conditions){0});
        tw_entity comer = spawn_body(r.f->world, 2000, 1000);
        tw_entity goer = spawn_body(r.f->world, 1010, 1000);
        skip_ticks(&r, phase);
        run(&r, 2);
        assert_true(!client_has(r.c, comer) && client_has(r.c, goer));

        move_body(r.f->world, comer, 1010, 1000);
        move_body(r.f->world, goer, 2000, 1000);
        run(&r, SECOND / 10);
        assert_true(client_has(r.c, comer) && !client_has(r.c, goer));
        fixture_destroy(r.f);
    }
}

TEST(a_standing_player_sees_who_comes_and_not_who_goes) {
    at_every_stride(check_view);
}

static void check_presses(uint64_t kind, bool hurried) {
    enum { PRESSES = 20 };
    tw_conditions link = {.latency_ms = 100, .loss_percent = hurried ? 0 : 5};
    race r = start(kind, hurried, (tw_server_desc){0}, link);
    for (uint32_t i = 0; i < PRESSES; i++) {
        press(&r);
        run(&r, 3 + i % 2);
    }
    run(&r, 30);
    if (r.f->jumps != PRESSES)
        fail_msg("stride kind %d, hurried %d: %u presses", (int)kind, hurried, r.f->jumps);
    fixture_destroy(r.f);
}

TEST(every_press_counts_once) {
    at_every_stride(check_presses);
}

TEST(presses_within_one_stride_each_get_a_tick) {
    race r = start(STRIDE_OF_64, false, (tw_server_desc){0}, (tw_conditions){0});
    run(&r, 4);
    for (int i = 0; i < 63; i++) {
        if (i % 8 == 0) press(&r);
        r.f->now_ns += TICK_NS;
        client_update(r.c, r.f->now_ns);
    }
    skip_ticks(&r, 63);
    fixture_run(r.f, 1);
    run(&r, 12);
    assert_int_equal(r.f->jumps, 8);
    fixture_destroy(r.f);
}

TEST(a_press_that_was_lost_is_repeated_after_a_skip) {
    race r = start(0, false, (tw_server_desc){0}, (tw_conditions){0});
    assert_ok(tw_transport_set_conditions(r.c->transport, &(tw_conditions){.loss_percent = 100},
                                          NULL, NULL));
    press(&r);
    run(&r, 3);
    client_set_link(r.c, (tw_conditions){0});
    skip_ticks(&r, 20);
    run(&r, 30);
    assert_int_equal(r.f->jumps, 1);
    fixture_destroy(r.f);
}

static void check_walking(uint64_t kind, bool hurried) {
    race r = start(kind, hurried, (tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    assert_ok(tw_client_set_input(r.c->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    run(&r, 15);
    float from = yard_body_get(r.f->world, r.avatar)->at.x;
    run(&r, 20);
    assert_true(yard_body_get(r.f->world, r.avatar)->at.x == from + 20);

    /* The inputs that it has sent ahead run out, and then the stand-in does. */
    r.c->stalled = true;
    for (uint64_t end_ns = r.f->now_ns + 5 * TW_SECOND; r.f->now_ns < end_ns;) run(&r, 1);
    run(&r, 1);
    assert_null(yard_controls_of(r.f->world, player_of(r.c)));
    fixture_destroy(r.f);
}

TEST(a_held_input_reaches_every_tick_until_its_client_falls_silent) {
    at_every_stride(check_walking);
}

TEST(presses_before_during_and_after_a_jump_count_once) {
    for (size_t i = 0; i < sizeof jumps / sizeof *jumps; i++) {
        race r = start(0, false, (tw_server_desc){0}, (tw_conditions){.latency_ms = 200});
        for (int step = 0; step < 60; step++) {
            if (step == 30) skip_ticks(&r, jumps[i]);
            if (step % 3 == 0) press(&r);
            run(&r, 1);
        }
        run(&r, 2 * SECOND);
        assert_int_equal(r.f->jumps, 20);

        uint64_t missing = stats_of(r.f, r.c).inputs_missing;
        run(&r, SECOND);
        assert_int_equal(stats_of(r.f, r.c).inputs_missing, missing);
        assert_true(mirror_is_right(r.f, r.c));
        fixture_destroy(r.f);
    }
}

static void check_events_and_budget(uint64_t kind, bool hurried) {
    enum { STEPS = 40 };
    race r = start(kind, hurried, (tw_server_desc){.send_rate = 20}, (tw_conditions){0});
    run(&r, 3); /* the first long gap looks like a pause */
    uint64_t snapshots = stats_of(r.f, r.c).snapshots;
    tw_tick first = tw_world_tick(r.f->world);
    for (uint32_t i = 0; i < STEPS; i++) {
        yard_kill_emit(r.f->world, (yard_kill){.number = (uint16_t)i}, tw_to_everyone());
        run(&r, 1);
        assert_int_equal(stats_of(r.f, r.c).budget, 0); /* a wait for the server is no congestion */
    }
    snapshots = stats_of(r.f, r.c).snapshots - snapshots;
    uint64_t earned = (tw_world_tick(r.f->world) - first) / 3;
    uint64_t due = earned < STEPS ? earned : STEPS;
    assert_true(snapshots >= (kind == IRREGULAR_STRIDE ? STEPS / 3 : due - 1));
    assert_true(snapshots <= due + 1 ||
                (kind > STRIDE_OF_64 && !hurried)); /* gaps of seconds are pauses */

    run(&r, 2); /* the last ones wait for their snapshot */
    assert_int_equal(r.c->event_count, STEPS);
    for (uint32_t i = 0; i < STEPS; i++) assert_int_equal(r.c->events[i].number, i);
    fixture_destroy(r.f);
}

TEST(events_the_send_rate_and_the_budget_hold) {
    at_every_stride(check_events_and_budget);
}

typedef enum calling { AROUND_ALL, AROUND_THE_LAST, AFTER_ALL, CALLINGS } calling;

/* The engine runs `ticks` ticks by itself for one of the server's. Some of them emit an event. */
static void run_engine(server_fixture *f, calling way, uint32_t ticks, uint16_t *emitted) {
    for (uint32_t i = 0; i < ticks; i++) {
        if (way != AFTER_ALL && i == (way == AROUND_ALL ? 0 : ticks - 1))
            assert_ok(tw_server_begin_tick(f->server, f->now_ns, NULL));
        if (emitted && tw_world_tick(f->world) % 5 == 0)
            yard_kill_emit(f->world, (yard_kill){.number = (*emitted)++}, tw_to_everyone());
        assert_ok(tw_schedule_run(f->schedule, f->world, &(tw_run_desc){.game = f}, NULL));
        f->now_ns += TICK_NS;
        client_update(f->clients, f->now_ns);
    }
    assert_ok(way == AFTER_ALL ? tw_server_tick(f->server, f->now_ns, NULL)
                               : tw_server_end_tick(f->server, NULL));
}

TEST(ticks_that_the_game_runs_unsent_repeat_no_press_and_lose_no_event) {
    enum { PRESSES = 20 };
    for (calling way = 0; way < CALLINGS; way++) {
        for (uint32_t ticks = 1; ticks <= 8; ticks++) {
            server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
            tw_server_destroy(f->server);
            assert_ok(tw_server_create(&(tw_server_desc){.world = f->world}, &f->server, NULL));
            assert_ok(tw_server_listen(f->server, f->listener, NULL));
            race r = {f, fixture_connect(f, (tw_client_desc){.schema = &yard_schema}), .kind = 0};
            for (int i = 0; i < SECOND; i++) run_engine(f, way, ticks, NULL);

            uint16_t emitted = 0;
            for (int i = 0; i < 3 * PRESSES; i++) {
                if (i % 3 == 0) press(&r);
                run_engine(f, way, ticks, &emitted);
            }
            uint64_t snapshots = stats_of(f, r.c).snapshots;
            for (int i = 0; i < 20; i++) run_engine(f, way, ticks, NULL);
            assert_int_equal(stats_of(f, r.c).snapshots - snapshots, 20);

            assert_int_equal(f->jumps, PRESSES);
            assert_int_equal(r.c->event_count, emitted);
            for (uint32_t i = 0; i < emitted; i++) assert_int_equal(r.c->events[i].number, i);
            fixture_destroy(f);
        }
    }
}

TEST(an_event_from_before_a_skip_is_sent_once) {
    race r = start(0, false, (tw_server_desc){0}, (tw_conditions){0});
    assert_ok(tw_server_begin_tick(r.f->server, r.f->now_ns, NULL));
    assert_ok(tw_schedule_run(NULL, r.f->world, NULL, NULL));
    yard_kill_emit(r.f->world, (yard_kill){0}, tw_to_everyone());
    skip_ticks(&r, 2);
    assert_ok(tw_server_end_tick(r.f->server, NULL));
    run(&r, 5);
    assert_int_equal(r.c->event_count, 1);
    fixture_destroy(r.f);
}

static void check_recording(uint64_t kind, bool hurried) {
    enum { STEPS = 20 };
    race r = start(kind, hurried, (tw_server_desc){0}, (tw_conditions){0});
    const char *path = temp_path("strides.twr");
    tw_recorder_desc desc = {.path = path, .overwrite = true, .wait_for_disk = true};
    assert_ok(tw_server_record(r.f->server, &desc, NULL));
    tw_tick ticks[STEPS];
    for (uint32_t i = 0; i < STEPS; i++) {
        if (i == STEPS / 2) skip_ticks(&r, UINT64_C(1) << 50);
        move_body(r.f->world, r.avatar, (float)i, 0);
        yard_kill_emit(r.f->world, (yard_kill){0}, tw_to_everyone());
        run(&r, 1);
        ticks[i] = tw_world_tick(r.f->world);
    }
    assert_ok(tw_server_stop_recording(r.f->server, NULL));
    fixture_destroy(r.f);

    tw_replay *replay;
    assert_ok(
        tw_replay_open(&(tw_replay_desc){.path = path, .schema = &yard_schema}, &replay, NULL));
    for (uint32_t i = 0; i < STEPS; i++) {
        assert_ok(tw_replay_step(replay, NULL));
        assert_int_equal(tw_replay_current(replay)->tick, ticks[i]);
        assert_int_equal(tw_replay_current(replay)->event_count, 1);
    }
    for (uint32_t i = STEPS - 1; i-- > 0;) {
        assert_ok(tw_replay_seek(replay, ticks[i + 1] - 1, NULL));
        assert_int_equal(tw_replay_current(replay)->tick, ticks[i]);
        assert_true(yard_body_get(tw_replay_mirror(replay), r.avatar)->at.x == (float)i);
    }
    tw_replay_close(replay);
}

TEST(a_recording_plays_each_tick_and_seeks_into_the_gaps) {
    at_every_stride(check_recording);
}

TEST(a_clamped_field_is_logged_within_a_second_of_ticks) {
    race r = start(STRIDE_OF_64, false, (tw_server_desc){0}, (tw_conditions){0});
    move_body(r.f->world, r.avatar, -5, 0);
    run(&r, 1);
    assert_contains(r.f->log.text, "Body.at.x is out of its range");
    fixture_destroy(r.f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_standing_player_sees_who_comes_and_not_who_goes),
        cmocka_unit_test(every_press_counts_once),
        cmocka_unit_test(presses_within_one_stride_each_get_a_tick),
        cmocka_unit_test(a_press_that_was_lost_is_repeated_after_a_skip),
        cmocka_unit_test(a_held_input_reaches_every_tick_until_its_client_falls_silent),
        cmocka_unit_test(presses_before_during_and_after_a_jump_count_once),
        cmocka_unit_test(events_the_send_rate_and_the_budget_hold),
        cmocka_unit_test(ticks_that_the_game_runs_unsent_repeat_no_press_and_lose_no_event),
        cmocka_unit_test(an_event_from_before_a_skip_is_sent_once),
        cmocka_unit_test(a_recording_plays_each_tick_and_seeks_into_the_gaps),
        cmocka_unit_test(a_clamped_field_is_logged_within_a_second_of_ticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
