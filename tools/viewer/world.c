/* A world's entities, for the map and for inspection. */
#include "out.h"
#include "viewer.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_AXES = 3 };

static bool is_component(const tw_type *type) {
    return type->role != TW_ROLE_INPUT && type->role != TW_ROLE_EVENT;
}

/* How many of the fields from `first` on are the x, y and z of a vector. */
static uint32_t count_vector_axes(const tw_type *type, uint32_t first) {
    uint32_t axes = 0;
    for (; axes < MAX_AXES && first + axes < type->field_count; axes++) {
        const tw_field *field = &type->fields[first + axes];
        const char *dot = strrchr(field->name, '.'), *last = dot ? dot + 1 : field->name;
        if (field->kind != TW_KIND_FLOAT || last[0] != "xyz"[axes] || last[1]) break;
    }
    return axes;
}

position_source world_find_positions(const tw_schema *schema) {
    position_source marked = {0}, guessed = {0};
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = tw_schema_type(schema, id);
        uint32_t axes = 0;
        for (uint32_t i = 0; is_component(type) && i < type->field_count; i++) {
            axes += (type->fields[i].flags & TW_POSITION) != 0;
            if (!guessed.axes && count_vector_axes(type, i) >= 2)
                guessed = (position_source){count_vector_axes(type, i), id, &type->fields[i]};
        }
        if (axes > marked.axes) marked.axes = axes;
    }
    return marked.axes ? marked : guessed;
}

static bool holds_position(const tw_type *type) {
    for (uint32_t i = 0; i < type->field_count; i++)
        if (type->fields[i].flags & TW_POSITION) return true;
    return false;
}

/* One that only shares its parent's would hide the parent. */
static bool has_own_position(const tw_world *world, tw_entity entity) {
    const tw_schema *schema = tw_world_schema(world);
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = tw_schema_type(schema, id);
        if (is_component(type) && tw_has(world, entity, id) && holds_position(type)) return true;
    }
    return false;
}

static void out_position(const tw_world *world, tw_entity entity, const position_source *source) {
    tw_transform transform;
    if (source->stand_in) {
        const void *value = tw_get(world, entity, source->stand_in);
        for (uint32_t axis = 0; value && axis < source->axes; axis++) {
            char text[64];
            tw_field_print(source->stand_in_x + axis, value, text, sizeof text);
            out_number(strtod(text, NULL));
        }
    } else if (has_own_position(world, entity) && tw_entity_transform(world, entity, &transform)) {
        out_number(transform.position.x);
        out_number(transform.position.y);
        out_number(transform.position.z);
    }
}

/* As on the inspector's map: the first component that holds data and is not its position. */
static const char *kind_of(const tw_world *world, tw_entity entity, const position_source *source) {
    const tw_schema *schema = tw_world_schema(world);
    const char *fallback = NULL;
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = tw_schema_type(schema, id);
        if (!is_component(type) || !tw_has(world, entity, id)) continue;
        if (type->size && id != source->stand_in && !holds_position(type)) return type->name;
        if (!fallback) fallback = type->name;
    }
    return fallback;
}

void world_out_entities(const tw_world *world, const tw_world *mirror,
                        const position_source *positions) {
    out_begin();
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));) {
        out_begin();
        out_entity(entity);
        out_text(kind_of(world, entity, positions));
        out_text(tw_entity_name(world, entity));
        out_number((double)tw_entity_owner(mirror, entity));
        out_position(world, entity, positions);
        out_end();
    }
    out_end();
}

void world_out_components(const tw_world *world, tw_entity entity) {
    const tw_schema *schema = tw_world_schema(world);
    out_begin();
    for (tw_type_id id = 1; id <= schema->type_count; id++) {
        const tw_type *type = tw_schema_type(schema, id);
        if (is_component(type) && tw_has(world, entity, id))
            out_value(type, tw_get(world, entity, id));
    }
    out_end();
}
