#include "display/display.h"

#include "base/memory.h"
#include "ecs/tick.h"

#include <math.h>
#include <tickwire/platform.h>

void tw_display_init(tw_display_state *display, const tw_allocator *allocator,
                     const tw_display *options, const tw_prediction *prediction) {
    display->options = *options;
    if (!options->smoothing_ms) display->options.smoothing_ms = TW_DEFAULT_SMOOTHING_MS;
    display->matched = prediction->matched;
    display->game = prediction->game;
    display->allocator = display->lanes.allocator = allocator;
    display->server_events.values.allocator = display->predicted_events.values.allocator =
        allocator;
}

tw_result tw_display_start(tw_display_state *display, tw_player player, uint32_t tick_rate,
                           tw_error *err) {
    display->player = player;
    display->tick_rate = tick_rate;
    return tw_scene_create(display->layout, display->world, tick_rate,
                           display->options.smoothing_ms, &display->scene, err);
}

void tw_display_free(tw_display_state *display) {
    const tw_allocator *allocator = display->allocator;
    tw_scene_destroy(display->scene);
    tw_world_destroy(display->world);
    tw_free(allocator, display->stand_ins.items, display->stand_ins.capacity, sizeof(tw_stand_in));
    tw_free(allocator, display->spare_stand_ins.items, display->spare_stand_ins.capacity,
            sizeof(tw_stand_in));
    tw_free(allocator, display->samples, display->sample_capacity, sizeof *display->samples);
    tw_display_events_free(&display->server_events);
    tw_display_events_free(&display->predicted_events);
    tw_buffer_free(&display->lanes);
}

void tw_display_restart(tw_display_state *display) {
    tw_display_force_events(display);
    display->stand_ins.count = 0;
    if (display->scene) tw_scene_clear(display->scene);
}

/* ---- The receiver as a source of keyframes ---- */

typedef struct history {
    const tw_receiver *receiver;
    tw_player player;
} history;

static tw_keyframe keyframe_of(const history *from, const tw_entity_state *state) {
    return (tw_keyframe){state->tick, state->row, state->written, state->owned ? from->player : 0,
                         state->left_view};
}

static bool next_index(void *user, uint32_t *index) {
    return tw_receiver_next_index(((const history *)user)->receiver, index);
}

static bool at_or_before(void *user, uint32_t index, tw_tick tick, tw_keyframe *out) {
    tw_entity_state state;
    if (!tw_receiver_at_or_before(((const history *)user)->receiver, index, tick, &state))
        return false;
    *out = keyframe_of(user, &state);
    return true;
}

static bool after(void *user, uint32_t index, tw_tick tick, tw_keyframe *out) {
    tw_entity_state state;
    if (!tw_receiver_after(((const history *)user)->receiver, index, tick, &state)) return false;
    *out = keyframe_of(user, &state);
    return true;
}

/* ---- A frame ---- */

static tw_result draw_entities(tw_display_state *display, const tw_display_frame *frame,
                               tw_error *err) {
    double seconds = (double)(frame->now_ns - TW_MIN(display->drawn_ns, frame->now_ns)) / TW_SECOND;
    history source = {frame->receiver, display->player};
    tw_scene_frame scene = {
        .source = {&source, next_index, at_or_before, after},
        .shown = frame->shown,
        .idle_ticks = frame->paused ? seconds * display->tick_rate : 0,
        .newest = frame->newest,
        .decay = exp(-1000 * seconds / display->options.smoothing_ms),
    };
    if (frame->present && !tw_display_sample_prediction(display, frame, &scene))
        return tw_no_memory(err);

    tw_result result = tw_scene_draw(display->scene, &scene, err);
    if (frame->present) tw_display_finish_stand_ins(display);
    return result;
}

/* A frame is a tick to the displayed world: it clears the events and calls the observers. */
tw_result tw_display_update(tw_display_state *display, const tw_display_frame *frame,
                            tw_error *err) {
    if (!display->wanted || !display->world) return TW_OK;

    tw_world_begin_tick(display->world);
    tw_world_set_tick(display->world, frame->shown.tick);
    tw_result result = frame->receiver ? draw_entities(display, frame, err) : TW_OK;
    if (result == TW_OK && !tw_display_post_events(display, frame)) result = tw_no_memory(err);
    tw_world_end_tick(display->world);

    display->drawn_ns = frame->now_ns;
    return result;
}
