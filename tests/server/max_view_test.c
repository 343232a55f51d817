/* A limit on the entities in a view. interest_model_test.c has it meet the other rules. */
#include "fixture.h"

#include "base/memory.h"

enum { LIMIT = 21, MIDDLE = 8000, REFRESH_TICKS = 6, CROWD = 200 };

typedef struct scene {
    server_fixture *f;
    test_client *c;
    tw_entity avatar, bodies[CROWD];
} scene;

/* Each test runs with a radius and without. Body i is 10 (i + 1) away, and the furthest is made
 * first. */
static scene start(float radius) {
    scene s = {.f =
                   fixture_start((tw_server_desc){.interest = {.radius = radius, .max_view = LIMIT},
                                                  .admission.allow_spectators = true},
                                 (tw_conditions){0})};
    s.c = fixture_join(s.f, (tw_client_desc){0});
    s.avatar = spawn_avatar(s.f, s.c, MIDDLE, MIDDLE);
    for (int i = CROWD; i-- > 0;)
        s.bodies[i] = spawn_body(s.f->world, MIDDLE + 10 * (float)(i + 1), MIDDLE);
    fixture_run(s.f, 1);
    s.c->spawns = 0;
    return s;
}

/* Declares `s`. */
#define FOR_BOTH_RADII                                                                             \
    for (int radius = 0; radius <= 3000; radius += 3000)                                           \
        for (scene s = start((float)radius); s.f; fixture_destroy(s.f), s.f = NULL)

static void assert_sees_first(const scene *s, int count) {
    for (int i = 0; i < CROWD; i++) assert_int_equal(client_has(s->c, s->bodies[i]), i < count);
}

static tw_entity spawn_label(tw_world *world, tw_entity of) {
    tw_entity label = tw_entity_create(world);
    assert_ok(yard_label_set(world, label, (yard_label){.of = of}));
    return label;
}

TEST(the_nearest_are_kept_and_the_limit_can_change) {
    FOR_BOTH_RADII {
        assert_sees_first(&s, LIMIT - 1);
        const uint32_t limits[] = {5, 100, 1, 0};
        for (size_t i = 0; i < TW_COUNT(limits); i++) {
            tw_server_set_max_view(s.f->server, limits[i]);
            fixture_run(s.f, 1);
            assert_sees_first(&s, limits[i] ? (int)limits[i] - 1 : CROWD);
            assert_true(client_has(s.c, s.avatar));
        }
    }
}

TEST(the_view_follows_a_player_who_walks_through_the_crowd) {
    FOR_BOTH_RADII {
        for (int step = 0; step <= 1000; step += 2) {
            move_body(s.f->world, s.avatar, MIDDLE + (float)step, MIDDLE);
            fixture_run(s.f, 1);
            for (int i = 0; i < CROWD; i++)
                if (abs(10 * (i + 1) - step) <= 60) assert_true(client_has(s.c, s.bodies[i]));
        }
        assert_int_equal(s.c->spawns, s.c->left_view);
        assert_in_range(s.c->spawns, 85, 91); /* each came once */
    }
}

TEST(two_that_trade_places_at_the_limit_do_not_flicker) {
    FOR_BOTH_RADII {
        for (int tick = 0; tick < 5 * SECOND; tick++) {
            float nudge = tick % 26 < 13 ? 8.0f : -8.0f;
            move_body(s.f->world, s.bodies[LIMIT - 2], MIDDLE + 205 + nudge, MIDDLE);
            move_body(s.f->world, s.bodies[LIMIT - 1], MIDDLE + 205 - nudge, MIDDLE);
            fixture_run(s.f, 1);
        }
        assert_int_equal(s.c->spawns + s.c->left_view, 0);
    }
}

TEST(short_lived_entities_displace_the_furthest_once) {
    FOR_BOTH_RADII {
        for (int flash = 0; flash < 20; flash++) {
            tw_entity brief = flash % 2 ? spawn_label(s.f->world, s.bodies[0])
                                        : spawn_body(s.f->world, MIDDLE, MIDDLE + 5);
            fixture_run(s.f, 1);
            assert_true(client_has(s.c, brief));
            assert_sees_first(&s, LIMIT - 2);
            assert_ok(tw_entity_destroy(s.f->world, brief));
            fixture_run(s.f, SECOND / 2);
        }
        assert_int_equal(s.c->left_view, 1);

        fixture_run(s.f, 8 * SECOND);
        assert_sees_first(&s, LIMIT - 1);
    }
}

TEST(a_crowd_that_mills_about_is_exchanged_slowly) {
    scene s = start(3000);
    uint64_t random = 1;
    for (int tick = 0; tick < 6 * SECOND; tick++) {
        for (int i = 0; i < CROWD; i++)
            move_body(s.f->world, s.bodies[i], MIDDLE + tw_random_between(&random, -50, 50),
                      MIDDLE + tw_random_between(&random, -50, 50));
        if (tick == SECOND) s.c->spawns = 0;
        fixture_run(s.f, 1);
    }
    assert_in_range(s.c->spawns, 1, 5 * SECOND / REFRESH_TICKS + 1);
    fixture_destroy(s.f);
}

TEST(what_a_player_cannot_do_without_is_never_left_out) {
    FOR_BOTH_RADII {
        tw_world *world = s.f->world;
        tw_entity missile = s.bodies[190], ship = s.bodies[180], beacon = s.bodies[170];
        tw_entity trail = spawn_label(world, missile), seat = tw_entity_create(world);
        tw_entity score = tw_entity_create(world);
        assert_ok(tw_entity_set_parent(world, seat, ship));
        assert_ok(tw_entity_set_owner(world, seat, player_of(s.c)));
        assert_ok(tw_entity_set_owner(world, missile, player_of(s.c)));
        assert_ok(tw_server_set_visibility(s.f->server, beacon,
                                           &(tw_visibility){.seen = TW_SEEN_ALWAYS}, NULL));

        const tw_entity kept[] = {s.avatar, missile, trail, seat, ship, beacon, score};
        for (uint32_t limit = LIMIT; limit < 100; limit -= 10) {
            tw_server_set_max_view(s.f->server, limit);
            fixture_run(s.f, 1);
            for (size_t i = 0; i < TW_COUNT(kept); i++) assert_true(client_has(s.c, kept[i]));
            for (uint32_t i = 0; i < LIMIT; i++)
                assert_int_equal(client_has(s.c, s.bodies[i]), i + TW_COUNT(kept) < limit);
        }
    }
}

TEST(a_tree_above_the_limit_hides_nothing_else_and_is_seen_from_inside) {
    FOR_BOTH_RADII {
        tw_entity part = 0;
        for (int i = 0; i < LIMIT; i++) part = spawn_label(s.f->world, s.bodies[0]);
        fixture_run(s.f, 15 * SECOND);
        for (int i = 0; i < CROWD; i++)
            assert_int_equal(client_has(s.c, s.bodies[i]), i > 0 && i < LIMIT);
        assert_false(client_has(s.c, part));

        assert_ok(tw_server_set_viewpoint(s.f->server, player_of(s.c), s.bodies[0], NULL));
        fixture_run(s.f, 1);
        assert_sees_first(&s, 1);
        assert_true(client_has(s.c, part));
    }
}

TEST(the_gap_that_a_small_tree_leaves_is_not_filled_from_further_away) {
    FOR_BOTH_RADII {
        tw_server_set_max_view(s.f->server, LIMIT - 1);
        fixture_run(s.f, 1);
        tw_entity label = spawn_label(s.f->world, s.bodies[LIMIT - 2]);
        tw_server_set_max_view(s.f->server, LIMIT);
        fixture_run(s.f, SECOND);
        assert_sees_first(&s, LIMIT - 2);

        assert_ok(tw_entity_destroy(s.f->world, label));
        fixture_run(s.f, SECOND);
        assert_sees_first(&s, LIMIT - 1);
    }
}

TEST(a_spectator_still_sees_all) {
    FOR_BOTH_RADII {
        s.c = fixture_join(s.f, (tw_client_desc){.credentials.spectator = true});
        fixture_run(s.f, SECOND);
        assert_sees_first(&s, CROWD);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_are_kept_and_the_limit_can_change),
        cmocka_unit_test(the_view_follows_a_player_who_walks_through_the_crowd),
        cmocka_unit_test(two_that_trade_places_at_the_limit_do_not_flicker),
        cmocka_unit_test(short_lived_entities_displace_the_furthest_once),
        cmocka_unit_test(a_crowd_that_mills_about_is_exchanged_slowly),
        cmocka_unit_test(what_a_player_cannot_do_without_is_never_left_out),
        cmocka_unit_test(a_tree_above_the_limit_hides_nothing_else_and_is_seen_from_inside),
        cmocka_unit_test(the_gap_that_a_small_tree_leaves_is_not_filled_from_further_away),
        cmocka_unit_test(a_spectator_still_sees_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
