/* Keeps an entity whose position is `relative` moving steadily through the world while its parent
 * changes. It runs once every field has been drawn, since it needs the parents' places. */
#include "scene_state.h"

#include "proto/field.h"

/* The fields of an entity's pose, as far as they interpolate. */
typedef struct pose_fields {
    tw_local_pose local;
    tw_field_track *axes[TW_POSE_AXES], *rotation;
} pose_fields;

/* False unless its position is relative, and interpolates. */
static bool find_fields(const tw_scene *scene, const tw_track *track, pose_fields *out) {
    *out = (pose_fields){0};
    tw_local_pose *local = &out->local;
    if (!tw_world_local_pose(scene->world, track->life.entity, local) || !local->position ||
        !(local->position->axes[0]->flags & TW_RELATIVE))
        return false;

    for (tw_field_track *field = track->fields; field < track->fields + track->field_count;
         field++) {
        if (!(field->field->flags & (TW_POSITION | TW_ROTATION))) continue;
        for (int axis = 0; axis < TW_POSE_AXES && field->part->id == local->position->component;
             axis++)
            if (local->position->axes[axis] &&
                field->field->offset == local->position->axes[axis]->offset)
                out->axes[axis] = field;
        if (local->rotation && field->part->id == local->rotation->component &&
            field->field->flags & TW_ROTATION)
            out->rotation = field;
    }
    if (!out->rotation) local->rotation = NULL;
    return out->axes[0] != NULL;
}

static bool unpack(const tw_layout *layout, const tw_field_track *field, const uint32_t *row,
                   tw_interpolated_value *out) {
    const uint32_t *lanes = tw_row_lanes(layout, row, field->part);
    return lanes && tw_field_unpack(layout, field->part, field->number, lanes, out);
}

/* Where a row puts it, with its parent as that is displayed. */
static bool pose_of_row(const tw_scene *scene, const pose_fields *fields, const uint32_t *row,
                        tw_pose *out) {
    const tw_layout *layout = scene->layout;
    tw_local_pose local = fields->local;
    tw_interpolated_value values[TW_POSE_AXES], rotation;
    const void *axes[TW_POSE_AXES] = {0};
    for (int axis = 0; axis < TW_POSE_AXES && fields->axes[axis]; axis++) {
        if (!unpack(layout, fields->axes[axis], row, &values[axis])) return false;
        axes[axis] = &values[axis];
    }
    tw_local_pose_set_position(&local, local.position, axes);
    if (fields->rotation && unpack(layout, fields->rotation, row, &rotation))
        tw_local_pose_set_rotation(&local, local.rotation, &rotation);

    local.parent = tw_row_traits(layout, row).parent;
    bool found = tw_world_to_world_space(scene->world, &local);
    *out = local.pose;
    return found;
}

/* Draws it at a pose in the world: as an offset that runs out in so many ticks, or for 0 in place
 * of its own values. */
static void draw_at(const tw_scene *scene, tw_track *track, const pose_fields *fields, tw_pose pose,
                    double ticks) {
    tw_local_pose space = tw_local_pose_begin(fields->local.parent, 0);
    if (!tw_world_to_world_space(scene->world, &space)) return;
    pose = tw_pose_relative_to(space.pose, pose);

    const tw_pose_source *sources[] = {fields->local.position, fields->local.rotation};
    for (size_t i = 0; i < 2 && sources[i]; i++)
        tw_local_pose_store(&fields->local, sources[i], pose,
                            tw_get(scene->world, track->life.entity, sources[i]->component));

    for (int i = 0; i <= TW_POSE_AXES; i++) {
        tw_field_track *field = i < TW_POSE_AXES ? fields->axes[i] : fields->rotation;
        if (!field) continue;
        uint8_t *value = (uint8_t *)tw_get(scene->world, track->life.entity, field->part->id) +
                         field->field->offset;
        if (ticks > 0)
            tw_motion_offset(track, field, value, ticks);
        else
            memcpy(&field->drawn[0], value, field->field->size);
    }
}

static bool changes_parent(const tw_layout *layout, const uint32_t *a, const uint32_t *b) {
    if (!tw_rows_share_life(layout, a, b)) return false;
    tw_traits from = tw_row_traits(layout, a), to = tw_row_traits(layout, b);
    return from.parent != to.parent && from.teleports == to.teleports;
}

/* Between keyframes with different parents it is on its way from one place in the world to the
 * other, which is where lag compensation finds it. */
static void cross_between_keyframes(const tw_scene *scene, const tw_scene_frame *frame,
                                    tw_track *track) {
    const tw_track_plan *plan = &track->plan;
    tw_tick from_tick = track->key_ticks[0];
    pose_fields fields;
    tw_pose from, to;
    if (track->coasted || frame->shown.tick < from_tick || plan->next.tick <= from_tick ||
        !find_fields(scene, track, &fields) || !pose_of_row(scene, &fields, plan->key.row, &from) ||
        !pose_of_row(scene, &fields, plan->next.row, &to))
        return;

    double alpha =
        tw_instant_since(frame->shown, from_tick) / (double)(plan->next.tick - from_tick);
    draw_at(scene, track, &fields, tw_pose_lerp(from, to, alpha), 0);
    track->crossed = true;
    for (int i = 0; i <= TW_POSE_AXES; i++) {
        tw_field_track *field = i < TW_POSE_AXES ? fields.axes[i] : fields.rotation;
        if (field)
            tw_motion_redraw(field,
                             (uint8_t *)tw_get(scene->world, track->life.entity, field->part->id) +
                                 field->field->offset);
    }
}

/* In the predicted tick in which its parent changes there is no earlier value in the same space, so
 * it comes in at the speed that it had. */
static void cross_in_prediction(const tw_scene *scene, const tw_scene_frame *frame,
                                tw_track *track) {
    if (track->rejoins) {
        const tw_track *parent =
            track->parent ? tw_track_find(scene, tw_entity_index(track->parent)) : NULL;
        for (int axis = 0; axis < TW_POSE_AXES; axis++)
            track->boarding_velocity[axis] =
                track->velocity[axis] - (parent && parent->has_pose ? parent->velocity[axis] : 0);
    }

    pose_fields fields;
    tw_pose pose;
    if (!track->has_pose || !find_fields(scene, track, &fields) ||
        !tw_world_pose(scene->world, track->life.entity, &pose))
        return;
    for (int axis = 0; axis < TW_POSE_AXES; axis++)
        pose.at[axis] -= track->boarding_velocity[axis] * frame->predicted_alpha;
    draw_at(scene, track, &fields, pose, 0);
}

static void rejoin(const tw_scene *scene, const tw_scene_frame *frame, tw_track *track) {
    pose_fields fields;
    if (!track->has_pose || !find_fields(scene, track, &fields)) return;
    tw_pose pose = track->pose;
    for (int axis = 0; axis < TW_POSE_AXES; axis++)
        pose.at[axis] += track->velocity[axis] * scene->step;
    draw_at(scene, track, &fields, pose, tw_handover_ticks(scene, frame));
}

static void note_pose(const tw_scene *scene, tw_track *track) {
    tw_pose pose;
    bool has_pose = tw_world_pose(scene->world, track->life.entity, &pose);
    for (int axis = 0; axis < TW_POSE_AXES; axis++) {
        if (!has_pose || !track->has_pose)
            track->velocity[axis] = 0;
        else if (scene->step > 0)
            track->velocity[axis] = (pose.at[axis] - track->pose.at[axis]) / scene->step;
    }
    track->pose = pose;
    track->has_pose = has_pose;
}

void tw_attachment_draw(const tw_scene *scene, const tw_scene_frame *frame) {
    for (uint32_t i = 0; i < scene->tracks.count; i++) {
        tw_track *track = scene->tracks.items[i];
        const tw_track_plan *plan = &track->plan;
        track->crossed = false;
        if (plan->action != TW_TRACK_SHOW) continue;

        if (plan->predicted &&
            changes_parent(scene->layout, plan->predicted->earlier, plan->predicted->row))
            cross_in_prediction(scene, frame, track);
        else if (!plan->predicted && changes_parent(scene->layout, plan->key.row, plan->next.row))
            cross_between_keyframes(scene, frame, track);
        if (track->rejoins) rejoin(scene, frame, track);
        track->rejoins = false;
    }
    for (uint32_t i = 0; i < scene->tracks.count; i++)
        if (scene->tracks.items[i]->life.entity) note_pose(scene, scene->tracks.items[i]);
}
