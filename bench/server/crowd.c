/* Everybody connects at once, and later gathers in one spot. */
#include "scenario.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUDGET = 64000 };

/* Puts every player's fighter within a few steps of one spot, and keeps it alive there. */
static void gather_players(scenario *game) {
    const float middle = 6400;
    tw_query q = tw_query_begin(game->world, &(tw_query_desc){.all = {ARENA_PROFILE}});
    while (tw_query_next(&q)) {
        const arena_profile *profile = arena_profile_of(&q);
        arena_transform *transform = arena_transform_get(game->world, profile->body);
        arena_health *health = arena_health_get(game->world, profile->body);
        if (profile->npc || !transform) continue;

        transform->at = (tw_vec2){middle + tw_random_between(&game->random, 0, 64),
                                  middle + tw_random_between(&game->random, 0, 64)};
        if (health) health->hp = health->full;
    }
}

static void teleport_players(scenario *game) {
    gather_players(game);
    tw_query q = tw_query_begin(game->world, &(tw_query_desc){.all = {ARENA_PROFILE}});
    while (tw_query_next(&q)) {
        const arena_profile *profile = arena_profile_of(&q);
        if (!profile->npc && arena_transform_has(game->world, profile->body))
            must(tw_entity_teleport(game->world, profile->body), NULL);
    }
}

static uint64_t bytes_sent(const scenario *game, uint32_t bot_number) {
    tw_player_stats stats = {0};
    tw_player player = tw_client_player(game->bots[bot_number].client);
    tw_server_get_player_stats(game->server, player, &stats);
    return stats.wire_bytes_sent;
}

static void time_one_spot(const options *chosen, scenario *game, const timing *ordinary) {
    tw_server_stats before = tw_server_get_stats(game->server);
    game->longest_tick_ns = 0;
    timing best = {0};
    for (uint32_t round = 0; round < chosen->rounds; round++) scenario_round(game, &best);
    tw_server_stats after = tw_server_get_stats(game->server);

    print_phases(&best);
    printf("  whole tick %.2f ms: %.2f times the ordinary one; the longest, %.1f ms\n",
           milliseconds(best.total), (double)best.total / (double)ordinary->total,
           milliseconds(game->longest_tick_ns));
    print_traffic(&before, &after);
}

static void time_under_budget(const options *chosen, scenario *game, const timing *ordinary) {
    printf("and with a budget of %d bytes a second\n", BUDGET);
    must(tw_server_set_budget(game->server, 0, BUDGET, NULL), NULL);
    uint32_t clients = game->desc.clients;
    uint64_t *sent = allocate(clients, sizeof *sent);
    for (uint32_t i = 0; i < clients; i++) sent[i] = bytes_sent(game, i);
    time_one_spot(chosen, game, ordinary);

    uint64_t most = 0;
    for (uint32_t i = 0; i < clients; i++) most = TW_MAX(most, bytes_sent(game, i) - sent[i]);
    free(sent);
    printf("  the most that a client got is %.1f%% of its budget; %u are still connected\n",
           100.0 * (double)most * TICK_RATE / BUDGET / (chosen->rounds * ROUND_TICKS),
           tw_server_get_stats(game->server).players);
}

static void time_crowd_on(const options *chosen, bool enet) {
    uint32_t clients = chosen->clients ? chosen->clients : USUAL_CLIENTS;
    printf("%u clients spread out, %s\n", clients, enet ? "over ENet" : "in memory");
    scenario *game = scenario_start(
        (scenario_desc){.clients = clients, .fighters = USUAL_FIGHTERS, .enet = enet});
    printf("  connecting at once: all play after %u ticks, the longest of them %.1f ms\n",
           game->ticks_to_join, milliseconds(game->longest_tick_ns));
    timing ordinary = {0};
    for (uint32_t round = 0; round < chosen->rounds; round++) scenario_round(game, &ordinary);
    print_phases(&ordinary);
    printf("  the ordinary tick is %.2f ms\n", milliseconds(ordinary.total));

    printf("in one spot, with a max_view of %u\n", chosen->max_view);
    tw_server_set_max_view(game->server, chosen->max_view);
    teleport_players(game);
    game->before_tick = gather_players;
    time_one_spot(chosen, game, &ordinary);
    time_under_budget(chosen, game, &ordinary);
    scenario_stop(game);
}

void time_crowd(const options *chosen) {
    if (strcmp(chosen->network, "enet") != 0) time_crowd_on(chosen, false);
    if (strcmp(chosen->network, "memory") != 0) time_crowd_on(chosen, true);
}
