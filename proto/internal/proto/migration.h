/* Schema migration: converts stored values to another version of their schema, by the names and
 * former names of types, fields and enum values. docs/schema.md says what each change does. */
#ifndef TW_PROTO_MIGRATION_H
#define TW_PROTO_MIGRATION_H

#include <tickwire/schema.h>

TW_BEGIN_API

/* As tw_schema_print, followed by the renames. A file needs those for a migration to tell whether
 * it was written before or after each. */
size_t tw_schema_print_stored(const tw_schema *schema, uint32_t without, char *out,
                              size_t capacity);

typedef struct tw_migration tw_migration;

typedef struct tw_migration_desc {
    const tw_schema *from, *to; /* borrowed */
    uint32_t without;           /* types and fields of `to` with such a flag count as missing */
    /* Report at once all that could be lost, for values that are within their ranges. Otherwise a
     * type or a field is reported when the first of its values is lost. */
    bool report_ahead;
    tw_logger logger;              /* without one, losses go to standard error */
    const tw_allocator *allocator; /* borrowed */
} tw_migration_desc;

tw_result tw_migration_create(const tw_migration_desc *desc, tw_migration **out, tw_error *err);
void tw_migration_destroy(tw_migration *migration);

/* How many types and fields have been reported. */
uint32_t tw_migration_losses(const tw_migration *migration);
/* Whether anything is taken from under a former name. */
bool tw_migration_renames(const tw_migration *migration);
/* What a type of `from` has become, or 0. */
tw_type_id tw_migration_target(const tw_migration *migration, tw_type_id type);
/* Writes the fields that a type of `from` shares with its target, and leaves the others. `to` is
 * NULL if there is no target, or it is a tag. Stored strings must be ended. */
void tw_migration_value(tw_migration *migration, tw_type_id type, const void *from, void *to);

TW_END_API
#endif
