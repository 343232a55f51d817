/* A2S queries of a UDP listener, by the library's client and by raw packets. */
#include "driver.h"

#include "base/bytes.h"
#include "support/udp.h"

#include <tickwire/a2s.h>

#include <unistd.h>

enum { MAX_STEPS = 30000, CHALLENGE_SIZE = 9 };

#define START "\xFF\xFF\xFF\xFF"
static const char ASK_INFO[] = START "TSource Engine Query";

static driver server;
static uint64_t now_ns = 1000 * TW_SECOND;
static tw_a2s_player crowd[300];
static tw_a2s_status advertised;

static int clean_up(void **state) {
    (void)state;
    tw_transport_destroy(server.transport);
    memset(&server, 0, sizeof server);
    return 0;
}

static uint16_t advertise(const char *address, uint32_t players) {
    for (uint32_t i = 0; i < players; i++) {
        crowd[i] = (tw_a2s_player){.score = 100 - (int32_t)i, .seconds = (float)i / 2};
        snprintf(crowd[i].name, sizeof crowd[i].name, "%063u", i);
    }
    advertised =
        (tw_a2s_status){"Zoë's", "dunes",   "arena",          "1.2",         players,
                        4000,    .bots = 2, .password = true, .list = crowd, .list_count = players};
    assert_ok(tw_enet_listen(&(tw_enet_desc){.address = address}, &server.transport, NULL));
    assert_ok(tw_enet_advertise(server.transport, &advertised, NULL));
    return udp_port_in(server.transport->name);
}

/* The clocks move 5 ms a step. `relay` may be NULL. */
static tw_result finish(tw_a2s_query *query, udp_relay *relay, const tw_a2s_status **out,
                        tw_error *err) {
    tw_result result = TW_OK;
    *out = NULL;
    for (int i = 0; i < MAX_STEPS && result == TW_OK && !*out; i++) {
        now_ns += 5 * TW_MILLISECOND;
        result = tw_a2s_query_poll(query, now_ns, out, err);
        if (relay) udp_relay_pump(relay);
        driver_step(&server, now_ns);
        if (relay) udp_relay_pump(relay);
    }
    return result;
}

static tw_a2s_query *ask(const char *address, bool with_players) {
    tw_a2s_query *query;
    assert_ok(tw_a2s_query_create(&(tw_a2s_query_desc){address, .with_players = with_players},
                                  &query, NULL));
    return query;
}

TEST(a_query_gets_the_info_and_a_list_of_any_length) {
    need_source_addresses();
    const uint32_t counts[] = {0, 3, 16, 17, 300};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        char address[TW_ADDRESS_TEXT_SIZE];
        tw_a2s_query *query =
            ask(tw_address_join("127.0.0.2", advertise(":0", counts[i]), address), true);
        const tw_a2s_status *got;
        assert_ok(finish(query, NULL, &got, NULL));

        uint32_t count = counts[i] > 255 ? 255 : counts[i];
        assert_string_equal(got->name, "Zoë's");
        assert_string_equal(got->map, "dunes");
        assert_string_equal(got->game, "arena");
        assert_string_equal(got->version, "1.2");
        assert_true(got->password && got->bots == 2 && got->max_players == 255);
        assert_int_equal(got->round_trip_ns, 5 * TW_MILLISECOND);
        assert_int_equal(got->players, count);
        assert_int_equal(got->list_count, count);
        for (uint32_t k = 0; k < count; k++) {
            assert_string_equal(got->list[k].name, crowd[k].name);
            assert_true(got->list[k].score == crowd[k].score &&
                        got->list[k].seconds == crowd[k].seconds);
        }
        tw_a2s_query_destroy(query);
        clean_up(NULL);
    }
}

static bool lose_some(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    (void)to_server, (void)data, (void)size;
    uint32_t count = ++*(uint32_t *)relay->user;
    return count != 1 && count != 5 && count != 10;
}

static bool cut_the_info(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    (void)relay;
    if (!to_server && data[4] == 'I') memset(data + 5, 'x', size - 5);
    return true;
}

static bool lose_the_list(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    (void)relay, (void)size;
    return !to_server || data[4] != 'U';
}

TEST(a_query_outlasts_losses_and_names_what_went_wrong) {
    advertise("127.0.0.1:0", 60);
    udp_relay relay = udp_relay_open(2, server.transport->name);
    uint32_t seen = 0;
    relay.user = &seen;
    const struct {
        bool (*inspect)(udp_relay *, bool, uint8_t *, size_t);
        tw_result result;
        uint32_t listed;
        const char *words;
    } rows[] = {{lose_some, TW_OK, 60, ""},
                {lose_the_list, TW_OK, 0, ""},
                {cut_the_info, TW_ERR_FORMAT, 0, "is malformed"},
                {NULL, TW_ERR_NOT_FOUND, 0, "no server answered a query at 127.0.0.1:"}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        relay.inspect = rows[i].inspect;
        if (!relay.inspect) assert_ok(tw_enet_advertise(server.transport, NULL, NULL));
        tw_a2s_query *query = ask(relay.address, true);
        const tw_a2s_status *got;
        tw_error err = {""};
        assert_int_equal(finish(query, &relay, &got, &err), rows[i].result);
        assert_int_equal(got != NULL, rows[i].result == TW_OK);
        assert_int_equal(got ? got->list_count : 0, rows[i].listed);
        assert_contains(err.message, rows[i].words);
        tw_a2s_query_destroy(query);
    }
    udp_relay_close(&relay);
}

/* Returns the size of all that came back, the last datagram of which is in `reply`. */
static size_t exchange(int socket, const void *request, size_t size, uint8_t reply[UDP_MAX_SIZE]) {
    uint64_t before = tw_transport_get_stats(server.transport).datagrams_received;
    udp_send(socket, udp_port_in(server.transport->name), request, size);
    for (int i = 0; i < MAX_STEPS; i++) {
        driver_step(&server, now_ns);
        if (tw_transport_get_stats(server.transport).datagrams_received > before) break;
    }
    size_t total = 0;
    for (size_t part; (part = udp_receive(socket, reply, NULL)) > 0;) total += part;
    return total;
}

/* Makes a request for the players with a good challenge. */
static void prove(int socket, uint8_t request[CHALLENGE_SIZE]) {
    uint8_t reply[UDP_MAX_SIZE];
    assert_int_equal(exchange(socket, ASK_INFO, sizeof ASK_INFO, reply), CHALLENGE_SIZE);
    assert_memory_equal(reply, START "A", 5);
    memcpy(request, reply, CHALLENGE_SIZE);
    request[4] = 'U';
}

TEST(an_unproven_address_never_gets_more_than_it_sent) {
    advertise("127.0.0.1:0", 100);
    int first = udp_open(3), second = udp_open(4);
    uint8_t reply[UDP_MAX_SIZE], request[40] = {0}, proven[CHALLENGE_SIZE];
    memcpy(request, ASK_INFO, sizeof ASK_INFO);
    for (const char *kind = "TUVWi"; *kind; kind++) {
        request[4] = (uint8_t)*kind;
        now_ns += 2 * TW_SECOND;
        for (size_t size = 1; size <= sizeof request; size++)
            assert_in_range(exchange(first, request, size, reply), 0, size);
    }

    prove(first, proven);
    assert_int_equal(exchange(second, proven, sizeof proven, reply), CHALLENGE_SIZE);
    now_ns += 29 * TW_SECOND;
    assert_true(exchange(first, proven, sizeof proven, reply) > 7000);
    now_ns += 32 * TW_SECOND;
    assert_int_equal(exchange(first, proven, sizeof proven, reply), CHALLENGE_SIZE);
    close(first);
    close(second);
}

TEST(replies_are_limited_for_each_address_and_in_all) {
    need_source_addresses();
    advertise("127.0.0.1:0", 100);
    uint8_t reply[UDP_MAX_SIZE], request[CHALLENGE_SIZE];
    size_t total = 0;
    for (uint8_t host = 3; host < 60; host++) {
        int socket = udp_open(host);
        size_t bytes = 0;
        prove(socket, request);
        for (int i = 0; i < 12; i++) bytes += exchange(socket, request, sizeof request, reply);
        assert_in_range(bytes, host == 3 ? 40000 : 0, 50000);
        total += bytes;
        close(socket);
    }
    assert_in_range(total, 950000, 1050000);

    /* Requests with no proof do not use up what the address is owed. */
    now_ns += 3 * TW_SECOND;
    int socket = udp_open(3);
    size_t challenges = 0;
    prove(socket, request);
    for (int i = 0; i < 300; i++)
        challenges += exchange(socket, ASK_INFO, sizeof ASK_INFO, reply) > 0;
    assert_in_range(challenges, 90, 110);
    assert_true(exchange(socket, request, sizeof request, reply) > 7000);
    close(socket);
}

TEST(a_hostile_name_leaves_as_text) {
    advertise("127.0.0.1:0", 1);
    strcpy(crowd[0].name, "a\n; quit\x1b[2J\xff");
    assert_ok(tw_enet_advertise(server.transport, &advertised, NULL));
    int socket = udp_open(3);
    uint8_t reply[UDP_MAX_SIZE], request[CHALLENGE_SIZE];
    prove(socket, request);
    assert_true(exchange(socket, request, sizeof request, reply) > 7);
    assert_string_equal((char *)reply + 7, "a\\x0a; quit\\x1b[2J\\xff");
    close(socket);

    tw_error err;
    assert_int_equal(tw_enet_advertise(&(tw_transport){.name = "mine"}, &advertised, &err),
                     TW_ERR_ARGUMENT);
    assert_string_equal(err.message, "mine is not from tw_enet_listen");
}

static tw_result serve_and_ask(tw_allocator allocator, void *context) {
    (void)context;
    tw_a2s_query *query = NULL;
    const tw_a2s_status *got = NULL;
    tw_enet_desc desc = {.address = "127.0.0.1:0", .max_clients = 1, .allocator = allocator};
    tw_result result = tw_enet_listen(&desc, &server.transport, NULL);
    if (result == TW_OK) result = tw_enet_advertise(server.transport, &advertised, NULL);
    if (result == TW_OK) {
        tw_a2s_query_desc asking = {server.transport->name, true, .allocator = allocator};
        result = tw_a2s_query_create(&asking, &query, NULL);
    }
    if (result == TW_OK) result = finish(query, NULL, &got, NULL);
    if (result == TW_OK) assert_int_equal(got->list_count, 40);
    tw_a2s_query_destroy(query);
    clean_up(NULL);
    return result;
}

TEST(a_failed_allocation_leaks_nothing) {
    advertise("127.0.0.1:0", 40);
    clean_up(NULL);
    fail_each_allocation(serve_and_ask, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_query_gets_the_info_and_a_list_of_any_length, clean_up),
        cmocka_unit_test_teardown(a_query_outlasts_losses_and_names_what_went_wrong, clean_up),
        cmocka_unit_test_teardown(an_unproven_address_never_gets_more_than_it_sent, clean_up),
        cmocka_unit_test_teardown(replies_are_limited_for_each_address_and_in_all, clean_up),
        cmocka_unit_test_teardown(a_hostile_name_leaves_as_text, clean_up),
        cmocka_unit_test_teardown(a_failed_allocation_leaks_nothing, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
