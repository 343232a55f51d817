/* What the sender's correctness rests on, asserted in debug builds. */
#include "encoder.h"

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

static void check_entry(const tw_sender *sender, tw_sender_entry entry) {
    assert((entry.state & ~TW_FAST_PATH) < sender->state_count);
    const tw_entity_ack_state *state = tw_ack_state_of(sender, entry);
    assert(state->since <= sender->serial && state->acked <= sender->serial);
    assert(!(state->flags & (TW_RENEWED | TW_REPLACED)));

    /* Present means in view, and alive in the prepared frame. */
    if (state->flags & TW_PRESENT) {
        const uint32_t *row = tw_row_in(sender->replicator->past[0].frame, entry.index);
        assert(state->flags & TW_IN_VIEW && !(state->flags & TW_LEFT_VIEW));
        assert(row && row[TW_ROW_GENERATION] == state->generation);
    }
    /* The fast path reads no state, so there must be nothing in it to read. */
    if (entry.state & TW_FAST_PATH) {
        assert(state->flags == (TW_IN_VIEW | TW_PRESENT | TW_SENT));
        assert(!state->priority_accumulator && state->since <= sender->sent.fully_acked);
    }
}

/* The datagrams' ranges follow each other, and cover every index. */
static void check_datagrams(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    uint32_t end_index = 0;
    for (uint32_t i = 0; i < encoder->datagram_count; i++) {
        const tw_encoded_datagram *datagram = &encoder->datagrams[i];
        assert(datagram->size <= sender->desc.datagram_size && datagram->end_index > end_index);
        assert(encoder->header.partial || !datagram->partial);
        end_index = datagram->end_index;
    }
    assert(end_index == TW_LOCAL_INDEX);
}

void tw_sender_check(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    check_sent_history(sender);
    check_datagrams(sender, encoder);
    assert(sender->entry_count <= sender->state_count);
    for (uint32_t i = 0; i < sender->entry_count; i++) {
        assert(i == 0 || sender->entries[i - 1].index < sender->entries[i].index);
        check_entry(sender, sender->entries[i]);
    }
}

#endif
