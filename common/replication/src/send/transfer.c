/* Fragmentation and retransmission of deltas that fit no datagram (large.h). */
#include "large.h"

#include "rows.h"

enum {
    /* For each client: no transfer starts while it holds this much. */
    MAX_TRANSFER_MEMORY = 1 << 20,
    MAX_FRAGMENTS_IN_A_SNAPSHOT = 64,
    MIN_FRAGMENT_BYTES = 64 /* below which the headers are not worth it */
};

void tw_transfer_update(tw_transfer *transfer, const tw_sent_history *sent) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < transfer->fragment_count; i++) {
        tw_fragment fragment = transfer->fragments[i];
        tw_delivery delivery =
            fragment.snapshot ? tw_datagram_delivery(sent, fragment.snapshot, fragment.datagram)
                              : TW_UNDECIDED;
        if (delivery == TW_LOST) {
            fragment.snapshot = 0;
            transfer->unsent += fragment.size;
        }
        if (delivery != TW_DELIVERED) transfer->fragments[kept++] = fragment;
    }
    transfer->fragment_count = kept;
}

void tw_transfer_end(tw_sender *sender, tw_transfer *transfer) {
    const tw_allocator *allocator = &sender->replicator->desc.allocator;
    sender->transfer_bytes -= transfer->size;
    tw_free(allocator, transfer->bytes, 1, transfer->size);
    tw_free(allocator, transfer->fragments, transfer->fragment_capacity, sizeof(tw_fragment));
    *transfer = (tw_transfer){0};
}

static tw_entity_ack_state *state_of(const tw_sender *sender, const tw_large_entity *large) {
    return tw_ack_state_of(sender, sender->entries[tw_sender_seek(sender, 0, large->index)]);
}

static bool reserve_fragment(const tw_sender *sender, tw_transfer *transfer) {
    return tw_reserve(&sender->replicator->desc.allocator, &transfer->fragments,
                      &transfer->fragment_capacity, transfer->fragment_count + 1,
                      sizeof(tw_fragment));
}

/* In the default codebook, since the current one may be replaced before the transfer is over. */
static bool start_transfer(tw_sender *sender, tw_snapshot_encoder *encoder,
                           tw_large_entity *large) {
    const tw_replicator *replicator = sender->replicator;
    const tw_codebook *codebook = replicator->default_codebook->codebook;
    tw_entity_ack_state *state = state_of(sender, large);
    tw_access access = tw_access_of(state->flags);
    tw_exact_entry exact = tw_large_entry(sender, large, access);
    exact.key = true;

    size_t start = encoder->exact_bytes.size;
    tw_bit_writer writer = {
        .data = tw_buffer_extend(&encoder->exact_bytes, TW_MAX_TRANSFER_BYTES + TW_BITS_SLACK),
        .capacity = TW_MAX_TRANSFER_BYTES};
    if (!writer.data) return false;
    encoder->exact_bytes.size = start;
    tw_exact_entry_write(&writer, sender, encoder, codebook, &exact, access);

    tw_transfer *transfer = &large->transfer;
    transfer->size = transfer->unsent = (uint32_t)tw_bits_finish(&writer);
    transfer->bytes = tw_alloc(&replicator->desc.allocator, 1, transfer->size);
    sender->transfer_bytes += transfer->size;
    if (!transfer->bytes || !reserve_fragment(sender, transfer) ||
        !tw_large_take_key(sender, large)) {
        tw_transfer_end(sender, transfer);
        return false;
    }
    memcpy(transfer->bytes, writer.data, transfer->size);
    transfer->fragments[transfer->fragment_count++] = (tw_fragment){.size = transfer->size};

    large->oversize = false;
    state->flags |= TW_SENT;
    state->priority_accumulator = 0;
    encoder->transfers++;
    if (replicator->desc.bit_counts && tw_sender_is_sampled(sender)) {
        tw_delta delta = tw_delta_as_seen(replicator->layout, encoder, exact.delta, access);
        tw_entry_header header = {.op = delta.spawn ? TW_OP_SPAWN : TW_OP_UPDATE};
        tw_bit_counts_note(replicator->desc.bit_counts, codebook, header, &delta);
    }
    return true;
}

/* A transfer that has bytes to send; or else the entity that has the most priority to start one. */
static tw_large_entity *most_urgent(const tw_sender *sender) {
    tw_large_entity *const end = sender->large + sender->large_count;
    for (tw_large_entity *large = sender->large; large < end; large++)
        if (large->transfer.unsent) return large;
    if (sender->transfer_bytes >= MAX_TRANSFER_MEMORY) return NULL;

    tw_large_entity *best = NULL;
    uint64_t best_rank = 0;
    for (tw_large_entity *large = sender->large; large < end; large++) {
        if (!large->oversize || large->transfer.bytes) continue;
        const tw_entity_ack_state *state = state_of(sender, large);
        uint64_t rank =
            (uint64_t)((state->flags & TW_VIEW_PREDICTED) != 0) << 32 | state->priority_accumulator;
        if (best && rank <= best_rank) continue;
        best = large;
        best_rank = rank;
    }
    return best;
}

/* Sends the start of the first fragment that waits, in a datagram of about `size` bytes at most. */
static bool send_fragment(tw_sender *sender, tw_snapshot_encoder *encoder, tw_large_entity *large,
                          size_t size) {
    tw_transfer *transfer = &large->transfer;
    tw_snapshot_header header = encoder->header;
    header.fragment = true;
    header.number = encoder->datagram_count;
    header.first_index = large->index;
    tw_bit_writer writer;
    if (!reserve_fragment(sender, transfer) ||
        !tw_datagram_begin(sender, encoder, &header, &writer))
        return false;

    tw_fragment *fragment = transfer->fragments;
    while (fragment->snapshot) fragment++;
    tw_fragment_header_write(&writer, (tw_fragment_header){.age = header.tick - large->next.tick,
                                                           .size = transfer->size,
                                                           .offset = fragment->offset});
    size_t framing = writer.at / 8 + 1;
    size = TW_MIN(TW_MAX(size, framing + MIN_FRAGMENT_BYTES), writer.capacity) - framing;
    if (size < fragment->size) {
        transfer->fragments[transfer->fragment_count++] = (tw_fragment){
            .offset = fragment->offset + (uint32_t)size, .size = fragment->size - (uint32_t)size};
        fragment->size = (uint32_t)size;
    }
    for (uint32_t i = 0; i < fragment->size; i++)
        tw_put_bits(&writer, transfer->bytes[fragment->offset + i], 8);

    fragment->snapshot = sender->sent.next;
    fragment->datagram = header.number;
    transfer->unsent -= fragment->size;
    tw_encoded_datagram datagram = {.end_index = TW_LOCAL_INDEX, .partial = true};
    tw_datagram_finish(sender, encoder, &writer, datagram, false);
    return true;
}

bool tw_encode_fragments(tw_sender *sender, tw_snapshot_encoder *encoder, size_t limit) {
    const size_t least_cost = sender->desc.datagram_overhead + 2 * MIN_FRAGMENT_BYTES;
    for (uint32_t count = 0; count < MAX_FRAGMENTS_IN_A_SNAPSHOT; count++) {
        size_t left = limit - TW_MIN(limit, encoder->cost);
        tw_large_entity *large = count && left < least_cost ? NULL : most_urgent(sender);
        if (!large) break;
        if (!large->transfer.bytes && !start_transfer(sender, encoder, large)) return false;
        if (!send_fragment(sender, encoder, large,
                           left - TW_MIN(left, sender->desc.datagram_overhead)))
            return false;
    }
    return true;
}
