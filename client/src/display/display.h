/* The displayed world, which is written anew for each frame.
 *
 * Most of its entities are sampled from the receiver's versions, at the shown time. A predicted one
 * is drawn ahead of that, as a *figure*. It also *claims* its index, which keeps the past's copy of
 * it off the display, even after it has gone. A *cue* is an event that waits to be displayed. */
#ifndef TW_CLIENT_DISPLAY_H
#define TW_CLIENT_DISPLAY_H

#include "base/bytes.h"
#include "predict/moment.h"
#include "replication/interpolate.h"

#include <tickwire/prediction.h>

typedef struct tw_figure {
    tw_entity entity;      /* in the predicted world */
    tw_entity shown;       /* in the displayed world; it differs for a predicted spawn */
    tw_value_diff *errors; /* what is left of corrections, for each sent field; NULL for nothing */
    bool drawn;
} tw_figure;

typedef struct tw_claim {
    tw_entity entity;
    tw_tick until; /* once it has gone: a tick at which it was absent */
    bool held;     /* it is still predicted */
} tw_claim;

typedef struct tw_screen {
    bool wanted;
    tw_world *world;
    uint64_t drawn_ns;

    /* Both are sorted by entity. */
    tw_figure *figures;
    uint32_t figure_count, figure_capacity;
    tw_claim *claims;
    uint32_t claim_count, claim_capacity;

    tw_buffer row; /* a figure's, under its displayed ids */
    tw_buffer server_cues, predicted_cues;
    tw_buffer lanes; /* for comparing two events */
} tw_screen;

/* Those that return bool are false when memory is short. */

/* display.c */
void tw_display_init(tw_client *client);
void tw_display_free(tw_client *client);
void tw_display_restart(tw_client *client);
tw_result tw_display_update(tw_client *client, tw_error *err);
/* An index as the shown time has it. */
tw_sample tw_display_sample(const tw_client *client, uint32_t index);

/* claims.c */
/* Whether a predicted entity is shown ahead. One with an ancestor that is not is shown with it. */
bool tw_is_shown_ahead(const tw_client *client, tw_entity entity);
bool tw_claims_update(tw_client *client, const tw_moment *present);
/* NULL for an index that the past may use. */
const tw_claim *tw_claims_find(const tw_screen *screen, uint32_t index);

/* figures.c */
void tw_figures_clear(tw_client *client);
tw_result tw_figures_draw(tw_client *client, const tw_moment *present, tw_error *err);
/* A rollback has turned the newest moment from `before` into `after`. */
bool tw_figures_correct(tw_client *client, tw_moment *before, tw_moment *after);
/* The displayed id for one of the predicted world; 0 for a predicted spawn that is not shown. */
tw_entity tw_figures_translate(const tw_screen *screen, tw_entity entity);

/* cues.c */
bool tw_cues_add(tw_client *client, const tw_event *event);
/* Takes the events of the tick that the predicted world has just run. */
bool tw_cues_add_predicted(tw_client *client);
/* Posts the predicted events, and the server's up to `tick`, in the displayed world. */
bool tw_cues_post(tw_client *client, tw_tick tick);

#endif
