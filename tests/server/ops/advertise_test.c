/* --advertise, as server lists see it: through the library, gamedig and qstat. */
#include "harness.h"

#include <tickwire/a2s.h>
#include <tickwire/platform.h>

#include <jansson.h>
#include <signal.h>

/* Enough long names for the list to be split. */
enum { PLAYERS = 24 };

#define HOSTILE "a\n; quit"

static child server;
static int port;
static remote_client *players[PLAYERS];

/* Asks until the list is that long. The caller destroys the query. */
static const tw_a2s_status *await_list(int at_port, uint32_t count, tw_a2s_query **query) {
    char address[TW_ADDRESS_TEXT_SIZE];
    tw_a2s_query_desc desc = {tw_address_join("127.0.0.1", (uint32_t)at_port, address), true,
                              .timeout_ms = 60000};
    for (int attempt = 0; attempt < 300; attempt++) {
        const tw_a2s_status *status = NULL;
        assert_ok(tw_a2s_query_create(&desc, query, NULL));
        while (!status) {
            assert_ok(tw_a2s_query_poll(*query, tw_now_ns(), &status, NULL));
            tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
        }
        if (status->list_count == count) return status;
        tw_a2s_query_destroy(*query);
        tw_sleep_until(tw_now_ns() + 200 * TW_MILLISECOND);
    }
    fail_msg("the list never had %u players", count);
    return NULL;
}

static int start_a_full_server(void **state) {
    (void)state;
    server = child_start(DOTS "--advertise 'Zoë and friends' --max-clients %d --timeout 600000",
                         PLAYERS);
    port = child_port(&server);
    for (int i = 0; i < PLAYERS; i++) {
        char name[64];
        snprintf(name, sizeof name, "player-%056d", i);
        players[i] = remote_join(port, i == 0 ? HOSTILE : name);
    }
    tw_a2s_query *query;
    await_list(port, PLAYERS, &query);
    tw_a2s_query_destroy(query);
    return 0;
}

static int stop_the_server(void **state) {
    (void)state;
    for (int i = 0; i < PLAYERS; i++) remote_leave(players[i]);
    return child_stop(&server, SIGTERM);
}

TEST(a_full_server_gives_the_games_map_and_scores) {
    tw_a2s_query *query;
    const tw_a2s_status *status = await_list(port, PLAYERS, &query);
    assert_string_equal(status->name, "Zoë and friends");
    assert_string_equal(status->map, "meadow");
    assert_string_equal(status->game, "dots");
    assert_true(status->players == PLAYERS && status->max_players == PLAYERS && !status->password);
    assert_string_equal(status->list[0].name, "a\\x0a; quit");
    assert_int_equal(status->list[2].score, 10 * tw_client_player(players[2]->client));
    assert_true(status->list[0].seconds > status->list[PLAYERS - 1].seconds);
    tw_a2s_query_destroy(query);
}

TEST(gamedig_lists_the_server_and_its_players) {
    need_program("gamedig");
    child gamedig;
    assert_int_equal(
        run_command(&gamedig,
                    "gamedig --type protocol-valve --givenPortOnly --socketTimeout 15000 "
                    "--attemptTimeout 60000 --requestRules --requestRulesRequired 127.0.0.1:%d",
                    port),
        0);
    assert_contains(gamedig.out, "\"map\":\"meadow\"");
    json_t *found = json_loads(gamedig.out, 0, NULL), *list = json_object_get(found, "players");
    assert_string_equal(json_string_value(json_object_get(found, "name")), "Zoë and friends");
    assert_int_equal(json_integer_value(json_object_get(found, "maxplayers")), PLAYERS);
    assert_int_equal(json_array_size(list), PLAYERS);
    assert_contains(gamedig.out, "\"name\":\"a\\\\x0a; quit\"");
    assert_contains(gamedig.out, "00023\"");
    json_decref(found);
}

TEST(qstat_lists_the_server_and_its_players) {
    need_program("quakestat");
    child qstat;
    assert_int_equal(run_command(&qstat,
                                 "quakestat -P -raw '|' -interval 5 -timeout 60 -a2s 127.0.0.1:%d",
                                 port),
                     0);
    assert_contains(qstat.out, " and friends|meadow|24|24|");
    assert_contains(qstat.out, "\na\\x0a; quit|10|");
    assert_contains(qstat.out, "00023|240|");
}

TEST(a_server_with_a_password_answers_and_one_that_is_not_advertised_does_not) {
    child locked = child_start(DOTS "--advertise locked --password sesame");
    tw_a2s_query *query;
    assert_true(await_list(child_port(&locked), 0, &query)->password);
    tw_a2s_query_destroy(query);
    assert_int_equal(child_stop(&locked, SIGTERM), 0);

    /* Once a later client has been answered, the query has been read. */
    child quiet = child_start(DOTS);
    char address[TW_ADDRESS_TEXT_SIZE];
    const tw_a2s_status *status;
    tw_a2s_query_desc desc = {
        .address = tw_address_join("127.0.0.1", (uint32_t)child_port(&quiet), address)};
    assert_ok(tw_a2s_query_create(&desc, &query, NULL));
    for (uint64_t second = 0; second < 3; second++) {
        assert_ok(tw_a2s_query_poll(query, second * TW_SECOND, &status, NULL));
        remote_leave(remote_join(child_port(&quiet), "probe"));
    }
    assert_int_equal(tw_a2s_query_poll(query, 3 * TW_SECOND, &status, NULL), TW_ERR_NOT_FOUND);
    tw_a2s_query_destroy(query);

    child_type(&quiet, "set advertise found\n");
    assert_string_equal(await_list(child_port(&quiet), 0, &query)->name, "found");
    tw_a2s_query_destroy(query);
    assert_int_equal(child_stop(&quiet, SIGTERM), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_server_gives_the_games_map_and_scores),
        cmocka_unit_test(gamedig_lists_the_server_and_its_players),
        cmocka_unit_test(qstat_lists_the_server_and_its_players),
        cmocka_unit_test(a_server_with_a_password_answers_and_one_that_is_not_advertised_does_not),
    };
    return cmocka_run_group_tests(tests, start_a_full_server, stop_the_server);
}
