/* Events as a chunk stores them, and whom each may be shown to. */
#ifndef TW_RECORDING_EVENTS_H
#define TW_RECORDING_EVENTS_H

#include "base/bytes.h"
#include "proto/layout.h"

#include <tickwire/event.h>

/* An event but for its value. `recipients` has the ids of the players who got it, as varints, for
 * an audience that the roster does not settle. */
typedef struct tw_stored_event {
    tw_event event;
    const tw_part *part;
    tw_cursor recipients;
} tw_stored_event;

/* Appends it to those that wait for their tick. `lanes` is room for the part's lanes. */
void tw_events_put(tw_buffer *waiting, const tw_layout *layout, const tw_stored_event *stored,
                   uint32_t *lanes);
/* Appends the waiting events to a chunk's, as those of `tick`. */
void tw_events_attach(tw_buffer *events, const tw_buffer *waiting, tw_tick tick);
/* Reads one of the events of `tick`, and leaves its value in `lanes`. False if it is malformed. */
bool tw_events_take(tw_cursor *events, const tw_layout *layout, uint32_t version, tw_tick tick,
                    tw_stored_event *out, uint32_t *lanes);

/* Whether its audience includes a player of `team`. Any player counts as a viewer. */
bool tw_stored_event_reaches(const tw_stored_event *stored, tw_player player, uint32_t team);

#endif
