/* The exact state of predicted entities. docs/protocol.md has the bytes. */
#include "proto/messages.h"

void tw_exact_write(tw_buffer *out, const tw_exact_head *head, const uint32_t *remainders) {
    tw_put_varint(out, head->index);
    tw_put_varint(out, (uint64_t)head->remainder_count << 1 | head->has_spawn_key);
    if (head->has_spawn_key) {
        tw_put_varint(out, head->age);
        tw_put_varint(out, head->ordinal);
    }
    for (uint32_t i = 0; i < head->remainder_count; i++)
        tw_put_varint(out, remainders[i] << 1 ^ (0 - (remainders[i] >> 31)));
}

static uint32_t take_word(tw_cursor *in) {
    uint64_t value = tw_take_varint(in);
    if (value > UINT32_MAX) in->failed = true;
    return (uint32_t)value;
}

bool tw_exact_read(tw_cursor *in, tw_exact_head *head) {
    if (in->failed || in->at == in->size) return false;
    *head = (tw_exact_head){.index = take_word(in)};
    uint32_t shape = take_word(in);
    head->has_spawn_key = shape & 1;
    head->remainder_count = shape >> 1;
    if (head->has_spawn_key) {
        head->age = tw_take_varint(in);
        head->ordinal = take_word(in);
    }
    if (head->remainder_count > in->size - in->at) in->failed = true;
    return !in->failed;
}

uint32_t tw_exact_read_remainder(tw_cursor *in) {
    uint32_t zigzag = take_word(in);
    return zigzag >> 1 ^ (0 - (zigzag & 1));
}
