/* One part as plain bits, with no codebook. */
#include "proto/delta.h"

#include "layout/packing.h"

#include "base/memory.h"

void tw_part_write(tw_bit_writer *writer, const tw_layout *layout, const tw_part *part,
                   const uint32_t *lanes) {
    for (uint32_t i = 0; i < part->lane_count; i++)
        tw_put_bits(writer, lanes[i], layout->lanes[part->first_lane + i].bits);
}

bool tw_part_read(tw_bit_reader *reader, const tw_layout *layout, const tw_part *part,
                  uint32_t *lanes) {
    for (uint32_t i = 0; i < part->lane_count; i++) {
        const tw_lane *lane = &layout->lanes[part->first_lane + i];
        lanes[i] = tw_take_bits(reader, lane->bits);
        if (lanes[i] > lane->max) reader->invalid = true;
    }
    return !tw_bits_failed(reader);
}

/* A count comes before its list. Within an unused slot of an outer list it has its default. */
static bool is_unused(const tw_packing *packing, const uint32_t *lanes) {
    for (; packing->count; packing = packing->count)
        if (packing->list_slot >= lanes[packing->count->lane]) return true;
    return false;
}

static uint32_t length_bits(const tw_packing *string) {
    return tw_bit_length(string->size - 1);
}

static uint32_t string_byte(const uint32_t *lanes, uint32_t at) {
    return lanes[at / sizeof *lanes] >> (at % sizeof *lanes * 8) & UINT8_MAX;
}

static void write_string(tw_bit_writer *writer, const tw_packing *packing, const uint32_t *lanes) {
    uint32_t length = 0;
    while (length < packing->size - 1 && string_byte(lanes, length)) length++;
    tw_put_bits(writer, length, length_bits(packing));
    for (uint32_t at = 0; at < length; at++) tw_put_bits(writer, string_byte(lanes, at), 8);
}

static void read_string(tw_bit_reader *reader, const tw_packing *packing, uint32_t *lanes) {
    uint32_t length = tw_take_bits(reader, length_bits(packing));
    memset(lanes, 0, packing->lane_count * sizeof *lanes);
    if (length >= packing->size) reader->invalid = true;
    for (uint32_t at = 0; at < length && !reader->invalid; at++) {
        uint32_t byte = tw_take_bits(reader, 8);
        if (byte == 0) reader->invalid = true;
        lanes[at / sizeof *lanes] |= byte << (at % sizeof *lanes * 8);
    }
}

static tw_part field_as_part(const tw_part *part, const tw_packing *packing) {
    return (tw_part){.first_lane = part->first_lane + packing->lane,
                     .lane_count = packing->lane_count};
}

void tw_part_write_compact(tw_bit_writer *writer, const tw_layout *layout, const tw_part *part,
                           const uint32_t *lanes) {
    for (uint32_t i = 0; i < part->packing_count; i++) {
        const tw_packing *packing = &layout->packings[part->first_packing + i];
        if (is_unused(packing, lanes)) continue;

        tw_part field = field_as_part(part, packing);
        if (packing->method == TW_PACK_STRING)
            write_string(writer, packing, lanes + packing->lane);
        else
            tw_part_write(writer, layout, &field, lanes + packing->lane);
    }
}

bool tw_part_read_compact(tw_bit_reader *reader, const tw_layout *layout, const tw_part *part,
                          uint32_t *lanes) {
    for (uint32_t i = 0; i < part->packing_count && !tw_bits_failed(reader); i++) {
        const tw_packing *packing = &layout->packings[part->first_packing + i];
        tw_part field = field_as_part(part, packing);
        if (is_unused(packing, lanes))
            memcpy(lanes + packing->lane, layout->defaults + field.first_lane,
                   field.lane_count * sizeof *lanes);
        else if (packing->method == TW_PACK_STRING)
            read_string(reader, packing, lanes + packing->lane);
        else
            tw_part_read(reader, layout, &field, lanes + packing->lane);
    }
    return !tw_bits_failed(reader);
}

size_t tw_part_compact_max_bits(const tw_part *part) {
    /* A string's length never takes more than a bit for each of its bytes. */
    return (size_t)part->raw_bits + part->raw_bits / 8;
}
