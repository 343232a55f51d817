/* Reads a schema's declarations:
 *
 *   schema      = ["schema" name] {declaration | rename}
 *   declaration = "enum" name [attributes] "{" {name [attributes] [","]} "}"
 *               | "struct" name [attributes] "{" {member} "}"
 *               | "tag" name [attributes]
 *               | role name [attributes] "{" {member} "}"
 *   member      = type name ["[" [".."] number "]"] [attributes] ["," | ";"]
 *   rename      = "was" quoted name "=" name */
#include "schema/parser.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"

#include <string.h>

enum {
    PRESENCE_FLAGS =
        TW_SERVER_ONLY | TW_OWNER_ONLY | TW_TEAM_ONLY | TW_PREDICTED | TW_PREDICTED_BY_ALL,
    STATE_FLAGS = PRESENCE_FLAGS | TW_INTERPOLATED | TW_POSITION | TW_RELATIVE,
    STATE_FIELD_FLAGS = STATE_FLAGS | TW_VISIBLE_WITH | TW_ROTATION,
    INPUT_FLAGS = TW_MOMENTARY | TW_RELAYED,
    STRUCT_FIELD_FLAGS = STATE_FIELD_FLAGS | INPUT_FLAGS
};

enum { WAS = 1 << TW_ATTRIBUTE_WAS };

static const struct {
    const char *word;
    uint32_t type_flags, field_flags;
} ROLES[] = {
    [TW_ROLE_COMPONENT] = {"component", STATE_FLAGS, STATE_FIELD_FLAGS},
    [TW_ROLE_TAG] = {"tag", PRESENCE_FLAGS, 0},
    [TW_ROLE_SINGLETON] = {"singleton", STATE_FLAGS, STATE_FIELD_FLAGS},
    [TW_ROLE_INPUT] = {"input", INPUT_FLAGS, INPUT_FLAGS | TW_SERVER_ONLY},
    [TW_ROLE_EVENT] = {"event", TW_SERVER_ONLY | TW_UNRELIABLE | TW_FROM_CLIENT | TW_UNRECORDED,
                       TW_SERVER_ONLY},
};

const char *tw_role_word(tw_role role) {
    return ROLES[role].word;
}

bool tw_parser_fail(tw_parser *parser, size_t at, const char *format, ...) {
    if (parser->result != TW_OK) return false;

    va_list arguments;
    va_start(arguments, format);
    parser->result = tw_schema_text_fail(&parser->source, at, parser->err, format, arguments);
    va_end(arguments);
    return false;
}

bool tw_parser_allocated(tw_parser *parser, bool succeeded) {
    if (!succeeded && parser->result == TW_OK) parser->result = tw_no_memory(parser->err);
    return succeeded;
}

void *tw_parser_keep(tw_parser *parser, const void *bytes, size_t size) {
    void *copy = tw_parsed_alloc(parser->parsed, size);
    if (copy && bytes) memcpy(copy, bytes, size);
    tw_parser_allocated(parser, copy != NULL);
    return copy;
}

/* What follows the '[' of an array or a list. */
static bool read_length(tw_parser *parser, bool is_list, tw_member *member) {
    if (!tw_lexer_count(parser, parser->token, 1, TW_TYPE_MAX_FIELDS, &member->length)) {
        return false;
    }
    if (is_list)
        member->count_size = member->length <= UINT8_MAX ? 1 : member->length <= UINT16_MAX ? 2 : 4;
    tw_lexer_take(parser);
    return tw_lexer_expect(parser, "]");
}

static bool read_member(tw_parser *parser, const tw_declaration *within) {
    tw_member member = {0};
    tw_element element;
    if (!tw_element_read(parser, &member, &element)) return false;
    if (!tw_lexer_take_name(parser, "the field's name", &member.name)) return false;

    bool bracket = tw_lexer_accept(parser, "[");
    bool is_list = bracket && tw_lexer_accept(parser, "..");
    if (is_list || (bracket && parser->token.kind == TW_LEXER_NUMBER)) {
        if (!read_length(parser, is_list, &member)) return false;
        bracket = tw_lexer_accept(parser, "[");
    }

    tw_attributes attributes = {0};
    uint32_t flags = parser->body.allowed_flags;
    if (bracket && !tw_attributes_read(parser, flags, element.allowed_keys | WAS, &attributes))
        return false;
    return tw_element_apply(parser, &attributes, &member, &element) &&
           tw_body_add(parser, member, &element) &&
           tw_was_add(parser, within, member.name, &attributes) &&
           tw_was_inherit(parser, within, &member);
}

static bool read_only_was(tw_parser *parser, tw_attributes *out) {
    return !tw_lexer_accept(parser, "[") || tw_attributes_read(parser, 0, WAS, out);
}

static bool read_enum_name(tw_parser *parser, const tw_declaration *within) {
    tw_member member = {0};
    if (!tw_lexer_take_name(parser, "a name or '}'", &member.name)) return false;
    if (parser->body.member_count == TW_ENUM_MAX_NAMES ||
        ++parser->total_enum_names > TW_SCHEMA_MAX_ENUM_NAMES) {
        return tw_parser_fail(parser, member.name.at,
                              "an enum has at most %d names, and a schema's enums %d together",
                              TW_ENUM_MAX_NAMES, TW_SCHEMA_MAX_ENUM_NAMES);
    }
    tw_attributes attributes = {0};
    return read_only_was(parser, &attributes) && tw_body_add(parser, member, NULL) &&
           tw_was_add(parser, within, member.name, &attributes);
}

static bool read_body(tw_parser *parser, tw_declaration *declaration) {
    bool is_enum = declaration->what == TW_DECLARED_ENUM;
    declaration->first_rename = parser->renames.count;
    if (!tw_lexer_expect(parser, "{")) return false;
    while (!tw_lexer_accept(parser, "}")) {
        if (!(is_enum ? read_enum_name : read_member)(parser, declaration)) return false;
        if (!tw_lexer_accept(parser, ",")) tw_lexer_accept(parser, ";");
    }
    if (!tw_was_mark_reused(parser, declaration)) return false;
    declaration->rename_count = parser->renames.count - declaration->first_rename;
    return true;
}

/* The 64-bit FNV-1a hash. Stored data depends on it, so it never changes. */
static uint64_t durable_id(const char *name) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *name; name++) hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001B3);
    return hash;
}

static bool read_type(tw_parser *parser, tw_declaration *declaration) {
    tw_type *type = &declaration->type;
    tw_attributes attributes = {0};
    if (tw_lexer_accept(parser, "[") &&
        !tw_attributes_read(parser, ROLES[type->role].type_flags, WAS, &attributes)) {
        return false;
    }
    if (attributes.flags & TW_SERVER_ONLY && attributes.flags & TW_FROM_CLIENT) {
        return tw_parser_fail(parser, declaration->name.at,
                              "an event cannot be both server_only and from_client");
    }

    if (!tw_was_add(parser, NULL, declaration->name, &attributes)) return false;

    type->name = declaration->name.text;
    type->durable_id = durable_id(type->name);
    type->flags = attributes.flags;
    tw_body_begin(&parser->body, type->flags, ROLES[type->role].field_flags);
    if (type->role != TW_ROLE_TAG && !read_body(parser, declaration)) return false;
    return tw_body_finish(parser, declaration);
}

static bool read_enum_or_struct(tw_parser *parser, tw_declaration *declaration) {
    bool is_enum = declaration->what == TW_DECLARED_ENUM;
    tw_body_begin(&parser->body, 0, STRUCT_FIELD_FLAGS);
    /* Nothing is stored under the name of an enum or a struct, so a former one changes nothing. */
    tw_attributes attributes = {0};
    if (!read_only_was(parser, &attributes) || !read_body(parser, declaration)) return false;
    if (!tw_body_finish(parser, declaration)) return false;

    uint32_t count = declaration->member_count;
    if (count == 0) {
        return tw_parser_fail(parser, declaration->name.at, "expected at least one %s in '%s'",
                              is_enum ? "name" : "field", declaration->name.text);
    }
    if (!is_enum) return true;

    const char **names = tw_parser_keep(parser, NULL, count * sizeof *names);
    if (!names) return false;
    for (uint32_t i = 0; i < count; i++) names[i] = declaration->members[i].name.text;
    declaration->enum_names = names;
    declaration->type.size = count - 1 <= UINT8_MAX ? 1 : 2;

    tw_name_index index = parser->body.names;
    index.entries = tw_parser_keep(parser, index.entries, count * sizeof *index.entries);
    declaration->enum_index = tw_parser_keep(parser, &index, sizeof index);
    return parser->result == TW_OK;
}

static bool read_keyword(tw_parser *parser, tw_declaration *declaration) {
    declaration->what = TW_DECLARED_ENUM;
    if (tw_lexer_accept(parser, "enum")) return true;
    declaration->what = TW_DECLARED_STRUCT;
    if (tw_lexer_accept(parser, "struct")) return true;
    declaration->what = TW_DECLARED_TYPE;
    for (size_t role = 0; role < TW_COUNT(ROLES); role++) {
        declaration->type.role = (tw_role)role;
        if (tw_lexer_accept(parser, ROLES[role].word)) return true;
    }

    tw_suggestion suggestion = {.typed = tw_lexer_text(parser, parser->token)};
    tw_suggest(&suggestion, "enum");
    tw_suggest(&suggestion, "struct");
    for (size_t role = 0; role < TW_COUNT(ROLES); role++) tw_suggest(&suggestion, ROLES[role].word);
    return tw_lexer_unexpected(parser, "component, tag, singleton, input, event, enum or struct",
                               suggestion.hint);
}

static bool read_declaration(tw_parser *parser) {
    static const struct {
        uint32_t most;
        const char *plural;
    } limits[] = {[TW_DECLARED_ENUM] = {TW_SCHEMA_MAX_ENUMS, "enums"},
                  [TW_DECLARED_STRUCT] = {TW_SCHEMA_MAX_STRUCTS, "structs"},
                  [TW_DECLARED_TYPE] = {TW_SCHEMA_MAX_TYPES, "types"}};

    if (tw_lexer_accept(parser, "was")) return tw_was_read_line(parser);

    tw_declaration *declaration = tw_parser_keep(parser, NULL, sizeof *declaration);
    if (!declaration || !read_keyword(parser, declaration)) return false;
    if (!tw_lexer_take_name(parser, "a name", &declaration->name)) return false;

    tw_name name = declaration->name;
    tw_declared what = declaration->what;
    if (++parser->declared_counts[what] > limits[what].most) {
        return tw_parser_fail(parser, name.at, "a schema has at most %u %s",
                              (unsigned)limits[what].most, limits[what].plural);
    }
    if (what != TW_DECLARED_TYPE && tw_is_builtin_type(name.text)) {
        return tw_parser_fail(parser, name.at, "'%s' is a built-in type", name.text);
    }
    if (!(what == TW_DECLARED_TYPE ? read_type : read_enum_or_struct)(parser, declaration)) {
        return false;
    }

    /* Named only now, so that a struct cannot hold itself. */
    *(parser->last ? &parser->last->next : &parser->parsed->declarations) = declaration;
    parser->last = declaration;
    return tw_name_add(parser, &parser->names,
                       (tw_name_entry){.name = name.text, .declaration = declaration}, name.at);
}

/* The file's name, less its folders and its extension. */
static const char *name_from_origin(tw_parser *parser) {
    const char *start = parser->source.origin;
    for (const char *c = start; *c; c++) {
        if (*c == '/' || *c == '\\') start = c + 1;
    }
    const char *dot = strrchr(start, '.');
    size_t length = dot ? (size_t)(dot - start) : strlen(start);

    char *name = tw_parser_keep(parser, start, length + 1);
    if (name) name[length] = '\0';
    return name;
}

static void read_schema(tw_parser *parser) {
    tw_parsed *parsed = parser->parsed;
    tw_lexer_take(parser);
    if (tw_lexer_accept(parser, "schema")) {
        tw_lexer_take_name(parser, "the schema's name", &parsed->name);
    }
    while (parser->token.kind != TW_LEXER_END && read_declaration(parser)) {
        tw_lexer_accept(parser, ";");
    }
    if (parser->result != TW_OK) return;

    size_t count = parser->declared_counts[TW_DECLARED_TYPE];
    tw_type *types = tw_parser_keep(parser, NULL, count * sizeof *types);
    if (!types) return;
    for (const tw_declaration *each = parsed->declarations; each; each = each->next) {
        if (each->what == TW_DECLARED_TYPE) types[parsed->schema.type_count++] = each->type;
    }
    parsed->schema.types = types;
    parsed->schema.name = parsed->name.text ? parsed->name.text : name_from_origin(parser);
    tw_was_finish(parser);
}

static void free_scratch(tw_parser *parser) {
    const tw_allocator *allocator = parser->allocator;
    tw_body *body = &parser->body;
    tw_name_index_free(parser, &parser->names);
    tw_name_index_free(parser, &parser->former_names);
    tw_name_index_free(parser, &body->names);
    tw_name_index_free(parser, &body->former_names);
    tw_free(allocator, parser->renames.entries, parser->renames.capacity, sizeof(tw_rename_entry));
    tw_free(allocator, body->members, body->member_capacity, sizeof *body->members);
    tw_free(allocator, body->fields, body->field_capacity, sizeof *body->fields);
    tw_buffer_free(&body->defaults);
}

tw_result tw_schema_parse(const char *text, size_t size, const char *origin,
                          const tw_allocator *allocator, tw_schema **out, tw_error *err) {
    *out = NULL;
    if (!origin) origin = "schema";
    if (size > TW_SCHEMA_MAX_TEXT_BYTES) {
        return tw_fail(err, TW_ERR_LIMIT, "%s: a schema is at most %d bytes, and this is %zu",
                       origin, TW_SCHEMA_MAX_TEXT_BYTES, size);
    }

    tw_parsed *parsed = tw_alloc(allocator, 1, sizeof *parsed);
    if (!parsed) return tw_no_memory(err);
    if (allocator) parsed->allocator = *allocator;

    tw_parser parser = {.source = {size ? text : "", size, origin},
                        .allocator = allocator,
                        .parsed = parsed,
                        .err = err,
                        .body.defaults.allocator = allocator};
    read_schema(&parser);
    free_scratch(&parser);

    if (parser.result == TW_OK) {
        *out = &parsed->schema;
    } else {
        tw_schema_destroy(&parsed->schema);
    }
    return parser.result;
}

tw_result tw_schema_load(const char *path, const tw_allocator *allocator, tw_schema **out,
                         tw_error *err) {
    *out = NULL;
    tw_buffer text = {.allocator = allocator};
    tw_result result = tw_file_read(path, TW_SCHEMA_MAX_TEXT_BYTES, &text, err);
    if (result == TW_OK) {
        result = tw_schema_parse((const char *)text.data, text.size, path, allocator, out, err);
    }
    tw_buffer_free(&text);
    return result;
}
