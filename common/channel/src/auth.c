/* Checks a login against the bans, and then its token or password. */
#include "auth.h"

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
static tw_result check_not_blank(const tw_admission *admission, tw_error *err) {
    const struct {
        const char *name, *text;
    } options[] = {
        {"password", admission->password},
        {"spectator_password", admission->spectator_password},
        {"token_issuer", admission->token_issuer},
        {"key_file", admission->key_file},
        {"secret_key", admission->secret_key},
    };
    for (size_t i = 0; i < TW_COUNT(options); i++) {
        if (!options[i].text || !tw_is_blank(options[i].text)) continue;
        return tw_fail(err, TW_ERR_ARGUMENT, "%s is empty; give it a value, or NULL for none",
                       options[i].name);
    }
    return TW_OK;
}

tw_result tw_auth_init(tw_auth *auth, const tw_admission *admission, const tw_limits *limits,
                       const tw_allocator *allocator, tw_logger logger, tw_error *err) {
    auth->bans.allocator = auth->used_tokens.allocator = allocator;
    auth->limits = limits;
    auth->allow_spectators = admission->allow_spectators;
    tw_password_set(&auth->passwords[TW_PLAYER_PASSWORD], admission->password);
    tw_password_set(&auth->passwords[TW_SPECTATOR_PASSWORD], admission->spectator_password);
    crypto_shorthash_keygen(auth->bucket_key);

    auth->has_issuer = admission->token_issuer != NULL;
    tw_result result = check_not_blank(admission, err);
    if (result == TW_OK && auth->has_issuer) {
        result = tw_public_key_parse(admission->token_issuer, "the token issuer's key",
                                     auth->issuer, err);
    }
    if (result == TW_OK) result = find_identity(admission, &auth->identity, err);
    if (result != TW_OK) return result;
    return tw_store_open(admission, logger, &auth->bans, &auth->used_tokens, &auth->store, err);
}

void tw_auth_free(tw_auth *auth) {
    tw_store_close(auth->store);
    tw_buffer_free(&auth->used_tokens);
    tw_ban_list_free(&auth->bans);
    sodium_memzero(auth, sizeof *auth);
}

tw_result tw_auth_set_passwords(tw_auth *auth, const char *password, const char *spectator_password,
                                tw_error *err) {
    tw_admission given = {.password = password, .spectator_password = spectator_password};
    tw_result result = check_not_blank(&given, err);
    if (result != TW_OK) return result;

    tw_password passwords[TW_PASSWORD_KINDS];
    tw_password_set(&passwords[TW_PLAYER_PASSWORD], password);
    tw_password_set(&passwords[TW_SPECTATOR_PASSWORD], spectator_password);
    auth->password_changes += sodium_memcmp(passwords, auth->passwords, sizeof passwords) != 0;
    memcpy(auth->passwords, passwords, sizeof passwords);
    sodium_memzero(passwords, sizeof passwords);
    return TW_OK;
}

uint32_t tw_auth_bucket(const tw_auth *auth, const char *address) {
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const uint8_t *)address, strlen(address), auth->bucket_key);
    return (uint32_t)(tw_load_uint(hash, sizeof hash) % TW_ADDRESS_BUCKETS);
}

/* ---- Bans ---- */

bool tw_auth_is_banned(const tw_auth *auth, tw_player player, const char *address) {
    return tw_ban_list_matches(&auth->bans, player, address,
                               tw_wall_clock_ms() / MILLISECONDS_PER_SECOND);
}

const char *tw_auth_ban_message(tw_auth *auth, tw_player player, const char *address) {
    const tw_ban *ban = tw_ban_list_matches(&auth->bans, player, address,
                                            tw_wall_clock_ms() / MILLISECONDS_PER_SECOND);
    if (!ban) return NULL;
    tw_ban_describe(ban, auth->ban_message, sizeof auth->ban_message);
    return auth->ban_message;
}

tw_result tw_auth_add_ban(tw_auth *auth, const tw_ban_desc *desc, tw_error *err) {
    tw_ban ban = tw_ban_from(desc, tw_wall_clock_ms());
    if (!ban.player && !ban.address[0]) {
        return tw_fail(err, TW_ERR_ARGUMENT, "a ban needs a player or an address");
    }
    tw_ban_list *list = &auth->bans;
    bool added = tw_reserve(list->allocator, &list->bans, &list->capacity, (size_t)list->count + 1,
                            sizeof ban) &&
                 tw_store_change_ban(auth->store, &(tw_ban_change){.ban = ban}) &&
                 tw_ban_list_add(list, &ban);
    return added ? TW_OK : tw_no_memory(err);
}

bool tw_auth_lift_ban(tw_auth *auth, const tw_ban *ban) {
    tw_ban_list_lift(&auth->bans, ban);
    return tw_store_change_ban(auth->store, &(tw_ban_change){.ban = *ban, .lifted = true});
}

/* ---- Tokens ---- */

static tw_auth_result refuse(tw_reason reason, const char *message) {
    return (tw_auth_result){.refusal = reason, .message = message};
}

/* Remembers a token until it expires, and forgets those that have. */
static tw_auth_result consume_token(tw_auth *auth, const tw_signed_token *token) {
    tw_buffer *list = &auth->used_tokens;
    tw_used_token *all = (tw_used_token *)list->data;
    for (size_t i = list->size / sizeof *all; i-- > 0;) {
        if (tw_load_uint(all[i].expires_unix_seconds, sizeof all->expires_unix_seconds) <
            auth->unix_seconds) {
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
    if (list->failed || !tw_store_use_token(auth->store, &used)) {
        list->failed = false;
        return refuse(TW_REASON_MEMORY, NULL);
    }
    return (tw_auth_result){.player = tw_load_uint(token->player, sizeof token->player)};
}

static tw_auth_result check_token(tw_auth *auth, const tw_signed_token *token, bool spectator) {
    if (!tw_token_is_signed_by(token, auth->issuer)) {
        return refuse(TW_REASON_TOKEN_INVALID, "the token was not signed by this server's issuer");
    }
    if (memcmp(token->server_key, auth->identity.public_key, TW_KEY_BYTES) != 0) {
        return refuse(TW_REASON_TOKEN_INVALID, "the token is for another server");
    }

    uint64_t wall_seconds = tw_wall_clock_ms() / MILLISECONDS_PER_SECOND;
    auth->unix_seconds = TW_MAX(auth->unix_seconds, wall_seconds);
    uint64_t expires =
        tw_load_uint(token->expires_unix_seconds, sizeof token->expires_unix_seconds);
    if (expires < auth->unix_seconds) return refuse(TW_REASON_TOKEN_EXPIRED, NULL);
    if (expires - auth->unix_seconds > auth->limits->max_token_seconds) {
        return refuse(TW_REASON_TOKEN_INVALID, "the token lasts longer than the server allows");
    }

    if (token->spectator && !spectator) {
        return refuse(TW_REASON_TOKEN_INVALID, "the token is for a spectator");
    }
    if (spectator && !token->spectator && !auth->allow_spectators) {
        return refuse(TW_REASON_NO_SPECTATORS, NULL);
    }
    const char *ban =
        tw_auth_ban_message(auth, tw_load_uint(token->player, sizeof token->player), "");
    if (ban) return refuse(TW_REASON_BANNED, ban);
    return consume_token(auth, token);
}

/* ---- Passwords ---- */

static uint64_t wrong_password_cost_ns(const tw_auth *auth) {
    return MINUTE_NS / auth->limits->wrong_passwords_per_minute;
}

void tw_auth_offer(const tw_auth *auth, const tw_session_keys *session, tw_password_runs *runs,
                   tw_buffer *out) {
    tw_login_offer offer = {.takes_tokens = auth->has_issuer,
                            .players_may_watch = auth->allow_spectators};
    runs->password_changes = auth->password_changes;
    for (tw_password_kind kind = 0; kind < TW_PASSWORD_KINDS; kind++) {
        runs->offered[kind] = auth->passwords[kind].given;
        if (!runs->offered[kind]) continue;
        tw_password_offer(&auth->passwords[kind], kind, session, &runs->runs[kind]);
        offer.shares[kind] = runs->runs[kind].share;
    }
    tw_login_offer_write(&offer, out);
}

bool tw_auth_is_throttled(const tw_auth *auth, const tw_login_attempt *attempt, uint64_t now_ns) {
    uint64_t burst_ns = (FREE_WRONG_PASSWORDS - 1) * wrong_password_cost_ns(auth);
    return attempt->login.is_proof &&
           !tw_rate_limiter_allows(auth->wrong_passwords[attempt->bucket], now_ns, burst_ns);
}

/* Whether there is such a password, and it admits a client of this role. */
static bool password_applies(const tw_auth *auth, tw_password_kind kind, bool spectator) {
    bool fits = kind == TW_PLAYER_PASSWORD ? !spectator || auth->allow_spectators : spectator;
    return fits && auth->passwords[kind].given;
}

static tw_auth_result check_proof(tw_auth *auth, const tw_login_attempt *attempt, uint64_t now_ns) {
    const tw_login *login = &attempt->login;
    tw_password_runs *runs = attempt->runs;
    tw_auth_result result = {0};
    for (tw_password_kind kind = 0; kind < TW_PASSWORD_KINDS && !runs->proved; kind++) {
        runs->proved = runs->offered[kind] && login->proofs[kind] &&
                       password_applies(auth, kind, login->spectator) &&
                       tw_password_verify(&runs->runs[kind], attempt->session, login->proofs[kind],
                                          result.confirmation);
    }
    runs->spectator = login->spectator;
    sodium_memzero(runs->runs, sizeof runs->runs);
    if (runs->proved) return result;

    tw_rate_limiter_spend(&auth->wrong_passwords[attempt->bucket], now_ns,
                          wrong_password_cost_ns(auth));
    return refuse(TW_REASON_PASSWORD, NULL);
}

static tw_auth_result check_password(tw_auth *auth, const tw_login_attempt *attempt,
                                     uint64_t now_ns) {
    const tw_login *login = &attempt->login;
    const tw_password_runs *runs = attempt->runs;
    if (runs->proved && (login->is_proof || login->spectator != runs->spectator))
        return refuse(TW_REASON_PROTOCOL, "the login does not follow from its proof");
    if ((runs->proved || login->is_proof) && runs->password_changes != auth->password_changes)
        return refuse(TW_REASON_PASSWORD, "the server's password has just changed; try again");
    if (runs->proved) return (tw_auth_result){0};

    bool as_player = !login->spectator || auth->allow_spectators;
    bool open = as_player && !auth->passwords[TW_PLAYER_PASSWORD].given && !auth->has_issuer;
    if (open && !login->is_proof) return (tw_auth_result){0};

    if (password_applies(auth, TW_PLAYER_PASSWORD, login->spectator) ||
        password_applies(auth, TW_SPECTATOR_PASSWORD, login->spectator)) {
        return login->is_proof ? check_proof(auth, attempt, now_ns)
                               : refuse(TW_REASON_PASSWORD, "the server needs a password");
    }
    if (open) return refuse(TW_REASON_PASSWORD, "the server has no password; connect without one");
    return as_player ? refuse(TW_REASON_TOKEN_INVALID, "the server needs a token")
                     : refuse(TW_REASON_NO_SPECTATORS, NULL);
}

tw_auth_result tw_auth_check(tw_auth *auth, const tw_login_attempt *attempt, uint64_t now_ns) {
    const tw_login *login = &attempt->login;
    if (tw_auth_is_banned(auth, 0, attempt->address))
        return refuse(TW_REASON_BANNED, tw_auth_ban_message(auth, 0, attempt->address));
    if (login->token && auth->has_issuer) return check_token(auth, login->token, login->spectator);
    return check_password(auth, attempt, now_ns);
}
