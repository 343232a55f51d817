/* Keeps an entity whose position is `relative` moving steadily through the world while its parent
 * changes. It runs once every field has been drawn, since it needs the parents' places. */
#include "scene_state.h"

#include "base/memory.h"
#include "proto/field.h"

enum { ROTATION = TW_POSE_AXES, POSE_FIELDS };

/* ---- Rates ---- */

static double dot(const double a[TW_POSE_AXES], const double b[TW_POSE_AXES]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static tw_pose_rate rate_between(tw_pose from, tw_pose to, double ticks) {
    tw_quat turn = tw_quat_multiply(to.rotation, tw_quat_inverse(from.rotation));
    double scale = turn.w != 0 ? 2 / (turn.w * ticks) : 0;
    tw_pose_rate rate = {.spin = {turn.x * scale, turn.y * scale, turn.z * scale}};
    for (int axis = 0; axis < TW_POSE_AXES; axis++)
        rate.velocity[axis] = (to.at[axis] - from.at[axis]) / ticks;
    return rate;
}

static void add_rate(tw_pose_rate *sum, const tw_pose_rate *rate, double factor) {
    for (int axis = 0; axis < TW_POSE_AXES; axis++) {
        sum->velocity[axis] += factor * rate->velocity[axis];
        sum->spin[axis] += factor * rate->spin[axis];
    }
}

static tw_pose advance(tw_pose pose, const tw_pose_rate *rate, double ticks) {
    for (int axis = 0; axis < TW_POSE_AXES; axis++) pose.at[axis] += rate->velocity[axis] * ticks;
    const double *spin = rate->spin;
    tw_quat turn = {(float)(spin[0] * ticks), (float)(spin[1] * ticks), (float)(spin[2] * ticks),
                    2};
    pose.rotation = tw_quat_multiply(tw_quat_normalize(turn), pose.rotation);
    return pose;
}

/* ---- Fields ---- */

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

static tw_track *track_of(const tw_scene *scene, tw_entity entity) {
    return entity ? tw_track_find(scene, tw_entity_index(entity)) : NULL;
}

/* Where a row puts it, with its parent as that will be displayed so many ticks later. */
static bool pose_of_row(const tw_scene *scene, const pose_fields *fields, const uint32_t *row,
                        double ticks, tw_pose *out) {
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

    tw_local_pose space = tw_local_pose_begin(tw_row_traits(layout, row).parent, 0);
    const tw_track *parent = track_of(scene, space.parent);
    if (!tw_world_to_world_space(scene->world, &space)) return false;
    *out = tw_pose_compose(parent ? advance(space.pose, &parent->place->rate, ticks) : space.pose,
                           local.pose);
    return true;
}

static void *value_of(const tw_scene *scene, const tw_track *track, const tw_field_track *field) {
    return (uint8_t *)tw_get(scene->world, track->life.entity, field->part->id) +
           field->field->offset;
}

/* Its pose in its parent's space as it is drawn, less that part of its offsets. */
static tw_pose without_offsets(const tw_scene *scene, const tw_track *track,
                               const pose_fields *fields, double part) {
    tw_local_pose local = fields->local;
    tw_interpolated_value values[POSE_FIELDS];
    const void *axes[TW_POSE_AXES] = {0};
    for (int i = 0; i < POSE_FIELDS; i++) {
        const tw_field_track *field = fields->tracks[i];
        if (!field) continue;
        memcpy(&values[i], value_of(scene, track, field), field->field->size);
        tw_field_add(field->field, &values[i], tw_value_diff_scale(field->offset, -part));
        if (i != ROTATION) axes[i] = &values[i];
    }
    tw_local_pose_set_position(&local, local.position, axes);
    if (fields->tracks[ROTATION])
        tw_local_pose_set_rotation(&local, local.rotation, &values[ROTATION]);
    return local.pose;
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

/* ---- The tick in which the parent changes ---- */

static bool changes_parent(const tw_layout *layout, const uint32_t *a, const uint32_t *b) {
    if (!tw_rows_share_life(layout, a, b)) return false;
    tw_traits from = tw_row_traits(layout, a), to = tw_row_traits(layout, b);
    return from.parent != to.parent && from.teleports == to.teleports;
}

/* Whether a row's parent, if it has one, is drawn just where it is, and its rate is known. */
static bool has_exact_parent(const tw_scene *scene, const uint32_t *row) {
    const tw_track *parent = track_of(scene, tw_row_traits(scene->layout, row).parent);
    return !parent ||
           (parent->place->is_exact && parent->place->has_exact_rate && !parent->place->jumped);
}

/* It is on its way from one place in the world to the other, which is where lag compensation finds
 * it. False across a wider gap, or with a parent that is not exact: it is then extrapolated, and
 * rejoins. */
static bool cross_between_keyframes(const tw_scene *scene, const tw_scene_frame *frame,
                                    tw_track *track) {
    const tw_track_plan *plan = &track->plan;
    tw_tick from_tick = track->key_ticks[0];
    if (!has_exact_parent(scene, plan->key.row) || !has_exact_parent(scene, plan->next.row) ||
        frame->shown.tick < from_tick || plan->next.tick != from_tick + 1)
        return false;

    double since = tw_instant_since(frame->shown, from_tick);
    pose_fields fields;
    tw_pose from, to;
    if (!find_fields(scene, track, &fields) || fields.tracks[0]->coasted ||
        !pose_of_row(scene, &fields, plan->key.row, -since, &from) ||
        !pose_of_row(scene, &fields, plan->next.row, 1 - since, &to))
        return false;
    draw_at(scene, track, &fields, tw_pose_lerp(from, to, since), true);
    return true;
}

/* How it moved over the spot of its new parent that it was on, which a turning parent moves too. */
static tw_pose_rate boarding_rate(const tw_track_place *place, const tw_track_place *parent) {
    if (!parent || !parent->has_pose) return place->rate;
    tw_pose carried = tw_pose_compose(advance(parent->pose, &parent->rate, 1),
                                      tw_pose_relative_to(parent->pose, place->pose));
    return rate_between(carried, advance(place->pose, &place->rate, 1), 1);
}

/* The prediction has no earlier value in the same space, so it comes in at the speed that it had.
 */
static void cross_in_prediction(const tw_scene *scene, const tw_scene_frame *frame, tw_track *track,
                                const tw_track_place *parent) {
    tw_track_place *place = track->place;
    pose_fields fields;
    tw_pose pose;
    if (!place->has_pose || !find_fields(scene, track, &fields) ||
        !tw_world_pose(scene->world, track->life.entity, &pose))
        return;
    if (place->changed_parent) place->boarding_rate = boarding_rate(place, parent);
    draw_at(scene, track, &fields, advance(pose, &place->boarding_rate, -frame->predicted_alpha),
            false);
}

/* ---- Going on under another parent ---- */

/* In the time that it was last drawn in: the shown one, or the predicted. */
static double step_of(const tw_scene *scene, const tw_track_place *place) {
    return place->was_ahead ? scene->predicted_step : scene->step;
}

/* For it to fall back from one pose to the other at half its speed. 0 if it has no need to, or if
 * that is further than the two times and a parent's wait for a keyframe can explain. */
static double ticks_to_fall_back(const tw_scene *scene, const tw_pose_rate *rate, tw_pose from,
                                 tw_pose to) {
    double squared = dot(rate->velocity, rate->velocity);
    double along = dot(rate_between(to, from, 1).velocity, rate->velocity);
    double most_ticks = scene->lead + TW_PATIENCE_SECONDS * scene->second;
    return along > 0 && along < most_ticks * squared ? 2 * along / squared : 0;
}

/* It goes on from where it was. Until its new values say how it moves, it rides along, or with no
 * parent keeps its speed. */
static void rejoin(const tw_scene *scene, const tw_scene_frame *frame, tw_track *track,
                   bool is_misprediction) {
    const tw_track_place *place = track->place;
    pose_fields fields;
    if (!place->has_pose || !find_fields(scene, track, &fields)) return;
    tw_local_pose own = fields.local;
    own.pose = without_offsets(scene, track, &fields, 1);
    if (!tw_world_to_world_space(scene->world, &own)) return;

    tw_pose_rate rate = place->own_rate;
    tw_pose pose = advance(place->pose, &rate, step_of(scene, place));
    double ticks = tw_handover_ticks(scene, frame);
    ticks = is_misprediction ? fmin(ticks, 2 * scene->smoothing)
                             : fmax(ticks, ticks_to_fall_back(scene, &rate, pose, own.pose));

    tw_interpolated_value values[POSE_FIELDS], before[POSE_FIELDS];
    if (!store_pose(scene, track, &fields, advance(pose, &rate, track->parent ? 0 : -1), before) ||
        !store_pose(scene, track, &fields, pose, values))
        return;
    for (int i = 0; i < POSE_FIELDS; i++)
        if (fields.tracks[i])
            tw_motion_resume(track, fields.tracks[i], &values[i], &before[i], ticks);
}

/* A rider counts the teleports that carry it. That count and the vehicle's may be shown in either
 * order, so a change of parent between the two is a jump. A vehicle's jump from before the boarding
 * leaves the rider where it is. */
static void follow_parent(const tw_scene *scene, const tw_scene_frame *frame, tw_track *track,
                          const tw_track_place *parent) {
    tw_track_place *place = track->place;
    double patience = TW_PATIENCE_SECONDS * scene->second;
    bool was_all_ahead = place->is_all_ahead;
    place->is_all_ahead = track->is_ahead && (!parent || parent->is_all_ahead);
    bool is_misprediction = was_all_ahead && place->is_all_ahead;

    if (place->jumped || (place->changed_parent && place->jump_patience > 0)) {
        place->jumped = true;
        place->jump_tick = place->own_tick;
    } else if (place->changed_parent) {
        bool is_exact = place->is_exact && !track->is_ahead &&
                        (!parent || (parent->is_exact && !parent->jumped));
        if (!is_exact) rejoin(scene, frame, track, is_misprediction);
        place->boarding_tick = parent ? TW_MAX(place->own_tick, parent->jump_tick) : 0;
        place->boarding_patience = is_exact ? 0 : patience;
    } else if (parent && parent->jumped && place->boarding_patience > 0) {
        rejoin(scene, frame, track, is_misprediction);
    } else if (parent && parent->jumped) {
        place->jumped = true;
        place->jump_tick = parent->jump_tick;
    }

    if (place->jumped) {
        place->jump_patience = patience;
        place->boarding_patience = 0;
    }
    place->is_all_ahead &= track->offset_ticks <= 2 * scene->smoothing;
}

static const tw_track *root_of(const tw_scene *scene, const tw_track *track) {
    const tw_track *up;
    for (int depth = 0; depth < TW_MAX_ATTACHMENT_DEPTH && (up = track_of(scene, track->parent));
         depth++)
        track = up;
    return track;
}

static tw_pose_rate own_drift(const tw_scene *scene, const tw_track *track,
                              const pose_fields *fields, const tw_track_place *parent) {
    tw_pose space = parent && parent->has_pose ? parent->pose : tw_pose_identity();
    tw_pose later = without_offsets(scene, track, fields, 1 / fmax(track->offset_ticks, 1));
    return rate_between(tw_pose_compose(space, fields->local.pose), tw_pose_compose(space, later),
                        1);
}

/* A parent that turns as it catches up swings its riders round. */
static tw_pose_rate carried_drift(const tw_track_place *place, const tw_track_place *parent) {
    if (!parent) return (tw_pose_rate){0};
    if (!place->has_pose || !parent->has_pose ||
        dot(parent->next_drift.spin, parent->next_drift.spin) == 0)
        return parent->next_drift;
    tw_pose later = tw_pose_compose(advance(parent->pose, &parent->next_drift, 1),
                                    tw_pose_relative_to(parent->pose, place->pose));
    return rate_between(place->pose, later, 1);
}

/* A rider's offsets wait while they may be its new ancestors' error, or would run out on top of
 * theirs, since either could take it backwards. */
static void pace_offsets(const tw_scene *scene, tw_track *track, const tw_track_place *parent) {
    tw_track_place *place = track->place;
    pose_fields fields;
    bool has_offsets = track->offset_ticks > 0 && find_fields(scene, track, &fields);
    tw_pose_rate own = has_offsets ? own_drift(scene, track, &fields, parent) : (tw_pose_rate){0};
    tw_pose_rate carried = carried_drift(place, parent);

    if (place->known_tick >= place->jump_tick) place->jump_patience = 0;
    if (!parent || place->known_tick >= place->boarding_tick) place->boarding_patience = 0;
    place->waits = parent && track->offset_ticks > 0 &&
                   (place->boarding_patience > 0 || root_of(scene, track)->lacks_speed ||
                    8 * dot(own.velocity, carried.velocity) > dot(own.velocity, own.velocity));
    place->jump_patience = fmax(place->jump_patience - scene->fade_ticks, 0);
    place->boarding_patience = fmax(place->boarding_patience - scene->fade_ticks, 0);

    place->drift = place->next_drift;
    place->next_drift = carried;
    if (has_offsets && !fields.tracks[0]->coasted && !tw_motion_waits(scene, track))
        add_rate(&place->next_drift, &own, 1);
}

/* Ancestors come first, since they carry it. */
static void attach(const tw_scene *scene, const tw_scene_frame *frame, tw_track *track,
                   uint32_t depth) {
    if (!track || track->place->is_done || track->plan.action == TW_TRACK_NONE ||
        depth > TW_MAX_ATTACHMENT_DEPTH)
        return;
    tw_track_place *place = track->place;
    place->is_done = true;
    tw_track *above = track_of(scene, track->parent);
    const tw_track_place *parent = above ? above->place : NULL;
    attach(scene, frame, above, depth + 1);

    const tw_track_plan *plan = &track->plan;
    bool shows = plan->action == TW_TRACK_SHOW, crossed = false;
    if (shows && plan->predicted &&
        changes_parent(scene->layout, plan->predicted->earlier, plan->predicted->row)) {
        cross_in_prediction(scene, frame, track, parent);
    } else if (shows && !plan->predicted &&
               changes_parent(scene->layout, plan->key.row, plan->next.row)) {
        attach(scene, frame, track_of(scene, tw_row_traits(scene->layout, plan->next.row).parent),
               depth + 1);
        crossed = cross_between_keyframes(scene, frame, track);
    }

    if (shows) place->own_tick = plan->predicted ? frame->newest : plan->key.tick;
    follow_parent(scene, frame, track, parent);
    place->known_tick = parent ? TW_MIN(place->own_tick, parent->known_tick) : place->own_tick;
    place->is_exact = !track->is_ahead && !track->coasted && track->offset_ticks == 0 &&
                      (crossed || !track->extrapolated) && (!parent || parent->is_exact);
    pace_offsets(scene, track, parent);
}

/* A jump says nothing of its speed. */
static void note_pose(const tw_scene *scene, tw_track *track) {
    tw_track_place *place = track->place;
    tw_pose now;
    bool has_pose = tw_world_pose(scene->world, track->life.entity, &now);
    if (!has_pose || !place->has_pose) {
        place->rate = place->own_rate = (tw_pose_rate){0};
        place->has_exact_rate = false;
    } else if (step_of(scene, place) > 0) {
        if (!place->jumped) {
            place->rate = place->own_rate = rate_between(place->pose, now, step_of(scene, place));
            add_rate(&place->own_rate, &place->drift, -1);
        }
        place->has_exact_rate = place->is_exact && place->had_exact_pose && !place->jumped;
    }
    place->had_exact_pose = place->is_exact;
    place->has_pose = has_pose;
    place->pose = now;

    const tw_track *root = root_of(scene, track);
    place->was_ahead = root->is_ahead || (root->place->was_ahead && root->coasted);
}

void tw_attachment_draw(const tw_scene *scene, const tw_scene_frame *frame) {
    for (uint32_t i = 0; i < scene->tracks.count; i++)
        attach(scene, frame, scene->tracks.items[i], 0);
    for (uint32_t i = 0; i < scene->tracks.count; i++) {
        tw_track *track = scene->tracks.items[i];
        if (track->life.entity) note_pose(scene, track);
        track->place->is_done = track->place->changed_parent = track->place->jumped = false;
    }
}
