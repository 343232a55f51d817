/* The server's recording. A failure never stops the match: the first is logged, and kept for
 * tw_server_stop_recording. */
#include "server_state.h"

#include "base/file_writer.h"
#include "recording/frames.h"

static void note(tw_server *server, tw_result result, const tw_error *err) {
    if (result == TW_OK || server->recording_result != TW_OK) return;

    server->recording_result = result;
    server->recording_error = *err;
    tw_log(&server->desc.logger, TW_LOG_ERROR, "recording: %s", err->message);
}

void tw_server_record_level(tw_server *server) {
    if (!server->recorder) return;

    tw_error err;
    const tw_buffer *message = &server->level_message;
    const uint8_t *level = message->data + message->size - server->level_size;
    note(server, tw_recorder_begin_world(server->recorder, level, server->level_size, &err), &err);
}

void tw_server_record_event(tw_server *server, const tw_event *event) {
    tw_error err;
    if (server->recorder) note(server, tw_recorder_add_event(server->recorder, event, &err), &err);
}

void tw_server_record_frame(tw_server *server, const tw_frame *frame) {
    tw_error err;
    if (server->recorder)
        note(server, tw_recorder_write_frame(server->recorder, frame, &err), &err);
}

tw_result tw_server_record(tw_server *server, const tw_recorder_desc *desc, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "start a recording", err);
    if (allowed != TW_OK) return allowed;

    if (server->recorder) return tw_fail(err, TW_ERR_EXISTS, "the server is already recording");

    tw_recorder_desc filled = *desc;
    filled.schema = server->layout->schema;
    filled.tick_rate = server->desc.tick_rate;
    filled.allocator = server->desc.allocator;
    if (!filled.timeout_ms) filled.timeout_ms = TW_WRITE_TIMEOUT_MS;
    tw_result result = tw_recorder_open(&filled, &server->recorder, err);
    if (result != TW_OK) return result;

    server->recording_result = TW_OK;
    tw_server_record_level(server);
    return TW_OK;
}

tw_result tw_server_detach_recorder(tw_server *server, tw_recorder **out, tw_error *err) {
    *out = server->recorder;
    if (!*out) return TW_OK;

    server->recorder = NULL;
    tw_recorder_finish(*out);
    if (server->recording_result != TW_OK && err) *err = server->recording_error;
    return server->recording_result;
}

tw_result tw_server_stop_recording(tw_server *server, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "stop a recording", err);
    if (allowed != TW_OK) return allowed;

    if (!server->recorder) return TW_OK;

    tw_error closing;
    note(server, tw_recorder_close(server->recorder, &closing), &closing);
    server->recorder = NULL;
    if (server->recording_result != TW_OK && err) *err = server->recording_error;
    return server->recording_result;
}
