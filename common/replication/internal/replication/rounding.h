/* What makes prediction bit-exact. A client starts from wire values, so after each tick both ends
 * bring the `predicted` fields of every owned entity back to wire values. */
#ifndef TW_REPLICATION_ROUNDING_H
#define TW_REPLICATION_ROUNDING_H

#include "proto/layout.h"

#include <tickwire/world.h>

TW_BEGIN_API

/* `clamps` is as for tw_part_pack. */
void tw_round_predicted(tw_world *world, const tw_layout *layout, uint64_t *clamps);

TW_END_API
#endif
