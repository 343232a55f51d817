#include "harness.h"

#include <inttypes.h>
#include <signal.h>
#include <tickwire/storage.h>

static uint64_t hash_of_save(const char *path, tw_tick *out_tick) {
    tw_schema *schema;
    tw_world *world;
    assert_ok(tw_schema_load(SOURCE_DIR "/tests/server/ops/game/dots.schema", NULL, &schema, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = schema}, &world, NULL));
    assert_ok(tw_world_load(world, path, NULL));
    assert_true(tw_entity_count(world) > 0);

    uint64_t hash = tw_world_hash(world);
    *out_tick = tw_world_tick(world);
    tw_world_destroy(world);
    tw_schema_destroy(schema);
    return hash;
}

TEST(a_stopped_server_goes_on_from_its_save) {
    const char *first = temp_path("first"), *resumed = temp_path("resumed");
    child server = child_start(DOTS "--save %s --record %s", first, temp_path("match"));
    child_type(&server, "status\n");
    child_await(&server, "entities");
    assert_int_equal(child_stop(&server, SIGTERM), 0);

    tw_tick stopped_at, tick, straight_tick;
    hash_of_save(first, &stopped_at);
    assert_int_equal(
        run_command(NULL, DOTS "--unpaced --ticks 50 --load %s --save %s", first, resumed), 0);
    assert_int_equal(run_command(NULL, DOTS "--unpaced --threads 2 --ticks %" PRIu64 " --save %s",
                                 stopped_at + 50, temp_path("straight")),
                     0);
    assert_int_equal(hash_of_save(resumed, &tick),
                     hash_of_save(temp_path("straight"), &straight_tick));
    assert_int_equal(tick, straight_tick);
}

TEST(a_kill_during_a_save_leaves_the_earlier_one_whole) {
    const char *path = temp_path("busy");
    assert_int_equal(run_command(NULL, DOTS "--ticks 3 --save %s", path), 0);
    child server =
        child_start("env DOTS_DIE_IN_SYNC=1 " DOTS "--ticks 3 --load %s --save %s", path, path);
    assert_int_equal(child_wait(&server), 128 + SIGKILL);
    assert_int_equal(run_command(NULL, "test -s %s.*.part", path), 0);

    tw_tick tick;
    hash_of_save(path, &tick);
    assert_int_equal(tick, 3);
}

TEST(a_draining_server_refuses_newcomers_and_waits_for_its_players) {
    child server = child_start(DOTS "--drain-seconds 600 --report %s", temp_path("report"));
    int port = child_port(&server);
    remote_client *player = remote_join(port, "player");
    kill(server.pid, SIGTERM);
    remote_await(player, "shuts down in 600 seconds");

    remote_client *newcomer = remote_join(port, "newcomer");
    assert_int_equal(remote_reason(newcomer), TW_REASON_SHUTDOWN);
    assert_int_equal(remote_reason(player), TW_REASON_NONE);
    remote_leave(newcomer);
    remote_leave(player);
    assert_int_equal(child_wait(&server), 0);

    char *report = read_file(temp_path("report"), NULL);
    assert_contains(report, "\"clients_peak\": 1,");
    assert_contains(report, "\"visitors\": 1");
    free(report);
}

TEST(a_drain_ends_at_its_time_or_a_second_signal) {
    for (int signals = 1; signals <= 2; signals++) {
        child server = child_start(DOTS "--drain-seconds %s", signals == 1 ? "0.1" : "600");
        remote_client *player = remote_join(child_port(&server), "player");
        kill(server.pid, SIGTERM);
        remote_await(player, "shuts down");
        if (signals == 2) kill(server.pid, SIGINT);

        remote_await(player, NULL);
        assert_int_equal(remote_reason(player), TW_REASON_SHUTDOWN);
        assert_int_equal(child_wait(&server), 0);
        remote_leave(player);
    }
}

TEST(what_would_fail_at_the_end_is_refused_at_the_start) {
    const char *precious = temp_text("precious", "keep");
    const struct {
        const char *flags, *message;
        int status;
    } cases[] = {
        {"--save $F", "exists; --force", 1},
        {"--record $F", "exists; --force", 1},
        {"--save $F.missing/save", "cannot write", 1},
        {"--report /", "it is a folder", 1},
        {"--load $F", "not a Tickwire save", 1},
        {"--force --save $F --record $F", "two purposes", 2},
        {"--key-file $F --report $F", "two purposes", 2},
        {"--load $F --report /.$F", "two purposes", 2},
        {"--save-seconds 5", "needs --save", 2},
        {"--http 8080", "expected ADDRESS:PORT", 2},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        child server;
        assert_int_equal(
            run_command(&server, "F=%s; " DOTS "--ticks 1 %s", precious, cases[i].flags),
            cases[i].status);
        assert_contains(server.err, cases[i].message);
        assert_lacks(server.out, "listening");
    }
    char *content = read_file(precious, NULL);
    assert_string_equal(content, "keep");
    free(content);
}

TEST(a_report_replaces_a_report_but_not_a_recording_or_a_save) {
    const char *const flags[] = {"record", "save", "report"};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        const char *path = temp_path(flags[i]);
        bool is_report = strcmp(flags[i], "report") == 0;
        child server;
        assert_int_equal(run_command(&server, DOTS "--ticks 1 --%s %s", flags[i], path), 0);
        assert_int_equal(run_command(&server, DOTS "--ticks 1 --report %s", path), !is_report);
        if (!is_report) assert_contains(server.err, "--force overwrites it");
        assert_int_equal(run_command(&server, "grep -q late_ticks %s", path), !is_report);
        assert_int_equal(run_command(&server, DOTS "--ticks 1 --report %s --force", path), 0);
    }
}

TEST(a_report_can_go_to_a_redirected_stream) {
    child server;
    const char *path = temp_path("stream");
    assert_int_equal(run_command(&server, DOTS "--ticks 1 --report /dev/fd/3 3> %s", path), 0);
    assert_int_equal(run_command(&server, "grep -q late_ticks %s", path), 0);
}

TEST(an_unpaced_run_shows_progress_only_on_a_terminal) {
    child server;
    assert_int_equal(run_command(&server, DOTS "--ticks 5 --unpaced"), 0);
    assert_lacks(server.err, "tick 1 of 5");

    need_program("script");
    assert_int_equal(run_command(&server, "script -qec \"" DOTS "--ticks 5 --unpaced\" /dev/null"),
                     0);
    assert_contains(server.out, "tick 1 of 5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stopped_server_goes_on_from_its_save),
        cmocka_unit_test(a_kill_during_a_save_leaves_the_earlier_one_whole),
        cmocka_unit_test(a_draining_server_refuses_newcomers_and_waits_for_its_players),
        cmocka_unit_test(a_drain_ends_at_its_time_or_a_second_signal),
        cmocka_unit_test(what_would_fail_at_the_end_is_refused_at_the_start),
        cmocka_unit_test(a_report_replaces_a_report_but_not_a_recording_or_a_save),
        cmocka_unit_test(a_report_can_go_to_a_redirected_stream),
        cmocka_unit_test(an_unpaced_run_shows_progress_only_on_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
