/* A list with one writer and one reader. The reader keeps its last block, so that the two share
 * only that block's link. */
#include "delay_buffer.h"

#include <stdlib.h>
#include <string.h>

struct delay_block {
    _Atomic(delay_block *) next;
    uint64_t offset;
    size_t size;
    uint8_t bytes[];
};

void delay_buffer_init(delay_buffer *buffer, size_t limit) {
    delay_block *empty = allocate(1, sizeof *empty);
    *buffer = (delay_buffer){.limit = limit, .held = sizeof *empty, .first = empty, .last = empty};
}

void delay_buffer_free(delay_buffer *buffer) {
    buffer->read_end = UINT64_MAX;
    delay_buffer_trim(buffer);
    free(buffer->first);
}

bool delay_buffer_charge(delay_buffer *buffer, size_t size) {
    if (buffer->overflowed || buffer->held + size > buffer->limit) {
        buffer->overflowed = true;
        return false;
    }
    buffer->held += size;
    return true;
}

void delay_buffer_refund(delay_buffer *buffer, size_t size) {
    buffer->held -= size;
}

static size_t write_bytes(void *user, const void *bytes, size_t size) {
    delay_buffer *buffer = user;
    if (!delay_buffer_charge(buffer, sizeof(delay_block) + size)) return 0;

    delay_block *block = allocate(1, sizeof *block + size);
    block->offset = buffer->last->offset + buffer->last->size;
    block->size = size;
    memcpy(block->bytes, bytes, size);
    delay_block *before = buffer->last;
    buffer->last = block;
    before->next = block;
    return size;
}

static size_t read_bytes(void *user, uint64_t offset, void *out, size_t size) {
    delay_buffer *buffer = user;
    const delay_block *block = buffer->first;
    while (block && offset >= block->offset + block->size) block = block->next;
    if (!block || offset < block->offset) return 0;

    size_t start = (size_t)(offset - block->offset);
    if (size > block->size - start) size = block->size - start;
    memcpy(out, block->bytes + start, size);
    buffer->read_end = offset + size;
    return size;
}

tw_sink delay_buffer_sink(delay_buffer *buffer) {
    return (tw_sink){.write = write_bytes, .user = buffer};
}

tw_source delay_buffer_source(delay_buffer *buffer) {
    return (tw_source){.read = read_bytes, .user = buffer};
}

bool delay_buffer_is_empty(const delay_buffer *buffer) {
    return buffer->first->size == 0 && !buffer->first->next;
}

void delay_buffer_trim(delay_buffer *buffer) {
    for (delay_block *next; (next = buffer->first->next) && next->offset <= buffer->read_end;) {
        delay_buffer_refund(buffer, sizeof *next + buffer->first->size);
        free(buffer->first);
        buffer->first = next;
    }
}
