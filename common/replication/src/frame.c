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

/* Moves on to the next leaf that the two frames do not share. */
static bool next_leaf(tw_frame_diff *diff) {
    static const tw_leaf empty = {0};
    uint32_t end = TW_MAX(index_end(diff->from), index_end(diff->to));
    for (uint32_t index; (index = diff->next_block * TW_FANOUT) < end;) {
        if (tw_frame_branch(diff->from, index) == tw_frame_branch(diff->to, index)) {
            diff->next_block += TW_FANOUT - diff->next_block % TW_FANOUT;
            continue;
        }

        const tw_leaf *from = tw_frame_leaf(diff->from, index);
        const tw_leaf *to = tw_frame_leaf(diff->to, index);
        diff->next_block++;
        if (from == to) continue;

        diff->from_leaf = from = from ? from : &empty;
        diff->to_leaf = to = to ? to : &empty;
        for (uint32_t i = 0; i < TW_FANOUT; i++) {
            if (from->rows[i] == to->rows[i]) continue;
            diff->unseen |= UINT64_C(1) << i;
            tw_prefetch(from->rows[i], 1);
            tw_prefetch(to->rows[i], 1);
        }
        return true;
    }
    return false;
}

bool tw_frame_diff_next(tw_frame_diff *diff) {
    do {
        while (diff->unseen) {
            uint32_t slot = tw_pop_bit(&diff->unseen);
            diff->index = (diff->next_block - 1) * TW_FANOUT + slot;
            diff->before = diff->from_leaf->rows[slot];
            diff->after = diff->to_leaf->rows[slot];
            if (!diff->before || !diff->after ||
                !tw_stored_row_equals(diff->before, diff->after, tw_stored_row_words(diff->after)))
                return true;
        }
    } while (next_leaf(diff));
    return false;
}
