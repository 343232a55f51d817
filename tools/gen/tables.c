/* Writes the source: the descriptors that the parser would build, as constants, and assertions that
 * the compiler lays the structs out as the parser did. The tables' names have no underscore, so
 * they cannot collide with the header's. */
#include "gen.h"

#include "base/number.h"

#include <tickwire/math.h>

#include <inttypes.h>
#include <string.h>

static const char *const KINDS[] = {
    [TW_KIND_BOOL] = "BOOL", [TW_KIND_INT] = "INT",       [TW_KIND_UINT] = "UINT",
    [TW_KIND_ENUM] = "ENUM", [TW_KIND_FLOAT] = "FLOAT",   [TW_KIND_ANGLE] = "ANGLE",
    [TW_KIND_QUAT] = "QUAT", [TW_KIND_ENTITY] = "ENTITY", [TW_KIND_STRING] = "STRING"};

static void put_upper_case(const char *word, tw_buffer *out) {
    for (; *word; word++) tw_put_format(out, "%c", *word == '_' ? '_' : *word - 'a' + 'A');
}

static void put_flags(uint32_t flags, tw_buffer *out) {
    const char *before = ", .flags = ";
    for (uint32_t bit = 0; tw_flag_word(bit); bit++) {
        if (!(flags >> bit & 1)) continue;
        tw_put_format(out, "%sTW_", before);
        put_upper_case(tw_flag_word(bit), out);
        before = " | ";
    }
}

static void put_float(const char *before, double value, bool single, tw_buffer *out) {
    /* A compiler rounds a float's digits once, where the parser goes through a double. */
    char text[TW_NUMBER_TEXT_SIZE];
    double read = 0;
    tw_float_print(value, single, text);
    tw_float_parse(text, &read);
    bool needs_cast = single && read != value;
    tw_put_format(out, "%s%s%s%s", before, needs_cast ? "(float)" : "", text,
                  strpbrk(text, ".e") ? "" : ".0");
}

static void put_signed(int64_t value, tw_buffer *out) {
    if (value == INT64_MIN) {
        tw_put_format(out, "INT64_MIN"); /* its digits alone would overflow */
    } else {
        tw_put_format(out, "%" PRId64, value);
    }
}

/* Octal escapes end after three digits, and an escaped ? cannot start a trigraph. */
static void put_string(const char *text, tw_buffer *out) {
    tw_put_format(out, "\"");
    for (; *text; text++) {
        if (*text < ' ' || *text > '~') {
            tw_put_format(out, "\\%03o", (uint8_t)*text);
        } else {
            tw_put_format(out, "%s%c", strchr("\"\\?", *text) ? "\\" : "", *text);
        }
    }
    tw_put_format(out, "\"");
}

static void put_value(const generator *gen, const tw_field *field, const void *value,
                      tw_buffer *out) {
    char text[TW_STRING_MAX_BYTES + 1];
    tw_field_print(field, value, text, sizeof text);
    int64_t integer = 0;
    double real = 0;

    switch (field->kind) {
    case TW_KIND_BOOL: tw_put_format(out, "%s", text[0] == '1' ? "true" : "false"); break;
    case TW_KIND_INT:
        tw_int_parse(text, &integer);
        put_signed(integer, out);
        break;
    case TW_KIND_ENUM: {
        c_name constant = constant_name(gen, field->enum_name, text);
        tw_put_format(out, "%s", constant.text);
        break;
    }
    case TW_KIND_FLOAT:
    case TW_KIND_ANGLE: {
        bool single = field->size == sizeof(float);
        tw_float_parse(text, &real);
        put_float("", single ? (float)real : real, single, out);
        break;
    }
    case TW_KIND_QUAT: {
        tw_quat q;
        memcpy(&q, (const char *)value + field->offset, sizeof q);
        put_float("{", q.x, true, out);
        put_float(", ", q.y, true, out);
        put_float(", ", q.z, true, out);
        put_float(", ", q.w, true, out);
        tw_put_format(out, "}");
        break;
    }
    case TW_KIND_STRING: put_string(text, out); break;
    default: tw_put_format(out, "%su", text); break;
    }
}

/* A flat name is a C designator, but that a list keeps its elements in `items`. `index` is the
 * field's among those of the declaration. */
static void put_designator(const tw_declaration *declaration, uint32_t index, tw_buffer *out) {
    for (const tw_member *member = declaration->members;; member++) {
        uint32_t counts = member->count_size ? 1 : 0;
        uint32_t fields = counts + member->element_fields * (member->length ? member->length : 1);
        if (index >= fields) {
            index -= fields;
            continue;
        }

        tw_put_format(out, ".%s%s", member->name.text, !counts ? "" : index ? ".items" : ".count");
        if (index < counts) return;
        index -= counts;
        if (member->length) tw_put_format(out, "[%" PRIu32 "]", index / member->element_fields);
        index %= member->element_fields;

        if (member->declared && member->declared->what == TW_DECLARED_STRUCT) {
            put_designator(member->declared, index, out);
        } else if (member->element_fields > 1) {
            tw_put_format(out, ".%c", "xyz"[index]);
        }
        return;
    }
}

static bool is_zero(const uint8_t *bytes, size_t size) {
    while (size > 0 && bytes[size - 1] == 0) size--;
    return size == 0;
}

static void put_defaults(const generator *gen, const tw_declaration *declaration, tw_type_id id,
                         tw_buffer *out) {
    const tw_type *type = &declaration->type;
    c_name name = type->role == TW_ROLE_TAG ? (c_name){"char"} : type_name(gen, declaration);
    tw_put_format(out, "static const %s defaults%" PRIu32, name.text, id);
    if (is_zero(type->defaults, type->size)) {
        tw_put_format(out, " = {0};\n");
        return;
    }

    tw_put_format(out, " = {\n");
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        if (is_zero((const uint8_t *)type->defaults + field->offset, field->size)) continue;
        tw_put_format(out, "    ");
        put_designator(declaration, i, out);
        tw_put_format(out, " = ");
        put_value(gen, field, type->defaults, out);
        tw_put_format(out, ",\n");
    }
    tw_put_format(out, "};\n");
}

static void put_field(const tw_field *field, tw_buffer *out) {
    tw_put_format(out, "    {.name = \"%s\", .kind = TW_KIND_%s, .offset = %" PRIu32, field->name,
                  KINDS[field->kind], field->offset);
    tw_put_format(out, ", .size = %" PRIu32, field->size);
    put_flags(field->flags, out);

    if (field->int_min) {
        tw_put_format(out, ", .int_min = ");
        put_signed(field->int_min, out);
    }
    if (field->int_span) tw_put_format(out, ", .int_span = %" PRIu64 "u", field->int_span);
    if (field->step > 0) {
        put_float(",\n     .min = ", field->min, false, out);
        put_float(", .max = ", field->max, false, out);
        put_float(", .step = ", field->step, false, out);
    }
    if (field->bits) tw_put_format(out, ", .bits = %" PRIu32, field->bits);
    if (field->names) {
        tw_put_format(out, ",\n     .names = namesOf%s, .enum_name = \"%s\"", field->enum_name,
                      field->enum_name);
    }
    if (field->list) {
        tw_put_format(out, ", .list = %" PRIu32 ", .list_slot = %" PRIu32, field->list,
                      field->list_slot);
    }
    tw_put_format(out, "},\n");
}

static void put_fields(const tw_type *type, tw_type_id id, tw_buffer *out) {
    if (type->field_count == 0) return;

    tw_put_format(out, "static const tw_field fields%" PRIu32 "[] = {\n", id);
    for (uint32_t i = 0; i < type->field_count; i++) put_field(&type->fields[i], out);
    tw_put_format(out, "};\n");
}

static bool is_used(const tw_schema *schema, const char *const *names) {
    for (uint32_t t = 0; t < schema->type_count; t++) {
        for (uint32_t f = 0; f < schema->types[t].field_count; f++) {
            if (schema->types[t].fields[f].names == names) return true;
        }
    }
    return false;
}

static void put_enum_names(const generator *gen, const tw_declaration *declaration,
                           tw_buffer *out) {
    if (!is_used(gen->schema, declaration->enum_names)) return;

    tw_put_format(out, "\nstatic const char *const namesOf%s[] = {\n", declaration->name.text);
    for (uint32_t i = 0; i < declaration->member_count; i++) {
        tw_put_format(out, "    \"%s\",\n", declaration->enum_names[i]);
    }
    tw_put_format(out, "};\n");
}

static void put_assertions(const generator *gen, const tw_declaration *declaration,
                           tw_buffer *out) {
    const tw_type *type = &declaration->type;
    c_name name = type_name(gen, declaration);
    tw_put_format(out, "\n/* %s */\n", declaration->name.text);
    if (type->size == 0) return;

    tw_put_format(out, "_Static_assert(sizeof(%s) == %" PRIu32 ", \"struct layout\");\n", name.text,
                  type->size);
    for (uint32_t i = 0; i < declaration->member_count; i++) {
        const tw_member *member = &declaration->members[i];
        tw_put_format(out, "_Static_assert(offsetof(%s, %s) == %" PRIu32 ", \"struct layout\");\n",
                      name.text, member->name.text, member->offset);
    }
}

static void put_type(const tw_type *type, tw_type_id id, tw_buffer *out) {
    tw_put_format(out, "    {.name = \"%s\", .durable_id = 0x%016" PRIx64 "u, .role = TW_ROLE_",
                  type->name, type->durable_id);
    put_upper_case(tw_role_word(type->role), out);
    put_flags(type->flags, out);
    tw_put_format(
        out, ",\n     .size = %" PRIu32 ", .align = %" PRIu32 ", .defaults = &defaults%" PRIu32,
        type->size, type->align, id);
    if (type->field_count) {
        tw_put_format(out, ", .fields = fields%" PRIu32 ", .field_count = %" PRIu32, id,
                      type->field_count);
    }
    tw_put_format(out, "},\n");
}

static void put_renames(const tw_schema *schema, tw_buffer *out) {
    tw_put_format(out, "\nstatic const tw_rename renames[] = {\n");
    for (uint32_t i = 0; i < schema->rename_count; i++) {
        const tw_rename *rename = &schema->renames[i];
        tw_put_format(out, "    {.scope = ");
        put_string(rename->scope, out);
        tw_put_format(out, ", .name = ");
        put_string(rename->name, out);
        tw_put_format(out, ", .was = ");
        put_string(rename->was, out);
        tw_put_format(out, "},\n");
    }
    tw_put_format(out, "};\n");
}

static void put_schema(const generator *gen, tw_buffer *out) {
    uint32_t count = gen->schema->type_count;
    if (count > 0) {
        tw_put_format(out, "\nstatic const tw_type types[] = {\n");
        for (uint32_t i = 0; i < count; i++) put_type(&gen->schema->types[i], i + 1, out);
        tw_put_format(out, "};\n");
    }
    uint32_t renames = gen->schema->rename_count;
    if (renames > 0) put_renames(gen->schema, out);

    tw_put_format(out, "\nconst tw_schema %s_schema = {.name = ", gen->prefix.text);
    put_string(gen->schema->name, out);
    tw_put_format(out, ", .types = %s, .type_count = %" PRIu32, count ? "types" : "NULL", count);
    if (renames > 0) {
        tw_put_format(out, ",\n    .renames = renames, .rename_count = %" PRIu32, renames);
    }
    tw_put_format(out, "};\n");
}

void write_tables(const generator *gen, tw_buffer *out) {
    tw_put_format(out, "#include \"%s.h\"\n", gen->stem);

    tw_type_id id = 0;
    for (const tw_declaration *each = tw_schema_declarations(gen->schema); each;
         each = each->next) {
        (each->what == TW_DECLARED_ENUM ? put_enum_names : put_assertions)(gen, each, out);
        if (each->what != TW_DECLARED_TYPE) continue;
        put_defaults(gen, each, ++id, out);
        put_fields(&each->type, id, out);
    }
    put_schema(gen, out);
}
