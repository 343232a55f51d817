/* A brain roams from goal to goal, makes for pickups when it needs them, and circles an enemy while
 * it shoots. It plans a few times a second, and between plans only keeps its aim. It finds its way
 * by feeling for walls, which is enough among rooms with no dead ends. */
#include <arena/brain.h>

#include <arena/map.h>

enum {
    PLAN_MS = 200,
    LOOK_MS = 250,
    LOOK_MS_PER_NEIGHBOUR = 30,
    FIGHT_MS = 2000,
    GOAL_MS = 3000,
    MOST_NOTICED = 96,
    CROWD = 4 /* among more fighters than this, it ever more often keeps out of trouble */
};

#define FEELER_LENGTH 36.0f
#define ARRIVED 40.0f
#define ROAM_DISTANCE 900.0f
#define HABIT 0.4f /* how much it prefers the way that it is going, which carries it past walls */
#define SAFE_ROCKET_DISTANCE 180.0f

typedef struct mind {
    arena_brain *brain;
    const arena_senses *senses;
    tw_entity self;
    tw_vec2 at;
} mind;

/* From `ms` to half as long again, so that brains do not all think in the same tick. */
static tw_tick after(const mind *m, uint32_t ms) {
    return m->senses->tick +
           arena_ticks(ms + tw_random_below(&m->brain->random, ms / 2), m->senses->dt);
}

static bool chance(const mind *m, float probability) {
    return tw_random_unit(&m->brain->random) < probability;
}

static tw_vec2 position_of(const mind *m, tw_entity entity) {
    const arena_transform *body = arena_transform_get(m->senses->world, entity);
    return body ? body->at : m->at;
}

static bool can_shoot_at(const mind *m, tw_entity other) {
    const tw_world *world = m->senses->world;
    return other != m->self && arena_health_has(world, other) &&
           !arena_invincible_has(world, other) &&
           arena_map_sees(m->senses->map, m->at, position_of(m, other));
}

static bool is_wanted(const mind *m, tw_entity entity) {
    const arena_pickup *pickup = arena_pickup_get(m->senses->world, entity);
    const arena_health *health = arena_health_get(m->senses->world, m->self);
    const arena_weapon *weapon = arena_weapon_get(m->senses->world, m->self);
    if (!pickup || pickup->ready_tick > m->senses->tick) return false;

    return (pickup->hp > 0 && health && health->hp <= health->full / 2) ||
           (pickup->ammo > 0 && weapon && weapon->ammo <= weapon->max_ammo / 8);
}

typedef struct sighting {
    tw_spatial_hit hits[MOST_NOTICED];
    uint32_t count; /* may be more than were noticed */
} sighting;

static void look_around(const mind *m, const tw_spatial *index, sighting *out) {
    out->count =
        tw_spatial_radius(index, arena_point(m->at), m->brain->sight, out->hits, MOST_NOTICED);
}

static tw_entity nearest(const mind *m, const sighting *seen,
                         bool (*suits)(const mind *, tw_entity)) {
    tw_spatial_hit best = {.measure = INFINITY};
    for (uint32_t i = 0; i < seen->count && i < MOST_NOTICED; i++)
        if (seen->hits[i].measure < best.measure && suits(m, seen->hits[i].entity))
            best = seen->hits[i];
    return best.entity;
}

/* The more there are to look at, the less often it looks, so a crowd costs no more than its size.
 */
static void look_for_a_fight(const mind *m) {
    arena_brain *brain = m->brain;
    const arena_weapon *weapon = arena_weapon_get(m->senses->world, m->self);
    bool armed = weapon && (weapon->ammo > 0 || weapon->rockets > 0);

    sighting seen;
    look_around(m, m->senses->game->fighters, &seen);
    bool willing = armed && tw_random_below(&brain->random, seen.count) < CROWD;

    brain->target = willing ? nearest(m, &seen, can_shoot_at) : 0;
    brain->look_tick =
        after(m, brain->target ? FIGHT_MS : LOOK_MS + seen.count * LOOK_MS_PER_NEIGHBOUR);
}

static void choose_goal(const mind *m) {
    sighting seen;
    look_around(m, m->senses->game->pickups, &seen);
    tw_entity pickup = nearest(m, &seen, is_wanted);

    tw_vec2 heading = tw_vec2_from_angle(tw_random_between(&m->brain->random, -TW_PI, TW_PI));
    tw_vec2 goal = pickup ? position_of(m, pickup) : arena_advance(m->at, heading, ROAM_DISTANCE);

    m->brain->goal = arena_map_clamp(m->senses->map, goal, ARENA_CELL_SIZE);
    m->brain->goal_tick = after(m, GOAL_MS);
}

static bool is_open(const mind *m, tw_vec2 direction) {
    const arena_map *map = m->senses->map;
    tw_vec2 near = arena_advance(m->at, direction, FEELER_LENGTH / 2);
    tw_vec2 far = arena_advance(m->at, direction, FEELER_LENGTH * 2);
    return arena_map_fits(map, near, ARENA_FIGHTER_RADIUS) && arena_map_fits(map, far, 1);
}

/* Presses the keys whose direction is open and nearest to `wish`. */
static void steer(const mind *m, tw_vec2 wish) {
    static const struct {
        int8_t x, y;
    } keys[] = {{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}};

    arena_intent *intent = &m->brain->intent;
    tw_vec2 going = arena_heading(intent->move_x, intent->move_y);
    tw_vec2 leaning = arena_advance(tw_vec2_normalize(wish), going, HABIT);

    float best = -INFINITY;
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        tw_vec2 direction = arena_heading(keys[i].x, keys[i].y);
        float score = tw_vec2_dot(direction, leaning);
        if (score <= best || !is_open(m, direction)) continue;

        best = score;
        intent->move_x = keys[i].x;
        intent->move_y = keys[i].y;
    }
}

static void roam(const mind *m) {
    arena_brain *brain = m->brain;
    bool arrived = tw_vec2_length(tw_vec2_sub(brain->goal, m->at)) < ARRIVED;
    if (arrived || m->senses->tick >= brain->goal_tick) choose_goal(m);

    steer(m, tw_vec2_sub(brain->goal, m->at));
    brain->intent.aim = tw_atan2(brain->intent.move_y, brain->intent.move_x);
    brain->intent.rifle = false;
    brain->intent.rocket = false;
}

static void fight(const mind *m) {
    arena_brain *brain = m->brain;

    /* Should the target slip behind a wall, this is where to look for it. */
    brain->goal = position_of(m, brain->target);
    brain->goal_tick = after(m, GOAL_MS);

    tw_vec2 offset = tw_vec2_sub(brain->goal, m->at);
    float distance = tw_vec2_length(offset);
    tw_vec2 toward = tw_vec2_normalize(offset);
    if (chance(m, 0.2f)) brain->clockwise = !brain->clockwise;
    tw_vec2 around = tw_vec2_scale((tw_vec2){toward.y, -toward.x}, brain->clockwise ? 1 : -1);
    float closing = tw_clamp((distance - (float)brain->distance) / ARENA_CELL_SIZE, -2, 2);
    steer(m, arena_advance(around, toward, closing));

    brain->aim_offset = tw_random_between(&brain->random, -brain->aim_error, brain->aim_error);
    brain->intent.rifle = true;
    brain->intent.rocket = distance > SAFE_ROCKET_DISTANCE && chance(m, brain->rocket_chance);
}

static void plan(const mind *m) {
    arena_brain *brain = m->brain;
    if (brain->target && !can_shoot_at(m, brain->target)) {
        brain->target = 0;
        brain->look_tick = 0;
    }
    if (m->senses->tick >= brain->look_tick) look_for_a_fight(m);

    if (brain->target)
        fight(m);
    else
        roam(m);
    brain->plan_tick = after(m, PLAN_MS);
}

void arena_think(arena_brain *brain, tw_entity self, const arena_senses *senses) {
    bool due = senses->tick >= brain->plan_tick;
    if (!due && !brain->target) return;

    mind m = {.brain = brain, .senses = senses, .self = self};
    m.at = position_of(&m, self);
    if (due) plan(&m);

    if (brain->target) {
        tw_vec2 offset = tw_vec2_sub(position_of(&m, brain->target), m.at);
        brain->intent.aim = tw_angle_wrap(tw_atan2(offset.y, offset.x) + brain->aim_offset);
    }
}
