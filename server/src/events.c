#include "events.h"

enum { LISTS_PER_RECIPIENT = 2 };

void tw_fanout_free(tw_event_fanout *fanout) {
    const tw_allocator *allocator = fanout->bytes.allocator;
    tw_free(allocator, fanout->events, fanout->event_capacity, sizeof *fanout->events);
    tw_free(allocator, fanout->recipients, fanout->recipient_capacity, sizeof *fanout->recipients);
    tw_free(allocator, fanout->lists, fanout->list_capacity, sizeof *fanout->lists);
    tw_buffer_free(&fanout->bytes);
}

void tw_fanout_clear(tw_event_fanout *fanout) {
    tw_buffer_clear(&fanout->bytes);
    fanout->event_count = fanout->recipient_count = 0;
    if (fanout->has_viewers) memset(fanout->named, 0, sizeof fanout->named);
    fanout->has_viewers = false;
}

static void address(tw_event_fanout *fanout, tw_reach reach, uint64_t id) {
    if (reach == TW_REACH_VIEWERS) fanout->named[id % TW_FANOUT_FILTER_SIZE] = true;
    fanout->recipients[fanout->recipient_count++] =
        (tw_recipient){.reach = reach, .id = id, .event = fanout->event_count};
}

bool tw_fanout_add(tw_event_fanout *fanout, tw_message_codec *codec, const tw_wire_event *event,
                   const tw_audience *audience, uint64_t *clamps) {
    const tw_allocator *allocator = fanout->bytes.allocator;
    size_t offset = fanout->bytes.size;
    tw_wire_event_write(codec, &fanout->bytes, event, clamps);
    if (fanout->bytes.failed ||
        !tw_reserve_ahead(allocator, &fanout->events, &fanout->event_capacity,
                          fanout->event_count + 1, sizeof *fanout->events) ||
        !tw_reserve_ahead(allocator, &fanout->recipients, &fanout->recipient_capacity,
                          fanout->recipient_count + TW_COUNT(audience->entities),
                          sizeof *fanout->recipients))
        return false;

    if (audience->reach == TW_REACH_VIEWERS) {
        fanout->has_viewers = true;
        for (size_t i = 0; i < TW_COUNT(audience->entities); i++)
            if (audience->entities[i]) address(fanout, TW_REACH_VIEWERS, audience->entities[i]);
    } else {
        address(fanout, audience->reach, audience->reach == TW_REACH_PLAYER ? audience->player : 0);
    }

    fanout->events[fanout->event_count++] = (tw_encoded_event){
        .offset = offset,
        .size = fanout->bytes.size - offset,
        .unreliable = (event->part->flags & TW_UNRELIABLE) != 0,
    };
    return true;
}

bool tw_fanout_sort(tw_event_fanout *fanout) {
    size_t count = (size_t)LISTS_PER_RECIPIENT << tw_bit_length(fanout->recipient_count);
    if (!tw_reserve_ahead(fanout->bytes.allocator, &fanout->lists, &fanout->list_capacity, count,
                          sizeof *fanout->lists))
        return false;

    fanout->list_count = (uint32_t)count;
    memset(fanout->lists, 0, count * sizeof *fanout->lists);
    for (uint32_t i = 0; i < fanout->recipient_count; i++) {
        uint32_t *list = &fanout->lists[fanout->recipients[i].id & (count - 1)];
        fanout->recipients[i].next = *list;
        *list = i + 1;
    }
    return true;
}
