/* The functions here have the names of the Noise specification's SymmetricState. */
#include "crypto/handshake.h"

#include <string.h>

enum { HASH_BYTES = crypto_hash_sha256_BYTES };

static const char PROTOCOL_NAME[] = "Noise_NX_25519_ChaChaPoly_SHA256";
static const char PROLOGUE[] = "Tickwire 2";
_Static_assert(sizeof PROTOCOL_NAME - 1 == HASH_BYTES, "the name is the first hash, as it stands");

/* In this pattern each key seals one field, so the nonce never leaves zero. */
static const uint8_t ZERO_NONCE[crypto_aead_chacha20poly1305_ietf_NPUBBYTES] = {0};

typedef struct response_payload {
    uint8_t server_key[TW_KEY_BYTES];
    uint8_t cipher;
} response_payload;

typedef struct noise {
    uint8_t chaining_key[HASH_BYTES], hash[HASH_BYTES], key[TW_KEY_BYTES];
} noise;

static void mix_hash(noise *state, const void *data, size_t size) {
    crypto_hash_sha256_state hash;
    crypto_hash_sha256_init(&hash);
    crypto_hash_sha256_update(&hash, state->hash, HASH_BYTES);
    crypto_hash_sha256_update(&hash, data, size);
    crypto_hash_sha256_final(&hash, state->hash);
}

/* HKDF with two outputs. `first` may be the chaining key. */
static void derive(const noise *state, const uint8_t *input, size_t size, uint8_t *first,
                   uint8_t *second) {
    uint8_t extracted[HASH_BYTES], block[HASH_BYTES + 1] = {1};
    crypto_auth_hmacsha256(extracted, input, size, state->chaining_key);
    crypto_auth_hmacsha256(first, block, 1, extracted);

    memcpy(block, first, HASH_BYTES);
    block[HASH_BYTES] = 2;
    crypto_auth_hmacsha256(second, block, sizeof block, extracted);

    sodium_memzero(extracted, sizeof extracted);
    sodium_memzero(block, sizeof block);
}

static bool mix_key(noise *state, const tw_exchange_pair *ours, const uint8_t *theirs) {
    uint8_t shared[crypto_scalarmult_BYTES];
    if (crypto_scalarmult(shared, ours->secret_key, theirs) != 0) return false;
    derive(state, shared, sizeof shared, state->chaining_key, state->key);
    sodium_memzero(shared, sizeof shared);
    return true;
}

static void encrypt_and_hash(noise *state, const void *plain, size_t size, uint8_t *out) {
    crypto_aead_chacha20poly1305_ietf_encrypt(out, NULL, plain, size, state->hash, HASH_BYTES, NULL,
                                              ZERO_NONCE, state->key);
    mix_hash(state, out, size + TW_MAC_BYTES);
}

static bool decrypt_and_hash(noise *state, const uint8_t *sealed, void *out, size_t size) {
    int result =
        crypto_aead_chacha20poly1305_ietf_decrypt(out, NULL, NULL, sealed, size + TW_MAC_BYTES,
                                                  state->hash, HASH_BYTES, ZERO_NONCE, state->key);
    mix_hash(state, sealed, size + TW_MAC_BYTES);
    return result == 0;
}

/* The state after both ephemeral keys have been sent. */
static noise begin(const uint8_t *client_ephemeral, uint8_t offered_ciphers,
                   const uint8_t *server_ephemeral) {
    noise state = {0};
    memcpy(state.hash, PROTOCOL_NAME, sizeof state.hash);
    memcpy(state.chaining_key, state.hash, sizeof state.chaining_key);
    mix_hash(&state, PROLOGUE, sizeof PROLOGUE - 1);
    mix_hash(&state, client_ephemeral, TW_KEY_BYTES);
    mix_hash(&state, &offered_ciphers, sizeof offered_ciphers);
    mix_hash(&state, server_ephemeral, TW_KEY_BYTES);
    return state;
}

static void split(const noise *state, bool client, tw_cipher cipher, tw_session_keys *out) {
    *out = (tw_session_keys){.cipher = cipher};
    uint8_t *to_server = client ? out->tx.key : out->rx.key;
    uint8_t *to_client = client ? out->rx.key : out->tx.key;
    derive(state, (const uint8_t *)"", 0, to_server, to_client);
    memcpy(out->hash, state->hash, sizeof out->hash);
}

static bool includes_gcm(uint8_t ciphers) {
    return ciphers >> TW_CIPHER_AES_256_GCM & 1;
}

bool tw_handshake_respond(const tw_identity *identity, const tw_exchange_pair *ephemeral,
                          const tw_noise_init *init, uint8_t own_ciphers,
                          tw_noise_response *out_response, tw_session_keys *out) {
    noise state = begin(init->ephemeral, init->ciphers, ephemeral->public_key);
    memcpy(out_response->ephemeral, ephemeral->public_key, TW_KEY_BYTES);
    response_payload payload = {.cipher = includes_gcm(init->ciphers & own_ciphers)
                                              ? TW_CIPHER_AES_256_GCM
                                              : TW_CIPHER_CHACHA20_POLY1305};
    memcpy(payload.server_key, identity->public_key, TW_KEY_BYTES);

    bool usable = mix_key(&state, ephemeral, init->ephemeral);
    if (usable) {
        encrypt_and_hash(&state, identity->exchange.public_key, TW_KEY_BYTES,
                         out_response->sealed_static);
        usable = mix_key(&state, &identity->exchange, init->ephemeral);
    }
    if (usable) {
        encrypt_and_hash(&state, &payload, sizeof payload, out_response->sealed_payload);
        split(&state, false, payload.cipher, out);
    }
    sodium_memzero(&state, sizeof state);
    return usable;
}

static bool is_same_key(const uint8_t *signing_key, const uint8_t *exchange_key) {
    uint8_t converted[TW_KEY_BYTES];
    return crypto_sign_ed25519_pk_to_curve25519(converted, signing_key) == 0 &&
           crypto_verify_32(converted, exchange_key) == 0;
}

bool tw_handshake_finish(const tw_exchange_pair *ephemeral, uint8_t offered_ciphers,
                         const tw_noise_response *response, uint8_t out_server_key[TW_KEY_BYTES],
                         tw_session_keys *out) {
    noise state = begin(ephemeral->public_key, offered_ciphers, response->ephemeral);
    uint8_t server_static[TW_KEY_BYTES];
    response_payload payload;

    bool genuine = mix_key(&state, ephemeral, response->ephemeral) &&
                   decrypt_and_hash(&state, response->sealed_static, server_static, TW_KEY_BYTES) &&
                   mix_key(&state, ephemeral, server_static) &&
                   decrypt_and_hash(&state, response->sealed_payload, &payload, sizeof payload) &&
                   is_same_key(payload.server_key, server_static) &&
                   (payload.cipher == TW_CIPHER_CHACHA20_POLY1305 ||
                    (payload.cipher == TW_CIPHER_AES_256_GCM && includes_gcm(offered_ciphers)));
    if (genuine) {
        memcpy(out_server_key, payload.server_key, TW_KEY_BYTES);
        split(&state, true, payload.cipher, out);
    }
    sodium_memzero(&state, sizeof state);
    return genuine;
}

void tw_identity_from(const tw_signing_pair *pair, tw_identity *out) {
    memcpy(out->public_key, pair->public_key, TW_KEY_BYTES);
    crypto_sign_ed25519_sk_to_curve25519(out->exchange.secret_key, pair->secret_key);
    crypto_scalarmult_base(out->exchange.public_key, out->exchange.secret_key);
}

void tw_exchange_pair_generate(tw_exchange_pair *out) {
    crypto_kx_keypair(out->public_key, out->secret_key);
}
