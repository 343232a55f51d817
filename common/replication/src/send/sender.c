/* A sender's life, its codebooks, and the steps of writing one snapshot. */
#include "outbox.h"

#include "base/prefetch.h"

enum { MAX_DATAGRAM_SIZE = 65535, AGE_MAX_BITS = 2 * TW_AGE_BITS - 1, PREFETCHED_ENTRIES = 512 };

/* Whether a record with so many raw bits is sure to fit a datagram of its own. */
static bool fits(const tw_layout *layout, size_t raw_bits, size_t size) {
    size_t framing = TW_SNAPSHOT_HEADER_MAX_BITS + TW_ENTRY_HEADER_MAX_BITS + AGE_MAX_BITS + 1;
    return framing + tw_delta_max_bits(layout, raw_bits) <= size * 8;
}

tw_result tw_check_datagram_size(const tw_layout *layout, size_t size, tw_error *err) {
    if (size > MAX_DATAGRAM_SIZE || !fits(layout, layout->parts[0].raw_bits, size))
        return tw_fail(err, TW_ERR_LIMIT, "snapshots cannot be sent in datagrams of %zu bytes",
                       size);
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        if (!fits(layout, part->raw_bits, size))
            return tw_fail(err, TW_ERR_LIMIT,
                           "component %s takes up to %u bytes, which a datagram of %zu cannot "
                           "hold besides its headers",
                           part->type->name, (part->raw_bits + 7) / 8, size);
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
    sender->max_raw_bits = desc->datagram_size * 8;
    while (!fits(replicator->layout, sender->max_raw_bits, desc->datagram_size))
        sender->max_raw_bits--;
    sender->clock =
        2 * (TW_SEQUENCE_MASK + 1); /* so that no sequence can mean a clock below zero */
    sender->codebook.current = tw_code_set_use(replicator->first_set);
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

    /* The shared tables may name a set that dies here. */
    replicator->sharing.table_count = 0;
    tw_code_set_drop(sender->codebook.current, allocator);
    tw_code_set_drop(sender->codebook.offered, allocator);
    tw_free(allocator, sender->log.datagrams, sender->log.datagram_capacity,
            sizeof(tw_sent_datagram));
    tw_free(allocator, sender->entries, sender->entry_capacity, sizeof *sender->entries);
    tw_free(allocator, sender->standings, sender->standing_capacity, sizeof *sender->standings);
    tw_free(allocator, sender, 1, sizeof *sender);
}

void tw_sender_restart(tw_sender *sender, uint32_t epoch) {
    sender->desc.epoch = epoch;
    sender->started = false;
    sender->entry_count = sender->standing_count = 0;
    sender->updates = 0;
    sender->budget.records = 0;
    sender->stats.acked = sender->stats.fully_acked = false;
    sender->log.next = sender->log.unjudged = 1;
    sender->log.newest_acked = sender->log.newest_whole = 0;
    sender->log.acked = sender->log.whole = 0;
}

void tw_sender_prefetch(const tw_sender *sender) {
    tw_prefetch(sender, offsetof(tw_sender, log.snapshots));
}

void tw_sender_prefetch_view(const tw_sender *sender) {
    const tw_send_log *log = &sender->log;
    tw_prefetch(&log->snapshots[log->next % TW_LOG_SIZE], 2 * TW_CACHE_LINE);
    for (uint64_t back = 0; back <= TW_SHARING_SLACK; back++)
        tw_prefetch(&log->snapshots[(log->newest_whole - back) % TW_LOG_SIZE], 1);
    if (sender->entry_count < sender->standing_count)
        tw_prefetch(&sender->standings[sender->spare], sizeof(tw_standing));
    tw_prefetch(sender->entries,
                TW_MIN(sender->entry_count, PREFETCHED_ENTRIES) * sizeof(tw_entry));
}

const tw_sender_stats *tw_sender_get_stats(const tw_sender *sender) {
    return &sender->stats;
}

/* A set is used once the receiver reports holding it. The next is offered only when the receiver
 * has moved a window past the one that it will replace, so that one bit can name a set. */
void tw_sender_advance_codebook(tw_sender *sender) {
    tw_replicator *replicator = sender->replicator;
    tw_sender_codebook *codebook = &sender->codebook;
    if (codebook->confirmed) {
        tw_code_set_drop(codebook->current, &replicator->desc.allocator);
        *codebook = (tw_sender_codebook){
            .current = codebook->offered, .slot = codebook->slot ^ 1, .other_clock = sender->clock};
    }

    bool other_is_free = !codebook->other_clock ||
                         sender->log.heard_clock > codebook->other_clock + replicator->desc.window;
    if (!codebook->offered && codebook->current != replicator->newest_set && other_is_free)
        codebook->offered = tw_code_set_use(replicator->newest_set);
}

static void offer_codes(tw_sender *sender, tw_snapshot_encoder *outbox) {
    if (!sender->codebook.offered || sender->codebook.offer_clock) return;
    sender->codebook.offer_clock = sender->clock;
    outbox->codebook = sender->codebook.offered->codebook;

    size_t size;
    tw_codebook_bytes(outbox->codebook, &size);
    sender->stats.bytes += size;
    sender->stats.code_bytes += size;
    tw_budget_spend(&sender->budget, size);
}

static void note_record(tw_standing *standing, uint64_t number) {
    uint32_t back = (uint32_t)number - standing->recorded_at;
    standing->recorded = (back < TW_LOG_SIZE ? standing->recorded << back : 0) | 1;
    standing->recorded_at = (uint32_t)number;
}

/* Tells the entries which of them went out, in the snapshot of that number if it was logged. A
 * steady one has nothing to learn unless something was put off. */
static void settle_entries(tw_sender *sender, const tw_snapshot_encoder *outbox, uint64_t number) {
    bool partial = outbox->header.partial;
    for (uint32_t i = 0; i < (partial ? outbox->due_count : outbox->unsteady_count); i++) {
        const tw_due *due = &outbox->due[partial ? i : outbox->unsteady[i]];
        tw_entry *entry = &sender->entries[due->position];
        tw_standing *standing = tw_standing_of(sender, *entry);
        if (tw_due_is_sent(due, outbox)) {
            standing->flags |= TW_SENT;
            standing->waited = 0;
            if (partial && number) note_record(standing, number);
        } else if (due->urgency == TW_PUT_OFF) {
            entry->standing &= ~TW_STEADY;
            standing->waited += TW_MIN(standing->priority, UINT32_MAX - standing->waited);
        }
    }
}

static void count_snapshot(tw_sender *sender, const tw_snapshot_encoder *outbox, uint64_t clock) {
    sender->interval = sender->replicator->tick - sender->tick;
    sender->tick = sender->replicator->tick;
    sender->clock = clock;
    sender->started = true;

    sender->updates = outbox->updates;

    sender->stats.snapshots++;
    sender->stats.entries += outbox->records;
    sender->stats.deferred += outbox->deferrable - outbox->chosen;
    sender->stats.datagrams += outbox->datagram_count;
    sender->stats.bytes += outbox->cost - outbox->datagram_count * sender->desc.datagram_overhead;
}

tw_result tw_sender_write(tw_sender *sender, uint32_t allowance, tw_snapshot_encoder *outbox,
                          tw_error *err) {
    tw_replicator *replicator = sender->replicator;
    outbox->datagram_count = 0;
    outbox->codebook = NULL;
    if (!replicator->serial || (sender->started && replicator->tick <= sender->tick)) return TW_OK;
    if (!tw_budget_earn(sender, allowance)) return TW_OK;

    tw_tick elapsed = sender->started ? replicator->tick - sender->tick : TW_MAX_SEQUENCE_GAP;
    uint64_t clock = sender->clock + TW_MIN(elapsed, TW_MAX_SEQUENCE_GAP);
    outbox->header = (tw_snapshot_header){.sequence = clock & TW_SEQUENCE_MASK,
                                          .codebook_slot = sender->codebook.slot,
                                          .has_full_tick = clock - sender->log.heard_clock >=
                                                           TW_MAX_SEQUENCE_GAP,
                                          .epoch = sender->desc.epoch,
                                          .tick = replicator->tick};

    uint64_t number = tw_log_has_room(&sender->log) ? sender->log.next : 0;
    if (!tw_survey_entries(sender, outbox) || !tw_pack_within_budget(sender, outbox) ||
        !tw_sender_log_snapshot(sender, outbox, clock)) {
        outbox->datagram_count = 0;
        return tw_no_memory(err);
    }
    settle_entries(sender, outbox, number);
    count_snapshot(sender, outbox, clock);
    offer_codes(sender, outbox);

    uint32_t watched = replicator->watched;
    if (watched < replicator->sender_count && replicator->senders[watched] == sender) {
        tw_show_packed(sender, outbox);
        replicator->watched_has_sent = true;
    }
    tw_sender_drop_entries(sender, outbox->finished, outbox->finished_count);
    return TW_OK;
}
