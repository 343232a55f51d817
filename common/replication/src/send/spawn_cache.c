#include "spawn_cache.h"

#include "base/memory.h"

enum { LEAST_SENDERS = 8, MOST_SLOTS = 1 << 15 };

void tw_spawn_cache_free(tw_spawn_cache *cache, const tw_allocator *allocator) {
    tw_free(allocator, cache->slots, 1, cache->capacity * sizeof *cache->slots);
}

void tw_spawn_cache_fit(tw_spawn_cache *cache, const tw_replicator *replicator,
                        const tw_allocator *allocator) {
    uint32_t wanted = TW_MIN(replicator->past[0].frame->entity_count, MOST_SLOTS);
    if (replicator->sender_count < LEAST_SENDERS || wanted <= cache->capacity) return;

    uint32_t capacity = UINT32_C(1) << tw_bit_length(wanted - 1);
    tw_cached_spawn *slots = tw_alloc_aligned(allocator, capacity * sizeof *slots, sizeof *slots);
    if (!slots) return;
    tw_spawn_cache_free(cache, allocator);
    *cache = (tw_spawn_cache){memset(slots, 0, capacity * sizeof *slots), capacity};
}

static uint32_t stamp_of(const tw_cached_spawn *slot, const tw_replicator *replicator,
                         uint32_t index) {
    if (slot->of_one_tick) return (uint32_t)replicator->serial;
    return tw_changes_page(&replicator->changes, index)->stamps[index % TW_FANOUT].changed;
}

bool tw_spawn_is_cached(const tw_cached_spawn *slot, const tw_replicator *replicator,
                        const tw_shared_codebook *book, uint32_t index) {
    return slot && slot->index == index && slot->book == book->number &&
           slot->changed == stamp_of(slot, replicator, index);
}

bool tw_spawn_cache_write(const tw_spawn_cache *cache, const tw_replicator *replicator,
                          const tw_shared_codebook *book, uint32_t index, tw_bit_writer *writer) {
    tw_cached_spawn *slot = tw_spawn_slot(cache, index);
    if (!slot) return false;

    const size_t room = sizeof slot->data - TW_BITS_SLACK;
    if (!tw_spawn_is_cached(slot, replicator, book, index)) {
        tw_bit_writer inside = {.data = slot->data, .capacity = room};
        tw_delta delta = {.row = tw_row_in(replicator->past[0].frame, index),
                          .spawn = true,
                          .tick = (uint32_t)replicator->tick};
        tw_delta_write(&inside, book->codebook, &delta);
        slot->index = index;
        slot->of_one_tick = tw_spawn_may_use_tick(book->codebook, delta.row);
        slot->changed = stamp_of(slot, replicator, index);
        slot->book = book->number;
        slot->bits = (uint16_t)TW_MIN(inside.at, UINT16_MAX);
    }

    if (slot->bits > room * 8) return false;
    tw_put_stream(writer, slot->data, slot->bits);
    return true;
}
