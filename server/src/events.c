#include "events.h"

#include "marks.h"
#include "packets.h"

#include <math.h>

enum { LISTS_PER_RECIPIENT = 2, CORNERS = 1 << TW_AOI_AXES, MAX_RECIPIENTS = CORNERS + 1 };
/* Of unreliable events in one send. More would overflow a socket's buffer, and the snapshot too. */
enum { MAX_EVENT_DATAGRAMS = 32 };
/* Cells for TW_REACH_NEAR have a side of 2^(size + MIN_CELL_EXPONENT); the last size is all space.
 */
enum { CELL_SIZES = 64, MIN_CELL_EXPONENT = -8 };
/* The recipient of every TW_REACH_NEAR event. A cell with the same hash costs only time. */
enum { SPECTATORS = 0 };

static bool in_group(const tw_viewer *viewer, uint32_t group) {
    for (uint32_t i = 0; i < viewer->group_count; i++)
        if (viewer->groups[i] == group) return true;
    return group == 0;
}

static bool is_near(const tw_audience *to, const tw_viewer *viewer) {
    if (!in_group(viewer, to->group)) return false;
    if (viewer->spectator) return true;

    double x = (double)viewer->position[0] - to->centre.x;
    double y = (double)viewer->position[1] - to->centre.y;
    double z = (double)viewer->position[2] - to->centre.z;
    return viewer->has_position && sqrt(x * x + y * y + z * z) <= to->radius;
}

bool tw_audience_includes(const tw_audience *to, const tw_viewer *viewer, uint32_t team) {
    switch (to->reach) {
    case TW_REACH_EVERYONE: return true;
    case TW_REACH_PLAYER: return to->player == viewer->player;
    case TW_REACH_TEAM: return team && to->team == team;
    case TW_REACH_GROUP: return in_group(viewer, to->group);
    case TW_REACH_NEAR: return is_near(to, viewer);
    default: return false;
    }
}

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
    fanout->has_viewers = fanout->names_followers = fanout->has_teams = fanout->has_near = false;
    fanout->cell_sizes = 0;
}

static void add_recipient(tw_event_fanout *fanout, tw_reach reach, uint64_t id) {
    if (reach == TW_REACH_VIEWERS) fanout->named[id % TW_FANOUT_FILTER_SIZE] = true;
    fanout->recipients[fanout->recipient_count++] =
        (tw_recipient){.reach = reach, .id = id, .event = fanout->event_count};
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash ^= value;
    return tw_random_next(&hash);
}

static uint64_t cell_at(uint32_t size, const double position[TW_AOI_AXES]) {
    uint64_t hash = mix(0, size);
    for (int axis = 0; size < CELL_SIZES - 1 && axis < TW_AOI_AXES; axis++) {
        /* A flat game lies in the middle of a cell. */
        double cell = floor(ldexp(position[axis], -(int)size - MIN_CELL_EXPONENT) + 0.5);
        hash = mix(hash, (uint64_t)(int64_t)fmin(fmax(cell, -0x1p62), 0x1p62));
    }
    return hash;
}

/* Cells are at least as wide as the sphere, so its bounding box has a corner in each that it meets.
 */
static void add_cells(tw_event_fanout *fanout, const tw_audience *to) {
    const double centre[TW_AOI_AXES] = {to->centre.x, to->centre.y, to->centre.z};
    uint32_t size = 0;
    while (size < CELL_SIZES - 1 && ldexp(1, (int)size + MIN_CELL_EXPONENT) <= 2.0 * to->radius)
        size++;
    fanout->has_near = true;
    fanout->cell_sizes |= UINT64_C(1) << size;

    uint32_t first = fanout->recipient_count;
    for (uint32_t corner = 0; corner < CORNERS; corner++) {
        double at[TW_AOI_AXES];
        for (int axis = 0; axis < TW_AOI_AXES; axis++)
            at[axis] = centre[axis] + (corner >> axis & 1 ? to->radius : -to->radius);

        uint64_t cell = cell_at(size, at);
        uint32_t same = first;
        while (same < fanout->recipient_count && fanout->recipients[same].id != cell) same++;
        if (same == fanout->recipient_count) add_recipient(fanout, TW_REACH_NEAR, cell);
    }
    add_recipient(fanout, TW_REACH_NEAR, SPECTATORS);
}

static void add_audience(tw_event_fanout *fanout, const tw_audience *to) {
    switch (to->reach) {
    case TW_REACH_LOCAL: break;
    case TW_REACH_EVERYONE: add_recipient(fanout, TW_REACH_EVERYONE, 0); break;
    case TW_REACH_PLAYER: add_recipient(fanout, TW_REACH_PLAYER, to->player); break;
    case TW_REACH_GROUP:
        add_recipient(fanout, to->group ? TW_REACH_GROUP : TW_REACH_EVERYONE, to->group);
        break;
    case TW_REACH_NEAR: add_cells(fanout, to); break;
    case TW_REACH_TEAM:
        fanout->has_teams = true;
        add_recipient(fanout, TW_REACH_TEAM, to->team);
        break;
    case TW_REACH_VIEWERS:
        fanout->has_viewers = true;
        for (size_t i = 0; i < TW_COUNT(to->entities); i++)
            if (to->entities[i]) add_recipient(fanout, TW_REACH_VIEWERS, to->entities[i]);
        break;
    }
}

/* Where the game names none, the best guess at who an event comes from. */
static uint32_t source_of(const tw_event *event) {
    const tw_audience *to = &event->audience;
    uint64_t source = to->source ? to->source : event->sender;
    if (!source && to->reach == TW_REACH_VIEWERS) source = to->entities[0];
    return (uint32_t)mix(mix(0, source), event->type);
}

/* Lets a client tell the copy of an event that it predicted from another player's event. */
static bool mark_for_owners(tw_event_fanout *fanout, const tw_world *world,
                            tw_encoded_event *event) {
    const tw_audience *to = &event->audience;
    for (size_t i = 0; to->reach == TW_REACH_VIEWERS && i < TW_COUNT(to->entities); i++) {
        event->owners[i] = tw_entity_owner(world, to->entities[i]);
        if (to->entities[i] && !tw_entity_exists(world, to->entities[i]))
            tw_wire_event_mark_own(fanout->bytes.data + event->offset);
    }
    if (!event->owners[0] && !event->owners[1]) return true;

    uint8_t *copy = tw_buffer_extend(&fanout->bytes, event->size);
    if (copy) tw_wire_event_mark_own(memcpy(copy, copy - event->size, event->size));
    return copy != NULL;
}

bool tw_fanout_add(tw_event_fanout *fanout, const tw_world *world, tw_message_codec *codec,
                   const tw_wire_event *event, const tw_event *emitted, uint64_t *clamps) {
    const tw_allocator *allocator = fanout->bytes.allocator;
    size_t offset = fanout->bytes.size;
    tw_wire_event_write(codec, &fanout->bytes, event, clamps);
    if (fanout->bytes.failed ||
        !tw_reserve_ahead(allocator, &fanout->events, &fanout->event_capacity,
                          fanout->event_count + 1, sizeof *fanout->events) ||
        !tw_reserve_ahead(allocator, &fanout->recipients, &fanout->recipient_capacity,
                          fanout->recipient_count + MAX_RECIPIENTS, sizeof *fanout->recipients))
        return false;

    add_audience(fanout, &emitted->audience);
    fanout->events[fanout->event_count++] = (tw_encoded_event){
        .offset = offset,
        .size = fanout->bytes.size - offset,
        .unreliable = (event->part->flags & TW_UNRELIABLE) != 0,
        .source = source_of(emitted),
        .audience = emitted->audience,
    };
    return mark_for_owners(fanout, world, &fanout->events[fanout->event_count - 1]);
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

void tw_fanout_name_leaders(tw_event_fanout *fanout, const tw_aoi_grid *grid) {
    for (uint32_t i = 0; fanout->has_viewers && i < fanout->recipient_count; i++) {
        const tw_recipient *to = &fanout->recipients[i];
        const tw_node *node = to->reach == TW_REACH_VIEWERS ? tw_node_of(grid, to->id) : NULL;
        uint32_t leader = node ? tw_leader_of(grid, node->index) : TW_NO_INDEX;
        if (leader == TW_NO_INDEX) continue;
        fanout->named[leader % TW_FANOUT_FILTER_SIZE] = fanout->names_followers = true;
    }
}

void tw_event_scratch_init(tw_event_scratch *scratch, const tw_allocator *allocator) {
    scratch->reliable.allocator = scratch->unreliable.allocator = allocator;
}

void tw_event_scratch_free(tw_event_scratch *scratch) {
    tw_bitset_free(&scratch->found, scratch->reliable.allocator);
    tw_free(scratch->reliable.allocator, scratch->fair.offsets, scratch->fair.capacity,
            sizeof *scratch->fair.offsets);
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

static void look_in_cell(const tw_event_fanout *fanout, uint64_t cell, const tw_viewer *viewer,
                         tw_bitset *found) {
    for (uint32_t at = fanout->lists[cell & (fanout->list_count - 1)]; at != 0;) {
        const tw_recipient *recipient = &fanout->recipients[at - 1];
        if (recipient->id == cell && recipient->reach == TW_REACH_NEAR &&
            is_near(&fanout->events[recipient->event].audience, viewer))
            tw_bitset_add(found, recipient->event);
        at = recipient->next;
    }
}

static void find_near(const tw_event_fanout *fanout, const tw_viewer *viewer, tw_bitset *found) {
    if (viewer->spectator) {
        look_in_cell(fanout, SPECTATORS, viewer, found);
    } else if (viewer->has_position) {
        const double at[TW_AOI_AXES] = {viewer->position[0], viewer->position[1],
                                        viewer->position[2]};
        for (uint64_t sizes = fanout->cell_sizes; sizes;)
            look_in_cell(fanout, cell_at(tw_pop_bit(&sizes), at), viewer, found);
    }
}

static void look_up_entry(const tw_event_fanout *fanout, const tw_aoi_grid *grid, uint32_t index,
                          tw_bitset *found) {
    const tw_node *node = tw_node_at(grid, index);
    look_up(fanout, TW_REACH_VIEWERS, node->entity, found);
    if (!fanout->names_followers) return;
    for (node = node->dependents; node; node = node->links[TW_BY_PLACE].next)
        if (tw_leader_of(grid, node->index) != TW_NO_INDEX)
            look_up(fanout, TW_REACH_VIEWERS, node->entity, found);
}

static void find_events(const tw_event_fanout *fanout, const tw_aoi_grid *grid,
                        const tw_event_client *client, tw_bitset *found) {
    look_up(fanout, TW_REACH_EVERYONE, 0, found);
    const tw_viewer *viewer = client->viewer;
    look_up(fanout, TW_REACH_PLAYER, viewer->player, found);
    if (client->team) look_up(fanout, TW_REACH_TEAM, client->team, found);
    for (uint32_t i = 0; i < viewer->group_count; i++)
        look_up(fanout, TW_REACH_GROUP, viewer->groups[i], found);
    if (fanout->has_near) find_near(fanout, viewer, found);
    if (!fanout->has_viewers || !client->view) return;

    enum { BATCH = 256 };
    const tw_view *view = client->view;
    for (uint32_t first = 0; first < view->entry_count; first += BATCH) {
        uint32_t named[BATCH];
        uint32_t count =
            tw_pick_marked(fanout->named, TW_FANOUT_FILTER_SIZE - 1, view->entries + first,
                           TW_MIN(view->entry_count - first, BATCH), named);
        for (uint32_t i = 0; i < count; i++) look_up_entry(fanout, grid, named[i], found);
    }
    for (uint32_t i = 0; view->added_count && i < view->extra_count; i++)
        look_up(fanout, TW_REACH_VIEWERS, view->extras[i].entity, found);

    /* A rocket's viewers get its blast, though it is gone in the same tick. */
    for (uint32_t i = 0; i < client->destroyed_count; i++)
        look_up(fanout, TW_REACH_VIEWERS, client->destroyed[i], found);
}

static void add_reliable(const tw_event_fanout *fanout, tw_buffer *batch, const uint8_t *bytes,
                         size_t size, uint64_t more_age) {
    if (batch->size == 0) {
        tw_put_uint(batch, TW_MESSAGE_EVENTS, 1);
        tw_batch_head_write(batch, (tw_batch_head){fanout->epoch, fanout->tick});
    }
    tw_wire_event_copy(batch, bytes, size, more_age);
}

static bool send_reliable(const tw_event_client *client, tw_buffer *batch) {
    bool whole = !batch->failed;
    if (whole && batch->size > 0 && !*client->fault)
        *client->fault =
            tw_stream_add(client->stream, batch->data, batch->size, client->max_held_bytes);
    tw_buffer_clear(batch);
    return whole;
}

bool tw_fanout_collect(const tw_event_fanout *fanout, const tw_aoi_grid *grid,
                       const tw_event_client *client, tw_event_scratch *scratch) {
    if (!tw_bitset_reserve(&scratch->found, fanout->bytes.allocator, fanout->event_count))
        return false;
    find_events(fanout, grid, client, &scratch->found);

    for (uint32_t cursor = 0, number; tw_bitset_take(&scratch->found, &cursor, &number);) {
        const tw_encoded_event *event = &fanout->events[number];
        bool is_own = event->owners[0] == client->viewer->player ||
                      event->owners[1] == client->viewer->player;
        const uint8_t *bytes = fanout->bytes.data + event->offset + (is_own ? event->size : 0);
        if (event->unreliable) {
            tw_queued_event queued = {fanout->tick, (uint32_t)event->size, event->source};
            if (client->queue) tw_event_queue_add(client->queue, queued, bytes);
        } else {
            add_reliable(fanout, &scratch->reliable, bytes, event->size, 0);
            if (client->queue) client->queue->sent++;
        }
    }
    return send_reliable(client, &scratch->reliable);
}

bool tw_fanout_flush(const tw_event_fanout *fanout, const tw_event_client *client,
                     tw_bandwidth *bandwidth, tw_event_scratch *scratch, tw_buffer *packets) {
    enum { MAX_AGE_BYTES = 10 };
    tw_event_queue *queue = client->queue;
    tw_buffer *batch = &scratch->unreliable;
    tw_event_queue_select(queue, bandwidth, (size_t)MAX_EVENT_DATAGRAMS * client->max_datagram,
                          &scratch->fair);

    size_t cursor = 0, size_before = packets->size;
    tw_queued_event event;
    for (const uint8_t *bytes; (bytes = tw_event_queue_next(queue, &cursor, &event));) {
        uint64_t more_age = fanout->tick - event.tick;
        size_t most = event.size + (more_age ? MAX_AGE_BYTES : 0);
        if (TW_BATCH_HEAD_MAX_BYTES + most > client->max_datagram) {
            add_reliable(fanout, &scratch->reliable, bytes, event.size, more_age);
            continue;
        }
        if (batch->size + most > client->max_datagram)
            tw_packets_add_events(packets, client->connection, batch);
        if (batch->size == 0)
            tw_batch_head_write(batch, (tw_batch_head){fanout->epoch, fanout->tick});
        tw_wire_event_copy(batch, bytes, event.size, more_age);
    }
    tw_event_queue_clear(queue);
    /* The last of several must not overtake the others. */
    if (batch->failed || packets->size > size_before)
        tw_packets_add_events(packets, client->connection, batch);
    return send_reliable(client, &scratch->reliable);
}
