/* How much each client is sent: budgets, priorities, send rates, congestion and datagram sizes. */
#include "rogue.h"

static const tw_conditions clean = {0};

static void run_noisily(match *m, uint32_t ticks) {
    uint64_t random = tw_world_tick(m->world);
    for (uint32_t i = 0; i < ticks; i++) {
        stir_noise(m->world, &random);
        match_run(m, 1);
    }
}

static uint64_t bytes_per_second(match *m, const guest *g, uint32_t seconds) {
    uint64_t before = stats_of(m, g).bytes_sent;
    run_noisily(m, seconds * SECOND);
    return (stats_of(m, g).bytes_sent - before) / seconds;
}

TEST(a_big_world_converges_within_the_budget_and_stalls_nobody) {
    enum { BUDGET = 60000 };
    match *m = match_start((tw_server_desc){0}, clean);
    uint64_t random = 1;
    for (int i = 0; i < 20000; i++)
        spawn_body(m->world, (float)tw_random_below(&random, 16000), (float)(i % 16000));
    guest *settled = match_join(m, (tw_client_desc){0});
    match_run(m, 5);
    uint32_t complete_before = settled->complete_ticks;
    tw_tick start = tw_world_tick(m->world);

    guest *g = match_connect(m, (tw_client_desc){.schema = &yard_schema, .wait_for_ready = true});
    guest_set_link(g, (tw_conditions){.latency_ms = 100, .loss_percent = 5});
    while (g->levels == 0) match_run(m, 1);
    assert_ok(tw_server_set_budget(m->server, player_of(g), BUDGET, NULL));
    tw_client_ready(g->client);

    uint64_t bytes_before = stats_of(m, g).bytes_sent, ticks = 0;
    for (; tw_entity_count(mirror_of(g)) < 20000; ticks++) {
        assert_true(ticks < 30 * SECOND);
        match_run(m, 1);
    }
    assert_true(mirror_is_right(m, g));
    assert_in_range((stats_of(m, g).bytes_sent - bytes_before) * SECOND / ticks, 1, BUDGET * 1.05);
    assert_true(stats_of(m, g).entities_put_off > 0);
    assert_int_equal(settled->complete_ticks - complete_before, tw_world_tick(m->world) - start);
    match_end(m);
}

TEST(a_resting_world_costs_a_playing_client_at_most_eight_bytes_a_tick) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    for (int i = 0; i < 2000; i++) spawn_body(m->world, (float)i, 0);
    guest *g = match_join(m, (tw_client_desc){0});
    assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, NULL));
    match_run(m, 2 * SECOND);

    tw_player_stats before = stats_of(m, g);
    match_run(m, 10 * SECOND);
    uint64_t bytes = stats_of(m, g).snapshot_bytes - before.snapshot_bytes;
    assert_in_range(bytes + 10 * SECOND * TW_INPUT_ACK_BYTES, 10 * SECOND, 8 * 10 * SECOND);
    match_end(m);
}

static void count_change(void *user, const tw_observation *change) {
    ((uint32_t *)user)[tw_entity_index(change->entity)]++;
}

TEST(a_tight_budget_favours_priority_and_never_puts_off_the_players_own) {
    enum { COUNT = 200 };
    match *m = match_start((tw_server_desc){.budget = 30000}, clean);
    guest *g = match_join(m, (tw_client_desc){0});
    spawn_noise(m->world, COUNT);
    tw_entity favourite = tw_entity_at(m->world, 150), own = tw_entity_at(m->world, 100);
    assert_ok(
        tw_server_set_visibility(m->server, favourite, &(tw_visibility){.priority = 50}, NULL));
    assert_ok(tw_set(m->world, own, YARD_STRIDE, NULL));
    assert_ok(tw_entity_set_owner(m->world, own, player_of(g)));
    run_noisily(m, SECOND);

    uint32_t changes[COUNT] = {0}, ticks_before = g->ticks;
    tw_observer_desc observer = {TW_ON_CHANGE, YARD_NOISE, count_change, .user = changes};
    assert_ok(tw_observer_add(mirror_of(g), &observer, NULL));
    assert_in_range(bytes_per_second(m, g, 5), 30000 * 0.95, 30000 * 1.05);
    assert_int_equal(changes[100], g->ticks - ticks_before);
    assert_true(changes[0] > 10 && changes[150] > 2 * changes[0]);
    match_end(m);
}

TEST(the_end_of_what_a_player_predicts_is_never_put_off) {
    match *m = match_start((tw_server_desc){.budget = 10000}, clean);
    guest *g = match_join(m, (tw_client_desc){0});
    spawn_noise(m->world, 400);
    tw_entity sold = tw_entity_at(m->world, 200), wrecked = tw_entity_at(m->world, 300);
    const tw_entity both[] = {sold, wrecked};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(tw_set(m->world, both[i], YARD_STRIDE, NULL));
        assert_ok(tw_entity_set_owner(m->world, both[i], player_of(g)));
    }
    run_noisily(m, SECOND);
    assert_true(tw_entity_owner(mirror_of(g), sold) && guest_has(g, wrecked));

    assert_ok(tw_entity_set_owner(m->world, sold, 0));
    assert_ok(tw_entity_destroy(m->world, wrecked));
    run_noisily(m, 3);
    assert_int_equal(tw_entity_owner(mirror_of(g), sold), 0);
    assert_false(guest_has(g, wrecked));

    /* From then on it takes its turn. */
    run_noisily(m, 10);
    yard_noise before = *yard_noise_get(mirror_of(g), sold);
    run_noisily(m, 10);
    assert_memory_equal(yard_noise_get(mirror_of(g), sold), &before, sizeof before);
    match_end(m);
}

TEST(the_send_rate_need_not_divide_the_tick_rate) {
    match *m = match_start((tw_server_desc){.send_rate = 25, .budget = 20000}, clean);
    spawn_noise(m->world, 200);
    guest *g = match_join(m, (tw_client_desc){0});
    assert_in_range(bytes_per_second(m, g, 4), 20000 * 0.95, 20000 * 1.05);

    assert_ok(tw_server_set_budget(m->server, player_of(g), 0, NULL));
    uint32_t before = g->complete_ticks;
    run_noisily(m, 4 * SECOND);
    assert_int_equal(g->complete_ticks - before, 4 * 25);
    match_end(m);
}

TEST(the_sender_backs_off_on_a_congested_link_and_recovers) {
    enum { CAPACITY = 40000 };
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 60});
    spawn_noise(m->world, 150);
    guest *g = match_join(m, (tw_client_desc){0});
    uint64_t wanted = bytes_per_second(m, g, 2);
    assert_true(wanted > 3 * CAPACITY);

    guest_set_link(g, (tw_conditions){.latency_ms = 60, .bytes_per_second = CAPACITY});
    run_noisily(m, 4 * SECOND);
    tw_server_stats before = tw_server_get_stats(m->server);
    assert_in_range(bytes_per_second(m, g, 15), CAPACITY * 0.7, CAPACITY * 1.05);
    tw_server_stats after = tw_server_get_stats(m->server);
    assert_true((after.datagrams_lost - before.datagrams_lost) * 20 <
                after.datagrams_acked - before.datagrams_acked);
    assert_int_not_equal(stats_of(m, g).budget, 0);

    guest_set_link(g, (tw_conditions){.latency_ms = 60});
    run_noisily(m, 10 * SECOND);
    assert_int_equal(stats_of(m, g).budget, 0);
    assert_true(bytes_per_second(m, g, 1) > wanted * 0.8);
    match_end(m);
}

TEST(a_longer_route_or_random_loss_is_not_taken_for_congestion_for_long) {
    const tw_conditions changes[] = {{.latency_ms = 400}, {.latency_ms = 60, .loss_percent = 40}};
    for (size_t i = 0; i < 2; i++) {
        match *m = match_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 60});
        spawn_noise(m->world, 100);
        guest *g = match_join(m, (tw_client_desc){0});
        uint64_t wanted = bytes_per_second(m, g, 1);
        guest_set_link(g, changes[i]);
        run_noisily(m, 6 * SECOND);
        assert_true(bytes_per_second(m, g, 6) > wanted * 0.8);
        match_end(m);
    }
}

TEST(a_narrow_path_works_when_the_size_is_set_and_says_so_when_not) {
    const tw_conditions narrow = {.latency_ms = 40, .drop_above_bytes = 900};
    for (int is_set = 0; is_set < 2; is_set++) {
        match *m = match_create((tw_server_desc){.level = (char[5000]){0}, .level_size = 5000});
        tw_network_desc network = {.conditions = narrow, .max_payload = is_set ? 900 : 0};
        assert_ok(tw_network_create(&network, &m->network, NULL));
        assert_ok(tw_network_listen(m->network, &m->listener, NULL));
        assert_ok(tw_server_listen(m->server, m->listener, NULL));
        spawn_noise(m->world, 200);
        guest *g = match_connect(m, (tw_client_desc){.schema = &yard_schema});
        run_noisily(m, SECOND);

        if (is_set) {
            match_run(m, SECOND);
            assert_true(mirror_is_right(m, g) && tw_entity_count(mirror_of(g)) == 200);
        } else {
            assert_int_equal(match_run_until_ended(m, g)->reason, TW_REASON_NARROW_PATH);
        }
        match_end(m);
    }
}

TEST(the_datagram_size_bounds_snapshots_and_withholds_what_cannot_fit) {
    match *m = match_start((tw_server_desc){.datagram_size = 160}, clean);
    spawn_noise(m->world, 20);
    tw_entity laden = tw_entity_create(m->world);
    assert_ok(tw_set(m->world, laden, YARD_FREIGHT, NULL));
    assert_ok(tw_set(m->world, laden, YARD_BALLAST, NULL));
    guest *g = match_join(m, (tw_client_desc){0});
    run_noisily(m, 2 * SECOND);

    tw_client_stats stats = tw_client_get_stats(g->client);
    assert_true(stats.snapshot_datagrams > 2 * stats.ticks_applied);
    assert_true(stats.snapshot_bytes < 160 * stats.snapshot_datagrams);
    assert_false(guest_has(g, laden));
    assert_true(tw_server_get_stats(m->server).entities_withheld > 0);
    assert_contains(m->log.text, "entity 20:1 is withheld");
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_big_world_converges_within_the_budget_and_stalls_nobody),
        cmocka_unit_test(a_resting_world_costs_a_playing_client_at_most_eight_bytes_a_tick),
        cmocka_unit_test(a_tight_budget_favours_priority_and_never_puts_off_the_players_own),
        cmocka_unit_test(the_end_of_what_a_player_predicts_is_never_put_off),
        cmocka_unit_test(the_send_rate_need_not_divide_the_tick_rate),
        cmocka_unit_test(the_sender_backs_off_on_a_congested_link_and_recovers),
        cmocka_unit_test(a_longer_route_or_random_loss_is_not_taken_for_congestion_for_long),
        cmocka_unit_test(a_narrow_path_works_when_the_size_is_set_and_says_so_when_not),
        cmocka_unit_test(the_datagram_size_bounds_snapshots_and_withholds_what_cannot_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
