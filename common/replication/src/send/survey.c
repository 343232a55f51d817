/* The pass over a sender's entries that finds what a snapshot has to say. It runs for everything
 * that every client sees, so it reads no row, and sifts out the steady entries first. */
#include "outbox.h"

#include "rows.h"

#include "base/memory.h"

/* A whole snapshot is a baseline for every entry, so it is preferred to one this much newer. */
enum { WHOLE_BASELINE_SLACK = 2 };

typedef struct baseline {
    uint64_t serial; /* 0 when there is none */
    uint32_t age;
    bool whole;
    const tw_shared_table *table;
} baseline;

static baseline choose_baseline(const tw_sender *sender) {
    const tw_replicator *replicator = sender->replicator;
    const tw_send_log *log = &sender->log;
    baseline best = {log->whole, tw_baseline_age(replicator, log->whole), .whole = true};
    if (!best.age || log->newest_acked - log->newest_whole > WHOLE_BASELINE_SLACK) {
        uint32_t age = tw_baseline_age(replicator, log->acked);
        return age ? (baseline){.serial = log->acked, .age = age} : (baseline){.age = 1};
    }

    for (uint64_t number = log->newest_whole;
         replicator->sharing.table_count && number && log->next - number <= TW_LOG_SIZE; number--) {
        const tw_sent_snapshot *snapshot = &log->snapshots[number % TW_LOG_SIZE];
        uint32_t age = tw_baseline_age(replicator, snapshot->serial);
        if (!age || age > best.age + TW_SHARING_SLACK) break;
        const tw_shared_table *table =
            tw_sharing_find(&replicator->sharing, sender->codebook.current, age);
        if (table && tw_snapshot_is_whole(snapshot))
            return (baseline){snapshot->serial, age, true, table};
    }
    return best;
}

static inline void prefetch_for_a_look(const tw_sender *sender, tw_entry entry) {
    const tw_change_page *page = tw_changes_page(&sender->replicator->changes, entry.index);
    if (page) tw_prefetch(&page->stamps[entry.index % TW_FANOUT], 1);
    tw_prefetch(tw_standing_of(sender, entry), 1);
    tw_prefetch(&tw_standing_of(sender, entry)->waited, 1);
}

/* These two list what may be due, taking each for a usual update, and note which of those need a
 * closer look. Whether an entry has changed is a toss of a coin to the processor, so they write
 * every one and count only some. */

static void sift_by_table(const tw_sender *sender, tw_snapshot_encoder *outbox, baseline usual) {
    const tw_sharing sharing = sender->replicator->sharing;
    const tw_bit_run *heads = usual.table->heads;
    const tw_entry *entries = sender->entries;
    const uint32_t entry_count = sender->entry_count;
    tw_due *const first = outbox->due;
    tw_due *due = first;
    uint32_t *unsteady = outbox->unsteady;

    tw_due update = {.op = TW_OP_UPDATE, .age = (uint8_t)usual.age, .urgency = TW_CHOSEN};
    for (; update.position < entry_count; update.position++) {
        tw_entry entry = entries[update.position];
        update.index = entry.index;
        update.shared = heads[tw_shared_place(&sharing, entry.index)];
        *due = update;
        if (entry.standing & TW_STEADY && update.shared != TW_NOT_SHARED) {
            due += update.shared != 0;
        } else {
            prefetch_for_a_look(sender, entry);
            *unsteady++ = (uint32_t)(due++ - first);
        }
    }
    outbox->due_count = (uint32_t)(due - first);
    outbox->unsteady_count = (uint32_t)(unsteady - outbox->unsteady);
}

static void sift_by_stamps(const tw_sender *sender, tw_snapshot_encoder *outbox, baseline usual) {
    const tw_replicator *replicator = sender->replicator;
    const uint64_t now = replicator->serial;
    uint32_t count = 0;
    uint32_t unsteady = 0;

    tw_due update = {.op = TW_OP_UPDATE, .age = (uint8_t)usual.age, .urgency = TW_CHOSEN};
    for (; update.position < sender->entry_count; update.position++) {
        tw_entry entry = sender->entries[update.position];
        update.index = entry.index;
        outbox->due[count] = update;
        if (usual.whole && entry.standing & TW_STEADY) {
            tw_stamps stamps =
                replicator->changes.pages[entry.index / TW_FANOUT]->stamps[entry.index % TW_FANOUT];
            if (!tw_stamped_after(stamps.reshaped, sender->serial, now)) {
                count += tw_stamped_after(stamps.changed, sender->log.whole, now);
                continue;
            }
        }
        prefetch_for_a_look(sender, entry);
        outbox->unsteady[unsteady++] = count++;
    }
    outbox->due_count = count;
    outbox->unsteady_count = unsteady;
}

static bool withhold(tw_sender *sender, uint32_t index, const tw_standing *standing) {
    const tw_replicator *replicator = sender->replicator;
    const uint32_t *row = tw_row_in(replicator->past[0].frame, index);
    bool owned = standing->flags & TW_VIEW_OWNED;
    if (tw_row_raw_bits(replicator->layout, row, owned) <= sender->max_raw_bits) return false;
    sender->stats.withheld++;
    sender->stats.last_withheld = tw_entity_make(index, standing->generation);
    return true;
}

/* Notes whether the entry has entered, left, or become another entity or another's. */
static void observe(tw_sender *sender, uint32_t index, tw_standing *standing,
                    const tw_change_page *page) {
    uint32_t flags = standing->flags;
    uint32_t slot = index % TW_FANOUT;
    bool alive =
        page && standing->generation && page->stamps[slot].generation == standing->generation;
    bool present = alive && flags & TW_IN_VIEW;
    if (present && sender->replicator->max_raw_bits > sender->max_raw_bits &&
        page->raw_bits[slot] > sender->max_raw_bits)
        present = !withhold(sender, index, standing);

    standing->flags &= (uint16_t) ~(TW_RENEWED | TW_REPLACED);
    bool was_present = flags & TW_PRESENT;
    if (present == was_present && !(present && flags & TW_RENEWED)) return;

    standing->flags &= (uint16_t) ~(TW_PRESENT | TW_LEFT_VIEW);
    if (present)
        standing->flags |= TW_PRESENT;
    else if (alive && !(flags & TW_REPLACED))
        standing->flags |= TW_LEFT_VIEW;
    standing->since = sender->replicator->serial;
}

static tw_urgency urgency_of(const tw_sender *sender, uint32_t index, const tw_standing *standing,
                             const tw_change_page *page) {
    uint64_t confirmed = tw_confirmed(standing, &sender->log);
    bool predicted = standing->flags & TW_VIEW_PREDICTED;
    tw_urgency if_due = predicted || standing->flags & TW_WAS_PREDICTED ? TW_ESSENTIAL : TW_CHOSEN;
    if (!(standing->flags & TW_PRESENT))
        return standing->flags & TW_SENT && confirmed < standing->since ? if_due : TW_NOT_DUE;

    uint32_t slot = index % TW_FANOUT;
    uint32_t changed = standing->flags & TW_VIEW_OWNED ? page->stamps[slot].changed_for_owner
                                                       : page->stamps[slot].changed;
    if (confirmed < standing->since ||
        tw_stamped_after(changed, confirmed, sender->replicator->serial))
        return if_due;
    return predicted ? TW_IF_PARTIAL : TW_NOT_DUE;
}

static void choose_op(const tw_sender *sender, const tw_standing *standing, baseline usual,
                      tw_due *due) {
    tw_bit_run shared = due->shared;
    due->shared = 0;
    due->owned = standing->flags & TW_VIEW_OWNED;
    if (!(standing->flags & TW_PRESENT)) {
        due->op = standing->flags & TW_LEFT_VIEW ? TW_OP_LEAVE : TW_OP_DESTROY;
    } else if (usual.serial >= standing->since &&
               (usual.whole || usual.serial == standing->acked)) {
        if (!due->owned && shared != TW_NOT_SHARED) due->shared = shared;
    } else {
        uint64_t own = tw_confirmed(standing, &sender->log);
        due->age = (uint8_t)(own >= standing->since ? tw_baseline_age(sender->replicator, own) : 0);
        due->op = due->age ? TW_OP_UPDATE_FROM : due->owned ? TW_OP_SPAWN_OWNED : TW_OP_SPAWN;
    }
}

/* Any whole baseline that may be chosen from now on will do for it. */
static bool is_steady(const tw_sender *sender, const tw_standing *standing) {
    return standing->flags == (TW_IN_VIEW | TW_PRESENT | TW_SENT) && !standing->waited &&
           standing->since + TW_SHARING_SLACK <= sender->log.whole;
}

static void examine(tw_sender *sender, tw_snapshot_encoder *outbox, baseline usual, tw_due *due) {
    tw_entry *entry = &sender->entries[due->position];
    tw_standing *standing = tw_standing_of(sender, *entry);
    const tw_change_page *page = tw_changes_page(&sender->replicator->changes, due->index);
    observe(sender, due->index, standing, page);
    if (standing->flags & TW_WAS_PREDICTED &&
        tw_confirmed(standing, &sender->log) >= standing->since)
        standing->flags &= (uint16_t)~TW_WAS_PREDICTED;

    due->urgency = (uint8_t)urgency_of(sender, due->index, standing, page);
    if (due->urgency != TW_CHOSEN) outbox->deferrable--;
    if (due->urgency != TW_NOT_DUE)
        choose_op(sender, standing, usual, due);
    else if (!(standing->flags & TW_IN_VIEW))
        outbox->finished[outbox->finished_count++] = due->position;

    if (due->op == TW_OP_SPAWN) {
        tw_prefetch(tw_spawn_slot(&outbox->spawns, due->index), 1);
        tw_prefetch(&tw_frame_leaf(sender->replicator->past[0].frame, due->index)
                         ->rows[due->index % TW_FANOUT],
                    1);
    }

    entry->standing &= ~TW_STEADY;
    if (is_steady(sender, standing)) entry->standing |= TW_STEADY;
}

bool tw_survey_entries(tw_sender *sender, tw_snapshot_encoder *outbox) {
    if (!tw_reserve_ahead(&outbox->allocator, &outbox->due, &outbox->due_capacity,
                          sender->entry_count + 1, sizeof *outbox->due) ||
        !tw_reserve_ahead(&outbox->allocator, &outbox->unsteady, &outbox->list_capacity,
                          2 * (size_t)sender->entry_count + 1, sizeof *outbox->unsteady))
        return false;
    outbox->finished = outbox->unsteady + sender->entry_count;
    outbox->finished_count = 0;

    baseline usual = choose_baseline(sender);
    outbox->header.baseline_age = usual.age;
    outbox->table = usual.table;
    (usual.table ? sift_by_table : sift_by_stamps)(sender, outbox, usual);
    outbox->deferrable = outbox->due_count;
    for (uint32_t i = 0; i < outbox->unsteady_count; i++)
        examine(sender, outbox, usual, &outbox->due[outbox->unsteady[i]]);

    sender->serial = sender->replicator->serial;
    return true;
}
