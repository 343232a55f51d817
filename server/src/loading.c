/* From admission to being ready: the level, and how long a client may take over it. */
#include "server_state.h"

/* A new level, or a new reconnect, starts the time limit anew. So that neither keeps a slot for
 * ever, all of them together may take this many limits. */
enum { LIMITS_PER_SLOT = 2 };
static const uint64_t MAX_ACK_WAIT_NS = 3 * TW_SECOND, DEAD_AFTER_NS = TW_SECOND;
static const char TOO_SLOW[] = "timed out: the client took too long to load the level";

static void start_load(const tw_server *server, tw_load *load, tw_connection *connection) {
    tw_connection_set_loading(connection, true);
    if (!server->desc.await_world) tw_connection_send_shared(connection, server->level);
    *load = (tw_load){.queued_bytes = tw_connection_get_stats(connection).queued_bytes};
}

/* An old client that still runs may get events after its ticket was taken. Only its ack keeps them
 * from being sent again to the new one. */
void tw_reconnect_start_loading(const tw_server *server, tw_player_slot *slot,
                                tw_reconnect *attempt) {
    attempt->awaits_old_session =
        slot->session && tw_stream_awaits_ack(&slot->stream) &&
        attempt->load.elapsed_ns < MAX_ACK_WAIT_NS &&
        tw_connection_get_stats(slot->session->connection).silent_ns < DEAD_AFTER_NS;
    if (!attempt->awaits_old_session) start_load(server, &attempt->load, attempt->connection);
}

void tw_slot_start_loading(const tw_server *server, tw_player_slot *slot) {
    for (uint32_t i = 0; i < slot->reconnect_count; i++) {
        tw_reconnect *attempt = &slot->reconnects[i];
        if (!attempt->awaits_old_session) start_load(server, &attempt->load, attempt->connection);
    }

    tw_session *session = slot->session;
    if (!session) return;
    session->playing = false;
    tw_view_clear(&session->view);
    session->predicted.count = session->predicted.owner_count = 0;
    tw_event_queue_clear(&session->events);
    tw_input_buffer_clear(&session->inputs);
    start_load(server, &slot->load, session->connection);
}

void tw_slot_cancel_level(const tw_server *server, const tw_player_slot *slot) {
    for (uint32_t i = 0; i < slot->reconnect_count; i++)
        tw_connection_cancel_shared(slot->reconnects[i].connection, server->level);
    if (slot->session) tw_connection_cancel_shared(slot->session->connection, server->level);
}

void tw_slot_finish_loading(tw_server *server, tw_player_slot *slot, bool predicts) {
    tw_session *session = slot->session;
    session->playing = true;
    session->view.predicts =
        predicts && !slot->viewer.spectator && server->desc.interest.prediction_radius >= 0;
    session->viewed_tick = 0;
    tw_journal_log_ready(server, slot);
    tw_bandwidth_start(&session->bandwidth, session->connection, server->frame_tick,
                       server->now_ns);
    tw_sender_restart(session->sender, server->epoch);
    tw_buffer_clear(&session->held_edits);
    tw_connection_set_loading(session->connection, false);
    slot->unready_ns = 0;
    slot->grace_renewals = 0;
    tw_slot_post_held_messages(server, slot);
    tw_slot_send_events(slot);
}

/* Whether the step counts. None does while the level is making its way to the client. */
static bool advance(tw_load *load, const tw_connection *connection, uint64_t step_ns) {
    uint64_t queued_bytes = tw_connection_get_stats(connection).queued_bytes;
    load->stuck_ns = queued_bytes < load->queued_bytes ? 0 : load->stuck_ns + step_ns;
    load->queued_bytes = queued_bytes;
    if (queued_bytes > 0 && load->stuck_ns < TW_SECOND) return false;
    load->elapsed_ns += step_ns;
    return true;
}

bool tw_slot_time_loading(tw_server *server, tw_player_slot *slot, uint64_t step_ns) {
    if (server->desc.await_world) return true;

    uint64_t limit_ns = server->desc.limits.loading_timeout_ms * TW_MILLISECOND;
    bool counts = false;
    for (uint32_t i = slot->reconnect_count; i-- > 0;) {
        tw_reconnect *attempt = &slot->reconnects[i];
        counts |= advance(&attempt->load, attempt->connection, step_ns);
        if (attempt->awaits_old_session)
            tw_reconnect_start_loading(server, slot, attempt);
        else if (attempt->load.elapsed_ns > limit_ns)
            tw_reconnect_close(server, slot, attempt, TW_REASON_TIMEOUT, TOO_SLOW);
    }
    if (tw_playing_session(slot)) return true;

    if (slot->session) {
        counts |= advance(&slot->load, slot->session->connection, step_ns);
        if (slot->load.elapsed_ns > limit_ns)
            tw_slot_disconnect(server, slot, TW_REASON_TIMEOUT, TOO_SLOW);
    }
    if (counts) slot->unready_ns += step_ns;
    if (slot->unready_ns <= LIMITS_PER_SLOT * limit_ns) return true;
    tw_slot_drop(server, slot, TW_REASON_TIMEOUT, TOO_SLOW);
    return false;
}
