/* The displayed world, which is written anew for each rendered frame.
 *
 * Most of its entities come from snapshot interpolation: they are sampled from the receiver's
 * history at the interpolation clock's time. A predicted one is drawn ahead of that, with error
 * smoothing. It also holds its index, which keeps the interpolated copy of it off the display, even
 * after it has gone. */
#ifndef TW_CLIENT_DISPLAY_H
#define TW_CLIENT_DISPLAY_H

#include "base/bytes.h"
#include "predict/predicted_frame.h"
#include "replication/interpolate.h"
#include "replication/receiver.h"

#include <tickwire/prediction.h>

typedef struct tw_smoothed_entity {
    tw_entity entity;       /* in the predicted world */
    tw_entity shown;        /* in the displayed world; it differs for a predicted spawn */
    tw_value_diff *offsets; /* what is left of corrections, for each sent field; NULL for nothing */
    bool drawn;
} tw_smoothed_entity;

typedef struct tw_predicted_index {
    tw_entity entity;
    tw_tick until; /* once it has gone: a tick at which it was absent */
    bool held;     /* it is still predicted */
} tw_predicted_index;

typedef struct tw_display_state {
    tw_display options;
    void (*matched)(void *game, tw_entity stand_in, tw_entity entity);
    void *game;
    bool wanted;

    const tw_layout *layout; /* these two come with the schema, */
    tw_world *world;
    tw_player player;         /* and these with the welcome */
    uint32_t duplicate_ticks; /* how long the server's copy of a predicted event is waited for */
    uint64_t drawn_ns;

    /* Both are sorted by entity. */
    tw_smoothed_entity *smoothed;
    uint32_t smoothed_count, smoothed_capacity;
    tw_predicted_index *indices;
    uint32_t index_count, index_capacity;

    tw_buffer row; /* a predicted entity's, under its displayed ids */
    tw_buffer server_events, predicted_events;
    tw_buffer lanes; /* for comparing two events */
} tw_display_state;

/* What one rendered frame is made from. */
typedef struct tw_display_frame {
    uint64_t now_ns;
    bool ended; /* the connection has, so every event is due */

    const tw_receiver *receiver; /* NULL leaves the entities as they are */
    const tw_world *mirror;
    tw_tick newest; /* snapshot */
    tw_instant shown;
    double extrapolation; /* the most, in ticks */

    /* The predicted entities are drawn this fraction of the way from `previous` to `present`.
     * Either may be NULL. */
    const tw_world *predicted;
    const tw_predicted_frame *confirmed, *previous, *present;
    double predicted_fraction;
} tw_display_frame;

/* Those that return bool are false when memory is short. */

/* display.c */
void tw_display_init(tw_display_state *display, const tw_allocator *allocator,
                     const tw_display *options, const tw_prediction *prediction);
void tw_display_free(tw_display_state *display);
void tw_display_restart(tw_display_state *display);
tw_result tw_display_update(tw_display_state *display, const tw_display_frame *frame,
                            tw_error *err);
/* An index as interpolation has it. */
tw_sample tw_display_sample(const tw_display_state *display, const tw_display_frame *frame,
                            uint32_t index);

/* smoothing.c */
void tw_smoothing_clear(tw_display_state *display);
tw_result tw_smoothing_draw(tw_display_state *display, const tw_display_frame *frame,
                            tw_error *err);
/* A rollback has turned the newest predicted frame from `before` into `after`. */
bool tw_smoothing_correct(tw_display_state *display, tw_predicted_frame *before,
                          tw_predicted_frame *after);
/* The displayed id for one of the predicted world; 0 for a predicted spawn that is not shown. */
tw_entity tw_smoothing_displayed_id(const tw_display_state *display, tw_entity entity);
/* NULL for an index that interpolation may use. */
const tw_predicted_index *tw_predicted_index_find(const tw_display_state *display, uint32_t index);

/* events.c */
bool tw_display_add_event(tw_display_state *display, const tw_event *event);
bool tw_display_add_predicted_event(tw_display_state *display, const tw_event *event);
/* Posts the predicted events, and the server's up to `tick`, in the displayed world. */
bool tw_display_post_events(tw_display_state *display, tw_tick newest, tw_tick tick);

#endif
