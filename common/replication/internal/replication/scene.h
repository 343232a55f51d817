/* Snapshot interpolation. A *scene* is the one writer of a displayed world, for a client and for a
 * playback alike. Each rendered frame it reads keyframes from a source, and keeps these promises:
 *
 * - Each life of an entity appears once and goes once, in order.
 * - A child is never there without its parent, and a local child goes with it.
 * - What moves steadily is drawn moving steadily. An entity with no later keyframe is extrapolated,
 *   and the error is smoothed away when one comes.
 *
 * A client also passes the entities that it predicts. Those are drawn ahead of the others, and pass
 * smoothly from one time to the other. */
#ifndef TW_REPLICATION_SCENE_H
#define TW_REPLICATION_SCENE_H

#include "replication/sample.h"

TW_BEGIN_API

/* An index at a tick at which it is known. The row lasts until the frame has been drawn. */
typedef struct tw_keyframe {
    tw_tick tick;
    const uint32_t *row; /* NULL when it was absent */
    /* Keyframes of one life that agree in this have the same row. 0 says nothing. */
    tw_tick version;
    tw_player owner;
    bool left_view; /* why it was absent */
} tw_keyframe;

/* Each is false when there is none. */
typedef struct tw_scene_source {
    void *user;
    /* Finds the first index from `*index` on that may have a keyframe with a row. */
    bool (*next_index)(void *user, uint32_t *index);
    bool (*at_or_before)(void *user, uint32_t index, tw_tick tick, tw_keyframe *out);
    bool (*after)(void *user, uint32_t index, tw_tick tick, tw_keyframe *out);
} tw_scene_source;

/* A predicted entity, under its displayed ids. */
typedef struct tw_predicted_sample {
    tw_entity entity, parent;
    tw_entity stand_in; /* one that it takes over from, and that the caller then removes; or 0 */
    tw_player owner;
    const uint32_t *row;
    const uint32_t *earlier; /* of the tick before; may be NULL */
    bool is_gone;            /* it is predicted to have been destroyed, so only `row` counts */
    bool in_parents_time;    /* its root is not predicted, and holds back its absolute position */
    bool is_passenger;       /* no input moves it here, so its own fields are interpolated */
} tw_predicted_sample;

typedef struct tw_scene_frame {
    tw_scene_source source;
    tw_instant shown;
    double idle_ticks; /* for which smoothing goes on besides, while the time stands still */

    /* The rest is zero in a playback. */
    tw_player predictor; /* what it owns and is `predicted` comes only from `predicted` */
    tw_tick newest;      /* that the source has */
    const tw_predicted_sample *predicted; /* by index, one for each at most */
    uint32_t predicted_count;
    double predicted_alpha; /* of the way back to `earlier` */
    double predicted_lead;  /* in ticks, over `shown` */
    double decay;           /* the part of each correction that outlasts this frame */
} tw_scene_frame;

typedef struct tw_scene tw_scene;

enum { TW_DEFAULT_SMOOTHING_MS = 100 };

/* The world is a mirror of the layout's schema, and both outlive the scene. Memory comes from the
 * layout's allocator. A `smoothing_ms` of 0 selects the default. */
tw_result tw_scene_create(const tw_layout *layout, tw_world *world, uint32_t tick_rate,
                          uint32_t smoothing_ms, tw_scene **out, tw_error *err);
/* Leaves the world as it is. */
void tw_scene_destroy(tw_scene *scene);
/* For a new level: empties the world. */
void tw_scene_clear(tw_scene *scene);
/* For a seek: the next frame does not follow on from the last, and may be earlier. */
void tw_scene_cut(tw_scene *scene);

/* Call it between tw_world_begin_tick and tw_world_end_tick. */
tw_result tw_scene_draw(tw_scene *scene, const tw_scene_frame *frame, tw_error *err);

/* Whether a predicted entity can have its own id yet: no other life at its index is still to be
 * shown. */
bool tw_scene_has_room(const tw_scene *scene, const tw_scene_frame *frame, uint32_t index,
                       const uint32_t *row);
/* Whether the last frame drew it. A child is left out while its parent is. */
bool tw_scene_shows(const tw_scene *scene, tw_entity entity);
/* Whether the last frame left it with an older state, to wait for its parent or a child. */
bool tw_scene_holds_back(const tw_scene *scene, tw_entity entity);
/* A rollback has changed the row that a predicted entity was last drawn with, under the same
 * parent. `earlier` is the new row of the tick before, and may be NULL. */
void tw_scene_correct(tw_scene *scene, tw_entity entity, const uint32_t *before,
                      const uint32_t *after, const uint32_t *earlier);
/* Removes a stand-in that another has taken over from, or that was not drawn. */
void tw_scene_remove(tw_scene *scene, tw_entity stand_in);

TW_END_API
#endif
