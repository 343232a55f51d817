/* Which entities each client is sent. */
#include "fixture.h"

enum { RADIUS = 100, MARGIN = 10, REFRESH_TICKS = 6 };

static server_fixture *start(void) {
    return fixture_start((tw_server_desc){.interest.radius = RADIUS}, (tw_conditions){0});
}

static test_client *join_at(server_fixture *f, float x, float y) {
    test_client *c = fixture_join(f, (tw_client_desc){0});
    spawn_avatar(f, c, x, y);
    fixture_run(f, 1);
    c->spawns = 0;
    return c;
}

static void choose(server_fixture *f, tw_entity entity, tw_visibility visibility) {
    assert_ok(tw_server_set_visibility(f->server, entity, &visibility, NULL));
}

static tw_entity spawn_label(tw_world *world, tw_entity of) {
    tw_entity label = tw_entity_create(world);
    assert_ok(yard_label_set(world, label, (yard_label){.of = of}));
    return label;
}

TEST(an_entity_that_jitters_on_the_edge_does_not_flicker) {
    server_fixture *f = start();
    test_client *c = join_at(f, 1000, 1000);
    tw_entity jitterer = spawn_body(f->world, 1000 + RADIUS + 4, 1000);
    for (int i = 0; i < 5 * SECOND; i++) {
        move_body(f->world, jitterer, 1000 + RADIUS + (i % 7 < 3 ? -4.0f : 4.0f), 1000);
        fixture_run(f, 1);
    }
    assert_int_equal(c->spawns, 1);
    assert_int_equal(c->left_view, 0);

    move_body(f->world, jitterer, 1000 + RADIUS + MARGIN + 1, 1000);
    fixture_run(f, REFRESH_TICKS);
    assert_int_equal(c->left_view, 1);
    fixture_destroy(f);
}

TEST(a_despawn_says_whether_the_entity_died_or_left_the_view) {
    server_fixture *f = start();
    test_client *c = join_at(f, 0, 0);
    tw_entity dies = spawn_body(f->world, 5, 5), leaves = spawn_body(f->world, 6, 6);
    fixture_run(f, 1);
    assert_int_equal(c->spawns, 2);

    assert_ok(tw_entity_destroy(f->world, dies));
    fixture_run(f, 1);
    assert_true(c->destroyed == 1 && c->left_view == 0);

    move_body(f->world, leaves, 900, 900);
    assert_ok(tw_entity_teleport(f->world, leaves));
    fixture_run(f, 1);
    assert_true(c->destroyed == 1 && c->left_view == 1);
    fixture_destroy(f);
}

TEST(a_change_of_room_is_nothing_to_a_client_in_both) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *in_both = join_at(f, 0, 0), *in_old = join_at(f, 0, 0), *in_new = join_at(f, 0, 0);
    const uint32_t rooms[] = {1, 2};
    assert_ok(tw_server_set_groups(f->server, player_of(in_both), rooms, 2, NULL));
    assert_ok(tw_server_set_groups(f->server, player_of(in_old), &rooms[0], 1, NULL));
    assert_ok(tw_server_set_groups(f->server, player_of(in_new), &rooms[1], 1, NULL));
    tw_entity chair = spawn_body(f->world, 0, 0);
    choose(f, chair, (tw_visibility){.group = 1});
    fixture_run(f, 1);
    in_both->spawns = in_old->spawns = in_new->spawns = 0;

    choose(f, chair, (tw_visibility){.group = 2});
    fixture_run(f, 1);
    assert_true(in_both->spawns == 0 && in_both->left_view == 0 && client_has(in_both, chair));
    assert_true(in_old->spawns == 0 && in_old->left_view == 1 && !client_has(in_old, chair));
    assert_true(in_new->spawns == 1 && in_new->left_view == 0 && client_has(in_new, chair));

    assert_ok(tw_server_set_groups(f->server, player_of(in_new), NULL, 0, NULL));
    fixture_run(f, 1);
    assert_false(client_has(in_new, chair));
    fixture_destroy(f);
}

TEST(a_new_owner_takes_over_the_secrets_of_a_resting_entity) {
    server_fixture *f = start();
    test_client *giver = join_at(f, 0, 0), *taker = join_at(f, 0, 0);
    tw_entity purse = spawn_avatar(f, giver, 1, 1), diary = spawn_avatar(f, giver, 1, 1);
    assert_ok(yard_purse_set(f->world, purse, (yard_purse){17}));
    choose(f, diary, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    fixture_run(f, SECOND);
    assert_int_equal(yard_purse_get(mirror_of(taker), purse)->coins, 0);
    assert_true(client_has(giver, diary) && !client_has(taker, diary));

    assert_ok(tw_entity_set_owner(f->world, purse, player_of(taker)));
    assert_ok(tw_entity_set_owner(f->world, diary, player_of(taker)));
    fixture_run(f, 1);
    assert_int_equal(yard_purse_get(mirror_of(taker), purse)->coins, 17);
    assert_int_equal(yard_purse_get(mirror_of(giver), purse)->coins, 0);
    assert_int_equal(tw_entity_owner(mirror_of(giver), purse), 0);
    assert_true(!client_has(giver, diary) && client_has(taker, diary));
    fixture_destroy(f);
}

TEST(dependents_come_and_go_with_their_target_in_the_same_tick) {
    server_fixture *f = start();
    test_client *c = join_at(f, 0, 0);
    tw_entity target = spawn_body(f->world, 500, 0);
    tw_entity label = spawn_label(f->world, target), child = spawn_body(f->world, 1, 1);
    tw_entity chosen = tw_entity_create(f->world), unattached = spawn_label(f->world, 0);
    assert_ok(tw_entity_set_parent(f->world, child, label));
    choose(f, chosen, (tw_visibility){.seen = TW_SEEN_WITH, .with = child});

    for (int i = 0; i < 1000; i++) {
        move_body(f->world, target, fabsf(500 - (float)i), 0);
        fixture_run(f, 1);
        bool seen = client_has(c, target);
        assert_true(client_has(c, label) == seen && client_has(c, child) == seen);
        assert_true(client_has(c, chosen) == seen && !client_has(c, unattached));
    }
    assert_true(c->spawns == 4 && c->left_view == 4);

    choose(f, child, (tw_visibility){.seen = TW_SEEN_NEARBY});
    fixture_run(f, 1);
    assert_true(client_has(c, child) && client_has(c, chosen) && !client_has(c, label));
    fixture_destroy(f);
}

TEST(a_server_only_reference_is_followed_though_no_frame_shows_it) {
    server_fixture *f = start();
    test_client *c = join_at(f, 0, 0);
    tw_entity near = spawn_body(f->world, 1, 1), far = spawn_body(f->world, 900, 900);
    tw_entity cargo = tw_entity_create(f->world);
    assert_ok(yard_cargo_set(f->world, cargo, (yard_cargo){.carrier = near}));
    fixture_run(f, 1);
    assert_true(client_has(c, cargo));

    yard_cargo_get(f->world, cargo)->carrier = far;
    fixture_run(f, 1);
    assert_false(client_has(c, cargo));
    fixture_destroy(f);
}

TEST(a_dependent_waits_for_a_target_that_does_not_exist_yet) {
    server_fixture *f = start();
    test_client *c = join_at(f, 0, 0);
    tw_entity target = tw_entity_make(5000, 1), label = spawn_label(f->world, target);
    fixture_run(f, 1);
    assert_false(client_has(c, label));

    assert_ok(tw_entity_create_as(f->world, target));
    fixture_run(f, 1);
    assert_true(client_has(c, label));
    fixture_destroy(f);
}

TEST(the_schemas_rules_hold_on_a_server_with_no_settings) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = join_at(f, 0, 0);
    tw_entity far = spawn_body(f->world, 9000, 9000), unattached = spawn_label(f->world, 0);
    fixture_run(f, 1);
    assert_true(client_has(c, far) && !client_has(c, unattached));
    fixture_destroy(f);
}

TEST(a_cycle_is_seen_where_its_members_stand) {
    server_fixture *f = start();
    test_client *c = join_at(f, 0, 0);
    tw_entity fighter = spawn_body(f->world, 1, 1), label = spawn_label(f->world, fighter);
    tw_entity loner = tw_entity_create(f->world), hand = tw_entity_create(f->world);
    assert_ok(yard_label_set(f->world, fighter, (yard_label){.of = label}));
    assert_ok(yard_label_set(f->world, loner, (yard_label){.of = loner}));
    choose(f, hand, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    fixture_run(f, 1);
    assert_true(client_has(c, fighter) && client_has(c, label) && client_has(c, loner));

    move_body(f->world, fighter, 900, 900);
    assert_ok(tw_entity_set_parent(f->world, loner, hand));
    fixture_run(f, REFRESH_TICKS);
    assert_true(!client_has(c, fighter) && !client_has(c, label) && !client_has(c, loner));
    fixture_destroy(f);
}

TEST(an_inactive_parent_hides_its_children_only_if_it_is_restricted) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = join_at(f, 0, 0);
    tw_entity parent = spawn_body(f->world, 1, 1), child = tw_entity_create(f->world);
    assert_ok(tw_entity_set_parent(f->world, child, parent));
    fixture_run(f, 1);
    assert_ok(tw_entity_set_active(f->world, parent, false));
    fixture_run(f, 1);
    assert_true(!client_has(c, parent) && client_has(c, child));

    choose(f, parent, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    fixture_run(f, 1);
    assert_false(client_has(c, child));
    fixture_destroy(f);
}

TEST(a_visibility_set_before_a_change_of_world_holds_and_a_players_groups_end) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = join_at(f, 0, 0);
    assert_ok(tw_server_set_groups(f->server, player_of(c), &(uint32_t){1}, 1, NULL));
    tw_world_clear(f->world);
    tw_entity trap = spawn_body(f->world, 1, 1), chair = spawn_body(f->world, 1, 1);
    tw_entity tree = spawn_body(f->world, 1, 1);
    choose(f, trap, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    choose(f, chair, (tw_visibility){.group = 1});
    assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
    fixture_run(f, SECOND);
    assert_true(!client_has(c, trap) && !client_has(c, chair) && client_has(c, tree));
    fixture_destroy(f);
}

static void hide_everything(const tw_step *step) {
    const tw_visibility hidden = {.seen = TW_SEEN_BY_OWNER};
    tw_query all = tw_step_query(step, &(tw_query_desc){.all = {YARD_BODY}});
    while (tw_query_next(&all))
        assert_ok(
            tw_server_set_visibility(tw_world_server(step->world), all.entity, &hidden, NULL));
}

TEST(what_entered_a_view_between_snapshots_is_not_sent_in_the_next_world) {
    for (uint32_t wait = 0; wait < 2; wait++) {
        server_fixture *f = fixture_start((tw_server_desc){.send_rate = 10}, (tw_conditions){0});
        test_client *c = join_at(f, 0, 0);
        fixture_run(f, wait);
        tw_entity secret = spawn_body(f->world, 0, 0);
        fixture_run(f, 1);

        choose(f, secret, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
        assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
        fixture_run(f, SECOND);
        assert_true(mirror_is_right(f, c) && !client_has(c, secret));
        fixture_destroy(f);
    }
}

TEST(a_system_in_a_batch_can_hide) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = join_at(f, 0, 0);
    tw_entity trap = spawn_body(f->world, 1, 1);
    tw_system_desc hider = {.name = "hide", .run = hide_everything, .reads = {YARD_BODY}};
    assert_ok(tw_schedule_add(f->schedule, &hider, NULL));
    fixture_run(f, 1);
    assert_false(client_has(c, trap));
    fixture_destroy(f);
}

TEST(a_newcomer_does_not_get_the_id_of_an_owner_that_was_copied_in) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    tw_world *other = new_world();
    tw_entity diary = tw_entity_create(other);
    assert_ok(tw_entity_set_owner(other, diary, 1));
    assert_ok(tw_world_copy(f->world, other, NULL));
    choose(f, diary, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    assert_false(client_has(join_at(f, 0, 0), diary));
    tw_world_destroy(other);
    fixture_destroy(f);
}

TEST(the_view_follows_the_chosen_viewpoint_in_three_dimensions) {
    server_fixture *f = start();
    test_client *c = join_at(f, 5000, 5000);
    tw_entity camera = tw_entity_create(f->world), kite = tw_entity_create(f->world);
    assert_ok(yard_kite_set(f->world, camera, (yard_kite){{-500, -500, -500}}));
    assert_ok(yard_kite_set(f->world, kite, (yard_kite){{-500, -500, -500 + RADIUS + 1}}));
    tw_entity beside_avatar = spawn_body(f->world, 5001, 5000);

    assert_ok(tw_server_set_viewpoint(f->server, player_of(c), camera, NULL));
    fixture_run(f, 1);
    assert_true(client_has(c, camera) && !client_has(c, kite) && !client_has(c, beside_avatar));
    yard_kite_get(f->world, kite)->at.z -= 2;
    fixture_run(f, REFRESH_TICKS);
    assert_true(client_has(c, kite));

    assert_ok(tw_entity_destroy(f->world, camera));
    fixture_run(f, 1);
    assert_true(!client_has(c, kite) && client_has(c, beside_avatar));
    fixture_destroy(f);
}

TEST(positions_that_are_not_finite_hide_only_themselves) {
    server_fixture *f = start();
    test_client *c = join_at(f, 0, 0);
    tw_entity lost = spawn_body(f->world, NAN, INFINITY), sound = spawn_body(f->world, 1, 1);
    fixture_run(f, SECOND + 1);
    assert_true(!client_has(c, lost) && client_has(c, sound));

    assert_ok(tw_server_set_viewpoint(f->server, player_of(c), lost, NULL));
    fixture_run(f, REFRESH_TICKS);
    assert_false(client_has(c, sound));
    fixture_destroy(f);
}

static uint16_t hide_the_wounded(void *game, const tw_world *world, tw_player player,
                                 tw_entity entity, uint16_t priority) {
    (void)game;
    (void)player;
    const yard_health *health = yard_health_get(world, entity);
    return health && health->hp < 50 ? 0 : priority;
}

TEST(the_games_rule_hides_at_once) {
    server_fixture *f =
        fixture_start((tw_server_desc){.interest.rule = hide_the_wounded}, (tw_conditions){0});
    test_client *c = join_at(f, 0, 0), *owner = join_at(f, 0, 0);
    tw_entity fighter = spawn_avatar(f, owner, 0, 0), label = spawn_label(f->world, fighter);
    fixture_run(f, 1);
    assert_true(client_has(c, fighter) && client_has(c, label));

    assert_ok(yard_health_set(f->world, fighter, (yard_health){10}));
    fixture_run(f, 1);
    assert_true(!client_has(c, fighter) && !client_has(c, label));
    assert_true(client_has(owner, fighter) && client_has(owner, label));

    assert_ok(yard_health_set(f->world, fighter, (yard_health){100}));
    assert_ok(yard_health_set(f->world, label, (yard_health){10}));
    fixture_run(f, 3);
    assert_true(client_has(c, fighter) && !client_has(c, label));
    assert_false(tw_server_sees(f->server, player_of(c), label));
    fixture_destroy(f);
}

TEST(calls_about_strangers_fail_by_name) {
    server_fixture *f = start();
    test_client *c = join_at(f, 0, 0);
    tw_entity entity = tw_entity_create(f->world), stranger = tw_entity_make(99, 3);
    uint32_t groups[TW_MAX_GROUPS + 1] = {0};
    tw_error err;

    assert_int_equal(tw_server_set_visibility(f->server, stranger, NULL, &err), TW_ERR_NOT_FOUND);
    assert_contains(err.message, "99:3");
    assert_int_equal(tw_server_set_viewpoint(f->server, 42, entity, &err), TW_ERR_NOT_FOUND);
    assert_contains(err.message, "player 42");
    assert_int_equal(tw_server_set_groups(f->server, player_of(c), groups, TW_MAX_GROUPS + 1, NULL),
                     TW_ERR_LIMIT);
    assert_int_equal(
        tw_server_set_visibility(f->server, entity, &(tw_visibility){.seen = (tw_seen)9}, NULL),
        TW_ERR_ARGUMENT);
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entity_that_jitters_on_the_edge_does_not_flicker),
        cmocka_unit_test(a_despawn_says_whether_the_entity_died_or_left_the_view),
        cmocka_unit_test(a_change_of_room_is_nothing_to_a_client_in_both),
        cmocka_unit_test(a_new_owner_takes_over_the_secrets_of_a_resting_entity),
        cmocka_unit_test(dependents_come_and_go_with_their_target_in_the_same_tick),
        cmocka_unit_test(a_server_only_reference_is_followed_though_no_frame_shows_it),
        cmocka_unit_test(a_dependent_waits_for_a_target_that_does_not_exist_yet),
        cmocka_unit_test(the_schemas_rules_hold_on_a_server_with_no_settings),
        cmocka_unit_test(a_cycle_is_seen_where_its_members_stand),
        cmocka_unit_test(an_inactive_parent_hides_its_children_only_if_it_is_restricted),
        cmocka_unit_test(a_visibility_set_before_a_change_of_world_holds_and_a_players_groups_end),
        cmocka_unit_test(what_entered_a_view_between_snapshots_is_not_sent_in_the_next_world),
        cmocka_unit_test(a_system_in_a_batch_can_hide),
        cmocka_unit_test(a_newcomer_does_not_get_the_id_of_an_owner_that_was_copied_in),
        cmocka_unit_test(the_view_follows_the_chosen_viewpoint_in_three_dimensions),
        cmocka_unit_test(positions_that_are_not_finite_hide_only_themselves),
        cmocka_unit_test(the_games_rule_hides_at_once),
        cmocka_unit_test(calls_about_strangers_fail_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
