/* Input packets, and the presses in an input.
 *
 * A packet repeats every input that is not acknowledged, so each is written as a delta from the one
 * after it. The newest comes first, and a server stops reading at those that it has. */
#include "messages/lanes.h"

#include "base/memory.h"

enum {
    EPOCH_BITS = 8,
    TICK_BITS = 16,
    RECEIVED_BITS = 16,
    /* A lane that is wider than this can be written as a small step from its newer value. */
    STEP_BITS = 7,
    STEP_BIAS = 1 << (STEP_BITS - 1)
};

void tw_input_packet_begin(tw_input_packet_writer *writer, const uint8_t *ack, size_t ack_size,
                           uint64_t received) {
    writer->bits = (tw_bit_writer){.data = writer->bytes, .capacity = TW_INPUT_PACKET_MAX_BYTES};
    writer->newer = NULL;

    tw_put_bits(&writer->bits, ack_size, 8);
    for (size_t i = 0; i < ack_size; i++) tw_put_bits(&writer->bits, ack[i], 8);
    if (ack_size)
        tw_put_bits(&writer->bits, tw_low_bits(received / TW_RECEIVED_UNIT, RECEIVED_BITS),
                    RECEIVED_BITS);
}

void tw_input_lane_write(tw_bit_writer *bits, const tw_input_lane *lane, uint32_t value,
                         uint32_t other) {
    tw_put_bits(bits, value != other, 1);
    if (value == other) return;

    uint32_t step = value - other + STEP_BIAS;
    bool small = lane->bits > STEP_BITS && step >> STEP_BITS == 0;
    if (lane->bits > STEP_BITS) tw_put_bits(bits, small, 1);
    tw_put_bits(bits, small ? step : value, small ? STEP_BITS : lane->bits);
}

uint32_t tw_input_lane_read(tw_bit_reader *bits, const tw_input_lane *lane, uint32_t other) {
    if (!tw_take_bits(bits, 1)) return other;

    bool small = lane->bits > STEP_BITS && tw_take_bits(bits, 1);
    uint32_t value =
        small ? other + tw_take_bits(bits, STEP_BITS) - STEP_BIAS : tw_take_bits(bits, lane->bits);
    if (value > lane->max) bits->invalid = true;
    return value;
}

bool tw_input_packet_add(tw_input_packet_writer *writer, const tw_message_codec *codec,
                         uint32_t epoch, tw_tick tick, const uint32_t *input) {
    tw_bit_writer bits = writer->bits;
    if (!writer->newer) {
        tw_put_bits(&bits, tw_low_bits(epoch, EPOCH_BITS), EPOCH_BITS);
        tw_put_bits(&bits, tw_low_bits(tick, TICK_BITS), TICK_BITS);
    }

    const uint32_t *newer = writer->newer ? writer->newer : codec->input_defaults;
    tw_put_bits(&bits, 1, 1);
    for (uint32_t i = 0; i < codec->input_lane_count; i++)
        tw_input_lane_write(&bits, &codec->input_lanes[i], input[i], newer[i]);
    if (bits.at > bits.capacity * 8) return false;

    writer->bits = bits;
    writer->newer = input;
    return true;
}

size_t tw_input_packet_finish(tw_input_packet_writer *writer) {
    return tw_bits_finish(&writer->bits);
}

void tw_input_packet_open(tw_input_packet_reader *reader, const uint8_t *bytes, size_t size,
                          uint32_t epoch, tw_tick now) {
    tw_cursor in = {.data = bytes, .size = size};
    reader->ack_size = (size_t)tw_take_uint(&in, 1);
    reader->ack = tw_take_bytes(&in, reader->ack_size);
    reader->received = reader->ack_size ? (uint16_t)tw_take_uint(&in, RECEIVED_BITS / 8) : 0;
    reader->started = false;
    reader->bits = (tw_bit_reader){.data = bytes, .size = size, .at = size * 8};
    if (in.failed) reader->ack_size = 0;

    if (!in.failed && in.at < size) {
        bool present_epoch = tw_take_uint(&in, EPOCH_BITS / 8) == tw_low_bits(epoch, EPOCH_BITS);
        uint64_t half = UINT64_C(1) << (TICK_BITS - 1);
        tw_tick earliest = now > half ? now - half : 0;
        reader->tick =
            earliest + tw_low_bits(tw_take_uint(&in, TICK_BITS / 8) - earliest, TICK_BITS);
        if (present_epoch) reader->bits.at = in.at * 8;
    }
    reader->bits.invalid = in.failed;
}

bool tw_input_packet_next(tw_input_packet_reader *reader, const tw_message_codec *codec) {
    /* The padding, like the end, reads as "no more". */
    if (tw_bits_failed(&reader->bits) || !(tw_peek_bits(&reader->bits) & 1)) return false;
    reader->bits.at++;

    const uint32_t *newer = reader->started ? reader->input : codec->input_defaults;
    for (uint32_t i = 0; i < codec->input_lane_count; i++)
        reader->input[i] = tw_input_lane_read(&reader->bits, &codec->input_lanes[i], newer[i]);

    if (reader->started && reader->tick-- == 0) reader->bits.invalid = true;
    reader->started = true;
    return !tw_bits_failed(&reader->bits);
}

static bool is_press(const tw_message_codec *codec, const uint32_t *input, uint32_t lane) {
    return codec->input_lanes[lane].momentary && input[lane] != codec->input_defaults[lane];
}

bool tw_input_has_press(const tw_message_codec *codec, const uint32_t *input) {
    for (uint32_t i = 0; i < codec->input_lane_count; i++)
        if (is_press(codec, input, i)) return true;
    return false;
}

void tw_input_clear_presses(const tw_message_codec *codec, uint32_t *input) {
    for (uint32_t i = 0; i < codec->input_lane_count; i++)
        if (codec->input_lanes[i].momentary) input[i] = codec->input_defaults[i];
}

bool tw_input_take_presses(const tw_message_codec *codec, uint32_t *to, const uint32_t *from) {
    for (uint32_t i = 0; i < codec->input_lane_count; i++)
        if (is_press(codec, from, i) && is_press(codec, to, i)) return false;

    for (uint32_t i = 0; i < codec->input_lane_count; i++)
        if (is_press(codec, from, i)) to[i] = from[i];
    return true;
}

bool tw_input_take_late(const tw_message_codec *codec, uint32_t *to, const uint32_t *from,
                        uint64_t ticks_late) {
    if (tw_input_has_press(codec, to)) return tw_input_take_presses(codec, to, from);

    memcpy(to, from, codec->input_lane_count * sizeof *to);
    for (uint32_t i = 0; i < TW_INPUT_DELAY_LANES; i++) {
        uint32_t most = codec->input_lanes[i].max;
        to[i] = (uint32_t)TW_MIN(to[i] + TW_MIN(ticks_late, most) * TW_DELAY_STEPS_PER_TICK, most);
    }
    return true;
}
