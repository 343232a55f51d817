/* Who may come in: a server's key, passwords and token issuer, and its memory of bans, wrong
 * passwords and used tokens. It knows nothing of connections. */
#ifndef TW_CHANNEL_GATE_H
#define TW_CHANNEL_GATE_H

#include "base/rate_limiter.h"
#include "crypto/handshake.h"
#include "login.h"
#include "store.h"

enum { TW_ADDRESS_BUCKETS = 4096 };

typedef struct tw_optional_key {
    bool given;
    uint8_t bytes[TW_KEY_BYTES];
} tw_optional_key;

typedef struct tw_gate {
    const tw_limits *limits;
    tw_identity identity;
    tw_optional_key password, spectator_password, issuer;
    bool allow_spectators;

    /* Addresses share buckets by a keyed hash, so strangers cost no memory and cannot aim. */
    uint8_t bucket_key[crypto_shorthash_KEYBYTES];
    tw_rate_limiter wrong_passwords[TW_ADDRESS_BUCKETS];

    tw_buffer used_tokens; /* of tw_used_token */
    uint64_t unix_seconds; /* never steps back, or a forgotten token would come to life again */

    tw_ban_list bans;
    tw_store *store;
} tw_gate;

/* `gate` starts zeroed, and borrows the allocator and the limits. */
tw_result tw_gate_start(tw_gate *gate, const tw_admission *admission, const tw_limits *limits,
                        const tw_allocator *allocator, tw_logger logger, tw_error *err);
void tw_gate_stop(tw_gate *gate);

uint32_t tw_gate_bucket(const tw_gate *gate, const char *address);

typedef struct tw_candidate {
    const char *address;
    uint32_t bucket;
    const uint8_t *session_hash;
    tw_login login;
} tw_candidate;

/* Whether its address has guessed wrong so often that its password is not looked at yet. */
bool tw_gate_must_wait(const tw_gate *gate, const tw_candidate *candidate, uint64_t now_ns);

typedef struct tw_verdict {
    tw_reason refusal;   /* TW_REASON_NONE lets it in */
    const char *message; /* or NULL for the reason's usual one */
    tw_player player;
} tw_verdict;

/* Uses up a genuine token, and holds a wrong password against the address. */
tw_verdict tw_gate_judge(tw_gate *gate, const tw_candidate *candidate, uint64_t now_ns);

bool tw_gate_is_banned(const tw_gate *gate, tw_player player, const char *address);
tw_result tw_gate_add_ban(tw_gate *gate, const tw_ban *ban, tw_error *err);
/* False if memory was too short to lift it from the file too. */
bool tw_gate_lift_ban(tw_gate *gate, const tw_ban *ban);

#endif
