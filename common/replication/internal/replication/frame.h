/* A frame: one tick of a world as the network sees it, an immutable row (proto/layout.h) for each
 * entity.
 *
 * Frames come from a *history*, which builds each one from the one before. They share every row and
 * every block of 64 row pointers that did not change, so a frame costs what changed, and two frames
 * can be compared without reading most of them.
 *
 * Only one thread builds and destroys. Any thread may read, retain and release a frame that it
 * holds a reference to. A frame keeps every later one in memory too, so release it soon. */
#ifndef TW_REPLICATION_FRAME_H
#define TW_REPLICATION_FRAME_H

#include "proto/layout.h"

TW_BEGIN_API

typedef struct tw_frame tw_frame;
typedef struct tw_history tw_history;

tw_tick tw_frame_tick(const tw_frame *frame);
uint32_t tw_frame_entity_count(const tw_frame *frame);
/* NULL when no entity is at that index. A NULL frame is an empty one. */
const uint32_t *tw_frame_row(const tw_frame *frame, uint32_t index);
/* Returns `frame`. Release accepts NULL. */
const tw_frame *tw_frame_retain(const tw_frame *frame);
void tw_frame_release(const tw_frame *frame);

/* The length of a row that a frame or a receiver holds, which is stored ahead of it. */
static inline uint32_t tw_stored_row_words(const uint32_t *row) {
    return row[-1];
}

typedef struct tw_diff_block {
    const struct tw_leaf *from, *to;
    uint64_t unseen; /* the pointers that differ and are yet to be seen */
    uint32_t first;
} tw_diff_block;

/* Visits, in ascending order, the indices at which two frames differ, passing over shared blocks
 * whole. Either may be NULL, so `{.to = frame}` visits every row. Set `from` and `to` and leave the
 * rest zero. */
typedef struct tw_frame_diff {
    const tw_frame *from, *to;
    uint32_t index;
    const uint32_t *before, *after; /* NULL where there is no entity */
    /* Private: */
    tw_diff_block block, ahead;
    uint32_t next_block;
} tw_frame_diff;

bool tw_frame_diff_next(tw_frame_diff *diff);

typedef struct tw_history_desc {
    const tw_layout *layout;
    uint32_t ticks; /* how far behind the newest a look-up succeeds; 0 keeps the newest alone */
    size_t memory_limit; /* in bytes, for rows and blocks; 0 is none */
    tw_allocator allocator;
} tw_history_desc;

tw_result tw_history_create(const tw_history_desc *desc, tw_history **out, tw_error *err);
/* Frees every frame: no other thread may still be using one. */
void tw_history_destroy(tw_history *history);
const tw_layout *tw_history_layout(const tw_history *history);

/* Borrowed until the next commit or forget; NULL when there is none. */
const tw_frame *tw_history_newest(const tw_history *history);
/* The newest frame at or before `tick`. */
const tw_frame *tw_history_at(const tw_history *history, tw_tick tick);
/* The frame that follows one of those; NULL for the newest. */
const tw_frame *tw_history_after(const tw_history *history, const tw_frame *frame);
/* Makes the frames so far unfindable, as when the world is replaced. */
void tw_history_forget(tw_history *history);

/* The next frame starts as a copy of the last one committed. These change it, in any order. `put`
 * copies the row, and does nothing when it equals the one there. After a failure (TW_ERR_MEMORY,
 * or TW_ERR_LIMIT for the memory limit or an index from TW_LOCAL_INDEX) earlier changes stand. */
tw_result tw_history_put(tw_history *history, uint32_t index, const uint32_t *row, uint32_t words,
                         tw_error *err);
tw_result tw_history_remove(tw_history *history, uint32_t index, tw_error *err);
tw_result tw_history_remove_all(tw_history *history, tw_error *err);
/* A row of the frame being built, valid until that index is changed. */
const uint32_t *tw_history_row(const tw_history *history, uint32_t index);
/* Makes it the newest. A tick that is not after the last one forgets the earlier frames. */
tw_result tw_history_commit(tw_history *history, tw_tick tick, tw_error *err);

TW_END_API
#endif
