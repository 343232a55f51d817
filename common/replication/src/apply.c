#include "replication/apply.h"

#include "rows.h"

#include "base/memory.h"
#include "ecs/apply.h"

/* `lanes` is NULL to remove the part. */
static tw_result apply_part(tw_world *mirror, const tw_layout *layout, const tw_part *part,
                            tw_entity entity, const uint32_t *lanes) {
    if (!part->type) {
        if (!lanes) return tw_apply_builtins(mirror, entity, 0, 0);
        tw_entity parent =
            tw_entity_make(lanes[TW_LANE_PARENT_INDEX], lanes[TW_LANE_PARENT_GENERATION]);
        return tw_apply_builtins(mirror, entity, parent, (uint8_t)lanes[TW_LANE_TELEPORTS]);
    }
    if (!lanes)
        return tw_has(mirror, entity, part->id) ? tw_unset(mirror, entity, part->id) : TW_OK;

    void *value;
    tw_result result = tw_apply_component(mirror, entity, part->id, &value);
    if (!result && value) tw_part_unpack(layout, part, lanes, value);
    return result;
}

static tw_result apply_parts(tw_world *mirror, const tw_layout *layout, tw_entity entity,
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
            same ? TW_OK : apply_part(mirror, layout, part, entity, has ? row + at : NULL);
        if (result) return result;
        if (has) at += part->lane_count;
        if (had) before_at += part->lane_count;
    }
    return TW_OK;
}

tw_result tw_apply_row(tw_world *mirror, const tw_layout *layout, uint32_t index,
                       const uint32_t *before, const uint32_t *row, tw_error *err) {
    tw_entity entity = tw_entity_make(index, row[TW_ROW_GENERATION]);
    tw_result result = TW_OK;
    if (!tw_entity_exists(mirror, entity)) {
        tw_apply_absence(mirror, index, false);
        result = tw_apply_spawn(mirror, entity);
        before = NULL;
    }
    if (!result) result = apply_parts(mirror, layout, entity, before, row);

    if (result == TW_ERR_MEMORY) return tw_no_memory(err);
    if (result)
        tw_fail(err, result, "the mirror cannot take entity %u:%u; it holds %u entities", index,
                row[TW_ROW_GENERATION], tw_entity_count(mirror));
    return result;
}

void tw_apply_absence(tw_world *mirror, uint32_t index, bool left_view) {
    tw_entity entity = tw_entity_at(mirror, index);
    if (entity)
        tw_apply_despawn(mirror, entity, left_view ? TW_DESPAWN_LEFT_VIEW : TW_DESPAWN_DESTROYED);
}

tw_result tw_apply_frame(tw_world *mirror, const tw_layout *layout, const tw_frame *from,
                         const tw_frame *to, tw_error *err) {
    if (to) tw_world_set_tick(mirror, tw_frame_tick(to));
    for (tw_frame_diff diff = {.from = from, .to = to}; tw_frame_diff_next(&diff);) {
        if (!diff.after) {
            tw_apply_absence(mirror, diff.index, false);
            continue;
        }
        tw_result result = tw_apply_row(mirror, layout, diff.index, diff.before, diff.after, err);
        if (result) return result;
    }
    tw_world_notify(mirror);
    return TW_OK;
}
