/* tickwire-token, run as an operator would. */
#include "fixture.h"

static char *first_line(char *text) {
    text[strcspn(text, "\n")] = '\0';
    return text;
}

TEST(its_keys_and_tokens_admit_a_player) {
    const char *issuer_path = temp_path("issuer.key"), *server_path = temp_path("server.key");
    child issuer, again, token;
    assert_int_equal(run_command(&issuer, "tickwire-token keygen %s", issuer_path), 0);
    assert_int_equal(run_command(&again, "tickwire-token public %s", issuer_path), 0);
    assert_string_equal(again.out, issuer.out);
    assert_int_equal(run_command(&token,
                                 "tickwire-token sign %s --player 18446744073709551615 "
                                 "--server-key $(tickwire-token keygen %s)",
                                 issuer_path, server_path),
                     0);

    tw_admission admission = {.key_file = server_path, .token_issuer = first_line(issuer.out)};
    fixture *self = fixture_start((tw_listen_desc){.admission = admission}, (tw_network_desc){0});
    fixture_client *client = fixture_join(self, NULL, (tw_credentials){.token = token.out});
    assert_admitted(client);
    assert_int_equal(client->at_server.info.player, UINT64_MAX);
    fixture_stop(self);
}

static void expect(int status, const char *words, const char *arguments) {
    child run;
    assert_int_equal(run_command(&run, "cd %s && tickwire-token %s", temp_path(""), arguments),
                     status);
    assert_contains(status ? run.err : run.out, words);
    if (status) assert_string_equal(run.out, "");
}

TEST(it_says_what_is_wrong_and_replaces_no_key) {
    expect(0, "twpub1-", "keygen kept.key");
    expect(1, "kept.key", "keygen kept.key");
    expect(1, "not the key itself", "public $(cat kept.key)");
    expect(1, "not the key itself", "keygen $(cat kept.key)");
    expect(1, "missing.key", "public missing.key");
    expect(1, "not a public key", "sign kept.key --player 1 --server-key nonsense");
    expect(2, "--player", "sign kept.key");
    expect(2, "unknown command 'mint'", "mint");
    expect(0, "Example", "--help");
    expect(0, "--seconds", "sign --help");
    expect(0, "tickwire-token", "--version");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_keys_and_tokens_admit_a_player),
        cmocka_unit_test(it_says_what_is_wrong_and_replaces_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
