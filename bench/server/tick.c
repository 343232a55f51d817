/* The whole tick by phase, beside the floor. */
#include "floor.h"
#include "scenario.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void print_timing(const timing *best, uint64_t floor_ns) {
    print_phases(best);
    printf("  whole tick %.2f ms, floor %.2f ms: %.2f times the floor\n", milliseconds(best->total),
           milliseconds(floor_ns), (double)best->total / (double)floor_ns);
}

static void print_memory(const scenario *game, uint32_t allocating_ticks, uint32_t ticks) {
    size_t bytes = game->server_heap.bytes;
    printf("  memory: server %.1f MiB, of which %.0f KiB for each client; a full client %.2f MiB; "
           "%u of %u ticks allocated\n",
           (double)bytes / (1 << 20),
           (double)(bytes - game->bytes_before_clients) / 1024 / game->desc.clients,
           (double)game->client_heap.bytes / (1 << 20), allocating_ticks, ticks);
}

static void time_tick(const options *chosen, uint32_t clients, bool enet) {
    printf("%u clients, %d fighters, %s\n", clients, USUAL_FIGHTERS,
           enet ? "over ENet" : "in memory");
    if (chosen->send_rate)
        printf("  at a send rate of %u, beside the floor for %d\n", chosen->send_rate, TICK_RATE);
    if (chosen->threads)
        printf("  on %u threads by the wall clock, beside the floor on one\n", chosen->threads);
    scenario *game = scenario_start((scenario_desc){.clients = clients,
                                                    .fighters = USUAL_FIGHTERS,
                                                    .enet = enet,
                                                    .threads = chosen->threads,
                                                    .send_rate = chosen->send_rate});
    bare_server *bare = floor_start(clients);

    tw_server_stats before = tw_server_get_stats(game->server);
    game->allocating_ticks = 0;
    timing best = {0};
    uint64_t floor_ns = UINT64_MAX;
    workload mean = {0};
    for (uint32_t round = 0; round < chosen->rounds; round++) {
        uint64_t floor_now = floor_round(bare);
        floor_ns = TW_MIN(floor_ns, floor_now);
        scenario_round(game, &best);

        workload now = scenario_workload(game);
        mean.fighters_visible += now.fighters_visible / chosen->rounds;
        mean.share_moved += now.share_moved / chosen->rounds;
        mean.mean_ack_delay += now.mean_ack_delay / chosen->rounds;
    }
    tw_server_stats after = tw_server_get_stats(game->server);

    print_timing(&best, floor_ns);
    printf("  %.0f fighters visible, %.1f%% moved, acknowledged %.1f ticks late\n",
           mean.fighters_visible, 100 * mean.share_moved, mean.mean_ack_delay);
    print_traffic(&before, &after);
    print_memory(game, game->allocating_ticks, (uint32_t)(after.ticks - before.ticks));
    floor_stop(bare);
    scenario_stop(game);
}

void time_ticks(const options *chosen) {
    static const uint32_t usual[] = {64, 256, USUAL_CLIENTS};
    for (size_t i = 0; i < (chosen->clients ? 1 : TW_COUNT(usual)); i++) {
        uint32_t clients = chosen->clients ? chosen->clients : usual[i];
        if (strcmp(chosen->network, "enet") != 0) time_tick(chosen, clients, false);
        if (strcmp(chosen->network, "memory") != 0) time_tick(chosen, clients, true);
    }
}
