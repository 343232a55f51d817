#include "shell.h"

#include <signal.h>
#include <tickwire/client.h>
#include <tickwire/platform.h>

TEST(a_capture_has_every_tick_event_and_world_that_was_served) {
    record_duel("duel", "Ada", false);
    serve_and_capture("duel", "--speed 1000000 --owner-data");
    assert_string_equal(shell(0, "tw play captured.twr --changes").out,
                        shell(0, "tw play duel.twr --changes").out);
    shell(0, "tw diff duel.twr captured.twr");
}

TEST(gaps_in_ticks_and_returning_ids_come_through) {
    import_as(
        "gaps",
        "tick,entity,generation,A.x\n0,0,5,1\n1,0,2,2\n500,0,2,\n100000,9,1,3\n5000000000,9,1,4\n",
        NULL);
    serve_and_capture("gaps", "--speed 100");
    assert_string_equal(shell(0, "tw export captured.twr").out, shell(0, "cat in.csv").out);
}

TEST(a_player_is_served_what_a_reference_would_hide) {
    import_as("cards", "tick,entity,Card.face\n0,0,7\n1,0,8\n",
              "component Card { entity holder [visible_with]   u8 face }");
    child server = child_start("tickwire-replay serve '%s' --port 0", temp_path("cards.twr"));
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", child_port(&server));
    tw_client_desc desc = {0};
    tw_client *client;
    assert_ok(tw_enet_connect(&(tw_enet_desc){.address = address}, &desc.transport, NULL));
    assert_ok(tw_client_create(&desc, &client, NULL));

    while (tw_client_update(client, tw_now_ns(), NULL) == TW_OK)
        tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
    assert_int_equal(tw_entity_count(tw_client_mirror(client)), 1);
    tw_client_destroy(client);
    tw_transport_destroy(desc.transport);
    assert_int_equal(child_wait(&server), 0);
}

TEST(a_wrong_password_and_a_port_in_use_are_named) {
    record_duel("duel", "Ada", false);
    child server = child_start("tickwire-replay serve '%s' --port 0 --password sesame --speed 0.5",
                               temp_path("duel.twr"));
    int port = child_port(&server);
    char line[128];

    snprintf(line, sizeof line, "tw serve duel.twr --port %d", port);
    assert_contains(shell(1, line).err, "in use");
    snprintf(line, sizeof line, "tw capture 127.0.0.1:%d -o new.twr --password guess", port);
    assert_contains(shell(1, line).err, "password");
    shell(1, "test -e new.twr");
    snprintf(line, sizeof line, "tw capture 127.0.0.1:%d -o duel.twr", port);
    assert_contains(shell(1, line).err, "--force");

    snprintf(line, sizeof line,
             "tw capture 127.0.0.1:%d -o - --password sesame --ticks 1 | tw info - --json", port);
    assert_contains(shell(0, line).out, "\"first_tick\":10,");
    assert_int_equal(child_stop(&server, SIGTERM), 0);
}

TEST(a_long_match_comes_out_as_it_went_in) {
    write_motion_csv("motion.csv");
    shell(0, "tw import motion.csv -o motion.twr --tick-rate 30");
    serve_and_capture("motion", "--speed 1000000");
    shell(0, "tw export captured.twr | cut -d, -f1,2,4- | cmp - motion.csv");
}

static unsigned long last_tick_of(const char *line) {
    const char *found = strstr(shell(0, line).out, "\"last_tick\":");
    assert_non_null(found);
    return strtoul(found + strlen("\"last_tick\":"), NULL, 10);
}

/* The recording must catch up with a spectator while the server runs, however slow the disk. */
TEST(a_killed_server_leaves_a_recording_that_plays) {
    enum { TICK_RATE = 60 };
    need_program("arena-server");
    child server =
        child_start("arena-server --bind 127.0.0.1 --port 0 --npcs 8 --spectators --record '%s'",
                    temp_path("killed.twr"));

    char line[128];
    snprintf(line, sizeof line, "tw capture 127.0.0.1:%d -o seen.twr --ticks %d",
             child_port(&server), TICK_RATE);
    shell(0, line);
    unsigned long seen = last_tick_of("tw info seen.twr --json");
    uint64_t deadline_ns = tw_now_ns() + 60 * TW_SECOND;
    while (last_tick_of("tw info killed.twr --json") < seen) {
        assert_true(tw_now_ns() < deadline_ns);
        tw_sleep_until(tw_now_ns() + 200 * TW_MILLISECOND);
    }
    assert_int_equal(child_stop(&server, SIGKILL), 128 + SIGKILL);

    assert_true(last_tick_of("tw info killed.twr --json") >= seen);
    assert_contains(shell(1, "tw verify killed.twr").out, "cut short");
    shell(0, "tw diff killed.twr seen.twr --view");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_has_every_tick_event_and_world_that_was_served),
        cmocka_unit_test(gaps_in_ticks_and_returning_ids_come_through),
        cmocka_unit_test(a_player_is_served_what_a_reference_would_hide),
        cmocka_unit_test(a_wrong_password_and_a_port_in_use_are_named),
        cmocka_unit_test(a_long_match_comes_out_as_it_went_in),
        cmocka_unit_test(a_killed_server_leaves_a_recording_that_plays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
