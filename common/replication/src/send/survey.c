/* The pass over a sender's entries that finds what a snapshot has to say. It runs for everything
 * that every client sees, so it reads no row. */
#include "outbox.h"

#include "rows.h"

#include "proto/memory.h"

/* A whole snapshot is a baseline for every entry, so it is preferred to one this much newer. */
enum { WHOLE_BASELINE_SLACK = 2 };

typedef struct baseline {
    tw_snapshot_number number; /* 0 when there is none */
    uint32_t age;
    bool whole;
} baseline;

static baseline choose_baseline(const tw_sender *sender, const tw_shared_table **out_table) {
    const tw_send_log *log = &sender->log;
    baseline best = {log->newest_whole, tw_sender_baseline_age(sender, log->newest_whole), true};
    *out_table = NULL;
    if (!best.age || log->newest_acked - best.number > WHOLE_BASELINE_SLACK) {
        uint32_t age = tw_sender_baseline_age(sender, log->newest_acked);
        return age ? (baseline){log->newest_acked, age, false} : (baseline){.age = 1};
    }

    const tw_sharing *sharing = &sender->replicator->sharing;
    for (tw_snapshot_number number = best.number; sharing->table_count; number--) {
        uint32_t age = tw_sender_baseline_age(sender, number);
        if (!age || age > best.age + TW_SHARING_SLACK) break;
        if (!tw_snapshot_is_whole(&log->snapshots[number % TW_LOG_SIZE])) continue;
        *out_table = tw_sharing_find(sharing, sender->codes.current, age);
        if (*out_table) return (baseline){number, age, true};
    }
    return best;
}

static bool withhold(tw_sender *sender, const tw_entry *entry) {
    const tw_replicator *replicator = sender->replicator;
    const uint32_t *row = tw_frame_row(replicator->past[0].frame, entry->index);
    bool owned = entry->flags & TW_VIEW_OWNED;
    if (tw_row_raw_bits(replicator->layout, row, owned) <= sender->max_raw_bits) return false;
    sender->stats.withheld++;
    sender->stats.last_withheld = tw_entity_make(entry->index, entry->generation);
    return true;
}

/* Notes that the entry has entered, left, or become another entity or another's. */
static void renew(tw_entry *entry, bool present, bool alive, tw_snapshot_number now) {
    uint32_t flags = entry->flags;
    entry->flags &= (uint16_t) ~(TW_ENTRY_RENEWED | TW_ENTRY_REPLACED);
    if (!present && !(flags & TW_ENTRY_PRESENT)) return;

    entry->flags &= (uint16_t) ~(TW_ENTRY_PRESENT | TW_ENTRY_LEFT_VIEW);
    if (present)
        entry->flags |= TW_ENTRY_PRESENT;
    else if (alive && !(flags & TW_ENTRY_REPLACED))
        entry->flags |= TW_ENTRY_LEFT_VIEW;
    entry->since = now;
    entry->changed = present || flags & TW_ENTRY_SENT ? now : 0;
}

/* Returns whether the entity is present, as this client sees it. */
static bool observe(tw_sender *sender, tw_entry *entry, const tw_change_page *page) {
    const tw_replicator *replicator = sender->replicator;
    uint32_t slot = entry->index % TW_FANOUT;
    bool alive = page && entry->generation && page->entities[slot].generation == entry->generation;
    bool present = alive && entry->flags & TW_ENTRY_IN_VIEW;
    if (present && replicator->max_raw_bits > sender->max_raw_bits &&
        page->raw_bits[slot] > sender->max_raw_bits)
        present = !withhold(sender, entry);

    uint32_t steady = present ? TW_ENTRY_PRESENT : 0;
    if ((entry->flags & (TW_ENTRY_PRESENT | TW_ENTRY_RENEWED)) != steady) {
        renew(entry, present, alive, sender->log.next);
    } else if (present) {
        uint32_t stamp = entry->flags & TW_VIEW_OWNED ? page->changed_for_owner[slot]
                                                      : page->entities[slot].changed;
        if (tw_changed_within(stamp, replicator->serial, replicator->serial - sender->serial))
            entry->changed = sender->log.next;
    }
    return present;
}

static void choose_op(const tw_sender *sender, const tw_entry *entry, baseline usual, tw_due *due) {
    if (!(entry->flags & TW_ENTRY_PRESENT)) {
        due->op = entry->flags & TW_ENTRY_LEFT_VIEW ? TW_OP_LEAVE : TW_OP_DESTROY;
    } else if (usual.number >= entry->since && (usual.whole || usual.number == entry->acked)) {
        due->op = TW_OP_UPDATE;
        due->age = (uint8_t)usual.age;
    } else {
        tw_snapshot_number own = tw_entry_confirmed(entry, &sender->log);
        due->age = (uint8_t)(own >= entry->since ? tw_sender_baseline_age(sender, own) : 0);
        due->op = due->age ? TW_OP_UPDATE_FROM : due->owned ? TW_OP_SPAWN_OWNED : TW_OP_SPAWN;
    }
}

bool tw_survey(tw_sender *sender, tw_outbox *outbox) {
    if (!tw_reserve(&outbox->allocator, &outbox->due, &outbox->due_capacity, sender->entry_count,
                    sizeof *outbox->due))
        return false;

    const tw_shared_table *table;
    baseline usual = choose_baseline(sender, &table);
    uint32_t count = 0;
    uint32_t visible = 0;
    uint32_t predicted = 0;
    for (uint32_t i = 0; i < sender->entry_count; i++) {
        tw_entry *entry = &sender->entries[i];
        const tw_change_page *page = tw_changes_page(&sender->replicator->changes, entry->index);
        bool present = observe(sender, entry, page);
        bool is_due = tw_entry_confirmed(entry, &sender->log) < entry->changed;
        bool is_predicted = entry->flags & TW_VIEW_PREDICTED && (present || is_due);
        visible += present;
        if (!is_due && !is_predicted) continue;

        tw_due *due = &outbox->due[count++];
        *due = (tw_due){.position = i,
                        .index = entry->index,
                        .urgency = !is_predicted ? TW_CHOSEN
                                   : is_due      ? TW_ESSENTIAL
                                                 : TW_IF_PARTIAL,
                        .owned = entry->flags & TW_VIEW_OWNED};
        predicted += is_predicted;
        choose_op(sender, entry, usual, due);
        if (table && due->op == TW_OP_UPDATE && !due->owned && page->shared_page != TW_NOT_SHARED) {
            due->shared = &table->records[page->shared_page * TW_FANOUT + entry->index % TW_FANOUT];
            tw_prefetch(due->shared);
        }
    }

    outbox->header.baseline_age = usual.age;
    outbox->due_count = count;
    outbox->deferrable = count - predicted;
    sender->serial = sender->replicator->serial;
    sender->stats.visible = visible;
    return true;
}
