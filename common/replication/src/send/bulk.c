/* A join, or any other time that much enters a view at once.
 *
 * An entity is usually repeated in every snapshot until it is acknowledged, which would cost the
 * whole view for each tick of a round trip. So a *bulk* spawn is sent once, and again only when it
 * is lost. Meanwhile snapshots assume that it arrives: they skip the entity if it rests, and carry
 * an optional delta from the spawn if it changes. Their headers name the newest snapshot that they
 * assume, and the receiver takes them as partial if that one has a gap. */
#include "encoder.h"

#include "rows.h"

/* In datagrams, by the raw size of what enters: the least for most of a view, and for any share. */
enum { LEAST_BULK = 2, SURE_BULK = 32 };

static bool speculate(const tw_sender *sender, tw_snapshot_encoder *encoder,
                      tw_pending_update *pending, const tw_sent_snapshot *spawn) {
    const tw_replicator *replicator = sender->replicator;
    uint32_t age = tw_baseline_age(replicator, spawn->serial);
    if (!age) return false;
    const uint32_t *base = tw_row_in(replicator->past[age].frame, pending->index);
    tw_exact_entry exact = tw_exact_entry_make(sender, pending->index, pending->access, base, age);
    exact.optional = true;
    return tw_exact_entry_try(sender, encoder, pending, exact);
}

bool tw_bulk_select(tw_sender *sender, tw_snapshot_encoder *encoder, tw_entity_ack_state *state,
                    tw_pending_update *pending) {
    const tw_sent_history *sent = &sender->sent;
    if (pending->urgency != TW_CHOSEN || tw_confirmed(state, sent) >= state->since) {
        state->flags &= (uint16_t) ~(TW_BULK | TW_IN_FLIGHT);
        return false;
    }

    uint64_t number = sent->next - (uint32_t)((uint32_t)sent->next - state->spawned_in);
    if (number < sent->oldest_in_flight) state->flags &= (uint16_t)~TW_IN_FLIGHT;
    if (!(state->flags & TW_IN_FLIGHT)) {
        /* A snapshot that is not kept could never be acknowledged. */
        if (tw_sent_history_has_room(sent)) return false;
        pending->urgency = TW_UP_TO_DATE;
        encoder->waiting++;
        return true;
    }

    const tw_sent_snapshot *spawn = &sent->snapshots[number % TW_SENT_HISTORY_SIZE];
    const tw_change_page *page = tw_changes_page(&sender->replicator->changes, pending->index);
    uint32_t changed = tw_change_stamp(page, pending->index, pending->access);
    if (!tw_stamped_after(changed, spawn->serial, sender->replicator->serial)) {
        pending->urgency = TW_UP_TO_DATE;
    } else if (!speculate(sender, encoder, pending, spawn)) {
        state->flags &= (uint16_t) ~(TW_BULK | TW_IN_FLIGHT);
        return false;
    }
    encoder->in_flight++;
    encoder->oldest_in_flight = TW_MIN(encoder->oldest_in_flight, spawn->clock);
    encoder->newest_in_flight = TW_MAX(encoder->newest_in_flight, spawn->clock);
    return true;
}

/* NULL unless it enters the view in this snapshot, and may be deferred. */
static tw_entity_ack_state *if_entering(const tw_sender *sender, const tw_pending_update *pending) {
    tw_entity_ack_state *state = tw_ack_state_of(sender, sender->entries[pending->position]);
    bool enters = state->flags & TW_PRESENT && state->since == sender->replicator->serial;
    return enters && !(state->flags & (TW_VIEW_PREDICTED | TW_WAS_PREDICTED)) ? state : NULL;
}

static bool much_enters(const tw_sender *sender, const tw_snapshot_encoder *encoder) {
    const tw_replicator *replicator = sender->replicator;
    bool most = 2 * encoder->entering >= sender->entry_count - encoder->leaving;
    uint64_t least = (uint64_t)(most ? LEAST_BULK : SURE_BULK) * sender->desc.datagram_size * 8;
    if ((uint64_t)encoder->entering * replicator->max_raw_bits < least) return false;

    uint64_t bits = 0;
    for (uint32_t i = 0; i < encoder->slow_count && bits < least; i++) {
        const tw_pending_update *pending = &encoder->pending[encoder->slow[i]];
        if (!if_entering(sender, pending)) continue;
        const uint32_t *row = tw_row_in(replicator->past[0].frame, pending->index);
        bits += pending->exact
                    ? encoder->exact[pending->exact - 1].bits
                    : tw_row_raw_bits(replicator->layout, row, tw_hidden_flags(pending->access));
    }
    return bits >= least;
}

void tw_bulk_finish(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t clock) {
    bool starts = much_enters(sender, encoder);
    for (uint32_t i = 0; starts && i < encoder->slow_count; i++) {
        tw_entity_ack_state *state = if_entering(sender, &encoder->pending[encoder->slow[i]]);
        if (state) state->flags |= TW_BULK;
    }

    /* Naming the newest is enough if that snapshot assumed the older ones in turn. */
    if (!encoder->in_flight) return;
    if (clock - encoder->oldest_in_flight <= sender->replicator->desc.window &&
        encoder->oldest_in_flight >= sender->unassuming_clock) {
        encoder->header.assumed_age = (uint32_t)(clock - encoder->newest_in_flight);
    } else {
        encoder->waiting += encoder->in_flight;
        sender->unassuming_clock = clock;
    }
}
