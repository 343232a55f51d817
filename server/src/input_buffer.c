#include "input_buffer.h"

#include "proto/steady.h"

/* Inputs are kept from this many ticks before the next one to just short of as many after. */
enum { REACH = TW_INPUT_SLOTS / 2 };

static size_t input_size(const tw_message_codec *codec) {
    return codec->input_lane_count * sizeof(uint32_t);
}

static uint32_t *slot_lanes(const tw_input_buffer *buffer, const tw_message_codec *codec,
                            size_t slot) {
    return buffer->lanes + slot * codec->input_lane_count;
}

bool tw_input_buffer_init(tw_input_buffer *buffer, const tw_message_codec *codec) {
    *buffer = (tw_input_buffer){0};
    buffer->lanes = tw_alloc(&codec->layout->allocator, TW_INPUT_SLOTS + 1, input_size(codec));
    if (!buffer->lanes) return false;

    buffer->held = slot_lanes(buffer, codec, TW_INPUT_SLOTS);
    return true;
}

void tw_input_buffer_free(tw_input_buffer *buffer, const tw_message_codec *codec) {
    tw_free(&codec->layout->allocator, buffer->lanes, TW_INPUT_SLOTS + 1, input_size(codec));
}

void tw_input_buffer_clear(tw_input_buffer *buffer) {
    *buffer = (tw_input_buffer){
        .lanes = buffer->lanes,
        .held = buffer->held,
        .missing = buffer->missing,
        .late = buffer->late,
    };
}

void tw_input_buffer_prefetch(const tw_input_buffer *buffer, const tw_message_codec *codec,
                              tw_tick tick) {
    size_t slot = tick % TW_INPUT_SLOTS;
    tw_prefetch(&buffer->ticks[slot], 1);
    tw_prefetch(&buffer->owed[slot], 1);
    tw_prefetch(slot_lanes(buffer, codec, slot), 2 * TW_CACHE_LINE);
    tw_prefetch(buffer->held, 1);
}

static void hold(tw_input_buffer *buffer, const tw_message_codec *codec, tw_tick tick,
                 const uint32_t *input) {
    memcpy(buffer->held, input, input_size(codec));
    tw_input_clear_presses(codec, buffer->held);
    buffer->held_tick = tick;
}

static void set_owed(tw_input_buffer *buffer, size_t slot, bool owed) {
    buffer->owed_count = buffer->owed_count - buffer->owed[slot] + owed;
    buffer->owed[slot] = owed;
}

void tw_input_buffer_fill(tw_input_buffer *buffer, const tw_message_codec *codec,
                          tw_report_reader *report, tw_tick next_tick) {
    for (bool first = true; tw_report_next(report, codec); first = false) {
        tw_tick tick = report->tick;
        if (first && (buffer->newest_told || tick > buffer->newest)) {
            buffer->newest = tick;
            buffer->newest_told = false;
        }

        /* The report that brought an input also brought those before it. */
        size_t slot = tick % TW_INPUT_SLOTS;
        if (tick == 0 || buffer->ticks[slot] == tick || tick + REACH < next_tick) return;
        if (tick >= next_tick + REACH) continue;

        bool late = tick < next_tick;
        buffer->ticks[slot] = tick;
        memcpy(slot_lanes(buffer, codec, slot), report->input, input_size(codec));
        set_owed(buffer, slot, late && tw_input_has_press(codec, report->input));
        buffer->late += late;
        if (late && tick > buffer->held_tick) hold(buffer, codec, tick, report->input);
    }
}

/* Moves late presses into the input, oldest first, as far as their lanes are free. */
static void pay_owed_presses(tw_input_buffer *buffer, const tw_message_codec *codec, tw_tick tick,
                             uint32_t *input) {
    for (size_t i = 0; i < TW_INPUT_SLOTS && buffer->owed_count > 0; i++) {
        size_t slot = (tick + i) % TW_INPUT_SLOTS;
        if (!buffer->owed[slot]) continue;

        bool expired = buffer->ticks[slot] + REACH < tick;
        if (expired || tw_input_take_presses(codec, input, slot_lanes(buffer, codec, slot)))
            set_owed(buffer, slot, false);
    }
}

bool tw_input_buffer_take(tw_input_buffer *buffer, const tw_message_codec *codec, tw_tick tick,
                          uint32_t patience, uint32_t *input) {
    size_t slot = tick % TW_INPUT_SLOTS;
    if (buffer->ticks[slot] == tick && tick > buffer->held_tick) {
        memcpy(input, slot_lanes(buffer, codec, slot), input_size(codec));
        hold(buffer, codec, tick, input);
    } else if (buffer->held_tick != 0 && tick <= buffer->held_tick + patience) {
        memcpy(input, buffer->held, input_size(codec));
        buffer->missing++;
    } else {
        return false;
    }

    pay_owed_presses(buffer, codec, tick, input);
    return true;
}

bool tw_input_buffer_tell(tw_input_buffer *buffer, tw_tick snapshot_tick, uint8_t *lead) {
    tw_tick newest = buffer->newest;
    if (newest == 0) return false;

    buffer->newest_told = true;
    *lead = (uint8_t)(newest < snapshot_tick
                          ? TW_LEAD_ZERO - TW_MIN(snapshot_tick - newest, TW_MAX_INPUT_LEAD)
                          : TW_LEAD_ZERO + TW_MIN(newest - snapshot_tick, TW_MAX_INPUT_LEAD));
    return true;
}
