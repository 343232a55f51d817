/* A server's datagrams on their way to being opened. Each touches only its own connection's key, so
 * they are gathered, and jobs open them side by side. */
#ifndef TW_CHANNEL_OPEN_QUEUE_H
#define TW_CHANNEL_OPEN_QUEUE_H

#include "base/bytes.h"
#include "channel/channel.h"

/* Its bytes follow, and then padding. */
typedef struct tw_queued_datagram {
    tw_connection *connection;
    uint64_t counter;
    uint32_t size; /* sealed */
    uint32_t tag;
    tw_peer peer; /* one job opens all of a peer's, in order */
    bool is_genuine;
} tw_queued_datagram;

/* Starts zeroed but for the allocator of its bytes. */
typedef struct tw_open_queue {
    tw_buffer bytes;
    size_t taken;
    bool is_opened;
} tw_open_queue;

/* When memory is short, it is as if it were lost. Returns whether there is room for more. */
bool tw_open_queue_add(tw_open_queue *queue, tw_connection *connection, const uint8_t *sealed,
                       size_t size);
void tw_open_queue_open(tw_open_queue *queue, const tw_jobs *jobs);
/* The next that was opened, in the order of arrival. After the last, NULL, and the queue is empty.
 */
const tw_queued_datagram *tw_open_queue_take(tw_open_queue *queue);

static inline tw_cursor tw_queued_payload(const tw_queued_datagram *datagram) {
    return (tw_cursor){.data = (const uint8_t *)(datagram + 1) + TW_SEAL_HEAD,
                       .size = datagram->size - TW_SEAL_OVERHEAD};
}

#endif
