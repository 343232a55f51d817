/* Vectors, rotations and random numbers that give the same bits on every machine.
 *
 * The C library's sin, cos and atan2 differ between platforms, so a simulation that is predicted
 * or replayed uses these, which are built from + - * /, sqrt and exact rounding. Angles are in
 * radians. Nothing here allocates or fails; a result that is undefined is NaN. */
#ifndef TICKWIRE_MATH_H
#define TICKWIRE_MATH_H

#include <tickwire/base.h>

#include <math.h>

#define TW_PI 3.14159265358979323846f

TW_BEGIN_API

typedef struct tw_vec2 {
    float x, y;
} tw_vec2;

typedef struct tw_vec3 {
    float x, y, z;
} tw_vec3;

/* A rotation, of length 1. The identity is {0, 0, 0, 1}. */
typedef struct tw_quat {
    float x, y, z, w;
} tw_quat;

float tw_sin(float angle);
float tw_cos(float angle);
/* From -pi to pi, and 0 at the origin. */
float tw_atan2(float y, float x);

/* The same direction, from -pi to pi. */
float tw_angle_wrap(float angle);
/* The turn that leads from one direction to the other the short way, from -pi to pi. */
float tw_angle_difference(float from, float to);
/* The direction a fraction `t` along that turn. */
float tw_angle_lerp(float from, float to, float t);

TW_BASE_INLINE float tw_lerp(float from, float to, float t) {
    return from + (to - from) * t;
}

TW_BASE_INLINE float tw_clamp(float value, float min, float max) {
    return value < min ? min : value > max ? max : value;
}

TW_BASE_INLINE tw_vec2 tw_vec2_make(float x, float y) {
    tw_vec2 v = {x, y};
    return v;
}

TW_BASE_INLINE tw_vec2 tw_vec2_add(tw_vec2 a, tw_vec2 b) {
    return tw_vec2_make(a.x + b.x, a.y + b.y);
}

TW_BASE_INLINE tw_vec2 tw_vec2_sub(tw_vec2 a, tw_vec2 b) {
    return tw_vec2_make(a.x - b.x, a.y - b.y);
}

TW_BASE_INLINE tw_vec2 tw_vec2_scale(tw_vec2 v, float factor) {
    return tw_vec2_make(v.x * factor, v.y * factor);
}

TW_BASE_INLINE float tw_vec2_dot(tw_vec2 a, tw_vec2 b) {
    return a.x * b.x + a.y * b.y;
}

TW_BASE_INLINE float tw_vec2_length(tw_vec2 v) {
    return sqrtf(tw_vec2_dot(v, v));
}

/* Of length 1, but zero stays zero. */
TW_BASE_INLINE tw_vec2 tw_vec2_normalize(tw_vec2 v) {
    float length = tw_vec2_length(v);
    return length > 0 ? tw_vec2_make(v.x / length, v.y / length) : v;
}

/* Of length 1, turned from the x axis toward the y axis. */
TW_BASE_INLINE tw_vec2 tw_vec2_from_angle(float angle) {
    return tw_vec2_make(tw_cos(angle), tw_sin(angle));
}

TW_BASE_INLINE tw_vec3 tw_vec3_make(float x, float y, float z) {
    tw_vec3 v = {x, y, z};
    return v;
}

TW_BASE_INLINE tw_vec3 tw_vec3_add(tw_vec3 a, tw_vec3 b) {
    return tw_vec3_make(a.x + b.x, a.y + b.y, a.z + b.z);
}

TW_BASE_INLINE tw_vec3 tw_vec3_sub(tw_vec3 a, tw_vec3 b) {
    return tw_vec3_make(a.x - b.x, a.y - b.y, a.z - b.z);
}

TW_BASE_INLINE tw_vec3 tw_vec3_scale(tw_vec3 v, float factor) {
    return tw_vec3_make(v.x * factor, v.y * factor, v.z * factor);
}

TW_BASE_INLINE float tw_vec3_dot(tw_vec3 a, tw_vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

TW_BASE_INLINE tw_vec3 tw_vec3_cross(tw_vec3 a, tw_vec3 b) {
    return tw_vec3_make(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

TW_BASE_INLINE float tw_vec3_length(tw_vec3 v) {
    return sqrtf(tw_vec3_dot(v, v));
}

/* Of length 1, but zero stays zero. */
TW_BASE_INLINE tw_vec3 tw_vec3_normalize(tw_vec3 v) {
    float length = tw_vec3_length(v);
    return length > 0 ? tw_vec3_make(v.x / length, v.y / length, v.z / length) : v;
}

/* A right-handed turn about `axis`, which need not be of length 1. A zero axis is no turn. */
tw_quat tw_quat_from_axis_angle(tw_vec3 axis, float angle);
/* The rotation `b`, then `a`. */
tw_quat tw_quat_multiply(tw_quat a, tw_quat b);
tw_quat tw_quat_inverse(tw_quat q);
/* Of length 1. What has no direction becomes the identity. */
tw_quat tw_quat_normalize(tw_quat q);
/* A normalised blend, the short way round. */
tw_quat tw_quat_lerp(tw_quat from, tw_quat to, float t);
tw_vec3 tw_quat_rotate(tw_quat q, tw_vec3 v);

/* A generator whose whole state is one integer, so it fits in a component. Any value is a seed.
 * It is not for secrets. */
uint64_t tw_random_next(uint64_t *state);
/* From 0 up to but not including `bound`; 0 when `bound` is 0. */
uint32_t tw_random_below(uint64_t *state, uint32_t bound);
/* From 0 up to but not including 1. */
float tw_random_unit(uint64_t *state);
/* From `min` to `max`. */
float tw_random_between(uint64_t *state, float min, float max);

TW_END_API
#endif
