/* Key pairs, their text and their files. */
#include "crypto/keys.h"

#include "base/os.h"
#include "channel/channel.h"

#include <stdio.h>
#include <string.h>

enum { MAX_KEY_FILE_BYTES = 4096, BASE64 = sodium_base64_VARIANT_URLSAFE_NO_PADDING };

static const char SECRET_PREFIX[] = "twsec1-";
static const char PUBLIC_PREFIX[] = "twpub1-";
static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
static const char WHITE_SPACE[] = " \t\r\n";

tw_result tw_crypto_start(tw_error *err) {
    return sodium_init() >= 0 ? TW_OK : tw_fail(err, TW_ERR_IO, "cannot start libsodium");
}

void tw_random_secret(void *out, size_t size) {
    randombytes_buf(out, size);
}

bool tw_same_secret(const void *a, const void *b, size_t size) {
    return sodium_memcmp(a, b, size) == 0;
}

void tw_text_encode(const char *prefix, const void *bytes, size_t size, char *out,
                    size_t capacity) {
    size_t length = (size_t)snprintf(out, capacity, "%s", prefix);
    sodium_bin2base64(out + length, capacity - length, bytes, size, BASE64);
}

static const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool tw_text_decode(const char *prefix, const char *text, void *out, size_t size) {
    if (!text) return false;
    const char *unmarked = after_prefix(text, BYTE_ORDER_MARK);
    if (unmarked) text = unmarked;
    text = after_prefix(text + strspn(text, WHITE_SPACE), prefix);
    if (!text) return false;

    size_t length = strcspn(text, WHITE_SPACE), decoded = 0;
    const char *rest = text + length;
    return rest[strspn(rest, WHITE_SPACE)] == '\0' &&
           sodium_base642bin(out, size, text, length, NULL, &decoded, NULL, BASE64) == 0 &&
           decoded == size;
}

tw_result tw_secret_key_parse(const char *text, const char *what, tw_signing_pair *out,
                              tw_error *err) {
    tw_result result = tw_crypto_start(err);
    if (result != TW_OK) return result;

    uint8_t seed[crypto_sign_SEEDBYTES];
    if (tw_text_decode(SECRET_PREFIX, text, seed, sizeof seed)) {
        crypto_sign_seed_keypair(out->public_key, out->secret_key, seed);
    } else {
        result =
            tw_fail(err, TW_ERR_FORMAT, "%s is not a secret key, which is '%s' and 43 characters",
                    what, SECRET_PREFIX);
    }
    sodium_memzero(seed, sizeof seed);
    return result;
}

tw_result tw_public_key_parse(const char *text, const char *what, uint8_t out[TW_KEY_BYTES],
                              tw_error *err) {
    if (tw_text_decode(PUBLIC_PREFIX, text, out, TW_KEY_BYTES)) return TW_OK;
    if (text && strstr(text, SECRET_PREFIX)) {
        return tw_fail(err, TW_ERR_FORMAT, "%s is a secret key, where the public one belongs",
                       what);
    }
    return tw_fail(err, TW_ERR_FORMAT, "%s is not a public key, which is '%s' and 43 characters",
                   what, PUBLIC_PREFIX);
}

void tw_public_key_print(const uint8_t key[TW_KEY_BYTES], char out[TW_KEY_TEXT_SIZE]) {
    tw_text_encode(PUBLIC_PREFIX, key, TW_KEY_BYTES, out, TW_KEY_TEXT_SIZE);
}

/* Wipes `pair`. */
static void print_pair(tw_signing_pair *pair, tw_key_pair *out) {
    uint8_t seed[crypto_sign_SEEDBYTES];
    crypto_sign_ed25519_sk_to_seed(seed, pair->secret_key);
    tw_text_encode(SECRET_PREFIX, seed, sizeof seed, out->secret_key, sizeof out->secret_key);
    tw_public_key_print(pair->public_key, out->public_key);
    sodium_memzero(seed, sizeof seed);
    sodium_memzero(pair, sizeof *pair);
}

tw_result tw_key_pair_generate(tw_key_pair *out, tw_error *err) {
    tw_result result = tw_crypto_start(err);
    if (result != TW_OK) return result;

    tw_signing_pair pair;
    crypto_sign_keypair(pair.public_key, pair.secret_key);
    print_pair(&pair, out);
    return TW_OK;
}

static tw_result parse_pair(const char *text, const char *what, tw_key_pair *out, tw_error *err) {
    tw_signing_pair pair;
    tw_result result = tw_secret_key_parse(text, what, &pair, err);
    if (result == TW_OK) print_pair(&pair, out);
    return result;
}

tw_result tw_key_pair_parse(const char *secret_key, tw_key_pair *out, tw_error *err) {
    return parse_pair(secret_key, "the text", out, err);
}

/* A key that is taken for a path would end up in messages, or as a file's name. */
static tw_result check_key_path(const char *path, tw_error *err) {
    uint8_t seed[crypto_sign_SEEDBYTES];
    bool is_key = tw_text_decode(SECRET_PREFIX, path, seed, sizeof seed);
    sodium_memzero(seed, sizeof seed);
    if (!is_key) return TW_OK;
    return tw_fail(err, TW_ERR_ARGUMENT, "expected the name of a key file, not the key itself");
}

tw_result tw_key_pair_load(const char *path, tw_key_pair *out, tw_error *err) {
    tw_buffer text = {0};
    tw_result result = check_key_path(path, err);
    if (result == TW_OK) result = tw_file_read(path, MAX_KEY_FILE_BYTES, &text, err);
    if (result == TW_OK && !tw_file_is_private(path)) {
        result = tw_fail(
            err, TW_ERR_IO,
            "other users can get at the key in %s; run `chmod 600 %s`, or mount it with mode 0440"
            " (on Windows, take their rights away with icacls)",
            path, path);
    }
    if (result == TW_OK) result = parse_pair((const char *)text.data, path, out, err);

    if (text.data) sodium_memzero(text.data, text.capacity);
    tw_buffer_free(&text);
    return result;
}

tw_result tw_key_pair_save(const tw_key_pair *pair, const char *path, tw_error *err) {
    char line[TW_KEY_TEXT_SIZE + 1];
    int length = snprintf(line, sizeof line, "%.*s\n", TW_KEY_TEXT_SIZE - 1, pair->secret_key);
    tw_result result = check_key_path(path, err);
    if (result == TW_OK) result = tw_file_write(path, line, (size_t)length, TW_FILE_PRIVATE, err);
    sodium_memzero(line, sizeof line);
    return result;
}

void tw_key_pair_wipe(tw_key_pair *pair) {
    sodium_memzero(pair, sizeof *pair);
}
