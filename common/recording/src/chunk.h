/* The payload of a chunk, which needs nothing but the schema to be read:
 *
 *   a table of its ticks, their events, a codebook, then each tick as a delta from the one
 *   before; the first, a keyframe, from an empty world
 *
 * docs/recording-format.md has the bytes. */
#ifndef TW_RECORDING_CHUNK_H
#define TW_RECORDING_CHUNK_H

#include "proto/trainer.h"
#include "recording/block.h"
#include "replication/frame.h"

#include <tickwire/event.h>

enum { TW_CHUNK_MAX_TICKS = 4096 };

/* A tick on its way into a chunk. */
typedef struct tw_pending_tick {
    const tw_frame *frame;
    uint32_t event_count;
    bool complete;
} tw_pending_tick;

/* Appends an event in the form that a chunk holds it. `lanes` is room for the part's lanes. */
void tw_chunk_put_event(tw_buffer *events, const tw_layout *layout, const tw_part *part,
                        const tw_event *event, uint32_t *lanes);

/* Replaces `out` with a payload, in a codebook that `trainer` makes for exactly these ticks. */
tw_result tw_chunk_encode(const tw_pending_tick *ticks, uint32_t count, const tw_buffer *events,
                          tw_trainer *trainer, tw_buffer *out, tw_error *err);

/* Goes through a payload, a tick at a time. Zero it but for the layout, the version and the
 * payload's allocator, then load a block into it. Its functions give TW_ERR_FORMAT when the payload
 * is malformed. */
typedef struct tw_chunk_reader {
    const tw_layout *layout;
    uint32_t version; /* of the format */
    tw_file_block block;
    tw_buffer payload;

    /* The tick that is to be read next: */
    uint64_t remaining; /* with those after it */
    tw_tick tick;
    bool complete;
    uint64_t event_count;

    tw_cursor table, events, codebook_bytes;
    tw_codebook *codebook; /* loaded for the first frame, since listing events needs none */
    tw_bit_reader deltas;
} tw_chunk_reader;

/* Starts at the first tick of `block` and `payload`. */
tw_result tw_chunk_begin(tw_chunk_reader *reader);
/* Reads one of the tick's events, but for its value, which it leaves in `lanes`. */
tw_result tw_chunk_take_event(tw_chunk_reader *reader, tw_event *out, const tw_part **out_part,
                              uint32_t *lanes);
/* Commits the tick's frame to `history`, which holds the one before. `row` is room for any row. */
tw_result tw_chunk_take_frame(tw_chunk_reader *reader, tw_history *history, uint32_t *row,
                              tw_error *err);
/* Moves on to the next tick, once this one's events have been taken. */
void tw_chunk_next_tick(tw_chunk_reader *reader);
void tw_chunk_reader_free(tw_chunk_reader *reader);

#endif
