/* Works out the points of a ranged float. */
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
static double multiple_reaching(const tw_quantizer *quantizer, double end, size_t size) {
    double multiple = ceil(end * quantizer->steps_per_unit);
    double before = tw_float_narrow(tw_quantizer_multiple(quantizer, multiple - 1), size);
    return before >= end - fabs(end) * (4 * DBL_EPSILON) ? multiple - 1 : multiple;
}

bool tw_quantizer_make(const tw_field *field, tw_quantizer *out) {
    tw_quantizer quantizer = {.min = tw_float_narrow(field->min, field->size),
                              .max = tw_float_narrow(field->max, field->size),
                              .step = field->step,
                              .steps_per_unit = 1 / field->step};
    double farthest = fmax(fabs(quantizer.min), fabs(quantizer.max));
    if (!(quantizer.step >= FLT_MIN && farthest / quantizer.step <= reach_in_steps(field)))
        return false;

    double whole = floor(quantizer.steps_per_unit + 0.5);
    quantizer.divides = whole > 1 && 1 / whole == quantizer.step;
    if (quantizer.divides) quantizer.steps_per_unit = whole;

    quantizer.lowest = -multiple_reaching(&quantizer, -quantizer.min, field->size);
    double top = multiple_reaching(&quantizer, quantizer.max, field->size) - quantizer.lowest;
    if (top < 1 || top > UINT32_MAX) return false;

    quantizer.top = (uint32_t)top;
    *out = quantizer;
    return true;
}
