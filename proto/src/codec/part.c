/* One part as plain bits, with no codebook. */
#include "proto/delta.h"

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
