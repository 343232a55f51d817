/* The plain packer. It has the codec's bit stream, and keeps it in registers as the codec does. */
#include "plain.h"

#include "base/memory.h"

enum { INDEX_BITS = 16 };

static uint32_t presence_bits(const tw_layout *layout, uint32_t word) {
    return TW_MIN(layout->component_count - word * TW_WORD_PARTS, TW_WORD_PARTS);
}

void plain_write(tw_bit_writer *writer, const tw_layout *layout, uint32_t index,
                 const uint32_t *row) {
    tw_bit_writer out = *writer;
    const uint32_t *value = row + tw_row_first_lane(layout);
    tw_put_bits(&out, tw_low_bits(index, INDEX_BITS), INDEX_BITS);

    for (uint32_t word = 0; word < layout->presence_words; word++) {
        uint32_t parts = row[TW_ROW_PRESENCE + word];
        tw_put_bits(&out, parts, presence_bits(layout, word));
        for (; parts; parts &= parts - 1) {
            const tw_part *part = &layout->parts[word * TW_WORD_PARTS + tw_lowest_bit(parts)];
            const tw_lane *lane = &layout->lanes[part->first_lane], *end = lane + part->lane_count;
            for (; lane < end; lane++) tw_put_bits(&out, *value++, lane->bits);
        }
    }
    *writer = out;
}

uint32_t plain_read(tw_bit_reader *reader, const tw_layout *layout, uint32_t *index,
                    uint32_t *row) {
    tw_bit_reader in = *reader;
    uint32_t *value = row + tw_row_first_lane(layout);
    *index = tw_take_bits(&in, INDEX_BITS);

    for (uint32_t word = 0; word < layout->presence_words; word++) {
        uint32_t parts = row[TW_ROW_PRESENCE + word] =
            tw_take_bits(&in, presence_bits(layout, word));
        for (; parts; parts &= parts - 1) {
            const tw_part *part = &layout->parts[word * TW_WORD_PARTS + tw_lowest_bit(parts)];
            const tw_lane *lane = &layout->lanes[part->first_lane], *end = lane + part->lane_count;
            for (; lane < end; lane++, value++) {
                *value = tw_take_bits(&in, lane->bits);
                in.invalid |= *value > lane->max;
            }
        }
    }
    *reader = in;
    return (uint32_t)(value - row);
}
