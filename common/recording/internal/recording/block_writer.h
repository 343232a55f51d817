/* Writes the blocks of a recording to a file or a sink, and keeps their index. */
#ifndef TW_RECORDING_BLOCK_WRITER_H
#define TW_RECORDING_BLOCK_WRITER_H

#include "recording/block.h"

#include <tickwire/recorder.h>

TW_BEGIN_API

typedef struct tw_block_writer tw_block_writer;

/* Opens the descriptor's path or sink. `allocator` is borrowed. Then it writes the signature and
 * `header`; a file that cannot take them is not left behind. */
tw_result tw_block_writer_open(const tw_recorder_desc *desc, const tw_buffer *header,
                               const tw_allocator *allocator, tw_block_writer **out, tw_error *err);
void tw_block_writer_close(tw_block_writer *writer);

/* Starts a world: the chunks that follow belong to it. */
tw_result tw_block_writer_world(tw_block_writer *writer, uint32_t world, const tw_buffer *level,
                                tw_error *err);
/* When this returns, the operating system has the chunk. */
tw_result tw_block_writer_chunk(tw_block_writer *writer, tw_tick_span ticks, bool has_roster,
                                const tw_buffer *payload, tw_error *err);
/* Writes the index and the end block, and syncs the file. */
tw_result tw_block_writer_finish(tw_block_writer *writer, tw_error *err);
/* The part of tw_block_writer_close that may wait. Nothing can be written after it. */
void tw_block_writer_close_file(tw_block_writer *writer);

/* From now on, a write fails once it has been blocked for this long. Any thread may call it. */
void tw_block_writer_set_timeout(tw_block_writer *writer, uint32_t timeout_ms);

/* How many bytes have been written. */
uint64_t tw_block_writer_size(const tw_block_writer *writer);

TW_END_API
#endif
