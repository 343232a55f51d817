/* The input clock and the shown clock, on links and machines that change. */
#include "fixture.h"

/* What a stretch of play was like. Leads are of inputs at the server, and delays are behind it. */
typedef struct stretch {
    uint64_t missing, starved;
    int32_t least_lead, most_lead;
    double mean_delay, slowest, fastest;
} stretch;

static stretch watch(fixture *f, double seconds) {
    stretch seen = {.least_lead = INT32_MAX, .most_lead = INT32_MIN, .slowest = INFINITY};
    uint64_t missing = server_stats_of(f).inputs_missing;
    tw_prediction_stats first = stats_of(f), last = first;
    double ticks_per_frame = (double)RATE / f->desc.frame_rate;

    int frames = (int)(seconds * f->desc.frame_rate);
    for (int i = 0; i < frames; i++) {
        fixture_frame(f);
        tw_prediction_stats now = stats_of(f);
        double shown = (now.shown_tick - last.shown_tick) / ticks_per_frame;
        double predicted = (now.predicted_tick - last.predicted_tick) / ticks_per_frame;
        seen.slowest = fmin(seen.slowest, fmin(shown, predicted));
        seen.fastest = fmax(seen.fastest, fmax(shown, predicted));
        seen.mean_delay += ((double)tw_world_tick(f->world) - now.shown_tick) / frames;

        int32_t lead = tw_client_get_stats(f->client).input_lead;
        if (lead < seen.least_lead) seen.least_lead = lead;
        if (lead > seen.most_lead) seen.most_lead = lead;
        last = now;
    }
    seen.missing = server_stats_of(f).inputs_missing - missing;
    seen.starved = last.frames_starved - first.frames_starved;
    return seen;
}

static void assert_settled(fixture *f, double latency_ms) {
    stretch seen = watch(f, 3);
    assert_int_equal(seen.missing, 0);
    assert_int_equal(seen.starved, 0);
    assert_between(seen.least_lead, 1, 3);
    assert_between(seen.most_lead, 1, 3);
    assert_between(seen.mean_delay - latency_ms / 2000 * RATE, 1, 3);
    assert_between(seen.slowest, 0.97, 1.03);
    assert_between(seen.fastest, 0.97, 1.03);
}

TEST(the_servers_buffer_is_kept_just_full_enough) {
    for (int latency_ms = 0; latency_ms <= 600; latency_ms += 120) {
        fixture f;
        fixture_start(&f, (fixture_desc){.link.latency_ms = latency_ms});
        assert_settled(&f, latency_ms);
        fixture_end(&f);
    }
}

TEST(the_clocks_follow_a_change_of_latency_and_never_go_back) {
    static const double latencies_ms[] = {250, 40, 700, 100, 150, 0};
    fixture f;
    fixture_start(&f, (fixture_desc){.link.latency_ms = 20});
    for (size_t i = 0; i < sizeof latencies_ms / sizeof *latencies_ms; i++) {
        tw_conditions link = {.latency_ms = latencies_ms[i]};
        fixture_set_link(&f, &link, &link);
        assert_true(watch(&f, 2).slowest >= 0);

        stretch recovering = watch(&f, 6);
        assert_int_equal(recovering.missing, 0);
        assert_int_equal(recovering.starved, 0);
        assert_settled(&f, latencies_ms[i]);
    }
    fixture_end(&f);
}

TEST(the_clocks_recover_from_a_stall_at_either_end_and_from_a_blackout) {
    static const double stalls[] = {0.1, 0.4, 1, 5};
    fixture f;
    fixture_start(&f, (fixture_desc){.link = slow_link});
    for (size_t i = 0; i < 4 * sizeof stalls / sizeof *stalls; i++) {
        f.client_stalled = i % 4 == 0;
        f.server_stalled = i % 4 == 1;
        fixture_set_link(&f, i % 4 == 2 ? &blackout : NULL, i % 4 == 3 ? &blackout : NULL);
        assert_true(watch(&f, stalls[i / 4]).slowest >= 0);

        f.client_stalled = f.server_stalled = false;
        fixture_set_link(&f, &slow_link, &slow_link);
        assert_true(watch(&f, 0.6).slowest >= 0);
        assert_int_equal(watch(&f, 6).missing, 0);
        assert_settled(&f, slow_link.latency_ms);
    }
    fixture_end(&f);
}

TEST(the_clocks_run_evenly_while_the_server_skips_ticks) {
    for (uint64_t kind = 1; kind <= STRIDE_OF_64; kind++) {
        fixture f;
        fixture_start(&f, (fixture_desc){.link.latency_ms = 100, .stride_kind = kind});
        fixture_run(&f, 15);
        double predicted = stats_of(&f).predicted_tick;
        for (int i = 1; i <= 5 * RATE; i++) {
            fixture_frame(&f);
            assert_near(stats_of(&f).predicted_tick - predicted, i, 1.5);
        }

        stretch seen = watch(&f, 5);
        assert_int_equal(seen.missing, 0);
        assert_between(seen.most_lead, 1, 3);
        assert_true(seen.slowest >= 0);
        if (kind < STRIDE_OF_64) assert_int_equal(seen.starved, 0); /* that is past the window */
        fixture_end(&f);
    }
}

TEST(the_clocks_settle_after_a_jump_of_any_length) {
    for (uint32_t bits = 4; bits <= 44; bits += 4) {
        fixture f;
        fixture_start(&f, (fixture_desc){.link = slow_link});
        tw_world_set_tick(f.world, tw_world_tick(f.world) + (UINT64_C(1) << bits));
        assert_true(watch(&f, 0.6).slowest >= 0);
        assert_int_equal(watch(&f, 6).missing, 0);
        assert_settled(&f, slow_link.latency_ms);
        fixture_end(&f);
    }
}

TEST(the_delay_follows_the_jitter) {
    tw_conditions steady = {.latency_ms = 100};
    tw_conditions shaky = {.latency_ms = 100, .jitter_ms = 120};
    fixture f;
    fixture_start(&f, (fixture_desc){.link = steady, .frame_rate = 144});
    double calm_delay = watch(&f, 2).mean_delay;

    fixture_set_link(&f, &shaky, &shaky);
    fixture_run(&f, 3);
    stretch shaken = watch(&f, 20);
    assert_between(shaken.mean_delay - calm_delay, 3, 8);
    assert_between(shaken.starved, 0, 20 * 144 / 100.0);
    assert_between(shaken.missing, 0, 20 * RATE / 100.0);
    assert_between(shaken.slowest, 0.9, 1);
    assert_between(shaken.fastest, 1, 1.1);

    fixture_set_link(&f, &steady, &steady);
    fixture_run(&f, 5);
    assert_near(watch(&f, 2).mean_delay, calm_delay, 0.2);
    fixture_end(&f);
}

TEST(a_slow_frame_rate_sends_inputs_further_ahead) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link.latency_ms = 100, .frame_rate = 10});
    stretch seen = watch(&f, 10);
    assert_int_equal(seen.missing, 0);
    assert_int_equal(seen.starved, 0);
    fixture_end(&f);
}

TEST(a_game_can_ask_for_more_delay) {
    fixture f;
    fixture_start(&f, (fixture_desc){.client.display.extra_delay_ms = 200});
    assert_between(watch(&f, 1).mean_delay - 0.2 * RATE, 1, 3);
    fixture_end(&f);
}

TEST(a_client_whose_clock_runs_fast_gains_nothing) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link.latency_ms = 50});
    f.client_stalled = true;
    f.stick.x = 1;
    assert_ok(tw_client_set_input(f.client, RINK_STICK, &f.stick));

    uint64_t start_ns = f.now_ns;
    uint64_t sent = tw_client_get_stats(f.client).inputs_sent;
    for (int i = 0; i < 2 * RATE; i++) {
        fixture_frame(&f);
        assert_ok(tw_client_update(f.client, start_ns + 2 * (f.now_ns - start_ns), NULL));
    }
    assert_true(tw_client_get_stats(f.client).inputs_sent - sent > 2 * RATE);
    assert_between(body_of(f.world, f.skater)->at.x - START.x, SKATING_SPEED, 2 * SKATING_SPEED);
    fixture_end(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_servers_buffer_is_kept_just_full_enough),
        cmocka_unit_test(the_clocks_follow_a_change_of_latency_and_never_go_back),
        cmocka_unit_test(the_clocks_recover_from_a_stall_at_either_end_and_from_a_blackout),
        cmocka_unit_test(the_clocks_run_evenly_while_the_server_skips_ticks),
        cmocka_unit_test(the_clocks_settle_after_a_jump_of_any_length),
        cmocka_unit_test(the_delay_follows_the_jitter),
        cmocka_unit_test(a_slow_frame_rate_sends_inputs_further_ahead),
        cmocka_unit_test(a_game_can_ask_for_more_delay),
        cmocka_unit_test(a_client_whose_clock_runs_fast_gains_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
