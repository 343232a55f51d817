/* What a view needs besides visibility: the ancestors of what its player owns, the entities
 * that are `predicted_by_all` and that this client is to predict, and the descendants that it
 * predicts with those.
 *
 * All are found anew in each tick, and kept as the view's *extras*. Comparing them with the last
 * tick's gives the edits that the search knows nothing of. */
#include "interest/search.h"

#include "ecs/pose.h"
#include "proto/shared_prediction.h"

enum { RADII_PER_MARGIN = 10 };

static uint32_t index_of(const tw_view_extra *extra) {
    return tw_entity_index(extra->entity);
}

static const tw_view_extra *find_extra(const tw_view *view, tw_entity entity) {
    uint32_t low = 0, high = view->extra_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (index_of(&view->extras[middle]) < tw_entity_index(entity))
            low = middle + 1;
        else
            high = middle;
    }
    return low < view->extra_count && view->extras[low].entity == entity ? &view->extras[low]
                                                                         : NULL;
}

bool tw_view_predicts(const tw_view *view, tw_entity entity) {
    const tw_view_extra *extra = find_extra(view, entity);
    return extra && extra->predicted;
}

bool tw_is_passenger(const tw_world *world, tw_entity entity, tw_player viewer) {
    tw_player owner = tw_entity_owner(world, entity);
    tw_local_pose local;
    return owner && owner != viewer &&
           owner != tw_entity_owner(world, tw_entity_parent(world, entity)) &&
           tw_world_local_pose(world, entity, &local) && local.parent &&
           (local.position || local.rotation);
}

bool tw_view_holds(const tw_view *view, const tw_aoi_grid *grid, tw_entity entity) {
    return tw_node_of(grid, entity) &&
           (tw_view_has_found(view, grid, tw_entity_index(entity)) || find_extra(view, entity));
}

/* ---- Finding them ---- */

/* Marks a node's ancestors, as far as one that is marked already, and counts them. Inactive ones
 * are passed over. */
static uint32_t mark_ancestors(const tw_aoi_grid *grid, const tw_node *node, tw_bitset *marked) {
    uint32_t count = 0;
    tw_entity entity = node->entity;
    for (int inactive = 0; inactive <= TW_MAX_INACTIVE_ANCESTORS;) {
        entity = tw_entity_parent(grid->world, entity);
        if (!entity) break;
        if (!tw_node_of(grid, entity)) {
            inactive++;
            continue;
        }
        if (tw_bitset_has(marked, tw_entity_index(entity))) break;
        tw_bitset_add(marked, tw_entity_index(entity));
        inactive = 0;
        count++;
    }
    return count;
}

/* `found` gets the ancestors, and `crossed` those of them that something predicted hangs from. */
static uint32_t mark_all_ancestors(const tw_aoi_grid *grid, tw_player player,
                                   tw_view_scratch *scratch) {
    uint32_t count = 0;
    const tw_node *node = tw_first_owned(grid, player, true);
    for (; node; node = node->links[TW_BY_OWNER].next) {
        if (node->owner != player || !node->entity) continue;
        count += mark_ancestors(grid, node, &scratch->found);
        if (node->predicted) mark_ancestors(grid, node, &scratch->crossed);
    }
    return count;
}

uint32_t tw_count_ancestors(const tw_aoi_grid *grid, tw_player player, tw_bitset *empty) {
    uint32_t count = 0;
    const tw_node *node = grid->rider_count ? tw_first_owned(grid, player, true) : NULL;
    for (; node; node = node->links[TW_BY_OWNER].next)
        if (node->owner == player && node->entity) count += mark_ancestors(grid, node, empty);
    if (count) tw_bitset_clear(empty);
    return count;
}

/* The client simulates what hangs from a predicted entity, so a budget must not defer that either.
 * The walk goes round the player's own, which get walks of their own. */
static uint32_t mark_descendants(const tw_view *view, const tw_aoi_grid *grid, tw_player player,
                                 tw_entity root, tw_view_scratch *scratch) {
    const tw_world *world = grid->world;
    uint32_t count = 0;
    for (tw_entity at = tw_entity_first_child(world, root); at && at != root;) {
        uint32_t index = tw_entity_index(at);
        const tw_node *node = tw_node_of(grid, at);
        bool is_below = node && tw_view_has_found(view, grid, index) &&
                        !(node->owner == player && node->predicted);
        if (is_below && node->predicted) {
            count += !tw_bitset_has(&scratch->found, index);
            tw_bitset_add(&scratch->found, index);
            tw_bitset_add(&scratch->crossed, index);
        }

        tw_entity next = is_below ? tw_entity_first_child(world, at) : 0;
        for (; !next && at != root; at = tw_entity_parent(world, at))
            next = tw_entity_next_sibling(world, at);
        at = next;
    }
    return count;
}

/* With no scratch, only says whether there may be any. */
static uint32_t mark_own_descendants(const tw_view *view, const tw_aoi_grid *grid, tw_player player,
                                     tw_view_scratch *scratch) {
    uint32_t count = 0;
    for (int has_parent = 0; has_parent < 2; has_parent++) {
        for (const tw_node *node = tw_first_owned(grid, player, has_parent); node;
             node = node->links[TW_BY_OWNER].next) {
            if (node->owner != player || !node->predicted ||
                !tw_entity_first_child(grid->world, node->entity))
                continue;
            if (!scratch) return 1;
            count += mark_descendants(view, grid, player, node->entity, scratch);
        }
    }
    return count;
}

static bool is_near(const tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid,
                    const tw_node *node) {
    float radius = grid->settings.prediction_radius, position[TW_AOI_AXES];
    if (radius == 0 || node->owner == viewer->player || !tw_node_position(grid, node, position))
        return true;

    if (tw_view_predicts(view, node->entity)) radius += radius / RADII_PER_MARGIN;
    return viewer->has_position &&
           tw_distance_squared(position, viewer->position) <= radius * radius;
}

/* The furthest of its ancestors in the view that is shared, or else itself. */
static const tw_node *shared_vehicle(const tw_view *view, const tw_aoi_grid *grid,
                                     const tw_node *node) {
    const tw_node *vehicle = node;
    for (int depth = 0; node->has_parent && depth < TW_MAX_ATTACHMENT_DEPTH; depth++) {
        node = tw_node_of(grid, tw_entity_parent(grid->world, node->entity));
        if (!node || !tw_view_has_found(view, grid, node->index)) break;
        if (grid->shared.at[node->index]) vehicle = node;
    }
    return vehicle;
}

/* A vehicle is predicted when any of its riders is, so that they change their time together. */
static uint32_t mark_predicted(const tw_view *view, const tw_viewer *viewer,
                               const tw_aoi_grid *grid, tw_view_scratch *scratch) {
    uint32_t *shared = scratch->taken, marked = 0;
    uint32_t count =
        tw_pick_marked(grid->shared.at, UINT32_MAX, view->entries, view->entry_count, shared);
    tw_bitset *walked = &scratch->spare;
    for (uint32_t i = 0; i < count; i++) {
        const tw_node *node = tw_node_at(grid, shared[i]);
        if (!is_near(view, viewer, grid, node)) continue;
        const tw_node *vehicle = shared_vehicle(view, grid, node);
        if (!tw_bitset_has(walked, vehicle->index))
            marked += 1 + mark_descendants(view, grid, viewer->player, vehicle->entity, scratch);
        tw_bitset_add(walked, vehicle->index);
        tw_bitset_add(&scratch->found, vehicle->index);
        marked += !tw_bitset_has(&scratch->found, node->index);
        tw_bitset_add(&scratch->found, node->index);
    }
    if (marked) tw_bitset_clear(walked);
    return marked;
}

/* Turns the marks into the scratch's extras, and counts them. */
static uint32_t list_extras(const tw_view *view, const tw_aoi_grid *grid, tw_player player,
                            tw_view_scratch *scratch) {
    uint32_t count = 0, listed = 0;
    for (uint32_t cursor = 0, index; tw_bitset_take(&scratch->found, &cursor, &index);) {
        const tw_node *node = tw_node_at(grid, index);
        bool has_room = listed < TW_MAX_SHARED_ENTITIES;
        bool predicted = has_room && view->predicts && grid->shared.at[index];
        bool passenger = has_room && !predicted && node->has_parent &&
                         tw_is_passenger(grid->world, node->entity, player);
        listed += predicted || passenger;
        scratch->extras[count++] = (tw_view_extra){
            .entity = node->entity,
            .owner = predicted ? node->owner : 0,
            .added = !tw_view_has_found(view, grid, index),
            .predicted = predicted,
            .passenger = passenger,
            .urgent = predicted || tw_bitset_has(&scratch->crossed, index),
        };
        tw_bitset_remove(&scratch->crossed, index);
    }
    return count;
}

/* ---- The edits ---- */

/* One index: the search's edit, and what it was and is as an extra. Each may be NULL. */
typedef struct change {
    uint32_t index;
    const tw_view_entry *edit;
    const tw_view_extra *was, *is;
} change;

static bool needs_edit(change c) {
    if (c.edit) return true;
    if (c.was && c.is && c.was->entity == c.is->entity && c.was->added == c.is->added)
        return c.was->urgent != c.is->urgent || c.is->added;
    return (c.was && (c.was->added || c.was->urgent)) || (c.is && (c.is->added || c.is->urgent));
}

static tw_view_entry edit_for(const tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid,
                              change c) {
    tw_view_entry entry = {.entity = c.index, .flags = TW_VIEW_REMOVED};
    const tw_node *node = tw_node_at(grid, c.index);
    if (c.edit && !(c.edit->flags & TW_VIEW_REMOVED))
        entry = *c.edit;
    else if (c.is || tw_view_has_found(view, grid, c.index))
        entry = tw_view_entry_of(grid, viewer, node, node->priority);

    if (c.is && c.is->urgent) entry.flags |= TW_VIEW_PREDICTED;
    return entry;
}

/* What has only just appeared or jumped is drawn in its new time at once. */
static void note_handover(tw_view *view, const tw_aoi_grid *grid, change c) {
    bool was_predicted = c.was && c.was->predicted, is_predicted = c.is && c.is->predicted;
    if (was_predicted == is_predicted) return;
    const tw_node *node = tw_node_at(grid, c.index);
    if (node->changed || (c.edit && c.edit->flags & TW_VIEW_ENTERED) ||
        (c.is && c.is->added && !c.was))
        return;
    view->handovers[view->handover_count++ % TW_KEPT_HANDOVERS] =
        (tw_handover){node->entity, tw_frame_tick(grid->frame), node->teleports, is_predicted};
}

/* Merges three ascending lists: the edits, the old extras and the new. */
static void amend_edits(tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid,
                        tw_view_scratch *scratch, uint32_t extra_count) {
    uint32_t count = 0;
    for (uint32_t edit = 0, was = 0, is = 0;;) {
        uint32_t next[] = {
            edit < scratch->edit_count ? tw_entity_index(scratch->edits[edit].entity) : UINT32_MAX,
            was < view->extra_count ? index_of(&view->extras[was]) : UINT32_MAX,
            is < extra_count ? index_of(&scratch->extras[is]) : UINT32_MAX,
        };
        change c = {.index = TW_MIN(next[0], TW_MIN(next[1], next[2]))};
        if (c.index == UINT32_MAX) break;
        if (next[0] == c.index) c.edit = &scratch->edits[edit++];
        if (next[1] == c.index) c.was = &view->extras[was++];
        if (next[2] == c.index) c.is = &scratch->extras[is++];

        if (c.was && c.was->added && tw_node_at(grid, c.index)->former == c.was->entity)
            scratch->destroyed[scratch->destroyed_count++] = c.was->entity;
        note_handover(view, grid, c);
        if (needs_edit(c)) scratch->spare_edits[count++] = edit_for(view, viewer, grid, c);
    }
    if (count) memcpy(scratch->edits, scratch->spare_edits, count * sizeof *scratch->edits);
    scratch->edit_count = count;
}

static void keep_extras(tw_view *view, const tw_view_extra *extras, uint32_t count) {
    view->added_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        view->extras[i] = extras[i];
        view->added_count += extras[i].added;
    }
    view->extra_count = count;
}

static bool make_room(tw_view *view, const tw_aoi_grid *grid, tw_view_scratch *scratch,
                      size_t most) {
    const tw_allocator *allocator = &grid->layout->allocator;
    size_t edits = scratch->edit_count + view->extra_count + most;
    if (view->predicts && !view->handovers &&
        !(view->handovers = tw_alloc(allocator, TW_KEPT_HANDOVERS, sizeof *view->handovers)))
        return false;
    return tw_reserve(allocator, &view->extras, &view->extra_capacity, most,
                      sizeof *view->extras) &&
           tw_reserve(allocator, &scratch->extras, &scratch->extra_capacity, most,
                      sizeof *scratch->extras) &&
           tw_reserve(allocator, &scratch->edits, &scratch->edit_capacity, edits,
                      sizeof *scratch->edits) &&
           tw_reserve(allocator, &scratch->spare_edits, &scratch->spare_edit_capacity, edits,
                      sizeof *scratch->edits) &&
           tw_reserve(allocator, &scratch->destroyed, &scratch->destroyed_capacity,
                      (size_t)scratch->destroyed_count + view->extra_count,
                      sizeof *scratch->destroyed);
}

bool tw_view_update_extras(tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid,
                           tw_view_scratch *scratch) {
    bool has_riders = grid->rider_count && (tw_first_owned(grid, viewer->player, true) ||
                                            mark_own_descendants(view, grid, viewer->player, NULL));
    if (!view->predicts && !view->extra_count && !has_riders) return true;
    if (!tw_view_scratch_reserve(scratch, grid, view)) return false;

    size_t most = mark_all_ancestors(grid, viewer->player, scratch);
    most += mark_own_descendants(view, grid, viewer->player, scratch);
    if (view->predicts) most += mark_predicted(view, viewer, grid, scratch);
    if (!make_room(view, grid, scratch, most)) {
        tw_bitset_clear(&scratch->found);
        tw_bitset_clear(&scratch->crossed);
        return false;
    }

    uint32_t count = list_extras(view, grid, viewer->player, scratch);
    amend_edits(view, viewer, grid, scratch, count);
    keep_extras(view, scratch->extras, count);
    return true;
}
