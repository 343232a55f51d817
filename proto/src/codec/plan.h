/* How a layout's lanes are gathered for coding, and where each code belongs.
 *
 * A *group* is up to 16 neighbouring lanes of one part, which share a change mask. A *block* is up
 * to 32 groups of one presence word, which share a mask of the groups that changed. Private
 * lanes have groups and blocks of their own, so the others are coded alike for every reader.
 *
 * A *slot* numbers a place where a codebook may have a table. Updates, spawns and based spawns are
 * three *sides*, each with a slot for every block, group and lane. */
#ifndef TW_CODEC_PLAN_H
#define TW_CODEC_PLAN_H

#include <proto/delta.h>
#include <proto/row.h>

/* The coders keep their bit stream in registers, which takes inlining all that touches it. */
#ifdef __GNUC__
#define TW_INLINE static inline __attribute__((always_inline))
#else
#define TW_INLINE static inline
#endif

enum { TW_GROUP_LANES = 16, TW_BLOCK_GROUPS = 32 };
enum { TW_SLOT_HEADER, TW_SLOT_GENERATION, TW_SLOT_PRESENCE };
enum { TW_UPDATES, TW_SPAWNS, TW_BASED_SPAWNS, TW_SIDES };

typedef struct tw_group {
    uint32_t part;
    uint32_t offset;     /* of its first lane, in the part */
    uint32_t first_lane; /* in the layout */
    uint32_t width;
    uint32_t lanes; /* a bit for each of the `width` that is a member */
    uint32_t raw_bits;
} tw_group;

typedef struct tw_mask_block {
    uint32_t word;
    bool is_private;
    uint32_t first_group;
    uint32_t groups_of[TW_WORD_PARTS]; /* for each part of the word, its groups in this block */
} tw_mask_block;

typedef struct tw_slot_range {
    uint32_t generation, presence;  /* updates share these with spawns */
    uint32_t blocks, groups, lanes; /* the first slot of each kind */
} tw_slot_range;

typedef struct tw_plan {
    const tw_layout *layout;
    tw_group *groups;
    tw_mask_block *blocks;  /* by word; each word's first is not private, and may be empty */
    uint32_t *public_parts; /* for each presence word, the parts that are not private */
    uint32_t group_count, group_capacity, block_count, block_capacity;
    uint32_t lane_count; /* of the components */
    tw_slot_range sides[TW_SIDES];
    uint32_t slot_count;
    uint32_t version; /* of the codebook that it is for */
} tw_plan;

/* False when out of memory. Free it either way. */
bool tw_plan_init(tw_plan *plan, const tw_layout *layout);
void tw_plan_free(tw_plan *plan);

static inline uint32_t tw_delta_side(const tw_delta *delta) {
    return !delta->spawn ? TW_UPDATES : delta->base ? TW_BASED_SPAWNS : TW_SPAWNS;
}

static inline uint32_t tw_slot_side(const tw_plan *plan, uint32_t slot) {
    if (slot >= plan->sides[TW_BASED_SPAWNS].generation) return TW_BASED_SPAWNS;
    return slot >= plan->sides[TW_SPAWNS].blocks ? TW_SPAWNS : TW_UPDATES;
}

static inline bool tw_slot_is_generation(const tw_plan *plan, uint32_t slot) {
    return slot == plan->sides[tw_slot_side(plan, slot)].generation;
}

/* The lane that a slot is for, if any. */
bool tw_slot_lane(const tw_plan *plan, uint32_t slot, uint32_t *out_lane);
uint32_t tw_lane_part(const tw_layout *layout, uint32_t lane);

/* The parts that a presence word can hold. */
static inline uint32_t tw_word_parts(const tw_layout *layout, uint32_t word) {
    uint32_t left = layout->component_count - word * TW_WORD_PARTS;
    return left < TW_WORD_PARTS ? (UINT32_C(1) << left) - 1 : UINT32_MAX;
}

/* Finds a row's parts, block after block. Starts with `end` at the row's first lane. */
typedef struct tw_row_walk {
    uint32_t parts;      /* the presence word that it is at */
    uint32_t start, end; /* of the lanes of those parts */
    uint32_t part_at[TW_WORD_PARTS];
} tw_row_walk;

/* Returns the groups of the block that the row holds. Private blocks may be left out. */
TW_INLINE uint32_t tw_walk_block(tw_row_walk *walk, const tw_plan *plan, const tw_mask_block *block,
                                 const uint32_t *row) {
    const tw_part *parts = plan->layout->parts + block->word * TW_WORD_PARTS;
    if (block == plan->blocks || block->word != block[-1].word) walk->start = walk->end;

    uint32_t groups = 0, at = walk->start;
    walk->parts = row[TW_ROW_PRESENCE + block->word];
    for (uint32_t left = walk->parts; left; left &= left - 1) {
        uint32_t part = tw_lowest_bit(left);
        walk->part_at[part] = at;
        at += parts[part].lane_count;
        groups |= block->groups_of[part];
    }
    walk->end = at;
    return groups;
}

static inline uint32_t tw_group_at(const tw_row_walk *walk, const tw_group *group) {
    return walk->part_at[group->part % TW_WORD_PARTS] + group->offset;
}

#endif
