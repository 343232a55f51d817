/* Byte streams for messages and files. Integers are little-endian; a varint is seven bits a byte,
 * low bits first. Failure sticks, so a caller checks `failed` once, at the end. */
#ifndef TW_BASE_BYTES_H
#define TW_BASE_BYTES_H

#include <tickwire/base.h>

TW_BEGIN_API

/* Grows as it is written. Starts zeroed but for the allocator, which is borrowed. */
typedef struct tw_buffer {
    const tw_allocator *allocator;
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* out of memory */
} tw_buffer;

/* Appends `size` bytes for the caller to fill; NULL on failure. */
uint8_t *tw_buffer_extend(tw_buffer *buffer, size_t size);
void tw_put_bytes(tw_buffer *buffer, const void *bytes, size_t size);
void tw_put_uint(tw_buffer *buffer, uint64_t value, size_t size);
void tw_put_varint(tw_buffer *buffer, uint64_t value);
/* A varint size, then the bytes. */
void tw_put_blob(tw_buffer *buffer, const void *bytes, size_t size);
/* Appends text, and keeps a zero after it that `size` does not count. */
void tw_put_format(tw_buffer *buffer, const char *format, ...) TW_PRINTF(2, 3);
/* Empties it and forgets a failure, keeping the memory. */
void tw_buffer_clear(tw_buffer *buffer);
void tw_buffer_free(tw_buffer *buffer);

/* After an overrun every read gives zero or NULL. */
typedef struct tw_cursor {
    const uint8_t *data;
    size_t size, at;
    bool failed;
} tw_cursor;

const uint8_t *tw_take_bytes(tw_cursor *cursor, size_t size);
uint64_t tw_take_uint(tw_cursor *cursor, size_t size);
uint64_t tw_take_varint(tw_cursor *cursor);
const uint8_t *tw_take_blob(tw_cursor *cursor, size_t *out_size);

/* The CRC-32 of IEEE 802.3 and zlib. Start with 0, and pass the last result to go on. */
uint32_t tw_crc32(uint32_t crc, const void *bytes, size_t size);

static inline void tw_store_uint(uint8_t *to, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++) to[i] = (uint8_t)(value >> (8 * i));
}

static inline uint64_t tw_load_uint(const uint8_t *from, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) value |= (uint64_t)from[i] << (8 * i);
    return value;
}

TW_END_API
#endif
