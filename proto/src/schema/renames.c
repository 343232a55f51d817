#include "schema/renames.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

/* The first rename that does not sort before the name. */
static uint32_t place_of(const tw_schema *schema, const char *scope, const char *name) {
    uint32_t low = 0;
    for (uint32_t high = schema->rename_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        int order = strcmp(schema->renames[middle].scope, scope);
        if (order == 0) order = strcmp(schema->renames[middle].name, name);
        if (order < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

tw_rename_history tw_rename_history_of(const tw_schema *schema, const char *scope,
                                       const char *name) {
    tw_rename_history found = {0};
    uint32_t first = place_of(schema, scope, name);
    uint32_t end = TW_MIN(schema->rename_count, first + TW_MAX_FORMER_NAMES + 1);
    for (uint32_t i = first; i < end; i++) {
        const tw_rename *rename = &schema->renames[i];
        if (strcmp(rename->scope, scope) != 0 || strcmp(rename->name, name) != 0) break;
        found = (tw_rename_history){&schema->renames[first], found.count + 1};
    }
    return found;
}

const char *tw_segment_take(const char *path, tw_segment *out) {
    size_t name = strcspn(path, ".[");
    size_t whole = name + strcspn(path + name, ".");
    snprintf(out->name, sizeof out->name, "%.*s", (int)name, path);
    snprintf(out->index, sizeof out->index, "%.*s", (int)(whole - name), path + name);
    return path[whole] ? path + whole + 1 : NULL;
}

void tw_scope_enter(char *scope, const char *name) {
    size_t length = strlen(scope);
    snprintf(scope + length, TW_SCOPE_SIZE - length, ".%s", name);
}

static void put(tw_rename_set *set, size_t index, bool member) {
    if (index >= TW_SCHEMA_MAX_RENAMES) return;
    uint32_t bit = 1U << index % 8;
    set->bits[index / 8] = (uint8_t)((set->bits[index / 8] & ~bit) | (member ? bit : 0));
}

static void add_name(const tw_schema *schema, const char *scope, const char *name,
                     tw_rename_set *set) {
    tw_rename_history history = tw_rename_history_of(schema, scope, name);
    for (uint32_t i = 0; i < history.count; i++) {
        put(set, (size_t)(history.renames - schema->renames) + i, true);
    }
}

static void add_field(const tw_schema *schema, const tw_type *type, const tw_field *field,
                      tw_rename_set *set) {
    char scope[TW_SCOPE_SIZE];
    snprintf(scope, sizeof scope, "%s", type->name);
    for (const char *rest = field->name; rest;) {
        tw_segment segment;
        rest = tw_segment_take(rest, &segment);
        add_name(schema, scope, segment.name, set);
        tw_scope_enter(scope, segment.name);
    }
    if (field->kind != TW_KIND_ENUM) return;

    for (uint32_t i = place_of(schema, field->enum_name, "");
         i < schema->rename_count && !tw_rename_set_has(set, i) &&
         strcmp(schema->renames[i].scope, field->enum_name) == 0;
         i++) {
        put(set, i, true);
    }
}

/* The mark of a reused name stands in for a rename that is left out, and is not needed beside it.
 */
static void drop_needless_marks(const tw_schema *schema, tw_rename_set *set) {
    for (uint32_t i = 0; i < schema->rename_count; i++) {
        const tw_rename *rename = &schema->renames[i];
        if (!tw_rename_set_has(set, i) || strcmp(rename->name, rename->was) == 0) continue;

        tw_rename_history reused = tw_rename_history_of(schema, rename->scope, rename->was);
        const tw_rename *last = reused.count ? &reused.renames[reused.count - 1] : NULL;
        if (last && strcmp(last->name, last->was) == 0) {
            put(set, (size_t)(last - schema->renames), false);
        }
    }
}

void tw_renames_to_store(const tw_schema *schema, uint32_t without, tw_rename_set *out) {
    *out = (tw_rename_set){0};
    for (uint32_t t = 0; schema->rename_count && t < schema->type_count; t++) {
        const tw_type *type = &schema->types[t];
        if (type->flags & without) continue;
        add_name(schema, "", type->name, out);
        for (uint32_t f = 0; f < type->field_count; f++) {
            if (!(type->fields[f].flags & without)) add_field(schema, type, &type->fields[f], out);
        }
    }
    drop_needless_marks(schema, out);
}
