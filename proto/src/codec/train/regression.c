#include "codec/train/regression.h"

#include <math.h>

enum { FIRST_ROUNDS = 2, ROUNDS = 6 };

/* Hoare's selection. */
double tw_median(double *values, uint32_t count) {
    int low = 0, high = (int)count - 1, middle = (int)count / 2;
    while (low < high) {
        double pivot = values[middle];
        int left = low, right = high;
        while (left <= right) {
            /* NOLINTBEGIN(clang-analyzer-core.Undefined*): the pivot stops both scans */
            while (values[left] < pivot) left++;
            while (values[right] > pivot) right--;
            /* NOLINTEND(clang-analyzer-core.Undefined*) */
            if (left > right) break;
            double swapped = values[left];
            values[left++] = values[right];
            values[right--] = swapped;
        }
        if (right < middle) low = left;
        if (left > middle) high = right;
    }
    return count ? values[middle] : 0;
}

static uint32_t miss_length(double miss) {
    double size = fabs(miss) * 2;
    return size < UINT32_MAX ? tw_bit_length((uint32_t)size) : 32;
}

uint32_t tw_miss_lengths(const double *misses, uint32_t count) {
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i++) sum += miss_length(misses[i]);
    return sum;
}

uint32_t tw_try_driver(const double *targets, const double *drivers, uint32_t count,
                       double *out_amount) {
    double ratios[TW_MAX_EXAMPLES];
    uint32_t ratio_count = 0, missed = 0;
    for (uint32_t i = 0; i < count; i++)
        if (drivers[i] != 0) ratios[ratio_count++] = targets[i] / drivers[i];
    *out_amount = tw_median(ratios, ratio_count);
    if (*out_amount == 0) return UINT32_MAX;

    for (uint32_t i = 0; i < count; i++)
        missed += miss_length(targets[i] - *out_amount * drivers[i]);
    return missed;
}

double tw_regression_miss(const tw_regression *problem, uint32_t i) {
    double miss = problem->targets[i];
    for (uint32_t k = 0; k < problem->term_count; k++)
        miss -= problem->amounts[k] * problem->drivers[k][i];
    return miss;
}

/* Gauss-Jordan elimination of normal equations, whose right side is their last column. False when a
 * driver says nothing that the others do not. */
static bool solve(double equations[][TW_MAX_TERMS + 1], uint32_t count, double *out) {
    const double least_pivot = 1e-9; /* as a share of what it was */
    double first[TW_MAX_TERMS];
    for (uint32_t k = 0; k < count; k++) first[k] = equations[k][k];

    for (uint32_t k = 0; k < count; k++) {
        if (!(equations[k][k] > first[k] * least_pivot)) return false;
        for (uint32_t other = 0; other < count; other++) {
            if (other == k) continue;
            double factor = equations[other][k] / equations[k][k];
            for (uint32_t j = 0; j <= TW_MAX_TERMS; j++)
                equations[other][j] -= factor * equations[k][j];
        }
    }
    for (uint32_t k = 0; k < count; k++) out[k] = equations[k][TW_MAX_TERMS] / equations[k][k];
    return true;
}

/* The first rounds lessen the sum of the misses. The others lessen that of their logarithms, which
 * is what they cost, but has many local minima. */
void tw_regression_refine(tw_regression *problem) {
    const uint32_t terms = problem->term_count;
    for (int round = 0; round < ROUNDS; round++) {
        double equations[TW_MAX_TERMS][TW_MAX_TERMS + 1] = {0};
        for (uint32_t i = 0; i < problem->count; i++) {
            double size = fabs(tw_regression_miss(problem, i)) + 0.5;
            double weight = 1 / (round < FIRST_ROUNDS ? size : size * size);
            for (uint32_t k = 0; k < terms; k++) {
                double weighted = weight * problem->drivers[k][i];
                for (uint32_t j = 0; j < terms; j++)
                    equations[k][j] += weighted * problem->drivers[j][i];
                equations[k][TW_MAX_TERMS] += weighted * problem->targets[i];
            }
        }
        if (!solve(equations, terms, problem->amounts)) return;
    }
}
