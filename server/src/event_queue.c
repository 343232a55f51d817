#include "event_queue.h"

#include "base/prefetch.h"

#include <tickwire/math.h>
#include <tickwire/platform.h>

/* How far a flow may get ahead of the others, in bytes. */
enum { QUANTUM = 16 };

typedef struct held_head {
    tw_queued_event event;
    bool dropped;
} held_head;

static held_head head_at(const tw_event_queue *queue, size_t offset) {
    held_head head;
    memcpy(&head, queue->held.data + offset, sizeof head);
    return head;
}

static void set_dropped(tw_event_queue *queue, size_t offset, bool dropped) {
    memcpy(queue->held.data + offset + offsetof(held_head, dropped), &dropped, sizeof dropped);
}

void tw_event_queue_add(tw_event_queue *queue, tw_queued_event event, const uint8_t *bytes) {
    bool has_room = queue->held.size < UINT32_MAX / 2;
    uint8_t *at = has_room ? tw_buffer_extend(&queue->held, sizeof(held_head) + event.size) : NULL;
    if (!at) {
        queue->dropped++;
        return;
    }
    memcpy(at, &(held_head){event, false}, sizeof(held_head));
    memcpy(at + sizeof(held_head), bytes, event.size);
    queue->count++;
    queue->bytes += event.size;
}

void tw_event_queue_clear(tw_event_queue *queue) {
    tw_buffer_clear(&queue->held);
    queue->count = 0;
    queue->bytes = 0;
}

/* A flow's events that have not been picked: a run of the scratch's offsets. */
typedef struct flow_run {
    uint32_t first, count;
} flow_run;

static uint32_t flow_of(uint64_t second, uint32_t source) {
    uint64_t state = second << 32 | source;
    return tw_random_below(&state, TW_EVENT_FLOWS);
}

/* A counting sort, which also marks every event as dropped. `offsets` may be NULL. */
static void sort_by_flow(tw_event_queue *queue, uint32_t *offsets, flow_run *flows) {
    for (size_t at = 0; at < queue->held.size;) {
        tw_queued_event event = head_at(queue, at).event;
        set_dropped(queue, at, true);
        uint32_t flow = flow_of(queue->second, event.source);
        queue->offered[flow] += TW_MIN(event.size, UINT32_MAX - queue->offered[flow]);
        if (offsets) flows[flow].count++;
        at += sizeof(held_head) + event.size;
    }
    for (uint32_t i = 0, first = 0; i < TW_EVENT_FLOWS; i++) {
        uint32_t count = flows[i].count;
        flows[i] = (flow_run){first, 0};
        first += count;
    }
    for (size_t at = 0; offsets && at < queue->held.size;) {
        tw_queued_event event = head_at(queue, at).event;
        flow_run *flow = &flows[flow_of(queue->second, event.source)];
        offsets[flow->first + flow->count++] = (uint32_t)at;
        at += sizeof(held_head) + event.size;
    }
}

static void pick(tw_event_queue *queue, size_t offset, uint32_t flow, size_t *room) {
    uint32_t size = head_at(queue, offset).event.size;
    set_dropped(queue, offset, false);
    queue->served[flow] += size;
    *room -= TW_MIN(*room, size);
}

/* Returns how many it picked, and takes their bytes from `*room`. Within a flow it picks at random,
 * so that sources which the game did not name lose equal shares. */
static uint32_t pick_fairly(tw_event_queue *queue, tw_bandwidth *bandwidth, size_t *room,
                            uint32_t *offsets, flow_run *flows) {
    uint32_t picked = 0, start = tw_random_below(&queue->random, TW_EVENT_FLOWS);
    for (;;) {
        uint64_t level = UINT64_MAX;
        for (uint32_t i = 0; i < TW_EVENT_FLOWS; i++)
            if (flows[i].count) level = TW_MIN(level, (uint64_t)queue->served[i] + QUANTUM);
        if (level == UINT64_MAX) return picked;

        for (uint32_t turn = 0; turn < TW_EVENT_FLOWS; turn++) {
            uint32_t i = (start + turn) % TW_EVENT_FLOWS;
            for (flow_run *flow = &flows[i]; flow->count && queue->served[i] < level; picked++) {
                uint32_t *offset =
                    &offsets[flow->first + tw_random_below(&queue->random, flow->count)];
                uint32_t size = head_at(queue, *offset).event.size;
                if (*room == 0 || !tw_bandwidth_take(bandwidth, size)) return picked;

                pick(queue, *offset, i, room);
                *offset = offsets[flow->first + --flow->count];
            }
        }
    }
}

/* Picks, on credit, what is left of the flows that keep within an equal share. Returns how many. */
static uint32_t pick_quiet(tw_event_queue *queue, tw_bandwidth *bandwidth, size_t *room) {
    uint32_t picked = 0;
    for (size_t at = 0; at<queue->held.size && * room> 0;) {
        held_head head = head_at(queue, at);
        uint32_t flow = flow_of(queue->second, head.event.source);
        uint32_t before = queue->last_offered[flow_of(queue->second - 1, head.event.source)];
        if (head.dropped && TW_MAX(before, queue->offered[flow]) <= queue->equal_share &&
            tw_bandwidth_borrow(bandwidth, head.event.size)) {
            pick(queue, at, flow, room);
            picked++;
        }
        at += sizeof head + head.event.size;
    }
    return picked;
}

/* A second that went on repaying one large event served less than `reserve`. */
static void start_second(tw_event_queue *queue, uint64_t second, uint32_t reserve) {
    uint64_t served = 0, flows = 0;
    for (uint32_t i = 0; i < TW_EVENT_FLOWS; i++) {
        served += queue->served[i];
        flows += queue->offered[i] > 0;
    }
    served = TW_MAX(served, reserve);
    queue->equal_share = flows && second == queue->second + 1 ? (uint32_t)(served / flows) : 0;
    memcpy(queue->last_offered, queue->offered, sizeof queue->offered);
    memset(queue->offered, 0, sizeof queue->offered);
    memset(queue->served, 0, sizeof queue->served);
    queue->second = second;
}

void tw_event_queue_select(tw_event_queue *queue, tw_bandwidth *bandwidth, size_t max_bytes,
                           tw_fair_scratch *scratch) {
    uint32_t picked = queue->count;
    if (queue->bytes <= max_bytes && tw_bandwidth_affords(bandwidth, queue->bytes)) {
        tw_bandwidth_take(bandwidth, queue->bytes);
    } else {
        uint64_t second = bandwidth->now_ns / TW_SECOND;
        if (second != queue->second)
            start_second(queue, second, tw_bandwidth_event_reserve(bandwidth));

        flow_run flows[TW_EVENT_FLOWS] = {0};
        bool has_room =
            tw_reserve_ahead(queue->held.allocator, &scratch->offsets, &scratch->capacity,
                             queue->count, sizeof *scratch->offsets);
        sort_by_flow(queue, has_room ? scratch->offsets : NULL, flows);
        picked = has_room ? pick_fairly(queue, bandwidth, &max_bytes, scratch->offsets, flows) : 0;
        picked += pick_quiet(queue, bandwidth, &max_bytes);
    }
    queue->sent += picked;
    queue->dropped += queue->count - picked;
}

const uint8_t *tw_event_queue_next(const tw_event_queue *queue, size_t *cursor,
                                   tw_queued_event *out) {
    while (*cursor < queue->held.size) {
        held_head head = head_at(queue, *cursor);
        const uint8_t *bytes = queue->held.data + *cursor + sizeof head;
        *cursor += sizeof head + head.event.size;
        *out = head.event;
        if (!head.dropped) return bytes;
    }
    return NULL;
}
