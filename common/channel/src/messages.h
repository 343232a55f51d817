/* Messages of any size over packets of one size. A packet holds chunks, each a varint
 * (size * 2 + 1 if the message goes on in the next chunk) and that many bytes. No chunk says how
 * long its message will be, so a receiver holds only what has really come. */
#ifndef TW_CHANNEL_MESSAGES_H
#define TW_CHANNEL_MESSAGES_H

#include "base/bytes.h"
#include "channel/channel.h"

/* Messages waiting to be cut up. Each entry is a header, and then the message unless the header
 * points to a parcel. */
typedef struct tw_send_queue {
    tw_buffer entries;
    size_t first;     /* the offset of the oldest entry */
    size_t cut_bytes; /* how much of its message has gone */
    uint64_t waiting_bytes;
    uint32_t parcels;
} tw_send_queue;

/* Each returns TW_REASON_NONE, _BACKLOG or _MEMORY. */
tw_reason tw_send_queue_add(tw_send_queue *outbox, const void *data, size_t size,
                            size_t max_queued_bytes);
tw_reason tw_send_queue_add_shared(tw_send_queue *outbox, tw_shared_message *parcel);

static inline bool tw_send_queue_is_empty(const tw_send_queue *outbox) {
    return outbox->entries.size == 0;
}

/* Fills at most `capacity` bytes with chunks, and returns how many. */
size_t tw_send_queue_cut(tw_send_queue *outbox, uint8_t *out, size_t capacity);
void tw_send_queue_free(tw_send_queue *outbox);

/* The part of a message that has come so far. */
typedef struct tw_inbox {
    tw_buffer message;
    bool whole;
} tw_inbox;

/* Reads one chunk. If that completes a message, `out->data` points to it until the next call, and
 * is otherwise NULL. Returns TW_REASON_NONE, _PROTOCOL, _TOO_LARGE or _MEMORY. */
tw_reason tw_inbox_read(tw_inbox *inbox, tw_cursor *chunks, size_t max_message_bytes,
                        tw_cursor *out);
/* Forgets a message that was completed, and frees the memory of a long one. */
void tw_inbox_tidy(tw_inbox *inbox);

/* Overwrites a buffer that has held a secret, and frees it. */
void tw_buffer_wipe(tw_buffer *buffer);

#endif
