/* --world, --record-dir and --keep-recordings. */
#include "harness.h"

#include <signal.h>
#include <sys/stat.h>
#include <tickwire/replay.h>
#include <unistd.h>

static void enter(const char *name) {
    assert_int_equal(mkdir(temp_path(name), 0700), 0);
    assert_int_equal(chdir(temp_path(name)), 0);
}

static const char *shell(const char *line) {
    child process;
    if (run_command(&process, "%s", line) != 0) fail_msg("%s:\n%s", line, process.err);
    return process.out;
}

static const char *numbers_in_folder(void) {
    return shell("ls r | cut -c 1-6 | xargs");
}

static void play_worlds(const char *flags, int first, int count) {
    child server = child_start(DOTS "--record-dir r %s", flags);
    for (int number = first; number < first + count; number++) {
        char started[32];
        snprintf(started, sizeof started, "recording to r/%06d-", number);
        if (number > first) child_type(&server, "restart\n");
        child_await(&server, started);
    }
    child_type(&server, "quit\n");
    assert_int_equal(child_wait(&server), 0);
}

TEST(each_world_has_a_whole_recording_and_no_tick_falls_between) {
    enter("worlds");
    play_worlds("", 1, 3);
    assert_string_equal(numbers_in_folder(), "000001 000002 000003\n");

    tw_tick last = 0;
    char *paths = strdup(shell("ls r/*"));
    for (char *path = strtok(paths, "\n"); path; path = strtok(NULL, "\n")) {
        tw_replay *replay;
        assert_ok(tw_replay_open(&(tw_replay_desc){.path = path}, &replay, NULL));
        const tw_replay_info *info = tw_replay_get_info(replay);
        assert_false(info->truncated);
        assert_int_equal(info->first_tick, last + 1);
        assert_ok(tw_replay_seek(replay, info->last_tick, NULL));
        assert_int_equal(tw_replay_current(replay)->world, 0);
        assert_int_equal(tw_entity_count(tw_replay_mirror(replay)), last ? 1 : 3);
        last = info->last_tick;
        tw_replay_close(replay);
    }
    free(paths);
}

TEST(retention_deletes_only_what_this_folders_server_wrote) {
    enter("keep");
    play_worlds("", 1, 1);
    shell("mv r other && mkdir r && cp other/*.twr r/");
    play_worlds("", 2, 4);
    shell("cd r && mv 000002-* 000002-final.twr && cp 000003-* 000003-2001-01-01T000000Z.twr && "
          "echo notes > 000004-2001-01-01T000000Z.twr && ln -s ../other/*.twr "
          "000005-2001-01-01T000000Z.twr");

    play_worlds("--keep-recordings 2", 6, 3);
    assert_string_equal(numbers_in_folder(), "000001 000002 000003 000004 000005 000007 000008\n");
    assert_string_equal(shell("ls r/*-2001-* | wc -l"), "3\n");
}

TEST(a_crash_loop_pushes_out_no_recording) {
    enter("loop");
    play_worlds("--keep-recordings 2", 1, 2);
    for (int crash = 0; crash < 3; crash++)
        assert_int_equal(
            run_command(NULL, "echo crash | " DOTS "--record-dir r --keep-recordings 2"),
            128 + SIGKILL);
    play_worlds("--keep-recordings 2", 6, 1);
    assert_string_equal(numbers_in_folder(), "000002 000006\n");
}

TEST(files_that_cannot_be_written_are_counted_and_tried_again) {
    enter("failing");
    shell("mkdir d");
    child server = child_start(DOTS "--world d/w --record-dir d/r --http 127.0.0.1:0"), reply;
    int port = http_port(&server);
    child_await(&server, "saved tick");
    http_await(&reply, port, "/metrics", "tickwire_recording_failures_total 0\n");
    assert_contains(reply.out, "tickwire_save_interval_seconds 60.000\n");
    assert_contains(reply.out, "tickwire_save_failures_total 0\n");

    shell("mv d gone");
    child_type(&server, "restart\n");
    http_await(&reply, port, "/metrics", "tickwire_save_failures_total 1\n");
    assert_lacks(reply.out, "tickwire_recording_failures_total 0\n");
    assert_contains(reply.out, "\ntickwire_recording_age_seconds ");
    shell("mv gone d");
    child_type(&server, "restart\n");
    child_await(&server, "recording to d/r/000003-");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(a_world_starts_the_first_time_and_after_a_kill_during_its_save) {
    enter("world");
    shell(DOTS "--world w --record m.twr --ticks 5 && echo mine > w.1.part");
    child server = child_start("env DOTS_DIE_IN_SYNC=1 " DOTS "--world w --ticks 1");
    assert_int_equal(child_wait(&server), 128 + SIGKILL);
    shell("ls w.*-*.part");

    assert_int_equal(run_command(&server, DOTS "--world w --record m.twr --ticks 1"), 0);
    assert_contains(server.err, "loaded tick 5");
    assert_string_equal(shell("LC_ALL=C ls | xargs"), "m.1.twr m.twr w w.1.part\n");
}

TEST(settings_that_do_not_go_together_are_refused) {
    enter("refused");
    expect_failure(2, "takes the place of --load", DOTS "--world a --load b");
    expect_failure(2, "not both", DOTS "--record a --record-dir b");
    expect_failure(2, "needs --record-dir", DOTS "--keep-recordings 3");
    expect_failure(2, "two purposes", DOTS "--world a --report a");
    expect_failure(1, "cannot make the folder a/b", DOTS "--record-dir a/b");
    expect_failure(1, "not a Tickwire save", "echo mine > text && " DOTS "--world text");

    child first = child_start(DOTS "--record-dir r");
    child_port(&first);
    expect_failure(1, "a running server", DOTS "--record-dir r");
    assert_int_equal(child_stop(&first, SIGTERM), 0);
}

TEST(each_failure_is_one_event_that_names_its_file) {
    enter("events");
    shell("(trap '' XFSZ; ulimit -f 8; " DOTS
          "--ticks 20000 --unpaced --record-dir r --log-format json) 2>&1 | cat > log");
    assert_string_equal(shell("grep -c recording_failed log"), "1\n");
    assert_contains(shell("grep recording_failed log"), "\"file\":\"r/000001-");

    child server = child_start(DOTS "--record-dir r --log-format json");
    child_port(&server);
    shell("mv r gone");
    child_type(&server, "restart\n");
    child_await(&server, "\"file\":\"r/000003-");
    assert_contains(server.err, "recording_failed");
    child_stop(&server, SIGTERM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_world_has_a_whole_recording_and_no_tick_falls_between),
        cmocka_unit_test(retention_deletes_only_what_this_folders_server_wrote),
        cmocka_unit_test(a_crash_loop_pushes_out_no_recording),
        cmocka_unit_test(files_that_cannot_be_written_are_counted_and_tried_again),
        cmocka_unit_test(a_world_starts_the_first_time_and_after_a_kill_during_its_save),
        cmocka_unit_test(settings_that_do_not_go_together_are_refused),
        cmocka_unit_test(each_failure_is_one_event_that_names_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
