/* What the players, their views, owners and audiences add to a recording. */
#include "benchmarks.h"

static size_t count_bytes(void *total, const void *bytes, size_t size) {
    (void)bytes;
    *(uint64_t *)total += size;
    return size;
}

static void write_bare_tick(tw_recorder *recorder, const tw_replay *replay) {
    tw_error err;
    const tw_replay_tick *tick = tw_replay_current(replay);
    if (tick->jumped)
        require(tw_recorder_begin_world(recorder, tick->level, tick->level_size, &err), &err);
    for (uint32_t i = 0; i < tick->event_count; i++) {
        tw_event event = tick->events[i];
        event.audience = tw_to_systems();
        require(tw_recorder_add_event(recorder, &event, &err), &err);
    }

    tw_world *world = tw_replay_mirror(replay);
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));)
        tw_entity_set_owner(world, entity, 0);
    require(tw_recorder_write(recorder, world, tick->complete, &err), &err);
}

/* Beside the same ticks and events, recorded again without any of those. */
void measure_growth(const char *label, const char *recording) {
    tw_error err;
    tw_replay *replay;
    require(tw_replay_open(&(tw_replay_desc){.path = recording, .all_events = true}, &replay, &err),
            &err);
    const tw_replay_info *info = tw_replay_get_info(replay);

    uint64_t bare = 0;
    tw_recorder *recorder;
    const tw_recorder_desc desc = {.schema = info->schema,
                                   .tick_rate = info->tick_rate,
                                   .sink = {count_bytes, &bare},
                                   .wait_for_disk = true};
    require(tw_recorder_open(&desc, &recorder, &err), &err);
    while (tw_replay_step(replay, &err) == TW_OK) write_bare_tick(recorder, replay);
    require(tw_recorder_close(recorder, &err), &err);

    printf("growth: %s: %.1f bytes a tick, against %.1f: %+.1f%%\n", label,
           (double)info->size / (double)info->ticks, (double)bare / (double)info->ticks,
           100 * ((double)info->size / (double)bare - 1));
    tw_replay_close(replay);
}
