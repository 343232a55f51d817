/* Guns, collisions and health. A collision only emits a Hit; what a hit does is another system's
 * business. A shot is just a thing with a hitbox and one hit point. */
#include "rules.h"

enum { MAX_NEIGHBOURS = 64 };

/* A client that predicts this shows its shot at once, and swaps in the server's when that comes. */
void fire_guns(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_PLACE, SHOOTER_GUN}});
    while (tw_query_next(&q)) {
        shooter_gun *gun = shooter_gun_of(&q);
        if (gun->wait_ticks > 0) gun->wait_ticks--;

        tw_player player = tw_entity_owner(step->world, q.entity);
        const shooter_controls *controls = shooter_controls_of(step->world, player);
        bool triggered = player ? controls && controls->fire : true;
        if (!triggered || gun->wait_ticks > 0) continue;

        gun->wait_ticks = gun->reload_ticks;
        tw_entity shot = spawn_at(step, gun->shot, shooter_place_of(&q)->at);
        tw_entity_set_owner(step->world, shot, player);
    }
}

void collide(const tw_step *step) {
    const rules *game = step->game;
    if (tw_spatial_update(game->hitboxes, step->world) != TW_OK) return;

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_PLACE, SHOOTER_HITBOX}});
    while (tw_query_next(&q)) {
        const shooter_hitbox *mine = shooter_hitbox_of(&q);
        tw_vec2 at = shooter_place_of(&q)->at;

        /* The index holds points, so look as far as the largest hitbox could reach. */
        tw_spatial_hit near[MAX_NEIGHBOURS];
        uint32_t count = tw_spatial_radius(game->hitboxes, tw_vec3_make(at.x, at.y, 0),
                                           mine->radius + MARGIN, near, MAX_NEIGHBOURS);

        for (uint32_t i = 0; i < count && i < MAX_NEIGHBOURS; i++) {
            const shooter_hitbox *theirs = shooter_hitbox_get(step->world, near[i].entity);
            float reach = mine->radius + theirs->radius;
            if (theirs->side == mine->side || near[i].measure > reach * reach) continue;

            shooter_hit hit = {
                .victim = near[i].entity, .attacker = q.entity, .damage = mine->damage};
            shooter_hit_emit(step->world, hit, tw_to_systems());
        }
    }
}

static void award(const tw_world *world, tw_player player, uint32_t points) {
    shooter_seat *seat = shooter_seat_get(world, tw_player_entity(world, player, SHOOTER_SEAT));
    if (seat) seat->score += points;
}

void take_damage(const tw_step *step) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(step->world, SHOOTER_HIT, &cursor, &event);) {
        const shooter_hit *hit = shooter_hit_from(&event);
        shooter_health *health = shooter_health_get(step->world, hit->victim);
        if (!health || health->hp <= 0) continue;

        health->hp = (int16_t)(health->hp - hit->damage);
        if (health->hp > 0) continue;
        award(step->world, tw_entity_owner(step->world, hit->attacker), health->points);
        spawn_at(step, health->remains, shooter_place_get(step->world, hit->victim)->at);

        /* Deferred, because its own hits of this tick are yet to be credited to its owner. */
        tw_defer_destroy(step, hit->victim);
    }
}
