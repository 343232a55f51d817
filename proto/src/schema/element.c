/* A member's type: what it is, which attributes it takes, and what they make of it. */
#include "proto/field.h"
#include "schema/builtin.h"
#include "schema/parser.h"
#include "schema/quantizer.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <tickwire/math.h>

#include <inttypes.h>

enum { MIN_ANGLE_BITS = 2, DEFAULT_ANGLE_BITS = 16, MAX_ANGLE_BITS = 24 };
enum { MIN_QUAT_BITS = 6, DEFAULT_QUAT_BITS = 12, MAX_QUAT_BITS = 20 };
enum { MIN_FLOAT_BITS = 2, MAX_FLOAT_BITS = 32 };

const tw_builtin_type tw_builtin_types[] = {
    {"bool", "bool", TW_KIND_BOOL, 1, 1, 1},     {"i8", "int8_t", TW_KIND_INT, 1, 1, 1},
    {"i16", "int16_t", TW_KIND_INT, 2, 2, 1},    {"i32", "int32_t", TW_KIND_INT, 4, 4, 1},
    {"i64", "int64_t", TW_KIND_INT, 8, 8, 1},    {"u8", "uint8_t", TW_KIND_UINT, 1, 1, 1},
    {"u16", "uint16_t", TW_KIND_UINT, 2, 2, 1},  {"u32", "uint32_t", TW_KIND_UINT, 4, 4, 1},
    {"u64", "uint64_t", TW_KIND_UINT, 8, 8, 1},  {"f32", "float", TW_KIND_FLOAT, 4, 4, 1},
    {"f64", "double", TW_KIND_FLOAT, 8, 8, 1},   {"vec2", "tw_vec2", TW_KIND_FLOAT, 4, 4, 2},
    {"vec3", "tw_vec3", TW_KIND_FLOAT, 4, 4, 3}, {"angle", "float", TW_KIND_ANGLE, 4, 4, 1},
    {"quat", "tw_quat", TW_KIND_QUAT, 16, 4, 1}, {"entity", "tw_entity", TW_KIND_ENTITY, 8, 8, 1},
    {"string", "char", TW_KIND_STRING, 0, 1, 1}, {0},
};

static const tw_builtin_type *find_builtin(const char *name) {
    const tw_builtin_type *builtin = tw_builtin_types;
    while (builtin->name && strcmp(builtin->name, name) != 0) builtin++;
    return builtin->name ? builtin : NULL;
}

bool tw_is_builtin_type(const char *name) {
    return find_builtin(name) != NULL;
}

static uint32_t keys_of(tw_kind kind) {
    enum {
        MIN = 1 << TW_ATTRIBUTE_MIN,
        MAX = 1 << TW_ATTRIBUTE_MAX,
        STEP = 1 << TW_ATTRIBUTE_STEP,
        BITS = 1 << TW_ATTRIBUTE_BITS,
        DEFAULT = 1 << TW_ATTRIBUTE_DEFAULT
    };
    static const uint32_t allowed_keys[] = {
        [TW_KIND_BOOL] = DEFAULT,
        [TW_KIND_INT] = MIN | MAX | DEFAULT,
        [TW_KIND_UINT] = MIN | MAX | DEFAULT,
        [TW_KIND_ENUM] = DEFAULT,
        [TW_KIND_FLOAT] = MIN | MAX | STEP | BITS | DEFAULT,
        [TW_KIND_ANGLE] = BITS | DEFAULT,
        [TW_KIND_QUAT] = BITS | DEFAULT,
        [TW_KIND_ENTITY] = 0,
        [TW_KIND_STRING] = MAX | DEFAULT,
    };
    return allowed_keys[kind] | 1U << TW_ATTRIBUTE_LIST | 1U << TW_ATTRIBUTE_SLOT;
}

static void begin_values(tw_element *element, tw_field value, uint32_t align, uint32_t axes) {
    element->type = (tw_type){.align = align,
                              .defaults = element->defaults,
                              .fields = element->values,
                              .field_count = axes};
    element->values[0] = value;
    element->allowed_keys = keys_of(value.kind);
}

/* This language's word for a type of C, so that it is the nearest name; otherwise `name`. */
static const char *translated(const char *name) {
    static const char *const words[][2] = {
        {"float", "f32"},    {"double", "f64"}, {"int", "i32"},      {"unsigned", "u32"},
        {"char", "string"},  {"int8_t", "i8"},  {"int16_t", "i16"},  {"int32_t", "i32"},
        {"int64_t", "i64"},  {"uint8_t", "u8"}, {"uint16_t", "u16"}, {"uint32_t", "u32"},
        {"uint64_t", "u64"},
    };
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (tw_same_word(name, words[i][0])) return words[i][1];
    }
    return name;
}

static bool refuse_type(tw_parser *parser) {
    tw_suggestion suggestion = {.typed = translated(tw_lexer_text(parser, parser->token))};
    for (const tw_builtin_type *builtin = tw_builtin_types; builtin->name; builtin++) {
        tw_suggest(&suggestion, builtin->name);
    }
    for (const tw_declaration *other = parser->parsed->declarations; other; other = other->next) {
        if (other->what != TW_DECLARED_TYPE) tw_suggest(&suggestion, other->name.text);
    }
    return tw_lexer_unexpected(
        parser, "'}' or a field's type (a built-in one, or an enum or struct from above)",
        suggestion.hint);
}

bool tw_element_read(tw_parser *parser, tw_member *member, tw_element *out) {
    if (parser->token.kind != TW_LEXER_WORD && parser->token.kind != TW_LEXER_QUOTED) {
        return refuse_type(parser);
    }
    const char *name = tw_lexer_text(parser, parser->token);
    const tw_builtin_type *builtin = find_builtin(name);
    const tw_name_entry *entry = tw_name_find(&parser->names, name);

    if (builtin) {
        member->c_type = builtin->c_type;
        tw_field value = {.kind = builtin->kind, .size = builtin->size};
        begin_values(out, value, builtin->align, builtin->axes);
    } else if (!entry || entry->declaration->what == TW_DECLARED_TYPE) {
        return refuse_type(parser);
    } else if (entry->declaration->what == TW_DECLARED_ENUM) {
        const tw_declaration *names = member->declared = entry->declaration;
        tw_field value = {.kind = TW_KIND_ENUM,
                          .size = names->type.size,
                          .int_span = names->member_count - 1,
                          .names = names->enum_names,
                          .enum_name = names->name.text};
        begin_values(out, value, value.size, 1);
    } else {
        member->declared = entry->declaration;
        out->type = entry->declaration->type;
        out->allowed_keys = 0;
    }
    tw_lexer_take(parser);
    return true;
}

static bool parse_value(tw_parser *parser, const tw_field *field, tw_lexer_token token,
                        void *value) {
    tw_error why;
    if (tw_field_parse(field, tw_lexer_text(parser, token), value, &why) == TW_OK) return true;
    return tw_parser_fail(parser, token.at, "%s", why.message);
}

/* Leaves `*end` as it is if the token is not given. */
static bool read_integer_end(tw_parser *parser, const tw_field *field, tw_lexer_token token,
                             uint64_t *end) {
    uint8_t value[sizeof *end];
    if (!token.size) return true;
    if (!parse_value(parser, field, token, value)) return false;
    *end = tw_integer_load(value, field->size, field->kind == TW_KIND_INT);
    return true;
}

static bool apply_integer_range(tw_parser *parser, const tw_lexer_token *allowed_keys,
                                tw_field *field, void *fallback) {
    tw_field_widen(field);
    uint64_t min = (uint64_t)field->int_min;
    uint64_t max = min + field->int_span;
    if (!read_integer_end(parser, field, allowed_keys[TW_ATTRIBUTE_MIN], &min)) return false;

    field->int_min = (int64_t)min;
    field->int_span = max - min;
    if (!read_integer_end(parser, field, allowed_keys[TW_ATTRIBUTE_MAX], &max)) return false;
    field->int_span = max - min;

    bool holds_zero = 0 - min <= field->int_span;
    bool below_zero = field->kind == TW_KIND_INT && (int64_t)max < 0;
    if (!holds_zero) tw_integer_store(fallback, field->size, below_zero ? max : min);
    return true;
}

static bool read_finite(tw_parser *parser, tw_lexer_token token, size_t size, double *out) {
    const char *text = tw_lexer_text(parser, token);
    if (tw_float_parse(text, out) && isfinite(tw_float_narrow(*out, size))) return true;
    return tw_parser_fail(parser, token.at, "expected a finite number, found '%.40s'", text);
}

static bool read_step(tw_parser *parser, const tw_lexer_token *allowed_keys, tw_field *field) {
    if (allowed_keys[TW_ATTRIBUTE_STEP].size) {
        return read_finite(parser, allowed_keys[TW_ATTRIBUTE_STEP], field->size, &field->step);
    }

    uint32_t bits = 0;
    if (!tw_lexer_count(parser, allowed_keys[TW_ATTRIBUTE_BITS], MIN_FLOAT_BITS, MAX_FLOAT_BITS,
                        &bits)) {
        return false;
    }
    /* Steps count from zero, so ends that fall between them need one point more. */
    uint64_t steps = (UINT64_C(1) << bits) - (field->min == 0 || field->max == 0 ? 1 : 2);
    field->step = (field->max - field->min) / (double)steps;
    return true;
}

static bool apply_float_range(tw_parser *parser, const tw_lexer_token *allowed_keys, size_t at,
                              tw_field *field, void *fallback) {
    tw_lexer_token min = allowed_keys[TW_ATTRIBUTE_MIN];
    tw_lexer_token max = allowed_keys[TW_ATTRIBUTE_MAX];
    tw_lexer_token step = allowed_keys[TW_ATTRIBUTE_STEP];
    tw_lexer_token bits = allowed_keys[TW_ATTRIBUTE_BITS];
    if (!min.size && !max.size && !step.size && !bits.size) return true;
    if (!min.size || !max.size || !step.size == !bits.size) {
        return tw_parser_fail(parser, at,
                              "expected min, max and one of step and bits; or none of them, for "
                              "an exact float");
    }

    if (!read_finite(parser, min, field->size, &field->min) ||
        !read_finite(parser, max, field->size, &field->max) ||
        !read_step(parser, allowed_keys, field)) {
        return false;
    }
    if (field->min >= field->max) return tw_parser_fail(parser, max.at, "expected max above min");

    tw_quantizer grid;
    size_t step_at = step.size ? step.at : bits.at;
    if (field->step <= 0 || field->step > field->max - field->min ||
        !isfinite(tw_float_narrow(field->step, field->size))) {
        return tw_parser_fail(parser, step_at, "expected a step above 0 and within the range");
    }
    if (!tw_quantizer_make(field, &grid)) {
        return tw_parser_fail(parser, step_at,
                              "this is finer than %s; expected a larger step or a smaller range",
                              field->size == sizeof(float) ? "an f32 can hold across the range"
                                                           : "32 bits, or an f64, can hold");
    }

    tw_float_store(fallback, field->size, grid.min > 0 ? grid.min : grid.max < 0 ? grid.max : 0);
    return true;
}

/* Completes the field, and writes the value that it has when no default is given. */
static bool apply_keys(tw_parser *parser, const tw_lexer_token *allowed_keys, size_t at,
                       tw_field *field, void *fallback) {
    tw_lexer_token bits = allowed_keys[TW_ATTRIBUTE_BITS];
    tw_lexer_token max = allowed_keys[TW_ATTRIBUTE_MAX];
    memset(fallback, 0, field->size);

    switch (field->kind) {
    case TW_KIND_BOOL: field->int_span = 1; return true;
    case TW_KIND_INT:
    case TW_KIND_UINT: return apply_integer_range(parser, allowed_keys, field, fallback);
    case TW_KIND_FLOAT: return apply_float_range(parser, allowed_keys, at, field, fallback);
    case TW_KIND_ANGLE:
        field->bits = DEFAULT_ANGLE_BITS;
        return !bits.size ||
               tw_lexer_count(parser, bits, MIN_ANGLE_BITS, MAX_ANGLE_BITS, &field->bits);
    case TW_KIND_QUAT:
        field->bits = DEFAULT_QUAT_BITS;
        memcpy(fallback, &(tw_quat){.w = 1}, sizeof(tw_quat));
        return !bits.size ||
               tw_lexer_count(parser, bits, MIN_QUAT_BITS, MAX_QUAT_BITS, &field->bits);
    case TW_KIND_STRING:
        if (!max.size) {
            return tw_parser_fail(parser, at, "expected the string's most bytes, as in [max = 32]");
        }
        if (!tw_lexer_count(parser, max, 1, TW_STRING_MAX_BYTES, &field->size)) return false;
        memset(fallback, 0, ++field->size);
        return true;
    default: return true;
    }
}

/* By the enum's index, since every element of an array repeats its default in flat text. */
static bool find_enum_default(tw_parser *parser, const tw_declaration *declared,
                              tw_lexer_token token, tw_element *element) {
    const tw_name_index *index = declared->enum_index;
    const tw_name_entry *entry = tw_name_find(index, tw_lexer_text(parser, token));
    if (entry) {
        tw_field_set_bits(element->values, element->defaults, (uint64_t)(entry - index->entries));
    }
    return entry != NULL;
}

static bool apply_defaults(tw_parser *parser, const tw_attributes *attributes,
                           const tw_member *member, tw_element *element) {
    const tw_field *first = &element->values[0];
    bool is_quat = first->kind == TW_KIND_QUAT;
    uint32_t wanted = is_quat ? TW_MAX_AXES : element->type.field_count;
    uint32_t given = attributes->default_count;
    if (given != wanted && (given != 1 || is_quat)) {
        return tw_parser_fail(parser, attributes->values[TW_ATTRIBUTE_DEFAULT].at,
                              "expected %" PRIu32 " value%s, found %" PRIu32, wanted,
                              wanted == 1 ? "" : "s", given);
    }

    if (member->declared &&
        find_enum_default(parser, member->declared, attributes->defaults[0], element)) {
        return true;
    }

    tw_field part = is_quat ? (tw_field){.kind = TW_KIND_FLOAT, .size = sizeof(float)} : *first;
    bool is_float = part.kind == TW_KIND_FLOAT || part.kind == TW_KIND_ANGLE;
    for (uint32_t i = 0; i < wanted; i++, part.offset += part.size) {
        tw_lexer_token token = attributes->defaults[given == 1 ? 0 : i];
        double number = 0;
        if (is_float && !read_finite(parser, token, part.size, &number)) return false;
        if (!parse_value(parser, &part, token, element->defaults)) return false;
    }
    return true;
}

/* Flat text has no lists, only fields that name their count and their place. */
static bool apply_list(tw_parser *parser, const tw_lexer_token *allowed_keys,
                       const tw_member *member, tw_element *element) {
    tw_lexer_token list = allowed_keys[TW_ATTRIBUTE_LIST];
    tw_lexer_token slot = allowed_keys[TW_ATTRIBUTE_SLOT];
    if (!list.size && !slot.size) return true;
    if (!list.size || !slot.size || member->length || element->type.field_count > 1) {
        return tw_parser_fail(parser, member->name.at,
                              "expected list and slot together, on a single value");
    }

    const tw_name_entry *entry = tw_name_find(&parser->body.names, tw_lexer_text(parser, list));
    const tw_field *count = entry && entry->field ? &parser->body.fields[entry->field - 1] : NULL;
    if (!count || count->kind != TW_KIND_UINT || count->int_min != 0 || count->int_span == 0 ||
        count->int_span > TW_TYPE_MAX_FIELDS) {
        return tw_parser_fail(parser, list.at,
                              "expected an earlier unsigned field with a max from 1 to %d",
                              TW_TYPE_MAX_FIELDS);
    }
    element->list = entry->field;
    return tw_lexer_count(parser, slot, 0, (uint32_t)count->int_span - 1, &element->list_slot);
}

bool tw_element_apply(tw_parser *parser, const tw_attributes *attributes, tw_member *member,
                      tw_element *element) {
    element->flags = attributes->flags;
    element->list = element->list_slot = 0;
    member->element_fields = element->type.field_count;
    if (element->type.fields != element->values) return true;

    tw_field *first = &element->values[0];
    if (!apply_keys(parser, attributes->values, member->name.at, first, element->defaults)) {
        return false;
    }
    if (first->kind == TW_KIND_STRING) member->string_size = first->size;

    static const char *const axis_names[] = {"x", "y", "z"};
    uint32_t axes = element->type.field_count;
    element->type.size = axes * first->size;
    for (uint32_t i = 0; i < TW_MIN(axes, TW_COUNT(axis_names)); i++) {
        element->values[i] = *first;
        element->values[i].name = axes == 1 ? "" : axis_names[i];
        element->values[i].offset = i * first->size;
        memmove(element->defaults + element->values[i].offset, element->defaults, first->size);
    }

    if (attributes->default_count && !apply_defaults(parser, attributes, member, element))
        return false;
    return apply_list(parser, attributes->values, member, element);
}
