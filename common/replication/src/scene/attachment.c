/* Keeps an entity whose position is `relative` moving steadily through the world while its parent
 * changes. It runs once every field has been drawn, since it needs the parents' places. */
#include "scene_state.h"

#include "proto/field.h"

enum { ROTATION = TW_POSE_AXES, POSE_FIELDS };

/* The fields of an entity's pose, as far as they interpolate. */
typedef struct pose_fields {
    tw_local_pose local;
    tw_field_track *tracks[POSE_FIELDS]; /* the axes, and the rotation */
} pose_fields;

/* False unless its position is relative, and interpolates. */
static bool find_fields(const tw_scene *scene, const tw_track *track, pose_fields *out) {
    *out = (pose_fields){0};
    tw_local_pose *local = &out->local;
    if (!tw_world_local_pose(scene->world, track->life.entity, local) || !local->position ||
        !(local->position->axes[0]->flags & TW_RELATIVE))
        return false;

    for (uint32_t i = 0; i < track->field_count; i++) {
        tw_field_track *field = &track->fields[i];
        if (!(field->field->flags & (TW_POSITION | TW_ROTATION))) continue;
        for (int axis = 0; axis < TW_POSE_AXES && field->part->id == local->position->component;
             axis++)
            if (local->position->axes[axis] &&
                field->field->offset == local->position->axes[axis]->offset)
                out->tracks[axis] = field;
        if (local->rotation && field->part->id == local->rotation->component &&
            field->field->flags & TW_ROTATION)
            out->tracks[ROTATION] = field;
    }
    if (!out->tracks[ROTATION]) local->rotation = NULL;
    return out->tracks[0] != NULL;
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
    for (int axis = 0; axis < TW_POSE_AXES && fields->tracks[axis]; axis++) {
        if (!unpack(layout, fields->tracks[axis], row, &values[axis])) return false;
        axes[axis] = &values[axis];
    }
    tw_local_pose_set_position(&local, local.position, axes);
    if (fields->tracks[ROTATION] && unpack(layout, fields->tracks[ROTATION], row, &rotation))
        tw_local_pose_set_rotation(&local, local.rotation, &rotation);

    local.parent = tw_row_traits(layout, row).parent;
    bool found = tw_world_to_world_space(scene->world, &local);
    *out = local.pose;
    return found;
}

static void *value_of(const tw_scene *scene, const tw_track *track, const tw_field_track *field) {
    return (uint8_t *)tw_get(scene->world, track->life.entity, field->part->id) +
           field->field->offset;
}

/* Writes its fields so that it is at a pose in the world, and gives their values. */
static bool store_pose(const tw_scene *scene, const tw_track *track, const pose_fields *fields,
                       tw_pose pose, tw_interpolated_value out[POSE_FIELDS]) {
    tw_local_pose space = tw_local_pose_begin(fields->local.parent, 0);
    if (!tw_world_to_world_space(scene->world, &space)) return false;
    pose = tw_pose_relative_to(space.pose, pose);

    const tw_pose_source *sources[] = {fields->local.position, fields->local.rotation};
    for (size_t i = 0; i < 2 && sources[i]; i++)
        tw_local_pose_store(&fields->local, sources[i], pose,
                            tw_get(scene->world, track->life.entity, sources[i]->component));
    for (int i = 0; i < POSE_FIELDS; i++)
        if (fields->tracks[i])
            memcpy(&out[i], value_of(scene, track, fields->tracks[i]),
                   fields->tracks[i]->field->size);
    return true;
}

/* Draws it at a pose in place of its own values, with or without its offsets. */
static void draw_at(const tw_scene *scene, tw_track *track, const pose_fields *fields, tw_pose pose,
                    bool add_offsets) {
    tw_interpolated_value values[POSE_FIELDS];
    if (!store_pose(scene, track, fields, pose, values)) return;
    for (int i = 0; i < POSE_FIELDS; i++) {
        tw_field_track *field = fields->tracks[i];
        if (field && add_offsets) tw_motion_add_offsets(field, value_of(scene, track, field));
        if (field) memcpy(&field->drawn[0], value_of(scene, track, field), field->field->size);
    }
}

/* NULL unless its place and velocity are known. */
static const tw_track *parent_of(const tw_scene *scene, tw_entity entity) {
    const tw_track *parent = entity ? tw_track_find(scene, tw_entity_index(entity)) : NULL;
    return parent && parent->has_pose ? parent : NULL;
}

static bool changes_parent(const tw_layout *layout, const uint32_t *a, const uint32_t *b) {
    if (!tw_rows_share_life(layout, a, b)) return false;
    tw_traits from = tw_row_traits(layout, a), to = tw_row_traits(layout, b);
    return from.parent != to.parent && from.teleports == to.teleports;
}

/* Takes a pose under the parent of a row to where that parent is so many ticks later. */
static void move_with_parent(const tw_scene *scene, const uint32_t *row, double ticks,
                             tw_pose *pose) {
    const tw_track *parent = parent_of(scene, tw_row_traits(scene->layout, row).parent);
    for (int axis = 0; parent && axis < TW_POSE_AXES; axis++)
        pose->at[axis] += parent->velocity[axis] * ticks;
}

/* Whether the parent of a row, or an ancestor, is drawn off its place or is about to teleport. */
static bool parent_is_astray(const tw_scene *scene, const uint32_t *row) {
    const tw_track *up = parent_of(scene, tw_row_traits(scene->layout, row).parent);
    for (uint32_t depth = 0; up && depth < TW_MAX_ATTACHMENT_DEPTH; depth++) {
        const uint32_t *next = up->plan.next.row;
        if (up->offset_ticks > 0 || up->coasted ||
            (next && tw_row_traits(scene->layout, next).teleports != up->teleports))
            return true;
        up = parent_of(scene, up->parent);
    }
    return false;
}

/* In the tick in which its parent changes it is on its way from one place in the world to the
 * other, which is where lag compensation finds it. Across a wider gap, or with a parent that is not
 * drawn where it is, it is extrapolated, and rejoins. */
static void cross_between_keyframes(const tw_scene *scene, const tw_scene_frame *frame,
                                    tw_track *track) {
    const tw_track_plan *plan = &track->plan;
    tw_tick from_tick = track->key_ticks[0];
    pose_fields fields;
    tw_pose from, to;
    if (track->coasted || parent_is_astray(scene, plan->key.row) ||
        parent_is_astray(scene, plan->next.row) || frame->shown.tick < from_tick ||
        plan->next.tick != from_tick + 1 || !find_fields(scene, track, &fields) ||
        !pose_of_row(scene, &fields, plan->key.row, &from) ||
        !pose_of_row(scene, &fields, plan->next.row, &to))
        return;

    double since = tw_instant_since(frame->shown, from_tick);
    move_with_parent(scene, plan->key.row, -since, &from);
    move_with_parent(scene, plan->next.row, 1 - since, &to);
    draw_at(scene, track, &fields, tw_pose_lerp(from, to, since), true);
    track->crossed = true;
}

/* In the time that it was last drawn in: the shown one, or the predicted. */
static double step_of(const tw_scene *scene, const tw_track *track) {
    return track->was_ahead ? scene->predicted_step : scene->step;
}

/* Its velocity over the spot of its new parent that it was on, which a turning parent moves too. */
static void note_boarding_velocity(const tw_scene *scene, tw_track *track) {
    memcpy(track->boarding_velocity, track->velocity, sizeof track->velocity);
    const tw_track *parent = parent_of(scene, track->parent);
    if (!parent) return;

    tw_pose now, carried = track->pose;
    double step = step_of(scene, parent);
    bool has_moved =
        step > 0 && !parent->teleported && tw_world_pose(scene->world, track->parent, &now);
    if (has_moved) carried = tw_pose_compose(now, tw_pose_relative_to(parent->pose, track->pose));
    for (int axis = 0; axis < TW_POSE_AXES; axis++)
        track->boarding_velocity[axis] -=
            has_moved ? (carried.at[axis] - track->pose.at[axis]) / step : parent->velocity[axis];
}

/* In the predicted tick in which its parent changes there is no earlier value in the same space, so
 * it comes in at the speed that it had. */
static void cross_in_prediction(const tw_scene *scene, const tw_scene_frame *frame,
                                tw_track *track) {
    if (track->rejoins) note_boarding_velocity(scene, track);

    pose_fields fields;
    tw_pose pose;
    if (!track->has_pose || !find_fields(scene, track, &fields) ||
        !tw_world_pose(scene->world, track->life.entity, &pose))
        return;
    for (int axis = 0; axis < TW_POSE_AXES; axis++)
        pose.at[axis] -= track->boarding_velocity[axis] * frame->predicted_alpha;
    draw_at(scene, track, &fields, pose, false);
}

/* It goes on from where it was. Until its new values say how it moves, it rides along, or with no
 * parent keeps its speed. */
static void rejoin(const tw_scene *scene, tw_track *track, double ticks) {
    pose_fields fields;
    if (!track->has_pose || !find_fields(scene, track, &fields)) return;
    tw_pose pose = track->pose, earlier = pose;
    for (int axis = 0; axis < TW_POSE_AXES; axis++) {
        pose.at[axis] += track->velocity[axis] * step_of(scene, track);
        earlier.at[axis] = pose.at[axis] - (track->parent ? 0 : track->velocity[axis]);
    }

    tw_interpolated_value values[POSE_FIELDS], before[POSE_FIELDS];
    if (!store_pose(scene, track, &fields, earlier, before) ||
        !store_pose(scene, track, &fields, pose, values))
        return;
    for (int i = 0; i < POSE_FIELDS; i++)
        if (fields.tracks[i])
            tw_motion_resume(track, fields.tracks[i], &values[i], &before[i], ticks);
}

/* A teleport, its own or an ancestor's, says nothing of its speed. */
static void note_pose(const tw_scene *scene, tw_track *track) {
    tw_local_pose now;
    bool has_pose = tw_world_local_pose(scene->world, track->life.entity, &now) &&
                    tw_world_to_world_space(scene->world, &now) && now.position;
    for (int axis = 0; axis < TW_POSE_AXES; axis++) {
        if (!has_pose || !track->has_pose)
            track->velocity[axis] = 0;
        else if (step_of(scene, track) > 0 && now.teleports == track->pose_teleports)
            track->velocity[axis] =
                (now.pose.at[axis] - track->pose.at[axis]) / step_of(scene, track);
    }
    track->has_pose = has_pose;
    if (!has_pose) return;
    track->pose = now.pose;
    track->pose_teleports = now.teleports;
}

/* Whether an ancestor has a teleport still to be shown, or the budget has deferred all news of it
 * since the boarding. */
static bool may_teleport(const tw_scene *scene, const tw_scene_frame *frame,
                         const tw_track *track) {
    const tw_track *up = track;
    for (uint32_t depth = 0; depth < TW_MAX_ATTACHMENT_DEPTH && (up = parent_of(scene, up->parent));
         depth++) {
        tw_keyframe last;
        if (!up->is_ahead && frame->newest &&
            frame->source.at_or_before(frame->source.user, up->index, frame->newest, &last) &&
            tw_same_life(tw_life_of(scene->layout, last.row, up->index), up->life) &&
            (last.tick < track->boarding_tick ||
             tw_row_traits(scene->layout, last.row).teleports != up->teleports))
            return true;
    }
    return false;
}

/* An ancestor has just teleported. If that came before the boarding, the entity's own values now
 * put it nearer to where it was than they do with its offsets. */
static bool boarded_after_teleport(const tw_scene *scene, const tw_track *track) {
    const tw_track_plan *plan = &track->plan;
    pose_fields fields;
    tw_pose own, drawn;
    if (!track->has_pose || !find_fields(scene, track, &fields) ||
        !pose_of_row(scene, &fields, plan->predicted ? plan->predicted->row : plan->key.row,
                     &own) ||
        !tw_world_pose(scene->world, track->life.entity, &drawn))
        return false;

    double to_own = 0, to_drawn = 0;
    for (int axis = 0; axis < TW_POSE_AXES; axis++) {
        to_own += (own.at[axis] - track->pose.at[axis]) * (own.at[axis] - track->pose.at[axis]);
        to_drawn +=
            (drawn.at[axis] - track->pose.at[axis]) * (drawn.at[axis] - track->pose.at[axis]);
    }
    return 4 * to_own < to_drawn;
}

/* Ancestors come first, since they carry it. */
static void attach(const tw_scene *scene, const tw_scene_frame *frame, tw_track *track,
                   uint32_t depth) {
    if (track->is_attached || track->plan.action == TW_TRACK_NONE) return;
    track->is_attached = true;
    tw_track *parent = track->parent ? tw_track_find(scene, tw_entity_index(track->parent)) : NULL;
    if (parent && depth < TW_MAX_ATTACHMENT_DEPTH) attach(scene, frame, parent, depth + 1);

    const tw_track_plan *plan = &track->plan;
    track->crossed = false;
    track->teleported |= parent && parent->teleported;
    if (plan->action != TW_TRACK_SHOW) return;
    if (plan->predicted &&
        changes_parent(scene->layout, plan->predicted->earlier, plan->predicted->row))
        cross_in_prediction(scene, frame, track);
    else if (!plan->predicted && changes_parent(scene->layout, plan->key.row, plan->next.row))
        cross_between_keyframes(scene, frame, track);

    /* Within the predicted time a difference is a misprediction, and fades about as those do. */
    bool was_all_ahead = track->is_all_ahead;
    track->is_all_ahead = track->is_ahead && (!parent || parent->is_all_ahead);
    double ticks = tw_handover_ticks(scene, frame);
    if (was_all_ahead && track->is_all_ahead) ticks = fmin(ticks, 2 * scene->smoothing);
    if (track->rejoins && !track->teleported) {
        rejoin(scene, track, ticks);
        track->awaits_teleport = true;
        track->boarding_tick = plan->predicted ? frame->newest : plan->key.tick;
        track->awaited_ticks = 0;
    } else if (track->awaits_teleport && track->teleported &&
               boarded_after_teleport(scene, track)) {
        rejoin(scene, track, ticks);
        track->teleported = false;
    }
    track->rejoins = false;
    track->is_all_ahead &= track->offset_ticks <= 2 * scene->smoothing;

    if (!track->awaits_teleport) return;
    track->awaited_ticks += scene->fade_ticks;
    track->awaits_teleport =
        track->awaited_ticks < scene->second && may_teleport(scene, frame, track);
}

void tw_attachment_draw(const tw_scene *scene, const tw_scene_frame *frame) {
    for (uint32_t i = 0; i < scene->tracks.count; i++)
        attach(scene, frame, scene->tracks.items[i], 0);
    for (uint32_t i = 0; i < scene->tracks.count; i++) {
        tw_track *track = scene->tracks.items[i];
        track->is_attached = track->teleported = false;
        if (track->life.entity) note_pose(scene, track);
        track->was_ahead = track->is_ahead || (track->was_ahead && track->coasted);
    }
}
