/* Which entities each client is sent. */
#include "match.h"

enum { RADIUS = 100, MARGIN = 10, REFRESH_TICKS = 6 };

static match *start(void) {
    return match_start((tw_server_desc){.interest.radius = RADIUS}, (tw_conditions){0});
}

static guest *join_at(match *m, float x, float y) {
    guest *g = match_join(m, (tw_client_desc){0});
    spawn_avatar(m, g, x, y);
    match_run(m, 1);
    g->spawns = 0;
    return g;
}

static void choose(match *m, tw_entity entity, tw_visibility visibility) {
    assert_ok(tw_server_set_visibility(m->server, entity, &visibility, NULL));
}

static tw_entity spawn_label(tw_world *world, tw_entity of) {
    tw_entity label = tw_entity_create(world);
    assert_ok(yard_label_set(world, label, (yard_label){.of = of}));
    return label;
}

TEST(an_entity_that_jitters_on_the_edge_does_not_flicker) {
    match *m = start();
    guest *g = join_at(m, 1000, 1000);
    tw_entity jitterer = spawn_body(m->world, 1000 + RADIUS + 4, 1000);
    for (int i = 0; i < 5 * SECOND; i++) {
        move_body(m->world, jitterer, 1000 + RADIUS + (i % 7 < 3 ? -4.0f : 4.0f), 1000);
        match_run(m, 1);
    }
    assert_int_equal(g->spawns, 1);
    assert_int_equal(g->left_view, 0);

    move_body(m->world, jitterer, 1000 + RADIUS + MARGIN + 1, 1000);
    match_run(m, REFRESH_TICKS);
    assert_int_equal(g->left_view, 1);
    match_end(m);
}

TEST(a_despawn_says_whether_the_entity_died_or_left_the_view) {
    match *m = start();
    guest *g = join_at(m, 0, 0);
    tw_entity dies = spawn_body(m->world, 5, 5), leaves = spawn_body(m->world, 6, 6);
    match_run(m, 1);
    assert_int_equal(g->spawns, 2);

    assert_ok(tw_entity_destroy(m->world, dies));
    match_run(m, 1);
    assert_true(g->destroyed == 1 && g->left_view == 0);

    move_body(m->world, leaves, 900, 900);
    assert_ok(tw_entity_teleport(m->world, leaves));
    match_run(m, 1);
    assert_true(g->destroyed == 1 && g->left_view == 1);
    match_end(m);
}

TEST(a_change_of_room_is_nothing_to_a_client_in_both) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *in_both = join_at(m, 0, 0), *in_old = join_at(m, 0, 0), *in_new = join_at(m, 0, 0);
    const uint32_t rooms[] = {1, 2};
    assert_ok(tw_server_set_groups(m->server, player_of(in_both), rooms, 2, NULL));
    assert_ok(tw_server_set_groups(m->server, player_of(in_old), &rooms[0], 1, NULL));
    assert_ok(tw_server_set_groups(m->server, player_of(in_new), &rooms[1], 1, NULL));
    tw_entity chair = spawn_body(m->world, 0, 0);
    choose(m, chair, (tw_visibility){.group = 1});
    match_run(m, 1);
    in_both->spawns = in_old->spawns = in_new->spawns = 0;

    choose(m, chair, (tw_visibility){.group = 2});
    match_run(m, 1);
    assert_true(in_both->spawns == 0 && in_both->left_view == 0 && guest_has(in_both, chair));
    assert_true(in_old->spawns == 0 && in_old->left_view == 1 && !guest_has(in_old, chair));
    assert_true(in_new->spawns == 1 && in_new->left_view == 0 && guest_has(in_new, chair));

    assert_ok(tw_server_set_groups(m->server, player_of(in_new), NULL, 0, NULL));
    match_run(m, 1);
    assert_false(guest_has(in_new, chair));
    match_end(m);
}

TEST(a_new_owner_takes_over_the_secrets_of_a_resting_entity) {
    match *m = start();
    guest *giver = join_at(m, 0, 0), *taker = join_at(m, 0, 0);
    tw_entity purse = spawn_avatar(m, giver, 1, 1), diary = spawn_avatar(m, giver, 1, 1);
    assert_ok(yard_purse_set(m->world, purse, (yard_purse){17}));
    choose(m, diary, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    match_run(m, SECOND);
    assert_int_equal(yard_purse_get(mirror_of(taker), purse)->coins, 0);
    assert_true(guest_has(giver, diary) && !guest_has(taker, diary));

    assert_ok(tw_entity_set_owner(m->world, purse, player_of(taker)));
    assert_ok(tw_entity_set_owner(m->world, diary, player_of(taker)));
    match_run(m, 1);
    assert_int_equal(yard_purse_get(mirror_of(taker), purse)->coins, 17);
    assert_int_equal(yard_purse_get(mirror_of(giver), purse)->coins, 0);
    assert_int_equal(tw_entity_owner(mirror_of(giver), purse), 0);
    assert_true(!guest_has(giver, diary) && guest_has(taker, diary));
    match_end(m);
}

TEST(followers_come_and_go_with_their_target_in_the_same_tick) {
    match *m = start();
    guest *g = join_at(m, 0, 0);
    tw_entity target = spawn_body(m->world, 500, 0);
    tw_entity label = spawn_label(m->world, target), child = spawn_body(m->world, 1, 1);
    tw_entity chosen = tw_entity_create(m->world), unattached = spawn_label(m->world, 0);
    assert_ok(tw_entity_set_parent(m->world, child, label));
    choose(m, chosen, (tw_visibility){.seen = TW_SEEN_WITH, .with = child});

    for (int i = 0; i < 1000; i++) {
        move_body(m->world, target, fabsf(500 - (float)i), 0);
        match_run(m, 1);
        bool seen = guest_has(g, target);
        assert_true(guest_has(g, label) == seen && guest_has(g, child) == seen);
        assert_true(guest_has(g, chosen) == seen && !guest_has(g, unattached));
    }
    assert_true(g->spawns == 4 && g->left_view == 4);

    choose(m, child, (tw_visibility){.seen = TW_SEEN_NEARBY});
    match_run(m, 1);
    assert_true(guest_has(g, child) && guest_has(g, chosen) && !guest_has(g, label));
    match_end(m);
}

TEST(a_server_only_reference_is_followed_though_no_frame_shows_it) {
    match *m = start();
    guest *g = join_at(m, 0, 0);
    tw_entity near = spawn_body(m->world, 1, 1), far = spawn_body(m->world, 900, 900);
    tw_entity cargo = tw_entity_create(m->world);
    assert_ok(yard_cargo_set(m->world, cargo, (yard_cargo){.carrier = near}));
    match_run(m, 1);
    assert_true(guest_has(g, cargo));

    yard_cargo_get(m->world, cargo)->carrier = far;
    match_run(m, 1);
    assert_false(guest_has(g, cargo));
    match_end(m);
}

TEST(a_follower_waits_for_a_target_that_does_not_exist_yet) {
    match *m = start();
    guest *g = join_at(m, 0, 0);
    tw_entity target = tw_entity_make(5000, 1), label = spawn_label(m->world, target);
    match_run(m, 1);
    assert_false(guest_has(g, label));

    assert_ok(tw_entity_create_as(m->world, target));
    match_run(m, 1);
    assert_true(guest_has(g, label));
    match_end(m);
}

TEST(the_schemas_rules_hold_on_a_server_with_no_settings) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *g = join_at(m, 0, 0);
    tw_entity far = spawn_body(m->world, 9000, 9000), unattached = spawn_label(m->world, 0);
    match_run(m, 1);
    assert_true(guest_has(g, far) && !guest_has(g, unattached));
    match_end(m);
}

TEST(a_circle_is_seen_where_its_members_stand) {
    match *m = start();
    guest *g = join_at(m, 0, 0);
    tw_entity fighter = spawn_body(m->world, 1, 1), label = spawn_label(m->world, fighter);
    tw_entity loner = tw_entity_create(m->world), hand = tw_entity_create(m->world);
    assert_ok(yard_label_set(m->world, fighter, (yard_label){.of = label}));
    assert_ok(yard_label_set(m->world, loner, (yard_label){.of = loner}));
    choose(m, hand, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    match_run(m, 1);
    assert_true(guest_has(g, fighter) && guest_has(g, label) && guest_has(g, loner));

    move_body(m->world, fighter, 900, 900);
    assert_ok(tw_entity_set_parent(m->world, loner, hand));
    match_run(m, REFRESH_TICKS);
    assert_true(!guest_has(g, fighter) && !guest_has(g, label) && !guest_has(g, loner));
    match_end(m);
}

TEST(an_inactive_parent_hides_its_children_only_if_it_is_restricted) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *g = join_at(m, 0, 0);
    tw_entity parent = spawn_body(m->world, 1, 1), child = tw_entity_create(m->world);
    assert_ok(tw_entity_set_parent(m->world, child, parent));
    match_run(m, 1);
    assert_ok(tw_entity_set_active(m->world, parent, false));
    match_run(m, 1);
    assert_true(!guest_has(g, parent) && guest_has(g, child));

    choose(m, parent, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    match_run(m, 1);
    assert_false(guest_has(g, child));
    match_end(m);
}

TEST(a_visibility_set_before_a_change_of_world_holds_and_a_players_groups_end) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *g = join_at(m, 0, 0);
    assert_ok(tw_server_set_groups(m->server, player_of(g), &(uint32_t){1}, 1, NULL));
    tw_world_clear(m->world);
    tw_entity trap = spawn_body(m->world, 1, 1), chair = spawn_body(m->world, 1, 1);
    tw_entity tree = spawn_body(m->world, 1, 1);
    choose(m, trap, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    choose(m, chair, (tw_visibility){.group = 1});
    assert_ok(tw_server_set_world(m->server, m->world, NULL, 0, NULL));
    match_run(m, SECOND);
    assert_true(!guest_has(g, trap) && !guest_has(g, chair) && guest_has(g, tree));
    match_end(m);
}

static void hide_everything(const tw_step *step) {
    const tw_visibility hidden = {.seen = TW_SEEN_BY_OWNER};
    tw_query all = tw_step_query(step, &(tw_query_desc){.all = {YARD_BODY}});
    while (tw_query_next(&all))
        assert_ok(
            tw_server_set_visibility(tw_world_server(step->world), all.entity, &hidden, NULL));
}

TEST(a_system_in_a_batch_can_hide) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    guest *g = join_at(m, 0, 0);
    tw_entity trap = spawn_body(m->world, 1, 1);
    tw_system_desc hider = {.name = "hide", .run = hide_everything, .reads = {YARD_BODY}};
    assert_ok(tw_schedule_add(m->schedule, &hider, NULL));
    match_run(m, 1);
    assert_false(guest_has(g, trap));
    match_end(m);
}

TEST(a_newcomer_does_not_get_the_id_of_an_owner_that_was_copied_in) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){0});
    tw_world *other = new_world();
    tw_entity diary = tw_entity_create(other);
    assert_ok(tw_entity_set_owner(other, diary, 1));
    assert_ok(tw_world_copy(m->world, other, NULL));
    choose(m, diary, (tw_visibility){.seen = TW_SEEN_BY_OWNER});
    assert_false(guest_has(join_at(m, 0, 0), diary));
    tw_world_destroy(other);
    match_end(m);
}

TEST(the_view_follows_the_chosen_viewpoint_in_three_dimensions) {
    match *m = start();
    guest *g = join_at(m, 5000, 5000);
    tw_entity camera = tw_entity_create(m->world), kite = tw_entity_create(m->world);
    assert_ok(yard_kite_set(m->world, camera, (yard_kite){{-500, -500, -500}}));
    assert_ok(yard_kite_set(m->world, kite, (yard_kite){{-500, -500, -500 + RADIUS + 1}}));
    tw_entity beside_avatar = spawn_body(m->world, 5001, 5000);

    assert_ok(tw_server_set_viewpoint(m->server, player_of(g), camera, NULL));
    match_run(m, 1);
    assert_true(guest_has(g, camera) && !guest_has(g, kite) && !guest_has(g, beside_avatar));
    yard_kite_get(m->world, kite)->at.z -= 2;
    match_run(m, REFRESH_TICKS);
    assert_true(guest_has(g, kite));

    assert_ok(tw_entity_destroy(m->world, camera));
    match_run(m, 1);
    assert_true(!guest_has(g, kite) && guest_has(g, beside_avatar));
    match_end(m);
}

TEST(positions_that_are_not_finite_hide_only_themselves) {
    match *m = start();
    guest *g = join_at(m, 0, 0);
    tw_entity lost = spawn_body(m->world, NAN, INFINITY), sound = spawn_body(m->world, 1, 1);
    match_run(m, SECOND + 1);
    assert_true(!guest_has(g, lost) && guest_has(g, sound));

    assert_ok(tw_server_set_viewpoint(m->server, player_of(g), lost, NULL));
    match_run(m, REFRESH_TICKS);
    assert_false(guest_has(g, sound));
    match_end(m);
}

static uint16_t hide_the_wounded(void *game, const tw_world *world, tw_player player,
                                 tw_entity entity, uint16_t priority) {
    (void)game;
    (void)player;
    const yard_health *health = yard_health_get(world, entity);
    return health && health->hp < 50 ? 0 : priority;
}

TEST(the_games_rule_hides_at_once) {
    match *m = match_start((tw_server_desc){.interest.rule = hide_the_wounded}, (tw_conditions){0});
    guest *g = join_at(m, 0, 0), *owner = join_at(m, 0, 0);
    tw_entity fighter = spawn_avatar(m, owner, 0, 0), label = spawn_label(m->world, fighter);
    match_run(m, 1);
    assert_true(guest_has(g, fighter) && guest_has(g, label));

    assert_ok(yard_health_set(m->world, fighter, (yard_health){10}));
    match_run(m, 1);
    assert_true(!guest_has(g, fighter) && !guest_has(g, label));
    assert_true(guest_has(owner, fighter) && guest_has(owner, label));
    match_end(m);
}

TEST(calls_about_strangers_fail_by_name) {
    match *m = start();
    guest *g = join_at(m, 0, 0);
    tw_entity entity = tw_entity_create(m->world), stranger = tw_entity_make(99, 3);
    uint32_t groups[TW_MAX_GROUPS + 1] = {0};
    tw_error err;

    assert_int_equal(tw_server_set_visibility(m->server, stranger, NULL, &err), TW_ERR_NOT_FOUND);
    assert_contains(err.message, "99:3");
    assert_int_equal(tw_server_set_viewpoint(m->server, 42, entity, &err), TW_ERR_NOT_FOUND);
    assert_contains(err.message, "player 42");
    assert_int_equal(tw_server_set_groups(m->server, player_of(g), groups, TW_MAX_GROUPS + 1, NULL),
                     TW_ERR_LIMIT);
    assert_int_equal(
        tw_server_set_visibility(m->server, entity, &(tw_visibility){.seen = (tw_seen)9}, NULL),
        TW_ERR_ARGUMENT);
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entity_that_jitters_on_the_edge_does_not_flicker),
        cmocka_unit_test(a_despawn_says_whether_the_entity_died_or_left_the_view),
        cmocka_unit_test(a_change_of_room_is_nothing_to_a_client_in_both),
        cmocka_unit_test(a_new_owner_takes_over_the_secrets_of_a_resting_entity),
        cmocka_unit_test(followers_come_and_go_with_their_target_in_the_same_tick),
        cmocka_unit_test(a_server_only_reference_is_followed_though_no_frame_shows_it),
        cmocka_unit_test(a_follower_waits_for_a_target_that_does_not_exist_yet),
        cmocka_unit_test(the_schemas_rules_hold_on_a_server_with_no_settings),
        cmocka_unit_test(a_circle_is_seen_where_its_members_stand),
        cmocka_unit_test(an_inactive_parent_hides_its_children_only_if_it_is_restricted),
        cmocka_unit_test(a_visibility_set_before_a_change_of_world_holds_and_a_players_groups_end),
        cmocka_unit_test(a_system_in_a_batch_can_hide),
        cmocka_unit_test(a_newcomer_does_not_get_the_id_of_an_owner_that_was_copied_in),
        cmocka_unit_test(the_view_follows_the_chosen_viewpoint_in_three_dimensions),
        cmocka_unit_test(positions_that_are_not_finite_hide_only_themselves),
        cmocka_unit_test(the_games_rule_hides_at_once),
        cmocka_unit_test(calls_about_strangers_fail_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
