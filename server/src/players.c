/* Players' connections: how they begin and end, grace periods and kicks. */
#include "server_state.h"

#include <inttypes.h>
#include <tickwire/log.h>

/* By reconnects that the network cut short. Without a bound they could keep a slot for ever. */
enum { MAX_GRACE_RENEWALS = 5 };
enum { USUAL_EVENT_BYTES = 2048 };

/* A burst has room for everybody to come and go, but a client that keeps doing so fills no disk. */
void tw_slot_log(tw_server *server, const tw_player_slot *slot, const char *event, tw_reason reason,
                 const char *what, const char *detail) {
    const uint64_t line_ns = TW_SECOND / 2;
    const tw_logger *logger = &server->desc.logger;
    uint64_t burst_ns = line_ns * 2 * server->desc.max_clients;
    if (!tw_rate_limiter_allows(server->log_rate, server->now_ns, burst_ns)) {
        server->lines_suppressed++;
        return;
    }

    if (server->lines_suppressed)
        tw_log(logger, TW_LOG_INFO, "%" PRIu64 " comings and goings were not logged",
               server->lines_suppressed);
    server->lines_suppressed = 0;
    tw_rate_limiter_spend(&server->log_rate, server->now_ns, line_ns);
    const tw_log_fields fields = {event, slot->id, slot->name, slot->address,
                                  .reason = reason ? tw_reason_name(reason) : NULL};
    tw_log_event(logger, TW_LOG_INFO, &fields, "%s %" PRIu64 " (%s) %s%s",
                 slot->viewer.spectator ? "spectator" : "player", slot->id, slot->name, what,
                 detail);
}

tw_player_slot *tw_slot_add(tw_server *server, tw_player player, bool spectator) {
    tw_player_slot *slot = tw_player_table_add(&server->players, &server->desc.allocator, player);
    if (!slot) return NULL;

    slot->joined_ns = server->now_ns;
    slot->budget = server->desc.budget;
    slot->stream.log.allocator = slot->held_messages.allocator = &server->desc.allocator;
    slot->viewer = (tw_viewer){.player = player, .spectator = spectator};
    /* The ticket stays the same, since a new one could be lost with the connection. */
    tw_random_secret(slot->ticket, sizeof slot->ticket);
    tw_store_uint(slot->ticket, player, TW_TICKET_PLAYER_BYTES);
    return slot;
}

static void remove_slot(tw_server *server, tw_player_slot *slot) {
    tw_journal_log_remove(server, slot->id);
    server->roster_stale |= slot->in_roster;
    tw_stream_free(&slot->stream);
    tw_buffer_free(&slot->held_messages);
    tw_player_table_remove(&server->players, &server->desc.allocator, slot);
}

static void destroy_session(tw_server *server, tw_session *session) {
    tw_server_forget_input_packets(server, session);
    tw_sender_destroy(session->sender);
    tw_input_buffer_free(&session->inputs, &server->codec);
    tw_buffer_free(&session->events.held);
    tw_buffer_free(&session->held_edits);
    tw_view_free(&session->view, &server->desc.allocator);
    tw_prediction_set_free(&session->predicted, &server->desc.allocator);
    tw_free(&server->desc.allocator, session, 1, sizeof *session);
}

tw_session *tw_session_create(tw_server *server, tw_connection *connection) {
    tw_session *session = tw_alloc(&server->desc.allocator, 1, sizeof *session);
    if (!session) return NULL;

    session->connection = connection;
    session->max_datagram = tw_server_max_datagram(server, connection);
    session->events.held.allocator = session->held_edits.allocator = &server->desc.allocator;
    session->events.random = session->bandwidth.phase =
        server->sessions_created++ % server->desc.tick_rate;
    tw_sender_desc sender = {
        .replicator = server->replicator,
        .datagram_size = session->max_datagram - TW_INPUT_ACK_BYTES,
        .datagram_overhead = TW_SEAL_OVERHEAD + TW_INPUT_ACK_BYTES,
        .epoch = server->epoch,
    };
    /* So that a steady match allocates nothing. */
    tw_buffer_extend(&session->events.held, USUAL_EVENT_BYTES);
    tw_event_queue_clear(&session->events);
    if (!tw_input_buffer_init(&session->inputs, &server->codec, server->desc.tick_rate) ||
        tw_sender_create(&sender, &session->sender, NULL) != TW_OK) {
        destroy_session(server, session);
        return NULL;
    }
    return session;
}

void tw_slot_connect(tw_server *server, tw_player_slot *slot, tw_session *session,
                     const char *name) {
    const tw_connection_info *info = tw_connection_get_info(session->connection);
    slot->session = session;
    slot->by_token = info->player != 0;
    tw_copy_text(slot->name, sizeof slot->name, name);
    tw_copy_text(slot->address, sizeof slot->address, info->address);
    tw_connection_admit(session->connection, slot);

    /* A player who comes back to watch has left the game. */
    slot->viewer.spectator = info->spectator;
    tw_journal_log_connect(server, slot);
    if (info->spectator && slot->in_roster) {
        slot->in_roster = false;
        server->roster_stale = true;
    }
}

static void end_session(tw_server *server, tw_player_slot *slot, const tw_ending *ending) {
    tw_stats_add_session(&server->stats, slot->session);
    destroy_session(server, slot->session);
    slot->session = NULL;
    slot->in_grace = false;
    slot->away_since_ns = server->now_ns;

    tw_journal_log_disconnect(server, slot->id, ending);
    tw_slot_log(server, slot, "disconnect", ending->reason, "disconnected: ", ending->message);
    server->in_callback = true;
    if (server->desc.ended) server->desc.ended(server->desc.game, slot->id, ending);
    server->in_callback = false;
}

void tw_slot_disconnect(tw_server *server, tw_player_slot *slot, tw_reason reason,
                        const char *message) {
    if (!slot->session) return;

    tw_connection_cancel_shared(slot->session->connection, server->level);
    tw_connection_close(slot->session->connection, reason, message);
    tw_ending ending = {.reason = reason};
    tw_printable(message, ending.message, sizeof ending.message);
    end_session(server, slot, &ending);
}

void tw_slot_drop(tw_server *server, tw_player_slot *slot, tw_reason reason, const char *message) {
    tw_slot_send_last_events(server, slot);
    while (slot->reconnect_count > 0)
        tw_reconnect_close(server, slot, &slot->reconnects[0], reason, message);
    tw_slot_disconnect(server, slot, reason, message);
    remove_slot(server, slot);
}

static bool is_network_failure(tw_reason reason) {
    return reason == TW_REASON_TIMEOUT || reason == TW_REASON_LOST ||
           reason == TW_REASON_NARROW_PATH || reason == TW_REASON_BACKLOG ||
           reason == TW_REASON_TAMPERED;
}

static void start_grace(const tw_server *server, tw_player_slot *slot) {
    slot->in_grace = !slot->viewer.spectator && server->desc.grace_ms != TW_NO_GRACE;
    slot->away_since_ns = server->now_ns;
}

static void handle_session_disconnect(tw_server *server, tw_player_slot *slot,
                                      const tw_ending *ending) {
    end_session(server, slot, ending);
    /* A game may well destroy its old client while the new one loads. */
    bool handing_over = ending->reason == TW_REASON_LEFT && slot->reconnect_count > 0;
    if (is_network_failure(ending->reason))
        start_grace(server, slot);
    else if (!handing_over)
        tw_slot_drop(server, slot, ending->reason, ending->message);
}

static void handle_reconnect_failure(tw_server *server, tw_player_slot *slot, tw_reconnect *attempt,
                                     const tw_ending *ending) {
    tw_reconnect_close(server, slot, attempt, ending->reason, ending->message);
    if (slot->session || !is_network_failure(ending->reason) ||
        slot->grace_renewals == MAX_GRACE_RENEWALS)
        return;
    slot->grace_renewals++;
    start_grace(server, slot);
}

void tw_slots_handle_disconnect(tw_server *server, const tw_connection *connection,
                                const tw_ending *ending) {
    /* The connection's own pointer may be to a slot that was dropped. */
    for (uint32_t i = 0; i < server->players.count; i++) {
        tw_player_slot *slot = server->players.by_id[i];
        tw_reconnect *attempt = tw_reconnect_find(slot, connection);
        if (attempt)
            handle_reconnect_failure(server, slot, attempt, ending);
        else if (slot->session && slot->session->connection == connection)
            handle_session_disconnect(server, slot, ending);
        else
            continue;
        return;
    }
}

/* A sender remembers each despawn until it is acknowledged, so a client may not delay that for
 * ever. One that is leaving acknowledges nothing while its last messages arrive, hence the linger.
 * Both time and ticks must pass: a server may stall, or run faster than real time. */
static bool stopped_acknowledging(const tw_server *server, tw_session *session) {
    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    if (!session->playing || sent->datagrams_acked != session->progress_datagrams ||
        sent->datagrams == sent->datagrams_acked + sent->datagrams_lost) {
        session->progress_ns = server->now_ns;
        session->progress_server_ticks = server->stats.ticks;
        session->progress_datagrams = sent->datagrams_acked;
    }

    uint64_t limit_ns = server->desc.limits.idle_timeout_ms * TW_MILLISECOND + TW_LINGER_NS;
    uint64_t ticks = server->stats.ticks - session->progress_server_ticks;
    return server->now_ns - session->progress_ns > limit_ns &&
           ticks * (TW_SECOND / server->desc.tick_rate) > limit_ns;
}

static void pace_loading(const tw_server *server, const tw_player_slot *slot) {
    for (uint32_t i = 0; i < slot->reconnect_count; i++)
        tw_bandwidth_pace_loading(slot->reconnects[i].connection, &server->desc, slot->budget);
    if (slot->session && !slot->session->playing)
        tw_bandwidth_pace_loading(slot->session->connection, &server->desc, slot->budget);
}

/* As tw_slots_prefetch, for a loop that runs backwards. */
static void prefetch_earlier(tw_player_slot *const *slots, uint32_t at) {
    if (at >= 6) tw_prefetch(slots[at - 6], offsetof(tw_player_slot, away_since_ns));
    if (at >= 4 && slots[at - 4]->session) tw_session_prefetch(slots[at - 4]->session);
    if (at >= 2 && slots[at - 2]->session)
        tw_prefetch(tw_sender_get_stats(slots[at - 2]->session->sender), sizeof(tw_sender_stats));
}

void tw_slots_expire(tw_server *server, uint64_t step_ns) {
    uint64_t grace_ns = server->desc.grace_ms * TW_MILLISECOND;
    for (uint32_t i = server->players.count; i-- > 0;) {
        tw_player_slot *slot = server->players.by_id[i];
        prefetch_earlier(server->players.by_id, i);
        pace_loading(server, slot);
        tw_slot_update_stream(slot);
        if (slot->held_messages.size && tw_playing_session(slot))
            tw_slot_post_held_messages(server, slot);
        if (slot->session && stopped_acknowledging(server, slot->session)) {
            tw_slot_disconnect(server, slot, TW_REASON_TIMEOUT,
                               "the client has stopped acknowledging snapshots");
            start_grace(server, slot);
        }
        if (!tw_slot_time_loading(server, slot, step_ns) || slot->session) continue;

        if (slot->reconnect_count > 0) {
            /* A reconnect uses up none of the grace period. */
            slot->away_since_ns = TW_MIN(slot->away_since_ns + step_ns, server->now_ns);
        } else if (!slot->in_grace || server->now_ns - slot->away_since_ns >= grace_ns) {
            if (slot->in_grace)
                tw_slot_log(server, slot, "grace_expired", TW_REASON_NONE, "did not return", "");
            remove_slot(server, slot);
        }
    }
}

uint32_t tw_server_player_count(const tw_server *server) {
    return server->players.count;
}

tw_player tw_server_player_at(const tw_server *server, uint32_t number) {
    return number < server->players.count ? server->players.by_id[number]->id : 0;
}

tw_result tw_server_kick(tw_server *server, tw_player player, const char *message, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "kick a player", err);
    if (allowed != TW_OK) return allowed;

    tw_player_slot *slot;
    tw_result result = tw_slot_require(&server->players, player, &slot, err);
    if (result == TW_OK)
        tw_server_remove_players(server, slot, TW_REASON_KICKED,
                                 message && *message ? message : "kicked from the server");
    return result;
}

tw_result tw_server_set_budget(tw_server *server, tw_player player, uint32_t budget,
                               tw_error *err) {
    if (player == 0) {
        server->desc.budget = budget;
        for (uint32_t i = 0; i < server->players.count; i++)
            server->players.by_id[i]->budget = budget;
        return TW_OK;
    }

    tw_player_slot *slot;
    tw_result result = tw_slot_require(&server->players, player, &slot, err);
    if (result == TW_OK) slot->budget = budget;
    return result;
}
