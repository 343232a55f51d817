/* A driver with no memory: the keys follow from the world as it is. */
#include "rules.h"

static float distance(tw_vec2 a, tw_vec2 b) {
    return tw_vec2_length(tw_vec2_sub(a, b));
}

static bool is_on_pitch(tw_vec2 at) {
    float end = PITCH_HALF_LENGTH + (fabsf(at.y) < GOAL_HALF_WIDTH ? GOAL_DEPTH : 0);
    float to_end = PITCH_HALF_LENGTH - fabsf(at.x), to_side = PITCH_HALF_WIDTH - fabsf(at.y);
    return fabsf(at.x) < end && to_side > 0 && to_end + to_side > CORNER_BEVEL;
}

static bool is_blocked(const tw_world *world, tw_entity car, tw_vec2 bumper, tw_vec2 ahead) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {FOOTBALL_CAR}});
    while (tw_query_next(&q)) {
        if (q.entity != car && distance(body_in_world(world, q.entity).at, bumper) < 1.3f)
            return true;
    }
    tw_vec2 side = {-ahead.y * CAR_HALF_WIDTH, ahead.x * CAR_HALF_WIDTH};
    return !is_on_pitch(tw_vec2_add(bumper, side)) || !is_on_pitch(tw_vec2_sub(bumper, side));
}

football_pad bot_drive_to(const tw_world *world, tw_entity car, tw_vec2 target) {
    const football_motion *motion = football_motion_get(world, car);
    if (!motion) return football_pad_default();

    football_body body = body_in_world(world, car);
    tw_vec2 ahead = tw_vec2_from_angle(body.facing), way = tw_vec2_sub(target, body.at);
    float speed = tw_vec2_dot(motion->velocity, ahead), range = tw_vec2_length(way);
    float turn = tw_angle_difference(body.facing + 0.15f * motion->spin, tw_atan2(way.y, way.x));
    int8_t steer = (int8_t)((turn > 0.1f) - (turn < -0.1f));

    /* It backs away from a wall or a car, and from a target that is inside its turning circle. */
    tw_vec2 bumper = tw_vec2_add(body.at, tw_vec2_scale(ahead, speed < -0.5f ? 3.5f : 1.8f));
    tw_vec2 tail = tw_vec2_sub(body.at, tw_vec2_scale(ahead, 1.8f));
    bool too_tight = fabsf(turn) > 0.9f && range < 5 && is_on_pitch(tail);
    bool reverse = too_tight || (speed < 2 && is_blocked(world, car, bumper, ahead));

    /* It cannot remember being stuck, so now and then a slow one tries the other gear. */
    tw_tick own_tick = tw_world_tick(world) + (tw_tick)TICK_RATE * tw_entity_index(car);
    if (fabsf(speed) < 2 && own_tick % (4 * TICK_RATE) < TICK_RATE / 2) reverse = !reverse;
    return (football_pad){.throttle = reverse ? -1 : 1,
                          .steer = (int8_t)(speed < 0 ? -steer : steer),
                          .boost = !reverse && fabsf(turn) < 0.3f && range > 8};
}

static bool mate_is_nearer(const tw_world *world, tw_entity car, tw_vec2 ball) {
    float own = distance(body_in_world(world, car).at, ball);
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {FOOTBALL_CAR}});
    while (tw_query_next(&q)) {
        bool mate = football_car_of(&q)->team == football_car_get(world, car)->team;
        if (mate && distance(body_in_world(world, q.entity).at, ball) < own) return true;
    }
    return false;
}

/* The nearer of a team's cars comes at the ball from behind, and the other falls back. */
football_pad bot_play(const tw_world *world, tw_entity car) {
    tw_entity ball = first_with(world, FOOTBALL_BALL);
    if (!ball || !football_car_has(world, car)) return football_pad_default();

    bool blue = football_car_get(world, car)->team == FOOTBALL_TEAM_BLUE;
    tw_vec2 goal = {blue ? PITCH_HALF_LENGTH : -PITCH_HALF_LENGTH, 0};
    tw_vec2 at = body_in_world(world, ball).at;
    if (mate_is_nearer(world, car, at))
        return bot_drive_to(world, car, tw_vec2_scale(tw_vec2_sub(at, goal), 0.5f));

    float range = distance(body_in_world(world, car).at, at);
    tw_vec2 lead = tw_vec2_scale(football_motion_get(world, ball)->velocity, fminf(range / 20, 1));
    at = tw_vec2_add(at, lead);
    tw_vec2 behind = tw_vec2_normalize(tw_vec2_sub(at, goal));
    return bot_drive_to(world, car, tw_vec2_add(at, tw_vec2_scale(behind, 0.4f * range)));
}
