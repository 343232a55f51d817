/* Authentication and authorisation: a server's key, passwords and token issuer, and its records of
 * bans, wrong passwords and used tokens. It knows nothing of connections. */
#ifndef TW_CHANNEL_AUTH_H
#define TW_CHANNEL_AUTH_H

#include "base/rate_limiter.h"
#include "crypto/handshake.h"
#include "login.h"
#include "store.h"

enum { TW_ADDRESS_BUCKETS = 4096 };

typedef struct tw_auth {
    const tw_limits *limits;
    tw_identity identity;
    tw_password passwords[TW_PASSWORD_KINDS];
    uint32_t password_changes;
    bool has_issuer, allow_spectators;
    uint8_t issuer[TW_KEY_BYTES];

    /* Addresses share buckets by a keyed hash, so an attacker can neither grow the table nor
     * choose whose bucket to fill. */
    uint8_t bucket_key[crypto_shorthash_KEYBYTES];
    tw_rate_limiter wrong_passwords[TW_ADDRESS_BUCKETS];

    tw_buffer used_tokens; /* of tw_used_token */
    uint64_t unix_seconds; /* never steps back, or a forgotten token would be valid again */

    tw_ban_list bans;
    char ban_message[sizeof((tw_ending){0}.message)];
    tw_store *store;
} tw_auth;

/* `auth` starts zeroed, and borrows the allocator and the limits. */
tw_result tw_auth_init(tw_auth *auth, const tw_admission *admission, const tw_limits *limits,
                       const tw_allocator *allocator, tw_logger logger, tw_error *err);
void tw_auth_free(tw_auth *auth);
tw_result tw_auth_set_passwords(tw_auth *auth, const char *password, const char *spectator_password,
                                tw_error *err);

uint32_t tw_auth_bucket(const tw_auth *auth, const char *address);

/* Starts a connection's password runs, and writes the offer. */
void tw_auth_offer(const tw_auth *auth, const tw_session_keys *session, tw_password_runs *runs,
                   tw_buffer *out);

typedef struct tw_login_attempt {
    const char *address;
    uint32_t bucket;
    const tw_session_keys *session;
    tw_password_runs *runs;
    tw_login login;
} tw_login_attempt;

/* Whether its address has guessed wrong so often that its password is not looked at yet. */
bool tw_auth_is_throttled(const tw_auth *auth, const tw_login_attempt *attempt, uint64_t now_ns);

typedef struct tw_auth_result {
    tw_reason refusal;   /* TW_REASON_NONE admits it */
    const char *message; /* or NULL for the reason's usual one */
    tw_player player;
    uint8_t confirmation[TW_CPACE_TAG_BYTES]; /* of a proof that was right */
} tw_auth_result;

/* Checks a proof or a login. Consumes a valid token, and counts a wrong password against the
 * address. */
tw_auth_result tw_auth_check(tw_auth *auth, const tw_login_attempt *attempt, uint64_t now_ns);

bool tw_auth_is_banned(const tw_auth *auth, tw_player player, const char *address);
/* As tw_endpoint_ban_message. */
const char *tw_auth_ban_message(tw_auth *auth, tw_player player, const char *address);
tw_result tw_auth_add_ban(tw_auth *auth, const tw_ban_desc *desc, tw_error *err);
/* False if memory was too short to lift it from the file too. */
bool tw_auth_lift_ban(tw_auth *auth, const tw_ban *ban);

#endif
