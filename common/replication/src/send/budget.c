/* Keeping a snapshot within its allowance: priority accumulators decide what fits.
 *
 * What a delta costs is known only by encoding it. So the sender estimates how many it can afford
 * from the snapshot before, encodes that many of those with the most accumulated priority, and
 * tries again with fewer if it was wrong. The least that it sends, overdrawing if it must, is the
 * predicted entities, one other and one short fragment, so nothing starves. */
#include "large.h"

#include "base/memory.h"

/* Distinct for each entry. Among equals the lower index goes first. */
static uint64_t rank_of(const tw_sender *sender, const tw_pending_update *pending) {
    const tw_entity_ack_state *state = tw_ack_state_of(sender, sender->entries[pending->position]);
    uint64_t accumulated =
        TW_MIN((uint64_t)state->priority_accumulator + state->priority, UINT32_MAX);
    return accumulated << 32 | ~pending->position;
}

/* The value that would be at `wanted` if they were sorted in descending order, by quickselect. */
static uint64_t select_rank(uint64_t *ranks, uint32_t count, uint32_t wanted) {
    uint32_t low = 0;
    uint32_t high = count - 1;
    while (low < high) {
        uint64_t pivot = ranks[low + (high - low) / 2];
        uint32_t left = low;
        uint32_t right = high;
        for (;; left++, right--) {
            while (ranks[left] > pivot) left++;
            while (ranks[right] < pivot) right--;
            if (left >= right) break;
            uint64_t swapped = ranks[left];
            ranks[left] = ranks[right];
            ranks[right] = swapped;
        }
        if (wanted <= right)
            high = right;
        else
            low = right + 1;
    }
    return ranks[wanted];
}

static bool is_deferrable(const tw_pending_update *pending) {
    return pending->urgency == TW_CHOSEN || pending->urgency == TW_DEFERRED;
}

/* Defers all but `count` of the deferrable deltas. */
static bool choose(const tw_sender *sender, tw_snapshot_encoder *encoder, uint32_t count) {
    if (!tw_reserve(&encoder->allocator, &encoder->ranks, &encoder->rank_capacity,
                    encoder->deferrable, sizeof *encoder->ranks))
        return false;

    uint32_t ranked = 0;
    for (uint32_t i = 0; i < encoder->pending_count; i++)
        if (is_deferrable(&encoder->pending[i]))
            encoder->ranks[ranked++] = rank_of(sender, &encoder->pending[i]);

    uint64_t lowest = select_rank(encoder->ranks, ranked, count - 1);
    for (uint32_t i = 0; i < encoder->pending_count; i++) {
        tw_pending_update *pending = &encoder->pending[i];
        if (is_deferrable(pending))
            pending->urgency = rank_of(sender, pending) >= lowest ? TW_CHOSEN : TW_DEFERRED;
    }
    encoder->chosen = count;
    encoder->header.partial = true;
    return true;
}

/* How many deltas the tokens should buy, at the price that `entries` had, less a margin. */
static uint32_t affordable(uint32_t tokens, uint32_t entries, size_t bytes) {
    uint64_t count = (uint64_t)(tokens - tokens / 16) * entries / bytes;
    return (uint32_t)TW_MIN(TW_MAX(count, 1), UINT32_MAX);
}

static bool encode_entries(tw_sender *sender, tw_snapshot_encoder *encoder, uint32_t allowance) {
    tw_snapshot_cost *budget = &sender->budget;
    encoder->chosen = encoder->deferrable;
    encoder->header.partial = encoder->waiting || encoder->header.assumed_age;
    if (allowance == TW_NO_BYTE_LIMIT) {
        *budget = (tw_snapshot_cost){0};
        return tw_encode_snapshot(sender, encoder, SIZE_MAX);
    }

    uint32_t count = encoder->deferrable;
    if (budget->entries)
        count = TW_MIN(count, affordable(allowance, budget->entries, budget->bytes));
    for (;;) {
        size_t limit = count <= 1 ? SIZE_MAX : allowance;
        if (count < encoder->deferrable && !choose(sender, encoder, count)) return false;
        if (!tw_encode_snapshot(sender, encoder, limit)) return false;
        if (encoder->cost <= limit) break;
        count = TW_MIN(count - 1, affordable(allowance, encoder->entries, encoder->cost));
    }

    budget->entries = count < encoder->deferrable ? count : 0;
    budget->bytes = encoder->cost;
    return true;
}

/* Fragments get half, and whatever the entries leave. */
bool tw_encode_within_budget(tw_sender *sender, tw_snapshot_encoder *encoder, uint32_t allowance) {
    bool shared = encoder->has_fragments && allowance != TW_NO_BYTE_LIMIT;
    if (!encode_entries(sender, encoder, shared ? allowance - allowance / 2 : allowance))
        return false;
    if (encoder->has_fragments && !tw_encode_fragments(sender, encoder, allowance)) return false;
    tw_snapshot_mark_last(encoder->bytes.data +
                          encoder->datagrams[encoder->datagram_count - 1].offset);
    return true;
}
