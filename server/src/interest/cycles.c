/* Breaks cycles of dependents, which no search would otherwise reach.
 *
 * Some members of a cycle skip their target, and fall to their next one or to their own place.
 * That may close another cycle, so the search is repeated until it finds none. Each update works
 * this out afresh, starting from the dirty nodes and from those that skipped before: any cycle
 * has one of the two. */
#include "interest/aoi_grid.h"

static bool may_skip(const tw_node *node) {
    return node->skipped || node->skipping;
}

static tw_node *next_of(const tw_aoi_grid *grid, const tw_node *node) {
    tw_entity target = node->target;
    if (node->entity && may_skip(node)) {
        tw_targets targets = tw_node_targets(grid, node);
        target = node->skipping < targets.count ? targets.at[node->skipping] : 0;
    }
    tw_node *next = target ? tw_node_at(grid, tw_entity_index(target)) : NULL;
    return next && next->entity == target ? next : NULL;
}

/* The members of a cycle that rank highest skip. Those with something else to go by come first,
 * so that the others stay hidden with them. */
typedef enum rank { FOLLOWS_PARENT, HAS_NOTHING_ELSE, HAS_SOMETHING_ELSE } rank;

static rank rank_of(const tw_aoi_grid *grid, const tw_node *node) {
    tw_targets targets = tw_node_targets(grid, node);
    if (node->skipping + 1 < targets.count) return HAS_SOMETHING_ELSE;
    if (targets.has_parent) return FOLLOWS_PARENT;
    return node->has_position || node->group || targets.has_null_reference ? HAS_SOMETHING_ELSE
                                                                           : HAS_NOTHING_ELSE;
}

static void break_cycle(tw_aoi_grid *grid, tw_node *first) {
    rank highest = rank_of(grid, first);
    for (tw_node *node = next_of(grid, first); node != first; node = next_of(grid, node)) {
        rank own = rank_of(grid, node);
        if (own > highest) highest = own;
    }

    tw_node *node = first;
    do {
        tw_node *next = next_of(grid, node);
        if (rank_of(grid, node) == highest) {
            if (!may_skip(node)) {
                node->next_skipper = grid->skippers;
                grid->skippers = node;
            }
            node->skipping++;
        }
        node = next;
    } while (node != first);
}

/* Follows targets as far as a node that this round has met. Returns whether it broke a cycle. */
static bool walk_from(tw_aoi_grid *grid, tw_node *node, uint64_t round_start) {
    uint64_t walk = ++grid->walks;
    for (; node && node->walk <= round_start; node = next_of(grid, node)) node->walk = walk;
    if (!node || node->walk != walk) return false;

    break_cycle(grid, node);
    return true;
}

static bool walk_from_skippers(tw_aoi_grid *grid, uint64_t round_start) {
    bool broke = false;
    for (tw_node *node = grid->skippers; node; node = node->next_skipper)
        broke |= walk_from(grid, node, round_start);
    return broke;
}

void tw_break_cycles(tw_aoi_grid *grid) {
    for (tw_node *node = grid->skippers; node; node = node->next_skipper) node->skipping = 0;

    uint64_t round_start = grid->walks;
    bool broke = walk_from_skippers(grid, round_start);
    for (tw_node *node = grid->first_dirty; node; node = node->next_dirty)
        if (node->target) broke |= walk_from(grid, node, round_start);
    while (broke) broke = walk_from_skippers(grid, grid->walks);
}
