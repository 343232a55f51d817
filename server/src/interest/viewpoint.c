/* Where a player sees from: the entity that the game chose, or else one that the player owns.
 *
 * The server keeps to the owned entity that it picked. When that goes, the next should be the
 * player's new body, and not a missile that it had fired. So it takes one that the player has got
 * since, or one of the same shape, and any other only as a fallback, after a wait. */
#include "interest/view.h"

enum { FALLBACK_SECONDS = 5 };

typedef enum fitness { UNFIT, FALLBACK, NEWLY_OWNED, SAME_SHAPE } fitness;

static const tw_node *placed_node(const tw_aoi_grid *grid, tw_entity entity,
                                  float position[TW_AOI_AXES]) {
    const tw_node *node = tw_node_of(grid, entity);
    return node && tw_node_position(grid, node, position) ? node : NULL;
}

static fitness fitness_of(const tw_aoi_grid *grid, const tw_viewer *viewer, const tw_node *node) {
    float position[TW_AOI_AXES];
    if (node->owner != viewer->player || !node->entity ||
        !(node->has_position || node->predicted) || !tw_node_position(grid, node, position))
        return UNFIT;

    const tw_default_viewpoint *own = &viewer->owned;
    if (!own->has_shape) return NEWLY_OWNED;
    if (node->shape == own->shape) return SAME_SHAPE;

    tw_tick now = tw_frame_tick(grid->frame), waited = now - own->last_tick;
    if ((uint32_t)now - node->owned_since < waited) return NEWLY_OWNED;
    return waited > (tw_tick)FALLBACK_SECONDS * grid->tick_rate ? FALLBACK : UNFIT;
}

/* Of two that are as fit: a position of its own, then the longer owned, then the lower index. */
static bool comes_first(const tw_node *a, const tw_node *b, uint32_t now) {
    if (a->has_position != b->has_position) return a->has_position;
    if (a->owned_since != b->owned_since) return now - a->owned_since > now - b->owned_since;
    return a->index < b->index;
}

/* Takes the fittest, if it is fitter than `least`. */
static void choose(const tw_aoi_grid *grid, tw_viewer *viewer, fitness least) {
    uint32_t now = (uint32_t)tw_frame_tick(grid->frame);
    const tw_node *best = NULL;
    for (int attached = 0; attached < 2; attached++) {
        const tw_node *node = tw_first_owned(grid, viewer->player, attached);
        for (; node; node = node->links[TW_BY_OWNER].next) {
            fitness fit = fitness_of(grid, viewer, node);
            if (fit < least || (fit == least && !(best && comes_first(node, best, now)))) continue;
            best = node;
            least = fit;
        }
    }
    if (!best) return;

    tw_default_viewpoint *own = &viewer->owned;
    own->entity = best->entity;
    own->is_fallback = least == FALLBACK;
    if (!own->has_shape && best->has_position) {
        own->has_shape = true;
        own->shape = best->shape;
    }
}

static bool see_from_owned(const tw_aoi_grid *grid, tw_viewer *viewer) {
    tw_default_viewpoint *own = &viewer->owned;
    float position[TW_AOI_AXES];
    const tw_node *node = placed_node(grid, own->entity, position);
    if (!node || node->owner != viewer->player) {
        own->entity = 0;
        choose(grid, viewer, UNFIT);
    } else if ((!own->has_shape || node->shape != own->shape || own->is_fallback) &&
               grid->dirty_owners[viewer->player % TW_OWNER_FILTER]) {
        choose(grid, viewer, own->is_fallback || !own->has_shape ? FALLBACK : NEWLY_OWNED);
    }

    if (!node || node->entity != own->entity) node = placed_node(grid, own->entity, position);
    if (!node) return false;
    if (!own->is_fallback) own->last_tick = tw_frame_tick(grid->frame);
    memcpy(viewer->position, position, sizeof position);
    return true;
}

bool tw_viewer_move(tw_viewer *viewer, const tw_aoi_grid *grid) {
    /* The owned one is followed even while the game's choice overrides it, since that may die. */
    bool found = see_from_owned(grid, viewer);
    found |= placed_node(grid, viewer->chosen_viewpoint, viewer->position) != NULL;
    viewer->has_position |= found;
    return found;
}
