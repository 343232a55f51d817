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

bool tw_snapshot_send(tw_session *session, tw_tick tick, uint32_t allowance,
                      tw_snapshot_scratch *scratch, tw_buffer *packets) {
    if (tw_sender_write(session->sender, allowance, scratch->encoder, NULL) != TW_OK ||
        !send_codebook(scratch, session->connection))
        return false;

    uint32_t count = tw_snapshot_encoder_count(scratch->encoder);
    for (uint32_t i = 0; i < count; i++) {
        uint8_t input_ack = 0;
        bool has_ack = i == 0 && tw_input_buffer_write_ack(&session->inputs, tick, &input_ack);
        size_t size, offset = has_ack ? TW_INPUT_ACK_BYTES : 0;
        const uint8_t *datagram = tw_snapshot_encoder_datagram(scratch->encoder, i, &size);

        tw_datagram_kind kind =
            has_ack ? TW_DATAGRAM_SNAPSHOT_WITH_INPUT_ACK : TW_DATAGRAM_SNAPSHOT;
        uint8_t *payload = tw_packets_add(packets, session->connection, kind, offset + size);
        if (!payload) break;
        payload[0] = input_ack;
        memcpy(payload + offset, datagram, size);
    }
    if (count > 0) session->entities_visible += session->view.count;
    return true;
}
