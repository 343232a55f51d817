/* The server's recording. */
#include "server_state.h"

void tw_server_record_level(tw_server *server) {
    if (!server->recording.recorder) return;

    const tw_buffer *message = &server->level_message;
    const uint8_t *level = message->data + message->size - server->level_size;
    tw_live_begin_world(&server->recording, level, server->level_size);
}

void tw_server_record_event(tw_server *server, const tw_event *event) {
    tw_live_add_event(&server->recording, event);
}

void tw_server_record_frame(tw_server *server, const tw_frame *frame) {
    tw_live_write_frame(&server->recording, frame);
}

tw_result tw_server_record(tw_server *server, const tw_recorder_desc *desc, tw_error *err) {
    tw_result result = tw_server_require_unlocked(server, "start a recording", err);
    if (result != TW_OK) return result;
    if (server->recording.recorder)
        return tw_fail(err, TW_ERR_EXISTS, "the server is already recording");

    tw_recorder_desc filled = *desc;
    filled.schema = server->layout->schema;
    filled.tick_rate = server->desc.tick_rate;
    filled.allocator = server->desc.allocator;
    result = tw_live_open(&server->recording, filled, &server->desc.logger, err);
    tw_server_record_level(server);
    return result;
}

tw_result tw_server_detach_recorder(tw_server *server, tw_recorder **out, tw_error *err) {
    return tw_live_stop(&server->recording, out, err);
}

tw_result tw_server_stop_recording(tw_server *server, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "stop a recording", err);
    return allowed == TW_OK ? tw_live_stop(&server->recording, NULL, err) : allowed;
}
