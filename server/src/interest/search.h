/* One update of one view, as the files of this folder share it. */
#ifndef TW_SERVER_INTEREST_SEARCH_H
#define TW_SERVER_INTEREST_SEARCH_H

#include "interest/view.h"

typedef struct tw_search {
    const tw_aoi_grid *grid;
    const tw_viewer *viewer;
    tw_view *view;
    void *game;
    tw_view_scratch *scratch;
    bool whole;   /* of all nodes, not of the dirty alone */
    bool scanned; /* and of those that crossed the edge */
    bool sees_all;
    bool limited; /* by `max_view` */
    bool failed;  /* for memory */
    float radius_squared, reach_squared;
    uint32_t found_count;
} tw_search;

typedef bool tw_visitor(void *context, const tw_node *node);

/* Visits a node, and the dependents of each for which `visit` is true. It needs no stack, since a
 * game may make the tree as deep as it likes. */
static inline void tw_walk_tree(const tw_aoi_grid *grid, const tw_node *root, tw_visitor *visit,
                                void *context) {
    if (!visit(context, root)) return;

    const tw_node *target = root, *node = root->dependents;
    while (node || target != root) {
        if (!node) {
            node = target->links[TW_BY_PLACE].next;
            target = tw_node_at(grid, tw_entity_index(target->target));
        } else if (node->target == target->entity && visit(context, node)) {
            target = node;
            node = node->dependents;
        } else {
            node = node->links[TW_BY_PLACE].next;
        }
    }
}

static inline bool tw_owns(const tw_viewer *viewer, const tw_node *node) {
    return node->owner == viewer->player;
}

static inline bool tw_is_reconsidered(const tw_search *s, const tw_node *node) {
    return s->whole || node->dirty || tw_bitset_has(&s->scratch->crossed, node->index);
}

/* view.c. Finds what the viewer sees of a tree whose root is within sight. */
void tw_find_tree(tw_search *s, const tw_node *root);

/* edits.c */
/* Lists what the search will decide anew. */
void tw_take_out(const tw_search *s, bool any_crossed);
/* After the search. False when memory is short. */
bool tw_edit_view(const tw_search *s, tw_view *view);

/* max_view.c */
/* Before the search. Returns whether what was left out has to be looked at again. */
bool tw_limit_begin(tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid);
/* For each root within sight. False if it has to wait for tw_limit_apply. */
bool tw_limit_passes(tw_search *s, const tw_node *root);
/* The same for those that a scan has found outside the view, at these squared distances. */
void tw_limit_offer(tw_search *s, const uint32_t *indices, const float *distances, uint32_t count);
/* After the search: finds the roots that there is room for, and takes out those that have to go.
 * Returns whether it has marked any as crossed. */
bool tw_limit_apply(tw_search *s);

/* extras.c. Of what the player owns. */
uint32_t tw_count_ancestors(const tw_aoi_grid *grid, tw_player player, tw_bitset *empty);

#endif
