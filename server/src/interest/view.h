/* One client's view (its relevant set): the entities that it is sent. Its *entries* are indices in
 * ascending order, each of which stands for an entity and its followers (followers.h).
 *
 * When the viewer itself changes, the view gets a full update. Otherwise the update is incremental:
 * some entities are *reconsidered*, which takes them out and puts back those that the viewer sees
 * now. In every tick those are the dirty ones. Every few ticks a scan of the grid adds those that
 * have moved across the edge. Either way the result is a short list of edits for the sender. */
#ifndef TW_SERVER_INTEREST_VIEW_H
#define TW_SERVER_INTEREST_VIEW_H

#include "interest/cell_cache.h"
#include "interest/followers.h"
#include "replication/sender.h"

/* The entity that the server picked for a player to see from. See viewpoint.c. */
typedef struct tw_default_viewpoint {
    tw_entity entity;  /* 0 for none */
    tw_tick last_tick; /* at which it had one that was no fallback */
    uint32_t shape;    /* of the first that it had */
    bool has_shape, is_fallback;
} tw_default_viewpoint;

/* Where a player sees from. It outlives a connection, but not a world. */
typedef struct tw_viewer {
    tw_player player;
    bool spectator;
    uint32_t team; /* as the grid has it, so 0 unless something is team-only */
    uint32_t groups[TW_MAX_GROUPS];
    uint32_t group_count;

    tw_entity chosen_viewpoint; /* by the game */
    tw_default_viewpoint owned; /* in its absence */
    bool has_position;
    float position[TW_AOI_AXES];
} tw_viewer;

/* An entity of a view that is more than visible. See extras.c. */
typedef struct tw_view_extra {
    tw_entity entity;
    tw_player owner; /* of one that is predicted */
    bool added;      /* it is in the view only as an ancestor, and no entry stands for it */
    bool predicted;  /* it is `predicted_by_all`, and this client predicts it */
    bool passenger;  /* see tw_is_passenger; this client predicts only what it rides */
    bool urgent;     /* a budget may not defer it */
} tw_view_extra;

/* An entity on display has joined or left what the client predicts, and so passes between the two
 * times. */
typedef struct tw_handover {
    tw_entity entity;
    tw_tick tick;
    uint8_t teleports; /* its node's, since a jump ends the passing */
    bool is_to_predicted;
} tw_handover;

enum { TW_KEPT_HANDOVERS = 128 };

/* Flags of an edit, which senders ignore. */
enum {
    TW_VIEW_FOLLOWER = 1 << 14, /* it needs no entry of its own */
    TW_VIEW_ENTERED = 1 << 15   /* the index was not in the view */
};

/* How a view stands under `max_view`. See max_view.c. */
typedef struct tw_view_limit {
    bool is_full; /* something within sight is left out */
    float edge;   /* the distance of the nearest such */
    uint32_t headroom, swaps;
    tw_tick headroom_tick, swaps_tick; /* when each last changed by itself */
    tw_entity viewpoint_root;
} tw_view_limit;

/* Starts zeroed. */
typedef struct tw_view {
    uint32_t *entries;
    uint32_t entry_count, entry_capacity;
    uint32_t found_count; /* the entities that they stand for */

    bool incremental; /* false when it has to be updated in full */
    bool sees_all;
    uint64_t team_version;
    float found_at[TW_AOI_AXES]; /* where the viewer was when the grid was last scanned */
    uint64_t period;             /* and in which period of `refresh_ticks` that was */
    tw_view_limit limit;

    bool predicts;         /* its client predicts what is `predicted_by_all` */
    tw_view_extra *extras; /* by index */
    uint32_t extra_count, extra_capacity, added_count;
    tw_handover *handovers; /* a ring of the newest, for lag compensation */
    uint64_t handover_count;

    /* For a recording, which sets `logs_changes` and takes them: the indices that have come or,
     * with TW_LEFT_VIEW, gone. The view stops logging when it is cleared or memory is short. */
    bool logs_changes;
    uint32_t *changes;
    uint32_t change_count, change_capacity;
} tw_view;

#define TW_LEFT_VIEW (UINT32_C(1) << 31)

typedef struct tw_key_heap {
    uint64_t *keys;
    uint32_t count, capacity;
} tw_key_heap;

/* One thread's working memory. Starts zeroed. */
typedef struct tw_view_scratch {
    tw_bitset crossed, taken_out, found;
    tw_bitset spare; /* empty between its uses */
    tw_key_heap candidates, members;
    uint16_t *priorities; /* by index, of those found */
    uint32_t priority_capacity;
    tw_marks unvisited; /* during a scan: on the grid and in the view, but not yet visited within
                           reach */

    uint32_t *taken; /* `taken_out` as a list; later, room for a merge */
    uint32_t taken_count, taken_capacity;

    tw_view_extra *extras;
    tw_view_entry *spare_edits;
    uint32_t extra_capacity, spare_edit_capacity;

    /* What the last update found: */
    tw_view_entry *edits;
    uint32_t edit_count, edit_capacity;
    tw_entity *destroyed; /* entities that were in the view and are no more */
    uint32_t destroyed_count, destroyed_capacity;

    tw_cell_cache cells;
} tw_view_scratch;

/* False when memory is short, and the view is then of no use. `game` is for the rule. */
bool tw_view_update(tw_view *view, tw_viewer *viewer, const tw_aoi_grid *grid, void *game,
                    tw_view_scratch *scratch);

/* For the view that is the next to be updated. */
void tw_view_prefetch(const tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid);

/* Whether its client predicts an entity that is `predicted_by_all`. */
bool tw_view_predicts(const tw_view *view, tw_entity entity);
/* Whether it is another player's entity, placed relative to a parent that is not theirs. A client
 * that predicts the parent has no input to move it by, and so interpolates it. */
bool tw_is_passenger(const tw_world *world, tw_entity entity, tw_player viewer);
bool tw_view_holds(const tw_view *view, const tw_aoi_grid *grid, tw_entity entity);

static inline uint32_t tw_view_size(const tw_view *view) {
    return view->found_count + view->added_count;
}

/* Empties it, for a change of world. */
void tw_view_clear(tw_view *view);
void tw_view_free(tw_view *view, const tw_allocator *allocator);
void tw_view_scratch_free(tw_view_scratch *scratch, const tw_allocator *allocator);

/* ---- For this folder ---- */

/* viewpoint.c. Updates the viewer's position. False when it has nothing to see from. */
bool tw_viewer_move(tw_viewer *viewer, const tw_aoi_grid *grid);

/* extras.c. After the search. */
bool tw_view_update_extras(tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid,
                           tw_view_scratch *scratch);

/* view.c */
/* Whether an entry stands for the index. A search sees the old entries and the new leaders. */
bool tw_view_has_found(const tw_view *view, const tw_aoi_grid *grid, uint32_t index);
bool tw_view_scratch_reserve(tw_view_scratch *scratch, const tw_aoi_grid *grid,
                             const tw_view *view);

/* edits.c */
tw_view_entry tw_view_entry_of(const tw_aoi_grid *grid, const tw_viewer *viewer,
                               const tw_node *node, uint16_t priority);

#endif
