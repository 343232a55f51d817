#include "snapshots.h"

#include "packets.h"

/* The input ack, and the sizes of a bundle's three blobs. */
enum { MAX_BUNDLE_BYTES = TW_INPUT_ACK_BYTES + 6, MAX_EXACT_BYTES = 256 };

bool tw_snapshot_scratch_init(tw_snapshot_scratch *scratch, const tw_allocator *allocator) {
    scratch->message.allocator = scratch->exact.allocator = scratch->relayed.allocator = allocator;
    return tw_snapshot_encoder_create(allocator, &scratch->encoder, NULL) == TW_OK;
}

void tw_snapshot_scratch_free(tw_snapshot_scratch *scratch) {
    tw_snapshot_encoder_destroy(scratch->encoder);
    tw_buffer_free(&scratch->message);
    tw_buffer_free(&scratch->exact);
    tw_buffer_free(&scratch->relayed);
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

bool tw_snapshot_share_prediction(const tw_player_slot *slot, const tw_input_relay *relay,
                                  uint32_t epoch, tw_snapshot_scratch *scratch) {
    tw_session *session = slot->session;
    tw_buffer *message = &scratch->message;
    tw_buffer_clear(&scratch->relayed);
    if (!session->view.extra_count && !session->predicted.count) return true;

    if (!tw_prediction_set_update(&session->predicted, &session->view, slot->id, epoch, message))
        return false;
    if (message->size)
        tw_connection_send_message(session->connection, message->data, message->size);
    tw_input_relay_write(relay, &session->predicted, session->max_datagram - MAX_BUNDLE_BYTES,
                         &scratch->relayed);
    return !scratch->relayed.failed;
}

/* For blobs beside the last datagram; 0 if there is none. */
static size_t room_in_bundle(const tw_session *session, const tw_snapshot_scratch *scratch) {
    uint32_t count = tw_snapshot_encoder_count(scratch->encoder);
    size_t size = session->max_datagram;
    if (count > 0) tw_snapshot_encoder_datagram(scratch->encoder, count - 1, &size);
    return session->max_datagram - TW_MIN(MAX_BUNDLE_BYTES + size, session->max_datagram);
}

bool tw_snapshot_encode(tw_session *session, const tw_exact_table *exact, uint32_t tick_rate,
                        tw_snapshot_scratch *scratch) {
    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    uint64_t bytes = sent->bytes, deferred = sent->deferred;
    uint32_t allowance = tw_bandwidth_allowance(&session->bandwidth);
    if (allowance != TW_NO_BYTE_LIMIT)
        allowance -= (uint32_t)TW_MIN(scratch->relayed.size, allowance / 2);
    if (tw_sender_write(session->sender, allowance, scratch->encoder, NULL) != TW_OK) return false;

    size_t room = TW_MIN(room_in_bundle(session, scratch), MAX_EXACT_BYTES);
    tw_exact_table_write(exact, session->sender, tick_rate, room, &session->next_exact_index,
                         &scratch->exact);

    uint64_t count = tw_snapshot_encoder_count(scratch->encoder);
    if (count == 0) tw_buffer_clear(&scratch->relayed);
    tw_bandwidth_on_snapshot(&session->bandwidth,
                             sent->bytes - bytes + scratch->exact.size + scratch->relayed.size +
                                 count * TW_SEAL_OVERHEAD,
                             sent->deferred != deferred);
    if (count > 0) session->entities_visible += tw_view_size(&session->view);
    return send_codebook(scratch, session->connection);
}

/* What one datagram holds. Each part may be empty. */
typedef struct contents {
    uint8_t input_ack;
    tw_cursor events, exact, relayed, snapshot;
} contents;

static void add_datagram(const tw_session *session, const tw_message_codec *codec, contents parts,
                         tw_buffer *head, tw_buffer *packets) {
    tw_datagram_kind kind =
        parts.input_ack ? TW_DATAGRAM_SNAPSHOT_WITH_INPUT_ACK : TW_DATAGRAM_SNAPSHOT;
    if (parts.events.size || parts.exact.size || parts.relayed.size) kind = TW_DATAGRAM_BUNDLE;

    tw_buffer_clear(head);
    if (kind != TW_DATAGRAM_SNAPSHOT) tw_put_uint(head, parts.input_ack, TW_INPUT_ACK_BYTES);
    if (kind == TW_DATAGRAM_BUNDLE) tw_put_blob(head, parts.events.data, parts.events.size);
    if (kind == TW_DATAGRAM_BUNDLE) tw_put_blob(head, parts.exact.data, parts.exact.size);
    if (kind == TW_DATAGRAM_BUNDLE && codec->relays_inputs)
        tw_put_blob(head, parts.relayed.data, parts.relayed.size);
    if (head->failed) return;

    uint8_t *payload =
        tw_packets_add(packets, session->connection, kind, head->size + parts.snapshot.size);
    if (payload && head->size) memcpy(payload, head->data, head->size);
    if (payload && parts.snapshot.size)
        memcpy(payload + head->size, parts.snapshot.data, parts.snapshot.size);
}

void tw_snapshot_send(tw_session *session, const tw_message_codec *codec, tw_tick tick,
                      tw_snapshot_scratch *scratch, tw_buffer *events, tw_buffer *packets) {
    uint32_t count = tw_snapshot_encoder_count(scratch->encoder);
    size_t used = 0;
    if (count > 0) tw_snapshot_encoder_datagram(scratch->encoder, count - 1, &used);
    used += MAX_BUNDLE_BYTES + scratch->exact.size;

    /* What does not fit in the last datagram goes first, so that it is there for the rollback. */
    tw_cursor relayed = {0};
    for (tw_cursor pieces = {.data = scratch->relayed.data, .size = scratch->relayed.size};
         pieces.at < pieces.size;) {
        relayed.size = (size_t)tw_take_uint(&pieces, TW_RELAYED_SIZE_BYTES);
        relayed.data = tw_take_bytes(&pieces, relayed.size);
        if (pieces.at == pieces.size && used + relayed.size <= session->max_datagram) break;
        add_datagram(session, codec, (contents){.relayed = relayed}, &scratch->message, packets);
        relayed.size = 0;
    }
    if (count == 0 || used + relayed.size + events->size > session->max_datagram)
        tw_packets_add_events(packets, session->connection, events);

    for (uint32_t i = 0; i < count; i++) {
        contents parts = {0};
        if (i == 0) tw_input_buffer_write_ack(&session->inputs, tick, &parts.input_ack);
        if (i == count - 1) {
            parts.events = (tw_cursor){.data = events->data, .size = events->size};
            parts.exact = (tw_cursor){.data = scratch->exact.data, .size = scratch->exact.size};
            parts.relayed = relayed;
        }
        parts.snapshot.data =
            tw_snapshot_encoder_datagram(scratch->encoder, i, &parts.snapshot.size);
        add_datagram(session, codec, parts, &scratch->message, packets);
    }
    tw_buffer_clear(events);
}
