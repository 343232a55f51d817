#include "interest/map.h"

enum { LEAST_LIST_BITS = 8, PREFETCH_NODES = 6, PAGE_BYTES = TW_BLOCK_ROWS * sizeof(tw_node) };

/* ---- Lists ---- */

static void unlink_node(tw_node *node, tw_filing filing) {
    tw_node_link *link = &node->links[filing];
    if (!link->back) return;

    *link->back = link->next;
    if (link->next) link->next->links[filing].back = link->back;
    *link = (tw_node_link){0};
}

static void link_node(tw_node *node, tw_filing filing, tw_node **list, uint64_t key) {
    unlink_node(node, filing);
    tw_node_link *link = &node->links[filing];
    *link = (tw_node_link){.next = *list, .back = list, .key = key};
    if (link->next) link->next->links[filing].back = &link->next;
    *list = node;
}

static void file_node(tw_interest_map *map, tw_node *node, tw_filing filing, uint64_t key) {
    link_node(node, filing, tw_node_list(map, filing, key), key);
}

static size_t list_count(uint32_t list_bits) {
    return (size_t)TW_FILINGS << list_bits;
}

/* Keeps a list for each node, so that few keys share one. */
static bool grow_lists(tw_interest_map *map) {
    uint32_t bits = TW_MAX(tw_bit_length(map->page_count * TW_BLOCK_ROWS), LEAST_LIST_BITS);
    if (bits <= map->list_bits) return true;
    tw_node **lists = tw_alloc(&map->layout->allocator, list_count(bits), sizeof *lists);
    if (!lists) return false;

    tw_node **old = map->lists;
    uint32_t old_bits = map->list_bits;
    map->lists = lists;
    map->list_bits = bits;
    for (size_t i = 0; old && i < list_count(old_bits); i++) {
        tw_filing filing = (tw_filing)(i >> old_bits);
        while (old[i]) file_node(map, old[i], filing, old[i]->links[filing].key);
    }
    tw_free(&map->layout->allocator, old, list_count(old_bits), sizeof *old);
    return true;
}

static void file_by_place(tw_interest_map *map, tw_node *node, bool place_changed) {
    if (node->place == TW_PLACE_GRID) {
        uint64_t key =
            tw_cell_key(tw_cell_of(map, node->position[0]), tw_cell_of(map, node->position[1]),
                        tw_cell_of(map, node->position[2]));
        if (place_changed || key != node->links[TW_BY_PLACE].key)
            file_node(map, node, TW_BY_PLACE, key);
    } else if (!place_changed) {
        return;
    } else if (node->place == TW_PLACE_GROUP) {
        file_node(map, node, TW_BY_PLACE, node->group);
    } else if (node->place == TW_PLACE_FOLLOWER) {
        tw_node *target = tw_node_at(map, tw_entity_index(node->target));
        link_node(node, TW_BY_PLACE, target ? &target->followers : &map->orphans, 0);
    } else {
        unlink_node(node, TW_BY_PLACE);
    }
}

/* ---- Touched nodes ---- */

static void touch(tw_interest_map *map, tw_node *node) {
    if (node->touched) return;
    node->touched = true;
    node->next_touched = NULL;
    *(map->last_touched ? &map->last_touched->next_touched : &map->first_touched) = node;
    map->last_touched = node;
}

/* The list grows as it is walked, until it holds whole trees of followers. */
static void spread_touches(tw_interest_map *map) {
    for (tw_node *node = map->first_touched; node; node = node->next_touched) node->changed = true;

    for (tw_node *node = map->first_touched; node; node = node->next_touched) {
        tw_node *target = node->target ? tw_node_at(map, tw_entity_index(node->target)) : NULL;
        if (target) touch(map, target);
        for (tw_node *other = node->followers; other; other = other->links[TW_BY_PLACE].next)
            touch(map, other);

        map->touched.at[node->index] = true;
        map->touched_owners[node->owner % TW_OWNER_FILTER] = true;
        if (node->place == TW_PLACE_GRID || node->place == TW_PLACE_GROUP)
            file_node(map, node, TW_BY_PLACE_IF_TOUCHED, node->links[TW_BY_PLACE].key);
    }
}

void tw_interest_map_settle(tw_interest_map *map) {
    for (tw_node *node = map->first_touched; node; node = node->next_touched) {
        node->touched = node->changed = false;
        node->former = 0;
        map->touched_owners[node->owner % TW_OWNER_FILTER] = false;
        unlink_node(node, TW_BY_PLACE_IF_TOUCHED);
    }
    map->first_touched = map->last_touched = NULL;
    if (map->has_news) tw_marks_clear(&map->touched);
    map->has_news = map->unsettled = false;
}

/* ---- Keeping up with the world ---- */

/* Reads a node again from its row, which is NULL when it is absent. */
static void refresh(tw_interest_map *map, tw_node *node, const uint32_t *row) {
    tw_entity entity = node->entity, target = node->target;
    uint32_t group = node->group;
    uint8_t place = node->place, teleports = node->teleports;
    bool predicted = node->predicted;

    if (row) {
        node->entity = tw_entity_make(node->index, row[TW_ROW_GENERATION]);
        if (node->entity != entity || node->touched)
            node->chosen = tw_entity_visibility(map->world, node->entity);
        tw_node_read(map, node, row);
        if (node->has_inactive_parent)
            map->pages[node->index / TW_BLOCK_ROWS].with_inactive_parent |=
                UINT64_C(1) << node->index % TW_BLOCK_ROWS;
    } else {
        node->entity = node->target = 0;
        node->place = TW_PLACE_NOWHERE;
    }

    bool place_changed = node->place != place || node->target != target || node->group != group;
    file_by_place(map, node, place_changed);
    if (node->entity != entity) node->former = entity;
    map->on_grid.at[node->index] = node->place == TW_PLACE_GRID;
    if (place_changed || node->entity != entity || node->teleports != teleports ||
        node->predicted != predicted)
        touch(map, node);
}

static void read_again(tw_interest_map *map, tw_node *node) {
    refresh(map, node, tw_frame_row(map->frame, node->index));
}

static void set_owner(tw_interest_map *map, tw_node *node, tw_player owner) {
    if (node->owner == owner) return;

    node->owner = owner;
    if (owner)
        file_node(map, node, TW_BY_OWNER, owner);
    else
        unlink_node(node, TW_BY_OWNER);
    touch(map, node);
}

/* Frames show neither owners nor server-only hints, so the entities that have one are polled. */
static void poll_block(tw_interest_map *map, const tw_block_view *block) {
    tw_node_page *page = &map->pages[block->number];

    tw_column column = {0};
    if (tw_block_may_have_builtin(block, TW_BUILTIN_OWNER))
        column = tw_block_builtin(map->world, block, TW_BUILTIN_OWNER, map->column_scratch);
    const tw_player *owners = column.values;
    for (uint64_t rows = column.present | page->owned; rows;) {
        uint32_t row = tw_pop_bit(&rows);
        set_owner(map, &page->nodes[row], column.present >> row & 1 ? owners[row] : 0);
    }
    page->owned = column.present;

    uint64_t watched = 0;
    for (uint32_t i = 0; i < map->hint_count; i++) {
        const tw_hint *hint = &map->hints[i];
        if (!hint->server_only) continue;
        watched |= tw_block_column(map->world, block, hint->component, map->column_scratch).present;
    }
    uint64_t rows = watched | page->watched | page->with_inactive_parent;
    page->watched = watched;
    page->with_inactive_parent = 0;
    while (rows) read_again(map, &page->nodes[tw_pop_bit(&rows)]);
}

/* For when the world was copied or loaded over, or its visibilities were set by other means. */
static void touch_stale_choices(tw_interest_map *map) {
    for (uint32_t index = 0; index < tw_index_limit(map); index++) {
        tw_node *node = tw_node_at(map, index);
        if (node && node->entity &&
            !tw_visibility_equal(node->chosen, tw_entity_visibility(map->world, node->entity)))
            touch(map, node);
    }
}

/* A child's row stays the same when its parent becomes inactive. */
static void read_followers_of_the_inactive(tw_interest_map *map) {
    for (tw_node *node = map->first_touched; node; node = node->next_touched) {
        if (node->entity || !node->followers) continue;
        for (tw_node *follower = node->followers, *next; follower; follower = next) {
            next = follower->links[TW_BY_PLACE].next;
            read_again(map, follower);
        }
    }
}

static void open_circles(tw_interest_map *map) {
    tw_open_circles(map);
    for (tw_node **link = &map->skippers, *node; (node = *link);) {
        if (node->skipped != node->skipping) {
            node->skipped = node->skipping;
            read_again(map, node);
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

static bool add_page(tw_interest_map *map, uint32_t number) {
    const tw_allocator *allocator = &map->layout->allocator;
    if (number < map->page_capacity && map->pages[number].nodes) return true;
    if (!tw_reserve(allocator, &map->pages, &map->page_capacity, number + 1, sizeof *map->pages))
        return false;

    tw_node *nodes = tw_alloc_aligned(allocator, PAGE_BYTES, _Alignof(tw_node));
    if (!nodes) return false;
    for (uint32_t row = 0; row < TW_BLOCK_ROWS; row++)
        nodes[row] = (tw_node){.index = number * TW_BLOCK_ROWS + row};
    map->pages[number].nodes = nodes;
    map->page_count++;

    for (tw_node *orphan = map->orphans, *next; orphan; orphan = next) {
        next = orphan->links[TW_BY_PLACE].next;
        if (tw_entity_index(orphan->target) / TW_BLOCK_ROWS == number)
            file_by_place(map, orphan, true);
    }
    return true;
}

static uint32_t next_without_page(const tw_interest_map *map, uint32_t number) {
    while (number < map->page_capacity && map->pages[number].nodes) number++;
    return number;
}

/* All that can fail is done first, so that an update happens whole or not at all. */
static bool make_room(tw_interest_map *map, const tw_world *world) {
    tw_block_view block;
    for (uint32_t from = 0; next_block(world, next_without_page(map, from), &block);
         from = block.number + 1)
        if (!add_page(map, block.number)) return false;

    return grow_lists(map) &&
           tw_marks_reserve(&map->touched, &map->layout->allocator, tw_index_limit(map)) &&
           tw_marks_reserve(&map->on_grid, &map->layout->allocator, tw_index_limit(map));
}

tw_result tw_interest_map_update(tw_interest_map *map, const tw_world *world, const tw_frame *frame,
                                 tw_error *err) {
    if (!make_room(map, world)) return tw_no_memory(err);

    const tw_frame *previous = map->frame;
    map->world = world;
    map->frame = tw_frame_retain(frame);
    map->unsettled = true;

    if (map->visibility_changes != tw_world_visibility_changes(world)) touch_stale_choices(map);
    map->visibility_changes = tw_world_visibility_changes(world);
    /* These are touched by the game's choices. */
    for (tw_node *node = map->first_touched; node; node = node->next_touched) read_again(map, node);

    for (tw_frame_diff diff = {.from = previous, .to = frame}; tw_frame_diff_next(&diff);) {
        tw_node *node = tw_node_at(map, diff.index);
        if (diff.index % TW_BLOCK_ROWS < TW_BLOCK_ROWS - PREFETCH_NODES)
            tw_prefetch(node + PREFETCH_NODES, sizeof *node);
        refresh(map, node, diff.after);
    }
    tw_frame_release(previous);

    tw_block_view block;
    for (uint32_t from = 0; next_block(world, from, &block); from = block.number + 1)
        poll_block(map, &block);

    read_followers_of_the_inactive(map);
    open_circles(map);
    spread_touches(map);
    map->has_news = map->first_touched != NULL;
    return TW_OK;
}

tw_result tw_interest_map_choose(tw_interest_map *map, tw_world *world, tw_entity entity,
                                 tw_stored_visibility visibility, tw_error *err) {
    if (tw_visibility_equal(tw_entity_visibility(world, entity), visibility)) return TW_OK;
    if (tw_entity_set_visibility(world, entity, visibility) != TW_OK) return tw_no_memory(err);

    /* From a callback while the tick is sent. Settling would undo a touch. */
    if (map->unsettled) return TW_OK;

    tw_node *node = tw_node_at(map, tw_entity_index(entity));
    if (node) touch(map, node);
    map->visibility_changes++;
    return TW_OK;
}

/* ---- Life ---- */

tw_result tw_interest_map_init(tw_interest_map *map, const tw_layout *layout,
                               const tw_interest *settings, tw_error *err) {
    *map = (tw_interest_map){.layout = layout, .settings = *settings};
    if (settings->radius > 0)
        map->cells_per_unit = TW_CELLS_PER_REACH / ((double)settings->radius + settings->margin);

    return grow_lists(map) ? tw_hints_find(map, err) : tw_no_memory(err);
}

void tw_interest_map_clear(tw_interest_map *map) {
    for (uint32_t i = 0; i < map->page_capacity; i++) {
        tw_free(&map->layout->allocator, map->pages[i].nodes, 1, PAGE_BYTES);
        map->pages[i] = (tw_node_page){0};
    }
    map->page_count = 0;
    tw_marks_clear(&map->touched);
    tw_marks_clear(&map->on_grid);

    if (map->lists) memset(map->lists, 0, list_count(map->list_bits) * sizeof *map->lists);
    map->orphans = map->skippers = map->first_touched = map->last_touched = NULL;
    tw_frame_release(map->frame);
    map->frame = NULL;
}

void tw_interest_map_free(tw_interest_map *map) {
    if (!map->layout) return;

    const tw_allocator *allocator = &map->layout->allocator;
    tw_interest_map_clear(map);
    tw_free(allocator, map->pages, map->page_capacity, sizeof *map->pages);
    tw_free(allocator, map->lists, list_count(map->list_bits), sizeof *map->lists);
    tw_free(allocator, map->hints, map->hint_capacity, sizeof *map->hints);
    tw_free(allocator, map->predicted_parts, map->layout->presence_words, sizeof(uint32_t));
    tw_free(allocator, map->column_scratch, 1, map->column_scratch_size);
    tw_marks_free(&map->touched, allocator);
    tw_marks_free(&map->on_grid, allocator);
}
