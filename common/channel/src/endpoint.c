/* An endpoint's rounds, and the tables of its transports and connections. */
#include "endpoint.h"

#include "base/prefetch.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    SPARE_PENDING = 128,
    /* Keeps a round short when a thousand clients want the level at once. */
    SHARED_PACKETS_PER_ROUND = 512
};
static const uint64_t LONGEST_STEP_NS = TW_SECOND;

tw_limits tw_limits_resolve(tw_limits limits, uint32_t max_clients) {
    if (!limits.max_pending) limits.max_pending = max_clients + SPARE_PENDING;
    if (!limits.max_per_address) limits.max_per_address = 16;
    if (!limits.handshakes_per_tick) limits.handshakes_per_tick = 10;
    if (!limits.wrong_passwords_per_minute) limits.wrong_passwords_per_minute = 30;
    if (!limits.max_token_seconds) limits.max_token_seconds = 3600;
    if (!limits.messages_per_second) limits.messages_per_second = 1000;
    if (!limits.bytes_per_second) limits.bytes_per_second = 256 * KIB;
    if (!limits.max_message_bytes) limits.max_message_bytes = 64 * KIB;
    if (!limits.max_queued_bytes) limits.max_queued_bytes = MIB;
    if (!limits.reliable_bytes_per_second) limits.reliable_bytes_per_second = MIB;
    if (!limits.login_timeout_ms) limits.login_timeout_ms = 10000;
    if (!limits.idle_timeout_ms) limits.idle_timeout_ms = 10000;
    if (!limits.loading_timeout_ms) limits.loading_timeout_ms = 120000;
    return limits;
}

tw_result tw_endpoint_add(tw_endpoint *endpoint, tw_transport *transport, tw_error *err) {
    if (!transport) return tw_fail(err, TW_ERR_ARGUMENT, "no transport was given");
    if (!tw_reserve(&endpoint->allocator, &endpoint->transports, &endpoint->transport_capacity,
                    (size_t)endpoint->transport_count + 1, sizeof *endpoint->transports)) {
        return tw_no_memory(err);
    }
    endpoint->transports[endpoint->transport_count++].transport = transport;
    if (endpoint->started) transport->update(transport, endpoint->now_ns);
    return TW_OK;
}

tw_connection *tw_connection_create(tw_endpoint *endpoint, uint32_t transport_index) {
    const tw_allocator *allocator = &endpoint->allocator;
    if (!tw_reserve(allocator, &endpoint->connections, &endpoint->connection_capacity,
                    (size_t)endpoint->connection_count + 1, sizeof *endpoint->connections)) {
        return NULL;
    }
    tw_connection *connection =
        tw_alloc_aligned(allocator, sizeof *connection, _Alignof(tw_connection));
    if (!connection) return NULL;

    memset(connection, 0, sizeof *connection);
    connection->endpoint = endpoint;
    connection->transport = endpoint->transports[transport_index].transport;
    connection->transport_index = transport_index;
    connection->send_queue.entries.allocator = allocator;
    connection->reassembly.message.allocator = allocator;
    connection->login.allocator = allocator;
    endpoint->connections[endpoint->connection_count++] = connection;
    endpoint->stats.pending++;
    return connection;
}

bool tw_connection_attach(tw_connection *connection, const tw_transport_event *connected) {
    tw_endpoint *endpoint = connection->endpoint;
    tw_transport_slot *slot = &endpoint->transports[connection->transport_index];
    if (connected->peer >= TW_MAX_PEERS || connected->max_payload < TW_MIN_PAYLOAD) {
        tw_connection_fail(connection, TW_REASON_PROTOCOL,
                           "the transport gave peer %u, with packets of %u bytes", connected->peer,
                           connected->max_payload);
        return false;
    }
    if (!tw_reserve(&endpoint->allocator, &slot->connections, &slot->capacity,
                    (size_t)connected->peer + 1, sizeof *slot->connections)) {
        tw_connection_close(connection, TW_REASON_MEMORY, NULL);
        return false;
    }
    slot->connections[connected->peer] = connection;
    connection->peer = connected->peer;
    connection->stage = TW_STAGE_HANDSHAKING;
    connection->deadline_clock_ns =
        endpoint->clock_ns + endpoint->limits.login_timeout_ms * TW_MILLISECOND;

    tw_connection_info *info = &connection->info;
    snprintf(info->address, sizeof info->address, "%s",
             connected->address ? connected->address : "");
    info->local = connected->local;
    info->max_datagram = TW_MIN(connected->max_payload, TW_MAX_PAYLOAD) - TW_SEAL_OVERHEAD;
    return true;
}

static void destroy_connection(tw_connection *connection) {
    tw_endpoint *endpoint = connection->endpoint;
    if (endpoint->reading == connection) endpoint->reading = NULL;

    tw_send_queue_free(&connection->send_queue);
    tw_buffer_free(&connection->reassembly.message);
    tw_buffer_wipe(&connection->login);
    sodium_memzero(&connection->password_runs, sizeof connection->password_runs);
    sodium_memzero(connection->gcm_keys, sizeof connection->gcm_keys);
    sodium_memzero(&connection->session, sizeof connection->session);
    tw_free(&endpoint->allocator, connection, 1, sizeof *connection);
}

/* For a loop over all connections, which have left the cache since the last round. */
static void prefetch_ahead(const tw_endpoint *endpoint, uint32_t at, size_t size) {
    enum { AHEAD = 4 };
    if (at + AHEAD < endpoint->connection_count)
        tw_prefetch(endpoint->connections[at + AHEAD], size);
}

void tw_endpoint_update(tw_endpoint *endpoint, uint64_t now_ns) {
    if (endpoint->started && now_ns > endpoint->now_ns) {
        endpoint->clock_ns += TW_MIN(now_ns - endpoint->now_ns, LONGEST_STEP_NS);
    }
    endpoint->started = true;
    endpoint->now_ns = TW_MAX(endpoint->now_ns, now_ns);
    assert(endpoint->open_queue.bytes.size == 0); /* which points to connections */
    endpoint->open_queue.bytes.allocator = &endpoint->allocator;
    endpoint->next_transport = 0;
    endpoint->next_deferred = 0;
    endpoint->handshakes_left = endpoint->limits.handshakes_per_tick;

    for (uint32_t i = 0; i < endpoint->transport_count; i++) {
        tw_transport *transport = endpoint->transports[i].transport;
        transport->update(transport, endpoint->now_ns);
    }

    uint32_t kept = 0;
    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        prefetch_ahead(endpoint, i, offsetof(tw_connection, bucket));
        tw_connection *connection = endpoint->connections[i];
        tw_connection_run_timers(connection);
        if (connection->stage == TW_STAGE_CLOSED && !connection->must_report_end) {
            destroy_connection(connection);
        } else {
            endpoint->connections[kept++] = connection;
        }
    }
    endpoint->connection_count = kept;
}

static bool report_ended(tw_endpoint *endpoint, tw_channel_event *out) {
    tw_connection *connection = endpoint->first_ended;
    if (!connection) return false;

    endpoint->first_ended = connection->next_ended;
    if (!endpoint->first_ended) endpoint->last_ended = NULL;
    connection->must_report_end = false;
    *out = (tw_channel_event){
        .kind = TW_CHANNEL_ENDED, .connection = connection, .ending = &connection->ending};
    return true;
}

/* For an event of the transport whose turn it is. NULL when its peer has none. */
static tw_connection *connection_of(const tw_endpoint *endpoint, const tw_transport_event *event) {
    const tw_transport_slot *slot = &endpoint->transports[endpoint->next_transport];
    return event->peer < slot->capacity ? slot->connections[event->peer] : NULL;
}

static bool handle_event(tw_endpoint *endpoint, const tw_transport_event *event,
                         tw_channel_event *out) {
    tw_connection *connection = connection_of(endpoint, event);
    if (connection) return tw_connection_receive(connection, event, out);
    endpoint->ops->handle_new_peer(endpoint, endpoint->next_transport, event);
    return false;
}

/* A message or a change of path may not overtake the datagrams that came before it. */
static bool must_wait(const tw_endpoint *endpoint, const tw_transport_event *event) {
    return endpoint->open_queue.bytes.size > 0 && event->kind == TW_TRANSPORT_RECEIVED &&
           (event->delivery == TW_DELIVERY_RELIABLE || event->path);
}

/* Takes one event from the transport whose turn it is. */
static bool receive_next(tw_endpoint *endpoint, const tw_jobs *jobs, tw_channel_event *out) {
    tw_transport *transport = endpoint->transports[endpoint->next_transport].transport;
    tw_transport_event event = {0};
    bool has_event = transport->receive(transport, &event);
    tw_connection *connection = has_event ? connection_of(endpoint, &event) : NULL;
    if (!has_event) {
        endpoint->next_transport++;
    } else if (connection && tw_connection_can_queue(connection, &event)) {
        if (tw_connection_queue(connection, &event)) return false;
    } else if (connection && must_wait(endpoint, &event)) {
        endpoint->held = event;
        endpoint->is_holding = true;
    } else {
        return handle_event(endpoint, &event, out);
    }
    tw_open_queue_open(&endpoint->open_queue, jobs);
    return false;
}

static bool take_opened(tw_endpoint *endpoint, tw_channel_event *out) {
    const tw_queued_datagram *datagram = tw_open_queue_take(&endpoint->open_queue);
    if (datagram) return tw_connection_receive_opened(datagram, out);

    bool was_holding = endpoint->is_holding;
    endpoint->is_holding = false;
    return was_holding && handle_event(endpoint, &endpoint->held, out);
}

bool tw_endpoint_poll_on_jobs(tw_endpoint *endpoint, const tw_jobs *jobs, tw_channel_event *out) {
    for (;;) {
        if (endpoint->reading && tw_endpoint_read_fragments(endpoint, out)) return true;
        if (report_ended(endpoint, out)) return true;
        if (endpoint->open_queue.is_opened) {
            if (take_opened(endpoint, out)) return true;
        } else if (endpoint->next_transport == endpoint->transport_count) {
            return endpoint->ops->run_deferred && endpoint->ops->run_deferred(endpoint, out);
        } else if (receive_next(endpoint, jobs, out)) {
            return true;
        }
    }
}

bool tw_endpoint_poll(tw_endpoint *endpoint, tw_channel_event *out) {
    return tw_endpoint_poll_on_jobs(endpoint, &(tw_jobs){0}, out);
}

void tw_endpoint_flush(tw_endpoint *endpoint) {
    tw_endpoint_flush_on_jobs(endpoint, &(tw_jobs){0});
}

void tw_endpoint_flush_on_jobs(tw_endpoint *endpoint, const tw_jobs *jobs) {
    uint32_t shared_packets = SHARED_PACKETS_PER_ROUND;
    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        prefetch_ahead(endpoint, i, offsetof(tw_connection, pacing));
        tw_connection_flush(endpoint->connections[i], &shared_packets);
    }
    for (uint32_t i = 0; i < endpoint->transport_count; i++) {
        tw_transport *transport = endpoint->transports[i].transport;
        if (jobs->run && transport->flush_on_jobs)
            transport->flush_on_jobs(transport, jobs);
        else
            transport->flush(transport);
    }
}

bool tw_endpoint_idle(const tw_endpoint *endpoint) {
    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        if (endpoint->connections[i]->stage != TW_STAGE_CLOSED) return false;
    }
    return true;
}

void tw_endpoint_destroy(tw_endpoint *endpoint) {
    if (!endpoint) return;
    const tw_allocator *allocator = &endpoint->allocator;

    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        tw_connection *connection = endpoint->connections[i];
        tw_connection_close(connection, endpoint->ops->default_reason, NULL);
        connection->deadline_clock_ns = 0;
    }
    tw_endpoint_flush(endpoint);

    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        destroy_connection(endpoint->connections[i]);
    }
    for (uint32_t i = 0; i < endpoint->transport_count; i++) {
        const tw_transport_slot *slot = &endpoint->transports[i];
        tw_free(allocator, slot->connections, slot->capacity, sizeof *slot->connections);
    }
    tw_free(allocator, endpoint->connections, endpoint->connection_capacity,
            sizeof *endpoint->connections);
    tw_free(allocator, endpoint->transports, endpoint->transport_capacity,
            sizeof *endpoint->transports);
    tw_buffer_wipe(&endpoint->open_queue.bytes);
    sodium_memzero(endpoint->opened, sizeof endpoint->opened);
    endpoint->ops->destroy(endpoint);
}

const char *tw_endpoint_server_key(const tw_endpoint *endpoint) {
    return endpoint->server_key;
}

tw_endpoint_stats tw_endpoint_get_stats(const tw_endpoint *endpoint) {
    return endpoint->stats;
}

const tw_connection_info *tw_connection_get_info(const tw_connection *connection) {
    return &connection->info;
}

tw_connection_stats tw_connection_get_stats(const tw_connection *connection) {
    return (tw_connection_stats){
        .traffic = connection->traffic,
        .round_trip_ns = connection->keepalive.rtt_ns,
        .jitter_ns = connection->keepalive.jitter_ns,
        .loss_in = connection->keepalive.loss_in,
        .loss_out = connection->keepalive.loss_out,
        .queued_bytes = connection->send_queue.waiting_bytes,
        .arriving_bytes =
            connection->reassembly.missing_bytes ? connection->reassembly.message.size : 0,
        .silent_ns = connection->endpoint->clock_ns - connection->last_received_clock_ns,
    };
}
