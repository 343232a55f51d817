/* What the stages of the schema parser share.
 *
 * lexer.c cuts the text into tokens, parser.c reads declarations, element.c turns a field's type
 * and attributes into an *element*, and flatten.c lays elements out in the struct being built.
 * Every function that returns bool is false after a failure, and only the first one is reported. */
#ifndef TW_SCHEMA_PARSER_H
#define TW_SCHEMA_PARSER_H

#include "schema/renames.h"

#include "base/bytes.h"
#include "proto/declarations.h"

/* A parsed schema. All that it points to is in its chunks. */
typedef struct tw_parsed {
    tw_schema schema; /* first, so that the two convert */
    tw_allocator allocator;
    struct tw_schema_chunk *chunks;
    const tw_declaration *declarations;
    tw_name name;
} tw_parsed;

/* Zeroed memory that lasts as long as the schema, or NULL. */
void *tw_parsed_alloc(tw_parsed *parsed, size_t size);

typedef enum tw_lexer_token_kind {
    TW_LEXER_END,
    TW_LEXER_WORD,
    TW_LEXER_NUMBER,
    TW_LEXER_QUOTED,
    TW_LEXER_SYMBOL
} tw_lexer_token_kind;

typedef struct tw_lexer_token {
    tw_lexer_token_kind kind;
    size_t at, size;
} tw_lexer_token;

/* Names in a balanced tree, so that no choice of names makes a look-up slow. */
typedef struct tw_name_entry {
    const char *name;
    const tw_declaration *declaration;
    uint32_t field; /* 1 + its index, or 0 if the name is not of a flat field */
    uint32_t left, right, level;
} tw_name_entry;

typedef struct tw_name_index {
    tw_name_entry *entries;
    uint32_t count, capacity; /* the entries are in the order in which they were added */
    uint32_t root;
} tw_name_index;

typedef struct tw_rename_entry {
    tw_rename rename;
    uint32_t order;
    bool in_struct;
} tw_rename_entry;

typedef struct tw_rename_list {
    tw_rename_entry *entries;
    uint32_t count, capacity;
} tw_rename_list;

/* The body of the declaration being read. Its memory is used again for the next. */
typedef struct tw_body {
    tw_member *members;
    uint32_t member_count, member_capacity;
    tw_field *fields;
    uint32_t field_count, field_capacity;
    tw_buffer defaults; /* its size is the struct's so far */
    uint32_t align;
    uint32_t type_flags;    /* every field gets these */
    uint32_t allowed_flags; /* and may have these */
    tw_name_index names, former_names;
} tw_body;

typedef struct tw_parser {
    tw_schema_text source;
    const tw_allocator *allocator;
    tw_parsed *parsed;
    tw_result result;
    tw_error *err;

    tw_lexer_token token; /* the next to be taken */
    char text[TW_STRING_MAX_BYTES + 1];

    tw_name_index names, former_names;
    tw_rename_list renames;
    tw_declaration *last;
    tw_body body;
    uint32_t declared_counts[TW_DECLARED_TYPE + 1];
    size_t total_fields, total_bytes, total_enum_names;
} tw_parser;

bool tw_parser_fail(tw_parser *parser, size_t at, const char *format, ...) TW_PRINTF(3, 4);
/* Passes on whether an allocation succeeded, and fails the parser if not. */
bool tw_parser_allocated(tw_parser *parser, bool succeeded);
/* A copy that lasts as long as the schema, or NULL. */
void *tw_parser_keep(tw_parser *parser, const void *bytes, size_t size);

/* Takes the token and reads the next, which after a failure is the end. */
tw_lexer_token tw_lexer_take(tw_parser *parser);
/* Without quotes and escapes. Valid until the next call. */
const char *tw_lexer_text(tw_parser *parser, tw_lexer_token token);
/* Takes the token if it is this word or symbol. */
bool tw_lexer_accept(tw_parser *parser, const char *spelling);
/* Fails with "expected WHAT, found" the token. `hint` ends the message. */
bool tw_lexer_unexpected(tw_parser *parser, const char *what, const char *hint);
bool tw_lexer_expect(tw_parser *parser, const char *symbol);
bool tw_lexer_take_name(tw_parser *parser, const char *what, tw_name *out);
/* A whole number from `min` to `max`. */
bool tw_lexer_count(tw_parser *parser, tw_lexer_token token, uint32_t min, uint32_t max,
                    uint32_t *out);

const tw_name_entry *tw_name_find(const tw_name_index *index, const char *name);
/* Fails, at `at`, if the name is taken. */
bool tw_name_add(tw_parser *parser, tw_name_index *index, tw_name_entry entry, size_t at);
void tw_name_index_free(const tw_parser *parser, tw_name_index *index);

enum { TW_MAX_AXES = 4 };

typedef enum tw_schema_attribute {
    TW_ATTRIBUTE_MIN,
    TW_ATTRIBUTE_MAX,
    TW_ATTRIBUTE_STEP,
    TW_ATTRIBUTE_BITS,
    TW_ATTRIBUTE_DEFAULT,
    TW_ATTRIBUTE_WAS,
    TW_ATTRIBUTE_LIST,
    TW_ATTRIBUTE_SLOT,
    TW_ATTRIBUTE_COUNT
} tw_schema_attribute;

typedef struct tw_attributes {
    uint32_t flags;
    tw_lexer_token values[TW_ATTRIBUTE_COUNT]; /* of size 0 where not given */
    tw_lexer_token defaults[TW_MAX_AXES];
    uint32_t default_count;
    tw_name was[TW_MAX_FORMER_NAMES];
    uint32_t was_count;
} tw_attributes;

/* Reads what follows a '['. `allowed_keys` has a bit for each tw_schema_attribute that is allowed.
 */
bool tw_attributes_read(tw_parser *parser, uint32_t flags, uint32_t allowed_keys,
                        tw_attributes *out);

/* Reads what follows `was =` among attributes. */
bool tw_was_read(tw_parser *parser, tw_attributes *out);
/* Reads what follows a `was` that stands among the declarations, as in a file's flat text. */
bool tw_was_read_line(tw_parser *parser);
/* Notes the former names of a member of `within`, or of a type if that is NULL. */
bool tw_was_add(tw_parser *parser, const tw_declaration *within, tw_name name,
                const tw_attributes *attributes);
/* Repeats the renames inside a member that is a struct. */
bool tw_was_inherit(tw_parser *parser, const tw_declaration *within, const tw_member *member);
/* At the end of a body, marks each name in it that is also another's former one. A recording holds
 * the mark where that other is server_only, and so cannot be named. */
bool tw_was_mark_reused(tw_parser *parser, const tw_declaration *within);
/* Gives the schema its table. */
void tw_was_finish(tw_parser *parser);

/* A member's type, with its attributes applied: one value, a vector's axes, or a struct. */
typedef struct tw_element {
    tw_type type; /* its fields' names are what follows the member's own: "", "x", "item" */
    uint32_t flags;
    uint32_t allowed_keys;    /* a bit for each tw_schema_attribute that it takes */
    uint32_t list, list_slot; /* as in tw_field, where flat text gives them */
    tw_field values[TW_MAX_AXES];
    uint8_t defaults[TW_STRING_MAX_BYTES + 1];
} tw_element;

/* Reads a member's type. */
bool tw_element_read(tw_parser *parser, tw_member *member, tw_element *out);
bool tw_element_apply(tw_parser *parser, const tw_attributes *attributes, tw_member *member,
                      tw_element *element);
bool tw_is_builtin_type(const char *name);

void tw_body_begin(tw_body *body, uint32_t type_flags, uint32_t allowed_flags);
/* `element` is NULL for an enum's name. */
bool tw_body_add(tw_parser *parser, tw_member member, const tw_element *element);
bool tw_body_finish(tw_parser *parser, tw_declaration *declaration);

#endif
