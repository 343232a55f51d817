/* Ed25519 keys and admission (connect) tokens, as short lines of text. One kind of key serves both
 * a server, as its identity, and a studio's backend, to sign tokens. Any thread may call these. */
#ifndef TICKWIRE_TOKEN_H
#define TICKWIRE_TOKEN_H

#include <tickwire/base.h>

TW_BEGIN_API

enum { TW_KEY_TEXT_SIZE = 64, TW_TOKEN_TEXT_SIZE = 256 };

typedef struct tw_key_pair {
    char secret_key[TW_KEY_TEXT_SIZE]; /* "twsec1-..." */
    char public_key[TW_KEY_TEXT_SIZE]; /* "twpub1-..." */
} tw_key_pair;

tw_result tw_key_pair_generate(tw_key_pair *out, tw_error *err);
/* From a secret key, or a key file's text. Fails with TW_ERR_FORMAT, and never quotes the text. */
tw_result tw_key_pair_parse(const char *secret_key, tw_key_pair *out, tw_error *err);
/* Also fails with TW_ERR_NOT_FOUND, or TW_ERR_IO for a file that other users may read. */
tw_result tw_key_pair_load(const char *path, tw_key_pair *out, tw_error *err);
/* Writes a file that only its owner can read. Fails with TW_ERR_EXISTS rather than replace one. */
tw_result tw_key_pair_save(const tw_key_pair *pair, const char *path, tw_error *err);
/* Zeroes it in a way that the compiler cannot leave out. */
void tw_key_pair_wipe(tw_key_pair *pair);

typedef struct tw_token_desc {
    const char *issuer_secret_key;
    const char *server_key; /* the public key of the one server that will take it */
    tw_player player;       /* not 0 */
    bool spectator;
    uint32_t lifetime_seconds;   /* 0 selects 60 */
    uint64_t start_unix_seconds; /* what the lifetime counts from; 0 selects now */
    uint64_t reserved[4];
} tw_token_desc;

/* Writes a token that admits one player once. Hand it over privately: whoever holds it can use it.
 * Fails with TW_ERR_FORMAT for a malformed key, or TW_ERR_ARGUMENT. */
tw_result tw_token_sign(const tw_token_desc *desc, char out[TW_TOKEN_TEXT_SIZE], tw_error *err);

TW_END_API
#endif
