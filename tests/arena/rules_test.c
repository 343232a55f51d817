/* Movement, weapons and pickups, through all the systems. */
#include "fixture.h"

enum { ME = 1 };

TEST(a_fighter_runs_no_faster_on_a_diagonal_and_stops_with_no_input) {
    arena_fixture *s = fixture_open();
    tw_entity me = fixture_fighter(s, "me", ME, on_street(ARENA_ROOM_SIZE - 40));
    const arena_transform *body = arena_transform_get(s->world, me);

    fixture_input(s, ME, (arena_intent){.move_x = 1, .move_y = 1});
    fixture_play(s, 10);
    assert_float_equal(tw_vec2_length(body->velocity), 300, 0.01);

    assert_ok(tw_player_set_input(s->world, ME, ARENA_CONTROLS, NULL));
    fixture_play(s, 6);
    assert_true(tw_vec2_length(body->velocity) == 0);
    fixture_close(s);
}

TEST(a_fighter_slides_along_a_wall) {
    arena_fixture *s = fixture_open();
    tw_entity me = fixture_fighter(s, "me", ME, on_street(100));
    fixture_input(s, ME, (arena_intent){.move_x = 1, .move_y = -1});

    fixture_play(s, 60);
    assert_true(position_of(s, me).y == ARENA_FIGHTER_RADIUS);
    assert_true(position_of(s, me).x > 280);
    fixture_close(s);
}

TEST(a_bullet_hits_only_the_nearest_and_marks_it_for_the_shooter) {
    arena_fixture *s = fixture_open();
    tw_entity me = fixture_fighter(s, "me", ME, on_street(100));
    tw_entity far = fixture_fighter(s, "far", 0, on_street(600));
    tw_entity near = fixture_fighter(s, "near", 0, on_street(300));
    fixture_input(s, ME, (arena_intent){.rifle = true});

    fixture_play(s, 1);
    assert_int_equal(hp_of(s, me), 100);
    assert_int_equal(hp_of(s, near), 85);
    assert_int_equal(hp_of(s, far), 100);

    tw_event event;
    assert_int_equal(fixture_events(s, ARENA_HIT, &event), 1);
    assert_int_equal(event.audience.reach, TW_REACH_PLAYER);
    assert_int_equal(event.audience.player, ME);
    assert_int_equal(fixture_events(s, ARENA_TRACER, &event), 1);
    assert_float_equal(arena_tracer_from(&event)->end.x, 300 - ARENA_FIGHTER_RADIUS, 0.1);
    fixture_close(s);
}

TEST(walls_and_range_stop_bullets) {
    arena_fixture *s = fixture_open();
    tw_vec2 left, right;
    find_cover(s, &left, &right);
    fixture_fighter(s, "me", ME, left);
    fixture_fighter(s, "sniper", ME + 1, on_street(100));
    fixture_fighter(s, "covered", 0, right);
    fixture_fighter(s, "distant", 0, on_street(1100));
    fixture_input(s, ME, (arena_intent){.rifle = true});
    fixture_input(s, ME + 1, (arena_intent){.rifle = true});

    fixture_play(s, 1);
    assert_int_equal(fixture_events(s, ARENA_TRACER, NULL), 2);
    assert_int_equal(fixture_events(s, ARENA_HIT, NULL), 0);
    fixture_close(s);
}

TEST(a_rifle_fires_at_its_rate_until_it_is_empty) {
    arena_fixture *s = fixture_open();
    arena_weapon *weapon = arena_weapon_get(s->world, fixture_fighter(s, "me", ME, on_street(100)));
    weapon->ammo = 3;
    fixture_input(s, ME, (arena_intent){.rifle = true});

    for (int tick = 0; tick < 60; tick++) {
        fixture_play(s, 1);
        assert_int_equal(fixture_events(s, ARENA_SHOT, NULL), tick % 9 == 0 && tick < 27);
    }
    assert_int_equal(weapon->ammo, 0);
    fixture_close(s);
}

TEST(a_brief_click_launches_a_rocket_while_the_rifle_is_firing) {
    arena_fixture *s = fixture_open();
    fixture_fighter(s, "me", ME, on_street(100));
    fixture_input(s, ME, (arena_intent){.rifle = true});
    fixture_play(s, 3);

    arena_controls click = {.intent.rifle = true, .rocket_clicked = true};
    assert_ok(tw_player_set_input(s->world, ME, ARENA_CONTROLS, &click));
    fixture_play(s, 1);
    assert_int_equal(fixture_count(s, ARENA_ROCKET), 1);
    fixture_close(s);
}

static tw_entity launch(arena_fixture *s) {
    fixture_input(s, ME, (arena_intent){.rocket = true});
    fixture_play(s, 1);
    fixture_input(s, ME, (arena_intent){0});
    return fixture_first(s, ARENA_ROCKET);
}

TEST(a_rocket_goes_off_at_a_fighter_and_hurts_less_with_distance) {
    arena_fixture *s = fixture_open();
    tw_entity me = fixture_fighter(s, "me", ME, on_street(100));
    tw_entity struck = fixture_fighter(s, "struck", 0, on_street(500));
    tw_entity splashed = fixture_fighter(s, "splashed", 0, on_street(560));
    tw_entity safe = fixture_fighter(s, "safe", 0, on_street(640));

    tw_entity rocket = launch(s);
    assert_int_equal(tw_entity_owner(s->world, rocket), ME);
    assert_int_equal(arena_weapon_get(s->world, me)->rockets, 2);

    fixture_play(s, 40);
    assert_int_equal(hp_of(s, struck), 100 - 76);
    assert_int_equal(hp_of(s, splashed), 100 - 39);
    assert_int_equal(hp_of(s, safe), 100);
    assert_int_equal(hp_of(s, me), 100);

    assert_true(tw_entity_exists(s->world, rocket));
    fixture_play(s, 24);
    assert_false(tw_entity_exists(s->world, rocket));
    fixture_close(s);
}

TEST(a_wall_sets_a_rocket_off_and_shields_only_its_far_side) {
    arena_fixture *s = fixture_open();
    tw_vec2 left, right;
    find_cover(s, &left, &right);
    tw_entity me = fixture_fighter(s, "me", ME, left);
    tw_entity covered = fixture_fighter(s, "covered", 0, right);

    launch(s);
    fixture_play(s, 10);
    assert_in_range(hp_of(s, me), 20, 40);
    assert_int_equal(hp_of(s, covered), 100);
    fixture_close(s);
}

TEST(a_rocket_that_meets_nothing_goes_off_by_its_fuse) {
    arena_fixture *s = fixture_open();
    fixture_fighter(s, "me", ME, on_street(100));
    tw_entity beyond = fixture_fighter(s, "beyond", 0, on_street(1260));

    launch(s);
    fixture_play(s, 89);
    assert_int_equal(hp_of(s, beyond), 100);
    fixture_play(s, 1);
    assert_true(hp_of(s, beyond) < 100);
    fixture_close(s);
}

TEST(a_pickup_waits_for_one_who_needs_it_and_then_restocks) {
    arena_fixture *s = fixture_open();
    tw_entity pack = tw_spawn(s->world, tw_prefabs_find(s->game.prefabs, "health_pack"));
    arena_transform_get(s->world, pack)->at = on_street(100);
    tw_entity me = fixture_fighter(s, "me", 0, on_street(110));
    fixture_play(s, 1);
    assert_int_equal(arena_pickup_get(s->world, pack)->ready_tick, 0);

    arena_health_get(s->world, me)->hp = 10;
    fixture_play(s, 600);
    assert_int_equal(hp_of(s, me), 60);
    fixture_play(s, 1);
    assert_int_equal(hp_of(s, me), 100);
    fixture_close(s);
}

TEST(an_ammo_box_goes_to_one_fighter_and_fills_no_more_than_fits) {
    arena_fixture *s = fixture_open();
    tw_entity box = tw_spawn(s->world, tw_prefabs_find(s->game.prefabs, "ammo_box"));
    arena_transform_get(s->world, box)->at = on_street(100);
    arena_weapon *a = arena_weapon_get(s->world, fixture_fighter(s, "a", 0, on_street(90)));
    arena_weapon *b = arena_weapon_get(s->world, fixture_fighter(s, "b", 0, on_street(110)));
    a->ammo = b->ammo = 100;

    fixture_play(s, 1);
    assert_int_equal(a->ammo + b->ammo, 120 + 100);
    assert_int_equal(a->rockets + b->rockets, 6 + 3);
    fixture_close(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fighter_runs_no_faster_on_a_diagonal_and_stops_with_no_input),
        cmocka_unit_test(a_fighter_slides_along_a_wall),
        cmocka_unit_test(a_bullet_hits_only_the_nearest_and_marks_it_for_the_shooter),
        cmocka_unit_test(walls_and_range_stop_bullets),
        cmocka_unit_test(a_rifle_fires_at_its_rate_until_it_is_empty),
        cmocka_unit_test(a_brief_click_launches_a_rocket_while_the_rifle_is_firing),
        cmocka_unit_test(a_rocket_goes_off_at_a_fighter_and_hurts_less_with_distance),
        cmocka_unit_test(a_wall_sets_a_rocket_off_and_shields_only_its_far_side),
        cmocka_unit_test(a_rocket_that_meets_nothing_goes_off_by_its_fuse),
        cmocka_unit_test(a_pickup_waits_for_one_who_needs_it_and_then_restocks),
        cmocka_unit_test(an_ammo_box_goes_to_one_fighter_and_fills_no_more_than_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
