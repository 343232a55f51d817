#include "inputs.h"

#include "base/memory.h"

#include <math.h>

static size_t input_size(const tw_input_history *inputs) {
    return inputs->codec->input_lane_count * sizeof(uint32_t);
}

static uint32_t *slot_of(const tw_input_history *inputs, tw_tick tick) {
    return inputs->lanes + tick % inputs->ring_ticks * inputs->codec->input_lane_count;
}

const uint32_t *tw_inputs_at(const tw_input_history *inputs, tw_tick tick) {
    bool held = inputs->newest != 0 && tick >= inputs->oldest && tick <= inputs->newest &&
                inputs->newest - tick < inputs->ring_ticks;
    return held ? slot_of(inputs, tick) : NULL;
}

void tw_inputs_init(tw_input_history *inputs, const tw_message_codec *codec) {
    inputs->codec = codec;
    memcpy(inputs->next, codec->input_defaults, sizeof inputs->next);
}

bool tw_inputs_reserve(tw_input_history *inputs, uint32_t ring_ticks) {
    const tw_allocator *allocator = &inputs->codec->layout->allocator;
    inputs->ring_ticks = ring_ticks;
    inputs->lanes = tw_alloc(allocator, ring_ticks, input_size(inputs));
    inputs->sent_at = tw_alloc(allocator, ring_ticks, sizeof(double));
    return inputs->lanes && inputs->sent_at;
}

void tw_inputs_free(tw_input_history *inputs) {
    if (inputs->ring_ticks == 0) return;
    const tw_allocator *allocator = &inputs->codec->layout->allocator;
    tw_free(allocator, inputs->lanes, inputs->ring_ticks, input_size(inputs));
    tw_free(allocator, inputs->sent_at, inputs->ring_ticks, sizeof(double));
}

void tw_inputs_restart(tw_input_history *inputs) {
    inputs->oldest = inputs->newest = inputs->acknowledged = 0;
    inputs->has_click = false;
    tw_input_clear_presses(inputs->codec, inputs->next);
}

bool tw_inputs_set(tw_input_history *inputs, tw_type_id type, const void *value) {
    const tw_message_codec *codec = inputs->codec;
    for (uint32_t i = 0; codec && i < codec->input_part_count; i++) {
        const tw_input_part *at = &codec->input_parts[i];
        if (at->part->id != type) continue;

        uint32_t before[TW_MAX_INPUT_LANES];
        memcpy(before, inputs->next, input_size(inputs));
        tw_part_pack(codec->layout, at->part, value ? value : at->part->type->defaults,
                     inputs->next + at->first_lane, NULL);
        for (uint32_t lane = 0; lane < codec->input_lane_count; lane++)
            if (codec->input_lanes[lane].momentary &&
                inputs->next[lane] == codec->input_defaults[lane])
                inputs->next[lane] = before[lane];

        inputs->is_set = true;
        return true;
    }
    return false;
}

void tw_inputs_handle_ack(tw_input_history *inputs, tw_clock *clock, tw_tick tick, int32_t lead) {
    tw_tick arrived = tick + (tw_tick)(int64_t)lead;
    if (!tw_inputs_at(inputs, arrived)) return;
    if (lead > -TW_MAX_INPUT_LEAD) inputs->acked_at = tick;
    if (lead > -TW_MAX_INPUT_LEAD) inputs->acknowledged = TW_MAX(inputs->acknowledged, arrived);
    tw_clock_handle_input_ack(clock, tick, arrived, inputs->sent_at[arrived % inputs->ring_ticks]);
}

static uint32_t delay_lane(const tw_input_history *inputs, tw_instant drawn) {
    tw_tick tick = inputs->newest;
    double delay = tick > drawn.tick ? (double)(tick - drawn.tick) - drawn.fraction : 0;
    return (uint32_t)fmin(delay * TW_DELAY_STEPS_PER_TICK,
                          inputs->codec->input_lanes[TW_INPUT_SHOWN_DELAY].max);
}

static void keep_click(tw_input_history *inputs, tw_drawn_times drawn) {
    const tw_message_codec *codec = inputs->codec;
    if (!tw_input_has_press(codec, inputs->next)) return;

    if (!inputs->has_click) inputs->click_drawn = drawn;
    for (uint32_t i = 0; i < codec->input_lane_count; i++)
        if (!inputs->has_click ||
            (codec->input_lanes[i].momentary && inputs->next[i] != codec->input_defaults[i]))
            inputs->click[i] = inputs->next[i];
    inputs->has_click = true;
    tw_input_clear_presses(codec, inputs->next);
}

static void append_input(tw_input_history *inputs, double now, tw_drawn_times drawn) {
    uint32_t *input = slot_of(inputs, ++inputs->newest);
    memcpy(input, inputs->has_click ? inputs->click : inputs->next, input_size(inputs));
    if (inputs->has_click) drawn = inputs->click_drawn;
    input[TW_INPUT_SHOWN_DELAY] = delay_lane(inputs, drawn.shown);
    input[TW_INPUT_PREDICTED_DELAY] = delay_lane(inputs, drawn.predicted);

    inputs->sent_at[inputs->newest % inputs->ring_ticks] = now;
    inputs->has_click = false;
    inputs->has_unsent = true;
}

tw_tick tw_inputs_next_press(const tw_input_history *inputs, tw_tick from, tw_tick until) {
    tw_tick oldest = inputs->newest - TW_MIN(inputs->newest, inputs->ring_ticks - 1);
    for (tw_tick tick = TW_MAX(from, oldest); tick <= TW_MIN(until, inputs->newest); tick++) {
        const uint32_t *input = tw_inputs_at(inputs, tick);
        if (input && tw_input_has_press(inputs->codec, input)) return tick;
    }
    return 0;
}

/* Repeats the newest input, without its presses, up to `last`. */
static void pad_inputs(tw_input_history *inputs, double now, tw_tick last) {
    for (; inputs->newest < last; inputs->newest++) {
        uint32_t *copy = slot_of(inputs, inputs->newest + 1);
        memcpy(copy, slot_of(inputs, inputs->newest), input_size(inputs));
        tw_input_clear_presses(inputs->codec, copy);
        inputs->sent_at[(inputs->newest + 1) % inputs->ring_ticks] = now;
    }
}

uint32_t tw_inputs_advance(tw_input_history *inputs, const tw_clock *clock, tw_tick due,
                           tw_drawn_times drawn) {
    keep_click(inputs, drawn);

    /* At first, and after a stall or a skip, the server is past the ticks that were left out. A
     * packet has no gaps, so they are filled in for the sake of a press that it must repeat. */
    if (due > inputs->newest && (inputs->newest == 0 || inputs->newest < clock->newest)) {
        tw_tick first = inputs->newest == 0 ? due : TW_MIN(clock->newest + 1, due);
        if (due - inputs->newest < inputs->ring_ticks &&
            tw_inputs_next_press(inputs, inputs->acknowledged + 1, inputs->newest)) {
            pad_inputs(inputs, clock->now, first - 1);
        } else {
            inputs->oldest = first;
            inputs->newest = inputs->acknowledged = first - 1;
        }
    }

    uint32_t count = 0;
    for (; inputs->newest < due; count++) append_input(inputs, clock->now, drawn);
    return count;
}

void tw_inputs_write(tw_input_history *inputs, uint32_t epoch, tw_input_packet_writer *packet) {
    for (tw_tick tick = inputs->newest; tick > inputs->acknowledged; tick--) {
        const uint32_t *input = tw_inputs_at(inputs, tick);
        if (!input || !tw_input_packet_add(packet, inputs->codec, epoch, tick, input)) break;
    }
    inputs->has_unsent = false;
}
