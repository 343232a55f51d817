/* Packing records into datagrams. */
#include "outbox.h"

#include "rows.h"

#include "proto/memory.h"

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
    tw_free(&allocator, outbox->due, outbox->due_capacity, sizeof *outbox->due);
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

static bool is_spawn(const tw_due *due) {
    return due->op == TW_OP_SPAWN || due->op == TW_OP_SPAWN_OWNED;
}

static bool has_record(const tw_due *due) {
    return due->op != TW_OP_DESTROY && due->op != TW_OP_LEAVE;
}

static void find_rows(const tw_replicator *replicator, tw_due *due) {
    due->row = tw_frame_row(replicator->past[0].frame, due->index);
    due->base = is_spawn(due) ? NULL : tw_frame_row(replicator->past[due->age].frame, due->index);
}

/* Starts every row that has to be encoded on its way into the cache, so the waits overlap. */
static void fetch_rows(const tw_sender *sender, tw_outbox *outbox) {
    for (uint32_t i = 0; i < outbox->due_count; i++) {
        tw_due *due = &outbox->due[i];
        if (due->shared && !due->shared->bits) due->shared = NULL;
        if (due->shared || !has_record(due) || !tw_due_is_sent(due, outbox)) continue;
        find_rows(sender->replicator, due);
        tw_prefetch(due->row);
        tw_prefetch(due->base);
    }
}

static tw_record record_of(const tw_due *due) {
    return (tw_record){.row = due->row,
                       .base = due->base,
                       .age = due->age,
                       .spawn = is_spawn(due),
                       .owned = due->owned};
}

static void write_record(tw_bit_writer *writer, const tw_codes *codes, const tw_due *due,
                         uint32_t skip) {
    tw_step_write(writer, codes, (tw_record_step){.op = due->op, .skip = skip});
    if (due->shared) {
        tw_put_stream(writer, (const uint8_t *)due->shared, due->shared->bits);
    } else if (has_record(due)) {
        if (due->op == TW_OP_UPDATE_FROM) tw_put_gamma(writer, due->age - 1u);
        tw_record record = record_of(due);
        tw_record_write(writer, codes, &record);
    }
}

/* Writes records from due[*next] on until the datagram is full. What is put off between two
 * datagrams is in the range of the later one. */
static void fill_datagram(const tw_sender *sender, tw_outbox *outbox, tw_bit_writer *writer,
                          uint32_t *next, tw_packed_datagram *datagram) {
    const tw_codes *codes = sender->codes.current->codes;
    bool passed_over = false;
    for (uint32_t i = *next; i < outbox->due_count; i++) {
        const tw_due *due = &outbox->due[i];
        passed_over |= due->urgency == TW_PUT_OFF;
        if (!tw_due_is_sent(due, outbox)) continue;

        tw_bit_writer before = *writer;
        write_record(writer, codes, due, due->index - datagram->end_index);
        if (writer->at >= writer->capacity * 8) {
            *writer = before;
            return;
        }

        outbox->packed += due->urgency == TW_CHOSEN;
        datagram->end_index = due->index + 1;
        datagram->partial = passed_over;
        *next = i + 1;
    }
    datagram->end_index = TW_LOCAL_INDEX;
    datagram->partial = passed_over;
}

bool tw_pack(const tw_sender *sender, tw_outbox *outbox, size_t limit) {
    size_t capacity = sender->desc.datagram_size;
    tw_header header = outbox->header;
    tw_buffer_clear(&outbox->bytes);
    outbox->datagram_count = 0;
    outbox->packed = 0;
    outbox->cost = 0;
    fetch_rows(sender, outbox);

    for (uint32_t next = 0; header.first_index < TW_LOCAL_INDEX && outbox->cost <= limit;) {
        size_t offset = outbox->bytes.size + TW_DATAGRAM_HEADROOM;
        if (!tw_buffer_extend(&outbox->bytes, TW_DATAGRAM_HEADROOM + capacity + TW_BITS_SLACK) ||
            !tw_reserve(&outbox->allocator, &outbox->datagrams, &outbox->datagram_capacity,
                        outbox->datagram_count + 1, sizeof *outbox->datagrams))
            return false;

        tw_packed_datagram datagram = {.offset = offset, .end_index = header.first_index};
        tw_bit_writer writer = {.data = outbox->bytes.data + offset, .capacity = capacity};
        tw_datagram_begin(&writer, &header);
        fill_datagram(sender, outbox, &writer, &next, &datagram);
        datagram.size =
            tw_datagram_finish(&writer, datagram.end_index == TW_LOCAL_INDEX, datagram.partial);

        outbox->bytes.size = offset + datagram.size;
        outbox->datagrams[outbox->datagram_count++] = datagram;
        outbox->cost += datagram.size + sender->desc.datagram_overhead;
        header.number++;
        header.first_index = datagram.end_index;
    }
    return true;
}

/* The codes go to everyone, so they learn nothing from a record that a secret may have caused. */
static bool may_train(const tw_layout *layout, const tw_due *due) {
    if (!due->owned || !has_record(due)) return true;
    return !is_spawn(due) && tw_rows_differ_in_public(layout, due->row, due->base);
}

void tw_show_packed(const tw_sender *sender, const tw_outbox *outbox) {
    const tw_replicator *replicator = sender->replicator;
    uint32_t next_index = 0;
    uint32_t next_trained = 0;
    for (uint32_t i = 0; i < outbox->due_count; i++) {
        tw_due due = outbox->due[i];
        if (!tw_due_is_sent(&due, outbox)) continue;
        if (due.shared) find_rows(replicator, &due);
        tw_record record = record_of(&due);
        const tw_record *shown = has_record(&due) ? &record : NULL;

        if (replicator->desc.tally) {
            tw_record_step step = {.op = due.op, .skip = due.index - next_index};
            tw_tally_note(replicator->desc.tally, sender->codes.current->codes, step, shown);
            next_index = due.index + 1;
        }
        if (replicator->tuner && may_train(replicator->layout, &due)) {
            tw_record_step step = {.op = due.op, .skip = due.index - next_trained};
            tw_tuner_note(replicator->tuner, step, shown);
            next_trained = due.index + 1;
        }
    }
}
