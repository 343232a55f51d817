/* The client: it heads for the coin, and draws the field in the terminal. */
#include "walk.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>

#include <stdio.h>
#include <stdlib.h>

/* A real game would read its keys here. */
static coins_controls steer(const tw_world *world, tw_entity me) {
    const coins_place *mine = coins_place_get(world, me);
    tw_query coin = tw_query_begin(world, &(tw_query_desc){.all = {COINS_PLACE, COINS_COIN}});
    if (!mine || !tw_query_next(&coin)) return coins_controls_default();
    return (coins_controls){tw_vec2_normalize(tw_vec2_sub(coins_place_of(&coin)->at, mine->at))};
}

static void draw(const tw_world *world, tw_entity me) {
    fprintf(stderr, "\033[2J"); /* clears the terminal */
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {COINS_PLACE}});
    while (tw_query_next(&q)) {
        tw_vec2 at = coins_place_of(&q)->at;
        const char *look = q.entity == me ? "@" : coins_coin_has(world, q.entity) ? "$" : "&";
        fprintf(stderr, "\033[%d;%dH%s\n", 1 + (int)at.y, 1 + (int)(2 * at.x), look);
    }
}

static void play(tw_client *client, tw_error *err) {
    const tw_world *world = tw_client_displayed(client);
    uint32_t coins = 0;
    while (tw_client_update(client, tw_now_ns(), err) == TW_OK) {
        tw_entity me = tw_player_entity(world, tw_client_player(client), COINS_PURSE);
        if (me) coins = coins_purse_get(world, me)->coins;

        coins_controls controls = steer(world, me);
        tw_client_set_input(client, COINS_CONTROLS, &controls);
        if (me && tw_stderr_is_terminal()) draw(world, me);
        tw_sleep_until(tw_now_ns() + TW_SECOND / 60);
    }
    tw_prediction_stats stats = tw_client_get_prediction_stats(client);
    printf("%u coins, %llu ticks predicted, %llu corrections\n", (unsigned)coins,
           (unsigned long long)stats.ticks_predicted, (unsigned long long)stats.corrections);
}

/* coins-client [HOST[:PORT] [ADDED_LATENCY_MS]] */
int main(int argc, char **argv) {
    tw_enet_desc server = {.address = argc > 1 ? argv[1] : "127.0.0.1"};
    tw_network_desc link = {.conditions.latency_ms = argc > 2 ? strtod(argv[2], NULL) : 0};
    tw_client_desc desc = {.schema = &coins_schema};
    tw_client *client = NULL;
    tw_error err;

    tw_result result = tw_schedule_create(NULL, &desc.prediction.schedule, &err);
    if (result == TW_OK) result = tw_schedule_add(desc.prediction.schedule, &walk_system, &err);
    if (result == TW_OK) result = tw_enet_connect(&server, &desc.transport, &err);
    if (result == TW_OK) result = tw_transport_worsen(&desc.transport, &link, &err);
    if (result == TW_OK) result = tw_client_create(&desc, &client, &err);
    if (result == TW_OK) play(client, &err);

    bool finished = client && tw_client_ending(client)->reason == TW_REASON_SHUTDOWN;
    if (!finished) fprintf(stderr, "coins-client: %s\n", err.message);
    tw_client_destroy(client);
    tw_transport_destroy(desc.transport);
    tw_schedule_destroy(desc.prediction.schedule);
    return finished ? EXIT_SUCCESS : EXIT_FAILURE;
}
