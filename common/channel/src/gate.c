#include "gate.h"

#include "proto/memory.h"
#include "proto/os.h"

#include <stdio.h>
#include <string.h>

enum { FREE_WRONG_PASSWORDS = 3, MAX_USED_TOKENS = 1 << 18, MILLISECONDS_PER_SECOND = 1000 };
static const uint64_t MINUTE_NS = 60 * TW_SECOND;

static tw_result find_key_pair(const tw_admission *admission, tw_key_pair *out, tw_error *err) {
    const char *path = admission->key_file;
    if (path && admission->secret_key) {
        return tw_fail(err, TW_ERR_ARGUMENT, "give a key file or a secret key, not both");
    }
    if (admission->secret_key) return tw_key_pair_parse(admission->secret_key, out, err);
    if (path && tw_file_exists(path)) return tw_key_pair_load(path, out, err);

    tw_result result = tw_key_pair_generate(out, err);
    return result == TW_OK && path ? tw_key_pair_save(out, path, err) : result;
}

static tw_result find_identity(const tw_admission *admission, tw_identity *out, tw_error *err) {
    tw_key_pair text;
    tw_signing_pair pair;
    tw_result result = find_key_pair(admission, &text, err);
    if (result == TW_OK) result = tw_secret_key_parse(text.secret_key, "the key", &pair, err);
    if (result == TW_OK) tw_identity_from(&pair, out);

    tw_key_pair_wipe(&text);
    sodium_memzero(&pair, sizeof pair);
    return result;
}

tw_result tw_gate_start(tw_gate *gate, const tw_admission *admission, const tw_limits *limits,
                        const tw_allocator *allocator, tw_error *err) {
    gate->allocator = allocator;
    gate->limits = limits;
    gate->allow_spectators = admission->allow_spectators;
    gate->password.given = tw_password_key(admission->password, gate->password.bytes);
    gate->spectator_password.given =
        tw_password_key(admission->spectator_password, gate->spectator_password.bytes);
    crypto_shorthash_keygen(gate->bucket_key);

    gate->issuer.given = admission->token_issuer != NULL;
    tw_result result = TW_OK;
    if (gate->issuer.given) {
        result = tw_public_key_parse(admission->token_issuer, "the token issuer's key",
                                     gate->issuer.bytes, err);
    }
    return result == TW_OK ? find_identity(admission, &gate->identity, err) : result;
}

void tw_gate_stop(tw_gate *gate) {
    tw_free(gate->allocator, gate->used_tokens, gate->used_capacity, sizeof *gate->used_tokens);
    tw_free(gate->allocator, gate->bans, gate->ban_capacity, sizeof *gate->bans);
    sodium_memzero(gate, sizeof *gate);
}

uint32_t tw_gate_bucket(const tw_gate *gate, const char *address) {
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const uint8_t *)address, strlen(address), gate->bucket_key);
    return (uint32_t)(tw_load_uint(hash, sizeof hash) % TW_ADDRESS_BUCKETS);
}

/* ---- Bans ---- */

tw_ban tw_ban_make(tw_player player, const char *address) {
    tw_ban ban = {.player = player};
    snprintf(ban.address, sizeof ban.address, "%s", address);
    return ban;
}

static tw_ban *find_ban(const tw_gate *gate, tw_ban wanted) {
    for (uint32_t i = 0; i < gate->ban_count; i++) {
        tw_ban *ban = &gate->bans[i];
        if (ban->player == wanted.player && strcmp(ban->address, wanted.address) == 0) return ban;
    }
    return NULL;
}

bool tw_gate_has_ban(const tw_gate *gate, tw_ban ban) {
    return find_ban(gate, ban) != NULL;
}

tw_result tw_gate_add_ban(tw_gate *gate, tw_ban ban, tw_error *err) {
    if (!ban.player && !ban.address[0]) {
        return tw_fail(err, TW_ERR_ARGUMENT, "a ban needs a player or an address");
    }
    if (tw_gate_has_ban(gate, ban)) return TW_OK;
    if (!tw_reserve(gate->allocator, &gate->bans, &gate->ban_capacity, (size_t)gate->ban_count + 1,
                    sizeof ban)) {
        return tw_no_memory(err);
    }
    gate->bans[gate->ban_count++] = ban;
    return TW_OK;
}

void tw_gate_lift_ban(tw_gate *gate, tw_ban ban) {
    tw_ban *found = find_ban(gate, ban);
    if (found) *found = gate->bans[--gate->ban_count];
}

/* ---- Tokens ---- */

static tw_verdict refuse(tw_reason reason, const char *message) {
    return (tw_verdict){.refusal = reason, .message = message};
}

/* Remembers a token until it expires, and forgets those that have. */
static tw_verdict use_up(tw_gate *gate, const tw_token *token, uint64_t expires) {
    for (uint32_t i = gate->used_count; i-- > 0;) {
        tw_used_token *used = &gate->used_tokens[i];
        if (used->expires_unix_seconds < gate->unix_seconds) {
            *used = gate->used_tokens[--gate->used_count];
        } else if (memcmp(used->id, token->id, sizeof used->id) == 0) {
            return refuse(TW_REASON_TOKEN_USED, NULL);
        }
    }

    if (gate->used_count == MAX_USED_TOKENS) return refuse(TW_REASON_BUSY, NULL);
    if (!tw_reserve(gate->allocator, &gate->used_tokens, &gate->used_capacity,
                    (size_t)gate->used_count + 1, sizeof *gate->used_tokens)) {
        return refuse(TW_REASON_MEMORY, NULL);
    }
    tw_used_token *used = &gate->used_tokens[gate->used_count++];
    memcpy(used->id, token->id, sizeof used->id);
    used->expires_unix_seconds = expires;
    return (tw_verdict){.player = tw_load_uint(token->player, sizeof token->player)};
}

static tw_verdict judge_token(tw_gate *gate, const tw_token *token, bool spectator) {
    if (!tw_token_is_signed_by(token, gate->issuer.bytes)) {
        return refuse(TW_REASON_TOKEN_INVALID, "the token was not signed by this server's issuer");
    }
    if (memcmp(token->server_key, gate->identity.public_key, TW_KEY_BYTES) != 0) {
        return refuse(TW_REASON_TOKEN_INVALID, "the token is for another server");
    }

    uint64_t wall_seconds = tw_wall_clock_ms() / MILLISECONDS_PER_SECOND;
    gate->unix_seconds = TW_MAX(gate->unix_seconds, wall_seconds);
    uint64_t expires =
        tw_load_uint(token->expires_unix_seconds, sizeof token->expires_unix_seconds);
    if (expires < gate->unix_seconds) return refuse(TW_REASON_TOKEN_EXPIRED, NULL);
    if (expires - gate->unix_seconds > gate->limits->max_token_seconds) {
        return refuse(TW_REASON_TOKEN_INVALID, "the token lasts longer than the server allows");
    }

    if (token->spectator && !spectator) {
        return refuse(TW_REASON_TOKEN_INVALID, "the token is for a spectator");
    }
    if (spectator && !token->spectator && !gate->allow_spectators) {
        return refuse(TW_REASON_NO_SPECTATORS, NULL);
    }
    if (tw_gate_has_ban(gate, tw_ban_make(tw_load_uint(token->player, sizeof token->player), ""))) {
        return refuse(TW_REASON_BANNED, NULL);
    }
    return use_up(gate, token, expires);
}

/* ---- Passwords ---- */

static uint64_t wrong_password_cost_ns(const tw_gate *gate) {
    return MINUTE_NS / gate->limits->wrong_passwords_per_minute;
}

static bool goes_by_token(const tw_gate *gate, const tw_login *login) {
    return login->token && gate->issuer.given;
}

bool tw_gate_must_wait(const tw_gate *gate, const tw_candidate *candidate, uint64_t now_ns) {
    uint64_t burst_ns = (FREE_WRONG_PASSWORDS - 1) * wrong_password_cost_ns(gate);
    return candidate->login.proof && !goes_by_token(gate, &candidate->login) &&
           !tw_rate_allows(gate->wrong_passwords[candidate->bucket], now_ns, burst_ns);
}

static bool proves(const tw_candidate *candidate, const tw_optional_key *password) {
    return password->given && candidate->login.proof &&
           crypto_auth_hmacsha256_verify(candidate->login.proof, candidate->session_hash,
                                         crypto_hash_sha256_BYTES, password->bytes) == 0;
}

static tw_verdict judge_password(tw_gate *gate, const tw_candidate *candidate, uint64_t now_ns) {
    const tw_login *login = &candidate->login;
    bool as_player = !login->spectator || gate->allow_spectators;
    bool as_spectator = login->spectator && gate->spectator_password.given;
    bool open = !gate->password.given && !gate->issuer.given;

    if (as_player && (open || proves(candidate, &gate->password))) return (tw_verdict){0};
    if (as_spectator && proves(candidate, &gate->spectator_password)) return (tw_verdict){0};

    if (!as_player && !as_spectator) return refuse(TW_REASON_NO_SPECTATORS, NULL);
    if (!as_spectator && !gate->password.given) {
        return refuse(TW_REASON_TOKEN_INVALID, "the server needs a token");
    }
    if (!login->proof) return refuse(TW_REASON_PASSWORD, "the server needs a password");

    tw_rate_spend(&gate->wrong_passwords[candidate->bucket], now_ns, wrong_password_cost_ns(gate));
    return refuse(TW_REASON_PASSWORD, NULL);
}

tw_verdict tw_gate_judge(tw_gate *gate, const tw_candidate *candidate, uint64_t now_ns) {
    const tw_login *login = &candidate->login;
    if (tw_gate_has_ban(gate, tw_ban_make(0, candidate->address))) {
        return refuse(TW_REASON_BANNED, NULL);
    }
    if (goes_by_token(gate, login)) return judge_token(gate, login->token, login->spectator);
    return judge_password(gate, candidate, now_ns);
}
