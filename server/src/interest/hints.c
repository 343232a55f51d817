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

static float coordinate(const tw_field *field, const void *component) {
    const void *at = (const char *)component + field->offset;
    if (field->kind == TW_KIND_FLOAT) return (float)tw_float_load(at, field->size);

    uint64_t bits = tw_integer_load(at, field->size, field->kind == TW_KIND_INT);
    return field->kind == TW_KIND_INT ? (float)(int64_t)bits : (float)bits;
}

/* Reads the position and the target. Returns whether it has a reference, even a null one. */
static bool read_hints(const tw_interest_map *map, tw_node *node) {
    bool has_reference = false;
    node->has_position = false;
    node->target = 0;

    for (uint32_t i = 0; i < map->hint_count; i++) {
        const tw_hint *hint = &map->hints[i];
        const char *component = tw_get(map->world, node->entity, hint->component);
        if (!component) continue;

        if (hint->axes[0] && !node->has_position) {
            node->has_position = true;
            for (int axis = 0; axis < TW_AXES; axis++)
                node->position[axis] =
                    hint->axes[axis] ? coordinate(hint->axes[axis], component) : 0;
        }
        if (hint->reference && !node->target) {
            has_reference = true;
            memcpy(&node->target, component + hint->reference->offset, sizeof node->target);
        }
    }
    return has_reference;
}

static void read_row(const tw_interest_map *map, tw_node *node, const uint32_t *row) {
    const uint32_t *presence = row + TW_ROW_PRESENCE;
    node->predicted = false;
    for (uint32_t i = 0; i < map->layout->presence_words; i++)
        node->predicted |= (presence[i] & map->predicted_parts[i]) != 0;

    node->teleports = 0;
    if (!(presence[0] & 1)) return;
    const uint32_t *traits = presence + map->layout->presence_words;
    node->teleports = (uint8_t)traits[TW_LANE_TELEPORTS];
    if (!node->target)
        node->target =
            tw_entity_make(traits[TW_LANE_PARENT_INDEX], traits[TW_LANE_PARENT_GENERATION]);
}

static tw_place place_of(const tw_interest_map *map, const tw_node *node, tw_seen seen,
                         bool has_reference) {
    tw_place nearby = map->settings.radius > 0 ? TW_PLACE_GRID : TW_PLACE_GROUP;
    switch (seen) {
    case TW_SEEN_ALWAYS: return TW_PLACE_GROUP;
    case TW_SEEN_NEARBY: return node->has_position ? nearby : TW_PLACE_NOWHERE;
    case TW_SEEN_BY_OWNER: return TW_PLACE_NOWHERE;
    case TW_SEEN_WITH: return node->target ? TW_PLACE_FOLLOWER : TW_PLACE_NOWHERE;
    case TW_SEEN_BY_DEFAULT: break;
    }
    if (node->target) return TW_PLACE_FOLLOWER;
    if (node->has_position) return nearby;
    return has_reference ? TW_PLACE_NOWHERE : TW_PLACE_GROUP;
}

void tw_node_read(const tw_interest_map *map, tw_node *node, const uint32_t *row) {
    bool has_reference = read_hints(map, node);
    read_row(map, node, row);

    bool chosen = node->chosen.entity == node->entity;
    tw_seen seen = chosen ? (tw_seen)node->chosen.seen : TW_SEEN_BY_DEFAULT;
    if (seen == TW_SEEN_WITH) node->target = node->chosen.with;
    node->group = chosen ? node->chosen.group : 0;
    node->priority = chosen && node->chosen.priority ? node->chosen.priority : 1;
    node->place = (uint8_t)place_of(map, node, seen, has_reference);
    if (node->place != TW_PLACE_FOLLOWER) node->target = 0;
}
