/* What the benchmark codebook: a match, as the list of updates that one client would be sent. */
#ifndef BENCH_SCENE_H
#define BENCH_SCENE_H

#include "replication/frame.h"

#include "proto/delta.h"
#include <tickwire/replay.h>

typedef struct update {
    tw_delta record;
    uint32_t index, skip;
    bool ends_tick;
} update;

typedef struct match {
    tw_schema *schema; /* of a made-up match */
    tw_replay *replay; /* of a recorded one */
    tw_layout *layout;
    tw_history *history;
    update *updates;
    uint32_t count, capacity;
} match;

/* Bodies of 12 lanes that wander, with delays from 2 to 15 ticks. */
void scene_of_movers(match *scene);
/* A recording's first ticks, with a delay of 3. */
void scene_of_recording(match *scene, const char *path);
void scene_free(match *scene);

_Noreturn void give_up(const char *why);
/* Gives up unless `result` is TW_OK. */
void require(tw_result result, const tw_error *err);

#endif
