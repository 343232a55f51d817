/* Disconnects and timeouts. The caller is told at once, and the peer on a best effort.
 *
 * A graceful close of an admitted connection first sends what was queued (DRAINING), then the close
 * frame, and waits for the peer's (CLOSING). Any other close sends the frame and disconnects, so
 * that a peer which misbehaves holds no resources here. */
#include "endpoint.h"

#include "base/os.h"
#include "reason.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <tickwire/log.h>

enum { LOG_BURST_LINES = 10 };
static const uint64_t LOG_LINE_COST_NS = TW_SECOND;
/* A graceful close gives up early on a peer that is silent for this long. */
static const uint64_t SILENT_LINGER_NS = 2 * TW_SECOND;

/* The caller logs ordinary disconnects. This logs refusals, and drops for passing a limit. */
static void log_disconnect(const tw_connection *connection) {
    tw_endpoint *endpoint = connection->endpoint;
    const tw_ending *ending = &connection->ending;
    bool routine = connection->must_report_end && ending->reason < TW_REASON_FLOOD;
    if (routine || ending->reason == TW_REASON_SHUTDOWN) return;

    uint64_t burst_ns = (LOG_BURST_LINES - 1) * LOG_LINE_COST_NS;
    if (!tw_rate_limiter_allows(endpoint->log_rate, endpoint->now_ns, burst_ns)) {
        endpoint->unlogged++;
        return;
    }
    tw_rate_limiter_spend(&endpoint->log_rate, endpoint->now_ns, LOG_LINE_COST_NS);

    char others[64] = "";
    if (endpoint->unlogged) {
        snprintf(others, sizeof others, " (and %" PRIu64 " more not logged)", endpoint->unlogged);
    }
    endpoint->unlogged = 0;
    const char *verb = ending->by_peer               ? "lost"
                       : connection->must_report_end ? "dropped"
                                                     : "refused";
    const tw_log_fields fields = {verb, connection->info.player,
                                  .address = connection->info.address,
                                  .reason = tw_reason_name(ending->reason)};
    tw_log_event(&endpoint->logger, TW_LOG_WARNING, &fields, "%s %s: %s%s", verb,
                 connection->info.address, ending->message, others);
}

static void report_end(tw_connection *connection) {
    tw_endpoint *endpoint = connection->endpoint;
    if (!connection->must_report_end) return;
    *(endpoint->last_ended ? &endpoint->last_ended->next_ended : &endpoint->first_ended) =
        connection;
    endpoint->last_ended = connection;
}

/* A game stops updating a client that has ended, so one that leaves ends only once it has closed.
 */
static bool reports_end_last(const tw_connection *connection) {
    return !connection->endpoint->is_server && connection->stage >= TW_STAGE_ADMITTED &&
           connection->stage != TW_STAGE_CLOSED && connection->ending.reason == TW_REASON_LEFT;
}

static void record_disconnect(tw_connection *connection, const tw_ending *ending) {
    tw_endpoint *endpoint = connection->endpoint;
    connection->ending = *ending;
    --*(tw_connection_is_pending(connection) ? &endpoint->stats.pending
                                             : &endpoint->stats.admitted);
    if ((uint32_t)ending->reason < TW_REASON_COUNT) endpoint->stats.endings[ending->reason]++;
    log_disconnect(connection);
    if (!reports_end_last(connection)) report_end(connection);
}

void tw_connection_disconnect(tw_connection *connection) {
    if (reports_end_last(connection)) report_end(connection);
    if (connection->stage != TW_STAGE_CONNECTING && connection->stage != TW_STAGE_CLOSED) {
        connection->endpoint->transports[connection->transport_index]
            .connections[connection->peer] = NULL;
        connection->transport->close(connection->transport, connection->peer);
    }
    connection->stage = TW_STAGE_CLOSED;
    tw_send_queue_free(&connection->send_queue);
}

void tw_connection_abort(tw_connection *connection, const tw_ending *ending) {
    if (!tw_connection_has_ended(connection)) record_disconnect(connection, ending);
    tw_connection_disconnect(connection);
}

void tw_connection_close(tw_connection *connection, tw_reason reason, const char *message) {
    if (tw_connection_has_ended(connection)) return;
    const tw_endpoint *endpoint = connection->endpoint;
    tw_ending ending = tw_ending_make(reason ? reason : endpoint->ops->default_reason, message);
    record_disconnect(connection, &ending);

    if (connection->stage == TW_STAGE_ADMITTED && tw_reason_is_graceful(ending.reason)) {
        connection->stage = TW_STAGE_DRAINING;
        connection->deadline_clock_ns = endpoint->clock_ns + TW_LINGER_NS;
        connection->last_received_clock_ns = endpoint->clock_ns;
        return;
    }

    if (connection->stage >= TW_STAGE_LOGGING_IN) {
        tw_connection_send_close(connection, TW_DELIVERY_RELIABLE);
        tw_connection_send_close(connection, TW_DELIVERY_DATAGRAM);
    } else if (endpoint->is_server && connection->stage != TW_STAGE_CONNECTING) {
        uint8_t refusal =
            (uint8_t)ending.reason; /* in place of the response, before there are keys */
        tw_connection_transmit(connection, TW_DELIVERY_RELIABLE, &refusal, sizeof refusal);
    }
    tw_connection_disconnect(connection);
}

void tw_connection_fail(tw_connection *connection, tw_reason reason, const char *format, ...) {
    char message[sizeof connection->ending.message];
    va_list arguments;
    va_start(arguments, format);
    tw_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    tw_connection_close(connection, reason, message);
}

void tw_connection_set_loading(tw_connection *connection, bool loading) {
    if (connection->loading && !loading)
        connection->last_received_clock_ns = connection->endpoint->clock_ns;
    connection->loading = loading;
}

static void check_idle_timeout(tw_connection *connection) {
    const tw_endpoint *endpoint = connection->endpoint;
    const tw_limits *limits = &endpoint->limits;
    uint32_t limit_ms = connection->loading ? limits->loading_timeout_ms : limits->idle_timeout_ms;
    if (endpoint->clock_ns - connection->last_received_clock_ns <= limit_ms * TW_MILLISECOND)
        return;

    tw_connection_fail(connection, TW_REASON_TIMEOUT,
                       "timed out: nothing came from the %s for %g s", endpoint->ops->peer_name,
                       limit_ms / 1e3);
}

void tw_connection_run_timers(tw_connection *connection) {
    const tw_endpoint *endpoint = connection->endpoint;

    bool overdue =
        endpoint->clock_ns >= connection->deadline_clock_ns && !tw_connection_has_ended(connection);
    if (overdue && connection->peer_is_closing) {
        tw_connection_abort(connection, &connection->ending);
    } else if (overdue && tw_connection_is_pending(connection)) {
        endpoint->ops->handle_login_timeout(connection);
    } else if (connection->stage == TW_STAGE_ADMITTED) {
        check_idle_timeout(connection);
    }

    /* Now, while nothing else is queued that the transport could pack it with. */
    bool sealed = connection->stage >= TW_STAGE_LOGGING_IN && connection->stage != TW_STAGE_CLOSED;
    if (sealed && endpoint->now_ns >= connection->keepalive.next_ping_ns) {
        tw_connection_send_ping(connection);
    }
}

static void advance_close(tw_connection *connection) {
    tw_transport *transport = connection->transport;
    uint64_t clock_ns = connection->endpoint->clock_ns;
    bool overdue = clock_ns >= connection->deadline_clock_ns ||
                   clock_ns - connection->last_received_clock_ns >= SILENT_LINGER_NS;

    if (connection->stage == TW_STAGE_DRAINING) {
        bool drained = tw_send_queue_is_empty(&connection->send_queue) &&
                       transport->reliable_room(transport, connection->peer) > 0;
        if (!drained && !overdue) return;
        tw_send_queue_free(&connection->send_queue);
        tw_connection_send_close(connection, TW_DELIVERY_RELIABLE);
        connection->stage = TW_STAGE_CLOSING;
    }
    if (!overdue) return;

    /* Only now, since it would overtake the last messages, which the peer then waits for briefly.
     */
    tw_connection_send_close(connection, TW_DELIVERY_DATAGRAM);
    tw_connection_disconnect(connection);
}

void tw_connection_flush(tw_connection *connection, uint32_t *shared_packets) {
    if (connection->stage == TW_STAGE_CLOSED) return;

    if (!connection->fault) tw_connection_send_queued(connection, shared_packets);
    /* A transport that has lost its peer is about to say so, maybe after the peer's own reason. */
    bool explained = connection->fault == TW_REASON_LOST && connection->peer_is_closing;
    if (connection->fault && !explained) tw_connection_close(connection, connection->fault, NULL);

    if (connection->stage == TW_STAGE_DRAINING || connection->stage == TW_STAGE_CLOSING) {
        advance_close(connection);
    }
}
