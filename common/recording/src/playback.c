/* Snapshot interpolation for a recording. A playback keeps its replay at the first recorded tick
 * after the displayed time, and holds the replay's frames of that tick and of the one before. */
#include <tickwire/playback.h>

#include "base/memory.h"
#include "ecs/save.h"
#include "ecs/tick.h"
#include "replay_state.h"
#include "replication/capture.h"
#include "replication/sample.h"

#include <math.h>

struct tw_playback {
    tw_allocator allocator;
    tw_replay *replay;
    const tw_layout *layout;
    tw_world *displayed;

    /* Frames of an older schema cannot be sampled, so the migrated mirror is captured instead. */
    tw_layout *game_layout;
    tw_history *history;
    tw_capture *capture;

    const tw_frame *before; /* NULL until something is shown, and after a failure */
    const tw_frame *after;  /* NULL at the end */
    bool jumps;             /* `after` does not follow on from `before` */
    double tick;
};

static tw_result start_capture(tw_playback *playback, const tw_schema *schema, tw_error *err) {
    const tw_allocator *allocator = &playback->allocator;
    tw_result result = tw_layout_create(schema, allocator, &playback->game_layout, err);
    playback->layout = playback->game_layout;
    const tw_history_desc history = {.layout = playback->layout, .allocator = *allocator};
    if (result == TW_OK) result = tw_history_create(&history, &playback->history, err);
    if (result != TW_OK) return result;
    return tw_capture_create(playback->history, NULL, allocator, &playback->capture, err);
}

tw_result tw_playback_create(tw_replay *replay, const tw_allocator *allocator, tw_playback **out,
                             tw_error *err) {
    *out = NULL;
    tw_playback *playback = tw_alloc(allocator, 1, sizeof *playback);
    if (!playback) return tw_no_memory(err);
    if (allocator) playback->allocator = *allocator;
    playback->replay = replay;

    const tw_mirror *mirror = &replay->mirror;
    playback->layout = mirror->layout;
    const tw_world_desc world = {.schema = tw_world_schema(mirror->world),
                                 .mirror = true,
                                 .allocator = playback->allocator,
                                 .logger = tw_world_describe(mirror->world)->logger};
    tw_result result = tw_world_create(&world, &playback->displayed, err);
    if (result == TW_OK && mirror->migration) result = start_capture(playback, world.schema, err);

    if (result == TW_OK)
        *out = playback;
    else
        tw_playback_destroy(playback);
    return result;
}

static void release_frames(tw_playback *playback) {
    tw_frame_release(playback->before);
    tw_frame_release(playback->after);
    playback->before = playback->after = NULL;
}

void tw_playback_destroy(tw_playback *playback) {
    if (!playback) return;
    if (playback->displayed && !tw_world_check_idle(playback->displayed, "destroy a playback"))
        return;

    release_frames(playback);
    tw_world_destroy(playback->displayed);
    tw_capture_destroy(playback->capture);
    tw_history_destroy(playback->history);
    tw_layout_destroy(playback->game_layout);
    tw_allocator allocator = playback->allocator;
    tw_free(&allocator, playback, 1, sizeof *playback);
}

tw_world *tw_playback_displayed(const tw_playback *playback) {
    return playback->displayed;
}

/* Retains a frame of the tick that the replay is at. */
static tw_result hold_frame(tw_playback *playback, const tw_frame **out, tw_error *err) {
    const tw_mirror *mirror = &playback->replay->mirror;
    if (!playback->capture) {
        *out = tw_frame_retain(mirror->shown);
        return TW_OK;
    }
    tw_result result = tw_capture_world(playback->capture, mirror->world, err);
    if (result == TW_OK) *out = tw_frame_retain(tw_history_newest(playback->history));
    return result;
}

static tw_result read_ahead(tw_playback *playback, tw_error *err) {
    tw_result result = tw_replay_step(playback->replay, err);
    if (result != TW_OK) return result == TW_ERR_CLOSED ? TW_OK : result;

    playback->jumps = tw_replay_current(playback->replay)->jumped;
    return hold_frame(playback, &playback->after, err);
}

static tw_result post_events(tw_playback *playback, tw_error *err) {
    const tw_replay_tick *reached = tw_replay_current(playback->replay);
    for (uint32_t i = 0; i < reached->event_count; i++)
        if (tw_event_post(playback->displayed, &reached->events[i]) == TW_ERR_MEMORY)
            return tw_no_memory(err);
    return TW_OK;
}

/* Playing from the start is a step, which keeps the first tick's events. */
static tw_result seek(tw_playback *playback, tw_tick tick, tw_error *err) {
    tw_replay *replay = playback->replay;
    release_frames(playback);

    bool is_fresh = !tw_replay_current(replay);
    tw_result result = is_fresh ? tw_replay_step(replay, err) : TW_OK;
    if (result != TW_OK) return result;

    bool starts = is_fresh && tick <= tw_replay_current(replay)->tick;
    result = starts ? post_events(playback, err) : tw_replay_seek(replay, tick, err);
    if (result == TW_OK) result = hold_frame(playback, &playback->before, err);
    return result == TW_OK ? read_ahead(playback, err) : result;
}

/* The displayed time has reached the replay's tick. */
static tw_result pass_tick(tw_playback *playback, tw_error *err) {
    tw_result result = post_events(playback, err);
    if (result != TW_OK) return result;

    tw_frame_release(playback->before);
    playback->before = playback->after;
    playback->after = NULL;
    return read_ahead(playback, err);
}

static tw_result show_entities(tw_playback *playback, tw_error *err) {
    tw_world *world = playback->displayed;
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));) {
        uint32_t index = tw_entity_index(entity);
        if (index < TW_LOCAL_INDEX && !tw_frame_row(playback->before, index))
            tw_apply_absence(world, index, false);
    }

    const tw_frame *after = playback->jumps ? NULL : playback->after;
    tw_tick from = tw_frame_tick(playback->before);
    double since = fmax(playback->tick - (double)from, 0);
    double share = after ? since / (double)(tw_frame_tick(after) - from) : 0;
    tw_world_set_tick(world, from);

    tw_result result = TW_OK;
    for (tw_frame_diff all = {.to = playback->before}; !result && tw_frame_diff_next(&all);) {
        const uint32_t *next = tw_frame_row(after, all.index);
        tw_sample sample = tw_sample_make(playback->layout, all.after, next, share);
        result = tw_sample_apply(world, playback->layout, all.index, &sample, err);
    }
    return result;
}

tw_result tw_playback_show(tw_playback *playback, double tick, tw_error *err) {
    const char *action = "move a playback";
    tw_result result = tw_world_require_idle(playback->displayed, action, err);
    if (result == TW_OK)
        result = tw_world_require_idle(tw_replay_mirror(playback->replay), action, err);
    if (result != TW_OK) return result;

    tick = fmin(fmax(tick, 0), (double)INT64_MAX);
    double ticks_on = tick - playback->tick;
    bool follows = playback->before && ticks_on >= 0 &&
                   ticks_on <= tw_replay_get_info(playback->replay)->tick_rate;
    playback->tick = tick;

    tw_world_begin_tick(playback->displayed);
    result = follows ? TW_OK : seek(playback, (tw_tick)tick, err);
    while (result == TW_OK && playback->after && tw_frame_tick(playback->after) <= (tw_tick)tick)
        result = pass_tick(playback, err);
    if (result == TW_OK) result = show_entities(playback, err);
    tw_world_end_tick(playback->displayed);

    if (result != TW_OK) {
        release_frames(playback);
        return result;
    }
    return playback->after ? TW_OK : tw_fail(err, TW_ERR_CLOSED, "the recording has ended");
}
