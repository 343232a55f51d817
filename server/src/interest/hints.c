/* Works out where an entity stands: from the game's choice if it made one, and otherwise from what
 * the schema hints at. <tickwire/interest.h> states the rules. */
#include "interest/map.h"

#include "proto/field.h"

static tw_hint hint_of(const tw_type *type, tw_type_id id) {
    tw_hint hint = {.component = id};
    uint32_t axis_count = 0;
    for (const tw_field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (field->flags & TW_POSITION && axis_count < TW_AXES)
            hint.axes[axis_count++] = field;
        else if (field->flags & TW_VISIBLE_WITH && !hint.reference)
            hint.reference = field;
        else
            continue;
        hint.server_only |= (field->flags & TW_SERVER_ONLY) != 0;
    }
    return hint;
}

static void find_predicted_parts(tw_interest_map *map) {
    const tw_layout *layout = map->layout;
    for (uint32_t i = 1; i < layout->component_count; i++) {
        const tw_part *part = &layout->parts[i];
        uint32_t flags = part->flags;
        for (uint32_t lane = 0; lane < part->lane_count; lane++)
            flags |= layout->lanes[part->first_lane + lane].flags;
        if (flags & TW_PREDICTED) map->predicted_parts[i / TW_WORD_BITS] |= 1u << i % TW_WORD_BITS;
    }
}

tw_result tw_hints_find(tw_interest_map *map, tw_error *err) {
    const tw_layout *layout = map->layout;
    const tw_allocator *allocator = &layout->allocator;
    size_t largest_column_value = sizeof(tw_player);

    for (tw_type_id id = 1; id <= layout->schema->type_count; id++) {
        const tw_type *type = tw_schema_type(layout->schema, id);
        if (!tw_type_is_component(type)) continue;
        tw_hint hint = hint_of(type, id);
        if (!hint.axes[0] && !hint.reference) continue;
        const tw_part *part = tw_layout_part(layout, id);
        hint.part = part ? (uint32_t)(part - layout->parts) : 0;

        if (!tw_reserve(allocator, &map->hints, &map->hint_capacity, map->hint_count + 1,
                        sizeof hint))
            return tw_no_memory(err);
        map->hints[map->hint_count++] = hint;
        map->three_dimensional |= hint.axes[TW_AXES - 1] != NULL;
        if (hint.server_only) largest_column_value = TW_MAX(largest_column_value, type->size);
    }

    map->column_scratch_size = largest_column_value * TW_BLOCK_ROWS;
    map->column_scratch = tw_alloc(allocator, 1, map->column_scratch_size);
    map->predicted_parts = tw_alloc(allocator, layout->presence_words, sizeof(uint32_t));
    if (!map->column_scratch || !map->predicted_parts) return tw_no_memory(err);

    find_predicted_parts(map);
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

/* What an entity's components say. */
typedef struct hinted {
    bool has_position;
    bool has_reference; /* even a null one */
    tw_entity reference;
} hinted;

/* Its `row`, which may be NULL, spares it from looking for most components that it lacks. */
static inline hinted read_hints(const tw_interest_map *map, tw_entity entity, const uint32_t *row,
                                float position[TW_AXES]) {
    hinted found = {0};
    for (uint32_t i = 0; i < map->hint_count; i++) {
        const tw_hint *hint = &map->hints[i];
        if (row && hint->part &&
            !(row[TW_ROW_PRESENCE + hint->part / TW_WORD_BITS] >> hint->part % TW_WORD_BITS & 1))
            continue;
        const char *component = tw_get(map->world, entity, hint->component);
        if (!component) continue;

        if (hint->axes[0] && !found.has_position) {
            found.has_position = true;
            for (int axis = 0; axis < TW_AXES; axis++)
                position[axis] = hint->axes[axis] ? coordinate(hint->axes[axis], component) : 0;
        }
        if (hint->reference && !found.reference) {
            found.has_reference = true;
            memcpy(&found.reference, component + hint->reference->offset, sizeof found.reference);
        }
    }
    return found;
}

/* Returns the parent. */
static tw_entity read_row(const tw_interest_map *map, tw_node *node, const uint32_t *row) {
    const uint32_t *presence = row + TW_ROW_PRESENCE;
    node->predicted = false;
    for (uint32_t i = 0; i < map->layout->presence_words; i++)
        node->predicted |= (presence[i] & map->predicted_parts[i]) != 0;

    node->teleports = 0;
    if (!(presence[0] & 1)) return 0;
    const uint32_t *traits = presence + map->layout->presence_words;
    node->teleports = (uint8_t)traits[TW_LANE_TELEPORTS];
    return tw_entity_make(traits[TW_LANE_PARENT_INDEX], traits[TW_LANE_PARENT_GENERATION]);
}

/* Whether anything but its parent could hide it from a player, were it active. */
static bool is_restricted(const tw_interest_map *map, tw_entity entity) {
    float position[TW_AXES];
    hinted hints = read_hints(map, entity, NULL, position);
    tw_stored_visibility chosen = tw_entity_visibility(map->world, entity);
    return map->settings.rule || chosen.seen != TW_SEEN_BY_DEFAULT || chosen.group ||
           hints.has_reference || (hints.has_position && map->settings.radius > 0);
}

/* Nobody sees an inactive entity, but that alone should not hide its children. The limit bounds
 * what each costs in a tick; past it they are hidden. */
static tw_entity pass_inactive(const tw_interest_map *map, tw_entity parent) {
    enum { MAX_INACTIVE_ANCESTORS = 64 };
    for (int i = 0; i < MAX_INACTIVE_ANCESTORS; i++) {
        if (!tw_entity_exists(map->world, parent) || tw_entity_is_active(map->world, parent) ||
            is_restricted(map, parent))
            break;
        parent = tw_entity_parent(map->world, parent);
    }
    return parent;
}

static inline tw_targets targets_of(const tw_node *node, hinted hints, tw_entity parent) {
    tw_targets targets = {.has_null_reference = hints.has_reference && !hints.reference};
    if (node->chosen.seen == TW_SEEN_WITH && node->chosen.with)
        targets.at[targets.count++] = node->chosen.with;
    else if (node->chosen.seen != TW_SEEN_BY_DEFAULT)
        return targets;

    if (hints.reference) targets.at[targets.count++] = hints.reference;
    if (parent) targets.at[targets.count++] = parent;
    targets.has_parent = parent != 0;
    return targets;
}

tw_targets tw_node_targets(const tw_interest_map *map, const tw_node *node) {
    float position[TW_AXES];
    return targets_of(node, read_hints(map, node->entity, NULL, position),
                      pass_inactive(map, tw_entity_parent(map->world, node->entity)));
}

static tw_place place_of(const tw_interest_map *map, const tw_node *node, bool has_null_reference) {
    tw_place nearby = map->settings.radius > 0 ? TW_PLACE_GRID : TW_PLACE_GROUP;
    switch ((tw_seen)node->chosen.seen) {
    case TW_SEEN_ALWAYS: return TW_PLACE_GROUP;
    case TW_SEEN_NEARBY: return node->has_position ? nearby : TW_PLACE_NOWHERE;
    case TW_SEEN_BY_OWNER: return TW_PLACE_NOWHERE;
    case TW_SEEN_WITH:
        if (!node->chosen.with) return TW_PLACE_NOWHERE;
        break;
    case TW_SEEN_BY_DEFAULT: break;
    }
    if (node->target) return TW_PLACE_FOLLOWER;
    if (node->has_position) return nearby;
    return has_null_reference ? TW_PLACE_NOWHERE : TW_PLACE_GROUP;
}

void tw_node_read(const tw_interest_map *map, tw_node *node, const uint32_t *row) {
    hinted hints = read_hints(map, node->entity, row, node->position);
    tw_entity parent = read_row(map, node, row);
    node->has_inactive_parent = parent && !tw_entity_is_active(map->world, parent);
    if (node->has_inactive_parent) parent = pass_inactive(map, parent);

    node->target = hints.reference ? hints.reference : parent;
    if (node->chosen.seen != TW_SEEN_BY_DEFAULT || node->skipped) {
        tw_targets targets = targets_of(node, hints, parent);
        node->target = node->skipped < targets.count ? targets.at[node->skipped] : 0;
    }
    node->has_position = hints.has_position;
    node->group = node->chosen.group;
    node->priority = node->chosen.priority ? node->chosen.priority : 1;
    node->place = (uint8_t)place_of(map, node, hints.has_reference && !hints.reference);
}
