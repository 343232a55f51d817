/* Error smoothing. The predicted entities are drawn between their last two ticks, plus an error
 * offset that takes up each correction and then decays. The predicted world is never smoothed. */
#include "display/display.h"

#include "base/memory.h"
#include "ecs/apply.h"

#include <math.h>
#include <tickwire/platform.h>

enum { DEFAULT_SMOOTHING_MS = 100 };

static tw_smoothed_entity *find_among(const tw_display_state *display, uint32_t count,
                                      tw_entity entity) {
    uint32_t at = tw_seek_entity(display->smoothed, count, sizeof(tw_smoothed_entity), entity);
    return at < count && display->smoothed[at].entity == entity ? &display->smoothed[at] : NULL;
}

tw_entity tw_smoothing_displayed_id(const tw_display_state *display, tw_entity entity) {
    if (!tw_is_local(entity)) return entity;
    const tw_smoothed_entity *smoothed = find_among(display, display->smoothed_count, entity);
    return smoothed ? smoothed->shown : 0;
}

static void clear_offsets(tw_display_state *display, tw_smoothed_entity *smoothed) {
    tw_free(&display->layout->allocator, smoothed->offsets, display->layout->packing_count,
            sizeof(tw_value_diff));
    smoothed->offsets = NULL;
}

void tw_smoothing_clear(tw_display_state *display) {
    while (display->smoothed_count)
        clear_offsets(display, &display->smoothed[--display->smoothed_count]);
}

static bool is_smoothed(tw_sent_field sent) {
    return sent.field->flags & TW_PREDICTED && tw_field_interpolates(sent.field) &&
           !sent.counts_list;
}

/* ---- Corrections ---- */

/* Sets the offsets so that `after` is drawn just where `before` was. */
static void add_part_offsets(const tw_layout *layout, const tw_part *part, const uint32_t *before,
                             const uint32_t *after, tw_value_diff *offsets) {
    for (uint32_t i = 0; i < part->packing_count; i++) {
        tw_sent_field sent = tw_part_field(layout, part, i);
        tw_interpolated_value drawn, right;
        if (before && after && is_smoothed(sent) &&
            tw_field_unpack(layout, part, i, before, &drawn) &&
            tw_field_unpack(layout, part, i, after, &right)) {
            tw_field_add(sent.field, &drawn, offsets[i]);
            offsets[i] = tw_field_diff(sent.field, &right, &drawn);
        } else {
            offsets[i] = (tw_value_diff){{0}};
        }
    }
}

static uint32_t teleports_in(const tw_layout *layout, const uint32_t *row) {
    return tw_row_traits(layout, row).teleports;
}

static bool add_error_offsets(tw_display_state *display, tw_smoothed_entity *smoothed,
                              const uint32_t *before, const uint32_t *after) {
    const tw_layout *layout = display->layout;
    if (teleports_in(layout, before) != teleports_in(layout, after)) {
        clear_offsets(display, smoothed);
        return true;
    }

    if (!smoothed->offsets)
        smoothed->offsets =
            tw_alloc(&display->layout->allocator, layout->packing_count, sizeof(tw_value_diff));
    if (!smoothed->offsets) return false;

    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (part->any_flags & TW_PREDICTED)
            add_part_offsets(layout, part, tw_row_lanes(layout, before, part),
                             tw_row_lanes(layout, after, part),
                             smoothed->offsets + part->first_packing);
    }
    return true;
}

bool tw_smoothing_correct(tw_display_state *display, tw_predicted_frame *before,
                          tw_predicted_frame *after) {
    if (display->smoothed_count == 0) return true;
    if (!tw_predicted_frame_match(before, after, display->layout)) return false;

    bool ok = true;
    for (uint32_t i = 0; i < display->smoothed_count; i++) {
        tw_smoothed_entity *smoothed = &display->smoothed[i];
        const tw_predicted_entity *was = tw_predicted_frame_find(before, smoothed->entity);
        const tw_predicted_entity *is = was ? tw_predicted_frame_find(after, was->match) : NULL;
        if (!is) continue;

        smoothed->entity = is->entity;
        ok &= add_error_offsets(display, smoothed, tw_predicted_row(before, was),
                                tw_predicted_row(after, is));
    }
    tw_sort_by_entity(display->smoothed, display->smoothed_count, sizeof(tw_smoothed_entity));
    return ok;
}

/* ---- Predicted indices ---- */

/* A deeper chain of parents, or a cycle, is interpolated. */
enum { MAX_ANCESTORS = 64 };

/* A predicted entity with an ancestor that is not predicted is interpolated along with it. */
static bool is_shown_ahead(const tw_display_frame *frame, tw_entity entity) {
    const tw_world *predicted = frame->predicted;
    for (uint32_t i = 0; i <= MAX_ANCESTORS; i++) {
        entity = tw_entity_parent(predicted, entity);
        if (!tw_entity_exists(predicted, entity)) return !tw_entity_exists(frame->mirror, entity);
    }
    return false;
}

static uint32_t seek_index(const tw_display_state *display, uint32_t index) {
    return tw_seek_entity(display->indices, display->index_count, sizeof(tw_predicted_index),
                          tw_entity_make(index, 0));
}

const tw_predicted_index *tw_predicted_index_find(const tw_display_state *display, uint32_t index) {
    uint32_t at = seek_index(display, index);
    bool found = at < display->index_count && tw_entity_index(display->indices[at].entity) == index;
    return found ? &display->indices[at] : NULL;
}

static bool hold_index(tw_display_state *display, tw_entity entity) {
    uint32_t at = seek_index(display, tw_entity_index(entity));
    if (!tw_predicted_index_find(display, tw_entity_index(entity))) {
        if (!tw_reserve(&display->layout->allocator, &display->indices, &display->index_capacity,
                        display->index_count + 1, sizeof(tw_predicted_index)))
            return false;
        memmove(&display->indices[at + 1], &display->indices[at],
                (display->index_count++ - at) * sizeof(tw_predicted_index));
    }
    display->indices[at] = (tw_predicted_index){.entity = entity, .held = true};
    return true;
}

/* An entity that lives on unpredicted goes back to interpolation at once. */
static void release_indices(tw_display_state *display, const tw_display_frame *frame) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < display->index_count; i++) {
        tw_predicted_index index = display->indices[i];
        if (index.held ||
            (frame->shown.tick < index.until && !tw_entity_exists(frame->mirror, index.entity)))
            display->indices[kept++] = index;
    }
    display->index_count = kept;
}

static bool update_predicted_indices(tw_display_state *display, const tw_display_frame *frame) {
    const tw_predicted_frame *present = frame->present;
    for (uint32_t i = 0; i < display->index_count; i++) {
        if (display->indices[i].held) display->indices[i].until = frame->newest;
        display->indices[i].held = false;
    }

    /* These are predicted to have gone already, or have yet to be matched with their stand-ins. */
    const tw_predicted_frame *confirmed = frame->confirmed;
    for (uint32_t i = 0; i < confirmed->count; i++) {
        tw_entity entity = confirmed->entities[i].entity;
        if (!tw_predicted_frame_find(present, entity) && !hold_index(display, entity)) return false;
    }
    for (uint32_t i = 0; i < present->count; i++) {
        tw_entity entity = present->entities[i].entity;
        if (!tw_is_local(entity) && is_shown_ahead(frame, entity) && !hold_index(display, entity))
            return false;
    }

    release_indices(display, frame);
    return true;
}

/* ---- Who is drawn ---- */

static bool add_entity(tw_display_state *display, tw_entity entity) {
    if (!tw_reserve(&display->layout->allocator, &display->smoothed, &display->smoothed_capacity,
                    display->smoothed_count + 1, sizeof(tw_smoothed_entity)))
        return false;
    display->smoothed[display->smoothed_count++] =
        (tw_smoothed_entity){.entity = entity, .drawn = true};
    return true;
}

/* One that lives on unpredicted is left for interpolation to take over. */
static void retire(tw_display_state *display, tw_smoothed_entity *smoothed) {
    if (tw_is_local(smoothed->shown) ||
        tw_predicted_index_find(display, tw_entity_index(smoothed->shown)))
        tw_apply_despawn(display->world, smoothed->shown, TW_DESPAWN_DESTROYED);
    clear_offsets(display, smoothed);
}

static bool sync_entities(tw_display_state *display, const tw_display_frame *frame) {
    const tw_predicted_frame *present = frame->present;
    uint32_t sorted_count = display->smoothed_count;
    for (uint32_t i = 0; i < sorted_count; i++) display->smoothed[i].drawn = false;

    for (uint32_t i = 0; i < present->count; i++) {
        tw_entity entity = present->entities[i].entity;
        if (!is_shown_ahead(frame, entity)) continue;
        tw_smoothed_entity *smoothed = find_among(display, sorted_count, entity);
        if (smoothed)
            smoothed->drawn = true;
        else if (!add_entity(display, entity))
            return false;
    }

    bool added = display->smoothed_count > sorted_count;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < display->smoothed_count; i++) {
        if (display->smoothed[i].drawn)
            display->smoothed[kept++] = display->smoothed[i];
        else
            retire(display, &display->smoothed[i]);
    }
    display->smoothed_count = kept;
    if (added) tw_sort_by_entity(display->smoothed, kept, sizeof(tw_smoothed_entity));
    return true;
}

/* Gives each predicted spawn a local id that lasts through rollbacks. It is born with no notice,
 * so that observers see it with its components. */
static bool name_stand_ins(tw_display_state *display) {
    for (uint32_t i = 0; i < display->smoothed_count; i++) {
        tw_smoothed_entity *smoothed = &display->smoothed[i];
        if (!tw_is_local(smoothed->entity) || tw_entity_exists(display->world, smoothed->shown))
            continue;
        smoothed->shown = tw_apply_create(display->world);
        if (!smoothed->shown) return false;
    }
    return true;
}

/* ---- Drawing ---- */

/* A copy of the entity's row, with displayed ids in place of predicted ones. */
static const uint32_t *shown_row(tw_display_state *display, const tw_display_frame *frame,
                                 const tw_predicted_entity *item, tw_entity shown) {
    tw_buffer_clear(&display->row);
    tw_put_bytes(&display->row, tw_predicted_row(frame->present, item),
                 item->word_count * sizeof(uint32_t));
    if (display->row.failed) return NULL;

    uint32_t *row = (void *)display->row.data;
    row[TW_ROW_GENERATION] = tw_entity_generation(shown);
    tw_entity parent = tw_entity_parent(frame->predicted, item->entity);
    if (parent) tw_row_set_parent(display->layout, row, tw_smoothing_displayed_id(display, parent));
    return row;
}

static void smooth(const tw_layout *layout, const tw_part *part, tw_value_diff *offsets,
                   double fade, uint8_t *value) {
    for (uint32_t i = 0; i < part->packing_count; i++) {
        tw_sent_field sent = tw_part_field(layout, part, i);
        if (!is_smoothed(sent)) continue;
        offsets[i] = tw_value_diff_scale(offsets[i], fade);
        tw_field_add(sent.field, value + sent.field->offset, offsets[i]);
    }
}

/* Fields that are interpolated but not predicted only move when the server says so. They come from
 * the past, as any other entity's do. */
static void finish_values(tw_display_state *display, const tw_display_frame *frame,
                          tw_smoothed_entity *smoothed, tw_entity shown, double fade) {
    const tw_layout *layout = display->layout;
    tw_sample past = tw_display_sample(display, frame, tw_entity_index(shown));
    if (past.row && past.row[TW_ROW_GENERATION] != tw_entity_generation(shown)) past.row = NULL;

    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        void *value =
            part->any_flags & TW_INTERPOLATED ? tw_get(display->world, shown, part->id) : NULL;
        if (!value) continue;

        if (tw_row_lanes(layout, past.row, part))
            tw_sample_interpolate(layout, &past, part, TW_PREDICTED, value);
        if (smoothed->offsets)
            smooth(layout, part, smoothed->offsets + part->first_packing, fade, value);
    }
}

static void replace_stand_in(tw_display_state *display, tw_entity stand_in, tw_entity entity) {
    if (display->matched) display->matched(display->game, stand_in, entity);
    tw_apply_despawn(display->world, stand_in, TW_DESPAWN_DESTROYED);
}

static tw_result draw_entity(tw_display_state *display, tw_smoothed_entity *smoothed,
                             const tw_display_frame *frame, double fade, tw_error *err) {
    const tw_layout *layout = display->layout;
    tw_world *world = display->world;
    const tw_predicted_frame *present = frame->present;
    const tw_predicted_frame *previous = frame->previous;
    const tw_predicted_entity *item = tw_predicted_frame_find(present, smoothed->entity);
    const uint32_t *row = tw_predicted_row(present, item);
    const uint32_t *earlier =
        tw_predicted_row(previous, tw_predicted_frame_find(previous, smoothed->entity));
    if (earlier && teleports_in(layout, earlier) != teleports_in(layout, row))
        clear_offsets(display, smoothed);

    tw_entity shown = tw_is_local(smoothed->entity) ? smoothed->shown : smoothed->entity;
    tw_sample sample = tw_sample_make(layout, row, earlier, 1 - frame->predicted_fraction);
    sample.row = shown_row(display, frame, item, shown);
    if (!sample.row) return tw_no_memory(err);

    tw_result result = tw_sample_apply(world, layout, tw_entity_index(shown), &sample, err);
    if (result != TW_OK) return result;
    if (tw_entity_set_owner(world, shown, item->owned ? display->player : 0) != TW_OK)
        return tw_no_memory(err);
    finish_values(display, frame, smoothed, shown, fade);

    if (smoothed->shown && smoothed->shown != shown)
        replace_stand_in(display, smoothed->shown, shown);
    smoothed->shown = shown;
    return TW_OK;
}

tw_result tw_smoothing_draw(tw_display_state *display, const tw_display_frame *frame,
                            tw_error *err) {
    if (!update_predicted_indices(display, frame) || !sync_entities(display, frame) ||
        !name_stand_ins(display))
        return tw_no_memory(err);

    uint32_t smoothing_ms = display->options.smoothing_ms;
    double elapsed_ms = (double)(frame->now_ns - display->drawn_ns) / TW_MILLISECOND;
    double fade = exp(-elapsed_ms / (smoothing_ms ? smoothing_ms : DEFAULT_SMOOTHING_MS));

    tw_result result = TW_OK;
    for (uint32_t i = 0; result == TW_OK && i < display->smoothed_count; i++)
        result = draw_entity(display, &display->smoothed[i], frame, fade, err);
    return result;
}
