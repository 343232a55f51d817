/* The log of what was sent, and what acknowledgements confirm. */
#include "outbox.h"
#include "sender_state.h"

#include "base/memory.h"

enum {
    LOSS_DELAY_TICKS = 4, /* how far a datagram may be overtaken before it counts as lost */
    LEAST_DATAGRAMS = 4 * TW_LOG_SIZE /* so that a burst, as after a teleport, allocates nothing */
};

static tw_sent_snapshot *logged(const tw_send_log *log, uint64_t number) {
    return (tw_sent_snapshot *)&log->snapshots[number % TW_LOG_SIZE];
}

static uint64_t oldest_logged(const tw_send_log *log) {
    return log->next > TW_LOG_SIZE ? log->next - TW_LOG_SIZE : 1;
}

static tw_sent_datagram *logged_datagram(const tw_send_log *log, uint32_t number) {
    return &log->datagrams[number & (log->datagram_capacity - 1)];
}

static bool reserve_datagrams(tw_send_log *log, uint32_t more, const tw_allocator *allocator) {
    uint32_t held =
        log->next > 1 ? log->datagram_count - logged(log, oldest_logged(log))->first : 0;
    if (held + more <= log->datagram_capacity) return true;

    uint32_t capacity = UINT32_C(1) << tw_bit_length(TW_MAX(held + more, LEAST_DATAGRAMS));
    tw_sent_datagram *larger = tw_alloc(allocator, capacity, sizeof *larger);
    if (!larger) return false;
    for (uint32_t number = log->datagram_count - held; number != log->datagram_count; number++)
        larger[number & (capacity - 1)] = *logged_datagram(log, number);

    tw_free(allocator, log->datagrams, log->datagram_capacity, sizeof *larger);
    log->datagrams = larger;
    log->datagram_capacity = capacity;
    return true;
}

bool tw_log_has_room(const tw_send_log *log) {
    return log->next - log->unjudged < TW_LOG_SIZE;
}

bool tw_sender_log_snapshot(tw_sender *sender, const tw_snapshot_encoder *outbox, uint64_t clock) {
    const tw_replicator *replicator = sender->replicator;
    tw_send_log *log = &sender->log;
    if (!tw_log_has_room(log)) return true;
    if (!reserve_datagrams(log, outbox->datagram_count, &replicator->desc.allocator)) return false;

    *logged(log, log->next++) = (tw_sent_snapshot){.tick = replicator->tick,
                                                   .clock = clock,
                                                   .serial = replicator->serial,
                                                   .first = log->datagram_count,
                                                   .count = outbox->datagram_count,
                                                   .partial = outbox->header.partial};
    for (uint32_t i = 0; i < outbox->datagram_count; i++) {
        const tw_packed_datagram *packed = &outbox->datagrams[i];
        *logged_datagram(log, log->datagram_count++) =
            (tw_sent_datagram){.end_index = packed->end_index, .partial = packed->partial};
    }
    return true;
}

static bool had_record(const tw_standing *standing, uint64_t number) {
    uint32_t back = standing->recorded_at - (uint32_t)number;
    return back < TW_LOG_SIZE && standing->recorded >> back & 1;
}

/* A partial datagram confirms only its records; any other, its whole range. */
static void confirm_entries(tw_sender *sender, uint64_t number, uint32_t datagram) {
    const tw_sent_snapshot *snapshot = logged(&sender->log, number);
    const tw_sent_datagram *sent = logged_datagram(&sender->log, snapshot->first + datagram);
    const tw_sent_datagram *before = logged_datagram(&sender->log, snapshot->first + datagram - 1);
    uint32_t from = datagram ? tw_sender_seek(sender, 0, before->end_index) : 0;
    uint32_t end = tw_sender_seek(sender, from, sent->end_index);
    for (uint32_t i = from; i < end; i++) {
        tw_standing *standing = tw_standing_of(sender, sender->entries[i]);
        if (!sent->partial || had_record(standing, number))
            standing->acked = TW_MAX(standing->acked, snapshot->serial);
    }
}

static void acknowledge(tw_sender *sender, uint64_t number, uint32_t first, uint32_t count) {
    tw_send_log *log = &sender->log;
    tw_sent_snapshot *snapshot = logged(log, number);
    if (snapshot->acked_count == snapshot->count || first >= snapshot->count) return;
    count = TW_MIN(count, snapshot->count - first);

    sender->stats.datagrams_acked -= snapshot->acked_count;
    if (count == snapshot->count && !snapshot->partial) snapshot->acked_count = count;
    for (uint32_t i = first; i < first + count && snapshot->acked_count < snapshot->count; i++) {
        tw_sent_datagram *sent = logged_datagram(log, snapshot->first + i);
        if (sent->acked) continue;
        sent->acked = true;
        snapshot->acked_count++;
        if (number > log->newest_whole) confirm_entries(sender, number, i);
    }
    sender->stats.datagrams_acked += snapshot->acked_count;

    if (number > log->newest_acked) {
        log->newest_acked = number;
        log->acked = snapshot->serial;
    }
    if (number > log->newest_whole && tw_snapshot_is_whole(snapshot)) {
        log->newest_whole = number;
        log->whole = snapshot->serial;
        sender->stats.fully_acked = true;
        sender->stats.fully_acked_tick = snapshot->tick;
    }
}

/* The number of the snapshot that was logged at this clock, or 0. */
static uint64_t find_snapshot(const tw_send_log *log, uint64_t clock) {
    for (uint64_t number = log->next - 1; number >= oldest_logged(log); number--)
        if (logged(log, number)->clock == clock) return number;
    return 0;
}

static void acknowledge_arrived(tw_sender *sender, uint64_t clock, uint64_t arrived) {
    const tw_send_log *log = &sender->log;
    uint64_t oldest = TW_MAX(oldest_logged(log), TW_MIN(log->unjudged, log->newest_whole));
    for (uint64_t number = oldest; number < log->next; number++) {
        uint64_t sent_at = logged(log, number)->clock;
        if (sent_at > clock) break;
        if (clock - sent_at < TW_AGES && arrived >> (clock - sent_at) & 1)
            acknowledge(sender, number, 0, UINT32_MAX);
    }
}

static void judge_losses(tw_sender *sender) {
    tw_send_log *log = &sender->log;
    for (; log->unjudged < log->next; log->unjudged++) {
        const tw_sent_snapshot *snapshot = logged(log, log->unjudged);
        uint32_t missing = snapshot->count - snapshot->acked_count;
        if (missing && snapshot->clock + LOSS_DELAY_TICKS > log->heard_clock) break;
        sender->stats.datagrams_lost += missing;
    }
}

/* Notes which tick the receiver had as its newest, and the newest that it has ever reported. */
static void hear(tw_sender *sender, uint64_t clock) {
    bool is_newest = clock > sender->log.heard_clock;
    if (is_newest) sender->log.heard_clock = clock;

    /* Across a break in the clock, only the log can say which tick that was. */
    uint64_t behind = sender->clock - clock;
    uint64_t number = behind < TW_MAX_SEQUENCE_GAP ? 0 : find_snapshot(&sender->log, clock);
    if (!sender->started || (behind >= TW_MAX_SEQUENCE_GAP && !number)) return;
    sender->stats.last_ack_tick =
        number ? logged(&sender->log, number)->tick : sender->tick - behind;
    if (!is_newest) return;
    sender->stats.acked = true;
    sender->stats.acked_tick = sender->stats.last_ack_tick;
}

tw_result tw_sender_read_ack(tw_sender *sender, const uint8_t *bytes, size_t size, tw_error *err) {
    tw_bit_reader reader = {.data = bytes, .size = size};
    tw_ack ack = tw_ack_read(&reader, sender->replicator->desc.window);
    tw_bit_reader runs = reader;
    tw_ack_run run;
    while (size <= TW_MAX_ACK_SIZE && tw_ack_read_run(&reader, &run)) continue;
    if (!tw_bits_ended(&reader))
        return tw_fail(err, TW_ERR_FORMAT, "an acknowledgement of %zu bytes is malformed", size);

    uint64_t clock = sender->clock - ((sender->clock - ack.sequence) & TW_SEQUENCE_MASK);
    hear(sender, clock);
    acknowledge_arrived(sender, clock, ack.arrived);
    while (tw_ack_read_run(&runs, &run)) {
        uint64_t number = find_snapshot(&sender->log, clock - run.age);
        if (number && run.count) acknowledge(sender, number, run.first, run.count);
    }
    judge_losses(sender);

    tw_sender_codebook *codebook = &sender->codebook;
    if (codebook->offer_clock && clock >= codebook->offer_clock &&
        ack.codebook_slot != codebook->slot)
        codebook->confirmed = true;
    return TW_OK;
}
