/* Finds which entities are relevant to one client. view.h describes the method. */
#include "interest/search.h"

enum { BATCH = 64, PREFETCHED_ENTRIES = 512 };

static bool has_entry(const tw_view *view, uint32_t index) {
    size_t at = tw_count_below(view->entries, view->entry_count, index);
    return at < view->entry_count && view->entries[at] == index;
}

bool tw_view_has_found(const tw_view *view, const tw_aoi_grid *grid, uint32_t index) {
    uint32_t leader = tw_leader_of(grid, index);
    return has_entry(view, index) || (leader != TW_NO_INDEX && has_entry(view, leader));
}

/* Returns whether the viewer has moved too far from the last scan to do without another. */
static bool move_viewer(const tw_aoi_grid *grid, tw_viewer *viewer, const tw_view *view) {
    bool first = !viewer->has_position;
    float margin = grid->settings.margin;
    return tw_viewer_move(viewer, grid) &&
           (first || tw_distance_squared(viewer->position, view->found_at) > margin * margin);
}

/* ---- The search ---- */

static bool in_group(const tw_viewer *viewer, uint32_t group) {
    for (uint32_t i = 0; group != 0 && i < viewer->group_count; i++)
        if (viewer->groups[i] == group) return true;
    return group == 0;
}

/* Finds a node that is within sight, unless it was found before or its group or the rule hide it.
 */
static bool find(void *context, const tw_node *node) {
    tw_search *s = context;
    uint32_t index = tw_entity_index(node->entity);
    if (!node->entity || tw_bitset_has(&s->scratch->found, index)) return false;

    uint16_t priority = node->priority;
    if (tw_owns(s->viewer, node)) {
        if (!tw_is_reconsidered(s, node)) return false; /* it is in the view already */
    } else if (!s->sees_all) {
        const tw_interest *settings = &s->grid->settings;
        if (!in_group(s->viewer, node->group)) return false;
        if (settings->rule)
            priority =
                settings->rule(s->game, s->grid->world, s->viewer->player, node->entity, priority);
        if (priority == 0) return false;
    }

    tw_bitset_add(&s->scratch->found, index);
    s->scratch->priorities[index] = priority;
    s->found_count++;
    return true;
}

void tw_find_tree(tw_search *s, const tw_node *root) {
    tw_walk_tree(s->grid, root, find, s);
}

/* Takes a batch of trees. Their cache misses are started together. */
static void take_batch(tw_search *s, const uint32_t *indices, uint32_t count,
                       void (*take)(tw_search *, const tw_node *)) {
    const tw_node *roots[BATCH];
    for (uint32_t i = 0; i < count; i++) {
        roots[i] = tw_node_at(s->grid, indices[i]);
        tw_prefetch(roots[i], 2 * TW_CACHE_LINE);
    }
    for (uint32_t i = 0; i < count; i++) tw_prefetch(roots[i]->dependents, 2 * TW_CACHE_LINE);
    for (uint32_t i = 0; i < count; i++) take(s, roots[i]);
}

static bool within_sight(const tw_search *s, const tw_node *node) {
    if (node->placement != TW_PLACE_GRID) return true;
    if (!s->viewer->has_position) return false;

    float distance = tw_distance_squared(node->position, s->viewer->position);
    return distance <= s->radius_squared ||
           (distance <= s->reach_squared &&
            tw_bitset_has(&s->scratch->taken_out, tw_entity_index(node->entity)));
}

static void search_list(tw_search *s, const tw_node *node, tw_list_kind kind) {
    for (; node; node = node->links[kind].next)
        if (within_sight(s, node) && (!s->limited || tw_limit_passes(s, node)))
            tw_find_tree(s, node);
}

static void search_visible(tw_search *s) {
    const tw_viewer *viewer = s->viewer;
    bool owner_dirty =
        s->whole || s->scanned || s->grid->dirty_owners[viewer->player % TW_OWNER_FILTER];
    for (int attached = 0; owner_dirty && attached < 2; attached++) {
        const tw_node *node = tw_first_owned(s->grid, viewer->player, attached);
        for (; node; node = node->links[TW_BY_OWNER].next)
            if (tw_owns(viewer, node)) tw_find_tree(s, node);
    }

    tw_list_kind kind = s->whole ? TW_BY_PLACE : TW_DIRTY_BY_PLACE;
    search_list(s, *tw_node_list(s->grid, kind, 0), kind);
    for (uint32_t i = 0; i < viewer->group_count; i++)
        search_list(s, *tw_node_list(s->grid, kind, viewer->groups[i]), kind);

    if (!viewer->has_position) return;

    /* Few cells have a dirty node, and which is hard to predict. */
    tw_grid_cell cells[TW_MAX_CELLS];
    const tw_node *lists[TW_MAX_CELLS];
    uint32_t count = 0, cell_count = tw_cells_in_reach(s->grid, viewer->position, cells);
    for (uint32_t i = 0; i < cell_count; i++) {
        lists[count] = *tw_node_list(s->grid, kind, cells[i].key);
        count += lists[count] != NULL;
    }
    for (uint32_t i = 0; i < count; i++) search_list(s, lists[i], kind);
}

static void search_everything(tw_search *s) {
    if (s->whole) {
        for (tw_frame_diff rows = {.to = s->grid->frame}; tw_frame_diff_next(&rows);)
            find(s, tw_node_at(s->grid, rows.index));
    } else {
        for (const tw_node *node = s->grid->first_dirty; node; node = node->next_dirty)
            find(s, node);
    }
}

/* ---- Movement across the edge ---- */

static bool mark_crossed(void *crossed, const tw_node *node) {
    tw_bitset_add(crossed, node->index);
    return true;
}

static void cross_tree(tw_search *s, const tw_node *root) {
    tw_walk_tree(s->grid, root, mark_crossed, &s->scratch->crossed);
}

static void enter(tw_search *s, const uint32_t *indices, const float *distances, uint32_t count) {
    if (s->limited)
        tw_limit_offer(s, indices, distances, count);
    else
        take_batch(s, indices, count, tw_find_tree);
}

/* Visits the nodes within reach, and finds those within the radius that were not in the view. */
static void scan_grid(tw_search *s) {
    tw_grid_cell cells[TW_MAX_CELLS];
    uint32_t cell_count = tw_cells_in_reach(s->grid, s->viewer->position, cells);
    const tw_cell_point *points =
        tw_cell_cache_fetch(&s->scratch->cells, s->grid, cells, cell_count);
    s->failed |= !points;
    if (s->failed) return;

    /* Copies, since a store to `unvisited` might change anything that is reached by a pointer. */
    const tw_viewer viewer = *s->viewer;
    const float radius_squared = s->radius_squared, reach_squared = s->reach_squared;
    bool *unvisited = s->scratch->unvisited.at;

    uint32_t entering[BATCH], count = 0;
    float distances[BATCH];
    for (uint32_t i = 0; i < cell_count; i++) {
        for (uint32_t at = cells[i].first, end = at + cells[i].count; at < end; at++) {
            const uint32_t index = points[at].index;
            const float distance = tw_distance_squared(points[at].position, viewer.position);
            const bool seen = unvisited[index];
            unvisited[index] = seen & !(distance <= reach_squared);
            if (!((distance <= radius_squared) & !seen)) continue;

            entering[count] = index;
            distances[count++] = distance;
            if (count == BATCH) enter(s, entering, distances, count);
            count %= BATCH;
        }
    }
    enter(s, entering, distances, count);
}

/* Finds what has come within the radius, and marks what has gone out of reach as crossed. */
static void search_edge(tw_search *s, const tw_view *view) {
    const tw_view seen = *view;
    const bool *on_grid = s->grid->on_grid.at;
    bool *unvisited = s->scratch->unvisited.at;
    for (uint32_t i = 0; i < seen.entry_count; i++)
        unvisited[seen.entries[i]] = on_grid[seen.entries[i]];
    scan_grid(s);

    uint32_t *far = s->scratch->taken; /* not yet in use */
    uint32_t far_count = tw_pick_marked(unvisited, UINT32_MAX, seen.entries, seen.entry_count, far);
    for (uint32_t i = 0; i < far_count; i++) unvisited[far[i]] = false;
    for (uint32_t i = 0; i < far_count; i += BATCH)
        take_batch(s, far + i, TW_MIN(far_count - i, BATCH), cross_tree);
}

/* ---- An update ---- */

bool tw_view_scratch_reserve(tw_view_scratch *scratch, const tw_aoi_grid *grid,
                             const tw_view *view) {
    const tw_allocator *allocator = &grid->layout->allocator;
    uint32_t limit = tw_index_limit(grid);
    return tw_bitset_reserve(&scratch->crossed, allocator, limit) &&
           tw_bitset_reserve(&scratch->taken_out, allocator, limit) &&
           tw_bitset_reserve(&scratch->found, allocator, limit) &&
           tw_bitset_reserve(&scratch->spare, allocator, limit) &&
           tw_reserve_ahead(allocator, &scratch->priorities, &scratch->priority_capacity, limit,
                            sizeof *scratch->priorities) &&
           tw_marks_reserve(&scratch->unvisited, allocator, limit) &&
           tw_reserve_ahead(allocator, &scratch->taken, &scratch->taken_capacity,
                            view->found_count + 1, sizeof *scratch->taken) &&
           tw_reserve_ahead(allocator, &scratch->destroyed, &scratch->destroyed_capacity,
                            view->found_count, sizeof *scratch->destroyed);
}

typedef enum update_kind { INCREMENTAL, INCREMENTAL_WITH_SCAN, FULL } update_kind;

/* A view is scanned in the first tick that it gets of each period. The periods of different viewers
 * start at different ticks, so that each tick has its share of the work. */
static uint64_t refresh_period(const tw_viewer *viewer, const tw_aoi_grid *grid) {
    return (tw_frame_tick(grid->frame) + viewer->player) / grid->settings.refresh_ticks;
}

static update_kind choose_update(tw_view *view, tw_viewer *viewer, const tw_aoi_grid *grid,
                                 bool sees_all) {
    const tw_interest *settings = &grid->settings;
    bool by_distance = !sees_all && settings->radius > 0;
    bool limited = !sees_all && settings->max_view;
    bool needs_position =
        by_distance || limited || (view->predicts && settings->prediction_radius > 0);
    bool moved_far = needs_position && move_viewer(grid, viewer, view);
    bool is_due = limited && tw_limit_begin(view, viewer, grid);
    if (!view->incremental || view->sees_all != sees_all || (settings->rule && !sees_all))
        return FULL;

    /* Without a radius there is no grid to scan. */
    is_due |= view->period != refresh_period(viewer, grid);
    if (!by_distance) return is_due && view->limit.is_full ? FULL : INCREMENTAL;
    return viewer->has_position && (is_due || moved_far) ? INCREMENTAL_WITH_SCAN : INCREMENTAL;
}

static bool search_view(tw_view *view, tw_viewer *viewer, const tw_aoi_grid *grid, void *game,
                        tw_view_scratch *scratch) {
    float radius = grid->settings.radius, reach = radius + grid->settings.margin;
    tw_search s = {
        .grid = grid,
        .viewer = viewer,
        .view = view,
        .game = game,
        .scratch = scratch,
        .sees_all = viewer->spectator,
        .limited = !viewer->spectator && grid->settings.max_view,
        .radius_squared = radius * radius,
        .reach_squared = reach * reach,
    };
    uint64_t team_version = tw_team_version(&grid->teams, viewer->player);
    if (view->team_version != team_version) view->incremental = false;
    view->team_version = team_version;
    viewer->team = tw_team_of(&grid->teams, viewer->player);
    update_kind needed = choose_update(view, viewer, grid, s.sees_all);
    s.whole = needed == FULL;
    s.scanned = needed == INCREMENTAL_WITH_SCAN;

    scratch->edit_count = scratch->destroyed_count = 0;
    if (needed == INCREMENTAL && !grid->has_dirty) return true;
    if (!tw_view_scratch_reserve(scratch, grid, view)) return false;

    if (s.scanned) search_edge(&s, view);
    tw_take_out(&s, s.scanned);
    if (s.sees_all)
        search_everything(&s);
    else
        search_visible(&s);
    bool cut = s.limited && tw_limit_apply(&s);
    if (cut) tw_take_out(&s, true);
    if (s.scanned || cut) tw_bitset_clear(&scratch->crossed);

    view->incremental = tw_edit_view(&s, view);
    view->sees_all = s.sees_all;
    if (needed != INCREMENTAL) {
        memcpy(view->found_at, viewer->position, sizeof view->found_at);
        view->period = refresh_period(viewer, grid);
    }
    return view->incremental;
}

static void log_changes(tw_view *view, const tw_aoi_grid *grid, const tw_view_scratch *scratch) {
    view->logs_changes =
        tw_reserve_ahead(&grid->layout->allocator, &view->changes, &view->change_capacity,
                         (size_t)view->change_count + scratch->edit_count, sizeof *view->changes);
    for (uint32_t i = 0; view->logs_changes && i < scratch->edit_count; i++) {
        const tw_view_entry *edit = &scratch->edits[i];
        view->changes[view->change_count++] =
            tw_entity_index(edit->entity) | (edit->flags & TW_VIEW_REMOVED ? TW_LEFT_VIEW : 0);
    }
}

bool tw_view_update(tw_view *view, tw_viewer *viewer, const tw_aoi_grid *grid, void *game,
                    tw_view_scratch *scratch) {
    bool updated = search_view(view, viewer, grid, game, scratch) &&
                   tw_view_update_extras(view, viewer, grid, scratch);
    if (updated && view->logs_changes && scratch->edit_count) log_changes(view, grid, scratch);
    return updated;
}

void tw_view_prefetch(const tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid) {
    tw_entity viewpoint =
        viewer->chosen_viewpoint ? viewer->chosen_viewpoint : viewer->owned.entity;
    tw_prefetch(tw_node_at(grid, tw_entity_index(viewpoint)), offsetof(tw_node, group));
    tw_prefetch(view->entries,
                TW_MIN(view->entry_count, PREFETCHED_ENTRIES) * sizeof *view->entries);
}

void tw_view_clear(tw_view *view) {
    view->entry_count = view->found_count = view->extra_count = view->added_count = 0;
    view->handover_count = 0;
    view->incremental = view->logs_changes = false;
    view->limit = (tw_view_limit){0};
}

void tw_view_free(tw_view *view, const tw_allocator *allocator) {
    tw_free(allocator, view->changes, view->change_capacity, sizeof *view->changes);
    tw_free(allocator, view->extras, view->extra_capacity, sizeof *view->extras);
    tw_free(allocator, view->handovers, TW_KEPT_HANDOVERS, sizeof *view->handovers);
    tw_free(allocator, view->entries, view->entry_capacity, sizeof *view->entries);
}

void tw_view_scratch_free(tw_view_scratch *scratch, const tw_allocator *allocator) {
    tw_bitset_free(&scratch->crossed, allocator);
    tw_bitset_free(&scratch->taken_out, allocator);
    tw_bitset_free(&scratch->found, allocator);
    tw_bitset_free(&scratch->spare, allocator);
    tw_free(allocator, scratch->candidates.keys, scratch->candidates.capacity, sizeof(uint64_t));
    tw_free(allocator, scratch->members.keys, scratch->members.capacity, sizeof(uint64_t));
    tw_free(allocator, scratch->priorities, scratch->priority_capacity,
            sizeof *scratch->priorities);
    tw_marks_free(&scratch->unvisited, allocator);
    tw_cell_cache_free(&scratch->cells, allocator);
    tw_free(allocator, scratch->taken, scratch->taken_capacity, sizeof *scratch->taken);
    tw_free(allocator, scratch->extras, scratch->extra_capacity, sizeof *scratch->extras);
    tw_free(allocator, scratch->spare_edits, scratch->spare_edit_capacity, sizeof *scratch->edits);
    tw_free(allocator, scratch->edits, scratch->edit_capacity, sizeof *scratch->edits);
    tw_free(allocator, scratch->destroyed, scratch->destroyed_capacity, sizeof *scratch->destroyed);
}
