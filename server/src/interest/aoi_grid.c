/* Updates the area-of-interest grid from one frame to the next. */
#include "interest/aoi_grid.h"

#include "interest/followers.h"
#include "proto/row.h"
#include "replication/sample.h"

enum { LEAST_LIST_BITS = 8, PREFETCH_NODES = 16 };

typedef struct page_memory {
    tw_node nodes[TW_BLOCK_ROWS];
    tw_reparenting reparentings[TW_BLOCK_ROWS];
} page_memory;

/* ---- Lists ---- */

static void unlink_node(tw_node *node, tw_list_kind kind) {
    tw_node_link *link = &node->links[kind];
    if (!link->back) return;

    *link->back = link->next;
    if (link->next) link->next->links[kind].back = link->back;
    *link = (tw_node_link){0};
}

static void link_node(tw_node *node, tw_list_kind kind, tw_node **list, uint64_t key) {
    unlink_node(node, kind);
    tw_node_link *link = &node->links[kind];
    *link = (tw_node_link){.next = *list, .back = list, .key = key};
    if (link->next) link->next->links[kind].back = &link->next;
    *list = node;
}

static void insert_node(tw_aoi_grid *grid, tw_node *node, tw_list_kind kind, uint64_t key) {
    link_node(node, kind, tw_node_list(grid, kind, key), key);
}

static size_t list_count(uint32_t list_bits) {
    return (size_t)TW_LIST_KINDS << list_bits;
}

/* Keeps a list for each node, so that few keys share one. */
static bool grow_lists(tw_aoi_grid *grid) {
    uint32_t bits = TW_MAX(tw_bit_length(grid->page_count * TW_BLOCK_ROWS), LEAST_LIST_BITS);
    if (bits <= grid->list_bits) return true;
    tw_node **lists = tw_alloc(&grid->layout->allocator, list_count(bits), sizeof *lists);
    if (!lists) return false;

    tw_node **old = grid->lists;
    uint32_t old_bits = grid->list_bits;
    grid->lists = lists;
    grid->list_bits = bits;
    for (size_t i = 0; old && i < list_count(old_bits); i++) {
        tw_list_kind kind = (tw_list_kind)(i >> old_bits);
        while (old[i]) insert_node(grid, old[i], kind, old[i]->links[kind].key);
    }
    tw_free(&grid->layout->allocator, old, list_count(old_bits), sizeof *old);
    return true;
}

static void insert_by_placement(tw_aoi_grid *grid, tw_node *node, bool place_changed) {
    if (node->placement == TW_PLACE_GRID) {
        uint64_t key =
            tw_cell_key(tw_aoi_cell(grid, node->position[0]), tw_aoi_cell(grid, node->position[1]),
                        tw_aoi_cell(grid, node->position[2]));
        if (place_changed || key != node->links[TW_BY_PLACE].key)
            insert_node(grid, node, TW_BY_PLACE, key);
    } else if (!place_changed) {
        return;
    } else if (node->placement == TW_PLACE_GROUP) {
        insert_node(grid, node, TW_BY_PLACE, node->group);
    } else if (node->placement == TW_PLACE_DEPENDENT) {
        tw_node *target = tw_node_at(grid, tw_entity_index(node->target));
        link_node(node, TW_BY_PLACE, target ? &target->dependents : &grid->orphans, 0);
    } else {
        unlink_node(node, TW_BY_PLACE);
    }
}

/* ---- Dirty nodes ---- */

static void mark_dirty(tw_aoi_grid *grid, tw_node *node) {
    if (node->dirty) return;
    node->dirty = true;
    node->next_dirty = NULL;
    *(grid->last_dirty ? &grid->last_dirty->next_dirty : &grid->first_dirty) = node;
    grid->last_dirty = node;
}

/* The list grows as it is walked, until it holds whole trees of dependents. */
static void propagate_dirty(tw_aoi_grid *grid) {
    for (tw_node *node = grid->first_dirty; node; node = node->next_dirty) node->changed = true;
    for (uint32_t index; (index = tw_take_candidate(grid)) != TW_NO_INDEX;)
        mark_dirty(grid, tw_node_at(grid, index));

    for (tw_node *node = grid->first_dirty; node; node = node->next_dirty) {
        tw_node *target = node->target ? tw_node_at(grid, tw_entity_index(node->target)) : NULL;
        if (target) mark_dirty(grid, target);
        for (tw_node *other = node->dependents; other; other = other->links[TW_BY_PLACE].next)
            mark_dirty(grid, other);
        tw_node *former_leader = tw_node_at(grid, tw_leader_of(grid, node->index));
        if (former_leader) mark_dirty(grid, former_leader);
        tw_choose_leader(grid, node);

        grid->dirty.at[node->index] = true;
        grid->dirty_owners[node->owner % TW_OWNER_FILTER] = true;
        if (node->placement == TW_PLACE_GRID || node->placement == TW_PLACE_GROUP)
            insert_node(grid, node, TW_DIRTY_BY_PLACE, node->links[TW_BY_PLACE].key);
    }
}

void tw_aoi_grid_clear_dirty(tw_aoi_grid *grid) {
    for (tw_node *node = grid->first_dirty; node; node = node->next_dirty) {
        tw_link_followers(grid, node);
        node->dirty = node->changed = node->leader_changed = false;
        node->former = 0;
        grid->dirty_owners[node->owner % TW_OWNER_FILTER] = false;
        unlink_node(node, TW_DIRTY_BY_PLACE);
    }
    grid->first_dirty = grid->last_dirty = NULL;
    if (grid->has_dirty) tw_marks_clear(&grid->dirty);
    grid->has_dirty = grid->updating = false;
}

/* ---- Updates ---- */

static void begin_ownership(tw_aoi_grid *grid, tw_node *node) {
    const uint32_t *row = tw_frame_row(grid->frame, node->index);
    node->owned_since = (uint32_t)tw_frame_tick(grid->frame);
    node->shape = row ? tw_row_shape(grid->layout, row) : 0;
}

static void insert_by_owner(tw_aoi_grid *grid, tw_node *node) {
    insert_node(grid, node, TW_BY_OWNER, tw_owner_key(node->owner, node->has_parent));
}

static bool is_rider(const tw_node *node) {
    return node->entity && node->has_parent && (node->owner || node->predicted);
}

/* Reads a node again from its row, which is NULL when it is absent. */
static void refresh(tw_aoi_grid *grid, tw_node *node, const uint32_t *row) {
    tw_entity entity = node->entity, target = node->target;
    uint32_t group = node->group;
    uint8_t placement = node->placement, teleports = node->teleports;
    bool predicted = node->predicted, had_parent = node->has_parent;
    bool had_position = node->has_position;
    grid->rider_count -= is_rider(node);

    if (row) {
        node->entity = tw_row_entity(row, node->index);
        if (node->entity != entity || node->dirty)
            node->visibility = tw_entity_visibility(grid->world, node->entity);
        tw_node_read(grid, node, row);
        if (node->follows_parent)
            grid->pages[node->index / TW_BLOCK_ROWS].following_parent |=
                UINT64_C(1) << node->index % TW_BLOCK_ROWS;
    } else {
        node->entity = node->target = 0;
        node->plain_source = 0;
        node->placement = TW_PLACE_NOWHERE;
    }
    grid->rider_count += is_rider(node);

    bool place_changed =
        node->placement != placement || node->target != target || node->group != group;
    insert_by_placement(grid, node, place_changed);
    if (node->entity != entity) node->former = entity;
    if (node->owner && node->entity != entity) begin_ownership(grid, node);
    if (node->owner && node->has_parent != had_parent) insert_by_owner(grid, node);
    if (grid->has_shared_parts)
        grid->shared.at[node->index] = row && tw_row_has_any(grid->layout, row, grid->shared_parts);
    grid->on_grid.at[node->index] = node->placement == TW_PLACE_GRID;
    if (place_changed || node->entity != entity || node->teleports != teleports ||
        node->predicted != predicted || node->has_position != had_position)
        mark_dirty(grid, node);
}

static void note_parent(tw_aoi_grid *grid, const tw_frame_diff *diff) {
    const tw_layout *layout = grid->layout;
    tw_reparenting *last =
        &grid->pages[diff->index / TW_BLOCK_ROWS].reparentings[diff->index % TW_BLOCK_ROWS];
    tw_traits from = tw_row_traits(layout, diff->before), to = tw_row_traits(layout, diff->after);
    if (!tw_rows_share_life(layout, diff->before, diff->after) || from.teleports != to.teleports) {
        *last = (tw_reparenting){0};
    } else if (from.parent != to.parent) {
        grid->reparented = tw_frame_tick(grid->frame);
        *last = (tw_reparenting){grid->reparented, from.parent};
    }
}

static void read_again(tw_aoi_grid *grid, tw_node *node) {
    refresh(grid, node, tw_frame_row(grid->frame, node->index));
}

static void set_owner(tw_aoi_grid *grid, tw_node *node, tw_player owner) {
    if (node->owner == owner) return;

    grid->rider_count -= is_rider(node);
    node->owner = owner;
    grid->rider_count += is_rider(node);
    begin_ownership(grid, node);
    if (owner)
        insert_by_owner(grid, node);
    else
        unlink_node(node, TW_BY_OWNER);
    mark_dirty(grid, node);
}

/* Frames show neither owners nor server-only fields, so the entities that have one are polled. */
static void poll_block(tw_aoi_grid *grid, const tw_block_view *block) {
    tw_node_page *page = &grid->pages[block->number];

    tw_column column = {0};
    if (tw_block_may_have_builtin(block, TW_BUILTIN_OWNER))
        column = tw_block_builtin(grid->world, block, TW_BUILTIN_OWNER, grid->column_scratch);
    const tw_player *owners = column.values;
    for (uint64_t rows = column.present | page->owned; rows;) {
        uint32_t row = tw_pop_bit(&rows);
        set_owner(grid, &page->nodes[row], column.present >> row & 1 ? owners[row] : 0);
    }
    page->owned = column.present;

    uint64_t watched = 0;
    for (uint32_t i = 0; i < grid->source_count; i++) {
        const tw_position_source *source = &grid->sources[i];
        if (!source->server_only) continue;
        watched |=
            tw_block_column(grid->world, block, source->component, grid->column_scratch).present;
    }
    uint64_t rows = watched | page->watched | page->following_parent;
    page->watched = watched;
    page->following_parent = 0;
    while (rows) read_again(grid, &page->nodes[tw_pop_bit(&rows)]);
}

/* For when the world was copied or loaded over, or its visibilities were set by other means. */
static void mark_stale_visibilities(tw_aoi_grid *grid) {
    for (uint32_t index = 0; index < tw_index_limit(grid); index++) {
        tw_node *node = tw_node_at(grid, index);
        if (node && node->entity &&
            !tw_visibility_equal(node->visibility, tw_entity_visibility(grid->world, node->entity)))
            mark_dirty(grid, node);
    }
}

/* A child's row stays the same when its parent becomes inactive. */
static void read_dependents_of_the_inactive(tw_aoi_grid *grid) {
    for (tw_node *node = grid->first_dirty; node; node = node->next_dirty) {
        if (node->entity || !node->dependents) continue;
        for (tw_node *dependent = node->dependents, *next; dependent; dependent = next) {
            next = dependent->links[TW_BY_PLACE].next;
            read_again(grid, dependent);
        }
    }
}

static void break_cycles(tw_aoi_grid *grid) {
    tw_break_cycles(grid);
    for (tw_node **link = &grid->skippers, *node; (node = *link);) {
        if (node->skipped != node->skipping) {
            node->skipped = node->skipping;
            read_again(grid, node);
        }
        if (node->skipped)
            link = &node->next_skipper;
        else
            *link = node->next_skipper;
    }
}

static bool next_block(const tw_world *world, uint32_t from, tw_block_view *block) {
    return tw_block_find(world, from, block) && block->number < TW_LOCAL_INDEX / TW_BLOCK_ROWS;
}

static bool add_page(tw_aoi_grid *grid, uint32_t number) {
    const tw_allocator *allocator = &grid->layout->allocator;
    if (number < grid->page_capacity && grid->pages[number].nodes) return true;
    if (!tw_reserve(allocator, &grid->pages, &grid->page_capacity, number + 1, sizeof *grid->pages))
        return false;

    page_memory *memory = tw_alloc_aligned(allocator, sizeof *memory, _Alignof(page_memory));
    if (!memory) return false;
    memset(memory, 0, sizeof *memory);
    for (uint32_t row = 0; row < TW_BLOCK_ROWS; row++)
        memory->nodes[row].index = number * TW_BLOCK_ROWS + row;
    grid->pages[number].nodes = memory->nodes;
    grid->pages[number].reparentings = memory->reparentings;
    grid->page_count++;

    for (tw_node *orphan = grid->orphans, *next; orphan; orphan = next) {
        next = orphan->links[TW_BY_PLACE].next;
        if (tw_entity_index(orphan->target) / TW_BLOCK_ROWS == number)
            insert_by_placement(grid, orphan, true);
    }
    return true;
}

static uint32_t next_without_page(const tw_aoi_grid *grid, uint32_t number) {
    while (number < grid->page_capacity && grid->pages[number].nodes) number++;
    return number;
}

/* All that can fail is done first, so that an update happens whole or not at all. */
static bool make_room(tw_aoi_grid *grid, const tw_world *world) {
    tw_block_view block;
    for (uint32_t from = 0; next_block(world, next_without_page(grid, from), &block);
         from = block.number + 1)
        if (!add_page(grid, block.number)) return false;

    return grow_lists(grid) &&
           tw_reserve(&grid->layout->allocator, &grid->followers, &grid->follower_capacity,
                      tw_index_limit(grid), sizeof *grid->followers) &&
           tw_marks_reserve(&grid->dirty, &grid->layout->allocator, tw_index_limit(grid)) &&
           tw_marks_reserve(&grid->shared, &grid->layout->allocator, tw_index_limit(grid)) &&
           tw_marks_reserve(&grid->on_grid, &grid->layout->allocator, tw_index_limit(grid));
}

tw_result tw_aoi_grid_update(tw_aoi_grid *grid, const tw_world *world, const tw_frame *frame,
                             tw_error *err) {
    if (!make_room(grid, world)) return tw_no_memory(err);
    if (grid->layout->has_team_only &&
        !tw_teams_update(&grid->teams, world, &grid->layout->allocator))
        return tw_no_memory(err);

    const tw_frame *previous = grid->frame;
    grid->world = world;
    grid->frame = tw_frame_retain(frame);
    grid->updating = true;
    grid->version++;

    if (grid->visibility_changes != tw_world_visibility_changes(world))
        mark_stale_visibilities(grid);
    grid->visibility_changes = tw_world_visibility_changes(world);
    /* These are dirty because the game set their visibility. */
    for (tw_node *node = grid->first_dirty; node; node = node->next_dirty) read_again(grid, node);

    for (tw_frame_diff diff = {.from = previous, .to = frame}; tw_frame_diff_next(&diff);) {
        tw_node *node = tw_node_at(grid, diff.index);
        tw_prefetch(tw_node_at(grid, diff.index + PREFETCH_NODES), 1);
        if (tw_node_read_movement(grid, node, diff.before, diff.after)) {
            insert_by_placement(grid, node, false);
        } else {
            refresh(grid, node, diff.after);
            note_parent(grid, &diff);
        }
    }
    tw_frame_release(previous);

    tw_block_view block;
    for (uint32_t from = 0; next_block(world, from, &block); from = block.number + 1)
        poll_block(grid, &block);

    read_dependents_of_the_inactive(grid);
    break_cycles(grid);
    propagate_dirty(grid);
    grid->has_dirty = grid->first_dirty != NULL;
    return TW_OK;
}

tw_result tw_aoi_grid_set_visibility(tw_aoi_grid *grid, tw_world *world, tw_entity entity,
                                     tw_stored_visibility visibility, tw_error *err) {
    if (tw_visibility_equal(tw_entity_visibility(world, entity), visibility)) return TW_OK;
    if (tw_entity_set_visibility(world, entity, visibility) != TW_OK) return tw_no_memory(err);

    /* From a callback while the tick is sent. Clearing would undo a new dirty mark. */
    if (grid->updating) return TW_OK;

    tw_node *node = tw_node_at(grid, tw_entity_index(entity));
    if (node) mark_dirty(grid, node);
    grid->visibility_changes++;
    return TW_OK;
}

/* ---- Creation and destruction ---- */

tw_result tw_aoi_grid_init(tw_aoi_grid *grid, const tw_layout *layout, const tw_interest *settings,
                           uint32_t tick_rate, tw_error *err) {
    *grid = (tw_aoi_grid){.layout = layout, .settings = *settings, .tick_rate = tick_rate};
    if (settings->radius > 0)
        grid->cells_per_unit = TW_CELLS_PER_REACH / ((double)settings->radius + settings->margin);

    return grow_lists(grid) ? tw_find_position_sources(grid, err) : tw_no_memory(err);
}

void tw_aoi_grid_clear(tw_aoi_grid *grid) {
    for (uint32_t i = 0; i < grid->page_capacity; i++) {
        tw_free(&grid->layout->allocator, grid->pages[i].nodes, 1, sizeof(page_memory));
        grid->pages[i] = (tw_node_page){0};
    }
    grid->page_count = grid->rider_count = 0;
    grid->reparented = 0;
    tw_marks_clear(&grid->dirty);
    tw_marks_clear(&grid->on_grid);
    tw_marks_clear(&grid->shared);
    tw_free(&grid->layout->allocator, grid->followers, grid->follower_capacity,
            sizeof *grid->followers);
    grid->followers = NULL;
    grid->follower_capacity = grid->first_candidate = 0;

    if (grid->lists) memset(grid->lists, 0, list_count(grid->list_bits) * sizeof *grid->lists);
    grid->orphans = grid->skippers = grid->first_dirty = grid->last_dirty = NULL;
    tw_frame_release(grid->frame);
    grid->frame = NULL;
}

void tw_aoi_grid_free(tw_aoi_grid *grid) {
    if (!grid->layout) return;

    const tw_allocator *allocator = &grid->layout->allocator;
    tw_aoi_grid_clear(grid);
    tw_free(allocator, grid->pages, grid->page_capacity, sizeof *grid->pages);
    tw_free(allocator, grid->lists, list_count(grid->list_bits), sizeof *grid->lists);
    tw_free(allocator, grid->sources, grid->source_capacity, sizeof *grid->sources);
    tw_free(allocator, grid->predicted_parts, grid->layout->presence_words, sizeof(uint32_t));
    tw_free(allocator, grid->shared_parts, grid->layout->presence_words, sizeof(uint32_t));
    tw_free(allocator, grid->column_scratch, 1, grid->column_scratch_size);
    tw_marks_free(&grid->dirty, allocator);
    tw_marks_free(&grid->on_grid, allocator);
    tw_marks_free(&grid->shared, allocator);
    tw_teams_free(&grid->teams, allocator);
}
