/* The tw_transport. A packet is one binary message: a byte for its delivery, and the payload.
 *
 * TCP loses nothing, so a slow client would fall ever further behind, in buffers that no socket
 * option reaches when there is a proxy. A ping follows what is sent, and its pong shows that all of
 * it has arrived. While a pong is late, datagrams are dropped. */
#include "listener.h"

#include "base/memory.h"

#define PING_INTERVAL_NS (50 * TW_MILLISECOND)
#define MAX_QUEUE_DELAY_NS (150 * TW_MILLISECOND) /* beyond the least round trip */
#define INITIAL_RTT_NS (500 * TW_MILLISECOND)
#define RTT_PERIOD_NS (10 * TW_SECOND)
#define NOTE_INTERVAL_NS (10 * TW_SECOND)

/* RFC 6455 */
enum { FINAL = 0x80, CONTINUATION = 0, BINARY = 2, CLOSE = 8, PING = 9, PONG = 10 };
enum { SHORT_FRAME = 125, LONG_FRAME = 126, MAX_HEADER = 4 };
enum { CLOSE_NORMAL = 1000, CLOSE_UNSUPPORTED = 1003, CLOSE_TRY_LATER = 1013 };

enum {
    MAX_FRAME = MAX_HEADER + TW_WEB_MAX_MESSAGE,
    /* Beyond this the outbox is kept for reliable packets, so that `reliable_room` stays true. */
    UNRELIABLE_LIMIT = TW_WEB_OUTBOX_SIZE / 2,
    SEGMENT_SIZE = 1400,
    SEGMENT_HEADERS = 52 /* TCP's with timestamps, and IPv4's */
};

static tw_web_listener *listener_of(tw_transport *transport) {
    return (tw_web_listener *)transport;
}

static bool is_open(const tw_web_listener *self, tw_peer id) {
    return id < self->slot_count && self->peers[id].open;
}

/* ---- Sending ---- */

/* With the slot's lock held. False if the outbox would grow beyond `limit`. */
static bool put_frame(tw_web_listener *self, tw_peer id, uint8_t opcode, const uint8_t *data,
                      size_t size, size_t limit) {
    tw_web_slot *slot = &self->slots[id];
    size_t *used = &slot->connection.outbox_size;
    if (*used + MAX_HEADER + size > limit && !self->peers[id].blocked) {
        tw_web_write_outbox(slot);
        self->peers[id].blocked = *used > 0;
    }
    if (*used + MAX_HEADER + size > limit) return false;

    const uint8_t header[MAX_HEADER] = {(uint8_t)(FINAL | opcode),
                                        size <= SHORT_FRAME ? (uint8_t)size : LONG_FRAME,
                                        (uint8_t)(size >> 8), (uint8_t)size};
    size_t header_size = size <= SHORT_FRAME ? 2 : MAX_HEADER;
    memcpy(slot->buffers->outbox + *used, header, header_size);
    memcpy(slot->buffers->outbox + *used + header_size, data, size);
    *used += header_size + size;

    tw_web_peer *peer = &self->peers[id];
    size_t framed = header_size + size;
    peer->wire_bytes += framed + (peer->unflushed ? framed * SEGMENT_HEADERS / SEGMENT_SIZE
                                                  : (size_t)SEGMENT_HEADERS);
    peer->unflushed = true;
    self->stats.bytes_sent += framed;
    return true;
}

static bool send_frame(tw_web_listener *self, tw_peer id, uint8_t opcode, const uint8_t *data,
                       size_t size, size_t limit) {
    tw_mutex_lock(self->slots[id].mutex);
    bool sent = put_frame(self, id, opcode, data, size, limit);
    tw_mutex_unlock(self->slots[id].mutex);
    return sent;
}

static bool is_congested(const tw_web_listener *self, const tw_web_peer *peer) {
    if (peer->blocked) return true;
    if (peer->pings_answered == peer->pings_sent) return false;
    uint64_t waited_ns = self->now_ns - peer->ping_ns[peer->pings_answered % TW_WEB_MAX_PINGS];
    return waited_ns > TW_MIN(peer->min_rtt_ns[0], peer->min_rtt_ns[1]) + MAX_QUEUE_DELAY_NS;
}

static tw_result send_packet(tw_transport *transport, tw_peer id, tw_delivery delivery,
                             const uint8_t *data, size_t size) {
    tw_web_listener *self = listener_of(transport);
    if (!is_open(self, id)) return TW_ERR_CLOSED;
    if (size == 0 || size > TW_WEB_MAX_PAYLOAD) return TW_ERR_LIMIT;

    bool reliable = delivery == TW_DELIVERY_RELIABLE;
    uint8_t message[TW_WEB_MAX_MESSAGE];
    message[0] = reliable;
    memcpy(message + 1, data, size);
    if ((reliable || !is_congested(self, &self->peers[id])) &&
        send_frame(self, id, BINARY, message, 1 + size,
                   reliable ? TW_WEB_OUTBOX_SIZE : UNRELIABLE_LIMIT)) {
        self->peers[id].unpinged = true;
        self->stats.datagrams_sent++;
        return TW_OK;
    }
    self->stats.datagrams_dropped++;
    return reliable ? TW_ERR_LIMIT : TW_OK;
}

static uint32_t reliable_room(tw_transport *transport, tw_peer id) {
    tw_web_listener *self = listener_of(transport);
    if (!is_open(self, id) || is_congested(self, &self->peers[id])) return 0;
    tw_web_slot *slot = &self->slots[id];
    tw_mutex_lock(slot->mutex);
    size_t used = TW_MAX(slot->connection.outbox_size, UNRELIABLE_LIMIT);
    tw_mutex_unlock(slot->mutex);
    return (uint32_t)((TW_WEB_OUTBOX_SIZE - used) / MAX_FRAME);
}

static void ping_if_due(tw_web_listener *self, tw_peer id) {
    tw_web_peer *peer = &self->peers[id];
    uint64_t last_ns = peer->ping_ns[(peer->pings_sent - 1) % TW_WEB_MAX_PINGS];
    if (!peer->unpinged || (peer->pings_sent && self->now_ns - last_ns < PING_INTERVAL_NS) ||
        peer->pings_sent - peer->pings_answered == TW_WEB_MAX_PINGS)
        return;

    uint8_t number[sizeof peer->pings_sent];
    tw_store_uint(number, peer->pings_sent, sizeof number);
    if (!send_frame(self, id, PING, number, sizeof number, UNRELIABLE_LIMIT)) return;
    peer->ping_ns[peer->pings_sent++ % TW_WEB_MAX_PINGS] = self->now_ns;
    peer->unpinged = false;
}

static void flush(tw_transport *transport) {
    tw_web_listener *self = listener_of(transport);
    for (tw_peer id = 0; id < self->slot_count; id++) {
        tw_web_peer *peer = &self->peers[id];
        if (!peer->open) continue;
        ping_if_due(self, id);
        if (!peer->unflushed && !peer->blocked) continue;

        tw_web_slot *slot = &self->slots[id];
        tw_mutex_lock(slot->mutex);
        tw_web_write_outbox(slot);
        peer->blocked = slot->connection.outbox_size > 0;
        tw_mutex_unlock(slot->mutex);
        peer->unflushed = false;
    }
}

/* With the slot's lock held. The forwarder delivers what is left. */
static void put_close(tw_web_listener *self, tw_peer id, uint16_t code) {
    const uint8_t bytes[] = {(uint8_t)(code >> 8), (uint8_t)code};
    put_frame(self, id, CLOSE, bytes, sizeof bytes, TW_WEB_OUTBOX_SIZE);
    tw_web_write_outbox(&self->slots[id]);
    self->slots[id].connection.inbox_size = 0;
    tw_web_enter(&self->slots[id], TW_WEB_CLOSING);
}

static void close_with(tw_web_listener *self, tw_peer id, uint16_t code) {
    if (!is_open(self, id)) return;
    tw_mutex_lock(self->slots[id].mutex);
    put_close(self, id, code);
    tw_mutex_unlock(self->slots[id].mutex);
    self->peers[id].open = false;
    self->peer_count--;
}

static void close_peer(tw_transport *transport, tw_peer id) {
    close_with(listener_of(transport), id, CLOSE_NORMAL);
}

/* ---- Receiving ---- */

/* A client may answer only the latest of several pings. */
static void take_pong(const tw_web_listener *self, tw_web_peer *peer, const uint8_t *data,
                      size_t size) {
    if (size != sizeof peer->pings_sent) return;
    uint32_t number = (uint32_t)tw_load_uint(data, size);
    if (number - peer->pings_answered >= peer->pings_sent - peer->pings_answered) return;
    peer->pings_answered = number + 1;

    uint64_t rtt_ns = self->now_ns - peer->ping_ns[number % TW_WEB_MAX_PINGS];
    if (self->now_ns - peer->rtt_period_ns >= RTT_PERIOD_NS) { /* a route can grow longer */
        peer->rtt_period_ns = self->now_ns;
        peer->min_rtt_ns[1] = peer->min_rtt_ns[0];
        peer->min_rtt_ns[0] = rtt_ns;
    }
    peer->min_rtt_ns[0] = TW_MIN(peer->min_rtt_ns[0], rtt_ns);
}

static bool disconnect(tw_web_listener *self, uint16_t code, tw_transport_event *out) {
    self->stats.datagrams_dropped += code != CLOSE_NORMAL;
    close_with(self, self->batch_peer, code);
    *out = (tw_transport_event){.kind = TW_TRANSPORT_DISCONNECTED, .peer = self->batch_peer};
    return true;
}

/* Returns whether the batch's next frame made an event. */
static bool take_frame(tw_web_listener *self, tw_transport_event *out) {
    const uint8_t *frame = self->batch + self->batch_read, *data = frame + TW_WEB_INBOX_HEADER;
    size_t size = (size_t)tw_load_uint(frame + 1, 2);
    self->batch_read += TW_WEB_INBOX_HEADER + size;
    self->stats.bytes_received += size;

    tw_peer id = self->batch_peer;
    tw_web_peer *peer = &self->peers[id];
    if (frame[0] == (FINAL | CLOSE)) return disconnect(self, CLOSE_NORMAL, out);
    if (frame[0] == (FINAL | PONG)) {
        take_pong(self, peer, data, size);
        return false;
    }
    if (frame[0] == (FINAL | PING) && size <= SHORT_FRAME) {
        send_frame(self, id, PONG, data, size, UNRELIABLE_LIMIT);
        return false;
    }

    if (!peer->in_message) peer->message_size = 0;
    if ((frame[0] & ~FINAL) != (peer->in_message ? CONTINUATION : BINARY) ||
        peer->message_size + size > sizeof peer->message)
        return disconnect(self, CLOSE_UNSUPPORTED, out);
    memcpy(peer->message + peer->message_size, data, size);
    peer->message_size += size;
    peer->in_message = !(frame[0] & FINAL);
    if (peer->in_message) return false;

    if (peer->message_size < 2 || peer->message[0] > 1)
        return disconnect(self, CLOSE_UNSUPPORTED, out);
    self->stats.datagrams_received++;
    *out = (tw_transport_event){
        .kind = TW_TRANSPORT_RECEIVED,
        .peer = id,
        .delivery = peer->message[0] ? TW_DELIVERY_RELIABLE : TW_DELIVERY_DATAGRAM,
        .data = peer->message + 1,
        .size = peer->message_size - 1,
    };
    return true;
}

/* With the slot's lock held. A client's first frame shows that it has the whole of CivetWeb's
 * handshake, so that ours cannot overtake it. */
static bool connect_peer(tw_web_listener *self, tw_peer id, tw_transport_event *out) {
    if (self->peer_count == self->max_clients) {
        put_close(self, id, CLOSE_TRY_LATER);
        return false;
    }
    tw_web_enter(&self->slots[id], TW_WEB_PEER);
    self->peer_count++;
    self->peers[id] = (tw_web_peer){
        .open = true,
        .min_rtt_ns = {INITIAL_RTT_NS, INITIAL_RTT_NS},
        .rtt_period_ns = self->now_ns - RTT_PERIOD_NS,
    };
    memcpy(self->event_address, self->slots[id].connection.address, sizeof self->event_address);
    /* Never local: behind a proxy that adds no header, a stranger looks just like a local client.
     */
    *out = (tw_transport_event){.kind = TW_TRANSPORT_CONNECTED,
                                .peer = id,
                                .address = self->event_address,
                                .max_payload = TW_WEB_MAX_PAYLOAD};
    return true;
}

/* Makes a slot's inbox the batch. Returns whether that made an event. */
static bool take_inbox(tw_web_listener *self, tw_peer id, tw_transport_event *out) {
    tw_web_slot *slot = &self->slots[id];
    tw_web_stage stage = slot->stage;
    if (stage != TW_WEB_UPGRADED && stage != TW_WEB_PEER) return false;

    tw_mutex_lock(slot->mutex);
    tw_web_connection *connection = &slot->connection;
    bool connected =
        slot->stage == TW_WEB_UPGRADED && connection->inbox_size && connect_peer(self, id, out);
    if (slot->stage == TW_WEB_PEER) {
        self->batch_peer = id;
        self->batch_read = 0;
        self->batch_size = connection->inbox_size;
        self->batch_is_last = !connection->backend_open;
        memcpy(self->batch, slot->buffers->inbox, connection->inbox_size);
        connection->inbox_size = 0;
    }
    tw_mutex_unlock(slot->mutex);
    return connected;
}

static bool receive(tw_transport *transport, tw_transport_event *out) {
    tw_web_listener *self = listener_of(transport);
    for (;;) {
        while (is_open(self, self->batch_peer) && self->batch_read < self->batch_size) {
            if (take_frame(self, out)) return true;
        }
        if (is_open(self, self->batch_peer) && self->batch_is_last)
            return disconnect(self, CLOSE_NORMAL, out);
        if (self->next_slot == self->slot_count) return false;
        if (take_inbox(self, self->next_slot++, out)) return true;
    }
}

static void update(tw_transport *transport, uint64_t now_ns) {
    tw_web_listener *self = listener_of(transport);
    self->now_ns = TW_MAX(self->now_ns, now_ns);
    self->next_slot = 0;
    if (self->note_stage != TW_NOTE_WRITTEN || now_ns < self->next_note_ns) return;
    tw_log(&self->logger, TW_LOG_WARNING, "refused a web request, since %s", self->note.message);
    self->next_note_ns = now_ns + NOTE_INTERVAL_NS;
    self->note_stage = TW_NOTE_FREE;
}

static void get_stats(const tw_transport *transport, tw_transport_stats *out) {
    const tw_web_listener *self = (const tw_web_listener *)transport;
    *out = self->stats;
    for (uint32_t i = 0; i < self->slot_count; i++) {
        tw_web_stage stage = self->slots[i].stage;
        out->half_open_peers += stage != TW_WEB_FREE && stage != TW_WEB_PEER;
    }
}

static uint64_t wire_bytes(tw_transport *transport, tw_peer id) {
    const tw_web_listener *self = listener_of(transport);
    return is_open(self, id) ? self->peers[id].wire_bytes : 0;
}

tw_transport tw_web_transport(void) {
    return (tw_transport){
        .update = update,
        .receive = receive,
        .send = send_packet,
        .reliable_room = reliable_room,
        .flush = flush,
        .close = close_peer,
        .stats = get_stats,
        .wire_bytes = wire_bytes,
    };
}
