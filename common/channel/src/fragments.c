/* The send queue of reliable messages, their fragmentation, and their reassembly. */
#include "fragments.h"

#include "base/memory.h"

#include <sodium.h>
#include <string.h>

enum {
    MAX_SHARED_MESSAGES =
        16,                /* so that a peer that reads nothing cannot keep every old level alive */
    KEPT_BYTES = 16 << 10, /* an empty buffer larger than this is freed */
    FRAGMENT_HEAD_BYTES = 2, /* at most, for TW_MAX_PAYLOAD */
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
    if (queue->shared_count == MAX_SHARED_MESSAGES) return TW_REASON_BACKLOG;
    if (!append(queue, (entry){.size = shared->size, .shared = shared}, NULL)) {
        return TW_REASON_MEMORY;
    }
    shared->users++;
    queue->shared_count++;
    return TW_REASON_NONE;
}

static entry oldest_entry(const tw_send_queue *queue) {
    entry header;
    memcpy(&header, queue->entries.data + queue->first, sizeof header);
    return header;
}

static void drop_oldest(tw_send_queue *queue) {
    entry header = oldest_entry(queue);
    queue->first += sizeof header + (header.shared ? 0 : header.size);
    queue->sent_bytes = 0;
    queue->shared_count -= header.shared != NULL;
    tw_shared_message_release(header.shared);

    if (queue->first == queue->entries.size) {
        queue->first = 0;
        empty_buffer(&queue->entries);
    }
}

static size_t write_fragment_head(uint8_t *out, size_t size, bool more) {
    size_t value = size * 2 + more;
    out[0] = (uint8_t)value;
    if (value < VARINT_MORE) return 1;
    out[0] |= VARINT_MORE;
    out[1] = (uint8_t)(value / VARINT_MORE);
    return FRAGMENT_HEAD_BYTES;
}

size_t tw_send_queue_fragment(tw_send_queue *queue, uint8_t *out, size_t capacity) {
    size_t used = 0;
    while (!tw_send_queue_is_empty(queue) && capacity - used > FRAGMENT_HEAD_BYTES) {
        entry header = oldest_entry(queue);
        const uint8_t *message = header.shared ? header.shared->data
                                               : queue->entries.data + queue->first + sizeof header;
        size_t left = header.size - queue->sent_bytes;
        size_t size = TW_MIN(left, capacity - used - FRAGMENT_HEAD_BYTES);

        used += write_fragment_head(out + used, size, size < left);
        memcpy(out + used, message + queue->sent_bytes, size);
        used += size;
        queue->sent_bytes += size;
        queue->waiting_bytes -= size;
        if (size == left) drop_oldest(queue);
    }
    return used;
}

void tw_send_queue_free(tw_send_queue *queue) {
    while (!tw_send_queue_is_empty(queue)) drop_oldest(queue);
    queue->waiting_bytes = 0;
    tw_buffer_wipe(&queue->entries);
}

void tw_reassembly_reset(tw_reassembly *reassembly) {
    if (!reassembly->complete) return;
    reassembly->complete = false;
    empty_buffer(&reassembly->message);
}

tw_reason tw_reassembly_read(tw_reassembly *reassembly, tw_cursor *fragments,
                             size_t max_message_bytes, tw_cursor *out) {
    *out = (tw_cursor){0};
    tw_reassembly_reset(reassembly);

    uint64_t head = tw_take_varint(fragments);
    bool more = head % 2;
    size_t size = (size_t)TW_MIN(head / 2, TW_MAX_PAYLOAD);
    const uint8_t *data = tw_take_bytes(fragments, size);
    if (!data) return TW_REASON_PROTOCOL;

    tw_buffer *message = &reassembly->message;
    if (message->size + size > max_message_bytes) return TW_REASON_TOO_LARGE;
    if (!more && message->size == 0) {
        *out = (tw_cursor){.data = data, .size = size};
        return TW_REASON_NONE;
    }

    tw_put_bytes(message, data, size);
    if (message->failed) return TW_REASON_MEMORY;
    reassembly->complete = !more;
    if (reassembly->complete) *out = (tw_cursor){.data = message->data, .size = message->size};
    return TW_REASON_NONE;
}
