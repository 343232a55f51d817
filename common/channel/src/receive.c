/* The receive path: a packet is rate limited, decrypted, and then either handled here or handed to
 * the caller. A datagram that fails authentication is only counted, since anyone can send one. */
#include "endpoint.h"

#include "base/memory.h"
#include "login.h"
#include "reason.h"

#include <string.h>

/* How long reliable packets get to catch up with a close frame that overtook them. */
static const uint64_t CATCH_UP_NS = TW_SECOND;

static bool charge(tw_connection *connection, tw_rate_limiter *rate, size_t amount,
                   uint32_t per_second, const char *unit) {
    const tw_endpoint *endpoint = connection->endpoint;
    if (!endpoint->is_server || tw_rate_limiter_take(rate, endpoint->now_ns, amount, per_second))
        return true;
    tw_connection_fail(connection, TW_REASON_FLOOD, "the client sent more than %u %s a second",
                       per_second, unit);
    return false;
}

static bool charge_message(tw_connection *connection) {
    return charge(connection, &connection->messages_in, 1,
                  connection->endpoint->limits.messages_per_second, "messages");
}

static bool charge_bytes(tw_connection *connection, size_t size) {
    return charge(connection, &connection->bytes_in, size,
                  connection->endpoint->limits.bytes_per_second, "bytes");
}

static void count_received(tw_traffic *traffic, size_t size) {
    traffic->packets_received++;
    traffic->bytes_received += size;
}

/* ---- The channel's own frames ---- */

static void read_close(tw_connection *connection, tw_cursor body, tw_delivery delivery) {
    if (tw_connection_has_ended(connection)) {
        tw_connection_disconnect(connection); /* it has our reason, or one of its own */
        return;
    }

    tw_reason reason = (tw_reason)tw_take_uint(&body, 1);
    char message[sizeof connection->ending.message] = "";
    memcpy(message, body.data + body.at, TW_MIN(body.size - body.at, sizeof message - 1));
    connection->ending = tw_ending_make(reason ? reason : TW_REASON_PROTOCOL, message);
    connection->ending.by_peer = true;

    if (delivery == TW_DELIVERY_RELIABLE) {
        tw_connection_send_close(connection, TW_DELIVERY_DATAGRAM); /* to say that it arrived */
        tw_connection_abort(connection, &connection->ending);
    } else if (!connection->peer_is_closing) {
        connection->peer_is_closing = true;
        connection->deadline_clock_ns = connection->endpoint->clock_ns + CATCH_UP_NS;
    }
}

static void read_ping(tw_connection *connection, tw_cursor body) {
    const tw_ping *ping = (const tw_ping *)tw_take_bytes(&body, sizeof *ping);
    if (!ping || tw_connection_has_ended(connection)) return;

    connection->peer_ack = TW_MAX(connection->peer_ack, tw_load_uint(ping->ack, sizeof ping->ack));

    /* The first is answered at once, so that the RTT is known by the time of admission. */
    bool first = !connection->keepalive.got_ping;
    tw_keepalive_read(&connection->keepalive, ping, connection->endpoint->now_ns);
    if (first) tw_connection_send_ping(connection);

    if (tw_keepalive_found_mtu_black_hole(&connection->keepalive)) {
        tw_connection_fail(connection, TW_REASON_NARROW_PATH,
                           "the network drops full-sized datagrams (%u bytes and their headers) "
                           "but not small ones; set a lower datagram size",
                           connection->info.max_datagram + TW_SEAL_OVERHEAD);
    }
}

/* Unknown frames are skipped: a later release may add some. */
static void read_control(tw_connection *connection, tw_cursor payload) {
    uint64_t frame = tw_take_uint(&payload, 1);
    if (frame == TW_FRAME_PING) read_ping(connection, payload);
    if (frame == TW_FRAME_MTU_PROBE) connection->keepalive.got_mtu_probe = true;
    if (frame == TW_FRAME_PATH_CHALLENGE) tw_path_migration_handle_challenge(connection, payload);
    if (frame == TW_FRAME_CLOSE) read_close(connection, payload, TW_DELIVERY_DATAGRAM);
}

/* ---- Packets ---- */

static bool charge_packet(tw_connection *connection, const tw_transport_event *event) {
    count_received(&connection->traffic, event->size);
    count_received(&connection->endpoint->stats.traffic, event->size);
    return charge_bytes(connection, event->size) &&
           (event->delivery != TW_DELIVERY_DATAGRAM || charge_message(connection));
}

static bool reject(tw_connection *connection, bool is_on_path) {
    connection->traffic.packets_rejected += is_on_path;
    connection->endpoint->stats.traffic.packets_rejected++;
    return false;
}

static bool deliver_datagram(tw_connection *connection, tw_cursor payload, uint32_t tag,
                             uint64_t counter, tw_channel_event *out) {
    if (connection->stage != TW_STAGE_ADMITTED || tag >= TW_CONTROL_TAG) return false;
    *out = (tw_channel_event){.kind = TW_CHANNEL_DATAGRAM,
                              .connection = connection,
                              .data = payload.data,
                              .size = payload.size,
                              .tag = tag,
                              .counter = counter};
    return true;
}

static bool receive_datagram(tw_connection *connection, const tw_transport_event *event,
                             tw_channel_event *out) {
    tw_endpoint *endpoint = connection->endpoint;
    if (connection->stage < TW_STAGE_LOGGING_IN) return false;

    uint32_t tag = 0;
    tw_rx_key *rx = &connection->session.rx;
    uint64_t counter = 0, next_before = rx->next_datagram;
    if (event->size > sizeof endpoint->opened ||
        !tw_open_datagram(rx, event->data, event->size, endpoint->opened, &tag, &counter))
        return reject(connection, !event->path);
    /* One by another path is charged only now, or a stranger could pass the client's limits. */
    if (event->path && !charge_packet(connection, event)) return false;
    connection->last_received_clock_ns = endpoint->clock_ns;

    tw_cursor payload = {.data = endpoint->opened, .size = event->size - TW_SEAL_OVERHEAD};
    bool moved = event->path && endpoint->is_server && rx->next_datagram > next_before &&
                 tw_path_migration_handle_datagram(connection, event->path, tag, payload);
    if (tag == TW_CONTROL_TAG) read_control(connection, payload);
    if (!moved || connection->stage != TW_STAGE_ADMITTED)
        return deliver_datagram(connection, payload, tag, counter, out);

    /* In place of the datagram, which might as well have been lost. */
    *out = (tw_channel_event){.kind = TW_CHANNEL_MOVED, .connection = connection};
    return true;
}

bool tw_connection_can_queue(const tw_connection *connection, const tw_transport_event *event) {
    return event->kind == TW_TRANSPORT_RECEIVED && event->delivery == TW_DELIVERY_DATAGRAM &&
           !event->path && event->size >= TW_SEAL_OVERHEAD && event->size <= TW_MAX_PAYLOAD &&
           tw_datagram_tag(event->data) < TW_CONTROL_TAG &&
           connection->stage == TW_STAGE_ADMITTED && connection->endpoint->is_server;
}

bool tw_connection_queue(tw_connection *connection, const tw_transport_event *event) {
    tw_endpoint *endpoint = connection->endpoint;
    tw_path_migration_note_on_path(&connection->migration, endpoint->now_ns);
    return !charge_packet(connection, event) ||
           tw_open_queue_add(&endpoint->open_queue, connection, event->data, event->size);
}

bool tw_connection_receive_opened(const tw_queued_datagram *datagram, tw_channel_event *out) {
    tw_connection *connection = datagram->connection;
    if (!datagram->is_genuine) return reject(connection, true);
    connection->last_received_clock_ns = connection->endpoint->clock_ns;
    return deliver_datagram(connection, tw_queued_payload(datagram), datagram->tag,
                            datagram->counter, out);
}

static void receive_reliable(tw_connection *connection, const uint8_t *packet, size_t size) {
    tw_endpoint *endpoint = connection->endpoint;
    if (connection->stage < TW_STAGE_LOGGING_IN) {
        endpoint->ops->handle_handshake(connection, packet, size);
        return;
    }
    if (size > sizeof endpoint->opened ||
        !tw_open_reliable(&connection->session.rx, packet, size, endpoint->opened)) {
        tw_connection_close(connection, TW_REASON_TAMPERED, NULL);
        return;
    }
    connection->last_received_clock_ns = endpoint->clock_ns;

    tw_cursor payload = {.data = endpoint->opened, .size = size - TW_MAC_BYTES};
    uint64_t frame = tw_take_uint(&payload, 1);
    bool after_cancel = frame == TW_FRAME_FRAGMENTS_AFTER_CANCEL;
    if (after_cancel) tw_reassembly_cancel(&connection->reassembly);
    if (frame == TW_FRAME_CLOSE) {
        read_close(connection, payload, TW_DELIVERY_RELIABLE);
    } else if ((frame == TW_FRAME_FRAGMENTS || after_cancel) && payload.at < payload.size) {
        endpoint->reading = connection;
        endpoint->fragments = payload;
    } else {
        tw_connection_close(connection, TW_REASON_PROTOCOL, NULL);
    }
}

bool tw_connection_receive(tw_connection *connection, const tw_transport_event *event,
                           tw_channel_event *out) {
    if (event->kind != TW_TRANSPORT_RECEIVED) {
        tw_ending lost = tw_ending_make(TW_REASON_LOST, NULL);
        tw_connection_abort(connection, connection->peer_is_closing ? &connection->ending : &lost);
        return false;
    }

    bool is_datagram = event->delivery == TW_DELIVERY_DATAGRAM;
    if (!event->path || !is_datagram) {
        tw_path_migration_note_on_path(&connection->migration, connection->endpoint->now_ns);
        if (!charge_packet(connection, event)) return false;
    }
    if (is_datagram) return receive_datagram(connection, event, out);
    receive_reliable(connection, event->data, event->size);
    return false;
}

/* ---- Messages ---- */

static bool deliver(tw_connection *connection, tw_cursor message, tw_channel_event *out) {
    const tw_endpoint *endpoint = connection->endpoint;
    if (connection->stage == TW_STAGE_LOGGING_IN) {
        tw_keepalive_estimate_rtt(&connection->keepalive, endpoint->now_ns);
        return endpoint->ops->handle_login(connection, message, out);
    }
    if (connection->stage != TW_STAGE_ADMITTED) {
        tw_connection_close(connection, TW_REASON_PROTOCOL, "a message came before admission");
        return false;
    }

    *out = (tw_channel_event){.kind = TW_CHANNEL_MESSAGE,
                              .connection = connection,
                              .data = message.data,
                              .size = message.size};
    return true;
}

static bool read_fragment(tw_connection *connection, tw_channel_event *out) {
    tw_endpoint *endpoint = connection->endpoint;
    size_t limit = tw_connection_is_pending(connection) ? TW_MAX_LOGIN_BYTES
                                                        : endpoint->limits.max_message_bytes;
    tw_cursor message;
    tw_reason fault =
        tw_reassembly_read(&connection->reassembly, &endpoint->fragments, limit, &message);
    if (fault == TW_REASON_TOO_LARGE) {
        tw_connection_fail(connection, fault, "the %s sent a message of more than %zu bytes",
                           endpoint->ops->peer_name, limit);
    } else if (fault) {
        tw_connection_close(connection, fault, NULL);
    }
    return message.data && charge_message(connection) && deliver(connection, message, out);
}

bool tw_endpoint_read_fragments(tw_endpoint *endpoint, tw_channel_event *out) {
    tw_connection *connection = endpoint->reading;
    while (!tw_connection_has_ended(connection) &&
           endpoint->fragments.at < endpoint->fragments.size) {
        if (read_fragment(connection, out)) return true;
    }
    tw_reassembly_reset(&connection->reassembly);
    endpoint->reading = NULL;
    return false;
}
