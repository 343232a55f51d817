/* Applies recorded frames to a world: through a migration if the game's schema has changed. */
#include "mirror.h"

#include "base/memory.h"

tw_result tw_mirror_start(tw_mirror *mirror, const tw_schema *recorded, const tw_schema *game,
                          const tw_logger *logger, const tw_allocator *allocator, tw_error *err) {
    mirror->allocator = allocator;
    tw_world_desc desc = {.schema = game, .mirror = true, .allocator = *allocator};
    if (logger) desc.logger = *logger;
    tw_result result = tw_world_create(&desc, &mirror->world, err);
    if (result != TW_OK) return result;

    tw_row_migration *rows = &mirror->migration_storage;
    /* Two that send the same may still have swapped names. */
    bool alike = game == recorded || tw_schema_match(game, recorded, NULL) == TW_OK;
    if (!alike || (game != recorded && game->rename_count > 0)) {
        const tw_migration_desc migration = {.from = recorded,
                                             .to = game,
                                             .without = TW_SERVER_ONLY,
                                             .report_ahead = true,
                                             .logger = desc.logger,
                                             .allocator = allocator};
        result = tw_migration_create(&migration, &rows->migration, err);
        if (result != TW_OK) return result;
    }
    if (alike && !(rows->migration && tw_migration_renames(rows->migration))) {
        tw_migration_destroy(rows->migration);
        rows->migration = NULL;
        return tw_layout_create(game, allocator, &mirror->layout, err);
    }

    for (uint32_t i = 0; i < recorded->type_count; i++)
        mirror->old_value_size = TW_MAX(mirror->old_value_size, recorded->types[i].size);
    rows->old_value = tw_alloc(allocator, 1, mirror->old_value_size);
    if (!rows->old_value) return tw_no_memory(err);

    mirror->migration = rows;
    return tw_layout_create(recorded, allocator, &mirror->layout, err);
}

void tw_mirror_free(tw_mirror *mirror) {
    tw_world_destroy(mirror->world);
    tw_migration_destroy(mirror->migration_storage.migration);
    tw_layout_destroy(mirror->layout);
    tw_free(mirror->allocator, mirror->migration_storage.old_value, 1, mirror->old_value_size);
}

tw_result tw_mirror_show(tw_mirror *mirror, const tw_frame *frame, tw_error *err) {
    tw_result result =
        tw_apply_frame(mirror->world, mirror->layout, mirror->migration, mirror->shown, frame, err);
    tw_frame_retain(frame);
    tw_frame_release(mirror->shown);
    mirror->shown = frame;
    return result;
}

void tw_mirror_empty(tw_mirror *mirror) {
    for (tw_frame_diff diff = {.from = mirror->shown}; tw_frame_diff_next(&diff);)
        tw_apply_absence(mirror->world, diff.index, false);
    tw_frame_release(mirror->shown);
    mirror->shown = NULL;
}
