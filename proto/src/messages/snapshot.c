#include "proto/snapshot.h"

#include "base/memory.h"

enum {
    LAST_BIT = TW_SEQUENCE_BITS + 1,
    PARTIAL_BIT = LAST_BIT + 2, /* when there are details */
    TICK_LENGTH_BITS = 6
};

static void put_wide(tw_bit_writer *writer, uint64_t value, uint32_t count) {
    uint32_t low_count = TW_MIN(count, 32);
    tw_put_bits(writer, (uint32_t)value, low_count);
    tw_put_bits(writer, value >> 32, count - low_count);
}

static uint64_t take_wide(tw_bit_reader *reader, uint32_t count) {
    uint32_t low_count = TW_MIN(count, 32);
    uint64_t low = tw_take_bits(reader, low_count);
    return (uint64_t)tw_take_bits(reader, count - low_count) << 32 | low;
}

static void put_full_tick(tw_bit_writer *writer, const tw_snapshot_header *header) {
    uint32_t length = 1;
    while (length < 64 && header->tick >> length) length++;
    tw_put_gamma(writer, header->epoch);
    tw_put_bits(writer, length - 1, TICK_LENGTH_BITS);
    put_wide(writer, header->tick, length);
}

void tw_snapshot_begin(tw_bit_writer *writer, const tw_snapshot_header *header) {
    bool details = header->partial || header->has_full_tick || header->number;
    tw_put_bits(writer, header->sequence, TW_SEQUENCE_BITS);
    tw_put_bits(writer, header->codebook_slot, 1);
    tw_put_bits(writer, 0, 1);
    tw_put_bits(writer, details, 1);
    if (details) {
        tw_put_bits(writer, 0, 1);
        tw_put_bits(writer, header->has_full_tick, 1);
        tw_put_gamma(writer, header->number);
        if (header->number) tw_put_gamma(writer, header->first_index);
        if (header->has_full_tick) put_full_tick(writer, header);
    }
    tw_put_gamma(writer, header->baseline_age - 1);
}

size_t tw_snapshot_finish(tw_bit_writer *writer, bool last, bool partial) {
    tw_put_bits(writer, 1, 1);
    size_t size = tw_bits_finish(writer);
    if (last) writer->data[LAST_BIT / 8] |= 1 << LAST_BIT % 8;
    if (partial) writer->data[PARTIAL_BIT / 8] |= 1 << PARTIAL_BIT % 8;
    return size;
}

bool tw_snapshot_open(tw_bit_reader *reader, tw_snapshot_header *header, size_t *out_end) {
    if (reader->size == 0 || reader->data[reader->size - 1] == 0) return false;
    *out_end = (reader->size - 1) * 8 + tw_bit_length(reader->data[reader->size - 1]) - 1;

    *header = (tw_snapshot_header){0};
    header->sequence = tw_take_bits(reader, TW_SEQUENCE_BITS);
    header->codebook_slot = tw_take_bits(reader, 1);
    header->last = tw_take_bits(reader, 1);
    if (tw_take_bits(reader, 1)) {
        header->partial = tw_take_bits(reader, 1);
        header->has_full_tick = tw_take_bits(reader, 1);
        header->number = tw_take_gamma(reader);
        if (header->number) header->first_index = tw_take_gamma(reader);
    }
    if (header->has_full_tick) {
        header->epoch = tw_take_gamma(reader);
        header->tick = take_wide(reader, tw_take_bits(reader, TICK_LENGTH_BITS) + 1);
    }
    header->baseline_age = tw_take_gamma(reader) + 1;

    /* Each earlier datagram of the tick covers at least one index. */
    return !tw_bits_failed(reader) && reader->at <= *out_end &&
           header->number <= header->first_index && header->first_index < TW_LOCAL_INDEX;
}

void tw_ack_write(tw_bit_writer *writer, uint32_t window, const tw_ack *ack) {
    tw_put_bits(writer, ack->sequence, TW_SEQUENCE_BITS);
    tw_put_bits(writer, ack->codebook_slot, 1);
    put_wide(writer, ack->arrived, window + 1);
}

void tw_ack_write_run(tw_bit_writer *writer, tw_ack_run run) {
    tw_put_bits(writer, 1, 1);
    tw_put_bits(writer, run.age, TW_AGE_BITS);
    tw_put_gamma(writer, run.first);
    tw_put_gamma(writer, run.count - 1);
}

tw_ack tw_ack_read(tw_bit_reader *reader, uint32_t window) {
    tw_ack ack;
    ack.sequence = tw_take_bits(reader, TW_SEQUENCE_BITS);
    ack.codebook_slot = tw_take_bits(reader, 1);
    ack.arrived = take_wide(reader, window + 1);
    return ack;
}

bool tw_ack_read_run(tw_bit_reader *reader, tw_ack_run *run) {
    if (!(tw_peek_bits(reader) & 1)) return false;
    reader->at++;
    run->age = tw_take_bits(reader, TW_AGE_BITS);
    run->first = tw_take_gamma(reader);
    run->count = tw_take_gamma(reader) + 1;
    return !tw_bits_failed(reader);
}
