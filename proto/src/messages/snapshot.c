#include "proto/snapshot.h"

#include "base/memory.h"

enum {
    SHORT_AGE_BITS = 2, /* the low ones, which follow the others' gamma code */
    LAST_BIT = 1 + TW_SEQUENCE_BITS + 1,
    PARTIAL_BIT = LAST_BIT + 2,   /* when there are details */
    TO_END_BIT = PARTIAL_BIT + 3, /* when they are extended */
    WIDE_LENGTH_BITS = 6,
    DETAILS_MARK = 3 /* two bits, where a run begins with a one and a zero */
};

static void put_long(tw_bit_writer *writer, uint64_t value, uint32_t count) {
    uint32_t low_count = TW_MIN(count, 32);
    tw_put_bits(writer, (uint32_t)value, low_count);
    tw_put_bits(writer, value >> 32, count - low_count);
}

static uint64_t take_long(tw_bit_reader *reader, uint32_t count) {
    uint32_t low_count = TW_MIN(count, 32);
    uint64_t low = tw_take_bits(reader, low_count);
    return (uint64_t)tw_take_bits(reader, count - low_count) << 32 | low;
}

void tw_put_wide(tw_bit_writer *writer, uint64_t value) {
    uint32_t length = 1;
    while (length < 64 && value >> length) length++;
    tw_put_bits(writer, length - 1, WIDE_LENGTH_BITS);
    put_long(writer, value, length);
}

uint64_t tw_take_wide(tw_bit_reader *reader) {
    return take_long(reader, tw_take_bits(reader, WIDE_LENGTH_BITS) + 1);
}

static void put_details(tw_bit_writer *writer, const tw_snapshot_header *header) {
    tw_put_bits(writer, 0, 1);
    tw_put_bits(writer, header->has_full_tick, 1);
    tw_put_bits(writer, header->extended, 1);
    if (header->extended) {
        tw_put_bits(writer, 0, 1);
        tw_put_bits(writer, header->fragment, 1);
        tw_put_gamma(writer, header->assumed_age);
    }
    tw_put_gamma(writer, header->number);
    if (header->number) tw_put_gamma(writer, header->first_index);
    if (header->has_full_tick) {
        tw_put_bits(writer, header->lap, TW_LAP_BITS);
        tw_put_gamma(writer, header->epoch);
        tw_put_wide(writer, header->tick);
    }
}

static void put_short_header(tw_bit_writer *writer, const tw_snapshot_header *header) {
    uint32_t age = header->baseline_age - 1, bits = tw_short_sequence_bits(header);
    tw_put_bits(writer, header->codebook_slot, 1);
    tw_put_gamma(writer, age >> SHORT_AGE_BITS);
    tw_put_bits(writer, tw_low_bits(age, SHORT_AGE_BITS), SHORT_AGE_BITS);
    tw_put_bits(writer, tw_low_bits(header->sequence, bits), bits);
}

void tw_snapshot_begin(tw_bit_writer *writer, const tw_snapshot_header *header) {
    tw_put_bits(writer, header->is_short, 1);
    if (header->is_short) {
        put_short_header(writer, header);
        return;
    }

    bool details = header->partial || header->has_full_tick || header->extended || header->number;
    tw_put_bits(writer, header->sequence, TW_SEQUENCE_BITS);
    tw_put_bits(writer, header->codebook_slot, 1);
    tw_put_bits(writer, 0, 1);
    tw_put_bits(writer, details, 1);
    if (details) put_details(writer, header);
    tw_put_bits(writer, header->relative, 1);
    tw_put_gamma(writer, header->baseline_age - 1);
}

static void set_bit(uint8_t *bytes, uint32_t place) {
    bytes[place / 8] |= (uint8_t)(1 << place % 8);
}

size_t tw_snapshot_finish(tw_bit_writer *writer, const tw_snapshot_header *header, bool to_end,
                          bool partial) {
    tw_put_bits(writer, 1, 1);
    size_t size = tw_bits_finish(writer);
    if (to_end && header->extended) set_bit(writer->data, TO_END_BIT);
    if (partial) set_bit(writer->data, PARTIAL_BIT);
    return size;
}

void tw_snapshot_mark_last(uint8_t *datagram) {
    bool is_short = datagram[0] & 1;
    if (!is_short) set_bit(datagram, LAST_BIT);
}

static void take_details(tw_bit_reader *reader, tw_snapshot_header *header) {
    header->partial = tw_take_bits(reader, 1);
    header->has_full_tick = tw_take_bits(reader, 1);
    header->extended = tw_take_bits(reader, 1);
    if (header->extended) {
        header->to_end = tw_take_bits(reader, 1);
        header->fragment = tw_take_bits(reader, 1);
        header->assumed_age = tw_take_gamma(reader);
    }
    header->number = tw_take_gamma(reader);
    if (header->number) header->first_index = tw_take_gamma(reader);
    if (header->has_full_tick) {
        header->lap = tw_take_bits(reader, TW_LAP_BITS);
        header->epoch = tw_take_gamma(reader);
        header->tick = tw_take_wide(reader);
    }
}

static void take_short_header(tw_bit_reader *reader, tw_snapshot_header *header) {
    header->relative = header->last = header->to_end = true;
    header->codebook_slot = tw_take_bits(reader, 1);
    uint32_t high = tw_take_gamma(reader);
    reader->invalid |= high >= TW_AGES >> SHORT_AGE_BITS;
    header->baseline_age =
        ((high << SHORT_AGE_BITS) + tw_take_bits(reader, SHORT_AGE_BITS)) % TW_AGES + 1;
    header->sequence = tw_take_bits(reader, tw_short_sequence_bits(header));
}

static void take_long_header(tw_bit_reader *reader, tw_snapshot_header *header) {
    header->sequence = tw_take_bits(reader, TW_SEQUENCE_BITS);
    header->codebook_slot = tw_take_bits(reader, 1);
    header->last = header->to_end = tw_take_bits(reader, 1);
    if (tw_take_bits(reader, 1)) take_details(reader, header);
    header->relative = tw_take_bits(reader, 1);
    header->baseline_age = tw_take_gamma(reader) + 1;
}

bool tw_snapshot_open(tw_bit_reader *reader, tw_snapshot_header *header, size_t *out_end) {
    if (reader->size == 0 || reader->data[reader->size - 1] == 0) return false;
    *out_end = (reader->size - 1) * 8 + tw_bit_length(reader->data[reader->size - 1]) - 1;

    *header = (tw_snapshot_header){.is_short = tw_take_bits(reader, 1)};
    (header->is_short ? take_short_header : take_long_header)(reader, header);

    /* Fragments come after the datagrams with ranges, each of which covers at least one index. */
    bool in_place = header->fragment
                        ? header->number > 0 && header->partial && !header->to_end
                        : header->number <= header->first_index && header->to_end >= header->last;
    return !tw_bits_failed(reader) && reader->at <= *out_end && in_place &&
           header->first_index < TW_LOCAL_INDEX;
}

void tw_fragment_header_write(tw_bit_writer *writer, tw_fragment_header header) {
    tw_put_wide(writer, header.age);
    tw_put_gamma(writer, header.size);
    tw_put_gamma(writer, header.offset);
}

tw_fragment_header tw_fragment_header_read(tw_bit_reader *reader) {
    tw_fragment_header header;
    header.age = tw_take_wide(reader);
    header.size = tw_take_gamma(reader);
    header.offset = tw_take_gamma(reader);
    return header;
}

void tw_ack_write(tw_bit_writer *writer, uint32_t window, const tw_ack *ack) {
    tw_put_bits(writer, ack->sequence, TW_SEQUENCE_BITS);
    tw_put_bits(writer, ack->codebook_slot, 1);
    put_long(writer, ack->arrived, window + 1);
    if (!ack->doubt && !ack->has_lap) return;
    tw_put_bits(writer, DETAILS_MARK, 2);
    tw_put_bits(writer, ack->doubt, 1);
    tw_put_bits(writer, ack->has_lap, 1);
    if (ack->has_lap) tw_put_bits(writer, ack->lap, TW_LAP_BITS);
}

void tw_ack_write_run(tw_bit_writer *writer, tw_ack_run run) {
    tw_put_bits(writer, 1, 2);
    tw_put_bits(writer, run.age, TW_AGE_BITS);
    tw_put_gamma(writer, run.first);
    tw_put_gamma(writer, run.count - 1);
}

tw_ack tw_ack_read(tw_bit_reader *reader, uint32_t window) {
    tw_ack ack = {0};
    ack.sequence = tw_take_bits(reader, TW_SEQUENCE_BITS);
    ack.codebook_slot = tw_take_bits(reader, 1);
    ack.arrived = take_long(reader, window + 1);
    if (tw_low_bits(tw_peek_bits(reader), 2) != DETAILS_MARK) return ack;
    reader->at += 2;
    ack.doubt = tw_take_bits(reader, 1);
    ack.has_lap = tw_take_bits(reader, 1);
    if (ack.has_lap) ack.lap = tw_take_bits(reader, TW_LAP_BITS);
    return ack;
}

bool tw_ack_read_run(tw_bit_reader *reader, tw_ack_run *run) {
    if (tw_low_bits(tw_peek_bits(reader), 2) != 1) return false;
    reader->at += 2;
    run->age = tw_take_bits(reader, TW_AGE_BITS);
    run->first = tw_take_gamma(reader);
    run->count = tw_take_gamma(reader) + 1;
    return !tw_bits_failed(reader);
}
