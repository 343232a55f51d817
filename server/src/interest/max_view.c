/* `max_view`: keeps the nearest of what a client would see.
 *
 * An entity comes and goes with all that is seen with it, so this works on the roots of trees.
 * Those in the view are *members*. The search hands over the others as *candidates*, which are let
 * in, nearest first, while there is room or a member is further away. Four things stop flicker:
 *
 *  - A candidate replaces only members that are a tenth further.
 *  - In a crowd the order changes with every step, so replacements that gain less than the margin
 *    are rate limited.
 *  - A view that short-lived entities have pushed over the limit keeps *headroom* for the next.
 *  - The gap that a small tree is too large for stays empty: what filled it would soon go again. */
#include "interest/search.h"

#include <math.h>

enum {
    HEADROOM_SHARE = 8,    /* it is at most the limit over this */
    HEADROOM_SECONDS = 3,  /* without use, after which it is halved */
    ENTITIES_A_SWAP = 256, /* each scan allows a replacement for each so many, begun */
    MAX_MISFITS = 8        /* trees that are too large, before the further ones go untried */
};
static const float FURTHER = 1.1f;

/* ---- Roots in order of distance ---- */

/* The bits of a float that is not negative sort as it does. */
static uint64_t key_of(float distance_squared, uint32_t index) {
    uint32_t bits;
    memcpy(&bits, &distance_squared, sizeof bits);
    return (uint64_t)bits << 32 | index;
}

static float distance_of(uint64_t key) {
    uint32_t bits = (uint32_t)(key >> 32);
    float squared;
    memcpy(&squared, &bits, sizeof squared);
    return sqrtf(squared);
}

static void append(tw_search *s, tw_key_heap *heap, uint64_t key) {
    if (tw_reserve_ahead(&s->grid->layout->allocator, &heap->keys, &heap->capacity,
                         (size_t)heap->count + 1, sizeof key))
        heap->keys[heap->count++] = key;
    else
        s->failed = true;
}

static void sift_down(tw_key_heap *heap, uint32_t at, uint64_t key) {
    uint64_t *keys = heap->keys;
    for (uint32_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && keys[child + 1] < keys[child];
        if (key <= keys[child]) break;
        keys[at] = keys[child];
    }
    keys[at] = key;
}

static void make_heap(tw_key_heap *heap) {
    for (uint32_t at = heap->count / 2; at-- > 0;) sift_down(heap, at, heap->keys[at]);
}

/* Leaves the least key just past the end, too. */
static uint64_t pop(tw_key_heap *heap) {
    uint64_t least = heap->keys[0];
    heap->count--;
    sift_down(heap, 0, heap->keys[heap->count]);
    return heap->keys[heap->count] = least;
}

/* Into the room that a pop has left. */
static void push(tw_key_heap *heap, uint64_t key) {
    uint32_t at = heap->count++;
    for (; at && heap->keys[(at - 1) / 2] > key; at = (at - 1) / 2)
        heap->keys[at] = heap->keys[(at - 1) / 2];
    heap->keys[at] = key;
}

/* False for one that is not seen for its position, or that the player sees from. */
static bool measure(const tw_search *s, const tw_node *root, float *distance_squared) {
    float position[TW_AOI_AXES];
    const float *at = root->position;
    if (root->entity == s->view->limit.viewpoint_root) return false;
    if (root->placement != TW_PLACE_GRID) {
        if (root->placement != TW_PLACE_GROUP || !root->has_position ||
            root->visibility.seen == TW_SEEN_ALWAYS || !tw_node_position(s->grid, root, position))
            return false;
        at = position;
    }
    *distance_squared = tw_distance_squared(at, s->viewer->position);
    return true;
}

/* ---- The search's part ---- */

static tw_entity find_viewpoint_root(const tw_viewer *viewer, const tw_aoi_grid *grid) {
    const tw_node *node = tw_node_of(grid, viewer->chosen_viewpoint);
    if (!node) node = tw_node_of(grid, viewer->owned.entity);
    while (node && node->placement == TW_PLACE_DEPENDENT) node = tw_node_of(grid, node->target);
    return node ? node->entity : 0;
}

bool tw_limit_begin(tw_view *view, const tw_viewer *viewer, const tw_aoi_grid *grid) {
    tw_view_limit *limit = &view->limit;
    tw_entity before = limit->viewpoint_root;
    limit->viewpoint_root = find_viewpoint_root(viewer, grid);

    float step = grid->settings.radius > 0 ? INFINITY : limit->edge * (FURTHER - 1);
    return limit->is_full && (limit->viewpoint_root != before ||
                              tw_distance_squared(viewer->position, view->found_at) > step * step);
}

bool tw_limit_passes(tw_search *s, const tw_node *root) {
    float squared;
    if (tw_bitset_has(&s->scratch->taken_out, root->index) || !measure(s, root, &squared))
        return true;

    /* Between scans, most of what is left out is unknown. So only what is new may go before it. */
    const tw_view_limit *limit = &s->view->limit;
    if (s->whole || s->scanned || !limit->is_full ||
        (root->changed && squared < limit->edge * limit->edge))
        append(s, &s->scratch->candidates, key_of(squared, root->index));
    return false;
}

void tw_limit_offer(tw_search *s, const uint32_t *indices, const float *distances, uint32_t count) {
    const tw_node *viewpoint = tw_node_of(s->grid, s->view->limit.viewpoint_root);
    for (uint32_t i = 0; i < count; i++) {
        if (viewpoint && viewpoint->index == indices[i])
            tw_find_tree(s, viewpoint);
        else
            append(s, &s->scratch->candidates, key_of(distances[i], indices[i]));
    }
}

/* ---- The choice ---- */

typedef struct choice {
    tw_search *s;
    tw_view_limit *limit;
    uint32_t most, size; /* of the view */
    uint32_t counted;
    bool has_members, has_crossed;
    bool keeps_gap; /* for a small tree that did not fit: further ones may only replace members */
} choice;

static bool is_in_view(const tw_search *s, const tw_node *node) {
    return tw_bitset_has(&s->scratch->found, node->index) ||
           (!tw_is_reconsidered(s, node) && tw_view_has_found(s->view, s->grid, node->index));
}

/* What the player owns stays, with what is seen with that. */
static bool count_node(void *context, const tw_node *node) {
    choice *c = context;
    bool may_go = node->owner != c->s->viewer->player && is_in_view(c->s, node);
    c->counted += may_go;
    return may_go;
}

static bool remove_node(void *context, const tw_node *node) {
    choice *c = context;
    if (!count_node(c, node)) return false;
    c->size--;
    if (tw_bitset_has(&c->s->scratch->found, node->index)) {
        tw_bitset_remove(&c->s->scratch->found, node->index);
        c->s->found_count--;
    } else {
        tw_bitset_add(&c->s->scratch->crossed, node->index);
        c->has_crossed = true;
    }
    return true;
}

static uint32_t walk(choice *c, uint64_t key, tw_visitor *visit) {
    c->counted = 0;
    tw_walk_tree(c->s->grid, tw_node_at(c->s->grid, (uint32_t)key), visit, c);
    return c->counted;
}

static void leave_out(tw_view_limit *limit, uint64_t key) {
    if (!limit->is_full || distance_of(key) < limit->edge) limit->edge = distance_of(key);
    limit->is_full = true;
}

/* Their keys are inverted, so that the furthest comes first. */
static void add_member(tw_search *s, uint32_t index) {
    float squared;
    if ((s->grid->settings.radius == 0 || s->grid->on_grid.at[index]) &&
        measure(s, tw_node_at(s->grid, index), &squared))
        append(s, &s->scratch->members, ~key_of(squared, index));
}

/* Some may have left the view. */
static tw_key_heap *members_of(choice *c) {
    tw_search *s = c->s;
    tw_key_heap *members = &s->scratch->members;
    if (c->has_members) return members;

    c->has_members = true;
    members->count = 0;
    for (uint32_t i = 0; i < s->view->entry_count; i++) add_member(s, s->view->entries[i]);

    /* A follower that has become a root has no entry yet. */
    const uint32_t *taken = s->scratch->taken;
    for (uint32_t i = 0; i < s->scratch->taken_count; i++)
        if (!tw_view_has_found(s->view, s->grid, taken[i])) add_member(s, taken[i]);
    make_heap(members);
    return members;
}

/* Removes `wanted` entities or a few more, from the furthest members beyond a distance. If there
 * are too few it removes none, and is false. */
static bool make_room(choice *c, uint32_t wanted, float beyond) {
    tw_key_heap *members = members_of(c);
    const uint32_t end = members->count;
    uint32_t gained = 0;
    while (gained < wanted && members->count && !(distance_of(~members->keys[0]) <= beyond))
        gained += walk(c, ~pop(members), count_node);

    /* Nearest first. One that would fit again at the next scan stays. */
    const bool enough = gained >= wanted;
    for (uint32_t at = members->count; at < end; at++) {
        uint64_t key = ~members->keys[at];
        uint32_t size = walk(c, key, count_node);
        if (size && enough && gained - size < wanted) {
            walk(c, key, remove_node);
            leave_out(c->limit, key);
        } else if (size) {
            gained -= size;
            push(members, ~key);
        }
    }
    return enough;
}

static void need_headroom(choice *c, uint32_t more) {
    uint32_t most = (c->most + HEADROOM_SHARE - 2) / HEADROOM_SHARE;
    c->limit->headroom = TW_MIN(c->limit->headroom + more, most);
    c->limit->headroom_tick = tw_frame_tick(c->s->grid->frame);
}

static void shrink_to_fit(choice *c) {
    if (c->size <= c->most) return;
    need_headroom(c, c->size - c->most);
    if (make_room(c, c->size - c->most, -1)) return;

    /* What is never left out fills it alone. */
    for (tw_key_heap *members = members_of(c); members->count;) {
        uint64_t key = ~pop(members);
        if (walk(c, key, remove_node)) leave_out(c->limit, key);
    }
}

/* False when there is no room for it. */
static bool admit(choice *c, uint64_t key, float last_edge) {
    tw_search *s = c->s;
    tw_view_limit *limit = c->limit;
    const tw_node *root = tw_node_at(s->grid, (uint32_t)key);
    const float distance = distance_of(key), margin = s->grid->settings.margin;
    const bool is_new = root->changed && distance < last_edge;
    const uint32_t usual = c->keeps_gap ? 0 : c->most - TW_MIN(limit->headroom, c->most);
    const uint32_t allowed = TW_MAX(is_new ? c->most : usual, c->size), before = s->found_count;

    tw_find_tree(s, root);
    c->size += s->found_count - before;
    if (c->size <= allowed) return true;

    const uint32_t over = c->size - allowed;
    if (make_room(c, over, TW_MAX(distance * FURTHER, is_new ? 0 : distance + margin))) {
        if (is_new) need_headroom(c, over);
        return true;
    }
    if (!is_new && limit->swaps && make_room(c, over, distance * FURTHER)) {
        limit->swaps--;
        return true;
    }
    c->keeps_gap |= walk(c, key, remove_node) <= c->most / HEADROOM_SHARE;
    return false;
}

/* For a scan, which sees all candidates again. */
static void start_over(tw_view_limit *limit, const tw_aoi_grid *grid) {
    uint32_t most = grid->settings.max_view;
    tw_tick now = tw_frame_tick(grid->frame);
    if (!limit->is_full) limit->swaps = most;
    if (now - limit->swaps_tick >= grid->settings.refresh_ticks) {
        limit->swaps_tick = now;
        if (limit->swaps < most) limit->swaps += (most - 1) / ENTITIES_A_SWAP + 1;
    }
    if (now - limit->headroom_tick >= (tw_tick)HEADROOM_SECONDS * grid->tick_rate) {
        limit->headroom_tick = now;
        limit->headroom /= 2;
    }
    limit->is_full = false;
}

bool tw_limit_apply(tw_search *s) {
    tw_view_scratch *scratch = s->scratch;
    tw_view_limit *limit = &s->view->limit;
    const float last_edge = limit->is_full ? limit->edge : INFINITY;
    if (s->whole || s->scanned) start_over(limit, s->grid);

    /* Ancestors are added later, whatever is chosen here. */
    uint32_t most = TW_MIN(s->grid->settings.max_view, TW_LOCAL_INDEX);
    uint32_t ancestors = tw_count_ancestors(s->grid, s->viewer->player, &scratch->spare);
    choice c = {.s = s,
                .limit = limit,
                .most = most - TW_MIN(ancestors, most),
                .size = s->view->found_count - scratch->taken_count + s->found_count};
    shrink_to_fit(&c);

    tw_key_heap *candidates = &scratch->candidates;
    make_heap(candidates);
    uint64_t last = UINT64_MAX;
    for (uint32_t misfits = 0; candidates->count && misfits < MAX_MISFITS;) {
        /* The search may meet a root twice, and what the player owns is in already. */
        uint64_t key = pop(candidates);
        bool is_known = key == last || is_in_view(s, tw_node_at(s->grid, (uint32_t)key));
        last = key;
        if (is_known || admit(&c, key, last_edge)) continue;
        leave_out(limit, key);
        misfits++;
    }
    candidates->count = 0;
    if (c.size > s->view->found_count && c.size + limit->headroom > c.most) need_headroom(&c, 0);
    return c.has_crossed;
}
