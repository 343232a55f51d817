/* Pairs the fields of two schemas once, and then converts struct after struct. */
#include "proto/carry.h"

#include "proto/field.h"
#include "proto/memory.h"

#include <math.h>
#include <string.h>

typedef struct field_pair {
    const tw_field *from, *to;
    bool same_bytes;
} field_pair;

typedef struct type_pair {
    tw_type_id target;
    const uint8_t *defaults; /* of the target */
    uint32_t first_field, field_count;
} type_pair;

struct tw_carry {
    const tw_allocator *allocator;
    type_pair *types; /* one for each of the old schema */
    uint32_t type_count;
    field_pair *fields;
    uint32_t field_count, field_capacity;
    uint32_t losses;
};

/* Any signed or unsigned 64-bit integer. */
typedef struct integer {
    bool negative;
    uint64_t bits;
} integer;

static bool is_integer(const tw_field *field) {
    return field->kind == TW_KIND_BOOL || field->kind == TW_KIND_INT || field->kind == TW_KIND_UINT;
}

static bool is_number(const tw_field *field) {
    return is_integer(field) || field->kind == TW_KIND_FLOAT || field->kind == TW_KIND_ANGLE;
}

static integer integer_of(const tw_field *field, uint64_t bits) {
    return (integer){field->kind == TW_KIND_INT && (int64_t)bits < 0, bits};
}

static integer lowest(const tw_field *field) {
    return integer_of(field, (uint64_t)field->int_min);
}

static integer highest(const tw_field *field) {
    if (field->kind == TW_KIND_BOOL) return (integer){.bits = 1};
    return integer_of(field, (uint64_t)field->int_min + field->int_span);
}

static bool is_below(integer a, integer b) {
    return a.negative == b.negative ? a.bits < b.bits : a.negative;
}

static double as_double(integer number) {
    return number.negative ? (double)(int64_t)number.bits : (double)number.bits;
}

static bool has_name(const tw_field *field, const char *name, uint64_t *out_value) {
    for (*out_value = 0; *out_value <= field->int_span; ++*out_value)
        if (strcmp(field->names[*out_value], name) == 0) return true;
    return false;
}

static bool float_holds(const tw_field *to, const tw_field *from) {
    double min = from->step > 0 ? from->min : -INFINITY;
    double max = from->step > 0 ? from->max : INFINITY;
    if (is_integer(from)) {
        double exact = to->size == sizeof(float) ? 0x1p24 : 0x1p53;
        min = as_double(lowest(from));
        max = as_double(highest(from));
        if (min < -exact || max > exact) return false;
    } else if (to->size < from->size) {
        return false;
    }
    return to->step == 0 || (to->min <= min && max <= to->max);
}

/* Whether `to` can hold every value of `from`, which is of its kind or another number. */
static bool holds(const tw_field *to, const tw_field *from) {
    if (is_integer(to))
        return is_integer(from) && !is_below(lowest(from), lowest(to)) &&
               !is_below(highest(to), highest(from));
    if (is_number(to)) return float_holds(to, from);
    if (to->kind != TW_KIND_ENUM) return to->size >= from->size;

    uint64_t value;
    for (uint64_t i = 0; i <= from->int_span; i++)
        if (!has_name(to, from->names[i], &value)) return false;
    return true;
}

/* Whatever else is out of range stays so, but a game indexes by a list's count and reads a string
 * to its end. */
static bool can_copy(const tw_type *type, const tw_field *to, const tw_field *from) {
    if (to->kind != from->kind || to->size != from->size) return false;
    for (uint32_t i = 0; to->kind == TW_KIND_UINT && i < type->field_count; i++)
        if (type->fields[i].list == (uint32_t)(to - type->fields) + 1) return false;
    return to->kind != TW_KIND_ENUM && to->kind != TW_KIND_STRING;
}

static bool pair_field(tw_carry *carry, const tw_type *type, const tw_field *from,
                       const tw_field *to, const tw_logger *logger) {
    bool paired = to && (to->kind == from->kind || (is_number(to) && is_number(from)));
    bool whole = paired && holds(to, from);
    if (!whole) {
        const char *why = !to       ? "is gone"
                          : !paired ? "is of another kind now"
                          : to->kind == TW_KIND_ENUM
                              ? "has lost some of its names, which become its default"
                              : "is narrower now, and values are cut to fit";
        tw_log(logger, TW_LOG_WARNING, "the field %s.%s %s", type->name, from->name, why);
        carry->losses++;
    }
    if (!paired) return true;

    if (!tw_reserve(carry->allocator, &carry->fields, &carry->field_capacity,
                    carry->field_count + 1, sizeof *carry->fields))
        return false;
    carry->fields[carry->field_count++] = (field_pair){from, to, whole && can_copy(type, to, from)};
    return true;
}

static bool pair_type(tw_carry *carry, type_pair *pair, const tw_type *from,
                      const tw_schema *schema, uint32_t without, const tw_logger *logger) {
    tw_type_id target = tw_schema_find(schema, from->name);
    const tw_type *to = tw_schema_type(schema, target);
    if (to && to->flags & without) to = NULL;

    if (!to ||
        (to->role != from->role && !(tw_type_is_component(to) && tw_type_is_component(from)))) {
        if (from->role == TW_ROLE_INPUT) return true; /* never stored */
        tw_log(logger, TW_LOG_WARNING, "the type %s %s", from->name,
               to ? "has another role now" : "is gone");
        carry->losses++;
        return true;
    }

    *pair =
        (type_pair){.target = target, .defaults = to->defaults, .first_field = carry->field_count};
    for (uint32_t i = 0; i < from->field_count && from->role != TW_ROLE_INPUT; i++) {
        const tw_field *field = tw_type_field(to, from->fields[i].name);
        if (field && field->flags & without) field = NULL;
        if (!pair_field(carry, to, &from->fields[i], field, logger)) return false;
    }
    pair->field_count = carry->field_count - pair->first_field;
    return true;
}

tw_result tw_carry_create(const tw_schema *from, const tw_schema *to, uint32_t without,
                          const tw_logger *logger, const tw_allocator *allocator, tw_carry **out,
                          tw_error *err) {
    *out = NULL;
    tw_carry *carry = tw_alloc(allocator, 1, sizeof *carry);
    if (!carry) return tw_no_memory(err);
    carry->allocator = allocator;
    carry->type_count = from->type_count;
    carry->types = tw_alloc(allocator, carry->type_count, sizeof *carry->types);

    bool made = carry->types != NULL;
    for (uint32_t i = 0; made && i < from->type_count; i++)
        made = pair_type(carry, &carry->types[i], &from->types[i], to, without, logger);
    if (!made) {
        tw_carry_destroy(carry);
        return tw_no_memory(err);
    }
    *out = carry;
    return TW_OK;
}

void tw_carry_destroy(tw_carry *carry) {
    if (!carry) return;
    tw_free(carry->allocator, carry->types, carry->type_count, sizeof *carry->types);
    tw_free(carry->allocator, carry->fields, carry->field_capacity, sizeof *carry->fields);
    tw_free(carry->allocator, carry, 1, sizeof *carry);
}

uint32_t tw_carry_losses(const tw_carry *carry) {
    return carry->losses;
}

tw_type_id tw_carry_target(const tw_carry *carry, tw_type_id type) {
    return carry->types[type - 1].target;
}

static integer nearest_integer(double number) {
    number = isnan(number) ? 0 : round(number);
    if (number >= 0) return (integer){false, number < 0x1p64 ? (uint64_t)number : UINT64_MAX};
    return (integer){true, (uint64_t)(number > -0x1p63 ? (int64_t)number : INT64_MIN)};
}

static void carry_number(const field_pair *pair, const uint8_t *from, uint8_t *to) {
    integer whole;
    double number;
    if (is_integer(pair->from)) {
        bool is_signed = pair->from->kind == TW_KIND_INT;
        whole = integer_of(pair->from, tw_integer_load(from, pair->from->size, is_signed));
        number = as_double(whole);
    } else {
        number = tw_float_load(from, pair->from->size);
        whole = nearest_integer(number);
    }

    const tw_field *field = pair->to;
    if (is_integer(field)) {
        if (is_below(whole, lowest(field))) whole = lowest(field);
        if (is_below(highest(field), whole)) whole = highest(field);
        tw_integer_store(to, field->size, whole.bits);
    } else {
        if (field->step > 0) number = fmin(fmax(number, field->min), field->max);
        tw_float_store(to, field->size, number);
    }
}

static void carry_name(const field_pair *pair, const uint8_t *from, uint8_t *to,
                       const uint8_t *fallback) {
    uint64_t old = tw_integer_load(from, pair->from->size, false);
    uint64_t value;
    if (old <= pair->from->int_span && has_name(pair->to, pair->from->names[old], &value))
        tw_integer_store(to, pair->to->size, value);
    else
        memcpy(to, fallback, pair->to->size);
}

static void carry_text(const field_pair *pair, const uint8_t *from, uint8_t *to) {
    size_t length = 0;
    while (length < TW_MIN(pair->from->size, pair->to->size) - 1 && from[length]) length++;
    while (length > 0 && (from[length] & 0xC0) == 0x80) length--; /* to a whole character */

    memcpy(to, from, length);
    memset(to + length, 0, pair->to->size - length);
}

void tw_carry_value(const tw_carry *carry, tw_type_id type, const void *from, void *to) {
    const type_pair *types = &carry->types[type - 1];
    for (uint32_t i = 0; i < types->field_count; i++) {
        const field_pair *pair = &carry->fields[types->first_field + i];
        const uint8_t *source = (const uint8_t *)from + pair->from->offset;
        uint8_t *target = (uint8_t *)to + pair->to->offset;

        if (pair->same_bytes)
            memcpy(target, source, pair->to->size);
        else if (pair->to->kind == TW_KIND_ENUM)
            carry_name(pair, source, target, types->defaults + pair->to->offset);
        else if (pair->to->kind == TW_KIND_STRING)
            carry_text(pair, source, target);
        else
            carry_number(pair, source, target);
    }
}
