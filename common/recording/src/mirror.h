/* A replay's mirror: a world of the game's schema, which may be later than the recording's. */
#ifndef TW_RECORDING_MIRROR_H
#define TW_RECORDING_MIRROR_H

#include "annotation_codec.h"
#include "replication/apply.h"

#include <tickwire/replay.h>

/* Starts zeroed, and does not move. */
typedef struct tw_mirror {
    const tw_allocator *allocator;
    tw_world *world;
    const tw_frame *shown;        /* retained */
    const tw_entity_notes *notes; /* of that frame */
    tw_sparse_list owners;        /* as the world has them */

    /* Of the recording's rows. Where the two schemas send the same and no rename applies, it is
     * the game's, and `migration` is NULL. */
    tw_layout *layout;
    const tw_row_migration *migration;
    tw_row_migration migration_storage;
    size_t old_value_size;
} tw_mirror;

/* Borrows the schemas and the allocator. Free it even after a failure. */
tw_result tw_mirror_start(tw_mirror *mirror, const tw_schema *recorded, const tw_schema *game,
                          const tw_logger *logger, const tw_allocator *allocator, tw_error *err);
void tw_mirror_free(tw_mirror *mirror);

tw_result tw_mirror_show(tw_mirror *mirror, const tw_frame *frame, const tw_entity_notes *notes,
                         tw_error *err);
/* Removes what it shows, as at the end of a world. */
void tw_mirror_empty(tw_mirror *mirror);

#endif
