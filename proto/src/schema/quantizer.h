/* Quantization of a ranged float. On the wire it is a *point*: one of the multiples of its step, so
 * that zero is exact, with the outermost two pulled in to the ends of the range, so that those are
 * too. */
#ifndef TW_SCHEMA_QUANTIZER_H
#define TW_SCHEMA_QUANTIZER_H

#include <tickwire/schema.h>

typedef struct tw_quantizer {
    double min, max; /* as the field's own type holds them */
    double step, steps_per_unit;
    double lowest; /* the multiple that point 0 stands for */
    uint32_t top;  /* the last point */
    bool divides;  /* a step is 1/n, and 3 / 10.0 is nearer to 0.3 than 3 * 0.1 is */
} tw_quantizer;

/* False when the step is too fine for the field's type to tell points apart, or for 32 bits. */
bool tw_quantizer_make(const tw_field *field, tw_quantizer *out);

static inline double tw_quantizer_multiple(const tw_quantizer *quantizer, double multiple) {
    return quantizer->divides ? multiple / quantizer->steps_per_unit : multiple * quantizer->step;
}

static inline double tw_quantizer_value(const tw_quantizer *quantizer, uint32_t point) {
    if (point == 0) return quantizer->min;
    if (point >= quantizer->top) return quantizer->max;
    return tw_quantizer_multiple(quantizer, quantizer->lowest + point);
}

/* For a value strictly inside the range. */
static inline uint32_t tw_quantizer_nearest(const tw_quantizer *quantizer, double value) {
    /* What is cut is positive, so cutting it rounds down. */
    double half_up = value * quantizer->steps_per_unit - quantizer->lowest + 0.5;
    return (uint32_t)(int64_t)half_up;
}

#endif
