/* Finds the predictor of a lane from examples of its changes. Names play no part: a position finds
 * its velocity because that explains its changes better than any other lane does. */
#ifndef TW_CODEC_LEARN_H
#define TW_CODEC_LEARN_H

#include "codec/value.h"

enum { TW_MAX_EXAMPLES = 96 };

typedef struct tw_example {
    const uint32_t *row, *base; /* a spawn has no base */
    uint32_t age;
    uint32_t value, old;
} tw_example;

typedef struct tw_training_set {
    const tw_layout *layout;
    uint32_t lane; /* whose examples these are; unused for generations */
    bool is_float;
    tw_example examples[TW_MAX_EXAMPLES];
    uint32_t example_count; /* at least 1 */
} tw_training_set;

/* A predictor, and what it makes a value cost, in 1/256 of a bit. */
typedef struct tw_rated_predictor {
    tw_value_predictor predictor;
    uint32_t cost;
} tw_rated_predictor;

/* The best that is no link. `holding` is the slot's predictor that expects no change. */
tw_rated_predictor tw_learn_predictor(const tw_training_set *set, tw_value_predictor holding);

/* The best link, or `alone` when none is clearly better. `sources` has, for each lane that is a
 * link already, 1 + its source, so that no circle is closed. */
tw_rated_predictor tw_learn_link(const tw_training_set *set, tw_rated_predictor alone,
                                 const uint32_t *sources);

bool tw_link_closes_circle(const uint32_t *sources, uint32_t lane, uint32_t source);

/* Splits an example's value as a writer would. */
bool tw_split_example(const tw_layout *layout, const tw_value_predictor *predictor,
                      const tw_example *example, tw_split *out);

#endif
