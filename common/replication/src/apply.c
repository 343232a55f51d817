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
        return tw_apply_builtins(mirror, entity, traits.parent,
                                 (uint16_t)(traits.activations << 8 | traits.teleports));
    }
    tw_type_id type = tw_apply_type(migration, part);
    if (!type) return TW_OK;
    if (!lanes) return tw_has(mirror, entity, type) ? tw_unset(mirror, entity, type) : TW_OK;

    void *value;
    tw_result result = tw_apply_component(mirror, entity, type, &value);
    if (!result && value) tw_apply_value(layout, migration, part, lanes, value);
    return result;
}

/* Removes the parts that `row` lacks. `had` is a row's first words, or NULL when that is not known.
 */
static tw_result remove_parts(tw_world *mirror, const tw_layout *layout,
                              const tw_row_migration *migration, tw_entity entity,
                              const uint32_t *had, const uint32_t *row) {
    tw_result result = TW_OK;
    for (uint32_t word = 0; word < layout->presence_words; word++) {
        uint32_t gone =
            (had ? had[TW_ROW_PRESENCE + word] : UINT32_MAX) & ~row[TW_ROW_PRESENCE + word];
        for (; gone && !result; gone &= gone - 1) {
            uint32_t number = word * TW_WORD_PARTS + tw_lowest_bit(gone);
            if (number >= layout->component_count) break;
            result = apply_part(mirror, layout, migration, &layout->parts[number], entity, NULL);
        }
    }
    return result;
}

static tw_result write_parts(tw_world *mirror, const tw_layout *layout,
                             const tw_row_migration *migration, tw_entity entity,
                             const uint32_t *before, const uint32_t *row) {
    tw_result result = TW_OK;
    tw_row_cursor old = {0};
    for (tw_row_cursor at = {0}; !result && tw_row_next(layout, row, &at);) {
        while (before && (!old.part || old.part < at.part))
            if (!tw_row_next(layout, before, &old)) before = NULL;
        bool same = before && old.part == at.part &&
                    memcmp(at.lanes, old.lanes, at.part->lane_count * sizeof *row) == 0;
        if (!same) result = apply_part(mirror, layout, migration, at.part, entity, at.lanes);
    }
    return result;
}

/* Makes the entity of `row` exist, in that life, and says whether it is new. */
static tw_result ensure_entity(tw_world *mirror, const tw_layout *layout, uint32_t index,
                               const uint32_t *row, bool *is_new) {
    tw_entity entity = tw_row_entity(row, index);
    *is_new = !tw_entity_exists(mirror, entity) ||
              tw_entity_activations(mirror, entity) != tw_row_traits(layout, row).activations;
    if (!*is_new) return TW_OK;
    tw_apply_absence(mirror, index, false);
    return tw_apply_spawn(mirror, entity);
}

static tw_result apply_row(tw_world *mirror, const tw_layout *layout,
                           const tw_row_migration *migration, uint32_t index,
                           const uint32_t *before, const uint32_t *row, tw_error *err) {
    tw_entity entity = tw_row_entity(row, index);
    bool is_new;
    tw_result result = ensure_entity(mirror, layout, index, row, &is_new);
    if (!result && !is_new) result = remove_parts(mirror, layout, migration, entity, before, row);
    if (!result)
        result = write_parts(mirror, layout, migration, entity, is_new ? NULL : before, row);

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

tw_result tw_apply_over(tw_world *world, const tw_layout *layout, tw_entity entity,
                        const uint32_t *had, const uint32_t *row, uint32_t most_lanes) {
    tw_result result = remove_parts(world, layout, NULL, entity, had, row);
    for (tw_row_cursor at = {0}; !result && tw_row_next(layout, row, &at);)
        if (at.part->type &&
            (at.part->lane_count <= most_lanes || !tw_has(world, entity, at.part->id)))
            result = apply_part(world, layout, NULL, at.part, entity, at.lanes);
    return result;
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
