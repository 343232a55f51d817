/* What a recording says of a tick besides its frame and events: who was playing, what each player
 * was sent and shown, and which entities a client's mirror had no fresh state of.
 *
 * The tick's thread only appends to a log, which the encode thread turns into bits. */
#ifndef TW_RECORDING_ANNOTATIONS_H
#define TW_RECORDING_ANNOTATIONS_H

#include "base/bytes.h"
#include "replication/frame.h"

#include <tickwire/replay.h>

TW_BEGIN_API

/* A run of a chunk's ticks in which a player stays the same. Its view starts empty. */
typedef struct tw_roster_entry {
    tw_player id;
    tw_tick first, last;
    uint32_t team, round_trip_ms;
    bool away, is_recorder;
    char name[TW_NAME_SIZE];
} tw_roster_entry;

/* Those of one chunk. Starts zeroed but for the log's allocator. */
typedef struct tw_annotations {
    tw_tick tick; /* the one being annotated */
    const tw_frame *frame;
    bool starts_chunk;
    const tw_frame *last_frame; /* of the tick before in this world, if the recorder captured it */

    tw_buffer log; /* has `failed` set when memory was short for any of this */
    tw_roster_entry *entries;
    uint32_t entry_count, entry_capacity;
    /* The numbers of this tick's entries and of the last one's, by id, and how far the latter has
     * been searched. */
    tw_buffer present, was_present;
    size_t searched;
} tw_annotations;

/* Called for a tick as it is recorded. */
typedef struct tw_annotator {
    void (*annotate)(void *user, tw_annotations *out);
    void *user;
} tw_annotator;

static inline uint32_t tw_rounded_ms(uint64_t ns) {
    return (uint32_t)((ns + 500000) / 1000000);
}

/* Call it for each player, in the order of their ids; `round_trip_ms` is not read. Returns NULL
 * when memory is short, and otherwise an entry that is good until the next call. If its `first` is
 * this tick, as `restart` forces, the caller gives it a round trip and a whole view. */
tw_roster_entry *tw_annotate_player(tw_annotations *annotations, const tw_recorded_player *player,
                                    bool restart);
/* Indices enter or leave the view of an entry, by its number. Repeating one does no harm. */
void tw_annotate_view(tw_annotations *annotations, uint32_t entry, const uint32_t *indices,
                      uint32_t count, bool seen);

/* For each of these three, indices ascend within a tick. */
void tw_annotate_owner(tw_annotations *annotations, uint32_t index, tw_player owner);
/* In an incomplete tick: the row is from the earlier tick `known`. */
void tw_annotate_stale(tw_annotations *annotations, uint32_t index, tw_tick known);
/* The entity that the frame has lost was not destroyed. */
void tw_annotate_left_view(tw_annotations *annotations, uint32_t index);

TW_END_API
#endif
