/* The login, a client's first encrypted message: a byte of flags, the proof and the token if the
 * flags say so, and then the caller's hello. */
#ifndef TW_CHANNEL_LOGIN_H
#define TW_CHANNEL_LOGIN_H

#include "base/bytes.h"
#include "channel/channel.h"
#include "crypto/keys.h"

enum { TW_PROOF_BYTES = crypto_auth_hmacsha256_BYTES };
enum { TW_MAX_LOGIN_BYTES = 1 + TW_PROOF_BYTES + sizeof(tw_signed_token) + TW_MAX_HELLO_BYTES };

typedef struct tw_login {
    bool spectator;
    const uint8_t *proof; /* of a password, or NULL */
    const tw_signed_token *token;
    const uint8_t *hello;
    size_t hello_size;
} tw_login;

void tw_login_write(const tw_login *login, tw_buffer *out);
/* `out` points into `data`. */
bool tw_login_read(const uint8_t *data, size_t size, tw_login *out);

#endif
