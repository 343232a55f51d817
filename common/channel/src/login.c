/* Writes and parses the login message. */
#include "login.h"

enum { SPECTATOR = 1 << 0, HAS_PROOF = 1 << 1, HAS_TOKEN = 1 << 2 };

void tw_login_write(const tw_login *login, tw_buffer *out) {
    uint32_t flags = (login->spectator ? SPECTATOR : 0) | (login->proof ? HAS_PROOF : 0) |
                     (login->token ? HAS_TOKEN : 0);
    tw_put_uint(out, flags, 1);
    if (login->proof) tw_put_bytes(out, login->proof, TW_PROOF_BYTES);
    if (login->token) tw_put_bytes(out, login->token, sizeof *login->token);
    tw_put_bytes(out, login->hello, login->hello_size);
}

bool tw_login_read(const uint8_t *data, size_t size, tw_login *out) {
    tw_cursor cursor = {.data = data, .size = size};
    uint64_t flags = tw_take_uint(&cursor, 1);
    *out = (tw_login){.spectator = flags & SPECTATOR};
    if (flags & HAS_PROOF) out->proof = tw_take_bytes(&cursor, TW_PROOF_BYTES);
    if (flags & HAS_TOKEN)
        out->token = (const tw_signed_token *)tw_take_bytes(&cursor, sizeof(tw_signed_token));
    out->hello_size = size - cursor.at;
    out->hello = tw_take_bytes(&cursor, out->hello_size);

    bool known_flags = flags <= (SPECTATOR | HAS_PROOF | HAS_TOKEN);
    return known_flags && !cursor.failed && out->hello_size <= TW_MAX_HELLO_BYTES;
}
