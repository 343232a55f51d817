#include "fixture.h"

#include <tickwire/platform.h>

/* Arena asks for a component to learn whether it is there, which a strict world also reports. */
static void note_misuse(void *user, tw_log_level level, const char *message) {
    tw_logger log = log_collector(user);
    if (!strstr(message, "cannot get")) log.write(log.user, level, message);
}

arena_fixture *fixture_open(void) {
    return fixture_open_round((arena_round_desc){.seed = 1}, 1);
}

arena_fixture *fixture_open_round(arena_round_desc round, uint32_t threads) {
    arena_fixture *s = calloc(1, sizeof *s);
    assert_non_null(s);
    if (threads > 1) assert_ok(tw_jobs_start(threads, NULL, &s->jobs, NULL));

    tw_world_desc world = {
        .schema = &arena_schema, .strict = threads == 1, .logger = {note_misuse, &s->misuse}};
    assert_ok(tw_world_create(&world, &s->world, NULL));
    assert_ok(arena_game_init(&s->game, NULL, NULL));
    assert_ok(tw_schedule_create(NULL, &s->schedule, NULL));
    assert_ok(arena_add_systems(s->schedule, NULL));
    assert_ok(arena_start_round(s->world, &s->game, &round, NULL));
    return s;
}

void fixture_close(arena_fixture *s) {
    assert_string_equal(s->misuse.text, "");
    tw_schedule_destroy(s->schedule);
    tw_world_destroy(s->world);
    arena_game_free(&s->game);
    tw_jobs_stop(&s->jobs);
    free(s);
}

tw_vec2 on_street(float x) {
    return (tw_vec2){x, ARENA_CELL_SIZE / 2.0f};
}

void find_cover(const arena_fixture *s, tw_vec2 *left, tw_vec2 *right) {
    const arena_map *map = arena_map_get(s->world);
    int32_t cells = map->rooms * ARENA_ROOM_CELLS;

    for (int32_t cell = 0; cell < cells * cells; cell++) {
        int32_t x = cell % cells;
        int32_t y = cell / cells;
        if (arena_map_is_wall(map, x, y) || !arena_map_is_wall(map, x + 1, y) ||
            arena_map_is_wall(map, x + 2, y))
            continue;

        *left = tw_vec2_scale((tw_vec2){(float)x + 0.5f, (float)y + 0.5f}, ARENA_CELL_SIZE);
        *right = (tw_vec2){left->x + 2 * ARENA_CELL_SIZE, left->y};
        return;
    }
    fail_msg("the map has no thin wall");
}

tw_entity fixture_fighter(arena_fixture *s, const char *name, tw_player player, tw_vec2 at) {
    if (player) {
        assert_ok(tw_player_add(s->world, player, name));
        assert_ok(tw_schedule_run(NULL, s->world, NULL, NULL)); /* so that no system greets it */
    }
    tw_entity body = arena_fighter_create(s->world, s->game.player, name, player);
    assert_true(body);
    arena_transform_get(s->world, body)->at = at;
    return body;
}

void fixture_input(arena_fixture *s, tw_player player, arena_intent intent) {
    assert_ok(
        tw_player_set_input(s->world, player, ARENA_CONTROLS, &(arena_controls){.intent = intent}));
}

static void run(arena_fixture *s, tw_schedule *schedule) {
    tw_run_desc desc = {.dt = FIXTURE_DT, .game = &s->game, .jobs = s->jobs};
    assert_ok(tw_schedule_run(schedule, s->world, &desc, NULL));
}

void fixture_run(arena_fixture *s, void (*system)(const tw_step *)) {
    tw_schedule *schedule;
    assert_ok(tw_schedule_create(NULL, &schedule, NULL));
    assert_ok(tw_schedule_add(schedule, &(tw_system_desc){.name = "tested", .run = system}, NULL));
    run(s, schedule);
    tw_schedule_destroy(schedule);
}

void fixture_play(arena_fixture *s, tw_tick ticks) {
    for (tw_tick i = 0; i < ticks; i++) run(s, s->schedule);
}

uint32_t fixture_count(const arena_fixture *s, tw_type_id component) {
    return tw_query_count(s->world, &(tw_query_desc){.all = {component}});
}

tw_entity fixture_first(const arena_fixture *s, tw_type_id component) {
    tw_query q = tw_query_begin(s->world, &(tw_query_desc){.all = {component}});
    assert_true(tw_query_next(&q));
    return q.entity;
}

uint32_t fixture_events(const arena_fixture *s, tw_type_id type, tw_event *last) {
    uint32_t count = 0;
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(s->world, type, &cursor, &event); count++)
        if (last) *last = event;
    return count;
}

int32_t hp_of(const arena_fixture *s, tw_entity fighter) {
    const arena_health *health = arena_health_get(s->world, fighter);
    assert_non_null(health);
    return health->hp;
}

tw_vec2 position_of(const arena_fixture *s, tw_entity entity) {
    const arena_transform *body = arena_transform_get(s->world, entity);
    assert_non_null(body);
    return body->at;
}
