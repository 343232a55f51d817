/* Interest with attachment: places in the world, ancestors, and the default viewpoint. */
#include "fixture.h"

static bool has(const peer *p, tw_entity entity) {
    return tw_entity_exists(p->mirror, entity);
}

TEST(a_rider_sees_from_where_its_deck_takes_it) {
    dock d = {.desc.interest.radius = 50};
    dock_start(&d, 1);
    peer *p = d.peers;
    tw_entity deck = spawn(&d, NULL, DOCK_DECK, 1000, 0), rider = spawn(&d, p, 0, 1, 0);
    tw_entity at_origin = spawn(&d, NULL, 0, 0, 0), at_start = spawn(&d, NULL, 0, 1000, 10);
    tw_entity at_end = spawn(&d, NULL, 0, 1200, 10);
    assert_ok(tw_entity_set_parent(d.world, rider, deck));
    dock_run(&d, 0.2);
    assert_true(has(p, at_start) && !has(p, at_origin) && !has(p, at_end));

    dock_deck_get(d.world, deck)->velocity.x = 100;
    dock_run(&d, 2);
    assert_true(has(p, at_end) && !has(p, at_start));
    dock_end(&d);
}

TEST(a_gunner_who_owns_only_a_turret_sees_from_its_vehicle) {
    dock d = {.desc.interest.radius = 50};
    dock_start(&d, 1);
    tw_entity turret = tw_entity_create(d.world), beside = spawn(&d, NULL, 0, 510, 0);
    assert_ok(tw_set(d.world, turret, DOCK_TURRET, NULL));
    assert_ok(tw_entity_set_owner(d.world, turret, d.peers->player));
    assert_ok(tw_entity_set_parent(d.world, turret, spawn(&d, NULL, 0, 500, 0)));
    dock_run(&d, 0.2);
    assert_true(has(d.peers, beside));
    dock_end(&d);
}

TEST(a_child_that_is_seen_by_its_own_place_goes_where_its_parent_goes) {
    dock d = {.desc.interest = {.radius = 50, .refresh_ticks = 30}};
    dock_start(&d, 1);
    peer *p = d.peers;
    spawn(&d, p, 0, 0, 0);
    tw_entity crane = spawn(&d, NULL, 0, 300, 0), hook = spawn(&d, NULL, 0, 290, 0);
    assert_ok(tw_entity_set_parent(d.world, hook, crane));
    assert_ok(
        tw_server_set_visibility(d.server, hook, &(tw_visibility){.seen = TW_SEEN_NEARBY}, NULL));
    dock_run(&d, 0.6);
    assert_false(has(p, hook));

    dock_body_get(d.world, crane)->facing = TW_PI;
    dock_run(&d, 0.6);
    assert_true(has(p, hook) && !has(p, crane));

    /* Its parent's teleport is noticed at once, as its own would be. */
    for (int jump = 1; jump <= 4; jump++) {
        dock_body_get(d.world, crane)->at.y = (float)(jump % 2 * 900);
        assert_ok(tw_entity_teleport(d.world, crane));
        dock_run(&d, 1.5 / RATE);
        assert_int_equal(tw_server_sees(d.server, p->player, hook), jump % 2 == 0);
    }
    dock_end(&d);
}

TEST(a_client_holds_the_ancestors_of_what_it_owns_and_no_more) {
    dock d = {.desc.interest.radius = 50};
    dock_start(&d, 2);
    peer *p = d.peers, *other = d.peers + 1;
    spawn(&d, p, 0, 0, 0);
    spawn(&d, other, 0, 0, 0);
    tw_entity ship = spawn(&d, NULL, 0, 900, 0), cabin = spawn(&d, NULL, 0, 1, 0);
    tw_entity bug = spawn(&d, p, 0, 1, 0), cargo = spawn(&d, NULL, 0, 2, 0);
    assert_ok(tw_entity_set_parent(d.world, cabin, ship));
    assert_ok(tw_entity_set_parent(d.world, cargo, ship));
    assert_ok(tw_entity_set_parent(d.world, bug, cabin));
    assert_ok(tw_server_set_visibility(d.server, cabin, &(tw_visibility){.group = 7}, NULL));
    dock_run(&d, 0.3);
    assert_true(has(p, ship) && has(p, cabin) && !has(p, cargo) && !has(other, ship));
    assert_float_equal(place_of(p->mirror, bug).x, 902, 0);

    dock_body_get(d.world, ship)->at.x = 20;
    dock_run(&d, 0.3);
    assert_true(has(p, cargo) && has(p, cabin) && has(other, ship) && !has(other, cabin));

    dock_body_get(d.world, ship)->at.x = 900;
    dock_run(&d, 0.3);
    assert_true(has(p, ship) && !has(p, cargo));

    assert_ok(tw_entity_attach(d.world, bug, 0));
    dock_run(&d, 0.1);
    assert_true(has(p, bug) && !has(p, ship) && !has(p, cabin));
    dock_end(&d);
}

static void dies_with_a_missile_in_flight(bool chosen) {
    dock d = {.desc.interest.radius = 50};
    dock_start(&d, 1);
    peer *p = d.peers;
    tw_entity home = spawn(&d, NULL, 0, 0, 5), target = spawn(&d, NULL, 0, 900, 5);
    tw_entity base = spawn(&d, NULL, 0, -900, 5), avatar = spawn(&d, p, DOCK_WALKER, 0, 0);
    if (chosen) assert_ok(tw_server_set_viewpoint(d.server, p->player, avatar, NULL));
    dock_run(&d, 0.2);
    spawn(&d, p, DOCK_MISSILE, 900, 0);
    dock_run(&d, 0.2);

    assert_ok(tw_entity_destroy(d.world, avatar));
    dock_run(&d, 4);
    assert_true(has(p, home) && !has(p, target));

    /* With nothing better for long, it will do; but only until there is something. */
    dock_run(&d, 1.5);
    assert_true(has(p, target));
    spawn(&d, p, DOCK_TURRET, -900, 0);
    dock_run(&d, 0.1);
    assert_true(has(p, base) && !has(p, target));
    dock_end(&d);
}

TEST(the_viewpoint_does_not_jump_to_a_missile) {
    dies_with_a_missile_in_flight(false);
    dies_with_a_missile_in_flight(true);
}

TEST(the_viewpoint_goes_to_a_new_body_or_a_like_one_at_once) {
    dock d = {.desc.interest.radius = 50};
    dock_start(&d, 1);
    peer *p = d.peers;
    tw_entity marks[4], first = spawn(&d, p, DOCK_WALKER, 0, 0);
    for (int i = 0; i < 4; i++) marks[i] = spawn(&d, NULL, 0, 500.0f * (float)i, 5);
    dock_run(&d, 0.2);
    tw_entity second = spawn(&d, p, DOCK_WALKER, 500, 0);
    dock_run(&d, 0.2);
    assert_true(has(p, marks[0]));

    assert_ok(tw_entity_destroy(d.world, first));
    dock_run(&d, 0.1);
    assert_true(has(p, marks[1]));

    assert_ok(tw_entity_set_active(d.world, second, false));
    spawn(&d, p, DOCK_DECK, 1000, 0);
    dock_run(&d, 0.1);
    spawn(&d, p, DOCK_MISSILE, 1500, 0);
    dock_run(&d, 0.1);
    assert_true(has(p, marks[2]));

    assert_ok(tw_entity_set_active(d.world, second, true));
    dock_run(&d, 0.1);
    assert_true(has(p, marks[1]) && !has(p, marks[2]) && !has(p, marks[3]));
    dock_end(&d);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rider_sees_from_where_its_deck_takes_it),
        cmocka_unit_test(a_gunner_who_owns_only_a_turret_sees_from_its_vehicle),
        cmocka_unit_test(a_child_that_is_seen_by_its_own_place_goes_where_its_parent_goes),
        cmocka_unit_test(a_client_holds_the_ancestors_of_what_it_owns_and_no_more),
        cmocka_unit_test(the_viewpoint_does_not_jump_to_a_missile),
        cmocka_unit_test(the_viewpoint_goes_to_a_new_body_or_a_like_one_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
