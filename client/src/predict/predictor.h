/* Client-side prediction. The predicted world runs ahead of the snapshots, and leaves a predicted
 * frame for each tick. Reconciliation compares each snapshot with the frame of its tick. If they
 * differ it rolls back: the world is set to the snapshot, and the ticks since are run again.
 * Nothing here visits the mirror's other entities. */
#ifndef TW_CLIENT_PREDICTOR_H
#define TW_CLIENT_PREDICTOR_H

#include "inputs.h"
#include "predict/predicted_frame.h"
#include "replication/receiver.h"

#include <tickwire/prediction.h>

/* The predictor borrows all of these. Memory comes from the layout's allocator. */
typedef struct tw_predictor_desc {
    tw_prediction game; /* which has a schedule */
    const tw_layout *layout;
    tw_message_codec *codec; /* to unpack inputs with */
    const tw_input_history *inputs;
    tw_shared_state *shared;
    const tw_receiver *receiver;
    const tw_world *mirror;
    tw_player player;
    uint32_t tick_rate;
    uint32_t ring_ticks; /* how many ticks of predictions are kept */
} tw_predictor_desc;

/* It stays zeroed in a client that predicts nothing. */
typedef struct tw_predictor {
    tw_predictor_desc desc;
    tw_world *world;
    bool running; /* it has been set from a snapshot of the present world */

    /* Rings, of the ticks from `oldest` to the world's. */
    tw_predicted_frame *frames;
    uint8_t *states; /* what the game saved */
    tw_tick oldest;

    tw_predicted_frame confirmed; /* the newest snapshot's */
    tw_predicted_frame replaced;  /* the newest frame, as it was before the last rollback */

    bool has_replaced;
    tw_tick replay_until;
    tw_tick late_from, late_until; /* the inputs whose presses the server has yet to get */
    bool has_own_press;            /* the last tick had a press, and was given no late one */

    tw_buffer exact; /* as it came */
    tw_tick exact_tick;
    tw_logged_spawn *spawns;
    uint32_t spawn_capacity;

    bool awaiting_datagrams; /* of a snapshot that has arrived in part, */
    tw_tick awaiting_since;  /* as it has been from this tick on */

    uint8_t *values; /* room for two of any component, to report a correction with */
    size_t value_size;
    tw_prediction_stats stats; /* its counts of ticks, rollbacks and corrections */
} tw_predictor;

/* What a rollback made of the newest frame. Both are NULL when there was none, and otherwise last
 * until the predictor's next step. */
typedef struct tw_rollback {
    tw_predicted_frame *before, *after;
} tw_rollback;

/* predictor.c */
tw_result tw_predictor_init(tw_predictor *predictor, const tw_predictor_desc *desc, tw_error *err);
void tw_predictor_free(tw_predictor *predictor);
void tw_predictor_restart(tw_predictor *predictor);
/* Takes in the newest snapshot, which is of `tick`; it is open while more of it may come. If the
 * prediction was wrong, the world is set back to it, and replays as it is stepped. */
tw_result tw_predictor_reconcile(tw_predictor *predictor, tw_tick tick, bool tick_is_open,
                                 bool *rolled_back, tw_error *err);
bool tw_predictor_is_replaying(const tw_predictor *predictor);
/* Call it when the replay has ended. */
tw_rollback tw_predictor_rollback(tw_predictor *predictor);
/* Runs one more tick. Its events are in the world until the next call. */
tw_result tw_predictor_step(tw_predictor *predictor, tw_error *err);
/* NULL for a tick that it does not hold. */
tw_predicted_frame *tw_predictor_frame(const tw_predictor *predictor, tw_tick tick);

/* reconcile.c */
/* Keeps the exact state that came with the snapshot of `tick`. TW_ERR_FORMAT when it is malformed.
 */
tw_result tw_predictor_set_exact(tw_predictor *predictor, tw_tick tick, tw_cursor in,
                                 tw_error *err);
/* Fills `confirmed` with the newest snapshot, compares the prediction with it, and counts and
 * reports a correction. False when memory is short. */
bool tw_reconcile(tw_predictor *predictor, tw_tick tick, bool tick_is_open, bool *must_roll_back);

#endif
