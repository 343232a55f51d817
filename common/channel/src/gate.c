#include "gate.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"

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

/* Empty text is what an unset variable or an unfilled form gives. It must not open a server. */
static tw_result check_guards(const tw_admission *admission, tw_error *err) {
    const struct {
        const char *name, *text;
    } guards[] = {
        {"password", admission->password},
        {"spectator_password", admission->spectator_password},
        {"token_issuer", admission->token_issuer},
        {"key_file", admission->key_file},
        {"secret_key", admission->secret_key},
    };
    for (size_t i = 0; i < TW_COUNT(guards); i++) {
        if (!guards[i].text || !tw_is_blank(guards[i].text)) continue;
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is empty; give it a value, or NULL for none",
                       guards[i].name);
    }
    return TW_OK;
}

tw_result tw_gate_start(tw_gate *gate, const tw_admission *admission, const tw_limits *limits,
                        const tw_allocator *allocator, tw_logger logger, tw_error *err) {
    gate->bans.allocator = gate->used_tokens.allocator = allocator;
    gate->limits = limits;
    gate->allow_spectators = admission->allow_spectators;
    gate->password.given = tw_password_key(admission->password, gate->password.bytes);
    gate->spectator_password.given =
        tw_password_key(admission->spectator_password, gate->spectator_password.bytes);
    crypto_shorthash_keygen(gate->bucket_key);

    gate->issuer.given = admission->token_issuer != NULL;
    tw_result result = check_guards(admission, err);
    if (result == TW_OK && gate->issuer.given) {
        result = tw_public_key_parse(admission->token_issuer, "the token issuer's key",
                                     gate->issuer.bytes, err);
    }
    if (result == TW_OK) result = find_identity(admission, &gate->identity, err);
    if (result != TW_OK) return result;
    return tw_store_open(admission, logger, &gate->bans, &gate->used_tokens, &gate->store, err);
}

void tw_gate_stop(tw_gate *gate) {
    tw_store_close(gate->store);
    tw_buffer_free(&gate->used_tokens);
    tw_ban_list_free(&gate->bans);
    sodium_memzero(gate, sizeof *gate);
}

uint32_t tw_gate_bucket(const tw_gate *gate, const char *address) {
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const uint8_t *)address, strlen(address), gate->bucket_key);
    return (uint32_t)(tw_load_uint(hash, sizeof hash) % TW_ADDRESS_BUCKETS);
}

/* ---- Bans ---- */

bool tw_gate_is_banned(const tw_gate *gate, tw_player player, const char *address) {
    return tw_ban_list_matches(&gate->bans, player, address,
                               tw_wall_clock_ms() / MILLISECONDS_PER_SECOND);
}

tw_result tw_gate_add_ban(tw_gate *gate, const tw_ban *ban, tw_error *err) {
    if (!ban->player && !ban->address[0]) {
        return tw_fail(err, TW_ERR_ARGUMENT, "a ban needs a player or an address");
    }
    uint32_t count_before = gate->bans.count;
    if (tw_ban_list_add(&gate->bans, ban) &&
        tw_store_change_ban(gate->store, &(tw_ban_change){.ban = *ban})) {
        return TW_OK;
    }
    gate->bans.count = count_before;
    return tw_no_memory(err);
}

bool tw_gate_lift_ban(tw_gate *gate, const tw_ban *ban) {
    tw_ban_list_lift(&gate->bans, ban);
    return tw_store_change_ban(gate->store, &(tw_ban_change){.ban = *ban, .lifted = true});
}

/* ---- Tokens ---- */

static tw_verdict refuse(tw_reason reason, const char *message) {
    return (tw_verdict){.refusal = reason, .message = message};
}

/* Remembers a token until it expires, and forgets those that have. */
static tw_verdict use_up(tw_gate *gate, const tw_token *token) {
    tw_buffer *list = &gate->used_tokens;
    tw_used_token *all = (tw_used_token *)list->data;
    for (size_t i = list->size / sizeof *all; i-- > 0;) {
        if (tw_load_uint(all[i].expires_unix_seconds, sizeof all->expires_unix_seconds) <
            gate->unix_seconds) {
            list->size -= sizeof *all;
            all[i] = all[list->size / sizeof *all];
        } else if (memcmp(all[i].id, token->id, sizeof all->id) == 0) {
            return refuse(TW_REASON_TOKEN_USED, NULL);
        }
    }
    if (list->size / sizeof *all >= MAX_USED_TOKENS) return refuse(TW_REASON_BUSY, NULL);

    tw_used_token used;
    memcpy(used.id, token->id, sizeof used.id);
    memcpy(used.expires_unix_seconds, token->expires_unix_seconds,
           sizeof used.expires_unix_seconds);
    tw_put_bytes(list, &used, sizeof used);
    if (list->failed || !tw_store_use_token(gate->store, &used)) {
        list->failed = false;
        return refuse(TW_REASON_MEMORY, NULL);
    }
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
    if (tw_gate_is_banned(gate, tw_load_uint(token->player, sizeof token->player), "")) {
        return refuse(TW_REASON_BANNED, NULL);
    }
    return use_up(gate, token);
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
           !tw_rate_limiter_allows(gate->wrong_passwords[candidate->bucket], now_ns, burst_ns);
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

    tw_rate_limiter_spend(&gate->wrong_passwords[candidate->bucket], now_ns,
                          wrong_password_cost_ns(gate));
    return refuse(TW_REASON_PASSWORD, NULL);
}

tw_verdict tw_gate_judge(tw_gate *gate, const tw_candidate *candidate, uint64_t now_ns) {
    const tw_login *login = &candidate->login;
    if (tw_gate_is_banned(gate, 0, candidate->address)) {
        return refuse(TW_REASON_BANNED, NULL);
    }
    if (goes_by_token(gate, login)) return judge_token(gate, login->token, login->spectator);
    return judge_password(gate, candidate, now_ns);
}
