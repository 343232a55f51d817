/* A field's value as text, and back. */
#include "proto/field.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <tickwire/math.h>

#include <inttypes.h>

enum { QUAT_PARTS = 4, PART_TEXT_SIZE = 2 * TW_NUMBER_TEXT_SIZE };

size_t tw_field_print_integer(const tw_field *field, uint64_t value, char *out) {
    return field->kind == TW_KIND_INT ? tw_int_print((int64_t)value, out)
                                      : tw_uint_print(value, out);
}

static size_t print_quat(const char *from, char *out) {
    size_t length = 0;
    for (size_t i = 0; i < QUAT_PARTS; i++) {
        if (i > 0) out[length++] = ' ';
        double part = tw_float_load(from + i * sizeof(float), sizeof(float));
        length += tw_float_print(part, true, out + length);
    }
    return length;
}

static size_t print_entity(tw_entity entity, char *out) {
    size_t length = tw_uint_print(tw_entity_index(entity), out);
    out[length++] = ':';
    return length + tw_uint_print(tw_entity_generation(entity), out + length);
}

size_t tw_field_print(const tw_field *field, const void *value, char *out, size_t capacity) {
    const char *from = (const char *)value + field->offset;
    char digits[QUAT_PARTS * TW_NUMBER_TEXT_SIZE];
    const char *text = digits;
    size_t length = 0;

    switch (field->kind) {
    case TW_KIND_BOOL: length = tw_uint_print(*from != 0, digits); break;
    case TW_KIND_INT:
    case TW_KIND_UINT:
    case TW_KIND_ENUM: {
        uint64_t number = tw_integer_load(from, field->size, field->kind == TW_KIND_INT);
        bool named = field->kind == TW_KIND_ENUM && number <= field->int_span;
        if (named) text = field->names[number];
        length = named ? strlen(text) : tw_field_print_integer(field, number, digits);
        break;
    }
    case TW_KIND_FLOAT:
    case TW_KIND_ANGLE:
        length =
            tw_float_print(tw_float_load(from, field->size), field->size == sizeof(float), digits);
        break;
    case TW_KIND_QUAT: length = print_quat(from, digits); break;
    case TW_KIND_ENTITY:
        length = print_entity(tw_integer_load(from, field->size, false), digits);
        break;
    case TW_KIND_STRING:
        text = from;
        while (length < field->size - 1 && text[length]) length++;
        break;
    }

    if (capacity > 0) {
        size_t kept = TW_MIN(length, capacity - 1);
        memcpy(out, text, kept);
        out[kept] = '\0';
    }
    return length;
}

static tw_result expected(const char *what, const char *text, tw_error *err) {
    return tw_fail(err, TW_ERR_FORMAT, "expected %s, found '%.64s'", what, text);
}

static tw_result expected_between(const char *what, const char *min, const char *max,
                                  const char *text, tw_error *err) {
    return tw_fail(err, TW_ERR_FORMAT, "expected %s from %s to %s, found '%.64s'", what, min, max,
                   text);
}

static tw_result parse_bool(const char *text, char *to, tw_error *err) {
    bool yes = strcmp(text, "1") == 0 || tw_same_word(text, "true") || tw_same_word(text, "yes");
    bool no = strcmp(text, "0") == 0 || tw_same_word(text, "false") || tw_same_word(text, "no");
    if (!yes && !no) return expected("true, false, 1 or 0", text, err);

    tw_integer_store(to, sizeof(bool), yes);
    return TW_OK;
}

static tw_result parse_integer(const tw_field *field, const char *text, char *to, tw_error *err) {
    uint64_t number = 0;
    bool valid = field->kind == TW_KIND_INT ? tw_int_parse(text, (int64_t *)&number)
                                            : tw_uint_parse(text, &number);
    if (valid && number - (uint64_t)field->int_min <= field->int_span) {
        tw_integer_store(to, field->size, number);
        return TW_OK;
    }

    char min[TW_NUMBER_TEXT_SIZE], max[TW_NUMBER_TEXT_SIZE];
    tw_field_print_integer(field, (uint64_t)field->int_min, min);
    tw_field_print_integer(field, (uint64_t)field->int_min + field->int_span, max);
    return expected_between("a whole number", min, max, text, err);
}

/* The exact name wins over one that differs in letter case. Past the last name if neither is there.
 */
static uint64_t find_enum_name(const tw_field *field, const char *text) {
    uint64_t number = 0;
    while (number <= field->int_span && strcmp(field->names[number], text) != 0) number++;
    if (number <= field->int_span) return number;

    number = 0;
    while (number <= field->int_span && !tw_same_word(field->names[number], text)) number++;
    return number;
}

static tw_result parse_enum(const tw_field *field, const char *text, char *to, tw_error *err) {
    uint64_t number = find_enum_name(field, text);
    if (number <= field->int_span || (tw_uint_parse(text, &number) && number <= field->int_span)) {
        tw_integer_store(to, field->size, number);
        return TW_OK;
    }

    tw_suggestion suggestion = {.typed = text};
    for (uint64_t i = 0; i <= field->int_span; i++) tw_suggest(&suggestion, field->names[i]);
    return tw_fail(err, TW_ERR_FORMAT, "expected a name of %s, such as %s, found '%.64s'%s",
                   field->enum_name, field->names[0], text, suggestion.hint);
}

/* False too for a finite number that `size` bytes cannot hold. */
static bool parse_sized_float(const char *text, size_t size, double *out) {
    double number = 0;
    if (!tw_float_parse(text, &number)) return false;
    *out = tw_float_narrow(number, size);
    return isfinite(*out) || !isfinite(number);
}

static tw_result parse_float(const tw_field *field, const char *text, char *to, tw_error *err) {
    double number = 0;
    bool valid = parse_sized_float(text, field->size, &number);
    if (field->step > 0 && !(valid && number >= tw_float_narrow(field->min, field->size) &&
                             number <= tw_float_narrow(field->max, field->size))) {
        char min[TW_NUMBER_TEXT_SIZE], max[TW_NUMBER_TEXT_SIZE];
        tw_float_print(field->min, false, min);
        tw_float_print(field->max, false, max);
        return expected_between("a number", min, max, text, err);
    }
    if (!valid) {
        bool single = field->size == sizeof(float);
        return expected(single ? "a number that fits an f32" : "a number", text, err);
    }

    tw_float_store(to, field->size, number);
    return TW_OK;
}

/* Copies what stands before the next of `separators`, and steps over it. Too long a part is "". */
static const char *take_part(const char **text, const char *separators, char *out) {
    size_t length = strcspn(*text, separators);
    size_t kept = length < PART_TEXT_SIZE ? length : 0;
    memcpy(out, *text, kept);
    out[kept] = '\0';
    *text += length;
    return out;
}

static tw_result parse_quat(const char *text, char *to, tw_error *err) {
    float parts[QUAT_PARTS];
    const char *rest = text;
    bool valid = true;
    for (size_t i = 0; i < QUAT_PARTS && valid; i++) {
        char part[PART_TEXT_SIZE];
        double number = 0;
        valid = parse_sized_float(take_part(&rest, ", ", part), sizeof(float), &number);
        parts[i] = (float)number;
        rest += strspn(rest, ", ");
    }
    if (!valid || *rest) return expected("four numbers, x y z w", text, err);

    memcpy(to, parts, sizeof parts);
    return TW_OK;
}

static tw_result parse_entity(const char *text, char *to, tw_error *err) {
    char part[PART_TEXT_SIZE];
    const char *rest = text;
    uint64_t index = 0;
    uint64_t generation = 0;
    bool valid = tw_uint_parse(take_part(&rest, ":", part), &index) && *rest == ':' &&
                 tw_uint_parse(rest + 1, &generation) && (index | generation) <= UINT32_MAX &&
                 (generation > 0 || index == 0);
    if (!valid) return expected("index:generation (from 1), or 0:0 for none", text, err);

    tw_integer_store(to, sizeof(tw_entity), tw_entity_make((uint32_t)index, (uint32_t)generation));
    return TW_OK;
}

static tw_result parse_string(const tw_field *field, const char *text, char *to, tw_error *err) {
    size_t length = strlen(text);
    if (length >= field->size) {
        return tw_fail(err, TW_ERR_FORMAT, "expected at most %" PRIu32 " bytes of text, found %zu",
                       field->size - 1, length);
    }

    memmove(to, text, length + 1);
    memset(to + length, 0, field->size - length);
    return TW_OK;
}

tw_result tw_field_parse(const tw_field *field, const char *text, void *value, tw_error *err) {
    char *to = (char *)value + field->offset;
    switch (field->kind) {
    case TW_KIND_BOOL: return parse_bool(text, to, err);
    case TW_KIND_INT:
    case TW_KIND_UINT: return parse_integer(field, text, to, err);
    case TW_KIND_ENUM: return parse_enum(field, text, to, err);
    case TW_KIND_FLOAT:
    case TW_KIND_ANGLE: return parse_float(field, text, to, err);
    case TW_KIND_QUAT: return parse_quat(text, to, err);
    case TW_KIND_ENTITY: return parse_entity(text, to, err);
    case TW_KIND_STRING: return parse_string(field, text, to, err);
    }
    return tw_fail(err, TW_ERR_ARGUMENT, "the field is of no known kind");
}
