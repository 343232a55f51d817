/* At which time a player had each thing on display.
 *
 * A display mixes two times: what it interpolates is at its shown tick, and what it predicts is at
 * its predicted tick. An entity that changes from one to the other takes a while to pass. */
#ifndef TW_SERVER_REWIND_TIMES_H
#define TW_SERVER_REWIND_TIMES_H

#include "server_state.h"

#include <tickwire/rewind.h>

/* The frames on either side of a fractional tick. */
typedef struct tw_past_instant {
    const tw_frame *before, *after; /* `before` is NULL for the present, `after` at the newest */
    double tick, alpha;
} tw_past_instant;

/* What one player was shown. */
typedef struct tw_past {
    const tw_rewind *rewind;
    const tw_server *server; /* NULL when all is as it is now */
    const tw_view *view;     /* NULL while the player is not connected */
    tw_past_instant shown, predicted;
    double lead;     /* of the player's predicted time over the shown one, in ticks */
    bool is_passing; /* these are the times of one tree, which the view's present set misstates */
} tw_past;

typedef struct tw_drawn {
    tw_entity entity;
    bool is_predicted; /* by the player, in its own right or as a descendant */
    bool is_current; /* that or its own: what is not interpolated was as the newest snapshot said */
    bool in_parents_time; /* a parent that is not predicted holds back its absolute position */
} tw_drawn;

tw_past tw_find_past(const tw_rewind *rewind);
/* Of a passing from one time to the other that began at `tick`, from 1 to 0. A client takes twice
 * the distance between them for it. */
double tw_part_left(const tw_past *then, tw_tick tick);
/* The times of one entity, which differ from the rest's while its root is passing between them. */
tw_past tw_past_of(const tw_past *then, tw_entity entity);
tw_drawn tw_how_drawn(const tw_past *then, tw_entity entity);
/* When a field with these flags was drawn. NULL for the present. */
const tw_past_instant *tw_instant_for(const tw_past *then, const tw_drawn *how, uint32_t flags);
/* Whether it was still being drawn on its way from its former parent's time. */
bool tw_is_passing_rider(const tw_past *then, tw_entity entity);

#endif
