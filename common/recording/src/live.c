/* Keeps and logs the first failure of a running match's recorder. */
#include "recording/live.h"

#include "base/file_writer.h"
#include "base/memory.h"
#include "frames.h"

tw_result tw_live_open(tw_live_recording *live, tw_recorder_desc desc, const tw_logger *logger,
                       tw_error *err) {
    live->logger = *logger;
    if (!desc.timeout_ms) desc.timeout_ms = TW_WRITE_TIMEOUT_MS;
    return tw_recorder_open(&desc, &live->recorder, err);
}

void tw_live_note(tw_live_recording *live, tw_result result, const tw_error *err) {
    if (result == TW_OK || live->result != TW_OK) return;

    live->result = result;
    live->error = *err;
    tw_log(&live->logger, TW_LOG_ERROR, "recording: %s", err->message);
}

void tw_live_begin_world(tw_live_recording *live, const void *level, size_t size) {
    tw_error err;
    if (live->recorder)
        tw_live_note(live, tw_recorder_begin_world(live->recorder, level, size, &err), &err);
}

void tw_live_add_event(tw_live_recording *live, const tw_event *event,
                       const tw_buffer *recipients) {
    if (!live->recorder) return;

    tw_error err;
    tw_cursor ids = {0};
    if (recipients) ids = (tw_cursor){.data = recipients->data, .size = recipients->size};
    tw_result result = recipients && recipients->failed
                           ? tw_no_memory(&err)
                           : tw_recorder_add_event_for(live->recorder, event, ids, &err);
    tw_live_note(live, result, &err);
}

bool tw_live_write(tw_live_recording *live, const tw_world *world, const tw_frame *frame,
                   bool complete, tw_annotator annotator) {
    if (!live->recorder) return true;

    tw_error err;
    tw_result result =
        tw_recorder_write_annotated(live->recorder, world, frame, complete, annotator, &err);
    tw_live_note(live, result, &err);
    return live->result == TW_OK;
}

tw_result tw_live_stop(tw_live_recording *live, tw_recorder **out_detached, tw_error *err) {
    tw_error closing;
    if (out_detached) {
        *out_detached = live->recorder;
        if (live->recorder) tw_recorder_finish(live->recorder);
    } else {
        tw_live_note(live, tw_recorder_close(live->recorder, &closing), &closing);
    }

    tw_result result = live->result;
    if (result != TW_OK && err) *err = live->error;
    *live = (tw_live_recording){0};
    return result;
}
