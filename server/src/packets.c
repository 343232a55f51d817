#include "packets.h"

enum { PREFETCH_AHEAD = 3 };

/* Ahead of each datagram. */
typedef struct packet_head {
    tw_connection *connection;
    uint32_t size; /* sealed */
    tw_datagram_kind kind;
} packet_head;

uint8_t *tw_packets_add(tw_buffer *packets, tw_connection *connection, tw_datagram_kind kind,
                        size_t size) {
    packet_head head = {connection, (uint32_t)size + TW_SEAL_OVERHEAD, kind};
    uint8_t *at = tw_buffer_extend(packets, sizeof head + head.size);
    if (!at) return NULL;

    memcpy(at, &head, sizeof head);
    return at + sizeof head + TW_SEAL_HEAD;
}

void tw_packets_add_events(tw_buffer *packets, tw_connection *connection, tw_buffer *batch) {
    if (batch->size > 0 && !batch->failed) {
        uint8_t *payload = tw_packets_add(packets, connection, TW_DATAGRAM_EVENTS, batch->size);
        if (payload) memcpy(payload, batch->data, batch->size);
    }
    tw_buffer_clear(batch);
}

/* Starts zeroed. */
typedef struct packet_cursor {
    size_t at;
    bool met_events, at_events;
} packet_cursor;

/* Datagrams of events come last: a full queue on the path drops the end of a burst, and that must
 * not be the snapshot each time. */
static uint8_t *next_packet(const tw_buffer *packets, packet_cursor *cursor, packet_head *head) {
    for (;;) {
        if (cursor->at == packets->size) {
            if (cursor->at_events || !cursor->met_events) return NULL;
            *cursor = (packet_cursor){.at_events = true};
        }
        uint8_t *at = packets->data + cursor->at;
        memcpy(head, at, sizeof *head);
        cursor->at += sizeof *head + head->size;

        bool is_events = head->kind == TW_DATAGRAM_EVENTS;
        cursor->met_events |= is_events;
        if (is_events == cursor->at_events) return at + sizeof *head;
    }
}

static void prefetch_next(const tw_buffer *packets, packet_cursor *ahead,
                          void (*prefetch)(const tw_connection *)) {
    packet_head head;
    if (next_packet(packets, ahead, &head)) prefetch(head.connection);
}

void tw_packets_seal(tw_buffer *packets) {
    packet_cursor cursor = {0}, ahead = {0};
    for (int i = 0; i < PREFETCH_AHEAD; i++)
        prefetch_next(packets, &ahead, tw_connection_prefetch_seal);

    packet_head head;
    for (uint8_t *packet; (packet = next_packet(packets, &cursor, &head));) {
        prefetch_next(packets, &ahead, tw_connection_prefetch_seal);
        tw_connection_seal(head.connection, head.kind, packet, head.size - TW_SEAL_OVERHEAD);
    }
}

void tw_packets_send(tw_buffer *packets) {
    packet_cursor cursor = {0}, ahead = {0};
    for (int i = 0; i < PREFETCH_AHEAD; i++) prefetch_next(packets, &ahead, tw_connection_prefetch);

    packet_head head;
    for (const uint8_t *packet; (packet = next_packet(packets, &cursor, &head));) {
        prefetch_next(packets, &ahead, tw_connection_prefetch);
        tw_connection_send_sealed(head.connection, packet, head.size);
    }
    tw_buffer_clear(packets);
}
