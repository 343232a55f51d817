/* Which life each index shows in a frame, and how the hierarchy is kept whole while a parent and
 * its children are known at different ticks. */
#include "scene_state.h"

#include "base/memory.h"

/* Changes ripple one level in each pass at worst. Beyond this depth a child may outlast its parent.
 */
enum { MAX_PASSES = TW_MAX_ATTACHMENT_DEPTH };

static bool is_no_later(tw_life a, tw_life b) {
    if (a.entity != b.entity)
        return tw_entity_generation(a.entity) < tw_entity_generation(b.entity);
    return (uint8_t)(b.activations - a.activations) <= INT8_MAX;
}

/* Whether a keyframe's life is the prediction's to show, or has been. */
static bool is_predicted(const tw_scene *scene, const tw_scene_frame *frame, const tw_track *track,
                         uint32_t index, const tw_keyframe *key, tw_tick tick) {
    tw_life life = tw_life_of(scene->layout, key->row, index);
    if (track && tick < track->resume_tick && is_no_later(life, track->predicted_life)) return true;
    for (size_t i = 0; track && i < TW_ENDED_LIVES; i++)
        if (key->tick < track->ended[i].tick && tw_same_life(life, track->ended[i].life))
            return true;
    return frame->predictor && key->owner == frame->predictor &&
           tw_row_has_flag(scene->layout, key->row, TW_PREDICTED);
}

static tw_keyframe key_at(const tw_scene_frame *frame, uint32_t index, tw_tick tick) {
    tw_keyframe key;
    bool known =
        index < TW_LOCAL_INDEX && frame->source.at_or_before(frame->source.user, index, tick, &key);
    return known ? key : (tw_keyframe){0};
}

bool tw_scene_has_room(const tw_scene *scene, const tw_scene_frame *frame, uint32_t index,
                       const uint32_t *row) {
    const tw_track *track = tw_track_find(scene, index);
    tw_life life = tw_life_of(scene->layout, row, index);
    if (track && track->life.entity && (tw_same_life(track->life, life) || !track->is_ahead))
        return tw_same_life(track->life, life);

    tw_keyframe key = key_at(frame, index, frame->shown.tick);
    tw_tick tick = frame->shown.tick;
    while (!tw_rows_share_life(scene->layout, key.row, row)) {
        bool is_over = key.row && track && track->is_ahead &&
                       is_no_later(tw_life_of(scene->layout, key.row, index), track->life);
        if (key.row && !is_over && !is_predicted(scene, frame, track, index, &key, tick))
            return false;
        if (!frame->source.after(frame->source.user, index, tick, &key)) break;
        tick = key.tick;
    }
    return true;
}

static void find_next(const tw_scene *scene, const tw_scene_frame *frame, uint32_t index,
                      tw_track_plan *plan) {
    plan->has_next = frame->source.after(frame->source.user, index, frame->shown.tick, &plan->next);
    if (!plan->has_next || !tw_rows_share_life(scene->layout, plan->key.row, plan->next.row))
        plan->next.row = NULL;
}

static tw_track_plan plan_predicted(const tw_scene *scene, const tw_scene_frame *frame,
                                    uint32_t index, const tw_predicted_sample *predicted) {
    tw_track_plan plan = {
        .action = TW_TRACK_SHOW,
        .life = {predicted->entity, tw_row_traits(scene->layout, predicted->row).activations},
        .parent = predicted->parent,
        .key = key_at(frame, index, frame->shown.tick),
        .predicted = predicted,
    };
    if (!tw_same_life(tw_life_of(scene->layout, plan.key.row, index), plan.life))
        plan.key.row = NULL;
    if (plan.key.row) find_next(scene, frame, index, &plan);
    return plan;
}

tw_track_plan tw_plan_index(const tw_scene *scene, const tw_scene_frame *frame, uint32_t index,
                            tw_track *track, const tw_predicted_sample *predicted) {
    const tw_layout *layout = scene->layout;
    tw_life shown = track ? track->life : (tw_life){0};
    tw_life gone =
        tw_life_of(layout, predicted && predicted->is_gone ? predicted->row : NULL, index);
    bool ends = shown.entity && tw_same_life(shown, gone);
    if (track && shown.entity && (track->is_ahead || ends)) {
        track->predicted_life = shown;
        track->resume_tick = frame->newest;
    }
    if (track && !track->is_ahead)
        track->ahead_since = predicted && predicted->stand_in ? 0 : frame->newest;
    if (predicted && !predicted->is_gone) return plan_predicted(scene, frame, index, predicted);
    if (track && gone.entity && (ends || !tw_same_life(gone, track->ended[0].life))) {
        memmove(track->ended + 1, track->ended, (TW_ENDED_LIVES - 1) * sizeof *track->ended);
        track->ended[0] =
            (tw_ended_life){gone, frame->shown.tick + (tw_tick)frame->predicted_lead + 2};
    }

    /* One that is no longer predicted must not go back to before the snapshot that said so. */
    tw_track_plan plan = {.coasts = track && !ends && frame->shown.tick < track->resume_tick &&
                                    shown.entity && tw_same_life(shown, track->predicted_life)};
    plan.is_final = ends;
    if (plan.coasts) {
        plan.key = key_at(frame, index, track->resume_tick);
        ends = !tw_same_life(tw_life_of(layout, plan.key.row, index), shown);
        plan.coasts = !ends;
    }

    /* The next life may be due in the frame in which a predicted one ends. */
    bool left_view = plan.key.left_view;
    if (!plan.coasts) plan.key = key_at(frame, index, frame->shown.tick);
    if (ends) plan.key.left_view = left_view;
    plan.life = tw_life_of(layout, plan.key.row, index);
    if (!plan.key.row) return plan;
    if (tw_same_life(plan.life, shown)
            ? ends
            : tw_same_life(plan.life, gone) ||
                  is_predicted(scene, frame, track, index, &plan.key, frame->shown.tick))
        return plan;

    plan.action = TW_TRACK_SHOW;
    plan.parent = tw_row_traits(layout, plan.key.row).parent;
    if (!plan.coasts) find_next(scene, frame, index, &plan);
    return plan;
}

/* ---- The hierarchy ---- */

static tw_entity planned_entity(const tw_track *track) {
    if (!track || track->plan.action == TW_TRACK_NONE) return 0;
    return track->plan.action == TW_TRACK_SHOW ? track->plan.life.entity : track->life.entity;
}

/* A relative that is known to stay away for this long is hidden or inactive, and not just late. */
static bool can_keep(const tw_scene *scene, const tw_track *track) {
    return track->life.entity && track->plan.action != TW_TRACK_KEEP &&
           track->kept_ticks < scene->second;
}

static tw_entity planned_parent(const tw_track *track) {
    if (track->plan.action == TW_TRACK_NONE) return 0;
    return track->plan.action == TW_TRACK_SHOW ? track->plan.parent : track->parent;
}

/* Parents of different ticks may form a cycle, though those of one tick never do. */
static bool is_own_ancestor(const tw_scene *scene, const tw_track *track) {
    const tw_track *up = track;
    for (uint32_t depth = 0; depth < TW_MAX_ATTACHMENT_DEPTH; depth++) {
        tw_entity parent = planned_parent(up);
        up = parent ? tw_track_find(scene, tw_entity_index(parent)) : NULL;
        if (!up || planned_entity(up) != parent) return false;
        if (up == track) return true;
    }
    return false;
}

/* A pooled parent keeps its id, so a child that is ahead of it may mean its next life. */
static bool is_in_earlier_life(const tw_scene *scene, const tw_scene_frame *frame,
                               const tw_track *parent, tw_tick tick) {
    tw_life shown = parent->plan.action == TW_TRACK_SHOW ? parent->plan.life : parent->life;
    tw_life meant =
        tw_life_of(scene->layout, key_at(frame, parent->index, tick).row, parent->index);
    return meant.entity == shown.entity && !is_no_later(meant, shown);
}

/* Whether the parent that a child is displayed with is about to go, and the child may have left it
 * before that. */
static bool must_stay(const tw_scene *scene, const tw_track *parent, const tw_track *child) {
    const tw_track_plan *plan = &parent->plan;
    if ((plan->action == TW_TRACK_SHOW && tw_same_life(plan->life, parent->life)) ||
        plan->is_final || (plan->predicted && plan->predicted->stand_in) ||
        !can_keep(scene, parent))
        return false;
    tw_tick gone = plan->predicted || parent->is_ahead ? parent->ended_by : plan->key.tick;
    return child->plan.action == TW_TRACK_KEEP ||
           (!child->plan.predicted && child->plan.key.tick < gone);
}

/* Says whether it had to change a plan. */
static bool give_parent(const tw_scene *scene, const tw_scene_frame *frame, tw_track *child) {
    tw_track_plan *plan = &child->plan;
    tw_entity wanted = planned_parent(child);
    if (!wanted) return false;

    tw_track *parent = tw_track_find(scene, tw_entity_index(wanted));
    bool goes_on = plan->action == TW_TRACK_KEEP || tw_same_life(plan->life, child->life);
    bool is_new_link = !goes_on || wanted != child->parent;
    if (!is_new_link && parent && parent->life.entity == wanted &&
        must_stay(scene, parent, child)) {
        parent->plan.action = TW_TRACK_KEEP;
        return true;
    }

    /* The last frame had no cycle, so it is enough to hold back the links that are new. */
    tw_tick tick = plan->predicted ? frame->newest : plan->key.tick;
    if (planned_entity(parent) == wanted &&
        !(is_new_link &&
          (is_own_ancestor(scene, child) || is_in_earlier_life(scene, frame, parent, tick)))) {
        /* What is under a predicted entity is predicted, so this is the past of one that has been.
         */
        if (goes_on || plan->predicted || !parent->plan.predicted || tick < parent->ahead_since)
            return false;
    } else if (goes_on && is_new_link && can_keep(scene, child)) {
        plan->action = TW_TRACK_KEEP; /* until its new parent has come, or is no descendant */
        return true;
    }

    plan->action = TW_TRACK_NONE;
    plan->is_final = true;
    plan->key.left_view = !parent || parent->plan.key.left_view ||
                          (!plan->predicted && plan->key.tick >= parent->plan.key.tick);
    return true;
}

void tw_plan_hierarchy(tw_scene *scene, const tw_scene_frame *frame) {
    bool changed = true;
    for (uint32_t pass = 0; changed && pass < MAX_PASSES; pass++) {
        changed = false;
        for (uint32_t i = 0; i < scene->tracks.count; i++)
            changed |= give_parent(scene, frame, scene->tracks.items[i]);
    }
}
