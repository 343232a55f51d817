#include "fixture.h"

#include "ecs/save.h"

#include <tickwire/storage.h>

tw_world *world_with(tw_world_desc desc) {
    tw_world *world;
    desc.schema = &game_schema;
    assert_ok(tw_world_create(&desc, &world, NULL));
    return world;
}

tw_world *new_world(void) {
    return world_with((tw_world_desc){0});
}

tw_entity entity_with_hp(tw_world *world, int32_t hp) {
    tw_entity entity = tw_entity_create(world);
    assert_ok(game_health_set(world, entity, (game_health){hp}));
    return entity;
}

tw_result make_prefabs(const tw_allocator *allocator, tw_prefabs **out) {
    tw_prefab *fighter = NULL;
    tw_prefab *statue = NULL;
    tw_result result = tw_prefabs_create(&game_schema, allocator, out, NULL);
    if (result == TW_OK) result = tw_prefabs_add(*out, "fighter", NULL, &fighter, NULL);
    if (result == TW_OK) result = tw_prefab_set(fighter, GAME_BODY, NULL);
    if (result == TW_OK) result = tw_prefab_set(fighter, GAME_SPEED, &(game_speed){1, 2});
    if (result == TW_OK) result = tw_prefab_set(fighter, GAME_HEALTH, NULL);
    if (result == TW_OK) result = tw_prefabs_add(*out, "statue", fighter, &statue, NULL);
    if (result == TW_OK) result = tw_prefab_set(statue, GAME_HEALTH, &(game_health){500});
    if (result == TW_OK) result = tw_prefab_set(statue, GAME_FROZEN, NULL);
    if (result == TW_OK) result = tw_prefab_unset(statue, GAME_SPEED);
    return result;
}

tw_prefabs *new_prefabs(void) {
    tw_prefabs *prefabs;
    assert_ok(make_prefabs(NULL, &prefabs));
    return prefabs;
}

tw_schedule *schedule_of(const tw_system_desc *systems, size_t count) {
    tw_schedule *schedule;
    assert_ok(tw_schedule_create(NULL, &schedule, NULL));
    for (size_t i = 0; i < count; i++) assert_ok(tw_schedule_add(schedule, &systems[i], NULL));
    return schedule;
}

void assert_worlds_equal(const tw_world *a, const tw_world *b) {
    tw_error difference;
    if (!tw_world_equal(a, b, &difference)) fail_msg("%s", difference.message);
    assert_int_equal(tw_world_hash(a), tw_world_hash(b));
}

static tw_result load_into(void *world, const void *bytes, size_t size, tw_error *err) {
    return tw_world_load_bytes(world, bytes, size, err);
}

tw_world *reloaded(const tw_world *world) {
    tw_error err;
    tw_world *loaded = world_with(*tw_world_describe(world));
    if (tw_world_save_bytes(world, load_into, loaded, &err) != TW_OK) fail_msg("%s", err.message);
    return loaded;
}
