#include "interest/view.h"

typedef struct search {
    const tw_interest_map *map;
    const tw_viewer *viewer;
    void *game;
    tw_view_scratch *scratch;
    bool whole; /* of all nodes, not of the touched alone */
    bool sees_all;
    float radius_squared, reach_squared;
    uint32_t found_count;
} search;

static float distance_squared(const float a[TW_AXES], const float b[TW_AXES]) {
    float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return x * x + y * y + z * z;
}

static bool owns(const tw_viewer *viewer, const tw_node *node) {
    return node->owner == viewer->player;
}

/* ---- The viewpoint ---- */

static const tw_node *positioned_node(const tw_interest_map *map, tw_entity entity) {
    const tw_node *node = entity ? tw_node_at(map, tw_entity_index(entity)) : NULL;
    return node && node->entity == entity && node->has_position ? node : NULL;
}

static const tw_node *owned_viewpoint(const tw_interest_map *map, tw_viewer *viewer) {
    const tw_node *best = positioned_node(map, viewer->owned_viewpoint);
    if (best && owns(viewer, best)) return best;

    best = NULL;
    const tw_node *node = *tw_node_list(map, TW_BY_OWNER, viewer->player);
    for (; node; node = node->links[TW_BY_OWNER].next) {
        bool fits = node->entity && node->has_position && owns(viewer, node);
        if (fits && (!best || node->index < best->index)) best = node;
    }
    viewer->owned_viewpoint = best ? best->entity : 0;
    return best;
}

/* Returns whether the viewer is too far from where its view was found for that to be mended. */
static bool move_viewer(const tw_interest_map *map, tw_viewer *viewer, const tw_view *view) {
    const tw_node *node = positioned_node(map, viewer->chosen_viewpoint);
    if (!node) node = owned_viewpoint(map, viewer);
    if (!node) return false;

    bool first = !viewer->has_position;
    viewer->has_position = true;
    memcpy(viewer->position, node->position, sizeof viewer->position);
    float margin = map->settings.margin;
    return first || distance_squared(viewer->position, view->found_at) > margin * margin;
}

/* ---- The search ---- */

static bool in_group(const tw_viewer *viewer, uint32_t group) {
    for (uint32_t i = 0; group != 0 && i < viewer->group_count; i++)
        if (viewer->groups[i] == group) return true;
    return group == 0;
}

/* Finds a node that is within sight, unless it was found before or its group or the rule hide it.
 */
static bool find(search *s, const tw_node *node) {
    uint32_t index = tw_entity_index(node->entity);
    if (!node->entity || tw_bitset_has(&s->scratch->found, index)) return false;

    uint16_t priority = node->priority;
    if (!s->sees_all && !owns(s->viewer, node)) {
        const tw_interest *settings = &s->map->settings;
        if (!in_group(s->viewer, node->group)) return false;
        if (settings->rule)
            priority =
                settings->rule(s->game, s->map->world, s->viewer->player, node->entity, priority);
        if (priority == 0) return false;
    }

    tw_bitset_add(&s->scratch->found, index);
    s->scratch->priorities[index] = priority;
    s->found_count++;
    return true;
}

/* Walks the tree of followers with no stack, since a game may make it as deep as it likes. */
static void find_with_followers(search *s, const tw_node *root) {
    if (!find(s, root)) return;

    const tw_node *target = root, *node = root->followers;
    while (node || target != root) {
        if (!node) {
            node = target->links[TW_BY_PLACE].next;
            target = tw_node_at(s->map, tw_entity_index(target->target));
        } else if (node->target == target->entity && find(s, node)) {
            target = node;
            node = node->followers;
        } else {
            node = node->links[TW_BY_PLACE].next;
        }
    }
}

static bool within_sight(const search *s, const tw_node *node) {
    if (node->place != TW_PLACE_GRID) return true;
    if (!s->viewer->has_position) return false;

    float distance = distance_squared(node->position, s->viewer->position);
    return distance <= s->radius_squared ||
           (distance <= s->reach_squared &&
            tw_bitset_has(&s->scratch->taken_out, tw_entity_index(node->entity)));
}

static void search_key(search *s, uint64_t key) {
    tw_filing filing = s->whole ? TW_BY_PLACE : TW_BY_PLACE_IF_TOUCHED;
    const tw_node *node = *tw_node_list(s->map, filing, key);
    for (; node; node = node->links[filing].next)
        if (within_sight(s, node)) find_with_followers(s, node);
}

static void search_grid(search *s) {
    const tw_interest_map *map = s->map;
    double reach = (double)map->settings.radius + map->settings.margin;
    uint64_t low[TW_AXES], high[TW_AXES];
    for (int axis = 0; axis < TW_AXES; axis++) {
        double extent = axis < TW_AXES - 1 || map->three_dimensional ? reach : 0;
        low[axis] = tw_cell_of(map, s->viewer->position[axis] - extent);
        high[axis] = tw_cell_of(map, s->viewer->position[axis] + extent);
    }

    for (uint64_t z = low[2]; z <= high[2]; z++)
        for (uint64_t y = low[1]; y <= high[1]; y++)
            for (uint64_t x = low[0]; x <= high[0]; x++) search_key(s, tw_cell_key(x, y, z));
}

static void search_visible(search *s) {
    const tw_viewer *viewer = s->viewer;
    const tw_node *node = *tw_node_list(s->map, TW_BY_OWNER, viewer->player);
    for (; node; node = node->links[TW_BY_OWNER].next)
        if (owns(viewer, node) && (s->whole || node->touched)) find_with_followers(s, node);

    search_key(s, 0);
    for (uint32_t i = 0; i < viewer->group_count; i++) search_key(s, viewer->groups[i]);
    if (viewer->has_position) search_grid(s);
}

static void search_everything(search *s) {
    if (s->whole) {
        for (tw_frame_diff rows = {.to = s->map->frame}; tw_frame_diff_next(&rows);)
            find(s, tw_node_at(s->map, rows.index));
    } else {
        for (const tw_node *node = s->map->first_touched; node; node = node->next_touched)
            find(s, node);
    }
}

/* ---- The entries ---- */

/* Removes the entries that the search will decide anew. */
static void take_out(const search *s, tw_view *view) {
    const tw_bitset *touched = &s->map->touched;
    tw_view_scratch *scratch = s->scratch;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < view->count; i++) {
        tw_entity entity = view->entries[i].entity;
        uint32_t index = tw_entity_index(entity);
        bool is_touched = tw_bitset_has(touched, index);
        if (!is_touched && !s->whole)
            view->entries[kept++] = view->entries[i];
        else if (is_touched && tw_node_at(s->map, index)->entity != entity)
            scratch->destroyed[scratch->destroyed_count++] = entity;
        else
            tw_bitset_add(&scratch->taken_out, index);
    }
    scratch->changed = kept < view->count;
    view->count = kept;
}

static tw_view_entry entry_of(const search *s, uint32_t index) {
    const tw_node *node = tw_node_at(s->map, index);
    tw_view_entry entry = {.entity = node->entity, .priority = s->scratch->priorities[index]};
    if (s->viewer->spectator)
        entry.flags = TW_VIEW_OWNED;
    else if (owns(s->viewer, node))
        entry.flags = node->predicted ? TW_VIEW_OWNED | TW_VIEW_PREDICTED : TW_VIEW_OWNED;
    return entry;
}

/* Merges in place: the kept entries move to the end, and the merged ones never catch up. */
static bool put_in(const search *s, tw_view *view) {
    if (s->found_count == 0) return true;
    if (!tw_reserve(&s->map->layout->allocator, &view->entries, &view->capacity,
                    (size_t)view->count + s->found_count, sizeof *view->entries))
        return false;

    tw_view_entry *to = view->entries;
    tw_view_entry *kept = memmove(to + s->found_count, to, view->count * sizeof *to);
    const tw_view_entry *end = kept + view->count;
    for (uint32_t cursor = 0, index; tw_bitset_take(&s->scratch->found, &cursor, &index);) {
        while (kept < end && tw_entity_index(kept->entity) < index) *to++ = *kept++;
        *to++ = entry_of(s, index);
    }

    view->count += s->found_count;
    s->scratch->changed = true;
    return true;
}

static bool reserve_scratch(tw_view_scratch *scratch, const tw_interest_map *map,
                            const tw_view *view) {
    const tw_allocator *allocator = &map->layout->allocator;
    uint32_t limit = tw_index_limit(map);
    return tw_bitset_reserve(&scratch->taken_out, allocator, limit) &&
           tw_bitset_reserve(&scratch->found, allocator, limit) &&
           tw_reserve(allocator, &scratch->priorities, &scratch->priority_capacity, limit,
                      sizeof *scratch->priorities) &&
           tw_reserve(allocator, &scratch->destroyed, &scratch->destroyed_capacity, view->count,
                      sizeof *scratch->destroyed);
}

static bool must_find_anew(tw_view *view, tw_viewer *viewer, const tw_interest_map *map,
                           bool sees_all) {
    const tw_interest *settings = &map->settings;
    bool anew = !view->mendable || view->sees_all != sees_all;
    if (sees_all) return anew;
    if (settings->radius == 0) return anew || settings->rule;

    /* Viewers take turns, so that each tick has its share of the work. */
    bool its_turn = (tw_frame_tick(map->frame) + viewer->player) % settings->refresh_ticks == 0;
    bool moved_far = move_viewer(map, viewer, view);
    return anew || its_turn || moved_far || settings->rule;
}

bool tw_view_update(tw_view *view, tw_viewer *viewer, const tw_interest_map *map, void *game,
                    tw_view_scratch *scratch) {
    float radius = map->settings.radius, reach = radius + map->settings.margin;
    search s = {
        .map = map,
        .viewer = viewer,
        .game = game,
        .scratch = scratch,
        .sees_all = viewer->spectator || !map->limited,
        .radius_squared = radius * radius,
        .reach_squared = reach * reach,
    };
    s.whole = must_find_anew(view, viewer, map, s.sees_all);

    scratch->changed = false;
    scratch->destroyed_count = 0;
    if (!s.whole && !map->has_news) return true;
    if (!reserve_scratch(scratch, map, view)) return false;

    take_out(&s, view);
    if (s.sees_all)
        search_everything(&s);
    else
        search_visible(&s);
    tw_bitset_clear(&scratch->taken_out);

    view->mendable = put_in(&s, view);
    view->sees_all = s.sees_all;
    if (s.whole) memcpy(view->found_at, viewer->position, sizeof view->found_at);
    if (!view->mendable) tw_bitset_clear(&scratch->found);
    return view->mendable;
}

void tw_view_free(tw_view *view, const tw_allocator *allocator) {
    tw_free(allocator, view->entries, view->capacity, sizeof *view->entries);
}

void tw_view_scratch_free(tw_view_scratch *scratch, const tw_allocator *allocator) {
    tw_bitset_free(&scratch->taken_out, allocator);
    tw_bitset_free(&scratch->found, allocator);
    tw_free(allocator, scratch->priorities, scratch->priority_capacity,
            sizeof *scratch->priorities);
    tw_free(allocator, scratch->destroyed, scratch->destroyed_capacity, sizeof *scratch->destroyed);
}
