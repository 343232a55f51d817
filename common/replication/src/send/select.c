/* Selects a snapshot's baseline and the updates that it must carry. filter.c deals with most
 * entries, and the rest take the slow path here, which still reads no row. */
#include "large.h"

#include "rows.h"

#include "base/memory.h"

/* A fully acknowledged snapshot is a baseline for every entry, so it is preferred to one this much
 * newer. */
enum { FULLY_ACKED_SLACK = 2 };

typedef struct baseline {
    uint64_t serial; /* 0 when there is none */
    uint32_t age;
    bool fully_acked;
    const tw_delta_table *table;
} baseline;

static baseline choose_baseline(const tw_sender *sender) {
    const tw_replicator *replicator = sender->replicator;
    const tw_sent_history *sent = &sender->sent;
    baseline best = {sent->fully_acked, tw_baseline_age(replicator, sent->fully_acked),
                     .fully_acked = true};
    if (!best.age || sent->newest_acked - sent->newest_fully_acked > FULLY_ACKED_SLACK) {
        uint32_t age = tw_baseline_age(replicator, sent->acked);
        return age ? (baseline){.serial = sent->acked, .age = age} : (baseline){.age = 1};
    }

    for (uint64_t number = sent->newest_fully_acked;
         replicator->cache.table_count && number && sent->next - number <= TW_SENT_HISTORY_SIZE;
         number--) {
        const tw_sent_snapshot *snapshot = &sent->snapshots[number % TW_SENT_HISTORY_SIZE];
        uint32_t age = tw_baseline_age(replicator, snapshot->serial);
        if (!age || age > best.age + TW_CACHE_SLACK) break;
        const tw_delta_table *table =
            tw_delta_cache_find(&replicator->cache, sender->codebook.current, age);
        if (table && tw_snapshot_is_fully_acked(snapshot))
            return (baseline){snapshot->serial, age, true, table};
    }
    return best;
}

static void prefetch_slow_path(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    for (uint32_t i = 0; i < encoder->slow_count; i++) {
        tw_sender_entry entry = sender->entries[encoder->pending[encoder->slow[i]].position];
        const tw_change_page *page = tw_changes_page(&sender->replicator->changes, entry.index);
        if (page) tw_prefetch(&page->stamps[entry.index % TW_FANOUT], 1);
        if (tw_is_arriving(entry)) continue;
        tw_prefetch(tw_ack_state_of(sender, entry), 1);
        tw_prefetch(&tw_ack_state_of(sender, entry)->priority_accumulator, 1);
    }
}

/* The raw bits of an entity that may be large, as this client sees it; or else 0. */
static uint32_t size_if_large(const tw_sender *sender, uint32_t index, uint32_t flags,
                              const tw_change_page *page) {
    const tw_replicator *replicator = sender->replicator;
    if (replicator->max_raw_bits <= sender->max_raw_bits ||
        page->raw_bits[index % TW_FANOUT] <= sender->max_raw_bits)
        return 0;
    const uint32_t *row = tw_row_in(replicator->past[0].frame, index);
    return tw_row_raw_bits(replicator->layout, row, tw_hidden_flags(tw_access_of(flags)));
}

/* Notes whether the entry has entered, left, grown large, or become another entity or another's. */
static void update_presence(tw_sender *sender, tw_snapshot_encoder *encoder, uint32_t index,
                            tw_entity_ack_state *state, const tw_change_page *page) {
    uint32_t flags = state->flags;
    uint32_t slot = index % TW_FANOUT;
    bool alive = page && state->generation && page->stamps[slot].generation == state->generation;
    bool present = alive && flags & TW_IN_VIEW;
    uint32_t bits = present ? size_if_large(sender, index, flags, page) : 0;
    if (bits > 8 * TW_MAX_ENTITY_BYTES) {
        sender->stats.withheld++;
        sender->stats.last_withheld = tw_entity_make(index, state->generation);
        present = false;
    }

    bool was_present = flags & TW_PRESENT;
    bool renewed = present != was_present || (present && flags & TW_RENEWED);
    bool large = present && bits > sender->max_raw_bits;
    if (flags & TW_LARGE && (renewed || !large)) tw_large_forget(sender, index);
    state->flags &= (uint16_t) ~(TW_RENEWED | TW_REPLACED | TW_LARGE);
    if (large) state->flags |= TW_LARGE;
    encoder->leaving += !present;
    if (!renewed) return;

    state->flags &= (uint16_t) ~(TW_PRESENT | TW_LEFT_VIEW | TW_BULK | TW_IN_FLIGHT);
    if (present)
        state->flags |= TW_PRESENT;
    else if (alive && !(flags & TW_REPLACED))
        state->flags |= TW_LEFT_VIEW;
    state->since = sender->replicator->serial;
    encoder->entering += present;
}

/* A partial snapshot says nothing of what it skips, so the client goes on extrapolating a mover
 * until it has had the same place at two ticks. */
static bool seems_to_move(const tw_sender *sender, uint32_t index, const tw_entity_ack_state *state,
                          uint32_t changed) {
    const tw_sent_history *sent = &sender->sent;
    const tw_replicator *replicator = sender->replicator;
    if (!sent->snapshots[(sent->next - 1) % TW_SENT_HISTORY_SIZE].partial) return false;

    uint64_t newest = tw_confirmed(state, sent);
    uint64_t second =
        TW_MAX(state->acked < newest ? state->acked : state->acked_before,
               sent->fully_acked < newest ? sent->fully_acked : sent->fully_acked_before);
    return newest < replicator->serial &&
           tw_stamped_after(changed, TW_MAX(second, state->since), replicator->serial) &&
           tw_row_has_flag(replicator->layout, tw_row_in(replicator->past[0].frame, index),
                           TW_INTERPOLATED);
}

static tw_urgency urgency_of(const tw_sender *sender, uint32_t index,
                             const tw_entity_ack_state *state, const tw_change_page *page) {
    uint64_t confirmed = tw_confirmed(state, &sender->sent);
    bool predicted = state->flags & TW_VIEW_PREDICTED;
    tw_urgency if_pending = predicted || state->flags & TW_WAS_PREDICTED ? TW_ESSENTIAL : TW_CHOSEN;
    if (!(state->flags & TW_PRESENT))
        return state->flags & TW_SENT && confirmed < state->since ? if_pending : TW_UP_TO_DATE;

    uint32_t changed = tw_change_stamp(page, index, tw_access_of(state->flags));
    if (confirmed < state->since ||
        tw_stamped_after(changed, confirmed, sender->replicator->serial))
        return if_pending;
    if (predicted) return TW_IF_PARTIAL;
    return seems_to_move(sender, index, state, changed) ? TW_CHOSEN : TW_UP_TO_DATE;
}

static void choose_op(const tw_sender *sender, const tw_entity_ack_state *state, baseline usual,
                      tw_pending_update *pending) {
    tw_bit_run cached = pending->cached;
    pending->cached = 0;
    if (!(state->flags & TW_PRESENT)) {
        pending->op = state->flags & TW_LEFT_VIEW ? TW_OP_LEAVE : TW_OP_DESTROY;
    } else if (usual.serial >= state->since &&
               (usual.fully_acked || usual.serial == state->acked)) {
        if (!pending->access && cached != TW_NOT_CACHED) pending->cached = cached;
    } else {
        uint64_t own = tw_confirmed(state, &sender->sent);
        pending->age =
            (uint8_t)(own >= state->since ? tw_baseline_age(sender->replicator, own) : 0);
        pending->op = pending->age      ? TW_OP_UPDATE_FROM
                      : pending->access ? TW_OP_SPAWN_OWNED
                                        : TW_OP_SPAWN;
    }
}

/* The bits of its entry that spare it the slow path next time. */
static uint32_t shortcuts_for(tw_sender *sender, const tw_entity_ack_state *state, baseline usual,
                              const tw_pending_update *pending, const tw_large_entity *large) {
    enum { PLAIN = TW_IN_VIEW | TW_PRESENT | TW_SENT };
    const uint32_t residue = (uint32_t)(state->since % TW_RESIDUES) << TW_RESIDUE_SHIFT;
    if ((state->flags & ~TW_LEFT_VIEW) == TW_SENT)
        return TW_GONE | (state->flags & TW_LEFT_VIEW ? TW_GONE_ALIVE : 0) | residue;
    if ((state->flags & ~TW_LARGE) != PLAIN) return 0;

    /* One that enters in this snapshot may yet become part of a bulk. */
    if (state->flags == PLAIN && !state->priority_accumulator &&
        tw_confirmed(state, &sender->sent) < state->since &&
        state->since < sender->replicator->serial)
        return TW_ARRIVING | residue;

    uint32_t bits = 0;
    if (pending->urgency == TW_UP_TO_DATE &&
        !tw_is_restless(&sender->replicator->changes, pending->index) &&
        (state->flags == PLAIN || (large && tw_large_is_idle(sender, large, pending))))
        bits |= TW_RESTING;
    if (state->flags == PLAIN && !state->priority_accumulator && usual.fully_acked &&
        state->since <= usual.serial) {
        sender->fast_since = TW_MAX(sender->fast_since, state->since);
        bits |= TW_FAST_PATH | residue;
    }
    return bits;
}

/* Nothing that the world does concerns it any more. */
static void update_gone_entry(const tw_sender *sender, tw_snapshot_encoder *encoder,
                              const tw_entity_ack_state *state, tw_pending_update *pending) {
    encoder->leaving++;
    if (tw_confirmed(state, &sender->sent) < state->since) return;

    pending->urgency = TW_UP_TO_DATE;
    encoder->deferrable--;
    encoder->finished[encoder->finished_count++] = pending->position;
}

/* The spawn of one that rests is most likely cached. */
static void prefetch_delta(const tw_sender *sender, const tw_snapshot_encoder *encoder,
                           const tw_pending_update *pending) {
    bool is_spawn = pending->op == TW_OP_SPAWN;
    if (is_spawn) tw_prefetch(tw_spawn_slot(&encoder->spawns, pending->index), 1);
    if (encoder->table && !pending->cached &&
        (!is_spawn || tw_is_restless(&sender->replicator->changes, pending->index)))
        tw_prefetch_row_pointers(sender->replicator, pending->index, pending->age);
}

/* False if it may have died or grown large since the last snapshot. */
static bool repeat_spawn(const tw_sender *sender, const tw_snapshot_encoder *encoder,
                         tw_pending_update *pending, const tw_change_page *page) {
    if (tw_stamped_after(page->stamps[pending->index % TW_FANOUT].reshaped, sender->serial,
                         sender->replicator->serial))
        return false;
    pending->op = TW_OP_SPAWN;
    pending->age = 0;
    pending->cached = 0;
    prefetch_delta(sender, encoder, pending);
    return true;
}

static void update_entry(tw_sender *sender, tw_snapshot_encoder *encoder, baseline usual,
                         tw_pending_update *pending) {
    tw_sender_entry *entry = &sender->entries[pending->position];
    tw_entity_ack_state *state = tw_ack_state_of(sender, *entry);
    if (entry->state & TW_GONE) {
        update_gone_entry(sender, encoder, state, pending);
        return;
    }

    const tw_change_page *page = tw_changes_page(&sender->replicator->changes, pending->index);
    if (tw_is_arriving(*entry) && repeat_spawn(sender, encoder, pending, page)) return;
    update_presence(sender, encoder, pending->index, state, page);
    tw_large_entity *large =
        state->flags & TW_LARGE ? tw_large_update(sender, encoder, pending->index, state) : NULL;
    if (state->flags & TW_WAS_PREDICTED && tw_confirmed(state, &sender->sent) >= state->since)
        state->flags &= (uint16_t)~TW_WAS_PREDICTED;

    pending->urgency = (uint8_t)urgency_of(sender, pending->index, state, page);
    pending->access = (uint8_t)tw_access_of(state->flags);
    if (pending->urgency != TW_UP_TO_DATE)
        choose_op(sender, state, usual, pending);
    else if (!(state->flags & TW_IN_VIEW))
        encoder->finished[encoder->finished_count++] = pending->position;

    bool settled = state->flags & TW_BULK && tw_bulk_select(sender, encoder, state, pending);
    if (large && !settled) tw_large_select(sender, encoder, large, state, pending);
    if (pending->urgency != TW_CHOSEN) encoder->deferrable--;

    if (state->flags & TW_VIEW_PREDICTED) tw_sender_note_predicted(sender, pending->index);

    if (state->flags & TW_PRESENT && pending->urgency != TW_UP_TO_DATE)
        prefetch_delta(sender, encoder, pending);

    entry->state &= TW_STATE_MASK | TW_PREDICTED_ENTRY;
    entry->state |= shortcuts_for(sender, state, usual, pending, large);
    if (entry->state & TW_RESTING)
        tw_resting_add(&sender->resting, pending->position, pending->index);
}

static void start_snapshot(tw_snapshot_encoder *encoder) {
    tw_buffer_clear(&encoder->exact_bytes);
    encoder->finished_count = encoder->exact_count = 0;
    encoder->waiting = encoder->entering = encoder->leaving = encoder->transfers = 0;
    encoder->oversize_bits = 0;
    encoder->failed = encoder->has_fragments = false;
    encoder->in_flight = 0;
    encoder->oldest_in_flight = UINT64_MAX;
    encoder->newest_in_flight = 0;
}

bool tw_select_updates(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t clock) {
    const tw_layout *layout = sender->replicator->layout;
    if (layout->has_team_only &&
        !tw_reserve(&encoder->allocator, &encoder->team_rows, &encoder->team_row_capacity,
                    2 * (size_t)layout->max_row_words, sizeof(uint32_t)))
        return false;
    if (!tw_reserve_ahead(&encoder->allocator, &encoder->pending, &encoder->pending_capacity,
                          sender->entry_count + 1, sizeof *encoder->pending) ||
        !tw_reserve_ahead(&encoder->allocator, &encoder->slow, &encoder->list_capacity,
                          2 * (size_t)sender->entry_count + 1, sizeof *encoder->slow))
        return false;
    encoder->finished = encoder->slow + sender->entry_count;
    start_snapshot(encoder);

    baseline usual = choose_baseline(sender);
    encoder->header.baseline_age = usual.age;
    encoder->table = usual.table;
    if (!tw_filter_entries(sender, encoder, usual.fully_acked ? usual.serial : 0)) return false;
    prefetch_slow_path(sender, encoder);
    sender->predicted_from = sender->predicted_end = 0;
    for (uint32_t i = 0; i < encoder->slow_count; i++)
        update_entry(sender, encoder, usual, &encoder->pending[encoder->slow[i]]);

    tw_bulk_finish(sender, encoder, clock);
    tw_baseline_view_update(sender, encoder, usual.fully_acked ? usual.serial : 0);

    encoder->has_fragments &= tw_sent_history_has_room(&sender->sent);
    encoder->header.extended = encoder->has_fragments || encoder->header.assumed_age;
    sender->serial = sender->replicator->serial;
    return !encoder->failed;
}
