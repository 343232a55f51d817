/* Writes and parses the offer, the proof and the login. Each begins with a byte of flags. */
#include "login.h"

/* The lowest flags of both directions say which kinds of password follow. */
enum { TAKES_TOKENS = 1 << 2, PLAYERS_MAY_WATCH = 1 << 3, OFFER_FLAGS_END = 1 << 4 };
enum { SPECTATOR = 1 << 2, HAS_TOKEN = 1 << 3, IS_PROOF = 1 << 4 };
enum { PASSWORD_FLAGS = (1 << TW_PASSWORD_KINDS) - 1 };

void tw_login_offer_write(const tw_login_offer *offer, tw_buffer *out) {
    uint32_t flags = (offer->takes_tokens ? TAKES_TOKENS : 0) |
                     (offer->players_may_watch ? PLAYERS_MAY_WATCH : 0);
    for (uint32_t kind = 0; kind < TW_PASSWORD_KINDS; kind++)
        if (offer->shares[kind]) flags |= 1u << kind;

    tw_put_uint(out, flags, 1);
    for (uint32_t kind = 0; kind < TW_PASSWORD_KINDS; kind++)
        if (offer->shares[kind]) tw_put_bytes(out, offer->shares[kind], TW_CPACE_SHARE_BYTES);
}

bool tw_login_offer_read(tw_cursor in, tw_login_offer *out) {
    uint64_t flags = tw_take_uint(&in, 1);
    *out = (tw_login_offer){.takes_tokens = flags & TAKES_TOKENS,
                            .players_may_watch = flags & PLAYERS_MAY_WATCH};
    for (uint32_t kind = 0; kind < TW_PASSWORD_KINDS; kind++)
        if (flags >> kind & 1) out->shares[kind] = tw_take_bytes(&in, TW_CPACE_SHARE_BYTES);
    return flags < OFFER_FLAGS_END && !in.failed && in.at == in.size;
}

void tw_login_write(const tw_login *login, tw_buffer *out) {
    uint32_t flags = (login->spectator ? SPECTATOR : 0) | (login->is_proof ? IS_PROOF : 0) |
                     (login->token ? HAS_TOKEN : 0);
    for (uint32_t kind = 0; kind < TW_PASSWORD_KINDS; kind++)
        if (login->proofs[kind]) flags |= 1u << kind;

    tw_put_uint(out, flags, 1);
    for (uint32_t kind = 0; kind < TW_PASSWORD_KINDS; kind++)
        if (login->proofs[kind]) tw_put_bytes(out, login->proofs[kind], sizeof(tw_password_proof));
    if (login->token) tw_put_bytes(out, login->token, sizeof *login->token);
    tw_put_bytes(out, login->hello, login->hello_size);
}

bool tw_login_read(const uint8_t *data, size_t size, tw_login *out) {
    tw_cursor in = {.data = data, .size = size};
    uint64_t flags = tw_take_uint(&in, 1);
    *out = (tw_login){.spectator = flags & SPECTATOR, .is_proof = flags & IS_PROOF};
    for (uint32_t kind = 0; kind < TW_PASSWORD_KINDS; kind++) {
        if (!(flags >> kind & 1)) continue;
        out->proofs[kind] = (const void *)tw_take_bytes(&in, sizeof(tw_password_proof));
    }
    if (flags & HAS_TOKEN) out->token = (const void *)tw_take_bytes(&in, sizeof(tw_signed_token));
    out->hello_size = size - in.at;
    out->hello = tw_take_bytes(&in, out->hello_size);

    uint64_t allowed = SPECTATOR | (out->is_proof ? IS_PROOF | PASSWORD_FLAGS : HAS_TOKEN);
    size_t max_hello = out->is_proof ? 0 : TW_MAX_HELLO_BYTES;
    return !(flags & ~allowed) && !in.failed && out->hello_size <= max_hello;
}
