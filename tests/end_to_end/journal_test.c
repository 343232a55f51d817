/* --journal and --rerun, with the real programs. */
#include "programs.h"

#include <signal.h>

static child process;

static long agreed_tick(void) {
    const char *words = "agrees with the journal up to tick ";
    assert_contains(process.out, words);
    return strtol(strstr(process.out, words) + strlen(words), NULL, 10);
}

TEST(a_match_with_commands_reruns_to_the_same_recording_with_its_own_settings) {
    const char *journal = temp_path("match.twj"), *live = temp_path("live.twr");
    server s = server_start("--seed 9 --npcs 3 --map-size 512 --tick-rate 120 --view-radius 300 "
                            "--max-view 8 --password secret-one --show-kills --journal %s "
                            "--record %s",
                            journal, live);
    child bots =
        bots_start(&s, "--bots 3 --name Rook --password secret-one --latency 100 --loss 5");
    child_await(&s.process, " killed Rook ");
    child_type(&s.process, "say hello\nset npcs 7\nset max-view 11\n"
                           "set password secret-two\nround\nkick 2\npause\n");
    child_await(&s.process, "paused at");
    child_type(&s.process, "resume\n");
    child late = bots_start(&s, "--password secret-two --ticks 120");
    expect_exit(&late, 0);
    server_stop(&s);
    child_wait(&bots);
    assert_int_not_equal(run_command(NULL, "grep -q secret- %s", journal), 0);

    for (int threads = 1; threads <= 2; threads++) {
        assert_ok(run_command(&process, "arena-server --rerun %s --threads %d --record %s --force",
                              journal, threads, temp_path("again.twr")));
        assert_lacks(process.out, "listening");
        assert_true(agreed_tick() > 120);
        /* Their headers differ in the date. */
        const char *again = temp_path("again.twr");
        assert_ok(run_command(NULL, "tickwire-replay diff %s %s", live, again));
        child seen;
        assert_ok(run_command(&seen, "tickwire-replay export --as 1 %s", live));
        assert_ok(run_command(&process, "tickwire-replay export --as 1 %s", again));
        assert_true(strcmp(seen.out, process.out) == 0);
    }
}

TEST(a_rerun_stops_at_a_tick_for_a_save_and_starts_from_a_loaded_world) {
    const char *first = temp_path("first.twsave"), *journal = temp_path("loaded.twj");
    const char *const run = "arena-server --port 0 --bind 127.0.0.1 --unpaced";
    assert_ok(run_command(NULL, "%s --seed 4 --ticks 50 --save %s", run, first));
    assert_ok(run_command(NULL, "%s --load %s --ticks 100 --journal %s", run, first, journal));
    assert_ok(run_command(NULL, "%s --load %s --ticks 30 --save %s", run, first, temp_path("80")));
    assert_ok(remove(first));

    assert_ok(run_command(&process, "arena-server --rerun %s --until 80 --save %s", journal,
                          temp_path("again")));
    assert_int_equal(agreed_tick(), 80);
    assert_ok(run_command(NULL, "cmp %s %s", temp_path("80"), temp_path("again")));

    expect_failure(2, "does not go with", "arena-server --rerun %s --world %s", journal,
                   temp_path("80"));
    expect_failure(2, "two purposes", "arena-server --rerun %s --record %s --force", journal,
                   journal);
    expect_failure(1, "--force", "%s --ticks 1 --journal %s", run, journal);
}

TEST(a_flag_overrides_the_journal_and_the_departure_is_named) {
    const char *journal = temp_path("rounds.twj");
    server s = server_start("--unpaced --ticks 200 --round-seconds 1 --journal %s", journal);
    expect_exit(&s.process, 0);
    expect_failure(1, "departs from the journal at tick 61",
                   "arena-server --rerun %s --npcs 9 --journal %s.new", journal, journal);
    assert_ok(run_command(&process, "arena-server --rerun %s.new", journal));
    assert_int_equal(agreed_tick(), 200);
}

TEST(a_killed_server_leaves_a_journal_that_a_restart_keeps) {
    const char *journal = temp_path("killed.twj");
    server s = server_start("--npcs 20 --map-size 512 --journal %s", journal);
    child bot = bots_start(&s, "--ticks 180");
    expect_exit(&bot, 0);
    assert_int_equal(child_stop(&s.process, SIGKILL), 128 + SIGKILL);

    s = server_start("--unpaced --ticks 1 --force --journal %s", journal);
    expect_exit(&s.process, 0);
    assert_ok(run_command(&process, "arena-server --rerun %s", temp_path("killed.1.twj")));
    assert_contains(process.err, "was cut short");
    assert_true(agreed_tick() >= 60);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_match_with_commands_reruns_to_the_same_recording_with_its_own_settings),
        cmocka_unit_test(a_rerun_stops_at_a_tick_for_a_save_and_starts_from_a_loaded_world),
        cmocka_unit_test(a_flag_overrides_the_journal_and_the_departure_is_named),
        cmocka_unit_test(a_killed_server_leaves_a_journal_that_a_restart_keeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
