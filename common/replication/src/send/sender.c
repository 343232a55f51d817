/* A sender's life, its codebooks, and the steps of writing one snapshot. */
#include "large.h"

#include "base/prefetch.h"

enum {
    MIN_DATAGRAM_SIZE = 80, /* which leaves a fragment some bytes after the longest headers */
    MAX_DATAGRAM_SIZE = 65535,
    FRAMING_BITS = TW_SNAPSHOT_HEADER_MAX_BITS + TW_ENTRY_HEADER_MAX_BITS + 1,
    AGE_MAX_BITS = 2 * TW_AGE_BITS + 1,
    PREFETCHED_ENTRIES = 512,
    PREFETCHED_SNAPSHOTS = 5
};

_Static_assert(TW_SNAPSHOT_HEADER_MAX_BITS + TW_FRAGMENT_HEADER_MAX_BITS <
                   8 * (MIN_DATAGRAM_SIZE - 1),
               "a fragment must carry something");

/* Whether a delta with so many raw bits is sure to fit a datagram of its own. */
static bool fits(const tw_layout *layout, size_t raw_bits, size_t size) {
    return FRAMING_BITS + AGE_MAX_BITS + tw_delta_max_bits(layout, raw_bits) <= size * 8;
}

tw_result tw_check_datagram_size(const tw_layout *layout, size_t size, tw_error *err) {
    if (size < MIN_DATAGRAM_SIZE || size > MAX_DATAGRAM_SIZE ||
        !fits(layout, layout->parts[0].raw_bits, size))
        return tw_fail(err, TW_ERR_LIMIT, "snapshots cannot be sent in datagrams of %zu bytes",
                       size);
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (part->raw_bits > 8 * TW_MAX_ENTITY_BYTES)
            return tw_fail(
                err, TW_ERR_LIMIT,
                "component %s takes up to %u bytes, and a client can be sent %d of one entity",
                part->type->name, (part->raw_bits + 7) / 8, TW_MAX_ENTITY_BYTES);
    }
    return TW_OK;
}

tw_result tw_sender_create(const tw_sender_desc *desc, tw_sender **out, tw_error *err) {
    *out = NULL;
    tw_replicator *replicator = desc->replicator;
    const tw_allocator *allocator = &replicator->desc.allocator;
    tw_result result = tw_check_datagram_size(replicator->layout, desc->datagram_size, err);
    if (result) return result;
    if (!tw_reserve(allocator, &replicator->senders, &replicator->sender_capacity,
                    replicator->sender_count + 1, sizeof(tw_sender *)))
        return tw_no_memory(err);
    tw_sender *sender = tw_alloc(allocator, 1, sizeof *sender);
    if (!sender) return tw_no_memory(err);

    sender->replicator = replicator;
    sender->desc = *desc;
    sender->max_entry_bits = sender->max_raw_bits = desc->datagram_size * 8 - FRAMING_BITS;
    while (!fits(replicator->layout, sender->max_raw_bits, desc->datagram_size))
        sender->max_raw_bits--;
    /* So that no acknowledgement can mean a clock below zero. */
    sender->clock = UINT64_C(2) << (TW_SEQUENCE_BITS + TW_LAP_BITS);
    sender->tickless_clock = sender->clock / 2;
    sender->codebook.current = tw_shared_codebook_retain(replicator->default_codebook);
    tw_sender_restart(sender, desc->epoch);

    replicator->senders[replicator->sender_count++] = sender;
    *out = sender;
    return TW_OK;
}

void tw_sender_destroy(tw_sender *sender) {
    if (!sender) return;
    tw_replicator *replicator = sender->replicator;
    const tw_allocator *allocator = &replicator->desc.allocator;
    uint32_t at = 0;
    while (replicator->senders[at] != sender) at++;
    replicator->senders[at] = replicator->senders[--replicator->sender_count];

    /* The delta tables may name a codebook that dies here. */
    replicator->cache.table_count = 0;
    tw_shared_codebook_release(sender->codebook.current, allocator);
    tw_shared_codebook_release(sender->codebook.offered, allocator);
    tw_free(allocator, sender->sent.datagrams, sender->sent.datagram_capacity,
            sizeof(tw_sent_datagram));
    tw_free(allocator, sender->sent.entries, sender->sent.entry_capacity, sizeof(uint32_t));
    tw_large_forget_all(sender);
    tw_baseline_view_clear(&sender->baseline_view);
    tw_free(allocator, sender->large, sender->large_capacity, sizeof *sender->large);
    tw_free(allocator, sender->entries, sender->entry_capacity, sizeof *sender->entries);
    tw_free(allocator, sender->resting.mask, sender->resting.capacity, sizeof(uint64_t));
    tw_free(allocator, sender->states, sender->state_capacity, sizeof *sender->states);
    tw_free(allocator, sender->free_states, sender->free_capacity, sizeof *sender->free_states);
    tw_free(allocator, sender, 1, sizeof *sender);
}

void tw_sender_restart(tw_sender *sender, uint32_t epoch) {
    sender->desc.epoch = epoch;
    sender->started = false;
    tw_large_forget_all(sender);
    tw_baseline_view_clear(&sender->baseline_view);
    sender->entry_count = sender->state_count = 0;
    sender->updates = 0;
    sender->fast_since = sender->repeats_checked = 0;
    sender->resting.is_current = false;
    sender->budget.entries = 0;
    sender->stats.acked = sender->stats.fully_acked = false;
    sender->sent.next = sender->sent.oldest_in_flight = 1;
    sender->sent.newest_acked = sender->sent.newest_fully_acked = 0;
    sender->sent.acked = sender->sent.fully_acked = 0;
}

void tw_sender_prefetch(const tw_sender *sender) {
    tw_prefetch(sender, offsetof(tw_sender, sent.snapshots));
    tw_prefetch(&sender->baseline_view, 1);
}

void tw_sender_prefetch_acks(const tw_sender *sender) {
    const tw_sent_history *sent = &sender->sent;
    uint64_t oldest = TW_MIN(sent->oldest_in_flight, sent->newest_fully_acked);
    for (uint64_t number = oldest; number < oldest + PREFETCHED_SNAPSHOTS; number++)
        tw_prefetch(&sent->snapshots[number % TW_SENT_HISTORY_SIZE], 1);
}

void tw_sender_prefetch_view(const tw_sender *sender) {
    const tw_sent_history *sent = &sender->sent;
    tw_prefetch(&sent->snapshots[sent->next % TW_SENT_HISTORY_SIZE], 2 * TW_CACHE_LINE);
    for (uint64_t back = 0; back <= TW_CACHE_SLACK; back++)
        tw_prefetch(&sent->snapshots[(sent->newest_fully_acked - back) % TW_SENT_HISTORY_SIZE], 1);
    if (sent->datagrams)
        tw_prefetch(&sent->datagrams[sent->datagram_count & (sent->datagram_capacity - 1)], 1);
    if (sender->entry_count < sender->state_count)
        tw_prefetch(&sender->free_states[sender->state_count - sender->entry_count - 1], 1);
    tw_prefetch(sender->resting.mask, 2 * TW_CACHE_LINE);
    tw_prefetch(sender->entries,
                TW_MIN(sender->entry_count, PREFETCHED_ENTRIES) * sizeof(tw_sender_entry));
}

const tw_sender_stats *tw_sender_get_stats(const tw_sender *sender) {
    return &sender->stats;
}

/* A codebook is used once the receiver reports holding it. The next is offered only when the
 * receiver has moved a window past the one that it will replace, so that one bit can name a
 * codebook. */
void tw_sender_advance_codebook(tw_sender *sender) {
    tw_replicator *replicator = sender->replicator;
    tw_sender_codebook *codebook = &sender->codebook;
    if (codebook->confirmed) {
        tw_shared_codebook_release(codebook->current, &replicator->desc.allocator);
        *codebook = (tw_sender_codebook){
            .current = codebook->offered, .slot = codebook->slot ^ 1, .other_clock = sender->clock};
    }

    bool other_is_free = !codebook->other_clock ||
                         sender->sent.acked_clock > codebook->other_clock + replicator->desc.window;
    if (!codebook->offered && codebook->current != replicator->newest_codebook && other_is_free)
        codebook->offered = tw_shared_codebook_retain(replicator->newest_codebook);
}

static void offer_codebook(tw_sender *sender, tw_snapshot_encoder *encoder) {
    if (!sender->codebook.offered || sender->codebook.offer_clock) return;
    sender->codebook.offer_clock = sender->clock;
    encoder->codebook = sender->codebook.offered->codebook;

    size_t size;
    tw_codebook_bytes(encoder->codebook, &size);
    sender->stats.bytes += size;
    sender->stats.codebook_bytes += size;
}

static void update_sent_entry(tw_sender *sender, const tw_snapshot_encoder *encoder,
                              const tw_pending_update *pending, tw_entity_ack_state *state,
                              uint64_t number) {
    const tw_exact_entry *exact = pending->exact ? &encoder->exact[pending->exact - 1] : NULL;
    state->flags |= TW_SENT;
    state->priority_accumulator = 0;
    if (!number || (exact && exact->optional)) return;

    if (state->flags & TW_BULK) {
        state->flags |= TW_IN_FLIGHT;
        state->spawned_in = (uint32_t)number;
    }
    if (exact && exact->key) tw_large_key_sent(sender, pending->index, number);
}

/* Tells the entries which of them went out, in the snapshot of that number if it was kept. One on
 * the fast path, or arriving, has nothing to learn unless something was deferred. */
static void update_sent_entries(tw_sender *sender, const tw_snapshot_encoder *encoder,
                                uint64_t number) {
    bool partial = encoder->chosen < encoder->deferrable;
    for (uint32_t i = 0; i < (partial ? encoder->pending_count : encoder->slow_count); i++) {
        const tw_pending_update *pending = &encoder->pending[partial ? i : encoder->slow[i]];
        tw_sender_entry *entry = &sender->entries[pending->position];
        tw_entity_ack_state *state = tw_ack_state_of(sender, *entry);
        if (tw_pending_is_sent(pending, encoder)) {
            if (!tw_is_arriving(*entry)) update_sent_entry(sender, encoder, pending, state, number);
        } else if (pending->urgency == TW_DEFERRED) {
            entry->state &= tw_is_arriving(*entry) ? ~TW_ARRIVING : ~TW_FAST_PATH;
            tw_gain_priority(state);
        }
    }
}

static void count_snapshot(tw_sender *sender, const tw_snapshot_encoder *encoder, uint64_t clock) {
    sender->interval = sender->replicator->tick - sender->tick;
    sender->tick = sender->replicator->tick;
    sender->clock = clock;
    if (!encoder->header.has_full_tick) sender->tickless_clock = clock;
    sender->started = true;
    sender->was_split = encoder->datagram_count > 1;

    sender->updates = encoder->updates;

    sender->stats.snapshots++;
    sender->stats.entries += encoder->entries + encoder->transfers;
    sender->stats.transfers += encoder->transfers;
    sender->stats.assuming += encoder->header.assumed_age > 0;
    sender->stats.deferred += tw_snapshot_deferred(encoder);
    sender->stats.datagrams += encoder->datagram_count;
    sender->stats.bytes += encoder->cost - encoder->datagram_count * sender->desc.datagram_overhead;
}

bool tw_sender_has_written(const tw_sender *sender) {
    return sender->started && sender->replicator->tick <= sender->tick;
}

void tw_sender_repeat(tw_sender *sender) {
    sender->may_repeat = true;
}

tw_result tw_sender_write(tw_sender *sender, uint32_t allowance, tw_snapshot_encoder *encoder,
                          tw_error *err) {
    tw_replicator *replicator = sender->replicator;
    encoder->datagram_count = 0;
    encoder->codebook = NULL;
    bool repeats = tw_sender_has_written(sender);
    bool may_repeat = sender->may_repeat && sender->serial == replicator->serial;
    sender->may_repeat = false;
    if (!replicator->serial || (repeats && !may_repeat)) return TW_OK;
    if (allowance == 0) return TW_OK;

    tw_tick elapsed =
        sender->started && !repeats ? replicator->tick - sender->tick : TW_MAX_SEQUENCE_GAP;
    uint64_t clock = sender->clock + TW_MIN(elapsed, TW_MAX_SEQUENCE_GAP);
    encoder->header = (tw_snapshot_header){
        .sequence = clock & TW_SEQUENCE_MASK,
        .codebook_slot = sender->codebook.slot,
        .has_full_tick = clock - sender->sent.acked_clock >= TW_MAX_SEQUENCE_GAP,
        .lap = (uint32_t)tw_low_bits(clock >> TW_SEQUENCE_BITS, TW_LAP_BITS),
        .epoch = sender->desc.epoch,
        .tick = replicator->tick};

    uint64_t number = tw_sent_history_has_room(&sender->sent) ? sender->sent.next : 0;
    if (!tw_select_updates(sender, encoder, clock) ||
        !tw_encode_within_budget(sender, encoder, allowance) ||
        !tw_sent_history_add(sender, encoder, clock)) {
        encoder->datagram_count = 0;
        return tw_no_memory(err);
    }
    update_sent_entries(sender, encoder, number);
    count_snapshot(sender, encoder, clock);
    offer_codebook(sender, encoder);

    if (tw_sender_is_sampled(sender)) {
        tw_sample_snapshot(sender, encoder);
        replicator->sampled_has_sent = true;
    }
    tw_sender_drop_entries(sender, encoder->finished, encoder->finished_count);
    tw_sender_check(sender, encoder);
    return TW_OK;
}
