/* Matches run by the real programs. */
#include "programs.h"

#include "support/udp.h"

#include <signal.h>

static void run_unpaced(const char *flags, const char *recording) {
    server s = server_start("--unpaced %s --record %s", flags, temp_path(recording));
    expect_exit(&s.process, 0);
}

TEST(fighters_kill_and_respawn_and_the_recording_shows_it) {
    const char *report = temp_path("fight.json");
    const char *recording = temp_path("fight.twr");
    server s = server_start("--unpaced --ticks 900 --npcs 12 --show-kills --report %s --record %s",
                            report, recording);
    expect_exit(&s.process, 0);

    assert_true(json_number_in(report, "ticks") == 900);
    assert_true(json_number_in(report, "kills") >= 5);
    assert_true(json_number_in(report, "respawns") >= 3);
    assert_contains(s.process.out, " killed ");

    child replay;
    assert_int_equal(run_command(&replay, "tickwire-replay play %s", recording), 0);
    assert_contains(replay.out, "Kill");
}

TEST(a_seed_gives_the_same_match_on_any_number_of_threads) {
    run_unpaced("--ticks 200 --npcs 100 --seed 5", "one.twr");
    run_unpaced("--ticks 200 --npcs 100 --seed 5 --threads 3", "three.twr");
    run_unpaced("--ticks 200 --npcs 100 --seed 6", "other.twr");
    const char *one = temp_path("one.twr");
    assert_int_equal(run_command(NULL, "tickwire-replay diff %s %s", one, temp_path("three.twr")),
                     0);
    expect_failure(1, " against ", "tickwire-replay diff %s %s", one, temp_path("other.twr"));
}

TEST(a_saved_match_goes_on_as_if_it_had_not_stopped) {
    const char *save = temp_path("match.save");
    char flags[512];
    run_unpaced("--ticks 500 --seed 8 --round-seconds 7", "whole.twr");
    snprintf(flags, sizeof flags, "--ticks 300 --seed 8 --round-seconds 7 --save %s", save);
    run_unpaced(flags, "first.twr");
    snprintf(flags, sizeof flags, "--ticks 200 --seed 8 --round-seconds 7 --load %s", save);
    run_unpaced(flags, "second.twr");

    assert_int_equal(expect_equal_exports(temp_path("whole.twr"), temp_path("second.twr"), 0), 200);
}

TEST(bots_move_and_fire_their_players_until_the_server_ends_the_match) {
    const char *report = temp_path("bots.json");
    server s = server_start("--npcs 0 --map-size 512 --tick-rate 120 --show-kills");
    child bots = bots_start(&s, "--bots 6 --name Rook --report %s", report);
    child_await(&s.process, " killed Rook ");
    server_stop(&s);

    expect_exit(&bots, 0);
    assert_true(json_number_in(report, "connected") == 6);
    assert_true(json_number_in(report, "bytes_received") > 0);
}

TEST(clients_reach_one_server_over_both_families_and_at_a_second_address) {
    need_ipv6();
    child both = child_start("arena-server --bind :: --port 0 --npcs 0");
    int port = child_port(&both);
    assert_contains(both.out, "listening on [::]:");

    const char *hosts[] = {"[::1]", "127.0.0.1", "127.0.0.2"}, *report = temp_path("reach.json");
    for (size_t i = 0; i < sizeof hosts / sizeof *hosts; i++) {
        child bot = child_start("arena-client '%s:%d' --bots 1 --ticks 10 --report %s", hosts[i],
                                port, report);
        expect_exit(&bot, 0);
        assert_true(json_number_in(report, "connected") == 1);
    }
    child_await(&both, "connected from ::1");
    assert_int_equal(child_stop(&both, SIGTERM), 0);
}

TEST(light_bots_all_connect_past_a_low_soft_limit_on_descriptors) {
    const char *report = temp_path("light.json");
    server s = server_start("--npcs 0 --map-size 8000 --view-radius 500 --tick-rate 20");
    child bots = child_start("sh -c 'ulimit -Sn 24 && exec arena-client 127.0.0.1:%d --bots 40 "
                             "--light --ticks 20 --report %s'",
                             s.port, report);
    expect_exit(&bots, 0);
    server_stop(&s);
    assert_true(json_number_in(report, "connected") == 40);
}

TEST(an_interrupted_client_leaves_with_its_recording_whole) {
    const char *recording = temp_path("interrupted.twr");
    server s = server_start("--round-seconds 1");
    child bot = bots_start(&s, "--name Ada --record %s", recording);
    child_await(&s.process, "Ada");
    kill(bot.pid, SIGINT);
    expect_exit(&bot, 0);
    server_stop(&s);
    assert_int_equal(run_command(NULL, "tickwire-replay verify %s", recording), 0);
}

TEST(a_hang_up_leaves_each_programs_recording_whole) {
    const char *paths[] = {temp_path("bot.twr"), temp_path("capture.twr"), temp_path("host.twr")};
    signal(SIGHUP, SIG_DFL); /* the tests may themselves run under nohup */
    server s = server_start("--spectators --record %s", paths[2]);
    child bot = bots_start(&s, "--name Ada --record %s", paths[0]);
    child capture =
        child_start("tickwire-replay capture 127.0.0.1:%d --name Bea -o %s", s.port, paths[1]);

    child *programs[] = {&bot, &capture, &s.process};
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(run_command(NULL,
                                     "until tickwire-replay info --json %s | grep -q "
                                     "'^{\"ticks\":[1-9]'; do sleep 0.2; done",
                                     paths[i]),
                         0);
        kill(programs[i]->pid, SIGHUP);
        expect_exit(programs[i], 0);
        assert_int_equal(run_command(NULL, "tickwire-replay verify %s", paths[i]), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fighters_kill_and_respawn_and_the_recording_shows_it),
        cmocka_unit_test(a_seed_gives_the_same_match_on_any_number_of_threads),
        cmocka_unit_test(a_saved_match_goes_on_as_if_it_had_not_stopped),
        cmocka_unit_test(bots_move_and_fire_their_players_until_the_server_ends_the_match),
        cmocka_unit_test(clients_reach_one_server_over_both_families_and_at_a_second_address),
        cmocka_unit_test(light_bots_all_connect_past_a_low_soft_limit_on_descriptors),
        cmocka_unit_test(an_interrupted_client_leaves_with_its_recording_whole),
        cmocka_unit_test(a_hang_up_leaves_each_programs_recording_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
