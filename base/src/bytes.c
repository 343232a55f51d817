#include "base/bytes.h"

#include "base/memory.h"
#include "base/os.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 64, VARINT_BITS = 7, VARINT_MORE = 0x80, VARINT_MAX_SIZE = 10 };

static bool grow(tw_buffer *buffer, size_t extra) {
    if (extra > SIZE_MAX / 4 - buffer->size) return false;
    size_t capacity = TW_MAX(buffer->capacity * 2, (size_t)FIRST_CAPACITY);
    capacity = TW_MAX(capacity, buffer->size + extra);

    uint8_t *data = tw_alloc_aligned(buffer->allocator, capacity, TW_PLAIN_ALIGN);
    if (!data) return false;
    if (buffer->data) memcpy(data, buffer->data, buffer->size);
    tw_free(buffer->allocator, buffer->data, buffer->capacity, 1);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

uint8_t *tw_buffer_extend(tw_buffer *buffer, size_t size) {
    bool fits = buffer->data && size <= buffer->capacity - buffer->size;
    if (buffer->failed || (!fits && !grow(buffer, size))) {
        buffer->failed = true;
        return NULL;
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

void tw_put_bytes(tw_buffer *buffer, const void *bytes, size_t size) {
    uint8_t *to = tw_buffer_extend(buffer, size);
    if (to && size) memcpy(to, bytes, size);
}

void tw_put_uint(tw_buffer *buffer, uint64_t value, size_t size) {
    uint8_t *to = tw_buffer_extend(buffer, size);
    if (to) tw_store_uint(to, value, size);
}

void tw_put_varint(tw_buffer *buffer, uint64_t value) {
    uint8_t bytes[VARINT_MAX_SIZE];
    size_t size = 0;
    for (; value >= VARINT_MORE; value >>= VARINT_BITS) {
        bytes[size++] = (uint8_t)(value | VARINT_MORE);
    }
    bytes[size++] = (uint8_t)value;
    tw_put_bytes(buffer, bytes, size);
}

void tw_put_blob(tw_buffer *buffer, const void *bytes, size_t size) {
    tw_put_varint(buffer, size);
    tw_put_bytes(buffer, bytes, size);
}

void tw_put_format(tw_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = tw_vformat(NULL, 0, format, arguments);
    va_end(arguments);

    if (length < 0) buffer->failed = true;
    char *to = (char *)tw_buffer_extend(buffer, (size_t)length + 1);
    if (!to) return;

    va_start(arguments, format);
    tw_vformat(to, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size--;
}

void tw_buffer_clear(tw_buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
}

void tw_buffer_free(tw_buffer *buffer) {
    tw_free(buffer->allocator, buffer->data, buffer->capacity, 1);
    *buffer = (tw_buffer){.allocator = buffer->allocator};
}

const uint8_t *tw_take_bytes(tw_cursor *cursor, size_t size) {
    if (size > cursor->size - cursor->at) cursor->failed = true;
    if (cursor->failed || !cursor->data) return NULL;
    cursor->at += size;
    return cursor->data + cursor->at - size;
}

uint64_t tw_take_uint(tw_cursor *cursor, size_t size) {
    const uint8_t *from = tw_take_bytes(cursor, size);
    return from ? tw_load_uint(from, size) : 0;
}

uint64_t tw_take_varint(tw_cursor *cursor) {
    uint64_t value = 0;
    for (uint32_t shift = 0; shift < 64; shift += VARINT_BITS) {
        uint64_t byte = tw_take_uint(cursor, 1);
        uint64_t digits = byte & (VARINT_MORE - 1);
        if (digits << shift >> shift != digits) break;
        value |= digits << shift;
        if (!(byte & VARINT_MORE)) return cursor->failed ? 0 : value;
    }
    cursor->failed = true;
    return 0;
}

const uint8_t *tw_take_blob(tw_cursor *cursor, size_t *out_size) {
    uint64_t size = tw_take_varint(cursor);
    const uint8_t *bytes = tw_take_bytes(cursor, (size_t)TW_MIN(size, (uint64_t)SIZE_MAX));
    *out_size = bytes ? (size_t)size : 0;
    return bytes;
}
