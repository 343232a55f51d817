/* A server's end of a connection, up to its admission. The costly steps (the key exchange, and a
 * token's signature) wait until the transports are drained, and then go oldest first, a few in
 * each round. */
#include "endpoint.h"

#include "base/memory.h"
#include "gate.h"

#include <string.h>

typedef struct listener {
    tw_endpoint endpoint;
    tw_gate gate;
} listener;

static tw_gate *gate_of(tw_endpoint *endpoint) {
    return &((listener *)endpoint)->gate;
}

static uint32_t count_from_same_address(const tw_connection *newcomer) {
    const tw_endpoint *endpoint = newcomer->endpoint;
    uint32_t count = 0;
    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        const tw_connection *other = endpoint->connections[i];
        count += other->bucket == newcomer->bucket && !tw_connection_has_ended(other) &&
                 strcmp(other->info.address, newcomer->info.address) == 0;
    }
    return count;
}

/* The oldest pending connection of the address that has most, so that a flood pushes out its own.
 */
static tw_connection *choose_to_evict(const tw_endpoint *endpoint) {
    uint32_t pending[TW_ADDRESS_BUCKETS] = {0}, most = 0;
    tw_connection *chosen = NULL;
    for (uint32_t i = endpoint->connection_count; i-- > 0;) {
        tw_connection *connection = endpoint->connections[i];
        if (!tw_connection_is_pending(connection)) continue;
        if (++pending[connection->bucket] >= most) chosen = connection;
        most = TW_MAX(most, pending[connection->bucket]);
    }
    return chosen;
}

static void meet(tw_endpoint *endpoint, uint32_t port, const tw_transport_event *event) {
    if (event->kind != TW_TRANSPORT_CONNECTED) return;

    tw_connection *connection = tw_connection_create(endpoint, port);
    if (!connection || !tw_connection_attach(connection, event)) {
        tw_transport *transport = endpoint->ports[port].transport;
        transport->close(transport, event->peer);
        return;
    }
    connection->bucket = tw_gate_bucket(gate_of(endpoint), connection->info.address);

    const tw_limits *limits = &endpoint->limits;
    if (!connection->info.local && count_from_same_address(connection) > limits->max_per_address) {
        tw_connection_fail(connection, TW_REASON_BUSY, "more than %u connections from one address",
                           limits->max_per_address);
    } else if (endpoint->stats.pending > limits->max_pending) {
        tw_connection_fail(choose_to_evict(endpoint), TW_REASON_BUSY,
                           "more than %u connections are waiting to be admitted",
                           limits->max_pending);
    }
}

static void greet(tw_connection *connection, const uint8_t *data, size_t size) {
    const tw_greeting *greeting = (const tw_greeting *)data;
    bool marked = connection->stage == TW_STAGE_GREETING && size > sizeof greeting->mark &&
                  memcmp(greeting->mark, "TW", sizeof greeting->mark) == 0;

    if (marked && greeting->version != TW_CHANNEL_VERSION) {
        tw_connection_fail(connection, TW_REASON_VERSION,
                           "the client's handshake is version %u, but the server's is %d",
                           greeting->version, TW_CHANNEL_VERSION);
    } else if (!marked || size != sizeof *greeting) {
        tw_connection_close(connection, TW_REASON_PROTOCOL, "the greeting is malformed");
    } else {
        memcpy(connection->peer_ephemeral, greeting->ephemeral, TW_KEY_BYTES);
        connection->stage = TW_STAGE_GREETED;
    }
}

static void answer_greeting(tw_connection *connection) {
    tw_exchange_pair ephemeral;
    tw_exchange_pair_generate(&ephemeral);
    tw_greeting_reply reply = {0};
    bool usable =
        tw_handshake_answer(&gate_of(connection->endpoint)->identity, &ephemeral,
                            connection->peer_ephemeral, &reply.handshake, &connection->session);
    sodium_memzero(&ephemeral, sizeof ephemeral);

    if (!usable) {
        tw_connection_close(connection, TW_REASON_PROTOCOL, "the greeting holds no usable key");
        return;
    }
    tw_connection_transmit(connection, TW_DELIVERY_RELIABLE, &reply, sizeof reply);
    tw_connection_start_session(connection);
}

static bool log_in(tw_connection *connection, tw_cursor message, tw_channel_event *out) {
    (void)out;
    tw_put_bytes(&connection->login, message.data, message.size);
    connection->stage = TW_STAGE_APPLYING;
    if (connection->login.failed) tw_connection_close(connection, TW_REASON_MEMORY, NULL);
    return false;
}

static bool read_application(const tw_connection *connection, tw_candidate *out) {
    *out = (tw_candidate){.address = connection->info.address,
                          .bucket = connection->bucket,
                          .session_hash = connection->session.hash};
    return tw_login_read(connection->login.data, connection->login.size, &out->login);
}

static bool judge(tw_connection *connection, tw_channel_event *out) {
    tw_endpoint *endpoint = connection->endpoint;
    tw_candidate candidate;
    if (!read_application(connection, &candidate)) {
        tw_connection_close(connection, TW_REASON_PROTOCOL, "the login is malformed");
        return false;
    }
    if (tw_gate_must_wait(gate_of(endpoint), &candidate, endpoint->now_ns)) return false;
    if (candidate.login.token) endpoint->handshakes_left--;

    tw_verdict verdict = tw_gate_judge(gate_of(endpoint), &candidate, endpoint->now_ns);
    if (verdict.refusal) {
        tw_connection_close(connection, verdict.refusal, verdict.message);
        return false;
    }

    connection->stage = TW_STAGE_HELLO;
    connection->owes_ended = true;
    connection->info.player = verdict.player;
    connection->info.spectator = candidate.login.spectator;
    *out = (tw_channel_event){.kind = TW_CHANNEL_HELLO,
                              .connection = connection,
                              .data = candidate.login.hello,
                              .size = candidate.login.hello_size};
    return true;
}

static bool take_turns(tw_endpoint *endpoint, tw_channel_event *out) {
    tw_store_log_failure(gate_of(endpoint)->store);
    while (endpoint->stats.pending > 0 && endpoint->handshakes_left > 0 &&
           endpoint->next_turn < endpoint->connection_count) {
        tw_connection *connection = endpoint->connections[endpoint->next_turn++];
        if (connection->stage == TW_STAGE_GREETED) {
            endpoint->handshakes_left--;
            answer_greeting(connection);
        } else if (connection->stage == TW_STAGE_APPLYING && judge(connection, out)) {
            return true;
        }
    }
    return false;
}

static void give_up(tw_connection *connection) {
    tw_endpoint *endpoint = connection->endpoint;
    tw_candidate candidate;
    bool applying = connection->stage == TW_STAGE_APPLYING;

    if (applying && read_application(connection, &candidate) &&
        tw_gate_must_wait(gate_of(endpoint), &candidate, endpoint->now_ns)) {
        tw_connection_close(connection, TW_REASON_BUSY,
                            "too many wrong passwords from one address; try again later");
    } else if (applying || connection->stage == TW_STAGE_GREETED) {
        tw_connection_close(connection, TW_REASON_BUSY, NULL);
    } else {
        tw_connection_fail(connection, TW_REASON_TIMEOUT, "timed out: not logged in after %g s",
                           endpoint->limits.login_timeout_ms / 1e3);
    }
}

void tw_connection_admit(tw_connection *connection, void *user) {
    connection->info.user = user;
    if (connection->stage != TW_STAGE_HELLO) return;

    /* The hello, which the caller may still be reading, lies after the secrets. */
    tw_candidate candidate;
    read_application(connection, &candidate);
    sodium_memzero(connection->login.data, connection->login.size - candidate.login.hello_size);

    connection->stage = TW_STAGE_ADMITTED;
    connection->endpoint->stats.pending--;
    connection->endpoint->stats.admitted++;
    tw_connection_send_message(connection, NULL, 0);
}

static void destroy(tw_endpoint *endpoint) {
    tw_allocator allocator = endpoint->allocator;
    tw_gate_stop(gate_of(endpoint));
    tw_free(&allocator, endpoint, 1, sizeof(listener));
}

static const tw_role LISTENER = {
    .peer_name = "client",
    .goodbye = TW_REASON_SHUTDOWN,
    .meet = meet,
    .greet = greet,
    .log_in = log_in,
    .give_up = give_up,
    .take_turns = take_turns,
    .destroy = destroy,
};

tw_result tw_endpoint_listen(const tw_listen_desc *desc, tw_endpoint **out, tw_error *err) {
    *out = NULL;
    tw_result result = tw_crypto_start(err);
    if (result != TW_OK) return result;

    listener *self = tw_alloc(&desc->allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    tw_endpoint *endpoint = &self->endpoint;
    endpoint->role = &LISTENER;
    endpoint->allocator = desc->allocator;
    endpoint->logger = desc->logger;
    endpoint->limits = tw_limits_resolve(desc->limits, desc->max_clients);
    endpoint->serving = true;

    result = tw_gate_start(&self->gate, &desc->admission, &endpoint->limits, &endpoint->allocator,
                           desc->logger, err);
    if (result != TW_OK) {
        tw_endpoint_destroy(endpoint);
        return result;
    }
    tw_public_key_print(self->gate.identity.public_key, endpoint->server_key);
    *out = endpoint;
    return TW_OK;
}

/* ---- Bans ---- */

tw_result tw_endpoint_ban(tw_endpoint *endpoint, tw_player player, const char *address,
                          tw_error *err) {
    tw_ban ban = tw_ban_make(player, address);
    tw_result result = tw_gate_add_ban(gate_of(endpoint), &ban, err);
    if (result != TW_OK) return result;

    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        tw_connection *connection = endpoint->connections[i];
        bool matches = tw_ban_matches(&ban, connection->info.player, connection->info.address);
        /* One that is not as far is told at the gate, where the reason can be sealed. */
        if (matches && connection->stage >= TW_STAGE_HELLO) {
            tw_connection_close(connection, TW_REASON_BANNED, NULL);
        }
    }
    return TW_OK;
}

void tw_endpoint_unban(tw_endpoint *endpoint, tw_player player, const char *address) {
    tw_ban ban = tw_ban_make(player, address);
    if (!tw_gate_lift_ban(gate_of(endpoint), &ban)) {
        tw_log(&endpoint->logger, TW_LOG_ERROR, "out of memory: a lifted ban stays in its file");
    }
}

bool tw_endpoint_is_banned(const tw_endpoint *endpoint, tw_player player, const char *address) {
    return tw_gate_is_banned(&((const listener *)endpoint)->gate, player, address);
}
