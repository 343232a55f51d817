/* A snapshot encoder's life, and the datagrams that it hands out. */
#include "encoder.h"

#include "base/memory.h"

tw_result tw_snapshot_encoder_create(const tw_allocator *allocator, tw_snapshot_encoder **out,
                                     tw_error *err) {
    tw_snapshot_encoder *encoder = tw_alloc(allocator, 1, sizeof *encoder);
    *out = encoder;
    if (!encoder) return tw_no_memory(err);
    if (allocator) encoder->allocator = *allocator;
    encoder->bytes.allocator = encoder->exact_bytes.allocator = &encoder->allocator;
    return TW_OK;
}

void tw_snapshot_encoder_destroy(tw_snapshot_encoder *encoder) {
    if (!encoder) return;
    tw_allocator allocator = encoder->allocator;
    tw_buffer_free(&encoder->bytes);
    tw_buffer_free(&encoder->exact_bytes);
    tw_free(&allocator, encoder->exact, encoder->exact_capacity, sizeof *encoder->exact);
    tw_spawn_cache_free(&encoder->spawns, &allocator);
    tw_update_cache_free(&encoder->update_cache, &allocator);
    tw_free(&allocator, encoder->pending, encoder->pending_capacity, sizeof *encoder->pending);
    tw_free(&allocator, encoder->slow, encoder->list_capacity, sizeof *encoder->slow);
    tw_free(&allocator, encoder->team_rows, encoder->team_row_capacity, sizeof(uint32_t));
    tw_free(&allocator, encoder->ranks, encoder->rank_capacity, sizeof *encoder->ranks);
    tw_free(&allocator, encoder->datagrams, encoder->datagram_capacity, sizeof *encoder->datagrams);
    tw_free(&allocator, encoder, 1, sizeof *encoder);
}

uint32_t tw_snapshot_encoder_count(const tw_snapshot_encoder *encoder) {
    return encoder->datagram_count;
}

const uint8_t *tw_snapshot_encoder_datagram(const tw_snapshot_encoder *encoder, uint32_t number,
                                            size_t *out_size) {
    *out_size = encoder->datagrams[number].size;
    return encoder->bytes.data + encoder->datagrams[number].offset;
}

const uint8_t *tw_snapshot_encoder_codebook(const tw_snapshot_encoder *encoder, size_t *out_size) {
    *out_size = 0;
    return encoder->codebook ? tw_codebook_bytes(encoder->codebook, out_size) : NULL;
}
