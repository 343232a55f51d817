/* How much each client is sent: budgets, priorities, send rates, congestion and datagram sizes. */
#include "raw_peer.h"

static const tw_conditions clean = {0};

static void run_noisily(server_fixture *f, uint32_t ticks) {
    uint64_t random = tw_world_tick(f->world);
    for (uint32_t i = 0; i < ticks; i++) {
        randomize_noise(f->world, &random);
        fixture_run(f, 1);
    }
}

static uint64_t bytes_per_second(server_fixture *f, const test_client *c, uint32_t seconds) {
    uint64_t before = stats_of(f, c).bytes_sent;
    run_noisily(f, seconds * SECOND);
    return (stats_of(f, c).bytes_sent - before) / seconds;
}

TEST(a_big_world_converges_within_the_budget_and_stalls_nobody) {
    enum { BUDGET = 60000 };
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    uint64_t random = 1;
    for (int i = 0; i < 20000; i++)
        spawn_body(f->world, (float)tw_random_below(&random, 16000), (float)(i % 16000));
    test_client *settled = fixture_join(f, (tw_client_desc){0});
    fixture_run(f, 5);
    uint32_t complete_before = settled->complete_ticks;
    tw_tick start = tw_world_tick(f->world);

    test_client *c =
        fixture_connect(f, (tw_client_desc){.schema = &yard_schema, .wait_for_ready = true});
    client_set_link(c, (tw_conditions){.latency_ms = 100, .loss_percent = 5});
    while (c->levels == 0) fixture_run(f, 1);
    assert_ok(tw_server_set_budget(f->server, player_of(c), BUDGET, NULL));
    tw_client_ready(c->client);

    uint64_t bytes_before = stats_of(f, c).bytes_sent, ticks = 0;
    for (; tw_entity_count(mirror_of(c)) < 20000; ticks++) {
        assert_true(ticks < 30 * SECOND);
        fixture_run(f, 1);
    }
    assert_true(mirror_is_right(f, c));
    assert_in_range((stats_of(f, c).bytes_sent - bytes_before) * SECOND / ticks, 1, BUDGET * 1.05);
    assert_true(stats_of(f, c).entities_put_off > 0);
    assert_int_equal(settled->complete_ticks - complete_before, tw_world_tick(f->world) - start);
    fixture_destroy(f);
}

TEST(a_resting_world_costs_a_playing_client_at_most_eight_bytes_a_tick) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    for (int i = 0; i < 2000; i++) spawn_body(f->world, (float)i, 0);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, NULL));
    fixture_run(f, 2 * SECOND);

    tw_player_stats before = stats_of(f, c);
    fixture_run(f, 10 * SECOND);
    uint64_t bytes = stats_of(f, c).snapshot_bytes - before.snapshot_bytes;
    assert_in_range(bytes + 10 * SECOND * TW_INPUT_ACK_BYTES, 10 * SECOND, 8 * 10 * SECOND);
    fixture_destroy(f);
}

static void count_change(void *user, const tw_observation *change) {
    ((uint32_t *)user)[tw_entity_index(change->entity)]++;
}

TEST(a_tight_budget_favours_priority_and_never_puts_off_the_players_own) {
    enum { COUNT = 200 };
    server_fixture *f = fixture_start((tw_server_desc){.budget = 30000}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    spawn_noise(f->world, COUNT);
    tw_entity favourite = tw_entity_at(f->world, 150), own = tw_entity_at(f->world, 100);
    assert_ok(
        tw_server_set_visibility(f->server, favourite, &(tw_visibility){.priority = 50}, NULL));
    assert_ok(tw_set(f->world, own, YARD_STRIDE, NULL));
    assert_ok(tw_entity_set_owner(f->world, own, player_of(c)));
    run_noisily(f, SECOND);

    uint32_t changes[COUNT] = {0}, ticks_before = c->ticks;
    tw_observer_desc observer = {TW_ON_CHANGE, YARD_NOISE, count_change, .user = changes};
    assert_ok(tw_observer_add(mirror_of(c), &observer, NULL));
    assert_in_range(bytes_per_second(f, c, 5), 30000 * 0.95, 30000 * 1.05);
    assert_int_equal(changes[100], c->ticks - ticks_before);
    assert_true(changes[0] > 10 && changes[150] > 2 * changes[0]);
    fixture_destroy(f);
}

TEST(the_end_of_what_a_player_predicts_is_never_deferred) {
    server_fixture *f = fixture_start((tw_server_desc){.budget = 10000}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    spawn_noise(f->world, 400);
    tw_entity sold = tw_entity_at(f->world, 200), wrecked = tw_entity_at(f->world, 300);
    const tw_entity both[] = {sold, wrecked};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(tw_set(f->world, both[i], YARD_STRIDE, NULL));
        assert_ok(tw_entity_set_owner(f->world, both[i], player_of(c)));
    }
    run_noisily(f, SECOND);
    assert_true(tw_entity_owner(mirror_of(c), sold) && client_has(c, wrecked));

    assert_ok(tw_entity_set_owner(f->world, sold, 0));
    assert_ok(tw_entity_destroy(f->world, wrecked));
    run_noisily(f, 3);
    assert_int_equal(tw_entity_owner(mirror_of(c), sold), 0);
    assert_false(client_has(c, wrecked));

    /* From then on it takes its turn. */
    run_noisily(f, 10);
    yard_noise before = *yard_noise_get(mirror_of(c), sold);
    run_noisily(f, 10);
    assert_memory_equal(yard_noise_get(mirror_of(c), sold), &before, sizeof before);
    fixture_destroy(f);
}

TEST(the_send_rate_need_not_divide_the_tick_rate) {
    server_fixture *f = fixture_start((tw_server_desc){.send_rate = 25, .budget = 20000}, clean);
    spawn_noise(f->world, 200);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_in_range(bytes_per_second(f, c, 4), 20000 * 0.95, 20000 * 1.05);

    assert_ok(tw_server_set_budget(f->server, player_of(c), 0, NULL));
    uint32_t before = c->complete_ticks;
    run_noisily(f, 4 * SECOND);
    assert_int_equal(c->complete_ticks - before, 4 * 25);
    fixture_destroy(f);
}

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
    run_noisily(f, 10 * SECOND);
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

TEST(a_narrow_path_works_when_the_size_is_set_and_says_so_when_not) {
    const tw_conditions narrow = {.latency_ms = 40, .drop_above_bytes = 900};
    for (int is_set = 0; is_set < 2; is_set++) {
        server_fixture *f =
            fixture_create((tw_server_desc){.level = (char[5000]){0}, .level_size = 5000});
        tw_network_desc network = {.conditions = narrow, .max_payload = is_set ? 900 : 0};
        assert_ok(tw_network_create(&network, &f->network, NULL));
        assert_ok(tw_network_listen(f->network, &f->listener, NULL));
        assert_ok(tw_server_listen(f->server, f->listener, NULL));
        spawn_noise(f->world, 200);
        test_client *c = fixture_connect(f, (tw_client_desc){.schema = &yard_schema});
        run_noisily(f, SECOND);

        if (is_set) {
            fixture_run(f, SECOND);
            assert_true(mirror_is_right(f, c) && tw_entity_count(mirror_of(c)) == 200);
        } else {
            assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_NARROW_PATH);
        }
        fixture_destroy(f);
    }
}

TEST(the_datagram_size_bounds_snapshots_and_withholds_what_cannot_fit) {
    server_fixture *f = fixture_start((tw_server_desc){.datagram_size = 160}, clean);
    spawn_noise(f->world, 20);
    tw_entity laden = tw_entity_create(f->world);
    assert_ok(tw_set(f->world, laden, YARD_FREIGHT, NULL));
    assert_ok(tw_set(f->world, laden, YARD_BALLAST, NULL));
    test_client *c = fixture_join(f, (tw_client_desc){0});
    run_noisily(f, 2 * SECOND);

    tw_client_stats stats = tw_client_get_stats(c->client);
    assert_true(stats.snapshot_datagrams > 2 * stats.ticks_applied);
    assert_true(stats.snapshot_bytes < 160 * stats.snapshot_datagrams);
    assert_false(client_has(c, laden));
    assert_true(tw_server_get_stats(f->server).entities_withheld > 0);
    assert_contains(f->log.text, "entity 20:1 is withheld");
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_big_world_converges_within_the_budget_and_stalls_nobody),
        cmocka_unit_test(a_resting_world_costs_a_playing_client_at_most_eight_bytes_a_tick),
        cmocka_unit_test(a_tight_budget_favours_priority_and_never_puts_off_the_players_own),
        cmocka_unit_test(the_end_of_what_a_player_predicts_is_never_deferred),
        cmocka_unit_test(the_send_rate_need_not_divide_the_tick_rate),
        cmocka_unit_test(the_sender_backs_off_on_a_congested_link_and_recovers),
        cmocka_unit_test(a_longer_route_or_random_loss_is_not_taken_for_congestion_for_long),
        cmocka_unit_test(a_narrow_path_works_when_the_size_is_set_and_says_so_when_not),
        cmocka_unit_test(the_datagram_size_bounds_snapshots_and_withholds_what_cannot_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
