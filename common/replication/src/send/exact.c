/* Entries that name their baseline by its exact tick: one that the receiver keeps beyond the window
 * (large.h), or one that is still on its way (bulk.c). */
#include "encoder.h"

#include "rows.h"

/* Ahead of an exact entry: the age that marks it, `optional`, and an optional one's length. */
enum { MAX_PREFIX_BITS = 1 + 1 + 39 };

tw_delta tw_delta_as_seen(const tw_layout *layout, const tw_snapshot_encoder *encoder,
                          tw_delta delta, tw_access access) {
    if (access != TW_ACCESS_TEAM) return delta;
    uint32_t *row = encoder->team_rows, *base = row + layout->max_row_words;
    tw_row_redact(layout, delta.row, TW_OWNER_ONLY, row);
    if (delta.base) tw_row_redact(layout, delta.base, TW_OWNER_ONLY, base);
    delta.row = row;
    delta.base = delta.base ? base : NULL;
    return delta;
}

tw_exact_entry tw_exact_entry_make(const tw_sender *sender, uint32_t index, tw_access access,
                                   const uint32_t *base, tw_tick age) {
    tw_delta delta = {.row = tw_row_in(sender->replicator->past[0].frame, index),
                      .base = base,
                      .age = (uint32_t)age,
                      .spawn = !base,
                      .owned = access != TW_ACCESS_PUBLIC,
                      .tick = (uint32_t)sender->replicator->tick};
    return (tw_exact_entry){.delta = delta, .age = age};
}

void tw_exact_entry_write(tw_bit_writer *writer, const tw_sender *sender,
                          const tw_snapshot_encoder *encoder, const tw_codebook *codebook,
                          const tw_exact_entry *exact, tw_access access) {
    const tw_layout *layout = sender->replicator->layout;
    tw_put_bits(writer, exact->key, 1);
    tw_put_bits(writer, exact->delta.spawn, 1);
    if (exact->delta.spawn) {
        tw_put_bits(writer, exact->delta.owned, 1);
        if (exact->delta.owned && layout->has_team_only)
            tw_put_bits(writer, access == TW_ACCESS_TEAM, 1);
    } else {
        tw_put_wide(writer, exact->age);
    }
    tw_delta delta = tw_delta_as_seen(layout, encoder, exact->delta, access);
    tw_delta_write(writer, codebook, &delta);
}

bool tw_exact_entry_try(const tw_sender *sender, tw_snapshot_encoder *encoder,
                        tw_pending_update *pending, tw_exact_entry exact) {
    size_t capacity = sender->desc.datagram_size;
    exact.offset = encoder->exact_bytes.size;
    uint8_t *room = tw_buffer_extend(&encoder->exact_bytes, capacity + TW_BITS_SLACK);
    encoder->failed |=
        !room || !tw_reserve(&encoder->allocator, &encoder->exact, &encoder->exact_capacity,
                             encoder->exact_count + 1, sizeof exact);
    if (encoder->failed) return false;

    tw_bit_writer writer = {.data = room, .capacity = capacity};
    tw_exact_entry_write(&writer, sender, encoder, sender->codebook.current->codebook, &exact,
                         pending->access);
    bool fits = MAX_PREFIX_BITS + writer.at <= sender->max_entry_bits;
    exact.bits = (uint32_t)writer.at;
    encoder->exact_bytes.size = exact.offset + (fits ? tw_bits_finish(&writer) : 0);
    if (!fits) {
        encoder->oversize_bits += exact.bits;
        return false;
    }

    encoder->exact[encoder->exact_count++] = exact;
    pending->exact = encoder->exact_count;
    pending->op = TW_OP_UPDATE_FROM;
    pending->age = 0;
    pending->cached = 0;
    return true;
}
