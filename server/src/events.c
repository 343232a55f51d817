#include "events.h"

#include "marks.h"
#include "packets.h"

enum { LISTS_PER_RECIPIENT = 2 };
/* Unreliable events are cosmetic, so a crowd of them may not swamp a client. */
enum { MAX_EVENT_DATAGRAMS = 4 };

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

static void add_recipient(tw_event_fanout *fanout, tw_reach reach, uint64_t id) {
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
            if (audience->entities[i])
                add_recipient(fanout, TW_REACH_VIEWERS, audience->entities[i]);
    } else {
        add_recipient(fanout, audience->reach,
                      audience->reach == TW_REACH_PLAYER ? audience->player : 0);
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

void tw_event_scratch_init(tw_event_scratch *scratch, const tw_allocator *allocator) {
    scratch->reliable.allocator = scratch->unreliable.allocator = allocator;
}

void tw_event_scratch_free(tw_event_scratch *scratch) {
    tw_bitset_free(&scratch->found, scratch->reliable.allocator);
    tw_buffer_free(&scratch->reliable);
    tw_buffer_free(&scratch->unreliable);
}

/* Adds to `found` the numbers of one recipient's events. */
static inline void look_up(const tw_event_fanout *fanout, tw_reach reach, uint64_t id,
                           tw_bitset *found) {
    for (uint32_t at = fanout->lists[id & (fanout->list_count - 1)]; at != 0;) {
        const tw_recipient *recipient = &fanout->recipients[at - 1];
        if (recipient->id == id && recipient->reach == reach)
            tw_bitset_add(found, recipient->event);
        at = recipient->next;
    }
}

static void find_events(const tw_event_fanout *fanout, const tw_aoi_grid *grid,
                        const tw_event_client *client, tw_bitset *found) {
    look_up(fanout, TW_REACH_EVERYONE, 0, found);
    look_up(fanout, TW_REACH_PLAYER, client->player, found);
    if (!fanout->has_viewers) return;

    enum { BATCH = 256 };
    const tw_view *view = client->view;
    for (uint32_t first = 0; first < view->count; first += BATCH) {
        uint32_t named[BATCH];
        uint32_t count =
            tw_pick_marked(fanout->named, TW_FANOUT_FILTER_SIZE - 1, view->indices + first,
                           TW_MIN(view->count - first, BATCH), named);
        for (uint32_t i = 0; i < count; i++)
            look_up(fanout, TW_REACH_VIEWERS, tw_node_at(grid, named[i])->entity, found);
    }

    /* A rocket's viewers get its blast, though it is gone in the same tick. */
    for (uint32_t i = 0; i < client->destroyed_count; i++)
        look_up(fanout, TW_REACH_VIEWERS, client->destroyed[i], found);
}

static void add_to_batch(const tw_event_fanout *fanout, tw_buffer *batch,
                         const tw_encoded_event *event) {
    if (batch->size == 0) {
        tw_put_uint(batch, TW_MESSAGE_EVENTS, 1);
        tw_batch_head_write(batch, (tw_batch_head){fanout->epoch, fanout->tick});
    }
    tw_put_bytes(batch, fanout->bytes.data + event->offset, event->size);
}

/* A datagram has its kind in its seal, and so leaves out the batch's first byte. */
static void send_unreliable_batch(tw_buffer *batch, tw_connection *connection, tw_buffer *packets) {
    if (batch->size > 0 && !batch->failed) {
        uint8_t *payload = tw_packets_add(packets, connection, TW_DATAGRAM_EVENTS, batch->size - 1);
        if (payload) memcpy(payload, batch->data + 1, batch->size - 1);
    }
    tw_buffer_clear(batch);
}

bool tw_fanout_send(const tw_event_fanout *fanout, const tw_aoi_grid *grid,
                    const tw_event_client *client, tw_event_scratch *scratch, tw_buffer *packets) {
    if (!tw_bitset_reserve(&scratch->found, fanout->bytes.allocator, fanout->event_count))
        return false;
    find_events(fanout, grid, client, &scratch->found);

    tw_buffer *reliable = &scratch->reliable, *unreliable = &scratch->unreliable;
    uint32_t datagrams = 0;
    tw_buffer_clear(reliable);
    for (uint32_t cursor = 0, number; tw_bitset_take(&scratch->found, &cursor, &number);) {
        const tw_encoded_event *event = &fanout->events[number];
        bool as_datagram =
            event->unreliable && TW_BATCH_HEAD_MAX_BYTES + event->size <= client->max_datagram;
        if (as_datagram && unreliable->size + event->size > client->max_datagram) {
            send_unreliable_batch(unreliable, client->connection, packets);
            datagrams++;
        }
        if (as_datagram && datagrams == MAX_EVENT_DATAGRAMS) continue;

        add_to_batch(fanout, as_datagram ? unreliable : reliable, event);
        ++*client->events_sent;
    }

    send_unreliable_batch(unreliable, client->connection, packets);
    if (reliable->failed) return false;
    if (reliable->size > 0)
        tw_connection_send_message(client->connection, reliable->data, reliable->size);
    return true;
}
