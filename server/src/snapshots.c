#include "snapshots.h"

#include "packets.h"

bool tw_snapshot_scratch_init(tw_snapshot_scratch *scratch, const tw_allocator *allocator) {
    scratch->message.allocator = allocator;
    return tw_snapshot_encoder_create(allocator, &scratch->encoder, NULL) == TW_OK;
}

void tw_snapshot_scratch_free(tw_snapshot_scratch *scratch) {
    tw_snapshot_encoder_destroy(scratch->encoder);
    tw_buffer_free(&scratch->message);
}

static bool send_codebook(tw_snapshot_scratch *scratch, tw_connection *connection) {
    size_t size;
    const uint8_t *codebook = tw_snapshot_encoder_codebook(scratch->encoder, &size);
    if (!codebook) return true;

    tw_buffer *message = &scratch->message;
    tw_buffer_clear(message);
    tw_put_uint(message, TW_MESSAGE_CODEBOOK, 1);
    tw_put_bytes(message, codebook, size);
    if (message->failed) return false;
    tw_connection_send_message(connection, message->data, message->size);
    return true;
}

bool tw_snapshot_encode(tw_session *session, tw_snapshot_scratch *scratch) {
    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    uint64_t bytes = sent->bytes, deferred = sent->deferred;
    uint32_t allowance = tw_bandwidth_allowance(&session->bandwidth);
    if (tw_sender_write(session->sender, allowance, scratch->encoder, NULL) != TW_OK) return false;

    uint64_t count = tw_snapshot_encoder_count(scratch->encoder);
    tw_bandwidth_on_snapshot(&session->bandwidth, sent->bytes - bytes + count * TW_SEAL_OVERHEAD,
                             sent->deferred != deferred);
    if (count > 0) session->entities_visible += session->view.count;
    return send_codebook(scratch, session->connection);
}

void tw_snapshot_send(tw_session *session, tw_tick tick, tw_snapshot_scratch *scratch,
                      tw_buffer *events, tw_buffer *packets) {
    enum { MAX_BUNDLE_BYTES = TW_INPUT_ACK_BYTES + 2 }; /* with the size of the events */
    uint32_t count = tw_snapshot_encoder_count(scratch->encoder);
    size_t size = 0;
    if (count > 0) tw_snapshot_encoder_datagram(scratch->encoder, count - 1, &size);
    if (count == 0 || MAX_BUNDLE_BYTES + events->size + size > session->max_datagram)
        tw_packets_add_events(packets, session->connection, events);

    tw_buffer *head = &scratch->message;
    for (uint32_t i = 0; i < count; i++) {
        uint8_t input_ack = 0;
        if (i == 0) tw_input_buffer_write_ack(&session->inputs, tick, &input_ack);
        tw_datagram_kind kind =
            input_ack ? TW_DATAGRAM_SNAPSHOT_WITH_INPUT_ACK : TW_DATAGRAM_SNAPSHOT;
        if (i == count - 1 && events->size > 0) kind = TW_DATAGRAM_BUNDLE;

        tw_buffer_clear(head);
        if (kind != TW_DATAGRAM_SNAPSHOT) tw_put_uint(head, input_ack, TW_INPUT_ACK_BYTES);
        if (kind == TW_DATAGRAM_BUNDLE) tw_put_blob(head, events->data, events->size);

        const uint8_t *datagram = tw_snapshot_encoder_datagram(scratch->encoder, i, &size);
        uint8_t *payload =
            head->failed ? NULL
                         : tw_packets_add(packets, session->connection, kind, head->size + size);
        if (!payload) break;
        if (head->size) memcpy(payload, head->data, head->size);
        memcpy(payload + head->size, datagram, size);
    }
    tw_buffer_clear(events);
}
