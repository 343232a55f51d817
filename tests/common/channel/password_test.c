/* Passwords: CPace against the vectors of draft-irtf-cfrg-cpace-21 (ristretto255 with SHA-512), and
 * what an impostor or a relay gets from a real client and a real server. */
#include "fixture.h"

#include "endpoint.h"
#include "login.h"

static tw_cursor text(const char *string) {
    return (tw_cursor){.data = (const uint8_t *)string, .size = strlen(string)};
}

static void from_hex(const char *hex, uint8_t *out) {
    assert_int_equal(sodium_hex2bin(out, strlen(hex) / 2, hex, strlen(hex), NULL, NULL, NULL), 0);
}

static void assert_hex(const uint8_t *bytes, size_t size, const char *expected) {
    char hex[256];
    assert_string_equal(sodium_bin2hex(hex, sizeof hex, bytes, size), expected);
}

TEST(cpace_gives_the_drafts_vectors_and_refuses_its_invalid_shares) {
    uint8_t sid_bytes[16], key[TW_CPACE_KEY_BYTES], tag[TW_CPACE_TAG_BYTES];
    from_hex("7e4b4791d6a8ef019b936c79fb7f2c57", sid_bytes);
    tw_cursor sid = {.data = sid_bytes, .size = sizeof sid_bytes};
    tw_cursor channel_id = text("\013A_initiator\013B_responder");

    tw_cpace a, b;
    from_hex("da3d23700a9e5699258aef94dc060dfda5ebb61f02a5ea77fad53f4ff0976d08", a.scalar);
    from_hex("d2316b454718c35362d83d69df6320f38578ed5984651435e2949762d900b80d", b.scalar);
    tw_cpace_start(&a, text("Password"), channel_id, sid);
    tw_cpace_start(&b, text("Password"), channel_id, sid);
    assert_hex(a.share, 32, "d6bac480f2c386c394efc7c47adb9925dcd2630b64f240c50f8d0eec482b9157");
    assert_hex(b.share, 32, "3ea7e0b19560d7c0b0f5734f63b955286dfa8232b5ebe63324e2d9e7433f7258");

    tw_cpace_message from_a = {a.share, text("ADa")}, from_b = {b.share, text("ADb")};
    for (int end = 0; end < 2; end++) {
        assert_true(tw_cpace_finish(end ? &b : &a, sid, from_a, from_b, key));
        assert_hex(key, sizeof key,
                   "b69effbf61b51d56401c0f65601abe428de8206feaaf0e32198896dcae7b35cd"
                   "2b38950a39dfd5d4a79164614c2984f7daa460b588c1e80c3fa2068af7900447");
    }
    /* The draft has no vector for a tag. This one is from Python's hmac and hashlib. */
    tw_cpace_tag(key, sid, from_a, tag);
    assert_hex(tag, sizeof tag, "30478d28d83ae3b214295e91f4a3eb62999a8ed94575075db4a7d3bc3e4d26f1");

    uint8_t invalid[TW_CPACE_SHARE_BYTES] = {0};
    from_b.share = invalid;
    assert_false(tw_cpace_finish(&a, sid, from_a, from_b, key));
    from_hex("2b3c6b8c4f3800e7aef6864025b4ed79bd599117e427c41bd47d93d654b4a51c", invalid);
    assert_false(tw_cpace_finish(&a, sid, from_a, from_b, key));
}

static bool run_succeeds(const char *client_text, tw_password_kind client_kind,
                         uint8_t client_session) {
    tw_password at_server, at_client;
    tw_password_set(&at_server, "sesame");
    tw_password_set(&at_client, client_text);
    tw_session_keys server = {.hash = {1}}, client = {.hash = {client_session}};

    tw_cpace offer;
    tw_password_proof proof;
    uint8_t expected[TW_CPACE_TAG_BYTES], sent[TW_CPACE_TAG_BYTES];
    tw_password_offer(&at_server, TW_PLAYER_PASSWORD, &server, &offer);
    assert_true(tw_password_prove(&at_client, client_kind, &client, offer.share, &proof, expected));
    bool verified = tw_password_verify(&offer, &server, &proof, sent);
    assert_int_equal(memcmp(sent, expected, sizeof sent) == 0, verified);
    assert_memory_not_equal(expected, proof.tag, sizeof expected);
    return verified;
}

/* A relay has one handshake with each end, and so two hashes. */
TEST(a_proof_holds_only_for_its_password_its_role_and_its_handshake) {
    assert_true(run_succeeds("sesame", TW_PLAYER_PASSWORD, 1));
    assert_false(run_succeeds("barley", TW_PLAYER_PASSWORD, 1));
    assert_false(run_succeeds("sesame", TW_SPECTATOR_PASSWORD, 1));
    assert_false(run_succeeds("sesame", TW_PLAYER_PASSWORD, 2));
}

static void send_raw(tw_connection *from, const void *data, size_t size) {
    assert_int_equal(tw_send_queue_add(&from->send_queue, data, size, SIZE_MAX), TW_REASON_NONE);
}

/* A listener whose one connection the test answers for: it checks nothing by itself. */
static tw_connection *await_message(fixture *self) {
    tw_endpoint *listener = self->listener;
    for (int step = 0; step < 20; step++) {
        tw_connection *connection = listener->connection_count ? listener->connections[0] : NULL;
        if (connection && connection->stage == TW_STAGE_AUTHENTICATING) return connection;
        if (connection && connection->stage == TW_STAGE_LOGGING_IN)
            listener->limits.handshakes_per_tick = 0;
        fixture_run(self, FIXTURE_STEP_MS);
    }
    fail_msg("the client sent nothing");
    return NULL;
}

TEST(an_impostor_gets_one_guess_and_no_hello_whatever_it_answers) {
    enum { ADMITS, GUESSES, REFLECTS, HAS_NO_PASSWORD, TRICKS };
    for (int trick = 0; trick < TRICKS; trick++) {
        tw_admission guesses = {
            .password = "a", .spectator_password = "b", .allow_spectators = true};
        if (trick == HAS_NO_PASSWORD) guesses = (tw_admission){0};
        fixture *self = fixture_start((tw_listen_desc){.admission = guesses}, (tw_network_desc){0});
        fixture_client *client =
            fixture_connect(self, NULL, (tw_connect_desc){.credentials.password = "sesame"});

        tw_connection *impostor = await_message(self);
        tw_login got;
        assert_true(tw_login_read(impostor->login.data, impostor->login.size, &got));
        assert_true(got.is_proof && got.hello_size == 0);
        assert_null(got.proofs[TW_SPECTATOR_PASSWORD]);

        uint8_t answer[TW_CPACE_TAG_BYTES] = {0};
        const tw_password_proof *proof = got.proofs[TW_PLAYER_PASSWORD];
        if (trick == REFLECTS) memcpy(answer, proof->tag, sizeof answer);
        if (trick == GUESSES) {
            assert_false(tw_password_verify(&impostor->password_runs.runs[TW_PLAYER_PASSWORD],
                                            &impostor->session, proof, answer));
        }
        send_raw(impostor, answer, trick == ADMITS ? 0 : sizeof answer);
        send_raw(impostor, NULL, 0);
        fixture_run(self, 200);

        assert_false(client->self.was_admitted);
        assert_ended(client->self, TW_REASON_PASSWORD);
        assert_contains(client->self.ending.message, "impostor");
        /* A login would have ended it for coming out of turn. */
        assert_int_equal(tw_endpoint_get_stats(self->listener).endings[TW_REASON_PASSWORD], 1);
        fixture_stop(self);
    }
}

TEST(an_open_server_admits_a_client_with_a_password_only_if_it_is_pinned) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    tw_credentials credentials = {.password = "sesame"};
    fixture_client *unpinned = fixture_join(self, NULL, credentials);
    assert_ended(unpinned->self, TW_REASON_PASSWORD);
    assert_contains(unpinned->self.ending.message, "has no password");

    credentials.server_key = tw_endpoint_server_key(self->listener);
    fixture_client *pinned = fixture_join(self, NULL, credentials);
    assert_admitted(pinned);
    fixture_stop(self);
}

/* Runs until the server has accepted the client's proof, and stops before the client hears so. */
static tw_connection *await_proved(fixture *self, fixture_client *client) {
    for (int step = 0; step < 20; step++) {
        self->listener_stalled = false;
        client->stalled = true;
        fixture_run(self, FIXTURE_STEP_MS);
        tw_endpoint *listener = self->listener;
        uint32_t count = listener->connection_count;
        client->stalled = false;
        if (count && listener->connections[count - 1]->password_runs.proved &&
            tw_connection_is_pending(listener->connections[count - 1]))
            return client->endpoint->connections[0];
        self->listener_stalled = true;
        fixture_run(self, FIXTURE_STEP_MS);
    }
    fail_msg("the proof was not accepted");
    return NULL;
}

TEST(a_password_proved_for_one_role_does_not_admit_to_the_other) {
    for (int spectator = 0; spectator < 2; spectator++) {
        tw_admission admission = {.password = "play", .spectator_password = "watch"};
        fixture *self =
            fixture_start((tw_listen_desc){.admission = admission}, (tw_network_desc){0});
        tw_credentials honest = {.password = spectator ? "watch" : "play", .spectator = spectator};
        fixture_client *client =
            fixture_connect(self, NULL, (tw_connect_desc){.credentials = honest});

        await_proved(self, client)->info.spectator = !spectator;
        fixture_await_login(self, client);
        assert_ended(client->self, TW_REASON_PROTOCOL);
        assert_false(client->at_server.was_admitted);
        fixture_stop(self);
    }
}

TEST(a_changed_password_holds_at_once_and_leaves_connections_alone) {
    fixture *self = fixture_start((tw_listen_desc){0}, (tw_network_desc){0});
    fixture_client *early = fixture_join(self, NULL, (tw_credentials){0});
    assert_ok(tw_endpoint_set_passwords(self->listener, "old", NULL, NULL));
    assert_ended(fixture_join(self, NULL, (tw_credentials){0})->self, TW_REASON_PASSWORD);

    for (int changes = 0; changes < 2; changes++) {
        fixture_client *halfway =
            fixture_connect(self, NULL, (tw_connect_desc){.credentials.password = "old"});
        await_proved(self, halfway);
        assert_ok(tw_endpoint_set_passwords(self->listener, changes ? "new" : "old", NULL, NULL));
        fixture_await_login(self, halfway);
        assert_ended(halfway->self, changes ? TW_REASON_PASSWORD : TW_REASON_NONE);
    }

    assert_int_equal(tw_endpoint_set_passwords(self->listener, " ", NULL, NULL), TW_ERR_ARGUMENT);
    assert_ended(fixture_join(self, NULL, (tw_credentials){.password = "old"})->self,
                 TW_REASON_PASSWORD);
    assert_true(fixture_join(self, NULL, (tw_credentials){.password = "new"})->self.was_admitted);
    assert_ok(tw_endpoint_set_passwords(self->listener, NULL, NULL, NULL));
    assert_true(fixture_join(self, NULL, (tw_credentials){0})->self.was_admitted);
    assert_admitted(early);
    fixture_stop(self);
}

int main(void) {
    if (sodium_init() < 0) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpace_gives_the_drafts_vectors_and_refuses_its_invalid_shares),
        cmocka_unit_test(a_proof_holds_only_for_its_password_its_role_and_its_handshake),
        cmocka_unit_test(an_impostor_gets_one_guess_and_no_hello_whatever_it_answers),
        cmocka_unit_test(an_open_server_admits_a_client_with_a_password_only_if_it_is_pinned),
        cmocka_unit_test(a_password_proved_for_one_role_does_not_admit_to_the_other),
        cmocka_unit_test(a_changed_password_holds_at_once_and_leaves_connections_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
