/* Password authentication: a CPace run for each password, with the handshake's hash as its session
 * id, so that a run is worth nothing on another connection.
 *
 *     <- offer          the server's share, for each password that it has
 *     -> proof          the client's share and tag, for each that would admit it
 *     <- confirmation   the server's tag, for the one that was right
 *
 * The client's tag comes first, so the server sees, and can throttle, every guess. */
#ifndef TW_CHANNEL_PASSWORD_H
#define TW_CHANNEL_PASSWORD_H

#include "crypto/cpace.h"
#include "crypto/handshake.h"

typedef enum tw_password_kind {
    TW_PLAYER_PASSWORD,
    TW_SPECTATOR_PASSWORD,
    TW_PASSWORD_KINDS
} tw_password_kind;

/* A password is kept only as its hash. */
typedef struct tw_password {
    bool given;
    uint8_t hash[crypto_hash_sha256_BYTES];
} tw_password;

typedef struct tw_password_proof {
    uint8_t share[TW_CPACE_SHARE_BYTES];
    uint8_t tag[TW_CPACE_TAG_BYTES];
} tw_password_proof;

/* What a server holds for a connection that is logging in. */
typedef struct tw_password_runs {
    tw_cpace runs[TW_PASSWORD_KINDS];
    bool offered[TW_PASSWORD_KINDS];
    bool proved, spectator;    /* whether a proof was right, and the role that it was for */
    uint32_t password_changes; /* the server's count, when it made the offer */
} tw_password_runs;

/* NULL or empty text is no password. */
void tw_password_set(tw_password *password, const char *text);

/* The server's start of a run, whose share it offers. */
void tw_password_offer(const tw_password *password, tw_password_kind kind,
                       const tw_session_keys *session, tw_cpace *out);
/* The client's answer, and the confirmation that it must then get. False for an invalid share. */
bool tw_password_prove(const tw_password *password, tw_password_kind kind,
                       const tw_session_keys *session, const uint8_t *offered_share,
                       tw_password_proof *out, uint8_t out_confirmation[TW_CPACE_TAG_BYTES]);
/* Whether the client has the password. Only then may the confirmation be sent. */
bool tw_password_verify(const tw_cpace *offer, const tw_session_keys *session,
                        const tw_password_proof *proof,
                        uint8_t out_confirmation[TW_CPACE_TAG_BYTES]);

#endif
