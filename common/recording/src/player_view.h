/* A recording as one player saw it.
 *
 * Each decoded frame is cut down to what the player was *sent*, and those frames are kept for as
 * long as a client may lag. The frame that was *shown* is put together from them as lag
 * compensation does it: what the player predicts is in the present, and the rest at its shown tick.
 *
 * With player 0 it is a viewer who sees every entity at once, and owns none. */
#ifndef TW_RECORDING_PLAYER_VIEW_H
#define TW_RECORDING_PLAYER_VIEW_H

#include "annotation_codec.h"

/* Starts zeroed. */
typedef struct tw_player_view {
    const tw_layout *layout;
    tw_player player;
    bool hide_owner_only;
    uint32_t max_delay; /* in ticks */

    tw_history *sent, *shown;
    tw_tick first_sent; /* since the last restart */
    bool has_sent;
    double shown_tick;
    tw_paged_table marks;  /* the generations that it last owned, and that last left its view */
    tw_entity_notes notes; /* of the newest shown frame */

    uint32_t *row;
    void *value; /* room for any struct */
    size_t value_size;
} tw_player_view;

/* Free it even after a failure. */
tw_result tw_player_view_start(tw_player_view *view, const tw_layout *layout, uint32_t tick_rate,
                               const tw_replay_desc *desc, tw_error *err);
void tw_player_view_free(tw_player_view *view);

/* Takes each frame as it is decoded. `follows` is false after a seek or a change of world. */
tw_result tw_player_view_add(tw_player_view *view, const tw_frame *frame,
                             const tw_annotation_reader *annotations, bool follows, tw_error *err);
/* Whether the player was sent an event of that frame's tick for the viewers of `entity`. */
bool tw_player_view_has(const tw_player_view *view, const tw_frame *frame, tw_entity entity);
/* Makes the newest frame of `shown`, and its notes, for the last one that was added. */
tw_result tw_player_view_show(tw_player_view *view, const tw_entity_notes *recorded, tw_error *err);

#endif
