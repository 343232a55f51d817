/* Inside a frame: a tree of three levels over the index space. The root is an array of branches, a
 * branch holds 64 leaves, and a leaf holds 64 rows. What is empty may be NULL. */
#ifndef TW_REPLICATION_FRAME_TREE_H
#define TW_REPLICATION_FRAME_TREE_H

#include "replication/frame.h"

#include <stdatomic.h>
#include <string.h>

enum { TW_FANOUT = 64, TW_BRANCH_SPAN = TW_FANOUT * TW_FANOUT };

typedef struct tw_leaf {
    const uint32_t *rows[TW_FANOUT];
} tw_leaf;

typedef struct tw_branch {
    tw_leaf *leaves[TW_FANOUT];
} tw_branch;

struct tw_frame {
    tw_branch **branches;
    uint32_t branch_count;
    uint32_t entity_count;
    tw_tick tick;
    atomic_uint references; /* besides the history's own */
    tw_frame *older, *newer;
};

static inline tw_branch *tw_frame_branch(const tw_frame *frame, uint32_t index) {
    uint32_t number = index / TW_BRANCH_SPAN;
    return frame && number < frame->branch_count ? frame->branches[number] : NULL;
}

static inline tw_leaf *tw_frame_leaf(const tw_frame *frame, uint32_t index) {
    const tw_branch *branch = tw_frame_branch(frame, index);
    return branch ? branch->leaves[index / TW_FANOUT % TW_FANOUT] : NULL;
}

static inline const uint32_t *tw_leaf_row(const tw_leaf *leaf, uint32_t index) {
    return leaf ? leaf->rows[index % TW_FANOUT] : NULL;
}

/* tw_frame_row, for loops that cannot afford a call. */
static inline const uint32_t *tw_row_in(const tw_frame *frame, uint32_t index) {
    return tw_leaf_row(tw_frame_leaf(frame, index), index);
}

/* Of the frame being built, and valid until that is changed. */
const tw_leaf *tw_history_leaf(const tw_history *history, uint32_t index);

static inline bool tw_stored_row_equals(const uint32_t *stored, const uint32_t *row,
                                        uint32_t words) {
    if (tw_stored_row_words(stored) != words) return false;

    /* Rows that are compared mostly differ, and sooner than memcmp gets going. */
    for (uint32_t i = 0; i < words; i++)
        if (stored[i] != row[i]) return false;
    return true;
}

#endif
