/* A game's data, described. tickwire-gen emits these tables as constants, and tw_schema_parse
 * builds the same ones at run time.
 *
 * A type's fields are flat: nested structs, vectors, arrays and lists are spelled out down to
 * single values with names such as "slots[3].item", "at.x" and "slots.count". So whatever handles
 * any game's data is one loop over `fields`. */
#ifndef TICKWIRE_SCHEMA_H
#define TICKWIRE_SCHEMA_H

#include <tickwire/base.h>

TW_BEGIN_API

/* A type's place in its schema, counted from 1. 0 is none, and ends a list. */
typedef uint32_t tw_type_id;

/* A schema past any of these is refused. Fields are counted flat, those of structs too. */
enum {
    TW_SCHEMA_MAX_TEXT_BYTES = 16 << 20,
    TW_SCHEMA_MAX_TYPES = 1024,
    TW_SCHEMA_MAX_STRUCTS = 256,
    TW_SCHEMA_MAX_ENUMS = 256,
    TW_SCHEMA_MAX_FIELDS = 262144,
    TW_SCHEMA_MAX_BYTES = 1 << 20, /* the sizes of all its structs and types together */
    TW_TYPE_MAX_FIELDS = 69632,    /* an array of 64 KiB, and 4,096 more */
    TW_ENUM_MAX_NAMES = 1024,
    TW_SCHEMA_MAX_ENUM_NAMES = 16384,
    TW_MAX_FORMER_NAMES = 8, /* of one type, field or enum value */
    TW_SCHEMA_MAX_RENAMES = 32768,
    TW_NAME_MAX_BYTES = 127,
    TW_STRING_MAX_BYTES = 4095
};

typedef enum tw_kind {
    TW_KIND_BOOL,   /* bool */
    TW_KIND_INT,    /* a signed integer of `size` bytes */
    TW_KIND_UINT,   /* an unsigned integer of `size` bytes */
    TW_KIND_ENUM,   /* an unsigned integer of `size` bytes, named by `names` */
    TW_KIND_FLOAT,  /* float or double by `size`; exact when `step` is 0 */
    TW_KIND_ANGLE,  /* float, radians */
    TW_KIND_QUAT,   /* tw_quat */
    TW_KIND_ENTITY, /* tw_entity */
    TW_KIND_STRING  /* char[size], ended by a zero */
} tw_kind;

/* Attributes. A field's flags include those of its type. */
enum {
    TW_SERVER_ONLY = 1 << 0,
    TW_OWNER_ONLY = 1 << 1,
    TW_PREDICTED = 1 << 2,
    TW_INTERPOLATED = 1 << 3,
    TW_POSITION = 1 << 4,     /* the 2 or 3 such fields of a component are x, y and z */
    TW_VISIBLE_WITH = 1 << 5, /* a reference: its holder is seen by those who see its target */
    TW_MOMENTARY = 1 << 6,    /* of an input: a press, never repeated for a missing input */
    TW_UNRELIABLE = 1 << 7,   /* of an event: it may be lost */
    TW_FROM_CLIENT = 1 << 8,  /* of an event: clients may send it */
    TW_RELATIVE = 1 << 9,     /* of a position: an offset from the parent's; see transform.h */
    TW_ROTATION = 1 << 10,    /* of an angle or a quaternion: it turns the children's offsets */
    TW_PREDICTED_BY_ALL = 1 << 11, /* not only by its owner; TW_PREDICTED is set with it */
    TW_RELAYED = 1 << 12,    /* of an input: sent on to those who predict its player's entities */
    TW_UNRECORDED = 1 << 13, /* of an event: it is kept out of every recording */
    TW_TEAM_ONLY = 1 << 14   /* sent only to the owner and the players of its team */
};

typedef struct tw_field {
    const char *name;
    tw_kind kind;
    uint32_t flags;
    uint32_t offset, size;
    int64_t int_min;          /* integers and enums: the range, as their own type reads it */
    uint64_t int_span;        /* the largest value less the smallest */
    double min, max, step;    /* ranged floats */
    uint32_t bits;            /* angles, and each part of a quaternion */
    const char *const *names; /* enums: int_span + 1 names */
    const char *enum_name;
    uint32_t list;      /* in a list: 1 + the index of its count among the type's fields */
    uint32_t list_slot; /* and this element's place in it */
    uint64_t reserved[2];
} tw_field;

typedef enum tw_role {
    TW_ROLE_COMPONENT,
    TW_ROLE_TAG,
    TW_ROLE_SINGLETON, /* a component that one entity holds */
    TW_ROLE_INPUT,
    TW_ROLE_EVENT
} tw_role;

typedef struct tw_type {
    const char *name;
    uint64_t durable_id; /* from the name alone, so the same in every version of a schema */
    tw_role role;
    uint32_t flags;
    uint32_t size, align; /* of the C struct; a tag's size is 0 */
    const void *defaults; /* `size` bytes */
    const tw_field *fields;
    uint32_t field_count;
    uint64_t reserved[2];
} tw_type;

/* What a `was` attribute says. A name that is also another's former one has itself as `was`. */
typedef struct tw_rename {
    const char *scope; /* "" for a type; else its enum, or what holds it: "Inventory.belt" */
    const char *name, *was;
} tw_rename;

/* Immutable, so any thread may read it. */
typedef struct tw_schema {
    const char *name;
    const tw_type *types; /* types[id - 1] */
    uint32_t type_count;
    uint32_t rename_count;
    const tw_rename *renames; /* sorted by scope, then name, then from the latest */
    uint64_t reserved[3];
} tw_schema;

/* Parses schema text. `origin` names it in messages; `allocator` may be NULL. A mistake is
 * TW_ERR_FORMAT, with origin:line:column, the line, and what was expected. */
tw_result tw_schema_parse(const char *text, size_t size, const char *origin,
                          const tw_allocator *allocator, tw_schema **out, tw_error *err);
/* As tw_schema_parse, from a file. */
tw_result tw_schema_load(const char *path, const tw_allocator *allocator, tw_schema **out,
                         tw_error *err);
/* Only for a schema that was parsed or loaded. */
void tw_schema_destroy(tw_schema *schema);

/* Prints the schema as flat text that tw_schema_parse reads back, less the types and fields that
 * have any flag in `without`, and less its renames. Like snprintf, returns the length that the
 * whole needs. */
size_t tw_schema_print(const tw_schema *schema, uint32_t without, char *out, size_t capacity);

/* 0 or NULL when there is none of that name or id. */
tw_type_id tw_schema_find(const tw_schema *schema, const char *name);
const tw_type *tw_schema_type(const tw_schema *schema, tw_type_id id);
const tw_field *tw_type_field(const tw_type *type, const char *name);

/* One field of `value`, a struct of the field's type, as text that reads back exactly: a reference
 * as index:generation, a bool as 1 or 0, an enum by name, a quaternion as "x y z w", a string as it
 * is. Returns the length as snprintf does. */
size_t tw_field_print(const tw_field *field, const void *value, char *out, size_t capacity);
/* The reverse. Malformed text or a value out of range is TW_ERR_FORMAT. It also takes true,
 * false, yes, no and an enum's names, in any letter case. */
tw_result tw_field_parse(const tw_field *field, const char *text, void *value, tw_error *err);

TW_END_API
#endif
