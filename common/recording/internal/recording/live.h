/* The recording of a running server or client. A failure never stops the match: the first is
 * logged, and kept for when the recording is stopped. */
#ifndef TW_RECORDING_LIVE_H
#define TW_RECORDING_LIVE_H

#include "recording/annotations.h"

TW_BEGIN_API

/* Starts zeroed. */
typedef struct tw_live_recording {
    tw_recorder *recorder; /* NULL while there is none */
    tw_logger logger;
    tw_result result; /* the first failure */
    tw_error error;
} tw_live_recording;

/* A failure here is only returned. */
tw_result tw_live_open(tw_live_recording *live, tw_recorder_desc desc, const tw_logger *logger,
                       tw_error *err);
/* Keeps and logs `result` if it is the first failure. */
void tw_live_note(tw_live_recording *live, tw_result result, const tw_error *err);

/* These do nothing while there is no recorder. */
void tw_live_begin_world(tw_live_recording *live, const void *level, size_t size);
/* `recipients` may be NULL unless tw_needs_recipients, and then has their ids as varints. */
void tw_live_add_event(tw_live_recording *live, const tw_event *event, const tw_buffer *recipients);
/* `frame` is the world's if it has been captured already, or else NULL. The recorder retains it for
 * some seconds, so close it before destroying the history. Returns false once there has been a
 * failure. */
bool tw_live_write(tw_live_recording *live, const tw_world *world, const tw_frame *frame,
                   bool complete, tw_annotator annotator);

/* Whether a recording could not otherwise tell who was in this audience. */
bool tw_needs_recipients(const tw_audience *audience);

/* Closes the recorder, or with `out_detached` hands it over to finish. Returns the first failure,
 * and leaves `live` ready for another recording. */
tw_result tw_live_stop(tw_live_recording *live, tw_recorder **out_detached, tw_error *err);

TW_END_API
#endif
