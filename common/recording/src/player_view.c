#include "player_view.h"

#include "base/memory.h"
#include "proto/row.h"
#include "replication/sample.h"

enum { MAX_DELAY_SECONDS = 2 };
/* Each names one entity of an index. MARK_AHEAD is the last that was not shown in the past. */
enum { MARK_OWNED, MARK_LEFT, MARK_AHEAD, MARKS };

tw_result tw_player_view_start(tw_player_view *view, const tw_layout *layout, uint32_t tick_rate,
                               const tw_replay_desc *desc, tw_error *err) {
    const tw_allocator *allocator = &layout->allocator;
    *view = (tw_player_view){.layout = layout,
                             .player = desc->player,
                             .hide_owner_only = desc->hide_owner_only,
                             .marks = {.allocator = allocator, .width = MARKS}};
    if (view->player)
        view->max_delay =
            (uint32_t)TW_MIN((uint64_t)tick_rate * MAX_DELAY_SECONDS, TW_MAX_SHOWN_DELAY);
    tw_entity_notes_init(&view->notes, allocator);

    for (uint32_t i = 0; i < layout->schema->type_count; i++)
        view->value_size = TW_MAX(view->value_size, layout->schema->types[i].size);
    view->value = tw_alloc(allocator, 1, view->value_size);
    view->row = tw_alloc(allocator, layout->max_row_words, sizeof *view->row);
    if (!view->value || !view->row) return tw_no_memory(err);

    tw_history_desc history = {.layout = layout, .allocator = *allocator};
    tw_result result = tw_history_create(&history, &view->shown, err);
    history.ticks = view->max_delay + 1;
    return result == TW_OK ? tw_history_create(&history, &view->sent, err) : result;
}

void tw_player_view_free(tw_player_view *view) {
    if (!view->layout) return;
    const tw_allocator *allocator = &view->layout->allocator;
    tw_history_destroy(view->sent);
    tw_history_destroy(view->shown);
    tw_paged_free(&view->marks);
    tw_entity_notes_free(&view->notes);
    tw_free(allocator, view->row, view->layout->max_row_words, sizeof *view->row);
    tw_free(allocator, view->value, 1, view->value_size);
}

static bool is_marked(const tw_player_view *view, int mark, uint32_t index, const uint32_t *row) {
    const uint64_t *marks = tw_paged_find(&view->marks, index);
    return row && marks && marks[mark] == tw_row_entity(row, index);
}

static bool set_mark(tw_player_view *view, int mark, uint32_t index, const uint32_t *row, bool on) {
    if (is_marked(view, mark, index, row) == on) return true;
    uint64_t *marks = tw_paged_words(&view->marks, index);
    if (marks) marks[mark] = on ? tw_row_entity(row, index) : 0;
    return marks != NULL;
}

static bool is_ahead(const tw_player_view *view, uint32_t index, const uint32_t *row) {
    if (!row || is_marked(view, MARK_OWNED, index, row)) return row != NULL;
    for (uint32_t i = 1; i < view->layout->component_count; i++)
        if (view->layout->parts[i].any_flags & TW_PREDICTED_BY_ALL && tw_row_has(row, i))
            return true;
    return false;
}

/* ---- What was sent ---- */

/* The attributes of the data that the player was not sent, of an entity of `owner`. */
static uint32_t hidden_flags(const tw_player_view *view, const tw_annotation_reader *annotations,
                             const tw_roster_entry *self, tw_player owner, tw_tick tick) {
    if (view->hide_owner_only) return TW_PRIVATE_FLAGS;
    if (self->is_recorder || owner == self->id) return 0;

    const tw_roster_entry *other =
        self->team ? tw_annotations_find(annotations, owner, tick) : NULL;
    return other && other->team == self->team ? TW_OWNER_ONLY : TW_PRIVATE_FLAGS;
}

static tw_result send_row(tw_player_view *view, const tw_annotation_reader *annotations,
                          const tw_roster_entry *self, const tw_frame_diff *at, tw_error *err) {
    const uint32_t *row = at->after;
    if (view->player && !(self && tw_annotations_sees(annotations, self, at->index))) {
        const uint32_t *sent = tw_history_row(view->sent, at->index);
        if (!sent) return TW_OK;
        bool lives = tw_row_entity(sent, at->index) == tw_row_entity(row, at->index);
        if (!set_mark(view, MARK_LEFT, at->index, sent, lives)) return tw_no_memory(err);
        return tw_history_remove(view->sent, at->index, err);
    }

    tw_player owner = tw_sparse_get(&annotations->notes.owners, at->index, 0);
    if (!set_mark(view, MARK_OWNED, at->index, row, owner && owner == view->player) ||
        (is_ahead(view, at->index, row) && !set_mark(view, MARK_AHEAD, at->index, row, true)))
        return tw_no_memory(err);
    uint32_t hidden = hidden_flags(view, annotations, self, owner, tw_frame_tick(at->to));
    tw_row_redact(view->layout, row, hidden, view->row);
    return tw_history_put(view->sent, at->index, view->row, tw_row_words(view->layout, view->row),
                          err);
}

tw_result tw_player_view_add(tw_player_view *view, const tw_frame *frame,
                             const tw_annotation_reader *annotations, bool follows, tw_error *err) {
    tw_tick tick = tw_frame_tick(frame);
    tw_result result = TW_OK;
    if (!follows || !view->has_sent) {
        tw_history_forget(view->sent);
        tw_paged_free(&view->marks);
        result = tw_history_remove_all(view->sent, err);
        view->first_sent = tick;
        view->has_sent = true;
    }

    for (tw_frame_diff all = {.to = tw_history_newest(view->sent)};
         result == TW_OK && tw_frame_diff_next(&all);) {
        const uint32_t *row = tw_frame_row(frame, all.index);
        if (row && tw_row_entity(row, all.index) == tw_row_entity(all.after, all.index)) continue;
        bool left = tw_sparse_get(&annotations->notes.left_view, all.index, 1) == 0;
        result = set_mark(view, MARK_LEFT, all.index, all.after, left)
                     ? tw_history_remove(view->sent, all.index, err)
                     : tw_no_memory(err);
    }

    const tw_roster_entry *self = tw_annotations_find(annotations, view->player, tick);
    for (tw_frame_diff all = {.to = frame}; result == TW_OK && tw_frame_diff_next(&all);)
        result = send_row(view, annotations, self, &all, err);

    view->shown_tick =
        self ? tw_annotations_player(annotations, self, tick).shown_tick : (double)tick;
    return result == TW_OK ? tw_history_commit(view->sent, tick, err) : result;
}

static bool holds(const tw_frame *frame, tw_entity entity) {
    const uint32_t *row = tw_frame_row(frame, tw_entity_index(entity));
    return row && tw_row_entity(row, tw_entity_index(entity)) == entity;
}

/* A rocket's viewers get its blast, though it is gone in the same tick. */
bool tw_player_view_has(const tw_player_view *view, const tw_frame *frame, tw_entity entity) {
    tw_tick tick = tw_frame_tick(frame);
    if (holds(frame, entity)) return holds(tw_history_newest(view->sent), entity);
    return tick > view->first_sent && holds(tw_history_at(view->sent, tick - 1), entity);
}

/* ---- What was shown ---- */

typedef struct shown_past {
    const tw_frame *before, *after;
    double alpha;
} shown_past;

static shown_past find_past(const tw_player_view *view) {
    const tw_frame *now = tw_history_newest(view->sent);
    tw_tick tick = tw_frame_tick(now);
    double delay = TW_MIN((double)tick - view->shown_tick,
                          (double)TW_MIN(view->max_delay, tick - view->first_sent));
    tw_tick whole = delay > 0 ? (tw_tick)delay + ((double)(tw_tick)delay < delay) : 0;

    shown_past past = {.before = tw_history_at(view->sent, tick - whole)};
    if (!past.before) return (shown_past){.before = now};
    past.after = tw_history_after(view->sent, past.before);
    tw_tick from = tw_frame_tick(past.before);
    if (past.after)
        past.alpha = ((double)(tick - from) - delay) / (double)(tw_frame_tick(past.after) - from);
    return past;
}

/* A later entity has been shown in its place, so it has had its time. */
static bool is_replaced(const tw_player_view *view, uint32_t index, const uint32_t *row) {
    const uint64_t *marks = tw_paged_find(&view->marks, index);
    return row && marks && tw_entity_generation(marks[MARK_AHEAD]) > row[TW_ROW_GENERATION];
}

/* Writes into the view's row those parts of the sample that interpolate and lack `except`. */
static void interpolate(tw_player_view *view, const tw_sample *sample, uint32_t except) {
    const tw_layout *layout = view->layout;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if ((part->any_flags & (TW_INTERPOLATED | except)) != TW_INTERPOLATED ||
            !tw_row_has(sample->row, i) || !tw_row_has(view->row, i))
            continue;
        tw_part_unpack(layout, part, tw_row_lanes(layout, sample->row, part), view->value);
        tw_sample_interpolate(layout, sample, part, 0, view->value);
        tw_part_pack(layout, part, view->value, view->row + tw_part_offset(layout, view->row, i),
                     NULL);
    }
}

/* The row that was shown at an index, or NULL. */
static const uint32_t *shown_row(tw_player_view *view, const shown_past *past, uint32_t index) {
    const uint32_t *now = tw_frame_row(tw_history_newest(view->sent), index);
    const uint32_t *then = tw_frame_row(past->before, index);
    bool ahead = is_ahead(view, index, now);
    if (!ahead && (is_ahead(view, index, then) || is_replaced(view, index, then))) return NULL;
    const uint32_t *row = ahead ? now : then;
    if (!row || !then || tw_row_entity(then, index) != tw_row_entity(row, index)) return row;

    const tw_layout *layout = view->layout;
    tw_sample sample = tw_sample_make(layout, then, tw_frame_row(past->after, index), past->alpha);
    if (ahead ? !tw_sample_make(layout, then, now, 1).other : !sample.other) return row;
    memcpy(view->row, row, tw_stored_row_words(row) * sizeof *row);
    interpolate(view, &sample, ahead ? TW_PREDICTED : 0);
    return view->row;
}

static tw_result show_index(tw_player_view *view, const shown_past *past, uint32_t index,
                            tw_error *err) {
    const uint32_t *row = shown_row(view, past, index);
    if (!row)
        return tw_history_row(view->shown, index) ? tw_history_remove(view->shown, index, err)
                                                  : TW_OK;
    return tw_history_put(view->shown, index, row, tw_row_words(view->layout, row), err);
}

static bool take_notes(tw_player_view *view, const tw_frame *previous,
                       const tw_entity_notes *recorded) {
    tw_entity_notes *notes = &view->notes;
    const tw_frame *frame = tw_history_newest(view->shown);
    tw_buffer_clear(&notes->owners);
    tw_buffer_clear(&notes->left_view);

    for (tw_frame_diff all = {.to = frame}; !view->hide_owner_only && tw_frame_diff_next(&all);)
        if (is_marked(view, MARK_OWNED, all.index, all.after))
            tw_sparse_add(&notes->owners, all.index, view->player);
    for (tw_frame_diff diff = {.from = previous, .to = frame}; tw_frame_diff_next(&diff);)
        if (!diff.after && is_marked(view, MARK_LEFT, diff.index, diff.before))
            tw_sparse_add(&notes->left_view, diff.index, 0);
    return tw_sparse_copy(&notes->stale, &recorded->stale) && !notes->owners.failed &&
           !notes->left_view.failed;
}

tw_result tw_player_view_show(tw_player_view *view, const tw_entity_notes *recorded,
                              tw_error *err) {
    const tw_frame *now = tw_history_newest(view->sent);
    const tw_frame *previous = tw_history_newest(view->shown);
    const shown_past past = find_past(view);

    /* Each index that has a row in one of these, once. */
    const tw_frame *const frames[] = {now, past.before, previous};
    tw_result result = TW_OK;
    for (size_t i = 0; i < TW_COUNT(frames); i++) {
        for (tw_frame_diff all = {.to = frames[i]}; result == TW_OK && tw_frame_diff_next(&all);) {
            bool done = (i > 0 && tw_frame_row(frames[0], all.index)) ||
                        (i > 1 && tw_frame_row(frames[1], all.index));
            if (!done) result = show_index(view, &past, all.index, err);
        }
    }

    if (previous) tw_frame_retain(previous);
    if (result == TW_OK) result = tw_history_commit(view->shown, tw_frame_tick(now), err);
    if (result == TW_OK && !take_notes(view, previous, recorded)) result = tw_no_memory(err);
    tw_frame_release(previous);
    return result;
}
