/* Opens circles of followers, which no search would otherwise reach.
 *
 * Some members of a circle skip their target, and fall to their next one or to their own place.
 * That may close another circle, so the search is repeated until it finds none. Each update works
 * this out afresh, starting from the touched nodes and from those that skipped before: any circle
 * has one of the two. */
#include "interest/map.h"

static bool is_in_doubt(const tw_node *node) {
    return node->skipped || node->skipping;
}

static tw_node *next_of(const tw_interest_map *map, const tw_node *node) {
    tw_entity target = node->target;
    if (node->entity && is_in_doubt(node)) {
        tw_targets targets = tw_node_targets(map, node);
        target = node->skipping < targets.count ? targets.at[node->skipping] : 0;
    }
    tw_node *next = target ? tw_node_at(map, tw_entity_index(target)) : NULL;
    return next && next->entity == target ? next : NULL;
}

/* The members of a circle that rank highest skip. Those with something else to go by come first,
 * so that the others stay hidden with them. */
typedef enum rank { FOLLOWS_PARENT, HAS_NOTHING_ELSE, HAS_SOMETHING_ELSE } rank;

static rank rank_of(const tw_interest_map *map, const tw_node *node) {
    tw_targets targets = tw_node_targets(map, node);
    if (node->skipping + 1 < targets.count) return HAS_SOMETHING_ELSE;
    if (targets.has_parent) return FOLLOWS_PARENT;
    return node->has_position || node->group || targets.has_null_reference ? HAS_SOMETHING_ELSE
                                                                           : HAS_NOTHING_ELSE;
}

static void open_circle(tw_interest_map *map, tw_node *first) {
    rank highest = rank_of(map, first);
    for (tw_node *node = next_of(map, first); node != first; node = next_of(map, node)) {
        rank own = rank_of(map, node);
        if (own > highest) highest = own;
    }

    tw_node *node = first;
    do {
        tw_node *next = next_of(map, node);
        if (rank_of(map, node) == highest) {
            if (!is_in_doubt(node)) {
                node->next_skipper = map->skippers;
                map->skippers = node;
            }
            node->skipping++;
        }
        node = next;
    } while (node != first);
}

/* Follows targets as far as a node that this round has met. Returns whether it opened a circle. */
static bool walk_from(tw_interest_map *map, tw_node *node, uint64_t round_start) {
    uint64_t walk = ++map->walks;
    for (; node && node->walk <= round_start; node = next_of(map, node)) node->walk = walk;
    if (!node || node->walk != walk) return false;

    open_circle(map, node);
    return true;
}

static bool walk_from_skippers(tw_interest_map *map, uint64_t round_start) {
    bool opened = false;
    for (tw_node *node = map->skippers; node; node = node->next_skipper)
        opened |= walk_from(map, node, round_start);
    return opened;
}

void tw_open_circles(tw_interest_map *map) {
    for (tw_node *node = map->skippers; node; node = node->next_skipper) node->skipping = 0;

    uint64_t round_start = map->walks;
    bool opened = walk_from_skippers(map, round_start);
    for (tw_node *node = map->first_touched; node; node = node->next_touched)
        if (node->target) opened |= walk_from(map, node, round_start);
    while (opened) opened = walk_from_skippers(map, map->walks);
}
