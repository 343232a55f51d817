/* Fits amounts so that a few drivers explain a target, in a way that a teleport or a wall does not
 * sway. It uses only + - * /, so every machine gets the same amounts. */
#ifndef TW_CODEC_REGRESSION_H
#define TW_CODEC_REGRESSION_H

#include "codec/predictor.h"

enum { TW_MAX_EXAMPLES = 192 };

/* targets[i] is to be the sum of amounts[k] * drivers[k][i]. */
typedef struct tw_regression {
    uint32_t count, term_count;
    double targets[TW_MAX_EXAMPLES];
    double drivers[TW_MAX_TERMS][TW_MAX_EXAMPLES];
    double amounts[TW_MAX_TERMS];
} tw_regression;

/* What the amounts leave of a target. */
double tw_regression_miss(const tw_regression *problem, uint32_t i);

/* Improves the amounts, by iteratively reweighted least squares. */
void tw_regression_refine(tw_regression *problem);

/* Tries one driver alone, with the median of the ratios as its amount. Returns the sum of the
 * lengths of the misses: a quick measure, good enough to compare drivers. */
uint32_t tw_try_driver(const double *targets, const double *drivers, uint32_t count,
                       double *out_amount);

/* That measure, for no driver. */
uint32_t tw_miss_lengths(const double *misses, uint32_t count);

/* Reorders the values. 0 when there are none. */
double tw_median(double *values, uint32_t count);

#endif
