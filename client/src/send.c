/* What a client sends: input packets, that it is ready, and the game's messages. */
#include "client_state.h"

/* Keeps a client that updates very often within a server's limit on messages. */
#define LEAST_PACKET_GAP_NS (2 * TW_MILLISECOND)

/* An ack waits to share a datagram with an input, but no longer than this. */
enum { MAX_UNACKED_TICKS = 2 };

/* The rate leaves the game most of a server's default limit on messages. */
enum { MAX_HELD_BYTES = 1 << 20, RESENDS_PER_SECOND = 200 };

static bool input_packet_is_due(const tw_client *client, bool sends_inputs) {
    bool has_input = client->inputs.has_unsent;
    uint64_t waited_ns = client->now_ns - client->input_packet_ns;
    if (!(client->input_packet_due || has_input) || waited_ns < LEAST_PACKET_GAP_NS) return false;
    if (client->send_rate >= client->tick_rate)
        return !sends_inputs || has_input || client->unacked_ticks >= MAX_UNACKED_TICKS;

    /* At a lower send rate each snapshot is answered, which staggers the clients as the server does
     * and delays no ack. Inputs wait for a snapshot until it is overdue. */
    uint64_t interval_ns = TW_SECOND / TW_MAX(client->send_rate, 1);
    return waited_ns >= (client->unacked_ticks ? interval_ns / 2 : interval_ns + interval_ns / 2);
}

void tw_client_send_input_packet(tw_client *client, bool sends_inputs) {
    if (!input_packet_is_due(client, sends_inputs)) return;

    uint8_t ack[TW_INPUT_PACKET_MAX_ACK_BYTES];
    size_t ack_size = tw_receiver_write_ack(client->receiver, ack, sizeof ack);
    uint64_t received = tw_connection_get_stats(client->connection).traffic.bytes_received;
    tw_input_packet_writer packet;
    tw_input_packet_begin(&packet, ack, ack_size, received);
    tw_inputs_write(&client->inputs, client->epoch, &packet);

    size_t size = tw_input_packet_finish(&packet);
    tw_connection_send_datagram(client->connection, TW_DATAGRAM_INPUT, packet.bytes, size);
    client->input_packet_due = false;
    client->unacked_ticks = 0;
    client->input_packet_ns = client->now_ns;
}

static tw_buffer *begin_message(tw_client *client, tw_message_kind kind) {
    tw_buffer_clear(&client->message);
    tw_put_uint(&client->message, kind, 1);
    return &client->message;
}

void tw_client_ready(tw_client *client) {
    if (client->state != TW_CLIENT_LOADING || !client->has_level) return;

    tw_buffer *message = begin_message(client, TW_MESSAGE_READY);
    tw_put_varint(message, client->epoch);
    tw_put_varint(message, client->stream.lost);
    if (client->codec.shares_prediction) tw_put_uint(message, client->predictor.world != NULL, 1);
    if (message->failed) {
        tw_client_close(client, TW_REASON_MEMORY, NULL);
        return;
    }
    tw_connection_send_message(client->connection, message->data, message->size);
    client->state = TW_CLIENT_PLAYING;
    /* The server has passed over whatever came while it took the client to be loading. */
    tw_stream_restart(&client->stream, client->connection);
}

void tw_client_update_stream(tw_client *client) {
    if (client->state != TW_CLIENT_PLAYING) return;
    tw_stream_trim(&client->stream, client->connection);
    while (tw_stream_has_unsent(&client->stream) &&
           tw_rate_limiter_take(&client->resend_rate, client->now_ns, 1, RESENDS_PER_SECOND))
        tw_stream_send(&client->stream, client->connection, 1);
}

tw_result tw_client_send(tw_client *client, tw_type_id event, const void *value, tw_error *err) {
    if (client->state != TW_CLIENT_PLAYING || client->leaving)
        return tw_fail(err, TW_ERR_CLOSED, "the client is not playing");
    const tw_part *part = tw_layout_part(client->layout, event);
    if (!part || part->type->role != TW_ROLE_EVENT || !(part->flags & TW_FROM_CLIENT))
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is not an event that is marked from_client",
                       part ? part->type->name : "that type");

    tw_buffer *message = begin_message(client, TW_MESSAGE_EVENTS);
    tw_wire_event wire = {.part = part, .value = value ? value : part->type->defaults};
    tw_batch_head_write(message, (tw_batch_head){.epoch = client->epoch});
    tw_wire_event_write(&client->codec, message, &wire, NULL);
    if (message->failed) return tw_no_memory(err);

    /* A datagram has its kind in its seal, and so leaves out the message's first byte. */
    tw_connection *connection = client->connection;
    if (part->flags & TW_UNRELIABLE &&
        message->size <= tw_connection_get_info(connection)->max_datagram) {
        tw_connection_send_datagram(connection, TW_DATAGRAM_EVENTS, message->data + 1,
                                    message->size - 1);
        return TW_OK;
    }

    tw_reason refusal =
        tw_stream_add(&client->stream, message->data, message->size, MAX_HELD_BYTES);
    if (refusal == TW_REASON_MEMORY) return tw_no_memory(err);
    if (refusal) return tw_fail(err, TW_ERR_LIMIT, "too many messages are waiting to be sent");
    /* This one, or the oldest of a backlog, which thus never grows. */
    tw_stream_send(&client->stream, connection, 1);
    return TW_OK;
}
