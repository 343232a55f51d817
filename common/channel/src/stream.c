/* The retransmission log of a stream, and its duplicate detection. */
#include "channel/stream.h"

#include "base/memory.h"
#include "endpoint.h"
#include "proto/messages.h"

#include <string.h>

enum { KEPT_BYTES = 16 << 10 /* an empty log larger than this is freed */ };

void tw_stream_free(tw_stream *stream) {
    tw_buffer_free(&stream->log);
    *stream = (tw_stream){.log = stream->log};
}

/* The message at `position`, which moves on to the next. */
static tw_cursor take_entry(const tw_stream *stream, tw_stream_position *position) {
    tw_cursor log = {.data = stream->log.data, .size = stream->log.size, .at = position->offset};
    tw_cursor message = {0};
    position->previous += tw_take_varint(&log);
    message.data = tw_take_blob(&log, &message.size);
    position->offset = log.at;
    return message;
}

/* As a send queue counts it, so that whatever a stream holds fits in one. */
static size_t cost_of(size_t size) {
    return size + TW_SEND_QUEUE_ENTRY_BYTES;
}

static void compact(tw_stream *stream) {
    size_t unused = stream->oldest.offset;
    stream->log.size -= unused;
    if (stream->log.size) memmove(stream->log.data, stream->log.data + unused, stream->log.size);
    stream->oldest.offset -= unused;
    stream->unsent.offset -= unused;
    stream->end.offset -= unused;
}

tw_reason tw_stream_add(tw_stream *stream, const void *data, size_t size, size_t max_held_bytes) {
    if (stream->held_bytes + cost_of(size) > max_held_bytes) return TW_REASON_BACKLOG;
    if (stream->oldest.offset > stream->log.size / 2) compact(stream);

    tw_put_varint(&stream->log, stream->last_number + 1 - stream->end.previous);
    tw_put_blob(&stream->log, data, size);
    if (stream->log.failed) {
        stream->log.size = stream->end.offset;
        stream->log.failed = false;
        return TW_REASON_MEMORY;
    }
    stream->end = (tw_stream_position){stream->log.size, ++stream->last_number};
    stream->held_bytes += cost_of(size);
    return TW_REASON_NONE;
}

void tw_stream_trim(tw_stream *stream, const tw_connection *connection) {
    while (!tw_stream_is_empty(stream) && stream->oldest.previous < connection->peer_ack) {
        tw_stream_position next = stream->oldest;
        tw_cursor message = take_entry(stream, &next);
        if (next.previous > connection->peer_ack) break;
        stream->oldest = next;
        stream->held_bytes -= cost_of(message.size);
    }
    if (stream->unsent.offset < stream->oldest.offset) {
        stream->unsent = stream->oldest;
        stream->in_sequence = false;
    }
    if (tw_stream_is_empty(stream) && stream->log.capacity > KEPT_BYTES) {
        compact(stream);
        tw_buffer_free(&stream->log);
    }
}

static void enqueue(tw_connection *connection, const void *data, size_t size) {
    bool open = connection->stage == TW_STAGE_ADMITTED || connection->stage == TW_STAGE_DRAINING;
    if (!open || connection->fault) return;
    connection->fault = tw_send_queue_add(&connection->send_queue, data, size,
                                          connection->endpoint->limits.max_queued_bytes);
}

void tw_stream_send(tw_stream *stream, tw_connection *connection, uint32_t max_messages) {
    for (; max_messages > 0 && tw_stream_has_unsent(stream); max_messages--) {
        uint64_t implied = stream->unsent.previous + 1;
        tw_cursor message = take_entry(stream, &stream->unsent);
        uint64_t number = stream->unsent.previous;
        if (!stream->in_sequence || number != implied) {
            uint8_t sequence[1 + sizeof number] = {TW_MESSAGE_SEQUENCE};
            tw_store_uint(sequence + 1, number, sizeof number);
            enqueue(connection, sequence, sizeof sequence);
        }
        stream->in_sequence = true;
        enqueue(connection, message.data, message.size);
    }
}

void tw_stream_restart(tw_stream *stream, tw_connection *connection) {
    stream->unsent = stream->oldest;
    stream->in_sequence = false;
    connection->ack = stream->received;
    tw_stream_trim(stream, connection);
}

bool tw_stream_read_sequence(tw_stream *stream, tw_cursor *in) {
    uint64_t number = tw_take_uint(in, sizeof number);
    stream->incoming = number - 1;
    return number != 0 && !in->failed && in->at == in->size;
}

bool tw_stream_accept(tw_stream *stream, tw_connection *connection) {
    if (++stream->incoming <= stream->received) return false;
    connection->ack = stream->received = stream->incoming;
    return true;
}

/* ---- Handing it on: `received`, `lost` and the number before the entries, then the entries ----
 */

enum { NUMBER_BYTES = sizeof(uint64_t), SAVED_HEAD_BYTES = 3 * NUMBER_BYTES };

size_t tw_stream_save(const tw_stream *stream, uint8_t *out, size_t capacity) {
    tw_stream_position from = stream->oldest;
    uint64_t lost = stream->lost;
    while (stream->end.offset - from.offset > capacity - SAVED_HEAD_BYTES) {
        take_entry(stream, &from);
        lost = from.previous;
    }

    const uint64_t head[] = {stream->received, lost, from.previous};
    for (size_t i = 0; i < TW_COUNT(head); i++)
        tw_store_uint(out + i * NUMBER_BYTES, head[i], NUMBER_BYTES);
    size_t size = stream->end.offset - from.offset;
    if (size) memcpy(out + SAVED_HEAD_BYTES, stream->log.data + from.offset, size);
    return SAVED_HEAD_BYTES + size;
}

tw_result tw_stream_load(tw_stream *stream, tw_cursor saved) {
    stream->received = tw_take_uint(&saved, NUMBER_BYTES);
    stream->lost = tw_take_uint(&saved, NUMBER_BYTES);
    stream->last_number = tw_take_uint(&saved, NUMBER_BYTES);
    stream->oldest.previous = stream->last_number;
    stream->unsent = stream->end = stream->oldest;

    tw_result result = saved.failed ? TW_ERR_FORMAT : TW_OK;
    while (result == TW_OK && saved.at < saved.size) {
        size_t size = 0;
        uint64_t step = tw_take_varint(&saved);
        const uint8_t *message = tw_take_blob(&saved, &size);
        if (saved.failed || step == 0 || step > UINT64_MAX - stream->last_number) {
            result = TW_ERR_FORMAT;
        } else {
            stream->last_number += step - 1;
            if (tw_stream_add(stream, message, size, SIZE_MAX)) result = TW_ERR_MEMORY;
        }
    }
    if (result != TW_OK) tw_stream_free(stream);
    return result;
}
