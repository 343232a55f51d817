/* Seeks in a long recording and in a short one, of the same kind of match. */
#include "benchmarks.h"

#include <tickwire/math.h>

#include <stdlib.h>
#include <string.h>

/* Few, so that finding a chunk is not hidden behind decoding it. */
enum { MOVERS = 8, SEEKS = 200 };

static const char schema_text[] = "component At { i32 x  i32 y }";

typedef struct seek_costs {
    uint64_t open_ns, seek_ns;
    size_t bytes;
} seek_costs;

static void record_wandering(const char *path, tw_tick ticks) {
    tw_error err;
    tw_schema *schema;
    tw_world *world;
    tw_recorder *recorder;
    require(tw_schema_parse(schema_text, strlen(schema_text), "seek", NULL, &schema, &err), &err);
    require(tw_world_create(&(tw_world_desc){.schema = schema}, &world, &err), &err);
    const tw_recorder_desc desc = {
        .schema = schema, .path = path, .overwrite = true, .wait_for_disk = true};
    require(tw_recorder_open(&desc, &recorder, &err), &err);

    const tw_type_id at = 1;
    for (int i = 0; i < MOVERS; i++) tw_set(world, tw_entity_create(world), at, NULL);

    uint64_t random = 1;
    for (tw_tick tick = 0; tick < ticks; tick++) {
        for (tw_query query = tw_query_begin(world, &(tw_query_desc){.all = {at}});
             tw_query_next(&query);) {
            int32_t *axes = tw_query_get(&query, at);
            for (int i = 0; i < 2; i++) axes[i] += (int32_t)tw_random_below(&random, 9) - 4;
        }
        tw_world_set_tick(world, tick);
        require(tw_recorder_write(recorder, world, true, &err), &err);
    }

    require(tw_recorder_close(recorder, &err), &err);
    tw_world_destroy(world);
    tw_schema_destroy(schema);
}

static void seek_about(const char *path, seek_costs *best) {
    tw_error err;
    tw_replay *replay;
    tw_quota counter = {.limit = SIZE_MAX};
    uint64_t start_ns = tw_thread_cpu_ns();
    const tw_replay_desc desc = {.path = path, .allocator = tw_quota_allocator(&counter)};
    require(tw_replay_open(&desc, &replay, &err), &err);
    uint64_t opened_ns = tw_thread_cpu_ns();

    uint64_t random = 2;
    for (int i = 0; i < SEEKS; i++) {
        tw_tick tick = tw_random_next(&random) % tw_replay_get_info(replay)->ticks;
        require(tw_replay_seek(replay, tick, &err), &err);
        best->bytes = TW_MAX(best->bytes, counter.used);
    }

    uint64_t seek_ns = (tw_thread_cpu_ns() - opened_ns) / SEEKS;
    best->seek_ns = TW_MIN(best->seek_ns, seek_ns);
    best->open_ns = TW_MIN(best->open_ns, opened_ns - start_ns);
    tw_replay_close(replay);
}

void measure_seeks(double hours, const char *scratch) {
    char short_path[256];
    snprintf(short_path, sizeof short_path, "%s-short", scratch);
    record_wandering(short_path, 60 * TICK_RATE);
    record_wandering(scratch, (tw_tick)(hours * 3600 * TICK_RATE));

    seek_costs minute = {UINT64_MAX, UINT64_MAX, 0};
    seek_costs longer = minute;
    for (int round = 0; round < ROUNDS; round++) {
        seek_about(short_path, &minute);
        seek_about(scratch, &longer);
    }
    remove(short_path);

    printf("seek: %.1f us in %g hours, %.1f us in a minute: %.2f times\n",
           (double)longer.seek_ns / 1e3, hours, (double)minute.seek_ns / 1e3,
           (double)longer.seek_ns / (double)minute.seek_ns);
    printf("seek: opening takes %.0f us against %.0f us; memory is %zu KiB against %zu KiB\n",
           (double)longer.open_ns / 1e3, (double)minute.open_ns / 1e3, longer.bytes >> 10,
           minute.bytes >> 10);
}
