#include "systems.h"

#include <string.h>

#define GRAVITY 900.0f    /* pixels a second, each second */
#define TOSS_SPEED 150.0f /* pixels a second */
#define BOUNCINESS 0.85f  /* the share of its speed that a ball keeps */
#define COVERAGE 0.15f    /* the share of the window that the balls fill together */

/* ---- Spawning and destroying. These declare no reads or writes, so each runs alone and may change
 * the world as it likes. ---- */

static void destroy(const tw_step *step) {
    const game *self = step->game;
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {BALLS_LIFE}});
    uint32_t kept = 0;
    while (tw_query_next(&q)) {
        balls_life *life = balls_life_of(&q);
        life->seconds_left -= step->dt;
        if (life->seconds_left > 0 && kept < self->wanted) {
            kept++;
        } else {
            tw_entity_destroy(step->world, q.entity);
        }
    }
}

static uint32_t colour_of_hue(float angle) {
    uint32_t colour = 0;
    for (int channel = 0; channel < 3; channel++) {
        float wave = tw_cos(angle + (float)channel * 2 * TW_PI / 3);
        colour = colour << 8 | (uint32_t)(160 + 95 * wave);
    }
    return colour;
}

static void spawn(const tw_step *step) {
    game *self = step->game;
    uint64_t *dice = &self->dice;
    float usual_radius = sqrtf(COVERAGE * WIDTH * HEIGHT / TW_PI / (float)self->wanted);

    while (tw_entity_count(step->world) < self->wanted) {
        tw_entity ball = tw_entity_create(step->world);
        if (!ball) return; /* out of memory */
        self->spawned++;

        /* One draw a statement: C does not say in which order an initialiser's parts run. */
        float x = tw_random_between(dice, 0, WIDTH);
        float y = tw_random_between(dice, 0, HEIGHT / 2.0f);
        tw_vec2 toss = tw_vec2_from_angle(tw_random_between(dice, -TW_PI, TW_PI));
        float radius = fminf(usual_radius, 24) * tw_random_between(dice, 0.6f, 1.4f);
        float seconds = tw_random_between(dice, 1, 8);
        uint32_t colour = colour_of_hue(x / WIDTH * 2 * TW_PI);

        balls_position_set(step->world, ball, (balls_position){{x, y}});
        balls_velocity_set(step->world, ball, (balls_velocity){tw_vec2_scale(toss, TOSS_SPEED)});
        balls_ball_set(step->world, ball, (balls_ball){radius, colour});
        balls_life_set(step->world, ball, (balls_life){seconds});
    }
}

/* ---- Motion. Every ball matches these queries, so they step by runs, which hand out arrays. ----
 */

static void gravity(const tw_step *step) {
    float gain = GRAVITY * step->dt;
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {BALLS_VELOCITY}});
    while (tw_query_next_run(&q)) {
        balls_velocity *velocities = balls_velocity_of(&q);
        for (uint32_t i = 0; i < q.count; i++) velocities[i].per_second.y += gain;
    }
}

static void dynamics(const tw_step *step) {
    float dt = step->dt;
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {BALLS_POSITION, BALLS_VELOCITY}});
    while (tw_query_next_run(&q)) {
        balls_position *positions = balls_position_of(&q);
        const balls_velocity *velocities = balls_velocity_of(&q);
        for (uint32_t i = 0; i < q.count; i++) {
            tw_vec2 move = tw_vec2_scale(velocities[i].per_second, dt);
            positions[i].at = tw_vec2_add(positions[i].at, move);
        }
    }
}

/* Keeps one coordinate from `low` to `high`, and says whether it had to. */
static bool bounce(float *at, float *speed, float low, float high) {
    if (*at >= low && *at <= high) return false;
    *speed = fabsf(*speed) * (*at < low ? BOUNCINESS : -BOUNCINESS);
    float edge = tw_clamp(*at, low, high);
    *at = tw_clamp(edge + (edge - *at) * BOUNCINESS, low, high);
    return true;
}

static void floor_and_walls(const tw_step *step) {
    game *self = step->game;
    tw_query q =
        tw_step_query(step, &(tw_query_desc){.all = {BALLS_POSITION, BALLS_VELOCITY, BALLS_BALL}});
    while (tw_query_next_run(&q)) {
        balls_position *positions = balls_position_of(&q);
        balls_velocity *velocities = balls_velocity_of(&q);
        const balls_ball *balls = balls_ball_of(&q);
        for (uint32_t i = 0; i < q.count; i++) {
            tw_vec2 *at = &positions[i].at, *speed = &velocities[i].per_second;
            float radius = balls[i].radius;
            bounce(&at->x, &speed->x, radius, WIDTH - radius);
            self->bounces += bounce(&at->y, &speed->y, radius, HEIGHT - radius);
        }
    }
}

/* ---- Drawing ---- */

/* The walls keep the whole disc inside the picture. */
static void paint_disc(game *self, tw_vec2 centre, balls_ball ball) {
    if (ball.radius < 1) {
        self->pixels[(int)centre.y][(int)centre.x] = ball.colour;
        return;
    }

    int top = (int)(centre.y - ball.radius), bottom = (int)(centre.y + ball.radius);
    int left = (int)(centre.x - ball.radius), right = (int)(centre.x + ball.radius);
    for (int y = top; y < bottom; y++) {
        for (int x = left; x < right; x++) {
            tw_vec2 offset = {(float)x + 1 - centre.x, (float)y + 1 - centre.y};
            if (tw_vec2_dot(offset, offset) < ball.radius * ball.radius) {
                self->pixels[y][x] = ball.colour;
            }
        }
    }
}

static void draw(const tw_step *step) {
    game *self = step->game;
    memset(self->pixels, 0x14, sizeof self->pixels); /* a dark grey */

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {BALLS_POSITION, BALLS_BALL}});
    while (tw_query_next(&q)) paint_disc(self, balls_position_of(&q)->at, *balls_ball_of(&q));
}

/* With `split`, several threads share out one system's balls. */
const tw_system_desc ball_systems[] = {
    {.name = "destroy", .run = destroy},
    {.name = "spawn", .run = spawn},
    {.name = "gravity", .run = gravity, .writes = {BALLS_VELOCITY}, .split = BALLS_VELOCITY},
    {.name = "dynamics",
     .run = dynamics,
     .reads = {BALLS_VELOCITY},
     .writes = {BALLS_POSITION},
     .split = BALLS_POSITION},
    {.name = "floor",
     .run = floor_and_walls,
     .reads = {BALLS_BALL},
     .writes = {BALLS_POSITION, BALLS_VELOCITY}},
    {.name = "draw", .run = draw, .reads = {BALLS_POSITION, BALLS_BALL}},
    {0},
};
