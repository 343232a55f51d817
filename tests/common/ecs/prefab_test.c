/* Prefabs built in C. */
#include "fixture.h"

TEST(a_prefab_inherits_and_overrides) {
    tw_world *world = new_world();
    tw_prefabs *prefabs = new_prefabs();
    const tw_prefab *statue = tw_prefabs_find(prefabs, "Statue");
    assert_string_equal(tw_prefab_name(statue), "statue");
    assert_int_equal(tw_prefabs_count(prefabs), 2);

    tw_entity entity = tw_spawn(world, statue);
    assert_true(game_body_has(world, entity) && game_frozen_has(world, entity));
    assert_false(game_speed_has(world, entity));
    assert_int_equal(game_health_get(world, entity)->hp, 500);

    const game_health *base = tw_prefab_get(tw_prefabs_at(prefabs, 0), GAME_HEALTH);
    assert_int_equal(base->hp, 100);
    tw_prefabs_destroy(prefabs);
    tw_world_destroy(world);
}

TEST(applying_a_prefab_rebuilds_its_components_and_keeps_the_rest) {
    tw_world *world = new_world();
    tw_prefabs *prefabs = new_prefabs();
    tw_entity entity = entity_with_hp(world, 0);
    assert_ok(game_frozen_set(world, entity));

    assert_ok(tw_entity_apply(world, entity, tw_prefabs_find(prefabs, "fighter")));
    assert_int_equal(game_health_get(world, entity)->hp, 100);
    assert_true(game_speed_get(world, entity)->y == 2 && game_frozen_has(world, entity));
    assert_int_equal(tw_entity_apply(world, 0, tw_prefabs_at(prefabs, 0)), TW_ERR_NOT_FOUND);
    tw_prefabs_destroy(prefabs);
    tw_world_destroy(world);
}

TEST(an_emptied_block_serves_another_prefab) {
    tw_world *world = new_world();
    tw_prefabs *prefabs = new_prefabs();
    assert_ok(tw_spawn_many(world, tw_prefabs_at(prefabs, 0), 1000, NULL));
    tw_world_clear(world);

    tw_entity statue = tw_spawn(world, tw_prefabs_at(prefabs, 1));
    assert_int_equal(statue, tw_entity_make(0, 2));
    assert_false(game_speed_has(world, statue));
    assert_int_equal(tw_spawn(world, tw_prefabs_at(prefabs, 0)), tw_entity_make(64, 2));
    tw_prefabs_destroy(prefabs);
    tw_world_destroy(world);
}

TEST(mistakes_are_refused) {
    tw_world *other;
    tw_prefabs *prefabs = new_prefabs();
    tw_prefab *prefab;
    tw_error err;
    assert_int_equal(tw_prefabs_add(prefabs, "FIGHTER", NULL, &prefab, &err), TW_ERR_EXISTS);
    assert_contains(err.message, "'FIGHTER'");
    assert_int_equal(tw_prefabs_add(prefabs, "", NULL, &prefab, NULL), TW_ERR_ARGUMENT);

    assert_ok(tw_prefabs_add(prefabs, "blank", NULL, &prefab, NULL));
    assert_int_equal(tw_prefab_set(prefab, GAME_KILL, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_prefab_set(prefab, GAME_ROUND, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_prefab_unset(prefab, GAME_BODY), TW_ERR_NOT_FOUND);

    assert_ok(tw_world_create(NULL, &other, NULL));
    assert_int_equal(tw_spawn(other, prefab), 0);
    assert_int_equal(tw_spawn(other, tw_prefabs_find(prefabs, "nobody")), 0);
    tw_world_destroy(other);
    tw_prefabs_destroy(prefabs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prefab_inherits_and_overrides),
        cmocka_unit_test(applying_a_prefab_rebuilds_its_components_and_keeps_the_rest),
        cmocka_unit_test(an_emptied_block_serves_another_prefab),
        cmocka_unit_test(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
