/* Applies snapshots: writes rows into a mirror world. Components that are not sent are left alone.
 * The mirror has the layout's schema, unless a migration is given. */
#ifndef TW_REPLICATION_APPLY_H
#define TW_REPLICATION_APPLY_H

#include "proto/migration.h"
#include "replication/frame.h"

#include <tickwire/world.h>

TW_BEGIN_API

/* Makes the entity at `index` equal `row`, destroying one of another generation or life. `before`
 * is the row that was last applied there, to skip what is the same, or NULL when that is not known.
 * Observers hear of it at tw_apply_notify. */
tw_result tw_apply_row(tw_world *mirror, const tw_layout *layout, uint32_t index,
                       const uint32_t *before, const uint32_t *row, tw_error *err);
/* Overwrites the components of an entity, under any id, at a cost that follows the row. `had` is
 * the words before the lanes of the row that it last got. Components of over `most_lanes` that it
 * has are left as they are, and so is its part 0 if the row has one. */
tw_result tw_apply_over(tw_world *world, const tw_layout *layout, tw_entity entity,
                        const uint32_t *had, const uint32_t *row, uint32_t most_lanes);
/* Removes the entity at `index`, if any, but not its children. */
void tw_apply_absence(tw_world *mirror, uint32_t index, bool left_view);

/* For rows of an older schema than the mirror's. Functions that take one accept NULL for none. */
typedef struct tw_row_migration {
    tw_migration *migration;
    void *old_value; /* room for any struct of the layout's schema */
} tw_row_migration;

/* The mirror's id for a part, or 0 when its schema no longer has it. */
tw_type_id tw_apply_type(const tw_row_migration *migration, const tw_part *part);
/* Writes a part's lanes into a struct of that type. */
void tw_apply_value(const tw_layout *layout, const tw_row_migration *migration, const tw_part *part,
                    const uint32_t *lanes, void *value);

/* Takes a mirror that equals `from` (NULL for an empty one) to `to`, and sets its tick. Observers
 * hear of it at tw_world_notify. */
tw_result tw_apply_frame(tw_world *mirror, const tw_layout *layout,
                         const tw_row_migration *migration, const tw_frame *from,
                         const tw_frame *to, tw_error *err);

TW_END_API
#endif
