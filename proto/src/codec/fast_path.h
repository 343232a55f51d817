/* The fast path of a writer, for processors with AVX2. It changes no bit.
 *
 * A *shape* is a set of parts. A *pattern* is a shape and the lanes that changed. Those settle all
 * of a delta's masks and the order of its values, so a pattern keeps the masks as ready bits, and
 * codes the values in *batches* of eight, without a branch. Patterns are copied from what the
 * general writer makes of sampled deltas, and whatever is unusual is left to that. */
#ifndef TW_CODEC_FAST_PATH_H
#define TW_CODEC_FAST_PATH_H

#include "codec/codebook.h"

/* GCC does not align the stack for AVX on Windows. */
#if defined __x86_64__ && defined __GNUC__ && !defined _WIN32
#define TW_HAS_FAST_PATH 1
#else
#define TW_HAS_FAST_PATH 0
#endif

enum {
    TW_BATCH = 8,
    TW_FAST_ROW_WORDS = 64,
    TW_FAST_PRESENCE_WORDS = 8,
    TW_FAST_SHAPE_BITS = 6, /* of the hashes; at most half of each table is used */
    TW_FAST_PATTERN_BITS = 9,
    TW_FAST_BATCHES = 192,
    TW_FAST_TABLES = 96,
    TW_FAST_CODES = 8192,
    TW_FAST_HASH_SHIFT = 24,
    TW_FAST_TOO_LONG = 64 /* as a number of bits: leaves the delta to the general writer */
};

enum { TW_FACTOR_ZERO, TW_FACTOR_ONE, TW_FACTOR_AGE, TW_FACTOR_TICK };

/* One term of each value. Its driver is (before * before_sign + after * after_sign + constant) *
 * (factor + the timer's change, if it is timed). Sources and timers are operands of the batch. */
typedef struct tw_batch_term {
    int8_t source[TW_BATCH], before_sign[TW_BATCH], after_sign[TW_BATCH], constant[TW_BATCH];
    int8_t factor[TW_BATCH], timer[TW_BATCH], timed[TW_BATCH];
    int32_t amount[TW_BATCH];
} tw_batch_term;

/* Eight *operands*: lanes of the row, which are first the values in their order, and then sources.
 * What an operand does not use is zero, and writes nothing. Small flags are 0 or -1. */
typedef struct tw_lane_batch {
    uint8_t at[TW_BATCH];
    uint8_t term_count;
    bool has_floats, has_keys;
    int8_t is_float[TW_BATCH];   /* it is seen as its whole part */
    int8_t is_bounded[TW_BATCH]; /* its numbers must be small, for 32 bits to hold the arithmetic */
    uint32_t zero[TW_BATCH];

    uint32_t masks[TW_BATCH]; /* the ready bits before each value */
    int8_t mask_bits[TW_BATCH];

    int8_t is_whole[TW_BATCH], keeps_old[TW_BATCH];
    int8_t spare_bits[TW_BATCH]; /* of the word, above the lane's */
    uint32_t centre[TW_BATCH];   /* less `zero` */
    tw_batch_term terms[TW_MAX_TERMS];

    uint16_t classes[TW_BATCH], buckets[TW_BATCH]; /* places in the path's `codes` */
    uint16_t bucket_mask[TW_BATCH];
    uint32_t multiplier[TW_BATCH];
    uint16_t escape[TW_BATCH];
    int8_t plain_bits[TW_BATCH];
} tw_lane_batch;

/* Where a lane's table is in `codes`: a codeword for each class; and for each bucket, a key and its
 * codeword. No two keys have the same bucket. */
typedef struct tw_fast_table {
    const tw_code_table *table;
    uint16_t classes, buckets, bucket_mask;
    uint32_t multiplier;
} tw_fast_table;

typedef struct tw_fast_shape {
    uint32_t words;       /* up to its last public lane; 0 where there is no shape */
    uint32_t raw_bits[2]; /* of an update, and of a spawn, from the opening on in the raw form */
    bool has_private;
    uint32_t presence[TW_FAST_PRESENCE_WORDS];
    uint64_t public_lanes;                /* a bit for each, by its place in the row */
    uint32_t defaults[TW_FAST_ROW_WORDS]; /* the row that a spawn is written against */
} tw_fast_shape;

typedef struct tw_fast_pattern {
    uint64_t changes; /* a spawn's have bit 0, for its generation */
    uint16_t shape;
    uint16_t first_batch, batch_count; /* none where there is no pattern */
} tw_fast_pattern;

typedef struct tw_fast_path {
    tw_fast_shape shapes[1 << TW_FAST_SHAPE_BITS];
    tw_fast_pattern patterns[1 << TW_FAST_PATTERN_BITS];
    tw_lane_batch batches[TW_FAST_BATCHES];
    tw_fast_table tables[TW_FAST_TABLES];
    uint32_t codes[TW_FAST_CODES]; /* starts with zeros, for operands that have no table */
    uint32_t shape_count, batch_count, table_count, code_count;
} tw_fast_path;

TW_BEGIN_API

/* An empty one, for `codebook` to own. NULL when the processor, the schema or memory allows none.
 */
tw_fast_path *tw_fast_path_create(const tw_codebook *codebook);
/* Adds the pattern of a public delta, if there is room. Nobody may be writing with it meanwhile. */
void tw_fast_path_learn(tw_fast_path *path, const tw_codebook *codebook, const tw_delta *delta);

/* For a codebook that has a fast path. False, with nothing written, when it does not serve. */
bool tw_fast_path_write(tw_bit_writer *writer, const tw_codebook *codebook, const tw_delta *delta);

TW_END_API

static inline uint32_t tw_fast_hash(uint64_t key, uint32_t bits) {
    return (uint32_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits));
}

/* Updates that keep their shape, and public spawns that have no base. */
TW_INLINE bool tw_fast_path_covers(const tw_layout *layout, const tw_delta *delta) {
    if (delta->spawn) return !delta->base && !delta->last_generation && !delta->owned;
    return tw_delta_is_aligned(layout, delta) && delta->age <= UINT16_MAX;
}

/* These two give the place that has it, or else the empty one where it would go. */
TW_INLINE uint32_t tw_fast_shape_place(const tw_fast_path *path, const tw_layout *layout,
                                       const uint32_t *row) {
    const uint32_t *presence = row + TW_ROW_PRESENCE;
    for (uint32_t place = tw_fast_hash(presence[0], TW_FAST_SHAPE_BITS);; place++) {
        const tw_fast_shape *shape = &path->shapes[place %= 1 << TW_FAST_SHAPE_BITS];
        uint32_t word = 0;
        while (word < layout->presence_words && shape->presence[word] == presence[word]) word++;
        if (word == layout->presence_words || !shape->words) return place;
    }
}

TW_INLINE uint32_t tw_fast_pattern_place(const tw_fast_path *path, uint32_t shape,
                                         uint64_t changes) {
    for (uint32_t place = tw_fast_hash(changes ^ shape, TW_FAST_PATTERN_BITS);; place++) {
        const tw_fast_pattern *pattern = &path->patterns[place %= 1 << TW_FAST_PATTERN_BITS];
        if ((pattern->changes == changes && pattern->shape == shape) || !pattern->batch_count)
            return place;
    }
}

#endif
