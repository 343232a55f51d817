/* Area of interest (AOI): where every entity is, for deciding which clients are sent it.
 *
 * Each index has a *node*. A node is listed under a key (its cell of a uniform grid, or else its
 * group), or is a *dependent* of the entity that it is seen with, its *target*. So a view is found
 * from a few lists, whatever the size of the world. The grid is updated incrementally, from the
 * differences between frames.
 *
 * Any change but plain movement makes a node *dirty* for one tick, along with its whole tree of
 * targets and dependents. Dirty nodes are also in lists of their own, so that a view can be updated
 * by looking at them alone. */
#ifndef TW_SERVER_AOI_GRID_H
#define TW_SERVER_AOI_GRID_H

#include "bitset.h"
#include "ecs/blocks.h"
#include "ecs/visibility.h"
#include "interest/teams.h"
#include "marks.h"
#include "replication/frame.h"

#include <tickwire/interest.h>

enum {
    TW_AOI_AXES = 3,
    TW_OWNER_FILTER = 2048,
    /* In a row, that are looked past. It bounds what each child costs in a tick. */
    TW_MAX_INACTIVE_ANCESTORS = 64,
    /* Smaller cells fit the circle of a view better, but there are more to visit. */
    TW_CELLS_PER_REACH = 2
};

typedef enum tw_placement {
    TW_PLACE_NOWHERE, /* absent, or for its owner alone */
    TW_PLACE_GRID,
    TW_PLACE_GROUP, /* at any distance; everybody is in group 0 */
    TW_PLACE_DEPENDENT
} tw_placement;

/* The lists that a node can be in. */
typedef enum tw_list_kind {
    TW_BY_PLACE,
    TW_DIRTY_BY_PLACE,
    TW_BY_OWNER,
    TW_LIST_KINDS
} tw_list_kind;

typedef struct tw_node tw_node;

typedef struct tw_node_link {
    tw_node *next;
    tw_node **back; /* what points at this node; NULL when it is in no list */
    uint64_t key;
} tw_node_link;

/* What plain movement and a scan of the grid touch comes first, to share a cache line. */
struct tw_node {
    _Alignas(TW_CACHE_LINE) float position[TW_AOI_AXES]; /* off the grid, see tw_node_position */
    uint32_t index;
    tw_entity entity; /* 0 while the index is not in use */
    uint16_t priority;
    uint8_t placement; /* a tw_placement */
    uint8_t teleports;
    /* From 1, the source of its position, if no other field can affect its placement. Or 0. */
    uint8_t plain_source;
    bool has_position : 1;
    bool predicted : 1;      /* it has a field that its owner predicts */
    bool leader_changed : 1; /* in this update (followers.h) */
    bool dirty;
    bool changed; /* it is dirty for its own sake, not only for its tree's */
    tw_node_link links[TW_LIST_KINDS];

    tw_node *dependents;
    tw_entity target; /* of a dependent */
    tw_player owner;
    uint32_t group;
    /* How many of its targets it skips to break a cycle, and how many cycles.c wants it to. */
    uint8_t skipped, skipping;
    bool has_parent;
    bool follows_parent; /* its placement can change with no change in its own row */

    tw_entity former; /* the entity that was destroyed here, while it is dirty */
    tw_node *next_dirty;

    tw_stored_visibility visibility; /* a copy of the world's */
    tw_node *next_skipper;
    uint32_t owned_since; /* the low bits of a tick */
    uint32_t shape;       /* a hash of the components that it had then */
    uint64_t walk;        /* the last search for a cycle that met it */
};

/* An entity's last change of parent, for lag compensation. */
typedef struct tw_reparenting {
    tw_tick tick; /* 0 for none, and once it has jumped */
    tw_entity former_parent;
} tw_reparenting;

typedef struct tw_node_page {
    tw_node *nodes;               /* 64 of them, or NULL for a block that never had an entity */
    tw_reparenting *reparentings; /* as many, in the same allocation */
    uint64_t owned;               /* the rows that had an owner at the last update */
    uint64_t watched; /* and those that had a server-only position or reference, whose changes no
                         frame shows */
    uint64_t following_parent; /* and those that depend on their parent's row */
} tw_node_page;

/* A component that has a position or a `visible_with` reference. */
typedef struct tw_position_source {
    tw_type_id component;
    uint32_t part; /* of the layout; 0 if it is not sent */
    const tw_field *axes[TW_AOI_AXES];
    const tw_field *reference;
    bool server_only;
} tw_position_source;

typedef struct tw_aoi_grid {
    const tw_layout *layout;
    tw_interest settings; /* with the defaults filled in */
    uint32_t tick_rate;
    bool three_dimensional;
    double cells_per_unit;

    tw_position_source *sources;
    uint32_t source_count, source_capacity;
    uint32_t *predicted_parts, *shared_parts; /* presence words */
    bool has_shared_parts;                    /* the schema has something `predicted_by_all` */
    void *column_scratch;
    size_t column_scratch_size;

    tw_node_page *pages;
    uint32_t page_capacity, page_count;

    /* A hash table for each kind of list. A list may hold the nodes of other keys too. */
    tw_node **lists;
    uint32_t list_bits; /* each table has 2 to this power */
    tw_node *orphans;   /* dependents of an index that has no page */

    tw_node *first_dirty, *last_dirty;
    tw_marks dirty, on_grid;
    tw_marks shared;                    /* it has something `predicted_by_all` */
    bool dirty_owners[TW_OWNER_FILTER]; /* by the low bits of a player: it may own a dirty node
                                         */
    bool has_dirty; /* from an update that made some dirty, until they are cleared */
    bool updating;  /* from any update */

    /* Nodes with a parent that are owned or predicted. Without them no view has ancestors or
     * descendants among its extras. */
    uint32_t rider_count;

    struct tw_follower_links *followers; /* by index */
    uint32_t follower_capacity;
    uint32_t first_candidate; /* a link to the nodes that may follow from the next update on */

    tw_node *skippers; /* the nodes that skip a target */
    uint64_t walks;
    uint64_t visibility_changes; /* of the world, as far as nodes show them or are dirty for them */

    tw_teams teams; /* empty unless the schema has something team-only */

    tw_tick reparented; /* the tick of the latest change of parent */
    uint64_t version;   /* counts updates */
    const tw_world *world;
    const tw_frame *frame; /* that it was last updated to; retained */
} tw_aoi_grid;

/* Takes memory from the layout's allocator. Free it after a failure too. */
tw_result tw_aoi_grid_init(tw_aoi_grid *grid, const tw_layout *layout, const tw_interest *settings,
                           uint32_t tick_rate, tw_error *err);
/* Accepts a zeroed one. */
void tw_aoi_grid_free(tw_aoi_grid *grid);
/* Forgets every entity, for a change of world. */
void tw_aoi_grid_clear(tw_aoi_grid *grid);

/* Sets a visibility in the world, and spares the next update from looking for it. */
tw_result tw_aoi_grid_set_visibility(tw_aoi_grid *grid, tw_world *world, tw_entity entity,
                                     tw_stored_visibility visibility, tw_error *err);

/* Catches up with a world and its frame. Then update every view, and then clear the dirty marks. */
tw_result tw_aoi_grid_update(tw_aoi_grid *grid, const tw_world *world, const tw_frame *frame,
                             tw_error *err);
void tw_aoi_grid_clear_dirty(tw_aoi_grid *grid);

/* Above every index that has a node. */
static inline uint32_t tw_index_limit(const tw_aoi_grid *grid) {
    return grid->page_capacity * TW_BLOCK_ROWS;
}

/* NULL when its block has no page. */
static inline tw_node *tw_node_at(const tw_aoi_grid *grid, uint32_t index) {
    tw_node *nodes = index < tw_index_limit(grid) ? grid->pages[index / TW_BLOCK_ROWS].nodes : NULL;
    return nodes ? &nodes[index % TW_BLOCK_ROWS] : NULL;
}

/* NULL for an entity that is not in the frame. */
static inline const tw_node *tw_node_of(const tw_aoi_grid *grid, tw_entity entity) {
    const tw_node *node = entity ? tw_node_at(grid, tw_entity_index(entity)) : NULL;
    return node && node->entity == entity ? node : NULL;
}

static inline tw_reparenting tw_reparenting_of(const tw_aoi_grid *grid, tw_entity entity) {
    uint32_t index = tw_entity_index(entity);
    if (!tw_node_of(grid, entity)) return (tw_reparenting){0};
    return grid->pages[index / TW_BLOCK_ROWS].reparentings[index % TW_BLOCK_ROWS];
}

/* Where it is in the world. False, with nothing written, when it has no place. */
bool tw_node_position(const tw_aoi_grid *grid, const tw_node *node, float out[TW_AOI_AXES]);

static inline float tw_distance_squared(const float a[TW_AOI_AXES], const float b[TW_AOI_AXES]) {
    float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return x * x + y * y + z * z;
}

static inline size_t tw_key_hash(uint64_t key, uint32_t bits) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    return (size_t)((key * golden_ratio) >> (64 - bits));
}

static inline tw_node **tw_node_list(const tw_aoi_grid *grid, tw_list_kind kind, uint64_t key) {
    return &grid->lists[((size_t)kind << grid->list_bits) + tw_key_hash(key, grid->list_bits)];
}

/* A player's nodes are in two lists: those that have a parent, and the others. */
static inline uint64_t tw_owner_key(tw_player owner, bool has_parent) {
    return has_parent ? ~owner : owner;
}

static inline const tw_node *tw_first_owned(const tw_aoi_grid *grid, tw_player owner,
                                            bool has_parent) {
    return *tw_node_list(grid, TW_BY_OWNER, tw_owner_key(owner, has_parent));
}

/* Along one axis, counted from far below 0. NaN gives 0. */
static inline uint64_t tw_aoi_cell(const tw_aoi_grid *grid, double coordinate) {
    const double half_range = 0x1p40;
    double cell = coordinate * grid->cells_per_unit + half_range;
    return cell > 0 ? (uint64_t)(int64_t)TW_MIN(cell, 2 * half_range) : 0;
}

/* A group's key is its number. */
static inline uint64_t tw_cell_key(uint64_t x, uint64_t y, uint64_t z) {
    enum { AXIS_BITS = 21 };
    return x + (y << AXIS_BITS) + (z << 2 * AXIS_BITS);
}

/* Those that an entity may be seen with, of which the first counts unless it is skipped: the game's
 * choice, its reference, and its parent. */
typedef struct tw_targets {
    tw_entity at[3];
    uint8_t count;
    bool has_parent, has_null_reference;
} tw_targets;

tw_targets tw_node_targets(const tw_aoi_grid *grid, const tw_node *node);
/* Sets `skipping` so that no cycle is left, and adds to the skippers. */
void tw_break_cycles(tw_aoi_grid *grid);

/* Sets all that the node says of its entity, which is there, but for its lists and `visibility`. */
void tw_node_read(const tw_aoi_grid *grid, tw_node *node, const uint32_t *row);
/* The same, if all that can have changed between two rows is its position. */
bool tw_node_read_movement(const tw_aoi_grid *grid, tw_node *node, const uint32_t *before,
                           const uint32_t *after);
tw_result tw_find_position_sources(tw_aoi_grid *grid, tw_error *err);

#endif
