/* Movement and weapons. A predicting client runs these on a world of its own few entities, and
 * finds the map in `step->context`, its mirror. */
#include <arena/rules.h>

#include <arena/map.h>

/* A rocket goes off this far before a wall, so that the wall does not shield its own side. */
#define ROCKET_NOSE 4.0f

static arena_intent intent_of(const tw_step *step, const tw_query *fighter) {
    const arena_brain *brain = arena_brain_of(fighter);
    if (brain) return brain->intent;

    tw_player player = tw_entity_owner(step->world, fighter->entity);
    const arena_controls *controls = arena_controls_of(step->world, player);
    if (!controls) return (arena_intent){.aim = arena_transform_of(fighter)->aim};

    arena_intent intent = controls->intent;
    intent.rifle |= controls->rifle_clicked;
    intent.rocket |= controls->rocket_clicked;
    return intent;
}

static tw_vec2 approach(tw_vec2 from, tw_vec2 to, float most) {
    tw_vec2 gap = tw_vec2_sub(to, from);
    if (tw_vec2_dot(gap, gap) <= most * most) return to;
    return arena_advance(from, gap, most / tw_vec2_length(gap));
}

void arena_move_fighters(const tw_step *step) {
    const arena_map *map = arena_map_get(step->context);

    tw_query q = tw_step_query(
        step, &(tw_query_desc){.all = {ARENA_TRANSFORM, ARENA_LEGS}, .optional = {ARENA_BRAIN}});
    while (tw_query_next(&q)) {
        arena_transform *body = arena_transform_of(&q);
        const arena_legs *legs = arena_legs_of(&q);
        arena_intent intent = intent_of(step, &q);

        tw_vec2 wish = tw_vec2_scale(arena_heading(intent.move_x, intent.move_y), legs->speed);
        body->aim = intent.aim;
        body->velocity = approach(body->velocity, wish, (float)legs->acceleration * step->dt);
        arena_map_slide(map, &body->at, &body->velocity, ARENA_FIGHTER_RADIUS, step->dt);
    }
}

static void fire_rifle(const tw_step *step, tw_entity shooter, const arena_transform *body,
                       arena_weapon *weapon) {
    weapon->ammo--;
    weapon->rifle_tick = step->tick + arena_ticks(weapon->rifle_ms, step->dt);

    tw_vec2 direction = tw_vec2_from_angle(body->aim);
    float reach = arena_map_cast(arena_map_get(step->context), body->at, direction, weapon->range);
    arena_shot shot = {.shooter = shooter, .end = arena_advance(body->at, direction, reach)};
    arena_shot_emit(step->world, shot, tw_to_systems());
}

static void launch_rocket(const tw_step *step, tw_entity shooter, const arena_transform *body,
                          arena_weapon *weapon) {
    const arena_game *game = step->game;
    tw_entity entity = tw_spawn(step->world, game->rocket);
    if (!entity) return;

    weapon->rockets--;
    weapon->rocket_tick = step->tick + arena_ticks(weapon->rocket_ms, step->dt);

    arena_rocket *rocket = arena_rocket_get(step->world, entity);
    rocket->source = shooter;
    rocket->detonation_tick = step->tick + arena_ticks(rocket->fuse_ms, step->dt);
    *arena_transform_get(step->world, entity) =
        (arena_transform){.at = body->at,
                          .velocity = tw_vec2_scale(tw_vec2_from_angle(body->aim), rocket->speed),
                          .aim = body->aim};

    /* A client predicts what it owns. */
    tw_entity_set_owner(step->world, entity, tw_entity_owner(step->world, shooter));
}

void arena_fire_weapons(const tw_step *step) {
    tw_query q = tw_step_query(
        step, &(tw_query_desc){.all = {ARENA_TRANSFORM, ARENA_WEAPON}, .optional = {ARENA_BRAIN}});
    while (tw_query_next(&q)) {
        arena_intent intent = intent_of(step, &q);
        arena_weapon *weapon = arena_weapon_of(&q);

        if (intent.rifle && weapon->ammo > 0 && step->tick >= weapon->rifle_tick)
            fire_rifle(step, q.entity, arena_transform_of(&q), weapon);
        if (intent.rocket && weapon->rockets > 0 && step->tick >= weapon->rocket_tick)
            launch_rocket(step, q.entity, arena_transform_of(&q), weapon);
    }
}

/* False when it meets a wall. */
static bool fly(const arena_map *map, arena_transform *body, float dt) {
    tw_vec2 direction = tw_vec2_normalize(body->velocity);
    float range = tw_vec2_length(body->velocity) * dt + ROCKET_NOSE;
    float clear = arena_map_cast(map, body->at, direction, range);

    body->at = arena_advance(body->at, direction, clear - ROCKET_NOSE);
    return clear >= range;
}

void arena_fly_rockets(const tw_step *step) {
    const arena_map *map = arena_map_get(step->context);
    tw_tick explosion_ticks = arena_ticks(ARENA_EXPLOSION_MS, step->dt);

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {ARENA_TRANSFORM, ARENA_ROCKET}});
    while (tw_query_next(&q)) {
        arena_transform *body = arena_transform_of(&q);
        arena_rocket *rocket = arena_rocket_of(&q);

        if (step->tick <= rocket->detonation_tick) {
            if (!fly(map, body, step->dt)) rocket->detonation_tick = step->tick;
        } else if (step->tick - rocket->detonation_tick < explosion_ticks) {
            body->velocity = (tw_vec2){0, 0};
        } else {
            tw_entity_destroy(step->world, q.entity);
        }
    }
}

tw_result arena_add_predicted_systems(tw_schedule *schedule, tw_error *err) {
    static const tw_system_desc systems[] = {
        {.name = "move fighters",
         .run = arena_move_fighters,
         .predicted = true,
         .reads = {ARENA_MAP, ARENA_LEGS, ARENA_BRAIN},
         .writes = {ARENA_TRANSFORM},
         .split = ARENA_LEGS},
        {.name = "fire weapons", .run = arena_fire_weapons, .predicted = true},
        {.name = "fly rockets", .run = arena_fly_rockets, .predicted = true},
    };

    tw_result result = TW_OK;
    for (size_t i = 0; result == TW_OK && i < sizeof systems / sizeof *systems; i++)
        result = tw_schedule_add(schedule, &systems[i], err);
    return result;
}
