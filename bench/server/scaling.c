/* How the cost follows clients, entities and threads. */
#include "scenario.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

typedef struct outcome {
    timing best;
    size_t bytes;
} outcome;

static void compare(const options *chosen, const scenario_desc descs[2], outcome outcomes[2]) {
    scenario *games[2] = {scenario_start(descs[0]), scenario_start(descs[1])};
    outcomes[0] = outcomes[1] = (outcome){0};
    for (uint32_t round = 0; round < chosen->rounds; round++)
        for (int i = 0; i < 2; i++) scenario_round(games[i], &outcomes[i].best);
    for (int i = 0; i < 2; i++) {
        outcomes[i].bytes = games[i]->server_heap.bytes;
        scenario_stop(games[i]);
    }
}

static void print_growth(const outcome found[2]) {
    printf("  %.2f to %.2f ms, %.2f times; %.1f to %.1f MiB, %.2f times\n",
           milliseconds(found[0].best.total), milliseconds(found[1].best.total),
           (double)found[1].best.total / (double)found[0].best.total,
           (double)found[0].bytes / (1 << 20), (double)found[1].bytes / (1 << 20),
           (double)found[1].bytes / (double)found[0].bytes);
}

/* Interest's upkeep of the whole world is in its phase too, so this errs on the high side. */
static void print_time_for_each_client(const outcome found[2], uint32_t clients) {
    double us[2];
    for (int i = 0; i < 2; i++) {
        const uint64_t *phases = found[i].best.phases;
        uint64_t ns = found[i].best.total - phases[TW_PHASE_SYSTEMS] - phases[TW_PHASE_CAPTURE];
        us[i] = (double)ns / 1000 / clients;
    }
    printf("  for each client, all but systems and capture: %.1f to %.1f us, %.2f times\n", us[0],
           us[1], us[1] / us[0]);
}

void time_scaling(const options *chosen) {
    uint32_t clients = chosen->clients ? chosen->clients : USUAL_CLIENTS;
    uint32_t few = TW_MAX(clients / 10, 1);
    outcome found[2];

    printf("%u and %u clients, %d fighters\n", few, clients, USUAL_FIGHTERS);
    compare(chosen,
            (scenario_desc[]){{.clients = few, .fighters = USUAL_FIGHTERS},
                              {.clients = clients, .fighters = USUAL_FIGHTERS}},
            found);
    print_growth(found);

    /* Arena's largest map holds 65,536 at this density. */
    enum { SMALL = 6000, LARGE = 10 * SMALL };
    printf("%d and %d fighters at the same density, %u clients\n", SMALL, LARGE, few);
    compare(
        chosen,
        (scenario_desc[]){{.clients = few, .fighters = SMALL}, {.clients = few, .fighters = LARGE}},
        found);
    print_growth(found);
    printf("  encoding alone: %.2f times\n", (double)found[1].best.phases[TW_PHASE_ENCODE] /
                                                 (double)found[0].best.phases[TW_PHASE_ENCODE]);

    /* A fighter is two entities, and there are pickups besides. */
    enum { SCENERY = 9 * 21000 };
    printf("the same views, and with scenery ten times the entities, %u clients\n", clients);
    compare(chosen,
            (scenario_desc[]){{.clients = clients, .fighters = USUAL_FIGHTERS},
                              {.clients = clients, .fighters = USUAL_FIGHTERS, .scenery = SCENERY}},
            found);
    print_time_for_each_client(found, clients);
}

static void compare_threads(const options *chosen, bool enet) {
    uint32_t clients = chosen->clients ? chosen->clients : USUAL_CLIENTS;
    printf("%u clients on one and two threads, %s, by the wall clock\n", clients,
           enet ? "over ENet" : "in memory");
    scenario_desc descs[2];
    for (uint32_t i = 0; i < 2; i++)
        descs[i] = (scenario_desc){
            .clients = clients, .fighters = USUAL_FIGHTERS, .enet = enet, .threads = i + 1};
    outcome found[2];
    compare(chosen, descs, found);

    const timing *one = &found[0].best;
    const timing *two = &found[1].best;
    for (tw_phase phase = 0; tw_phase_name(phase); phase++)
        if (phase != TW_PHASE_RECORD)
            printf("  %-10s %6.2f %6.2f ms\n", tw_phase_name(phase),
                   milliseconds(one->phases[phase]), milliseconds(two->phases[phase]));
    printf("  %-10s %6.2f %6.2f ms: %.2f times as fast\n", "whole tick", milliseconds(one->total),
           milliseconds(two->total), (double)one->total / (double)two->total);
}

void time_threads(const options *chosen) {
    if (strcmp(chosen->network, "enet") != 0) compare_threads(chosen, false);
    if (strcmp(chosen->network, "memory") != 0) compare_threads(chosen, true);
}
