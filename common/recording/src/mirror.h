/* A replay's mirror: turns recorded frames and events into those of the game's schema, which may
 * be a later one. */
#ifndef TW_RECORDING_MIRROR_H
#define TW_RECORDING_MIRROR_H

#include "base/bytes.h"
#include "proto/migration.h"
#include "replication/frame.h"

#include <tickwire/event.h>

/* Starts zeroed. */
typedef struct tw_mirror {
    const tw_allocator *allocator;
    tw_world *world;
    const tw_frame *shown; /* retained */

    /* Of the recording's rows. Where the two schemas send the same and no rename applies, it is
     * the game's, and there is no carry. */
    tw_layout *layout;
    tw_migration *carry;
    void *recorded_value; /* room for any struct of the recording's schema */
    size_t recorded_value_size;
} tw_mirror;

/* Borrows the schemas and the allocator. Free it even after a failure. */
tw_result tw_mirror_start(tw_mirror *mirror, const tw_schema *recorded, const tw_schema *game,
                          const tw_logger *logger, const tw_allocator *allocator, tw_error *err);
void tw_mirror_free(tw_mirror *mirror);

tw_result tw_mirror_show(tw_mirror *mirror, const tw_frame *frame, tw_error *err);
/* Removes what it shows, as at the end of a world. */
void tw_mirror_empty(tw_mirror *mirror);

/* The game's id for a recorded part, or 0 when the game no longer has it. */
tw_type_id tw_mirror_type(const tw_mirror *mirror, const tw_part *part);
/* Writes the recorded fields of a struct of that type. */
void tw_mirror_unpack(tw_mirror *mirror, const tw_part *part, const uint32_t *lanes, void *value);

#endif
