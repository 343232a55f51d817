/* Reading frames. */
#include "frame_tree.h"

#include "base/prefetch.h"

#include <assert.h>

tw_tick tw_frame_tick(const tw_frame *frame) {
    return frame->tick;
}

uint32_t tw_frame_entity_count(const tw_frame *frame) {
    return frame ? frame->entity_count : 0;
}

const uint32_t *tw_frame_row(const tw_frame *frame, uint32_t index) {
    return tw_row_in(frame, index);
}

const tw_frame *tw_frame_retain(const tw_frame *frame) {
    if (frame) atomic_fetch_add(&((tw_frame *)frame)->references, 1);
    return frame;
}

/* The history frees it later, on its own thread. */
void tw_frame_release(const tw_frame *frame) {
    assert(!frame || atomic_load(&((tw_frame *)frame)->references) > 0);
    if (frame) atomic_fetch_sub(&((tw_frame *)frame)->references, 1);
}

static uint32_t index_end(const tw_frame *frame) {
    return frame ? frame->branch_count * TW_BRANCH_SPAN : 0;
}

static const tw_leaf *leaf_or_empty(const tw_frame *frame, uint32_t index) {
    static const tw_leaf empty = {0};
    const tw_leaf *leaf = tw_frame_leaf(frame, index);
    return leaf ? leaf : &empty;
}

/* Finds the next block that the two frames do not share, and starts its rows on their way into the
 * cache. Its `unseen` is 0 at the end. */
static tw_diff_block find_block(tw_frame_diff *diff) {
    uint32_t end = TW_MAX(index_end(diff->from), index_end(diff->to));
    tw_diff_block block = {0};
    while (!block.unseen && (block.first = diff->next_block * TW_FANOUT) < end) {
        if (tw_frame_branch(diff->from, block.first) == tw_frame_branch(diff->to, block.first)) {
            diff->next_block += TW_FANOUT - diff->next_block % TW_FANOUT;
            continue;
        }

        diff->next_block++;
        block.from = leaf_or_empty(diff->from, block.first);
        block.to = leaf_or_empty(diff->to, block.first);
        for (uint32_t i = block.from == block.to ? 0 : TW_FANOUT; i-- > 0;)
            block.unseen = block.unseen * 2 + (block.from->rows[i] != block.to->rows[i]);
    }

    for (uint64_t left = block.unseen; left;) {
        uint32_t i = tw_pop_bit(&left);
        tw_prefetch(block.from->rows[i], 1);
        tw_prefetch(block.to->rows[i], 1);
    }
    return block;
}

static bool next_leaf(tw_frame_diff *diff) {
    diff->block = diff->next_block ? diff->ahead : find_block(diff);
    diff->ahead = find_block(diff);
    return diff->block.unseen != 0;
}

bool tw_frame_diff_next(tw_frame_diff *diff) {
    do {
        while (diff->block.unseen) {
            uint32_t slot = tw_pop_bit(&diff->block.unseen);
            diff->index = diff->block.first + slot;
            diff->before = diff->block.from->rows[slot];
            diff->after = diff->block.to->rows[slot];
            if (!diff->before || !diff->after ||
                !tw_stored_row_equals(diff->before, diff->after, tw_stored_row_words(diff->after)))
                return true;
        }
    } while (next_leaf(diff));
    return false;
}
