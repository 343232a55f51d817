/* How a connection ends. The caller hears of it at once, and the peer as surely as is reasonable.
 *
 * An admitted connection that ends in good order first sends what it had queued (DRAINING), then
 * its reason, and waits for the peer's answer (PARTING). Any other sends its reason and hangs up,
 * so that a peer which misbehaves holds nothing here. */
#include "endpoint.h"

#include "base/os.h"
#include "reason.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { LOG_BURST_LINES = 10 };
static const uint64_t LOG_LINE_COST_NS = TW_SECOND;
static const uint64_t LINGER_NS = 2 * TW_SECOND;

/* The caller logs the comings and goings that it knows of. This adds strangers, and limits. */
static void log_ending(const tw_connection *connection) {
    tw_endpoint *endpoint = connection->endpoint;
    const tw_ending *ending = &connection->ending;
    bool routine = connection->owes_ended && ending->reason < TW_REASON_FLOOD;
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
    const char *verb = ending->by_peer ? "lost" : connection->owes_ended ? "dropped" : "refused";
    tw_log(&endpoint->logger, TW_LOG_WARNING, "%s %s: %s%s", verb, connection->info.address,
           ending->message, others);
}

static void record_ending(tw_connection *connection, const tw_ending *ending) {
    tw_endpoint *endpoint = connection->endpoint;
    connection->ending = *ending;
    --*(tw_connection_is_pending(connection) ? &endpoint->stats.pending
                                             : &endpoint->stats.admitted);
    if ((uint32_t)ending->reason < TW_REASON_COUNT) endpoint->stats.endings[ending->reason]++;
    log_ending(connection);

    if (!connection->owes_ended) return;
    *(endpoint->last_ended ? &endpoint->last_ended->next_ended : &endpoint->first_ended) =
        connection;
    endpoint->last_ended = connection;
}

void tw_connection_hang_up(tw_connection *connection) {
    if (connection->stage != TW_STAGE_DIALING && connection->stage != TW_STAGE_GONE) {
        connection->endpoint->ports[connection->port].connections[connection->peer] = NULL;
        connection->transport->close(connection->transport, connection->peer);
    }
    connection->stage = TW_STAGE_GONE;
    tw_send_queue_free(&connection->outbox);
}

void tw_connection_abandon(tw_connection *connection, const tw_ending *ending) {
    if (!tw_connection_has_ended(connection)) record_ending(connection, ending);
    tw_connection_hang_up(connection);
}

void tw_connection_close(tw_connection *connection, tw_reason reason, const char *message) {
    if (tw_connection_has_ended(connection)) return;
    const tw_endpoint *endpoint = connection->endpoint;
    tw_ending ending = tw_ending_make(reason ? reason : endpoint->role->goodbye, message);
    record_ending(connection, &ending);

    if (connection->stage == TW_STAGE_ADMITTED && tw_reason_is_orderly(ending.reason)) {
        connection->stage = TW_STAGE_DRAINING;
        connection->deadline_clock_ns = endpoint->clock_ns + LINGER_NS;
        return;
    }

    if (connection->stage >= TW_STAGE_LOGGING_IN) {
        tw_connection_send_reason(connection, true);
    } else if (endpoint->serving && connection->stage != TW_STAGE_DIALING) {
        uint8_t refusal =
            (uint8_t)ending.reason; /* in place of the reply, with no key to seal it */
        tw_connection_transmit(connection, TW_DELIVERY_RELIABLE, &refusal, sizeof refusal);
    }
    tw_connection_hang_up(connection);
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
        connection->heard_clock_ns = connection->endpoint->clock_ns;
    connection->loading = loading;
}

static void check_silence(tw_connection *connection) {
    const tw_endpoint *endpoint = connection->endpoint;
    const tw_limits *limits = &endpoint->limits;
    uint32_t limit_ms = connection->loading ? limits->loading_timeout_ms : limits->idle_timeout_ms;
    if (endpoint->clock_ns - connection->heard_clock_ns <= limit_ms * TW_MILLISECOND) return;

    tw_connection_fail(connection, TW_REASON_TIMEOUT,
                       "timed out: nothing came from the %s for %g s", endpoint->role->peer_name,
                       limit_ms / 1e3);
}

void tw_connection_keep_time(tw_connection *connection) {
    const tw_endpoint *endpoint = connection->endpoint;
    if (tw_connection_has_ended(connection)) return;

    bool overdue = endpoint->clock_ns >= connection->deadline_clock_ns;
    if (overdue && connection->peer_is_leaving) {
        tw_connection_abandon(connection, &connection->ending);
    } else if (overdue && tw_connection_is_pending(connection)) {
        endpoint->role->give_up(connection);
    } else if (connection->stage == TW_STAGE_ADMITTED) {
        check_silence(connection);
    }

    /* Now, while nothing else is queued that the transport could pack it with. */
    bool sealed = connection->stage >= TW_STAGE_LOGGING_IN && !tw_connection_has_ended(connection);
    if (sealed && endpoint->now_ns >= connection->pulse.next_ping_ns) {
        tw_connection_send_ping(connection);
    }
}

static void part(tw_connection *connection) {
    tw_transport *transport = connection->transport;
    bool overdue = connection->endpoint->clock_ns >= connection->deadline_clock_ns;

    if (connection->stage == TW_STAGE_DRAINING) {
        bool drained = tw_send_queue_is_empty(&connection->outbox) &&
                       transport->reliable_room(transport, connection->peer) > 0;
        if (!drained && !overdue) return;
        tw_send_queue_free(&connection->outbox);
        tw_connection_send_reason(connection, true);
        connection->stage = TW_STAGE_PARTING;
    }
    if (overdue) tw_connection_hang_up(connection);
}

void tw_connection_flush(tw_connection *connection, uint32_t *shared_packets) {
    if (connection->stage == TW_STAGE_GONE) return;

    if (!connection->fault) tw_connection_send_queued(connection, shared_packets);
    /* A transport that has lost its peer is about to say so, maybe after the peer's own reason. */
    bool explained = connection->fault == TW_REASON_LOST && connection->peer_is_leaving;
    if (connection->fault && !explained) tw_connection_close(connection, connection->fault, NULL);

    if (connection->stage == TW_STAGE_DRAINING || connection->stage == TW_STAGE_PARTING) {
        part(connection);
    }
}
