/* Entities, their components and what else belongs to them. */
#include "fixture.h"

TEST(a_reused_index_does_not_revive_a_stale_id) {
    tw_world *world = new_world();
    tw_entity keeper = entity_with_hp(world, 1);
    tw_entity old = entity_with_hp(world, 7);
    assert_ok(tw_entity_set_owner(world, old, 3));
    assert_ok(tw_entity_teleport(world, old));
    assert_ok(tw_entity_destroy(world, old));
    assert_int_equal(tw_set(world, old, GAME_HEALTH, NULL), TW_ERR_NOT_FOUND);

    tw_entity heir = tw_entity_create(world);
    assert_int_equal(heir, tw_entity_make(tw_entity_index(old), tw_entity_generation(old) + 1));
    assert_false(game_health_has(world, heir));
    assert_int_equal(tw_entity_owner(world, heir) + tw_entity_teleports(world, heir), 0);

    assert_ok(tw_set(world, heir, GAME_HEALTH, NULL));
    assert_null(game_health_get(world, old));
    assert_int_equal(game_health_unset(world, old), TW_ERR_NOT_FOUND);
    assert_int_equal(tw_entity_destroy(world, old), TW_ERR_NOT_FOUND);
    assert_int_equal(tw_entity_next(world, keeper), heir);
    tw_world_destroy(world);
}

TEST(any_id_and_any_type_is_harmless) {
    tw_world *world = new_world();
    tw_entity entity = entity_with_hp(world, 1);
    const tw_entity strangers[] = {0, 1, UINT64_MAX, tw_entity_make(2 * TW_LOCAL_INDEX, 1)};
    for (size_t i = 0; i < sizeof strangers / sizeof *strangers; i++) {
        assert_null(tw_get(world, strangers[i], GAME_HEALTH));
        assert_int_equal(tw_set(world, strangers[i], GAME_HEALTH, NULL), TW_ERR_NOT_FOUND);
        assert_int_equal(tw_entity_strip(world, strangers[i], NULL), TW_ERR_NOT_FOUND);
        assert_int_equal(tw_entity_reset(world, strangers[i]), TW_ERR_NOT_FOUND);
        assert_int_equal(tw_entity_create_as(world, strangers[i]), TW_ERR_ARGUMENT);
    }

    const tw_type_id types[] = {0, GAME_KILL, GAME_CONTROLS, UINT32_MAX};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        assert_null(tw_get(world, entity, types[i]));
        assert_int_equal(tw_set(world, entity, types[i], NULL), TW_ERR_ARGUMENT);
        assert_int_equal(tw_unset(world, entity, types[i]), TW_ERR_ARGUMENT);
    }
    tw_world_destroy(world);
}

TEST(an_index_retires_when_its_generations_run_out) {
    tw_world *world = new_world();
    tw_entity last = tw_entity_make(0, UINT32_MAX);
    assert_ok(tw_entity_create_as(world, last));
    assert_int_equal(tw_entity_create_as(world, last), TW_ERR_EXISTS);
    assert_ok(tw_entity_destroy(world, last));

    assert_int_equal(tw_entity_create_as(world, tw_entity_make(0, 1)), TW_ERR_EXISTS);
    for (uint32_t i = 1; i < 100; i++)
        assert_int_equal(tw_entity_index(tw_entity_create(world)), i);
    tw_world_destroy(world);
}

TEST(a_full_world_refuses_until_some_are_freed) {
    tw_world *world = world_with((tw_world_desc){.capacity = 3});
    tw_entity ids[4];
    assert_int_equal(tw_spawn_many(world, NULL, 4, ids), TW_ERR_LIMIT);
    assert_ok(tw_spawn_many(world, NULL, 3, ids));
    assert_int_equal(tw_entity_create(world), 0);
    assert_int_equal(tw_entity_create_as(world, tw_entity_make(9, 1)), TW_ERR_LIMIT);
    assert_int_equal(tw_singleton_set(world, GAME_ROUND, NULL), TW_ERR_LIMIT);

    assert_ok(tw_entity_destroy(world, ids[1]));
    assert_int_not_equal(tw_entity_create(world), 0);
    tw_world_destroy(world);
}

TEST(a_pointer_outlasts_growth_and_other_changes) {
    tw_world *world = new_world();
    tw_entity entity = entity_with_hp(world, 42);
    const game_health *health = game_health_get(world, entity);
    for (int32_t i = 0; i < 20000; i++) entity_with_hp(world, i);
    assert_ok(tw_set(world, entity, GAME_BODY, NULL));

    assert_ptr_equal(game_health_get(world, entity), health);
    assert_int_equal(health->hp, 42);
    tw_world_destroy(world);
}

TEST(set_and_unset_can_return_the_old_value) {
    tw_world *world = new_world();
    tw_entity entity = tw_entity_create(world);
    game_health old = {-1};
    bool had = true;
    assert_ok(tw_replace(world, entity, GAME_HEALTH, &(game_health){5}, &old, &had));
    assert_true(!had && old.hp == -1);
    assert_ok(tw_replace(world, entity, GAME_HEALTH, &(game_health){6}, &old, &had));
    assert_true(had && old.hp == 5);

    assert_ok(tw_replace(world, entity, GAME_HEALTH, &old, &old, NULL));
    assert_int_equal(old.hp, 6);
    assert_ok(tw_take(world, entity, GAME_HEALTH, &old));
    assert_int_equal(old.hp, 5);
    assert_int_equal(tw_take(world, entity, GAME_HEALTH, &old), TW_ERR_NOT_FOUND);
    tw_world_destroy(world);
}

TEST(reset_and_strip_leave_what_belongs_to_the_entity) {
    tw_world *world = new_world();
    tw_entity entity = entity_with_hp(world, 1);
    assert_ok(game_body_set(world, entity, (game_body){3, 4}));
    assert_ok(game_frozen_set(world, entity));
    assert_ok(tw_entity_set_owner(world, entity, 9));
    for (int i = 0; i < 257; i++) assert_ok(tw_entity_teleport(world, entity));

    assert_ok(tw_entity_reset(world, entity));
    assert_int_equal(game_health_get(world, entity)->hp, 100);
    assert_false(game_speed_has(world, entity));

    assert_ok(tw_entity_strip(world, entity, (tw_type_id[]){GAME_BODY, 0}));
    assert_true(game_body_has(world, entity));
    assert_false(game_health_has(world, entity) || game_frozen_has(world, entity));
    assert_int_equal(tw_entity_owner(world, entity), 9);
    assert_int_equal(tw_entity_teleports(world, entity), 1);
    tw_world_destroy(world);
}

TEST(a_singleton_has_one_holder) {
    tw_world *world = new_world();
    tw_entity other = tw_entity_create(world);
    assert_null(game_round_get(world));
    assert_ok(tw_singleton_set(world, GAME_ROUND, NULL));
    assert_int_equal(game_round_get(world)->number, 1);
    assert_ok(game_round_set(world, (game_round){.number = 2}));

    assert_int_equal(game_round_get(world)->number, 2);
    assert_int_equal(tw_entity_count(world), 2);
    assert_int_equal(tw_set(world, other, GAME_ROUND, NULL), TW_ERR_EXISTS);
    assert_int_equal(tw_singleton_set(world, GAME_HEALTH, NULL), TW_ERR_ARGUMENT);
    tw_world_destroy(world);
}

TEST(names_are_unique_and_die_with_their_entities) {
    enum { COUNT = 300 };
    tw_world *world = new_world();
    tw_entity ids[COUNT];
    char name[TW_NAME_SIZE + 1];
    assert_ok(tw_spawn_many(world, NULL, COUNT, ids));
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "door %d", i);
        assert_ok(tw_entity_set_name(world, ids[i], name));
    }
    for (int i = 0; i < COUNT; i += 2) assert_ok(tw_entity_destroy(world, ids[i]));
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "door %d", i);
        assert_int_equal(tw_entity_find(world, name), i % 2 ? ids[i] : 0);
    }

    assert_int_equal(tw_entity_set_name(world, ids[1], "door 3"), TW_ERR_EXISTS);
    assert_ok(tw_entity_set_name(world, ids[3], "gate"));
    assert_ok(tw_entity_set_name(world, ids[1], "door 3"));
    assert_ok(tw_entity_set_name(world, ids[3], NULL));
    assert_int_equal(tw_entity_find(world, "gate"), 0);

    snprintf(name, sizeof name, "%0*d", TW_NAME_SIZE, 0);
    assert_int_equal(tw_entity_set_name(world, ids[1], name), TW_ERR_LIMIT);
    assert_string_equal(tw_entity_name(world, ids[1]), "door 3");
    tw_world_destroy(world);
}

TEST(children_come_in_the_order_of_attachment) {
    tw_world *world = new_world();
    tw_entity ids[4];
    assert_ok(tw_spawn_many(world, NULL, 4, ids));
    for (int i = 3; i > 0; i--) assert_ok(tw_entity_set_parent(world, ids[i], ids[0]));
    assert_int_equal(tw_entity_first_child(world, ids[0]), ids[3]);

    assert_ok(tw_entity_set_parent(world, ids[3], 0));
    assert_int_equal(tw_entity_first_child(world, ids[0]), ids[2]);
    assert_int_equal(tw_entity_next_sibling(world, ids[2]), ids[1]);
    assert_int_equal(tw_entity_next_sibling(world, ids[1]), 0);
    assert_int_equal(tw_entity_next_sibling(world, ids[3]), 0);
    assert_int_equal(tw_entity_set_parent(world, ids[0], ids[1]), TW_ERR_ARGUMENT);
    tw_world_destroy(world);
}

TEST(destruction_cascades_down_a_very_long_chain) {
    tw_world *world = new_world();
    tw_entity root = tw_entity_create(world);
    for (tw_entity tip = root; tw_entity_count(world) < 100000;) {
        tw_entity child = tw_entity_create(world);
        assert_ok(tw_entity_set_parent(world, child, tip));
        tip = child;
    }
    assert_ok(tw_entity_destroy(world, root));
    assert_int_equal(tw_entity_count(world), 0);
    tw_world_destroy(world);
}

static void add_up(void *total, void *value) {
    *(int *)total += *(int *)value;
}

TEST(a_destructor_runs_once_for_each_value) {
    int total = 0;
    tw_world *world;
    tw_type_id sprite;
    tw_component_desc desc = {"Sprite", sizeof(int), .defaults = &(int){1}, add_up, &total};
    assert_ok(tw_world_create(NULL, &world, NULL));
    assert_ok(tw_component_register(world, &desc, &sprite, NULL));

    tw_entity ids[4];
    assert_ok(tw_spawn_many(world, NULL, 4, ids));
    for (int i = 0; i < 4; i++) assert_ok(tw_set(world, ids[i], sprite, &(int){10 << i}));
    assert_ok(tw_set(world, ids[0], sprite, NULL));
    assert_int_equal(total, 10);
    assert_ok(tw_set(world, ids[0], sprite, tw_get(world, ids[0], sprite)));
    assert_ok(tw_take(world, ids[1], sprite, &(int){0}));
    assert_int_equal(total, 10);
    assert_ok(tw_unset(world, ids[2], sprite));
    assert_ok(tw_entity_destroy(world, ids[3]));
    assert_int_equal(total, 10 + 40 + 80);

    tw_world_destroy(world);
    assert_int_equal(total, 10 + 40 + 80 + 1);
}

TEST(a_world_holds_hundreds_of_local_components) {
    tw_world *world = new_world();
    tw_entity keeper = tw_entity_create(world);
    tw_entity entity = tw_entity_create(world);
    tw_type_id id = 0;
    for (int i = 0; i < 200; i++) {
        char name[32];
        snprintf(name, sizeof name, "Local%d", i);
        assert_ok(tw_component_register(
            world, &(tw_component_desc){.name = name, .size = 128, .align = 128}, &id, NULL));
        assert_ok(tw_set(world, entity, id, NULL));
        assert_int_equal((uintptr_t)tw_get(world, entity, id) % 128, 0);
    }

    tw_query query = tw_query_begin(world, &(tw_query_desc){.all = {id - 64, id}});
    assert_true(tw_query_next(&query));
    assert_ptr_equal(tw_query_get(&query, id - 64), tw_get(world, entity, id - 64));

    assert_ok(tw_entity_destroy(world, entity));
    for (; id > 0; id--) assert_int_equal(tw_query_count(world, &(tw_query_desc){.all = {id}}), 0);
    assert_true(tw_entity_exists(world, keeper));
    tw_world_destroy(world);
}

TEST(a_bad_registration_names_its_fault) {
    const struct {
        tw_component_desc desc;
        const char *message;
    } cases[] = {{{.size = 4}, "needs a name"},
                 {{.name = "Health", .size = 4}, "already a type named 'Health'"},
                 {{.name = "Odd", .size = 12, .align = 8}, "alignment 8"},
                 {{.name = "Vast", .size = UINT32_MAX}, "the limit"}};
    tw_world *world = new_world();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tw_type_id id;
        tw_error err;
        assert_int_not_equal(tw_component_register(world, &cases[i].desc, &id, &err), TW_OK);
        assert_contains(err.message, cases[i].message);
    }
    tw_world_destroy(world);
}

TEST(a_strict_world_reports_misuse_by_name) {
    test_log log = {0};
    tw_world *world = world_with((tw_world_desc){.strict = true, .logger = log_collector(&log)});
    tw_entity door = entity_with_hp(world, 1);
    assert_ok(tw_entity_set_name(world, door, "door"));
    assert_non_null(game_health_get(world, door));
    assert_false(game_body_has(world, door) || game_body_get(world, 0));
    assert_string_equal(log.text, "");

    game_body_get(world, door);
    assert_contains(log.text, "cannot get Body of entity 0:1 door: it has none");
    tw_set(world, door, GAME_KILL, NULL);
    assert_contains(log.text, "cannot set Kill of entity 0:1 door: that is no component");
    tw_entity_destroy(world, door);
    game_health_unset(world, door);
    assert_contains(log.text, "cannot remove Health of entity 0:1: it does not exist");
    tw_entity_destroy(world, door);
    assert_contains(log.text, "cannot destroy entity 0:1: it does not exist");
    tw_world_destroy(world);
}

TEST(a_strict_world_says_why_a_call_found_or_made_nothing) {
    test_log log = {0};
    tw_world *world = world_with((tw_world_desc){.strict = true, .logger = log_collector(&log)});
    tw_entity door = entity_with_hp(world, 1);

    assert_int_equal(tw_query_count(world, &(tw_query_desc){.all = {GAME_KILL}}), 0);
    assert_contains(log.text, "cannot query Kill: that is no component");
    tw_query_desc misspelt = {.via = {.component = GAME_DAMAGE, .field = "victm"}};
    assert_int_equal(tw_query_count(world, &misspelt), 0);
    assert_contains(log.text, "cannot join through Damage: it has no entity field 'victm'");
    assert_null(tw_singleton(world, GAME_HEALTH));
    assert_contains(log.text, "Health is no singleton");
    assert_int_equal(tw_spawn(world, NULL), 0);
    assert_contains(log.text, "cannot spawn: the prefab is NULL");
    assert_int_equal(tw_event_emit(world, GAME_BODY, NULL, tw_to_systems()), TW_ERR_ARGUMENT);
    assert_contains(log.text, "cannot emit Body: that is no event");
    assert_int_equal(tw_entity_set_parent(world, door, door), TW_ERR_ARGUMENT);
    assert_contains(log.text, "cannot make entity 0:1 its own ancestor");
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reused_index_does_not_revive_a_stale_id),
        cmocka_unit_test(any_id_and_any_type_is_harmless),
        cmocka_unit_test(an_index_retires_when_its_generations_run_out),
        cmocka_unit_test(a_full_world_refuses_until_some_are_freed),
        cmocka_unit_test(a_pointer_outlasts_growth_and_other_changes),
        cmocka_unit_test(set_and_unset_can_return_the_old_value),
        cmocka_unit_test(reset_and_strip_leave_what_belongs_to_the_entity),
        cmocka_unit_test(a_singleton_has_one_holder),
        cmocka_unit_test(names_are_unique_and_die_with_their_entities),
        cmocka_unit_test(children_come_in_the_order_of_attachment),
        cmocka_unit_test(destruction_cascades_down_a_very_long_chain),
        cmocka_unit_test(a_destructor_runs_once_for_each_value),
        cmocka_unit_test(a_world_holds_hundreds_of_local_components),
        cmocka_unit_test(a_bad_registration_names_its_fault),
        cmocka_unit_test(a_strict_world_reports_misuse_by_name),
        cmocka_unit_test(a_strict_world_says_why_a_call_found_or_made_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
