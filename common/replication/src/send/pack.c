/* Packing what is due into datagrams. */
#include "outbox.h"

#include "rows.h"

#include "base/memory.h"

static bool has_record(const tw_due *due) {
    return due->op != TW_OP_DESTROY && due->op != TW_OP_LEAVE;
}

static inline tw_delta record_of(const tw_replicator *replicator, const tw_due *due) {
    bool spawn = due->op == TW_OP_SPAWN || due->op == TW_OP_SPAWN_OWNED;
    return (tw_delta){.row = tw_row_in(replicator->past[0].frame, due->index),
                      .base =
                          spawn ? NULL : tw_row_in(replicator->past[due->age].frame, due->index),
                      .age = due->age,
                      .spawn = spawn,
                      .owned = due->owned};
}

/* Starts all that has to be encoded on its way into the cache, so that the waits overlap. */
static void fetch_rows(const tw_sender *sender, const tw_snapshot_encoder *outbox) {
    bool few = outbox->table && !outbox->header.partial;
    for (uint32_t i = 0; i < (few ? outbox->unsteady_count : outbox->due_count); i++) {
        const tw_due *due = &outbox->due[few ? outbox->unsteady[i] : i];
        if (due->shared || !tw_due_is_sent(due, outbox) || !has_record(due)) continue;
        if (due->op == TW_OP_SPAWN &&
            tw_spawn_is_cached(tw_spawn_slot(&outbox->spawns, due->index), sender->replicator,
                               sender->codebook.current, due->index))
            continue;

        tw_delta record = record_of(sender->replicator, due);
        tw_prefetch_row(record.row);
        if (record.base) tw_prefetch_row(record.base);
    }
}

static void put_shared(tw_bit_writer *writer, const tw_sender *sender,
                       const tw_snapshot_encoder *outbox, const tw_due *due) {
    uint32_t bits = (uint8_t)due->shared;
    tw_put_bits(writer, due->shared >> TW_RUN_COUNT_BITS, TW_MIN(bits, TW_BITS_AT_ONCE));
    if (bits <= TW_BITS_AT_ONCE) return;

    uint32_t place = tw_shared_place(&sender->replicator->sharing, due->index);
    tw_put_bits(writer, outbox->table->tails[place], bits - TW_BITS_AT_ONCE);
}

/* The writer goes by value, so that the caller's can stay in registers. */
static tw_bit_writer put_any_entry(tw_bit_writer writer, const tw_sender *sender,
                                   const tw_snapshot_encoder *outbox, const tw_due *due,
                                   uint32_t skip) {
    const tw_code_set *set = sender->codebook.current;
    tw_entry_header_write(&writer, set->codebook, (tw_entry_header){.op = due->op, .skip = skip});
    if (due->op == TW_OP_UPDATE_FROM) tw_put_gamma(&writer, due->age - 1u);

    if (due->shared) {
        put_shared(&writer, sender, outbox, due);
    } else if (has_record(due) &&
               !(due->op == TW_OP_SPAWN && tw_spawn_cache_write(&outbox->spawns, sender->replicator,
                                                                set, due->index, &writer))) {
        tw_delta record = record_of(sender->replicator, due);
        tw_delta_write(&writer, set->codebook, &record);
    }
    return writer;
}

/* Writes entries from due[*next] on until the datagram is full. What is put off between two
 * datagrams is in the range of the later one. */
static tw_bit_writer fill_datagram(const tw_sender *sender, tw_snapshot_encoder *outbox,
                                   tw_bit_writer writer, uint32_t *next,
                                   tw_packed_datagram *datagram) {
    const tw_bit_run *update_steps = sender->codebook.current->update_steps;
    const tw_due *due = outbox->due + *next;
    const tw_due *end = outbox->due + outbox->due_count;
    const tw_due *unwritten = due;
    uint32_t next_index = datagram->end_index;
    uint32_t records = 0;
    uint32_t updates = 0;

    for (; due < end; due++) {
        if (due->urgency != TW_CHOSEN && !tw_due_is_sent(due, outbox)) continue;

        /* Most entries are a ready step and a shared record, which fit one word together. */
        uint32_t skip = due->index - next_index;
        tw_bit_run step = skip < TW_READY_STEPS ? update_steps[skip] : 0;
        uint32_t bits = (uint32_t)(uint8_t)step + (uint8_t)due->shared;
        uint64_t both = step >> TW_RUN_COUNT_BITS | due->shared >> TW_RUN_COUNT_BITS
                                                                       << (uint8_t)step;
        tw_bit_writer longer = writer;
        if (step && due->shared && bits <= TW_BITS_AT_ONCE)
            tw_put_bits(&longer, both, bits);
        else
            longer = put_any_entry(writer, sender, outbox, due, skip);
        if (longer.at >= writer.capacity * 8) break;

        writer = longer;
        next_index = due->index + 1;
        unwritten = due + 1;
        records++;
        updates += due->op == TW_OP_UPDATE;
    }

    if (due == end) unwritten = end;
    for (const tw_due *in = outbox->due + *next; outbox->header.partial && in < unwritten; in++)
        datagram->partial |= in->urgency == TW_PUT_OFF;
    datagram->end_index = due == end ? TW_LOCAL_INDEX : next_index;
    outbox->records += records;
    outbox->updates += updates;
    *next = (uint32_t)(unwritten - outbox->due);
    return writer;
}

bool tw_pack(const tw_sender *sender, tw_snapshot_encoder *outbox, size_t limit) {
    size_t capacity = sender->desc.datagram_size;
    tw_snapshot_header header = outbox->header;
    tw_buffer_clear(&outbox->bytes);
    outbox->datagram_count = outbox->records = outbox->updates = 0;
    outbox->cost = 0;
    tw_spawn_cache_fit(&outbox->spawns, sender->replicator, &outbox->allocator);
    fetch_rows(sender, outbox);

    for (uint32_t next = 0; header.first_index < TW_LOCAL_INDEX && outbox->cost <= limit;) {
        size_t offset = outbox->bytes.size + TW_DATAGRAM_HEADROOM;
        if (!tw_buffer_extend(&outbox->bytes, TW_DATAGRAM_HEADROOM + capacity + TW_BITS_SLACK) ||
            !tw_reserve(&outbox->allocator, &outbox->datagrams, &outbox->datagram_capacity,
                        outbox->datagram_count + 1, sizeof *outbox->datagrams))
            return false;

        tw_packed_datagram datagram = {.offset = offset, .end_index = header.first_index};
        tw_bit_writer writer = {.data = outbox->bytes.data + offset, .capacity = capacity};
        tw_snapshot_begin(&writer, &header);
        writer = fill_datagram(sender, outbox, writer, &next, &datagram);
        datagram.size =
            tw_snapshot_finish(&writer, datagram.end_index == TW_LOCAL_INDEX, datagram.partial);

        outbox->bytes.size = offset + datagram.size;
        outbox->datagrams[outbox->datagram_count++] = datagram;
        outbox->cost += datagram.size + sender->desc.datagram_overhead;
        header.number++;
        header.first_index = datagram.end_index;
    }
    return true;
}

/* The codebook go to everyone, so they learn nothing from a record that a secret may have caused.
 */
static bool may_train(const tw_layout *layout, const tw_delta *record) {
    if (!record || !record->owned) return true;
    return !record->spawn && tw_rows_differ_in_public(layout, record->row, record->base);
}

void tw_show_packed(const tw_sender *sender, const tw_snapshot_encoder *outbox) {
    const tw_replicator *replicator = sender->replicator;
    uint32_t next_index = 0;
    uint32_t next_trained = 0;
    for (const tw_due *due = outbox->due; due < outbox->due + outbox->due_count; due++) {
        if (!tw_due_is_sent(due, outbox)) continue;
        tw_delta record = record_of(replicator, due);
        const tw_delta *shown = has_record(due) ? &record : NULL;

        if (replicator->desc.bit_counts) {
            tw_entry_header step = {.op = due->op, .skip = due->index - next_index};
            tw_bit_counts_note(replicator->desc.bit_counts, sender->codebook.current->codebook,
                               step, shown);
            next_index = due->index + 1;
        }
        if (replicator->trainer && may_train(replicator->layout, shown)) {
            tw_entry_header step = {.op = due->op, .skip = due->index - next_trained};
            tw_trainer_note(replicator->trainer, step, shown);
            next_trained = due->index + 1;
        }
    }
}
