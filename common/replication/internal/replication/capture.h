/* Turns a world into frames. It keeps a copy of the sent components as they last were, so nothing
 * is ever marked dirty, and entities at rest cost a comparison of their bytes. */
#ifndef TW_REPLICATION_CAPTURE_H
#define TW_REPLICATION_CAPTURE_H

#include "replication/frame.h"

#include <tickwire/world.h>

TW_BEGIN_API

typedef struct tw_capture tw_capture;

/* Nothing else may build frames in `history`, which outlives the capture. `jobs` may be NULL. */
tw_result tw_capture_create(tw_history *history, const tw_jobs *jobs, const tw_allocator *allocator,
                            tw_capture **out, tw_error *err);
void tw_capture_destroy(tw_capture *capture);

/* Commits a frame of the world's active, replicated entities, at the world's tick. The world has
 * the schema of the history's layout, and may be another one each time. */
tw_result tw_capture_world(tw_capture *capture, const tw_world *world, tw_error *err);

/* How often a value was clamped as it changed: a count for each lane of the layout, at its field's
 * first lane. */
const uint64_t *tw_capture_clamps(const tw_capture *capture);

TW_END_API
#endif
