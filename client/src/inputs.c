/* Inputs on their way out. The game's latest input is stamped with each tick that the clock says is
 * due, and every report repeats those that the server has not acknowledged. */
#include "client_state.h"

/* Keeps a client that updates very often within a server's limit on messages. */
#define LEAST_REPORT_GAP_NS (2 * TW_MILLISECOND)

/* An acknowledgement waits to share a datagram with an input, but no longer than this. */
enum { MAX_UNREPORTED_TICKS = 2 };

static size_t input_size(const tw_client *client) {
    return client->codec.input_lane_count * sizeof(uint32_t);
}

static uint32_t *slot_of(const tw_client *client, tw_tick tick) {
    return client->inputs.lanes + tick % client->ring_ticks * client->codec.input_lane_count;
}

const uint32_t *tw_inputs_at(const tw_client *client, tw_tick tick) {
    const tw_input_history *inputs = &client->inputs;
    bool held = inputs->newest != 0 && tick >= inputs->oldest && tick <= inputs->newest &&
                inputs->newest - tick < client->ring_ticks;
    return held ? slot_of(client, tick) : NULL;
}

bool tw_inputs_init(tw_client *client) {
    tw_input_history *inputs = &client->inputs;
    inputs->lanes = tw_alloc(&client->allocator, client->ring_ticks, input_size(client));
    inputs->sent_at = tw_alloc(&client->allocator, client->ring_ticks, sizeof(double));
    return inputs->lanes && inputs->sent_at;
}

void tw_inputs_free(tw_client *client) {
    tw_free(&client->allocator, client->inputs.lanes, client->ring_ticks, input_size(client));
    tw_free(&client->allocator, client->inputs.sent_at, client->ring_ticks, sizeof(double));
}

void tw_inputs_restart(tw_client *client) {
    tw_input_history *inputs = &client->inputs;
    inputs->oldest = inputs->newest = inputs->acknowledged = 0;
    tw_input_clear_presses(&client->codec, inputs->next);
}

tw_result tw_client_set_input(tw_client *client, tw_type_id input, const void *value) {
    const tw_message_codec *codec = &client->codec;
    for (uint32_t i = 0; i < codec->input_part_count; i++) {
        const tw_input_part *at = &codec->input_parts[i];
        if (at->part->id != input) continue;

        uint32_t before[TW_MAX_INPUT_LANES];
        memcpy(before, client->inputs.next, input_size(client));
        tw_part_pack(client->layout, at->part, value ? value : at->part->type->defaults,
                     client->inputs.next + at->first_lane, NULL);
        for (uint32_t lane = 0; lane < codec->input_lane_count; lane++)
            if (codec->input_lanes[lane].momentary &&
                client->inputs.next[lane] == codec->input_defaults[lane])
                client->inputs.next[lane] = before[lane];

        client->inputs.is_set = true;
        return TW_OK;
    }
    return TW_ERR_ARGUMENT;
}

void tw_inputs_hear_lead(tw_client *client, tw_tick tick, uint8_t lead) {
    tw_input_history *inputs = &client->inputs;
    int32_t ticks = lead - TW_LEAD_ZERO;
    client->stats.input_lead = ticks;

    tw_tick arrived = tick + (tw_tick)(int64_t)ticks;
    if (!tw_inputs_at(client, arrived)) return;
    if (ticks > -TW_MAX_INPUT_LEAD) inputs->acknowledged = TW_MAX(inputs->acknowledged, arrived);
    tw_clock_hear_input(&client->clock, tick, arrived,
                        inputs->sent_at[arrived % client->ring_ticks]);
}

static void stamp_input(tw_client *client, tw_tick tick, tw_instant seen) {
    tw_input_history *inputs = &client->inputs;
    double delay = tick > seen.tick ? (double)(tick - seen.tick) - seen.fraction : 0;
    inputs->next[TW_INPUT_SHOWN_DELAY] = (uint32_t)fmin(
        delay * TW_DELAY_STEPS_PER_TICK, client->codec.input_lanes[TW_INPUT_SHOWN_DELAY].max);
    memcpy(slot_of(client, tick), inputs->next, input_size(client));
    tw_input_clear_presses(&client->codec, inputs->next);

    inputs->sent_at[tick % client->ring_ticks] = client->clock.now;
    inputs->newest = tick;
    client->stats.inputs_sent++;
    inputs->has_unsent = client->has_unreported = true;
}

static bool has_unacknowledged_press(const tw_client *client) {
    const uint32_t *input;
    for (tw_tick tick = client->inputs.newest;
         tick > client->inputs.acknowledged && (input = tw_inputs_at(client, tick)); tick--)
        if (tw_input_has_press(&client->codec, input)) return true;
    return false;
}

/* Repeats the newest input, without its presses, up to `last`. */
static void pad_inputs(tw_client *client, tw_tick last) {
    tw_input_history *inputs = &client->inputs;
    for (; inputs->newest < last; inputs->newest++) {
        uint32_t *copy = slot_of(client, inputs->newest + 1);
        memcpy(copy, slot_of(client, inputs->newest), input_size(client));
        tw_input_clear_presses(&client->codec, copy);
        inputs->sent_at[(inputs->newest + 1) % client->ring_ticks] = client->clock.now;
    }
}

static void stamp_inputs(tw_client *client, tw_tick due, tw_instant seen) {
    tw_input_history *inputs = &client->inputs;

    /* At first, and after a stall or a skip, the server is past the ticks that were left out. A
     * report has no gaps, so they are filled in for the sake of a press that it must repeat. */
    if (due > inputs->newest && (inputs->newest == 0 || inputs->newest < client->clock.newest)) {
        tw_tick first = inputs->newest == 0 ? due : TW_MIN(client->clock.newest + 1, due);
        if (due - inputs->newest < client->ring_ticks && has_unacknowledged_press(client)) {
            pad_inputs(client, first - 1);
        } else {
            inputs->oldest = first;
            inputs->newest = inputs->acknowledged = first - 1;
        }
    }

    while (inputs->newest < due) stamp_input(client, inputs->newest + 1, seen);
}

static void send_report(tw_client *client) {
    uint8_t ack[TW_INPUT_PACKET_MAX_ACK_BYTES];
    tw_input_packet_writer report;
    tw_input_packet_begin(&report, ack, tw_receiver_write_ack(client->receiver, ack, sizeof ack));

    const tw_input_history *inputs = &client->inputs;
    for (tw_tick tick = inputs->newest; tick > inputs->acknowledged; tick--) {
        const uint32_t *input = tw_inputs_at(client, tick);
        if (!input || !tw_input_packet_add(&report, &client->codec, client->epoch, tick, input))
            break;
    }

    size_t size = tw_input_packet_finish(&report);
    tw_connection_send_datagram(client->connection, TW_DATAGRAM_INPUT, report.bytes, size);
    client->inputs.has_unsent = client->has_unreported = false;
    client->unreported_ticks = 0;
    client->reported_ns = client->now_ns;
}

void tw_inputs_send(tw_client *client, tw_tick due, tw_instant seen) {
    tw_input_history *inputs = &client->inputs;
    bool plays = inputs->is_set && !client->desc.credentials.spectator;
    if (plays) stamp_inputs(client, due, seen);

    bool can_wait = plays && !inputs->has_unsent && client->unreported_ticks < MAX_UNREPORTED_TICKS;
    bool too_soon = client->now_ns - client->reported_ns < LEAST_REPORT_GAP_NS;
    if (client->has_unreported && !can_wait && !too_soon) send_report(client);
}
