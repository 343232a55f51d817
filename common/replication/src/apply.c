#include "replication/apply.h"

#include "rows.h"

#include "base/memory.h"
#include "ecs/apply.h"

tw_type_id tw_apply_type(const tw_row_migration *migration, const tw_part *part) {
    return migration ? tw_migration_target(migration->migration, part->id) : part->id;
}

void tw_apply_value(const tw_layout *layout, const tw_row_migration *migration, const tw_part *part,
                    const uint32_t *lanes, void *value) {
    tw_part_unpack(layout, part, lanes, migration ? migration->old_value : value);
    if (migration) tw_migration_value(migration->migration, part->id, migration->old_value, value);
}

/* `lanes` is NULL to remove the part. */
static tw_result apply_part(tw_world *mirror, const tw_layout *layout,
                            const tw_row_migration *migration, const tw_part *part,
                            tw_entity entity, const uint32_t *lanes) {
    if (!part->type) {
        tw_traits traits = tw_traits_unpack(lanes);
        return tw_apply_builtins(mirror, entity, traits.parent, traits.teleports);
    }
    tw_type_id type = tw_apply_type(migration, part);
    if (!type) return TW_OK;
    if (!lanes) return tw_has(mirror, entity, type) ? tw_unset(mirror, entity, type) : TW_OK;

    void *value;
    tw_result result = tw_apply_component(mirror, entity, type, &value);
    if (!result && value) tw_apply_value(layout, migration, part, lanes, value);
    return result;
}

static tw_result apply_parts(tw_world *mirror, const tw_layout *layout,
                             const tw_row_migration *migration, tw_entity entity,
                             const uint32_t *before, const uint32_t *row) {
    uint32_t at = tw_row_first_lane(layout);
    uint32_t before_at = at;
    for (uint32_t i = 0; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        bool has = tw_row_has(row, i);
        bool had = before && tw_row_has(before, i);
        bool same = before && has == had &&
                    (!has || !memcmp(row + at, before + before_at, part->lane_count * sizeof *row));

        tw_result result =
            same ? TW_OK
                 : apply_part(mirror, layout, migration, part, entity, has ? row + at : NULL);
        if (result) return result;
        if (has) at += part->lane_count;
        if (had) before_at += part->lane_count;
    }
    return TW_OK;
}

static tw_result apply_row(tw_world *mirror, const tw_layout *layout,
                           const tw_row_migration *migration, uint32_t index,
                           const uint32_t *before, const uint32_t *row, tw_error *err) {
    tw_entity entity = tw_row_entity(row, index);
    tw_result result = TW_OK;
    if (!tw_entity_exists(mirror, entity)) {
        tw_apply_absence(mirror, index, false);
        result = tw_apply_spawn(mirror, entity);
        before = NULL;
    }
    if (!result) result = apply_parts(mirror, layout, migration, entity, before, row);

    if (result == TW_ERR_MEMORY) return tw_no_memory(err);
    if (result)
        tw_fail(err, result, "the mirror cannot take entity %u:%u; it holds %u entities", index,
                row[TW_ROW_GENERATION], tw_entity_count(mirror));
    return result;
}

tw_result tw_apply_row(tw_world *mirror, const tw_layout *layout, uint32_t index,
                       const uint32_t *before, const uint32_t *row, tw_error *err) {
    return apply_row(mirror, layout, NULL, index, before, row, err);
}

void tw_apply_absence(tw_world *mirror, uint32_t index, bool left_view) {
    tw_entity entity = tw_entity_at(mirror, index);
    if (entity)
        tw_apply_despawn(mirror, entity, left_view ? TW_DESPAWN_LEFT_VIEW : TW_DESPAWN_DESTROYED);
}

tw_result tw_apply_frame(tw_world *mirror, const tw_layout *layout,
                         const tw_row_migration *migration, const tw_frame *from,
                         const tw_frame *to, tw_error *err) {
    if (to) tw_world_set_tick(mirror, tw_frame_tick(to));
    for (tw_frame_diff diff = {.from = from, .to = to}; tw_frame_diff_next(&diff);) {
        if (!diff.after) {
            tw_apply_absence(mirror, diff.index, false);
            continue;
        }
        tw_result result =
            apply_row(mirror, layout, migration, diff.index, diff.before, diff.after, err);
        if (result) return result;
    }
    return TW_OK;
}
