/* How things move: by a player's input, by their velocity, and along tweens. */
#include "rules.h"

void steer_ships(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_SHIP, SHOOTER_VELOCITY}});
    while (tw_query_next(&q)) {
        tw_player player = tw_entity_owner(step->world, q.entity);
        const shooter_controls *controls = shooter_controls_of(step->world, player);
        tw_vec2 heading = controls ? tw_vec2_normalize(controls->heading) : tw_vec2_make(0, 0);
        shooter_velocity_of(&q)->per_second = tw_vec2_scale(heading, shooter_ship_of(&q)->speed);
    }
}

void move(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_PLACE, SHOOTER_VELOCITY},
                                                      .optional = {SHOOTER_SHIP}});
    while (tw_query_next(&q)) {
        tw_vec2 *at = &shooter_place_of(&q)->at;
        *at = tw_vec2_add(*at, tw_vec2_scale(shooter_velocity_of(&q)->per_second, step->dt));

        if (shooter_ship_of(&q)) { /* a ship stays on the screen */
            at->x = tw_clamp(at->x, 0, WIDTH);
            at->y = tw_clamp(at->y, 0, HEIGHT);
        }
    }
}

/* From 0 to 1, for a `progress` that is 1 when the tween's time is up. A wave goes on for ever. */
static float ease(shooter_curve curve, float progress) {
    float done = tw_clamp(progress, 0, 1);
    switch (curve) {
    case SHOOTER_CURVE_EASE_OUT: return 1 - (1 - done) * (1 - done);
    case SHOOTER_CURVE_WAVE: return (1 - tw_cos(2 * TW_PI * progress)) / 2;
    default: return done;
    }
}

/* NULL when the entity lacks the component. */
static float *find_property(const tw_world *world, tw_entity entity, shooter_property property) {
    shooter_sprite *sprite = shooter_sprite_get(world, entity);
    shooter_velocity *velocity = shooter_velocity_get(world, entity);
    switch (property) {
    case SHOOTER_PROPERTY_RADIUS: return sprite ? &sprite->radius : NULL;
    case SHOOTER_PROPERTY_OPACITY: return sprite ? &sprite->opacity : NULL;
    case SHOOTER_PROPERTY_DRIFT: return velocity ? &velocity->per_second.x : NULL;
    default: return NULL;
    }
}

void run_tweens(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_TWEENS}});
    while (tw_query_next(&q)) {
        shooter_tweens *tweens = shooter_tweens_of(&q);
        tweens->age += step->dt;

        for (uint8_t i = 0; i < tweens->each.count; i++) {
            shooter_tween tween = tweens->each.items[i];
            float *value = find_property(step->world, q.entity, tween.property);
            float share = ease(tween.curve, tweens->age / tween.seconds);
            if (value) *value = tw_lerp(tween.from, tween.to, share);
        }
    }
}
