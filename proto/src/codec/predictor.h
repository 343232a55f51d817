/* A predictor guesses a lane's value: its old value or a constant, plus up to two *terms*, each an
 * amount times a *driver* that the reader knows too.
 *
 * All of it is arithmetic on integers that wrap, so both ends agree whatever the values are. */
#ifndef TW_CODEC_PREDICTOR_H
#define TW_CODEC_PREDICTOR_H

#include "codec/plan.h"

enum {
    TW_MAX_TERMS = 2,   /* a third saves nothing on real matches */
    TW_SCALE_BITS = 20, /* the fraction of a term's amount */
    TW_MAX_LINKS = 32   /* on each side */
};

/* The drivers. `before` and `after` are the source's values in the baseline and in the row. */
typedef enum tw_term_kind {
    TW_TERM_AGE,
    TW_TERM_TICK,
    TW_TERM_SPEED,  /* (before + after) * age */
    TW_TERM_FOLLOW, /* after - before */
    TW_TERM_BEFORE,
    TW_TERM_AFTER,
    TW_TERM_TRAVEL, /* (before + after) * the change of a second source, its timer */
    TW_TERM_KINDS
} tw_term_kind;

typedef struct tw_lane_source {
    uint32_t lane, part, offset; /* the offset is in the part */
    uint32_t zero;               /* its default */
    uint32_t last_word_bit;      /* of its part, if that is in the last presence word */
    bool is_float;
} tw_lane_source;

typedef struct tw_term {
    tw_term_kind kind;
    int32_t amount;
    tw_lane_source sources[2];
} tw_term;

typedef struct tw_value_predictor {
    uint32_t mask; /* of the lane's bits */
    uint32_t centre;
    bool centred; /* it starts from `centre`, not from the old value */
    bool whole;   /* an exact float, taken as the whole number that it mostly is */
    bool is_link; /* a term has a source, so its values go last in a delta */
    uint32_t term_count;
    tw_term terms[TW_MAX_TERMS];
} tw_value_predictor;

static inline uint32_t tw_term_source_count(tw_term_kind kind) {
    return (uint32_t)(kind >= TW_TERM_SPEED) + (kind == TW_TERM_TRAVEL);
}

/* How many of its sources must be read before it. */
static inline uint32_t tw_term_needed_count(tw_term_kind kind) {
    return kind == TW_TERM_BEFORE ? 0 : tw_term_source_count(kind);
}

static inline void tw_predictor_add(tw_value_predictor *predictor, tw_term term) {
    predictor->terms[predictor->term_count++] = term;
    predictor->is_link |= tw_term_source_count(term.kind) > 0;
}

static inline int32_t tw_signed(uint32_t word) {
    int32_t value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* A float's whole part; 0 when that is 2^31 or more in size, or no number. */
static inline uint32_t tw_whole_of_float(uint32_t lane) {
    const uint32_t sign = UINT32_C(1) << 31, two_to_the_31 = 0x4F000000;
    float value;
    memcpy(&value, &lane, sizeof value);
    return (lane & ~sign) < two_to_the_31 ? (uint32_t)(int32_t)value : 0;
}

static inline uint32_t tw_float_of_whole(uint32_t number) {
    float value = (float)tw_signed(number);
    memcpy(&number, &value, sizeof number);
    return number;
}

/* The number that a predictor sees in a lane. */
static inline uint32_t tw_number_of(const tw_value_predictor *predictor, uint32_t lane) {
    return predictor->whole ? tw_whole_of_float(lane) : lane;
}

static inline tw_lane_source tw_lane_source_of(const tw_layout *layout, uint32_t lane) {
    uint32_t part = tw_lane_part(layout, lane);
    return (tw_lane_source){.lane = lane,
                            .part = part,
                            .offset = lane - layout->parts[part].first_lane,
                            .zero = layout->defaults[lane],
                            .last_word_bit =
                                (uint32_t)(part / TW_WORD_PARTS == layout->presence_words - 1)
                                << part % TW_WORD_PARTS,
                            .is_float = layout->lanes[lane].kind == TW_LANE_FLOAT};
}

static inline int32_t tw_lane_source_number(const tw_lane_source *source, uint32_t lane) {
    return tw_signed(source->is_float ? tw_whole_of_float(lane) : lane - source->zero);
}

/* What the drivers of one delta come from. */
typedef struct tw_guess_inputs {
    const tw_layout *layout;
    const uint32_t *row, *base; /* `base` may be NULL */
    /* A finished walk of the rows, if they hold the same parts, or NULL. It saves a search. */
    const tw_row_walk *walk;
    uint32_t age, tick;
} tw_guess_inputs;

typedef struct tw_source_numbers {
    int32_t before, after;
} tw_source_numbers;

TW_INLINE tw_source_numbers tw_source_numbers_in(const tw_guess_inputs *in,
                                                 const tw_lane_source *source) {
    uint32_t old, now;
    if (in->walk && (in->walk->parts & source->last_word_bit)) {
        uint32_t at = in->walk->part_at[source->part % TW_WORD_PARTS] + source->offset;
        old = in->base[at];
        now = in->row[at];
    } else {
        old = tw_lanes_or_defaults(in->layout, in->base, source->part)[source->offset];
        now = tw_lanes_or_defaults(in->layout, in->row, source->part)[source->offset];
    }
    return (tw_source_numbers){tw_lane_source_number(source, old),
                               tw_lane_source_number(source, now)};
}

/* The low 64 bits of a driver. A kind ignores the sources that it does not have. */
TW_INLINE uint64_t tw_driver(tw_term_kind kind, uint32_t age, uint32_t tick,
                             tw_source_numbers source, tw_source_numbers timer) {
    uint64_t before = (uint64_t)source.before, after = (uint64_t)source.after;
    switch (kind) {
    case TW_TERM_AGE: return age;
    case TW_TERM_TICK: return tick;
    case TW_TERM_SPEED: return (before + after) * (uint16_t)age;
    case TW_TERM_FOLLOW: return after - before;
    case TW_TERM_BEFORE: return before;
    case TW_TERM_AFTER: return after;
    default: return (before + after) * ((uint64_t)timer.after - (uint64_t)timer.before);
    }
}

/* The sum of the terms, as a whole number. */
static inline uint32_t tw_scaled(uint64_t sum) {
    return (uint32_t)((sum + (UINT64_C(1) << (TW_SCALE_BITS - 1))) >> TW_SCALE_BITS);
}

static inline uint32_t tw_guess_start(const tw_value_predictor *predictor, uint32_t old) {
    return predictor->centred ? predictor->centre : tw_number_of(predictor, old);
}

TW_INLINE uint32_t tw_guess(const tw_value_predictor *predictor, uint32_t old,
                            const tw_guess_inputs *in) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < predictor->term_count; i++) {
        const tw_term *term = &predictor->terms[i];
        tw_source_numbers source = {0}, timer = {0};
        if (term->kind >= TW_TERM_SPEED) source = tw_source_numbers_in(in, &term->sources[0]);
        if (term->kind == TW_TERM_TRAVEL) timer = tw_source_numbers_in(in, &term->sources[1]);
        sum += tw_driver(term->kind, in->age, in->tick, source, timer) * (uint64_t)term->amount;
    }
    return tw_guess_start(predictor, old) + tw_scaled(sum);
}

#endif
