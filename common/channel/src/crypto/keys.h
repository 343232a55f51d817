/* Keys and tokens as bytes. A key pair is Ed25519: a backend signs with it, and a server turns it
 * into the X25519 pair of its handshakes. As text, each is a prefix that names its kind and
 * version, and then URL-safe Base64. */
#ifndef TW_CHANNEL_CRYPTO_KEYS_H
#define TW_CHANNEL_CRYPTO_KEYS_H

#include <tickwire/token.h>

#include <sodium.h>

enum { TW_KEY_BYTES = 32, TW_TOKEN_ID_BYTES = 16 };

typedef struct tw_signing_pair {
    uint8_t public_key[crypto_sign_PUBLICKEYBYTES];
    uint8_t secret_key[crypto_sign_SECRETKEYBYTES];
} tw_signing_pair;

/* Call before any other use of libsodium; again does no harm. */
tw_result tw_crypto_start(tw_error *err);

void tw_text_encode(const char *prefix, const void *bytes, size_t size, char *out, size_t capacity);
/* Takes exactly `size` bytes, and ignores a byte order mark and white space around them. */
bool tw_text_decode(const char *prefix, const char *text, void *out, size_t size);

/* `what` names the key in an error. */
tw_result tw_secret_key_parse(const char *text, const char *what, tw_signing_pair *out,
                              tw_error *err);
tw_result tw_public_key_parse(const char *text, const char *what, uint8_t out[TW_KEY_BYTES],
                              tw_error *err);
void tw_public_key_print(const uint8_t key[TW_KEY_BYTES], char out[TW_KEY_TEXT_SIZE]);

/* A token, as it is signed and sent. Numbers are little-endian. */
typedef struct tw_signed_token {
    uint8_t id[TW_TOKEN_ID_BYTES]; /* random, to be remembered once it is used */
    uint8_t player[8];
    uint8_t expires_unix_seconds[8];
    uint8_t spectator;
    uint8_t server_key[TW_KEY_BYTES];
    uint8_t signature[crypto_sign_BYTES];
} tw_signed_token;

tw_result tw_token_parse(const char *text, tw_signed_token *out, tw_error *err);
bool tw_token_is_signed_by(const tw_signed_token *token, const uint8_t issuer[TW_KEY_BYTES]);

#endif
