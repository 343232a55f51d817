/* The handshake, the seals and the stored formats. The expected bytes were made from
 * docs/security.md with other implementations: dissononce 0.34 for Noise, and OpenSSL for the rest.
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
    uint8_t offered, arrived, server_has; /* ciphers */
} exchange;

enum { GCM = 1 << TW_CIPHER_AES_256_GCM };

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
    tw_noise_init init = {.ciphers = self->arrived};
    memcpy(init.ephemeral, self->client_ephemeral.public_key, TW_KEY_BYTES);
    assert_true(tw_handshake_respond(&self->identity, &self->server_ephemeral, &init,
                                     self->server_has, &self->response, &self->server));
    return tw_handshake_finish(&self->client_ephemeral, self->offered, &self->response, key,
                               &self->client);
}

static exchange run_handshake(void) {
    tw_signing_pair pair = stored_key();
    exchange made = {.client_ephemeral = fixed_pair(1), .server_ephemeral = fixed_pair(2)};
    made.offered = made.arrived = made.server_has = GCM;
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
    return tw_open_datagram(&at->rx, packet.bytes, sizeof packet.bytes, payload, &tag,
                            &(uint64_t){0});
}

TEST(the_handshake_is_noise_nx_to_the_byte) {
    exchange done = run_handshake();
    assert_hex(&done.response, sizeof done.response,
               "ce8d3ad1ccb633ec7b70c17814a5c76ecd029685050d344745ba05870e587d592b"
               "6d7f440c63fc4af7a8db9789c776d577b18e615701bbaea1b1507ab436e73d3bcf"
               "f5c50db1222cf648b1e07015309a90e16180f1e82f5d808ab5255e0cd73573e895"
               "891de1d247dc3eb3a3a13936ecac42f2e6cbf83034f34baaa216ad09c90b");
    assert_hex(done.client.hash, sizeof done.client.hash,
               "a1328cc26fc116716b1790dd0c565988da1168b5bf00a689f3a60674b5cd8999");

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
        assert_false(
            tw_handshake_finish(&done.client_ephemeral, GCM, &response, key, &done.client));
    }
}

TEST(a_server_cannot_claim_a_key_that_it_does_not_hold) {
    exchange impostor = run_handshake();
    impostor.identity.exchange = fixed_pair(9);
    assert_false(respond_and_finish(&impostor));
}

TEST(aes_is_chosen_only_if_both_ends_have_it_and_no_relay_can_change_that) {
    exchange tried = run_handshake();
    for (uint8_t choices = 0; choices < 8; choices++) {
        tried.offered = choices & 1 ? GCM : 0;
        tried.arrived = choices & 2 ? GCM : 0;
        tried.server_has = choices & 4 ? GCM : 0;
        bool finished = respond_and_finish(&tried);
        assert_int_equal(finished, tried.offered == tried.arrived);
        assert_int_equal(tried.server.cipher == TW_CIPHER_AES_256_GCM, choices >= 6);
        assert_true(!finished || tried.client.cipher == tried.server.cipher);
    }
}

/* A machine without AES instructions never uses the cipher, so there it goes untested. */
static int cipher_count(void) {
    return tw_optional_ciphers() & GCM ? 2 : 1;
}

static exchange keys_for(int cipher) {
    static tw_gcm_key room[4];
    exchange done = run_handshake();
    if (cipher == TW_CIPHER_AES_256_GCM) {
        tw_use_gcm(&done.client.tx, &done.client.rx, room);
        tw_use_gcm(&done.server.tx, &done.server.rx, room + 2);
    }
    return done;
}

TEST(datagrams_are_as_documented_on_both_sides_of_a_change_of_key) {
    static const char *const expected[2][2] = {{"ffff5f0fa8e6cd4fa8ed8c4a631c7cf5869f92640f613f",
                                                "00004050a9356295d5284aee8284b9644796881830f443"},
                                               {"ffff5feb73e6898ba685b1659de41a34c34b29a3c747cb",
                                                "00004002fda318c39cb12b8433db8ef54db72b9f05dd90"}};
    for (int cipher = 0; cipher < cipher_count(); cipher++) {
        exchange done = keys_for(cipher);
        for (uint64_t phase = 0; phase < 2; phase++) {
            sealed packet = seal_number(&done.client, TW_GCM_PHASE_DATAGRAMS - 1 + phase);
            assert_hex(packet.bytes, sizeof packet.bytes, expected[cipher][phase]);
        }
    }
}

TEST(late_and_forged_datagrams_do_not_disturb_a_change_of_key) {
    enum { EDGE = TW_GCM_PHASE_DATAGRAMS };
    exchange done = keys_for(cipher_count() - 1);
    for (uint64_t counter = 0; counter < EDGE; counter += EDGE / 8)
        assert_true(opens(&done.server, seal_number(&done.client, counter)));
    sealed forged = seal_number(&done.client, EDGE);
    forged.bytes[TW_SEAL_HEAD] ^= 1;
    assert_false(opens(&done.server, forged));
    assert_int_equal(done.server.rx.gcm_phase, 0);

    const uint64_t order[] = {EDGE - 3, EDGE + 1, EDGE - 1, EDGE, EDGE - 2, EDGE + 2};
    for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
        assert_true(opens(&done.server, seal_number(&done.client, order[i])));
        assert_false(opens(&done.server, seal_number(&done.client, order[i])));
        assert_int_equal(done.server.rx.gcm_phase, i > 0 && done.server.rx.gcm);
    }
}

static void check_tampering(exchange done) {
    sealed packet = seal_number(&done.client, 5);
    for (size_t bit = 0; bit < 8 * sizeof packet.bytes; bit++) {
        sealed altered = packet;
        altered.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_false(opens(&done.server, altered));
    }
    assert_false(opens(&done.client, packet));
    assert_true(opens(&done.server, packet));
}

TEST(a_datagram_with_any_bit_changed_or_sent_back_does_not_open) {
    for (int cipher = 0; cipher < cipher_count(); cipher++) check_tampering(keys_for(cipher));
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
    if (sodium_init() < 0) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_handshake_is_noise_nx_to_the_byte),
        cmocka_unit_test(a_response_with_any_byte_changed_is_refused),
        cmocka_unit_test(a_server_cannot_claim_a_key_that_it_does_not_hold),
        cmocka_unit_test(aes_is_chosen_only_if_both_ends_have_it_and_no_relay_can_change_that),
        cmocka_unit_test(datagrams_are_as_documented_on_both_sides_of_a_change_of_key),
        cmocka_unit_test(late_and_forged_datagrams_do_not_disturb_a_change_of_key),
        cmocka_unit_test(a_datagram_with_any_bit_changed_or_sent_back_does_not_open),
        cmocka_unit_test(a_reliable_packet_opens_only_in_its_turn),
        cmocka_unit_test(the_replay_window_agrees_with_a_plain_set),
        cmocka_unit_test(a_stored_key_and_token_still_read),
        cmocka_unit_test(stored_bans_and_used_tokens_still_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
