/* bench-server: a whole server tick, with up to a thousand clients. */
#include "benchmarks.h"

#include <tickwire/platform.h>
#include <tickwire/settings.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CLIENTS = 4000 };

void must(tw_result result, const tw_error *err) {
    if (result == TW_OK) return;
    fprintf(stderr, "bench-server: %s\n", err ? err->message : "out of memory");
    exit(TW_EXIT_FAILED);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    must(memory ? TW_OK : TW_ERR_MEMORY, NULL);
    return memory;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(const options *chosen);
    } parts[] = {{"tick", time_ticks},
                 {"scaling", time_scaling},
                 {"resting", time_resting},
                 {"threads", time_threads},
                 {"crowd", time_crowd}};

    const char *part = "all";
    options chosen = {.rounds = 8, .max_view = 256, .network = "both"};
    const tw_setting list[] = {
        {"part", "NAME", "all, tick, scaling, resting, threads or crowd", .text = &part,
         .choices = "all|tick|scaling|resting|threads|crowd"},
        {"clients", "N", "one number of clients; 0 is 64, 256 and 1,000", .u32 = &chosen.clients,
         .max = MAX_CLIENTS},
        {"network", "NAME", "for the tick, threads and the crowd: both, memory or enet",
         .text = &chosen.network, .choices = "both|memory|enet"},
        {"send-rate", "HZ", "for the tick; 0 is 60", .u32 = &chosen.send_rate, .max = 60},
        {"threads", "N", "for the tick, by the wall clock; 0 is one, by its processor time",
         .u32 = &chosen.threads, .max = 256},
        {"max-view", "N", "for the crowd; 0 is no limit", .u32 = &chosen.max_view},
        {"rounds", "N", "of 24 ticks; the best counts", .u32 = &chosen.rounds, .min = 1,
         .max = 10000},
        {0},
    };
    tw_settings *settings;
    tw_settings_desc desc = {.program = "bench-server",
                             .summary = "Times arena's server, phase by phase, beside bare ENet.",
                             .example = "bench-server --part tick --clients 1000",
                             .settings = list};
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;

    /* Two sockets for each client, and one for each of the floor's. */
    tw_raise_descriptor_limit(3 * MAX_CLIENTS + 100);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (strcmp(part, "all") == 0 || strcmp(part, parts[i].name) == 0) parts[i].run(&chosen);
    tw_settings_destroy(settings);
    return TW_EXIT_DONE;
}
