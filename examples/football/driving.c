/* Engines, tyres and the platform. */
#include "rules.h"

/* No key changes a velocity at once. A wrong guess at another player's keys then takes time to
 * become a wrong place. */
#define ENGINE 12.0f      /* m/s^2 */
#define BOOST 6.0f        /* m/s^2 */
#define ROLLING_DRAG 7.0f /* m/s^2, with the throttle shut */
#define AIR_DRAG 1.0f     /* of the speed, each second */
#define GRIP 40.0f        /* m/s^2, sideways */
#define SPIN_GRIP 25.0f   /* rad/s^2 */
#define WHEEL_RATE 6.0f   /* from straight to full lock, each second */
#define TURNING_RADIUS 3.5f

#define PLATFORM_REACH 10.5f
#define PLATFORM_SPIN 0.5f
enum { PLATFORM_PERIOD_TICKS = 20 * TICK_RATE };

static float approach(float value, float target, float most) {
    return value + tw_clamp(target - value, -most, most);
}

void drive_cars(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {FOOTBALL_CAR, FOOTBALL_MOTION}});
    while (tw_query_next(&q)) {
        const football_pad *held =
            football_pad_of(step->world, tw_entity_owner(step->world, q.entity));
        football_pad pad = held ? *held : football_pad_default();
        football_car *car = football_car_of(&q);
        football_motion *motion = football_motion_of(&q);

        tw_vec2 ahead = tw_vec2_from_angle(body_in_world(step->world, q.entity).facing);
        tw_vec2 left = {-ahead.y, ahead.x};
        float speed = tw_vec2_dot(motion->velocity, ahead);
        float slide = approach(tw_vec2_dot(motion->velocity, left), 0, GRIP * step->dt);

        float thrust = ENGINE * (float)pad.throttle + (pad.boost ? BOOST : 0);
        speed += (thrust - AIR_DRAG * speed) * step->dt;
        if (thrust == 0) speed = approach(speed, 0, ROLLING_DRAG * step->dt);

        car->wheel = approach(car->wheel, pad.steer, WHEEL_RATE * step->dt);
        motion->spin =
            approach(motion->spin, car->wheel * speed / TURNING_RADIUS, SPIN_GRIP * step->dt);
        motion->velocity = tw_vec2_add(tw_vec2_scale(ahead, speed), tw_vec2_scale(left, slide));
    }
}

static float platform_y(tw_tick tick) {
    float phase = (float)(tick % PLATFORM_PERIOD_TICKS) / PLATFORM_PERIOD_TICKS;
    return PLATFORM_REACH * tw_cos(2 * TW_PI * phase);
}

/* A turntable that slides along the halfway line. Its riders are its children, so they follow. */
void move_platform(const tw_step *step) {
    tw_entity platform = first_with(step->world, FOOTBALL_PLATFORM);
    if (!platform) return;

    football_body *body = football_body_get(step->world, platform);
    body->at.y = platform_y(step->tick);
    body->facing = tw_angle_wrap(body->facing + PLATFORM_SPIN * step->dt);
    *football_motion_get(step->world, platform) =
        (football_motion){{0, (platform_y(step->tick + 1) - body->at.y) / step->dt}, PLATFORM_SPIN};
}

football_motion ground_motion(const tw_world *world, tw_entity entity) {
    tw_entity platform = tw_entity_parent(world, entity);
    const football_motion *deck = football_motion_get(world, platform);
    if (!deck) return football_motion_default();

    tw_vec2 arm = tw_vec2_sub(body_in_world(world, entity).at, body_in_world(world, platform).at);
    tw_vec2 turning = {-deck->spin * arm.y, deck->spin * arm.x};
    return (football_motion){tw_vec2_add(deck->velocity, turning), deck->spin};
}

void board_platform(const tw_step *step) {
    tw_world *world = step->world;
    tw_entity platform = first_with(world, FOOTBALL_PLATFORM);
    tw_vec2 centre = body_in_world(world, platform).at;

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {FOOTBALL_CAR, FOOTBALL_MOTION}});
    while (tw_query_next(&q)) {
        float distance = tw_vec2_length(tw_vec2_sub(body_in_world(world, q.entity).at, centre));
        tw_entity ground = distance < PLATFORM_RADIUS ? platform : 0;
        if (ground == tw_entity_parent(world, q.entity)) continue;

        /* The attachment keeps the car's place in the world, and this keeps its momentum. */
        football_motion before = ground_motion(world, q.entity);
        tw_entity_attach(world, q.entity, ground);
        football_motion after = ground_motion(world, q.entity);
        football_motion *own = football_motion_of(&q);
        own->velocity = tw_vec2_add(own->velocity, tw_vec2_sub(before.velocity, after.velocity));
        own->spin += before.spin - after.spin;
    }
}
