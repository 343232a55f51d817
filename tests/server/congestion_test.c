/* Congestion control: narrow links are found and drained, and other trouble is left alone. */
#include "fixture.h"

TEST(the_sender_backs_off_on_a_congested_link_and_recovers) {
    enum { CAPACITY = 40000 };
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 60});
    spawn_noise(f->world, 150);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    uint64_t wanted = bytes_per_second(f, c, 2);
    assert_true(wanted > 3 * CAPACITY);

    client_set_link(c, (tw_conditions){.latency_ms = 60, .bytes_per_second = CAPACITY});
    run_noisily(f, 4 * SECOND);
    tw_server_stats before = tw_server_get_stats(f->server);
    assert_in_range(bytes_per_second(f, c, 15), CAPACITY * 0.7, CAPACITY * 1.05);
    tw_server_stats after = tw_server_get_stats(f->server);
    assert_true((after.datagrams_lost - before.datagrams_lost) * 20 <
                after.datagrams_acked - before.datagrams_acked);
    assert_int_not_equal(stats_of(f, c).budget, 0);

    client_set_link(c, (tw_conditions){.latency_ms = 60});
    run_noisily(f, 12 * SECOND);
    assert_int_equal(stats_of(f, c).budget, 0);
    assert_true(bytes_per_second(f, c, 1) > wanted * 0.8);
    fixture_destroy(f);
}

TEST(a_longer_route_or_random_loss_is_not_taken_for_congestion_for_long) {
    const tw_conditions changes[] = {{.latency_ms = 400}, {.latency_ms = 60, .loss_percent = 40}};
    for (size_t i = 0; i < 2; i++) {
        server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 60});
        spawn_noise(f->world, 100);
        test_client *c = fixture_join(f, (tw_client_desc){0});
        uint64_t wanted = bytes_per_second(f, c, 1);
        client_set_link(c, changes[i]);
        run_noisily(f, 6 * SECOND);
        assert_true(bytes_per_second(f, c, 6) > wanted * 0.8);
        fixture_destroy(f);
    }
}

typedef struct outcome {
    double worst_lag, mean_lag; /* seconds */
    double bytes_per_second;
} outcome;

static outcome watch(server_fixture *f, const test_client *c, uint32_t seconds, uint16_t talkers) {
    outcome seen = {0};
    uint64_t before = stats_of(f, c).wire_bytes_sent;
    for (uint32_t tick = 0; tick < seconds * SECOND; tick++) {
        for (uint16_t i = 0; i < talkers; i++) emit_voice(f->world, i, 100, tw_to_everyone());
        run_noisily(f, 1);
        assert_int_equal(c->endings, 0);
        double lag = (double)(tw_world_tick(f->world) - tw_world_tick(mirror_of(c))) / SECOND;
        if (lag > seen.worst_lag) seen.worst_lag = lag;
        seen.mean_lag += lag / (seconds * SECOND);
    }
    seen.bytes_per_second = (double)(stats_of(f, c).wire_bytes_sent - before) / seconds;

    return seen;
}

TEST(any_narrow_link_is_filled_and_its_queue_kept_short) {
    static const double queues_ms[] = {40, 250, 2000, 5000, 60000};
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 10); seed++) {
        uint64_t random = seed;
        tw_conditions link = {.queue_ms = queues_ms[seed % 5]};
        link.latency_ms = 10 + tw_random_below(&random, 300);
        link.jitter_ms = tw_random_below(&random, 30);
        link.loss_percent = tw_random_below(&random, 6);
        uint32_t capacity = 10000 + tw_random_below(&random, 30000);
        uint16_t talkers = tw_random_below(&random, 2) ? 10 : 0;
        bool from_the_start = tw_random_below(&random, 2);
        link.bytes_per_second = from_the_start ? capacity : 0;

        server_fixture *f = fixture_start((tw_server_desc){.send_rate = seed % 3 ? 0 : 20}, link);
        spawn_noise(f->world, talkers ? 2 : 150);
        test_client *c = fixture_join(f, (tw_client_desc){0});
        watch(f, c, 2, talkers);
        link.bytes_per_second = capacity;
        client_set_link(c, link);
        watch(f, c, 40, talkers);
        outcome seen = watch(f, c, 20, talkers);

        double path = (link.latency_ms / 2 + link.jitter_ms) / 1000;
        double used = seen.bytes_per_second / capacity;
        if (seen.mean_lag > path + 0.2 || seen.worst_lag > path + 1 || used < 0.7 || used > 1.25)
            fail_msg("seed %d: %.2f s behind and at worst %.2f, with %.2f of the link", (int)seed,
                     seen.mean_lag, seen.worst_lag, used);
        fixture_destroy(f);
    }
}

TEST(a_wide_link_is_hardly_limited_whatever_its_jitter_and_loss) {
    uint64_t seeds = number_from_environment("TICKWIRE_SEEDS", 10), limited = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        uint64_t random = seed;
        tw_conditions link = {.latency_ms = tw_random_below(&random, 400)};
        link.jitter_ms = tw_random_below(&random, 100);
        link.loss_percent = tw_random_below(&random, 30);
        link.burst_length = tw_random_below(&random, 6);
        server_fixture *f = fixture_start((tw_server_desc){.send_rate = seed % 3 ? 0 : 20}, link);
        spawn_noise(f->world, 40);
        test_client *c = fixture_join(f, (tw_client_desc){0});
        watch(f, c, 10, 0);

        tw_player_stats before = stats_of(f, c);
        watch(f, c, 30, 0);
        tw_player_stats after = stats_of(f, c);
        double deferred = (double)(after.entities_put_off - before.entities_put_off) /
                          (double)(after.snapshots - before.snapshots) / 40;
        limited += deferred > 0.1;
        fixture_destroy(f);
    }
    /* A run of bad luck can look like congestion. */
    assert_in_range(limited, 0, seeds / 50);
}

TEST(changes_of_world_and_stalls_are_no_congestion) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 200});
    spawn_noise(f->world, 50);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (int round = 0; round < 24; round++) {
        if (round < 12) assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
        if (round >= 12 && round % 2) f->now_ns += 700 * TW_MILLISECOND;
        for (int tick = 0; tick < 2 * SECOND; tick++) {
            c->stalled = round >= 12 && round % 2 == 0 && tick < 40;
            run_noisily(f, 1);
            assert_int_equal(stats_of(f, c).budget, 0);
        }
    }
    fixture_destroy(f);
}

TEST(a_pause_is_no_shorter_route) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 200});
    spawn_noise(f->world, 50);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    run_noisily(f, SECOND);
    for (int i = 0; i < 3 * SECOND; i++) {
        tw_server_pump(f->server, f->now_ns += TICK_NS);
        client_update(c, f->now_ns);
    }
    for (int tick = 0; tick < 3 * SECOND; tick++) {
        run_noisily(f, 1);
        assert_int_equal(stats_of(f, c).budget, 0);
    }
    fixture_destroy(f);
}

TEST(a_new_address_is_a_new_path_with_its_own_delay) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 20});
    spawn_noise(f->world, 50);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    run_noisily(f, SECOND);
    assert_ok(tw_transport_set_address(c->transport, "192.0.2.7", NULL));
    client_set_link(c, (tw_conditions){.latency_ms = 250});
    for (int tick = 0; tick < 5 * SECOND; tick++) {
        run_noisily(f, 1);
        assert_int_equal(stats_of(f, c).budget, 0);
    }
    assert_string_equal(stats_of(f, c).address, "192.0.2.7");
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sender_backs_off_on_a_congested_link_and_recovers),
        cmocka_unit_test(a_longer_route_or_random_loss_is_not_taken_for_congestion_for_long),
        cmocka_unit_test(any_narrow_link_is_filled_and_its_queue_kept_short),
        cmocka_unit_test(a_wide_link_is_hardly_limited_whatever_its_jitter_and_loss),
        cmocka_unit_test(changes_of_world_and_stalls_are_no_congestion),
        cmocka_unit_test(a_pause_is_no_shorter_route),
        cmocka_unit_test(a_new_address_is_a_new_path_with_its_own_delay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
