/* Copying, comparing, hashing and saving whole worlds. */
#include "fixture.h"

#include "ecs/save.h"

/* Uses everything that belongs to an entity. Its children are attached out of index order. */
static tw_world *furnished_world(void) {
    tw_world *world = new_world();
    tw_entity ids[4];
    for (int32_t i = 0; i < 4; i++) ids[i] = entity_with_hp(world, i);
    assert_ok(tw_entity_set_parent(world, ids[2], ids[0]));
    assert_ok(tw_entity_set_parent(world, ids[1], ids[0]));
    assert_ok(tw_entity_set_name(world, ids[1], "left"));
    assert_ok(tw_entity_set_owner(world, ids[1], UINT64_MAX));
    assert_ok(tw_entity_teleport(world, ids[1]));
    assert_ok(tw_entity_set_active(world, ids[2], false));
    assert_ok(tw_entity_destroy(world, ids[3]));
    tw_world_set_tick(world, 1234);
    return world;
}

static void assert_furnished(tw_world *world) {
    assert_int_equal(tw_world_tick(world), 1234);
    assert_int_equal(tw_entity_find(world, "left"), tw_entity_at(world, 1));
    assert_int_equal(tw_entity_first_child(world, tw_entity_at(world, 0)), tw_entity_at(world, 2));
    assert_int_equal(tw_entity_create(world), tw_entity_make(3, 2));
}

TEST(a_copy_has_everything_and_replaces_everything) {
    tw_world *world = furnished_world();
    assert_ok(tw_player_add(world, 5, "Ada"));
    assert_ok(game_chat_emit(world, (game_chat){"hello"}, tw_to_everyone()));

    tw_world *copy = new_world();
    for (int32_t i = 0; i < 5000; i++) entity_with_hp(copy, i);
    assert_ok(tw_entity_set_name(copy, tw_entity_at(copy, 9), "old"));
    assert_ok(tw_world_copy(copy, world, NULL));
    assert_worlds_equal(copy, world);
    tw_world_destroy(world);

    tw_event event;
    assert_true(tw_event_next(copy, GAME_CHAT, &(uint32_t){0}, &event));
    assert_string_equal(game_chat_from(&event)->text, "hello");
    assert_string_equal(tw_player_find(copy, 5)->name, "Ada");
    assert_int_equal(tw_entity_find(copy, "old"), 0);
    assert_null(game_health_get(copy, tw_entity_make(4000, 1)));
    assert_furnished(copy);
    tw_world_destroy(copy);
}

TEST(a_table_of_many_megabytes_is_copied_whole) {
    enum { SIZE = 4096, COUNT = 2000 };
    tw_world *worlds[2];
    tw_type_id big;
    for (int i = 0; i < 2; i++) {
        worlds[i] = new_world();
        assert_ok(tw_component_register(
            worlds[i], &(tw_component_desc){.name = "Big", .size = SIZE}, &big, NULL));
    }
    for (int i = 0; i < COUNT; i++) {
        tw_entity entity = tw_entity_create(worlds[0]);
        assert_ok(tw_set(worlds[0], entity, big, NULL));
        memset(tw_get(worlds[0], entity, big), i, SIZE);
    }

    assert_ok(tw_world_copy(worlds[1], worlds[0], NULL));
    for (tw_entity entity = 0; (entity = tw_entity_next(worlds[0], entity));) {
        assert_false(memcmp(tw_get(worlds[0], entity, big), tw_get(worlds[1], entity, big), SIZE));
    }
    for (int i = 0; i < 2; i++) tw_world_destroy(worlds[i]);
}

static void free_text(void *user, void *value) {
    (void)user;
    free(*(char **)value);
}

TEST(a_component_with_a_destructor_is_never_duplicated) {
    tw_world *worlds[2];
    tw_type_id text;
    for (int i = 0; i < 2; i++) {
        tw_component_desc desc = {.name = "Text", .size = sizeof(char *), .destroy = free_text};
        char *owned = malloc(1);
        worlds[i] = new_world();
        assert_ok(tw_component_register(worlds[i], &desc, &text, NULL));
        assert_ok(tw_set(worlds[i], tw_entity_create(worlds[i]), text, &owned));
    }

    assert_ok(tw_world_copy(worlds[1], worlds[0], NULL));
    assert_false(tw_has(worlds[1], tw_entity_at(worlds[1], 0), text));
    for (int i = 0; i < 2; i++) tw_world_destroy(worlds[i]);
}

TEST(a_copy_is_refused_by_a_world_of_another_kind) {
    tw_world *world = furnished_world();
    tw_world *mirror = world_with((tw_world_desc){.mirror = true});
    tw_world *small = world_with((tw_world_desc){.capacity = 2});
    assert_int_equal(tw_world_copy(mirror, world, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_world_copy(small, world, NULL), TW_ERR_LIMIT);
    tw_world_destroy(small);
    tw_world_destroy(mirror);
    tw_world_destroy(world);
}

/* Then makes them equal again. */
static void assert_difference(const tw_world *a, tw_world *b, const char *message) {
    tw_error difference;
    assert_false(tw_world_equal(a, b, &difference));
    assert_string_equal(difference.message, message);
    assert_int_not_equal(tw_world_hash(a), tw_world_hash(b));
    assert_ok(tw_world_copy(b, a, NULL));
}

TEST(a_difference_is_named) {
    tw_world *a = furnished_world();
    tw_world *b = furnished_world();
    tw_entity entity = tw_entity_at(a, 1);

    game_health_get(b, entity)->hp = -5;
    assert_difference(a, b, "entity 1:1: Health.hp is 1 and -5");
    game_frozen_set(b, entity);
    assert_difference(a, b, "entity 1:1: Frozen is only in the second world");
    tw_entity_set_owner(b, entity, 1);
    assert_difference(a, b, "entity 1:1: owner differs");
    tw_entity_destroy(b, entity);
    assert_difference(a, b, "entity 1:1 is only in the first world");
    tw_world_destroy(a);
    tw_world_destroy(b);
}

TEST(padding_and_unused_bytes_make_no_difference) {
    tw_world *worlds[2];
    for (int i = 0; i < 2; i++) {
        worlds[i] = new_world();
        tw_entity entity = tw_entity_create(worlds[i]);
        assert_ok(tw_set(worlds[i], entity, GAME_PACK, NULL));

        game_pack *pack = memset(game_pack_get(worlds[i], entity), i, sizeof *pack);
        pack->tier = 1;
        pack->serial = 2;
        memcpy(pack->label, "ab", sizeof "ab");
        pack->turn = (tw_quat){0, 0, 0, 1};
        pack->items.count = 1;
        pack->items.items[0] = 3;
    }
    assert_worlds_equal(worlds[0], worlds[1]);

    game_pack_get(worlds[1], tw_entity_at(worlds[1], 0))->items.count = 2;
    assert_difference(worlds[0], worlds[1], "entity 0:1: Pack.items.count is 1 and 2");
    for (int i = 0; i < 2; i++) tw_world_destroy(worlds[i]);
}

static tw_result read_into_new_world(const tw_buffer *bytes, size_t size) {
    tw_world *world = new_world();
    tw_result result =
        tw_world_read_entities(world, &(tw_cursor){.data = bytes->data, .size = size}, NULL);
    tw_entity_create(world);
    tw_world_clear(world);
    assert_int_equal(tw_entity_count(world), 0);
    tw_world_destroy(world);
    return result;
}

TEST(saved_entities_come_back_and_damage_is_harmless) {
    tw_world *world = furnished_world();
    tw_world *loaded = new_world();
    tw_buffer bytes = {0};
    tw_world_write_entities(world, &bytes);
    assert_ok(
        tw_world_read_entities(loaded, &(tw_cursor){.data = bytes.data, .size = bytes.size}, NULL));
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));) {
        assert_ok(tw_entity_strip(world, entity, NULL));
    }
    assert_worlds_equal(world, loaded);
    assert_furnished(loaded);

    for (size_t at = 0; at < bytes.size; at++) {
        assert_int_equal(read_into_new_world(&bytes, at), TW_ERR_FORMAT);
        for (int bit = 0; bit < 8; bit++) {
            bytes.data[at] ^= (uint8_t)(1 << bit);
            tw_result result = read_into_new_world(&bytes, bytes.size);
            assert_true(result == TW_OK || result == TW_ERR_FORMAT);
            bytes.data[at] ^= (uint8_t)(1 << bit);
        }
    }
    tw_buffer_free(&bytes);
    tw_world_destroy(loaded);
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_has_everything_and_replaces_everything),
        cmocka_unit_test(a_table_of_many_megabytes_is_copied_whole),
        cmocka_unit_test(a_component_with_a_destructor_is_never_duplicated),
        cmocka_unit_test(a_copy_is_refused_by_a_world_of_another_kind),
        cmocka_unit_test(a_difference_is_named),
        cmocka_unit_test(padding_and_unused_bytes_make_no_difference),
        cmocka_unit_test(saved_entities_come_back_and_damage_is_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
