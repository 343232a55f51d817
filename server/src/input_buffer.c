#include "input_buffer.h"

#include "base/prefetch.h"

#include <tickwire/platform.h>

enum {
    MAX_LATE_TICKS = TW_INPUT_SLOTS / 2, /* ticks; and how many a press waits for room */
    /* No client's clock is further ahead of its snapshots than this, or the ticks above. */
    MAX_EARLY_SECONDS = 2,
    MAX_REPEAT_SECONDS = 1,
    INPUTS_KEPT = 2 * TW_INPUT_SLOTS + 1
};

static size_t input_size(const tw_message_codec *codec) {
    return codec->input_lane_count * sizeof(uint32_t);
}

static uint32_t *slot_lanes(const tw_input_buffer *buffer, const tw_message_codec *codec,
                            size_t slot) {
    return buffer->lanes + slot * codec->input_lane_count;
}

static uint32_t *press_lanes(const tw_input_buffer *buffer, const tw_message_codec *codec,
                             size_t place) {
    return buffer->presses + place * codec->input_lane_count;
}

bool tw_input_buffer_init(tw_input_buffer *buffer, const tw_message_codec *codec,
                          uint32_t tick_rate) {
    *buffer = (tw_input_buffer){.tick_rate = tick_rate};
    buffer->lanes = tw_alloc(&codec->layout->allocator, INPUTS_KEPT, input_size(codec));
    if (!buffer->lanes) return false;

    buffer->held = slot_lanes(buffer, codec, TW_INPUT_SLOTS);
    buffer->presses = slot_lanes(buffer, codec, TW_INPUT_SLOTS + 1);
    return true;
}

void tw_input_buffer_free(tw_input_buffer *buffer, const tw_message_codec *codec) {
    tw_free(&codec->layout->allocator, buffer->lanes, INPUTS_KEPT, input_size(codec));
}

void tw_input_buffer_clear(tw_input_buffer *buffer) {
    *buffer = (tw_input_buffer){
        .lanes = buffer->lanes,
        .held = buffer->held,
        .presses = buffer->presses,
        .tick_rate = buffer->tick_rate,
        .missing = buffer->missing,
        .late = buffer->late,
    };
}

void tw_input_buffer_prefetch(const tw_input_buffer *buffer, const tw_message_codec *codec,
                              tw_tick tick) {
    size_t slot = tick % TW_INPUT_SLOTS;
    tw_prefetch(&buffer->ticks[slot], 1);
    tw_prefetch(slot_lanes(buffer, codec, slot), 2 * TW_CACHE_LINE);
    tw_prefetch(buffer->held, 1);
}

/* Holds a slot's input, if its tick has come by `tick` and it is newer than the one held. */
static void hold(tw_input_buffer *buffer, const tw_message_codec *codec, size_t slot,
                 tw_tick tick) {
    if (buffer->ticks[slot] > tick || buffer->ticks[slot] <= buffer->held_tick) return;
    memcpy(buffer->held, slot_lanes(buffer, codec, slot), input_size(codec));
    buffer->held_tick = buffer->ticks[slot];
    buffer->held_is_fresh = true;
}

static void move_press(tw_input_buffer *buffer, const tw_message_codec *codec, size_t to,
                       size_t from) {
    memmove(press_lanes(buffer, codec, to), press_lanes(buffer, codec, from), input_size(codec));
    buffer->press_ticks[to] = buffer->press_ticks[from];
    buffer->press_waits[to] = buffer->press_waits[from];
}

static void queue_presses(tw_input_buffer *buffer, const tw_message_codec *codec, tw_tick tick,
                          const uint32_t *input) {
    if (!tw_input_has_press(codec, input)) return;
    if (buffer->press_count == TW_INPUT_SLOTS) { /* the oldest makes way */
        buffer->press_count--;
        for (size_t i = 0; i < buffer->press_count; i++) move_press(buffer, codec, i, i + 1);
    }

    size_t place = buffer->press_count++;
    for (; place > 0 && buffer->press_ticks[place - 1] > tick; place--)
        move_press(buffer, codec, place, place - 1);
    memcpy(press_lanes(buffer, codec, place), input, input_size(codec));
    buffer->press_ticks[place] = tick;
    buffer->press_waits[place] = 0;
}

void tw_input_buffer_fill(tw_input_buffer *buffer, const tw_message_codec *codec,
                          tw_input_packet_reader *packet, tw_tick next_tick) {
    uint32_t max_early = TW_MAX(MAX_EARLY_SECONDS * buffer->tick_rate, MAX_LATE_TICKS);
    for (bool first = true; tw_input_packet_next(packet, codec); first = false) {
        tw_tick tick = packet->tick;
        /* A client takes a press that is not acknowledged by its tick to be late, so a packet that
         * was overtaken must not hide one that is held. */
        bool is_held = buffer->ticks[buffer->newest % TW_INPUT_SLOTS] == buffer->newest;
        if (first && (tick > buffer->newest || (buffer->newest_acked && !is_held))) {
            buffer->newest = tick;
            buffer->newest_acked = false;
        }

        /* The input packet that brought an input also brought those before it. */
        size_t slot = tick % TW_INPUT_SLOTS;
        if (buffer->ticks[slot] >= tick) return;

        /* A skip makes inputs late by any amount, until their client has learned of it. */
        bool late = tick < next_tick;
        if (late && next_tick - tick > MAX_LATE_TICKS && !buffer->recent_skip) return;
        if (!late && tick - next_tick >= max_early) continue;

        buffer->ticks[slot] = tick;
        memcpy(slot_lanes(buffer, codec, slot), packet->input, input_size(codec));
        tw_input_clear_presses(codec, slot_lanes(buffer, codec, slot));
        queue_presses(buffer, codec, tick, packet->input);
        buffer->late += late;
        if (late) hold(buffer, codec, slot, tick);
    }
}

/* Moves the tick's own presses into the input, and then earlier ones, oldest first, as far as their
 * lanes are free. With no input, they are dropped. */
static void give_presses(tw_input_buffer *buffer, const tw_message_codec *codec, tw_tick tick,
                         uint32_t *input) {
    for (size_t i = 0; input && i < buffer->press_count; i++)
        if (buffer->press_ticks[i] == tick)
            tw_input_take_presses(codec, input, press_lanes(buffer, codec, i));

    uint32_t kept = 0;
    for (size_t i = 0; i < buffer->press_count; i++) {
        bool spent = buffer->press_ticks[i] <= tick &&
                     (!input || buffer->press_ticks[i] == tick ||
                      tw_input_take_late(codec, input, press_lanes(buffer, codec, i),
                                         tick - buffer->press_ticks[i]) ||
                      ++buffer->press_waits[i] == MAX_LATE_TICKS);
        if (!spent) move_press(buffer, codec, kept++, i);
    }
    buffer->press_count = kept;
}

/* Both ticks and time must pass: ticks may skip, and a server may stall. */
static bool held_is_stale(const tw_input_buffer *buffer, tw_tick tick, uint64_t now_ns) {
    return tick - buffer->held_since > (tw_tick)MAX_REPEAT_SECONDS * buffer->tick_rate &&
           now_ns - buffer->held_since_ns > MAX_REPEAT_SECONDS * TW_SECOND;
}

bool tw_input_buffer_take(tw_input_buffer *buffer, const tw_message_codec *codec, tw_tick tick,
                          uint64_t now_ns, uint32_t *input) {
    bool skipped = buffer->taken_tick != 0 && tick > buffer->taken_tick + 1;
    buffer->recent_skip =
        skipped ? MAX_LATE_TICKS : buffer->recent_skip - (buffer->recent_skip > 0);

    hold(buffer, codec, tick % TW_INPUT_SLOTS, tick);
    if (tick != buffer->taken_tick + 1)
        for (size_t slot = 0; slot < TW_INPUT_SLOTS && buffer->held_tick < tick; slot++)
            hold(buffer, codec, slot, tick);
    buffer->taken_tick = tick;

    bool on_time = buffer->held_is_fresh && buffer->held_tick == tick;
    if (buffer->held_is_fresh) {
        buffer->held_since = tick;
        buffer->held_since_ns = now_ns;
        buffer->held_is_fresh = false;
    }

    bool has_input = buffer->held_tick != 0 && !held_is_stale(buffer, tick, now_ns);
    if (has_input) memcpy(input, buffer->held, input_size(codec));
    buffer->missing += has_input && !on_time;
    give_presses(buffer, codec, tick, has_input ? input : NULL);
    return has_input;
}

bool tw_input_buffer_peek(const tw_input_buffer *buffer, const tw_message_codec *codec,
                          tw_tick tick, uint32_t *input) {
    size_t slot = tick % TW_INPUT_SLOTS;
    if (buffer->ticks[slot] != tick) return false;

    memcpy(input, slot_lanes(buffer, codec, slot), input_size(codec));
    for (size_t i = 0; i < buffer->press_count; i++)
        if (buffer->press_ticks[i] == tick)
            tw_input_take_presses(codec, input, press_lanes(buffer, codec, i));
    return true;
}

bool tw_input_buffer_write_ack(tw_input_buffer *buffer, tw_tick snapshot_tick, uint8_t *input_ack) {
    tw_tick newest = buffer->newest;
    if (newest == 0) return false;

    buffer->newest_acked = true;
    *input_ack = (uint8_t)(newest < snapshot_tick
                               ? TW_LEAD_ZERO - TW_MIN(snapshot_tick - newest, TW_MAX_INPUT_LEAD)
                               : TW_LEAD_ZERO + TW_MIN(newest - snapshot_tick, TW_MAX_INPUT_LEAD));
    return true;
}
