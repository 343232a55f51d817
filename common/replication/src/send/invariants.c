/* What the sender's correctness rests on, asserted in debug builds. */
#include "large.h"

#include <assert.h>

#ifdef NDEBUG

void tw_sender_check(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    (void)sender;
    (void)encoder;
}

#else

static void check_sent_history(const tw_sender *sender) {
    const tw_sent_history *sent = &sender->sent;
    assert(sent->oldest_in_flight <= sent->next);
    assert(sent->next - sent->oldest_in_flight <= TW_SENT_HISTORY_SIZE);
    assert(sent->newest_fully_acked <= sent->newest_acked && sent->newest_acked < sent->next);
    assert(sent->fully_acked <= sent->acked && sent->acked <= sender->serial);
    assert(sent->acked_clock <= sender->clock);
}

static void check_entry(const tw_sender *sender, uint32_t position) {
    const tw_sender_entry entry = sender->entries[position];
    assert((entry.state & TW_STATE_MASK) < sender->state_count);
    const tw_entity_ack_state *state = tw_ack_state_of(sender, entry);
    assert(state->since <= sender->serial && state->acked <= sender->serial);
    assert(!(state->flags & (TW_RENEWED | TW_REPLACED)));

    /* Present means in view, and alive in the prepared frame. */
    if (state->flags & TW_PRESENT) {
        const uint32_t *row = tw_row_in(sender->replicator->past[0].frame, entry.index);
        assert(state->flags & TW_IN_VIEW && !(state->flags & TW_LEFT_VIEW));
        assert(row && row[TW_ROW_GENERATION] == state->generation);
    }
    assert(state->flags & TW_PRESENT || !(state->flags & (TW_LARGE | TW_BULK)));
    assert(state->flags & TW_BULK || !(state->flags & TW_IN_FLIGHT));
    assert(!(entry.state & TW_PREDICTED_ENTRY) == !(state->flags & TW_VIEW_PREDICTED));
    assert(!(entry.state & TW_GONE) || (state->flags & ~TW_LEFT_VIEW) == TW_SENT);
    assert(!(entry.state & TW_GONE) || tw_confirmed(state, &sender->sent) < state->since);
    assert(!(entry.state & TW_PREDICTED_ENTRY) ||
           (entry.index >= sender->predicted_from && entry.index < sender->predicted_end));
    assert(!sender->resting.is_current ||
           (sender->resting.mask[position / TW_MASK_BITS] >> position % TW_MASK_BITS & 1) ==
               ((entry.state & TW_RESTING) != 0));
    if (entry.state & TW_RESTING) {
        const tw_change_page *page = tw_changes_page(&sender->replicator->changes, entry.index);
        uint64_t confirmed = tw_confirmed(state, &sender->sent);
        assert(state->flags & TW_PRESENT && confirmed >= state->since);
        assert(!tw_stamped_after(tw_change_stamp(page, entry.index, TW_ACCESS_PUBLIC), confirmed,
                                 sender->serial));
    }
    /* These read no state, so there must be nothing in it to read. */
    if (entry.state & TW_FAST_PATH || tw_is_arriving(entry))
        assert(state->flags == (TW_IN_VIEW | TW_PRESENT | TW_SENT) && !state->priority_accumulator);
    assert(!(entry.state & TW_FAST_PATH) || state->since <= sender->fast_since);
    assert(!tw_is_arriving(entry) || tw_confirmed(state, &sender->sent) < state->since);
}

/* The datagrams' ranges follow each other, and cover every index. */
static void check_datagrams(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    uint32_t end_index = 0;
    for (uint32_t i = 0; i < encoder->datagram_count; i++) {
        const tw_encoded_datagram *datagram = &encoder->datagrams[i];
        assert(datagram->size <= sender->desc.datagram_size);
        assert(datagram->end_index > end_index ||
               (end_index == TW_LOCAL_INDEX && encoder->has_fragments));
        assert(encoder->header.partial || !datagram->partial);
        end_index = datagram->end_index;
    }
    assert(end_index == TW_LOCAL_INDEX);
}

/* Each has its entry, and keys of the entity as it is now. */
static void check_large_entities(const tw_sender *sender) {
    size_t transfer_bytes = 0;
    for (uint32_t i = 0; i < sender->large_count; i++) {
        const tw_large_entity *large = &sender->large[i];
        uint32_t at = tw_sender_seek(sender, 0, large->index);
        assert(at < sender->entry_count && sender->entries[at].index == large->index);
        const tw_entity_ack_state *state = tw_ack_state_of(sender, sender->entries[at]);
        assert(state->flags & TW_LARGE);
        assert(!large->base.row || large->base.serial >= state->since);
        assert(!large->next.row || large->next.serial >= state->since);
        assert(!large->transfer.bytes || large->next.row);
        transfer_bytes += large->transfer.size;
    }
    assert(transfer_bytes == sender->transfer_bytes);
}

void tw_sender_check(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    check_large_entities(sender);
    check_sent_history(sender);
    check_datagrams(sender, encoder);
    assert(sender->entry_count <= sender->state_count);
    for (uint32_t i = 0; i < sender->entry_count; i++) {
        assert(i == 0 || sender->entries[i - 1].index < sender->entries[i].index);
        check_entry(sender, i);
    }
}

#endif
