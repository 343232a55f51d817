/* Collections of prefabs. A prefab is a list of components with their values; inheritance copies
 * the base's list. */
#include "prefab.h"

#include "base/memory.h"
#include "base/text.h"
#include "store/map.h"

#include <string.h>

struct tw_prefabs {
    tw_allocator allocator;
    const tw_schema *schema;
    tw_prefab **items;
    uint32_t count, capacity;
    tw_map places; /* 1 + the place, by the hash of the name */
};

static uint64_t hash_name(const char *name) {
    uint64_t hash = 0;
    for (; *name; name++) {
        int letter = *name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name;
        hash = tw_hash_word(hash, (unsigned char)letter);
    }
    return hash;
}

tw_result tw_prefabs_create(const tw_schema *schema, const tw_allocator *allocator,
                            tw_prefabs **out, tw_error *err) {
    *out = NULL;
    if (!schema) return tw_fail(err, TW_ERR_ARGUMENT, "prefabs need a schema");

    *out = tw_alloc(allocator, 1, sizeof **out);
    if (!*out) return tw_no_memory(err);
    if (allocator) (*out)->allocator = *allocator;
    (*out)->schema = schema;
    return TW_OK;
}

static void free_part(const tw_prefabs *prefabs, const tw_prefab_part *part) {
    tw_free(&prefabs->allocator, part->value, 1, tw_schema_type(prefabs->schema, part->id)->size);
}

static void free_prefab(tw_prefab *prefab) {
    const tw_allocator *allocator = &prefab->collection->allocator;
    for (uint32_t i = 0; i < prefab->part_count; i++) {
        free_part(prefab->collection, &prefab->parts[i]);
    }
    tw_free(allocator, prefab->parts, prefab->part_capacity, sizeof *prefab->parts);
    tw_text_free(allocator, prefab->name);
    tw_free(allocator, prefab, 1, sizeof *prefab);
}

void tw_prefabs_destroy(tw_prefabs *prefabs) {
    if (!prefabs) return;

    tw_allocator allocator = prefabs->allocator;
    for (uint32_t i = 0; i < prefabs->count; i++) free_prefab(prefabs->items[i]);
    tw_free(&allocator, prefabs->items, prefabs->capacity, sizeof *prefabs->items);
    tw_map_free(&prefabs->places, &allocator);
    tw_free(&allocator, prefabs, 1, sizeof *prefabs);
}

/* NULL when memory is short. */
static tw_prefab *make_prefab(tw_prefabs *prefabs, const char *name, const tw_prefab *base) {
    tw_prefab *prefab = tw_alloc(&prefabs->allocator, 1, sizeof *prefab);
    if (!prefab) return NULL;
    prefab->collection = prefabs;
    prefab->place = prefabs->count;
    prefab->name = tw_text_copy(&prefabs->allocator, name);

    bool whole = prefab->name != NULL;
    for (uint32_t i = 0; whole && base && i < base->part_count; i++) {
        whole = tw_prefab_set(prefab, base->parts[i].id, base->parts[i].value) == TW_OK;
    }
    if (whole) return prefab;
    free_prefab(prefab);
    return NULL;
}

tw_result tw_prefabs_add(tw_prefabs *prefabs, const char *name, const tw_prefab *base,
                         tw_prefab **out, tw_error *err) {
    *out = NULL;
    if (!name || !*name) return tw_fail(err, TW_ERR_ARGUMENT, "a prefab needs a name");
    if (base && base->collection->schema != prefabs->schema) {
        return tw_fail(err, TW_ERR_ARGUMENT, "the base of prefab '%s' has another schema", name);
    }

    uint64_t hash = hash_name(name);
    if (tw_map_get(&prefabs->places, hash)) {
        return tw_fail(err, TW_ERR_EXISTS, "there is already a prefab named '%s'", name);
    }
    if (tw_map_reserve(&prefabs->places, &prefabs->allocator, prefabs->count + 1) &&
        tw_reserve(&prefabs->allocator, &prefabs->items, &prefabs->capacity, prefabs->count + 1,
                   sizeof *prefabs->items)) {
        *out = make_prefab(prefabs, name, base);
    }
    if (!*out) return tw_no_memory(err);

    prefabs->items[prefabs->count++] = *out;
    tw_map_put(&prefabs->places, hash, prefabs->count);
    return TW_OK;
}

const tw_prefab *tw_prefabs_find(const tw_prefabs *prefabs, const char *name) {
    uint64_t found = name ? tw_map_get(&prefabs->places, hash_name(name)) : 0;
    const tw_prefab *prefab = found ? prefabs->items[found - 1] : NULL;
    return prefab && tw_same_word(prefab->name, name) ? prefab : NULL;
}

const tw_prefab *tw_prefabs_at(const tw_prefabs *prefabs, uint32_t place) {
    return place < prefabs->count ? prefabs->items[place] : NULL;
}

uint32_t tw_prefabs_count(const tw_prefabs *prefabs) {
    return prefabs->count;
}

const tw_schema *tw_prefabs_schema(const tw_prefabs *prefabs) {
    return prefabs->schema;
}

const char *tw_prefab_name(const tw_prefab *prefab) {
    return prefab->name;
}

static tw_prefab_part *find_part(const tw_prefab *prefab, tw_type_id component) {
    for (uint32_t i = 0; prefab && i < prefab->part_count; i++) {
        if (prefab->parts[i].id == component) return &prefab->parts[i];
    }
    return NULL;
}

static tw_prefab_part *add_part(tw_prefab *prefab, tw_type_id component, uint32_t size) {
    const tw_allocator *allocator = &prefab->collection->allocator;
    if (!tw_reserve(allocator, &prefab->parts, &prefab->part_capacity, prefab->part_count + 1,
                    sizeof *prefab->parts)) {
        return NULL;
    }

    void *value = size ? tw_alloc(allocator, 1, size) : NULL;
    if (size && !value) return NULL;
    prefab->parts[prefab->part_count] = (tw_prefab_part){component, value};
    return &prefab->parts[prefab->part_count++];
}

tw_result tw_prefab_set(tw_prefab *prefab, tw_type_id component, const void *value) {
    const tw_type *type = tw_schema_type(prefab->collection->schema, component);
    if (!type || (type->role != TW_ROLE_COMPONENT && type->role != TW_ROLE_TAG)) {
        return TW_ERR_ARGUMENT;
    }

    tw_prefab_part *part = find_part(prefab, component);
    if (!part) part = add_part(prefab, component, type->size);
    if (!part) return TW_ERR_MEMORY;
    if (part->value) memmove(part->value, value ? value : type->defaults, type->size);
    return TW_OK;
}

tw_result tw_prefab_unset(tw_prefab *prefab, tw_type_id component) {
    tw_prefab_part *part = find_part(prefab, component);
    if (!part) return TW_ERR_NOT_FOUND;

    free_part(prefab->collection, part);
    *part = prefab->parts[--prefab->part_count];
    return TW_OK;
}

void *tw_prefab_get(const tw_prefab *prefab, tw_type_id component) {
    const tw_prefab_part *part = find_part(prefab, component);
    return part ? part->value : NULL;
}

bool tw_prefab_has(const tw_prefab *prefab, tw_type_id component) {
    return find_part(prefab, component) != NULL;
}
