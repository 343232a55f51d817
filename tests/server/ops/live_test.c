/* What changes while a server runs: settings, pauses, mutes and bans. */
#include "harness.h"

#include <signal.h>
#include <tickwire/platform.h>

static void type_and_await(child *server, const char *typed, const char *text) {
    child_type(server, typed);
    child_await(server, text);
}

static tw_reason try_joining(int port) {
    remote_client *client = remote_join(port, "trier");
    tw_reason reason = remote_reason(client);
    remote_leave(client);
    return reason;
}

TEST(a_live_setting_takes_effect) {
    child server = child_start(DOTS "--max-clients 1 --timeout 120000");
    int port = child_port(&server);
    remote_client *ann = remote_join(port, "Ann");
    assert_int_equal(try_joining(port), TW_REASON_FULL);
    type_and_await(&server, "set Max_Clients = 100\n", "set max-clients to 100");
    assert_int_equal(try_joining(port), TW_REASON_NONE);

    type_and_await(&server, "set password \"a ; b\"\nget password\n",
                   "console; the secret is left out");
    assert_int_equal(try_joining(port), TW_REASON_PASSWORD);
    type_and_await(&server, "unset password\n", "set password to its default");
    assert_int_equal(try_joining(port), TW_REASON_NONE);

    type_and_await(&server, "set motd \"it's ; here\"\nget motd\n", "motd = \"it's ; here\"");
    remote_await(ann, "it's ; here\n");
    type_and_await(&server, "set bandwidth 9000\nbudget 1\n", "budget 9000");

    type_and_await(&server, "set max-message 1\n", "set max-message to 1");
    remote_say(ann, "more than a byte");
    remote_await(ann, NULL);
    assert_int_equal(remote_reason(ann), TW_REASON_TOO_LARGE);
    remote_leave(ann);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
    assert_lacks(server.err, "a ; b");
    assert_lacks(server.out, "a ; b");
}

TEST(what_cannot_be_done_is_refused_by_name_and_changes_nothing) {
    const char *const cases[][2] = {
        {"set tick-rate 30", "tick-rate cannot change while running"},
        {"set dots 5", "dots cannot change while running"},
        {"set pasword hunter2", "did you mean 'password'?"},
        {"password hunter2", "unknown command"},
        {"set password \"\"", "password is empty"},
        {"set max-clients 0", "max-clients: expected a whole number from 1"},
        {"set max-clients 129", "above 128 only with a restart"},
        {"set save-seconds 5", "needs --save"},
        {"set motd rude", "set: no rudeness"},
        {"set motd", "expected a setting and a value"},
        {"unset a b", "expected one setting"},
        {"get help", "unknown setting 'help'"},
        {"get port dots", "unexpected argument 'dots'"},
        {"reload", "there is no --config"},
        {"resume", "not paused"},
        {"quit later", "quit: unexpected argument 'later'"},
        {"status 1", "status: unexpected argument"},
        {"restart 1", "restart: unexpected argument"},
        {"record stop now", "record: unexpected argument"},
        {"unban 1 2", "unban: unexpected argument"},
        {"unban 10.0.0.1", "no ban names 10.0.0.1"},
        {"mute 1 2", "mute: unexpected argument"},
        {"mute 1", "mute: there is no player 1"},
        {"ban 10.0.0.1 30", "not '30'"},
        {"ban 10.0.0.1 1.5h", "not '1.5h'"},
        {"ban 10.0.0.1 1M", "not '1M'"},
        {"ban 10.0.0.1 0m", "not '0m'"},
        {"ban 10.0.0.0/33", "expected an id or an address"},
        {"kick 99999999999999999999", "kick: expected an id"},
    };
    child server = child_start(DOTS);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        child_type(&server, cases[i][0]);
        type_and_await(&server, "\n", cases[i][1]);
    }
    child_type(&server, "get\nquit\n");
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.out, "max-clients = 64 ");
    assert_contains(server.out, "motd = hello ");
    assert_lacks(server.out, "; console");
    assert_lacks(server.err, "hunter2");
    assert_lacks(server.err, "banned");
}

TEST(a_reload_applies_the_file_and_names_what_it_cannot) {
    const char *path =
        temp_text("live.ini", "password = x\nmotd = first\ntimeout = 5\nmax-pending = 9\n");
    child server = child_start(DOTS "--config %s --timeout 120000", path);
    int port = child_port(&server);
    assert_int_equal(try_joining(port), TW_REASON_PASSWORD);
    type_and_await(&server, "set max-clients 7\n", "set max-clients");

    const char *const broken[][2] = {
        {"motd = second\nmax-pending = many\n", "live.ini:2: max-pending: expected"},
        {"motd = second\npassword =\n", "live.ini:2: password is empty"}};
    for (size_t i = 0; i < 2; i++) {
        temp_text("live.ini", broken[i][0]);
        type_and_await(&server, "reload\n", broken[i][1]);
    }
    assert_lacks(server.err, "set motd");
    assert_int_equal(try_joining(port), TW_REASON_PASSWORD);

    temp_text("live.ini",
              "MOTD = second\r\ntimeout = 6\ntick-rate = 20\ndots = 3\nmax-pending = 09\n");
    type_and_await(&server, "reload\n", "2 of the changes could not be made");
    assert_contains(server.err, "tick-rate cannot change while running");
    assert_contains(server.err, "timeout stays");
    assert_lacks(server.err, "set max-pending");
    assert_int_equal(try_joining(port), TW_REASON_PASSWORD);
    type_and_await(&server, "unset password\n", "set password to its default");
    assert_int_equal(try_joining(port), TW_REASON_NONE);

    child_type(&server, "get\nquit\n");
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.out, "motd = second                        ; file\n");
    assert_contains(server.out, "max-clients = 7                      ; console\n");
    assert_contains(server.out, "timeout = 120000                     ; flag\n");
}

TEST(a_paused_match_stands_still_stays_healthy_and_can_be_joined) {
    child server = child_start(DOTS "--http 127.0.0.1:0 --unpaced"), reply;
    int http = http_port(&server);
    child_type(&server, "pause\n");
    unsigned long long tick = strtoull(child_await(&server, "paused at tick "), NULL, 10);

    remote_client *ann = remote_join(child_port(&server), "Ann");
    assert_int_equal(remote_reason(ann), TW_REASON_NONE);
    http_await(&reply, http, "/metrics", "tickwire_clients{state=\"playing\"} 1\n");
    assert_contains(reply.out, "tickwire_paused 1\n");
    assert_int_equal(http_get(&reply, http, "/healthz", ""), 200);

    child_type(&server, "say back soon\nresume\n");
    assert_int_equal(strtoull(child_await(&server, "resumed at tick "), NULL, 10), tick);
    remote_await(ann, "back soon");
    remote_leave(ann);
    child_type(&server, "pause\n");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(a_muted_players_messages_reach_nobody) {
    child server = child_start(DOTS "--timeout 120000");
    int port = child_port(&server);
    remote_client *ann = remote_join(port, "Ann"), *bob = remote_join(port, "Bob");
    type_and_await(&server, "mute 1\nmute 1\nplayers\n", "playing   yes");
    remote_say(ann, "spam");
    remote_leave(ann); /* which comes after the message */
    child_await(&server, "(Ann) disconnected");
    remote_say(bob, "one");
    remote_await(bob, "one");

    type_and_await(&server, "mute 2\nunmute 2\n", "unmuted player 2 (Bob)");
    remote_say(bob, "two");
    remote_await(bob, "two");
    assert_string_equal(bob->notices, "one\ntwo\n");
    remote_leave(bob);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(a_ban_ends_by_itself_and_one_written_into_the_file_drops_a_player) {
    child server = child_start(DOTS "--world %s", temp_path("w"));
    int port = child_port(&server);
    type_and_await(&server, "ban 127.0.0.0/8 1h lunch\nban 2001:db8::/32 forever 2 strikes\nbans\n",
                   "2 strikes\n");
    child_await(&server, "2001:db8::/32        forever  -                2 strikes\n");
    assert_int_equal(try_joining(port), TW_REASON_BANNED);
    child_type(&server, "ban 127.0.0.0/8 1s\n");
    for (int tries = 0; try_joining(port) != TW_REASON_NONE; tries++) {
        assert_true(tries < 300);
        tw_sleep_until(tw_now_ns() + 200 * TW_MILLISECOND);
    }

    remote_client *ann = remote_join(port, "Ann");
    assert_int_equal(run_command(NULL,
                                 "until grep -q 'until.*Z$' %s; do sleep 0.1; done; echo 'player 2 "
                                 "reason by hand' >> %s",
                                 temp_path("w.bans"), temp_path("w.bans")),
                     0);
    remote_await(ann, NULL);
    assert_string_equal(tw_client_ending(ann->client)->message, "banned from the server: by hand");
    remote_leave(ann);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(a_refusal_with_no_message_names_the_setting) {
    child server = child_start(DOTS "--config %s", temp_text("dull.ini", "motd = first\n"));
    type_and_await(&server, "set motd dull\n", "set: the game refuses that value of motd");
    temp_text("dull.ini", "motd = dull\n");
    type_and_await(&server, "reload\n", "1 of the changes could not be made");
    assert_contains(server.err, "warning the game refuses that value of motd");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(both_names_of_the_bandwidth_are_one_setting) {
    child server;
    const char *path = temp_text("cap.ini", "budget = 9000\n");
    assert_int_equal(run_command(&server, DOTS "--config %s --bandwidth 5000 --print-config", path),
                     0);
    assert_contains(server.out, "bandwidth = 5000 ");
    assert_lacks(server.out, "budget");
    assert_int_equal(
        run_command(&server, "DOTS_BUDGET=7000 " DOTS "--config %s --print-config", path), 0);
    assert_contains(server.out, "bandwidth = 7000 ");
    assert_int_equal(run_command(&server, DOTS "--help"), 0);
    assert_contains(server.out, "--budget)");

    server = child_start(DOTS "--config %s", path);
    type_and_await(&server, "get budget\n", "bandwidth = 9000 ");
    temp_text("cap.ini", "bandwidth = 8000\n");
    type_and_await(&server, "reload\nget budget\n", "bandwidth = 8000 ");
    assert_int_equal(child_stop(&server, SIGTERM), 0);

    temp_text("cap.ini", "bandwidth = 8000\nbudget = 1\n");
    expect_failure(2, "also set on line 1", DOTS "--ticks 1 --config %s", path);
}

TEST(a_persistent_world_keeps_its_periodic_save) {
    const char *path = temp_path("printed.ini");
    assert_int_equal(
        run_command(NULL, DOTS "--world %s --print-config > %s", temp_path("kept"), path), 0);
    child server = child_start(DOTS "--http 127.0.0.1:0 --config %s", path), reply;
    int http = http_port(&server);
    http_await(&reply, http, "/metrics", "tickwire_save_interval_seconds ");
    assert_contains(reply.out, "tickwire_save_interval_seconds 60.000\n");

    child_type(&server, "set save-seconds 5\n");
    http_await(&reply, http, "/metrics", "tickwire_save_interval_seconds 5.000\n");
    child_type(&server, "unset save-seconds\n");
    http_await(&reply, http, "/metrics", "tickwire_save_interval_seconds 60.000\n");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(a_ban_that_is_changed_keeps_its_name) {
    temp_text("named.bans", "player 42 name Ann\n");
    child keys;
    assert_int_equal(run_command(&keys, DOTS "--ticks 1 --key-file %s", temp_path("issuer")), 0);
    const char *issuer = strstr(keys.err, "twpub1-");
    child server = child_start(DOTS "--world %s --token-issuer %.*s", temp_path("named"),
                               (int)strcspn(issuer, "\n"), issuer);
    child_type(&server, "ban 42 2h again\nbans\nquit\n");
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.out, "Ann              again\n");
    assert_contains(server.err, "banned player 42 for 2h");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_live_setting_takes_effect),
        cmocka_unit_test(what_cannot_be_done_is_refused_by_name_and_changes_nothing),
        cmocka_unit_test(a_reload_applies_the_file_and_names_what_it_cannot),
        cmocka_unit_test(a_paused_match_stands_still_stays_healthy_and_can_be_joined),
        cmocka_unit_test(a_muted_players_messages_reach_nobody),
        cmocka_unit_test(a_ban_ends_by_itself_and_one_written_into_the_file_drops_a_player),
        cmocka_unit_test(a_refusal_with_no_message_names_the_setting),
        cmocka_unit_test(both_names_of_the_bandwidth_are_one_setting),
        cmocka_unit_test(a_persistent_world_keeps_its_periodic_save),
        cmocka_unit_test(a_ban_that_is_changed_keeps_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
