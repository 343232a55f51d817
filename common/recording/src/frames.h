/* For a server, which has captured its world already and need not do so twice. */
#ifndef TW_RECORDING_FRAMES_H
#define TW_RECORDING_FRAMES_H

#include "replication/frame.h"

#include <tickwire/recorder.h>

/* As tw_recorder_write for a complete tick. The recorder retains the frame for some seconds, so
 * close it before destroying the history. */
tw_result tw_recorder_write_frame(tw_recorder *recorder, const tw_frame *frame, tw_error *err);

#endif
