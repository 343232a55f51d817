/* Snapshot interpolation for a recording: a client's scene, drawn from a replay's frames. */
#include <tickwire/playback.h>

#include "ecs/save.h"
#include "ecs/tick.h"
#include "lookahead.h"
#include "replay_state.h"
#include "replication/capture.h"

#include <math.h>

enum { MAX_LOOKAHEAD_TICKS = 256 };

/* An event that has been read ahead. Its value follows it. */
typedef struct waiting_event {
    tw_event event;
    tw_tick stored_with;
    uint32_t size;
    bool is_own; /* of the player whose view it is, who is ahead of the others */
} waiting_event;

struct tw_playback {
    tw_allocator allocator;
    tw_replay *replay;
    tw_layout *layout;
    tw_world *displayed;
    tw_scene *scene;

    /* Frames of an older schema cannot be drawn, so the migrated mirror is captured instead. */
    tw_history *history;
    tw_capture *capture;

    tw_lookahead held; /* empty until something is shown, and after a failure */
    tw_buffer events;
    double tick;

    bool has_world, has_posted;
    tw_replay_tick current;
    tw_buffer level;
};

static tw_result start(tw_playback *playback, tw_error *err) {
    const tw_allocator *allocator = &playback->allocator;
    const tw_mirror *mirror = &playback->replay->mirror;
    const tw_world_desc world = {.schema = tw_world_schema(mirror->world),
                                 .mirror = true,
                                 .allocator = *allocator,
                                 .logger = tw_world_describe(mirror->world)->logger};
    tw_result result = tw_world_create(&world, &playback->displayed, err);
    if (result == TW_OK) result = tw_layout_create(world.schema, allocator, &playback->layout, err);
    if (result == TW_OK)
        result = tw_scene_create(playback->layout, playback->displayed,
                                 playback->replay->info.tick_rate, 0, &playback->scene, err);
    if (result != TW_OK || !mirror->migration) return result;

    const tw_history_desc history = {.layout = playback->layout, .allocator = *allocator};
    result = tw_history_create(&history, &playback->history, err);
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
    playback->held.left.allocator = playback->events.allocator = playback->level.allocator =
        &playback->allocator;

    tw_result result = start(playback, err);
    if (result == TW_OK)
        *out = playback;
    else
        tw_playback_destroy(playback);
    return result;
}

void tw_playback_destroy(tw_playback *playback) {
    if (!playback) return;
    if (playback->displayed && !tw_world_check_idle(playback->displayed, "destroy a playback"))
        return;

    tw_lookahead_free(&playback->held);
    tw_buffer_free(&playback->events);
    tw_buffer_free(&playback->level);
    tw_scene_destroy(playback->scene);
    tw_world_destroy(playback->displayed);
    tw_capture_destroy(playback->capture);
    tw_history_destroy(playback->history);
    tw_layout_destroy(playback->layout);
    tw_allocator allocator = playback->allocator;
    tw_free(&allocator, playback, 1, sizeof *playback);
}

tw_world *tw_playback_displayed(const tw_playback *playback) {
    return playback->displayed;
}

const tw_replay_tick *tw_playback_current(const tw_playback *playback) {
    return playback->held.count > 0 ? &playback->current : NULL;
}

/* ---- Events ---- */

static bool is_own(const tw_replay *replay, const tw_type *type, const tw_event *event) {
    if (!replay->player) return false;
    if (event->audience.reach == TW_REACH_PLAYER) return true;

    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        tw_entity named = 0;
        if (field->kind == TW_KIND_ENTITY)
            memcpy(&named, (const char *)event->value + field->offset, sizeof named);
        if (named && tw_entity_owner(replay->mirror.world, named) == replay->player) return true;
    }
    return false;
}

static bool queue_events(tw_playback *playback, const tw_replay_tick *tick) {
    for (uint32_t i = 0; i < tick->event_count; i++) {
        const tw_event *event = &tick->events[i];
        const tw_type *type = tw_schema_type(playback->layout->schema, event->type);
        const waiting_event waiting = {*event, tick->tick, type->size,
                                       is_own(playback->replay, type, event)};
        tw_put_bytes(&playback->events, &waiting, sizeof waiting);
        tw_put_bytes(&playback->events, event->value, type->size);
    }
    return !playback->events.failed;
}

/* The tick at which the entities of others are on display. */
static double others_tick(const tw_playback *playback, double tick) {
    const tw_replay_tick *shown = &playback->held.ticks[0].info;
    for (uint32_t i = 0; i < shown->player_count; i++)
        if (shown->players[i].id == playback->replay->player)
            return tick - ((double)shown->tick - shown->players[i].shown_tick);
    return tick;
}

/* Takes out the events that were stored with the displayed tick or before and are of `until` or
 * before, and posts them unless it is to `discard` them. */
static tw_result release_events(tw_playback *playback, double until, bool discard, tw_error *err) {
    tw_buffer *events = &playback->events;
    size_t kept = 0;
    for (size_t at = 0, size; at < events->size; at += size) {
        waiting_event waiting;
        memcpy(&waiting, events->data + at, sizeof waiting);
        waiting.event.value = events->data + at + sizeof waiting;
        size = sizeof waiting + waiting.size;

        if (waiting.stored_with > playback->held.ticks[0].info.tick ||
            (!waiting.is_own && (double)waiting.event.tick > until)) {
            memmove(events->data + kept, events->data + at, size);
            kept += size;
        } else if (!discard) {
            if (tw_event_post(playback->displayed, &waiting.event) == TW_ERR_MEMORY)
                return tw_no_memory(err);
            playback->has_posted = true;
        }
    }
    events->size = kept;
    return TW_OK;
}

/* ---- Ticks ---- */

/* Holds the tick that the replay is at. */
static tw_result hold_tick(tw_playback *playback, tw_error *err) {
    const tw_replay *replay = playback->replay;
    const tw_frame *frame = replay->mirror.shown;
    if (playback->capture) {
        tw_result result = tw_capture_world(playback->capture, replay->mirror.world, err);
        if (result != TW_OK) return result;
        frame = tw_history_newest(playback->history);
    }
    bool held = tw_lookahead_push(&playback->held, frame, &replay->current, replay->mirror.notes) &&
                queue_events(playback, &replay->current);
    return held ? TW_OK : tw_no_memory(err);
}

/* Empties the displayed world if the first held tick is of another. The replay is still in that. */
static tw_result enter_world(tw_playback *playback, tw_error *err) {
    const tw_replay_tick *entered = &playback->replay->current;
    if (playback->has_world && playback->current.world == playback->held.ticks[0].info.world)
        return TW_OK;

    tw_buffer_clear(&playback->level);
    if (entered->level) tw_put_bytes(&playback->level, entered->level, entered->level_size);
    if (playback->level.failed) return tw_no_memory(err);

    if (playback->has_world) tw_scene_clear(playback->scene);
    playback->has_world = playback->current.jumped = true;
    playback->current.world = entered->world;
    return TW_OK;
}

static tw_result read_ahead(tw_playback *playback, tw_tick tick, tw_error *err) {
    uint32_t most_ticks = TW_MIN(playback->replay->info.tick_rate, MAX_LOOKAHEAD_TICKS);
    tw_result result = TW_OK;
    while (result == TW_OK && tw_lookahead_wants_more(&playback->held, tick, most_ticks)) {
        result = tw_replay_step(playback->replay, err);
        if (result == TW_OK) result = hold_tick(playback, err);
    }
    return result == TW_ERR_CLOSED ? TW_OK : result;
}

/* Playing from the start is a step, which keeps the first tick's events. */
static tw_result seek(tw_playback *playback, tw_tick tick, tw_error *err) {
    tw_replay *replay = playback->replay;
    tw_lookahead_clear(&playback->held);
    tw_buffer_clear(&playback->events);

    bool is_fresh = !tw_replay_current(replay);
    tw_result result = is_fresh ? tw_replay_step(replay, err) : TW_OK;
    if (result == TW_OK && !(is_fresh && tick <= replay->current.tick))
        result = tw_replay_seek(replay, tick, err);
    if (result == TW_OK) result = hold_tick(playback, err);
    return result == TW_OK ? enter_world(playback, err) : result;
}

/* Makes the last recorded tick at or before `tick` the first that is held. But the last events of a
 * world get a frame in that world, where the entities that they name are. */
static tw_result pass_ticks(tw_playback *playback, tw_tick tick, bool discard, tw_error *err) {
    tw_lookahead *held = &playback->held;
    for (;;) {
        tw_result result = read_ahead(playback, tick, err);
        if (result != TW_OK || held->count == 1 || held->ticks[1].info.tick > tick) return result;

        if (held->ticks[1].info.world != held->ticks[0].info.world) {
            result = release_events(playback, INFINITY, discard, err);
            if (result != TW_OK || playback->has_posted) return result;
        }
        result = tw_lookahead_pop(held) ? enter_world(playback, err) : tw_no_memory(err);
        if (result != TW_OK) return result;
    }
}

static tw_result draw(tw_playback *playback, double tick, tw_error *err) {
    tw_lookahead *held = &playback->held;
    tw_replay_tick *current = &playback->current;
    bool jumped = current->jumped;
    *current = held->ticks[0].info;
    current->jumped = jumped;
    current->level = playback->level.size > 0 ? playback->level.data : NULL;
    current->level_size = playback->level.size;
    tw_world_set_tick(playback->displayed, current->tick);

    tw_scene_frame frame = {.source = tw_lookahead_source(held), .shown.tick = current->tick};
    bool goes_on = held->count > 1 && held->ticks[1].info.world == current->world;
    if (goes_on && (tw_tick)tick >= current->tick)
        frame.shown = (tw_instant){(tw_tick)tick, tick - floor(tick)};
    return tw_scene_draw(playback->scene, &frame, err);
}

static tw_result move(tw_playback *playback, double tick, tw_error *err) {
    const tw_lookahead *held = &playback->held;
    double ticks_on = tick - playback->tick;
    bool follows = held->count > 0 && ticks_on >= 0 && ticks_on <= playback->replay->info.tick_rate;
    bool is_held = held->count > 0 && (tw_tick)tick >= held->ticks[0].info.tick &&
                   (tw_tick)tick <= held->ticks[held->count - 1].info.tick;
    playback->tick = tick;
    playback->has_posted = false;
    playback->current.jumped = !follows;
    if (!follows) tw_scene_cut(playback->scene);

    tw_result result = follows || is_held ? TW_OK : seek(playback, (tw_tick)tick, err);
    bool discard = !follows && is_held;
    if (result == TW_OK) result = pass_ticks(playback, (tw_tick)tick, discard, err);
    if (result == TW_OK) result = draw(playback, tick, err);
    if (result != TW_OK) return result;

    double until = others_tick(playback, fmax(tick, (double)playback->current.tick));
    return release_events(playback, held->count == 1 || discard ? INFINITY : until, discard, err);
}

tw_result tw_playback_show(tw_playback *playback, double tick, tw_error *err) {
    const char *action = "move a playback";
    tw_result result = tw_world_require_idle(playback->displayed, action, err);
    if (result == TW_OK)
        result = tw_world_require_idle(tw_replay_mirror(playback->replay), action, err);
    if (result != TW_OK) return result;

    tw_world_begin_tick(playback->displayed);
    result = move(playback, fmin(fmax(tick, 0), (double)INT64_MAX), err);
    tw_world_end_tick(playback->displayed);

    if (result != TW_OK) {
        tw_lookahead_clear(&playback->held);
        return result;
    }
    return playback->held.count > 1 ? TW_OK
                                    : tw_fail(err, TW_ERR_CLOSED, "the recording has ended");
}
