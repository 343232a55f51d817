/* Builds a match's frames, and lists the updates between them. */
#include "scene.h"

#include "replication/capture.h"

#include "base/memory.h"
#include <stdio.h>
#include <stdlib.h>
#include <tickwire/math.h>

enum { MAX_TICKS = 2000, MOVER_TICKS = 400, MOVERS = 200, RECORDING_DELAY = 3 };
enum { SHORTEST_DELAY = 2, LONGEST_DELAY = 15 };

static const char movers_schema[] =
    "component Transform { vec2 at [min = 0, max = 8192, step = 0.015625]  angle aim [bits = 12] }"
    "component Velocity { vec2 speed [min = -512, max = 512, step = 0.25] }"
    "component Health { i32 hp [min = 0, max = 1000]  u8 armour [max = 100] }"
    "component Fighter { u8 team [max = 3]  u8 weapon [max = 7]  u8 ammo  u16 score  bool firing }";

/* Its row. Positions and speeds are in steps. */
typedef struct mover {
    uint32_t generation, presence;
    uint32_t x, y, aim, speed_x, speed_y, hp, armour, team, weapon, ammo, score, firing;
} mover;

enum { MAP_STEPS = 8192 * 64, STILL = 2048, TOP_SPEED = 1200, PUSH = 60, AIM_STEPS = 4096 };

void give_up(const char *why) {
    fprintf(stderr, "bench-codec: %s\n", why);
    exit(EXIT_FAILURE);
}

void require(tw_result result, const tw_error *err) {
    if (result != TW_OK) give_up(err->message);
}

static void open_history(match *scene, const tw_schema *schema) {
    tw_error err;
    require(tw_layout_create(schema, NULL, &scene->layout, &err), &err);
    tw_history_desc desc = {.layout = scene->layout, .ticks = MAX_TICKS};
    require(tw_history_create(&desc, &scene->history, &err), &err);
}

static void list_updates(match *scene, uint32_t age) {
    const tw_frame *frame = tw_history_newest(scene->history);
    if (tw_frame_tick(frame) < age) return;

    uint32_t next_index = 0;
    tw_frame_diff diff = {.from = tw_history_at(scene->history, tw_frame_tick(frame) - age),
                          .to = frame};
    while (tw_frame_diff_next(&diff)) {
        if (!diff.before || !diff.after ||
            diff.before[TW_ROW_GENERATION] != diff.after[TW_ROW_GENERATION])
            continue;

        if (!tw_reserve(NULL, &scene->updates, &scene->capacity, scene->count + 1, sizeof(update)))
            give_up("out of memory");
        scene->updates[scene->count++] =
            (update){.record = {diff.after, diff.before, .age = age, .owned = true,
                                .tick = (uint32_t)tw_frame_tick(frame)},
                     .index = diff.index,
                     .skip = diff.index - next_index};
        next_index = diff.index + 1;
    }
    if (scene->count) scene->updates[scene->count - 1].ends_tick = true;
}

static uint32_t steer(uint32_t speed, uint32_t wanted) {
    return speed < wanted ? TW_MIN(speed + PUSH, wanted) : TW_MAX(speed - PUSH, wanted);
}

/* A step of speed is 16/60 of a step of position in a tick. */
static uint32_t glide(uint32_t at, uint32_t speed) {
    return (uint32_t)((int32_t)at + MAP_STEPS + ((int32_t)speed - STILL) * 16 / 60) % MAP_STEPS;
}

static void move(mover *body, uint32_t wanted[2], uint64_t *random) {
    if (!wanted[0] || tw_random_below(random, 30) == 0)
        for (int axis = 0; axis < 2; axis++)
            wanted[axis] = STILL - TOP_SPEED + tw_random_below(random, 2 * TOP_SPEED);

    body->speed_x = steer(body->speed_x, wanted[0]);
    body->speed_y = steer(body->speed_y, wanted[1]);
    body->x = glide(body->x, body->speed_x);
    body->y = glide(body->y, body->speed_y);
    if (tw_random_below(random, 4) == 0)
        body->aim = (body->aim + tw_random_below(random, 128) - 64) % AIM_STEPS;
    if (tw_random_below(random, 100) == 0) body->hp = tw_random_below(random, 101);
    if (tw_random_below(random, 60) == 0) body->firing ^= 1;
    if (body->firing && tw_random_below(random, 10) == 0) body->ammo = (body->ammo - 1) % 256;
}

void scene_of_movers(match *scene) {
    tw_error err;
    *scene = (match){0};
    require(tw_schema_parse(movers_schema, sizeof movers_schema - 1, "movers", NULL, &scene->schema,
                            &err),
            &err);
    open_history(scene, scene->schema);

    uint64_t random = 1;
    mover movers[MOVERS];
    uint32_t wanted[MOVERS][2] = {0}, indices[MOVERS];
    for (uint32_t i = 0; i < MOVERS; i++) {
        movers[i] = (mover){.generation = 1, .presence = 0x1E, .speed_x = STILL, .speed_y = STILL};
        movers[i].x = tw_random_below(&random, MAP_STEPS);
        movers[i].y = tw_random_below(&random, MAP_STEPS);
        indices[i] = 50 * i + tw_random_below(&random, 50); /* a view of a world of 10,000 */
    }

    for (uint32_t tick = 1; tick <= MOVER_TICKS; tick++) {
        for (uint32_t i = 0; i < MOVERS; i++) {
            uint32_t row[sizeof(mover) / sizeof(uint32_t)];
            move(&movers[i], wanted[i], &random);
            memcpy(row, &movers[i], sizeof row);
            require(tw_history_put(scene->history, indices[i], row, TW_COUNT(row), &err), &err);
        }
        require(tw_history_commit(scene->history, tick, &err), &err);
        list_updates(scene, SHORTEST_DELAY + tick % (LONGEST_DELAY - SHORTEST_DELAY + 1));
    }
}

void scene_of_recording(match *scene, const char *path) {
    tw_error err;
    tw_capture *capture;
    *scene = (match){0};
    require(tw_replay_open(&(tw_replay_desc){.path = path}, &scene->replay, &err), &err);
    const tw_world *world = tw_replay_mirror(scene->replay);
    open_history(scene, tw_world_schema(world));
    require(tw_capture_create(scene->history, NULL, NULL, &capture, &err), &err);

    /* The history must keep every frame, so stop at a change of world or a long gap. */
    tw_tick first_tick = tw_replay_get_info(scene->replay)->first_tick;
    while (tw_replay_step(scene->replay, &err) == TW_OK &&
           !tw_replay_current(scene->replay)->world &&
           tw_world_tick(world) - first_tick < MAX_TICKS) {
        require(tw_capture_world(capture, world, &err), &err);
        list_updates(scene, RECORDING_DELAY);
    }
    tw_capture_destroy(capture);
}

void scene_free(match *scene) {
    tw_free(NULL, scene->updates, scene->capacity, sizeof *scene->updates);
    tw_history_destroy(scene->history);
    tw_layout_destroy(scene->layout);
    tw_replay_close(scene->replay);
    tw_schema_destroy(scene->schema);
}
