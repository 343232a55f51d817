#include "interest/followers.h"

/* A group or the game's rule may hide it alone, and extras.c looks for what is predicted among a
 * view's entries. */
static bool is_seen_with_target(const tw_aoi_grid *grid, const tw_node *node) {
    return node->placement == TW_PLACE_DEPENDENT && !node->group && !grid->settings.rule &&
           !node->predicted && tw_node_of(grid, node->target);
}

void tw_choose_leader(tw_aoi_grid *grid, tw_node *node) {
    tw_follower_links *links = &grid->followers[node->index];
    bool is_eligible = is_seen_with_target(grid, node);
    bool follows = is_eligible && !node->changed && !node->dependents;
    uint32_t leader = follows ? tw_entity_index(node->target) + 1 : 0;
    node->leader_changed = leader != links->leader;
    links->leader = leader;

    /* What lives for one tick never follows, so its end leaves its target alone. */
    if (is_eligible && !follows && (node->changed || node->leader_changed)) {
        links->next_candidate = grid->first_candidate;
        grid->first_candidate = node->index + 1;
    }
}

void tw_link_followers(tw_aoi_grid *grid, const tw_node *node) {
    uint32_t *link = &grid->followers[node->index].first;
    for (const tw_node *other = node->dependents; other; other = other->links[TW_BY_PLACE].next) {
        if (tw_leader_of(grid, other->index) == TW_NO_INDEX) continue;
        *link = other->index + 1;
        link = &grid->followers[other->index].next;
    }
    *link = 0;
}

uint32_t tw_take_candidate(tw_aoi_grid *grid) {
    uint32_t index = grid->first_candidate - 1;
    if (index != TW_NO_INDEX) grid->first_candidate = grid->followers[index].next_candidate;
    return index;
}
