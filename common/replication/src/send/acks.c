/* Acknowledgements: the history of sent snapshots, what an ack confirms, and loss detection. */
#include "encoder.h"
#include "sender_state.h"

#include "base/memory.h"

#include <string.h>

enum {
    LOSS_DELAY_TICKS = 4, /* how far a datagram may be overtaken before it counts as lost */
    LEAST_RING =
        4 * TW_SENT_HISTORY_SIZE /* so that a burst, as after a teleport, allocates nothing */
};

static tw_sent_snapshot *snapshot_at(const tw_sent_history *sent, uint64_t number) {
    return (tw_sent_snapshot *)&sent->snapshots[number % TW_SENT_HISTORY_SIZE];
}

static uint64_t oldest_kept(const tw_sent_history *sent) {
    return sent->next > TW_SENT_HISTORY_SIZE ? sent->next - TW_SENT_HISTORY_SIZE : 1;
}

static tw_sent_datagram *datagram_at(const tw_sent_history *sent, uint32_t number) {
    return &sent->datagrams[number & (sent->datagram_capacity - 1)];
}

/* Makes room in a ring for `more` after its `count` items, of which the last `held` must stay. */
static bool reserve_ring(void *ring, uint32_t *capacity, uint32_t count, uint32_t held,
                         uint32_t more, size_t size, const tw_allocator *allocator) {
    if (held + more <= *capacity) return true;
    uint32_t grown = UINT32_C(1) << tw_bit_length(TW_MAX(held + more, LEAST_RING));
    uint8_t *items, *larger = tw_alloc(allocator, grown, size);
    if (!larger) return false;

    memcpy(&items, ring, sizeof items);
    for (uint32_t number = count - *capacity; number != count; number++)
        memcpy(larger + (number & (grown - 1)) * size, items + (number & (*capacity - 1)) * size,
               size);
    tw_free(allocator, items, *capacity, size);
    memcpy(ring, &larger, sizeof larger);
    *capacity = grown;
    return true;
}

static bool reserve(tw_sent_history *sent, const tw_snapshot_encoder *encoder,
                    const tw_allocator *allocator) {
    uint32_t datagrams =
        sent->next > 1 ? sent->datagram_count - snapshot_at(sent, oldest_kept(sent))->first : 0;
    if (!reserve_ring(&sent->datagrams, &sent->datagram_capacity, sent->datagram_count, datagrams,
                      encoder->datagram_count, sizeof *sent->datagrams, allocator))
        return false;
    if (!encoder->header.partial) return true;

    uint32_t first =
        sent->oldest_in_flight < sent->next
            ? datagram_at(sent, snapshot_at(sent, sent->oldest_in_flight)->first)->first_entry
            : sent->entry_count;
    return reserve_ring(&sent->entries, &sent->entry_capacity, sent->entry_count,
                        sent->entry_count - first, encoder->entries, sizeof *sent->entries,
                        allocator);
}

tw_delivery tw_datagram_delivery(const tw_sent_history *sent, uint64_t number, uint32_t nth) {
    /* A snapshot that failed for memory was never added. */
    if (number < oldest_kept(sent) || number >= sent->next) return TW_LOST;
    const tw_sent_snapshot *snapshot = snapshot_at(sent, number);
    if (snapshot->acked_count == snapshot->count || datagram_at(sent, snapshot->first + nth)->acked)
        return TW_DELIVERED;
    return number < sent->oldest_in_flight ? TW_LOST : TW_UNDECIDED;
}

tw_delivery tw_index_delivery(const tw_sent_history *sent, uint64_t number, uint32_t index) {
    if (number < oldest_kept(sent)) return TW_LOST;
    const tw_sent_snapshot *snapshot = snapshot_at(sent, number);
    uint32_t low = 0, high = snapshot->count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (datagram_at(sent, snapshot->first + middle)->end_index <= index)
            low = middle + 1;
        else
            high = middle;
    }
    return tw_datagram_delivery(sent, number, low);
}

bool tw_sent_history_has_room(const tw_sent_history *sent) {
    return sent->next - sent->oldest_in_flight < TW_SENT_HISTORY_SIZE;
}

/* Notes the entries that were sent, from `pending` up to an index. Returns the next. */
static const tw_pending_update *add_entries(tw_sender *sender, const tw_snapshot_encoder *encoder,
                                            const tw_pending_update *pending, uint32_t end_index) {
    tw_sent_history *sent = &sender->sent;
    const tw_pending_update *end = encoder->pending + encoder->pending_count;
    for (; pending < end && pending->index < end_index; pending++) {
        if (!tw_pending_is_sent(pending, encoder) ||
            (pending->exact && encoder->exact[pending->exact - 1].optional))
            continue;
        sent->entries[sent->entry_count++ & (sent->entry_capacity - 1)] =
            sender->entries[pending->position].state & TW_STATE_MASK;
    }
    return pending;
}

bool tw_sent_history_add(tw_sender *sender, const tw_snapshot_encoder *encoder, uint64_t clock) {
    const tw_replicator *replicator = sender->replicator;
    tw_sent_history *sent = &sender->sent;
    if (!tw_sent_history_has_room(sent)) return true;
    if (!reserve(sent, encoder, &replicator->desc.allocator)) return false;

    *snapshot_at(sent, sent->next++) =
        (tw_sent_snapshot){.tick = replicator->tick,
                           .clock = clock,
                           .serial = replicator->serial,
                           .first = sent->datagram_count,
                           .count = encoder->datagram_count,
                           .partial = tw_snapshot_deferred(encoder) > 0,
                           .assumes = encoder->header.assumed_age > 0};
    const tw_pending_update *pending = encoder->pending;
    for (uint32_t i = 0; i < encoder->datagram_count; i++) {
        const tw_encoded_datagram *encoded = &encoder->datagrams[i];
        uint32_t first_entry = sent->entry_count;
        if (encoder->header.partial)
            pending = add_entries(sender, encoder, pending, encoded->end_index);
        *datagram_at(sent, sent->datagram_count++) =
            (tw_sent_datagram){.end_index = encoded->end_index,
                               .first_entry = first_entry,
                               .entry_count = sent->entry_count - first_entry,
                               .partial = encoded->partial};
    }
    return true;
}

/* A state that has since passed to another entry has a later `since`, so this does it no harm. Once
 * a datagram counts as lost, its entries may be forgotten. */
static void confirm_entries(tw_sender *sender, uint64_t number, const tw_sent_datagram *datagram) {
    const tw_sent_history *sent = &sender->sent;
    uint64_t serial = snapshot_at(sent, number)->serial;
    for (uint32_t i = 0; number >= sent->oldest_in_flight && i < datagram->entry_count; i++) {
        uint32_t place = sent->entries[(datagram->first_entry + i) & (sent->entry_capacity - 1)];
        tw_confirm(&sender->states[place], serial);
    }
}

/* A partial datagram confirms only its entries; any other, its whole range. */
static void confirm_datagram(tw_sender *sender, uint64_t number, uint32_t nth) {
    const tw_sent_snapshot *snapshot = snapshot_at(&sender->sent, number);
    const tw_sent_datagram *datagram = datagram_at(&sender->sent, snapshot->first + nth);
    if (datagram->partial || snapshot->doubted) {
        confirm_entries(sender, number, datagram);
        return;
    }

    const tw_sent_datagram *before = datagram_at(&sender->sent, snapshot->first + nth - 1);
    uint32_t from = nth ? tw_sender_seek(sender, 0, before->end_index) : 0;
    uint32_t end = tw_sender_seek(sender, from, datagram->end_index);
    for (uint32_t i = from; i < end; i++)
        tw_confirm(tw_ack_state_of(sender, sender->entries[i]), snapshot->serial);
}

static void acknowledge(tw_sender *sender, uint64_t number, uint32_t first, uint32_t count,
                        bool doubt) {
    tw_sent_history *sent = &sender->sent;
    tw_sent_snapshot *snapshot = snapshot_at(sent, number);
    if (snapshot->acked_count == snapshot->count || first >= snapshot->count) return;
    count = TW_MIN(count, snapshot->count - first);
    if (doubt && snapshot->assumes) snapshot->doubted = snapshot->partial = true;

    sender->stats.datagrams_acked -= snapshot->acked_count;
    if (count == snapshot->count && !snapshot->partial) snapshot->acked_count = count;
    for (uint32_t i = first; i < first + count && snapshot->acked_count < snapshot->count; i++) {
        tw_sent_datagram *datagram = datagram_at(sent, snapshot->first + i);
        if (datagram->acked) continue;
        datagram->acked = true;
        snapshot->acked_count++;
        if (number > sent->newest_fully_acked) confirm_datagram(sender, number, i);
    }
    sender->stats.datagrams_acked += snapshot->acked_count;

    if (number > sent->newest_acked) {
        sent->newest_acked = number;
        sent->acked = snapshot->serial;
    }
    if (number > sent->newest_fully_acked && tw_snapshot_is_fully_acked(snapshot)) {
        sent->newest_fully_acked = number;
        if (snapshot->serial > sent->fully_acked) sent->fully_acked_before = sent->fully_acked;
        sent->fully_acked = snapshot->serial;
        sender->stats.fully_acked = true;
        sender->stats.fully_acked_tick = snapshot->tick;
    }
}

/* The number of the snapshot that was kept at this clock, or 0. */
static uint64_t find_snapshot(const tw_sent_history *sent, uint64_t clock) {
    for (uint64_t number = sent->next - 1; number >= oldest_kept(sent); number--)
        if (snapshot_at(sent, number)->clock == clock) return number;
    return 0;
}

static void acknowledge_arrived(tw_sender *sender, uint64_t clock, tw_ack ack) {
    const tw_sent_history *sent = &sender->sent;
    uint64_t oldest =
        TW_MAX(oldest_kept(sent), TW_MIN(sent->oldest_in_flight, sent->newest_fully_acked));
    for (uint64_t number = oldest; number < sent->next; number++) {
        uint64_t sent_at = snapshot_at(sent, number)->clock;
        if (sent_at > clock) break;
        if (clock - sent_at < TW_AGES && ack.arrived >> (clock - sent_at) & 1)
            acknowledge(sender, number, 0, UINT32_MAX, ack.doubt);
    }
}

static void detect_losses(tw_sender *sender) {
    tw_sent_history *sent = &sender->sent;
    for (; sent->oldest_in_flight < sent->next; sent->oldest_in_flight++) {
        const tw_sent_snapshot *snapshot = snapshot_at(sent, sent->oldest_in_flight);
        uint32_t missing = snapshot->count - snapshot->acked_count;
        if (missing && snapshot->clock + LOSS_DELAY_TICKS > sent->acked_clock) break;
        sender->stats.datagrams_lost += missing;
    }
}

/* Notes which tick the receiver had as its newest, and the newest that it has ever reported. */
static void note_acked_clock(tw_sender *sender, uint64_t clock) {
    bool is_newest = clock > sender->sent.acked_clock;
    if (is_newest) sender->sent.acked_clock = clock;

    /* Across a break in the clock, only the sent history can say which tick that was. */
    uint64_t behind = sender->clock - clock;
    uint64_t number = behind < TW_MAX_SEQUENCE_GAP ? 0 : find_snapshot(&sender->sent, clock);
    if (!sender->started || (behind >= TW_MAX_SEQUENCE_GAP && !number)) return;
    sender->stats.last_ack_tick =
        number ? snapshot_at(&sender->sent, number)->tick : sender->tick - behind;
    if (!is_newest) return;
    sender->stats.acked = true;
    sender->stats.acked_tick = sender->stats.last_ack_tick;
}

/* The latest that it can mean. */
static uint64_t clock_of(const tw_sender *sender, tw_ack ack) {
    uint64_t latest = ack.has_lap ? sender->clock : sender->tickless_clock;
    uint64_t low = (uint64_t)ack.lap << TW_SEQUENCE_BITS | ack.sequence;
    return latest - tw_low_bits(latest - low, TW_SEQUENCE_BITS + (ack.has_lap ? TW_LAP_BITS : 0));
}

tw_result tw_sender_read_ack(tw_sender *sender, const uint8_t *bytes, size_t size, tw_error *err) {
    tw_bit_reader reader = {.data = bytes, .size = size};
    tw_ack ack = tw_ack_read(&reader, sender->replicator->desc.window);
    tw_bit_reader runs = reader;
    tw_ack_run run;
    while (size <= TW_MAX_ACK_SIZE && tw_ack_read_run(&reader, &run)) continue;
    if (!tw_bits_ended(&reader))
        return tw_fail(err, TW_ERR_FORMAT, "an acknowledgement of %zu bytes is malformed", size);

    uint64_t clock = clock_of(sender, ack);
    note_acked_clock(sender, clock);
    acknowledge_arrived(sender, clock, ack);
    while (tw_ack_read_run(&runs, &run)) {
        uint64_t number = find_snapshot(&sender->sent, clock - run.age);
        if (number && run.count) acknowledge(sender, number, run.first, run.count, ack.doubt);
    }
    detect_losses(sender);

    tw_sender_codebook *codebook = &sender->codebook;
    if (codebook->offer_clock && clock >= codebook->offer_clock &&
        ack.codebook_slot != codebook->slot)
        codebook->confirmed = true;
    return TW_OK;
}
