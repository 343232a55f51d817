/* Prefabs: named sets of component values to make entities from.
 *
 * Entities of one prefab get neighbouring indices, so queries pass over them, or skip them, a block
 * at a time. A collection serves any world of its schema, from any thread once it is filled. */
#ifndef TICKWIRE_PREFAB_H
#define TICKWIRE_PREFAB_H

#include <tickwire/world.h>

TW_BEGIN_API

typedef struct tw_prefabs tw_prefabs;
typedef struct tw_prefab tw_prefab;

/* The schema must outlive it. `allocator` may be NULL. */
tw_result tw_prefabs_create(const tw_schema *schema, const tw_allocator *allocator,
                            tw_prefabs **out, tw_error *err);
void tw_prefabs_destroy(tw_prefabs *prefabs);
const tw_schema *tw_prefabs_schema(const tw_prefabs *prefabs);

/* Adds a prefab, which the collection owns. It starts with what `base`, if not NULL, has now.
 * TW_ERR_EXISTS when the name is taken. Names match whatever the case of their letters. */
tw_result tw_prefabs_add(tw_prefabs *prefabs, const char *name, const tw_prefab *base,
                         tw_prefab **out, tw_error *err);
/* NULL when there is none. Places count from 0, in the order of addition. */
const tw_prefab *tw_prefabs_find(const tw_prefabs *prefabs, const char *name);
const tw_prefab *tw_prefabs_at(const tw_prefabs *prefabs, uint32_t place);
uint32_t tw_prefabs_count(const tw_prefabs *prefabs);

const char *tw_prefab_name(const tw_prefab *prefab);
/* As for an entity, with the schema's components and tags. */
tw_result tw_prefab_set(tw_prefab *prefab, tw_type_id component, const void *value);
tw_result tw_prefab_unset(tw_prefab *prefab, tw_type_id component);
void *tw_prefab_get(const tw_prefab *prefab, tw_type_id component);
bool tw_prefab_has(const tw_prefab *prefab, tw_type_id component);

/* A new entity; 0 when the world is full, memory is short, or `prefab` is NULL or of another
 * schema. */
tw_entity tw_spawn(tw_world *world, const tw_prefab *prefab);
/* Makes all `count` or, with TW_ERR_LIMIT or TW_ERR_MEMORY, none. A NULL `prefab` makes them empty.
 * `out`, which may be NULL, receives their ids. */
tw_result tw_spawn_many(tw_world *world, const tw_prefab *prefab, uint32_t count, tw_entity *out);
/* Sets each of the prefab's components on an entity, and leaves its others. */
tw_result tw_entity_apply(tw_world *world, tw_entity entity, const tw_prefab *prefab);

TW_END_API
#endif
