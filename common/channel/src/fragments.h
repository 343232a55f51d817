/* Fragmentation and reassembly of reliable messages. Each is a varint size and then its bytes,
 * which run on from one packet into the next. The size lets a receiver refuse a long message at
 * once, but it allocates only for bytes that have arrived. */
#ifndef TW_CHANNEL_FRAGMENTS_H
#define TW_CHANNEL_FRAGMENTS_H

#include "base/bytes.h"
#include "channel/channel.h"

/* Messages waiting to be fragmented. Each entry is a header, and then the message unless the header
 * points to a shared message. */
typedef struct tw_send_queue {
    tw_buffer entries;
    size_t first;      /* the offset of the oldest entry */
    size_t sent_bytes; /* how much of its message has been sent */
    uint64_t waiting_bytes;
    bool cut_short; /* a message was cancelled when part of it had been sent */
} tw_send_queue;

/* What each message counts for in a queue, besides its bytes. */
enum { TW_SEND_QUEUE_ENTRY_BYTES = 2 * sizeof(size_t) };

/* Each returns TW_REASON_NONE, _BACKLOG or _MEMORY. */
tw_reason tw_send_queue_add(tw_send_queue *queue, const void *data, size_t size,
                            size_t max_queued_bytes);
tw_reason tw_send_queue_add_shared(tw_send_queue *queue, tw_shared_message *shared);

/* Takes out whatever is unsent of it. */
void tw_send_queue_cancel(tw_send_queue *queue, const tw_shared_message *shared);

static inline bool tw_send_queue_is_empty(const tw_send_queue *queue) {
    return queue->entries.size == 0;
}

/* Fills at most `capacity` bytes with fragments, and returns how many. */
size_t tw_send_queue_fragment(tw_send_queue *queue, uint8_t *out, size_t capacity);
void tw_send_queue_free(tw_send_queue *queue);

/* The part of a message that has arrived so far. */
typedef struct tw_reassembly {
    tw_buffer message;
    size_t missing_bytes;
} tw_reassembly;

/* Reads one fragment. If that completes a message, `out->data` points to it until the next call,
 * and is otherwise NULL. Returns TW_REASON_NONE, _PROTOCOL, _TOO_LARGE or _MEMORY. */
tw_reason tw_reassembly_read(tw_reassembly *reassembly, tw_cursor *fragments,
                             size_t max_message_bytes, tw_cursor *out);
/* Forgets a message that was completed, and frees the memory of a long one. */
void tw_reassembly_reset(tw_reassembly *reassembly);
/* The same for one that its sender has cancelled. */
void tw_reassembly_cancel(tw_reassembly *reassembly);

/* Overwrites a buffer that has held a secret, and frees it. */
void tw_buffer_wipe(tw_buffer *buffer);

#endif
