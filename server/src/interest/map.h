/* Where every entity stands, as far as interest cares.
 *
 * Each index has a *node*. A node is filed under a key (its cell of a grid, or else its group), or
 * is the *follower* of the entity that it is seen with. So a view is found from a few lists,
 * whatever the size of the world. The map is kept up from the differences between frames.
 *
 * A change that cannot wait, which is any but plain movement, makes a node *touched* for one tick,
 * and with it all that it follows or is followed by. Touched nodes are filed a second time, among
 * themselves, so that a view can be mended by looking at them alone. */
#ifndef TW_SERVER_INTEREST_MAP_H
#define TW_SERVER_INTEREST_MAP_H

#include "bitset.h"
#include "ecs/blocks.h"
#include "ecs/visibility.h"
#include "marks.h"
#include "replication/frame.h"

#include <tickwire/interest.h>

enum {
    TW_AXES = 3,
    TW_OWNER_FILTER = 2048,
    /* Smaller cells fit the circle of a view better, but there are more to visit. */
    TW_CELLS_PER_REACH = 2
};

typedef enum tw_place {
    TW_PLACE_NOWHERE, /* absent, or for its owner alone */
    TW_PLACE_GRID,
    TW_PLACE_GROUP, /* at any distance; everybody is in group 0 */
    TW_PLACE_FOLLOWER
} tw_place;

/* The lists that a node can be in. */
typedef enum tw_filing { TW_BY_PLACE, TW_BY_PLACE_IF_TOUCHED, TW_BY_OWNER, TW_FILINGS } tw_filing;

typedef struct tw_node tw_node;

typedef struct tw_node_link {
    tw_node *next;
    tw_node **back; /* what points at this node; NULL when it is in no list */
    uint64_t key;
} tw_node_link;

/* What a scan of the grid reads comes first, to share a cache line. */
struct tw_node {
    _Alignas(TW_CACHE_LINE) float position[TW_AXES];
    uint32_t index;
    tw_entity entity; /* 0 while the index is not in use */
    uint16_t priority;
    uint8_t place; /* a tw_place */
    uint8_t teleports;
    bool has_position;
    bool predicted; /* it has a field that its owner predicts */
    bool touched;
    bool changed; /* it is touched for its own sake, not only for its tree's */
    tw_node_link links[TW_FILINGS];

    tw_node *followers;
    tw_entity target; /* of a follower */
    tw_player owner;
    uint32_t group;
    /* How many of its targets it skips to open a circle, and how many circles.c wants it to. */
    uint8_t skipped, skipping;
    bool has_inactive_parent;

    tw_entity former; /* the entity that was destroyed here, while it is touched */
    tw_node *next_touched;

    tw_stored_visibility chosen; /* a copy of the world's */
    tw_node *next_skipper;
    uint64_t walk; /* the last search for a circle that met it */
};

typedef struct tw_node_page {
    tw_node *nodes;   /* 64 of them, or NULL for a block that never had an entity */
    uint64_t owned;   /* the rows that had an owner at the last update */
    uint64_t watched; /* and those that had a server-only hint, whose changes no frame shows */
    uint64_t with_inactive_parent; /* no frame shows that one's changes either */
} tw_node_page;

/* A component that has a position or a `visible_with` reference. */
typedef struct tw_hint {
    tw_type_id component;
    uint32_t part; /* of the layout; 0 if it is not sent */
    const tw_field *axes[TW_AXES];
    const tw_field *reference;
    bool server_only;
} tw_hint;

typedef struct tw_interest_map {
    const tw_layout *layout;
    tw_interest settings; /* with the defaults filled in */
    bool three_dimensional;
    double cells_per_unit;

    tw_hint *hints;
    uint32_t hint_count, hint_capacity;
    uint32_t *predicted_parts; /* presence words */
    void *column_scratch;
    size_t column_scratch_size;

    tw_node_page *pages;
    uint32_t page_capacity, page_count;

    /* A hash table for each filing. A list may hold the nodes of other keys too. */
    tw_node **lists;
    uint32_t list_bits; /* each table has 2 to this power */
    tw_node *orphans;   /* followers of an index that has no page */

    tw_node *first_touched, *last_touched;
    tw_marks touched, on_grid;
    bool touched_owners[TW_OWNER_FILTER]; /* by the low bits of a player: it may own a touched node
                                           */
    bool has_news;  /* from an update that touched some, until it is settled */
    bool unsettled; /* from any update */

    tw_node *skippers; /* the nodes that skip a target */
    uint64_t walks;
    uint64_t
        visibility_changes; /* of the world, as far as nodes show them or are touched by them */

    const tw_world *world;
    const tw_frame *frame; /* that it was last updated to; retained */
} tw_interest_map;

/* Takes memory from the layout's allocator. Free it after a failure too. */
tw_result tw_interest_map_init(tw_interest_map *map, const tw_layout *layout,
                               const tw_interest *settings, tw_error *err);
/* Accepts a zeroed one. */
void tw_interest_map_free(tw_interest_map *map);
/* Forgets every entity, for a change of world. */
void tw_interest_map_clear(tw_interest_map *map);

/* Sets a visibility in the world, and spares the next update from looking for it. */
tw_result tw_interest_map_choose(tw_interest_map *map, tw_world *world, tw_entity entity,
                                 tw_stored_visibility visibility, tw_error *err);

/* Catches up with a world and its frame. Then update every view, and then settle. */
tw_result tw_interest_map_update(tw_interest_map *map, const tw_world *world, const tw_frame *frame,
                                 tw_error *err);
void tw_interest_map_settle(tw_interest_map *map);

/* Above every index that has a node. */
static inline uint32_t tw_index_limit(const tw_interest_map *map) {
    return map->page_capacity * TW_BLOCK_ROWS;
}

/* NULL when its block has no page. */
static inline tw_node *tw_node_at(const tw_interest_map *map, uint32_t index) {
    tw_node *nodes = index < tw_index_limit(map) ? map->pages[index / TW_BLOCK_ROWS].nodes : NULL;
    return nodes ? &nodes[index % TW_BLOCK_ROWS] : NULL;
}

static inline tw_node **tw_node_list(const tw_interest_map *map, tw_filing filing, uint64_t key) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    size_t slot = (size_t)((key * golden_ratio) >> (64 - map->list_bits));
    return &map->lists[((size_t)filing << map->list_bits) + slot];
}

/* Along one axis, counted from far below 0. NaN gives 0. */
static inline uint64_t tw_cell_of(const tw_interest_map *map, double coordinate) {
    const double half_range = 0x1p40;
    double cell = coordinate * map->cells_per_unit + half_range;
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

tw_targets tw_node_targets(const tw_interest_map *map, const tw_node *node);
/* Sets `skipping` so that no circle is left, and adds to the skippers. */
void tw_open_circles(tw_interest_map *map);

/* Sets all that the node says of its entity, which is there, but for its lists and `chosen`. */
void tw_node_read(const tw_interest_map *map, tw_node *node, const uint32_t *row);
tw_result tw_hints_find(tw_interest_map *map, tw_error *err);

#endif
