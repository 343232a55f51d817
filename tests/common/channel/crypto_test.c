/* The handshake, the seals and the stored formats. The expected bytes were made from
 * docs/security.md with other implementations: dissononce 0.34 for Noise, and OpenSSL for Ed25519.
 * They use the secret keys 01 01 ... (the client's), 02 02 ... and 03 03 ... (the server's). */
#include "support/support.h"

#include "base/bytes.h"
#include "crypto/handshake.h"
#include "store.h"

#include <tickwire/math.h>

#define assert_hex(bytes, size, expected)                                                          \
    assert_string_equal(sodium_bin2hex((char[512]){0}, 512, (const uint8_t *)(bytes), size),       \
                        expected)

typedef struct exchange {
    tw_identity identity;
    tw_exchange_pair client_ephemeral, server_ephemeral;
    tw_noise_response response;
    tw_session_keys client, server;
} exchange;

static tw_exchange_pair fixed_pair(uint8_t byte) {
    tw_exchange_pair pair;
    memset(pair.secret_key, byte, TW_KEY_BYTES);
    assert_int_equal(crypto_scalarmult_base(pair.public_key, pair.secret_key), 0);
    return pair;
}

static tw_signing_pair stored_key(void) {
    char *text = read_file(SOURCE_DIR "/tests/formats/key-1.txt", NULL);
    tw_signing_pair pair;
    assert_ok(tw_secret_key_parse(text, "it", &pair, NULL));
    free(text);
    return pair;
}

static bool respond_and_finish(exchange *self) {
    uint8_t key[TW_KEY_BYTES];
    assert_true(tw_handshake_respond(&self->identity, &self->server_ephemeral,
                                     self->client_ephemeral.public_key, &self->response,
                                     &self->server));
    return tw_handshake_finish(&self->client_ephemeral, &self->response, key, &self->client);
}

static exchange run_handshake(void) {
    tw_signing_pair pair = stored_key();
    exchange made = {.client_ephemeral = fixed_pair(1), .server_ephemeral = fixed_pair(2)};
    tw_identity_from(&pair, &made.identity);
    assert_true(respond_and_finish(&made));
    return made;
}

typedef struct sealed {
    uint8_t bytes[4 + TW_SEAL_OVERHEAD];
} sealed;

static sealed seal_number(tw_session_keys *from, uint64_t counter) {
    sealed packet = {{0}};
    from->tx.next_datagram = counter;
    tw_seal_datagram(&from->tx, 2, packet.bytes, 4);
    return packet;
}

static bool opens(tw_session_keys *at, sealed packet) {
    uint8_t payload[4];
    uint32_t tag = 0;
    return tw_open_datagram(&at->rx, packet.bytes, sizeof packet.bytes, payload, &tag);
}

TEST(the_handshake_is_noise_nx_to_the_byte) {
    exchange done = run_handshake();
    assert_hex(&done.response, sizeof done.response,
               "ce8d3ad1ccb633ec7b70c17814a5c76ecd029685050d344745ba05870e587d59"
               "2b6d7f440c63fc4af7a8db9789c776d577b18e615701bbaea1b1507ab436e73d"
               "9779c680f559934e57830a40c8087e0c90e16180f1e82f5d808ab5255e0cd735"
               "73e895891de1d247dc3eb3a3a13936ec58c680922660dffe83c73e3c270181ea");
    assert_hex(done.client.hash, sizeof done.client.hash,
               "c44b5ea82540132c396396393d06b9e5bfca44324261a35dc1f99cb69a95ade8");

    uint8_t first[20] = "ping", second[20] = "ping", answer[20] = "pong";
    tw_seal_reliable(&done.client.tx, first, 4);
    tw_seal_reliable(&done.client.tx, second, 4);
    tw_seal_reliable(&done.server.tx, answer, 4);
    assert_hex(second, sizeof second, "96b610747443067a48c8f24ce06c941bec81fd7c");
    assert_hex(answer, sizeof answer, "3cd21ec69d4425c05b25473aff07e97b021d125e");
}

TEST(a_response_with_any_byte_changed_is_refused) {
    exchange done = run_handshake();
    for (size_t at = 0; at < sizeof done.response; at++) {
        tw_noise_response response = done.response;
        uint8_t key[TW_KEY_BYTES];
        ((uint8_t *)&response)[at] ^= 0x80;
        assert_false(tw_handshake_finish(&done.client_ephemeral, &response, key, &done.client));
    }
}

TEST(a_server_cannot_claim_a_key_that_it_does_not_hold) {
    exchange impostor = run_handshake();
    impostor.identity.exchange = fixed_pair(9);
    assert_false(respond_and_finish(&impostor));
}

TEST(a_datagram_with_any_bit_changed_or_sent_back_does_not_open) {
    exchange done = run_handshake();
    sealed packet = seal_number(&done.client, 5);
    for (size_t bit = 0; bit < 8 * sizeof packet.bytes; bit++) {
        sealed altered = packet;
        altered.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_false(opens(&done.server, altered));
    }
    assert_false(opens(&done.client, packet));
    assert_true(opens(&done.server, packet));
}

TEST(a_reliable_packet_opens_only_in_its_turn) {
    exchange done = run_handshake();
    uint8_t first[17] = {0}, second[17] = {0}, payload[1];
    tw_seal_reliable(&done.client.tx, first, 1);
    tw_seal_reliable(&done.client.tx, second, 1);

    assert_false(tw_open_reliable(&done.server.rx, second, 17, payload));
    assert_false(tw_open_reliable(&done.server.rx, first, 3, payload));
    assert_true(tw_open_reliable(&done.server.rx, first, 17, payload));
    assert_false(tw_open_reliable(&done.server.rx, first, 17, payload));
    assert_true(tw_open_reliable(&done.server.rx, second, 17, payload));
}

/* Runs through several wraps of the counter on the wire, with jumps and latecomers. */
TEST(the_replay_window_agrees_with_a_plain_set) {
    enum { END = 7 << 20, SURELY_REMEMBERED = 960 };
    exchange done = run_handshake();
    uint8_t *opened = calloc(2 * END, 1);
    assert_non_null(opened);

    for (uint64_t random = 1, newest = 2000, step = 0; newest < END; step++) {
        uint32_t reach = step % 200 == 0 ? 100000 : step % 50 == 0 ? 1100 : 3;
        uint64_t counter = step % 2 ? newest - tw_random_below(&random, step % 3 ? 40 : 1200)
                                    : newest + tw_random_below(&random, reach);
        bool result = opens(&done.server, seal_number(&done.client, counter));

        if (opened[counter]) assert_false(result);
        if (!opened[counter] && counter + SURELY_REMEMBERED > newest) assert_true(result);
        opened[counter] |= result;
        if (counter > newest) newest = counter;
    }
    free(opened);
}

TEST(a_stored_key_and_token_still_read) {
    tw_signing_pair pair = stored_key();
    char public_key[TW_KEY_TEXT_SIZE];
    tw_public_key_print(pair.public_key, public_key);
    assert_string_equal(public_key, "twpub1-7UkoxijRwsbq6QM4kFmVYSlZJzpcY_k2NsFGFKyHN9E");

    char *text = read_file(SOURCE_DIR "/tests/formats/token-1.txt", NULL);
    tw_signed_token token;
    assert_ok(tw_token_parse(text, &token, NULL));
    free(text);
    assert_true(tw_token_is_signed_by(&token, pair.public_key));
    assert_int_equal(tw_load_uint(token.player, 8), 42);
    assert_int_equal(tw_load_uint(token.expires_unix_seconds, 8), 1700000000);
    assert_int_equal(token.spectator, 1);

    for (size_t at = 0; at < sizeof token; at++) {
        tw_signed_token altered = token;
        ((uint8_t *)&altered)[at] ^= 1;
        assert_false(tw_token_is_signed_by(&altered, pair.public_key));
    }
}

TEST(stored_bans_and_used_tokens_still_read) {
    tw_ban_list bans = {0};
    tw_buffer tokens = {0};
    tw_store *store;
    const tw_admission admission = {.save_file = SOURCE_DIR "/tests/formats/admission-1"};
    assert_ok(tw_store_open(&admission, (tw_logger){0}, &bans, &tokens, &store, NULL));
    tw_store_close(store);

    assert_int_equal(bans.count, 3);
    assert_true(bans.bans[0].player == 42 && bans.bans[1].player == 7);
    assert_string_equal(bans.bans[1].address, "a b");
    assert_true(tw_ban_list_matches(&bans, 0, "198.51.100.255", 253373399999));
    assert_false(tw_ban_list_matches(&bans, 0, "198.51.100.255", 253373400000));

    const tw_used_token *token = (const tw_used_token *)tokens.data;
    assert_int_equal(tokens.size, sizeof *token);
    assert_memory_equal(token->id, "0123456789abcdef", sizeof token->id);
    assert_int_equal(tw_load_uint(token->expires_unix_seconds, 8), 1700000000);
    tw_ban_list_free(&bans);
    tw_buffer_free(&tokens);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_handshake_is_noise_nx_to_the_byte),
        cmocka_unit_test(a_response_with_any_byte_changed_is_refused),
        cmocka_unit_test(a_server_cannot_claim_a_key_that_it_does_not_hold),
        cmocka_unit_test(a_datagram_with_any_bit_changed_or_sent_back_does_not_open),
        cmocka_unit_test(a_reliable_packet_opens_only_in_its_turn),
        cmocka_unit_test(the_replay_window_agrees_with_a_plain_set),
        cmocka_unit_test(a_stored_key_and_token_still_read),
        cmocka_unit_test(stored_bans_and_used_tokens_still_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
