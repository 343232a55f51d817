#include "large.h"

#include <string.h>

/* Once a snapshot has encoded this much in vain, further spawns wait, so that a join among many
 * large entities holds up no tick. */
enum { MAX_OVERSIZE_BITS = 8 * (256 << 10) };

static const tw_allocator *allocator_of(const tw_sender *sender) {
    return &sender->replicator->desc.allocator;
}

static uint32_t seek(const tw_sender *sender, uint32_t index) {
    uint32_t low = 0, high = sender->large_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (sender->large[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static tw_large_entity *find(const tw_sender *sender, uint32_t index) {
    uint32_t at = seek(sender, index);
    return at < sender->large_count && sender->large[at].index == index ? &sender->large[at] : NULL;
}

static tw_large_entity *add(tw_sender *sender, uint32_t index) {
    if (!tw_reserve(allocator_of(sender), &sender->large, &sender->large_capacity,
                    sender->large_count + 1, sizeof *sender->large))
        return NULL;
    uint32_t at = seek(sender, index);
    tw_large_entity *large = &sender->large[at];
    memmove(large + 1, large, (sender->large_count++ - at) * sizeof *large);
    *large = (tw_large_entity){.index = index};
    return large;
}

static void drop_key(const tw_sender *sender, tw_key_version *key) {
    tw_shared_row_release(key->row, allocator_of(sender));
    key->row = NULL;
}

static void release(tw_sender *sender, tw_large_entity *large) {
    drop_key(sender, &large->base);
    drop_key(sender, &large->next);
    tw_transfer_end(sender, &large->transfer);
}

void tw_large_forget(tw_sender *sender, uint32_t index) {
    tw_large_entity *large = find(sender, index);
    if (!large) return;
    release(sender, large);
    const tw_large_entity *end = sender->large + sender->large_count--;
    memmove(large, large + 1, (size_t)(end - large - 1) * sizeof *large);
}

void tw_large_forget_all(tw_sender *sender) {
    while (sender->large_count) release(sender, &sender->large[--sender->large_count]);
}

bool tw_large_take_key(tw_sender *sender, tw_large_entity *large) {
    const tw_replicator *replicator = sender->replicator;
    const uint32_t *row = tw_row_in(replicator->past[0].frame, large->index);
    drop_key(sender, &large->next);
    large->next = (tw_key_version){
        .row = tw_changes_share_row(&replicator->changes, large->index, row, allocator_of(sender)),
        .tick = replicator->tick,
        .serial = replicator->serial};
    return large->next.row != NULL;
}

void tw_large_key_sent(tw_sender *sender, uint32_t index, uint64_t number) {
    tw_large_entity *large = find(sender, index);
    large->next_snapshot = number;
    tw_large_take_key(sender, large); /* or else a later entry is a key again */
}

static tw_delivery delivery_of_next(tw_sender *sender, tw_large_entity *large) {
    if (!large->transfer.bytes)
        return tw_index_delivery(&sender->sent, large->next_snapshot, large->index);

    tw_transfer_update(&large->transfer, &sender->sent);
    if (large->transfer.fragment_count) return TW_UNDECIDED;
    tw_transfer_end(sender, &large->transfer);
    return TW_DELIVERED;
}

tw_large_entity *tw_large_update(tw_sender *sender, tw_snapshot_encoder *encoder, uint32_t index,
                                 tw_entity_ack_state *state) {
    tw_large_entity *large = find(sender, index);
    if (!large) large = add(sender, index);
    encoder->failed |= !large;
    if (!large || !large->next.row) return large;

    tw_delivery delivery = delivery_of_next(sender, large);
    if (delivery == TW_LOST) drop_key(sender, &large->next);
    if (delivery != TW_DELIVERED) return large;

    drop_key(sender, &large->base);
    large->base = large->next;
    large->next.row = NULL;
    large->oversize = false;
    tw_confirm(state, large->base.serial);
    return large;
}

static tw_exact_entry entry_from(const tw_sender *sender, uint32_t index, tw_access access,
                                 const tw_key_version *key) {
    if (!key->row) return tw_exact_entry_make(sender, index, access, NULL, 0);
    return tw_exact_entry_make(sender, index, access, key->row->words,
                               sender->replicator->tick - key->tick);
}

tw_exact_entry tw_large_entry(const tw_sender *sender, const tw_large_entity *large,
                              tw_access access) {
    return entry_from(sender, large->index, access, &large->base);
}

static bool is_stale(const tw_sender *sender, const tw_pending_update *pending,
                     const tw_key_version *key) {
    const tw_replicator *replicator = sender->replicator;
    const tw_change_page *page = tw_changes_page(&replicator->changes, pending->index);
    return !key->row || tw_stamped_after(tw_change_stamp(page, pending->index, pending->access),
                                         key->serial, replicator->serial);
}

bool tw_large_is_idle(const tw_sender *sender, const tw_large_entity *large,
                      const tw_pending_update *pending) {
    return !large->next.row && !large->oversize && !is_stale(sender, pending, &large->base);
}

/* Once all of a transfer is out, optional deltas from it keep the entity moving until the
 * acknowledgements are back. */
static bool speculate(const tw_sender *sender, tw_snapshot_encoder *encoder, tw_large_entity *large,
                      tw_pending_update *pending) {
    if (large->transfer.unsent || large->oversize) return false;
    if (pending->urgency == TW_CHOSEN && !is_stale(sender, pending, &large->next)) return false;

    tw_exact_entry exact = entry_from(sender, large->index, pending->access, &large->next);
    exact.optional = true;
    large->oversize = !tw_exact_entry_try(sender, encoder, pending, exact);
    return !large->oversize;
}

static void wait_for_transfer(tw_sender *sender, tw_snapshot_encoder *encoder,
                              tw_large_entity *large, tw_entity_ack_state *state,
                              tw_pending_update *pending) {
    bool started = large->transfer.bytes != NULL;
    encoder->waiting++;
    encoder->has_fragments |= started ? large->transfer.unsent > 0 : large->oversize;
    if (started || large->oversize) state->flags &= (uint16_t) ~(TW_BULK | TW_IN_FLIGHT);
    if (!started) tw_gain_priority(state);
    if (!started || pending->urgency == TW_UP_TO_DATE ||
        !speculate(sender, encoder, large, pending))
        pending->urgency = TW_UP_TO_DATE;
}

void tw_large_select(tw_sender *sender, tw_snapshot_encoder *encoder, tw_large_entity *large,
                     tw_entity_ack_state *state, tw_pending_update *pending) {
    bool waits = large->transfer.bytes || large->oversize ||
                 (!large->base.row && encoder->oversize_bits >= MAX_OVERSIZE_BITS);
    if (!waits) {
        /* An entity that rests gets a key too, so that senders come to share one copy of it. */
        tw_exact_entry exact = tw_large_entry(sender, large, pending->access);
        exact.key = !large->next.row && is_stale(sender, pending, &large->base) &&
                    tw_sent_history_has_room(&sender->sent);
        if (exact.key && pending->urgency > TW_ESSENTIAL)
            pending->urgency = state->flags & TW_VIEW_PREDICTED ? TW_ESSENTIAL : TW_CHOSEN;
        if (pending->urgency == TW_UP_TO_DATE ||
            tw_exact_entry_try(sender, encoder, pending, exact))
            return;
        large->oversize = !encoder->failed;
    }
    wait_for_transfer(sender, encoder, large, state, pending);
}
