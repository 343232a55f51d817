/* Batches of events. Each event is whole bytes, so a server encodes it once and copies it into the
 * batch of every client that gets it. */
#include "proto/messages.h"

#include "proto/delta.h"

void tw_batch_head_write(tw_buffer *out, tw_batch_head head) {
    tw_put_varint(out, head.epoch);
    tw_put_varint(out, head.tick);
}

tw_batch_head tw_batch_head_read(tw_cursor *in) {
    uint64_t epoch = tw_take_varint(in);
    if (epoch > UINT32_MAX) in->failed = true;
    return (tw_batch_head){(uint32_t)epoch, tw_take_varint(in)};
}

static size_t part_bytes(const tw_part *part) {
    return ((size_t)part->raw_bits + 7) / 8;
}

void tw_wire_event_write(tw_message_codec *codec, tw_buffer *out, const tw_wire_event *event,
                         uint64_t *clamps) {
    const tw_layout *layout = codec->layout;
    uint64_t number = (uint64_t)(event->part - layout->parts) - layout->component_count;
    tw_put_varint(out, number << 1 | (event->age != 0));
    if (event->age) tw_put_varint(out, event->age);

    tw_bit_writer bits = {.capacity = part_bytes(event->part)};
    bits.data = tw_buffer_extend(out, bits.capacity + TW_BITS_SLACK);
    if (!bits.data) return;

    tw_part_pack(layout, event->part, event->value, codec->lanes, clamps);
    tw_part_write(&bits, layout, event->part, codec->lanes);
    tw_bits_finish(&bits);
    out->size -= TW_BITS_SLACK;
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
    event->age = head & 1 ? tw_take_varint(in) : 0;
    event->part = event_part(codec->layout, head >> 1);
    if (!event->part) {
        in->failed = true;
        return false;
    }

    tw_bit_reader bits = {.size = part_bytes(event->part)};
    bits.data = tw_take_bytes(in, bits.size);
    if (in->failed || !tw_part_read(&bits, codec->layout, event->part, codec->lanes)) {
        in->failed = true;
        return false;
    }
    event->value = tw_message_unpack(codec, event->part, codec->lanes);
    return true;
}
