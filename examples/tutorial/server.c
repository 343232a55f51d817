/* The server: who gets a body, and who gets the coin. */
#include "walk.h"

#include <tickwire/ops.h>

static void greet(const tw_step *step) {
    for (uint32_t i = 0; i < tw_player_count(step->world); i++) {
        const tw_player_info *player = tw_player_at(step->world, i);
        if (player->left) {
            tw_query q = tw_step_query(step, &(tw_query_desc){.owner = player->id});
            while (tw_query_next(&q)) tw_entity_destroy(step->world, q.entity);
        } else if (player->joined) {
            tw_entity body = tw_entity_create(step->world);
            tw_entity_set_owner(step->world, body, player->id);
            coins_place_set(step->world, body, coins_place_default());
            coins_purse_set(step->world, body, coins_purse_default());
        }
    }
}

static void collect(const tw_step *step) {
    tw_entity coin = tw_entity_find(step->world, "coin");
    tw_vec2 *coin_at = &coins_place_get(step->world, coin)->at;
    uint64_t *dice = &coins_coin_get(step->world, coin)->dice;

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {COINS_PLACE, COINS_PURSE}});
    while (tw_query_next(&q)) {
        if (tw_vec2_length(tw_vec2_sub(coins_place_of(&q)->at, *coin_at)) > 1) continue;
        coins_purse_of(&q)->coins++;
        coin_at->x = tw_random_between(dice, 0, FIELD_SIZE);
        coin_at->y = tw_random_between(dice, 0, FIELD_SIZE);
        tw_entity_teleport(step->world, coin); /* or clients would show it gliding there */
    }
}

static tw_result start(tw_match *match, tw_error *err) {
    if (!match->loaded) {
        tw_entity coin = tw_entity_create(match->world);
        tw_entity_set_name(match->world, coin, "coin");
        coins_place_set(match->world, coin, (coins_place){.at = {3, 3}});
        coins_coin_set(match->world, coin, (coins_coin){.dice = 1});
    }
    const tw_system_desc systems[] = {
        {.name = "greet", .run = greet}, walk_system, {.name = "collect", .run = collect}, {0}};
    return tw_schedule_add_all(match->schedule, systems, err);
}

int main(int argc, char **argv) {
    tw_ops_desc desc = {.program = "coins-server", .schema = &coins_schema, .start = start};
    return tw_ops_main(&desc, argc, argv);
}
