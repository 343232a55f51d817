/* The worlds and players of a recording, gathered from its chunks' heads and rosters. */
#ifndef TW_RECORDING_CONTENTS_H
#define TW_RECORDING_CONTENTS_H

#include "block_reader.h"
#include "chunk.h"

/* Starts zeroed but for the allocator. */
typedef struct tw_contents {
    const tw_allocator *allocator;
    tw_world_summary *worlds;
    tw_player_summary *players;
    uint32_t world_count, world_capacity, player_count, player_capacity;
} tw_contents;

/* Chunks come in order. `roster` is the chunk's, or NULL. False when memory is short. */
bool tw_contents_add(tw_contents *contents, const tw_file_block *chunk,
                     const tw_annotation_reader *roster);
/* Adds all of a file's, with `chunk` to read them in. */
tw_result tw_contents_scan(tw_contents *contents, tw_block_reader *blocks, tw_chunk_reader *chunk,
                           tw_error *err);
/* NULL when it has no such player. */
tw_player_summary *tw_contents_find(const tw_contents *contents, tw_player player);
/* As tw_replay_find_player. `origin` is for messages. */
tw_result tw_contents_identify(const tw_contents *contents, const char *text, const char *origin,
                               tw_player *out, tw_error *err);
void tw_contents_free(tw_contents *contents);

#endif
