/* The *shadow* of a block of 64 entities: the bytes of its columns as they were last captured.
 * Comparing finds the values that changed, and only those are quantised; the rest of a row is
 * copied from the last one. */
#ifndef TW_REPLICATION_SHADOW_H
#define TW_REPLICATION_SHADOW_H

#include "base/bytes.h"
#include "ecs/blocks.h"
#include "replication/frame.h"

typedef struct tw_shadow_column {
    uint64_t present;
    uint64_t changed; /* in the capture under way */
    uint8_t *values;  /* 64 of them, once any has been present */
} tw_shadow_column;

typedef struct tw_shadow {
    uint64_t active;
    uint64_t changed; /* in value, at the last capture */
    bool stale;       /* a capture failed midway, so the history may not match it */
    uint32_t generations[TW_BLOCK_ROWS];
    tw_shadow_column columns[]; /* the two traits of part 0, then one for each other part */
} tw_shadow;

/* What one thread needs to turn blocks into rows. */
typedef struct tw_row_maker {
    const tw_layout *layout;
    const tw_history *history;
    const tw_world *world;
    void *scratch; /* for tw_block_column */
    uint64_t *clamps;
    /* Words: for each entity that changed, its index, the length of its row (0 for none), and that.
     */
    tw_buffer rows;
    char apart[64]; /* keeps the next thread's out of its cache lines */
} tw_row_maker;

enum { TW_MADE_INDEX, TW_MADE_WORDS, TW_MADE_ROW };

/* NULL when memory is short. */
tw_shadow *tw_shadow_create(const tw_layout *layout, const tw_allocator *allocator);
void tw_shadow_destroy(tw_shadow *shadow, const tw_layout *layout, const tw_allocator *allocator);

/* Brings the shadow up to the block, whose `active` may be 0, and appends the rows that differ.
 * When memory is short it sets `rows.failed`. */
void tw_make_rows(tw_row_maker *maker, tw_shadow *shadow, const tw_block_view *block);

#endif
