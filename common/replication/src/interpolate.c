#include "replication/interpolate.h"

#include "base/memory.h"
#include "proto/field.h"

bool tw_field_interpolates(const tw_field *field) {
    tw_kind kind = field->kind;
    return field->flags & TW_INTERPOLATED &&
           (kind == TW_KIND_FLOAT || kind == TW_KIND_ANGLE || kind == TW_KIND_QUAT ||
            kind == TW_KIND_INT || kind == TW_KIND_UINT);
}

static tw_quat load_quat(const void *from) {
    tw_quat q;
    memcpy(&q, from, sizeof q);
    return q;
}

/* An integer's distance from the bottom of its range, which is ordered alike for any kind. */
static uint64_t load_rank(const tw_field *field, const void *from) {
    return tw_integer_load(from, field->size, field->kind == TW_KIND_INT) -
           (uint64_t)field->int_min;
}

static tw_value_diff rotation_diff(tw_quat from, tw_quat to) {
    tw_quat turn = tw_quat_multiply(to, tw_quat_inverse(from));
    double sign = turn.w < 0 ? -1 : 1;
    return (tw_value_diff){{sign * turn.x, sign * turn.y, sign * turn.z, sign * turn.w - 1}};
}

tw_value_diff tw_field_diff(const tw_field *field, const void *from, const void *to) {
    if (field->kind == TW_KIND_QUAT) return rotation_diff(load_quat(from), load_quat(to));

    if (field->kind == TW_KIND_INT || field->kind == TW_KIND_UINT) {
        uint64_t a = load_rank(field, from);
        uint64_t b = load_rank(field, to);
        return (tw_value_diff){{a < b ? (double)(b - a) : -(double)(a - b)}};
    }

    double a = tw_float_load(from, field->size);
    double b = tw_float_load(to, field->size);
    double diff = field->kind == TW_KIND_ANGLE ? tw_angle_difference((float)a, (float)b) : b - a;
    return (tw_value_diff){{isfinite(diff) ? diff : 0}};
}

tw_value_diff tw_value_diff_scale(tw_value_diff diff, double factor) {
    for (size_t i = 0; i < TW_COUNT(diff.parts); i++) diff.parts[i] *= factor;
    return diff;
}

static void add_rotation(void *value, const double *parts) {
    tw_quat turn = {(float)parts[0], (float)parts[1], (float)parts[2], (float)(parts[3] + 1)};
    tw_quat q = tw_quat_normalize(tw_quat_multiply(turn, load_quat(value)));
    memcpy(value, &q, sizeof q);
}

static void add_integer(const tw_field *field, void *value, double diff) {
    uint64_t rank = load_rank(field, value);
    uint64_t room = diff < 0 ? rank : field->int_span - rank;
    double whole = round(fabs(diff));
    uint64_t step = whole < (double)room ? (uint64_t)whole : room;

    rank = diff < 0 ? rank - step : rank + step;
    tw_integer_store(value, field->size, rank + (uint64_t)field->int_min);
}

static void add_float(const tw_field *field, void *value, double diff) {
    double moved = tw_float_load(value, field->size) + diff;
    if (field->kind == TW_KIND_ANGLE)
        moved = tw_angle_wrap((float)moved);
    else if (field->step > 0)
        moved = fmin(fmax(moved, field->min), field->max);
    tw_float_store(value, field->size, moved);
}

void tw_field_add(const tw_field *field, void *value, tw_value_diff diff) {
    if (field->kind == TW_KIND_QUAT)
        add_rotation(value, diff.parts);
    else if (field->kind == TW_KIND_INT || field->kind == TW_KIND_UINT)
        add_integer(field, value, diff.parts[0]);
    else
        add_float(field, value, diff.parts[0]);
}
