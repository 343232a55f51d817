/* Whole matches between NPCs. */
#include "fixture.h"

#include <tickwire/storage.h>

static const arena_round_desc skirmish = {.seed = 7, .number = 1, .npcs = 24, .map_size = 2048};

static uint64_t hash_after(arena_round_desc round, uint32_t threads, tw_tick ticks) {
    arena_fixture *s = fixture_open_round(round, threads);
    fixture_play(s, ticks);
    uint64_t hash = tw_world_hash(s->world);
    fixture_close(s);
    return hash;
}

/* It holds for every compiler, build type and processor. It changes with the rules, the prefabs or
 * the schema: say which in the commit. */
TEST(a_seed_gives_the_pinned_match) {
    assert_int_equal(hash_after(skirmish, 1, 1800), UINT64_C(0xad4a68fd4a0e5635));
}

TEST(another_seed_or_round_gives_another_match) {
    arena_round_desc other_seed = skirmish;
    arena_round_desc other_round = skirmish;
    other_seed.seed++;
    other_round.number++;

    arena_fixture *stages[] = {fixture_open_round(skirmish, 1), fixture_open_round(other_seed, 1),
                               fixture_open_round(other_round, 1)};
    for (int i = 0; i < 3; i++)
        assert_int_not_equal(arena_map_get(stages[i]->world)->seed,
                             arena_map_get(stages[(i + 1) % 3]->world)->seed);
    for (int i = 0; i < 3; i++) fixture_close(stages[i]);
}

TEST(threads_do_not_change_a_match) {
    arena_round_desc battle = {.seed = 3, .npcs = 600};
    assert_int_equal(hash_after(battle, 1, 200), hash_after(battle, 3, 200));
}

TEST(a_copied_or_saved_world_goes_on_identically) {
    arena_fixture *original = fixture_open_round(skirmish, 1);
    arena_fixture *copy = fixture_open();
    arena_fixture *loaded = fixture_open();
    fixture_play(original, 500);

    assert_ok(tw_world_copy(copy->world, original->world, NULL));
    assert_ok(tw_world_save(original->world, temp_path("match.save"), true, NULL));
    assert_ok(tw_world_load(loaded->world, temp_path("match.save"), NULL));
    assert_ok(arena_resume_round(loaded->world, NULL));

    arena_fixture *stages[] = {original, copy, loaded};
    for (int i = 0; i < 3; i++) fixture_play(stages[i], 600);
    assert_true(copy->game.kills > 5);
    for (int i = 2; i >= 0; i--) {
        tw_error difference;
        if (!tw_world_equal(original->world, stages[i]->world, &difference))
            fail_msg("%s", difference.message);
        fixture_close(stages[i]);
    }
}

TEST(a_resumed_round_has_lost_its_players_and_needs_a_map) {
    arena_fixture *s = fixture_open_round(skirmish, 1);
    fixture_fighter(s, "absent", 4, on_street(100));
    assert_ok(arena_resume_round(s->world, NULL));
    assert_int_equal(fixture_count(s, ARENA_PROFILE), skirmish.npcs);

    tw_world_clear(s->world);
    assert_int_equal(arena_resume_round(s->world, NULL), TW_ERR_FORMAT);
    fixture_close(s);
}

TEST(every_npc_finds_fights_among_the_walls_and_none_gets_stuck) {
    arena_fixture *s = fixture_open_round((arena_round_desc){.seed = 2, .npcs = 8}, 1);
    const arena_map *map = arena_map_get(s->world);

    uint32_t alive = 0, running = 0;
    for (int tick = 0; tick < 60 * 120; tick++) {
        fixture_play(s, 1);
        tw_query q = tw_query_begin(s->world, &(tw_query_desc){.all = {ARENA_BRAIN}});
        for (; tw_query_next(&q); alive++) {
            const arena_transform *body = arena_transform_get(s->world, q.entity);
            assert_true(arena_map_fits(map, body->at, ARENA_FIGHTER_RADIUS));
            running += tw_vec2_length(body->velocity) > 100;
        }
    }
    assert_true(running > alive / 100 * 93);

    tw_query q = tw_query_begin(s->world, &(tw_query_desc){.all = {ARENA_PROFILE}});
    while (tw_query_next(&q)) assert_true(arena_profile_of(&q)->kills > 0);
    fixture_close(s);
}

TEST(a_hurt_npc_walks_round_a_wall_to_a_health_pack) {
    arena_fixture *s = fixture_open();
    tw_query q = tw_query_begin(s->world, &(tw_query_desc){.all = {ARENA_PICKUP}});
    while (tw_query_next(&q)) assert_ok(tw_entity_destroy(s->world, q.entity));

    tw_entity npc = arena_fighter_create(s->world, tw_prefabs_find(s->game.prefabs, "npc"), "", 0);
    tw_entity pack = tw_spawn(s->world, tw_prefabs_find(s->game.prefabs, "health_pack"));
    find_cover(s, &arena_transform_get(s->world, npc)->at,
               &arena_transform_get(s->world, pack)->at);
    arena_health_get(s->world, npc)->hp = 10;

    fixture_play(s, 60 * 5);
    assert_int_equal(hp_of(s, npc), 60);
    fixture_close(s);
}

TEST(a_crowd_keeps_moving_and_a_steady_tick_allocates_nothing) {
    arena_fixture *s =
        fixture_open_round((arena_round_desc){.seed = 4, .npcs = 600, .map_size = 3072}, 1);
    test_heap heap = {0};
    tw_world *counted;
    tw_world_desc desc = {.schema = &arena_schema, .allocator = heap_allocator(&heap)};
    assert_ok(tw_world_create(&desc, &counted, NULL));
    assert_ok(tw_world_copy(counted, s->world, NULL));
    tw_world_destroy(s->world);
    s->world = counted;

    fixture_play(s, 600);
    size_t allocations = heap.allocations;
    uint64_t kills = s->game.kills;
    fixture_play(s, 300);
    assert_in_range(heap.allocations, allocations, allocations + 8); /* a new peak of rockets */
    assert_true(s->game.kills > kills + 20);
    assert_true(fixture_count(s, ARENA_DEAD) < 60);
    fixture_close(s);
}

TEST(a_prefab_file_adds_a_kind_of_npc_but_must_have_what_the_game_needs) {
    arena_game game;
    tw_error err;
    const char *path = temp_text("few.prefabs", "[player]\nHealth.hp = 5\n");
    assert_int_equal(arena_game_init(&game, path, &err), TW_ERR_NOT_FOUND);
    assert_contains(err.message, "[rocket]");
    path = temp_text("long.prefabs", "[a_name_that_no_profile_can_hold_]\nBrain = yes\n");
    assert_int_equal(arena_game_init(&game, path, &err), TW_ERR_LIMIT);

    arena_fixture *s = fixture_open();
    arena_game_free(&s->game);
    tw_world_clear(s->world);
    path = temp_text("boss.prefabs", "[player]\nHealth.hp = 5\n"
                                     "[boss : player]\nBrain = yes\nInvincible = yes\n"
                                     "[rocket]\nTransform = yes\nRocket = yes\n"
                                     "[damage]\nDamage = yes\n");
    assert_ok(arena_game_init(&s->game, path, NULL));
    assert_ok(arena_start_round(s->world, &s->game, &skirmish, NULL));
    fixture_play(s, 200);
    assert_int_equal(fixture_count(s, ARENA_INVINCIBLE), skirmish.npcs);
    fixture_close(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_gives_the_pinned_match),
        cmocka_unit_test(another_seed_or_round_gives_another_match),
        cmocka_unit_test(threads_do_not_change_a_match),
        cmocka_unit_test(a_copied_or_saved_world_goes_on_identically),
        cmocka_unit_test(a_resumed_round_has_lost_its_players_and_needs_a_map),
        cmocka_unit_test(every_npc_finds_fights_among_the_walls_and_none_gets_stuck),
        cmocka_unit_test(a_hurt_npc_walks_round_a_wall_to_a_health_pack),
        cmocka_unit_test(a_crowd_keeps_moving_and_a_steady_tick_allocates_nothing),
        cmocka_unit_test(a_prefab_file_adds_a_kind_of_npc_but_must_have_what_the_game_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
