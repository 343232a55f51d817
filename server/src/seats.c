/* The seats and their sessions: how they begin and end, and the calls that name a player. */
#include "server_state.h"

#include <inttypes.h>

/* By returns that the network cut short. Without a bound they could keep a seat for ever. */
enum { MAX_GRACE_RENEWALS = 5 };

/* Where the player's seat is, or would go. */
static uint32_t place_for(const tw_server *server, tw_player player) {
    uint32_t low = 0;
    for (uint32_t high = server->seat_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (server->seats[middle]->id < player)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

tw_seat *tw_seat_find(const tw_server *server, tw_player player) {
    uint32_t place = place_for(server, player);
    bool found = place < server->seat_count && server->seats[place]->id == player;
    return found ? server->seats[place] : NULL;
}

tw_result tw_seat_require(const tw_server *server, tw_player player, tw_seat **out, tw_error *err) {
    *out = tw_seat_find(server, player);
    if (*out) return TW_OK;
    tw_fail(err, TW_ERR_NOT_FOUND, "there is no player %" PRIu64, player);
    return TW_ERR_NOT_FOUND;
}

/* A burst has room for everybody to come and go, but a client that keeps doing so fills no disk. */
void tw_seat_log(tw_server *server, const tw_seat *seat, const char *what, const char *detail) {
    const uint64_t line_ns = TW_SECOND / 2;
    const tw_logger *logger = &server->desc.logger;
    uint64_t paid_until_ns = TW_MAX(server->log_paid_until_ns, server->now_ns);
    if ((paid_until_ns - server->now_ns) / line_ns > 2 * (uint64_t)server->desc.max_clients) {
        server->lines_left_out++;
        return;
    }

    if (server->lines_left_out)
        tw_log(logger, TW_LOG_INFO, "%" PRIu64 " comings and goings were not logged",
               server->lines_left_out);
    server->lines_left_out = 0;
    server->log_paid_until_ns = paid_until_ns + line_ns;
    tw_log(logger, TW_LOG_INFO, "%s %" PRIu64 " (%s) %s%s",
           seat->viewer.spectator ? "spectator" : "player", seat->id, seat->name, what, detail);
}

tw_seat *tw_seat_add(tw_server *server, tw_player player, bool spectator) {
    const tw_allocator *allocator = &server->desc.allocator;
    if (!tw_reserve(allocator, &server->seats, &server->seat_capacity, server->seat_count + 1,
                    sizeof *server->seats))
        return NULL;
    tw_seat *seat = tw_alloc(allocator, 1, sizeof *seat);
    if (!seat || !tw_route_add(&server->route, seat, allocator)) {
        tw_free(allocator, seat, 1, sizeof *seat);
        return NULL;
    }

    *seat = (tw_seat){
        .id = player,
        .budget = server->desc.budget,
        .viewer = {.player = player, .spectator = spectator},
    };
    /* The ticket stays the same, since a new one could be lost with the connection. */
    tw_random_secret(seat->ticket, sizeof seat->ticket);
    tw_store_uint(seat->ticket, player, TW_TICKET_PLAYER_BYTES);

    uint32_t place = place_for(server, player);
    memmove(server->seats + place + 1, server->seats + place,
            (server->seat_count++ - place) * sizeof *server->seats);
    server->seats[place] = seat;
    return seat;
}

static void remove_seat(tw_server *server, tw_seat *seat) {
    uint32_t place = place_for(server, seat->id);
    memmove(server->seats + place, server->seats + place + 1,
            (--server->seat_count - place) * sizeof *server->seats);
    tw_route_remove(&server->route, seat);
    server->roster_stale |= seat->in_roster;
    tw_free(&server->desc.allocator, seat, 1, sizeof *seat);
}

static void destroy_session(tw_server *server, tw_session *session) {
    tw_sender_destroy(session->sender);
    tw_input_buffer_free(&session->inputs, &server->codec);
    tw_view_free(&session->view, &server->desc.allocator);
    tw_free(&server->desc.allocator, session, 1, sizeof *session);
}

tw_session *tw_session_create(tw_server *server, tw_connection *connection) {
    tw_session *session = tw_alloc(&server->desc.allocator, 1, sizeof *session);
    if (!session) return NULL;

    session->connection = connection;
    session->max_datagram = tw_server_max_datagram(server, connection);
    tw_sender_desc sender = {
        .replicator = server->replicator,
        .datagram_size = session->max_datagram - TW_INPUT_ACK_BYTES,
        .datagram_overhead = TW_SEAL_OVERHEAD + TW_INPUT_ACK_BYTES,
        .epoch = server->epoch,
    };
    if (!tw_input_buffer_init(&session->inputs, &server->codec, server->desc.tick_rate) ||
        tw_sender_create(&sender, &session->sender, NULL) != TW_OK) {
        destroy_session(server, session);
        return NULL;
    }
    return session;
}

void tw_seat_connect(tw_server *server, tw_seat *seat, tw_session *session, const char *name) {
    const tw_connection_info *info = tw_connection_get_info(session->connection);
    seat->session = session;
    seat->by_token = info->player != 0;
    tw_copy_text(seat->name, sizeof seat->name, name);
    tw_copy_text(seat->address, sizeof seat->address, info->address);
    tw_connection_admit(session->connection, seat);

    /* A player who comes back to watch has left the game. */
    seat->viewer.spectator = info->spectator;
    if (info->spectator && seat->in_roster) {
        seat->in_roster = false;
        server->roster_stale = true;
    }
}

static void end_session(tw_server *server, tw_seat *seat, const tw_ending *ending) {
    tw_stats_add_session(&server->stats, seat->session);
    destroy_session(server, seat->session);
    seat->session = NULL;
    seat->awaited = false;
    seat->away_since_ns = server->now_ns;

    tw_seat_log(server, seat, "disconnected: ", ending->message);
    server->in_callback = true;
    if (server->desc.ended) server->desc.ended(server->desc.game, seat->id, ending);
    server->in_callback = false;
}

void tw_seat_disconnect(tw_server *server, tw_seat *seat, tw_reason reason, const char *message) {
    if (!seat->session) return;

    tw_connection_close(seat->session->connection, reason, message);
    tw_ending ending = {.reason = reason};
    tw_printable(message, ending.message, sizeof ending.message);
    end_session(server, seat, &ending);
}

void tw_seat_drop(tw_server *server, tw_seat *seat, tw_reason reason, const char *message) {
    while (seat->return_count > 0)
        tw_return_close(server, seat, &seat->returns[0], reason, message);
    tw_seat_disconnect(server, seat, reason, message);
    remove_seat(server, seat);
}

static bool is_network_failure(tw_reason reason) {
    return reason == TW_REASON_TIMEOUT || reason == TW_REASON_LOST ||
           reason == TW_REASON_NARROW_PATH || reason == TW_REASON_BACKLOG ||
           reason == TW_REASON_TAMPERED;
}

static void start_grace(const tw_server *server, tw_seat *seat) {
    seat->awaited = !seat->viewer.spectator && server->desc.grace_ms != TW_NO_GRACE;
    seat->away_since_ns = server->now_ns;
}

static void hear_session_ending(tw_server *server, tw_seat *seat, const tw_ending *ending) {
    end_session(server, seat, ending);
    /* A game may well destroy its old client while the new one loads. */
    bool handing_over = ending->reason == TW_REASON_LEFT && seat->return_count > 0;
    if (is_network_failure(ending->reason))
        start_grace(server, seat);
    else if (!handing_over)
        tw_seat_drop(server, seat, ending->reason, ending->message);
}

static void hear_return_ending(tw_server *server, tw_seat *seat, tw_return *attempt,
                               const tw_ending *ending) {
    tw_return_close(server, seat, attempt, ending->reason, ending->message);
    if (seat->session || !is_network_failure(ending->reason) ||
        seat->grace_renewals == MAX_GRACE_RENEWALS)
        return;
    seat->grace_renewals++;
    start_grace(server, seat);
}

void tw_seats_hear_ending(tw_server *server, const tw_connection *connection,
                          const tw_ending *ending) {
    /* The connection's own pointer may be to a seat that was dropped. */
    for (uint32_t i = 0; i < server->seat_count; i++) {
        tw_seat *seat = server->seats[i];
        tw_return *attempt = tw_return_find(seat, connection);
        if (attempt)
            hear_return_ending(server, seat, attempt, ending);
        else if (seat->session && seat->session->connection == connection)
            hear_session_ending(server, seat, ending);
        else
            continue;
        return;
    }
}

/* A sender remembers each despawn until it is acknowledged, so a client may not put that off for
 * ever. Both time and ticks must pass: a server may stall, or run faster than real time. */
static bool stopped_acknowledging(const tw_server *server, tw_session *session) {
    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    if (!session->playing || sent->datagrams_acked != session->progress_datagrams ||
        sent->datagrams == sent->datagrams_acked + sent->datagrams_lost) {
        session->progress_ns = server->now_ns;
        session->progress_server_ticks = server->stats.ticks;
        session->progress_datagrams = sent->datagrams_acked;
    }

    uint64_t limit_ns = server->desc.limits.idle_timeout_ms * TW_MILLISECOND + TW_SECOND;
    uint64_t ticks = server->stats.ticks - session->progress_server_ticks;
    return server->now_ns - session->progress_ns > limit_ns &&
           ticks * (TW_SECOND / server->desc.tick_rate) > limit_ns;
}

void tw_seats_expire(tw_server *server, uint64_t step_ns) {
    uint64_t grace_ns = server->desc.grace_ms * TW_MILLISECOND;
    for (uint32_t i = server->seat_count; i-- > 0;) {
        tw_seat *seat = server->seats[i];
        if (seat->session && stopped_acknowledging(server, seat->session)) {
            tw_seat_disconnect(server, seat, TW_REASON_TIMEOUT,
                               "the client has stopped acknowledging snapshots");
            start_grace(server, seat);
        }
        if (!tw_seat_time_loading(server, seat, step_ns) || seat->session) continue;

        if (seat->return_count > 0) {
            /* A try uses up none of the grace period. */
            seat->away_since_ns = TW_MIN(seat->away_since_ns + step_ns, server->now_ns);
        } else if (!seat->awaited || server->now_ns - seat->away_since_ns >= grace_ns) {
            if (seat->awaited) tw_seat_log(server, seat, "did not return", "");
            remove_seat(server, seat);
        }
    }
}

uint32_t tw_server_player_count(const tw_server *server) {
    return server->seat_count;
}

tw_player tw_server_player_at(const tw_server *server, uint32_t number) {
    return number < server->seat_count ? server->seats[number]->id : 0;
}

tw_result tw_server_kick(tw_server *server, tw_player player, const char *message, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "kick a player", err);
    if (allowed != TW_OK) return allowed;

    tw_seat *seat;
    tw_result result = tw_seat_require(server, player, &seat, err);
    if (result == TW_OK)
        tw_seat_drop(server, seat, TW_REASON_KICKED,
                     message && *message ? message : "kicked from the server");
    return result;
}

tw_result tw_server_set_budget(tw_server *server, tw_player player, uint32_t budget,
                               tw_error *err) {
    tw_seat *seat;
    tw_result result = tw_seat_require(server, player, &seat, err);
    if (result == TW_OK) seat->budget = budget;
    return result;
}

static tw_result ban(tw_server *server, tw_player player, const char *address, tw_error *err) {
    tw_result result = tw_endpoint_ban(server->endpoint, player, address, err);
    for (uint32_t i = server->seat_count; result == TW_OK && i-- > 0;) {
        tw_seat *seat = server->seats[i];
        if (tw_endpoint_is_banned(server->endpoint, seat->id, seat->address))
            tw_seat_drop(server, seat, TW_REASON_BANNED, "banned from the server");
    }
    return result;
}

tw_result tw_server_ban_player(tw_server *server, tw_player player, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "ban a player", err);
    if (allowed != TW_OK) return allowed;

    /* Without a token, the player would come back under a new id. */
    tw_seat *seat = tw_seat_find(server, player);
    if (seat) return ban(server, player, seat->by_token ? "" : seat->address, err);
    if (!player || tw_server_is_token_id(server, player)) return ban(server, player, "", err);
    if (tw_endpoint_is_banned(server->endpoint, player, "")) return TW_OK;
    return tw_seat_require(server, player, &seat, err);
}

tw_result tw_server_ban_address(tw_server *server, const char *address, tw_error *err) {
    tw_result allowed = tw_server_require_unlocked(server, "ban an address", err);
    if (allowed != TW_OK) return allowed;

    return ban(server, 0, address, err);
}

void tw_server_unban_player(tw_server *server, tw_player player) {
    tw_endpoint_unban(server->endpoint, player, "");
}

void tw_server_unban_address(tw_server *server, const char *address) {
    tw_endpoint_unban(server->endpoint, 0, address);
}
