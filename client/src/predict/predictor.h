/* Prediction. The predicted world runs ahead of the snapshots, and leaves a moment for each tick.
 * When a snapshot differs from its tick's moment, the world is set to the snapshot and the ticks
 * since are run again. Nothing here visits the mirror's other entities. */
#ifndef TW_CLIENT_PREDICTOR_H
#define TW_CLIENT_PREDICTOR_H

#include "predict/moment.h"

#include <tickwire/prediction.h>

typedef struct tw_predictor {
    tw_world *world; /* NULL when the client predicts nothing */
    bool running;    /* it has been set from a snapshot of the present world */

    /* Rings, of the ticks from `oldest` to the world's. */
    tw_moment *moments;
    uint8_t *states; /* what the game saved */
    tw_tick oldest;

    tw_moment confirmed; /* the newest snapshot's */
    tw_moment replaced;  /* the newest moment, as it was before the last rollback */

    bool has_news;         /* a datagram has come since the last comparison */
    bool in_doubt;         /* more of a snapshot is awaited, */
    tw_tick doubted_since; /* as it has been from this tick on */

    uint8_t *values; /* room for two of any component, to report a correction with */
    size_t value_size;
} tw_predictor;

/* predictor.c. These do nothing for a client with no schedule. */
tw_result tw_predictor_init(tw_client *client, tw_error *err);
void tw_predictor_free(tw_client *client);
void tw_predictor_restart(tw_client *client);
/* Takes in the snapshots that have come, and runs on to `tick`. */
tw_result tw_predictor_update(tw_client *client, tw_tick tick, tw_error *err);
/* NULL for a tick that it does not hold. */
tw_moment *tw_predictor_moment(const tw_client *client, tw_tick tick);

/* verdict.c */
typedef enum tw_verdict {
    TW_VERDICT_AGREES,
    TW_VERDICT_AWAITED, /* the datagrams so far cannot tell */
    TW_VERDICT_DIFFERS
} tw_verdict;

/* Fills `confirmed` with the newest snapshot, compares the prediction with it, and counts and
 * reports a correction. False when memory is short. */
bool tw_predictor_judge(tw_client *client, tw_verdict *out);

#endif
