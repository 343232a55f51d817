/* A world: entities, and a table for each component.
 *
 * Nothing ever moves, so a pointer to a component is good until that component is removed. A stale
 * id or a missing component is harmless: the call gives NULL, false, 0 or TW_ERR_NOT_FOUND. */
#ifndef TICKWIRE_WORLD_H
#define TICKWIRE_WORLD_H

#include <tickwire/schema.h>

TW_BEGIN_API

typedef struct tw_world tw_world;

typedef struct tw_world_desc {
    const tw_schema *schema; /* NULL for a world of local components alone */
    uint32_t capacity;       /* live entities; 0 is as many as there are indices */
    bool mirror;             /* entities that it makes itself take indices from TW_LOCAL_INDEX */
    bool strict;             /* log each misuse by name, and check systems' reads and writes */
    tw_allocator allocator;
    tw_logger logger;
    uint64_t reserved[8];
} tw_world_desc;

tw_result tw_world_create(const tw_world_desc *desc, tw_world **out, tw_error *err);
void tw_world_destroy(tw_world *world);
const tw_schema *tw_world_schema(const tw_world *world);
/* Destroys every entity. Their ids stay dead. */
void tw_world_clear(tw_world *world);

/* The tick that the world's state belongs to. Running its systems adds one. */
tw_tick tw_world_tick(const tw_world *world);
void tw_world_set_tick(tw_world *world, tw_tick tick);

/* Makes `to`, a world of the same schema, go on exactly as `from` would. */
tw_result tw_world_copy(tw_world *to, const tw_world *from, tw_error *err);
/* The same on every machine. Covers entities and the schema's components. */
uint64_t tw_world_hash(const tw_world *world);
/* When they differ, `difference` (which may be NULL) names the first entity and field. */
bool tw_world_equal(const tw_world *a, const tw_world *b, tw_error *difference);

/* An entity with no components; 0 when the world is full or memory is short. */
tw_entity tw_entity_create(tw_world *world);
/* Creates exactly this id. TW_ERR_EXISTS when its index is in use. */
tw_result tw_entity_create_as(tw_world *world, tw_entity entity);
/* Destroys its children too. */
tw_result tw_entity_destroy(tw_world *world, tw_entity entity);
bool tw_entity_exists(const tw_world *world, tw_entity entity);
/* The live entity at an index, or 0. */
tw_entity tw_entity_at(const tw_world *world, uint32_t index);
uint32_t tw_entity_count(const tw_world *world);

/* These belong to the entity, and stay when its components are removed. */
tw_player tw_entity_owner(const tw_world *world, tw_entity entity);
tw_result tw_entity_set_owner(tw_world *world, tw_entity entity, tw_player owner);
tw_entity tw_entity_parent(const tw_world *world, tw_entity entity);
tw_result tw_entity_set_parent(tw_world *world, tw_entity entity, tw_entity parent);
/* Says that it jumped in this tick, so that clients do not glide it across. */
tw_result tw_entity_teleport(tw_world *world, tw_entity entity);
/* How often it has, modulo 256. */
uint8_t tw_entity_teleports(const tw_world *world, tw_entity entity);

void *tw_get(const tw_world *world, tw_entity entity, tw_type_id component);
bool tw_has(const tw_world *world, tw_entity entity, tw_type_id component);
/* Adds or overwrites a component. A NULL `value` sets the defaults. */
tw_result tw_set(tw_world *world, tw_entity entity, tw_type_id component, const void *value);
tw_result tw_unset(tw_world *world, tw_entity entity, tw_type_id component);

/* NULL while no entity holds it. */
void *tw_singleton(const tw_world *world, tw_type_id singleton);
/* As tw_set, creating the entity that holds it if there is none. */
tw_result tw_singleton_set(tw_world *world, tw_type_id singleton, const void *value);

TW_END_API
#endif
