#include "update_cache.h"

enum { LEAST_SENDERS = 8, SLOTS_FOR_AN_ENTITY = 16, MOST_SLOTS = 1 << 16 };
enum { LONG_SLOTS = 32, LONG_ROW_WORDS = 48 };

void tw_update_cache_free(tw_update_cache *cache, const tw_allocator *allocator) {
    tw_free(allocator, cache->slots, 1, cache->capacity * sizeof *cache->slots);
    tw_free(allocator, cache->long_slots, LONG_SLOTS, sizeof *cache->long_slots);
}

void tw_update_cache_fit_long(tw_update_cache *cache, const tw_replicator *replicator,
                              const tw_allocator *allocator) {
    if (!cache->long_slots && replicator->sender_count >= LEAST_SENDERS &&
        replicator->layout->max_row_words >= LONG_ROW_WORDS)
        cache->long_slots = tw_alloc(allocator, LONG_SLOTS, sizeof *cache->long_slots);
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
    tw_free(allocator, cache->slots, 1, cache->capacity * sizeof *slots);
    cache->slots = memset(slots, 0, capacity * sizeof *slots);
    cache->capacity = capacity;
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

bool tw_update_cache_write_long(const tw_update_cache *cache, const tw_replicator *replicator,
                                const tw_shared_codebook *book, uint32_t index,
                                const tw_delta *delta, tw_bit_writer *writer) {
    if (!cache->long_slots || tw_stored_row_words(delta->row) < LONG_ROW_WORDS) return false;

    const uint32_t serial = (uint32_t)replicator->serial;
    tw_long_update *slot = &cache->long_slots[(index * 17 + delta->age) % LONG_SLOTS];
    const size_t room = sizeof slot->data - TW_BITS_SLACK;
    if (slot->index != index || slot->age != delta->age || slot->serial != serial ||
        slot->book != book->number) {
        tw_bit_writer inside = {.data = slot->data, .capacity = room};
        tw_delta_write(&inside, book->codebook, delta);
        slot->index = index;
        slot->age = delta->age;
        slot->serial = serial;
        slot->book = book->number;
        slot->bits = (uint32_t)inside.at;
    }

    if (slot->bits > room * 8) return false;
    tw_put_stream(writer, slot->data, slot->bits);
    return true;
}
