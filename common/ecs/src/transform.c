/* Attachment in a world: entities' transforms, read and written through their parents. */
#include "state.h"

#include "base/memory.h"

static tw_pose_source source_of(const tw_world *world, tw_type_id id) {
    const tw_type *type = &world->stores[tw_store_of(id)].type;
    tw_pose_source source = {0};
    uint32_t axis_count = 0;
    for (uint32_t i = 0; tw_type_is_component(type) && i < type->field_count; i++) {
        const tw_field *field = &type->fields[i];
        if (field->flags & TW_POSITION && axis_count < TW_POSE_AXES)
            source.axes[axis_count++] = field;
        if (field->flags & TW_ROTATION) source.rotation = field;
    }
    if (axis_count || source.rotation) source.component = id;
    return source;
}

bool tw_find_pose_sources(tw_world *world) {
    for (tw_type_id id = 1; id <= tw_schema_type_count(world); id++) {
        tw_pose_source source = source_of(world, id);
        if (!source.component) continue;
        if (!tw_reserve(&world->desc.allocator, &world->pose_sources, &world->pose_source_capacity,
                        world->pose_source_count + 1, sizeof source))
            return false;
        world->pose_sources[world->pose_source_count++] = source;
    }
    return true;
}

const tw_pose_source *tw_world_pose_sources(const tw_world *world, uint32_t *out_count) {
    *out_count = world->pose_source_count;
    return world->pose_sources;
}

void tw_world_set_context(tw_world *world, const tw_world *context) {
    world->context = context;
}

/* ---- Reading ---- */

/* As if its parent were `parent`. */
static tw_local_pose read_under(const tw_world *world, tw_entity entity, tw_entity parent) {
    tw_local_pose local = tw_local_pose_begin(parent, tw_entity_teleports(world, entity));
    for (uint32_t i = 0; i < world->pose_source_count; i++) {
        const tw_pose_source *source = &world->pose_sources[i];
        if ((local.position || !source->axes[0]) && (local.rotation || !source->rotation)) continue;
        const void *value = tw_value_of(world, tw_store_of(source->component), entity);
        if (!value) continue;
        if (world->desc.strict) tw_check_access(world, source->component, false);
        tw_local_pose_add(&local, source, value);
    }
    return local;
}

bool tw_world_local_pose(const tw_world *world, tw_entity entity, tw_local_pose *out) {
    if (!tw_entity_exists(world, entity)) return false;
    *out = read_under(world, entity, tw_entity_parent(world, entity));
    return true;
}

static bool read_ancestor(void *user, tw_entity entity, tw_local_pose *out) {
    return tw_world_local_pose(tw_holder_of(user, entity), entity, out);
}

bool tw_world_to_world_space(const tw_world *world, tw_local_pose *local) {
    return tw_pose_to_world_space(local, read_ancestor, (void *)world);
}

bool tw_world_pose(const tw_world *world, tw_entity entity, tw_pose *out) {
    tw_local_pose local;
    bool found = tw_world_local_pose(world, entity, &local) &&
                 tw_world_to_world_space(world, &local) && local.position;
    *out = found ? local.pose : tw_pose_identity();
    return found;
}

bool tw_entity_transform(const tw_world *world, tw_entity entity, tw_transform *out) {
    tw_pose pose;
    bool found = tw_world_pose(world, entity, &pose);
    *out = tw_pose_to_transform(pose);
    return found;
}

/* ---- Writing ---- */

/* Brings `pose` from world space into the space that `local` is in. */
static bool to_local_space(const tw_world *world, const tw_local_pose *local, tw_pose *pose) {
    tw_local_pose space = tw_local_pose_begin(local->parent, 0);
    if (!tw_world_to_world_space(world, &space)) return false;
    *pose = tw_pose_relative_to(space.pose, *pose);
    return true;
}

static void store_source(tw_world *world, tw_entity entity, const tw_local_pose *local,
                         const tw_pose_source *source, tw_pose pose) {
    if (!source) return;
    tw_check_access(world, source->component, true);
    tw_local_pose_store(local, source, pose,
                        tw_value_of(world, tw_store_of(source->component), entity));
}

static void store(tw_world *world, tw_entity entity, const tw_local_pose *local, tw_pose pose) {
    store_source(world, entity, local, local->position, pose);
    if (local->rotation != local->position)
        store_source(world, entity, local, local->rotation, pose);
}

static tw_result refuse_ancestors(const tw_world *world, tw_entity entity) {
    tw_warn(world, "cannot place entity %u:%u: an ancestor is missing, or it has more than %d",
            tw_entity_index(entity), tw_entity_generation(entity), TW_MAX_ATTACHMENT_DEPTH);
    return TW_ERR_NOT_FOUND;
}

tw_result tw_world_set_pose(tw_world *world, tw_entity entity, tw_pose pose) {
    tw_local_pose local;
    if (!tw_world_local_pose(world, entity, &local)) return tw_refuse(world, "place", entity);
    if (!to_local_space(world, &local, &pose)) return refuse_ancestors(world, entity);
    store(world, entity, &local, pose);
    return TW_OK;
}

tw_result tw_entity_set_transform(tw_world *world, tw_entity entity, tw_transform transform) {
    tw_vec3 at = transform.position;
    return tw_world_set_pose(world, entity,
                             (tw_pose){{at.x, at.y, at.z}, tw_quat_normalize(transform.rotation)});
}

tw_result tw_entity_attach(tw_world *world, tw_entity entity, tw_entity parent) {
    tw_local_pose before, after = read_under(world, entity, parent);
    if (!tw_world_local_pose(world, entity, &before) || before.parent == after.parent)
        return tw_entity_set_parent(world, entity, parent);
    if (!tw_world_to_world_space(world, &before) || !to_local_space(world, &after, &before.pose))
        return refuse_ancestors(world, entity);

    tw_result result = tw_entity_set_parent(world, entity, parent);
    if (result == TW_OK) store(world, entity, &after, before.pose);
    return result;
}
