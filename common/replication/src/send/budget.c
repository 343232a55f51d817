/* Keeping a snapshot within its budget, a token bucket of bytes.
 *
 * What a record costs is known only by packing it. So the sender guesses how many it can afford
 * from the snapshot before, packs that many of those that have gathered the most priority, and
 * tries again with fewer if it was wrong. The least that it sends, overdrawing if it must, is the
 * predicted entities and one other, so nothing starves. */
#include "outbox.h"

#include "base/memory.h"

#define UNLIMITED INT64_MAX

bool tw_budget_earn(tw_sender *sender, uint32_t allowance) {
    tw_budget *budget = &sender->budget;
    if (allowance == TW_NO_BYTE_LIMIT) {
        *budget = (tw_budget){.tokens = UNLIMITED};
        return true;
    }

    /* What is left over carries, but not so much that a rest ends in a flood. */
    int64_t most_saved = TW_MAX(allowance / 4, sender->desc.datagram_size);
    int64_t saved = budget->tokens == UNLIMITED ? 0 : TW_MIN(budget->tokens, most_saved);
    budget->tokens = saved + allowance;
    return budget->tokens > 0;
}

void tw_budget_spend(tw_budget *budget, size_t bytes) {
    if (budget->tokens != UNLIMITED) budget->tokens -= (int64_t)bytes;
}

/* Distinct for each entry. Among equals the lower index goes first. */
static uint64_t rank_of(const tw_sender *sender, const tw_due *due) {
    const tw_standing *standing = tw_standing_of(sender, sender->entries[due->position]);
    uint64_t gathered = TW_MIN((uint64_t)standing->waited + standing->priority, UINT32_MAX);
    return gathered << 32 | ~due->position;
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

static bool is_deferrable(const tw_due *due) {
    return due->urgency == TW_CHOSEN || due->urgency == TW_PUT_OFF;
}

/* Puts off all but `count` of the deferrable records. */
static bool choose(const tw_sender *sender, tw_snapshot_encoder *outbox, uint32_t count) {
    if (!tw_reserve(&outbox->allocator, &outbox->ranks, &outbox->rank_capacity, outbox->deferrable,
                    sizeof *outbox->ranks))
        return false;

    uint32_t ranked = 0;
    for (uint32_t i = 0; i < outbox->due_count; i++)
        if (is_deferrable(&outbox->due[i]))
            outbox->ranks[ranked++] = rank_of(sender, &outbox->due[i]);

    uint64_t lowest = select_rank(outbox->ranks, ranked, count - 1);
    for (uint32_t i = 0; i < outbox->due_count; i++) {
        tw_due *due = &outbox->due[i];
        if (is_deferrable(due))
            due->urgency = rank_of(sender, due) >= lowest ? TW_CHOSEN : TW_PUT_OFF;
    }
    outbox->chosen = count;
    outbox->header.partial = true;
    return true;
}

/* How many records the tokens should buy, at the price that `records` had, less a margin. */
static uint32_t affordable(int64_t tokens, uint32_t records, size_t bytes) {
    uint64_t count = (uint64_t)(tokens - tokens / 16) * records / bytes;
    return (uint32_t)TW_MIN(TW_MAX(count, 1), UINT32_MAX);
}

bool tw_pack_within_budget(tw_sender *sender, tw_snapshot_encoder *outbox) {
    tw_budget *budget = &sender->budget;
    outbox->chosen = outbox->deferrable;
    outbox->header.partial = false;
    if (budget->tokens == UNLIMITED) return tw_pack(sender, outbox, SIZE_MAX);

    uint32_t count = outbox->deferrable;
    if (budget->records)
        count = TW_MIN(count, affordable(budget->tokens, budget->records, budget->bytes));
    for (;;) {
        size_t limit = count <= 1 ? SIZE_MAX : (size_t)budget->tokens;
        if (count < outbox->deferrable && !choose(sender, outbox, count)) return false;
        if (!tw_pack(sender, outbox, limit)) return false;
        if (outbox->cost <= limit) break;
        count = TW_MIN(count - 1, affordable(budget->tokens, outbox->records, outbox->cost));
    }

    tw_budget_spend(budget, outbox->cost);
    budget->records = outbox->header.partial ? count : 0;
    budget->bytes = outbox->cost;
    return true;
}
