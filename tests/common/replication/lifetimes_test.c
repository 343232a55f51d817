/* Entities that come and go: no ghost stays, and nothing is inherited. */
#include "rig.h"

TEST(a_reused_index_is_one_despawn_and_one_spawn) {
    rig r;
    rig_client *client = rig_start(&r, (rig_options){0});
    tw_entity first = spawn_at(&r, 1);
    assert_ok(yard_health_set(r.world, first, (yard_health){.hp = 70}));
    rig_run(&r, 2);

    assert_ok(tw_entity_destroy(r.world, first));
    tw_entity second = tw_entity_make(tw_entity_index(first), tw_entity_generation(first) + 1);
    assert_ok(tw_entity_create_as(r.world, second));
    assert_ok(yard_place_set(r.world, second, (yard_place){.y = 2}));
    rig_run(&r, 1);

    assert_int_equal(client->spawns, 2);
    assert_int_equal(client->destructions, 1);
    assert_false(tw_entity_exists(client->mirror, first));
    assert_false(yard_health_has(client->mirror, second));
    assert_converged(&r, client);
    rig_stop(&r);
}

TEST(a_component_removed_and_added_again_keeps_no_old_field) {
    for (int across_a_loss = 0; across_a_loss < 2; across_a_loss++) {
        rig r;
        rig_client *client = rig_start(&r, (rig_options){0});
        tw_entity entity = spawn_at(&r, 1);
        assert_ok(yard_health_set(r.world, entity, (yard_health){.hp = 70, .armour = 9}));
        rig_run(&r, 2);

        assert_ok(yard_health_unset(r.world, entity));
        if (across_a_loss) rig_tick(&r);
        assert_ok(yard_health_set(r.world, entity, (yard_health){.hp = 5}));
        rig_run(&r, 1);

        assert_int_equal(yard_health_get(client->mirror, entity)->hp, 5);
        assert_int_equal(yard_health_get(client->mirror, entity)->armour, 0);
        assert_converged(&r, client);
        rig_stop(&r);
    }
}

static bool holds_any_version(const rig_client *client, uint32_t from_index) {
    return tw_receiver_next_index(client->receiver, &from_index);
}

TEST(entities_born_and_dead_in_a_tick_leave_nothing) {
    enum { COUNT = 1000 };
    rig r;
    rig_client *client = rig_start(&r, (rig_options){0});
    tw_entity brief[COUNT];
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i < COUNT; i++) brief[i] = spawn_at(&r, (float)i);
        if (round >= 2) rig_tick(&r); /* now they are in one frame */
        if (round >= 4) deliver(client, client->sent);
        for (int i = 0; i < COUNT; i++) assert_ok(tw_entity_destroy(r.world, brief[i]));
        rig_run(&r, 1);
        assert_int_equal(client->spawns, round < 4 ? 0 : (round - 3) * COUNT);
        assert_int_equal(client->destructions, client->spawns);
    }

    rig_run(&r, 2 * TW_DEFAULT_WINDOW);
    assert_false(holds_any_version(client, 0));
    assert_converged(&r, client);
    rig_stop(&r);
}

TEST(a_lost_despawn_of_a_hidden_or_waiting_entity_leaves_no_ghost) {
    for (int hidden = 0; hidden < 2; hidden++) {
        rig r;
        rig_client *client = rig_start(&r, (rig_options){0});
        tw_entity mover = spawn_at(&r, 0);
        tw_entity doomed = spawn_at(&r, 0);
        rig_run(&r, 2);

        client->hidden = hidden ? doomed : 0;
        client->allowance = hidden ? TW_NO_BYTE_LIMIT : 1;
        yard_place_get(r.world, mover)->x = yard_place_get(r.world, doomed)->x = 3;
        rig_tick(&r);
        assert_int_equal(tw_sender_get_stats(client->sender)->deferred, !hidden);

        client->allowance = TW_NO_BYTE_LIMIT;
        assert_ok(tw_entity_destroy(r.world, doomed));
        for (int lost = 0; lost < 5; lost++) rig_tick(&r);
        rig_run(&r, 2 * TW_DEFAULT_WINDOW);

        assert_int_equal(hidden ? client->departures : client->destructions, 1);
        assert_false(holds_any_version(client, tw_entity_index(doomed)));
        assert_converged(&r, client);
        rig_stop(&r);
    }
}

TEST(a_spawn_that_arrives_after_its_despawn_raises_nothing) {
    rig r;
    rig_client *client = rig_start(&r, (rig_options){0});
    tw_entity entity = spawn_at(&r, 1);
    const snapshot *spawn = rig_tick(&r);
    assert_ok(tw_entity_destroy(r.world, entity));
    rig_run(&r, 3);

    assert_int_equal(deliver(client, spawn), 1);
    assert_int_equal(client->spawns, 0);
    assert_converged(&r, client);
    rig_stop(&r);
}

TEST(an_entity_older_than_the_history_is_sent_when_it_enters_the_view) {
    rig r;
    rig_client *client = rig_start(&r, (rig_options){0});
    tw_entity door = client->hidden = spawn_at(&r, 7);
    assert_ok(yard_door_set(r.world, door));
    rig_run(&r, 5 * TW_DEFAULT_WINDOW);

    client->hidden = 0;
    rig_run(&r, 1);
    assert_true(yard_door_has(client->mirror, door));
    assert_converged(&r, client);
    rig_stop(&r);
}

TEST(empty_entities_reach_a_late_client_and_take_components) {
    rig r;
    rig_start(&r, (rig_options){0});
    tw_entity never_had = tw_entity_create(r.world);
    tw_entity stripped = spawn_at(&r, 1);
    rig_run(&r, 3);
    assert_ok(yard_place_unset(r.world, stripped));
    rig_run(&r, 3);

    rig_client *late = rig_join(&r);
    rig_run(&r, 1);
    assert_true(tw_entity_exists(late->mirror, never_had));
    assert_true(tw_entity_exists(late->mirror, stripped));

    assert_ok(yard_door_set(r.world, never_had));
    assert_ok(yard_health_set(r.world, stripped, (yard_health){.hp = 3}));
    rig_run(&r, 1);
    assert_converged(&r, late);
    rig_stop(&r);
}

TEST(clients_stay_right_when_ids_run_out) {
    enum { CAPACITY = 100 };
    rig r;
    rig_client *client = rig_start(&r, (rig_options){.capacity = CAPACITY});
    tw_entity last = 0;
    for (int i = 0; i < CAPACITY; i++) last = spawn_at(&r, (float)i);
    assert_int_equal(tw_entity_create(r.world), 0);
    rig_run(&r, 1);
    assert_converged(&r, client);

    assert_ok(tw_entity_destroy(r.world, last));
    tw_entity again = spawn_at(&r, -1);
    rig_run(&r, 1);
    assert_true(tw_entity_exists(client->mirror, again));
    assert_converged(&r, client);
    rig_stop(&r);
}

TEST(a_reference_is_unresolved_until_its_target_arrives) {
    rig r;
    rig_client *client = rig_start(&r, (rig_options){.datagram_size = 256});
    tw_entity a = spawn_at(&r, 0);
    for (int i = 0; i < 100; i++) spawn_at(&r, (float)i);
    tw_entity predecessor = tw_entity_make(500, 1);
    tw_entity b = tw_entity_make(500, 2);
    assert_ok(tw_entity_create_as(r.world, predecessor));
    rig_run(&r, 1);

    /* The mirror goes on holding another entity at b's index. */
    assert_ok(tw_entity_destroy(r.world, predecessor));
    assert_ok(tw_entity_create_as(r.world, b));
    for (tw_entity each = 0; (each = tw_entity_next(r.world, each));)
        assert_ok(yard_link_set(r.world, each, (yard_link){.other = each == a ? b : a}));
    const snapshot *sent = rig_tick(&r);
    assert_true(sent->count > 1);

    deliver_one(client, sent, 0);
    assert_int_equal(yard_link_get(client->mirror, a)->other, b);
    assert_true(tw_entity_exists(client->mirror, predecessor));
    assert_false(tw_entity_exists(client->mirror, b));

    deliver(client, sent);
    assert_int_equal(yard_link_get(client->mirror, b)->other, a);
    rig_stop(&r);
}

TEST(a_reference_resolves_again_when_its_hidden_target_returns) {
    rig r;
    rig_client *client = rig_start(&r, (rig_options){0});
    tw_entity a = spawn_at(&r, 0);
    tw_entity b = spawn_at(&r, 1);
    assert_ok(yard_link_set(r.world, a, (yard_link){.other = b}));
    rig_run(&r, 2);

    client->hidden = b;
    rig_run(&r, 2);
    assert_null(yard_place_get(client->mirror, yard_link_get(client->mirror, a)->other));
    yard_place_get(r.world, b)->x = 9;
    rig_run(&r, 2);

    client->hidden = 0;
    rig_run(&r, 1);
    assert_true(yard_place_get(client->mirror, yard_link_get(client->mirror, a)->other)->x == 9);
    assert_converged(&r, client);
    rig_stop(&r);
}

TEST(a_child_outlives_a_parent_that_leaves_the_view) {
    rig r;
    rig_client *client = rig_start(&r, (rig_options){0});
    tw_entity child = spawn_at(&r, 0);
    tw_entity parent = spawn_at(&r, 1);
    assert_ok(tw_entity_set_parent(r.world, child, parent));
    rig_run(&r, 1);

    client->hidden = parent;
    rig_run(&r, 1);
    assert_int_equal(tw_entity_parent(client->mirror, child), parent);
    assert_converged(&r, client);
    rig_stop(&r);
}

TEST(clients_that_join_at_different_times_end_identical) {
    rig r;
    rig_client *early = rig_start(&r, (rig_options){0});
    rig_client *late = NULL;
    tw_entity entities[20] = {0};
    for (uint32_t tick = 0; tick < 200; tick++) {
        tw_entity *entity = &entities[tick * 7 % 20];
        if (tick % 3 == 0) tw_entity_destroy(r.world, *entity);
        if (!tw_entity_exists(r.world, *entity)) *entity = spawn_at(&r, 0);
        assert_ok(yard_health_set(r.world, *entity, (yard_health){.hp = (int32_t)tick}));
        if (tick == 150) late = rig_join(&r);
        rig_run(&r, 1);
    }

    tw_error difference;
    assert_non_null(late);
    if (!tw_world_equal(early->mirror, late->mirror, &difference))
        fail_msg("%s", difference.message);
    assert_converged(&r, late);
    rig_stop(&r);
}

TEST(no_datagram_or_acknowledgement_of_an_old_world_has_any_effect) {
    for (uint32_t anchored = 0; anchored < 2; anchored++) {
        rig r;
        rig_client *client = rig_start(&r, (rig_options){0});
        tw_entity old = spawn_at(&r, 1);
        rig_run(&r, anchored ? 0 : 3);
        yard_place_get(r.world, old)->x = 2;
        const snapshot *late = rig_tick(&r);
        deliver(client, late);
        uint8_t late_ack[TW_MAX_ACK_SIZE];
        size_t ack_size = tw_receiver_write_ack(client->receiver, late_ack, sizeof late_ack);

        tw_world_clear(r.world);
        tw_world_clear(client->mirror);
        tw_world_set_tick(r.world, anchored ? 1 : 0);
        tw_sender_restart(client->sender, 1);
        tw_receiver_restart(client->receiver, 1);
        spawn_at(&r, 5);
        assert_false(deliver_one(client, late, 0).accepted);

        rig_tick(&r);
        assert_ok(tw_sender_read_ack(client->sender, late_ack, ack_size, NULL));
        assert_false(tw_sender_get_stats(client->sender)->acked);
        rig_run(&r, 1);
        assert_false(deliver_one(client, late, 0).accepted);
        assert_converged(&r, client);
        rig_stop(&r);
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
