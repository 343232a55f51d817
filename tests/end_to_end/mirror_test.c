/* A client's mirror is the server's world, over real UDP. */
#include "programs.h"

enum { ALL = 100000 };

typedef struct outcome {
    double applied, complete;
    uint64_t compared;
} outcome;

/* The first of a recording's last `count` complete ticks. A Round is one row in each. */
static uint64_t start_of_last_complete(const char *path, int count) {
    child rows;
    run_command(&rows,
                "tickwire-replay export %s --complete-only --component Round | sed 1d | tail -n %d",
                path, count);
    return strtoull(rows.out, NULL, 10);
}

/* The exports are compared at the last `exported` complete ticks, and the recordings at all. */
static outcome play(const char *server_flags, const char *client_flags, int exported) {
    const char *truth = temp_path("server.twr");
    const char *mirror = temp_path("client.twr");
    const char *report = temp_path("client.json");

    server s = server_start("%s --record %s --force", server_flags, truth);
    child bot = bots_start(&s, "%s --record %s --force --report %s", client_flags, mirror, report);
    expect_exit(&bot, 0);
    server_stop(&s);

    child diff = child_start("tickwire-replay diff %s %s --view", truth, mirror);
    expect_exit(&diff, 0);

    uint64_t from = start_of_last_complete(mirror, exported);
    return (outcome){json_number_in(report, "ticks_applied"),
                     json_number_in(report, "ticks_complete"),
                     expect_equal_exports(truth, mirror, from)};
}

/* Loopback drops datagrams when the machine stalls, so "every tick" is for the tests in memory. */
TEST(on_a_clean_link_most_ticks_are_complete_and_those_are_equal) {
    outcome seen = play("--npcs 16", "--ticks 90", ALL);
    assert_true(seen.applied >= 90);
    assert_true(seen.complete > seen.applied / 2);
    assert_int_equal(seen.compared, (uint64_t)seen.complete);
}

TEST(with_latency_and_loss_a_quarter_are_complete_and_those_are_equal) {
    outcome seen = play("--npcs 16", "--ticks 180 --latency 250 --loss 5 --seed 1", ALL);
    assert_true(seen.complete >= 180 / 4.0);
    assert_int_equal(seen.compared, (uint64_t)seen.complete);
}

TEST(so_too_when_a_tick_needs_many_datagrams) {
    outcome seen =
        play("--npcs 2000 --tick-rate 20", "--ticks 70 --latency 250 --loss 5 --seed 2", 10);
    print_message("%.0f of %.0f ticks complete\n", seen.complete, seen.applied);
    assert_true(seen.complete >= 70 / 4.0);
    assert_true(seen.complete < seen.applied);
    assert_int_equal(seen.compared, 10);
}

TEST(so_too_across_rounds) {
    outcome seen = play("--round-seconds 1", "--ticks 150 --latency 40 --seed 3", ALL);
    assert_true(seen.compared > 60);

    child rounds;
    assert_int_equal(run_command(&rounds,
                                 "tickwire-replay export %s --component Round --format jsonl",
                                 temp_path("client.twr")),
                     0);
    assert_contains(rounds.out, "\"number\":2");
    assert_contains(rounds.out, "\"number\":3");
}

TEST(a_view_radius_hides_most_of_a_large_map) {
    const char *truth = temp_path("far.twr");
    const char *mirror = temp_path("near.twr");
    const char *report = temp_path("far.json");
    server s = server_start("--npcs 200 --map-size 6000 --view-radius 700 --record %s --report %s",
                            truth, report);
    child bot = bots_start(&s, "--ticks 60 --record %s", mirror);
    expect_exit(&bot, 0);
    server_stop(&s);

    assert_true(json_number_in(report, "visible_mean") > 5);
    assert_true(json_number_in(report, "visible_mean") <
                json_number_in(report, "entities_mean") / 5);
    assert_int_equal(run_command(NULL, "tickwire-replay diff %s %s --view", truth, mirror), 0);
    expect_failure(1, "only in", "tickwire-replay diff %s %s", truth, mirror);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_clean_link_most_ticks_are_complete_and_those_are_equal),
        cmocka_unit_test(with_latency_and_loss_a_quarter_are_complete_and_those_are_equal),
        cmocka_unit_test(so_too_when_a_tick_needs_many_datagrams),
        cmocka_unit_test(so_too_across_rounds),
        cmocka_unit_test(a_view_radius_hides_most_of_a_large_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
