/* How much each client is sent: budgets, priorities, send rates and datagram sizes. */
#include "raw_peer.h"

static const tw_conditions clean = {0};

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

static void speak(server_fixture *f, uint16_t speaker, uint16_t bytes, bool named) {
    tw_audience to = tw_to_everyone();
    to.source = named ? speaker + 1u : 0;
    emit_voice(f->world, speaker, bytes, to);
}

TEST(unreliable_events_give_way_to_state_and_fill_the_rest) {
    /* The larger frames do not fit a datagram. */
    for (uint16_t frame = 200; frame <= 2000; frame *= 10) {
        enum { BUDGET = 30000, TICKS = 10 * SECOND };
        server_fixture *f = fixture_start((tw_server_desc){.budget = BUDGET}, clean);
        spawn_noise(f->world, 16);
        test_client *c = fixture_join(f, (tw_client_desc){0});
        assert_in_range(bytes_per_second(f, c, 1), BUDGET / 2, BUDGET * 0.8);

        tw_player_stats before = stats_of(f, c);
        uint32_t complete_before = c->complete_ticks;
        for (int tick = 0; tick < TICKS; tick++) {
            for (uint16_t i = 0; i < 5; i++) speak(f, i, frame, true);
            run_noisily(f, 1);
        }
        tw_player_stats after = stats_of(f, c);
        assert_in_range((after.wire_bytes_sent - before.wire_bytes_sent) / 10, BUDGET * 0.95,
                        BUDGET * 1.03);
        assert_in_range(c->complete_ticks - complete_before, TICKS * 0.97, TICKS);
        fixture_run(f, SECOND);
        assert_int_equal(c->event_count + after.events_dropped, 5 * TICKS);
        assert_int_equal(tw_server_get_stats(f->server).events_sent, c->event_count);
        fixture_destroy(f);
    }
}

TEST(unreliable_events_keep_a_tenth_when_state_could_take_all) {
    server_fixture *f = fixture_start((tw_server_desc){.budget = 30000}, clean);
    spawn_noise(f->world, 200);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (int tick = 0; tick < 20 * SECOND; tick++) {
        speak(f, 0, 300, false);
        run_noisily(f, 1);
    }
    assert_in_range(c->voice_bytes[0] / 20, 2800, 3600);
    fixture_destroy(f);
}

TEST(a_quiet_source_loses_little_to_loud_ones_which_share_equally) {
    enum { TICKS = 20 * SECOND };
    server_fixture *f = fixture_start((tw_server_desc){.budget = 20000}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (int tick = 0; tick < TICKS; tick++) {
        for (int i = 0; i < 10; i++) speak(f, 0, 100, true);
        speak(f, 1, 400, true);
        speak(f, 2, 150, true);
        if (tick % 3 == 0) speak(f, 3, 60, true);
        fixture_run(f, 1);
    }
    assert_in_range(c->voice_bytes[3], TICKS * 20 * 0.85, TICKS * 20);
    for (int i = 1; i < 3; i++)
        assert_in_range(c->voice_bytes[i], c->voice_bytes[0] * 0.8, c->voice_bytes[0] * 1.25);
    fixture_destroy(f);
}

/* Each of the flood's events overdraws the bucket for many ticks. */
TEST(a_quiet_source_is_heard_between_the_large_events_of_a_flood) {
    enum { BUDGET = 12000, SECONDS = 20, QUIET_BYTES = 30, QUIET_PERIOD = 6 };
    for (int busy = 0; busy < 2; busy++) {
        for (uint16_t frame = 400; frame <= 2000; frame *= 5) {
            server_fixture *f = fixture_start((tw_server_desc){.budget = BUDGET}, clean);
            spawn_noise(f->world, busy ? 200 : 0);
            test_client *c = fixture_join(f, (tw_client_desc){0});
            uint64_t before = stats_of(f, c).wire_bytes_sent;
            for (int tick = 0; tick < SECONDS * SECOND; tick++) {
                speak(f, 0, frame, true);
                if (tick % QUIET_PERIOD == 0) speak(f, 1, QUIET_BYTES, true);
                run_noisily(f, 1);
            }
            const uint32_t spoken = SECONDS * SECOND / QUIET_PERIOD * QUIET_BYTES;
            assert_in_range(c->voice_bytes[1], spoken * 0.85, spoken);
            assert_true(c->voice_bytes[0] > spoken);
            assert_in_range((stats_of(f, c).wire_bytes_sent - before) / SECONDS, BUDGET * 0.95,
                            BUDGET * 1.05);
            fixture_destroy(f);
        }
    }
}

TEST(many_quiet_sources_keep_to_a_cap_that_has_fallen) {
    enum { BUDGET = 6000, SECONDS = 10 };
    server_fixture *f = fixture_start((tw_server_desc){.budget = 10 * BUDGET}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    uint64_t before = 0;
    for (int tick = -3 * SECOND; tick < SECONDS * SECOND; tick++) {
        if (tick == 0) {
            assert_ok(tw_server_set_budget(f->server, 0, BUDGET, NULL));
            before = stats_of(f, c).wire_bytes_sent;
        }
        for (uint16_t i = 0; i < 10; i++) speak(f, i, 100, true);
        fixture_run(f, 1);
    }
    assert_in_range((stats_of(f, c).wire_bytes_sent - before) / SECONDS, BUDGET * 0.9,
                    BUDGET * 1.1);
    fixture_destroy(f);
}

TEST(sources_that_are_not_named_lose_equal_shares_whatever_their_order) {
    server_fixture *f = fixture_start((tw_server_desc){.budget = 16000}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (int tick = 0; tick < 20 * SECOND; tick++) {
        for (uint16_t i = 0; i < 10; i++) speak(f, i, 60, false);
        fixture_run(f, 1);
    }
    for (int i = 0; i < 10; i++) assert_in_range(c->voice_bytes[i] / 20, 1100, 1600);
    fixture_destroy(f);
}

TEST(a_level_and_a_burst_of_reliable_events_keep_to_the_budget) {
    enum { BUDGET = 20000, LINES = 400 };
    static const char level[5 * BUDGET];
    server_fixture *f = fixture_start(
        (tw_server_desc){.budget = BUDGET, .level = level, .level_size = sizeof level}, clean);
    spawn_noise(f->world, 100);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_in_range(tw_world_tick(f->world), 5 * SECOND, 6 * SECOND);

    yard_chat chat = {{0}};
    memset(chat.text, 'a', 200);
    for (int i = 0; i < LINES; i++) assert_ok(yard_chat_emit(f->world, chat, tw_to_everyone()));
    for (int second = 0; second < 7; second++) {
        uint32_t ticks_before = c->ticks;
        assert_in_range(bytes_per_second(f, c, 1), BUDGET * 0.85, BUDGET * 1.15);
        assert_true(c->ticks - ticks_before >= 10);
    }
    assert_int_equal(c->event_count, LINES);
    fixture_destroy(f);
}

TEST(the_budget_of_player_zero_is_everybodys) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *early = fixture_join(f, (tw_client_desc){0});
    assert_ok(tw_server_set_budget(f->server, 0, 9000, NULL));
    assert_int_equal(stats_of(f, fixture_join(f, (tw_client_desc){0})).budget, 9000);
    assert_int_equal(stats_of(f, early).budget, 9000);
    fixture_destroy(f);
}

TEST(a_snapshot_and_its_events_share_a_packet_and_clients_are_staggered) {
    server_fixture *f = fixture_start((tw_server_desc){.send_rate = 20}, clean);
    for (int i = 0; i < 6; i++) fixture_join(f, (tw_client_desc){0});
    fixture_run(f, SECOND);

    uint64_t packets = tw_server_get_stats(f->server).packets_sent;
    tw_tick first = tw_world_tick(f->world) + 1;
    for (int tick = 0; tick < 5 * SECOND; tick++) {
        uint64_t snapshots = tw_server_get_stats(f->server).snapshots;
        assert_ok(yard_spark_emit(f->world, (yard_spark){(uint16_t)tick}, tw_to_everyone()));
        fixture_run(f, 1);
        assert_int_equal(tw_server_get_stats(f->server).snapshots - snapshots, 2);
    }
    /* And four keepalives. */
    assert_in_range((tw_server_get_stats(f->server).packets_sent - packets) / 6 / 5, 20, 25);

    fixture_run(f, 2);
    for (test_client *c = f->clients; c < f->clients + 6; c++) {
        assert_int_equal(c->event_count, 5 * SECOND);
        for (uint32_t i = 0; i < c->event_count; i++)
            assert_true(c->events[i].number == i && c->events[i].tick == first + i);
    }
    fixture_destroy(f);
}

TEST(reliable_events_wait_for_the_next_send_but_not_for_a_server_that_has_stopped) {
    server_fixture *f = fixture_start((tw_server_desc){.send_rate = 10}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (uint32_t ticks = c->ticks; c->ticks == ticks;) fixture_run(f, 1);
    assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_everyone()));
    fixture_run(f, 5);
    assert_int_equal(c->event_count, 0);
    fixture_run(f, 1);
    assert_int_equal(c->event_count, 1);

    assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_everyone()));
    fixture_run(f, 1);
    for (int i = 0; i < 7; i++) {
        tw_server_pump(f->server, f->now_ns += TICK_NS);
        client_update(c, f->now_ns);
    }
    assert_int_equal(c->event_count, 2);
    fixture_destroy(f);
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

TEST(the_datagram_size_bounds_snapshots_and_an_entity_may_be_larger) {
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
    assert_true(client_has(c, laden));
    assert_int_equal(tw_server_get_stats(f->server).entities_withheld, 0);
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_big_world_converges_within_the_budget_and_stalls_nobody),
        cmocka_unit_test(a_resting_world_costs_a_playing_client_at_most_eight_bytes_a_tick),
        cmocka_unit_test(a_tight_budget_favours_priority_and_never_puts_off_the_players_own),
        cmocka_unit_test(the_end_of_what_a_player_predicts_is_never_deferred),
        cmocka_unit_test(the_send_rate_need_not_divide_the_tick_rate),
        cmocka_unit_test(unreliable_events_give_way_to_state_and_fill_the_rest),
        cmocka_unit_test(unreliable_events_keep_a_tenth_when_state_could_take_all),
        cmocka_unit_test(a_quiet_source_loses_little_to_loud_ones_which_share_equally),
        cmocka_unit_test(a_quiet_source_is_heard_between_the_large_events_of_a_flood),
        cmocka_unit_test(many_quiet_sources_keep_to_a_cap_that_has_fallen),
        cmocka_unit_test(sources_that_are_not_named_lose_equal_shares_whatever_their_order),
        cmocka_unit_test(a_level_and_a_burst_of_reliable_events_keep_to_the_budget),
        cmocka_unit_test(the_budget_of_player_zero_is_everybodys),
        cmocka_unit_test(a_snapshot_and_its_events_share_a_packet_and_clients_are_staggered),
        cmocka_unit_test(
            reliable_events_wait_for_the_next_send_but_not_for_a_server_that_has_stopped),
        cmocka_unit_test(a_narrow_path_works_when_the_size_is_set_and_says_so_when_not),
        cmocka_unit_test(the_datagram_size_bounds_snapshots_and_an_entity_may_be_larger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
