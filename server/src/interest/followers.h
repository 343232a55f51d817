/* A *follower* is a dependent that is in a view whenever its target, its *leader*, is: a name
 * tag, an item in a bag. The leader's entry stands for it, so the work that each view does in each
 * tick passes it by. It has no dependents itself, and it was not changed in this update.
 *
 * A change of leader makes the follower and both leaders dirty. While views are being updated,
 * tw_leader_of gives the new leaders, and the lists of followers are still those that views hold.
 */
#ifndef TW_SERVER_INTEREST_FOLLOWERS_H
#define TW_SERVER_INTEREST_FOLLOWERS_H

#include "interest/aoi_grid.h"

#define TW_NO_INDEX UINT32_MAX

/* Each is an index plus 1, so that zero is TW_NO_INDEX. */
typedef struct tw_follower_links {
    uint32_t leader, first, next, next_candidate;
} tw_follower_links;

static inline uint32_t tw_leader_of(const tw_aoi_grid *grid, uint32_t index) {
    return grid->followers[index].leader - 1;
}

static inline uint32_t tw_first_follower(const tw_aoi_grid *grid, uint32_t leader) {
    return grid->followers[leader].first - 1;
}

static inline uint32_t tw_next_follower(const tw_aoi_grid *grid, uint32_t follower) {
    return grid->followers[follower].next - 1;
}

/* For each dirty node: the first before views are updated, and the second after. */
void tw_choose_leader(tw_aoi_grid *grid, tw_node *node);
void tw_link_followers(tw_aoi_grid *grid, const tw_node *node);

/* A node that could not follow at the last update, and may now. It has to be made dirty. */
uint32_t tw_take_candidate(tw_aoi_grid *grid);

#endif
