/* One lane of an input, as a delta against the same lane of another. */
#ifndef TW_MESSAGES_LANES_H
#define TW_MESSAGES_LANES_H

#include "proto/messages.h"

void tw_input_lane_write(tw_bit_writer *bits, const tw_input_lane *lane, uint32_t value,
                         uint32_t other);
/* Marks the reader for a value above the lane's range. */
uint32_t tw_input_lane_read(tw_bit_reader *bits, const tw_input_lane *lane, uint32_t other);

#endif
