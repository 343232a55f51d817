/* The recorded ticks that a playback holds: the one on display, and those after it that it takes to
 * know where each entity goes next. In a server's recording that is one more. In a client's, an
 * entity whose datagram was lost or deferred is next known some ticks later. */
#ifndef TW_RECORDING_LOOKAHEAD_H
#define TW_RECORDING_LOOKAHEAD_H

#include "annotation_codec.h"
#include "replication/scene.h"

typedef struct tw_held_tick {
    const tw_frame *frame; /* retained */
    tw_replay_tick info;   /* without its level and events */
    tw_entity_notes notes;
    tw_tick oldest_known; /* of its rows */
    tw_buffer players, names;
} tw_held_tick;

/* Starts zeroed but for the allocator of `left`. Only the last tick may be of another world than
 * the first. */
typedef struct tw_lookahead {
    tw_held_tick *ticks;
    uint32_t count, capacity;

    tw_paged_table left; /* the drawing in which each index last left the view */
    uint64_t drawing;
    tw_frame_diff walk; /* for the source's next_index */
    bool walk_has_row;
} tw_lookahead;

/* These two are false when memory is short. */
bool tw_lookahead_push(tw_lookahead *lookahead, const tw_frame *frame, const tw_replay_tick *info,
                       const tw_entity_notes *notes);
/* Drops the first tick. There is a second. */
bool tw_lookahead_pop(tw_lookahead *lookahead);
void tw_lookahead_clear(tw_lookahead *lookahead);
void tw_lookahead_free(tw_lookahead *lookahead);

/* Whether a further tick could help to draw `tick`, within `most_ticks` after it. */
bool tw_lookahead_wants_more(const tw_lookahead *lookahead, tw_tick tick, uint32_t most_ticks);
/* For one drawing, at or after the first tick and before the second. */
tw_scene_source tw_lookahead_source(tw_lookahead *lookahead);

#endif
