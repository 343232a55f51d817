/* Writing another world's entities into a mirror.
 *
 * Observers are notified of despawns and removals (tw_unset) at once, and of the rest only by
 * tw_apply_notify, so call that once the entity, or better the whole snapshot, is in place. Owners
 * are set with tw_entity_set_owner.
 *
 * Whatever the ids, a mirror takes about 4 MiB at most for its directory, and for each entity that
 * it has held at once 2 KiB, and 64 bytes and two values for each component in use. Its `capacity`
 * therefore bounds what a hostile server can make it hold. */
#ifndef TW_ECS_APPLY_H
#define TW_ECS_APPLY_H

#include <tickwire/observer.h>

TW_BEGIN_API

/* As tw_entity_create and tw_entity_create_as. */
tw_entity tw_apply_create(tw_world *world);
tw_result tw_apply_spawn(tw_world *world, tw_entity entity);
/* Destroys it alone: its children stay, and go on naming it. */
tw_result tw_apply_despawn(tw_world *world, tw_entity entity, tw_despawn_reason reason);

/* Adds the component, with its defaults, unless it is there. `*out` is its value, to be written in
 * place, or NULL for a tag. A singleton may have two holders for a while. */
tw_result tw_apply_component(tw_world *world, tw_entity entity, tw_type_id component, void **out);
/* The parent need not exist, and a cycle does no harm. `counts` is as TW_BUILTIN_TELEPORTS has it.
 */
tw_result tw_apply_builtins(tw_world *world, tw_entity entity, tw_entity parent, uint16_t counts);
/* How often it has become active again, modulo 256. To a client each time is a new life. */
uint8_t tw_entity_activations(const tw_world *world, tw_entity entity);

/* tw_world_notify for one entity. It costs nothing in a world with no observers. */
void tw_apply_notify(tw_world *world, tw_entity entity);

TW_END_API
#endif
