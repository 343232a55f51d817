/* Fits a prefix code to what one slot was seen to carry. Costs are in 1/256 of a bit. */
#ifndef TW_CODEC_FIT_H
#define TW_CODEC_FIT_H

#include "codec/table.h"
#include "codec/train/samples.h"

enum {
    TW_BIT = 256,
    TW_MAX_OBSERVATIONS = TW_MAX_SAMPLES, /* a slot is used at most once in a delta */
    TW_TIME_BUCKETS = 32                  /* a sample's time is cut into this many */
};

/* One thing that a slot carried, and the ways to write it other than by a key. */
typedef struct tw_slot_observation {
    uint32_t key;
    uint16_t class; /* or TW_SYMBOL_ESCAPE */
    uint8_t extra_bits;
    uint8_t plain_bits;
    uint8_t time_bucket; /* when it was seen */
    bool escaped;        /* a key is of no use to it */
} tw_slot_observation;

typedef struct tw_key_count {
    uint32_t key, count;
    uint32_t cost;         /* of its observations without a key */
    uint32_t time_buckets; /* a bit for each in which it was seen */
    uint32_t symbol;       /* 0 until it is chosen */
} tw_key_count;

/* The caller fills in all but the working memory at the end. */
typedef struct tw_fitting {
    tw_slot_observation observations[TW_MAX_OBSERVATIONS];
    uint32_t observation_count;
    uint64_t worth; /* how many uses of the table each observation stands for, times TW_BIT */
    bool forecast;  /* those uses are yet to come, so a key must have shown that it recurs */

    uint32_t time_buckets; /* a bit for each in which there was an observation */
    tw_key_count keys[TW_MAX_OBSERVATIONS];
    uint32_t key_count;
    uint16_t places[TW_MAX_OBSERVATIONS];      /* for each observation, its key's place */
    uint16_t buckets[2 * TW_MAX_OBSERVATIONS]; /* by hash: 1 + a key's place */
} tw_fitting;

/* What an amount that was seen in those time buckets comes to in the table's life. A delta is sent
 * again and again until it is acknowledged, so one time bucket is no promise of more: a forecast
 * leaves it out.
 */
uint64_t tw_fitting_future(const tw_fitting *fitting, uint32_t time_buckets, uint64_t amount);

/* Gives the spec its keys and lengths. Returns the bits that the observations then take. */
uint64_t tw_fit(tw_fitting *fitting, tw_table_spec *spec);

/* What a symbol costs in a code where it is `count` of `total`. */
uint32_t tw_symbol_cost(uint32_t count, uint32_t total);

#endif
