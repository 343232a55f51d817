/* A save that succeeds loads, however odd the world. */
#include "fixture.h"

#include "ecs/apply.h"

#include <math.h>
#include <tickwire/storage.h>

static void assert_reloads(tw_world *world) {
    tw_world *loaded = reloaded(world);
    assert_worlds_equal(loaded, world);
    tw_world_destroy(loaded);
    tw_world_destroy(world);
}

static tw_result load_into(void *world, const void *bytes, size_t size, tw_error *err) {
    return tw_world_load_bytes(world, bytes, size, err);
}

TEST(values_and_builtins_at_and_past_their_limits_load) {
    tw_world *world = world_with((tw_world_desc){.capacity = 3});
    tw_entity last = tw_entity_make(TW_LOCAL_INDEX - 1, UINT32_MAX);
    tw_entity spent = tw_entity_make(5, UINT32_MAX);
    assert_ok(tw_entity_create_as(world, last));
    assert_ok(tw_entity_create_as(world, spent));
    assert_ok(tw_entity_destroy(world, spent));
    tw_world_set_tick(world, UINT64_MAX);

    tw_entity odd = entity_with_hp(world, INT32_MIN);
    assert_ok(game_body_set(world, odd, (game_body){NAN, -INFINITY}));
    assert_ok(game_damage_set(world, odd, (game_damage){.victim = spent}));
    assert_ok(game_damage_set(world, last, (game_damage){.victim = UINT64_MAX}));
    assert_ok(game_pack_set(world, odd, (game_pack){.label = "\x80\xff\n\xe2\x82"}));
    assert_ok(tw_entity_set_name(world, odd, "\xff\x1b"));
    assert_ok(tw_entity_set_owner(world, odd, UINT64_MAX));
    assert_ok(tw_entity_set_parent(world, odd, last));
    assert_ok(tw_singleton_set(world, GAME_ROUND, NULL));
    for (tw_entity id = 0; (id = tw_entity_next(world, id));) {
        assert_ok(tw_entity_set_active(world, id, false));
    }
    assert_reloads(world);
}

TEST(a_string_with_no_end_and_an_overlong_list_load_cut_to_fit) {
    tw_world *world = new_world();
    tw_entity entity = tw_entity_create(world);
    game_pack pack;
    memset(&pack, 'x', sizeof pack);
    assert_ok(game_pack_set(world, entity, pack));

    tw_world *loaded = reloaded(world);
    assert_string_equal(game_pack_get(loaded, entity)->label, "xxxxxxxxxxxxxxx");
    assert_int_equal(game_pack_get(loaded, entity)->items.count, 4);
    tw_world_destroy(loaded);
    tw_world_destroy(world);
}

/* Saves of version 1 may hold such a child, which an observer attached to a dying entity. */
TEST(a_child_whose_parent_is_dead_loads) {
    tw_world *world = new_world();
    tw_entity parent = tw_entity_create(world), child = tw_entity_create(world);
    assert_ok(tw_entity_set_parent(world, child, parent));
    assert_ok(tw_apply_despawn(world, parent, TW_DESPAWN_DESTROYED));
    assert_reloads(world);
}

TEST(a_mirror_that_is_between_two_ticks_loads) {
    tw_world *mirror = world_with((tw_world_desc){.mirror = true});
    for (uint32_t i = 1; i <= 2; i++) {
        void *round;
        assert_ok(tw_apply_spawn(mirror, tw_entity_make(i, 1)));
        assert_ok(tw_apply_builtins(mirror, tw_entity_make(i, 1), tw_entity_make(900, 7), 0));
        assert_ok(tw_apply_component(mirror, tw_entity_make(i, 1), GAME_ROUND, &round));
        ((game_round *)round)->number = 10 * i;
    }

    for (int as_mirror = 0; as_mirror < 2; as_mirror++) {
        tw_world *loaded = world_with((tw_world_desc){.mirror = as_mirror});
        assert_ok(tw_world_save_bytes(mirror, load_into, loaded, NULL));
        assert_int_equal(game_round_get(loaded)->number, game_round_get(mirror)->number);
        assert_int_equal(tw_entity_count(loaded), 2);
        tw_world_destroy(loaded);
    }

    tw_error err;
    tw_world *ordinary = new_world();
    assert_true(tw_entity_create(mirror));
    assert_int_equal(tw_world_save_bytes(mirror, load_into, ordinary, &err), TW_ERR_FORMAT);
    assert_contains(err.message, "only a mirror");
    tw_world_destroy(ordinary);
    tw_world_destroy(mirror);
}

static tw_result save_empty_world(const char *schema_text, tw_error *err) {
    tw_schema *schema;
    tw_world *world;
    if (tw_schema_parse(schema_text, strlen(schema_text), "test", NULL, &schema, err) != TW_OK) {
        fail_msg("%s", err->message);
    }
    assert_ok(tw_world_create(&(tw_world_desc){.schema = schema}, &world, NULL));
    tw_result result = tw_world_save(world, temp_path("empty.tws"), true, err);
    if (result == TW_OK) assert_ok(tw_world_load(world, temp_path("empty.tws"), NULL));
    tw_world_destroy(world);
    tw_schema_destroy(schema);
    return result;
}

TEST(a_schema_that_is_too_long_as_flat_text_is_refused_when_saving) {
    char word[121] = {0}, value[255] = {0}, text[8192];
    memset(word, 'w', sizeof word - 1);
    memset(value, '\\', sizeof value - 1);

    int used = snprintf(text, sizeof text, "enum E%s { a, \"%s\" }\n", word, value);
    for (int i = 0; i < 8; i++) {
        used +=
            snprintf(text + used, sizeof text - (size_t)used,
                     "component C%d { E%s %s[4096] [default = \"%s\"] }\n", i, word, word, value);
    }

    tw_error err;
    assert_int_equal(save_empty_world(text, &err), TW_ERR_LIMIT);
    assert_contains(err.message, "schema");
    assert_ok(save_empty_world("tag Only", &err));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_builtins_at_and_past_their_limits_load),
        cmocka_unit_test(a_string_with_no_end_and_an_overlong_list_load_cut_to_fit),
        cmocka_unit_test(a_child_whose_parent_is_dead_loads),
        cmocka_unit_test(a_mirror_that_is_between_two_ticks_loads),
        cmocka_unit_test(a_schema_that_is_too_long_as_flat_text_is_refused_when_saving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
