/* From a hit to a respawn. Each system is one step, and leaves its result in the world for the
 * next. None declares what it reads and writes, so each runs alone and changes the world directly.
 */
#include <arena/systems.h>

#include <arena/fighter.h>

/* First in the tick, so that each Damage is in exactly one snapshot. */
void arena_remove_damage(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_DAMAGE}});
    while (tw_query_next(&q)) tw_entity_destroy(step->world, q.entity);
}

void arena_apply_damage(const tw_step *step) {
    const arena_game *game = step->game;

    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(step->world, ARENA_HIT, &cursor, &event);) {
        const arena_hit *hit = arena_hit_from(&event);
        arena_damage damage = {.amount = hit->amount,
                               .victim = hit->victim,
                               .source = hit->source,
                               .cause = hit->cause};
        arena_damage_set(step->world, tw_spawn(step->world, game->damage), damage);
    }
}

void arena_deal_damage(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_DAMAGE}});
    while (tw_query_next(&q)) {
        const arena_damage *damage = arena_damage_of(&q);
        arena_health *health = arena_health_get(step->world, damage->victim);
        if (!health || health->hp <= 0 || arena_invincible_has(step->world, damage->victim))
            continue;

        health->hp -= damage->amount < (uint32_t)health->hp ? (int32_t)damage->amount : health->hp;
        health->attacker = damage->source;
        health->cause = damage->cause;
    }
}

static void count_up(uint16_t *score) {
    if (*score < UINT16_MAX) ++*score;
}

static void score_kill(tw_world *world, tw_entity body, const arena_health *health) {
    arena_kill kill = {.victim = body, .source = health->attacker, .cause = health->cause};

    arena_profile *victim = arena_fighter_profile(world, kill.victim);
    if (victim) {
        count_up(&victim->deaths);
        tw_copy_text(kill.victim_name, sizeof kill.victim_name, victim->name);
    }
    arena_profile *source = arena_fighter_profile(world, kill.source);
    if (source) {
        if (source != victim) count_up(&source->kills);
        tw_copy_text(kill.source_name, sizeof kill.source_name, source->name);
    }
    arena_kill_emit(world, kill, tw_to_viewers(kill.victim, kill.source));
}

void arena_death(const tw_step *step) {
    arena_game *game = step->game;
    arena_dead dead = {.respawn_tick = step->tick + arena_ticks(ARENA_RESPAWN_MS, step->dt)};

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_HEALTH, ARENA_TRANSFORM}});
    while (tw_query_next(&q)) {
        if (arena_health_of(&q)->hp > 0) continue;

        score_kill(step->world, q.entity, arena_health_of(&q));
        arena_transform_of(&q)->velocity = (tw_vec2){0, 0};
        tw_entity_strip(step->world, q.entity, (const tw_type_id[]){ARENA_TRANSFORM, 0});
        arena_dead_set(step->world, q.entity, dead);
        game->kills++;
    }
}

void arena_respawn(const tw_step *step) {
    arena_game *game = step->game;

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_DEAD}});
    while (tw_query_next(&q)) {
        if (step->tick < arena_dead_of(&q)->respawn_tick) continue;

        const arena_profile *profile = arena_fighter_profile(step->world, q.entity);
        const tw_prefab *prefab = profile ? tw_prefabs_find(game->prefabs, profile->prefab) : NULL;
        if (!prefab) { /* a saved world may name one that has since been removed */
            tw_entity_destroy(step->world, q.entity);
            continue;
        }
        if (tw_entity_apply(step->world, q.entity, prefab) != TW_OK) continue;

        arena_dead_unset(step->world, q.entity);
        arena_fighter_place(step->world, q.entity);
        tw_entity_teleport(step->world, q.entity);
        arena_fighter_protect(step, q.entity);
        game->respawns++;
    }
}

void arena_end_protection(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_PROTECTION}});
    while (tw_query_next(&q)) {
        if (step->tick < arena_protection_of(&q)->end_tick) continue;

        arena_invincible_unset(step->world, q.entity);
        arena_protection_unset(step->world, q.entity);
    }
}
