/* Generated code, against the parser and in a world. */
#include "every.h"
#include "schemas.h"

TEST(generated_tables_equal_the_parsers) {
    tw_schema *parsed;
    assert_ok(tw_schema_load(EVERY_SCHEMA_PATH, NULL, &parsed, NULL));
    char *ours = print(&every_schema, 0);
    char *theirs = print(parsed, 0);
    assert_string_equal(ours, theirs);
    assert_string_equal(every_schema.name, parsed->name);

    assert_int_equal(every_schema.rename_count, 5);
    assert_int_equal(parsed->rename_count, 5);
    for (uint32_t i = 0; i < parsed->rename_count; i++) {
        assert_string_equal(every_schema.renames[i].scope, parsed->renames[i].scope);
        assert_string_equal(every_schema.renames[i].name, parsed->renames[i].name);
        assert_string_equal(every_schema.renames[i].was, parsed->renames[i].was);
    }

    for (uint32_t t = 0; t < parsed->type_count; t++) {
        const tw_type *a = &every_schema.types[t];
        const tw_type *b = &parsed->types[t];
        assert_true(a->durable_id == b->durable_id && a->size == b->size && a->align == b->align);
        assert_memory_equal(a->defaults, b->defaults, a->size);
        for (uint32_t f = 0; f < a->field_count; f++) {
            assert_int_equal(a->fields[f].offset, b->fields[f].offset);
        }
    }
    free(ours);
    free(theirs);
    tw_schema_destroy(parsed);
}

TEST(defaults_reach_nested_members) {
    every_inventory inventory = every_inventory_default();
    assert_int_equal(inventory.bag.count, 0);
    assert_int_equal(inventory.bag.items[199].item, 7);
    assert_true(inventory.pouches.items[1].weights.items[2] == 1.5);
    assert_int_equal(every_profile_default().team, EVERY_TEAM_DARK_GREEN);
    assert_string_equal(every_profile_default().name, "a\"b\\?\?/\xff\né");
}

TEST(accessors_work_on_a_world) {
    tw_world *world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &every_schema}, &world, NULL));
    tw_entity entity = tw_entity_create(world);
    assert_ok(every_health_set(world, entity, (every_health){.hp = 7}));
    assert_ok(every_invincible_set(world, entity));
    assert_true(every_invincible_has(world, entity));

    tw_query query = tw_query_begin(world, &(tw_query_desc){.all = {EVERY_HEALTH}});
    assert_true(tw_query_next(&query));
    assert_ptr_equal(every_health_of(&query), every_health_get(world, entity));
    assert_int_equal(every_health_of(&query)->hp, 7);
    assert_false(tw_query_next(&query));
    assert_ok(every_health_unset(world, entity));
    assert_null(every_health_get(world, entity));

    assert_ok(every_round_state_set(world, (every_round_state){.number = 4}));
    assert_int_equal(every_round_state_get(world)->number, 4);
    assert_null(every_controls_of(world, 1));

    every_kill kill = {.victim = entity};
    tw_event event = {.type = EVERY_KILL, .value = &kill};
    assert_ok(every_kill_emit(world, kill, (tw_audience){0}));
    assert_ptr_equal(every_kill_from(&event), &kill);
    assert_null(every_ping_from(&event));
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_tables_equal_the_parsers),
        cmocka_unit_test(defaults_reach_nested_members),
        cmocka_unit_test(accessors_work_on_a_world),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
