/* Works out an entity's placement in the AOI grid: from the visibility that the game set, and
 * otherwise from its `position` and `visible_with` fields. <tickwire/interest.h> states the rules.
 */
#include "interest/aoi_grid.h"

#include "ecs/pose.h"
#include "proto/field.h"
#include "proto/row.h"

static tw_position_source source_of(const tw_type *type, tw_type_id id) {
    tw_position_source source = {.component = id};
    uint32_t axis_count = 0;
    for (const tw_field *field = type->fields; field && field < type->fields + type->field_count;
         field++) {
        if (field->flags & TW_POSITION && axis_count < TW_AOI_AXES)
            source.axes[axis_count++] = field;
        else if (field->flags & TW_VISIBLE_WITH && !source.reference)
            source.reference = field;
        else
            continue;
        source.server_only |= (field->flags & TW_SERVER_ONLY) != 0;
    }
    return source;
}

static void find_predicted_parts(tw_aoi_grid *grid) {
    const tw_layout *layout = grid->layout;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        uint32_t bit = 1u << i % TW_WORD_PARTS;
        if (part->any_flags & TW_PREDICTED) grid->predicted_parts[i / TW_WORD_PARTS] |= bit;
        if (part->any_flags & TW_PREDICTED_BY_ALL) {
            grid->shared_parts[i / TW_WORD_PARTS] |= bit;
            grid->has_shared_parts = true;
        }
    }
}

tw_result tw_find_position_sources(tw_aoi_grid *grid, tw_error *err) {
    const tw_layout *layout = grid->layout;
    const tw_allocator *allocator = &layout->allocator;
    size_t largest_column_value = sizeof(tw_player);

    for (tw_type_id id = 1; id <= layout->schema->type_count; id++) {
        const tw_type *type = tw_schema_type(layout->schema, id);
        if (!tw_type_is_component(type)) continue;
        tw_position_source source = source_of(type, id);
        if (!source.axes[0] && !source.reference) continue;
        const tw_part *part = tw_layout_part(layout, id);
        source.part = part ? (uint32_t)(part - layout->parts) : 0;

        if (!tw_reserve(allocator, &grid->sources, &grid->source_capacity, grid->source_count + 1,
                        sizeof source))
            return tw_no_memory(err);
        grid->sources[grid->source_count++] = source;
        grid->three_dimensional |= source.axes[TW_AOI_AXES - 1] != NULL;
        if (source.server_only) largest_column_value = TW_MAX(largest_column_value, type->size);
    }

    grid->column_scratch_size = largest_column_value * TW_BLOCK_ROWS;
    grid->column_scratch = tw_alloc(allocator, 1, grid->column_scratch_size);
    grid->predicted_parts = tw_alloc(allocator, layout->presence_words, sizeof(uint32_t));
    grid->shared_parts = tw_alloc(allocator, layout->presence_words, sizeof(uint32_t));
    if (!grid->column_scratch || !grid->predicted_parts || !grid->shared_parts)
        return tw_no_memory(err);

    find_predicted_parts(grid);
    return TW_OK;
}

static float converted_coordinate(const tw_field *field, const void *at) {
    if (field->kind == TW_KIND_FLOAT) return (float)tw_float_load(at, field->size);

    uint64_t bits = tw_integer_load(at, field->size, field->kind == TW_KIND_INT);
    return field->kind == TW_KIND_INT ? (float)(int64_t)bits : (float)bits;
}

static inline float coordinate(const tw_field *field, const char *component) {
    const char *at = component + field->offset;
    float value;
    if (field->kind != TW_KIND_FLOAT || field->size != sizeof value)
        return converted_coordinate(field, at);
    memcpy(&value, at, sizeof value);
    return value;
}

static inline void read_position(const tw_position_source *source, const char *component,
                                 float out[TW_AOI_AXES]) {
    for (int axis = 0; axis < TW_AOI_AXES; axis++)
        out[axis] = source->axes[axis] ? coordinate(source->axes[axis], component) : 0;
}

/* What an entity's components say. */
typedef struct source_values {
    bool has_position, is_relative;
    bool has_reference; /* even a null one */
    tw_entity reference;
    uint32_t position_source;
} source_values;

/* Its `row`, which may be NULL, spares it from looking for most components that it lacks. */
static inline source_values read_sources(const tw_aoi_grid *grid, tw_entity entity,
                                         const uint32_t *row, float position[TW_AOI_AXES]) {
    source_values found = {0};
    for (uint32_t i = 0; i < grid->source_count; i++) {
        const tw_position_source *source = &grid->sources[i];
        if (row && source->part && !tw_row_has(row, source->part)) continue;
        const char *component = tw_get(grid->world, entity, source->component);
        if (!component) continue;

        if (source->axes[0] && !found.has_position) {
            found.has_position = true;
            found.is_relative = source->axes[0]->flags & TW_RELATIVE;
            found.position_source = i;
            read_position(source, component, position);
        }
        if (source->reference && !found.reference) {
            found.has_reference = true;
            memcpy(&found.reference, component + source->reference->offset, sizeof found.reference);
        }
    }
    return found;
}

/* Returns the parent. */
static tw_entity read_row(const tw_aoi_grid *grid, tw_node *node, const uint32_t *row) {
    tw_traits traits = tw_row_traits(grid->layout, row);
    node->predicted = tw_row_has_any(grid->layout, row, grid->predicted_parts);
    node->teleports = (uint8_t)(traits.teleports + traits.activations);
    return traits.parent;
}

/* Whether anything but its parent could hide it from a player, were it active. */
static bool is_restricted(const tw_aoi_grid *grid, tw_entity entity) {
    float position[TW_AOI_AXES];
    source_values values = read_sources(grid, entity, NULL, position);
    tw_stored_visibility visibility = tw_entity_visibility(grid->world, entity);
    return grid->settings.rule || visibility.seen != TW_SEEN_BY_DEFAULT || visibility.group ||
           values.has_reference || (values.has_position && grid->settings.radius > 0);
}

/* Nobody sees an inactive entity, but that alone should not hide its children. The limit bounds
 * what each costs in a tick; past it they are hidden. */
static tw_entity pass_inactive(const tw_aoi_grid *grid, tw_entity parent) {
    for (int i = 0; i < TW_MAX_INACTIVE_ANCESTORS; i++) {
        if (!tw_entity_exists(grid->world, parent) || tw_entity_is_active(grid->world, parent) ||
            is_restricted(grid, parent))
            break;
        parent = tw_entity_parent(grid->world, parent);
    }
    return parent;
}

static inline tw_targets targets_of(const tw_node *node, source_values values, tw_entity parent) {
    tw_targets targets = {.has_null_reference = values.has_reference && !values.reference};
    if (node->visibility.seen == TW_SEEN_WITH && node->visibility.with)
        targets.at[targets.count++] = node->visibility.with;
    else if (node->visibility.seen != TW_SEEN_BY_DEFAULT)
        return targets;

    if (values.reference) targets.at[targets.count++] = values.reference;
    if (parent) targets.at[targets.count++] = parent;
    targets.has_parent = parent != 0;
    return targets;
}

tw_targets tw_node_targets(const tw_aoi_grid *grid, const tw_node *node) {
    float position[TW_AOI_AXES];
    return targets_of(node, read_sources(grid, node->entity, NULL, position),
                      pass_inactive(grid, tw_entity_parent(grid->world, node->entity)));
}

static tw_placement placement_of(const tw_aoi_grid *grid, const tw_node *node,
                                 bool has_null_reference) {
    tw_placement nearby = grid->settings.radius > 0 ? TW_PLACE_GRID : TW_PLACE_GROUP;
    switch ((tw_seen)node->visibility.seen) {
    case TW_SEEN_ALWAYS: return TW_PLACE_GROUP;
    case TW_SEEN_NEARBY: return node->has_position ? nearby : TW_PLACE_NOWHERE;
    case TW_SEEN_BY_OWNER: return TW_PLACE_NOWHERE;
    case TW_SEEN_WITH:
        if (!node->visibility.with) return TW_PLACE_NOWHERE;
        break;
    case TW_SEEN_BY_DEFAULT: break;
    }
    if (node->target) return TW_PLACE_DEPENDENT;
    if (node->has_position) return nearby;
    return has_null_reference ? TW_PLACE_NOWHERE : TW_PLACE_GROUP;
}

/* `teleports` counts those of the ancestors that it is relative to as well. */
static bool read_world_position(const tw_aoi_grid *grid, tw_entity entity, float out[TW_AOI_AXES],
                                uint8_t *teleports) {
    tw_local_pose local;
    if (!tw_world_local_pose(grid->world, entity, &local) ||
        !tw_world_to_world_space(grid->world, &local) || !local.position)
        return false;
    for (int axis = 0; axis < TW_AOI_AXES; axis++)
        out[axis] =
            axis < TW_AOI_AXES - 1 || grid->three_dimensional ? (float)local.pose.at[axis] : 0;
    *teleports = local.teleports;
    return true;
}

bool tw_node_position(const tw_aoi_grid *grid, const tw_node *node, float out[TW_AOI_AXES]) {
    if (node->has_parent) return read_world_position(grid, node->entity, out, &(uint8_t){0});
    if (node->has_position) memcpy(out, node->position, sizeof node->position);
    return node->has_position;
}

void tw_node_read(const tw_aoi_grid *grid, tw_node *node, const uint32_t *row) {
    source_values values = read_sources(grid, node->entity, row, node->position);
    tw_entity parent = read_row(grid, node, row);
    node->has_parent = parent != 0;
    node->follows_parent = parent && !tw_entity_is_active(grid->world, parent);
    if (node->follows_parent) parent = pass_inactive(grid, parent);

    node->target = values.reference ? values.reference : parent;
    if (node->visibility.seen != TW_SEEN_BY_DEFAULT || node->skipped) {
        tw_targets targets = targets_of(node, values, parent);
        node->target = node->skipped < targets.count ? targets.at[node->skipped] : 0;
    }
    node->has_position = values.has_position;
    node->group = node->visibility.group;
    node->priority = node->visibility.priority ? node->visibility.priority : 1;
    node->placement = (uint8_t)placement_of(grid, node, values.has_reference && !values.reference);
    bool is_plain = node->placement == TW_PLACE_GRID && !node->has_parent &&
                    !values.has_reference && values.position_source < UINT8_MAX;
    node->plain_source = is_plain ? (uint8_t)(values.position_source + 1) : 0;

    /* Most children are dependents, whose place is worked out only when it is asked for. */
    if (node->placement != TW_PLACE_GRID || !node->has_parent || !values.is_relative) return;
    node->follows_parent = true;
    if (!read_world_position(grid, node->entity, node->position, &node->teleports))
        node->placement = TW_PLACE_NOWHERE;
}

bool tw_node_read_movement(const tw_aoi_grid *grid, tw_node *node, const uint32_t *before,
                           const uint32_t *after) {
    if (!node->plain_source || !before || !after) return false;
    uint32_t words = tw_row_first_lane(grid->layout) + (tw_row_has(after, 0) ? TW_ENTITY_LANES : 0);
    for (uint32_t i = 0; i < words; i++)
        if (before[i] != after[i]) return false;

    const tw_position_source *source = &grid->sources[node->plain_source - 1];
    const char *component = tw_get(grid->world, node->entity, source->component);
    if (component) read_position(source, component, node->position);
    return component != NULL;
}
