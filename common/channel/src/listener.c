/* The server's side of connecting: the handshake, the login, and limits on pending connections. The
 * costly steps (the key exchange, and checking a password or a token) are deferred until the
 * transports are drained, and then run oldest first, a few in each round. */
#include "endpoint.h"

#include "auth.h"
#include "base/ip.h"
#include "base/memory.h"
#include "base/os.h"

#include <string.h>

typedef struct listener {
    tw_endpoint endpoint;
    tw_auth auth;
} listener;

static tw_auth *auth_of(tw_endpoint *endpoint) {
    return &((listener *)endpoint)->auth;
}

/* What limits go by: the /64 of an IPv6 address, and any other as it is. */
static const char *subscriber_of(const tw_connection *connection, char text[TW_IP_TEXT_SIZE]) {
    tw_ip ip;
    if (!tw_ip_parse(connection->info.address, &ip)) return connection->info.address;
    ip = tw_ip_subscriber(&ip);
    tw_ip_format(&ip, text);
    return text;
}

static uint32_t count_from_subscriber(const tw_connection *newcomer, const char *subscriber) {
    char text[TW_IP_TEXT_SIZE];
    const tw_endpoint *endpoint = newcomer->endpoint;
    uint32_t count = 0;
    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        const tw_connection *other = endpoint->connections[i];
        count += other->bucket == newcomer->bucket && !tw_connection_has_ended(other) &&
                 strcmp(subscriber_of(other, text), subscriber) == 0;
    }
    return count;
}

/* Files it under its address. Ends it, and returns false, if that has too many connections. */
static bool take_place_at_address(tw_connection *connection) {
    char text[TW_IP_TEXT_SIZE];
    const char *subscriber = subscriber_of(connection, text);
    uint32_t limit = connection->endpoint->limits.max_per_address;
    connection->bucket = tw_auth_bucket(auth_of(connection->endpoint), subscriber);
    if (connection->info.local || count_from_subscriber(connection, subscriber) <= limit)
        return true;

    tw_connection_fail(connection, TW_REASON_BUSY, "more than %u connections from one address",
                       limit);
    return false;
}

static void handle_new_address(tw_connection *connection) {
    const char *ban =
        tw_auth_ban_message(auth_of(connection->endpoint), 0, connection->info.address);
    if (ban) tw_connection_close(connection, TW_REASON_BANNED, ban);
    take_place_at_address(connection);
}

/* The oldest pending connection of the address that has most, so that a flood evicts itself. */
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

static void handle_new_peer(tw_endpoint *endpoint, uint32_t transport_index,
                            const tw_transport_event *event) {
    if (event->kind != TW_TRANSPORT_CONNECTED) return;

    tw_connection *connection = tw_connection_create(endpoint, transport_index);
    if (!connection || !tw_connection_attach(connection, event)) {
        tw_transport *transport = endpoint->transports[transport_index].transport;
        transport->close(transport, event->peer);
        return;
    }

    const tw_limits *limits = &endpoint->limits;
    if (take_place_at_address(connection) && endpoint->stats.pending > limits->max_pending) {
        tw_connection_fail(choose_to_evict(endpoint), TW_REASON_BUSY,
                           "more than %u connections are waiting to be admitted",
                           limits->max_pending);
    }
}

static void handle_handshake(tw_connection *connection, const uint8_t *data, size_t size) {
    const tw_handshake_init *init = (const tw_handshake_init *)data;
    bool marked = connection->stage == TW_STAGE_HANDSHAKING && size > sizeof init->mark &&
                  memcmp(init->mark, "TW", sizeof init->mark) == 0;

    if (marked && init->version != TW_CHANNEL_VERSION) {
        tw_connection_fail(connection, TW_REASON_VERSION,
                           "the client's handshake is version %u, but the server's is %d",
                           init->version, TW_CHANNEL_VERSION);
    } else if (!marked || size != sizeof *init) {
        tw_connection_close(connection, TW_REASON_PROTOCOL, "the handshake is malformed");
    } else {
        connection->peer_init = init->handshake;
        connection->stage = TW_STAGE_HANDSHAKE_QUEUED;
    }
}

static void respond_to_handshake(tw_connection *connection) {
    tw_exchange_pair ephemeral;
    tw_exchange_pair_generate(&ephemeral);
    tw_handshake_response response = {0};
    bool usable = tw_handshake_respond(&auth_of(connection->endpoint)->identity, &ephemeral,
                                       &connection->peer_init, connection->endpoint->ciphers,
                                       &response.handshake, &connection->session);
    sodium_memzero(&ephemeral, sizeof ephemeral);

    if (!usable) {
        tw_connection_close(connection, TW_REASON_PROTOCOL, "the handshake holds no usable key");
        return;
    }
    tw_connection_transmit(connection, TW_DELIVERY_RELIABLE, &response, sizeof response);
    tw_connection_start_session(connection);
    tw_auth_offer(auth_of(connection->endpoint), &connection->session, &connection->password_runs,
                  &connection->login);
    tw_connection_send_login_message(connection, &connection->login);
}

static bool handle_login(tw_connection *connection, tw_cursor message, tw_channel_event *out) {
    (void)out;
    tw_put_bytes(&connection->login, message.data, message.size);
    connection->stage = TW_STAGE_AUTHENTICATING;
    if (connection->login.failed) tw_connection_close(connection, TW_REASON_MEMORY, NULL);
    return false;
}

static bool read_login(tw_connection *connection, tw_login_attempt *out) {
    *out = (tw_login_attempt){.address = connection->info.address,
                              .bucket = connection->bucket,
                              .session = &connection->session,
                              .runs = &connection->password_runs};
    return tw_login_read(connection->login.data, connection->login.size, &out->login);
}

static bool authenticate(tw_connection *connection, tw_channel_event *out) {
    tw_endpoint *endpoint = connection->endpoint;
    tw_login_attempt attempt;
    if (!read_login(connection, &attempt)) {
        tw_connection_close(connection, TW_REASON_PROTOCOL, "the login is malformed");
        return false;
    }
    if (tw_auth_is_throttled(auth_of(endpoint), &attempt, endpoint->now_ns)) return false;
    if (attempt.login.token || attempt.login.is_proof) endpoint->handshakes_left--;

    tw_auth_result checked = tw_auth_check(auth_of(endpoint), &attempt, endpoint->now_ns);
    if (checked.refusal) {
        tw_connection_close(connection, checked.refusal, checked.message);
        return false;
    }

    if (attempt.login.is_proof) {
        tw_buffer_clear(&connection->login);
        tw_put_bytes(&connection->login, checked.confirmation, sizeof checked.confirmation);
        tw_connection_send_login_message(connection, &connection->login);
        connection->stage = TW_STAGE_LOGGING_IN;
        return false;
    }

    sodium_memzero(&connection->password_runs, sizeof connection->password_runs);
    connection->stage = TW_STAGE_HELLO;
    connection->must_report_end = true;
    connection->info.player = checked.player;
    connection->info.spectator = attempt.login.spectator;
    *out = (tw_channel_event){.kind = TW_CHANNEL_HELLO,
                              .connection = connection,
                              .data = attempt.login.hello,
                              .size = attempt.login.hello_size};
    return true;
}

static bool run_deferred(tw_endpoint *endpoint, tw_channel_event *out) {
    tw_store_log_failure(auth_of(endpoint)->store);
    while (endpoint->stats.pending > 0 && endpoint->handshakes_left > 0 &&
           endpoint->next_deferred < endpoint->connection_count) {
        tw_connection *connection = endpoint->connections[endpoint->next_deferred++];
        if (connection->stage == TW_STAGE_HANDSHAKE_QUEUED) {
            endpoint->handshakes_left--;
            respond_to_handshake(connection);
        } else if (connection->stage == TW_STAGE_AUTHENTICATING && authenticate(connection, out)) {
            return true;
        }
    }
    return false;
}

static void handle_login_timeout(tw_connection *connection) {
    tw_endpoint *endpoint = connection->endpoint;
    tw_login_attempt attempt;
    bool authenticating = connection->stage == TW_STAGE_AUTHENTICATING;

    if (authenticating && read_login(connection, &attempt) &&
        tw_auth_is_throttled(auth_of(endpoint), &attempt, endpoint->now_ns)) {
        tw_connection_close(connection, TW_REASON_BUSY,
                            "too many wrong passwords from one address; try again later");
    } else if (authenticating || connection->stage == TW_STAGE_HANDSHAKE_QUEUED) {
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
    tw_login_attempt attempt;
    read_login(connection, &attempt);
    sodium_memzero(connection->login.data, connection->login.size - attempt.login.hello_size);

    connection->stage = TW_STAGE_ADMITTED;
    connection->endpoint->stats.pending--;
    connection->endpoint->stats.admitted++;
    tw_connection_send_message(connection, NULL, 0);
}

static void destroy(tw_endpoint *endpoint) {
    tw_allocator allocator = endpoint->allocator;
    tw_auth_free(auth_of(endpoint));
    tw_free(&allocator, endpoint, 1, sizeof(listener));
}

static const tw_endpoint_ops LISTENER = {
    .peer_name = "client",
    .default_reason = TW_REASON_SHUTDOWN,
    .handle_new_peer = handle_new_peer,
    .handle_handshake = handle_handshake,
    .handle_login = handle_login,
    .handle_login_timeout = handle_login_timeout,
    .handle_new_address = handle_new_address,
    .run_deferred = run_deferred,
    .destroy = destroy,
};

tw_result tw_endpoint_listen(const tw_listen_desc *desc, tw_endpoint **out, tw_error *err) {
    *out = NULL;
    tw_result result = tw_crypto_start(err);
    if (result != TW_OK) return result;

    listener *self = tw_alloc(&desc->allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    tw_endpoint *endpoint = &self->endpoint;
    endpoint->ops = &LISTENER;
    endpoint->allocator = desc->allocator;
    endpoint->logger = desc->logger;
    endpoint->limits = tw_limits_resolve(desc->limits, desc->max_clients);
    endpoint->is_server = true;
    endpoint->ciphers = tw_optional_ciphers();

    result = tw_auth_init(&self->auth, &desc->admission, &endpoint->limits, &endpoint->allocator,
                          desc->logger, err);
    if (result != TW_OK) {
        tw_endpoint_destroy(endpoint);
        return result;
    }
    tw_public_key_print(self->auth.identity.public_key, endpoint->server_key);
    *out = endpoint;
    return TW_OK;
}

tw_result tw_endpoint_set_passwords(tw_endpoint *endpoint, const char *password,
                                    const char *spectator_password, tw_error *err) {
    return tw_auth_set_passwords(auth_of(endpoint), password, spectator_password, err);
}

void tw_endpoint_set_limits(tw_endpoint *endpoint, const tw_limits *limits) {
    endpoint->limits = *limits;
}

/* ---- Bans ---- */

const char *tw_endpoint_ban_message(tw_endpoint *endpoint, tw_player player, const char *address) {
    return tw_auth_ban_message(auth_of(endpoint), player, address);
}

static void close_banned(tw_endpoint *endpoint) {
    for (uint32_t i = 0; i < endpoint->connection_count; i++) {
        tw_connection *connection = endpoint->connections[i];
        /* An earlier one is refused at its login, where the reason can be encrypted. */
        if (connection->stage < TW_STAGE_HELLO) continue;
        const char *message =
            tw_endpoint_ban_message(endpoint, connection->info.player, connection->info.address);
        if (message) tw_connection_close(connection, TW_REASON_BANNED, message);
    }
}

tw_result tw_endpoint_ban(tw_endpoint *endpoint, const tw_ban_desc *desc, tw_error *err) {
    tw_result result = tw_auth_add_ban(auth_of(endpoint), desc, err);
    if (result == TW_OK) close_banned(endpoint);
    return result;
}

bool tw_endpoint_reload_bans(tw_endpoint *endpoint) {
    tw_auth *auth = auth_of(endpoint);
    bool changed = tw_store_reload_bans(auth->store, &auth->bans);
    if (changed) close_banned(endpoint);
    return changed;
}

bool tw_endpoint_next_ban(const tw_endpoint *endpoint, uint32_t *cursor, tw_ban_desc *out) {
    return tw_ban_list_next(&((const listener *)endpoint)->auth.bans, tw_wall_clock_ms(), cursor,
                            out);
}

void tw_endpoint_unban(tw_endpoint *endpoint, tw_player player, const char *address) {
    tw_ban ban = tw_ban_make(player, address);
    if (!tw_auth_lift_ban(auth_of(endpoint), &ban)) {
        tw_log(&endpoint->logger, TW_LOG_ERROR, "out of memory: a lifted ban stays in its file");
    }
}

bool tw_endpoint_is_banned(const tw_endpoint *endpoint, tw_player player, const char *address) {
    return tw_auth_is_banned(&((const listener *)endpoint)->auth, player, address);
}
