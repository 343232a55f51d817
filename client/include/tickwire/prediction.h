/* Client-side prediction and snapshot interpolation. A client shows its own entities at once, and
 * the others smoothly, a little in the past.
 *
 * A client has three worlds. The *mirror* is what the server has confirmed. The *predicted* world
 * holds the player's own entities, run ahead of that by the schedule's `predicted` systems. The
 * *displayed* world is made from both for each frame, and is the one to draw and to aim at:
 *
 *     tw_client_create(&(tw_client_desc){..., .prediction.schedule = systems}, &client, &err);
 *     ...
 *     tw_client_update(client, tw_now_ns(), &err);
 *     draw(tw_client_displayed(client));
 *
 * Callbacks run inside tw_client_update, and must not call the client. */
#ifndef TICKWIRE_PREDICTION_H
#define TICKWIRE_PREDICTION_H

#include <tickwire/ecs.h>

TW_BEGIN_API

typedef struct tw_client tw_client;

/* A misprediction that reconciliation found: one way in which the server disagreed with the
 * prediction of a tick. Valid during the call. */
typedef struct tw_correction {
    tw_tick tick;
    tw_entity entity;
    tw_type_id component;  /* 0 when the server has no such entity for this player */
    const tw_field *field; /* NULL then too, and when only one side has the component */
    /* Structs of the component, as tw_field_print takes them; NULL for a side that lacks it. */
    const void *predicted, *confirmed;
    uint64_t reserved[2];
} tw_correction;

/* A client predicts the entities that its player owns and that have something `predicted`, and
 * those that are `predicted_by_all`, with their descendants. Any callback may be NULL. */
typedef struct tw_prediction {
    tw_schedule *schedule; /* the server's, or just its predicted systems; NULL predicts nothing */
    void *game;            /* handed to systems and callbacks */

    void (*corrected)(void *game, const tw_correction *correction);
    /* A predicted spawn is displayed under a local id until the server's arrives. This is called
     * while the displayed world has both, just before the stand-in is destroyed. */
    void (*matched)(void *game, tw_entity stand_in, tw_entity entity);

    /* For state outside the world, such as a physics engine's. `save` writes `state_size` bytes for
     * each tick. `restore` gets them back when the world has been rolled back to that tick, or NULL
     * if the tick was never predicted. */
    size_t state_size;
    void (*save)(void *game, void *state);
    void (*restore)(void *game, const void *state, tw_world *predicted);
    uint64_t reserved[4];
} tw_prediction;

typedef struct tw_display {
    uint32_t extra_delay_ms;   /* added to the interpolation delay that the link calls for */
    uint32_t extrapolation_ms; /* how long things move on with no snapshot; 0 selects 100 */
    uint32_t smoothing_ms;     /* in which a correction fades to about a third; 0 selects 100 */
    uint64_t reserved[4];
} tw_display;

/* The world to draw, with the server's ids. Each update from the first call on brings it to that
 * update's time, so a client that never asks pays nothing. It is owned and emptied as the mirror
 * is, and takes local components and entities likewise.
 *
 * Its observers are called for spawns and despawns as they are displayed. Its events
 * (tw_event_next) are those of this frame: the server's whose tick has been reached, and those that
 * predicted systems emitted in the first run of a tick, which have the client's player as their
 * sender. */
tw_world *tw_client_displayed(tw_client *client);

/* The player's entities at the tick of its newest input, unsmoothed. NULL with no schedule. */
const tw_world *tw_client_predicted(const tw_client *client);

typedef struct tw_prediction_stats {
    /* The fractional ticks at which the others, and the player's own entities, are displayed. Both
     * are 0 until a world's first snapshot. */
    double shown_tick, predicted_tick;

    uint64_t ticks_predicted, ticks_replayed;
    uint64_t rollbacks; /* also for changes that could not be predicted, such as a loss of health */
    uint64_t corrections; /* rollbacks in which something `predicted` was wrong */

    uint64_t frames;         /* updates, from a world's first snapshot on */
    uint64_t frames_starved; /* in which the shown tick had passed the newest snapshot */
    uint64_t reserved[8];
} tw_prediction_stats;

tw_prediction_stats tw_client_get_prediction_stats(const tw_client *client);

TW_END_API
#endif
