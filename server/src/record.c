/* The server's recording. A tick is recorded once it has been sent, when each view and viewpoint is
 * known. */
#include "server_state.h"

void tw_server_record_level(tw_server *server) {
    if (!server->recording.recorder) return;

    const tw_buffer *message = &server->level_message;
    const uint8_t *level = message->data + message->size - server->level_size;
    tw_live_begin_world(&server->recording, level, server->level_size);
}

static void record_event(tw_server *server, const tw_event *event) {
    tw_buffer *recipients = &server->message;
    tw_buffer_clear(recipients);
    for (uint32_t i = 0; tw_needs_recipients(&event->audience) && i < server->players.count; i++) {
        const tw_player_slot *slot = server->players.by_id[i];
        if (slot->in_roster && tw_audience_includes(&event->audience, &slot->viewer, 0))
            tw_put_varint(recipients, slot->id);
    }
    tw_live_add_event(&server->recording, event, recipients);
}

void tw_server_record_events(tw_server *server, uint32_t first, uint32_t end) {
    if (!server->recording.recorder) return;

    tw_event event;
    for (uint32_t cursor = first;
         cursor < end && tw_event_next(server->desc.world, 0, &cursor, &event);)
        if (event.audience.reach != TW_REACH_LOCAL) record_event(server, &event);
}

static void annotate_whole_view(const tw_view *view, const tw_aoi_grid *grid, uint32_t entry,
                                tw_annotations *out) {
    tw_annotate_view(out, entry, view->entries, view->entry_count, true);
    for (uint32_t i = 0; i < view->entry_count; i++)
        for (uint32_t at = tw_first_follower(grid, view->entries[i]); at != TW_NO_INDEX;
             at = tw_next_follower(grid, at))
            tw_annotate_view(out, entry, &at, 1, true);
    for (uint32_t i = 0; i < view->extra_count; i++)
        tw_annotate_view(out, entry, &(uint32_t){tw_entity_index(view->extras[i].entity)}, 1, true);
}

static void annotate_view(tw_view *view, const tw_aoi_grid *grid, uint32_t entry, bool whole,
                          tw_annotations *out) {
    if (whole) annotate_whole_view(view, grid, entry, out);

    for (uint32_t first = 0, end = 0; !whole && first < view->change_count; first = end) {
        uint32_t left = view->changes[first] & TW_LEFT_VIEW;
        for (; end < view->change_count && (view->changes[end] & TW_LEFT_VIEW) == left; end++)
            view->changes[end] &= ~TW_LEFT_VIEW;
        tw_annotate_view(out, entry, view->changes + first, end - first, !left);
    }
    view->change_count = 0;
    view->logs_changes = true;
}

static void annotate_players(void *user, tw_annotations *out) {
    const tw_server *server = user;
    for (uint32_t i = 0; i < server->players.count; i++) {
        const tw_player_slot *slot = server->players.by_id[i];
        const tw_player_info *info =
            slot->in_roster ? tw_player_find(server->desc.world, slot->id) : NULL;
        if (!info) continue;

        tw_session *session = tw_playing_session(slot);
        const tw_recorded_player player = {.id = slot->id,
                                           .name = info->name,
                                           .team = info->team,
                                           .away = !session,
                                           .shown_tick = info->shown_tick};
        tw_roster_entry *entry =
            tw_annotate_player(out, &player, session && !session->view.logs_changes);
        if (!entry || !session) continue;

        bool is_new = entry->first == out->tick;
        if (is_new) entry->round_trip_ms = session->round_trip_ms;
        annotate_view(&session->view, &server->aoi, (uint32_t)(entry - out->entries), is_new, out);
    }
}

static void stop_logging_views(const tw_server *server) {
    for (uint32_t i = 0; i < server->players.count; i++)
        if (server->players.by_id[i]->session)
            server->players.by_id[i]->session->view.logs_changes = false;
}

void tw_server_record_frame(tw_server *server, const tw_frame *frame) {
    tw_live_recording *recording = &server->recording;
    if (!recording->recorder) return;
    /* A recorder that has failed may take no more changes, which would then pile up. */
    if (!tw_live_write(recording, server->desc.world, frame, true,
                       (tw_annotator){annotate_players, server}))
        stop_logging_views(server);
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
    stop_logging_views(server);
    return tw_live_stop(&server->recording, out, err);
}

tw_result tw_server_stop_recording(tw_server *server, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "stop a recording", err);
    if (allowed != TW_OK) return allowed;

    stop_logging_views(server);
    return tw_live_stop(&server->recording, NULL, err);
}
