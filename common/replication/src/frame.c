/* Reading frames. */
#include "frame_tree.h"

#include "proto/memory.h"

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
    if (frame) atomic_fetch_sub(&((tw_frame *)frame)->references, 1);
}

static uint32_t index_end(const tw_frame *frame) {
    return frame ? frame->branch_count * TW_BRANCH_SPAN : 0;
}

static bool same_row(const uint32_t *a, const uint32_t *b) {
    return a == b || (a && b && tw_stored_row_equals(a, b, tw_stored_row_words(b)));
}

bool tw_frame_diff_next(tw_frame_diff *diff) {
    uint32_t end = TW_MAX(index_end(diff->from), index_end(diff->to));
    uint32_t index = diff->next_index;
    while (index < end) {
        if (tw_frame_branch(diff->from, index) == tw_frame_branch(diff->to, index)) {
            index += TW_BRANCH_SPAN - index % TW_BRANCH_SPAN;
            continue;
        }

        const tw_leaf *from = tw_frame_leaf(diff->from, index);
        const tw_leaf *to = tw_frame_leaf(diff->to, index);
        uint32_t leaf_end = index + TW_FANOUT - index % TW_FANOUT;
        for (; from != to && index < leaf_end; index++) {
            diff->before = tw_leaf_row(from, index);
            diff->after = tw_leaf_row(to, index);
            if (same_row(diff->before, diff->after)) continue;
            diff->index = index;
            diff->next_index = index + 1;
            return true;
        }
        index = leaf_end;
    }
    diff->next_index = end;
    return false;
}
