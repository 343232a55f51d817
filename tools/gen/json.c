/* Describes the header's types as JSON, for generators of bindings. Every name has passed
 * choose_names, so none needs escaping. */
#include "gen.h"

#include <inttypes.h>

static const char *separator(uint32_t index) {
    return index ? "," : "";
}

static void put_flags(uint32_t flags, tw_buffer *out) {
    tw_put_format(out, "\"flags\": [");
    for (uint32_t bit = 0, count = 0; tw_flag_word(bit); bit++)
        if (flags >> bit & 1)
            tw_put_format(out, "%s\"%s\"", count++ ? ", " : "", tw_flag_word(bit));
    tw_put_format(out, "]");
}

static void put_values(const tw_declaration *declaration, tw_buffer *out) {
    tw_put_format(out, ", \"values\": [");
    for (uint32_t i = 0; i < declaration->member_count; i++)
        tw_put_format(out, "%s\"%s\"", i ? ", " : "", declaration->enum_names[i]);
    tw_put_format(out, "]");
}

static void put_member(const generator *gen, const tw_member *member, tw_buffer *out) {
    c_name declared = member->declared ? type_name(gen, member->declared) : (c_name){""};
    tw_put_format(out, "{\"name\": \"%s\", \"c_type\": \"%s\", \"offset\": %" PRIu32,
                  member->name.text, member->declared ? declared.text : member->c_type,
                  member->offset);
    if (member->string_size) tw_put_format(out, ", \"string_size\": %" PRIu32, member->string_size);
    if (member->length) tw_put_format(out, ", \"length\": %" PRIu32, member->length);
    if (member->count_size)
        tw_put_format(out, ", \"count_type\": \"uint%" PRIu32 "_t\"", 8 * member->count_size);
    tw_put_format(out, "}");
}

static void put_struct(const generator *gen, const tw_declaration *declaration, tw_buffer *out) {
    const tw_type *type = &declaration->type;
    tw_put_format(out, ", \"align\": %" PRIu32 ",\n     \"defaults\": \"", type->align);
    for (uint32_t i = 0; i < type->size; i++)
        tw_put_format(out, "%02x", ((const uint8_t *)type->defaults)[i]);

    tw_put_format(out, "\",\n     \"members\": [");
    for (uint32_t i = 0; i < declaration->member_count; i++) {
        tw_put_format(out, "%s\n       ", separator(i));
        put_member(gen, &declaration->members[i], out);
    }
    tw_put_format(out, "]");
}

static void put_declaration(const generator *gen, const tw_declaration *declaration,
                            tw_buffer *out) {
    const char *name = declaration->name.text;
    const char *kind = declaration->what == TW_DECLARED_ENUM ? "enum"
                       : declaration->what == TW_DECLARED_STRUCT
                           ? "struct"
                           : tw_role_word(declaration->type.role);
    c_name c_type = type_name(gen, declaration);
    tw_put_format(out, "{\"kind\": \"%s\", \"name\": \"%s\", \"c_type\": \"%s\", ", kind, name,
                  c_type.text);
    if (declaration->what == TW_DECLARED_TYPE) {
        tw_put_format(out, "\"id\": %" PRIu32 ", ", tw_schema_find(gen->schema, name));
        put_flags(declaration->type.flags, out);
        tw_put_format(out, ", ");
    }
    tw_put_format(out, "\"size\": %" PRIu32, declaration->type.size);

    if (declaration->what == TW_DECLARED_ENUM)
        put_values(declaration, out);
    else
        put_struct(gen, declaration, out);
    tw_put_format(out, "}");
}

void write_json(const generator *gen, tw_buffer *out) {
    tw_put_format(out, "{\n  \"prefix\": \"%s\",\n  \"declarations\": [", gen->prefix.text);
    uint32_t count = 0;
    for (const tw_declaration *each = tw_schema_declarations(gen->schema); each;
         each = each->next) {
        tw_put_format(out, "%s\n    ", separator(count++));
        put_declaration(gen, each, out);
    }
    tw_put_format(out, "]\n}\n");
}
