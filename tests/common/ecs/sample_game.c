#include "sample_game.h"

static void move(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {GAME_BODY, GAME_SPEED}});
    while (tw_query_next_run(&q)) {
        for (uint32_t i = 0; i < q.count; i++) game_body_of(&q)[i].x += game_speed_of(&q)[i].x;
    }
}

/* One fighter in eight strikes a neighbour. */
static void strike(const tw_step *step) {
    uint16_t rows[TW_QUERY_ROWS];
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {GAME_HEALTH}});
    while (tw_query_next_rows(&q, rows)) {
        for (uint32_t i = 0; i < q.count; i++) {
            uint32_t index = tw_entity_index(tw_query_entity(&q, rows[i]));
            if ((index + step->tick) % 8) continue;
            game_damage blow = {20 + index % 50, tw_entity_at(step->world, index ^ 1)};
            tw_defer_set(step, tw_defer_spawn(step, NULL), GAME_DAMAGE, &blow);
        }
    }
}

static void wound(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {GAME_DAMAGE}});
    while (tw_query_next(&q)) {
        game_health *health = game_health_get(step->world, game_damage_of(&q)->victim);
        if (health) health->hp -= (int32_t)game_damage_of(&q)->amount;
        tw_defer_destroy(step, q.entity);
    }
}

static void die(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {GAME_HEALTH}});
    while (tw_query_next(&q)) {
        if (game_health_of(&q)->hp > 0) continue;
        tw_defer_emit(step, GAME_KILL, &(game_kill){q.entity}, tw_to_everyone());
        tw_defer_destroy(step, q.entity);
    }
}

static void replace(const tw_step *step) {
    const sample_game *game = step->game;
    game_round *round = game_round_get(step->world);
    tw_event kill;
    for (uint32_t cursor = 0; tw_event_next(step->world, GAME_KILL, &cursor, &kill);) {
        round->random ^= game_kill_from(&kill)->victim;
        round->number++;
        game_speed speed = {tw_random_unit(&round->random), 0};
        tw_defer_set(step, tw_defer_spawn(step, tw_prefabs_at(game->prefabs, 0)), GAME_SPEED,
                     &speed);
    }
}

static const tw_system_desc systems[] = {
    {"move", move, .reads = {GAME_SPEED}, .writes = {GAME_BODY}, .split = GAME_BODY},
    {"strike", strike, .reads = {GAME_HEALTH}, .writes = {GAME_DAMAGE}, .split = GAME_HEALTH},
    {"wound", wound, .reads = {GAME_DAMAGE}, .writes = {GAME_HEALTH}},
    {"die", die, .reads = {GAME_HEALTH}, .split = GAME_HEALTH},
    {"replace", replace, .writes = {GAME_ROUND}, .barrier = true},
    {0},
};

tw_result sample_game_start(sample_game *game, tw_world_desc desc, uint32_t fighters) {
    desc.schema = &game_schema;
    tw_result result = tw_world_create(&desc, &game->world, NULL);
    if (result == TW_OK) result = make_prefabs(&desc.allocator, &game->prefabs);
    if (result == TW_OK) result = tw_schedule_create(&desc.allocator, &game->schedule, NULL);
    if (result == TW_OK) result = tw_schedule_add_all(game->schedule, systems, NULL);
    if (result == TW_OK) result = tw_singleton_set(game->world, GAME_ROUND, NULL);
    if (result != TW_OK) return result;
    return tw_spawn_many(game->world, tw_prefabs_at(game->prefabs, 0), fighters, NULL);
}

tw_result sample_game_play(sample_game *game, uint32_t ticks) {
    tw_run_desc run = {.game = game, .jobs = game->jobs};
    tw_result result = TW_OK;
    for (uint32_t i = 0; result == TW_OK && i < ticks; i++) {
        result = tw_schedule_run(game->schedule, game->world, &run, NULL);
    }
    return result;
}

void sample_game_end(sample_game *game) {
    tw_world_destroy(game->world);
    tw_schedule_destroy(game->schedule);
    tw_prefabs_destroy(game->prefabs);
}
