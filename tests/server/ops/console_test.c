#include "harness.h"

#include <jansson.h>
#include <signal.h>

TEST(an_operator_lists_tells_kicks_and_bans) {
    child server = child_start(DOTS);
    int port = child_port(&server);
    remote_client *ann = remote_join(port, "Ann\x1b[2J");
    child_type(&server, "players\r\n  SAY  hello there \nstatus\n");
    remote_await(ann, "hello there\n");
    child_await(&server, "1 players");
    assert_contains(server.out, "Ann");
    assert_lacks(server.out, "\x1b");

    child_type(&server, "kick 1 be nice\n");
    remote_await(ann, NULL);
    assert_int_equal(remote_reason(ann), TW_REASON_KICKED);
    assert_contains(tw_client_ending(ann->client)->message, "be nice");

    remote_client *bob = remote_join(port, "Bob");
    child_type(&server, "ban 2\n");
    remote_await(bob, NULL);
    remote_client *again = remote_join(port, "Bob again");
    assert_int_equal(remote_reason(bob), TW_REASON_BANNED);
    assert_int_equal(remote_reason(again), TW_REASON_BANNED);

    child_type(&server, "unban 127.0.0.1\n");
    child_await(&server, "lifted");
    remote_client *forgiven = remote_join(port, "Bob");
    child_type(&server, "quit\n");
    remote_await(forgiven, NULL);
    assert_int_equal(remote_reason(forgiven), TW_REASON_SHUTDOWN);
    assert_int_equal(child_wait(&server), 0);
    assert_lacks(server.err, "\x1b");

    remote_client *all[] = {ann, bob, again, forgiven};
    for (size_t i = 0; i < 4; i++) remote_leave(all[i]);
}

TEST(a_mistake_is_named_and_the_match_goes_on) {
    child server;
    const char *typed =
        "stauts\\nkick\\nkick 9\\nban\\nban 9\\nban 127.0.0.9\\nunban\\nsay\\nsave\\n"
        "record\\nrecord stop\\n\\n%02000d\\nhelp\\nquit";
    assert_int_equal(run_command(&server, "printf '%s' 0 | " DOTS, typed), 0);
    const char *messages[] = {
        "unknown command 'stauts'; did you mean 'status'?",
        "kick: expected an id",
        "ban: expected an id or an address",
        "ban: there is no player 9",
        "banned the address 127.0.0.9",
        "say: expected something",
        "save: name a file",
        "record: nothing is being recorded",
        "a line may have 1023 bytes",
    };
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++) {
        assert_contains(server.err, messages[i]);
    }
    assert_contains(server.out, "wait for it");
}

TEST(a_command_may_replace_the_world) {
    child server;
    const char *save = temp_path("next.tws");
    assert_int_equal(run_command(&server, "printf 'restart\\nquit' | " DOTS "--save %s", save), 0);
    assert_int_equal(run_command(&server, "printf 'status\\nquit' | " DOTS "--load %s", save), 0);
    assert_contains(server.out, " 1 entities");
}

TEST(a_strict_server_names_a_misuse_of_its_world) {
    child server;
    assert_int_equal(run_command(&server, "printf 'restart\\nquit' | " DOTS "--strict"), 0);
    assert_contains(server.err, "cannot remove Dot");
    assert_int_equal(run_command(&server, "printf 'restart\\nquit' | " DOTS), 0);
    assert_lacks(server.err, "cannot remove");
}

TEST(no_input_is_harmless) {
    const char *inputs[] = {"</dev/null", "<&-", "</dev/zero"};
    for (size_t i = 0; i < 3; i++) {
        child server;
        assert_int_equal(run_command(&server, DOTS "--ticks 5 --report /dev/stderr %s", inputs[i]),
                         0);
        assert_contains(server.err, "\"ticks\": 5,");
    }
}

TEST(recording_and_saving_start_during_a_match) {
    child server = child_start(DOTS);
    char line[1024];
    snprintf(line, sizeof line, "record %s\nsave %s\n", temp_path("r"), temp_path("s"));
    child_type(&server, line);
    child_await(&server, "saved tick");
    child_type(&server, "record stop\n");
    child_await(&server, "finished the recording");

    child_type(&server, line);
    child_await(&server, "/s exists; --force");
    assert_contains(server.err, "/r exists; --force");
    assert_int_equal(child_stop(&server, SIGINT), 0);
}

TEST(json_logs_keep_a_name_as_text) {
    child server = child_start(DOTS "--log-format json --log-level debug");
    remote_leave(remote_join(child_port(&server), "<script>\"\\"));
    assert_int_equal(child_stop(&server, SIGTERM), 0);

    bool named = false;
    for (char *line = strtok(server.err, "\n"); line; line = strtok(NULL, "\n")) {
        json_t *entry = json_loads(line, 0, NULL);
        const char *time, *level, *message;
        assert_int_equal(
            json_unpack(entry, "{ss ss ss}", "time", &time, "level", &level, "message", &message),
            0);
        named |= strstr(message, "<script>") != NULL;
        json_decref(entry);
    }
    assert_true(named);
}

TEST(a_log_level_hides_what_is_below_it) {
    child server;
    assert_int_equal(
        run_command(&server, "printf 'ban 127.0.0.9\\nwhat\\nquit' | " DOTS "--log-level error"),
        0);
    assert_lacks(server.err, "banned");
    assert_contains(server.err, "Z error   unknown command 'what'");
}

TEST(a_ban_that_could_match_nobody_is_refused) {
    child server;
    assert_int_equal(run_command(&server, "printf 'ban 10.0.0\\nban 10.0.0.07\\nban 10.0.0.256\\n"
                                          "ban 10.0.0.1.\\nunban Ann\\nquit' | " DOTS),
                     0);
    assert_contains(server.err, "unban: expected an id or an address");
    assert_lacks(server.err, "banned");
}

TEST(a_ban_outlives_a_crash_and_goes_along_with_the_world) {
    const char *first = temp_path("first.tws"), *bans = temp_path("first.tws.bans");
    assert_int_equal(run_command(NULL, DOTS "--ticks 1 --save %s", first), 0);
    child server = child_start(DOTS "--load %s --save %s", first, first);
    remote_client *bob = remote_join(child_port(&server), "Bob");
    child_type(&server, "ban 1\n");
    remote_await(bob, NULL);
    assert_int_equal(
        run_command(NULL, "for i in $(seq 600); do test -e %s && exit; sleep 0.1; done; exit 1",
                    bans),
        0);
    child_stop(&server, SIGKILL);

    server = child_start(DOTS "--load %s --save %s --force", first, temp_path("second.tws"));
    remote_client *again = remote_join(child_port(&server), "Bob");
    assert_int_equal(remote_reason(again), TW_REASON_BANNED);
    char command[512];
    snprintf(command, sizeof command, "save %s\nquit\n", bans);
    child_type(&server, command);
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.err, "it holds the bans");
    remote_leave(bob);
    remote_leave(again);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_operator_lists_tells_kicks_and_bans),
        cmocka_unit_test(a_mistake_is_named_and_the_match_goes_on),
        cmocka_unit_test(a_command_may_replace_the_world),
        cmocka_unit_test(a_strict_server_names_a_misuse_of_its_world),
        cmocka_unit_test(no_input_is_harmless),
        cmocka_unit_test(recording_and_saving_start_during_a_match),
        cmocka_unit_test(json_logs_keep_a_name_as_text),
        cmocka_unit_test(a_log_level_hides_what_is_below_it),
        cmocka_unit_test(a_ban_that_could_match_nobody_is_refused),
        cmocka_unit_test(a_ban_outlives_a_crash_and_goes_along_with_the_world),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
