/* A scene's state, for the files that make it up. It has a *track* for each index that is
 * displayed, and in that one for each field that interpolates. A frame first plans what each track
 * shows (lives.c), then writes the values (motion.c), and then mends changes of parent
 * (attachment.c). */
#ifndef TW_REPLICATION_SCENE_STATE_H
#define TW_REPLICATION_SCENE_STATE_H

#include "ecs/pose.h"
#include "replication/interpolate.h"
#include "replication/scene.h"

/* Two slopes, to tell steady motion from a single jump. */
enum { TW_TRACK_KEYS = 3 };

/* An entity that a budget leaves unmentioned for this long has most likely not changed. */
enum { TW_PATIENCE_SECONDS = 2 };

typedef struct tw_field_track {
    const tw_part *part;
    const tw_field *field;
    uint32_t number; /* among the part's sent fields */
    uint8_t key_count, drawn_count;
    bool is_ahead; /* it was last drawn in the prediction's time */
    bool coasted;  /* or by going on as it was */
    bool has_offset;
    float drawn_step; /* the ticks between the two in `drawn` */

    /* Newest first: its values in the last keyframes, and in the last rendered frames. */
    tw_interpolated_value keys[TW_TRACK_KEYS], drawn[2];

    /* Error offsets. The first runs out at an even pace, and so leaves steady motion steady. The
     * second is for mispredictions, and decays quickly. */
    tw_value_diff offset, correction;
} tw_field_track;

typedef struct tw_life {
    tw_entity entity; /* 0 for none */
    uint8_t activations;
} tw_life;

/* One that was predicted to have ended by a tick. It stays away even if it is no longer predicted.
 */
typedef struct tw_ended_life {
    tw_life life;
    tw_tick tick;
} tw_ended_life;

enum { TW_ENDED_LIVES = 3 }; /* of one index, within the interpolation delay */

typedef enum tw_track_action {
    TW_TRACK_NONE, /* whatever is there goes */
    TW_TRACK_SHOW,
    TW_TRACK_KEEP /* what is there stays, and moves on as it was, for a relative's sake */
} tw_track_action;

/* What a track is to show in this frame. */
typedef struct tw_track_plan {
    tw_track_action action;
    bool is_final; /* it cannot be kept */
    bool coasts;   /* its keyframe is ahead of the shown time, so it moves on as it was */
    tw_life life;
    tw_entity parent;
    tw_keyframe key, next; /* `next.row` is NULL unless it is of the same life */
    bool has_next;
    const tw_predicted_sample *predicted; /* NULL for one that is interpolated */
} tw_track_plan;

/* In a tick, and in world space. The spin is an axis, twice the tangent of half the angle long. */
typedef struct tw_pose_rate {
    double velocity[TW_POSE_AXES], spin[TW_POSE_AXES];
} tw_pose_rate;

/* A track's place in the world. */
typedef struct tw_track_place {
    /* In this frame. */
    bool is_done;
    bool changed_parent;
    bool jumped; /* it has appeared or teleported, or an ancestor has */

    tw_tick own_tick; /* that it is drawn from; the newest snapshot's if it is predicted */

    /* These are of it and its ancestors. */
    bool is_all_ahead;  /* they are predicted, and have caught up */
    bool is_exact;      /* they are between two keyframes, with no offsets */
    tw_tick known_tick; /* the oldest that they are drawn from */
    /* At which their offsets move it as they run out: in this frame, and in the next. */
    tw_pose_rate drift, next_drift;

    /* Its last jump and its last change of parent: the tick that brought each, and for how much
     * longer its ancestors may be drawn from before that. */
    tw_tick jump_tick, boarding_tick;
    double jump_patience, boarding_patience;
    bool waits; /* its offsets do not run out */

    /* As of the last frame. */
    bool has_pose, had_exact_pose, has_exact_rate;
    bool was_ahead; /* `pose` is in the prediction's time */
    tw_pose pose;
    tw_pose_rate rate, boarding_rate;
    tw_pose_rate own_rate; /* without the drift, which would overshoot if it were carried on */
} tw_track_place;

typedef struct tw_track {
    uint32_t index;
    tw_track_plan plan;

    /* What is displayed. */
    tw_life life;
    tw_entity parent;
    uint8_t teleports;
    bool is_ahead;
    tw_tick ahead_since;                     /* the newest snapshot's tick when it became so */
    bool coasted, extrapolated, lacks_speed; /* in the last frame */
    double kept_ticks;
    tw_tick ended_by; /* the newest snapshot's tick when its life was first to go; else 0 */
    tw_tick version;
    tw_entity successor; /* of a stand-in, in the frame in which it is replaced */

    /* The last life that was predicted here, and the tick before which it and older ones are past.
     */
    tw_life predicted_life;
    tw_tick resume_tick;
    tw_ended_life ended[TW_ENDED_LIVES]; /* newest first */

    tw_field_track *fields;
    uint32_t field_count;
    tw_tick key_ticks[TW_TRACK_KEYS];
    tw_traits key_traits;
    double offset_ticks; /* in which the offsets run out */

    bool interpolated_ahead; /* it was drawn between two predicted ticks */
    tw_track_place *place;   /* NULL unless the schema has relative positions */

    uint32_t presence[]; /* the last row's words before its lanes */
} tw_track;

typedef struct tw_track_list {
    tw_track **items; /* by index */
    uint32_t count, capacity;
} tw_track_list;

struct tw_scene {
    const tw_layout *layout;
    tw_world *world;
    double second, smoothing; /* in ticks */
    bool has_relative;

    tw_track_list tracks, spare;
    bool follows_on; /* from a frame at `shown` */
    tw_instant shown;
    double lead, predicted_alpha; /* of the predicted time, in that frame */
    double step, predicted_step;  /* the ticks since the frame before, in each time */
    bool is_idle;                 /* the server is paused, and the shown time has reached it */
    double fade_ticks;            /* the step, or while it is idle the real time */
};

static inline bool tw_same_life(tw_life a, tw_life b) {
    return a.entity == b.entity && a.activations == b.activations;
}

static inline tw_life tw_life_of(const tw_layout *layout, const uint32_t *row, uint32_t index) {
    return row ? (tw_life){tw_row_entity(row, index), tw_row_traits(layout, row).activations}
               : (tw_life){0};
}

/* scene.c */
/* NULL when there is none. */
tw_track *tw_track_find(const tw_scene *scene, uint32_t index);

/* lives.c */
/* Plans one index by itself. `predicted` may be NULL, and so may `track`. */
tw_track_plan tw_plan_index(const tw_scene *scene, const tw_scene_frame *frame, uint32_t index,
                            tw_track *track, const tw_predicted_sample *predicted);
/* Changes the plans so that every child has its parent. */
void tw_plan_hierarchy(tw_scene *scene, const tw_scene_frame *frame);

/* motion.c */
void tw_motion_free(const tw_scene *scene, tw_track *track);
/* Gives it the fields of a row. False when memory is short. */
bool tw_motion_reshape(const tw_scene *scene, tw_track *track, const uint32_t *row);
/* The next values do not follow on from the last. */
void tw_motion_jump(tw_track *track);
/* Writes the fields that interpolate, by the plan. */
void tw_motion_draw(const tw_scene *scene, const tw_scene_frame *frame, tw_track *track);
/* Whether its offsets are not to run out for now. */
bool tw_motion_waits(const tw_scene *scene, const tw_track *track);
void tw_motion_add_offsets(const tw_field_track *field, void *value);
/* A field that has just been drawn goes on from `value` instead, and was at `before` a tick
 * earlier. The difference runs out in so many ticks. */
void tw_motion_resume(tw_track *track, tw_field_track *field, const tw_interpolated_value *value,
                      const tw_interpolated_value *before, double ticks);

/* attachment.c */
void tw_attachment_draw(const tw_scene *scene, const tw_scene_frame *frame);

/* Passing from one time to the other takes twice their distance: half speed, or one and a half. */
static inline double tw_handover_ticks(const tw_scene *scene, const tw_scene_frame *frame) {
    return 2 * frame->predicted_lead > scene->smoothing ? 2 * frame->predicted_lead
                                                        : scene->smoothing;
}

#endif
