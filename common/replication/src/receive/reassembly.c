#include "reassembly.h"

static size_t memory_for(uint32_t size) {
    return (size_t)size + size / 8 + 1;
}

static uint32_t seek(const tw_reassemblies *all, uint32_t index) {
    uint32_t low = 0, high = all->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (all->items[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

tw_entity_reassembly *tw_reassembly_open(tw_reassemblies *all, tw_pool *pool, uint32_t index,
                                         tw_tick tick, uint32_t size) {
    uint32_t at = seek(all, index);
    bool found = at < all->count && all->items[at].index == index;
    if (found && all->items[at].tick >= tick) return &all->items[at];

    if (!tw_pool_reserve(pool, &all->items, &all->capacity, all->count + 1, sizeof *all->items))
        return NULL;
    uint8_t *bytes = tw_pool_take(pool, memory_for(size));
    if (!bytes) return NULL;
    memset(bytes + size, 0, memory_for(size) - size);

    tw_entity_reassembly *reassembly = &all->items[at];
    if (found)
        tw_pool_give(pool, reassembly->bytes, memory_for(reassembly->size));
    else
        memmove(reassembly + 1, reassembly, (all->count++ - at) * sizeof *reassembly);
    *reassembly = (tw_entity_reassembly){
        .index = index, .size = size, .missing = size, .tick = tick, .bytes = bytes};
    return reassembly;
}

void tw_reassembly_fill(tw_entity_reassembly *reassembly, tw_bit_reader *reader, uint32_t offset,
                        uint32_t count) {
    uint8_t *arrived = reassembly->bytes + reassembly->size;
    for (uint32_t at = offset; at < offset + count; at++) {
        reassembly->bytes[at] = (uint8_t)tw_take_bits(reader, 8);
        reassembly->missing -= !(arrived[at / 8] >> at % 8 & 1);
        arrived[at / 8] |= (uint8_t)(1 << at % 8);
    }
}

void tw_reassemblies_prune(tw_reassemblies *all, tw_pool *pool,
                           const tw_entity_histories *histories) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        const tw_entity_reassembly *reassembly = &all->items[i];
        const tw_entity_history *history = tw_entity_histories_find(histories, reassembly->index);
        if (history && history->versions[history->count - 1].tick >= reassembly->tick)
            tw_pool_give(pool, reassembly->bytes, memory_for(reassembly->size));
        else
            all->items[kept++] = *reassembly;
    }
    all->count = kept;
}
