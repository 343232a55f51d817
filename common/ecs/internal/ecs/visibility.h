/* Who may see an entity, as the game chose. The world keeps it, so that it is copied, saved and
 * destroyed with the entity; only a server acts on it. It is never sent, hashed or compared. */
#ifndef TW_ECS_VISIBILITY_H
#define TW_ECS_VISIBILITY_H

#include <tickwire/world.h>

TW_BEGIN_API

enum { TW_SEEN_COUNT = 5 };

/* The members of a tw_visibility. All zero is the default. */
typedef struct tw_stored_visibility {
    tw_entity with;
    uint32_t group;
    uint16_t priority;
    uint8_t seen; /* below TW_SEEN_COUNT */
} tw_stored_visibility;

static inline bool tw_visibility_equal(tw_stored_visibility a, tw_stored_visibility b) {
    return a.with == b.with && a.group == b.group && a.priority == b.priority && a.seen == b.seen;
}

tw_stored_visibility tw_entity_visibility(const tw_world *world, tw_entity entity);
/* No query reads it, so one system of a batch may call this too. */
tw_result tw_entity_set_visibility(tw_world *world, tw_entity entity,
                                   tw_stored_visibility visibility);

/* Rises by one with each visibility that is set, and each copy or load into the world. */
uint64_t tw_world_visibility_changes(const tw_world *world);
/* Rises with each copy or load into the world. */
uint64_t tw_world_replacements(const tw_world *world);

TW_END_API
#endif
