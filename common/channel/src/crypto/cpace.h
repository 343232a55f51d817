/* CPace, a password-authenticated key exchange (PAKE): the suite CPACE-RISTR255-SHA512 of
 * draft-irtf-cfrg-cpace-21, in its initiator-responder mode, with libsodium's primitives.
 *
 * Each end sends a *share*, a random multiple of a generator that is derived from the password.
 * Both then have the same key only if their passwords and sessions are the same. Neither a share
 * nor a tag made with the key lets anyone test more than the one password that they used. */
#ifndef TW_CHANNEL_CRYPTO_CPACE_H
#define TW_CHANNEL_CRYPTO_CPACE_H

#include "base/bytes.h"

#include <sodium.h>

enum {
    TW_CPACE_SHARE_BYTES = crypto_core_ristretto255_BYTES,
    TW_CPACE_KEY_BYTES = crypto_hash_sha512_BYTES,
    TW_CPACE_TAG_BYTES = crypto_auth_hmacsha512256_BYTES
};

/* One end's part of a run. Every string in this file has fewer than 128 bytes. */
typedef struct tw_cpace {
    uint8_t scalar[crypto_core_ristretto255_SCALARBYTES];
    uint8_t share[TW_CPACE_SHARE_BYTES];
} tw_cpace;

typedef struct tw_cpace_message {
    const uint8_t *share;
    tw_cursor associated_data;
} tw_cpace_message;

/* Computes the share from the scalar, which the caller has drawn. */
void tw_cpace_start(tw_cpace *run, tw_cursor password, tw_cursor channel_id, tw_cursor session_id);

/* The draft's ISK, from the initiator's and the responder's messages, one of which holds
 * `run->share` itself. False if the other's share is not a valid element, or is the identity. */
bool tw_cpace_finish(const tw_cpace *run, tw_cursor session_id, tw_cpace_message initiator,
                     tw_cpace_message responder, uint8_t out_key[TW_CPACE_KEY_BYTES]);

/* Key confirmation: what the sender of `message` sends to show that it has the key. */
void tw_cpace_tag(const uint8_t key[TW_CPACE_KEY_BYTES], tw_cursor session_id,
                  tw_cpace_message message, uint8_t out[TW_CPACE_TAG_BYTES]);

#endif
