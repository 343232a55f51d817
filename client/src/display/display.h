/* The displayed world, which is drawn anew for each rendered frame. A scene (replication/scene.h)
 * does that, from the receiver's history and the predicted frames. This adds what only a client
 * has: the stand-ins of predicted spawns, and events, of which the server's may duplicate predicted
 * ones. */
#ifndef TW_CLIENT_DISPLAY_H
#define TW_CLIENT_DISPLAY_H

#include "base/bytes.h"
#include "predict/predicted_frame.h"
#include "replication/receiver.h"
#include "replication/scene.h"

#include <tickwire/prediction.h>

/* A predicted spawn's local id in the displayed world. It lasts through rollbacks, and until the
 * server's entity has come and its index is free. */
typedef struct tw_stand_in {
    tw_entity entity; /* in the predicted world */
    tw_entity shown;
} tw_stand_in;

typedef struct tw_stand_ins {
    tw_stand_in *items; /* sorted by `entity` */
    uint32_t count, capacity;
} tw_stand_ins;

/* What a predicted event may be. */
typedef enum tw_event_origin {
    TW_EVENT_OF_REPLAY,   /* one that a rollback took back; it is never shown as new */
    TW_EVENT_OF_NEW_TICK, /* that, or new */
    TW_EVENT_OF_NEW_PRESS /* new, unless it has the very values of such a one */
} tw_event_origin;

typedef struct tw_queued_display_event {
    tw_tick tick;
    tw_type_id type;
    tw_player recipient; /* of a private one */
    size_t offset;       /* of its value */
    bool is_own;         /* it is for the viewers of an entity of the player's */
    bool is_done;

    /* The server's. */
    tw_tick due; /* the shown tick that has its state; UINT64_MAX while that is not known */
    bool is_forced, is_ready;

    /* A predicted one, which is kept after it is posted, to know its duplicates by. */
    tw_tick earliest; /* that it has had, since a press may only have seemed late */
    tw_tick latest;   /* to which a late press may have moved it */
    tw_event_origin origin;
    bool is_posted, is_local;
    bool is_undone; /* a rollback took it back, and no replay has emitted it again */
} tw_queued_display_event;

typedef struct tw_display_events {
    tw_queued_display_event *items;
    uint32_t count, capacity;
    tw_buffer values;
} tw_display_events;

typedef struct tw_display_state {
    tw_display options;
    void (*matched)(void *game, tw_entity stand_in, tw_entity entity);
    void *game;
    bool wanted;
    const tw_allocator *allocator;

    const tw_layout *layout; /* these two come with the schema, */
    tw_world *world;
    tw_scene *scene;  /* and these with the welcome */
    tw_player player; /* 0 for a spectator, who owns nothing */
    uint32_t tick_rate;
    uint64_t drawn_ns;

    tw_stand_ins stand_ins, spare_stand_ins;
    tw_predicted_sample *samples;
    uint32_t sample_count, sample_capacity;

    tw_display_events server_events, predicted_events;
    tw_tick unacked_press; /* the oldest in the last frame, or 0 */
    tw_buffer lanes;       /* for comparing two events */
} tw_display_state;

/* What one rendered frame is made from. */
typedef struct tw_display_frame {
    uint64_t now_ns;
    bool paused;

    const tw_receiver *receiver; /* NULL leaves the entities as they are */
    tw_tick newest;              /* snapshot */
    tw_instant shown;

    /* The predicted entities are drawn between `previous`, which may be NULL, and `present`, which
     * is of the tick `ahead`. `confirmed` is of the newest snapshot's tick. All NULL with no
     * prediction. */
    const tw_predicted_frame *confirmed, *previous, *present;
    tw_instant ahead;
} tw_display_frame;

/* Those that return bool are false when memory is short. */

/* display.c */
void tw_display_init(tw_display_state *display, const tw_allocator *allocator,
                     const tw_display *options, const tw_prediction *prediction);
tw_result tw_display_start(tw_display_state *display, tw_player player, uint32_t tick_rate,
                           tw_error *err);
void tw_display_free(tw_display_state *display);
/* For a new world. The old one's events come with the next frame. */
void tw_display_restart(tw_display_state *display);
tw_result tw_display_update(tw_display_state *display, const tw_display_frame *frame,
                            tw_error *err);

/* predicted.c */
/* Fills `samples`, and passes them to the scene's frame. */
bool tw_display_sample_prediction(tw_display_state *display, const tw_display_frame *frame,
                                  tw_scene_frame *scene);
/* After the scene has drawn those. */
void tw_display_finish_stand_ins(tw_display_state *display);
/* A rollback has turned the newest predicted frame from `before` into `after`, which after a stall
 * is of a later tick. `earlier` is of the tick before that, and may be NULL. */
bool tw_display_correct(tw_display_state *display, tw_predicted_frame *before,
                        tw_predicted_frame *after, const tw_predicted_frame *earlier,
                        bool is_same_tick);
/* The displayed id for one of the predicted world; 0 for a predicted spawn that is not shown. */
tw_entity tw_displayed_id(const tw_display_state *display, tw_entity entity);

/* events.c */
bool tw_display_add_event(tw_display_state *display, const tw_event *event, bool is_own);
/* One that the predicted world has just emitted. */
bool tw_display_add_predicted_event(tw_display_state *display, const tw_world *predicted,
                                    const tw_event *event, tw_event_origin origin);
/* Each frame, before any rollback. `unacked_press` is the tick of the oldest press that the server
 * is not known to have, or 0. */
void tw_display_delay_events(tw_display_state *display, tw_tick unacked_press, tw_tick newest);
/* A rollback is about to run the ticks from this one on again. */
void tw_display_undo_events(tw_display_state *display, tw_tick from);
/* Makes the server's events due at once, since no more of their state will come. */
void tw_display_force_events(tw_display_state *display);
bool tw_display_post_events(tw_display_state *display, const tw_display_frame *frame);
void tw_display_events_free(tw_display_events *events);

#endif
