/* Building frames, and freeing them.
 *
 * The frames form a chain from the oldest to the last, and then the draft. Each is a copy-on-write
 * of the one before, so a row or a node belongs to an unbroken run of frames. Frames die oldest
 * first, and each frees what its successor does not share. So nothing but the frame itself needs a
 * reference count, and the draft owns exactly what the last frame does not hold. */
#include "frame_tree.h"
#include "pool.h"
#include "rows.h"

#include "base/memory.h"

#include <assert.h>

enum { CATCH_UP_INTERVAL = 8 };

struct tw_history {
    tw_history_desc desc;
    tw_pool pool;
    tw_frame *oldest, *last;
    tw_frame *findable; /* the oldest that look-ups may return, or NULL */
    tw_frame *draft;    /* NULL until the first change */
    uint32_t drafts;

    /* The draft's own leaf that was changed last, or NULL; and the last frame's in that place. */
    tw_leaf *open_leaf;
    const tw_leaf *open_original;
    uint32_t open_block;
};

tw_result tw_history_create(const tw_history_desc *desc, tw_history **out, tw_error *err) {
    tw_history *history = tw_alloc(&desc->allocator, 1, sizeof *history);
    *out = history;
    if (!history) return tw_no_memory(err);
    history->desc = *desc;
    history->pool = (tw_pool){.allocator = &history->desc.allocator, .limit = desc->memory_limit};
    return TW_OK;
}

void tw_history_destroy(tw_history *history) {
    if (!history) return;
    tw_allocator allocator = history->desc.allocator;
    tw_pool_clear(&history->pool);
    tw_free(&allocator, history, 1, sizeof *history);
}

const tw_layout *tw_history_layout(const tw_history *history) {
    return history->desc.layout;
}

const tw_frame *tw_history_newest(const tw_history *history) {
    return history->findable ? history->last : NULL;
}

const tw_frame *tw_history_at(const tw_history *history, tw_tick tick) {
    if (!history->findable || history->findable->tick > tick) return NULL;
    const tw_frame *frame = history->last;
    while (frame->tick > tick) frame = frame->older;
    return frame;
}

const tw_frame *tw_history_after(const tw_history *history, const tw_frame *frame) {
    return frame == history->last ? NULL : frame->newer;
}

void tw_history_forget(tw_history *history) {
    history->findable = NULL;
}

const tw_leaf *tw_history_leaf(const tw_history *history, uint32_t index) {
    return tw_frame_leaf(history->draft ? history->draft : history->last, index);
}

static bool is_open(const tw_history *history, uint32_t index) {
    return history->open_leaf && history->open_block == index / TW_FANOUT;
}

const uint32_t *tw_history_row(const tw_history *history, uint32_t index) {
    if (is_open(history, index)) return history->open_leaf->rows[index % TW_FANOUT];
    return tw_leaf_row(tw_history_leaf(history, index), index);
}

/* `size` bytes that start with the first `copied` of `original`, if any, and are otherwise zero. */
static void *clone(tw_pool *pool, const void *original, size_t copied, size_t size) {
    uint8_t *copy = tw_pool_take(pool, size);
    if (!copy) return NULL;
    if (original) memcpy(copy, original, copied);
    size_t filled = original ? copied : 0;
    memset(copy + filled, 0, size - filled);
    return copy;
}

static size_t root_size(uint32_t branch_count) {
    return branch_count * sizeof(tw_branch *);
}

static void free_leaf(tw_pool *pool, const tw_leaf *leaf, const tw_leaf *successor) {
    if (!leaf || leaf == successor) return;
    assert(successor);
    uint64_t replaced = 0;
    for (uint32_t i = TW_FANOUT; i-- > 0;)
        replaced = replaced * 2 + (leaf->rows[i] != successor->rows[i]);
    for (uint64_t left = replaced; left;) tw_prefetch(leaf->rows[tw_pop_bit(&left)], 1);
    while (replaced) tw_pool_give_row(pool, leaf->rows[tw_pop_bit(&replaced)]);
    tw_pool_give(pool, leaf, sizeof *leaf);
}

/* Nodes are never removed, so the successor has one wherever the oldest frame does. */
static void free_oldest(tw_history *history) {
    tw_pool *pool = &history->pool;
    tw_frame *frame = history->oldest;
    assert(frame != history->findable && frame->newer && frame->newer->older == frame);
    assert(frame->branch_count <= frame->newer->branch_count);
    for (uint32_t i = 0; i < frame->branch_count; i++) {
        const tw_branch *branch = frame->branches[i];
        const tw_branch *successor = frame->newer->branches[i];
        if (!branch || branch == successor) continue;
        for (uint32_t j = 0; j < TW_FANOUT; j++)
            free_leaf(pool, branch->leaves[j], successor->leaves[j]);
        tw_pool_give(pool, branch, sizeof *branch);
    }

    history->oldest = frame->newer;
    history->oldest->older = NULL;
    tw_pool_give(pool, frame->branches, root_size(frame->branch_count));
    tw_pool_give(pool, frame, sizeof *frame);
}

static void free_unused_frames(tw_history *history, uint32_t most) {
    for (; most && history->oldest != history->last && history->oldest != history->findable &&
           atomic_load(&history->oldest->references) == 0;
         most--)
        free_oldest(history);
}

/* Makes sure of a draft with at least so many branches. */
static bool open_draft(tw_history *history, uint32_t branch_count) {
    tw_pool *pool = &history->pool;
    /* A recorder releases many frames at once. Freeing them by turns spreads the work, and leaves
     * their rows in the cache for the draft. */
    if (pool->at_limit)
        free_unused_frames(history, UINT32_MAX);
    else if (!history->draft)
        free_unused_frames(history, ++history->drafts % CATCH_UP_INTERVAL ? 1 : 2);
    if (history->draft && history->draft->branch_count >= branch_count) return true;

    const tw_frame empty = {0};
    const tw_frame *from = history->draft ? history->draft : history->last;
    if (!from) from = &empty;
    branch_count = TW_MAX(branch_count, from->branch_count);
    tw_branch **branches =
        clone(pool, from->branches, root_size(from->branch_count), root_size(branch_count));
    if (!branches) return false;
    if (!history->draft) history->draft = clone(pool, NULL, 0, sizeof(tw_frame));
    if (!history->draft) {
        tw_pool_give(pool, branches, root_size(branch_count));
        return false;
    }

    tw_frame *draft = history->draft;
    tw_pool_give(pool, draft->branches, root_size(draft->branch_count));
    draft->branches = branches;
    draft->branch_count = branch_count;
    draft->entity_count = from->entity_count;
    return true;
}

/* The draft's own leaf for an index, copying the path to it where that is shared. */
static tw_leaf *open_leaf(tw_history *history, uint32_t index) {
    if (!open_draft(history, index / TW_BRANCH_SPAN + 1)) return NULL;

    tw_branch **branch = &history->draft->branches[index / TW_BRANCH_SPAN];
    if (*branch == tw_frame_branch(history->last, index)) {
        tw_branch *copy = clone(&history->pool, *branch, sizeof *copy, sizeof *copy);
        if (!copy) return NULL;
        *branch = copy;
    }

    tw_leaf **leaf = &(*branch)->leaves[index / TW_FANOUT % TW_FANOUT];
    if (*leaf == tw_frame_leaf(history->last, index)) {
        tw_leaf *copy = clone(&history->pool, *leaf, sizeof *copy, sizeof *copy);
        if (!copy) return NULL;
        *leaf = copy;
    }
    history->open_block = index / TW_FANOUT;
    history->open_original = tw_frame_leaf(history->last, index);
    return history->open_leaf = *leaf;
}

static tw_leaf *writable_leaf(tw_history *history, uint32_t index) {
    return is_open(history, index) && !history->pool.at_limit ? history->open_leaf
                                                              : open_leaf(history, index);
}

static void replace_row(tw_history *history, tw_leaf *leaf, uint32_t index, const uint32_t *row) {
    const uint32_t **slot = &leaf->rows[index % TW_FANOUT];
    assert(leaf != tw_frame_leaf(history->last, index)); /* a committed frame never changes */
    assert(!*slot || history->draft->entity_count > 0);
    if (*slot) history->draft->entity_count--;
    if (row) history->draft->entity_count++;
    if (*slot != tw_leaf_row(history->open_original, index))
        tw_pool_give_row(&history->pool, *slot);
    *slot = row;
}

tw_result tw_history_put(tw_history *history, uint32_t index, const uint32_t *row, uint32_t words,
                         tw_error *err) {
    if (index >= TW_LOCAL_INDEX)
        return tw_fail(err, TW_ERR_LIMIT, "entity index %u is above the highest, %u", index,
                       TW_LOCAL_INDEX - 1);
    const uint32_t *old = tw_history_row(history, index);
    if (old && tw_stored_row_equals(old, row, words)) return TW_OK;

    tw_leaf *leaf = writable_leaf(history, index);
    const uint32_t *copy = leaf ? tw_pool_copy_row(&history->pool, row, words) : NULL;
    if (!copy) return tw_pool_failure(&history->pool, err);
    replace_row(history, leaf, index, copy);
    return TW_OK;
}

tw_result tw_history_remove(tw_history *history, uint32_t index, tw_error *err) {
    if (!tw_history_row(history, index)) return TW_OK;
    tw_leaf *leaf = writable_leaf(history, index);
    if (!leaf) return tw_pool_failure(&history->pool, err);
    replace_row(history, leaf, index, NULL);
    return TW_OK;
}

tw_result tw_history_remove_all(tw_history *history, tw_error *err) {
    if (!open_draft(history, 1)) return tw_pool_failure(&history->pool, err);
    tw_result result = TW_OK;
    for (tw_frame_diff rows = {.to = history->draft}; !result && tw_frame_diff_next(&rows);)
        result = tw_history_remove(history, rows.index, err);
    return result;
}

tw_result tw_history_commit(tw_history *history, tw_tick tick, tw_error *err) {
    if (!open_draft(history, 1)) return tw_pool_failure(&history->pool, err);
    tw_frame *frame = history->draft;
    history->draft = NULL;
    history->open_leaf = NULL;
    frame->tick = tick;
    frame->older = history->last;

    if (!history->findable || tick <= history->last->tick) history->findable = frame;
    *(history->last ? &history->last->newer : &history->oldest) = frame;
    history->last = frame;

    while (history->findable != frame &&
           tick - history->findable->newer->tick >= history->desc.ticks)
        history->findable = history->findable->newer;
    return TW_OK;
}
