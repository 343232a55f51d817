/* One client's view: the entities that it sees, in the order of their indices.
 *
 * Every few ticks, and whenever the viewer itself changes, the view is found anew. In the ticks
 * between it is only mended: the touched entities are taken out, and those that the viewer sees
 * now are put back. Both are the same search, of different lists. */
#ifndef TW_SERVER_INTEREST_VIEW_H
#define TW_SERVER_INTEREST_VIEW_H

#include "interest/map.h"
#include "replication/sender.h"

/* Where a player sees from. It outlives a connection, but not a world. */
typedef struct tw_viewer {
    tw_player player;
    bool spectator;
    uint32_t groups[TW_MAX_GROUPS];
    uint32_t group_count;

    tw_entity chosen_viewpoint; /* by the game */
    tw_entity owned_viewpoint;  /* in its absence */
    bool has_position;
    float position[TW_AXES];
} tw_viewer;

/* Starts zeroed. */
typedef struct tw_view {
    tw_view_entry *entries;
    uint32_t count, capacity;

    bool mendable; /* false when it has to be found anew */
    bool sees_all;
    float found_at[TW_AXES]; /* where the viewer was when it last was found */
} tw_view;

/* One thread's working memory. Starts zeroed. */
typedef struct tw_view_scratch {
    tw_bitset taken_out, found;
    uint16_t *priorities; /* by index, of those found */
    uint32_t priority_capacity;

    /* What the last update has to tell: */
    bool changed;
    tw_entity *destroyed; /* entities that were in the view and are no more */
    uint32_t destroyed_count, destroyed_capacity;
} tw_view_scratch;

/* False when memory is short, and the view is then of no use. `game` is for the rule. */
bool tw_view_update(tw_view *view, tw_viewer *viewer, const tw_interest_map *map, void *game,
                    tw_view_scratch *scratch);

void tw_view_free(tw_view *view, const tw_allocator *allocator);
void tw_view_scratch_free(tw_view_scratch *scratch, const tw_allocator *allocator);

#endif
