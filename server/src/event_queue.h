/* One client's unreliable events, between their tick and the next send.
 *
 * If they do not all fit the bandwidth, stochastic fair queueing picks which go, and the rest are
 * dropped. Each source is hashed to a *flow*, and the flows that were sent the fewest bytes go
 * first. Hash and counts start over each second, so that no two sources share a flow for long.
 *
 * One large event can overdraw the token bucket for many sends. Meanwhile the flows that ask for no
 * more than an equal share of the last second's bytes may borrow. */
#ifndef TW_SERVER_EVENT_QUEUE_H
#define TW_SERVER_EVENT_QUEUE_H

#include "bandwidth.h"
#include "proto/messages.h"

enum { TW_EVENT_FLOWS = 64 };

/* Starts zeroed but for the allocator of `held`. */
typedef struct tw_event_queue {
    tw_buffer held; /* a head and the bytes of each */
    uint32_t count;
    size_t bytes; /* without the heads */
    uint64_t sent, dropped;

    uint64_t random;
    uint64_t second; /* of the clock, in which the flows were offered and sent these bytes: */
    uint32_t offered[TW_EVENT_FLOWS], served[TW_EVENT_FLOWS];
    /* Of the second before: what each flow was offered, and an equal share of what could go. */
    uint32_t last_offered[TW_EVENT_FLOWS], equal_share;
} tw_event_queue;

typedef struct tw_queued_event {
    tw_tick tick; /* that its age counts from */
    uint32_t size;
    uint32_t source; /* a hash */
} tw_queued_event;

/* When memory is short, it is dropped. */
void tw_event_queue_add(tw_event_queue *queue, tw_queued_event event, const uint8_t *bytes);
void tw_event_queue_clear(tw_event_queue *queue);

/* One thread's working memory. Starts zeroed. */
typedef struct tw_fair_scratch {
    uint32_t *offsets;
    uint32_t capacity;
} tw_fair_scratch;

/* Pays for the events that can go, up to `max_bytes`, and drops the others. */
void tw_event_queue_select(tw_event_queue *queue, tw_bandwidth *bandwidth, size_t max_bytes,
                           tw_fair_scratch *scratch);
/* Lists those that go, in order. `*cursor` starts at 0. Returns the bytes, or NULL at the end. */
const uint8_t *tw_event_queue_next(const tw_event_queue *queue, size_t *cursor,
                                   tw_queued_event *out);

#endif
