/* Seats, goals and kick-offs. */
#include "rules.h"

enum { CELEBRATION_TICKS = 2 * TICK_RATE };

/* A bot is a player with no connection, so that its input is relayed like anybody's. The server
 * gives no client the id of a player who is in the world. */
enum { FIRST_BOT = 1000000 };

static tw_player bot_for(uint8_t seat) {
    return FIRST_BOT + seat;
}

static bool is_bot(tw_player player) {
    return player >= FIRST_BOT && player < FIRST_BOT + SEATS;
}

static tw_entity spawn(tw_world *world, tw_type_id kind, const void *value) {
    tw_entity entity = tw_entity_create(world);
    bool whole = tw_set(world, entity, kind, value) == TW_OK &&
                 tw_set(world, entity, FOOTBALL_BODY, NULL) == TW_OK &&
                 tw_set(world, entity, FOOTBALL_MOTION, NULL) == TW_OK;
    return whole ? entity : 0;
}

tw_result start_match(tw_world *world, bool bots, tw_error *err) {
    football_match match = {.kick_off = tw_world_tick(world) + 1, .bots = bots};
    bool whole = football_match_set(world, match) == TW_OK && spawn(world, FOOTBALL_BALL, NULL) &&
                 spawn(world, FOOTBALL_PLATFORM, NULL);

    for (uint8_t seat = 0; whole && seat < SEATS; seat++)
        whole = spawn(world, FOOTBALL_CAR, &(football_car){.team = seat % 2, .seat = seat}) != 0;
    return whole ? TW_OK : tw_fail(err, TW_ERR_MEMORY, "out of memory");
}

static tw_entity car_without_a_person(const tw_world *world) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {FOOTBALL_CAR}});
    while (tw_query_next(&q)) {
        tw_player owner = tw_entity_owner(world, q.entity);
        if (!owner || is_bot(owner)) return q.entity;
    }
    return 0;
}

void seat_players(const tw_step *step) {
    tw_world *world = step->world;
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {FOOTBALL_CAR}});
    while (tw_query_next(&q)) {
        const tw_player_info *driver = tw_player_find(world, tw_entity_owner(world, q.entity));
        if (driver && !driver->left) continue;

        tw_player bot = bot_for(football_car_of(&q)->seat);
        if (football_match_get(world)->bots) tw_player_add(world, bot, "bot"); /* unless it is in */
        tw_entity_set_owner(world, q.entity, tw_player_find(world, bot) ? bot : 0);
    }

    for (uint32_t i = 0; i < tw_player_count(world); i++) {
        const tw_player_info *player = tw_player_at(world, i);
        if (player->joined && !player->left && !is_bot(player->id))
            tw_entity_set_owner(world, car_without_a_person(world), player->id);
    }
}

void drive_bots(const tw_step *step) {
    if (step->tick % BOT_REACTION_TICKS) return;

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {FOOTBALL_CAR}});
    while (tw_query_next(&q)) {
        tw_player owner = tw_entity_owner(step->world, q.entity);
        if (!is_bot(owner)) continue;

        football_pad pad = bot_play(step->world, q.entity);
        tw_player_set_input(step->world, owner, FOOTBALL_PAD, &pad);
    }
}

/* Only the server scores, so no goal is ever taken back. It names the tick of the kick-off well
 * ahead, so clients predict that. */
void score_goals(const tw_step *step) {
    football_match *match = football_match_get(step->world);
    float x = football_body_get(step->world, first_with(step->world, FOOTBALL_BALL))->at.x;
    if (step->tick < match->kick_off || fabsf(x) < PITCH_HALF_LENGTH + BALL_RADIUS) return;

    match->goals[x > 0 ? FOOTBALL_TEAM_BLUE : FOOTBALL_TEAM_ORANGE]++;
    match->kick_off = step->tick + CELEBRATION_TICKS;
}

static football_body starting_place(const football_car *car, uint64_t *random) {
    float side = car->team == FOOTBALL_TEAM_BLUE ? -1 : 1;
    float from_centre = car->seat < 2 ? 10 : 19;
    return (football_body){{side * from_centre, tw_random_between(random, -6, 6)},
                           side < 0 ? 0 : TW_PI};
}

void kick_off(const tw_step *step) {
    const football_match *match = football_match_get(step->context);
    if (!match || match->kick_off != step->tick) return;

    uint64_t random = step->tick;
    tw_query_desc players_and_ball = {.all = {FOOTBALL_BODY, FOOTBALL_MOTION},
                                      .none = {FOOTBALL_PLATFORM}};
    for (tw_query q = tw_step_query(step, &players_and_ball); tw_query_next(&q);) {
        const football_car *car = football_car_get(step->world, q.entity);
        *football_body_of(&q) = car ? starting_place(car, &random) : football_body_default();
        *football_motion_of(&q) = football_motion_default();
        tw_entity_set_parent(step->world, q.entity, 0);
        tw_entity_teleport(step->world, q.entity);
    }
}
