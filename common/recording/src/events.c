#include "events.h"

#include "base/memory.h"
#include "proto/delta.h"
#include "recording/live.h"

/* An event's first varint has its reach, whether it has a sender, and then its type. */
enum { REACH_MASK = 7, HAS_SENDER = 8, TYPE_SHIFT = 4, TICK_BYTES = 8, SIZE_BYTES = 4 };

bool tw_needs_recipients(const tw_audience *audience) {
    return audience->reach == TW_REACH_GROUP || audience->reach == TW_REACH_NEAR;
}

static void put_float(tw_buffer *out, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    tw_put_uint(out, bits, sizeof bits);
}

static float take_float(tw_cursor *in) {
    uint32_t bits = (uint32_t)tw_take_uint(in, sizeof bits);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void put_audience(tw_buffer *out, const tw_audience *to, const tw_cursor *recipients) {
    if (to->reach == TW_REACH_PLAYER) tw_put_varint(out, to->player);
    if (to->reach == TW_REACH_TEAM) tw_put_varint(out, to->team);
    for (size_t i = 0; to->reach == TW_REACH_VIEWERS && i < TW_COUNT(to->entities); i++) {
        tw_put_varint(out, tw_entity_generation(to->entities[i]));
        if (tw_entity_generation(to->entities[i]))
            tw_put_varint(out, tw_entity_index(to->entities[i]));
    }
    if (to->reach == TW_REACH_NEAR) {
        const float sphere[] = {to->centre.x, to->centre.y, to->centre.z, to->radius};
        for (size_t i = 0; i < TW_COUNT(sphere); i++) put_float(out, sphere[i]);
    }
    if (!tw_needs_recipients(to)) return;
    tw_put_varint(out, to->group);
    tw_put_blob(out, recipients->data, recipients->size);
}

static void take_audience(tw_cursor *in, tw_audience *to, tw_cursor *recipients) {
    if (to->reach == TW_REACH_PLAYER) to->player = tw_take_varint(in);
    if (to->reach == TW_REACH_TEAM) to->team = (uint32_t)tw_take_varint(in);
    for (size_t i = 0; to->reach == TW_REACH_VIEWERS && i < TW_COUNT(to->entities); i++) {
        uint32_t generation = (uint32_t)tw_take_varint(in);
        if (generation) to->entities[i] = tw_entity_make((uint32_t)tw_take_varint(in), generation);
    }
    if (to->reach == TW_REACH_NEAR) {
        float *const sphere[] = {&to->centre.x, &to->centre.y, &to->centre.z, &to->radius};
        for (size_t i = 0; i < TW_COUNT(sphere); i++) *sphere[i] = take_float(in);
    }
    if (!tw_needs_recipients(to)) return;
    to->group = (uint32_t)tw_take_varint(in);
    recipients->data = tw_take_blob(in, &recipients->size);
}

/* One that waits starts with its own tick and its size. */
void tw_events_put(tw_buffer *waiting, const tw_layout *layout, const tw_stored_event *stored,
                   uint32_t *lanes) {
    const tw_event *event = &stored->event;
    const tw_part *part = stored->part;
    tw_put_uint(waiting, event->tick, TICK_BYTES);
    tw_put_uint(waiting, 0, SIZE_BYTES);
    size_t start = waiting->size;

    uint64_t number = (uint64_t)(part - layout->parts) - layout->component_count;
    tw_put_varint(waiting,
                  number << TYPE_SHIFT | (event->sender ? HAS_SENDER : 0) | event->audience.reach);
    if (event->sender) tw_put_varint(waiting, event->sender);
    put_audience(waiting, &event->audience, &stored->recipients);

    size_t value_at = waiting->size;
    tw_bit_writer bits = {.capacity = (tw_part_compact_max_bits(part) + 7) / 8};
    bits.data = tw_buffer_extend(waiting, bits.capacity + TW_BITS_SLACK);
    if (waiting->failed) return;

    tw_part_pack(layout, part, event->value ? event->value : part->type->defaults, lanes, NULL);
    tw_part_write_compact(&bits, layout, part, lanes);
    waiting->size = value_at + tw_bits_finish(&bits);
    tw_store_uint(waiting->data + start - SIZE_BYTES, waiting->size - start, SIZE_BYTES);
}

void tw_events_attach(tw_buffer *events, const tw_buffer *waiting, tw_tick tick) {
    for (tw_cursor in = {.data = waiting->data, .size = waiting->size}; in.at < in.size;) {
        uint64_t age = tick - tw_take_uint(&in, TICK_BYTES);
        size_t size = (size_t)tw_take_uint(&in, SIZE_BYTES);
        tw_put_varint(events, age << 1 ^ (0 - (age >> 63)));
        tw_put_bytes(events, tw_take_bytes(&in, size), size);
    }
}

/* Returns the number of its type. */
static uint64_t take_head(tw_cursor *in, uint32_t version, tw_tick tick, tw_stored_event *out) {
    tw_event *event = &out->event;
    uint64_t first = tw_take_varint(in);
    if (version == 1) {
        event->tick = tw_take_varint(in);
        event->sender = tw_take_varint(in);
        return first;
    }

    event->tick = tick - (first >> 1 ^ (0 - (first & 1)));
    uint64_t marks = tw_take_varint(in);
    if (marks & HAS_SENDER) event->sender = tw_take_varint(in);
    event->audience.reach = (tw_reach)(marks & REACH_MASK);
    in->failed |= (marks & REACH_MASK) > TW_REACH_NEAR;
    take_audience(in, &event->audience, &out->recipients);
    return marks >> TYPE_SHIFT;
}

bool tw_events_take(tw_cursor *events, const tw_layout *layout, uint32_t version, tw_tick tick,
                    tw_stored_event *out, uint32_t *lanes) {
    *out = (tw_stored_event){0};
    uint64_t number = take_head(events, version, tick, out);
    if (events->failed || number >= layout->part_count - layout->component_count) return false;
    const tw_part *part = out->part = &layout->parts[layout->component_count + number];
    out->event.type = part->id;

    tw_bit_reader bits = {.data = events->data + events->at, .size = events->size - events->at};
    return part->type->role == TW_ROLE_EVENT &&
           (version == 1 ? tw_part_read : tw_part_read_compact)(&bits, layout, part, lanes) &&
           !tw_bits_failed(&bits) && tw_take_bytes(events, (bits.at + 7) / 8);
}

bool tw_stored_event_reaches(const tw_stored_event *stored, tw_player player, uint32_t team) {
    const tw_audience *to = &stored->event.audience;
    if (to->reach == TW_REACH_PLAYER) return to->player == player;
    if (to->reach == TW_REACH_TEAM) return team != 0 && to->team == team;
    if (!tw_needs_recipients(to) || (to->reach == TW_REACH_GROUP && to->group == 0)) return true;

    for (tw_cursor ids = stored->recipients; ids.at < ids.size && !ids.failed;)
        if (tw_take_varint(&ids) == player) return true;
    return false;
}
