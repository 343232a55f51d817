/* Lays a ranged float's grid over its range. */
#include "schema/quantizer.h"

#include "proto/field.h"

#include <float.h>
#include <math.h>

/* How many steps from zero a value may be and still round to its own point. */
static double reach_in_steps(const tw_field *field) {
    if (field->size == sizeof(double)) return 0x1p46;

    int exponent = 0;
    bool power_of_two = frexp(field->step, &exponent) == 0.5;
    return power_of_two ? 0x1p24 : 0x1p23 - 2;
}

/* The first multiple at or above `end`. One that misses it only by rounding counts as at it. */
static double multiple_reaching(const tw_quantizer *grid, double end, size_t size) {
    double multiple = ceil(end * grid->steps_per_unit);
    double before = tw_float_narrow(tw_quantizer_multiple(grid, multiple - 1), size);
    return before >= end - fabs(end) * (4 * DBL_EPSILON) ? multiple - 1 : multiple;
}

bool tw_quantizer_make(const tw_field *field, tw_quantizer *out) {
    tw_quantizer grid = {.min = tw_float_narrow(field->min, field->size),
                         .max = tw_float_narrow(field->max, field->size),
                         .step = field->step,
                         .steps_per_unit = 1 / field->step};
    double farthest = fmax(fabs(grid.min), fabs(grid.max));
    if (!(grid.step >= FLT_MIN && farthest / grid.step <= reach_in_steps(field))) return false;

    double whole = floor(grid.steps_per_unit + 0.5);
    grid.divides = whole > 1 && 1 / whole == grid.step;
    if (grid.divides) grid.steps_per_unit = whole;

    grid.lowest = -multiple_reaching(&grid, -grid.min, field->size);
    double top = multiple_reaching(&grid, grid.max, field->size) - grid.lowest;
    if (top < 1 || top > UINT32_MAX) return false;

    grid.top = (uint32_t)top;
    *out = grid;
    return true;
}
