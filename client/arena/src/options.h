/* What the command line asks of arena-client. */
#ifndef ARENA_OPTIONS_H
#define ARENA_OPTIONS_H

#include <tickwire/client.h>

typedef struct client_options {
    const char *address;
    const char *name;
    tw_credentials credentials;
    tw_ticket ticket; /* of a player who comes back */
    tw_conditions conditions;
    uint64_t ticks; /* to stay for; 0 is to the end */
    uint64_t seed;

    bool headless, light;
    uint32_t bots;

    const char *record_path, *report_path, *replay_path, *replay_as, *prefab_path;
    uint32_t recorded_bots;
    bool force;
} client_options;

#endif
