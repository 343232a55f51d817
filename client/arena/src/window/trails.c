#include "trails.h"

#define SAMPLE_SECONDS (1.0 / 60)
#define LONGEST_STEP 200.0f /* anything more is a respawn */

enum { SAMPLES = 64 };

typedef struct trail_point {
    double clock;
    tw_vec2 at;
    float aim;
} trail_point;

typedef struct trail {
    trail_point present, points[SAMPLES]; /* a ring */
    uint32_t count;
} trail;

tw_result trails_init(trails *self, tw_world *displayed, tw_error *err) {
    self->world = displayed;
    const tw_component_desc desc = {
        .name = "Trail", .size = sizeof(trail), .align = _Alignof(trail)};
    return tw_component_register(displayed, &desc, &self->component, err);
}

void trails_extend(const trails *self, double clock) {
    tw_query q = tw_query_begin(self->world, &(tw_query_desc){.all = {ARENA_TRANSFORM}});
    while (tw_query_next(&q)) {
        const trail_point now = {clock, arena_transform_of(&q)->at, arena_transform_of(&q)->aim};
        if (!tw_has(self->world, q.entity, self->component))
            tw_set(self->world, q.entity, self->component, &(trail){.points = {now}, .count = 1});

        trail *own = tw_get(self->world, q.entity, self->component);
        if (!own) continue;
        own->present = now;
        if (clock - own->points[(own->count - 1) % SAMPLES].clock >= SAMPLE_SECONDS)
            own->points[own->count++ % SAMPLES] = now;
    }
}

static trail_point point_at(const trail *path, double clock) {
    trail_point later = path->present;
    for (uint32_t age = 1; age <= SAMPLES && age <= path->count && later.clock > clock; age++) {
        trail_point earlier = path->points[(path->count - age) % SAMPLES];
        tw_vec2 step = tw_vec2_sub(later.at, earlier.at);
        if (earlier.clock < clock && tw_vec2_length(step) < LONGEST_STEP)
            earlier.at = arena_advance(
                earlier.at, step, (float)((clock - earlier.clock) / (later.clock - earlier.clock)));
        later = earlier;
    }
    return later;
}

void trails_rewind(const trails *self, tw_entity fighter, double clock) {
    tw_query q =
        tw_query_begin(self->world, &(tw_query_desc){.all = {ARENA_TRANSFORM, self->component}});
    while (tw_query_next(&q)) {
        const arena_rocket *rocket = arena_rocket_get(self->world, q.entity);
        if (q.entity == fighter || (rocket && rocket->source == fighter)) continue;

        trail_point then = point_at(tw_get(self->world, q.entity, self->component), clock);
        arena_transform_of(&q)->at = then.at;
        arena_transform_of(&q)->aim = then.aim;
    }
}

void trails_restore(const trails *self) {
    trails_rewind(self, 0, INFINITY);
}
