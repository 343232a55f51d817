/* Sorts a view's entries into those with nothing to send, those whose update or despawn is ready,
 * and the few that take the slow path of select.c. This runs for everything that every client sees,
 * so it reads no ack state and no row.
 *
 * Whether an entry has changed is a toss of a coin to the processor, so no branch follows from
 * what is loaded. */
#include "encoder.h"

#include "base/prefetch.h"

enum { BATCH = 64, LOCATED = 8 * BATCH };

/* A bit for each entry. The rest have nothing to send. */
typedef struct path_masks {
    uint64_t fast, slow;
} path_masks;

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

static uint64_t without_residue(const tw_sender_entry *entries, uint32_t count, uint32_t residues) {
    uint64_t with = 0;
    for (uint32_t i = residues ? count : 0; i-- > 0;)
        with = with * 2 + has_residue(entries[i].state, residues);
    return ~with;
}

/* A load that misses the cache soon stalls all that follows it, and a prefetch does not. */
static void locate_heads(const tw_delta_cache *shared, const tw_delta_table *table,
                         const tw_sender_entry *entries, uint32_t count, const tw_bit_run **out) {
    const tw_delta_cache cache = *shared;
    const tw_bit_run *heads = table->heads;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = &heads[tw_delta_cache_place(&cache, entries[i].index)];
        tw_prefetch(out[i], 1);
    }
}

/* The table says what has changed since the baseline, so it need not be noted what rests. */
static path_masks filter_by_heads(const tw_sender_entry *entries, const tw_bit_run *const *heads,
                                  uint32_t count, uint64_t may_be_fast) {
    uint64_t changed = 0, cached = 0, resting = 0, fast = 0;
    for (uint32_t i = count; i-- > 0;) {
        changed = changed * 2 + (*heads[i] != 0);
        cached = cached * 2 + ((uint8_t)*heads[i] != 0);
        resting = resting * 2 + ((entries[i].state & TW_RESTING) != 0);
        fast = fast * 2 + ((entries[i].state & TW_FAST_PATH) != 0);
    }
    fast &= may_be_fast;

    uint64_t ready = fast & cached & ~resting, skipped = (fast | resting) & ~changed;
    return (path_masks){ready, first_bits(count) & ~ready & ~skipped};
}

/* One that has just come to rest, or has just woken, takes the slow path once to have that noted.
 */
static path_masks filter_by_stamps(const tw_sender *sender, const tw_sender_entry *entries,
                                   uint32_t count, uint64_t may_be_fast) {
    const tw_changes *changes = &sender->replicator->changes;
    const uint64_t now = sender->replicator->serial;
    uint64_t restless = 0, resting = 0, fast = 0;
    for (uint32_t i = count; i-- > 0;) {
        restless = restless * 2 + tw_is_restless(changes, entries[i].index);
        resting = resting * 2 + ((entries[i].state & TW_RESTING) != 0);
        fast = fast * 2 + ((entries[i].state & TW_FAST_PATH) != 0);
    }
    uint64_t skipped = now - sender->serial > TW_REST_SERIALS ? 0 : resting & ~restless;
    fast &= may_be_fast & restless & ~resting;

    uint64_t changed = 0, reshaped = 0;
    for (uint64_t left = fast; left;) {
        uint32_t i = tw_pop_bit(&left), index = entries[i].index;
        const tw_stamps *stamps = &changes->pages[index / TW_FANOUT]->stamps[index % TW_FANOUT];
        changed |= (uint64_t)tw_stamped_after(stamps->changed, sender->sent.fully_acked, now) << i;
        reshaped |= (uint64_t)tw_stamped_after(stamps->reshaped, sender->serial, now) << i;
    }
    return (path_masks){fast & changed & ~reshaped,
                        (first_bits(count) & ~skipped & ~fast) | reshaped};
}

/* Takes each for a usual update. `heads` may be NULL. */
static void list_pending(tw_snapshot_encoder *encoder, const tw_sender_entry *entries,
                         const tw_bit_run *const *heads, uint32_t first, path_masks found) {
    tw_pending_update *pending = encoder->pending;
    uint32_t *slow = encoder->slow + encoder->slow_count, count = encoder->pending_count;
    tw_pending_update update = {
        .op = TW_OP_UPDATE, .age = (uint8_t)encoder->header.baseline_age, .urgency = TW_CHOSEN};
    for (uint64_t left = found.fast | found.slow; left;) {
        uint32_t i = tw_pop_bit(&left);
        update.position = first + i;
        update.index = entries[i].index;
        update.cached = heads ? *heads[i] : 0;
        *slow = count;
        slow += found.slow >> i & 1;
        pending[count++] = update;
    }
    encoder->pending_count = count;
    encoder->slow_count = (uint32_t)(slow - encoder->slow);
}

/* A despawn is repeated for a round trip, and its entry has all that this takes. */
static void take_ready_despawns(const tw_sender *sender, tw_snapshot_encoder *encoder) {
    const tw_sent_history *sent = &sender->sent;
    const uint32_t count = encoder->slow_count;
    const uint32_t may_be_confirmed =
        sent->acked == sent->fully_acked
            ? residues_between(sender->despawns_checked, sent->fully_acked)
            : UINT32_MAX;
    uint32_t *slow = encoder->slow, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        tw_pending_update *pending = &encoder->pending[slow[i]];
        uint32_t state = sender->entries[pending->position].state;
        bool gone = state & TW_GONE;
        uint8_t despawn = state & TW_GONE_ALIVE ? TW_OP_LEAVE : TW_OP_DESTROY;
        pending->op = gone ? despawn : TW_OP_UPDATE;
        pending->cached &= (uint64_t)gone - 1;
        slow[kept] = slow[i];
        kept += gone ? has_residue(state, may_be_confirmed) : 1;
    }
    encoder->leaving += count - kept;
    encoder->slow_count = kept;
}

void tw_filter_entries(const tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t baseline) {
    const tw_bit_run *located[LOCATED];
    encoder->pending_count = encoder->slow_count = 0;

    /* The baseline goes back when the tables change, and may then lack the newest entries. */
    const uint32_t may_be_newer =
        baseline ? residues_between(baseline, sender->fast_since) : UINT32_MAX;
    for (uint32_t first = 0; first < sender->entry_count; first += BATCH) {
        const tw_sender_entry *entries = sender->entries + first;
        const uint32_t left = sender->entry_count - first, count = TW_MIN(left, BATCH);
        const uint64_t may_be_fast = without_residue(entries, count, may_be_newer);
        if (!encoder->table) {
            list_pending(encoder, entries, NULL, first,
                         filter_by_stamps(sender, entries, count, may_be_fast));
            continue;
        }

        const tw_bit_run **heads = located + first % LOCATED;
        if (heads == located)
            locate_heads(&sender->replicator->cache, encoder->table, entries, TW_MIN(left, LOCATED),
                         heads);
        list_pending(encoder, entries, heads, first,
                     filter_by_heads(entries, heads, count, may_be_fast));
    }
    take_ready_despawns(sender, encoder);
}
