/* Addresses over real UDP on loopback: both families, several of them, and a peer's new one. */
#include "driver.h"

#include <tickwire/browser.h>

#include "support/udp.h"
#include "transport/address.h"

#include <unistd.h>

enum { MAX_STEPS = 30000 };

static driver server, client;
static udp_relay relay;

static void step(void) {
    if (client.transport) driver_step(&client, tw_now_ns());
    if (relay.server_port) udp_relay_pump(&relay);
    driver_step(&server, tw_now_ns());
    if (relay.server_port) udp_relay_pump(&relay);
    tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
}

static void await(const uint32_t *counter, uint32_t value) {
    for (int i = 0; i < MAX_STEPS && *counter < value; i++) step();
    assert_int_equal(*counter, value);
}

static int clean_up(void **state) {
    (void)state;
    tw_transport_destroy(client.transport);
    tw_transport_destroy(server.transport);
    if (relay.server_port) udp_relay_close(&relay);
    memset(&server, 0, sizeof server);
    memset(&client, 0, sizeof client);
    relay = (udp_relay){0};
    return 0;
}

static uint16_t listen_on(const char *address) {
    assert_ok(tw_enet_listen(&(tw_enet_desc){.address = address}, &server.transport, NULL));
    return udp_port_in(server.transport->name);
}

static void exchange_both_kinds(void) {
    server.reliable = server.datagrams = client.reliable = client.datagrams = 0;
    for (int from_server = 0; from_server < 2; from_server++) {
        driver *from = from_server ? &server : &client, *to = from_server ? &client : &server;
        assert_ok(driver_send(from, TW_DELIVERY_DATAGRAM, 0, 1172));
        assert_ok(driver_send(from, TW_DELIVERY_RELIABLE, 0, 1172));
        await(&to->reliable, 1);
        await(&to->datagrams, 1);
    }
}

static void await_connection(void) {
    uint32_t before = server.connects;
    client.connects = 0;
    await(&client.connects, 1);
    await(&server.connects, before + 1);
    exchange_both_kinds();
}

/* A client drops what does not come from the address that it dialled. */
static void play_at(const char *host, uint16_t port) {
    char address[TW_ADDRESS_TEXT_SIZE];
    tw_transport_destroy(client.transport);
    tw_enet_desc desc = {.address = tw_address_join(host, port, address)};
    assert_ok(tw_enet_connect(&desc, &client.transport, NULL));
    await_connection();
    assert_true(server.local);
}

TEST(addresses_split_and_join) {
    const struct {
        const char *text, *host;
        uint32_t port;
        const char *joined; /* with port 9 */
    } rows[] = {
        {"game.example", "game.example", 24680, "game.example:9"},
        {"10.0.0.1:5", "10.0.0.1", 5, "10.0.0.1:5"},
        {"::", "::", 24680, "[::]:9"},
        {"2001:db8::1:5", "2001:db8::1:5", 24680, "[2001:db8::1:5]:9"},
        {"[::1]", "::1", 24680, "[::1]:9"},
        {"[fe80::1%eth0]:5", "fe80::1%eth0", 5, "[fe80::1%eth0]:5"},
        {"", "", 24680, ":9"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        tw_host_port split;
        char joined[TW_ADDRESS_TEXT_SIZE];
        assert_ok(tw_address_split(rows[i].text, true, &split, NULL));
        assert_string_equal(split.host, rows[i].host);
        assert_int_equal(split.port, rows[i].port);
        assert_string_equal(tw_address_join(rows[i].text, 9, joined), rows[i].joined);
    }

    const char *bad[] = {"[::1", "[::1]5", "[]:5", "[10.0.0.1]:5", "[::1]:", "::1:24680", "1:2:x"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        tw_address_list list;
        tw_error err;
        assert_int_equal(tw_address_resolve(bad[i], true, &list, &err), TW_ERR_ARGUMENT);
        assert_contains(err.message, bad[i]);
    }
}

TEST(one_port_serves_both_families_from_the_address_that_was_dialled) {
    need_source_addresses();
    need_ipv6();
    uint16_t port = listen_on("[::]:0");
    assert_contains(server.transport->name, "[::]:");

    play_at("::1", port);
    assert_string_equal(server.address, "::1");
    play_at("127.0.0.1", port);
    assert_string_equal(server.address, "127.0.0.1");
    play_at("127.0.0.2", port);
    play_at("::ffff:127.0.0.3", port);
    play_at("::", port);
}

TEST(an_ipv4_listener_replies_from_the_address_that_was_dialled) {
    need_source_addresses();
    uint16_t port = listen_on(":0");
    assert_contains(server.transport->name, "0.0.0.0:");
    play_at("127.0.0.2", port);
    play_at("0.0.0.0", port);
    play_at("localhost", port);
}

TEST(a_names_addresses_are_tried_in_turn) {
    need_ipv6();
    uint16_t port = listen_on("127.0.0.1:0");

    /* The first two are the test's own, and never reply. */
    tw_address_list list = {.count = 3, .name = "game.example:24680"};
    tw_udp_socket silent[2];
    const char *hosts[] = {"::1", "127.0.0.2", "127.0.0.1"};
    for (int i = 0; i < 3; i++) assert_true(tw_ip_parse(hosts[i], &list.addresses[i].ip));
    for (int i = 0; i < 2; i++) {
        assert_ok(tw_udp_open(&list.addresses[i], 1 << 16, &silent[i], NULL));
        list.addresses[i] = silent[i].bound;
    }
    list.addresses[2].port = port;

    assert_ok(tw_enet_connect_to(&(tw_enet_desc){0}, &list, &client.transport, NULL));
    assert_string_equal(client.transport->name, "game.example:24680");
    await_connection();
    assert_string_equal(client.transport->name, server.transport->name);
    for (int i = 0; i < 2; i++) {
        uint8_t data[100];
        assert_int_equal(tw_udp_receive(&silent[i], &(tw_udp_message){.data = data}, 1, 100), 1);
        tw_udp_close(&silent[i]);
    }
}

TEST(an_ipv6_subscriber_is_a_64) {
    const char *rows[][2] = {{"2001:db8:1:2:3:4:5:6", "2001:db8:1:2::"},
                             {"10.1.2.3", "10.1.2.3"},
                             {"64:ff9b::a01:203", "64:ff9b::a01:203"},
                             {"::1", "::1"}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        tw_ip ip;
        char text[TW_IP_TEXT_SIZE];
        assert_true(tw_ip_parse(rows[i][0], &ip));
        ip = tw_ip_subscriber(&ip);
        tw_ip_format(&ip, text);
        assert_string_equal(text, rows[i][1]);
    }
}

static void connect_through_relay(void) {
    listen_on("127.0.0.1:0");
    relay = udp_relay_open(2, server.transport->name);
    assert_ok(tw_enet_connect(&(tw_enet_desc){.address = relay.address}, &client.transport, NULL));
    await_connection();
}

TEST(only_datagrams_come_by_a_new_path_until_the_caller_migrates) {
    need_source_addresses();
    for (int conditioned = 0; conditioned < 2; conditioned++) {
        listen_on("127.0.0.1:0");
        if (conditioned)
            assert_ok(tw_transport_worsen(&server.transport, &(tw_network_desc){0}, NULL));
        relay = udp_relay_open(2, server.transport->name);
        tw_enet_desc desc = {.address = relay.address};
        assert_ok(tw_enet_connect(&desc, &client.transport, NULL));
        await_connection();

        int old = relay.back;
        relay.back = udp_open(3);
        assert_ok(driver_send(&client, TW_DELIVERY_RELIABLE, 1, 4));
        assert_ok(driver_send(&client, TW_DELIVERY_DATAGRAM, 1, 4));
        await(&server.off_path, 1);
        assert_string_equal(server.path.address, "127.0.0.3");

        tw_transport *listener = server.transport;
        assert_ok(driver_send(&server, TW_DELIVERY_DATAGRAM, 100, 4));
        assert_ok(listener->send_on_path(listener, server.peer, &server.path, (uint8_t[4]){0}, 4));
        await(&client.datagrams, 2);
        assert_int_equal(client.numbers[1], 0);
        assert_int_equal(server.reliable, 1);

        listener->migrate(listener, server.peer, &server.path);
        await(&server.reliable, 2);
        exchange_both_kinds();
        assert_int_equal(server.off_path, 1);
        close(old);
        clean_up(NULL);
    }
}

static bool count_to_client(udp_relay *from, bool to_server, uint8_t *data, size_t size) {
    (void)data;
    if (!to_server) *(uint64_t *)from->user += size + 28;
    return true;
}

TEST(wire_bytes_are_what_the_socket_sent) {
    connect_through_relay();
    tw_transport *listener = server.transport;
    uint64_t seen = listener->wire_bytes(listener, server.peer);
    relay.inspect = count_to_client;
    relay.user = &seen;
    for (uint32_t i = 1; i < 40; i++) {
        assert_ok(driver_send(&server, TW_DELIVERY_DATAGRAM, i, 25 * i));
        assert_ok(driver_send(&server, TW_DELIVERY_RELIABLE, i, 7 * i));
        assert_ok(driver_send(&client, TW_DELIVERY_RELIABLE, i, 4));
        if (i % 3 == 0) step();
    }
    await(&client.reliable, 40);
    await(&server.reliable, 40);
    assert_int_equal(listener->wire_bytes(listener, server.peer), seen);
}

TEST(a_native_build_refuses_a_browsers_connection) {
    tw_transport *transport;
    tw_error err;
    assert_int_equal(tw_browser_connect(&(tw_browser_desc){0}, &transport, &err), TW_ERR_IO);
    assert_null(transport);
    assert_contains(err.message, "for a browser");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_native_build_refuses_a_browsers_connection),
        cmocka_unit_test(addresses_split_and_join),
        cmocka_unit_test_teardown(one_port_serves_both_families_from_the_address_that_was_dialled,
                                  clean_up),
        cmocka_unit_test_teardown(an_ipv4_listener_replies_from_the_address_that_was_dialled,
                                  clean_up),
        cmocka_unit_test_teardown(a_names_addresses_are_tried_in_turn, clean_up),
        cmocka_unit_test(an_ipv6_subscriber_is_a_64),
        cmocka_unit_test_teardown(only_datagrams_come_by_a_new_path_until_the_caller_migrates,
                                  clean_up),
        cmocka_unit_test_teardown(wire_bytes_are_what_the_socket_sent, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
