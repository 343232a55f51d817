/* Batches of events. Each event is whole bytes, so a server encodes it once and copies it into the
 * batch of every client that gets it. */
#include "proto/messages.h"

#include "proto/delta.h"

enum { HAS_AGE = 1 << 0, IS_PRIVATE = 1 << 1, IS_OWN = 1 << 2, FLAG_BITS = 3 };

void tw_batch_head_write(tw_buffer *out, tw_batch_head head) {
    tw_put_varint(out, head.epoch);
    tw_put_varint(out, head.tick);
}

tw_batch_head tw_batch_head_read(tw_cursor *in) {
    uint64_t epoch = tw_take_varint(in);
    if (epoch > UINT32_MAX) in->failed = true;
    return (tw_batch_head){(uint32_t)epoch, tw_take_varint(in)};
}

void tw_wire_event_write(tw_message_codec *codec, tw_buffer *out, const tw_wire_event *event,
                         uint64_t *clamps) {
    const tw_layout *layout = codec->layout;
    uint64_t number = (uint64_t)(event->part - layout->parts) - layout->component_count;
    tw_put_varint(out, number << FLAG_BITS | (event->is_private ? IS_PRIVATE : 0) |
                           (event->is_own ? IS_OWN : 0) | (event->age ? HAS_AGE : 0));
    if (event->age) tw_put_varint(out, event->age);

    tw_bit_writer bits = {.capacity = (tw_part_compact_max_bits(event->part) + 7) / 8};
    bits.data = tw_buffer_extend(out, bits.capacity + TW_BITS_SLACK);
    if (!bits.data) return;

    tw_part_pack(layout, event->part, event->value, codec->lanes, clamps);
    tw_part_write_compact(&bits, layout, event->part, codec->lanes);
    out->size -= bits.capacity + TW_BITS_SLACK - tw_bits_finish(&bits);
}

void tw_wire_event_mark_own(uint8_t *bytes) {
    bytes[0] |= IS_OWN;
}

void tw_wire_event_copy(tw_buffer *out, const uint8_t *bytes, size_t size, uint64_t more_age) {
    tw_cursor in = {.data = bytes, .size = size};
    if (more_age) {
        uint64_t head = tw_take_varint(&in);
        tw_put_varint(out, head | HAS_AGE);
        tw_put_varint(out, more_age + (head & HAS_AGE ? tw_take_varint(&in) : 0));
    }
    tw_put_bytes(out, bytes + in.at, size - in.at);
}

/* NULL unless that input or event type is an event. */
static const tw_part *event_part(const tw_layout *layout, uint64_t number) {
    if (number >= layout->part_count - layout->component_count) return NULL;
    const tw_part *part = &layout->parts[layout->component_count + number];
    return part->type->role == TW_ROLE_EVENT ? part : NULL;
}

bool tw_wire_event_read(tw_message_codec *codec, tw_cursor *in, tw_wire_event *event) {
    if (in->failed || in->at == in->size) return false;

    uint64_t head = tw_take_varint(in);
    event->age = head & HAS_AGE ? tw_take_varint(in) : 0;
    event->part = event_part(codec->layout, head >> FLAG_BITS);
    event->is_private = (head & IS_PRIVATE) != 0;
    event->is_own = (head & IS_OWN) != 0;
    if (!event->part) {
        in->failed = true;
        return false;
    }

    tw_bit_reader bits = {.data = in->data + in->at, .size = in->size - in->at};
    if (in->failed || !tw_part_read_compact(&bits, codec->layout, event->part, codec->lanes)) {
        in->failed = true;
        return false;
    }
    in->at += (bits.at + 7) / 8;
    event->value = tw_message_unpack(codec, event->part, codec->lanes);
    return true;
}
