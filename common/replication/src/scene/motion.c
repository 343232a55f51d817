/* Interpolation, extrapolation (dead reckoning) and error smoothing, for each field of a track. */
#include "scene_state.h"

#include "base/memory.h"

#include <math.h>

/* An error of extrapolation runs out in as long as it took to build up, but within this. */
static const double longest_fade_seconds = 0.5;

static bool is_tracked(const tw_layout *layout, const tw_part *part, uint32_t number) {
    tw_sent_field sent = tw_part_field(layout, part, number);
    return tw_field_interpolates(sent.field) && !sent.counts_list;
}

/* Counts the fields of a row, and lists them if there is somewhere to. */
static uint32_t list_fields(const tw_layout *layout, const uint32_t *row, tw_field_track *out) {
    uint32_t count = 0;
    for (tw_row_cursor at = {0}; tw_row_next(layout, row, &at);) {
        for (uint32_t i = 0; at.part->any_flags & TW_INTERPOLATED && i < at.part->packing_count;
             i++) {
            if (!is_tracked(layout, at.part, i)) continue;
            if (out)
                out[count] =
                    (tw_field_track){at.part, tw_part_field(layout, at.part, i).field, .number = i};
            count++;
        }
    }
    return count;
}

void tw_motion_free(const tw_scene *scene, tw_track *track) {
    tw_free(&scene->layout->allocator, track->fields, track->field_count, sizeof *track->fields);
    track->fields = NULL;
    track->field_count = 0;
}

bool tw_motion_reshape(const tw_scene *scene, tw_track *track, const uint32_t *row) {
    uint32_t count = list_fields(scene->layout, row, NULL);
    tw_field_track *fields =
        count ? tw_alloc(&scene->layout->allocator, count, sizeof *fields) : NULL;
    if (count && !fields) return false;
    list_fields(scene->layout, row, fields);

    for (uint32_t i = 0, old = 0; i < count; i++) {
        while (old < track->field_count && track->fields[old].part < fields[i].part) old++;
        if (old < track->field_count && track->fields[old].part == fields[i].part)
            fields[i] = track->fields[old++];
    }
    tw_motion_free(scene, track);
    track->fields = fields;
    track->field_count = count;
    return true;
}

void tw_motion_jump(tw_track *track) {
    for (uint32_t number = 0; number < track->field_count; number++) {
        tw_field_track *field = &track->fields[number];
        field->drawn_count = 0;
        field->has_offset = field->coasted = false;
        field->offset = field->correction = (tw_value_diff){{0}};
    }
    track->offset_ticks = 0;
}

/* ---- Extrapolation ---- */

static double dot(tw_value_diff a, tw_value_diff b) {
    return a.parts[0] * b.parts[0] + a.parts[1] * b.parts[1] + a.parts[2] * b.parts[2];
}

static tw_value_diff slope_at(const tw_field_track *field, const tw_tick *ticks, size_t key) {
    tw_value_diff diff = tw_field_diff(field->field, &field->keys[key + 1], &field->keys[key]);
    return tw_value_diff_scale(diff, 1 / (double)(ticks[key] - ticks[key + 1]));
}

/* Goes on at the lesser of the last two slopes, and not at all if they disagree, so that a single
 * jump or a turn is not carried on. */
static tw_interpolated_value extrapolate(const tw_field_track *field, const tw_tick *ticks,
                                         tw_instant shown) {
    tw_interpolated_value value = field->keys[0];
    if (field->key_count < 2 || shown.tick < ticks[0]) return value;

    tw_value_diff slope = slope_at(field, ticks, 0);
    if (field->key_count > 2) {
        tw_value_diff earlier = slope_at(field, ticks, 1);
        if (dot(slope, earlier) <= 0) return value;
        if (dot(earlier, earlier) < dot(slope, slope)) slope = earlier;
    }
    tw_field_add(field->field, &value,
                 tw_value_diff_scale(slope, tw_instant_since(shown, ticks[0])));
    return value;
}

static double step_of(const tw_scene *scene, const tw_field_track *field) {
    return field->is_ahead ? scene->predicted_step : scene->step;
}

/* Where it would be drawn if it went on as in the last frame, and by the same clock. */
static tw_interpolated_value coast(const tw_scene *scene, const tw_field_track *field) {
    tw_interpolated_value value = field->drawn[0];
    if (field->drawn_count > 1) {
        tw_value_diff moved = tw_field_diff(field->field, &field->drawn[1], &field->drawn[0]);
        tw_field_add(field->field, &value,
                     tw_value_diff_scale(moved, step_of(scene, field) / field->drawn_step));
    }
    return value;
}

/* ---- Offsets ---- */

static bool is_negligible(tw_value_diff diff) {
    const double least = 1e-9;
    return dot(diff, diff) < least * least;
}

static void fade_offsets(tw_field_track *field, double fade, double decay) {
    if (!field->has_offset) return;
    field->offset = tw_value_diff_scale(field->offset, fade);
    field->correction = tw_value_diff_scale(field->correction, decay);
    field->has_offset = !is_negligible(field->offset) || !is_negligible(field->correction);
}

void tw_motion_add_offsets(const tw_field_track *field, void *value) {
    if (!field->has_offset) return;
    tw_field_add(field->field, value, field->offset);
    tw_field_add(field->field, value, field->correction);
}

/* Makes `value` be drawn as `wanted`, for now. */
static void set_offset(tw_track *track, tw_field_track *field, const void *value,
                       const void *wanted, double ticks) {
    field->offset = tw_field_diff(field->field, value, wanted);
    field->correction = (tw_value_diff){{0}};
    field->has_offset = !is_negligible(field->offset);
    if (field->has_offset) track->offset_ticks = fmax(track->offset_ticks, ticks);
}

void tw_motion_resume(tw_track *track, tw_field_track *field, const tw_interpolated_value *value,
                      const tw_interpolated_value *before, double ticks) {
    tw_interpolated_value own = field->drawn[0];
    if (field->has_offset) {
        tw_field_add(field->field, &own, tw_value_diff_scale(field->correction, -1));
        tw_field_add(field->field, &own, tw_value_diff_scale(field->offset, -1));
    }
    set_offset(track, field, &own, value, ticks);
    field->drawn[0] = *value;
    field->drawn[1] = *before;
    field->drawn_step = 1;
    field->drawn_count = 2;
    field->coasted = !field->is_ahead || track->coasted;
}

void tw_scene_correct(tw_scene *scene, tw_entity entity, const uint32_t *before,
                      const uint32_t *after, const uint32_t *earlier) {
    const tw_layout *layout = scene->layout;
    tw_track *track = tw_track_find(scene, tw_entity_index(entity));
    if (!track || track->life.entity != entity) return;

    tw_sample sample = tw_sample_make(layout, after, track->interpolated_ahead ? earlier : NULL,
                                      scene->predicted_alpha);
    for (uint32_t number = 0; number < track->field_count; number++) {
        tw_field_track *field = &track->fields[number];
        const uint32_t *was = tw_row_lanes(layout, before, field->part),
                       *is = tw_row_lanes(layout, after, field->part);
        tw_interpolated_value drawn, right;
        if (!field->is_ahead || !was || !is ||
            !tw_field_unpack(layout, field->part, field->number, was, &drawn) ||
            !tw_field_unpack(layout, field->part, field->number, is, &right) ||
            memcmp(&drawn, &right, field->field->size) == 0)
            continue;

        /* After a change of speed the error differs from tick to tick, so it is taken where it was
         * drawn. */
        if (sample.other && field->drawn_count > 1) {
            tw_value_diff back = tw_field_diff(field->field, &field->drawn[0], &field->drawn[1]);
            tw_field_add(field->field, &drawn, tw_value_diff_scale(back, sample.alpha));
            tw_sample_field(layout, &sample, field->part, field->number, &right);
        }
        tw_field_add(field->field, &drawn, field->correction);
        field->correction = tw_field_diff(field->field, &right, &drawn);
        field->has_offset = true;
    }
}

/* ---- Drawing ---- */

/* What the fields of one track share in a frame. */
typedef struct drawing {
    const tw_scene *scene;
    const tw_scene_frame *frame;
    tw_track *track;
    tw_sample shown, ahead; /* a `row` may be NULL */
    tw_sample shown_before; /* the line of `shown`, a tick earlier */
    bool has_next;          /* a later keyframe follows on from the shown one */
    bool extrapolates;
    bool is_new_key;
    bool learns; /* it was extrapolated, and more is known now */
    bool agrees; /* the two samples have one parent, and no teleport between */
    tw_tick old_ticks[TW_TRACK_KEYS];
    double learning_ticks;
} drawing;

static void add_key(const drawing *job, tw_field_track *field) {
    const tw_layout *layout = job->scene->layout;
    const uint32_t *lanes = tw_row_lanes(layout, job->shown.row, field->part);
    if (lanes && !job->is_new_key && field->key_count > 0) return;

    memmove(field->keys + 1, field->keys, (TW_TRACK_KEYS - 1) * sizeof *field->keys);
    bool is_used = lanes && tw_field_unpack(layout, field->part, field->number, lanes, field->keys);
    field->key_count = is_used ? (uint8_t)TW_MIN(field->key_count + 1, TW_TRACK_KEYS) : 0;
}

static bool comes_from_prediction(const drawing *job, const tw_field_track *field) {
    const tw_predicted_sample *predicted = job->track->plan.predicted;
    if (!predicted || !job->ahead.row) return false;
    uint32_t flags = field->field->flags;
    bool is_held_back =
        predicted->is_passenger ||
        ((flags & (TW_POSITION | TW_RELATIVE)) == TW_POSITION && predicted->in_parents_time);
    return (flags & TW_PREDICTED && !is_held_back) || !job->agrees || field->key_count == 0;
}

/* False for an unused slot of a list. */
static bool find_value(const drawing *job, const tw_field_track *field, bool is_ahead,
                       tw_interpolated_value *out) {
    const tw_sample *sample = is_ahead ? &job->ahead : &job->shown;
    if (is_ahead || !job->extrapolates)
        return tw_sample_field(job->scene->layout, sample, field->part, field->number, out);
    *out = extrapolate(field, job->track->key_ticks, job->frame->shown);
    return field->key_count > 0;
}

/* Where the line that it is drawn on was a tick earlier. False when there is no such line. */
static bool find_earlier(const drawing *job, const tw_field_track *field,
                         tw_interpolated_value *out) {
    tw_sample before = field->is_ahead ? job->ahead : job->shown_before;
    before.alpha += field->is_ahead;
    return before.other &&
           tw_sample_field(job->scene->layout, &before, field->part, field->number, out);
}

/* One that has stood still sets off in the very frame in which its speed becomes known. */
static void set_off(const drawing *job, const tw_field_track *field,
                    const tw_interpolated_value *value, tw_interpolated_value *guess) {
    if (field->drawn_count > 1 &&
        !is_negligible(tw_field_diff(field->field, &field->drawn[1], &field->drawn[0])))
        return;

    tw_interpolated_value earlier;
    tw_value_diff slope = {{0}};
    if (find_earlier(job, field, &earlier))
        slope = tw_field_diff(field->field, &earlier, value);
    else if (!field->is_ahead && job->extrapolates && field->key_count == 2)
        slope = slope_at(field, job->track->key_ticks, 0);
    tw_field_add(field->field, guess, tw_value_diff_scale(slope, step_of(job->scene, field)));
}

/* Whether a second keyframe may yet come to give it a speed. */
static bool awaits_key(const drawing *job) {
    double due = (double)job->track->key_ticks[0] + TW_PATIENCE_SECONDS * job->scene->second;
    return !job->track->plan.predicted && !job->has_next && (double)job->frame->shown.tick <= due;
}

/* False when there is nothing to draw. */
static bool draw_field(const drawing *job, tw_field_track *field, tw_interpolated_value *out) {
    tw_track *track = job->track;
    const tw_track_plan *plan = &track->plan;
    bool learns = job->learns && !field->is_ahead && field->key_count > 0 && field->drawn_count > 0;
    tw_interpolated_value guess = {{0}};
    if (learns) guess = extrapolate(field, job->old_ticks, job->frame->shown);

    /* One that has been going on as it was, or was ahead, goes on until its keyframes give it a
     * speed. */
    bool is_kept = plan->action == TW_TRACK_KEEP, coasted = field->coasted;
    if (!is_kept) add_key(job, field);
    bool has_speed = field->key_count > 1 || !awaits_key(job) || job->scene->is_idle;
    field->coasted = field->drawn_count > 0 &&
                     (is_kept || plan->coasts || ((coasted || field->is_ahead) && !has_speed));
    if (field->coasted || is_kept) {
        if (field->coasted) *out = coast(job->scene, field);
        return field->coasted;
    }

    bool is_ahead = comes_from_prediction(job, field);
    bool hands_over = field->drawn_count > 0 && (is_ahead != field->is_ahead || coasted);
    if (hands_over) guess = coast(job->scene, field);
    field->is_ahead = is_ahead || (field->is_ahead && plan->coasts);
    field->coasted = plan->coasts; /* with nothing to go on from, but not in its own time either */
    if (!find_value(job, field, is_ahead, out)) return false;

    if (hands_over || learns) set_off(job, field, out, &guess);
    if (hands_over) {
        set_offset(track, field, out, &guess, tw_handover_ticks(job->scene, job->frame));
    } else if (learns) {
        tw_motion_add_offsets(field, &guess);
        set_offset(track, field, out, &guess, job->learning_ticks);
    }
    tw_motion_add_offsets(field, out);
    return true;
}

static void take_keyframe(drawing *job) {
    const tw_layout *layout = job->scene->layout;
    tw_track *track = job->track;
    const tw_track_plan *plan = &track->plan;
    tw_traits traits = tw_row_traits(layout, plan->key.row);
    if (traits.parent != track->key_traits.parent ||
        traits.teleports != track->key_traits.teleports)
        for (uint32_t i = 0; i < track->field_count; i++) track->fields[i].key_count = 0;
    track->key_traits = traits;

    /* A source may forget at which ticks it knew a row, and so give an older one than before. */
    memcpy(job->old_ticks, track->key_ticks, sizeof job->old_ticks);
    job->is_new_key = plan->key.tick > track->key_ticks[0];
    if (job->is_new_key) {
        memmove(track->key_ticks + 1, track->key_ticks, (TW_TRACK_KEYS - 1) * sizeof(tw_tick));
        track->key_ticks[0] = plan->key.tick;
    }

    tw_instant shown = job->frame->shown;
    tw_tick from = track->key_ticks[0];
    double since = shown.tick < from ? 0 : tw_instant_since(shown, from);
    const uint32_t *next = plan->next.tick > from ? plan->next.row : NULL;
    job->shown = tw_sample_make(layout, plan->key.row, next,
                                next ? since / (double)(plan->next.tick - from) : 0);
    job->shown_before = tw_sample_make(layout, plan->key.row, next, 1);
    job->shown_before.alpha = next ? (since - 1) / (double)(plan->next.tick - from) : 0;
    job->has_next = next == plan->key.row || job->shown_before.other;
    job->extrapolates = since > 0 && !job->has_next;
    job->learns = track->extrapolated && (job->is_new_key || !job->extrapolates);

    /* After a leap of the clock there is nothing to keep smooth. */
    double guessed = job->learns && shown.tick >= job->old_ticks[0]
                         ? tw_instant_since(shown, job->old_ticks[0]) - job->scene->step
                         : 0;
    job->learning_ticks =
        fmax(fmin(guessed, longest_fade_seconds * job->scene->second), job->scene->smoothing);
    job->learns &= job->scene->step < job->learning_ticks;
}

static void take_prediction(drawing *job) {
    const tw_layout *layout = job->scene->layout;
    const tw_predicted_sample *predicted = job->track->plan.predicted;
    job->ahead =
        tw_sample_make(layout, predicted->row, predicted->earlier, job->frame->predicted_alpha);

    tw_traits ahead = tw_row_traits(layout, predicted->row),
              shown = tw_row_traits(layout, job->shown.row);
    job->agrees =
        job->shown.row && ahead.parent == shown.parent && ahead.teleports == shown.teleports;
}

/* The prediction knows its speed, whatever the clocks and corrections have done in this frame. In a
 * first frame, so do two keyframes. */
static void note_drawn(const drawing *job, tw_field_track *field, tw_interpolated_value value,
                       double step) {
    tw_interpolated_value earlier;
    if ((field->is_ahead || field->drawn_count == 0) && find_earlier(job, field, &earlier)) {
        tw_motion_add_offsets(field, &earlier);
        field->drawn[1] = earlier;
        field->drawn_step = 1;
        field->drawn_count = 2;
    } else if (field->drawn_count == 0) {
        field->drawn_count = 1;
    } else if (step > 0) {
        field->drawn[1] = field->drawn[0];
        field->drawn_step = (float)step;
        field->drawn_count = 2;
    } else {
        /* What moves it while the time stands still is no part of its speed. */
        tw_field_add(field->field, &field->drawn[1],
                     tw_field_diff(field->field, &field->drawn[0], &value));
    }
    field->drawn[0] = value;
}

/* They wait while running out might take it backwards. Another's entity that has become predicted
 * sets off at the tick that said so, which lag compensation goes by. */
bool tw_motion_waits(const tw_scene *scene, const tw_track *track) {
    if (track->place && track->parent) return track->place->waits;
    const tw_predicted_sample *predicted = track->plan.predicted;
    return track->lacks_speed ||
           (predicted && !predicted->owner && scene->shown.tick < track->ahead_since);
}

/* Runs its offsets out for this frame, and returns the part that is left. In a pause nothing is
 * steady any more, so it goes to its place. */
static double fade_track(const tw_scene *scene, tw_track *track) {
    double ticks = scene->fade_ticks;
    if (scene->is_idle)
        ticks *= fmax(track->offset_ticks / scene->smoothing, 1);
    else if (tw_motion_waits(scene, track))
        ticks = 0;
    else if (track->is_ahead)
        ticks = fmin(ticks, scene->predicted_step);

    double left = track->offset_ticks > ticks ? 1 - ticks / track->offset_ticks : 0;
    track->offset_ticks *= left;
    return left;
}

/* Whether it may stand still only for lack of a second keyframe. */
static bool lacks_speed(const drawing *job) {
    const tw_track *track = job->track;
    if (track->is_ahead || !awaits_key(job)) return false;
    for (uint32_t i = 0; i < track->field_count; i++)
        if (track->fields[i].key_count > 1) return false;
    return track->field_count > 0;
}

void tw_motion_draw(const tw_scene *scene, const tw_scene_frame *frame, tw_track *track) {
    const tw_track_plan *plan = &track->plan;
    bool is_kept = plan->action == TW_TRACK_KEEP;
    bool coasts = is_kept || plan->coasts;
    drawing job = {.scene = scene, .frame = frame, .track = track};
    if (!is_kept && track->field_count > 0 && plan->key.row) take_keyframe(&job);
    if (!is_kept && track->field_count > 0 && plan->predicted) take_prediction(&job);

    double fade = fade_track(scene, track);
    uint8_t *component = NULL;
    for (uint32_t i = 0; i < track->field_count; i++) {
        tw_field_track *field = &track->fields[i];
        if (i == 0 || field->part != field[-1].part)
            component = tw_get(scene->world, track->life.entity, field->part->id);
        fade_offsets(field, fade, frame->decay);

        double step = step_of(scene, field); /* of the clock that it had, if it now changes */
        tw_interpolated_value value;
        if (!draw_field(&job, field, &value)) {
            field->drawn_count = 0;
            continue;
        }

        if (component) memcpy(component + field->field->offset, &value, field->field->size);
        note_drawn(&job, field, value, step);
    }
    track->coasted = coasts;
    track->lacks_speed = lacks_speed(&job);
    track->interpolated_ahead = job.ahead.other != NULL;
    track->extrapolated = job.extrapolates && !coasts;
}
