/* Look-ups in a schema's table of renames. */
#ifndef TW_SCHEMA_RENAMES_H
#define TW_SCHEMA_RENAMES_H

#include <tickwire/schema.h>

/* A type's name, a dot and a field's. */
enum { TW_SCOPE_SIZE = 2 * (TW_NAME_MAX_BYTES + 1) };

/* The renames of one name, the latest first. */
typedef struct tw_rename_history {
    const tw_rename *renames;
    uint32_t count;
} tw_rename_history;

tw_rename_history tw_rename_history_of(const tw_schema *schema, const char *scope,
                                       const char *name);

/* One step of a flat name: "belt" and "[3]", then "item" and "", in "belt[3].item". */
typedef struct tw_segment {
    char name[TW_NAME_MAX_BYTES + 1], index[TW_NAME_MAX_BYTES + 1];
} tw_segment;

/* Returns what follows the segment's dot, or NULL after the last. */
const char *tw_segment_take(const char *path, tw_segment *out);
/* Appends a dot and `name`, as far as they fit in TW_SCOPE_SIZE bytes. */
void tw_scope_enter(char *scope, const char *name);

/* A bit for each of a schema's renames. */
typedef struct tw_rename_set {
    uint8_t bits[TW_SCHEMA_MAX_RENAMES / 8];
} tw_rename_set;

static inline bool tw_rename_set_has(const tw_rename_set *set, uint32_t index) {
    return index < TW_SCHEMA_MAX_RENAMES && set->bits[index / 8] >> index % 8 & 1;
}

/* Those that a file needs, if it leaves out the types and fields with a flag in `without`. */
void tw_renames_to_store(const tw_schema *schema, uint32_t without, tw_rename_set *out);

#endif
