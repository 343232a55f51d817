/* A replay's state, for the files that read it: replay.c, playback.c and copy.c. */
#ifndef TW_RECORDING_REPLAY_STATE_H
#define TW_RECORDING_REPLAY_STATE_H

#include "base/memory.h"
#include "contents.h"
#include "header.h"
#include "mirror.h"
#include "player_view.h"

/* The events of one tick that may be shown, in the mirror's schema. */
typedef struct tw_event_list {
    tw_event *events;
    tw_cursor *recipients; /* for each; they point into the chunk */
    uint32_t count, capacity, recipient_capacity;
    uint32_t private_count; /* of those that were left out */
    tw_buffer values;
} tw_event_list;

struct tw_replay {
    tw_quota quota;
    tw_allocator allocator; /* within the quota */
    tw_replay_info info;
    tw_recording_header header;
    tw_block_reader *blocks;
    tw_contents contents;
    tw_mirror mirror;

    tw_player player;
    tw_player_view view; /* has no layout unless a player is given or data is hidden */

    tw_chunk_reader chunk;
    tw_history *history;
    uint32_t *scratch; /* for a row, or an event's lanes */
    size_t scratch_words;

    /* The tick that was last decoded: */
    const tw_frame *decoded; /* retained; NULL at the start, and of a seek */
    uint64_t decoded_count;
    tw_file_block decoded_from;
    bool decoded_complete;
    tw_event_list events;
    tw_buffer players, names; /* of tw_recorded_player, and what those point into */

    tw_replay_tick current;
    tw_buffer level;

    bool all_events, has_contents, started;
    tw_result failure; /* after which the replay cannot go on */
    tw_error error;
};

#endif
