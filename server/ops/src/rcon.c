#include "rcon.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/rate_limiter.h"
#include "base/tcp.h"
#include "http_guard.h"
#include "rcon_session.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <tickwire/log.h>

#define LOGIN_TIMEOUT_NS (10 * TW_SECOND)
#define WRONG_PASSWORD_COST_NS (2 * TW_SECOND)

/* Those who have logged in and those who have not are counted apart, so that a stranger can push
 * out no operator. */
enum { MAX_LOGGED_IN = 8, MAX_PENDING = 16, MAX_CONNECTIONS = MAX_LOGGED_IN + MAX_PENDING };
enum { ACCEPTS_PER_POLL = 8, FREE_WRONG_PASSWORDS = 3, BUCKETS = 256, LOG_LINES_PER_SECOND = 2 };

typedef struct connection {
    tw_rcon *rcon;
    tw_tcp socket;
    char address[TW_TCP_ADDRESS_SIZE];
    uint32_t bucket;
    uint64_t active_ns; /* when it connected, or last had an answer while logged in */
    size_t sent;        /* of the output */
    bool input_ended, broken;
    tw_rcon_session session;
} connection;

struct tw_rcon {
    tw_rcon_desc desc; /* without its text */
    tw_tcp listener;
    uint64_t now_ns;
    connection *connections[MAX_CONNECTIONS + 1]; /* oldest first */
    uint32_t count;
    const connection *running;

    uint8_t password_hash[crypto_generichash_BYTES];
    /* Addresses share buckets by a keyed hash, so that many of them cannot grow the table. */
    uint8_t bucket_key[crypto_shorthash_KEYBYTES];
    tw_rate_limiter wrong_rates[BUCKETS], log_rate;
    uint64_t wrong_passwords;
};

static void hash_password(const char *password, size_t size,
                          uint8_t out[crypto_generichash_BYTES]) {
    crypto_generichash(out, crypto_generichash_BYTES, (const uint8_t *)password, size, NULL, 0);
}

tw_result tw_rcon_set_password(tw_rcon *rcon, const char *password, tw_error *err) {
    if (!password) return tw_fail(err, TW_ERR_ARGUMENT, "--rcon needs --rcon-password");
    hash_password(password, strlen(password), rcon->password_hash);
    for (uint32_t i = 0; i < rcon->count; i++)
        if (rcon->connections[i] != rcon->running) rcon->connections[i]->session.closing = true;
    return TW_OK;
}

uint64_t tw_rcon_wrong_passwords(const tw_rcon *rcon) {
    return rcon->wrong_passwords;
}

/* A right password waits like a wrong one, or the wait would tell a guesser which it was. */
static tw_rcon_login log_in(void *user, const char *password, size_t size) {
    const connection *self = user;
    tw_rcon *rcon = self->rcon;
    tw_rate_limiter *rate = &rcon->wrong_rates[self->bucket];
    if (!tw_rate_limiter_allows(*rate, rcon->now_ns,
                                (FREE_WRONG_PASSWORDS - 1) * WRONG_PASSWORD_COST_NS))
        return TW_RCON_LOGIN_WAIT;

    uint8_t hash[crypto_generichash_BYTES];
    hash_password(password, size, hash);
    if (sodium_memcmp(hash, rcon->password_hash, sizeof hash) == 0) return TW_RCON_LOGIN_RIGHT;

    tw_rate_limiter_spend(rate, rcon->now_ns, WRONG_PASSWORD_COST_NS);
    rcon->wrong_passwords++;
    if (tw_rate_limiter_take(&rcon->log_rate, rcon->now_ns, 1, LOG_LINES_PER_SECOND)) {
        const tw_log_fields fields = {"rcon_refused", .address = self->address,
                                      .reason = "password"};
        tw_log_event(&rcon->desc.logger, TW_LOG_WARNING, &fields, "wrong RCON password from %s",
                     self->address);
    }
    return TW_RCON_LOGIN_WRONG;
}

static void run(void *user, const char *command, size_t size, tw_buffer *reply) {
    const connection *self = user;
    tw_rcon *rcon = self->rcon;
    rcon->running = self;
    rcon->desc.run(rcon->desc.user, command, size, self->address, reply);
    rcon->running = NULL;
}

/* Returns whether all the output is gone. */
static bool flush(connection *self) {
    tw_buffer *output = &self->session.output;
    if (output->size == 0) return true;
    self->sent += tw_tcp_write(self->socket, output->data + self->sent, output->size - self->sent,
                               &self->broken);
    if (self->sent < output->size) return false;
    tw_buffer_clear(output);
    self->sent = 0;
    return true;
}

/* One request at most, and none until the last answer has left. False when it is over. */
static bool serve(connection *self, uint64_t now_ns) {
    tw_rcon_session *session = &self->session;
    if (!session->logged_in && now_ns - self->active_ns > LOGIN_TIMEOUT_NS) return false;
    if (!flush(self)) return !self->broken;

    if (!self->input_ended) {
        session->input_size +=
            tw_tcp_read(self->socket, session->input + session->input_size,
                        sizeof session->input - session->input_size, &self->input_ended);
    }
    if (!tw_rcon_session_step(session, &(tw_rcon_handler){log_in, run, self}))
        return !session->closing && !self->input_ended;

    if (session->logged_in) self->active_ns = now_ns;
    return !flush(self) || !session->closing;
}

static void close_at(tw_rcon *rcon, uint32_t index) {
    connection *self = rcon->connections[index];
    tw_tcp_close(self->socket);
    tw_buffer_free(&self->session.output);
    sodium_memzero(self->session.input, sizeof self->session.input);
    tw_free(rcon->desc.allocator, self, 1, sizeof *self);
    for (rcon->count--; index < rcon->count; index++)
        rcon->connections[index] = rcon->connections[index + 1];
}

/* Of those logged in, the longest idle goes. Of the others, the oldest of the address that has
 * most, so that a flood pushes out itself. */
static void enforce_limit(tw_rcon *rcon, bool logged_in, uint32_t limit) {
    uint32_t in_bucket[BUCKETS] = {0}, count = 0, chosen = 0;
    uint64_t highest = 0;
    for (uint32_t i = rcon->count; i-- > 0;) {
        const connection *self = rcon->connections[i];
        if (self->session.logged_in != logged_in) continue;
        count++;
        uint64_t score = logged_in ? rcon->now_ns - self->active_ns : ++in_bucket[self->bucket];
        if (score >= highest) chosen = i;
        highest = TW_MAX(highest, score);
    }
    if (count > limit) close_at(rcon, chosen);
}

static uint32_t bucket_of(const tw_rcon *rcon, const char *address) {
    tw_ip ip = {0};
    tw_ip_parse(address, &ip);
    ip = tw_ip_subscriber(&ip);
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, ip.bytes, sizeof ip.bytes, rcon->bucket_key);
    return (uint32_t)(tw_load_uint(hash, sizeof hash) % BUCKETS);
}

static bool accept_one(tw_rcon *rcon) {
    tw_tcp socket;
    char address[TW_TCP_ADDRESS_SIZE];
    if (!tw_tcp_accept(rcon->listener, &socket, address)) return false;
    connection *self = tw_alloc(rcon->desc.allocator, 1, sizeof *self);
    if (!self) {
        tw_tcp_close(socket);
        return false;
    }

    self->rcon = rcon;
    self->socket = socket;
    memcpy(self->address, address, sizeof address);
    self->bucket = bucket_of(rcon, address);
    self->active_ns = rcon->now_ns;
    self->session.output.allocator = rcon->desc.allocator;
    rcon->connections[rcon->count++] = self;
    enforce_limit(rcon, false, MAX_PENDING);
    return true;
}

void tw_rcon_poll(tw_rcon *rcon, uint64_t now_ns) {
    rcon->now_ns = now_ns;
    for (int i = 0; i < ACCEPTS_PER_POLL; i++)
        if (!accept_one(rcon)) break;

    for (uint32_t i = 0; i < rcon->count;) {
        if (serve(rcon->connections[i], now_ns))
            i++;
        else
            close_at(rcon, i);
    }
    for (uint32_t left = rcon->count; left > MAX_LOGGED_IN; left--)
        enforce_limit(rcon, true, MAX_LOGGED_IN);
}

/* The host is as it is written: an IPv6 address keeps its brackets. */
static bool read_address(const char *text, char host[TW_TCP_ADDRESS_SIZE], tw_ip *ip,
                         uint16_t *port) {
    const char *colon = strrchr(text, ':');
    snprintf(host, TW_TCP_ADDRESS_SIZE, "%.*s", colon ? (int)(colon - text) : 0, text);
    if (!*host || tw_same_word(host, "localhost")) snprintf(host, TW_TCP_ADDRESS_SIZE, "127.0.0.1");

    char bare[TW_TCP_ADDRESS_SIZE];
    size_t length = strlen(host);
    bool bracketed = host[0] == '[' && host[length - 1] == ']';
    snprintf(bare, sizeof bare, "%.*s", (int)(bracketed ? length - 2 : length), host + bracketed);
    uint64_t number;
    if (!tw_uint_parse(colon ? colon + 1 : text, &number) || number > UINT16_MAX) return false;
    *port = (uint16_t)number;
    return bracketed == (strchr(bare, ':') != NULL) && tw_ip_parse(bare, ip);
}

static tw_result listen_on(tw_rcon *rcon, const char *address, tw_error *err) {
    char host[TW_TCP_ADDRESS_SIZE];
    tw_ip ip;
    uint16_t port;
    if (!read_address(address, host, &ip, &port))
        return tw_fail(err, TW_ERR_ARGUMENT, "--rcon: expected PORT or IP_ADDRESS:PORT, not '%s'",
                       address);
    tw_result result = tw_tcp_listen(ip, &port, &rcon->listener, err);
    if (result != TW_OK)
        return tw_fail(err, result, "cannot serve RCON on %s: %s", address, err->message);

    tw_log(&rcon->desc.logger, TW_LOG_INFO, "serving RCON on %s:%u", host, port);
    if (!tw_is_loopback(host))
        tw_log(&rcon->desc.logger, TW_LOG_WARNING,
               "RCON is not encrypted: whoever sees its traffic learns its password");
    return TW_OK;
}

tw_result tw_rcon_start(const tw_rcon_desc *desc, tw_rcon **out, tw_error *err) {
    *out = NULL;
    tw_rcon *rcon = tw_alloc(desc->allocator, 1, sizeof *rcon);
    if (!rcon) return tw_no_memory(err);
    rcon->desc = *desc;
    rcon->desc.address = rcon->desc.password = NULL;
    crypto_shorthash_keygen(rcon->bucket_key);

    tw_result result = tw_rcon_set_password(rcon, desc->password, err);
    if (result == TW_OK) result = listen_on(rcon, desc->address, err);
    if (result == TW_OK) *out = rcon;
    if (result != TW_OK) tw_free(desc->allocator, rcon, 1, sizeof *rcon);
    return result;
}

void tw_rcon_stop(tw_rcon *rcon) {
    if (!rcon) return;
    while (rcon->count) close_at(rcon, 0);
    tw_tcp_close(rcon->listener);
    tw_free(rcon->desc.allocator, rcon, 1, sizeof *rcon);
}
