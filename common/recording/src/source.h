/* The bytes of a recording, from a file, a pipe, memory or the caller's callback alike. */
#ifndef TW_RECORDING_SOURCE_H
#define TW_RECORDING_SOURCE_H

#include <tickwire/replay.h>

#include <stdio.h>

/* Does not move once it is open. */
typedef struct tw_byte_source {
    char name[256]; /* for messages */
    tw_source source;
    FILE *file;
    const uint8_t *bytes;
    bool stream;
    bool follow;       /* a stream that may have more later, and can give bytes again */
    uint64_t position; /* where the last read ended */
} tw_byte_source;

tw_result tw_source_open(tw_byte_source *source, const tw_replay_desc *desc, tw_error *err);
void tw_source_close(tw_byte_source *source);

/* Reads all `size` bytes. TW_ERR_CLOSED, with no message, when they end before that. A stream skips
 * forward to `offset`. */
tw_result tw_source_read(tw_byte_source *source, uint64_t offset, void *out, size_t size,
                         tw_error *err);

#endif
