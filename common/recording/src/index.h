/* Where some of a recording's chunks are.
 *
 * It holds every `stride`th chunk, and when it is full it forgets every other one. So its size does
 * not grow with the recording, and a seek skips over a few heads from the nearest entry: under 32
 * in ten hours. */
#ifndef TW_RECORDING_INDEX_H
#define TW_RECORDING_INDEX_H

#include "recording/block.h"

enum { TW_INDEX_ENTRIES = 1024 };

typedef struct tw_index_entry {
    tw_tick first_tick;
    uint64_t offset;
} tw_index_entry;

/* Starts zeroed. */
typedef struct tw_chunk_index {
    tw_index_entry entries[TW_INDEX_ENTRIES];
    uint32_t count;
    uint32_t stride_log2;
    uint64_t chunks;    /* all that were added */
    tw_tick_span ticks; /* and their ticks */
} tw_chunk_index;

void tw_chunk_index_add(tw_chunk_index *index, const tw_file_block *chunk);
/* The offset of the last entry that starts at or before `tick`, or 0 when there is none. */
uint64_t tw_chunk_index_find(const tw_chunk_index *index, tw_tick tick);

/* The payload of an index block. Reading sets the entries alone, and is false if it is malformed.
 */
void tw_chunk_index_write(const tw_chunk_index *index, tw_buffer *out);
bool tw_chunk_index_read(tw_chunk_index *index, const tw_buffer *payload);

#endif
