/* A seed's game: the rules that both ends run. */
#include "simulation.h"

uint32_t game_below(game *g, size_t limit) {
    return tw_random_below(&g->random, (uint32_t)limit);
}

uint32_t stamp_check(uint32_t id, uint32_t tick) {
    return id * 2654435761u ^ tick * 40503u;
}

float transform_x(const game *g, tw_transform at) {
    return g->setup.turns ? TURN_RADIUS * atan2f(at.position.y, at.position.x) : at.position.x;
}

float world_x(const game *g, const tw_world *world, tw_entity entity) {
    if (!g->setup.is_relative) return ((const place *)tw_get(world, entity, g->types.place))->at.x;
    tw_transform at;
    assert_true(tw_entity_transform(world, entity, &at));
    return transform_x(g, at);
}

float world_facing(const game *g, const tw_world *world, tw_entity entity) {
    tw_transform at;
    if (!g->setup.turns) return 0;
    assert_true(tw_entity_transform(world, entity, &at));
    return tw_transform_angle(at);
}

float turn_between(float facing, float later) {
    return TURN_RADIUS * tw_angle_difference(facing, later);
}

static void advance(const game *g, place *p) {
    if (!g->setup.turns) {
        p->at.x += g->setup.speed;
        return;
    }
    float turn = g->setup.speed / TURN_RADIUS, fall = turn * turn / 2;
    p->at.x -= p->at.y * turn + p->at.x * fall;
    p->at.y += p->at.x * turn + p->at.y * fall;
    p->facing = tw_angle_wrap(p->facing + turn);
}

static void move(const tw_step *step) {
    const game *g = step->user;
    for (tw_query q = tw_step_query(step, &(tw_query_desc){.all = {g->types.place}});
         tw_query_next(&q);)
        if (!g->setup.is_relative || !tw_entity_parent(step->world, q.entity))
            advance(g, tw_get(step->world, q.entity, g->types.place));
}

static void swing(const tw_step *step) {
    const game *g = step->user;
    for (tw_query q = tw_step_query(step, &(tw_query_desc){.all = {g->types.sway}});
         tw_query_next(&q);) {
        tw_tick phase = step->tick + 7 * (tw_tick)tw_entity_index(q.entity);
        int way = phase / g->setup.tick_rate % 2 ? 1 : -1;
        if (tw_has(step->world, q.entity, g->types.gun)) {
            const pad *held =
                tw_player_input(step->world, tw_entity_owner(step->world, q.entity), g->types.pad);
            way = held && held->steer < 0 ? -1 : 1;
        }
        ((sway *)tw_get(step->world, q.entity, g->types.sway))->by += (float)way * SWAY_SPEED;
    }
}

static void burn(const tw_step *step) {
    const game *g = step->user;
    for (tw_query q = tw_step_query(step, &(tw_query_desc){.all = {g->types.fuse}});
         tw_query_next(&q);) {
        fuse *f = tw_get(step->world, q.entity, g->types.fuse);
        if (f->owned_ticks && --f->owned_ticks == 0)
            assert_ok(tw_entity_set_owner(step->world, q.entity, 0));
        if (--f->ticks == 0) assert_ok(tw_entity_destroy(step->world, q.entity));
    }
}

tw_entity game_spawn(const game *g, tw_world *world, uint32_t id, place at) {
    tw_entity entity = tw_entity_create(world);
    assert_ok(tw_set(world, entity, g->types.place, &at));
    assert_ok(tw_set(world, entity, g->types.life, &(life_id){id}));
    return entity;
}

static void spawn_pellets(const game *g, tw_world *world, tw_entity shooter, uint32_t player,
                          uint32_t number) {
    uint64_t random = number * 977 + player;
    uint32_t first = FIRST_PELLET_LIFE + (player * MAX_SHOTS + number) * SPAWNS_PER_SHOT;
    place at = *(const place *)tw_get(world, shooter, g->types.place);
    for (uint32_t i = 0, count = 1 + tw_random_below(&random, 3); i < count; i++) {
        tw_entity pellet =
            game_spawn(g, world, first + i, (place){{at.at.x, at.at.y + (float)i}, at.facing});
        fuse f = {
            2 + tw_random_below(&random, 1 + (g->setup.tick_rate >> tw_random_below(&random, 3))),
            0};
        /* Some are thrown: given away once the client has had them confirmed. */
        if (g->setup.is_punctual && tw_random_below(&random, 4) == 0)
            f.owned_ticks =
                3 + g->setup.tick_rate / 5 + 4 * g->setup.tick_rate / g->setup.send_rate;
        assert_ok(tw_set(world, pellet, g->types.fuse, &f));
        assert_ok(tw_entity_set_owner(world, pellet, tw_entity_owner(world, shooter)));
        if (i > 0 || number % 2) continue;

        tw_entity child =
            game_spawn(g, world, first + 3, g->setup.is_relative ? (place){{0, 1}, 1} : at);
        assert_ok(tw_entity_set_parent(world, child, pellet));
    }
}

static void shoot(const tw_step *step) {
    const game *g = step->user;
    for (uint32_t player = 0; player < g->setup.players; player++) {
        const trigger *pulled = tw_player_input(step->world, g->players[player], g->types.trigger);
        tw_entity shooter = tw_player_entity(step->world, g->players[player], g->types.gun);
        if (!shooter || !pulled || !pulled->shot) continue;

        uint32_t number = pulled->shot - 1;
        ((gun *)tw_get(step->world, shooter, g->types.gun))->shots++;
        spawn_pellets(g, step->world, shooter, player, number);
        bang value = {((const place *)tw_get(step->world, shooter, g->types.place))->at.y,
                      player * MAX_SHOTS + number};
        assert_ok(tw_event_emit(step->world, g->types.bang, &value, tw_to_viewers(shooter, 0)));
    }
}

void game_new_world(game *g) {
    g->world_start = g->world ? tw_world_tick(g->world) : 0;
    g->world_number++;
    memset(g->resting, 0, sizeof g->resting);
    assert_ok(tw_world_create(&(tw_world_desc){.schema = g->schema}, &g->world, NULL));
}

void game_start(game *g, uint64_t seed, coverage *seen) {
    *g = (game){.random = seed, .life_count = 1, .seen = seen};
    choose_setup(g);
    make_schema(g);
    game_new_world(g);

    const tw_system_desc systems[] = {{"judge", judge, .user = g},
                                      {"move", move, .user = g, .predicted = true},
                                      {"swing", swing, .user = g, .predicted = true},
                                      {"burn", burn, .user = g, .predicted = true},
                                      {"shoot", shoot, .user = g, .predicted = true},
                                      {"referee", referee, .user = g},
                                      {0}};
    assert_ok(tw_schedule_create(NULL, &g->schedule, NULL));
    assert_ok(tw_schedule_add_all(g->schedule, systems, NULL));
}

void game_end(game *g) {
    tw_world_destroy(g->world);
    tw_schedule_destroy(g->schedule);
    tw_schema_destroy(g->schema);
}
