/* The send path: datagrams are encrypted and sent at once; reliable messages are queued, and paced
 * out when the round is flushed. */
#include "endpoint.h"

#include "base/prefetch.h"

#include <assert.h>
#include <string.h>

/* What the pace lets out at once: a round at 30 Hz. */
static const uint64_t PACE_BURST_NS = 34 * TW_MILLISECOND;

static void count_sent(tw_traffic *traffic, size_t size) {
    traffic->packets_sent++;
    traffic->bytes_sent += size;
}

bool tw_connection_transmit(tw_connection *connection, tw_delivery delivery, const void *data,
                            size_t size) {
    tw_transport *transport = connection->transport;
    tw_result result = transport->send(transport, connection->peer, delivery, data, size);
    if (result == TW_OK) {
        count_sent(&connection->traffic, size);
        count_sent(&connection->endpoint->stats.traffic, size);
    } else if (delivery == TW_DELIVERY_RELIABLE) {
        connection->fault = result == TW_ERR_MEMORY ? TW_REASON_MEMORY : TW_REASON_LOST;
    }
    return result == TW_OK;
}

static bool has_reliable_room(const tw_connection *connection) {
    return connection->transport->reliable_room(connection->transport, connection->peer) > 0;
}

/* ---- Datagrams ---- */

void tw_connection_prefetch(const tw_connection *connection) {
    tw_prefetch(connection, offsetof(tw_connection, session));
}

void tw_connection_prefetch_seal(const tw_connection *connection) {
    tw_prefetch(&connection->session.tx, sizeof connection->session.tx);
    tw_prefetch(connection->gcm_keys, sizeof *connection->gcm_keys);
}

size_t tw_connection_seal(tw_connection *connection, uint32_t tag, uint8_t *packet, size_t size) {
    assert(tag < TW_DATAGRAM_TAGS && size <= connection->info.max_datagram);
    return tw_seal_datagram(&connection->session.tx, tag, packet, size);
}

void tw_connection_send_sealed(tw_connection *connection, const uint8_t *packet, size_t size) {
    if (connection->stage != TW_STAGE_ADMITTED) return;
    if (size > connection->info.max_datagram + TW_SEAL_OVERHEAD) return;
    tw_connection_transmit(connection, TW_DELIVERY_DATAGRAM, packet, size);
}

void tw_connection_send_datagram(tw_connection *connection, uint32_t tag, const void *data,
                                 size_t size) {
    if (connection->stage != TW_STAGE_ADMITTED || size > connection->info.max_datagram) return;

    uint8_t packet[TW_MAX_PAYLOAD];
    if (size) memcpy(packet + TW_SEAL_HEAD, data, size);
    tw_connection_send_sealed(connection, packet,
                              tw_connection_seal(connection, tag, packet, size));
}

/* ---- The channel's own frames ---- */

/* A NULL `body` is zeros. */
static void send_frame(tw_connection *connection, tw_delivery delivery, tw_channel_frame frame,
                       const void *body, size_t body_size) {
    uint8_t packet[TW_MAX_PAYLOAD];
    uint8_t *payload = delivery == TW_DELIVERY_DATAGRAM ? packet + TW_SEAL_HEAD : packet;
    payload[0] = (uint8_t)frame;
    if (body) {
        memcpy(payload + 1, body, body_size);
    } else {
        memset(payload + 1, 0, body_size);
    }

    tw_tx_key *tx = &connection->session.tx;
    size_t size = delivery == TW_DELIVERY_DATAGRAM
                      ? tw_seal_datagram(tx, TW_CONTROL_TAG, packet, 1 + body_size)
                      : tw_seal_reliable(tx, packet, 1 + body_size);
    tw_connection_transmit(connection, delivery, packet, size);
}

void tw_connection_send_ping(tw_connection *connection) {
    tw_keepalive *keepalive = &connection->keepalive;
    tw_ping ping =
        tw_keepalive_write(keepalive, &connection->session.rx, connection->endpoint->now_ns);
    tw_store_uint(ping.ack, connection->ack, sizeof ping.ack);
    send_frame(connection, TW_DELIVERY_DATAGRAM, TW_FRAME_PING, &ping, sizeof ping);
    if (keepalive->peer_got_mtu_probe) return;
    send_frame(connection, TW_DELIVERY_DATAGRAM, TW_FRAME_MTU_PROBE, NULL,
               connection->info.max_datagram - 1);
}

void tw_connection_send_close(tw_connection *connection, tw_delivery delivery) {
    const tw_ending *ending = &connection->ending;
    uint8_t body[1 + sizeof ending->message] = {(uint8_t)ending->reason};
    size_t length = strlen(ending->message);
    memcpy(body + 1, ending->message, length + 1);

    if (delivery == TW_DELIVERY_DATAGRAM || has_reliable_room(connection))
        send_frame(connection, delivery, TW_FRAME_CLOSE, body, 1 + length);
}

void tw_connection_start_session(tw_connection *connection) {
    tw_session_keys *keys = &connection->session;
    if (keys->cipher == TW_CIPHER_AES_256_GCM)
        tw_use_gcm(&keys->tx, &keys->rx, connection->gcm_keys);
    connection->stage = TW_STAGE_LOGGING_IN;
    connection->keepalive.started_ns = connection->endpoint->now_ns;
    connection->endpoint->stats.handshakes++;
    tw_connection_send_ping(connection);
}

/* ---- Messages ---- */

void tw_connection_send_login_message(tw_connection *connection, tw_buffer *message) {
    tw_reason fault = message->failed ? TW_REASON_MEMORY
                                      : tw_send_queue_add(&connection->send_queue, message->data,
                                                          message->size, SIZE_MAX);
    if (fault) connection->fault = fault;
    tw_buffer_wipe(message);
}

static bool takes_messages(const tw_connection *connection) {
    return connection->stage == TW_STAGE_ADMITTED && !connection->fault;
}

void tw_connection_send_message(tw_connection *connection, const void *data, size_t size) {
    if (!takes_messages(connection)) return;
    size_t limit = connection->endpoint->limits.max_queued_bytes;
    connection->fault = tw_send_queue_add(&connection->send_queue, data, size, limit);
}

void tw_connection_send_shared(tw_connection *connection, tw_shared_message *shared) {
    if (takes_messages(connection)) {
        connection->fault = tw_send_queue_add_shared(&connection->send_queue, shared);
    }
}

void tw_connection_pace(tw_connection *connection, tw_message_pace pace) {
    connection->pace = pace;
}

uint64_t tw_connection_wire_bytes(const tw_connection *connection) {
    tw_transport *transport = connection->transport;
    bool counts = transport->wire_bytes && connection->stage != TW_STAGE_CLOSED;
    return counts ? transport->wire_bytes(transport, connection->peer)
                  : connection->traffic.bytes_sent;
}

void tw_connection_cancel_shared(tw_connection *connection, const tw_shared_message *shared) {
    tw_send_queue_cancel(&connection->send_queue, shared);
}

void tw_connection_send_queued(tw_connection *connection, uint32_t *shared_packets) {
    const tw_endpoint *endpoint = connection->endpoint;
    tw_message_pace pace =
        connection->stage == TW_STAGE_ADMITTED ? connection->pace : (tw_message_pace){0};
    if (endpoint->now_ns < pace.not_before_ns) return;
    uint64_t burst_ns = TW_MAX(pace.burst_ns, PACE_BURST_NS);
    uint32_t rate = endpoint->limits.reliable_bytes_per_second;
    if (pace.bytes_per_second) rate = TW_MIN(rate, pace.bytes_per_second);

    for (bool first = true; !tw_send_queue_is_empty(&connection->send_queue); first = false) {
        if (!first && *shared_packets == 0) return;
        if (!tw_rate_limiter_allows(connection->pacing, endpoint->now_ns, burst_ns)) return;
        if (!has_reliable_room(connection)) return;
        if (!first) --*shared_packets;

        uint8_t packet[TW_MAX_PAYLOAD];
        size_t capacity = connection->info.max_datagram + TW_SEAL_HEAD;
        packet[0] =
            connection->send_queue.cut_short ? TW_FRAME_FRAGMENTS_AFTER_CANCEL : TW_FRAME_FRAGMENTS;
        size_t size = 1 + tw_send_queue_fragment(&connection->send_queue, packet + 1, capacity - 1);
        size = tw_seal_reliable(&connection->session.tx, packet, size);

        tw_rate_limiter_spend(&connection->pacing, endpoint->now_ns, size * TW_SECOND / rate);
        if (!tw_connection_transmit(connection, TW_DELIVERY_RELIABLE, packet, size)) return;
    }
}
