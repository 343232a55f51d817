/* Sorts a view's entries into those with nothing to send, those whose update or despawn is
 * ready, and the few that take the slow path of select.c. This runs for everything that every
 * client sees, so it reads no ack state and no row, and nothing of a resting entry.
 *
 * Whether an entry has changed is a toss of a coin to the processor, so no branch follows from
 * what is loaded. */
#include "encoder.h"

#include "base/prefetch.h"

enum { BATCH = TW_MASK_BITS, SNAPSHOTS_BETWEEN_REST_CHECKS = 16 };

static uint64_t first_bits(uint32_t count) {
    return UINT64_MAX >> (BATCH - count);
}

/* A bit for the residue of each serial after `from`, up to `to`. */
static uint32_t residues_between(uint64_t from, uint64_t to) {
    if (to <= from) return 0;
    if (to - from >= TW_RESIDUES) return UINT32_MAX;
    uint32_t residues = ((1u << (to - from)) - 1) << (from + 1) % TW_RESIDUES;
    return residues | residues >> TW_RESIDUES;
}

static uint32_t has_residue(uint32_t state, uint32_t residues) {
    return residues >> (state >> TW_RESIDUE_SHIFT) % TW_RESIDUES & 1;
}

/* What the batches of one view share. */
typedef struct walk {
    const tw_sender *sender;
    tw_snapshot_encoder *encoder;
    bool is_fast[1 << (32 - TW_RESIDUE_SHIFT)]; /* by the bits of an entry */
    bool checks_rest;
} walk;

/* A bit for each entry of the batch that does not rest. */
static uint64_t awake_from(const tw_sender *sender, uint32_t first) {
    return first_bits(TW_MIN(sender->entry_count - first, BATCH)) &
           ~sender->resting.mask[first / BATCH];
}

static tw_pending_update usual_update(const tw_snapshot_encoder *encoder) {
    return (tw_pending_update){
        .op = TW_OP_UPDATE, .age = (uint8_t)encoder->header.baseline_age, .urgency = TW_CHOSEN};
}

/* Lists every entry that does not rest, with the place of its head for now. A load that misses the
 * cache soon stalls all that follows it, and a prefetch does not. */
static void locate_heads(const tw_sender *sender, tw_snapshot_encoder *encoder) {
    const tw_sender_entry *entries = sender->entries;
    const tw_delta_cache cache = sender->replicator->cache;
    const tw_bit_run *heads = encoder->table->heads;
    const tw_pending_update usual = usual_update(encoder);
    tw_pending_update *pending = encoder->pending;
    for (uint32_t first = 0; first < sender->entry_count; first += BATCH) {
        for (uint64_t awake = awake_from(sender, first); awake; pending++) {
            uint32_t position = first + tw_pop_bit(&awake), index = entries[position].index;
            uint32_t place = tw_delta_cache_place(&cache, index);
            tw_prefetch(&heads[place], 1);
            memcpy(pending, &usual, offsetof(tw_pending_update, cached));
            pending->position = position;
            pending->index = index;
            pending->cached = place;
        }
    }
    encoder->pending_count = encoder->deferrable = (uint32_t)(pending - encoder->pending);
}

/* The table says what has changed since the baseline. Now and then, what has not takes the slow
 * path, to see whether it has come to rest. */
static void filter_by_heads(const walk *view, uint32_t first) {
    tw_snapshot_encoder *encoder = view->encoder;
    const tw_sender_entry *entries = view->sender->entries;
    const tw_bit_run *heads = encoder->table->heads;
    tw_pending_update *pending = encoder->pending + first;

    uint64_t unready = 0;
    for (uint32_t i = TW_MIN(encoder->pending_count - first, BATCH); i-- > 0;) {
        tw_bit_run head = heads[pending[i].cached];
        bool is_fast = view->is_fast[entries[pending[i].position].state >> TW_RESIDUE_SHIFT];
        pending[i].cached = head;
        unready = unready * 2 + (is_fast <= ((uint8_t)head == 0));
    }

    uint32_t slow_count = encoder->slow_count, unchanged_count = 0;
    while (unready) {
        uint32_t i = tw_pop_bit(&unready);
        bool unchanged = view->is_fast[entries[pending[i].position].state >> TW_RESIDUE_SHIFT] &
                         !pending[i].cached & !view->checks_rest;
        pending[i].urgency = unchanged ? TW_UP_TO_DATE : TW_CHOSEN;
        encoder->slow[slow_count] = first + i;
        slow_count += !unchanged;
        unchanged_count += unchanged;
    }
    encoder->slow_count = slow_count;
    encoder->deferrable -= unchanged_count;
}

/* One that has just come to rest takes the slow path once, to have that noted. */
static void filter_by_stamps(const walk *view, uint32_t first) {
    tw_snapshot_encoder *encoder = view->encoder;
    const tw_sender *sender = view->sender;
    const tw_sender_entry *entries = sender->entries + first;
    const tw_changes *changes = &sender->replicator->changes;
    const uint64_t now = sender->replicator->serial, awake = awake_from(sender, first);

    uint64_t fast = 0;
    for (uint64_t left = awake; left;) {
        uint32_t i = tw_pop_bit(&left);
        fast |= (uint64_t)(view->is_fast[entries[i].state >> TW_RESIDUE_SHIFT] &
                           tw_is_restless(changes, entries[i].index))
                << i;
    }

    uint64_t changed = 0, slow = awake & ~fast;
    for (uint64_t left = fast; left;) {
        uint32_t i = tw_pop_bit(&left), index = entries[i].index;
        const tw_stamps *stamps = &changes->pages[index / TW_FANOUT]->stamps[index % TW_FANOUT];
        changed |= (uint64_t)tw_stamped_after(stamps->changed, sender->sent.fully_acked, now) << i;
        slow |= (uint64_t)tw_stamped_after(stamps->reshaped, sender->serial, now) << i;
    }

    uint32_t count = encoder->pending_count, slow_count = encoder->slow_count;
    tw_pending_update update = usual_update(encoder);
    for (uint64_t left = changed | slow; left;) {
        uint32_t i = tw_pop_bit(&left);
        update.position = first + i;
        update.index = entries[i].index;
        encoder->slow[slow_count] = count;
        slow_count += (uint32_t)(slow >> i & 1);
        encoder->pending[count++] = update;
    }
    encoder->pending_count = encoder->deferrable = count;
    encoder->slow_count = slow_count;
}

/* A spawn or a despawn is repeated for a round trip. Its entry has all that this takes, until an
 * acknowledgement may have confirmed it. */
static void take_repeats(tw_sender *sender, tw_snapshot_encoder *encoder) {
    const tw_sent_history *sent = &sender->sent;
    const uint32_t count = encoder->slow_count;
    const uint32_t may_be_confirmed =
        sent->acked == sent->fully_acked
            ? residues_between(sender->repeats_checked, sent->fully_acked)
            : UINT32_MAX;
    uint32_t *slow = encoder->slow, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        tw_pending_update *pending = &encoder->pending[slow[i]];
        tw_sender_entry *entry = &sender->entries[pending->position];
        const uint32_t state = entry->state, is_due = has_residue(state, may_be_confirmed);
        bool gone = state & TW_GONE;
        entry->state = state & ~((is_due & !gone) * TW_ARRIVING);
        uint8_t despawn = state & TW_GONE_ALIVE ? TW_OP_LEAVE : TW_OP_DESTROY;
        pending->op = gone ? despawn : TW_OP_UPDATE;
        pending->cached &= (uint64_t)gone - 1;
        slow[kept] = slow[i];
        kept += is_due | !gone;
    }
    encoder->leaving += count - kept;
    encoder->slow_count = kept;
}

bool tw_filter_entries(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t baseline) {
    walk view = {sender, encoder,
                 .checks_rest = sender->stats.snapshots % SNAPSHOTS_BETWEEN_REST_CHECKS == 0};
    if (!tw_resting_update(sender, view.checks_rest)) return false;
    encoder->pending_count = encoder->slow_count = encoder->deferrable = 0;

    /* The baseline goes back when the tables change, and may then lack the newest entries. */
    const uint32_t may_be_newer =
        baseline ? residues_between(baseline, sender->fast_since) : UINT32_MAX;
    for (uint32_t residue = 0; residue < TW_RESIDUES; residue++)
        view.is_fast[TW_FAST_PATH >> TW_RESIDUE_SHIFT | residue] = !(may_be_newer >> residue & 1);

    if (encoder->table) {
        locate_heads(sender, encoder);
        for (uint32_t first = 0; first < encoder->pending_count; first += BATCH)
            filter_by_heads(&view, first);
    } else {
        for (uint32_t first = 0; first < sender->entry_count; first += BATCH)
            filter_by_stamps(&view, first);
    }
    take_repeats(sender, encoder);
    return true;
}
