/* A server that pauses or stalls: it is shown at rest, can be joined, and loses no input. */
#include "fixture.h"

enum { PACE = 3 };

static void drive_gauges(fixture *f) {
    tw_query q = tw_query_begin(f->world, &(tw_query_desc){.all = {RINK_BODY, RINK_GAUGE}});
    while (tw_query_next(&q)) rink_body_of(&q)->at.x += PACE;
    stir_crowd(f);
}

static tw_entity spawn_mover(fixture *f) {
    tw_entity mover = spawn_body(f->world, (tw_vec2){0, 0});
    assert_ok(tw_set(f->world, mover, RINK_GAUGE, NULL));
    return mover;
}

static void run_forwards(fixture *f, tw_entity mover, double seconds) {
    for (uint32_t i = 0; i < seconds * f->desc.frame_rate; i++) {
        float own = body_of(f->displayed, f->skater)->at.x,
              other = body_of(f->displayed, mover)->at.x;
        fixture_frame(f);
        assert_between(body_of(f->displayed, f->skater)->at.x - own, 0,
                       1.6 * SKATING_SPEED / f->desc.frame_rate);
        assert_between(body_of(f->displayed, mover)->at.x - other, 0,
                       1.6 * PACE * RATE / f->desc.frame_rate);
    }
}

TEST(a_pause_is_shown_at_rest_and_play_goes_on_from_there) {
    static const uint32_t send_rates[] = {60, 20, 7}, frame_rates[] = {30, 144};
    for (size_t i = 0; i < 12; i++) {
        fixture f;
        fixture_start(&f, (fixture_desc){.link.latency_ms = i < 6 ? 20 : 200,
                                         .frame_rate = frame_rates[i % 2],
                                         .server.send_rate = send_rates[i % 3],
                                         .on_tick = drive_gauges});
        tw_entity mover = spawn_mover(&f);
        f.stick.x = 1;
        fixture_run(&f, 1.02);

        f.server_paused = true;
        run_forwards(&f, mover, 0.5);
        double predicted = stats_of(&f).predicted_tick;
        run_forwards(&f, mover, 15); /* longer than a connection may be idle */
        assert_near(stats_of(&f).predicted_tick, predicted, 0);
        assert_near(body_of(f.displayed, mover)->at.x, body_of(f.world, mover)->at.x, 0);

        uint64_t missing = server_stats_of(&f).inputs_missing,
                 starved = stats_of(&f).frames_starved;
        f.server_paused = false;
        run_forwards(&f, mover, 3);
        assert_int_equal(server_stats_of(&f).inputs_missing, missing);
        assert_int_equal(stats_of(&f).frames_starved, starved);
        assert_int_equal(stats_of(&f).corrections, 0);
        fixture_end(&f);
    }
}

TEST(a_pause_is_not_taken_for_congestion) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link.latency_ms = 300, .on_tick = drive_gauges});
    for (int i = 0; i < 50; i++) spawn_mover(&f);
    fixture_run(&f, 2);
    f.server_paused = true;
    fixture_run(&f, 1);
    f.server_paused = false;
    fixture_run(&f, 5);
    assert_int_equal(server_stats_of(&f).entities_put_off, 0);
    fixture_end(&f);
}

static void assert_shows_the_world(const fixture *f) {
    assert_int_equal(tw_entity_count(f->displayed), tw_entity_count(f->world));
    tw_query q = tw_query_begin(f->world, &(tw_query_desc){.all = {RINK_GAUGE}});
    while (tw_query_next(&q))
        assert_near(rink_gauge_get(tw_client_mirror(f->client), q.entity)->depth,
                    rink_gauge_of(&q)->depth, 0);
}

TEST(what_was_lost_or_deferred_arrives_during_the_pause) {
    for (uint64_t seed = 0; seed < 8; seed++) {
        tw_conditions link = {80, .jitter_ms = 150, .loss_percent = 25, .duplicate_percent = 10};
        fixture f;
        fixture_start(&f, (fixture_desc){link, seed, .server.budget = seed % 2 ? 12000 : 0,
                                         .on_tick = drive_gauges});
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < 150; i++) spawn_mover(&f);
            fixture_run(&f, 0.05);
            f.server_paused = true;
            fixture_run(&f, 8);
            assert_shows_the_world(&f);
            f.server_paused = false;
        }
        fixture_end(&f);
    }
}

TEST(a_paused_server_can_be_joined) {
    for (uint64_t seed = 0; seed < 4; seed++) {
        fixture f;
        assert_ok(fixture_open(&f, (fixture_desc){{60, .loss_percent = 20},
                                                  seed,
                                                  .server.budget = seed % 2 ? 9000 : 0,
                                                  .on_tick = drive_gauges}));
        for (int i = 0; i < 400; i++) spawn_mover(&f);
        f.client_stalled = true;
        fixture_run(&f, 0.2);

        f.client_stalled = false;
        f.server_paused = true;
        fixture_run(&f, 12);
        assert_shows_the_world(&f);
        f.server_paused = false;
        fixture_run(&f, 2);
        assert_true(tw_entity_exists(f.displayed, f.skater));
        fixture_end(&f);
    }
}

static void count_shots(fixture *f) {
    const rink_stick *stick = rink_stick_of(f->world, tw_client_player(f->client));
    assert_non_null(stick);
    *(int *)f->desc.user += stick->fire;
}

TEST(no_input_is_lost_after_a_stall_of_the_server_or_of_both_ends) {
    static const uint32_t tick_rates[] = {60, 240, 1000};
    for (size_t i = 0; i < 12; i++) {
        int shots = 0;
        fixture f;
        fixture_start(&f, (fixture_desc){.frame_rate = 144,
                                         .server.tick_rate = tick_rates[i % 3],
                                         .on_tick = count_shots,
                                         .user = &shots});
        f.server_stalled = true;
        f.client_stalled = i % 2;
        fixture_run(&f, i < 6 ? 0.4 : 5);
        f.server_stalled = f.client_stalled = false;
        for (int press = 0; press < 30; press++) {
            f.stick.fire = true;
            fixture_run(&f, 0.07);
        }
        fixture_run(&f, 1);
        assert_int_equal(shots, 30);
        fixture_end(&f);
    }
}

TEST(pumping_between_uneven_ticks_is_no_pause) {
    fixture f;
    fixture_start(&f, (fixture_desc){.frame_rate = 20});
    f.server_stalled = true;
    uint64_t datagrams = 0;
    for (int frame = 0; frame < 200; frame++) {
        if (frame == 100) datagrams = tw_client_get_stats(f.client).snapshot_datagrams;
        tw_server_pump(f.server, f.now_ns);
        for (int tick = 0; tick < 3; tick++) assert_ok(tw_server_tick(f.server, f.now_ns, NULL));
        fixture_frame(&f);
    }
    assert_int_equal(tw_client_get_stats(f.client).snapshot_datagrams - datagrams, 300);
    fixture_end(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_is_shown_at_rest_and_play_goes_on_from_there),
        cmocka_unit_test(a_pause_is_not_taken_for_congestion),
        cmocka_unit_test(what_was_lost_or_deferred_arrives_during_the_pause),
        cmocka_unit_test(a_paused_server_can_be_joined),
        cmocka_unit_test(no_input_is_lost_after_a_stall_of_the_server_or_of_both_ends),
        cmocka_unit_test(pumping_between_uneven_ticks_is_no_pause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
