#include "messages.h"

#include "base/memory.h"

#include <sodium.h>
#include <string.h>

enum {
    MAX_PARCELS = 16,      /* so that a peer that reads nothing cannot keep every old level alive */
    KEPT_BYTES = 16 << 10, /* an empty buffer larger than this is freed */
    CHUNK_HEAD_BYTES = 2,  /* at most, for TW_MAX_PAYLOAD */
    VARINT_MORE = 0x80
};

struct tw_shared_message {
    tw_allocator allocator;
    size_t users, size;
    uint8_t data[];
};

typedef struct entry {
    size_t size;
    tw_shared_message *parcel;
} entry;

tw_shared_message *tw_shared_message_create(const tw_allocator *allocator, const void *data,
                                            size_t size) {
    tw_shared_message *parcel =
        tw_alloc_aligned(allocator, sizeof *parcel + size, _Alignof(tw_shared_message));
    if (!parcel) return NULL;

    parcel->allocator = allocator ? *allocator : (tw_allocator){0};
    parcel->users = 1;
    parcel->size = size;
    if (size) memcpy(parcel->data, data, size);
    return parcel;
}

void tw_shared_message_release(tw_shared_message *parcel) {
    if (!parcel || --parcel->users > 0) return;
    tw_allocator allocator = parcel->allocator;
    tw_free(&allocator, parcel, 1, sizeof *parcel + parcel->size);
}

static void empty_buffer(tw_buffer *buffer) {
    if (buffer->capacity > KEPT_BYTES) tw_buffer_free(buffer);
    tw_buffer_clear(buffer);
}

void tw_buffer_wipe(tw_buffer *buffer) {
    if (buffer->data) sodium_memzero(buffer->data, buffer->capacity);
    tw_buffer_free(buffer);
}

static bool append(tw_send_queue *outbox, entry header, const void *data) {
    tw_buffer *entries = &outbox->entries;
    if (outbox->first > entries->size / 2) {
        entries->size -= outbox->first;
        memmove(entries->data, entries->data + outbox->first, entries->size);
        outbox->first = 0;
    }

    size_t inline_size = header.parcel ? 0 : header.size;
    uint8_t *to = tw_buffer_extend(entries, sizeof header + inline_size);
    if (!to) return false;
    memcpy(to, &header, sizeof header);
    if (data) memcpy(to + sizeof header, data, inline_size);
    outbox->waiting_bytes += header.size;
    return true;
}

tw_reason tw_send_queue_add(tw_send_queue *outbox, const void *data, size_t size,
                            size_t max_queued_bytes) {
    size_t queued = outbox->entries.size - outbox->first;
    if (queued > max_queued_bytes || size > max_queued_bytes - queued) return TW_REASON_BACKLOG;
    return append(outbox, (entry){.size = size}, data) ? TW_REASON_NONE : TW_REASON_MEMORY;
}

tw_reason tw_send_queue_add_shared(tw_send_queue *outbox, tw_shared_message *parcel) {
    if (outbox->parcels == MAX_PARCELS) return TW_REASON_BACKLOG;
    if (!append(outbox, (entry){.size = parcel->size, .parcel = parcel}, NULL)) {
        return TW_REASON_MEMORY;
    }
    parcel->users++;
    outbox->parcels++;
    return TW_REASON_NONE;
}

static entry oldest_entry(const tw_send_queue *outbox) {
    entry header;
    memcpy(&header, outbox->entries.data + outbox->first, sizeof header);
    return header;
}

static void drop_oldest(tw_send_queue *outbox) {
    entry header = oldest_entry(outbox);
    outbox->first += sizeof header + (header.parcel ? 0 : header.size);
    outbox->cut_bytes = 0;
    outbox->parcels -= header.parcel != NULL;
    tw_shared_message_release(header.parcel);

    if (outbox->first == outbox->entries.size) {
        outbox->first = 0;
        empty_buffer(&outbox->entries);
    }
}

static size_t write_chunk_head(uint8_t *out, size_t size, bool goes_on) {
    size_t value = size * 2 + goes_on;
    out[0] = (uint8_t)value;
    if (value < VARINT_MORE) return 1;
    out[0] |= VARINT_MORE;
    out[1] = (uint8_t)(value / VARINT_MORE);
    return CHUNK_HEAD_BYTES;
}

size_t tw_send_queue_cut(tw_send_queue *outbox, uint8_t *out, size_t capacity) {
    size_t used = 0;
    while (!tw_send_queue_is_empty(outbox) && capacity - used > CHUNK_HEAD_BYTES) {
        entry header = oldest_entry(outbox);
        const uint8_t *message = header.parcel
                                     ? header.parcel->data
                                     : outbox->entries.data + outbox->first + sizeof header;
        size_t left = header.size - outbox->cut_bytes;
        size_t size = TW_MIN(left, capacity - used - CHUNK_HEAD_BYTES);

        used += write_chunk_head(out + used, size, size < left);
        memcpy(out + used, message + outbox->cut_bytes, size);
        used += size;
        outbox->cut_bytes += size;
        outbox->waiting_bytes -= size;
        if (size == left) drop_oldest(outbox);
    }
    return used;
}

void tw_send_queue_free(tw_send_queue *outbox) {
    while (!tw_send_queue_is_empty(outbox)) drop_oldest(outbox);
    outbox->waiting_bytes = 0;
    tw_buffer_wipe(&outbox->entries);
}

void tw_inbox_tidy(tw_inbox *inbox) {
    if (!inbox->whole) return;
    inbox->whole = false;
    empty_buffer(&inbox->message);
}

tw_reason tw_inbox_read(tw_inbox *inbox, tw_cursor *chunks, size_t max_message_bytes,
                        tw_cursor *out) {
    *out = (tw_cursor){0};
    tw_inbox_tidy(inbox);

    uint64_t head = tw_take_varint(chunks);
    bool goes_on = head % 2;
    size_t size = (size_t)TW_MIN(head / 2, TW_MAX_PAYLOAD);
    const uint8_t *data = tw_take_bytes(chunks, size);
    if (!data) return TW_REASON_PROTOCOL;

    tw_buffer *message = &inbox->message;
    if (message->size + size > max_message_bytes) return TW_REASON_TOO_LARGE;
    if (!goes_on && message->size == 0) {
        *out = (tw_cursor){.data = data, .size = size};
        return TW_REASON_NONE;
    }

    tw_put_bytes(message, data, size);
    if (message->failed) return TW_REASON_MEMORY;
    inbox->whole = !goes_on;
    if (inbox->whole) *out = (tw_cursor){.data = message->data, .size = message->size};
    return TW_REASON_NONE;
}
