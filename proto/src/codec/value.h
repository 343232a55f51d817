/* How a value becomes a small number: a predictor guesses it, and what the guess missed by is split
 * into a size class, which gets a codeword, and extra bits, which go as they are.
 *
 * All of it is arithmetic on integers that wrap, so both ends agree whatever the values are. */
#ifndef TW_CODEC_VALUE_H
#define TW_CODEC_VALUE_H

#include "codec/plan.h"

#include "proto/delta.h"

enum {
    TW_NEGATIVE_CLASSES = 32, /* the first class of a value below its guess */
    TW_VALUE_CLASSES = 64,
    TW_SKIP_CLASSES = 25, /* for each op */
    TW_HEADER_CLASSES = TW_OP_COUNT * TW_SKIP_CLASSES,
    TW_OP_BITS = 4,
    TW_SCALE_BITS = 20, /* the fraction of a predictor's `amount`, where that is a factor */
    TW_MAX_LINKS = 32   /* on each side */
};

/* The last two are *links*: they look at a source lane, so their values go last in a delta. */
typedef enum tw_predictor_kind {
    TW_PREDICT_CENTRE, /* amount */
    TW_PREDICT_RATE,   /* old + amount * age; with no amount, the value holds */
    TW_PREDICT_SPEED,  /* old + amount * age * (old source + new source) */
    TW_PREDICT_FOLLOW  /* old + amount * (new source - old source) */
} tw_predictor_kind;

typedef struct tw_lane_source {
    uint32_t lane, part, offset; /* the offset is in the part */
    uint32_t zero;               /* its default */
    uint32_t last_word_bit;      /* of its part, if that is in the last presence word */
    bool is_float;
} tw_lane_source;

typedef struct tw_value_predictor {
    tw_predictor_kind kind;
    int32_t amount;
    bool whole;    /* an exact float, taken as the whole number that it mostly is */
    uint32_t mask; /* of the lane's bits */
    tw_lane_source source;
} tw_value_predictor;

static inline bool tw_is_link(const tw_value_predictor *predictor) {
    return predictor->kind >= TW_PREDICT_SPEED;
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

static inline int64_t tw_lane_source_number(const tw_lane_source *source, uint32_t lane) {
    return tw_signed(source->is_float ? tw_whole_of_float(lane) : lane - source->zero);
}

/* What a link's amount is multiplied by, given its source's values. */
TW_INLINE int64_t tw_link_driver(const tw_value_predictor *link, uint32_t age, uint32_t old,
                                 uint32_t now) {
    int64_t before = tw_lane_source_number(&link->source, old);
    int64_t after = tw_lane_source_number(&link->source, now);
    return link->kind == TW_PREDICT_SPEED ? (before + after) * (uint16_t)age : after - before;
}

/* `row` may be NULL. */
static inline uint32_t tw_lane_source_value(const tw_layout *layout, const tw_lane_source *source,
                                            const uint32_t *row) {
    return tw_lanes_or_defaults(layout, row, source->part)[source->offset];
}

/* The same, from rows. When they hold the same parts, a finished walk of them saves a search. */
TW_INLINE int64_t tw_link_driver_in(const tw_layout *layout, const tw_value_predictor *link,
                                    uint32_t age, const uint32_t *base, const uint32_t *row,
                                    const tw_row_walk *walk) {
    const tw_lane_source *source = &link->source;
    if (walk && (walk->parts & source->last_word_bit)) {
        uint32_t at = walk->part_at[source->part % TW_WORD_PARTS] + source->offset;
        return tw_link_driver(link, age, base[at], row[at]);
    }
    return tw_link_driver(link, age, tw_lane_source_value(layout, source, base),
                          tw_lane_source_value(layout, source, row));
}

/* `driver` is the age, unless the predictor is a link. */
TW_INLINE uint32_t tw_guess(const tw_value_predictor *predictor, uint32_t old, int64_t driver) {
    if (predictor->kind == TW_PREDICT_CENTRE) return (uint32_t)predictor->amount;

    const uint64_t half = UINT64_C(1) << (TW_SCALE_BITS - 1);
    uint64_t change = (uint64_t)driver * (uint64_t)(int64_t)predictor->amount + half;
    return tw_number_of(predictor, old) + (uint32_t)(change >> TW_SCALE_BITS);
}

/* A number as a class, and the bits below its leading one. */
typedef struct tw_split {
    uint32_t class, extra, extra_bits;
} tw_split;

static inline uint32_t tw_extra_bits(uint32_t length) {
    return length - (length != 0);
}

static inline tw_split tw_split_number(uint32_t first_class, uint32_t number) {
    uint32_t length = tw_bit_length(number), extra_bits = tw_extra_bits(length);
    return (tw_split){first_class + length, (uint32_t)tw_low_bits(number, extra_bits), extra_bits};
}

/* False for a float that is no whole number, when the predictor expects one. */
TW_INLINE bool tw_split_value(const tw_value_predictor *predictor, uint32_t lane, uint32_t guess,
                              tw_split *out) {
    uint32_t number = tw_number_of(predictor, lane);
    uint32_t miss = (number - guess) & predictor->mask;
    uint32_t below = 0 - (uint32_t)(miss > predictor->mask >> 1);
    *out = tw_split_number(below & TW_NEGATIVE_CLASSES, (miss ^ below) & predictor->mask);
    return !predictor->whole || tw_float_of_whole(number) == lane;
}

static inline uint32_t tw_entry_header_key(tw_entry_header header) {
    return header.skip << TW_OP_BITS | (uint32_t)header.op;
}

static inline tw_entry_header tw_entry_header_of_key(uint32_t key) {
    return (tw_entry_header){(tw_op)tw_low_bits(key, TW_OP_BITS), key >> TW_OP_BITS};
}

static inline tw_split tw_split_entry_header(tw_entry_header header) {
    return tw_split_number((uint32_t)header.op * TW_SKIP_CLASSES, header.skip);
}

/* Unranged integers and text, whose plain form drops the high bytes that did not change. */
static inline bool tw_lane_is_wide(const tw_lane *lane) {
    return lane->max == UINT32_MAX && lane->kind != TW_LANE_FLOAT;
}

/* The lane of a slot of values. A generation is coded as an unranged integer that had been 0. */
static inline const tw_lane *tw_value_lane(const tw_plan *plan, const tw_slot_range *side,
                                           uint32_t slot) {
    static const tw_lane generation = {.kind = TW_LANE_NUMBER, .bits = 32, .max = UINT32_MAX};
    return slot == side->generation ? &generation : &plan->layout->lanes[slot - side->lanes];
}

#endif
