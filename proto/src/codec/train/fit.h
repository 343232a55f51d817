/* Fits a prefix code to what one slot was seen to carry. Costs are in 1/256 of a bit. */
#ifndef TW_CODEC_FIT_H
#define TW_CODEC_FIT_H

#include "codec/table.h"
#include "codec/train/samples.h"

enum {
    TW_BIT = 256,
    TW_MAX_CASES = TW_MAX_SAMPLES, /* a slot is used at most once in a record */
    TW_SPELLS = 32                 /* a sample's time is cut into this many */
};

/* One thing that a slot carried, and the ways to write it other than by a key. */
typedef struct tw_case {
    uint32_t key;
    uint8_t class; /* or TW_SYMBOL_ESCAPE */
    uint8_t extra_bits;
    uint8_t plain_bits;
    uint8_t spell; /* when it was seen */
    bool escaped;  /* a key is of no use to it */
} tw_case;

typedef struct tw_key_count {
    uint32_t key, count;
    uint32_t cost;   /* of its cases without a key */
    uint32_t spells; /* a bit for each in which it was seen */
    uint32_t symbol; /* 0 until it is chosen */
} tw_key_count;

/* The caller fills in all but the working memory at the end. */
typedef struct tw_fitting {
    tw_case cases[TW_MAX_CASES];
    uint32_t case_count;
    uint64_t worth; /* how many uses of the table each case stands for, times TW_BIT */
    bool forecast;  /* those uses are yet to come, so a key must have shown that it recurs */

    uint32_t spells; /* a bit for each in which there was a case */
    tw_key_count keys[TW_MAX_CASES];
    uint32_t key_count;
    uint16_t places[TW_MAX_CASES];      /* for each case, its key's place */
    uint16_t buckets[2 * TW_MAX_CASES]; /* by hash: 1 + a key's place */
} tw_fitting;

/* What an amount that was seen in those spells comes to in the table's life. A record is sent again
 * and again until it is acknowledged, so one spell is no promise of more: a forecast leaves it out.
 */
uint64_t tw_fitting_future(const tw_fitting *fitting, uint32_t spells, uint64_t amount);

/* Gives the draft its keys and lengths. Returns the bits that the cases then take. */
uint64_t tw_fit(tw_fitting *fitting, tw_draft *draft);

/* What a symbol costs in a code where it is `count` of `total`. */
uint32_t tw_symbol_cost(uint32_t count, uint32_t total);

#endif
