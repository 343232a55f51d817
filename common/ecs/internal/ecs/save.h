/* What a save needs of a world besides its components. */
#ifndef TW_ECS_SAVE_H
#define TW_ECS_SAVE_H

#include "base/bytes.h"

#include <tickwire/world.h>

TW_BEGIN_API

/* Appends the tick and the entities: ids, dead generations, which prefab each block serves, owners,
 * parents and the order of children, teleports, names and activity. Players and events are left
 * out. These bytes are part of the save format, and change only with its version. */
void tw_world_write_entities(const tw_world *world, tw_buffer *out);

/* Reads them, trusting nothing, into a world that never had an entity. Memory is in proportion to
 * the bytes read. After a failure the world is fit only to be destroyed, so load into a new one,
 * add the components with tw_set, and then tw_world_copy it. */
tw_result tw_world_read_entities(tw_world *world, tw_cursor *in, tw_error *err);

/* The same for the built-in columns that follow the entities from version 2 of the save:
 * visibilities. One that this build does not know is TW_ERR_VERSION. */
void tw_world_write_numbered_builtins(const tw_world *world, tw_buffer *out);
tw_result tw_world_read_numbered_builtins(tw_world *world, tw_cursor *in, tw_error *err);

/* What the world was created with, to make another like it. */
const tw_world_desc *tw_world_describe(const tw_world *world);

TW_END_API
#endif
