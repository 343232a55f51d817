/* Values arrive, and stay right, whatever is lost. */
#include "fixture.h"

#include <math.h>

TEST(a_value_that_returns_to_its_baseline_ends_there_under_every_loss) {
    enum { TICKS = 6 };
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.fixed_codebook = true});
    tw_entity entity = spawn_at(&f, 0);
    fixture_run(&f, 1);

    /* Two bits for each tick: its snapshot is lost, and its acknowledgement is. */
    for (uint32_t losses = 0; losses < 1u << 2 * TICKS; losses++) {
        for (uint32_t tick = 0; tick < TICKS; tick++) {
            yard_place_get(f.world, entity)->x = tick == 0 ? 1.0f : 0.0f;
            const snapshot *sent = fixture_tick(&f);
            if (!(losses >> 2 * tick & 1)) deliver(client, sent);
            if (!(losses >> 2 * tick & 2)) acknowledge(client);
        }
        fixture_run(&f, 1);
        assert_true(yard_place_get(client->mirror, entity)->x == 0);
    }
    assert_converged(&f, client);
    fixture_stop(&f);
}

static void move_all(fixture *f, float by) {
    for (tw_entity each = 0; (each = tw_entity_next(f->world, each));)
        yard_place_get(f->world, each)->x += by;
}

TEST(every_delta_names_a_baseline_that_the_client_holds) {
    for (uint32_t round = 0; round < 4; round++) {
        fixture f;
        test_client *client =
            fixture_start(&f, (fixture_options){.datagram_size = 256, .fixed_codebook = true});
        for (int i = 0; i < 200; i++) spawn_at(&f, (float)i);

        const snapshot *sent[3];
        for (int i = 0; i < 3; i++) {
            move_all(&f, 40);
            sent[i] = fixture_tick(&f);
        }
        deliver(client, sent[round % 2]);
        acknowledge(client);
        deliver(client, sent[1 - round % 2]);
        for (uint32_t i = round / 2; i < sent[2]->count; i += 2) deliver_one(client, sent[2], i);
        acknowledge(client);

        /* Then only half of each snapshot arrives, so that entities have different baselines. */
        for (uint32_t tick = 0; tick < 10; tick++) {
            move_all(&f, -30);
            const snapshot *next = fixture_tick(&f);
            assert_true(next->count > 1);
            for (uint32_t i = tick % 2; i < next->count; i += 2)
                assert_true(deliver_one(client, next, i).accepted);
            acknowledge(client);
        }
        fixture_run(&f, 1);
        assert_converged(&f, client);
        fixture_stop(&f);
    }
}

TEST(a_lost_last_change_is_sent_again_and_then_traffic_is_idle) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    spawn_at(&f, 0);
    for (int tick = 0; tick < 10; tick++) {
        fixture_run(&f, 1);
        move_all(&f, 1);
    }
    fixture_tick(&f);
    assert_false(mirror_is_right(&f, client));
    fixture_run(&f, 1);
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(a_slow_drift_is_never_off_by_more_than_half_a_step) {
    const float step = 0.25f;
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity entity = spawn_at(&f, 0);
    for (int tick = 0; tick < 10000; tick++) {
        move_all(&f, step / 10);
        fixture_run(&f, 1);
        float error =
            yard_place_get(client->mirror, entity)->x - yard_place_get(f.world, entity)->x;
        assert_true(fabsf(error) <= step / 2);
    }
    fixture_stop(&f);
}

TEST(zero_the_ends_of_a_range_and_no_rotation_come_back_exactly) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity zero = spawn_at(&f, 0);
    spawn_at(&f, -1024);
    spawn_at(&f, 1024);
    assert_ok(yard_pose_set(f.world, zero, (yard_pose){.rotation = {.w = 1}}));
    fixture_run(&f, 1);
    assert_converged(&f, client);

    /* What the client holds, written on the server, is no change at all. */
    yard_pose askew = {.rotation = {0.1f, 0.7f, -0.1f, 0.7f}, .facing = 1.2345f};
    assert_ok(yard_pose_set(f.world, zero, askew));
    yard_place_get(f.world, zero)->x = 3.1415f;
    fixture_run(&f, 1);
    *yard_pose_get(f.world, zero) = *yard_pose_get(client->mirror, zero);
    *yard_place_get(f.world, zero) = *yard_place_get(client->mirror, zero);
    assert_converged(&f, client);
    fixture_stop(&f);
}

static uint64_t clamps_of(const fixture *f, tw_type_id component, uint32_t lane) {
    return tw_capture_clamps(f->capture)[tw_layout_part(f->layout, component)->first_lane + lane];
}

TEST(wild_values_are_clamped_counted_and_not_sent_forever) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity not_a_number = spawn_at(&f, NAN);
    tw_entity high = spawn_at(&f, INFINITY);
    tw_entity low = spawn_at(&f, -5000);
    yard_place_get(f.world, not_a_number)->y = 12;
    assert_ok(yard_health_set(f.world, high, (yard_health){.hp = 1001, .armour = 8}));
    assert_ok(yard_pose_set(f.world, low, (yard_pose){.exact = NAN}));
    fixture_run(&f, 5);

    const tw_world *mirror = client->mirror;
    assert_true(yard_place_get(mirror, not_a_number)->x == 0);
    assert_true(yard_place_get(mirror, not_a_number)->y == 12);
    assert_true(yard_place_get(mirror, high)->x == 1024);
    assert_true(yard_place_get(mirror, low)->x == -1024);
    assert_int_equal(yard_health_get(mirror, high)->hp, 1000);
    assert_int_equal(yard_health_get(mirror, high)->armour, 8);
    assert_true(yard_pose_get(mirror, low)->rotation.w == 1);
    assert_true(isnan(yard_pose_get(mirror, low)->exact));

    assert_int_equal(clamps_of(&f, YARD_PLACE, 0), 3);
    assert_int_equal(clamps_of(&f, YARD_PLACE, 1), 0);
    assert_int_equal(clamps_of(&f, YARD_HEALTH, 0), 1);
    assert_int_equal(clamps_of(&f, YARD_POSE, 0), 1);
    assert_int_equal(tw_receiver_get_stats(client->receiver)->entries, 3);
    fixture_stop(&f);
}

TEST(all_goes_on_across_the_wrap_of_each_counter) {
    static const tw_tick starts[] = {UINT16_MAX - 5, UINT32_MAX - 5, (UINT64_C(1) << 63) - 5};
    for (size_t i = 0; i < 3; i++) {
        fixture f;
        test_client *client = fixture_start(&f, (fixture_options){0});
        tw_world_set_tick(f.world, starts[i]);
        tw_entity entity = spawn_at(&f, 0);
        for (int tick = 0; tick < 300; tick++) {
            move_all(&f, 1);
            assert_ok(tw_entity_teleport(f.world, entity));
            fixture_run(&f, 1);
            assert_true(mirror_is_right(&f, client));
        }

        /* Long enough for stamps and snapshot numbers to come round. */
        uint32_t idle = i == 0 ? 70000 : 0;
        fixture_run(&f, idle);
        move_all(&f, 1);
        fixture_run(&f, 1);
        assert_int_equal(tw_receiver_get_stats(client->receiver)->ticks_complete, 301 + idle);
        assert_int_equal(tw_receiver_get_stats(client->receiver)->entries, 301);
        assert_converged(&f, client);
        fixture_stop(&f);
    }
}

TEST(a_change_outlasts_an_outage_of_any_length) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    spawn_at(&f, 0);
    fixture_run(&f, 2);
    move_all(&f, 1);
    for (int tick = 0; tick < 20000; tick++) fixture_tick(&f);
    fixture_run(&f, 2);
    assert_converged(&f, client);
    assert_true(tw_sender_get_stats(client->sender)->datagrams_lost > TW_DEFAULT_WINDOW);
    fixture_stop(&f);
}

/* Across long strides, or the repeats of a pause, the sequence comes round in 128 snapshots. */
TEST(an_old_acknowledgement_confirms_nothing_when_the_sequence_comes_round) {
    enum { LAST_TO_ARRIVE = 60, FIRST_ACK = 150 };
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity entity = spawn_at(&f, 1);
    for (int i = 0; i < 300; i++) {
        tw_world_set_tick(f.world, tw_world_tick(f.world) + 999);
        fixture_tick(&f);
        if (i == LAST_TO_ARRIVE) {
            deliver(client, client->sent);
            yard_place_get(f.world, entity)->x = 2;
        }
        if (i >= FIRST_ACK) acknowledge(client);
    }
    fixture_run(&f, 1);
    assert_true(mirror_is_right(&f, client));
    fixture_stop(&f);
}

/* The sender passes over what has long rested, and must not miss a change between its snapshots. */
TEST(an_entity_that_has_rested_is_sent_however_long_ago_it_changed) {
    for (uint32_t silence = 0; silence < 140; silence += 1 + silence / 8) {
        fixture f;
        test_client *client = fixture_start(&f, (fixture_options){0});
        tw_entity moved = spawn_at(&f, 1), destroyed = spawn_at(&f, 1);
        fixture_run(&f, 80 + silence);

        yard_place_get(f.world, moved)->x = 2;
        assert_ok(tw_entity_set_active(f.world, destroyed, false));
        client->allowance = 0;
        fixture_run(&f, silence);
        client->allowance = TW_NO_BYTE_LIMIT;
        fixture_run(&f, 1);
        assert_converged(&f, client);
        fixture_stop(&f);
    }
}

TEST(a_resting_world_of_any_size_costs_three_bytes_a_tick) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    for (int i = 0; i < 20000; i++) spawn_at(&f, (float)(i % 1000));
    fixture_run(&f, 3);
    assert_converged(&f, client);
    assert_int_equal(client->sent->size, 3);
    fixture_stop(&f);
}

TEST(a_skipped_entity_is_known_at_the_ticks_that_arrived) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    uint32_t index = tw_entity_index(spawn_at(&f, 0));
    tw_entity_state seen;
    tw_tick newest;
    assert_false(tw_receiver_newest_tick(client->receiver, &newest));
    assert_false(tw_receiver_at_or_before(client->receiver, index, UINT64_MAX, &seen));

    fixture_run(&f, 3);
    fixture_tick(&f);
    move_all(&f, 1);
    fixture_run(&f, 1);

    assert_true(tw_receiver_at_or_before(client->receiver, index, 4, &seen));
    assert_int_equal(seen.tick, 3);
    const uint32_t *rested = seen.row;
    assert_true(tw_receiver_after(client->receiver, index, 1, &seen));
    assert_int_equal(seen.tick, 2);
    assert_ptr_equal(seen.row, rested);
    assert_true(tw_receiver_after(client->receiver, index, 3, &seen));
    assert_int_equal(seen.tick, 5);
    assert_ptr_not_equal(seen.row, rested);
    assert_false(tw_receiver_after(client->receiver, index, 5, &seen));
    fixture_stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_that_returns_to_its_baseline_ends_there_under_every_loss),
        cmocka_unit_test(every_delta_names_a_baseline_that_the_client_holds),
        cmocka_unit_test(a_lost_last_change_is_sent_again_and_then_traffic_is_idle),
        cmocka_unit_test(a_slow_drift_is_never_off_by_more_than_half_a_step),
        cmocka_unit_test(zero_the_ends_of_a_range_and_no_rotation_come_back_exactly),
        cmocka_unit_test(wild_values_are_clamped_counted_and_not_sent_forever),
        cmocka_unit_test(all_goes_on_across_the_wrap_of_each_counter),
        cmocka_unit_test(a_change_outlasts_an_outage_of_any_length),
        cmocka_unit_test(an_old_acknowledgement_confirms_nothing_when_the_sequence_comes_round),
        cmocka_unit_test(an_entity_that_has_rested_is_sent_however_long_ago_it_changed),
        cmocka_unit_test(a_resting_world_of_any_size_costs_three_bytes_a_tick),
        cmocka_unit_test(a_skipped_entity_is_known_at_the_ticks_that_arrived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
