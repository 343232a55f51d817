/* What bullets, rockets and pickups touch, found through the spatial index. */
#include <arena/systems.h>

#include <arena/map.h>

#include <tickwire/rewind.h>

#define ROCKET_RADIUS 6.0f
#define PICKUP_RADIUS 20.0f

/* In a tighter crush than this, the others escape an explosion or wait for a pickup. */
enum { MOST_TOUCHED = 64 };

void arena_update_indices(const tw_step *step) {
    arena_game_update_indices(step->game, step->world);
}

static void emit_hit(tw_world *world, arena_hit hit) {
    tw_player attacker = tw_entity_owner(world, hit.source);
    arena_hit_emit(world, hit, attacker ? tw_to_player(attacker) : tw_to_systems());
}

/* Of the two nearest in a line of fire, the first that is not the shooter; entity 0 if none. */
static tw_spatial_hit first_but(const tw_spatial_hit hits[2], tw_entity shooter) {
    return hits[0].entity == shooter ? hits[1] : hits[0];
}

/* A bullet hits the others where its shooter was shown them, some ticks ago. */
static tw_spatial_hit trace_bullet(const tw_step *step, const arena_shot *shot, tw_vec2 from) {
    const arena_game *game = step->game;
    tw_rewind seen = {.world = step->world,
                      .player =
                          game->uncompensated ? 0 : tw_entity_owner(step->world, shot->shooter),
                      .index = game->fighters,
                      .max_speed = game->top_speed};

    tw_spatial_hit hits[2] = {{0}};
    tw_rewind_ray(&seen, arena_point(from), arena_point(shot->end), ARENA_FIGHTER_RADIUS, hits, 2);
    return first_but(hits, shot->shooter);
}

/* A rocket is slow enough to dodge, so it hits the others where they are now. */
static tw_spatial_hit trace_rocket(const tw_step *step, tw_entity source, tw_vec2 from,
                                   tw_vec2 to) {
    const arena_game *game = step->game;

    tw_spatial_hit hits[2] = {{0}};
    tw_spatial_ray(game->fighters, arena_point(from), arena_point(to),
                   ARENA_FIGHTER_RADIUS + ROCKET_RADIUS, hits, 2);
    return first_but(hits, source);
}

static uint32_t fighters_near(const tw_step *step, tw_vec2 at, float radius,
                              tw_spatial_hit hits[MOST_TOUCHED]) {
    const arena_game *game = step->game;
    uint32_t count = tw_spatial_radius(game->fighters, arena_point(at), radius, hits, MOST_TOUCHED);
    return count < MOST_TOUCHED ? count : MOST_TOUCHED;
}

void arena_resolve_shots(const tw_step *step) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(step->world, ARENA_SHOT, &cursor, &event);) {
        const arena_shot *shot = arena_shot_from(&event);
        const arena_transform *body = arena_transform_get(step->world, shot->shooter);
        const arena_weapon *weapon = arena_weapon_get(step->world, shot->shooter);
        if (!body || !weapon) continue; /* its player has just left */

        arena_tracer tracer = {.shooter = shot->shooter, .end = shot->end};
        tw_spatial_hit hit = trace_bullet(step, shot, body->at);
        if (hit.entity) {
            tracer.end = arena_advance(body->at, tw_vec2_from_angle(body->aim), hit.measure);
            emit_hit(step->world, (arena_hit){.amount = weapon->damage,
                                              .victim = hit.entity,
                                              .source = shot->shooter,
                                              .cause = ARENA_CAUSE_RIFLE});
        }
        tracer.end = arena_map_clamp(arena_map_get(step->world), tracer.end, 0);
        arena_tracer_emit(step->world, tracer, tw_to_viewers(shot->shooter, hit.entity));
    }
}

/* Hurts less with distance, and not through walls. It does not spare who fired it. */
static void explode(const tw_step *step, const arena_rocket *rocket, tw_vec2 at) {
    const arena_map *map = arena_map_get(step->world);
    float radius = rocket->radius;

    tw_spatial_hit hits[MOST_TOUCHED];
    uint32_t count = fighters_near(step, at, radius + ARENA_FIGHTER_RADIUS, hits);
    for (uint32_t i = 0; i < count; i++) {
        float gap = sqrtf(hits[i].measure) - ARENA_FIGHTER_RADIUS;
        uint32_t amount = (uint32_t)((float)rocket->damage * tw_clamp(1 - gap / radius, 0, 1));
        const arena_transform *body = arena_transform_get(step->world, hits[i].entity);
        if (amount == 0 || !arena_map_sees(map, at, body->at)) continue;

        emit_hit(step->world, (arena_hit){.amount = amount,
                                          .victim = hits[i].entity,
                                          .source = rocket->source,
                                          .cause = ARENA_CAUSE_ROCKET});
    }
}

void arena_detonate_rockets(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_TRANSFORM, ARENA_ROCKET}});
    while (tw_query_next(&q)) {
        arena_transform *body = arena_transform_of(&q);
        arena_rocket *rocket = arena_rocket_of(&q);

        if (step->tick < rocket->detonation_tick) {
            tw_vec2 before = arena_advance(body->at, body->velocity, -step->dt);
            tw_spatial_hit hit = trace_rocket(step, rocket->source, before, body->at);
            if (!hit.entity) continue;

            body->at = arena_advance(before, tw_vec2_normalize(body->velocity), hit.measure);
            rocket->detonation_tick = step->tick;
        }
        if (step->tick == rocket->detonation_tick) explode(step, rocket, body->at);
    }
}

/* Never more than `most`, unless it was already. */
static int32_t topped_up(int32_t have, int32_t more, int32_t most) {
    if (have >= most) return have;
    return have + more < most ? have + more : most;
}

/* False when the fighter has no use for it. */
static bool give(tw_world *world, tw_entity fighter, const arena_pickup *pickup) {
    arena_health *health = arena_health_get(world, fighter);
    arena_weapon *weapon = arena_weapon_get(world, fighter);
    if (!health || !weapon) return false;

    int32_t before = health->hp + weapon->ammo + weapon->rockets;
    health->hp = topped_up(health->hp, pickup->hp, health->full);
    weapon->ammo = (uint8_t)topped_up(weapon->ammo, pickup->ammo, weapon->max_ammo);
    weapon->rockets = (uint8_t)topped_up(weapon->rockets, pickup->rockets, weapon->max_rockets);
    return health->hp + weapon->ammo + weapon->rockets > before;
}

void arena_collect_pickups(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_TRANSFORM, ARENA_PICKUP}});
    while (tw_query_next(&q)) {
        arena_pickup *pickup = arena_pickup_of(&q);
        if (step->tick < pickup->ready_tick) continue;

        tw_spatial_hit hits[MOST_TOUCHED];
        uint32_t count = fighters_near(step, arena_transform_of(&q)->at,
                                       PICKUP_RADIUS + ARENA_FIGHTER_RADIUS, hits);
        for (uint32_t i = 0; i < count && step->tick >= pickup->ready_tick; i++)
            if (give(step->world, hits[i].entity, pickup))
                pickup->ready_tick = step->tick + arena_ticks(pickup->restock_ms, step->dt);
    }
}
