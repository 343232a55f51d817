/* How things come and go: seats, ships, waves of enemies, expiry, and the edge of the screen. */
#include "rules.h"

void start_match(tw_world *world, const rules *game) {
    for (uint32_t i = 0; i < tw_prefabs_count(game->prefabs); i++) {
        const tw_prefab *prefab = tw_prefabs_at(game->prefabs, i);
        if (tw_prefab_has(prefab, SHOOTER_SEAT)) tw_spawn(world, prefab);
        if (tw_prefab_has(prefab, SHOOTER_SPAWNER)) {
            shooter_spawner *spawner = shooter_spawner_get(world, tw_spawn(world, prefab));
            if (spawner) spawner->dice += i; /* so that no two throw alike */
        }
    }
}

static tw_entity spawn(const tw_step *step, const char *prefab) {
    const rules *game = step->game;
    return tw_spawn(step->world, tw_prefabs_find(game->prefabs, prefab));
}

tw_entity spawn_at(const tw_step *step, const char *prefab, tw_vec2 at) {
    tw_entity entity = spawn(step, prefab);
    shooter_place_set(step->world, entity, (shooter_place){at});
    return entity;
}

static void take_seat(tw_world *world, tw_player player) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {SHOOTER_SEAT}});
    while (tw_query_next(&q)) {
        shooter_seat *seat = shooter_seat_of(&q);
        if (seat->taken) continue;
        seat->taken = true;
        seat->score = 0;
        tw_entity_set_owner(world, q.entity, player);
        return;
    }
}

static void give_up_seat(tw_world *world, tw_player player) {
    tw_query q = tw_query_begin(world, &(tw_query_desc){.owner = player});
    while (tw_query_next(&q)) {
        shooter_seat *seat = shooter_seat_get(world, q.entity);
        if (seat) {
            seat->taken = false;
            tw_entity_set_owner(world, q.entity, 0);
        } else {
            tw_entity_destroy(world, q.entity);
        }
    }
}

/* The roster is in the order of ids, so one who leaves frees the seat before a newcomer asks. */
void seat_players(const tw_step *step) {
    for (uint32_t i = 0; i < tw_player_count(step->world); i++) {
        const tw_player_info *player = tw_player_at(step->world, i);
        if (player->joined) take_seat(step->world, player->id);
        if (player->left) give_up_seat(step->world, player->id);
    }
}

void launch_ships(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_SEAT}});
    while (tw_query_next(&q)) {
        shooter_seat *seat = shooter_seat_of(&q);
        tw_player player = tw_entity_owner(step->world, q.entity);
        if (!seat->taken || tw_player_entity(step->world, player, SHOOTER_SHIP)) continue;

        seat->wait -= step->dt;
        if (seat->wait > 0) continue;
        seat->wait = seat->respawn_seconds;
        tw_entity_set_owner(step->world, spawn(step, seat->ship), player);
    }
}

void run_spawners(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_SPAWNER}});
    while (tw_query_next(&q)) {
        shooter_spawner *spawner = shooter_spawner_of(&q);
        spawner->wait -= step->dt;
        if (spawner->wait > 0) continue;

        spawner->wait += spawner->every;
        float x = tw_random_between(&spawner->dice, MARGIN, WIDTH - MARGIN);
        spawn_at(step, spawner->prefab, tw_vec2_make(x, -MARGIN));
    }
}

void expire(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_LIFETIME}});
    while (tw_query_next(&q)) {
        if (shooter_lifetime_of(&q)->ticks-- <= 1) tw_entity_destroy(step->world, q.entity);
    }
}

void remove_off_screen(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {SHOOTER_PLACE, SHOOTER_PASSING}});
    while (tw_query_next(&q)) {
        tw_vec2 at = shooter_place_of(&q)->at;
        if (at.x < -MARGIN || at.x > WIDTH + MARGIN || at.y < -MARGIN || at.y > HEIGHT + MARGIN) {
            tw_entity_destroy(step->world, q.entity);
        }
    }
}
