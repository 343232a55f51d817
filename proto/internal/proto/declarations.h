/* A parsed schema as it was written, before flattening: what tickwire-gen needs to write structs.
 */
#ifndef TW_PROTO_DECLARATIONS_H
#define TW_PROTO_DECLARATIONS_H

#include <tickwire/schema.h>

#include <stdarg.h>

TW_BEGIN_API

typedef struct tw_schema_text {
    const char *text;
    size_t size;
    const char *origin;
} tw_schema_text;

typedef struct tw_name {
    const char *text;
    size_t at; /* in the source */
    bool quoted;
} tw_name;

typedef struct tw_declaration tw_declaration;

typedef struct tw_member {
    tw_name name;
    const tw_declaration *declared; /* an enum or a struct; NULL for a built-in type */
    const char *c_type;             /* of a built-in type */
    uint32_t offset;
    uint32_t string_size;    /* 0 unless it holds strings */
    uint32_t length;         /* of an array or a list, else 0 */
    uint32_t count_size;     /* 0 unless it is a list */
    uint32_t element_fields; /* how many flat fields one element makes */
} tw_member;

typedef enum tw_declared { TW_DECLARED_ENUM, TW_DECLARED_STRUCT, TW_DECLARED_TYPE } tw_declared;

struct tw_declaration {
    const tw_declaration *next;
    tw_declared what;
    tw_name name;
    tw_type type;             /* also of a struct; of an enum, only the size */
    const tw_member *members; /* an enum's have only names */
    uint32_t member_count;
    const char *const *enum_names;
    /* For the parser alone: an enum's names, and the renames that a struct hands to its holders. */
    const struct tw_name_index *enum_index;
    uint32_t first_rename, rename_count;
};

/* Only for a schema that was parsed or loaded. The first, in the order of the source. */
const tw_declaration *tw_schema_declarations(const tw_schema *schema);
/* What its `schema` line says; the text is NULL if it has none. */
tw_name tw_schema_declared_name(const tw_schema *schema);

/* The word that declares a role, and the attribute that sets flag number `bit` (NULL past the
 * last). */
const char *tw_role_word(tw_role role);
const char *tw_flag_word(uint32_t bit);

/* Writes origin:line:column, the message, the line and a caret. Returns TW_ERR_FORMAT. */
tw_result tw_schema_text_fail(const tw_schema_text *source, size_t at, tw_error *err,
                              const char *format, va_list arguments) TW_PRINTF(4, 0);

/* Whether it is a name that needs no quotes: letters, digits and _, with no digit first. */
bool tw_is_identifier(const char *text);

TW_END_API
#endif
