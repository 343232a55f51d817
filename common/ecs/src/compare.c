/* Hashing and comparing worlds. Both go field by field, so padding, the bytes after a string's end
 * and the unused slots of a list never count. */
#include "state.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum { QUAT_PARTS = 4, VALUE_TEXT_SIZE = 96 };

static bool in_use(const tw_type *type, const tw_field *field, const void *value) {
    return !field->list || field->list_slot < tw_field_bits(&type->fields[field->list - 1], value);
}

uint64_t tw_hash_field(uint64_t hash, const tw_field *field, const void *value) {
    const unsigned char *at = (const unsigned char *)value + field->offset;
    if (field->kind == TW_KIND_STRING) {
        for (uint32_t i = 0; i < field->size && at[i]; i++) hash = tw_hash_word(hash, at[i]);
        return tw_hash_word(hash, 0);
    }
    if (field->kind == TW_KIND_QUAT) {
        uint32_t parts[QUAT_PARTS];
        memcpy(parts, at, sizeof parts);
        for (uint32_t i = 0; i < QUAT_PARTS; i++) hash = tw_hash_word(hash, parts[i]);
        return hash;
    }
    return tw_hash_word(hash, tw_field_bits(field, value));
}

const tw_field *tw_first_difference(const tw_type *type, const void *a, const void *b) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        const char *in_a = (const char *)a + field->offset;
        const char *in_b = (const char *)b + field->offset;
        if (!in_use(type, field, a) || !in_use(type, field, b)) continue;

        int order = field->kind == TW_KIND_STRING ? strncmp(in_a, in_b, field->size)
                                                  : memcmp(in_a, in_b, field->size);
        if (order != 0) return field;
    }
    return NULL;
}

static uint64_t hash_value(uint64_t hash, const tw_type *type, const void *value) {
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (in_use(type, &type->fields[i], value))
            hash = tw_hash_field(hash, &type->fields[i], value);
    }
    return hash;
}

uint64_t tw_hash_store(const tw_world *world, uint32_t store) {
    const tw_table *table = tw_table_of(world, store);
    uint64_t hash = 0;
    for (uint32_t slot = 0; table->size && slot < table->cell_count; slot++) {
        for (uint64_t rows = table->cells[slot].present; rows;) {
            const unsigned char *value =
                tw_value_at(world, store, (tw_location){slot, tw_pop_row(&rows)});
            for (uint32_t i = 0; i < table->size; i++) hash = tw_hash_word(hash, value[i]);
        }
    }
    return hash;
}

/* What belongs to an entity itself, as numbers. */
typedef struct builtins {
    uint64_t values[5];
} builtins;

static const char *const builtin_names[] = {"owner", "parent", "teleports", "activity", "name"};

static builtins builtins_of(const tw_world *world, tw_entity entity) {
    const char *name = tw_entity_name(world, entity);
    return (builtins){{tw_entity_owner(world, entity), tw_entity_parent(world, entity),
                       tw_entity_teleports(world, entity), tw_entity_is_active(world, entity),
                       name ? tw_hash_text(name) : 0}};
}

uint64_t tw_world_hash(const tw_world *world) {
    uint64_t hash = 0;
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));) {
        builtins own = builtins_of(world, entity);
        hash = tw_hash_word(hash, entity);
        for (size_t i = 0; i < TW_COUNT(own.values); i++) hash = tw_hash_word(hash, own.values[i]);

        tw_location place = tw_location_of(&world->directory, tw_entity_index(entity));
        for (tw_type_id id = 1; id <= tw_schema_type_count(world); id++) {
            const tw_component_store *store = &world->stores[tw_store_of(id)];
            if (!tw_table_has(&store->table, place)) continue;
            hash = tw_hash_word(hash, store->type.durable_id);
            if (!store->type.size) continue;
            hash = hash_value(hash, &store->type, tw_value_at(world, tw_store_of(id), place));
        }
    }
    return hash;
}

static bool differ(tw_error *difference, tw_entity entity, const char *what, const char *how) {
    tw_fail(difference, TW_OK, "entity %" PRIu32 ":%" PRIu32 "%s%s %s", tw_entity_index(entity),
            tw_entity_generation(entity), *what ? ": " : "", what, how);
    return false;
}

static const char *only_in(bool first) {
    return first ? "is only in the first world" : "is only in the second world";
}

static bool components_equal(const tw_world *a, const tw_world *b, tw_entity entity, tw_type_id id,
                             tw_error *difference) {
    const tw_type *type = &a->stores[tw_store_of(id)].type;
    bool in_a = tw_has(a, entity, id);
    if (in_a != tw_has(b, entity, id)) return differ(difference, entity, type->name, only_in(in_a));

    const void *values[] = {tw_value_of(a, tw_store_of(id), entity),
                            tw_value_of(b, tw_store_of(id), entity)};
    const tw_field *field =
        values[0] && values[1] ? tw_first_difference(type, values[0], values[1]) : NULL;
    if (!field) return true;

    char texts[2][VALUE_TEXT_SIZE];
    tw_error what, how;
    tw_field_print(field, values[0], texts[0], sizeof texts[0]);
    tw_field_print(field, values[1], texts[1], sizeof texts[1]);
    snprintf(what.message, sizeof what.message, "%s.%s", type->name, field->name);
    snprintf(how.message, sizeof how.message, "is %s and %s", texts[0], texts[1]);
    return differ(difference, entity, what.message, how.message);
}

static bool entities_equal(const tw_world *a, const tw_world *b, tw_entity entity,
                           tw_error *difference) {
    builtins of_a = builtins_of(a, entity);
    builtins of_b = builtins_of(b, entity);
    for (size_t i = 0; i < TW_COUNT(of_a.values); i++) {
        if (of_a.values[i] != of_b.values[i]) {
            return differ(difference, entity, builtin_names[i], "differs");
        }
    }
    for (tw_type_id id = 1; id <= tw_schema_type_count(a); id++) {
        if (!components_equal(a, b, entity, id, difference)) return false;
    }
    return true;
}

/* Two parsings of one schema are alike. */
static bool types_alike(const tw_world *a, const tw_world *b) {
    if (tw_schema_type_count(a) != tw_schema_type_count(b)) return false;
    for (tw_type_id id = 1; id <= tw_schema_type_count(a); id++) {
        const tw_type *x = &a->stores[tw_store_of(id)].type;
        const tw_type *y = &b->stores[tw_store_of(id)].type;
        if (x->durable_id != y->durable_id || x->size != y->size) return false;
    }
    return true;
}

bool tw_world_equal(const tw_world *a, const tw_world *b, tw_error *difference) {
    if (!types_alike(a, b)) {
        tw_fail(difference, TW_OK, "the worlds have different schemas");
        return false;
    }

    for (tw_entity entity = 0;;) {
        tw_entity in_b = tw_entity_next(b, entity);
        entity = tw_entity_next(a, entity);
        if (entity != in_b) {
            bool first = entity && (!in_b || tw_entity_index(entity) <= tw_entity_index(in_b));
            return differ(difference, first ? entity : in_b, "", only_in(first));
        }
        if (!entity) return true;
        if (!entities_equal(a, b, entity, difference)) return false;
    }
}
