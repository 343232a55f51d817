/* Reads the blocks of a recording. It hands out intact chunks alone: what is damaged it reports
 * and passes over. */
#ifndef TW_RECORDING_INPUT_H
#define TW_RECORDING_INPUT_H

#include "recording/block.h"

#include <tickwire/replay.h>

typedef struct tw_input tw_input;

/* Reads the header's payload into `header`. From then on it keeps the ticks, the size, `truncated`
 * and `damaged` of `info` up to date. `allocator` and `info` are borrowed. */
tw_result tw_input_open(const tw_replay_desc *desc, const tw_allocator *allocator,
                        tw_replay_info *info, tw_buffer *header, tw_input **out, tw_error *err);
void tw_input_close(tw_input *input);

/* What to call it in a message. */
const char *tw_input_name(const tw_input *input);
bool tw_input_is_stream(const tw_input *input);

/* Loads the first intact chunk after `previous`, or from the start if that is NULL. TW_ERR_CLOSED,
 * with no message, when there is none. */
tw_result tw_input_next_chunk(tw_input *input, const tw_block *previous, tw_block *out,
                              tw_buffer *payload, tw_error *err);
/* Finds the head of the last chunk that starts at or before `tick`, or fails like that. Not for a
 * stream. */
tw_result tw_input_find_chunk(tw_input *input, tw_tick tick, tw_block *out, tw_error *err);
/* TW_ERR_FORMAT, with no message, when the payload is damaged; that has been reported. */
tw_result tw_input_load(tw_input *input, const tw_block *block, tw_buffer *payload, tw_error *err);
/* Loads the level data of a chunk's world. It is empty when every copy is damaged. */
tw_result tw_input_load_level(tw_input *input, const tw_block *chunk, tw_buffer *level,
                              tw_error *err);

/* Counts and logs a block as damaged, unless it has been already. */
void tw_input_report_damage(tw_input *input, const tw_block *block);

#endif
