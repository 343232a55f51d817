/* Writes rows into a mirror world, whose schema is the layout's. Components that are not sent are
 * left alone. */
#ifndef TW_REPLICATION_APPLY_H
#define TW_REPLICATION_APPLY_H

#include "replication/frame.h"

#include <tickwire/world.h>

TW_BEGIN_API

/* Makes the entity at `index` equal `row`, destroying one of another generation. `before` is the
 * row that was last applied there, to skip what is the same, or NULL when that is not known.
 * Observers hear of it at tw_apply_notify. */
tw_result tw_apply_row(tw_world *mirror, const tw_layout *layout, uint32_t index,
                       const uint32_t *before, const uint32_t *row, tw_error *err);
/* Removes the entity at `index`, if any, but not its children. */
void tw_apply_absence(tw_world *mirror, uint32_t index, bool left_view);

/* Takes a mirror that equals `from` (NULL for an empty one) to `to`, sets its tick, and then
 * tells its observers. */
tw_result tw_apply_frame(tw_world *mirror, const tw_layout *layout, const tw_frame *from,
                         const tw_frame *to, tw_error *err);

TW_END_API
#endif
