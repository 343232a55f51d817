/* Binds CPace to a connection. The server is the initiator, and there is no associated data. */
#include "password.h"

#include <string.h>

static const char *const CHANNEL_IDS[TW_PASSWORD_KINDS] = {
    [TW_PLAYER_PASSWORD] = "Tickwire player",
    [TW_SPECTATOR_PASSWORD] = "Tickwire spectator",
};

void tw_password_set(tw_password *password, const char *text) {
    *password = (tw_password){.given = text && *text};
    if (text && *text) crypto_hash_sha256(password->hash, (const uint8_t *)text, strlen(text));
}

static tw_cursor session_id(const tw_session_keys *session) {
    return (tw_cursor){.data = session->hash, .size = sizeof session->hash};
}

void tw_password_offer(const tw_password *password, tw_password_kind kind,
                       const tw_session_keys *session, tw_cpace *out) {
    const char *channel_id = CHANNEL_IDS[kind];
    crypto_core_ristretto255_scalar_random(out->scalar);
    tw_cpace_start(out, (tw_cursor){.data = password->hash, .size = sizeof password->hash},
                   (tw_cursor){.data = (const uint8_t *)channel_id, .size = strlen(channel_id)},
                   session_id(session));
}

static bool make_tags(const tw_cpace *run, const tw_session_keys *session,
                      const uint8_t *server_share, const uint8_t *client_share,
                      uint8_t *out_server_tag, uint8_t *out_client_tag) {
    tw_cpace_message server = {.share = server_share}, client = {.share = client_share};
    uint8_t key[TW_CPACE_KEY_BYTES];
    if (!tw_cpace_finish(run, session_id(session), server, client, key)) return false;

    tw_cpace_tag(key, session_id(session), server, out_server_tag);
    tw_cpace_tag(key, session_id(session), client, out_client_tag);
    sodium_memzero(key, sizeof key);
    return true;
}

bool tw_password_prove(const tw_password *password, tw_password_kind kind,
                       const tw_session_keys *session, const uint8_t *offered_share,
                       tw_password_proof *out, uint8_t out_confirmation[TW_CPACE_TAG_BYTES]) {
    tw_cpace run;
    tw_password_offer(password, kind, session, &run);
    memcpy(out->share, run.share, sizeof out->share);
    bool valid = make_tags(&run, session, offered_share, run.share, out_confirmation, out->tag);
    sodium_memzero(&run, sizeof run);
    return valid;
}

bool tw_password_verify(const tw_cpace *offer, const tw_session_keys *session,
                        const tw_password_proof *proof,
                        uint8_t out_confirmation[TW_CPACE_TAG_BYTES]) {
    uint8_t expected[TW_CPACE_TAG_BYTES];
    return make_tags(offer, session, offer->share, proof->share, out_confirmation, expected) &&
           crypto_verify_32(expected, proof->tag) == 0;
}
