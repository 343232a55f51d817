/* An outbox, as its owner sees it. */
#include "outbox.h"

#include "base/memory.h"

tw_result tw_snapshot_encoder_create(const tw_allocator *allocator, tw_snapshot_encoder **out,
                                     tw_error *err) {
    tw_snapshot_encoder *outbox = tw_alloc(allocator, 1, sizeof *outbox);
    *out = outbox;
    if (!outbox) return tw_no_memory(err);
    if (allocator) outbox->allocator = *allocator;
    outbox->bytes.allocator = &outbox->allocator;
    return TW_OK;
}

void tw_snapshot_encoder_destroy(tw_snapshot_encoder *outbox) {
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

uint32_t tw_snapshot_encoder_count(const tw_snapshot_encoder *outbox) {
    return outbox->datagram_count;
}

uint8_t *tw_snapshot_encoder_datagram(const tw_snapshot_encoder *outbox, uint32_t number,
                                      size_t *out_size) {
    *out_size = outbox->datagrams[number].size;
    return outbox->bytes.data + outbox->datagrams[number].offset;
}

const uint8_t *tw_snapshot_encoder_codebook(const tw_snapshot_encoder *outbox, size_t *out_size) {
    *out_size = 0;
    return outbox->codebook ? tw_codebook_bytes(outbox->codebook, out_size) : NULL;
}
