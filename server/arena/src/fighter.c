/* Making fighters, and letting NPCs think. */
#include <arena/fighter.h>

#include <arena/brain.h>
#include <arena/map.h>
#include <arena/systems.h>

tw_entity arena_fighter_create(tw_world *world, const tw_prefab *prefab, const char *name,
                               tw_player player) {
    tw_entity body = tw_spawn(world, prefab);
    tw_entity second = tw_entity_create(world);

    arena_profile profile = {.body = body, .npc = !player};
    tw_copy_text(profile.name, sizeof profile.name, name);
    tw_copy_text(profile.prefab, sizeof profile.prefab, tw_prefab_name(prefab));

    if (!body || arena_profile_set(world, second, profile) != TW_OK ||
        tw_entity_set_parent(world, second, body) != TW_OK ||
        tw_entity_set_owner(world, body, player) != TW_OK) {
        tw_entity_destroy(world, second);
        tw_entity_destroy(world, body);
        return 0;
    }
    arena_fighter_place(world, body);
    return body;
}

void arena_fighter_place(tw_world *world, tw_entity body) {
    uint64_t *random = &arena_dice_get(world)->random;

    tw_vec2 at = arena_map_spawn_point(arena_map_get(world), random);
    arena_transform_set(world, body, (arena_transform){.at = at});

    arena_brain *brain = arena_brain_get(world, body);
    if (brain) brain->random = tw_random_next(random);
}

void arena_fighter_protect(const tw_step *step, tw_entity body) {
    if (arena_invincible_has(step->world, body)) return;

    tw_tick end_tick = step->tick + arena_ticks(ARENA_PROTECTION_MS, step->dt);
    if (arena_protection_set(step->world, body, (arena_protection){end_tick}) == TW_OK)
        arena_invincible_set(step->world, body);
}

arena_profile *arena_fighter_profile(const tw_world *world, tw_entity body) {
    return arena_profile_get(world, tw_entity_first_child(world, body));
}

void arena_run_brains(const tw_step *step) {
    arena_senses senses = {.world = step->world,
                           .game = step->game,
                           .map = arena_map_get(step->world),
                           .tick = step->tick,
                           .dt = step->dt};

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_BRAIN}});
    while (tw_query_next(&q)) arena_think(arena_brain_of(&q), q.entity, &senses);
}
