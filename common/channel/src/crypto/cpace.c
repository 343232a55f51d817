/* CPace's generator, key and confirmation tags. */
#include "crypto/cpace.h"

#include "base/memory.h"

#include <assert.h>

enum { HASH_BLOCK_BYTES = 128, MAX_STRING_BYTES = 127 };

static const char DOMAIN_ID[] = "CPaceRistretto255";
static const char KEY_DOMAIN_ID[] = "CPaceRistretto255_ISK";
static const char MAC_DOMAIN_ID[] = "CPaceMac";

/* The draft's prepend_len. Its LEB128 is one byte for strings this short. */
static void hash_string(crypto_hash_sha512_state *hash, const void *data, size_t size) {
    assert(size <= MAX_STRING_BYTES);
    uint8_t length = (uint8_t)size;
    crypto_hash_sha512_update(hash, &length, 1);
    if (size) crypto_hash_sha512_update(hash, data, size);
}

void tw_cpace_start(tw_cpace *run, tw_cursor password, tw_cursor channel_id, tw_cursor session_id) {
    static const uint8_t ZEROS[HASH_BLOCK_BYTES] = {0};
    size_t unpadded = 1 + (sizeof DOMAIN_ID - 1) + 1 + password.size + 1;

    crypto_hash_sha512_state hash;
    crypto_hash_sha512_init(&hash);
    hash_string(&hash, DOMAIN_ID, sizeof DOMAIN_ID - 1);
    hash_string(&hash, password.data, password.size);
    hash_string(&hash, ZEROS, HASH_BLOCK_BYTES - TW_MIN(unpadded, HASH_BLOCK_BYTES));
    hash_string(&hash, channel_id.data, channel_id.size);
    hash_string(&hash, session_id.data, session_id.size);

    uint8_t digest[crypto_hash_sha512_BYTES], generator[TW_CPACE_SHARE_BYTES];
    crypto_hash_sha512_final(&hash, digest);
    crypto_core_ristretto255_from_hash(generator, digest);
    /* That fails only if the product is the identity, a share which the peer refuses. */
    if (crypto_scalarmult_ristretto255(run->share, run->scalar, generator) != 0)
        sodium_memzero(run->share, sizeof run->share);

    sodium_memzero(digest, sizeof digest);
    sodium_memzero(generator, sizeof generator);
}

static void hash_message(crypto_hash_sha512_state *hash, tw_cpace_message message) {
    hash_string(hash, message.share, TW_CPACE_SHARE_BYTES);
    hash_string(hash, message.associated_data.data, message.associated_data.size);
}

bool tw_cpace_finish(const tw_cpace *run, tw_cursor session_id, tw_cpace_message initiator,
                     tw_cpace_message responder, uint8_t out_key[TW_CPACE_KEY_BYTES]) {
    const uint8_t *theirs = initiator.share == run->share ? responder.share : initiator.share;
    uint8_t secret[TW_CPACE_SHARE_BYTES];
    if (crypto_scalarmult_ristretto255(secret, run->scalar, theirs) != 0) return false;

    crypto_hash_sha512_state hash;
    crypto_hash_sha512_init(&hash);
    hash_string(&hash, KEY_DOMAIN_ID, sizeof KEY_DOMAIN_ID - 1);
    hash_string(&hash, session_id.data, session_id.size);
    hash_string(&hash, secret, sizeof secret);
    hash_message(&hash, initiator);
    hash_message(&hash, responder);
    crypto_hash_sha512_final(&hash, out_key);
    sodium_memzero(secret, sizeof secret);
    return true;
}

static void mac_string(crypto_auth_hmacsha512256_state *mac, const uint8_t *data, size_t size) {
    uint8_t length = (uint8_t)size;
    crypto_auth_hmacsha512256_update(mac, &length, 1);
    if (size) crypto_auth_hmacsha512256_update(mac, data, size);
}

void tw_cpace_tag(const uint8_t key[TW_CPACE_KEY_BYTES], tw_cursor session_id,
                  tw_cpace_message message, uint8_t out[TW_CPACE_TAG_BYTES]) {
    uint8_t mac_key[crypto_hash_sha512_BYTES];
    crypto_hash_sha512_state hash;
    crypto_hash_sha512_init(&hash);
    crypto_hash_sha512_update(&hash, (const uint8_t *)MAC_DOMAIN_ID, sizeof MAC_DOMAIN_ID - 1);
    crypto_hash_sha512_update(&hash, session_id.data, session_id.size);
    crypto_hash_sha512_update(&hash, key, TW_CPACE_KEY_BYTES);
    crypto_hash_sha512_final(&hash, mac_key);

    crypto_auth_hmacsha512256_state mac;
    crypto_auth_hmacsha512256_init(&mac, mac_key, sizeof mac_key);
    mac_string(&mac, message.share, TW_CPACE_SHARE_BYTES);
    mac_string(&mac, message.associated_data.data, message.associated_data.size);
    crypto_auth_hmacsha512256_final(&mac, out);

    sodium_memzero(mac_key, sizeof mac_key);
    sodium_memzero(&mac, sizeof mac);
}
