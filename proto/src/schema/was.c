/* Gathers what `was` says into the schema's table of renames.
 *
 * A struct has no scope of its own in the table: its renames are repeated under each member that
 * holds one. */
#include "schema/parser.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool add(tw_parser *parser, tw_rename rename, bool in_struct, size_t at) {
    tw_rename_list *list = &parser->renames;
    if (list->count == TW_SCHEMA_MAX_RENAMES) {
        return tw_parser_fail(parser, at, "a schema has at most %d former names",
                              TW_SCHEMA_MAX_RENAMES);
    }
    bool grown = tw_reserve(parser->allocator, &list->entries, &list->capacity, list->count + 1,
                            sizeof *list->entries);
    if (!tw_parser_allocated(parser, grown)) return false;
    list->entries[list->count] = (tw_rename_entry){rename, list->count, in_struct};
    list->count++;
    return true;
}

bool tw_was_read(tw_parser *parser, tw_attributes *out) {
    bool several = tw_lexer_accept(parser, "(");
    do {
        if (!tw_lexer_take_name(parser, "a former name", &out->was[out->was_count++])) return false;
    } while (several && out->was_count < TW_MAX_FORMER_NAMES && tw_lexer_accept(parser, ","));
    return !several || tw_lexer_expect(parser, ")");
}

bool tw_was_add(tw_parser *parser, const tw_declaration *within, tw_name name,
                const tw_attributes *attributes) {
    tw_name_index *claimed = within ? &parser->body.former_names : &parser->former_names;
    bool in_struct = within && within->what == TW_DECLARED_STRUCT;
    for (uint32_t i = 0; i < attributes->was_count; i++) {
        tw_name was = attributes->was[i];
        if (within && within->what != TW_DECLARED_ENUM && strpbrk(name.text, ".[")) {
            return tw_parser_fail(parser, was.at, "'was' cannot go on a name with . or [ in it");
        }
        if (strcmp(was.text, name.text) == 0) {
            return tw_parser_fail(parser, was.at, "expected a former name, found the present one");
        }
        if (tw_name_find(claimed, was.text)) {
            return tw_parser_fail(parser, was.at, "'%s' is given as a former name twice", was.text);
        }

        tw_rename rename = {within ? within->name.text : "", name.text, was.text};
        if (!tw_name_add(parser, claimed, (tw_name_entry){.name = was.text}, was.at) ||
            !add(parser, rename, in_struct, was.at)) {
            return false;
        }
    }
    return true;
}

bool tw_was_inherit(tw_parser *parser, const tw_declaration *within, const tw_member *member) {
    const tw_declaration *held = member->declared;
    for (uint32_t i = 0; held && held->what == TW_DECLARED_STRUCT && i < held->rename_count; i++) {
        tw_rename rename = parser->renames.entries[held->first_rename + i].rename;
        char scope[TW_SCOPE_SIZE];
        snprintf(scope, sizeof scope, "%s.%s%s", within->name.text, member->name.text,
                 rename.scope + strlen(held->name.text));
        rename.scope = tw_parser_keep(parser, scope, strlen(scope) + 1);
        if (!rename.scope ||
            !add(parser, rename, within->what == TW_DECLARED_STRUCT, member->name.at)) {
            return false;
        }
    }
    return true;
}

bool tw_was_mark_reused(tw_parser *parser, const tw_declaration *within) {
    const tw_name_index *claimed = within ? &parser->body.former_names : &parser->former_names;
    const tw_name_index *names = within ? &parser->body.names : &parser->names;
    for (uint32_t i = 0; i < claimed->count; i++) {
        const char *name = claimed->entries[i].name;
        tw_rename mark = {within ? within->name.text : "", name, name};
        bool in_struct = within && within->what == TW_DECLARED_STRUCT;
        if (tw_name_find(names, name) && !add(parser, mark, in_struct, parser->token.at)) {
            return false;
        }
    }
    return true;
}

bool tw_was_read_line(tw_parser *parser) {
    if (parser->token.kind != TW_LEXER_QUOTED) {
        return tw_lexer_unexpected(parser, "a scope in quotes",
                                   "; a former name is an attribute, as in [was = \"Old\"]");
    }
    const char *text = tw_lexer_text(parser, parser->token);
    const char *scope = tw_parser_keep(parser, text, strlen(text) + 1);
    tw_lexer_take(parser);

    tw_name name, was;
    return scope && tw_lexer_take_name(parser, "a name", &name) && tw_lexer_expect(parser, "=") &&
           tw_lexer_take_name(parser, "a former name", &was) &&
           add(parser, (tw_rename){scope, name.text, was.text}, false, name.at);
}

static int compare_entries(const void *left, const void *right) {
    const tw_rename_entry *a = left, *b = right;
    int order = strcmp(a->rename.scope, b->rename.scope);
    if (order == 0) order = strcmp(a->rename.name, b->rename.name);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

void tw_was_finish(tw_parser *parser) {
    if (!tw_was_mark_reused(parser, NULL) || parser->renames.count == 0) return;

    tw_rename_list *list = &parser->renames;
    tw_rename *renames = tw_parser_keep(parser, NULL, list->count * sizeof *renames);
    if (!renames) return;
    qsort(list->entries, list->count, sizeof *list->entries, compare_entries);

    tw_schema *schema = &parser->parsed->schema;
    for (uint32_t i = 0; i < list->count; i++) {
        if (!list->entries[i].in_struct) renames[schema->rename_count++] = list->entries[i].rename;
    }
    schema->renames = renames;
}
