/* What replication asks of a world: mirrors of scattered ids, and reading by block. */
#include "fixture.h"

#include "ecs/apply.h"
#include "ecs/blocks.h"

static void receive(tw_world *mirror, tw_entity entity) {
    assert_ok(tw_apply_spawn(mirror, entity));
    assert_ok(tw_set(mirror, entity, GAME_BODY, NULL));
    assert_ok(tw_set(mirror, entity, GAME_PACK, NULL));
    assert_ok(game_health_set(mirror, entity, (game_health){(int32_t)tw_entity_index(entity)}));
}

TEST(a_mirrors_memory_follows_its_view) {
    enum { VIEW = 200, STRIDE = 97, STEPS = 3000 };
    test_heap heap = {0};
    tw_world *mirror =
        world_with((tw_world_desc){.mirror = true, .allocator = heap_allocator(&heap)});
    assert_int_equal(tw_entity_index(tw_entity_create(mirror)), TW_LOCAL_INDEX);

    for (uint32_t i = 0; i < STEPS; i++) {
        receive(mirror, tw_entity_make(i * STRIDE, 1));
        if (i < VIEW) continue;
        tw_entity gone = tw_entity_make((i - VIEW) * STRIDE, 1);
        assert_ok(tw_apply_despawn(mirror, gone, TW_DESPAWN_LEFT_VIEW));
    }
    assert_in_range(heap.live_bytes, 1, 300 << 10);
    tw_world_destroy(mirror);
}

TEST(the_worst_ids_stay_within_the_stated_bound) {
    enum { COUNT = 4096 };
    test_heap heap = {0};
    tw_world *mirror =
        world_with((tw_world_desc){.mirror = true, .allocator = heap_allocator(&heap)});
    for (uint32_t i = COUNT; i-- > 0;)
        receive(mirror, tw_entity_make(i * (TW_LOCAL_INDEX / COUNT), 7));

    size_t values = sizeof(game_body) + sizeof(game_pack) + sizeof(game_health);
    assert_in_range(heap.peak_bytes, 1, COUNT * (2048 + 64 * 3 + 2 * values) + (4 << 20));
    tw_world_destroy(mirror);
}

TEST(a_parent_may_come_late_go_early_or_be_its_own_descendant) {
    tw_world *mirror = world_with((tw_world_desc){.mirror = true});
    tw_entity parent = tw_entity_make(500, 3);
    tw_entity child = tw_entity_make(2, 1);
    receive(mirror, child);
    assert_ok(tw_apply_builtins(mirror, child, parent, 9));
    assert_int_equal(tw_entity_teleports(mirror, child), 9);

    receive(mirror, parent);
    assert_int_equal(tw_entity_first_child(mirror, parent), child);
    assert_ok(tw_apply_despawn(mirror, parent, TW_DESPAWN_LEFT_VIEW));
    assert_int_equal(tw_entity_parent(mirror, child), parent);

    receive(mirror, parent);
    assert_ok(tw_apply_builtins(mirror, parent, child, 0));
    tw_entity outsider = tw_entity_create(mirror);
    assert_ok(tw_entity_set_parent(mirror, tw_entity_create(mirror), outsider));
    assert_ok(tw_entity_set_parent(mirror, outsider, child));
    assert_ok(tw_entity_destroy(mirror, parent));
    assert_int_equal(tw_entity_count(mirror), 0);
    tw_world_destroy(mirror);
}

TEST(blocks_show_active_entities_alike_in_a_world_and_a_mirror) {
    for (int mirror = 0; mirror < 2; mirror++) {
        tw_world *world = world_with((tw_world_desc){.mirror = mirror});
        const uint32_t indices[] = {70000, 3, 69, 130, 131};
        for (int i = 0; i < 5; i++) receive(world, tw_entity_make(indices[i], 2));
        assert_ok(tw_entity_set_active(world, tw_entity_make(69, 2), false));
        assert_ok(tw_entity_set_active(world, tw_entity_make(130, 2), false));
        assert_ok(tw_entity_set_owner(world, tw_entity_make(131, 2), 77));

        tw_block_view block;
        uint64_t scratch[TW_BLOCK_ROWS];
        assert_true(tw_block_find(world, 1, &block));
        assert_true(block.number == 2 && block.active == 1 << 3 && block.generations[3] == 2);
        tw_column column = tw_block_column(world, &block, GAME_HEALTH, scratch);
        assert_int_equal(column.present, block.active);
        assert_int_equal(((const game_health *)column.values)[3].hp, 131);
        column = tw_block_builtin(world, &block, TW_BUILTIN_OWNER, scratch);
        assert_int_equal(((const tw_player *)column.values)[3], 77);
        assert_null(tw_block_column(world, &block, GAME_SPEED, scratch).values);

        assert_true(tw_block_find(world, 3, &block) && block.number == 70000 / 64);
        assert_false(tw_block_find(world, block.number + 1, &block));
        tw_world_destroy(world);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mirrors_memory_follows_its_view),
        cmocka_unit_test(the_worst_ids_stay_within_the_stated_bound),
        cmocka_unit_test(a_parent_may_come_late_go_early_or_be_its_own_descendant),
        cmocka_unit_test(blocks_show_active_entities_alike_in_a_world_and_a_mirror),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
