#include "display/display.h"

#include "base/memory.h"
#include "ecs/tick.h"
#include "replication/apply.h"

#include <math.h>

void tw_display_init(tw_display_state *display, const tw_allocator *allocator,
                     const tw_display *options, const tw_prediction *prediction) {
    display->options = *options;
    display->matched = prediction->matched;
    display->game = prediction->game;
    display->row.allocator = display->lanes.allocator = allocator;
    display->server_events.allocator = display->predicted_events.allocator = allocator;
}

void tw_display_free(tw_display_state *display) {
    const tw_allocator *allocator = display->row.allocator;
    tw_smoothing_clear(display);
    tw_world_destroy(display->world);
    tw_free(allocator, display->smoothed, display->smoothed_capacity, sizeof(tw_smoothed_entity));
    tw_free(allocator, display->indices, display->index_capacity, sizeof(tw_predicted_index));
    tw_buffer_free(&display->row);
    tw_buffer_free(&display->server_events);
    tw_buffer_free(&display->predicted_events);
    tw_buffer_free(&display->lanes);
}

void tw_display_restart(tw_display_state *display) {
    tw_smoothing_clear(display);
    display->index_count = 0;
    tw_buffer_clear(&display->server_events);
    tw_buffer_clear(&display->predicted_events);
    tw_world_clear(display->world);
}

/* An entity goes on as it was going, for a limited time. If snapshots keep coming, it has
 * probably stopped, so it then eases back to where it was last seen. */
static tw_sample extrapolate(const tw_display_state *display, const tw_display_frame *frame,
                             uint32_t index, const tw_entity_state *last, double ticks_since) {
    double limit = frame->extrapolation;
    double ticks = fmin(ticks_since, 2 * limit - ticks_since);

    tw_entity_state earlier;
    if (ticks <= 0 || last->tick == 0 ||
        !tw_receiver_at_or_before(frame->receiver, index, last->tick - 1, &earlier))
        return (tw_sample){.row = last->row};
    return tw_sample_make(display->layout, last->row, earlier.row,
                          -ticks / (double)(last->tick - earlier.tick));
}

/* Also gives the state at or before the shown time, which is zeroed if there is none. */
static tw_sample sample_index(const tw_display_state *display, const tw_display_frame *frame,
                              uint32_t index, tw_entity_state *before) {
    tw_instant shown = frame->shown;
    *before = (tw_entity_state){0};
    if (!tw_receiver_at_or_before(frame->receiver, index, shown.tick, before) || !before->row)
        return (tw_sample){0};

    tw_entity_state after;
    double ticks_since = tw_instant_since(shown, before->tick);
    if (!tw_receiver_after(frame->receiver, index, shown.tick, &after))
        return extrapolate(display, frame, index, before, ticks_since);
    return tw_sample_make(display->layout, before->row, after.row,
                          ticks_since / (double)(after.tick - before->tick));
}

tw_sample tw_display_sample(const tw_display_state *display, const tw_display_frame *frame,
                            uint32_t index) {
    tw_entity_state before;
    return sample_index(display, frame, index, &before);
}

static tw_result interpolate_index(tw_display_state *display, const tw_display_frame *frame,
                                   uint32_t index, tw_error *err) {
    tw_world *world = display->world;
    tw_entity_state seen;
    tw_sample sample = sample_index(display, frame, index, &seen);
    tw_entity entity = sample.row ? tw_row_entity(sample.row, index) : 0;

    const tw_predicted_index *predicted = tw_predicted_index_find(display, index);
    if (predicted && tw_entity_exists(world, predicted->entity)) return TW_OK;
    if (!entity || (predicted && predicted->entity == entity)) {
        tw_apply_absence(world, index, seen.left_view);
        return TW_OK;
    }

    tw_result result = tw_sample_apply(world, display->layout, index, &sample, err);
    if (result == TW_OK && tw_entity_set_owner(world, entity, seen.owned ? display->player : 0))
        return tw_no_memory(err);
    return result;
}

/* Visits the receiver's indices and the display's together: after a stall, the receiver has
 * forgotten some that are still displayed. */
static tw_result interpolate_all(tw_display_state *display, const tw_display_frame *frame,
                                 tw_error *err) {
    tw_result result = TW_OK;
    for (uint32_t from = 0; result == TW_OK;) {
        uint32_t index = from;
        if (!tw_receiver_next_index(frame->receiver, &index)) index = TW_LOCAL_INDEX;
        tw_entity displayed =
            tw_entity_next(display->world, from ? tw_entity_make(from - 1, 1) : 0);
        if (displayed) index = TW_MIN(index, tw_entity_index(displayed));
        if (index >= TW_LOCAL_INDEX) break;

        result = interpolate_index(display, frame, index, err);
        from = index + 1;
    }
    return result;
}

/* A frame is a tick to the displayed world: it clears the events and calls the observers. */
tw_result tw_display_update(tw_display_state *display, const tw_display_frame *frame,
                            tw_error *err) {
    if (!display->wanted || !display->world) return TW_OK;

    tw_result result = TW_OK;
    tw_world_begin_tick(display->world);
    tw_world_set_tick(display->world, frame->shown.tick);
    if (frame->present) result = tw_smoothing_draw(display, frame, err);
    if (result == TW_OK && frame->receiver) result = interpolate_all(display, frame, err);
    if (result == TW_OK && (frame->receiver || frame->ended) &&
        !tw_display_post_events(display, frame->newest,
                                frame->ended ? UINT64_MAX : frame->shown.tick))
        result = tw_no_memory(err);
    tw_world_end_tick(display->world);

    display->drawn_ns = frame->now_ns;
    return result;
}
