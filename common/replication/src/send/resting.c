#include "sender_state.h"

enum {
    MOST_SHIFTS = 16, /* of the mask for one batch of entries; making it anew is then quicker */
    ENTRIES_FOR_A_WOKEN = 4 /* that can be looked at in the time that one takes */
};

static uint64_t bit_of(uint32_t number) {
    return UINT64_C(1) << number % TW_MASK_BITS;
}

static uint64_t *filter_word(tw_resting_set *set, uint32_t index) {
    return &set->filter[index / TW_MASK_BITS % TW_RESTING_FILTER_WORDS];
}

void tw_resting_add(tw_resting_set *set, uint32_t position, uint32_t index) {
    set->mask[position / TW_MASK_BITS] |= bit_of(position);
    *filter_word(set, index) |= bit_of(index);
}

void tw_resting_remove(tw_resting_set *set, uint32_t position) {
    if (set->is_current) set->mask[position / TW_MASK_BITS] &= ~bit_of(position);
}

void tw_resting_insert_position(tw_resting_set *set, uint32_t position, uint32_t count,
                                uint32_t batch) {
    const uint32_t first = position / TW_MASK_BITS, last = (count - 1) / TW_MASK_BITS;
    set->is_current &= batch <= MOST_SHIFTS && last < set->capacity;
    if (!set->is_current) return;

    uint64_t *mask = set->mask;
    for (uint32_t i = last; i > first; i--)
        mask[i] = mask[i] << 1 | mask[i - 1] >> (TW_MASK_BITS - 1);
    const uint64_t below = bit_of(position) - 1;
    mask[first] = (mask[first] & below) | (mask[first] & ~below) << 1;
}

void tw_resting_drop_position(tw_resting_set *set, uint32_t position, uint32_t count,
                              uint32_t batch) {
    const uint32_t first = position / TW_MASK_BITS, last = (count - 1) / TW_MASK_BITS;
    set->is_current &= batch <= MOST_SHIFTS;
    if (!set->is_current) return;

    uint64_t *mask = set->mask;
    const uint64_t below = bit_of(position) - 1;
    mask[first] = (mask[first] & below) | (mask[first] >> 1 & ~below);
    for (uint32_t i = first; i < last; i++) {
        mask[i] |= mask[i + 1] << (TW_MASK_BITS - 1);
        mask[i + 1] >>= 1;
    }
}

/* It takes the slow path once. */
static void wake(tw_sender_entry *entry) {
    entry->state &= ~(TW_RESTING | TW_FAST_PATH);
}

static bool make_anew(tw_sender *sender) {
    const tw_replicator *replicator = sender->replicator;
    tw_resting_set *set = &sender->resting;
    set->is_current = tw_reserve(&replicator->desc.allocator, &set->mask, &set->capacity,
                                 sender->entry_capacity / TW_MASK_BITS + 1, sizeof *set->mask);
    if (!set->is_current) return false;
    memset(set->mask, 0, set->capacity * sizeof *set->mask);
    memset(set->filter, 0, sizeof set->filter);

    const bool all_wake = replicator->serial - sender->serial > TW_REST_SERIALS;
    for (uint32_t first = 0; first < sender->entry_count; first += TW_MASK_BITS) {
        tw_sender_entry *entries = sender->entries + first;
        uint64_t resting = 0;
        for (uint32_t i = TW_MIN(sender->entry_count - first, TW_MASK_BITS); i-- > 0;)
            resting = resting * 2 + ((entries[i].state & TW_RESTING) != 0);
        while (resting) {
            uint32_t i = tw_pop_bit(&resting);
            if (all_wake || tw_is_restless(&replicator->changes, entries[i].index))
                wake(&entries[i]);
            else
                tw_resting_add(set, first + i, entries[i].index);
        }
    }
    return true;
}

bool tw_resting_update(tw_sender *sender, bool thoroughly) {
    const tw_changes *changes = &sender->replicator->changes;
    tw_resting_set *set = &sender->resting;
    const uint64_t from = set->woken_seen, end = changes->woken_count;
    set->woken_seen = end;
    if (thoroughly || !set->is_current ||
        end - from > TW_MIN(sender->entry_count / ENTRIES_FOR_A_WOKEN, TW_KEPT_WOKEN))
        return make_anew(sender);

    for (uint64_t number = from; number < end; number++) {
        uint32_t index = changes->woken[number % TW_KEPT_WOKEN];
        if (!(*filter_word(set, index) & bit_of(index))) continue;
        uint32_t at = tw_sender_seek(sender, 0, index);
        if (at == sender->entry_count || sender->entries[at].index != index ||
            !(sender->entries[at].state & TW_RESTING))
            continue;
        wake(&sender->entries[at]);
        tw_resting_remove(set, at);
    }
    return true;
}
