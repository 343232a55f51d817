/* Allocation: each one may fail, a steady game makes none, and a big world wastes little. */
#include "sample_game.h"

#include "ecs/save.h"

static void ignore_observation(void *user, const tw_observation *seen) {
    (void)user;
    (void)seen;
}

static void ignore_archetype(void *user, const tw_archetype *archetype) {
    (void)user;
    (void)archetype;
}

/* One of each call that allocates. */
static tw_result take_step(sample_game *game, int step) {
    tw_world *world = game->world;
    tw_entity entity = tw_entity_at(world, tw_world_describe(world)->mirror ? TW_LOCAL_INDEX : 0);
    tw_entity far = tw_entity_make(90000, 1);
    tw_observer_desc observer = {TW_ON_SPAWN | TW_ON_CHANGE, GAME_HEALTH,
                                 .call = ignore_observation};
    switch (step) {
    case 0: return tw_observer_add(world, &observer, NULL);
    case 1: return tw_spawn_many(world, tw_prefabs_at(game->prefabs, 1), 200, NULL);
    case 2: return tw_entity_create_as(world, far);
    case 3: return tw_entity_apply(world, far, tw_prefabs_at(game->prefabs, 1));
    case 4: return tw_entity_set_parent(world, far, entity);
    case 5: return tw_entity_set_name(world, far, "far");
    case 6: return tw_entity_set_owner(world, far, 1);
    case 7: return tw_set(world, far, GAME_PACK, NULL);
    case 8: return tw_player_add(world, 1, "one");
    case 9: return tw_event_emit(world, GAME_CHAT, NULL, tw_to_everyone());
    case 10:
        return tw_component_register(world, &(tw_component_desc){.name = "Local", .size = 4},
                                     &(tw_type_id){0}, NULL);
    default: return tw_world_archetypes(world, ignore_archetype, NULL);
    }
}

static tw_result take_steps(sample_game *game) {
    enum { STEPS = 12 };
    for (int step = 0; step < STEPS; step++) {
        uint64_t before = tw_world_hash(game->world);
        tw_result result = take_step(game, step);
        if (result == TW_OK) continue;
        assert_int_equal(tw_world_hash(game->world), before);
        return result;
    }
    return TW_OK;
}

static tw_result load_and_overwrite(const tw_world *world) {
    tw_world *other;
    tw_result result = tw_world_create(tw_world_describe(world), &other, NULL);
    if (result != TW_OK) return result;

    tw_buffer bytes = {0};
    tw_world_write_entities(world, &bytes);
    result =
        tw_world_read_entities(other, &(tw_cursor){.data = bytes.data, .size = bytes.size}, NULL);
    tw_buffer_free(&bytes);

    uint64_t before = tw_world_hash(other);
    if (result == TW_OK) result = tw_world_copy(other, world, NULL);
    assert_int_equal(tw_world_hash(other), result == TW_OK ? tw_world_hash(world) : before);
    tw_world_destroy(other);
    return result;
}

typedef struct indices {
    tw_index *by_hp;
    tw_spatial *spatial;
} indices;

static tw_result update_indices(indices *self, const tw_world *world) {
    tw_index_desc by_hp = {.component = GAME_HEALTH, .field = "hp"};
    tw_spatial_desc spatial = {.schema = &game_schema,
                               .allocator = tw_world_describe(world)->allocator};
    tw_result result = self->by_hp ? TW_OK : tw_index_create(world, &by_hp, &self->by_hp, NULL);
    if (result == TW_OK && !self->spatial)
        result = tw_spatial_create(&spatial, &self->spatial, NULL);
    if (result == TW_OK) result = tw_index_update(self->by_hp);
    return result == TW_OK ? tw_spatial_update(self->spatial, world) : result;
}

static void destroy_indices(indices *self) {
    tw_index_destroy(self->by_hp);
    tw_spatial_destroy(self->spatial);
}

static tw_result use_everything(tw_allocator allocator, void *mirror) {
    sample_game game = {0};
    indices extras = {0};
    tw_world_desc desc = {.mirror = *(bool *)mirror, .allocator = allocator};
    tw_result result = sample_game_start(&game, desc, 70);
    if (result == TW_OK) result = take_steps(&game);
    if (result == TW_OK) result = sample_game_play(&game, 12);
    if (result == TW_OK) result = load_and_overwrite(game.world);
    if (result == TW_OK) result = update_indices(&extras, game.world);

    destroy_indices(&extras);
    sample_game_end(&game);
    return result;
}

TEST(any_allocation_may_fail_and_the_call_then_changes_nothing) {
    fail_each_allocation(use_everything, &(bool){false});
    fail_each_allocation(use_everything, &(bool){true});
}

TEST(a_steady_game_allocates_nothing) {
    enum { TICKS = 150 };
    test_heap heap = {0};
    tw_world_desc desc = {.allocator = heap_allocator(&heap)};
    sample_game game = {0};
    indices extras = {0};
    tw_world *copy = world_with(desc);
    assert_ok(sample_game_start(&game, desc, 1000));

    size_t warmed_up = 0;
    for (int tick = 0; tick < 2 * TICKS; tick++) {
        if (tick == TICKS) warmed_up = heap.allocations;
        assert_ok(sample_game_play(&game, 1));
        assert_ok(update_indices(&extras, game.world));
        assert_ok(tw_world_copy(copy, game.world, NULL));
    }
    assert_int_equal(heap.allocations, warmed_up);

    destroy_indices(&extras);
    tw_world_destroy(copy);
    sample_game_end(&game);
}

TEST(a_million_entities_take_little_more_than_their_components) {
    const size_t count = 1000000;
    const size_t components = sizeof(game_body) + sizeof(game_speed) + sizeof(game_health);
    test_heap heap = {0};
    sample_game game = {0};
    assert_ok(sample_game_start(&game, (tw_world_desc){.allocator = heap_allocator(&heap)},
                                (uint32_t)count));
    assert_in_range(heap.live_bytes, count * components, count * (components * 5 / 4 + 8));
    sample_game_end(&game);
}

TEST(memory_follows_the_blocks_in_use_and_not_the_highest_index) {
    test_heap heap = {0};
    tw_world *world = world_with((tw_world_desc){.allocator = heap_allocator(&heap)});
    tw_entity highest = tw_entity_make(TW_LOCAL_INDEX - 1, 1);
    assert_ok(tw_entity_create_as(world, highest));
    assert_ok(tw_set(world, highest, GAME_BODY, NULL));
    assert_in_range(heap.live_bytes, 1, 32 << 10);
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail_and_the_call_then_changes_nothing),
        cmocka_unit_test(a_steady_game_allocates_nothing),
        cmocka_unit_test(a_million_entities_take_little_more_than_their_components),
        cmocka_unit_test(memory_follows_the_blocks_in_use_and_not_the_highest_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
