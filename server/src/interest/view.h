/* One client's view (its relevant set): the indices that it is sent, in ascending order.
 *
 * When the viewer itself changes, the view gets a full update. Otherwise the update is incremental:
 * some entities are *reconsidered*, which takes them out and puts back those that the viewer sees
 * now. In every tick those are the dirty ones. Every few ticks a scan of the grid adds those that
 * have moved across the edge. Either way the result is a short list of edits for the sender. */
#ifndef TW_SERVER_INTEREST_VIEW_H
#define TW_SERVER_INTEREST_VIEW_H

#include "interest/aoi_grid.h"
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
    float position[TW_AOI_AXES];
} tw_viewer;

/* Starts zeroed. */
typedef struct tw_view {
    uint32_t *indices;
    uint32_t count, capacity;

    bool incremental; /* false when it has to be updated in full */
    bool sees_all;
    float found_at[TW_AOI_AXES]; /* where the viewer was when the grid was last scanned */
    uint64_t period;             /* and in which period of `refresh_ticks` that was */
} tw_view;

/* One thread's working memory. Starts zeroed. */
typedef struct tw_view_scratch {
    tw_bitset crossed, taken_out, found;
    uint16_t *priorities; /* by index, of those found */
    uint32_t priority_capacity;
    tw_marks unvisited; /* during a scan: on the grid and in the view, but not yet visited within
                           reach */

    uint32_t *taken; /* `taken_out` as a list; later, room for a merge */
    uint32_t taken_count, taken_capacity;

    /* What the last update found: */
    tw_view_entry *edits;
    uint32_t edit_count, edit_capacity;
    tw_entity *destroyed; /* entities that were in the view and are no more */
    uint32_t destroyed_count, destroyed_capacity;
} tw_view_scratch;

/* False when memory is short, and the view is then of no use. `game` is for the rule. */
bool tw_view_update(tw_view *view, tw_viewer *viewer, const tw_aoi_grid *grid, void *game,
                    tw_view_scratch *scratch);

/* For the view that is the next to be updated. */
void tw_view_prefetch(const tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid);

void tw_view_free(tw_view *view, const tw_allocator *allocator);
void tw_view_scratch_free(tw_view_scratch *scratch, const tw_allocator *allocator);

#endif
