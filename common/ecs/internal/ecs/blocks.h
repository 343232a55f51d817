/* A world read 64 indices at a time, for capturing it. */
#ifndef TW_ECS_BLOCKS_H
#define TW_ECS_BLOCKS_H

#include <tickwire/world.h>

TW_BEGIN_API

enum { TW_BLOCK_ROWS = 64 };

/* Built-in columns: what belongs to an entity itself. Each is present only while not zero. */
typedef enum tw_builtin {
    TW_BUILTIN_OWNER,    /* tw_player */
    TW_BUILTIN_PARENT,   /* tw_entity */
    TW_BUILTIN_TELEPORTS /* uint16_t: the teleports, plus 256 times the activations */
} tw_builtin;

/* Good until the world next changes. */
typedef struct tw_block_view {
    uint32_t number;             /* its first index, over 64 */
    uint32_t slot;               /* private */
    uint64_t active;             /* a bit for each active entity; never 0 */
    const uint32_t *generations; /* 64 of them */
    uint64_t types;              /* bit n % 64 is set if it may have component n */
    uint32_t builtins;           /* and likewise for each built-in column */
} tw_block_view;

/* Most blocks lack most columns, and these say so without a call. */
static inline bool tw_block_may_have(const tw_block_view *block, tw_type_id component) {
    return block->types >> component % 64 & 1;
}

static inline bool tw_block_may_have_builtin(const tw_block_view *block, tw_builtin builtin) {
    return block->builtins >> builtin & 1;
}

typedef struct tw_column {
    uint64_t present; /* within the block's `active` */
    /* 64 values; NULL for a tag, or when none is present. An absent row holds arbitrary bytes,
     * which stay the same while the block rests. */
    const void *values;
} tw_column;

/* Finds the first block, from number `from` on, that has an active entity. */
bool tw_block_find(const tw_world *world, uint32_t from, tw_block_view *out);

/* An ordinary world lends its own memory. A mirror's values are not side by side, so they are
 * gathered in `scratch`, which has room for 64 and is aligned for them. */
tw_column tw_block_column(const tw_world *world, const tw_block_view *block, tw_type_id component,
                          void *scratch);
tw_column tw_block_builtin(const tw_world *world, const tw_block_view *block, tw_builtin builtin,
                           void *scratch);

TW_END_API
#endif
