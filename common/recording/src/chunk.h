/* The payload of a chunk, which needs nothing but the schema to be read:
 *
 *   a table of its ticks, their events, a codebook, annotations, then each tick as a delta from the
 * one before; the first, a keyframe, from an empty world
 *
 * docs/recording-format.md has the bytes. */
#ifndef TW_RECORDING_CHUNK_H
#define TW_RECORDING_CHUNK_H

#include "annotation_codec.h"
#include "events.h"
#include "proto/trainer.h"
#include "recording/block.h"
#include "replication/frame.h"

enum { TW_CHUNK_MAX_TICKS = 4096 };

/* Replaces `out` with a payload, in a codebook that `trainer` makes for exactly these ticks. */
tw_result tw_chunk_encode(const tw_pending_tick *ticks, uint32_t count, const tw_buffer *events,
                          const tw_annotations *annotations, tw_trainer *trainer, tw_buffer *out,
                          tw_error *err);

/* Goes through a payload, a tick at a time, once a block has been loaded into it. Its functions
 * give TW_ERR_FORMAT when the payload is malformed. */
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
    tw_annotation_reader annotations;
} tw_chunk_reader;

void tw_chunk_reader_init(tw_chunk_reader *reader, const tw_layout *layout, uint32_t version,
                          const tw_allocator *allocator);
/* Starts at the first tick of `block` and `payload`. */
tw_result tw_chunk_begin(tw_chunk_reader *reader, tw_error *err);
/* Commits the tick's frame to `history`, which holds the one before, and takes its annotations.
 * `previous` is the last frame that was taken, unless a seek or a change of world came since. `row`
 * is room for any row. */
tw_result tw_chunk_take_frame(tw_chunk_reader *reader, tw_history *history,
                              const tw_frame *previous, uint32_t *row, tw_error *err);
/* Moves on to the next tick, once this one's events have been taken. */
void tw_chunk_next_tick(tw_chunk_reader *reader);
void tw_chunk_reader_free(tw_chunk_reader *reader);

#endif
