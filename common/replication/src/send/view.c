/* Keeping a sender's entries in step with its view. */
#include "sender_state.h"

#include "rows.h"

#include "base/memory.h"

#include <assert.h>

enum { VIEW_FLAGS = TW_VIEW_OWNED | TW_VIEW_TEAM | TW_VIEW_PREDICTED, BATCH = 32 };

static uint32_t seek(const tw_sender_entry *entries, uint32_t from, uint32_t end, uint32_t index) {
    uint32_t count = end - from;
    if (!count || entries[from].index >= index) return from;

    /* With no branch to mispredict. The entry at `from` stays before the index. */
    for (; count > 1; count -= count / 2)
        from += entries[from + count / 2].index < index ? count / 2 : 0;
    return from + 1;
}

uint32_t tw_sender_seek(const tw_sender *sender, uint32_t from, uint32_t index) {
    return seek(sender->entries, from, sender->entry_count, index);
}

static bool is_at(const tw_sender *sender, uint32_t position, uint32_t index) {
    return position < sender->entry_count && sender->entries[position].index == index;
}

bool tw_sender_next_predicted(const tw_sender *sender, uint32_t *cursor, tw_view_entry *out) {
    if (!*cursor) *cursor = tw_sender_seek(sender, 0, sender->predicted_from);
    while (*cursor < sender->entry_count &&
           sender->entries[*cursor].index < sender->predicted_end) {
        tw_sender_entry entry = sender->entries[(*cursor)++];
        if (!(entry.state & TW_PREDICTED_ENTRY)) continue;
        const tw_entity_ack_state *state = tw_ack_state_of(sender, entry);
        *out = (tw_view_entry){tw_entity_make(entry.index, state->generation), state->priority,
                               state->flags};
        return true;
    }
    return false;
}

/* The client predicts an entity until it hears of its despawn or new owner, so that is urgent. */
static uint32_t without_prediction(uint32_t flags) {
    return flags & TW_VIEW_PREDICTED ? (flags ^ TW_VIEW_PREDICTED) | TW_WAS_PREDICTED : flags;
}

static void clear_shortcuts(tw_sender *sender, tw_sender_entry *entry) {
    if (entry->state & TW_RESTING)
        tw_resting_remove(&sender->resting, (uint32_t)(entry - sender->entries));
    entry->state &= TW_STATE_MASK;
}

static void show(tw_sender *sender, tw_sender_entry *entry, const tw_view_entry *seen) {
    tw_entity_ack_state *state = tw_ack_state_of(sender, *entry);
    uint32_t generation = tw_entity_generation(seen->entity);
    uint32_t flags =
        seen->flags & TW_VIEW_PREDICTED ? state->flags : without_prediction(state->flags);
    flags = (flags & ~(uint32_t)VIEW_FLAGS) | (seen->flags & VIEW_FLAGS) | TW_IN_VIEW;
    assert(!(flags & TW_VIEW_TEAM) || sender->replicator->layout->has_team_only);
    if (tw_access_of(state->flags) != tw_access_of(flags)) flags |= TW_RENEWED;
    if (state->flags & ~flags & TW_VIEW_PREDICTED) flags |= TW_RENEWED;
    if (state->generation != generation) flags |= TW_RENEWED | TW_REPLACED;

    if (flags != state->flags) clear_shortcuts(sender, entry);
    if (flags & TW_VIEW_PREDICTED) {
        entry->state |= TW_PREDICTED_ENTRY;
        tw_sender_note_predicted(sender, entry->index);
    }
    state->generation = generation;
    state->flags = (uint16_t)flags;
    state->priority = TW_MAX(seen->priority, 1);
}

static void hide(tw_sender *sender, tw_sender_entry *entry) {
    tw_entity_ack_state *state = tw_ack_state_of(sender, *entry);
    state->flags = (uint16_t)(without_prediction(state->flags) & ~(uint32_t)TW_IN_VIEW);
    clear_shortcuts(sender, entry);
}

/* No search waits for another, and their states arrive together. */
static void seek_batch(const tw_sender *sender, uint32_t from, const tw_view_entry *edits,
                       uint32_t count, uint32_t *positions) {
    for (uint32_t i = 0; i < count; i++)
        positions[i] = tw_sender_seek(sender, from, tw_entity_index(edits[i].entity));
    for (uint32_t i = 0; i < count; i++)
        if (is_at(sender, positions[i], tw_entity_index(edits[i].entity)))
            tw_prefetch(&tw_ack_state_of(sender, sender->entries[positions[i]])->flags, 1);
}

/* Edits the entries that there are, and counts those that must be added. */
static uint32_t edit_entries(tw_sender *sender, const tw_view_entry *edits, uint32_t count,
                             bool hide_the_rest) {
    uint32_t fresh = 0, next = 0, positions[BATCH];
    for (uint32_t i = 0; i < count; i++) {
        const tw_view_entry *edit = &edits[i];
        if (i % BATCH == 0) seek_batch(sender, next, edit, TW_MIN(count - i, BATCH), positions);
        assert(edit == edits || tw_entity_index(edit[-1].entity) < tw_entity_index(edit->entity));
        uint32_t at = positions[i % BATCH];
        for (; hide_the_rest && next < at; next++) hide(sender, &sender->entries[next]);
        next = at;

        bool removed = edit->flags & TW_VIEW_REMOVED;
        if (!is_at(sender, at, tw_entity_index(edit->entity)))
            fresh += !removed;
        else if (removed)
            hide(sender, &sender->entries[next++]);
        else
            show(sender, &sender->entries[next++], edit);
    }
    for (; hide_the_rest && next < sender->entry_count; next++)
        hide(sender, &sender->entries[next]);
    return fresh;
}

/* For an entry that `entry_count` does not yet count. */
static uint32_t take_state(tw_sender *sender, uint32_t in_use) {
    uint32_t free_count = sender->state_count - in_use;
    uint32_t taken = free_count ? sender->free_states[free_count - 1] : sender->state_count++;
    sender->states[taken] = (tw_entity_ack_state){0};
    return taken;
}

/* Merges from the back, so that nothing moves twice. */
static void add_entries(tw_sender *sender, const tw_view_entry *edits, uint32_t count,
                        uint32_t fresh) {
    tw_sender_entry *entries = sender->entries;
    const uint32_t batch = fresh;
    uint32_t old = sender->entry_count;
    while (fresh) {
        const tw_view_entry *edit = &edits[--count];
        uint32_t index = tw_entity_index(edit->entity);
        if (edit->flags & TW_VIEW_REMOVED) continue;
        uint32_t at = seek(entries, 0, old, index);
        if (at < old && entries[at].index == index) continue;

        memmove(entries + at + fresh, entries + at, (old - at) * sizeof *entries);
        old = at;
        tw_sender_entry *entry = &entries[old + --fresh];
        *entry = (tw_sender_entry){index, take_state(sender, sender->entry_count++)};
        tw_resting_insert_position(&sender->resting, at, sender->entry_count, batch);
        show(sender, entry, edit);
    }
}

static tw_result change_view(tw_sender *sender, const tw_view_entry *edits, uint32_t count,
                             bool hide_the_rest, tw_error *err) {
    const tw_allocator *allocator = &sender->replicator->desc.allocator;
    uint32_t fresh = edit_entries(sender, edits, count, hide_the_rest);
    size_t needed = (size_t)sender->entry_count + fresh;
    if (!tw_reserve_ahead(allocator, &sender->entries, &sender->entry_capacity, needed,
                          sizeof(tw_sender_entry)) ||
        !tw_reserve_ahead(allocator, &sender->states, &sender->state_capacity, needed,
                          sizeof(tw_entity_ack_state)) ||
        !tw_reserve_ahead(allocator, &sender->free_states, &sender->free_capacity, needed,
                          sizeof(uint32_t)))
        return tw_no_memory(err);
    add_entries(sender, edits, count, fresh);
    return TW_OK;
}

tw_result tw_sender_set_view(tw_sender *sender, const tw_view_entry *view, uint32_t count,
                             tw_error *err) {
    return change_view(sender, view, count, true, err);
}

tw_result tw_sender_edit_view(tw_sender *sender, const tw_view_entry *edits, uint32_t count,
                              tw_error *err) {
    tw_result result = TW_OK;
    for (uint32_t first = 0, end = 1; result == TW_OK && first < count; end++) {
        if (end < count &&
            tw_entity_index(edits[end - 1].entity) < tw_entity_index(edits[end].entity))
            continue;
        result = change_view(sender, edits + first, end - first, false, err);
        first = end;
    }
    return result;
}

void tw_sender_drop_entries(tw_sender *sender, const uint32_t *positions, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        tw_sender_entry *dropped = &sender->entries[positions[i]];
        sender->free_states[sender->state_count - sender->entry_count + i] =
            dropped->state & TW_STATE_MASK;

        tw_resting_drop_position(&sender->resting, positions[i] - i, sender->entry_count - i,
                                 count);
        uint32_t end = i + 1 < count ? positions[i + 1] : sender->entry_count;
        memmove(dropped - i, dropped + 1, (end - positions[i] - 1) * sizeof *dropped);
    }
    sender->entry_count -= count;
    sender->repeats_checked = sender->sent.fully_acked;
}
