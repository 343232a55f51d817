/* Exactly-once delivery across connections. A connection's messages are reliable only while it
 * lasts, so a stream numbers them and keeps each until the peer's keepalive acknowledges it. On a
 * new connection it sends again what it still has, and the peer passes over what it already got.
 *
 * Numbers rise, but may jump. They cost nothing on the wire: a message's is one more than the last
 * one's, unless a SEQUENCE message comes between. Each end has one stream, for both directions. */
#ifndef TW_CHANNEL_STREAM_H
#define TW_CHANNEL_STREAM_H

#include "base/bytes.h"
#include "channel/channel.h"

TW_BEGIN_API

typedef struct tw_stream_position {
    size_t offset;     /* of an entry in the log */
    uint64_t previous; /* the number of the message before it */
} tw_stream_position;

/* Starts zeroed but for the allocator of `log`. */
typedef struct tw_stream {
    tw_buffer log; /* each entry is a varint, its number less the previous one, and a blob */
    tw_stream_position oldest, unsent, end;
    size_t held_bytes;
    uint64_t last_number; /* the next message's is one more */
    bool in_sequence;     /* the peer knows the number of the message before `unsent` */
    uint64_t lost;        /* the newest message that tw_stream_save had no room for, or 0 */

    uint64_t received; /* the newest message that was accepted */
    uint64_t incoming; /* the last one to arrive on this connection */
} tw_stream;

/* Leaves it as it started. */
void tw_stream_free(tw_stream *stream);

/* Keeps a copy. Returns TW_REASON_NONE, or with no effect _BACKLOG or _MEMORY. */
tw_reason tw_stream_add(tw_stream *stream, const void *data, size_t size, size_t max_held_bytes);
/* Forgets what the connection's peer has acknowledged. */
void tw_stream_trim(tw_stream *stream, const tw_connection *connection);
/* Queues what is unsent, also on a connection that has just been closed gracefully. */
void tw_stream_send(tw_stream *stream, tw_connection *connection, uint32_t max_messages);
/* Counts all that it holds as unsent, and acknowledges on `connection` what it has received. */
void tw_stream_restart(tw_stream *stream, tw_connection *connection);

static inline bool tw_stream_is_empty(const tw_stream *stream) {
    return stream->held_bytes == 0;
}

static inline bool tw_stream_has_unsent(const tw_stream *stream) {
    return stream->unsent.offset < stream->end.offset;
}

/* Whether something was sent that has not been acknowledged. */
static inline bool tw_stream_awaits_ack(const tw_stream *stream) {
    return stream->oldest.offset < stream->unsent.offset;
}

/* Reads the rest of a SEQUENCE message. False if it is malformed. */
bool tw_stream_read_sequence(tw_stream *stream, tw_cursor *in);
/* For each other message of the stream, in order. Acknowledges it, and says whether it is new. */
bool tw_stream_accept(tw_stream *stream, tw_connection *connection);

/* Writes what another stream needs to go on from here, with the newest messages that fit.
 * `capacity` is at least 24. */
size_t tw_stream_save(const tw_stream *stream, uint8_t *out, size_t capacity);
/* Into a stream that is as it started. Returns TW_OK, TW_ERR_FORMAT or TW_ERR_MEMORY. */
tw_result tw_stream_load(tw_stream *stream, tw_cursor saved);

TW_END_API
#endif
