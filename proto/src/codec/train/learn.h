/* Finds the predictor of a lane from examples of its changes. Names play no part: a position finds
 * its velocity because that explains its changes better than any other lane does. */
#ifndef TW_CODEC_LEARN_H
#define TW_CODEC_LEARN_H

#include "codec/train/regression.h"
#include "codec/value.h"

enum { TW_REACH = 32 }; /* how many lanes of the row to each side may be sources */

typedef struct tw_example {
    const uint32_t *row, *base; /* a spawn may have no base */
    uint32_t age, tick;
    uint32_t value, old;
} tw_example;

/* A lane that may be a source, and its numbers in each example. */
typedef struct tw_neighbour {
    tw_lane_source source;
    bool unread; /* its new value comes too late to be used */
    bool changes;
    tw_source_numbers numbers[TW_MAX_EXAMPLES];
} tw_neighbour;

/* The caller fills in all but the working memory at the end. */
typedef struct tw_training_set {
    const tw_layout *layout;
    uint32_t lane; /* whose examples these are; unused for generations */
    bool is_float;
    uint64_t uses; /* that its table is expected to have */
    tw_example examples[TW_MAX_EXAMPLES];
    uint32_t example_count; /* at least 1 */

    tw_neighbour neighbours[2 * TW_REACH];
    uint32_t neighbour_count;
    uint32_t
        work; /* rises by about one for each example that a driver or a predictor is tried on */
} tw_training_set;

/* A predictor, and what it makes a value cost, in 1/256 of a bit. Each term is charged for. */
typedef struct tw_rated_predictor {
    tw_value_predictor predictor;
    uint32_t cost;
} tw_rated_predictor;

/* The best that is no link. `holding` is the slot's predictor that expects no change. */
tw_rated_predictor tw_learn_predictor(tw_training_set *set, tw_value_predictor holding);

/* The best link, or `alone` when none is clearly better. It needs the new value of none of the
 * `unread` lanes. */
tw_rated_predictor tw_learn_link(tw_training_set *set, tw_rated_predictor alone,
                                 const uint32_t *unread, uint32_t unread_count);

/* Splits an example's value as a writer would. */
bool tw_split_example(const tw_layout *layout, const tw_value_predictor *predictor,
                      const tw_example *example, tw_split *out);

#endif
