/* The key exchange: Noise_NX_25519_ChaChaPoly_SHA256, with libsodium's primitives.
 *
 *     -> e                the client's init, whose payload is the ciphers that it offers
 *     <- e, ee, s, es     the server's response, whose payload is its Ed25519 key and the cipher
 *
 * The client learns who the server is before it says anything of itself. Both payloads are hashed,
 * so nobody on the path can change the choice of cipher. */
#ifndef TW_CHANNEL_CRYPTO_HANDSHAKE_H
#define TW_CHANNEL_CRYPTO_HANDSHAKE_H

#include "crypto/seal.h"

typedef struct tw_exchange_pair {
    uint8_t public_key[TW_KEY_BYTES], secret_key[TW_KEY_BYTES];
} tw_exchange_pair;

/* A server's long-term key, in both of its forms. */
typedef struct tw_identity {
    uint8_t public_key[TW_KEY_BYTES];
    tw_exchange_pair exchange;
} tw_identity;

typedef struct tw_noise_init {
    uint8_t ephemeral[TW_KEY_BYTES];
    uint8_t ciphers; /* as tw_optional_ciphers gives them */
} tw_noise_init;

typedef struct tw_noise_response {
    uint8_t ephemeral[TW_KEY_BYTES];
    uint8_t sealed_static[TW_KEY_BYTES + TW_MAC_BYTES];
    uint8_t sealed_payload[TW_KEY_BYTES + 1 + TW_MAC_BYTES];
} tw_noise_response;

/* What a handshake leaves each end with. */
typedef struct tw_session_keys {
    tw_tx_key tx;
    tw_rx_key rx;
    uint8_t hash[crypto_hash_sha256_BYTES]; /* of the whole exchange, and so unique to it */
    tw_cipher cipher;                       /* for datagrams */
} tw_session_keys;

void tw_identity_from(const tw_signing_pair *pair, tw_identity *out);
void tw_exchange_pair_generate(tw_exchange_pair *out);

/* The server's part. False if the client's ephemeral key is unusable. */
bool tw_handshake_respond(const tw_identity *identity, const tw_exchange_pair *ephemeral,
                          const tw_noise_init *init, uint8_t own_ciphers,
                          tw_noise_response *out_response, tw_session_keys *out);

/* The client's part. False for a response that is not genuine. */
bool tw_handshake_finish(const tw_exchange_pair *ephemeral, uint8_t offered_ciphers,
                         const tw_noise_response *response, uint8_t out_server_key[TW_KEY_BYTES],
                         tw_session_keys *out);

#endif
