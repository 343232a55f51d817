/* The send queue of reliable messages, their fragmentation, and their reassembly. */
#include "fragments.h"

#include "base/memory.h"

#include <sodium.h>
#include <string.h>

enum {
    KEPT_BYTES = 16 << 10, /* an empty buffer larger than this is freed */
    MAX_VARINT_BYTES = 10,
    VARINT_MORE = 0x80
};

struct tw_shared_message {
    tw_allocator allocator;
    size_t users, size;
    uint8_t data[];
};

typedef struct entry {
    size_t size;
    tw_shared_message *shared;
} entry;

_Static_assert(sizeof(entry) == TW_SEND_QUEUE_ENTRY_BYTES, "streams count by it");

tw_shared_message *tw_shared_message_create(const tw_allocator *allocator, const void *data,
                                            size_t size) {
    tw_shared_message *shared =
        tw_alloc_aligned(allocator, sizeof *shared + size, _Alignof(tw_shared_message));
    if (!shared) return NULL;

    shared->allocator = allocator ? *allocator : (tw_allocator){0};
    shared->users = 1;
    shared->size = size;
    if (size) memcpy(shared->data, data, size);
    return shared;
}

void tw_shared_message_release(tw_shared_message *shared) {
    if (!shared || --shared->users > 0) return;
    tw_allocator allocator = shared->allocator;
    tw_free(&allocator, shared, 1, sizeof *shared + shared->size);
}

static void empty_buffer(tw_buffer *buffer) {
    if (buffer->capacity > KEPT_BYTES) tw_buffer_free(buffer);
    tw_buffer_clear(buffer);
}

void tw_buffer_wipe(tw_buffer *buffer) {
    if (buffer->data) sodium_memzero(buffer->data, buffer->capacity);
    tw_buffer_free(buffer);
}

static bool append(tw_send_queue *queue, entry header, const void *data) {
    tw_buffer *entries = &queue->entries;
    if (queue->first > entries->size / 2) {
        entries->size -= queue->first;
        memmove(entries->data, entries->data + queue->first, entries->size);
        queue->first = 0;
    }

    size_t inline_size = header.shared ? 0 : header.size;
    uint8_t *to = tw_buffer_extend(entries, sizeof header + inline_size);
    if (!to) return false;
    memcpy(to, &header, sizeof header);
    if (data) memcpy(to + sizeof header, data, inline_size);
    queue->waiting_bytes += header.size;
    return true;
}

tw_reason tw_send_queue_add(tw_send_queue *queue, const void *data, size_t size,
                            size_t max_queued_bytes) {
    size_t queued = queue->entries.size - queue->first;
    if (queued > max_queued_bytes || size > max_queued_bytes - queued) return TW_REASON_BACKLOG;
    return append(queue, (entry){.size = size}, data) ? TW_REASON_NONE : TW_REASON_MEMORY;
}

tw_reason tw_send_queue_add_shared(tw_send_queue *queue, tw_shared_message *shared) {
    if (!append(queue, (entry){.size = shared->size, .shared = shared}, NULL))
        return TW_REASON_MEMORY;
    shared->users++;
    return TW_REASON_NONE;
}

static entry entry_at(const tw_send_queue *queue, size_t offset) {
    entry header;
    memcpy(&header, queue->entries.data + offset, sizeof header);
    return header;
}

static size_t entry_bytes(entry header) {
    return sizeof header + (header.shared ? 0 : header.size);
}

static void drop_oldest(tw_send_queue *queue) {
    entry header = entry_at(queue, queue->first);
    queue->first += entry_bytes(header);
    queue->waiting_bytes -= header.size - queue->sent_bytes;
    queue->sent_bytes = 0;
    tw_shared_message_release(header.shared);

    if (queue->first == queue->entries.size) {
        queue->first = 0;
        empty_buffer(&queue->entries);
    }
}

void tw_send_queue_cancel(tw_send_queue *queue, const tw_shared_message *shared) {
    tw_buffer *entries = &queue->entries;
    size_t at = queue->first;
    while (at < entries->size && entry_at(queue, at).shared != shared)
        at += entry_bytes(entry_at(queue, at));
    if (at == entries->size) return;

    if (at == queue->first) {
        queue->cut_short |= queue->sent_bytes > 0;
        drop_oldest(queue);
        return;
    }
    entry header = entry_at(queue, at);
    entries->size -= sizeof header;
    memmove(entries->data + at, entries->data + at + sizeof header, entries->size - at);
    queue->waiting_bytes -= header.size;
    tw_shared_message_release(header.shared);
}

static size_t write_size(uint8_t *out, size_t size) {
    size_t used = 0;
    for (; size >= VARINT_MORE; size /= VARINT_MORE) out[used++] = (uint8_t)(size | VARINT_MORE);
    out[used++] = (uint8_t)size;
    return used;
}

size_t tw_send_queue_fragment(tw_send_queue *queue, uint8_t *out, size_t capacity) {
    size_t used = 0;
    queue->cut_short = false;
    /* A size is never split, nor left without a byte of its message. */
    while (!tw_send_queue_is_empty(queue) && capacity - used > MAX_VARINT_BYTES) {
        entry header = entry_at(queue, queue->first);
        const uint8_t *message = header.shared ? header.shared->data
                                               : queue->entries.data + queue->first + sizeof header;
        if (queue->sent_bytes == 0) used += write_size(out + used, header.size);

        size_t size = TW_MIN(header.size - queue->sent_bytes, capacity - used);
        memcpy(out + used, message + queue->sent_bytes, size);
        used += size;
        queue->sent_bytes += size;
        queue->waiting_bytes -= size;
        if (queue->sent_bytes == header.size) drop_oldest(queue);
    }
    return used;
}

void tw_send_queue_free(tw_send_queue *queue) {
    while (!tw_send_queue_is_empty(queue)) drop_oldest(queue);
    tw_buffer_wipe(&queue->entries);
}

void tw_reassembly_reset(tw_reassembly *reassembly) {
    if (reassembly->missing_bytes == 0) empty_buffer(&reassembly->message);
}

void tw_reassembly_cancel(tw_reassembly *reassembly) {
    reassembly->missing_bytes = 0;
    tw_reassembly_reset(reassembly);
}

/* Doubles the buffer, but never past the message, which may be much of the receiver's memory. */
static bool make_room(tw_reassembly *reassembly, size_t extra) {
    tw_buffer *message = &reassembly->message;
    if (message->data && extra <= message->capacity - message->size) return true;

    size_t capacity =
        message->size + TW_MIN(TW_MAX(extra, message->size), reassembly->missing_bytes);
    uint8_t *data = tw_alloc_aligned(message->allocator, capacity, 1);
    if (!data) return false;
    if (message->data) memcpy(data, message->data, message->size);
    tw_free(message->allocator, message->data, message->capacity, 1);
    message->data = data;
    message->capacity = capacity;
    return true;
}

tw_reason tw_reassembly_read(tw_reassembly *reassembly, tw_cursor *fragments,
                             size_t max_message_bytes, tw_cursor *out) {
    *out = (tw_cursor){0};
    if (reassembly->missing_bytes == 0) {
        tw_reassembly_reset(reassembly);
        uint64_t size = tw_take_varint(fragments);
        if (fragments->failed) return TW_REASON_PROTOCOL;
        if (size > max_message_bytes) return TW_REASON_TOO_LARGE;
        if (size <= fragments->size - fragments->at) {
            *out =
                (tw_cursor){.data = tw_take_bytes(fragments, (size_t)size), .size = (size_t)size};
            return TW_REASON_NONE;
        }
        reassembly->missing_bytes = (size_t)size;
    }

    tw_buffer *message = &reassembly->message;
    size_t size = TW_MIN(reassembly->missing_bytes, fragments->size - fragments->at);
    if (size == 0) return TW_REASON_PROTOCOL;
    if (!make_room(reassembly, size)) return TW_REASON_MEMORY;
    tw_put_bytes(message, tw_take_bytes(fragments, size), size);
    reassembly->missing_bytes -= size;
    if (reassembly->missing_bytes == 0)
        *out = (tw_cursor){.data = message->data, .size = message->size};
    return TW_REASON_NONE;
}
