/* Writes the blocks of a recording to a file or a sink, and keeps their index. */
#ifndef TW_RECORDING_OUTPUT_H
#define TW_RECORDING_OUTPUT_H

#include "recording/block.h"

#include <tickwire/recorder.h>

TW_BEGIN_API

typedef struct tw_output tw_output;

/* Opens the descriptor's path or sink. `allocator` is borrowed. Then it writes the signature and
 * `header`; a file that cannot take them is not left behind. */
tw_result tw_output_open(const tw_recorder_desc *desc, const tw_buffer *header,
                         const tw_allocator *allocator, tw_output **out, tw_error *err);
void tw_output_close(tw_output *output);

/* Starts a world: the chunks that follow belong to it. */
tw_result tw_output_world(tw_output *output, uint32_t world, const tw_buffer *level, tw_error *err);
/* When this returns, the operating system has the chunk. */
tw_result tw_output_chunk(tw_output *output, tw_tick_span ticks, const tw_buffer *payload,
                          tw_error *err);
/* Writes the index and the end block, and syncs the file. */
tw_result tw_output_finish(tw_output *output, tw_error *err);
/* The part of tw_output_close that may wait. Nothing can be written after it. */
void tw_output_close_file(tw_output *output);

/* From now on, a write fails once it has been blocked for this long. Any thread may call it. */
void tw_output_set_timeout(tw_output *output, uint32_t timeout_ms);

/* How many bytes have been written. */
uint64_t tw_output_size(const tw_output *output);

TW_END_API
#endif
