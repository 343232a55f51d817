/* A server whose standard streams are closed, unread or gone. */
#include "harness.h"

#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TIMEOUT_MS = 60000, MANY_LINES = 20000, TEXT_SIZE = 8 << 20 };

static void await_file(const char *path) {
    for (int ms = 0; access(path, F_OK) != 0; ms++) {
        assert_true(ms < TIMEOUT_MS);
        usleep(1000);
    }
}

/* Both ends of a named pipe, which takes what fits and then blocks its writers. */
static int open_pipe(const char *path) {
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

static void fill(int pipe) {
    while (write(pipe, "\n", 1) == 1) continue;
}

/* Reads until a whole line holds `wanted`. The text lasts until the next call. */
static char *read_until(int from, const char *wanted) {
    static char text[TEXT_SIZE];
    size_t size = 0;
    text[0] = '\0';
    while (!size || text[size - 1] != '\n' || !strstr(text, wanted)) {
        assert_int_equal(poll(&(struct pollfd){.fd = from, .events = POLLIN}, 1, TIMEOUT_MS), 1);
        ssize_t count = read(from, text + size, sizeof text - 1 - size);
        assert_true(count > 0);
        size += (size_t)count;
        text[size] = '\0';
    }
    return text;
}

static int read_port(int from) {
    const char *line = strstr(read_until(from, "listening on"), "listening on");
    return (int)strtol(strchr(line, ':') + 1, NULL, 10);
}

TEST(nothing_takes_a_closed_streams_place_or_passes_to_a_child) {
    const char *save = temp_path("closed.tws");
    child server = child_start(DOTS "--http 127.0.0.1:0 --rcon 0 --rcon-password x --save %s "
                                    "--save-seconds 0.01 <&- >&- 2>&-",
                               save),
          check;
    await_file(save);
    run_command(&check, "cd /proc/%d/fd && readlink 0 1 2", server.pid);
    assert_string_equal(check.out, "/dev/null\n/dev/null\n/dev/null\n");

    run_command(&check,
                "cd /proc/%d && for n in $(find fd -lname 'socket:*' -printf '%%f '); do "
                "echo $(($(sed -n 's/^flags://p' fdinfo/$n) & %d ? 1 : 0)); done | sort -u",
                server.pid, O_CLOEXEC);
    assert_string_equal(check.out, "1\n");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(unread_output_stops_neither_the_ticks_nor_the_goodbye_nor_the_exit) {
    const char *path = temp_path("pipe"), *save = temp_path("unread.tws");
    int pipe = open_pipe(path);
    child server = child_start(DOTS "--save %s >%s 2>&1", save, path);
    int port = read_port(pipe);
    fill(pipe);

    remote_client *player = remote_join(port, "player");
    child_type(&server, "help\nchatter 20000\nsay still here\n");
    remote_await(player, "still here");
    kill(server.pid, SIGTERM);
    remote_await(player, NULL);
    assert_int_equal(remote_reason(player), TW_REASON_SHUTDOWN);
    assert_int_equal(child_wait(&server), 0);
    assert_int_equal(access(save, F_OK), 0);
    remote_leave(player);
    close(pipe);
}

TEST(each_line_of_the_log_is_either_whole_or_counted) {
    const char *path = temp_path("pipe");
    int pipe = open_pipe(path);
    child server = child_start(DOTS "--log-format json 2>%s", path);
    child_type(&server, "chatter 20000\nstatus\n");
    child_await(&server, "entities");

    long kept = 0, dropped = 0;
    char *rest = read_until(pipe, "lines of standard error");
    for (char *line; (line = strtok_r(rest, "\n", &rest));) {
        json_t *entry = json_loads(line, 0, NULL);
        const char *message = json_string_value(json_object_get(entry, "message"));
        assert_non_null(message);
        if (strncmp(message, "log ", 4) == 0)
            assert_int_equal(strtol(message + 4, NULL, 10), kept++);
        if (strncmp(message, "dropped ", 8) == 0) dropped += strtol(message + 8, NULL, 10);
        json_decref(entry);
    }
    assert_in_range(kept, 1000, MANY_LINES - 1000);
    assert_in_range(kept + dropped, MANY_LINES, MANY_LINES + 3); /* it may warn of overload */

    child_type(&server, "chatter 1\n");
    read_until(pipe, "log 0");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
    close(pipe);
}

TEST(what_is_left_unread_at_exit_is_counted_in_the_log) {
    const char *path = temp_path("pipe");
    int pipe = open_pipe(path);
    fill(pipe);
    child server = child_start(DOTS ">%s", path);
    child_type(&server, "chatter 9\nquit\n");
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.err, "warning dropped 10 lines of standard output");
    close(pipe);
}

TEST(a_report_that_nobody_reads_fails_and_lets_the_server_exit) {
    const char *path = temp_path("pipe"), *unopened = temp_path("unopened");
    int pipe = open_pipe(path);
    fill(pipe);
    close(open_pipe(unopened));
    child servers[] = {child_start(DOTS "--ticks 1 --report /dev/stdout >%s", path),
                       child_start(DOTS "--ticks 1 --report %s", unopened)};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(child_wait(&servers[i]), 1);
        assert_contains(servers[i].err, i ? unopened : "/dev/stdout");
    }
    close(pipe);
}

TEST(a_reader_that_comes_late_loses_nothing) {
    const char *path = temp_path("pipe"), *save = temp_path("late.tws");
    int pipe = open_pipe(path);
    child server = child_start(DOTS "--save %s >%s", save, path);
    child_type(&server, "chatter 5000\nquit\n");
    await_file(save);

    long lines = 0;
    char *rest = strstr(read_until(pipe, "out 4999 "), "out 0 ");
    for (char *line; (line = strtok_r(rest, "\n", &rest));)
        assert_int_equal(strtol(line + 4, NULL, 10), lines++);
    assert_int_equal(lines, 5000);
    assert_int_equal(child_wait(&server), 0);
    assert_lacks(server.err, "dropped");
    close(pipe);
}

TEST(a_games_streams_work_as_usual) {
    child server = child_start(DOTS "2>&1");
    child_type(&server, "chatter 2\ncrash last words\n");
    assert_int_equal(child_wait(&server), 128 + SIGKILL);
    assert_contains(server.out, "last words\n");
    assert_contains(strstr(server.out, "log 0"), "out 1");

    const char *path = temp_path("reopened");
    assert_int_equal(run_command(NULL, "printf 'reopen %s\\nquit\\n' | " DOTS, path), 0);
    assert_int_equal(run_command(NULL, "grep -qx 'descriptors 1 and 2' %s", path), 0);
}

TEST(a_terminal_that_closes_loses_nothing) {
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    const char *save = temp_path("hung-up.tws"), *report = temp_path("hung-up.json");
    child server = child_start("setsid --ctty " DOTS "--save %s --report %s <>%s >&0 2>&0", save,
                               report, ptsname(terminal));
    remote_client *player = remote_join(read_port(terminal), "player");
    close(terminal);

    remote_await(player, NULL);
    assert_int_equal(remote_reason(player), TW_REASON_SHUTDOWN);
    assert_int_equal(child_wait(&server), 0);
    assert_int_equal(access(save, F_OK), 0);
    assert_int_equal(access(report, F_OK), 0);
    remote_leave(player);
}

TEST(a_hang_up_neither_cuts_a_drain_short_nor_ends_a_server_under_nohup) {
    for (int nohup = 0; nohup < 2; nohup++) {
        child server = child_start("%s" DOTS "--drain-seconds 600", nohup ? "nohup " : "");
        remote_client *player = remote_join(child_port(&server), "player");
        kill(server.pid, SIGHUP);
        if (!nohup) remote_await(player, "shuts down");
        kill(server.pid, SIGHUP);

        /* Two, so that the loop has looked at its signals in between. */
        child_type(&server, "say one\n");
        remote_await(player, "one");
        child_type(&server, "say two\n");
        remote_await(player, "two");
        if (nohup) assert_lacks(player->notices, "shuts down");
        remote_leave(player);
        assert_int_equal(nohup ? child_stop(&server, SIGTERM) : child_wait(&server), 0);
    }
}

int main(void) {
    signal(SIGHUP, SIG_DFL); /* the tests may themselves run under nohup */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_takes_a_closed_streams_place_or_passes_to_a_child),
        cmocka_unit_test(unread_output_stops_neither_the_ticks_nor_the_goodbye_nor_the_exit),
        cmocka_unit_test(each_line_of_the_log_is_either_whole_or_counted),
        cmocka_unit_test(what_is_left_unread_at_exit_is_counted_in_the_log),
        cmocka_unit_test(a_report_that_nobody_reads_fails_and_lets_the_server_exit),
        cmocka_unit_test(a_reader_that_comes_late_loses_nothing),
        cmocka_unit_test(a_games_streams_work_as_usual),
        cmocka_unit_test(a_terminal_that_closes_loses_nothing),
        cmocka_unit_test(a_hang_up_neither_cuts_a_drain_short_nor_ends_a_server_under_nohup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
