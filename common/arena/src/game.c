/* Loads the prefabs, and keeps the spatial indices. */
#include <arena/game.h>

#include <tickwire/storage.h>

#include <string.h>

#include "built_in_prefabs.h"

/* Bullets and rockets ask about thin lines, and brains about wide circles. These suit both. */
#define FIGHTER_CELL_SIZE 160.0f
#define PICKUP_CELL_SIZE 512.0f

static tw_result read_prefabs(const char *path, tw_prefabs **out, tw_error *err) {
    if (path) return tw_prefabs_load(&arena_schema, path, NULL, out, err);
    return tw_prefabs_parse(&arena_schema, (const char *)built_in_prefabs,
                            sizeof built_in_prefabs - 1, "arena.prefabs", NULL, out, err);
}

static tw_result require(const arena_game *game, const char *name, tw_type_id component,
                         const tw_prefab **out, tw_error *err) {
    *out = tw_prefabs_find(game->prefabs, name);
    if (*out && tw_prefab_has(*out, component)) return TW_OK;
    return tw_fail(err, TW_ERR_NOT_FOUND, "the prefabs need a [%s] that has a %s", name,
                   tw_schema_type(&arena_schema, component)->name);
}

/* A fighter respawns from the prefab that its profile names. */
static tw_result check_names(const tw_prefabs *prefabs, tw_error *err) {
    size_t longest = sizeof arena_profile_default().prefab - 1;
    for (uint32_t i = 0; i < tw_prefabs_count(prefabs); i++) {
        const char *name = tw_prefab_name(tw_prefabs_at(prefabs, i));
        if (strlen(name) > longest)
            return tw_fail(err, TW_ERR_LIMIT, "the prefab [%s] needs a name of at most %zu bytes",
                           name, longest);
    }
    return TW_OK;
}

static float top_speed(const tw_prefabs *prefabs) {
    float speed = 0;
    for (uint32_t i = 0; i < tw_prefabs_count(prefabs); i++) {
        const arena_legs *legs = tw_prefab_get(tw_prefabs_at(prefabs, i), ARENA_LEGS);
        if (legs) speed = fmaxf(speed, legs->speed);
    }
    return speed;
}

static tw_result create_index(tw_type_id component, float cell_size, tw_spatial **out,
                              tw_error *err) {
    tw_spatial_desc desc = {
        .schema = &arena_schema, .filter.all = {component}, .cell_size = cell_size};
    return tw_spatial_create(&desc, out, err);
}

tw_result arena_game_init(arena_game *game, const char *prefab_path, tw_error *err) {
    *game = (arena_game){0};

    tw_result result = read_prefabs(prefab_path, &game->prefabs, err);
    if (result == TW_OK) result = check_names(game->prefabs, err);
    if (result == TW_OK) result = require(game, "player", ARENA_HEALTH, &game->player, err);
    if (result == TW_OK) result = require(game, "rocket", ARENA_TRANSFORM, &game->rocket, err);
    if (result == TW_OK) result = require(game, "rocket", ARENA_ROCKET, &game->rocket, err);
    if (result == TW_OK) result = require(game, "damage", ARENA_DAMAGE, &game->damage, err);
    if (result == TW_OK)
        result = create_index(ARENA_HEALTH, FIGHTER_CELL_SIZE, &game->fighters, err);
    if (result == TW_OK) result = create_index(ARENA_PICKUP, PICKUP_CELL_SIZE, &game->pickups, err);

    if (result == TW_OK)
        game->top_speed = top_speed(game->prefabs);
    else
        arena_game_free(game);
    return result;
}

void arena_game_free(arena_game *game) {
    tw_spatial_destroy(game->pickups);
    tw_spatial_destroy(game->fighters);
    tw_prefabs_destroy(game->prefabs);
    *game = (arena_game){0};
}

tw_result arena_game_update_indices(arena_game *game, const tw_world *world) {
    tw_result result = tw_spatial_update(game->fighters, world);
    return result == TW_OK ? tw_spatial_update(game->pickups, world) : result;
}
