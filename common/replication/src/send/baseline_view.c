#include "encoder.h"

#include "rows.h"

#include <assert.h>

enum {
    MAX_VIEW = 4096, /* a relative snapshot costs its receiver a walk of the view */
    MAX_SENDERS = 128
};

void tw_baseline_view_clear(tw_baseline_view *view) {
    tw_pool_clear(&view->pool);
    *view = (tw_baseline_view){0};
}

static tw_held_entity entity_of(const tw_sender *sender, tw_sender_entry entry) {
    return (tw_held_entity){entry.index, tw_access_of(tw_ack_state_of(sender, entry)->flags) ==
                                             TW_ACCESS_PUBLIC};
}

static bool start(tw_sender *sender) {
    tw_baseline_view *view = &sender->baseline_view;
    view->pool.allocator = &sender->replicator->desc.allocator;
    if (!tw_pool_reserve(&view->pool, &view->held, &view->held_capacity, sender->entry_count,
                         sizeof *view->held))
        return false;
    for (uint32_t i = 0; i < sender->entry_count; i++)
        if (tw_ack_state_of(sender, sender->entries[i])->flags & TW_PRESENT)
            view->held[view->held_count++] = entity_of(sender, sender->entries[i]);
    view->serial = sender->replicator->serial;
    return true;
}

/* The row that the receiver has kept of an entity that left, or NULL if that is in doubt. It is
 * not if it has all of the snapshots on both sides of the departure. */
static const uint32_t *row_before(const tw_sender *sender, const tw_view_change *change) {
    const tw_sent_snapshot *before = tw_sent_snapshot_at(&sender->sent, change->snapshot - 1);
    const tw_sent_snapshot *after = tw_sent_snapshot_at(&sender->sent, change->snapshot);
    uint32_t age = tw_baseline_age(sender->replicator, before->serial);
    if (!change->relative || !age || !tw_snapshot_is_fully_acked(before) ||
        !tw_snapshot_is_fully_acked(after))
        return NULL;
    return tw_row_in(sender->replicator->past[age].frame, change->entity.index);
}

/* NULL if it is too long for the receiver to keep. */
static const uint32_t *copy_public_row(tw_pool *pool, const tw_layout *layout,
                                       const uint32_t *row) {
    uint32_t copy[TW_MAX_DEPARTED_WORDS], words = tw_row_first_lane(layout);
    for (tw_row_cursor at = {0}; tw_row_next(layout, row, &at);)
        if (!(at.part->flags & TW_PRIVATE_FLAGS)) words += at.part->lane_count;
    if (words > TW_MAX_DEPARTED_WORDS) return NULL;
    tw_row_redact(layout, row, TW_PRIVATE_FLAGS, copy);
    return tw_pool_copy_row(pool, copy, words);
}

/* Every departure takes over its slot, as it may at the receiver. */
static bool note_departure(tw_baseline_view *view, const tw_layout *layout, uint32_t index,
                           const uint32_t *row) {
    if (!view->departed) {
        view->departed = tw_pool_take(&view->pool, TW_DEPARTED_SLOTS * sizeof *view->departed);
        if (!view->departed) return false;
        memset(view->departed, 0, TW_DEPARTED_SLOTS * sizeof *view->departed);
    }
    tw_departed_entity *slot = &view->departed[index % TW_DEPARTED_SLOTS];
    tw_pool_give_row(&view->pool, slot->row);
    slot->index = index;
    slot->row = row ? copy_public_row(&view->pool, layout, row) : NULL;
    return true;
}

static bool apply_change(tw_sender *sender, const tw_view_change *change, uint32_t at) {
    tw_baseline_view *view = &sender->baseline_view;
    if (!tw_pool_reserve(&view->pool, &view->held, &view->held_capacity, view->held_count + 1,
                         sizeof *view->held))
        return false;
    uint32_t index = change->entity.index;
    tw_held_entity *held = &view->held[at];
    bool was_present = at < view->held_count && held->index == index;
    if (change->present) {
        if (!was_present) memmove(held + 1, held, (view->held_count++ - at) * sizeof *held);
        *held = change->entity;
        return true;
    }

    assert(was_present);
    const uint32_t *row = held->is_public ? row_before(sender, change) : NULL;
    memmove(held, held + 1, (--view->held_count - at) * sizeof *held);
    return note_departure(view, sender->replicator->layout, index, row);
}

static bool apply_log(tw_sender *sender, uint64_t baseline) {
    tw_baseline_view *view = &sender->baseline_view;
    uint32_t count = 0;
    for (uint32_t at = 0; count < view->log_count; count++) {
        const tw_view_change *change = &view->log[count];
        if (tw_sent_snapshot_at(&sender->sent, change->snapshot)->serial > baseline) break;
        at = tw_baseline_view_seek(view, count && change[-1].snapshot == change->snapshot ? at : 0,
                                   change->entity.index);
        if (!apply_change(sender, change, at)) return false;
    }
    view->serial = TW_MAX(view->serial, baseline);
    view->log_count -= count;
    if (count) memmove(view->log, view->log + count, view->log_count * sizeof *view->log);
    return true;
}

static bool log_changes(tw_sender *sender, const tw_snapshot_encoder *encoder) {
    tw_baseline_view *view = &sender->baseline_view;
    for (uint32_t i = 0; i < encoder->slow_count && !tw_sender_has_written(sender); i++) {
        tw_sender_entry entry = sender->entries[encoder->pending[encoder->slow[i]].position];
        const tw_entity_ack_state *state = tw_ack_state_of(sender, entry);
        if (state->since != sender->replicator->serial) continue;
        if (!tw_pool_reserve(&view->pool, &view->log, &view->log_capacity, view->log_count + 1,
                             sizeof *view->log))
            return false;
        view->log[view->log_count++] = (tw_view_change){.snapshot = sender->sent.next,
                                                        .entity = entity_of(sender, entry),
                                                        .present = state->flags & TW_PRESENT,
                                                        .relative = encoder->header.relative};
    }
    return true;
}

/* Senders cannot share relative spawns, so a server with much to send writes none. It is judged by
 * the client's own view, since those of others are secret. A view near the limit does not keep
 * starting over. */
static bool is_affordable(const tw_sender *sender) {
    const tw_replicator *replicator = sender->replicator;
    uint64_t view =
        sender->entry_count + (sender->baseline_view.serial ? 0 : sender->entry_count / 4);
    return view <= MAX_VIEW && replicator->sender_count <= MAX_SENDERS &&
           view * replicator->sender_count <= replicator->desc.relative_limit;
}

static bool follow(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t baseline) {
    tw_baseline_view *view = &sender->baseline_view;
    const tw_sent_history *sent = &sender->sent;
    /* A snapshot that failed, or is not kept, has changes that no acknowledgement can place. */
    if (!tw_sent_history_has_room(sent) || view->last == sent->next) return false;
    uint64_t oldest = view->log_count ? view->log[0].snapshot - 1 : sent->next;
    oldest = TW_MIN(oldest, sent->newest_fully_acked);
    if (!is_affordable(sender) || sent->next - oldest >= TW_SENT_HISTORY_SIZE) return false;
    view->last = sent->next;
    if (!view->serial) return start(sender);
    if (!apply_log(sender, baseline)) return false;

    encoder->header.relative = baseline == view->serial;
    return log_changes(sender, encoder);
}

void tw_baseline_view_update(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t baseline) {
    if (follow(sender, encoder, baseline)) return;
    encoder->header.relative = false;
    if (sender->baseline_view.last) tw_baseline_view_clear(&sender->baseline_view);
}
