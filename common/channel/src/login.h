/* The encrypted messages that come before admission. docs/security.md has their bytes.
 *
 *     <- offer          how the server admits clients
 *     -> proof          only from a client that logs in by password
 *     <- confirmation   of that proof: a tag
 *     -> login          the caller's hello, and maybe a token
 *     <- an empty message, which admits the client
 *
 * What is read points into the message. */
#ifndef TW_CHANNEL_LOGIN_H
#define TW_CHANNEL_LOGIN_H

#include "password.h"

enum { TW_MAX_LOGIN_BYTES = 1 + sizeof(tw_signed_token) + TW_MAX_HELLO_BYTES };

typedef struct tw_login_offer {
    bool takes_tokens, players_may_watch;
    const uint8_t *shares[TW_PASSWORD_KINDS]; /* NULL where the server has no such password */
} tw_login_offer;

void tw_login_offer_write(const tw_login_offer *offer, tw_buffer *out);
bool tw_login_offer_read(tw_cursor in, tw_login_offer *out);

/* A proof or a login. */
typedef struct tw_login {
    bool spectator;
    bool is_proof;
    const tw_password_proof *proofs[TW_PASSWORD_KINDS]; /* any may be NULL */

    const tw_signed_token *token; /* or NULL */
    const uint8_t *hello;
    size_t hello_size;
} tw_login;

void tw_login_write(const tw_login *login, tw_buffer *out);
bool tw_login_read(const uint8_t *data, size_t size, tw_login *out);

#endif
