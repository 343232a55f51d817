/* A server's outputs: what they may replace, who may share them, and when they block. */
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <tickwire/platform.h>
#include <tickwire/replay.h>
#include <tickwire/storage.h>
#include <unistd.h>

#define LASTING "--load world --save world "

/* Each test works in a folder of its own. */
static void enter(const char *name) {
    assert_int_equal(mkdir(temp_path(name), 0700), 0);
    assert_int_equal(chdir(temp_path(name)), 0);
}

static void shell(const char *line) {
    assert_int_equal(run_command(NULL, "%s", line), 0);
}

static tw_replay_info info_of(const char *path) {
    tw_replay *replay;
    assert_ok(tw_replay_open(&(tw_replay_desc){.path = path}, &replay, NULL));
    tw_replay_info info = *tw_replay_get_info(replay);
    tw_replay_close(replay);
    return info;
}

static void crash_while_recording(const char *flags) {
    child server = child_start(DOTS "--unpaced --record m.twr %s", flags);
    child_port(&server);
    for (int i = 0; i < 3000 && info_of("m.twr").ticks == 0; i++)
        tw_sleep_until(tw_now_ns() + 10 * TW_MILLISECOND);
    child_stop(&server, SIGKILL);
    assert_true(info_of("m.twr").ticks > 0);
}

TEST(no_output_replaces_an_input_or_another_output) {
    enter("purposes");
    shell("echo 'ticks = 1' > c.ini && ln c.ini hard && ln -s new dangling && ln -s . here");
    const char *const cases[] = {
        "--config c.ini --report ./c.ini",  "--config c.ini --record hard",
        "--config c.ini --save here/c.ini", "--record new --save ./new",
        "--record new --report dangling",   "--key-file new --save dangling",
        "--load new --record here/new",     "--key-file k --record ./k.bans",
        "--save new --report new.tokens",   "--load new --report new.bans",
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        child server;
        assert_int_equal(run_command(&server, DOTS "--ticks 1 --force %s", cases[i]), 2);
        assert_contains(server.err, "two purposes");
    }
    expect_failure(1, "a standard stream", DOTS "--ticks 1 --force --record c.ini <hard");
    shell("grep -qx 'ticks = 1' c.ini && test $(ls | wc -l) = 4");
}

TEST(the_console_keeps_to_the_same_rules) {
    enter("console");
    child server = child_start(DOTS "--force --key-file k --save s");
    child_type(&server, "record live\nsave ./k\nsave ./live\nrecord stop\nrecord ./s\n"
                        "record live\nsave a\nsave b\nquit\n");
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.err, "./k is named for two purposes");
    assert_contains(server.err, "./live: it is still being written");
    assert_contains(server.err, "./s is named for two purposes");
    assert_lacks(server.err, "write live");
    assert_false(info_of("live").truncated);
    shell(DOTS "--ticks 1 --key-file k --load a && " DOTS "--ticks 1 --load b");
}

TEST(two_servers_cannot_share_a_save_or_a_recording) {
    enter("shared");
    shell("ln -s world link");
    child first = child_start(DOTS "--save world --record m");
    child_port(&first);
    const char *const cases[][2] = {{"--save link", "running server"},
                                    {"--record link", "running server"},
                                    {"--record m", "still being written"},
                                    {"--save m", "still being written"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_failure(1, cases[i][1], DOTS "--ticks 1 --force %s", cases[i][0]);
    assert_int_equal(child_stop(&first, SIGTERM), 0);
    shell(DOTS "--ticks 1 --load link --save world && test -L link && ! ls world.lock");
}

TEST(a_restart_needs_no_force_and_keeps_each_crash) {
    enter("restart");
    crash_while_recording(LASTING);
    shell("cp m.twr first");
    crash_while_recording(LASTING);
    shell("cp m.twr second");
    shell(DOTS "--ticks 5 --record m.twr --force " LASTING);
    shell("cmp first m.1.twr && cmp second m.2.twr");
    assert_int_equal(info_of("m.twr").ticks, 5);

    child server;
    assert_int_equal(run_command(&server, DOTS "--ticks 1 " LASTING), 0);
    assert_contains(server.err, "loaded tick 5");
    expect_failure(1, "m.twr exists", DOTS "--ticks 1 --record m.twr " LASTING);
}

TEST(an_old_recording_outlives_a_full_disk_and_a_crash) {
    enter("full");
    shell(DOTS "--ticks 5 --record m.twr && cp m.twr before");
    expect_failure(1, "File too large",
                   "trap '' XFSZ; ulimit -f 8; " DOTS
                   "--ticks 20000 --unpaced --record m.twr --force");
    shell("cmp before m.twr && mv m.twr.*.part part");
    assert_true(info_of("part").ticks > 0);

    crash_while_recording("--force");
    shell("cmp before m.twr.*.old");
}

TEST(a_blocked_recording_stops_neither_ticks_nor_goodbye_nor_exit) {
    enter("blocked");
    shell("mkfifo unopened unread report");
    int reader = open("unread", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    child unpaced = child_start(DOTS "--unpaced --record unread");
    child reporting = child_start(DOTS "--ticks 1 --report report");

    child server = child_start(DOTS "--record unopened --save world");
    int port = child_port(&server);
    child_type(&server, "record stop\nrecord unopened\n");
    remote_client *player = remote_join(port, "player");
    kill(server.pid, SIGTERM);
    remote_await(player, NULL);
    assert_int_equal(remote_reason(player), TW_REASON_SHUTDOWN);
    remote_leave(player);
    assert_int_equal(child_wait(&server), 1);
    assert_contains(server.err, "unopened: it is blocked");
    assert_contains(server.err, "saved tick");

    child_await(&unpaced, "unread: it is blocked");
    assert_int_equal(child_stop(&unpaced, SIGTERM), 1);
    assert_int_equal(child_wait(&reporting), 1);
    assert_contains(reporting.err, "report: it is blocked");
    close(reader);
}

TEST(a_pipe_that_is_opened_late_gets_the_whole_recording) {
    enter("late");
    shell("mkfifo pipe");
    child server = child_start(DOTS "--ticks 10 --record pipe");
    child_port(&server);
    shell("cat pipe > copy");
    assert_int_equal(child_wait(&server), 0);
    assert_int_equal(info_of("copy").ticks, 10);
}

TEST(a_world_of_another_schema_is_kept_before_it_is_replaced) {
    enter("upgrade");
    const char text[] = "component Purse { u32 coins }";
    tw_schema *schema;
    tw_world *world;
    assert_ok(tw_schema_parse(text, strlen(text), "other", NULL, &schema, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = schema}, &world, NULL));
    assert_ok(tw_set(world, tw_entity_create(world), 1, NULL));
    assert_ok(tw_world_save(world, "before", false, NULL));
    tw_world_destroy(world);
    tw_schema_destroy(schema);

    shell(DOTS "--ticks 1 --load before --save other && ! ls *.old");
    const char *const flags[] = {"--world world", "--world world", LASTING};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        child server;
        shell("cp before world");
        assert_int_equal(run_command(&server, DOTS "--ticks 1 %s", flags[i]), 0);
        assert_contains(server.err, "world has another schema");
        shell("! cmp before world && cmp before world.*.old && test $(ls *.old | wc -l) = 1");
    }
    shell("rm *.old && " DOTS "--ticks 1 --world world && ! ls *.old");

    /* With no copy, there is no start. */
    shell("cp before world; (trap '' XFSZ; ulimit -f 0; " DOTS
          "--ticks 1 --world world; echo status $?) 2>&1 | cat > log");
    shell("grep -q 'old: File too large' log && grep -q 'status 1' log && ! grep -q listening log");
    shell("cmp before world");
}

TEST(the_console_takes_a_path_in_quotes) {
    enter("quotes");
    child server = child_start(DOTS);
    child_type(&server, "save \"a b\"\nrecord \"stop\"\nrecord stop\nsave \"\"\nquit\n");
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.out, "finishing the recording\n");
    shell("test -s 'a b' && test -s stop && test $(ls | wc -l) = 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_output_replaces_an_input_or_another_output),
        cmocka_unit_test(the_console_keeps_to_the_same_rules),
        cmocka_unit_test(two_servers_cannot_share_a_save_or_a_recording),
        cmocka_unit_test(a_restart_needs_no_force_and_keeps_each_crash),
        cmocka_unit_test(an_old_recording_outlives_a_full_disk_and_a_crash),
        cmocka_unit_test(a_blocked_recording_stops_neither_ticks_nor_goodbye_nor_exit),
        cmocka_unit_test(a_pipe_that_is_opened_late_gets_the_whole_recording),
        cmocka_unit_test(a_world_of_another_schema_is_kept_before_it_is_replaced),
        cmocka_unit_test(the_console_takes_a_path_in_quotes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
