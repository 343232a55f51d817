/* Reads the blocks of a recording. It hands out intact chunks alone: what is damaged it reports
 * and passes over. */
#ifndef TW_RECORDING_BLOCK_READER_H
#define TW_RECORDING_BLOCK_READER_H

#include "recording/block.h"

#include <tickwire/replay.h>

typedef struct tw_block_reader tw_block_reader;

/* Reads the header's payload into `header`. From then on it keeps the ticks, the size, `truncated`
 * and `damaged` of `info` up to date. `allocator` and `info` are borrowed. */
tw_result tw_block_reader_open(const tw_replay_desc *desc, const tw_allocator *allocator,
                               tw_replay_info *info, tw_buffer *header, tw_block_reader **out,
                               tw_error *err);
void tw_block_reader_close(tw_block_reader *reader);

/* What to call it in a message. */
const char *tw_block_reader_name(const tw_block_reader *reader);
bool tw_block_reader_is_stream(const tw_block_reader *reader);

/* Loads the first intact chunk after `previous`, or from the start if that is NULL. TW_ERR_CLOSED,
 * with no message, when there is none. */
tw_result tw_block_reader_next_chunk(tw_block_reader *reader, const tw_file_block *previous,
                                     tw_file_block *out, tw_buffer *payload, tw_error *err);
/* Replaces the head of a chunk, or a zeroed one, with the next, or fails like that. Not for a
 * stream. */
tw_result tw_block_reader_next_head(tw_block_reader *reader, tw_file_block *chunk, tw_error *err);
/* Finds the head of the last chunk that starts at or before `tick`, or fails like that. Not for a
 * stream. */
tw_result tw_block_reader_find_chunk(tw_block_reader *reader, tw_tick tick, tw_file_block *out,
                                     tw_error *err);
/* TW_ERR_FORMAT, with no message, when the payload is damaged; that has been reported. */
tw_result tw_block_reader_load(tw_block_reader *reader, const tw_file_block *block,
                               tw_buffer *payload, tw_error *err);
/* Loads the level data of a chunk's world. It is empty when every copy is damaged. */
tw_result tw_block_reader_load_level(tw_block_reader *reader, const tw_file_block *chunk,
                                     tw_buffer *level, tw_error *err);

/* Counts and logs a block as damaged, unless it has been already. */
void tw_block_reader_report_damage(tw_block_reader *reader, const tw_file_block *block);

#endif
