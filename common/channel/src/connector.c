/* The client's side of connecting: the handshake, key pinning, the password and the login. */
#include "endpoint.h"

#include "base/memory.h"
#include "login.h"
#include "reason.h"

#include <string.h>

enum {
    DEFAULT_CONNECT_TIMEOUT_MS = 5000,
    DEFAULT_MAX_MESSAGE_BYTES = 64 << 20,
    /* Longer than a server's, so that the server gets to say why. */
    LOGIN_TIMEOUT_MS = 20000,
    /* Well within what a server takes by default. */
    RELIABLE_BYTES_PER_SECOND = 128 << 10
};

/* Wiped as soon as the login is written. */
typedef struct secrets {
    tw_exchange_pair ephemeral;
    tw_password password;
    bool proof_sent[TW_PASSWORD_KINDS];
    uint8_t confirmations[TW_PASSWORD_KINDS][TW_CPACE_TAG_BYTES]; /* that would answer those */
    bool has_token;
    tw_signed_token token;
} secrets;

typedef enum login_step { AWAITING_OFFER, AWAITING_CONFIRMATION, AWAITING_ADMISSION } login_step;

typedef struct connector {
    tw_endpoint endpoint;
    login_step step;
    uint32_t connect_timeout_ms;
    bool pinned;
    uint8_t pinned_key[TW_KEY_BYTES];
    secrets secrets;
    size_t hello_size;
    uint8_t hello[TW_MAX_HELLO_BYTES];
} connector;

static void send_handshake_init(connector *self, tw_connection *connection) {
    tw_handshake_init init = {.mark = {'T', 'W'}, .version = TW_CHANNEL_VERSION};
    tw_exchange_pair_generate(&self->secrets.ephemeral);
    init.handshake.ciphers = self->endpoint.ciphers;
    memcpy(init.handshake.ephemeral, self->secrets.ephemeral.public_key, TW_KEY_BYTES);
    tw_connection_transmit(connection, TW_DELIVERY_RELIABLE, &init, sizeof init);
}

static void handle_new_peer(tw_endpoint *endpoint, uint32_t transport_index,
                            const tw_transport_event *event) {
    tw_transport *transport = endpoint->transports[transport_index].transport;
    tw_connection *connection = endpoint->connection_count ? endpoint->connections[0] : NULL;
    bool connecting = connection && connection->stage == TW_STAGE_CONNECTING;

    if (event->kind == TW_TRANSPORT_CONNECTED) {
        if (connecting && tw_connection_attach(connection, event)) {
            send_handshake_init((connector *)endpoint, connection);
        } else {
            transport->close(transport, event->peer);
        }
    } else if (connecting && event->kind == TW_TRANSPORT_FULL) {
        tw_connection_close(connection, TW_REASON_FULL, NULL);
    } else if (connecting && event->kind == TW_TRANSPORT_DISCONNECTED) {
        tw_connection_fail(connection, TW_REASON_NO_SERVER, "cannot connect to %s",
                           transport->name);
    }
}

/* Anyone on the path could have sent this, so only reasons that need no trust are believed. */
static void handle_refusal(tw_connection *connection, uint8_t claimed) {
    bool plausible =
        claimed == TW_REASON_VERSION || claimed == TW_REASON_BUSY || claimed == TW_REASON_TIMEOUT;
    tw_ending ending =
        plausible ? tw_ending_make((tw_reason)claimed, NULL)
                  : tw_ending_make(TW_REASON_LOST, "the server hung up during the handshake");
    ending.by_peer = true;
    tw_connection_abort(connection, &ending);
}

static void send_login(connector *self, tw_connection *connection) {
    tw_login login = {
        .spectator = connection->info.spectator,
        .token = self->secrets.has_token ? &self->secrets.token : NULL,
        .hello = self->hello,
        .hello_size = self->hello_size,
    };
    tw_login_write(&login, &connection->login);
    tw_connection_send_login_message(connection, &connection->login);
    sodium_memzero(&self->secrets, sizeof self->secrets);
}

static void handle_response(connector *self, tw_connection *connection,
                            const tw_handshake_response *response) {
    uint8_t server_key[TW_KEY_BYTES];
    if (!tw_handshake_finish(&self->secrets.ephemeral, self->endpoint.ciphers, &response->handshake,
                             server_key, &connection->session)) {
        tw_connection_close(connection, TW_REASON_TAMPERED, "the handshake was altered on the way");
        return;
    }
    tw_public_key_print(server_key, self->endpoint.server_key);
    tw_connection_start_session(connection);

    if (self->pinned && memcmp(server_key, self->pinned_key, TW_KEY_BYTES) != 0) {
        tw_connection_fail(connection, TW_REASON_SERVER_KEY,
                           "the server's key, %s, is not the one that the client expects",
                           self->endpoint.server_key);
    } else if (!self->secrets.password.given) {
        send_login(self, connection);
    }
}

static void handle_handshake(tw_connection *connection, const uint8_t *data, size_t size) {
    connector *self = (connector *)connection->endpoint;
    if (size == sizeof(tw_handshake_response) && data[0] == TW_REASON_NONE) {
        handle_response(self, connection, (const tw_handshake_response *)data);
    } else {
        handle_refusal(connection, size ? data[0] : 0);
    }
    sodium_memzero(&self->secrets.ephemeral, sizeof self->secrets.ephemeral);
    if (tw_connection_has_ended(connection)) sodium_memzero(&self->secrets, sizeof self->secrets);
}

/* Answers those of the offer's shares that could admit the client. With none, the server is left to
 * say why it refuses: it cannot confirm. */
static void send_proof(connector *self, tw_connection *connection, const tw_login_offer *offer) {
    secrets *kept = &self->secrets;
    tw_password_proof proofs[TW_PASSWORD_KINDS];
    tw_login login = {.spectator = connection->info.spectator, .is_proof = true};
    for (tw_password_kind kind = 0; kind < TW_PASSWORD_KINDS; kind++) {
        if (!offer->shares[kind]) continue;
        if (!tw_password_prove(&kept->password, kind, &connection->session, offer->shares[kind],
                               &proofs[kind], kept->confirmations[kind])) {
            tw_connection_close(connection, TW_REASON_PROTOCOL, "the server's offer is malformed");
            return;
        }
        kept->proof_sent[kind] = true;
        login.proofs[kind] = &proofs[kind];
    }
    tw_login_write(&login, &connection->login);
    tw_connection_send_login_message(connection, &connection->login);
    self->step = AWAITING_CONFIRMATION;
}

static void handle_offer(connector *self, tw_connection *connection, tw_cursor message) {
    tw_login_offer offer;
    if (!tw_login_offer_read(message, &offer)) {
        tw_connection_close(connection, TW_REASON_PROTOCOL, "the server's offer is malformed");
        return;
    }
    self->step = AWAITING_ADMISSION;
    if (!self->secrets.password.given) return; /* the login is on its way */

    /* Each share that is answered is a guess for an impostor. */
    if (!connection->info.spectator)
        offer.shares[TW_SPECTATOR_PASSWORD] = NULL;
    else if (!offer.players_may_watch)
        offer.shares[TW_PLAYER_PASSWORD] = NULL;

    /* Only a pinned server is believed when it says that it needs no password. */
    bool asked = offer.shares[TW_PLAYER_PASSWORD] || offer.shares[TW_SPECTATOR_PASSWORD];
    if (self->pinned && (!asked || (self->secrets.has_token && offer.takes_tokens)))
        send_login(self, connection);
    else
        send_proof(self, connection, &offer);
}

static void handle_confirmation(connector *self, tw_connection *connection, tw_cursor tag) {
    const secrets *kept = &self->secrets;
    bool confirmed = false;
    for (uint32_t kind = 0; kind < TW_PASSWORD_KINDS && tag.size == TW_CPACE_TAG_BYTES; kind++) {
        confirmed |=
            kept->proof_sent[kind] && crypto_verify_32(tag.data, kept->confirmations[kind]) == 0;
    }
    if (!confirmed) {
        tw_connection_close(connection, TW_REASON_PASSWORD,
                            "the server does not know the password, and may be an impostor");
        return;
    }
    send_login(self, connection);
    self->step = AWAITING_ADMISSION;
}

static bool handle_login(tw_connection *connection, tw_cursor message, tw_channel_event *out) {
    connector *self = (connector *)connection->endpoint;
    login_step step = self->step;
    if (step == AWAITING_OFFER) handle_offer(self, connection, message);
    if (step == AWAITING_CONFIRMATION) handle_confirmation(self, connection, message);
    if (step != AWAITING_ADMISSION) return false;

    tw_send_queue_free(&connection->send_queue); /* which has held the login */
    connection->stage = TW_STAGE_ADMITTED;
    connection->endpoint->stats.pending--;
    connection->endpoint->stats.admitted++;
    *out = (tw_channel_event){.kind = TW_CHANNEL_ADMITTED, .connection = connection};
    return true;
}

static void handle_login_timeout(tw_connection *connection) {
    const char *name = connection->transport->name;
    if (connection->stage == TW_STAGE_CONNECTING) {
        tw_connection_fail(connection, TW_REASON_NO_SERVER, "no server answered at %s within %g s",
                           name, ((connector *)connection->endpoint)->connect_timeout_ms / 1e3);
    } else {
        tw_connection_fail(connection, TW_REASON_TIMEOUT,
                           "timed out: the server at %s did not finish the handshake", name);
    }
}

static void destroy(tw_endpoint *endpoint) {
    tw_allocator allocator = endpoint->allocator;
    sodium_memzero(endpoint, sizeof(connector));
    tw_free(&allocator, endpoint, 1, sizeof(connector));
}

static const tw_endpoint_ops CONNECTOR = {
    .peer_name = "server",
    .default_reason = TW_REASON_LEFT,
    .handle_new_peer = handle_new_peer,
    .handle_handshake = handle_handshake,
    .handle_login = handle_login,
    .handle_login_timeout = handle_login_timeout,
    .destroy = destroy,
};

/* Empty text, as an unset variable gives, is no password or token. An empty pin is an error. */
static tw_result take_credentials(connector *self, const tw_credentials *given, tw_error *err) {
    secrets *kept = &self->secrets;
    tw_password_set(&kept->password, given->password);
    kept->has_token = given->token && *given->token;
    self->pinned = given->server_key || kept->has_token;

    tw_result result = kept->has_token ? tw_token_parse(given->token, &kept->token, err) : TW_OK;
    if (result != TW_OK) return result;
    memcpy(self->pinned_key, kept->token.server_key, TW_KEY_BYTES);
    if (!given->server_key) return TW_OK;
    return tw_public_key_parse(given->server_key, "the server's key", self->pinned_key, err);
}

static tw_result start_connecting(connector *self, const tw_connect_desc *desc, tw_error *err) {
    tw_result result = take_credentials(self, &desc->credentials, err);
    if (result == TW_OK) result = tw_endpoint_add(&self->endpoint, desc->transport, err);
    if (result != TW_OK) return result;

    tw_connection *connection = tw_connection_create(&self->endpoint, 0);
    if (!connection) return tw_no_memory(err);
    connection->must_report_end = true;
    connection->info.spectator = desc->credentials.spectator;
    connection->deadline_clock_ns = self->connect_timeout_ms * TW_MILLISECOND;
    return TW_OK;
}

tw_result tw_endpoint_connect(const tw_connect_desc *desc, tw_endpoint **out, tw_error *err) {
    *out = NULL;
    if (desc->hello_size > TW_MAX_HELLO_BYTES) {
        return tw_fail(err, TW_ERR_LIMIT, "a hello has at most %d bytes, not %zu",
                       TW_MAX_HELLO_BYTES, desc->hello_size);
    }
    tw_result result = tw_crypto_start(err);
    if (result != TW_OK) return result;

    connector *self = tw_alloc(&desc->allocator, 1, sizeof *self);
    if (!self) return tw_no_memory(err);
    tw_limits limits = {
        .max_message_bytes = desc->max_message_bytes,
        .reliable_bytes_per_second = RELIABLE_BYTES_PER_SECOND,
        .login_timeout_ms = TW_MAX(desc->connect_timeout_ms, LOGIN_TIMEOUT_MS),
        .idle_timeout_ms = desc->idle_timeout_ms,
    };
    if (!limits.max_message_bytes) limits.max_message_bytes = DEFAULT_MAX_MESSAGE_BYTES;
    self->endpoint.ops = &CONNECTOR;
    self->endpoint.allocator = desc->allocator;
    self->endpoint.ciphers = tw_optional_ciphers();
    self->endpoint.limits = tw_limits_resolve(limits, 0);

    self->connect_timeout_ms =
        desc->connect_timeout_ms ? desc->connect_timeout_ms : DEFAULT_CONNECT_TIMEOUT_MS;
    self->hello_size = desc->hello_size;
    if (desc->hello_size) memcpy(self->hello, desc->hello, desc->hello_size);

    result = start_connecting(self, desc, err);
    if (result == TW_OK) {
        *out = &self->endpoint;
    } else {
        tw_endpoint_destroy(&self->endpoint);
    }
    return result;
}
