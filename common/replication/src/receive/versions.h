/* What a receiver holds of each index: a *track* of versions, in ascending order of tick. The
 * tracks are sorted by index, so memory follows the view and a datagram is one pass over them. */
#ifndef TW_REPLICATION_VERSIONS_H
#define TW_REPLICATION_VERSIONS_H

#include "pool.h"

typedef struct tw_entity_version {
    tw_tick tick;
    const uint32_t *row; /* NULL for an absence */
    bool owned;
    bool left_view; /* why it is absent */
} tw_entity_version;

typedef struct tw_track {
    uint32_t index;
    uint32_t count, capacity;
    bool unapplied; /* the mirror lacks its newest version */
    tw_entity_version *versions;
    const uint32_t *applied; /* what the mirror has, while that is among the versions */
} tw_track;

typedef struct tw_tracks {
    tw_track *items;
    uint32_t count, capacity;
} tw_tracks;

/* The position of the first track at or after `index`, which is known not to be before `from`. */
uint32_t tw_tracks_seek(const tw_tracks *tracks, uint32_t from, uint32_t index);
tw_track *tw_tracks_find(const tw_tracks *tracks, uint32_t index);
/* Merges in new tracks, sorted by index. The room for them is reserved already. */
void tw_tracks_insert(tw_tracks *tracks, const tw_track *fresh, uint32_t count);
/* Frees what no datagram from `horizon` on can need. */
void tw_tracks_prune(tw_tracks *tracks, tw_pool *pool, tw_tick horizon);

/* How many of its versions are at or before `tick`. Accepts NULL. */
uint32_t tw_track_count_until(const tw_track *track, tw_tick tick);
/* The newest of those, or NULL. */
const tw_entity_version *tw_track_at(const tw_track *track, tw_tick tick);
/* The room for it is reserved already. */
void tw_track_add(tw_track *track, tw_entity_version version);

#endif
