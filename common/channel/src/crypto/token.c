/* Signs and checks tokens. What a server does with a genuine one is in auth.c. */
#include "crypto/keys.h"

#include "base/bytes.h"
#include "base/os.h"

#include <string.h>

enum { DEFAULT_LIFETIME_SECONDS = 60, MILLISECONDS_PER_SECOND = 1000 };

static const char TOKEN_PREFIX[] = "twtok1-";

/* The prefix is signed too, so that a signature means nothing in another format or version. */
typedef struct signed_part {
    char prefix[sizeof TOKEN_PREFIX - 1];
    uint8_t claims[offsetof(tw_signed_token, signature)];
} signed_part;

static signed_part signed_part_of(const tw_signed_token *token) {
    signed_part part;
    memcpy(part.prefix, TOKEN_PREFIX, sizeof part.prefix);
    memcpy(part.claims, token, sizeof part.claims);
    return part;
}

tw_result tw_token_sign(const tw_token_desc *desc, char out[TW_TOKEN_TEXT_SIZE], tw_error *err) {
    if (desc->player == 0) return tw_fail(err, TW_ERR_ARGUMENT, "a token's player cannot be 0");

    tw_signed_token token = {.spectator = desc->spectator};
    tw_signing_pair issuer;
    tw_result result =
        tw_public_key_parse(desc->server_key, "the server's key", token.server_key, err);
    if (result == TW_OK) {
        result = tw_secret_key_parse(desc->issuer_secret_key, "the issuer's key", &issuer, err);
    }
    if (result != TW_OK) return result;

    uint64_t start = desc->start_unix_seconds;
    if (start == 0) start = tw_wall_clock_ms() / MILLISECONDS_PER_SECOND;
    uint64_t lifetime = desc->lifetime_seconds ? desc->lifetime_seconds : DEFAULT_LIFETIME_SECONDS;
    tw_store_uint(token.expires_unix_seconds, start + lifetime, sizeof token.expires_unix_seconds);
    tw_store_uint(token.player, desc->player, sizeof token.player);
    randombytes_buf(token.id, sizeof token.id);

    signed_part part = signed_part_of(&token);
    crypto_sign_detached(token.signature, NULL, (const uint8_t *)&part, sizeof part,
                         issuer.secret_key);
    tw_text_encode(TOKEN_PREFIX, &token, sizeof token, out, TW_TOKEN_TEXT_SIZE);

    sodium_memzero(&issuer, sizeof issuer);
    sodium_memzero(&token, sizeof token);
    return TW_OK;
}

tw_result tw_token_parse(const char *text, tw_signed_token *out, tw_error *err) {
    if (tw_text_decode(TOKEN_PREFIX, text, out, sizeof *out)) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT, "the token is malformed: one is '%s' and 172 characters",
                   TOKEN_PREFIX);
}

bool tw_token_is_signed_by(const tw_signed_token *token, const uint8_t issuer[TW_KEY_BYTES]) {
    signed_part part = signed_part_of(token);
    return crypto_sign_verify_detached(token->signature, (const uint8_t *)&part, sizeof part,
                                       issuer) == 0;
}
