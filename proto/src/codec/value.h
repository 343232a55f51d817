/* How a value becomes a small number: a predictor guesses it, and what the guess missed by is split
 * into a size class, which gets a codeword, and extra bits, which go as they are. */
#ifndef TW_CODEC_VALUE_H
#define TW_CODEC_VALUE_H

#include "codec/predictor.h"

#include "proto/delta.h"

enum {
    TW_NEGATIVE_CLASSES = 32, /* the first class of a value below its guess */
    TW_VALUE_CLASSES = 64,
    TW_SKIP_CLASSES = 25, /* for each op */
    TW_HEADER_CLASSES = TW_OP_COUNT * TW_SKIP_CLASSES,
    TW_OP_BITS = 4
};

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
