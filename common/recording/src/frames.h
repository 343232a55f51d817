/* What a recorder takes from within the library, besides what <tickwire/recorder.h> gives it. */
#ifndef TW_RECORDING_FRAMES_H
#define TW_RECORDING_FRAMES_H

#include "recording/annotations.h"

/* As tw_recorder_add_event, with the `recipients` of tw_stored_event. */
tw_result tw_recorder_add_event_for(tw_recorder *recorder, const tw_event *event,
                                    tw_cursor recipients, tw_error *err);
/* As tw_recorder_write. `frame` is the world's if it has been captured already, or else NULL; the
 * recorder retains it for some seconds. The annotator may be zeroed. */
tw_result tw_recorder_write_annotated(tw_recorder *recorder, const tw_world *world,
                                      const tw_frame *frame, bool complete, tw_annotator annotator,
                                      tw_error *err);
/* For tw_recorder_copy to keep what it last copied. */
uint64_t *tw_recorder_copy_mark(tw_recorder *recorder);

#endif
