#include "update_cache.h"

enum { LEAST_SENDERS = 8, SLOTS_FOR_AN_ENTITY = 16, MOST_SLOTS = 1 << 16 };

void tw_update_cache_free(tw_update_cache *cache, const tw_allocator *allocator) {
    tw_free(allocator, cache->slots, 1, cache->capacity * sizeof *cache->slots);
}

bool tw_update_cache_fit(tw_update_cache *cache, const tw_replicator *replicator,
                         const tw_allocator *allocator) {
    if (replicator->sender_count < LEAST_SENDERS) return false;
    uint32_t wanted =
        TW_MIN(replicator->past[0].frame->entity_count * SLOTS_FOR_AN_ENTITY, MOST_SLOTS);
    if (wanted <= cache->capacity) return cache->slots != NULL;

    uint32_t capacity = UINT32_C(1) << tw_bit_length(wanted - 1);
    tw_cached_update *slots = tw_alloc_aligned(allocator, capacity * sizeof *slots, sizeof *slots);
    if (!slots) return false;
    tw_update_cache_free(cache, allocator);
    *cache = (tw_update_cache){memset(slots, 0, capacity * sizeof *slots), capacity};
    return true;
}

bool tw_update_cache_write(const tw_update_cache *cache, const tw_replicator *replicator,
                           const tw_shared_codebook *book, uint32_t index, uint32_t age,
                           tw_bit_writer *writer) {
    tw_cached_update *slot = tw_update_slot(cache, index, age);
    if (!tw_update_is_cached(cache, replicator, book, index, age)) {
        *slot = (tw_cached_update){.index = index,
                                   .age = age,
                                   .serial = (uint32_t)replicator->serial,
                                   .book = book->number};
        tw_delta delta = {.row = tw_row_in(replicator->past[0].frame, index),
                          .base = tw_row_in(replicator->past[age].frame, index),
                          .age = age,
                          .tick = (uint32_t)replicator->tick};
        slot->head = tw_encode_run(book->codebook, &delta, &slot->tail);
    }
    if (slot->head) tw_put_run(writer, slot->head, &slot->tail);
    return slot->head != 0;
}
