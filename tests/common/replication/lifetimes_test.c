/* Entities that come and go: no ghost stays, and nothing is inherited. */
#include "fixture.h"

TEST(a_reused_index_is_one_despawn_and_one_spawn) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity first = spawn_at(&f, 1);
    assert_ok(yard_health_set(f.world, first, (yard_health){.hp = 70}));
    fixture_run(&f, 2);

    assert_ok(tw_entity_destroy(f.world, first));
    tw_entity second = tw_entity_make(tw_entity_index(first), tw_entity_generation(first) + 1);
    assert_ok(tw_entity_create_as(f.world, second));
    assert_ok(yard_place_set(f.world, second, (yard_place){.y = 2}));
    fixture_run(&f, 1);

    assert_int_equal(client->spawns, 2);
    assert_int_equal(client->destructions, 1);
    assert_false(tw_entity_exists(client->mirror, first));
    assert_false(yard_health_has(client->mirror, second));
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(a_component_removed_and_added_again_keeps_no_old_field) {
    for (int across_a_loss = 0; across_a_loss < 2; across_a_loss++) {
        fixture f;
        test_client *client = fixture_start(&f, (fixture_options){0});
        tw_entity entity = spawn_at(&f, 1);
        assert_ok(yard_health_set(f.world, entity, (yard_health){.hp = 70, .armour = 9}));
        fixture_run(&f, 2);

        assert_ok(yard_health_unset(f.world, entity));
        if (across_a_loss) fixture_tick(&f);
        assert_ok(yard_health_set(f.world, entity, (yard_health){.hp = 5}));
        fixture_run(&f, 1);

        assert_int_equal(yard_health_get(client->mirror, entity)->hp, 5);
        assert_int_equal(yard_health_get(client->mirror, entity)->armour, 0);
        assert_converged(&f, client);
        fixture_stop(&f);
    }
}

static bool holds_any_version(const test_client *client, uint32_t from_index) {
    return tw_receiver_next_index(client->receiver, &from_index);
}

TEST(entities_born_and_dead_in_a_tick_leave_nothing) {
    enum { COUNT = 1000 };
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity brief[COUNT];
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i < COUNT; i++) brief[i] = spawn_at(&f, (float)i);
        if (round >= 2) fixture_tick(&f); /* now they are in one frame */
        if (round >= 4) deliver(client, client->sent);
        for (int i = 0; i < COUNT; i++) assert_ok(tw_entity_destroy(f.world, brief[i]));
        fixture_run(&f, 1);
        assert_int_equal(client->spawns, round < 4 ? 0 : (round - 3) * COUNT);
        assert_int_equal(client->destructions, client->spawns);
    }

    fixture_run(&f, 2 * TW_DEFAULT_WINDOW);
    assert_false(holds_any_version(client, 0));
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(a_lost_despawn_of_a_hidden_or_waiting_entity_leaves_no_ghost) {
    for (int hidden = 0; hidden < 2; hidden++) {
        fixture f;
        test_client *client = fixture_start(&f, (fixture_options){0});
        tw_entity mover = spawn_at(&f, 0);
        tw_entity doomed = spawn_at(&f, 0);
        fixture_run(&f, 2);

        client->hidden = hidden ? doomed : 0;
        client->allowance = hidden ? TW_NO_BYTE_LIMIT : 1;
        yard_place_get(f.world, mover)->x = yard_place_get(f.world, doomed)->x = 3;
        fixture_tick(&f);
        assert_int_equal(tw_sender_get_stats(client->sender)->deferred, !hidden);

        client->allowance = TW_NO_BYTE_LIMIT;
        assert_ok(tw_entity_destroy(f.world, doomed));
        for (int lost = 0; lost < 5; lost++) fixture_tick(&f);
        fixture_run(&f, 2 * TW_DEFAULT_WINDOW);

        assert_int_equal(hidden ? client->departures : client->destructions, 1);
        assert_false(holds_any_version(client, tw_entity_index(doomed)));
        assert_converged(&f, client);
        fixture_stop(&f);
    }
}

TEST(a_spawn_that_arrives_after_its_despawn_raises_nothing) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity entity = spawn_at(&f, 1);
    const snapshot *spawn = fixture_tick(&f);
    assert_ok(tw_entity_destroy(f.world, entity));
    fixture_run(&f, 3);

    assert_int_equal(deliver(client, spawn), 1);
    assert_int_equal(client->spawns, 0);
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(an_entity_older_than_the_history_is_sent_when_it_enters_the_view) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity door = client->hidden = spawn_at(&f, 7);
    assert_ok(yard_door_set(f.world, door));
    fixture_run(&f, 5 * TW_DEFAULT_WINDOW);

    client->hidden = 0;
    fixture_run(&f, 1);
    assert_true(yard_door_has(client->mirror, door));
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(empty_entities_reach_a_late_client_and_take_components) {
    fixture f;
    fixture_start(&f, (fixture_options){0});
    tw_entity never_had = tw_entity_create(f.world);
    tw_entity stripped = spawn_at(&f, 1);
    fixture_run(&f, 3);
    assert_ok(yard_place_unset(f.world, stripped));
    fixture_run(&f, 3);

    test_client *late = fixture_join(&f);
    fixture_run(&f, 1);
    assert_true(tw_entity_exists(late->mirror, never_had));
    assert_true(tw_entity_exists(late->mirror, stripped));

    assert_ok(yard_door_set(f.world, never_had));
    assert_ok(yard_health_set(f.world, stripped, (yard_health){.hp = 3}));
    fixture_run(&f, 1);
    assert_converged(&f, late);
    fixture_stop(&f);
}

TEST(clients_stay_right_when_ids_run_out) {
    enum { CAPACITY = 100 };
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.capacity = CAPACITY});
    tw_entity last = 0;
    for (int i = 0; i < CAPACITY; i++) last = spawn_at(&f, (float)i);
    assert_int_equal(tw_entity_create(f.world), 0);
    fixture_run(&f, 1);
    assert_converged(&f, client);

    assert_ok(tw_entity_destroy(f.world, last));
    tw_entity again = spawn_at(&f, -1);
    fixture_run(&f, 1);
    assert_true(tw_entity_exists(client->mirror, again));
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(a_reference_is_unresolved_until_its_target_arrives) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){.datagram_size = 256});
    tw_entity a = spawn_at(&f, 0);
    for (int i = 0; i < 100; i++) spawn_at(&f, (float)i);
    tw_entity predecessor = tw_entity_make(500, 1);
    tw_entity b = tw_entity_make(500, 2);
    assert_ok(tw_entity_create_as(f.world, predecessor));
    fixture_run(&f, 1);

    /* The mirror goes on holding another entity at b's index. */
    assert_ok(tw_entity_destroy(f.world, predecessor));
    assert_ok(tw_entity_create_as(f.world, b));
    for (tw_entity each = 0; (each = tw_entity_next(f.world, each));)
        assert_ok(yard_link_set(f.world, each, (yard_link){.other = each == a ? b : a}));
    const snapshot *sent = fixture_tick(&f);
    assert_true(sent->count > 1);

    deliver_one(client, sent, 0);
    assert_int_equal(yard_link_get(client->mirror, a)->other, b);
    assert_true(tw_entity_exists(client->mirror, predecessor));
    assert_false(tw_entity_exists(client->mirror, b));

    deliver(client, sent);
    assert_int_equal(yard_link_get(client->mirror, b)->other, a);
    fixture_stop(&f);
}

TEST(a_reference_resolves_again_when_its_hidden_target_returns) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity a = spawn_at(&f, 0);
    tw_entity b = spawn_at(&f, 1);
    assert_ok(yard_link_set(f.world, a, (yard_link){.other = b}));
    fixture_run(&f, 2);

    client->hidden = b;
    fixture_run(&f, 2);
    assert_null(yard_place_get(client->mirror, yard_link_get(client->mirror, a)->other));
    yard_place_get(f.world, b)->x = 9;
    fixture_run(&f, 2);

    client->hidden = 0;
    fixture_run(&f, 1);
    assert_true(yard_place_get(client->mirror, yard_link_get(client->mirror, a)->other)->x == 9);
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(a_child_outlives_a_parent_that_leaves_the_view) {
    fixture f;
    test_client *client = fixture_start(&f, (fixture_options){0});
    tw_entity child = spawn_at(&f, 0);
    tw_entity parent = spawn_at(&f, 1);
    assert_ok(tw_entity_set_parent(f.world, child, parent));
    fixture_run(&f, 1);

    client->hidden = parent;
    fixture_run(&f, 1);
    assert_int_equal(tw_entity_parent(client->mirror, child), parent);
    assert_converged(&f, client);
    fixture_stop(&f);
}

TEST(clients_that_join_at_different_times_end_identical) {
    fixture f;
    test_client *early = fixture_start(&f, (fixture_options){0});
    test_client *late = NULL;
    tw_entity entities[20] = {0};
    for (uint32_t tick = 0; tick < 200; tick++) {
        tw_entity *entity = &entities[tick * 7 % 20];
        if (tick % 3 == 0) tw_entity_destroy(f.world, *entity);
        if (!tw_entity_exists(f.world, *entity)) *entity = spawn_at(&f, 0);
        assert_ok(yard_health_set(f.world, *entity, (yard_health){.hp = (int32_t)tick}));
        if (tick == 150) late = fixture_join(&f);
        fixture_run(&f, 1);
    }

    tw_error difference;
    assert_non_null(late);
    if (!tw_world_equal(early->mirror, late->mirror, &difference))
        fail_msg("%s", difference.message);
    assert_converged(&f, late);
    fixture_stop(&f);
}

TEST(no_datagram_or_acknowledgement_of_an_old_world_has_any_effect) {
    for (uint32_t anchored = 0; anchored < 2; anchored++) {
        fixture f;
        test_client *client = fixture_start(&f, (fixture_options){0});
        tw_entity old = spawn_at(&f, 1);
        fixture_run(&f, anchored ? 0 : 3);
        yard_place_get(f.world, old)->x = 2;
        const snapshot *late = fixture_tick(&f);
        deliver(client, late);
        uint8_t late_ack[TW_MAX_ACK_SIZE];
        size_t ack_size = tw_receiver_write_ack(client->receiver, late_ack, sizeof late_ack);

        tw_world_clear(f.world);
        tw_world_clear(client->mirror);
        tw_world_set_tick(f.world, anchored ? 1 : 0);
        tw_sender_restart(client->sender, 1);
        tw_receiver_restart(client->receiver, 1);
        spawn_at(&f, 5);
        assert_false(deliver_one(client, late, 0).accepted);

        fixture_tick(&f);
        assert_ok(tw_sender_read_ack(client->sender, late_ack, ack_size, NULL));
        assert_false(tw_sender_get_stats(client->sender)->acked);
        fixture_run(&f, 1);
        assert_false(deliver_one(client, late, 0).accepted);
        assert_converged(&f, client);
        fixture_stop(&f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reused_index_is_one_despawn_and_one_spawn),
        cmocka_unit_test(a_component_removed_and_added_again_keeps_no_old_field),
        cmocka_unit_test(entities_born_and_dead_in_a_tick_leave_nothing),
        cmocka_unit_test(a_lost_despawn_of_a_hidden_or_waiting_entity_leaves_no_ghost),
        cmocka_unit_test(a_spawn_that_arrives_after_its_despawn_raises_nothing),
        cmocka_unit_test(an_entity_older_than_the_history_is_sent_when_it_enters_the_view),
        cmocka_unit_test(empty_entities_reach_a_late_client_and_take_components),
        cmocka_unit_test(clients_stay_right_when_ids_run_out),
        cmocka_unit_test(a_reference_is_unresolved_until_its_target_arrives),
        cmocka_unit_test(a_reference_resolves_again_when_its_hidden_target_returns),
        cmocka_unit_test(a_child_outlives_a_parent_that_leaves_the_view),
        cmocka_unit_test(clients_that_join_at_different_times_end_identical),
        cmocka_unit_test(no_datagram_or_acknowledgement_of_an_old_world_has_any_effect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
