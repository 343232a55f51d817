/* The log of what was sent, and what acknowledgements confirm. */
#include "outbox.h"
#include "sender_state.h"

#include "proto/memory.h"

enum {
    LOSS_DELAY_TICKS = 4, /* how far a datagram may be overtaken before it counts as lost */
    RENUMBER_BY = 4 * TW_LOG_SIZE
};

static tw_sent_snapshot *logged(const tw_send_log *log, uint32_t number) {
    return (tw_sent_snapshot *)&log->snapshots[number % TW_LOG_SIZE];
}

static uint32_t oldest_logged(const tw_send_log *log) {
    return log->next > TW_LOG_SIZE ? log->next - (uint32_t)TW_LOG_SIZE : 1;
}

uint32_t tw_sender_baseline_age(const tw_sender *sender, tw_snapshot_number number) {
    if (number < oldest_logged(&sender->log)) return 0;
    const tw_replicator *replicator = sender->replicator;
    const tw_sent_snapshot *snapshot = logged(&sender->log, number);
    tw_tick age = replicator->tick - snapshot->tick;
    bool held = age <= replicator->desc.window && replicator->past[age].serial == snapshot->serial;
    return held ? (uint32_t)age : 0;
}

bool tw_log_has_room(const tw_send_log *log) {
    return log->next - log->unjudged < TW_LOG_SIZE;
}

bool tw_sender_log_snapshot(tw_sender *sender, const tw_outbox *outbox, uint64_t clock) {
    if (!tw_log_has_room(&sender->log)) return true;
    const tw_replicator *replicator = sender->replicator;
    tw_sent_snapshot *snapshot = logged(&sender->log, sender->log.next);
    if (!tw_reserve(&replicator->desc.allocator, &snapshot->datagrams, &snapshot->capacity,
                    outbox->datagram_count, sizeof *snapshot->datagrams))
        return false;

    snapshot->tick = replicator->tick;
    snapshot->clock = clock;
    snapshot->serial = replicator->serial;
    snapshot->count = outbox->datagram_count;
    snapshot->acked_count = 0;
    snapshot->partial = false;
    for (uint32_t i = 0; i < snapshot->count; i++) {
        const tw_packed_datagram *packed = &outbox->datagrams[i];
        snapshot->datagrams[i] =
            (tw_sent_datagram){.end_index = packed->end_index, .partial = packed->partial};
        snapshot->partial |= packed->partial;
    }
    sender->log.next++;
    return true;
}

/* Numbers that fall off the bottom are far older than the log, and all become 1. */
static tw_snapshot_number lowered(tw_snapshot_number number) {
    return number > RENUMBER_BY ? (tw_snapshot_number)(number - RENUMBER_BY) : number != 0;
}

void tw_sender_renumber(tw_sender *sender) {
    tw_send_log *log = &sender->log;
    if (log->next < RENUMBER_BY + 2 * TW_LOG_SIZE) return;

    for (uint32_t i = 0; i < sender->entry_count; i++) {
        tw_entry *entry = &sender->entries[i];
        tw_snapshot_number confirmed = tw_entry_confirmed(entry, log);
        bool due = confirmed < entry->changed;
        entry->acked = due && lowered(confirmed) == 1 ? 0 : lowered(confirmed);
        entry->since = lowered(entry->since);
        entry->changed = lowered(entry->changed);
        entry->recorded_at = lowered(entry->recorded_at);
    }
    log->next = lowered(log->next);
    log->unjudged = lowered(log->unjudged);
    log->newest_acked = lowered(log->newest_acked);
    log->newest_whole = lowered(log->newest_whole) > 1 ? lowered(log->newest_whole) : 0;
}

static bool had_record(const tw_entry *entry, uint32_t number) {
    uint32_t back = entry->recorded_at - number;
    return back < TW_LOG_SIZE && entry->recorded >> back & 1;
}

/* A partial datagram confirms only its records; any other, its whole range. */
static void confirm_entries(tw_sender *sender, uint32_t number, uint32_t datagram) {
    const tw_sent_datagram *sent = &logged(&sender->log, number)->datagrams[datagram];
    uint32_t from = datagram ? tw_sender_seek(sender, sent[-1].end_index) : 0;
    uint32_t end = tw_sender_seek(sender, sent->end_index);
    for (uint32_t i = from; i < end; i++) {
        tw_entry *entry = &sender->entries[i];
        if (entry->acked < number && (!sent->partial || had_record(entry, number)))
            entry->acked = (tw_snapshot_number)number;
    }
}

static void acknowledge(tw_sender *sender, uint32_t number, uint32_t first, uint32_t count) {
    tw_send_log *log = &sender->log;
    tw_sent_snapshot *snapshot = logged(log, number);
    if (snapshot->acked_count == snapshot->count || first >= snapshot->count) return;
    count = TW_MIN(count, snapshot->count - first);

    bool whole = count == snapshot->count && !snapshot->partial;
    for (uint32_t i = first; i < first + count; i++) {
        if (snapshot->datagrams[i].acked) continue;
        snapshot->datagrams[i].acked = true;
        snapshot->acked_count++;
        sender->stats.datagrams_acked++;
        if (!whole && number > log->newest_whole) confirm_entries(sender, number, i);
    }

    if (number > log->newest_acked) log->newest_acked = (tw_snapshot_number)number;
    if (number > log->newest_whole && tw_snapshot_is_whole(snapshot)) {
        log->newest_whole = (tw_snapshot_number)number;
        sender->stats.acked_whole = true;
        sender->stats.acked_whole_tick = snapshot->tick;
    }
}

/* The number of the snapshot that was logged at this clock, or 0. */
static uint32_t find_snapshot(const tw_send_log *log, uint64_t clock) {
    for (uint32_t number = log->next - 1u; number >= oldest_logged(log); number--)
        if (logged(log, number)->clock == clock) return number;
    return 0;
}

static void acknowledge_arrived(tw_sender *sender, uint64_t clock, uint64_t arrived) {
    const tw_send_log *log = &sender->log;
    uint32_t oldest = TW_MAX(oldest_logged(log), TW_MIN(log->unjudged, log->newest_whole));
    for (uint32_t number = oldest; number < log->next; number++) {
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

/* Notes the newest clock that the receiver has reported. */
static void hear(tw_sender *sender, uint64_t clock) {
    if (clock <= sender->log.heard_clock) return;
    sender->log.heard_clock = clock;

    /* Across a break in the clock, only the log can say which tick that was. */
    uint64_t behind = sender->clock - clock;
    uint32_t number = behind < TW_MAX_LEAD ? 0 : find_snapshot(&sender->log, clock);
    if (!sender->started || (behind >= TW_MAX_LEAD && !number)) return;
    sender->stats.acked = true;
    sender->stats.acked_tick = number ? logged(&sender->log, number)->tick : sender->tick - behind;
}

tw_result tw_sender_read_ack(tw_sender *sender, const uint8_t *bytes, size_t size, tw_error *err) {
    tw_bit_reader reader = {.data = bytes, .size = size};
    tw_ack ack = tw_ack_read(&reader, sender->replicator->desc.window);
    tw_bit_reader runs = reader;
    tw_ack_run run;
    while (size <= TW_MAX_ACK_SIZE && tw_ack_read_run(&reader, &run)) continue;
    if (!tw_bits_ended(&reader))
        return tw_fail(err, TW_ERR_FORMAT, "an acknowledgement of %zu bytes is malformed", size);

    uint64_t clock = sender->clock - ((sender->clock - ack.stamp) & TW_STAMP_MASK);
    hear(sender, clock);
    acknowledge_arrived(sender, clock, ack.arrived);
    while (tw_ack_read_run(&runs, &run)) {
        uint32_t number = find_snapshot(&sender->log, clock - run.age);
        if (number && run.count) acknowledge(sender, number, run.first, run.count);
    }
    judge_losses(sender);

    tw_sender_codes *codes = &sender->codes;
    if (codes->offer_clock && clock >= codes->offer_clock && ack.code_slot != codes->slot)
        codes->confirmed = true;
    return TW_OK;
}
