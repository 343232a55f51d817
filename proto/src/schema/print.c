/* A schema as flat text, in one canonical form: the enums in the order of their first use, then
 * each type with a line for each flat field. It holds nothing that only the source or the C structs
 * decide: no comments, struct names, offsets or schema name. */
#include "schema/print.h"

#include "proto/field.h"
#include "schema/builtin.h"
#include "schema/renames.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "proto/declarations.h"
#include "proto/migration.h"

#include <tickwire/math.h>

typedef struct printer {
    char *out;
    size_t capacity;
    size_t length; /* counts what did not fit, too */
    bool in_attributes;
} printer;

static printer printer_on(char *out, size_t capacity) {
    if (capacity > 0) out[0] = '\0';
    return (printer){.out = out, .capacity = capacity};
}

static void put_bytes(printer *to, const char *text, size_t size) {
    if (to->length < to->capacity) {
        size_t kept = TW_MIN(size, to->capacity - to->length - 1);
        memcpy(to->out + to->length, text, kept);
        to->out[to->length + kept] = '\0';
    }
    to->length += size;
}

static void put(printer *to, const char *text) {
    put_bytes(to, text, strlen(text));
}

static void put_quoted(printer *to, const char *text) {
    put(to, "\"");
    while (*text) {
        /* One character, as it is safe to show: itself, or \xNN, which the parser reads too. */
        uint32_t code = 0;
        size_t size = tw_utf8_next(text, &code);
        char character[sizeof(uint32_t) + 1] = {0};
        char shown[4 * sizeof character];
        size = TW_MAX(size, 1);
        memcpy(character, text, size);

        if (*text == '"' || *text == '\\') put(to, "\\");
        put(to, tw_printable(character, shown, sizeof shown));
        text += size;
    }
    put(to, "\"");
}

static void put_name(printer *to, const char *name) {
    (tw_is_identifier(name) ? put : put_quoted)(to, name);
}

static void put_attribute(printer *to, const char *text) {
    put(to, to->in_attributes ? ", " : " [");
    put(to, text);
    to->in_attributes = true;
}

static void put_integer(printer *to, const char *label, const tw_field *field, uint64_t value) {
    char text[TW_NUMBER_TEXT_SIZE];
    put_attribute(to, label);
    put_bytes(to, text, tw_field_print_integer(field, value, text));
}

static void put_count(printer *to, const char *label, uint32_t value) {
    put_integer(to, label, &(tw_field){.kind = TW_KIND_UINT}, value);
}

static void put_double(printer *to, const char *label, double value) {
    char text[TW_NUMBER_TEXT_SIZE];
    put_attribute(to, label);
    put_bytes(to, text, tw_float_print(value, false, text));
}

static void put_flags(printer *to, uint32_t flags) {
    for (uint32_t bit = 0; tw_flag_word(bit); bit++) {
        if (flags >> bit & 1) put_attribute(to, tw_flag_word(bit));
    }
}

static void end_attributes(printer *to) {
    if (to->in_attributes) put(to, "]");
    to->in_attributes = false;
}

static const char *type_name(const tw_field *field) {
    for (const tw_builtin_type *builtin = tw_builtin_types; builtin->name; builtin++) {
        bool sized = builtin->size == field->size || field->kind == TW_KIND_STRING;
        if (builtin->kind == field->kind && sized) return builtin->name;
    }
    return field->enum_name;
}

static void put_range(printer *to, const tw_field *field) {
    if (field->kind == TW_KIND_INT || field->kind == TW_KIND_UINT) {
        tw_field whole = *field;
        tw_field_widen(&whole);
        uint64_t max = (uint64_t)field->int_min + field->int_span;
        if (field->int_min != whole.int_min) {
            put_integer(to, "min = ", field, (uint64_t)field->int_min);
        }
        if (max != (uint64_t)whole.int_min + whole.int_span) put_integer(to, "max = ", field, max);
    }
    if (field->step > 0) {
        put_double(to, "min = ", field->min);
        put_double(to, "max = ", field->max);
        put_double(to, "step = ", field->step);
    }
    if (field->bits) put_count(to, "bits = ", field->bits);
    if (field->kind == TW_KIND_STRING) put_count(to, "max = ", field->size - 1);
}

static bool has_plain_default(const tw_type *type, const tw_field *field) {
    static const tw_quat identity = {.w = 1};
    const uint8_t *value = (const uint8_t *)type->defaults + field->offset;
    for (uint32_t i = 0; i < field->size; i++) {
        uint8_t plain = field->kind == TW_KIND_QUAT ? ((const uint8_t *)&identity)[i] : 0;
        if (value[i] != plain) return false;
    }
    return true;
}

static void put_default(printer *to, const tw_type *type, const tw_field *field) {
    char text[TW_STRING_MAX_BYTES + 1];
    tw_field_print(field, type->defaults, text, sizeof text);
    put_attribute(to, "default = ");

    if (field->kind == TW_KIND_STRING) {
        put_quoted(to, text);
    } else if (field->kind == TW_KIND_ENUM) {
        put_name(to, text);
    } else if (field->kind == TW_KIND_QUAT) {
        put(to, "(");
        for (const char *c = text; *c; c++) {
            if (*c == ' ') put(to, ",");
            put_bytes(to, c, 1);
        }
        put(to, ")");
    } else {
        put(to, text);
    }
}

static void put_field(printer *to, const tw_type *type, const tw_field *field) {
    put_name(to, type_name(field));
    put(to, " ");
    put_name(to, field->name);

    put_range(to, field);
    if (field->list) {
        put_attribute(to, "list = ");
        put_name(to, type->fields[field->list - 1].name);
        put_count(to, "slot = ", field->list_slot);
    }
    put_flags(to, field->flags & ~type->flags);
    if (!has_plain_default(type, field)) put_default(to, type, field);
    end_attributes(to);
}

static void put_heading(printer *to, const tw_type *type) {
    put(to, tw_role_word(type->role));
    put(to, " ");
    put_name(to, type->name);
    put_flags(to, type->flags);
    end_attributes(to);
}

static void put_enum(printer *to, const tw_field *field) {
    put(to, "enum ");
    put_name(to, field->enum_name);
    for (uint64_t i = 0; i <= field->int_span; i++) {
        put(to, i == 0 ? " { " : ", ");
        put_name(to, field->names[i]);
    }
    put(to, " }\n");
}

static void put_enums(printer *to, const tw_schema *schema, uint32_t without) {
    const char *const *printed[TW_SCHEMA_MAX_ENUMS];
    size_t count = 0;
    for (uint32_t t = 0; t < schema->type_count; t++) {
        const tw_type *type = &schema->types[t];
        for (uint32_t f = 0; f < type->field_count; f++) {
            const tw_field *field = &type->fields[f];
            if (field->kind != TW_KIND_ENUM || field->flags & without) continue;

            size_t place = 0;
            while (place < count && printed[place] != field->names) place++;
            if (place < count || count == TW_COUNT(printed)) continue;
            printed[count++] = field->names;
            put_enum(to, field);
        }
    }
}

static void put_type(printer *to, const tw_type *type, uint32_t without) {
    put_heading(to, type);
    if (type->role != TW_ROLE_TAG) {
        put(to, " {\n");
        for (uint32_t i = 0; i < type->field_count; i++) {
            if (type->fields[i].flags & without) continue;
            put(to, "    ");
            put_field(to, type, &type->fields[i]);
            put(to, "\n");
        }
        put(to, "}");
    }
    put(to, "\n");
}

static void put_schema(printer *to, const tw_schema *schema, uint32_t without) {
    put_enums(to, schema, without);
    for (uint32_t i = 0; i < schema->type_count; i++) {
        if (!(schema->types[i].flags & without)) put_type(to, &schema->types[i], without);
    }
}

static void put_rename(printer *to, const tw_rename *rename) {
    put(to, "was ");
    put_quoted(to, rename->scope);
    put(to, " ");
    put_name(to, rename->name);
    put(to, " = ");
    put_name(to, rename->was);
    put(to, "\n");
}

size_t tw_schema_print(const tw_schema *schema, uint32_t without, char *out, size_t capacity) {
    printer to = printer_on(out, capacity);
    put_schema(&to, schema, without);
    return to.length;
}

size_t tw_schema_print_stored(const tw_schema *schema, uint32_t without, char *out,
                              size_t capacity) {
    printer to = printer_on(out, capacity);
    put_schema(&to, schema, without);

    tw_rename_set needed;
    tw_renames_to_store(schema, without, &needed);
    for (uint32_t i = 0; i < schema->rename_count; i++) {
        if (tw_rename_set_has(&needed, i)) put_rename(&to, &schema->renames[i]);
    }
    return to.length;
}

size_t tw_print_heading(const tw_type *type, char *out, size_t capacity) {
    printer to = printer_on(out, capacity);
    put_heading(&to, type);
    return to.length;
}

size_t tw_print_field(const tw_type *type, const tw_field *field, char *out, size_t capacity) {
    printer to = printer_on(out, capacity);
    put_field(&to, type, field);
    return to.length;
}
