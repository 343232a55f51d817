/* A world: the storage of an entity-component system (ECS), with a table for each component.
 *
 * Nothing ever moves, so a pointer to a component is good until that component is removed. A stale
 * id or a missing component is harmless: the call gives NULL, false, 0 or TW_ERR_NOT_FOUND. A call
 * that adds something may give TW_ERR_MEMORY.
 *
 * Any number of threads may call the functions that take a const world, while none calls the
 * others. system.h says what holds while systems run side by side. */
#ifndef TICKWIRE_WORLD_H
#define TICKWIRE_WORLD_H

#include <tickwire/schema.h>

/* As TW_BASE_INLINE. */
#ifndef TW_ECS_INLINE
#define TW_ECS_INLINE static inline
#endif

TW_BEGIN_API

/* Bytes in the name of an entity or a player, its ending zero included. */
enum { TW_NAME_SIZE = 64 };

typedef struct tw_world tw_world;

typedef struct tw_world_desc {
    const tw_schema *schema; /* NULL for a world of local components alone */
    uint32_t capacity;       /* live entities; 0 is as many as there are indices */
    /* It holds some of another world's entities, under their ids. Its memory follows their number,
     * however scattered they are, and those that it makes itself start at TW_LOCAL_INDEX. */
    bool mirror;
    /* Logs each invalid call to `logger`, and checks systems' reads and writes. A tw_get that finds
     * nothing is often meant to, so that is logged at TW_LOG_DEBUG and the rest as warnings. */
    bool strict;
    tw_allocator allocator;
    tw_logger logger;
    uint64_t reserved[8];
} tw_world_desc;

tw_result tw_world_create(const tw_world_desc *desc, tw_world **out, tw_error *err);
/* Runs the destructors of local components, but no observer. From the world's own system or
 * observer, it logs an error and does nothing. */
void tw_world_destroy(tw_world *world);
const tw_schema *tw_world_schema(const tw_world *world);
/* Destroys every entity. Their ids stay dead. Observers cannot create one meanwhile. */
void tw_world_clear(tw_world *world);

/* The tick that the world's state belongs to. Running its systems adds one. */
tw_tick tw_world_tick(const tw_world *world);
void tw_world_set_tick(tw_world *world, tw_tick tick);

/* Makes `to` go on exactly as `from` would: entities, ids to come, tick, players and events. Both
 * must have the same schema object and the same `mirror`, or it is TW_ERR_ARGUMENT. A local
 * component is copied if both registered it alike, with no destructor. No observer is called. A
 * world that a server runs keeps its own players. */
tw_result tw_world_copy(tw_world *to, const tw_world *from, tw_error *err);
/* The same on every machine. Covers entities and the schema's components. */
uint64_t tw_world_hash(const tw_world *world);
/* Compares what the hash covers. `difference`, which may be NULL, names the first one. */
bool tw_world_equal(const tw_world *a, const tw_world *b, tw_error *difference);

/* Entities */

/* An entity with no components; 0 when the world is full or memory is short. */
tw_entity tw_entity_create(tw_world *world);
/* Creates exactly this id. TW_ERR_EXISTS when its index is in use or, but for another world's ids
 * in a mirror, has seen a generation this high. TW_ERR_LIMIT when the world is full. */
tw_result tw_entity_create_as(tw_world *world, tw_entity entity);
/* Destroys its children too. */
tw_result tw_entity_destroy(tw_world *world, tw_entity entity);
bool tw_entity_exists(const tw_world *world, tw_entity entity);
/* The live entity at an index, or 0. */
tw_entity tw_entity_at(const tw_world *world, uint32_t index);
/* The next live entity by index, active or not: 0 gives the first, and follows the last. */
tw_entity tw_entity_next(const tw_world *world, tw_entity after);
uint32_t tw_entity_count(const tw_world *world);

/* All of these belong to the entity, and stay when its components are removed. */

tw_player tw_entity_owner(const tw_world *world, tw_entity entity);
tw_result tw_entity_set_owner(tw_world *world, tw_entity entity, tw_player owner);

/* In a mirror, the parent may be hidden or yet to arrive. */
tw_entity tw_entity_parent(const tw_world *world, tw_entity entity);
/* A parent of 0 detaches it. TW_ERR_ARGUMENT if it would become its own ancestor, and
 * TW_ERR_NOT_FOUND if the parent, or an ancestor of it, is being destroyed. It changes no field;
 * tw_entity_attach does. In a client's predicted world, the parent may be one of the mirror. */
tw_result tw_entity_set_parent(tw_world *world, tw_entity entity, tw_entity parent);
/* Children come in the order in which they were attached; 0 follows the last. */
tw_entity tw_entity_first_child(const tw_world *world, tw_entity parent);
tw_entity tw_entity_next_sibling(const tw_world *world, tw_entity child);

/* Says that it jumped in this tick, so that clients do not interpolate across the jump. It
 * counts for the descendants that its jump carries too: those with a `relative` position. */
tw_result tw_entity_teleport(tw_world *world, tw_entity entity);
/* How often it has, modulo 256. */
uint8_t tw_entity_teleports(const tw_world *world, tw_entity entity);

/* An inactive entity keeps its id and components, but queries and snapshots leave it out. Its
 * children are not affected. Once it is active again, clients get a despawn and a spawn, however
 * short its rest was. */
tw_result tw_entity_set_active(tw_world *world, tw_entity entity, bool active);
bool tw_entity_is_active(const tw_world *world, tw_entity entity);

/* Names are saved but not sent. NULL or "" removes one. TW_ERR_EXISTS when another entity has it,
 * TW_ERR_LIMIT when it does not fit TW_NAME_SIZE. */
tw_result tw_entity_set_name(tw_world *world, tw_entity entity, const char *name);
/* NULL when it has none. */
const char *tw_entity_name(const tw_world *world, tw_entity entity);
tw_entity tw_entity_find(const tw_world *world, const char *name);

/* Components. An id that is no component, tag or singleton is TW_ERR_ARGUMENT. */

/* NULL for a tag, which has no value. */
void *tw_get(const tw_world *world, tw_entity entity, tw_type_id component);
bool tw_has(const tw_world *world, tw_entity entity, tw_type_id component);
/* Adds or overwrites a component. A NULL `value` sets the defaults. TW_ERR_EXISTS for a singleton
 * that another entity holds. */
tw_result tw_set(tw_world *world, tw_entity entity, tw_type_id component, const void *value);
tw_result tw_unset(tw_world *world, tw_entity entity, tw_type_id component);

/* As tw_set and tw_unset, but the old value moves to `old`, and no destructor runs on it. Where
 * there was none, tw_replace sets `*had` (which may be NULL) to false and leaves `old` alone. */
tw_result tw_replace(tw_world *world, tw_entity entity, tw_type_id component, const void *value,
                     void *old, bool *had);
tw_result tw_take(tw_world *world, tw_entity entity, tw_type_id component, void *old);

/* Sets each component that it has to its defaults. */
tw_result tw_entity_reset(tw_world *world, tw_entity entity);
/* Removes every component but those in `keep`, a list that ends with 0, or NULL. */
tw_result tw_entity_strip(tw_world *world, tw_entity entity, const tw_type_id *keep);

/* NULL while no entity holds it. */
void *tw_singleton(const tw_world *world, tw_type_id singleton);
/* As tw_set, creating the entity that holds it if there is none. */
tw_result tw_singleton_set(tw_world *world, tw_type_id singleton, const void *value);

/* A component of this world alone: never sent, saved, hashed or compared. */
typedef struct tw_component_desc {
    const char *name;
    uint32_t size;        /* 0 makes a tag */
    uint32_t align;       /* 0 suits any C type */
    const void *defaults; /* copied; NULL is zeros */
    /* Called when a value is overwritten or removed. It cannot change the world's structure. */
    void (*destroy)(void *user, void *value);
    void *user;
    uint64_t reserved[4];
} tw_component_desc;

/* Ids follow the schema's, in the order of registration. TW_ERR_EXISTS when the name is taken. */
tw_result tw_component_register(tw_world *world, const tw_component_desc *desc, tw_type_id *out,
                                tw_error *err);

TW_END_API
#endif
