/* The types that every schema has. */
#ifndef TW_SCHEMA_BUILTIN_H
#define TW_SCHEMA_BUILTIN_H

#include <tickwire/schema.h>

typedef struct tw_builtin_type {
    const char *name, *c_type;
    tw_kind kind;
    uint32_t size; /* of one field; 0 for a string, whose `max` decides */
    uint32_t align;
    uint32_t axes; /* how many fields it makes */
} tw_builtin_type;

/* Ended by one with no name. Scalars come before the vectors made of them. */
extern const tw_builtin_type tw_builtin_types[];

#endif
