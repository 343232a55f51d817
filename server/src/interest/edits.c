/* Turns what a search has taken out and found into a view's new entries, and its sender's edits. */
#include "interest/search.h"

/* Lists the entries that the search will decide anew, and counts them. */
static uint32_t list_reconsidered(const tw_search *s, bool any_crossed, uint32_t *out) {
    const tw_view view = *s->view;
    const bool *dirty = s->grid->dirty.at;
    if (!s->whole && !any_crossed)
        return tw_pick_marked(dirty, UINT32_MAX, view.entries, view.entry_count, out);

    const tw_bitset crossed = s->scratch->crossed;
    const bool whole = s->whole;
    size_t count = 0;
    for (size_t i = 0; i < view.entry_count; i++) {
        uint32_t index = out[count] = view.entries[i];
        count += whole | dirty[index] | tw_bitset_has(&crossed, index);
    }
    return (uint32_t)count;
}

/* Merges their followers into such a list, and counts all. One that the player owns is not crossed
 * when `max_view` leaves out its leader. */
static uint32_t add_followers(const tw_search *s, uint32_t *list, uint32_t count) {
    const tw_aoi_grid *grid = s->grid;
    tw_bitset *all = &s->scratch->spare;
    bool has_followers = false;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t at = tw_first_follower(grid, list[i]); at != TW_NO_INDEX;
             at = tw_next_follower(grid, at)) {
            if (!s->whole && !grid->dirty.at[at] && !tw_bitset_has(&s->scratch->crossed, at))
                continue;
            tw_bitset_add(all, at);
            has_followers = true;
        }
    }
    if (!has_followers) return count;

    while (count) tw_bitset_add(all, list[--count]);
    for (uint32_t cursor = 0, index; tw_bitset_take(all, &cursor, &index);) list[count++] = index;
    return count;
}

void tw_take_out(const tw_search *s, bool any_crossed) {
    tw_view_scratch *scratch = s->scratch;
    uint32_t *taken = scratch->taken;
    uint32_t count = add_followers(s, taken, list_reconsidered(s, any_crossed, taken));
    scratch->destroyed_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        tw_entity former = s->grid->dirty.at[taken[i]] ? tw_node_at(s->grid, taken[i])->former : 0;
        if (former)
            scratch->destroyed[scratch->destroyed_count++] = former;
        else
            tw_bitset_add(&scratch->taken_out, taken[i]);
    }
    scratch->taken_count = count;
}

tw_view_entry tw_view_entry_of(const tw_aoi_grid *grid, const tw_viewer *viewer,
                               const tw_node *node, uint16_t priority) {
    tw_view_entry entry = {.entity = node->entity, .priority = priority};
    if (viewer->spectator)
        entry.flags = TW_VIEW_OWNED;
    else if (tw_owns(viewer, node))
        entry.flags = node->predicted ? TW_VIEW_OWNED | TW_VIEW_PREDICTED : TW_VIEW_OWNED;
    else if (viewer->team && tw_team_of(&grid->teams, node->owner) == viewer->team)
        entry.flags = TW_VIEW_TEAM;
    return entry;
}

/* Merges what was taken out with what was found. What is put back as it was needs no edit. */
static void list_edits(const tw_search *s) {
    tw_view_scratch *scratch = s->scratch;
    const uint32_t *taken = scratch->taken, *end = taken + scratch->taken_count;
    tw_view_entry *edit = scratch->edits;

    for (uint32_t cursor = 0, found = 0; found != UINT32_MAX;) {
        if (!tw_bitset_take(&scratch->found, &cursor, &found)) found = UINT32_MAX;
        bool stays = false;
        for (; taken < end && *taken <= found; taken++) {
            tw_bitset_remove(&scratch->taken_out, *taken);
            stays = *taken == found;
            if (!stays) *edit++ = (tw_view_entry){.entity = *taken, .flags = TW_VIEW_REMOVED};
        }
        if (found == UINT32_MAX) continue;

        const tw_node *node = tw_node_at(s->grid, found);
        if (stays && !s->whole && !node->changed && !node->leader_changed) continue;
        *edit = tw_view_entry_of(s->grid, s->viewer, node, scratch->priorities[found]);
        /* Its owner sees it without its leader. */
        if (tw_leader_of(s->grid, found) != TW_NO_INDEX && !tw_owns(s->viewer, node))
            edit->flags |= TW_VIEW_FOLLOWER;
        edit++->flags |= stays ? 0 : TW_VIEW_ENTERED;
    }
    scratch->edit_count = (uint32_t)(edit - scratch->edits);
}

static void apply_edits(tw_view *view, const tw_view_scratch *scratch) {
    const uint32_t *old = view->entries, *end = old + view->entry_count;
    uint32_t *merged = scratch->taken;
    for (const tw_view_entry *edit = scratch->edits;
         edit && edit < scratch->edits + scratch->edit_count; edit++) {
        uint32_t index = tw_entity_index(edit->entity);
        size_t kept = tw_count_below(old, (size_t)(end - old), index);
        memcpy(merged, old, kept * sizeof *old);
        merged += kept;
        old += kept;
        old += old < end && *old == index;
        if (!(edit->flags & (TW_VIEW_REMOVED | TW_VIEW_FOLLOWER))) *merged++ = index;
    }

    size_t front = (size_t)(merged - scratch->taken), back = (size_t)(end - old);
    memmove(view->entries + front, old, back * sizeof *old);
    memcpy(view->entries, scratch->taken, front * sizeof *old);
    view->entry_count = (uint32_t)(front + back);
}

bool tw_edit_view(const tw_search *s, tw_view *view) {
    const tw_allocator *allocator = &s->grid->layout->allocator;
    tw_view_scratch *scratch = s->scratch;
    if (!s->found_count && !scratch->taken_count) return !s->failed;

    size_t most = (size_t)view->found_count + s->found_count;
    if (s->failed ||
        !tw_reserve_ahead(allocator, &view->entries, &view->entry_capacity,
                          (size_t)view->entry_count + s->found_count, sizeof(uint32_t)) ||
        !tw_reserve_ahead(allocator, &scratch->taken, &scratch->taken_capacity, most,
                          sizeof(uint32_t)) ||
        !tw_reserve_ahead(allocator, &scratch->edits, &scratch->edit_capacity, most,
                          sizeof(tw_view_entry))) {
        tw_bitset_clear(&scratch->found);
        tw_bitset_clear(&scratch->taken_out);
        return false;
    }
    list_edits(s);
    apply_edits(view, scratch);
    view->found_count = view->found_count - scratch->taken_count + s->found_count;
    return true;
}
