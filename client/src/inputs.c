/* Inputs on their way out. The game's latest input is stamped with each tick that the clock says is
 * due, and every report repeats those that the server has not acknowledged. */
#include "client_state.h"

/* Keeps a client that updates very often within a server's limit on messages. */
#define LEAST_REPORT_GAP_NS (2 * TW_MILLISECOND)

enum {
    MAX_REPEATS = TW_SENT_INPUTS / 2,
    /* An acknowledgement waits to share a datagram with an input, but no longer than this. */
    MAX_UNREPORTED_TICKS = 2
};

static size_t input_size(const tw_client *client) {
    return client->codec.input_lane_count * sizeof(uint32_t);
}

static uint32_t *input_of(const tw_client *client, tw_tick tick) {
    return client->inputs.lanes + tick % TW_SENT_INPUTS * client->codec.input_lane_count;
}

bool tw_inputs_init(tw_client *client) {
    memcpy(client->inputs.next, client->codec.input_defaults, input_size(client));
    client->inputs.lanes = tw_alloc(&client->allocator, TW_SENT_INPUTS, input_size(client));
    return client->inputs.lanes != NULL;
}

void tw_inputs_free(tw_client *client) {
    tw_free(&client->allocator, client->inputs.lanes, TW_SENT_INPUTS, input_size(client));
}

void tw_inputs_restart(tw_client *client) {
    tw_input_history *inputs = &client->inputs;
    inputs->oldest = inputs->newest = inputs->acknowledged = 0;
    tw_input_clear_presses(&client->codec, inputs->next);
    client->clock = (tw_clock){.tick_rate = client->tick_rate};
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
    int32_t ticks = lead - TW_LEAD_ZERO;
    client->stats.input_lead = ticks;

    tw_tick arrived = tick + (tw_tick)(int64_t)ticks;
    if (ticks > -TW_MAX_INPUT_LEAD && arrived <= client->inputs.newest)
        client->inputs.acknowledged = TW_MAX(client->inputs.acknowledged, arrived);
}

static void stamp_input(tw_client *client, tw_tick tick) {
    tw_input_history *inputs = &client->inputs;
    tw_tick shown_delay = (tick - client->clock.snapshot_tick) * TW_DELAY_STEPS_PER_TICK;
    inputs->next[TW_INPUT_SHOWN_DELAY] =
        (uint32_t)TW_MIN(shown_delay, client->codec.input_lanes[TW_INPUT_SHOWN_DELAY].max);
    memcpy(input_of(client, tick), inputs->next, input_size(client));
    tw_input_clear_presses(&client->codec, inputs->next);

    inputs->newest = tick;
    client->stats.inputs_sent++;
    client->has_unreported = true;
}

/* Returns whether there were any. */
static bool stamp_due_inputs(tw_client *client) {
    tw_input_history *inputs = &client->inputs;
    tw_connection_stats link = tw_connection_get_stats(client->connection);
    tw_tick due =
        tw_clock_advance(&client->clock, client->now_ns, link.round_trip_ns, link.jitter_ns);

    if (inputs->newest == 0 || due > inputs->newest + MAX_REPEATS ||
        due + MAX_REPEATS < inputs->newest) {
        inputs->oldest = due;
        inputs->newest = inputs->acknowledged = due - 1;
    }

    bool any = inputs->newest < due;
    while (inputs->newest < due) stamp_input(client, inputs->newest + 1);
    return any;
}

static void send_report(tw_client *client) {
    uint8_t ack[TW_REPORT_MAX_ACK_BYTES];
    tw_report_writer report;
    tw_report_begin(&report, ack, tw_receiver_write_ack(client->receiver, ack, sizeof ack));

    const tw_input_history *inputs = &client->inputs;
    for (tw_tick tick = inputs->newest; tick > inputs->acknowledged; tick--)
        if (inputs->newest - tick == MAX_REPEATS ||
            !tw_report_add(&report, &client->codec, client->epoch, tick, input_of(client, tick)))
            break;

    size_t size = tw_report_finish(&report);
    tw_connection_send_datagram(client->connection, TW_DATAGRAM_REPORT, report.bytes, size);
    client->has_unreported = false;
    client->unreported_ticks = 0;
    client->reported_ns = client->now_ns;
}

void tw_inputs_send(tw_client *client) {
    if (!client->clock.running || client->now_ns - client->reported_ns < LEAST_REPORT_GAP_NS)
        return;

    bool plays = client->inputs.is_set && !client->desc.credentials.spectator;
    bool stamped = plays && stamp_due_inputs(client);
    bool can_wait = plays && !stamped && client->unreported_ticks < MAX_UNREPORTED_TICKS;
    if (client->has_unreported && !can_wait) send_report(client);
}
