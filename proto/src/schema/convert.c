/* A range limits what is sent, and a world may hold values outside it. So a number is clamped only
 * to an end that has moved inwards, and to what its new C type can hold. */
#include "schema/convert.h"

#include "base/memory.h"
#include "proto/field.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const double HALF_TURN = (float)3.14159265358979323846;

/* Any signed or unsigned 64-bit integer. */
typedef struct integer {
    bool negative;
    uint64_t bits;
} integer;

static bool is_float(const tw_field *field) {
    return field->kind == TW_KIND_FLOAT || field->kind == TW_KIND_ANGLE;
}

static bool is_number(const tw_field *field) {
    return is_float(field) || field->kind == TW_KIND_BOOL || field->kind == TW_KIND_INT ||
           field->kind == TW_KIND_UINT || field->kind == TW_KIND_ENUM;
}

bool tw_is_text(const tw_field *field) {
    return field->kind == TW_KIND_STRING || field->kind == TW_KIND_ENUM;
}

bool tw_kinds_convert(const tw_field *from, const tw_field *to) {
    return from->kind == to->kind || (is_number(from) && is_number(to)) ||
           (tw_is_text(from) && tw_is_text(to));
}

static integer integer_of(const tw_field *field, uint64_t bits) {
    return (integer){field->kind == TW_KIND_INT && (int64_t)bits < 0, bits};
}

static bool is_below(integer a, integer b) {
    return a.negative == b.negative ? a.bits < b.bits : a.negative;
}

static double as_double(integer number) {
    return number.negative ? (double)(int64_t)number.bits : (double)number.bits;
}

static integer nearest_integer(double number) {
    number = round(number);
    if (number >= 0) return (integer){false, number < 0x1p64 ? (uint64_t)number : UINT64_MAX};
    return (integer){true, (uint64_t)(number > -0x1p63 ? (int64_t)number : INT64_MIN)};
}

static bool equals(integer whole, double number) {
    return as_double(whole) == number && number < 0x1p64 &&
           nearest_integer(number).bits == whole.bits;
}

static integer lowest(const tw_field *field) {
    return integer_of(field, (uint64_t)field->int_min);
}

static integer highest(const tw_field *field) {
    if (field->kind == TW_KIND_BOOL) return (integer){.bits = 1};
    return integer_of(field, (uint64_t)field->int_min + field->int_span);
}

static double lower_end(const tw_field *field) {
    if (!is_float(field)) return as_double(lowest(field));
    return field->step > 0 ? field->min : -INFINITY;
}

static double upper_end(const tw_field *field) {
    if (!is_float(field)) return as_double(highest(field));
    return field->step > 0 ? field->max : INFINITY;
}

static bool lower_end_rose(const tw_field *from, const tw_field *to) {
    if (!is_float(from) && !is_float(to)) return is_below(lowest(from), lowest(to));
    return (from->kind == TW_KIND_ANGLE ? -HALF_TURN : lower_end(from)) < lower_end(to);
}

static bool upper_end_fell(const tw_field *from, const tw_field *to) {
    if (!is_float(from) && !is_float(to)) return is_below(highest(to), highest(from));
    return upper_end(to) < (from->kind == TW_KIND_ANGLE ? HALF_TURN : upper_end(from));
}

static bool is_whole(double number) {
    return number == floor(number);
}

static bool keeps_precision(const tw_field *from, const tw_field *to) {
    bool whole = !is_float(from) || (from->step > 0 && is_whole(from->step) &&
                                     is_whole(from->min) && is_whole(from->max));
    if (is_float(from) ? is_float(to) && to->size >= from->size : !is_float(to)) return true;

    /* Rounded, an end one past this would pass for it. */
    double exact = is_float(to) && to->size == sizeof(float) ? 0x1p24 : 0x1p53 - 1;
    return whole && lower_end(from) >= -exact && upper_end(from) <= exact;
}

bool tw_conversion_is_lossless(const tw_conversion *conversion) {
    const tw_field *from = conversion->from, *to = conversion->to;
    if (tw_is_text(from) && to->kind == TW_KIND_ENUM) return conversion->keeps_names;
    if (is_number(to)) {
        return !lower_end_rose(from, to) && !upper_end_fell(from, to) && keeps_precision(from, to);
    }
    return from->kind == TW_KIND_ENUM ? to->size > conversion->longest_name
                                      : to->size >= from->size;
}

bool tw_conversion_is_copy(const tw_conversion *conversion) {
    const tw_field *from = conversion->from, *to = conversion->to;
    if (from->kind != to->kind || from->size != to->size || conversion->counts) return false;
    if (to->kind == TW_KIND_ENUM) return conversion->keeps_numbers;
    return tw_conversion_is_lossless(conversion);
}

static bool use_default(const tw_conversion *conversion, uint8_t *to) {
    memcpy(to, (const uint8_t *)conversion->defaults + conversion->to->offset,
           conversion->to->size);
    return false;
}

static bool store_integer(const tw_conversion *conversion, integer value, uint8_t *to) {
    const tw_field *from = conversion->from, *field = conversion->to;
    tw_field widest = *field;
    /* A game indexes by a count or an enum. */
    if (!conversion->counts && field->kind != TW_KIND_ENUM) tw_field_widen(&widest);
    integer low = lowest(lower_end_rose(from, field) ? field : &widest);
    integer high = highest(upper_end_fell(from, field) ? field : &widest);

    bool fits = !is_below(value, low) && !is_below(high, value);
    if (!fits && field->kind == TW_KIND_ENUM) return use_default(conversion, to);
    tw_integer_store(to, field->size, (fits ? value : is_below(value, low) ? low : high).bits);
    return fits;
}

/* Returns what it stored. */
static double store_float(const tw_conversion *conversion, double value, uint8_t *to) {
    const tw_field *from = conversion->from, *field = conversion->to;
    if (field->step > 0 && lower_end_rose(from, field)) {
        value = fmax(value, tw_float_narrow(field->min, field->size));
    }
    if (field->step > 0 && upper_end_fell(from, field)) {
        value = fmin(value, tw_float_narrow(field->max, field->size));
    }
    if (field->size == sizeof(float) && isfinite(value)) {
        value = fmin(fmax(value, -FLT_MAX), FLT_MAX);
    }
    tw_float_store(to, field->size, value);
    return tw_float_load(to, field->size);
}

static bool convert_number(const tw_conversion *conversion, const uint8_t *from, uint8_t *to) {
    const tw_field *old = conversion->from, *field = conversion->to;
    if (!is_float(old)) {
        integer whole = integer_of(old, tw_integer_load(from, old->size, old->kind == TW_KIND_INT));
        return is_float(field) ? equals(whole, store_float(conversion, as_double(whole), to))
                               : store_integer(conversion, whole, to);
    }

    double number = tw_float_load(from, old->size);
    if (isnan(number)) {
        bool narrowed =
            field->step > 0 && (lower_end_rose(old, field) || upper_end_fell(old, field));
        if (!is_float(field) || narrowed) return use_default(conversion, to);
        tw_float_store(to, field->size, number);
        return true;
    }
    if (is_float(field)) return store_float(conversion, number, to) == number;

    integer whole = nearest_integer(number);
    return store_integer(conversion, whole, to) && equals(whole, number);
}

int tw_enum_value_compare(const void *left, const void *right) {
    return strcmp(((const tw_enum_value *)left)->name, ((const tw_enum_value *)right)->name);
}

static bool store_text(const char *text, size_t size, uint8_t *to) {
    size_t length = 0;
    while (length < size - 1 && text[length]) length++;
    bool fits = !text[length];
    for (int i = 0; i < 3 && length > 0 && (text[length] & 0xC0) == 0x80; i++) {
        length--; /* to a whole character */
    }
    memcpy(to, text, length);
    memset(to + length, 0, size - length);
    return fits;
}

static bool convert_text(const tw_conversion *conversion, const uint8_t *from, uint8_t *to) {
    const tw_field *old = conversion->from, *field = conversion->to;
    const char *text = (const char *)from;
    uint64_t number = 0;
    if (old->kind == TW_KIND_ENUM) {
        number = tw_integer_load(from, old->size, false);
        if (number > old->int_span) return use_default(conversion, to);
        text = old->names[number];
    }
    if (field->kind == TW_KIND_STRING) return store_text(text, field->size, to);

    const tw_enum_value *value = &conversion->values[number];
    if (old->kind == TW_KIND_STRING) {
        value = bsearch(&(tw_enum_value){.name = text}, conversion->values,
                        (size_t)field->int_span + 1, sizeof *value, tw_enum_value_compare);
    }
    if (!value || !value->name) return use_default(conversion, to);
    tw_integer_store(to, field->size, value->number);
    return true;
}

bool tw_convert(const tw_conversion *conversion, const void *from, void *to) {
    const uint8_t *source = (const uint8_t *)from + conversion->from->offset;
    uint8_t *target = (uint8_t *)to + conversion->to->offset;
    if (tw_is_text(conversion->from) && tw_is_text(conversion->to)) {
        return convert_text(conversion, source, target);
    }
    if (is_number(conversion->to)) return convert_number(conversion, source, target);
    memcpy(target, source, conversion->to->size);
    return true;
}
