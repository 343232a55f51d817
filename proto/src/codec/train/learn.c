/* Tries predictors on examples. Amounts are medians, which a teleport or a wall does not sway. */
#include "codec/train/learn.h"

#include "codec/train/fit.h"

#include "base/memory.h"

enum {
    TRIAL_EXAMPLES = 16, /* on which each possible source is tried */
    REACH = 32,          /* how many lanes of the row to each side may be sources */
    RATE_MARGIN = TW_BIT / 4,
    LINK_MARGIN = TW_BIT /* what a link must save on each value, as it costs time */
};

bool tw_link_closes_circle(const uint32_t *sources, uint32_t lane, uint32_t source) {
    while (source != lane && sources[source]) source = sources[source] - 1;
    return source == lane;
}

static int64_t driver_of(const tw_layout *layout, const tw_value_predictor *predictor,
                         const tw_example *example) {
    if (!tw_is_link(predictor)) return example->age;
    return tw_link_driver_in(layout, predictor, example->age, example->base, example->row, NULL);
}

bool tw_split_example(const tw_layout *layout, const tw_value_predictor *predictor,
                      const tw_example *example, tw_split *out) {
    uint32_t guess = tw_guess(predictor, example->old, driver_of(layout, predictor, example));
    return tw_split_value(predictor, example->value, guess, out);
}

/* The mean cost of the examples in a code that is fitted to their classes. */
static tw_rated_predictor rate(const tw_training_set *set, tw_value_predictor predictor) {
    uint32_t counts[TW_VALUE_CLASSES + 1] = {0}, cost = 0;
    for (uint32_t i = 0; i < set->example_count; i++) {
        tw_split split;
        if (!tw_split_example(set->layout, &predictor, &set->examples[i], &split))
            split = (tw_split){.class = TW_VALUE_CLASSES, .extra_bits = 32};
        counts[split.class]++;
        cost += split.extra_bits * TW_BIT;
    }
    for (uint32_t class = 0; class < TW_COUNT(counts); class ++)
        if (counts[class])
            cost += counts[class] * tw_symbol_cost(counts[class], set->example_count);
    return (tw_rated_predictor){predictor, cost / set->example_count};
}

/* Hoare's selection. 0 when there are none. */
static int32_t median(int32_t *values, int count) {
    int low = 0, high = count - 1, middle = count / 2;
    while (low < high) {
        int32_t pivot = values[middle];
        int left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot) left++;
            while (values[right] > pivot) right--;
            if (left > right) break;
            int32_t swapped = values[left];
            values[left++] = values[right];
            values[right--] = swapped;
        }
        if (right < middle) low = left;
        if (left > middle) high = right;
    }
    return count ? values[middle] : 0;
}

/* The shortest way round from the old number to the new. */
static int64_t change_of(const tw_value_predictor *predictor, const tw_example *example) {
    uint32_t change =
        tw_number_of(predictor, example->value) - tw_number_of(predictor, example->old);
    change &= predictor->mask;
    return change > predictor->mask >> 1 ? (int64_t)change - predictor->mask - 1 : change;
}

/* Sets the amount that suits every `stride`th example. Returns the sum of the lengths of what it
 * then misses them by: a quick measure, good enough to compare sources. */
static uint32_t fit_amount(const tw_training_set *set, uint32_t stride,
                           tw_value_predictor *predictor) {
    int64_t drivers[TW_MAX_EXAMPLES];
    int32_t amounts[TW_MAX_EXAMPLES];
    int count = 0;
    for (uint32_t i = 0; i < set->example_count; i += stride) {
        const tw_example *example = &set->examples[i];
        drivers[i] = driver_of(set->layout, predictor, example);
        if (predictor->kind == TW_PREDICT_CENTRE) {
            amounts[count++] = tw_signed(tw_number_of(predictor, example->value));
        } else if (drivers[i]) {
            int64_t amount = change_of(predictor, example) * (1 << TW_SCALE_BITS) / drivers[i];
            if (amount >= INT32_MIN && amount <= INT32_MAX) amounts[count++] = (int32_t)amount;
        }
    }
    predictor->amount = median(amounts, count);
    if (!count) return UINT32_MAX;

    uint32_t missed = 0;
    for (uint32_t i = 0; i < set->example_count; i += stride) {
        const tw_example *example = &set->examples[i];
        tw_split split;
        tw_split_value(predictor, example->value, tw_guess(predictor, example->old, drivers[i]),
                       &split);
        missed += split.class % TW_NEGATIVE_CLASSES;
    }
    return missed;
}

/* Fits and rates a predictor, and takes it if it is better by `margin`. */
static void consider(const tw_training_set *set, tw_value_predictor predictor, uint32_t margin,
                     tw_rated_predictor *best) {
    fit_amount(set, 1, &predictor);
    tw_rated_predictor rated = rate(set, predictor);
    if (rated.cost + margin < best->cost) *best = rated;
}

tw_rated_predictor tw_learn_predictor(const tw_training_set *set, tw_value_predictor holding) {
    tw_rated_predictor best = rate(set, holding);
    for (int whole = set->is_float; whole >= 0; whole--) {
        tw_value_predictor predictor = holding;
        predictor.whole = whole;
        if (whole) {
            tw_rated_predictor rated = rate(set, predictor);
            if (rated.cost < best.cost) best = rated;
        }

        if (set->examples[0].base) consider(set, predictor, RATE_MARGIN, &best);
        predictor.kind = TW_PREDICT_CENTRE;
        consider(set, predictor, RATE_MARGIN, &best);
    }
    return best;
}

/* Lists the lanes of a typical example's row that are nearest to the set's, and may be sources.
 */
static uint32_t list_neighbours(const tw_training_set *set, uint32_t out[2 * REACH]) {
    const tw_layout *layout = set->layout;
    const uint32_t *row = set->examples[set->example_count / 2].row;
    uint32_t before = 0, after = 0;
    for (uint32_t index = 0; index < layout->component_count && after < REACH; index++) {
        const tw_part *part = &layout->parts[index];
        for (uint32_t i = 0; i < part->lane_count && tw_row_has(row, index); i++) {
            uint32_t lane = part->first_lane + i;
            const tw_lane *about = &layout->lanes[lane];
            if ((about->flags & TW_PRIVATE_FLAGS) || about->kind == TW_LANE_BYTES) continue;
            if (lane < set->lane)
                out[before++ % REACH] = lane;
            else if (after < REACH)
                out[TW_MIN(before, REACH) + after++] = lane;
        }
    }
    return TW_MIN(before, REACH) + after;
}

tw_rated_predictor tw_learn_link(const tw_training_set *set, tw_rated_predictor alone,
                                 const uint32_t *sources) {
    if (alone.cost <= LINK_MARGIN || (set->is_float && !alone.predictor.whole)) return alone;

    uint32_t neighbours[2 * REACH];
    uint32_t count = list_neighbours(set, neighbours);
    uint32_t stride = TW_MAX(set->example_count / TRIAL_EXAMPLES, 1);

    tw_rated_predictor best = alone;
    uint32_t kind = set->examples[0].base ? TW_PREDICT_SPEED : TW_PREDICT_FOLLOW;
    for (; kind <= TW_PREDICT_FOLLOW; kind++) {
        tw_value_predictor trial = alone.predictor, favourite = alone.predictor;
        uint32_t least_missed = UINT32_MAX;
        trial.kind = (tw_predictor_kind)kind;
        for (uint32_t i = 0; i < count; i++) {
            if (tw_link_closes_circle(sources, set->lane, neighbours[i])) continue;
            trial.source = tw_lane_source_of(set->layout, neighbours[i]);
            uint32_t missed = fit_amount(set, stride, &trial);
            if (missed >= least_missed) continue;
            least_missed = missed;
            favourite = trial;
        }
        if (tw_is_link(&favourite))
            consider(set, favourite, tw_is_link(&best.predictor) ? 0 : LINK_MARGIN, &best);
    }
    return best;
}
