/* Chooses the form of each entry of a relative snapshot. */
#include "encoder.h"

#include "rows.h"

/* How many public lanes a spawn would carry against `base`, which may be NULL. Choosing by this
 * gives as few bits as choosing by the sizes of the differences. */
static uint32_t count_differences(const tw_layout *layout, const uint32_t *row,
                                  const uint32_t *base) {
    uint32_t count = 0;
    for (tw_row_cursor at = {0}; tw_row_next(layout, row, &at);) {
        const uint32_t *old =
            tw_lanes_or_defaults(layout, base, (uint32_t)(at.part - layout->parts));
        const tw_lane *lanes = layout->lanes + at.part->first_lane;
        for (uint32_t i = 0; i < at.part->lane_count; i++)
            count += (uint32_t)(at.lanes[i] != old[i]) & !(lanes[i].flags & TW_PRIVATE_FLAGS);
    }
    return count;
}

/* The receiver's last row of the index, as of the baseline, if that is sure and public. */
static const uint32_t *last_row(const tw_sender *sender, const tw_snapshot_encoder *encoder,
                                const tw_held_entity *held, uint32_t index) {
    const tw_baseline_view *view = &sender->baseline_view;
    if (held)
        return held->is_public
                   ? tw_row_in(sender->replicator->past[encoder->header.baseline_age].frame, index)
                   : NULL;
    const tw_departed_entity *slot =
        view->departed ? &view->departed[index % TW_DEPARTED_SLOTS] : NULL;
    return slot && slot->index == index ? slot->row : NULL;
}

static tw_op choose_base(const tw_layout *layout, const uint32_t *last, const uint32_t *previous,
                         tw_delta *delta) {
    if (!last && !previous) return TW_OP_SPAWN;
    uint32_t from_last = last ? count_differences(layout, delta->row, last) : UINT32_MAX;
    uint32_t from_previous =
        previous ? count_differences(layout, delta->row, previous) : UINT32_MAX;
    if (count_differences(layout, delta->row, NULL) < TW_MIN(from_last, from_previous))
        return TW_OP_SPAWN;

    delta->base = from_last <= from_previous ? last : previous;
    delta->last_generation = (last ? last : previous)[TW_ROW_GENERATION];
    return from_last <= from_previous ? TW_OP_RESPAWN
           : last                     ? TW_OP_RESPAWN_LIKE
                                      : TW_OP_SPAWN_LIKE;
}

tw_entry_header tw_relative_entry(const tw_sender *sender, const tw_snapshot_encoder *encoder,
                                  tw_entry_cursor *cursor, const tw_pending_update *pending,
                                  tw_delta *delta) {
    const tw_baseline_view *view = &sender->baseline_view;
    uint32_t from = cursor->held;
    uint32_t at = tw_baseline_view_seek(view, from, pending->index);
    bool is_held = at < view->held_count && view->held[at].index == pending->index;

    tw_op op = pending->op;
    if (op == TW_OP_DESTROY && is_held) op = TW_OP_DESTROY_HELD;
    if (op == TW_OP_LEAVE && is_held) op = TW_OP_LEAVE_HELD;
    if (op == TW_OP_SPAWN) {
        const uint32_t *last =
            last_row(sender, encoder, is_held ? &view->held[at] : NULL, pending->index);
        op = choose_base(sender->replicator->layout, last, cursor->previous_spawn, delta);
        cursor->previous_spawn = delta->row;
    }

    uint32_t skip = tw_op_counts_held(op) ? at - from : pending->index - cursor->index;
    cursor->held = at + is_held;
    cursor->index = pending->index + 1;
    return (tw_entry_header){op, skip};
}
