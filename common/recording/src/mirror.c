/* Applies recorded frames to a world: directly, or component by component through a carry. */
#include "mirror.h"

#include "base/memory.h"
#include "ecs/apply.h"
#include "replication/apply.h"

tw_result tw_mirror_start(tw_mirror *mirror, const tw_schema *recorded, const tw_schema *game,
                          const tw_logger *logger, const tw_allocator *allocator, tw_error *err) {
    mirror->allocator = allocator;
    tw_world_desc desc = {.schema = game, .mirror = true, .allocator = *allocator};
    if (logger) desc.logger = *logger;
    tw_result result = tw_world_create(&desc, &mirror->world, err);
    if (result != TW_OK) return result;

    /* Two that send the same may still have swapped names. */
    bool alike = game == recorded || tw_schema_match(game, recorded, NULL) == TW_OK;
    if (!alike || (game != recorded && game->rename_count > 0)) {
        const tw_migration_desc carry = {.from = recorded,
                                         .to = game,
                                         .without = TW_SERVER_ONLY,
                                         .report_ahead = true,
                                         .logger = desc.logger,
                                         .allocator = allocator};
        result = tw_migration_create(&carry, &mirror->carry, err);
        if (result != TW_OK) return result;
    }
    if (alike && !(mirror->carry && tw_migration_renames(mirror->carry))) {
        tw_migration_destroy(mirror->carry);
        mirror->carry = NULL;
        return tw_layout_create(game, allocator, &mirror->layout, err);
    }

    for (uint32_t i = 0; i < recorded->type_count; i++)
        mirror->recorded_value_size = TW_MAX(mirror->recorded_value_size, recorded->types[i].size);
    mirror->recorded_value = tw_alloc(allocator, 1, mirror->recorded_value_size);
    if (!mirror->recorded_value) return tw_no_memory(err);

    return tw_layout_create(recorded, allocator, &mirror->layout, err);
}

void tw_mirror_free(tw_mirror *mirror) {
    tw_world_destroy(mirror->world);
    tw_migration_destroy(mirror->carry);
    tw_layout_destroy(mirror->layout);
    tw_free(mirror->allocator, mirror->recorded_value, 1, mirror->recorded_value_size);
}

tw_type_id tw_mirror_type(const tw_mirror *mirror, const tw_part *part) {
    return mirror->carry ? tw_migration_target(mirror->carry, part->id) : part->id;
}

void tw_mirror_unpack(tw_mirror *mirror, const tw_part *part, const uint32_t *lanes, void *value) {
    tw_part_unpack(mirror->layout, part, lanes, mirror->carry ? mirror->recorded_value : value);
    if (mirror->carry) tw_migration_value(mirror->carry, part->id, mirror->recorded_value, value);
}

/* `lanes` is NULL where the row lacks the part. */
static tw_result carry_part(tw_mirror *mirror, tw_entity entity, const tw_part *part,
                            const uint32_t *lanes) {
    if (!part->type) {
        if (!lanes) return tw_apply_builtins(mirror->world, entity, 0, 0);
        tw_entity parent =
            tw_entity_make(lanes[TW_LANE_PARENT_INDEX], lanes[TW_LANE_PARENT_GENERATION]);
        return tw_apply_builtins(mirror->world, entity, parent, (uint8_t)lanes[TW_LANE_TELEPORTS]);
    }

    tw_type_id type = tw_mirror_type(mirror, part);
    if (type && !lanes) tw_unset(mirror->world, entity, type);
    if (!type || !lanes) return TW_OK;

    void *value;
    tw_result result = tw_apply_component(mirror->world, entity, type, &value);
    if (result == TW_OK && value) tw_mirror_unpack(mirror, part, lanes, value);
    return result;
}

static tw_result carry_row(tw_mirror *mirror, uint32_t index, const uint32_t *row) {
    const tw_layout *layout = mirror->layout;
    tw_entity entity = tw_entity_make(index, row[TW_ROW_GENERATION]);
    tw_result result = TW_OK;
    if (!tw_entity_exists(mirror->world, entity)) {
        tw_apply_absence(mirror->world, index, false);
        result = tw_apply_spawn(mirror->world, entity);
    }

    const uint32_t *lanes = row + TW_ROW_PRESENCE + layout->presence_words;
    for (uint32_t i = 0; i < layout->component_count && result == TW_OK; i++) {
        bool present = row[TW_ROW_PRESENCE + i / 32] >> i % 32 & 1;
        result = carry_part(mirror, entity, &layout->parts[i], present ? lanes : NULL);
        if (present) lanes += layout->parts[i].lane_count;
    }
    return result;
}

static tw_result carry_frame(tw_mirror *mirror, const tw_frame *frame, tw_error *err) {
    for (tw_frame_diff diff = {.from = mirror->shown, .to = frame}; tw_frame_diff_next(&diff);) {
        if (!diff.after)
            tw_apply_absence(mirror->world, diff.index, false);
        else if (carry_row(mirror, diff.index, diff.after) != TW_OK)
            return tw_no_memory(err);
    }
    tw_world_set_tick(mirror->world, tw_frame_tick(frame));
    tw_world_notify(mirror->world);
    return TW_OK;
}

tw_result tw_mirror_show(tw_mirror *mirror, const tw_frame *frame, tw_error *err) {
    tw_result result =
        mirror->carry ? carry_frame(mirror, frame, err)
                      : tw_apply_frame(mirror->world, mirror->layout, mirror->shown, frame, err);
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
