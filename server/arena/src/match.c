/* The order of a tick, and what a round starts with. */
#include <arena/match.h>

#include <arena/fighter.h>
#include <arena/map.h>
#include <arena/rules.h>
#include <arena/systems.h>

#include <stdio.h>

tw_result arena_add_systems(tw_schedule *schedule, tw_error *err) {
    static const tw_system_desc systems[] = {
        {.name = "greet players", .run = arena_greet_players},
        {.name = "relay chat", .run = arena_relay_chat},

        {.name = "publish lag", .run = arena_publish_lag},
        {.name = "update indices", .run = arena_update_indices},
        {.name = "resolve shots", .run = arena_resolve_shots},
        {.name = "detonate rockets", .run = arena_detonate_rockets},
        {.name = "collect pickups", .run = arena_collect_pickups},

        {.name = "remove damage", .run = arena_remove_damage},
        {.name = "apply damage", .run = arena_apply_damage},
        {.name = "damage", .run = arena_deal_damage},
        {.name = "death", .run = arena_death},
        {.name = "respawn", .run = arena_respawn},
        {.name = "end protection", .run = arena_end_protection},

        /* These two touch nothing of each other's, so they run side by side. */
        {.name = "run brains",
         .run = arena_run_brains,
         .reads = {ARENA_MAP, ARENA_TRANSFORM, ARENA_HEALTH, ARENA_WEAPON, ARENA_INVINCIBLE,
                   ARENA_PICKUP},
         .writes = {ARENA_BRAIN},
         .split = ARENA_BRAIN},
        {.name = "rank fighters",
         .run = arena_rank_fighters,
         .reads = {ARENA_PROFILE},
         .writes = {ARENA_SCOREBOARD}},
    };

    tw_result result = arena_add_predicted_systems(schedule, err);
    for (size_t i = 0; result == TW_OK && i < sizeof systems / sizeof *systems; i++)
        result = tw_schedule_add(schedule, &systems[i], err);
    return result;
}

/* Goes round the prefabs that have `component`, from `*turn` on. NULL when none has. */
static const tw_prefab *next_kind(const tw_prefabs *prefabs, tw_type_id component, uint32_t *turn) {
    uint32_t count = tw_prefabs_count(prefabs);
    for (uint32_t tries = 0; tries < count; tries++) {
        const tw_prefab *prefab = tw_prefabs_at(prefabs, (*turn)++ % count);
        if (tw_prefab_has(prefab, component)) return prefab;
    }
    return NULL;
}

static bool place_pickups(tw_world *world, const tw_prefabs *prefabs, const arena_map *map) {
    for (uint32_t y = 0; y < map->rooms; y++) {
        /* Each row starts with another kind, so that kinds alternate both ways. */
        uint32_t turn = 0;
        for (uint32_t skip = 0; skip < y; skip++) next_kind(prefabs, ARENA_PICKUP, &turn);

        for (uint32_t x = 0; x < map->rooms; x++) {
            const tw_prefab *kind = next_kind(prefabs, ARENA_PICKUP, &turn);
            arena_transform place = {.at = arena_map_pickup_point(map, x, y)};
            if (kind && arena_transform_set(world, tw_spawn(world, kind), place) != TW_OK)
                return false;
        }
    }
    return true;
}

static tw_result add_npcs(tw_world *world, const tw_prefabs *prefabs, uint32_t count,
                          tw_error *err) {
    static const char *const names[] = {"Ash",  "Bolt", "Cinder", "Dart", "Echo", "Flint",
                                        "Grit", "Hex",  "Iris",   "Jolt", "Kite", "Lynx",
                                        "Moth", "Nova", "Onyx",   "Pike"};
    enum { NAME_COUNT = sizeof names / sizeof *names };

    uint32_t turn = 0;
    for (uint32_t i = 0; i < count; i++) {
        const tw_prefab *kind = next_kind(prefabs, ARENA_BRAIN, &turn);
        if (!kind) return tw_fail(err, TW_ERR_NOT_FOUND, "NPCs need a prefab that has a Brain");

        char name[TW_NAME_SIZE];
        if (i < NAME_COUNT)
            snprintf(name, sizeof name, "%s", names[i]);
        else
            snprintf(name, sizeof name, "%s %u", names[i % NAME_COUNT], i / NAME_COUNT + 1);

        if (!arena_fighter_create(world, kind, name, 0))
            return tw_fail(err, TW_ERR_MEMORY, "there is no room for %u NPCs", count);
    }
    return TW_OK;
}

static uint32_t map_size_for(const arena_round_desc *desc) {
    enum { SMALLEST = 4 * ARENA_ROOM_SIZE, ELBOW_ROOM = 200 };
    if (desc->map_size) return desc->map_size;
    return (uint32_t)fmaxf(SMALLEST, sqrtf((float)desc->npcs) * ELBOW_ROOM);
}

tw_result arena_start_round(tw_world *world, const arena_game *game, const arena_round_desc *desc,
                            tw_error *err) {
    arena_dice dice = {desc->seed};
    dice.random = tw_random_next(&dice.random) + desc->number;
    arena_map map = arena_map_make((uint32_t)tw_random_next(&dice.random), map_size_for(desc));
    arena_round round = {.number = desc->number, .end_tick = desc->end_tick};

    if (arena_map_set(world, map) != TW_OK || arena_dice_set(world, dice) != TW_OK ||
        arena_round_set(world, round) != TW_OK ||
        arena_scoreboard_set(world, arena_scoreboard_default()) != TW_OK ||
        !place_pickups(world, game->prefabs, &map))
        return tw_fail(err, TW_ERR_MEMORY, "there is no room for the map");

    return add_npcs(world, game->prefabs, desc->npcs, err);
}

tw_result arena_resume_round(tw_world *world, tw_error *err) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {ARENA_TRANSFORM}});
    while (tw_query_next(&q))
        if (tw_entity_owner(world, q.entity)) tw_entity_destroy(world, q.entity);

    if (!arena_map_get(world) || !arena_dice_get(world) || !arena_round_get(world) ||
        !arena_scoreboard_get(world))
        return tw_fail(err, TW_ERR_FORMAT, "the saved world is not a round of arena");
    return TW_OK;
}
