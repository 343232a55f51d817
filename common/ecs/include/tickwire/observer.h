/* Observers: callbacks for spawns, despawns and changes of components, in any world or mirror.
 *
 * Spawns, additions and changes are reported once the call that made them is complete, so an entity
 * from a prefab or a snapshot already has all its components. Despawns and then removals are
 * reported while the values are still there. A value written through a pointer is noticed when the
 * tick ends, or by tw_world_notify. An observer may change the world, but is not notified of its
 * own changes to the component at hand. It cannot step, replace or destroy the world. */
#ifndef TICKWIRE_OBSERVER_H
#define TICKWIRE_OBSERVER_H

#include <tickwire/world.h>

TW_BEGIN_API

enum {
    TW_ON_SPAWN = 1 << 0,
    TW_ON_DESPAWN = 1 << 1,
    TW_ON_ADD = 1 << 2,
    TW_ON_REMOVE = 1 << 3, /* also when its entity despawns */
    TW_ON_CHANGE = 1 << 4
};

typedef enum tw_despawn_reason { TW_DESPAWN_DESTROYED, TW_DESPAWN_LEFT_VIEW } tw_despawn_reason;

/* Valid during the call. */
typedef struct tw_observation {
    tw_world *world;
    uint32_t what; /* one TW_ON_* */
    tw_entity entity;
    tw_type_id component;     /* 0 for a spawn or despawn */
    void *value;              /* NULL for those, and for a tag */
    const void *old;          /* of a change: the value that was last reported */
    tw_despawn_reason reason; /* of a despawn, and of the removals that it brings */
    uint64_t reserved[2];
} tw_observation;

typedef struct tw_observer_desc {
    uint32_t on;          /* any of TW_ON_* */
    tw_type_id component; /* needed for additions, removals and changes */
    void (*call)(void *user, const tw_observation *observation);
    void *user;
    uint64_t reserved[4];
} tw_observer_desc;

/* Observers are called in the order in which they were added. What exists already is not reported
 * as a spawn or an addition. The world keeps a second copy of an observed component. */
tw_result tw_observer_add(tw_world *world, const tw_observer_desc *desc, tw_error *err);
/* Removes those with this function and pointer. */
void tw_observer_remove(tw_world *world, void (*call)(void *, const tw_observation *), void *user);

/* Notifies observers now of every pending change. */
void tw_world_notify(tw_world *world);

TW_END_API
#endif
