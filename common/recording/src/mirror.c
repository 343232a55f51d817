/* Applies recorded frames to a world: through a migration if the game's schema has changed. */
#include "mirror.h"

#include "base/memory.h"

#include <tickwire/observer.h>

tw_result tw_mirror_start(tw_mirror *mirror, const tw_schema *recorded, const tw_schema *game,
                          const tw_logger *logger, const tw_allocator *allocator, tw_error *err) {
    mirror->allocator = mirror->owners.allocator = allocator;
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
    tw_buffer_free(&mirror->owners);
    tw_free(mirror->allocator, mirror->migration_storage.old_value, 1, mirror->old_value_size);
}

static bool set_owner(tw_world *world, uint32_t index, tw_player owner) {
    tw_entity entity = tw_entity_at(world, index);
    return !entity || tw_entity_owner(world, entity) == owner ||
           tw_entity_set_owner(world, entity, owner) == TW_OK;
}

static bool apply_owners(tw_mirror *mirror, const tw_sparse_list *owners) {
    for (size_t i = 0; i < tw_sparse_count(&mirror->owners); i++) {
        uint32_t index = tw_sparse_items(&mirror->owners)[i].index;
        if (!tw_sparse_get(owners, index, 0) && !set_owner(mirror->world, index, 0)) return false;
    }
    for (size_t i = 0; i < tw_sparse_count(owners); i++)
        if (!set_owner(mirror->world, tw_sparse_items(owners)[i].index,
                       tw_sparse_items(owners)[i].value))
            return false;
    return tw_sparse_copy(&mirror->owners, owners);
}

tw_result tw_mirror_show(tw_mirror *mirror, const tw_frame *frame, const tw_entity_notes *notes,
                         tw_error *err) {
    tw_world_set_tick(mirror->world, tw_frame_tick(frame));
    for (size_t i = 0; i < tw_sparse_count(&notes->left_view); i++) {
        uint32_t index = tw_sparse_items(&notes->left_view)[i].index;
        if (!tw_frame_row(frame, index)) tw_apply_absence(mirror->world, index, true);
    }
    tw_result result =
        tw_apply_frame(mirror->world, mirror->layout, mirror->migration, mirror->shown, frame, err);
    if (result == TW_OK && !apply_owners(mirror, &notes->owners)) result = tw_no_memory(err);

    tw_frame_retain(frame);
    tw_frame_release(mirror->shown);
    mirror->shown = frame;
    mirror->notes = notes;
    if (result == TW_OK) tw_world_notify(mirror->world);
    return result;
}

void tw_mirror_empty(tw_mirror *mirror) {
    for (tw_frame_diff diff = {.from = mirror->shown}; tw_frame_diff_next(&diff);)
        tw_apply_absence(mirror->world, diff.index, false);
    tw_frame_release(mirror->shown);
    mirror->shown = NULL;
}
