/* An outbox, as its owner sees it. */
#include "outbox.h"

#include "base/memory.h"

tw_result tw_outbox_create(const tw_allocator *allocator, tw_outbox **out, tw_error *err) {
    tw_outbox *outbox = tw_alloc(allocator, 1, sizeof *outbox);
    *out = outbox;
    if (!outbox) return tw_no_memory(err);
    if (allocator) outbox->allocator = *allocator;
    outbox->bytes.allocator = &outbox->allocator;
    return TW_OK;
}

void tw_outbox_destroy(tw_outbox *outbox) {
    if (!outbox) return;
    tw_allocator allocator = outbox->allocator;
    tw_buffer_free(&outbox->bytes);
    tw_spawn_cache_free(&outbox->spawns, &allocator);
    tw_free(&allocator, outbox->due, outbox->due_capacity, sizeof *outbox->due);
    tw_free(&allocator, outbox->unsteady, outbox->list_capacity, sizeof *outbox->unsteady);
    tw_free(&allocator, outbox->ranks, outbox->rank_capacity, sizeof *outbox->ranks);
    tw_free(&allocator, outbox->datagrams, outbox->datagram_capacity, sizeof *outbox->datagrams);
    tw_free(&allocator, outbox, 1, sizeof *outbox);
}

uint32_t tw_outbox_count(const tw_outbox *outbox) {
    return outbox->datagram_count;
}

uint8_t *tw_outbox_datagram(const tw_outbox *outbox, uint32_t number, size_t *out_size) {
    *out_size = outbox->datagrams[number].size;
    return outbox->bytes.data + outbox->datagrams[number].offset;
}

const uint8_t *tw_outbox_codes(const tw_outbox *outbox, size_t *out_size) {
    *out_size = 0;
    return outbox->codes ? tw_codes_bytes(outbox->codes, out_size) : NULL;
}
