/* A server in an Agones pod. */
#include "harness.h"
#include "sidecar.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static child start_at(int port, const char *flags) {
    return child_start("env AGONES_SDK_HTTP_PORT=%d " DOTS
                       "--max-clients 8 --tick-rate 30 --timeout 120000 %s",
                       port, flags);
}

static void finish(sidecar *agones, child *server) {
    assert_int_equal(child_stop(server, SIGTERM), 0);
    assert_string_equal(agones->state, "Shutdown");
    sidecar_stop(agones);
}

TEST(a_server_publishes_its_key_and_reports_ready_health_players_and_shutdown) {
    sidecar *agones = sidecar_start(0);
    char flags[512];
    snprintf(flags, sizeof flags, "--key-file %s", temp_path("key"));
    child server = start_at(agones->port, flags);
    await_state(agones, "Ready");
    assert_true(agones->had_key_when_ready);
    const char *key = child_await(&server, "public key is ");
    char annotation[128];
    snprintf(annotation, sizeof annotation, "public-key=%.*s", (int)strcspn(key, "\n"), key);
    assert_string_equal(agones->key, annotation);
    await_value(&agones->capacity, 8);

    remote_client *player = remote_join(child_port(&server), "player");
    await_value(&agones->count, 1);
    child_type(&server, "set max-clients 5\n");
    await_value(&agones->capacity, 5);
    remote_leave(player);
    await_value(&agones->count, 0);
    await_calls(agones, ROUTE_HEALTH, 1);
    finish(agones, &server);
}

typedef enum match_kind {
    NOBODY_COMES,
    ALLOCATED_AND_PLAYED,
    JOINED_DIRECTLY,
    MATCH_KINDS
} match_kind;

static void run_match(sidecar *agones, match_kind kind) {
    agones->state = "Scheduled";
    agones->count = 0;
    for (int route = 0; route < ROUTE_COUNT; route++) agones->calls[route] = 0;
    child server =
        start_at(agones->port, kind == ALLOCATED_AND_PLAYED ? "" : "--exit-when-empty 0.05");
    await_state(agones, "Ready");
    if (kind == NOBODY_COMES) await_calls(agones, ROUTE_STATE, 2); /* it waits in the buffer */
    assert_int_equal(agones->calls[ROUTE_SHUTDOWN], 0);

    if (kind != JOINED_DIRECTLY) agones->state = "Allocated";
    if (kind != NOBODY_COMES) {
        remote_client *player = remote_join(child_port(&server), "player");
        assert_int_equal(remote_reason(player), TW_REASON_NONE);
        await_state(agones, "Allocated");
        child_type(&server, "set exit-when-empty 0.05\n");
        remote_leave(player);
    }
    assert_int_equal(child_wait(&server), 0);
    assert_contains(server.err, "nobody has played");
    assert_string_equal(agones->state, "Shutdown");
    assert_int_equal(agones->calls[ROUTE_READY], 1);
    assert_int_equal(agones->calls[ROUTE_ALLOCATE], kind == JOINED_DIRECTLY);
}

TEST(thirty_matches_in_turn_each_give_their_place_back) {
    sidecar *agones = sidecar_start(0);
    for (int match = 0; match < 30; match++) run_match(agones, match % MATCH_KINDS);
    sidecar_stop(agones);
}

TEST(reserved_places_are_taken_by_joins_and_left_alone_otherwise) {
    sidecar *agones = sidecar_start(0);
    child server = start_at(agones->port, "--reservation-seconds 600");
    await_value(&agones->capacity, 8);
    agones->count += 3;

    remote_client *first = remote_join(child_port(&server), "first");
    await_calls(agones, ROUTE_READ_COUNT, 3);
    assert_int_equal(agones->count, 3);
    remote_leave(first);
    await_value(&agones->count, 2);
    finish(agones, &server);
}

TEST(a_reserved_place_that_nobody_takes_is_freed) {
    sidecar *agones = sidecar_start(0);
    child server = start_at(agones->port, "--reservation-seconds 0.2");
    remote_client *player = remote_join(child_port(&server), "player");
    await_value(&agones->count, 1);
    agones->count += 3;
    await_value(&agones->count, 1);
    remote_leave(player);
    finish(agones, &server);
}

TEST(a_ready_that_got_no_answer_is_repeated_only_if_it_was_lost) {
    sidecar *taken = sidecar_start(0), *lost = sidecar_start(0);
    taken->silences[ROUTE_READY] = lost->losses[ROUTE_READY] = 1;
    child first = start_at(taken->port, ""), second = start_at(lost->port, "");
    await_state(taken, "Ready");
    taken->state = "Allocated";

    await_state(lost, "Ready");
    assert_int_equal(lost->calls[ROUTE_READY], 2);
    await_calls(taken, ROUTE_READ_COUNT, 2);
    assert_int_equal(taken->calls[ROUTE_READY], 1);
    assert_string_equal(taken->state, "Allocated");
    finish(taken, &first);
    finish(lost, &second);
}

TEST(a_sidecar_that_starts_late_is_waited_for) {
    int port, reserved = bind_loopback(&port);
    child server = start_at(port, "");
    child_await(&server, "does not answer");
    remote_client *player = remote_join(child_port(&server), "early");

    close(reserved);
    sidecar *agones = sidecar_start(port);
    await_state(agones, "Allocated");
    await_value(&agones->count, 1);
    remote_leave(player);
    finish(agones, &server);
}

TEST(a_call_that_fails_is_made_again_and_no_change_counts_twice) {
    sidecar *agones = sidecar_start(0);
    for (int route = 0; route < ROUTE_COUNT; route++) agones->failures[route] = 2;
    child server = start_at(agones->port, "");
    await_value(&agones->capacity, 8);

    agones->silences[ROUTE_UPDATE_COUNT] = 1;
    remote_client *player = remote_join(child_port(&server), "player");
    await_state(agones, "Allocated");
    await_value(&agones->count, 1);
    await_calls(agones, ROUTE_READ_COUNT, 3);
    assert_int_equal(agones->count, 1);
    remote_leave(player);
    finish(agones, &server);
    assert_contains(server.err, "answers /ready with 500");
}

TEST(a_sidecar_that_hangs_holds_up_neither_ticks_nor_the_exit) {
    int port, listener = bind_loopback(&port);
    assert_int_equal(listen(listener, 64), 0);
    child server = start_at(port, "");
    remote_client *player = remote_join(child_port(&server), "player");
    assert_int_equal(remote_reason(player), TW_REASON_NONE);
    remote_leave(player);

    assert_int_equal(child_stop(&server, SIGTERM), 0);
    assert_contains(server.err, "does not answer /shutdown");
    close(listener);
}

TEST(a_bad_port_is_named) {
    expect_failure(2, "AGONES_SDK_HTTP_PORT: 'soon' is no port", "AGONES_SDK_HTTP_PORT=soon " DOTS);
}

TEST(outside_a_fleet_an_empty_server_exits_though_nobody_came) {
    child server;
    assert_int_equal(run_command(&server, DOTS "--exit-when-empty 0.1"), 0);
    assert_contains(server.err, "nobody has played for 0.1 s");
}

TEST(a_key_may_be_a_read_only_secret_of_a_group) {
    const char *key = temp_path("secret");
    assert_int_equal(run_command(NULL, DOTS "--ticks 1 --key-file %s", key), 0);
    assert_int_equal(run_command(NULL, "chmod 440 %s && " DOTS "--ticks 1 --key-file %s", key, key),
                     0);
    const char *const too_open[] = {"444", "640", "460"};
    for (size_t i = 0; i < 3; i++)
        expect_failure(1, "chmod 600", "chmod %s %s && " DOTS "--ticks 1 --key-file %s",
                       too_open[i], key, key);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_publishes_its_key_and_reports_ready_health_players_and_shutdown),
        cmocka_unit_test(thirty_matches_in_turn_each_give_their_place_back),
        cmocka_unit_test(reserved_places_are_taken_by_joins_and_left_alone_otherwise),
        cmocka_unit_test(a_reserved_place_that_nobody_takes_is_freed),
        cmocka_unit_test(a_ready_that_got_no_answer_is_repeated_only_if_it_was_lost),
        cmocka_unit_test(a_sidecar_that_starts_late_is_waited_for),
        cmocka_unit_test(a_call_that_fails_is_made_again_and_no_change_counts_twice),
        cmocka_unit_test(a_sidecar_that_hangs_holds_up_neither_ticks_nor_the_exit),
        cmocka_unit_test(a_bad_port_is_named),
        cmocka_unit_test(outside_a_fleet_an_empty_server_exits_though_nobody_came),
        cmocka_unit_test(a_key_may_be_a_read_only_secret_of_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
