/* Writes the header: type ids, enums, structs and their inline accessors. */
#include "gen.h"

#include <inttypes.h>

enum {
    COMPONENT = 1 << TW_ROLE_COMPONENT,
    TAG = 1 << TW_ROLE_TAG,
    SINGLETON = 1 << TW_ROLE_SINGLETON,
    INPUT = 1 << TW_ROLE_INPUT,
    EVENT = 1 << TW_ROLE_EVENT
};

const accessor accessors[] = {
    {COMPONENT | SINGLETON | INPUT | EVENT, "$ ", "_default", "void",
     "*(const $ *)%.types[@ - 1].defaults"},
    {COMPONENT, "$ *", "_get", "const tw_world *world, tw_entity entity",
     "($ *)tw_get(world, entity, @)"},
    {COMPONENT | TAG, "bool ", "_has", "const tw_world *world, tw_entity entity",
     "tw_has(world, entity, @)"},
    {COMPONENT, "tw_result ", "_set", "tw_world *world, tw_entity entity, $ value",
     "tw_set(world, entity, @, &value)"},
    {TAG, "tw_result ", "_set", "tw_world *world, tw_entity entity",
     "tw_set(world, entity, @, NULL)"},
    {COMPONENT | TAG, "tw_result ", "_unset", "tw_world *world, tw_entity entity",
     "tw_unset(world, entity, @)"},
    {COMPONENT, "$ *", "_of", "const tw_query *query", "($ *)tw_query_get(query, @)"},
    {SINGLETON, "$ *", "_get", "const tw_world *world", "($ *)tw_singleton(world, @)"},
    {SINGLETON, "tw_result ", "_set", "tw_world *world, $ value",
     "tw_singleton_set(world, @, &value)"},
    {INPUT, "const $ *", "_of", "const tw_world *world, tw_player player",
     "(const $ *)tw_player_input(world, player, @)"},
    {EVENT, "tw_result ", "_emit", "tw_world *world, $ value, tw_audience to",
     "tw_event_emit(world, @, &value, to)"},
    {EVENT, "const $ *", "_from", "const tw_event *event",
     "event && event->type == @ ? (const $ *)event->value : NULL"},
    {0},
};

static void put_template(const generator *gen, const tw_declaration *declaration, const char *text,
                         tw_buffer *out) {
    c_name type = type_name(gen, declaration);
    c_name id = constant_name(gen, declaration->name.text, NULL);
    for (; *text; text++) {
        switch (*text) {
        case '$': tw_put_format(out, "%s", type.text); break;
        case '@': tw_put_format(out, "%s", id.text); break;
        case '%': tw_put_format(out, "%s_schema", gen->prefix.text); break;
        default: tw_put_bytes(out, text, 1); break;
        }
    }
}

static void put_accessors(const generator *gen, const tw_declaration *declaration, tw_buffer *out) {
    for (const accessor *each = accessors; each->roles; each++) {
        if (!(each->roles >> declaration->type.role & 1)) continue;

        const char *pieces[] = {
            "\nstatic inline ", each->result,       "$",        each->suffix, "(",
            each->parameters,   ") {\n    return ", each->body, ";\n}\n",     NULL};
        for (const char **piece = pieces; *piece; piece++) {
            put_template(gen, declaration, *piece, out);
        }
    }
}

static void put_enum(const generator *gen, const tw_declaration *declaration, tw_buffer *out) {
    c_name type = type_name(gen, declaration);
    tw_put_format(out, "typedef uint%" PRIu32 "_t %s;\nenum {\n", 8 * declaration->type.size,
                  type.text);
    for (uint32_t i = 0; i < declaration->member_count; i++) {
        c_name constant = constant_name(gen, declaration->name.text, declaration->enum_names[i]);
        tw_put_format(out, "    %s,\n", constant.text);
    }
    tw_put_format(out, "};\n");
}

static void put_member(const generator *gen, const tw_member *member, tw_buffer *out) {
    c_name declared = member->declared ? type_name(gen, member->declared) : (c_name){""};
    const char *type = member->declared ? declared.text : member->c_type;

    if (member->count_size) {
        tw_put_format(out, "    struct {\n        uint%" PRIu32 "_t count;\n        %s items",
                      8 * member->count_size, type);
    } else {
        tw_put_format(out, "    %s %s", type, member->name.text);
    }
    if (member->length) tw_put_format(out, "[%" PRIu32 "]", member->length);
    if (member->string_size) tw_put_format(out, "[%" PRIu32 "]", member->string_size);
    if (member->count_size) tw_put_format(out, ";\n    } %s", member->name.text);
    tw_put_format(out, ";\n");
}

static void put_struct(const generator *gen, const tw_declaration *declaration, tw_buffer *out) {
    put_template(gen, declaration, "typedef struct $ {\n", out);
    for (uint32_t i = 0; i < declaration->member_count; i++) {
        put_member(gen, &declaration->members[i], out);
    }
    if (declaration->member_count == 0) {
        tw_put_format(out, "    char unused; /* C has no empty struct */\n");
    }
    put_template(gen, declaration, "} $;\n", out);
}

static void put_declaration(const generator *gen, const tw_declaration *declaration,
                            tw_buffer *out) {
    if (declaration->what == TW_DECLARED_TYPE) {
        tw_role role = declaration->type.role;
        tw_put_format(out, "\n/* %s %s */\n", tw_role_word(role), declaration->name.text);
        if (role != TW_ROLE_TAG) put_struct(gen, declaration, out);
        put_accessors(gen, declaration, out);
    } else {
        tw_put_format(out, "\n");
        (declaration->what == TW_DECLARED_ENUM ? put_enum : put_struct)(gen, declaration, out);
    }
}

static void put_type_ids(const generator *gen, tw_buffer *out) {
    if (gen->schema->type_count == 0) return;

    tw_put_format(out, "\n/* Each is a tw_type_id. */\nenum {\n");
    for (tw_type_id id = 1; id <= gen->schema->type_count; id++) {
        c_name constant = constant_name(gen, tw_schema_type(gen->schema, id)->name, NULL);
        tw_put_format(out, "    %s = %" PRIu32 ",\n", constant.text, id);
    }
    tw_put_format(out, "};\n");
}

void write_header(const generator *gen, tw_buffer *out) {
    c_name guard = constant_name(gen, "schema", "h");
    tw_put_format(out,
                  "#ifndef %s\n#define %s\n\n"
                  "#include <tickwire/ecs.h>\n#include <tickwire/math.h>\n\n"
                  "TW_BEGIN_API\n\nextern const tw_schema %s_schema;\n",
                  guard.text, guard.text, gen->prefix.text);
    put_type_ids(gen, out);
    for (const tw_declaration *each = tw_schema_declarations(gen->schema); each;
         each = each->next) {
        put_declaration(gen, each, out);
    }
    tw_put_format(out, "\nTW_END_API\n#endif\n");
}
