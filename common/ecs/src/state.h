/* What a world is made of, and what the files of this module share.
 *
 * Everything known about an entity is in a *store*: a table, and what the world knows of its type.
 * The first stores are built in (who is alive, owners, parents), then come the schema's
 * types in order, then local components. So copying, destroying and observing need no special
 * cases. */
#ifndef TW_ECS_STATE_H
#define TW_ECS_STATE_H

#include "ecs/pose.h"
#include "ecs/tick.h"
#include "proto/field.h"
#include "store/index_allocator.h"
#include "store/map.h"
#include "store/table.h"

#include <tickwire/observer.h>
#include <tickwire/system.h>

#include <string.h>

/* Keeps a general path from costing the short one beside it its registers. */
#ifdef __GNUC__
#define TW_OUT_OF_LINE __attribute__((noinline))
#else
#define TW_OUT_OF_LINE
#endif

enum {
    TW_STORE_OWNER = TW_BUILTIN_OWNER,
    TW_STORE_PARENT = TW_BUILTIN_PARENT,
    TW_STORE_TELEPORTS = TW_BUILTIN_TELEPORTS,
    TW_STORE_SIBLINGS,
    TW_STORE_NAME,
    TW_STORE_VISIBILITY,
    TW_STORE_INACTIVE,
    TW_STORE_ALIVE,
    TW_FIRST_TYPE_STORE
};

/* The children of one parent are a ring. */
typedef struct tw_siblings {
    tw_entity previous, next;
} tw_siblings;

typedef struct tw_component_store {
    tw_table table;
    /* Below these indices tw_get, and tw_set and tw_unset, need to check nothing but the entity. */
    uint32_t fast_read_end, fast_write_end;
    tw_type type;    /* a local component's name and defaults belong to the store */
    bool attachable; /* entities can have it: it is no input or event */
    bool plain;      /* flipping a bit is all: there is no destructor, observer or singleton rule */
    void (*destroy)(void *user, void *value);
    void *destroy_user;

    tw_table *last_notified; /* as observers last saw it; NULL if never observed */
    bool notifying_change;   /* an observer is reading `last_notified` */
    uint32_t input_at;       /* of an input: its offset in a player's record */
} tw_component_store;

/* A slot owns a value as large as the schema's largest event. */
typedef struct tw_world_events {
    tw_event *slots;
    uint32_t count, capacity;
    uint32_t seen;  /* the first so many have had their tick */
    uint32_t ready; /* and so many have the memory for a value */
    uint32_t value_size;
} tw_world_events;

/* Records in the order of their ids; see player.c. */
typedef struct tw_roster {
    unsigned char *records;
    uint32_t count, capacity;
    uint32_t record_size;
} tw_roster;

/* Why only values may change at present, and not the world's structure. */
typedef enum tw_lock {
    TW_UNLOCKED,
    TW_LOCK_BATCH,      /* systems may be running side by side */
    TW_LOCK_DESTRUCTOR, /* a value is half removed */
    TW_LOCK_DEPTH       /* observers have nested as deeply as they may */
} tw_lock;

typedef struct tw_observer {
    tw_observer_desc desc; /* a removed one has no `call` */
    uint64_t serial;       /* how many were added before it */
} tw_observer;

/* An entity whose destruction is under way. These are on the C stack, the innermost first. */
typedef struct tw_destruction {
    const struct tw_destruction *outer;
    tw_entity entity;
    bool despawning; /* its own turn has come, after its descendants' */
} tw_destruction;

struct tw_world {
    tw_directory directory;
    tw_component_store *stores;
    uint32_t type_count; /* the schema's and local ones */
    uint32_t store_capacity;
    /* Rises whenever an entity or a component comes or goes, or a built-in is set. While it stands
     * still, only values can have changed, and they are where they were. */
    uint64_t changes;
    tw_lock lock;
    tw_world_desc desc;

    tw_index_allocator indices;
    uint32_t entity_count;
    tw_map first_children;                     /* by the parent's id, which need not be alive */
    tw_map names;                              /* entities, by the hash of their name */
    uint64_t attachments;                      /* how often a parent has been set */
    uint64_t visibility_changes, replacements; /* see ecs/visibility.h */

    tw_pose_source *pose_sources;
    uint32_t pose_source_count, pose_source_capacity;
    const tw_world *context; /* holds the parents that it lacks; may be NULL */

    tw_observer *observers;
    uint32_t observer_count, observer_capacity;
    uint64_t observers_added;
    struct tw_dispatch *dispatch; /* the innermost observation that is being reported */
    const tw_destruction *destruction;
    bool clearing; /* nothing may be created, so that a clear ends, and ends empty */

    tw_tick tick;
    bool in_tick;
    tw_world_events events;
    tw_roster roster;
    void *host;
    tw_tick_watch watch;
    tw_spawn_log spawn_log;
    bool logs_spawns;                     /* a predicted system is running, and the log is wanted */
    const tw_system_desc *running_system; /* known only in a strict world */
};

static inline uint32_t tw_store_count(const tw_world *world) {
    return TW_FIRST_TYPE_STORE + world->type_count;
}

static inline uint32_t tw_store_of(tw_type_id id) {
    return TW_FIRST_TYPE_STORE + id - 1;
}

static inline tw_type_id tw_type_of(uint32_t store) {
    return store - TW_FIRST_TYPE_STORE + 1;
}

static inline bool tw_is_type(const tw_world *world, tw_type_id id) {
    return id - 1 < world->type_count;
}

static inline bool tw_is_component(const tw_world *world, tw_type_id id) {
    return tw_is_type(world, id) && world->stores[tw_store_of(id)].attachable;
}

static inline uint32_t tw_schema_type_count(const tw_world *world) {
    return world->desc.schema ? world->desc.schema->type_count : 0;
}

static inline const tw_table *tw_table_of(const tw_world *world, uint32_t store) {
    return &world->stores[store].table;
}

/* Finds an entity in a store. Only the living are in any, so TW_STORE_ALIVE finds them all. */
static inline bool tw_locate_in(const tw_world *world, uint32_t store, tw_entity entity,
                                tw_location *out) {
    *out = tw_location_of(&world->directory, tw_entity_index(entity));
    return tw_generations(&world->directory, out->slot)[out->bit] == tw_entity_generation(entity) &&
           tw_table_has(tw_table_of(world, store), *out);
}

static inline bool tw_locate(const tw_world *world, tw_entity entity, tw_location *out) {
    return tw_locate_in(world, TW_STORE_ALIVE, entity, out);
}

static inline void *tw_value_at(const tw_world *world, uint32_t store, tw_location place) {
    return tw_table_value(tw_table_of(world, store), &world->directory, place);
}

/* NULL when the entity is not in the store. */
static inline void *tw_value_of(const tw_world *world, uint32_t store, tw_entity entity) {
    tw_location place;
    return tw_locate_in(world, store, entity, &place) ? tw_value_at(world, store, place) : NULL;
}

/* The world in which to look for an ancestor. */
static inline const tw_world *tw_holder_of(const tw_world *world, tw_entity ancestor) {
    return world->context && !tw_entity_exists(world, ancestor) ? world->context : world;
}

/* Most components are a few words, which a call to memcpy would take longer to set out on. */
static inline void tw_copy_value(void *to, const void *from, uint32_t size) {
    switch (size) {
    case 0: break;
    case 4: memmove(to, from, 4); break;
    case 8: memmove(to, from, 8); break;
    case 12: memmove(to, from, 12); break;
    case 16: memmove(to, from, 16); break;
    default: memmove(to, from, size);
    }
}

/* Marks reserved rows of a block as present, and leaves their values to the caller. */
static inline void tw_store_insert(tw_world *world, uint32_t store, uint32_t slot, uint64_t rows) {
    tw_table_insert(&world->stores[store].table, &world->directory, slot, rows);
    world->directory.blocks[slot].tables |= tw_bit(store % 64);
    world->changes++;
}

/* stores.c. These notify no observer and run no destructor. A NULL `value` is the defaults. */
bool tw_store_reserve(tw_world *world, uint32_t store, tw_location place);
void tw_store_write(const tw_world *world, uint32_t store, tw_location place, const void *value);
/* Reserves, inserts and writes. */
bool tw_store_put(tw_world *world, uint32_t store, tw_location place, const void *value);
/* Does nothing when the entity is not there. */
void tw_store_erase(tw_world *world, uint32_t store, tw_location place);
/* Call it when the store's cells, its `plain` or the directory have been replaced. */
void tw_store_find_fast_ends(tw_world *world, uint32_t store);

/* stores.c. Runs the destructor on an entity's value, or on all. */
void tw_store_drop(tw_world *world, uint32_t store, tw_location place);
void tw_store_drop_all(tw_world *world, uint32_t store);

/* entity.c. Creates from one to `wanted` entities in one block, and notifies no observer. */
tw_result tw_create_rows(tw_world *world, uint32_t kind, uint32_t wanted, uint32_t *out_slot,
                         uint64_t *out_rows);
/* Takes back entities that no observer has seen, so that their ids come again. */
void tw_uncreate_rows(tw_world *world, uint32_t slot, uint64_t rows);

/* hierarchy.c and builtins.c. Each undoes what the world knows of an entity outside its stores. */
void tw_detach_from_parent(tw_world *world, tw_entity entity);
void tw_forget_name(tw_world *world, tw_entity entity);
/* Checks nothing: the parent may be any id. */
tw_result tw_attach_to_parent(tw_world *world, tw_entity entity, tw_entity parent);

/* observer.c. An observer may do anything, so look the entity up again after these. */
void tw_notify_changes(tw_world *world, uint32_t store, tw_entity entity);
void tw_notify_removal(tw_world *world, uint32_t store, tw_entity entity, tw_despawn_reason reason);

/* diagnostics.c. Each works out why `action` ("set", "destroy") could not be done, logs that in a
 * strict world, and returns the error for it. */
tw_result tw_refuse(const tw_world *world, const char *action, tw_entity entity);
tw_result tw_refuse_component(const tw_world *world, const char *action, tw_entity entity,
                              tw_type_id component);
tw_result tw_refuse_locked(const tw_world *world, const char *action);
tw_result tw_refuse_create(const tw_world *world);
void tw_note_absent(const tw_world *world, tw_entity entity, tw_type_id component);
/* For any other mistake: a strict world logs it, after the running system's name. */
void tw_warn(const tw_world *world, const char *format, ...) TW_PRINTF(2, 3);
/* A name for messages, whatever the id. */
const char *tw_type_label(const tw_world *world, tw_type_id id);
/* Finds a live entity whose structure may be changed now, or refuses. */
tw_result tw_locate_to_change(const tw_world *world, const char *action, tw_entity entity,
                              tw_location *out);
/* Why the world is locked, to follow "cannot do this: ". */
const char *tw_lock_reason(const tw_world *world);
/* Logs it if the running system did not declare this. */
void tw_check_access(const tw_world *world, tw_type_id component, bool writing);
bool tw_listed(const tw_type_id *list, uint32_t capacity, tw_type_id id);

/* compare.c. The first field in which two values differ, or NULL. */
const tw_field *tw_first_difference(const tw_type *type, const void *a, const void *b);
uint64_t tw_hash_field(uint64_t hash, const tw_field *field, const void *value);
/* Of the bytes of its values, so good only within one process. */
uint64_t tw_hash_store(const tw_world *world, uint32_t store);

/* transform.c. False when memory is short. */
bool tw_find_pose_sources(tw_world *world);

/* event.c */
void tw_events_init(tw_world *world);
void tw_events_free(tw_world *world);
void tw_events_begin_tick(tw_world_events *events);
bool tw_events_reserve(tw_world *world, uint32_t count);
void tw_events_copy(tw_world *to, const tw_world *from);

/* player.c */
void tw_roster_init(tw_world *world);
void tw_roster_begin_tick(tw_roster *roster);
void tw_roster_end_tick(tw_roster *roster);
bool tw_roster_reserve(tw_world *world, uint32_t count);

#endif
