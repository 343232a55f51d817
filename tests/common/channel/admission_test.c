/* Who is let in: keys, passwords, tokens, spectators and bans. */
#include "fixture.h"

#include "base/os.h"

#include <tickwire/token.h>

#include <sys/stat.h>

static fixture *start(tw_admission admission) {
    return fixture_start((tw_listen_desc){.admission = admission}, (tw_network_desc){0});
}

static tw_key_pair new_pair(void) {
    tw_key_pair pair;
    assert_ok(tw_key_pair_generate(&pair, NULL));
    return pair;
}

static void expect(fixture *self, tw_credentials credentials, tw_reason reason, const char *words) {
    fixture_client *client = fixture_join(self, NULL, credentials);
    assert_ended(client->self, reason);
    assert_contains(client->self.ending.message, words);
    assert_int_equal(client->at_server.was_admitted, reason == TW_REASON_NONE);
}

typedef struct token_text {
    char text[TW_TOKEN_TEXT_SIZE];
} token_text;

static token_text sign(const fixture *self, const tw_key_pair *issuer, tw_token_desc desc) {
    token_text token;
    desc.issuer_secret_key = issuer->secret_key;
    if (!desc.server_key) desc.server_key = tw_endpoint_server_key(self->listener);
    if (!desc.player) desc.player = 7;
    assert_ok(tw_token_sign(&desc, token.text, NULL));
    return token;
}

static void expect_token(fixture *self, token_text token, tw_reason reason, const char *words) {
    expect(self, (tw_credentials){.token = token.text}, reason, words);
}

TEST(the_caller_can_refuse_with_its_own_words) {
    fixture *self = start((tw_admission){0});
    self->refuse_with = TW_REASON_REFUSED;
    expect(self, (tw_credentials){0}, TW_REASON_REFUSED, "not\\x09today");
    assert_int_equal(tw_endpoint_get_stats(self->listener).endings[TW_REASON_REFUSED], 1);
    assert_int_equal(tw_endpoint_get_stats(self->listener).pending, 0);
    fixture_stop(self);
}

TEST(a_key_file_is_made_private_and_keeps_the_key_that_clients_pin) {
    const char *path = temp_path("server.key");
    fixture_stop(start((tw_admission){.key_file = path}));
    assert_true(tw_file_is_private(path));

    tw_key_pair pair, other = new_pair();
    assert_ok(tw_key_pair_load(path, &pair, NULL));
    fixture *self = start((tw_admission){.key_file = path});
    expect(self, (tw_credentials){.server_key = pair.public_key}, TW_REASON_NONE, "");
    assert_string_equal(tw_endpoint_server_key(self->clients[0].endpoint), pair.public_key);
    expect(self, (tw_credentials){.server_key = other.public_key}, TW_REASON_SERVER_KEY,
           pair.public_key);
    fixture_stop(self);

    tw_error err;
    assert_int_equal(tw_key_pair_save(&other, path, NULL), TW_ERR_EXISTS);
    char *text = read_file(path, NULL);
    path = temp_text("public.key", text);
    free(text);
    chmod(path, 0644); /* whatever the umask */
    assert_int_equal(tw_key_pair_load(path, &pair, &err), TW_ERR_IO);
    assert_contains(err.message, "chmod 600");
}

TEST(a_key_reads_the_same_as_an_editor_saves_it) {
    tw_key_pair pair = new_pair(), read;
    char text[128];
    snprintf(text, sizeof text, "\xEF\xBB\xBF  %s \r\n\r\n", pair.secret_key);
    assert_ok(tw_key_pair_parse(text, &read, NULL));
    assert_string_equal(read.public_key, pair.public_key);

    snprintf(text, sizeof text, "%s and more", pair.secret_key);
    assert_int_equal(tw_key_pair_parse(text, &read, NULL), TW_ERR_FORMAT);
    snprintf(text, sizeof text, "%.47s", pair.secret_key);
    assert_int_equal(tw_key_pair_parse(text, &read, NULL), TW_ERR_FORMAT);
}

TEST(a_malformed_key_or_token_fails_at_the_start_and_is_not_quoted) {
    tw_key_pair pair = new_pair();
    tw_endpoint *endpoint;
    tw_error err;

    tw_listen_desc listen = {.admission.token_issuer = pair.secret_key};
    assert_int_equal(tw_endpoint_listen(&listen, &endpoint, &err), TW_ERR_FORMAT);
    assert_contains(err.message, "is a secret key");
    assert_lacks(err.message, pair.secret_key);
    listen.admission = (tw_admission){.key_file = "a", .secret_key = pair.secret_key};
    assert_int_equal(tw_endpoint_listen(&listen, &endpoint, &err), TW_ERR_ARGUMENT);

    const tw_admission blank[] = {
        {.password = ""},     {.password = " \n"}, {.spectator_password = ""},
        {.token_issuer = ""}, {.key_file = " "},   {.secret_key = ""},
    };
    for (size_t i = 0; i < sizeof blank / sizeof *blank; i++) {
        listen.admission = blank[i];
        assert_int_equal(tw_endpoint_listen(&listen, &endpoint, &err), TW_ERR_ARGUMENT);
        assert_contains(err.message, "is empty");
    }

    tw_connect_desc dial = {.credentials.server_key = ""};
    assert_int_equal(tw_endpoint_connect(&dial, &endpoint, &err), TW_ERR_FORMAT);
    dial.credentials = (tw_credentials){.token = "twtok1-short"};
    assert_int_equal(tw_endpoint_connect(&dial, &endpoint, &err), TW_ERR_FORMAT);
    assert_lacks(err.message, "short");
    dial = (tw_connect_desc){.hello_size = TW_MAX_HELLO_BYTES + 1};
    assert_int_equal(tw_endpoint_connect(&dial, &endpoint, &err), TW_ERR_LIMIT);
}

TEST(only_the_right_password_gets_in_and_none_is_logged) {
    fixture *self = start((tw_admission){.password = "hunter2"});
    expect(self, (tw_credentials){0}, TW_REASON_PASSWORD, "needs a password");
    expect(self, (tw_credentials){.password = "hunter3"}, TW_REASON_PASSWORD, "wrong password");
    expect(self, (tw_credentials){.password = "hunter2"}, TW_REASON_NONE, "");
    assert_contains(self->log.text, "refused local: wrong password");
    assert_lacks(self->log.text, "hunter");
    fixture_stop(self);
}

TEST(wrong_passwords_slow_their_own_address_even_when_tried_all_at_once) {
    fixture *self = start((tw_admission){.password = "right"});
    for (int i = 0; i < 15; i++) {
        fixture_connect(self, "guesser", (tw_connect_desc){.credentials.password = "wrong"});
    }
    fixture_client *last =
        fixture_connect(self, "guesser", (tw_connect_desc){.credentials.password = "right"});
    fixture_client *other =
        fixture_connect(self, NULL, (tw_connect_desc){.credentials.password = "right"});

    fixture_run(self, 1000);
    assert_int_equal(tw_endpoint_get_stats(self->listener).endings[TW_REASON_PASSWORD], 3);
    /* Two addresses share a bucket once in 4,096 runs. */
    if (!other->self.was_admitted)
        other = fixture_join(self, "b", (tw_credentials){.password = "right"});
    assert_admitted(other);

    fixture_run(self, 10000);
    assert_int_equal(tw_endpoint_get_stats(self->listener).endings[TW_REASON_PASSWORD], 7);
    assert_ended(last->self, TW_REASON_BUSY);
    assert_contains(last->self.ending.message, "too many wrong passwords");
    assert_true(
        fixture_join(self, "guesser", (tw_credentials){.password = "right"})->self.was_admitted);
    fixture_stop(self);
}

TEST(a_token_admits_its_player_once) {
    tw_key_pair issuer = new_pair();
    fixture *self = start((tw_admission){.token_issuer = issuer.public_key});
    token_text token = sign(self, &issuer, (tw_token_desc){.player = UINT64_MAX - 1});

    expect_token(self, token, TW_REASON_NONE, "");
    assert_int_equal(self->clients[0].at_server.info.player, UINT64_MAX - 1);
    expect_token(self, sign(self, &issuer, (tw_token_desc){0}), TW_REASON_NONE, "");
    expect_token(self, token, TW_REASON_TOKEN_USED, "already");
    expect(self, (tw_credentials){.password = "any"}, TW_REASON_TOKEN_INVALID, "needs a token");
    assert_lacks(self->log.text, "twtok1");
    fixture_stop(self);
}

TEST(a_token_that_is_old_forged_or_meant_otherwise_is_refused) {
    tw_key_pair issuer = new_pair(), stranger = new_pair();
    fixture *self = start((tw_admission){.token_issuer = issuer.public_key});
    uint64_t now = tw_wall_clock_ms() / 1000;

    expect_token(self, sign(self, &issuer, (tw_token_desc){.start_unix_seconds = now - 62}),
                 TW_REASON_TOKEN_EXPIRED, "expired");
    expect_token(self, sign(self, &issuer, (tw_token_desc){.lifetime_seconds = 86400}),
                 TW_REASON_TOKEN_INVALID, "lasts longer");
    expect_token(self, sign(self, &stranger, (tw_token_desc){0}), TW_REASON_TOKEN_INVALID,
                 "not signed");
    expect_token(self, sign(self, &issuer, (tw_token_desc){.spectator = true}),
                 TW_REASON_TOKEN_INVALID, "for a spectator");

    token_text altered = sign(self, &issuer, (tw_token_desc){0});
    altered.text[30] = altered.text[30] == 'A' ? 'B' : 'A'; /* in the player */
    expect_token(self, altered, TW_REASON_TOKEN_INVALID, "not signed");

    /* The client keeps it to itself, and the server would not take it. */
    token_text elsewhere = sign(self, &issuer, (tw_token_desc){.server_key = stranger.public_key});
    expect_token(self, elsewhere, TW_REASON_SERVER_KEY, "expects");
    tw_credentials insisting = {.token = elsewhere.text,
                                .server_key = tw_endpoint_server_key(self->listener)};
    expect(self, insisting, TW_REASON_TOKEN_INVALID, "another server");
    fixture_stop(self);
}

TEST(spectators_get_in_only_where_the_server_says_so) {
    const tw_credentials watcher = {.spectator = true};
    fixture *self = start((tw_admission){0});
    expect(self, watcher, TW_REASON_NO_SPECTATORS, "no spectators");
    fixture_stop(self);

    self = start((tw_admission){.allow_spectators = true, .password = "play"});
    expect(self, (tw_credentials){.spectator = true, .password = "play"}, TW_REASON_NONE, "");
    assert_true(self->clients[0].at_server.info.spectator);
    expect(self, watcher, TW_REASON_PASSWORD, "");
    fixture_stop(self);

    self = start((tw_admission){.password = "play", .spectator_password = "watch"});
    expect(self, (tw_credentials){.spectator = true, .password = "watch"}, TW_REASON_NONE, "");
    expect(self, (tw_credentials){.spectator = true, .password = "play"}, TW_REASON_PASSWORD, "");
    expect(self, (tw_credentials){.password = "watch"}, TW_REASON_PASSWORD, "");
    fixture_stop(self);

    tw_key_pair issuer = new_pair();
    self = start((tw_admission){.token_issuer = issuer.public_key});
    token_text token = sign(self, &issuer, (tw_token_desc){0});
    expect(self, (tw_credentials){.spectator = true, .token = token.text}, TW_REASON_NO_SPECTATORS,
           "");
    token = sign(self, &issuer, (tw_token_desc){.spectator = true});
    expect(self, (tw_credentials){.spectator = true, .token = token.text}, TW_REASON_NONE, "");
    fixture_stop(self);
}

TEST(a_ban_ends_connections_and_refuses_new_ones_until_it_is_lifted) {
    tw_key_pair issuer = new_pair();
    fixture *self = start((tw_admission){.token_issuer = issuer.public_key, .password = "p"});
    const tw_credentials password = {.password = "p"};
    fixture_client *by_address = fixture_join(self, "10.0.0.1", password);
    fixture_client *bystander = fixture_join(self, "10.0.0.11", password);
    expect_token(self, sign(self, &issuer, (tw_token_desc){0}), TW_REASON_NONE, "");

    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.address = "10.0.0.1"}, NULL));
    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.player = 7}, NULL));
    assert_ok(tw_endpoint_ban(self->listener, &(tw_ban_desc){.player = 7}, NULL));
    assert_int_equal(tw_endpoint_ban(self->listener, &(tw_ban_desc){0}, NULL), TW_ERR_ARGUMENT);
    fixture_run(self, 100);
    assert_ended(by_address->self, TW_REASON_BANNED);
    assert_ended(self->clients[2].self, TW_REASON_BANNED);
    assert_admitted(bystander);
    assert_ended(fixture_join(self, "10.0.0.1", password)->self, TW_REASON_BANNED);
    expect_token(self, sign(self, &issuer, (tw_token_desc){0}), TW_REASON_BANNED, "banned");
    assert_true(tw_endpoint_is_banned(self->listener, 7, ""));

    tw_endpoint_unban(self->listener, 0, "10.0.0.1");
    tw_endpoint_unban(self->listener, 7, "");
    expect_token(self, sign(self, &issuer, (tw_token_desc){0}), TW_REASON_NONE, "");
    assert_ended(fixture_join(self, "10.0.0.1", password)->self, TW_REASON_NONE);
    fixture_stop(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_caller_can_refuse_with_its_own_words),
        cmocka_unit_test(a_key_file_is_made_private_and_keeps_the_key_that_clients_pin),
        cmocka_unit_test(a_key_reads_the_same_as_an_editor_saves_it),
        cmocka_unit_test(a_malformed_key_or_token_fails_at_the_start_and_is_not_quoted),
        cmocka_unit_test(only_the_right_password_gets_in_and_none_is_logged),
        cmocka_unit_test(wrong_passwords_slow_their_own_address_even_when_tried_all_at_once),
        cmocka_unit_test(a_token_admits_its_player_once),
        cmocka_unit_test(a_token_that_is_old_forged_or_meant_otherwise_is_refused),
        cmocka_unit_test(spectators_get_in_only_where_the_server_says_so),
        cmocka_unit_test(a_ban_ends_connections_and_refuses_new_ones_until_it_is_lifted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
