/* Encodes a chunk in two passes over its frames: one to train a codebook, one to write with it. */
#include "chunk.h"

#include "base/memory.h"

/* Each pass has one of `trainer` and `codebook`. */
typedef struct frame_pass {
    tw_trainer *trainer;
    const tw_codebook *codebook;
    tw_bit_writer bits;
} frame_pass;

static void put_change(frame_pass *pass, const tw_frame_diff *change, uint32_t skip) {
    const uint32_t *before = change->before;
    const uint32_t *after = change->after;
    tw_entry_header entry = {.op = TW_OP_DESTROY, .skip = skip};
    tw_delta delta = {.row = after, .owned = true, .tick = (uint32_t)tw_frame_tick(change->to)};

    if (after && before && before[TW_ROW_GENERATION] == after[TW_ROW_GENERATION]) {
        entry.op = TW_OP_UPDATE;
        delta.base = before;
        delta.age = 1;
    } else if (after) {
        entry.op = TW_OP_SPAWN_OWNED;
        delta.spawn = true;
    }

    if (pass->trainer) {
        tw_trainer_note(pass->trainer, entry, after ? &delta : NULL);
        return;
    }
    tw_entry_header_write(&pass->bits, pass->codebook, entry);
    if (after) tw_delta_write(&pass->bits, pass->codebook, &delta);
}

static void put_frame(frame_pass *pass, const tw_frame *from, const tw_frame *to) {
    if (pass->codebook) {
        uint32_t count = 0;
        for (tw_frame_diff diff = {.from = from, .to = to}; tw_frame_diff_next(&diff);) count++;
        tw_put_gamma(&pass->bits, count);
    }

    uint32_t next_index = 0;
    for (tw_frame_diff diff = {.from = from, .to = to}; tw_frame_diff_next(&diff);) {
        put_change(pass, &diff, diff.index - next_index);
        next_index = diff.index + 1;
    }
}

static void put_frames(frame_pass *pass, const tw_pending_tick *ticks, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        put_frame(pass, i > 0 ? ticks[i - 1].frame : NULL, ticks[i].frame);
}

/* Writes into the room that `out` has. If that is too little, the writer has counted how much is
 * needed, and the second try fits. */
static void put_deltas(const tw_codebook *codebook, const tw_pending_tick *ticks, uint32_t count,
                       tw_buffer *out) {
    size_t start = out->size;
    size_t room = TW_MAX(out->capacity - start, TW_BITS_SLACK) - TW_BITS_SLACK;
    for (;;) {
        frame_pass writing = {.codebook = codebook, .bits.capacity = room};
        writing.bits.data = tw_buffer_extend(out, room + TW_BITS_SLACK);
        if (out->failed) return;

        put_frames(&writing, ticks, count);
        size_t size = tw_bits_finish(&writing.bits);
        out->size = size <= room ? start + size : start;
        if (size <= room) return;
        room = size;
    }
}

tw_result tw_chunk_encode(const tw_pending_tick *ticks, uint32_t count, const tw_buffer *events,
                          const tw_annotations *annotations, tw_trainer *trainer, tw_buffer *out,
                          tw_error *err) {
    tw_codebook *codebook;
    put_frames(&(frame_pass){.trainer = trainer}, ticks, count);
    tw_result result = tw_trainer_build(trainer, &codebook, err);
    if (result != TW_OK) return result;

    tw_buffer_clear(out);
    for (uint32_t i = 0; i < count; i++) {
        tw_put_varint(out, tw_frame_tick(ticks[i].frame) - tw_frame_tick(ticks[0].frame) - i);
        tw_put_varint(out, (uint64_t)ticks[i].event_count << 1 | !ticks[i].complete);
    }
    tw_put_blob(out, events->data, events->size);

    size_t size;
    const uint8_t *bytes = tw_codebook_bytes(codebook, &size);
    tw_put_blob(out, bytes, size);
    tw_annotations_encode(annotations, ticks, count, out);
    if (!out->failed) put_deltas(codebook, ticks, count, out);

    tw_codebook_destroy(codebook);
    return out->failed ? tw_no_memory(err) : TW_OK;
}
