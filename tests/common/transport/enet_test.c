/* The ENet transport over loopback, with a relay between its two ends. */
#include "driver.h"

#include "support/udp.h"

#include <tickwire/math.h>

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_STEPS = 30000 };

typedef struct pair {
    driver server, client;
    udp_relay relay;
    uint64_t skipped_ns; /* added to the clock, to reach a deadline without waiting */
    uint8_t header[4];   /* of the client's last datagram */
    size_t largest;
    uint64_t random;
    uint32_t loss_percent;
} pair;

static bool watch(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    pair *self = relay->user;
    if (to_server) memcpy(self->header, data, sizeof self->header);
    if (size > self->largest) self->largest = size;
    return tw_random_below(&self->random, 100) >= self->loss_percent;
}

static void step(pair *self) {
    uint64_t now_ns = tw_now_ns() + self->skipped_ns;
    if (self->client.transport) driver_step(&self->client, now_ns);
    udp_relay_pump(&self->relay);
    driver_step(&self->server, now_ns);
    udp_relay_pump(&self->relay);
    tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
}

static void await(pair *self, const uint32_t *counter, uint32_t value) {
    for (int i = 0; i < MAX_STEPS && *counter < value; i++) step(self);
    assert_int_equal(*counter, value);
}

static pair *listen_only(tw_enet_desc server) {
    pair *self = calloc(1, sizeof *self);
    assert_non_null(self);
    server.address = "127.0.0.1:0";
    assert_ok(tw_enet_listen(&server, &self->server.transport, NULL));
    self->relay = udp_relay_open(2, self->server.transport->name);
    self->relay.inspect = watch;
    self->relay.user = self;
    step(self);
    return self;
}

static void start_client(pair *self, tw_enet_desc client) {
    client.address = self->relay.address;
    assert_ok(tw_enet_connect(&client, &self->client.transport, NULL));
}

static pair *connect_pair(tw_enet_desc server, tw_enet_desc client) {
    pair *self = listen_only(server);
    start_client(self, client);
    await(self, &self->client.connects, 1);
    await(self, &self->server.connects, 1);
    return self;
}

static void destroy_pair(pair *self) {
    tw_transport_destroy(self->client.transport);
    tw_transport_destroy(self->server.transport);
    udp_relay_close(&self->relay);
    free(self);
}

static tw_transport_stats server_stats(pair *self) {
    self->skipped_ns += TW_SECOND / 10; /* its peers are counted that often */
    step(self);
    return tw_transport_get_stats(self->server.transport);
}

static void expect_error(bool listening, tw_enet_desc desc, tw_result result, const char *words) {
    tw_transport *transport;
    tw_error err;
    assert_int_equal((listening ? tw_enet_listen : tw_enet_connect)(&desc, &transport, &err),
                     result);
    assert_null(transport);
    assert_contains(err.message, words);
}

TEST(a_bad_address_is_named) {
    expect_error(false, (tw_enet_desc){.address = "no such host:1"}, TW_ERR_NOT_FOUND,
                 "unknown host 'no such host'");
    expect_error(false, (tw_enet_desc){.address = "127.0.0.256"}, TW_ERR_NOT_FOUND, "unknown host");
    expect_error(false, (tw_enet_desc){.address = "127.0.0.1:65536"}, TW_ERR_ARGUMENT,
                 "from 1 to 65535");
    expect_error(false, (tw_enet_desc){.address = "127.0.0.1:0"}, TW_ERR_ARGUMENT, "port");
    expect_error(true, (tw_enet_desc){.address = "127.0.0.1:"}, TW_ERR_ARGUMENT, "port");
    expect_error(true, (tw_enet_desc){.address = "127.0.0.1:http"}, TW_ERR_ARGUMENT, "port");
    expect_error(false, (tw_enet_desc){.address = "::1:24680"}, TW_ERR_ARGUMENT, "[::1]:24680");
    expect_error(false, (tw_enet_desc){0}, TW_ERR_ARGUMENT, "names no host");
    expect_error(true, (tw_enet_desc){.max_datagram_bytes = 575}, TW_ERR_ARGUMENT, "from 576");
    expect_error(true, (tw_enet_desc){.max_clients = 5000}, TW_ERR_ARGUMENT, "at most 4000");
}

TEST(a_port_in_use_is_named) {
    pair *self = listen_only((tw_enet_desc){0});
    const char *taken = self->server.transport->name;
    expect_error(true, (tw_enet_desc){.address = taken}, TW_ERR_EXISTS,
                 "the port is already in use");
    expect_error(true, (tw_enet_desc){.address = taken}, TW_ERR_EXISTS, taken);
    destroy_pair(self);
}

TEST(no_size_is_fragmented_or_silently_reliable) {
    pair *self = connect_pair((tw_enet_desc){0}, (tw_enet_desc){0});
    assert_string_equal(self->server.address, "127.0.0.2");
    assert_true(self->server.local);
    assert_int_equal(self->server.max_payload, 1172);

    for (uint32_t size = 1100; size <= 1500; size++) {
        tw_result result = driver_send(&self->server, TW_DELIVERY_DATAGRAM, size, size);
        assert_int_equal(result, size <= 1172 ? TW_OK : TW_ERR_ARGUMENT);
    }
    await(self, &self->client.datagrams, 73);
    assert_int_equal(self->client.reliable, 0);
    assert_in_range(self->largest, 1172, 1200);
    destroy_pair(self);
}

TEST(the_lower_datagram_size_holds_whichever_end_sets_it) {
    const tw_enet_desc low = {.max_datagram_bytes = 900}, usual = {0};
    for (int server_is_low = 0; server_is_low < 2; server_is_low++) {
        pair *self = server_is_low ? connect_pair(low, usual) : connect_pair(usual, low);
        assert_int_equal(self->server.max_payload, 872);
        assert_int_equal(self->client.max_payload, 872);
        for (uint32_t i = 0; i < 20; i++) {
            assert_ok(driver_send(&self->client, TW_DELIVERY_DATAGRAM, i, 100));
            assert_ok(driver_send(&self->server, TW_DELIVERY_DATAGRAM, i, 100));
        }
        await(self, &self->server.datagrams, 20);
        assert_in_range(self->largest, 800, 900);
        destroy_pair(self);
    }
}

TEST(reliable_packets_flow_through_loss_within_a_window) {
    pair *self = connect_pair((tw_enet_desc){0}, (tw_enet_desc){0});
    self->loss_percent = 10;
    uint32_t sent = 0;
    while (driver_send(&self->client, TW_DELIVERY_RELIABLE, sent, 1172) == TW_OK) sent++;
    assert_int_equal(sent, 64);

    tw_transport *client = self->client.transport;
    for (int i = 0; i < MAX_STEPS && sent < 900; i++) {
        for (uint32_t room = client->reliable_room(client, 0); room > 0; room--) {
            assert_ok(driver_send(&self->client, TW_DELIVERY_RELIABLE, sent++, 1172));
        }
        step(self);
    }
    await(self, &self->server.reliable, sent);
    assert_true(sent >= 900);
    assert_int_equal(server_stats(self).datagrams_dropped, 0);
    assert_int_equal(server_stats(self).throttled_peers, 0);
    destroy_pair(self);
}

static void send_datagrams(driver *from, uint32_t first, uint32_t end, size_t size) {
    for (uint32_t i = first; i < end; i++)
        assert_ok(driver_send(from, TW_DELIVERY_DATAGRAM, i, size));
}

TEST(on_a_clean_link_both_kinds_of_packet_keep_one_order) {
    pair *self = connect_pair((tw_enet_desc){0}, (tw_enet_desc){0});
    for (int i = 0; i < 20; i++) step(self);

    tw_transport *client = self->client.transport;
    send_datagrams(&self->client, 0, 5, 500);
    assert_ok(driver_send(&self->client, TW_DELIVERY_RELIABLE, 0, 4));
    send_datagrams(&self->client, 5, 10, 500);
    client->flush(client);
    send_datagrams(&self->client, 10, 15, 500);

    await(self, &self->server.datagrams, 15);
    assert_int_equal(self->server.datagrams_before_reliable, 5);
    for (uint32_t i = 0; i < 15; i++) assert_int_equal(self->server.numbers[i], i);
    destroy_pair(self);
}

/* ENet itself would drop an unsequenced packet that is 32,768 ahead of the last one that it saw. */
TEST(a_datagram_beside_a_reliable_packet_arrives_after_a_long_run_of_others) {
    enum { RUN = 40000, AT_ONCE = 500 };
    pair *self = connect_pair((tw_enet_desc){0}, (tw_enet_desc){0});
    for (uint32_t sent = 0; sent < RUN; sent += AT_ONCE) {
        send_datagrams(&self->server, sent, sent + AT_ONCE, 4);
        await(self, &self->client.datagrams, sent + AT_ONCE);
    }

    send_datagrams(&self->server, RUN, RUN + 1, 4);
    assert_ok(driver_send(&self->server, TW_DELIVERY_RELIABLE, 0, 4));
    await(self, &self->client.reliable, 1);
    assert_int_equal(self->client.datagrams, RUN + 1);
    destroy_pair(self);
}

TEST(closing_delivers_what_was_sent_and_then_disconnects) {
    pair *self = connect_pair((tw_enet_desc){0}, (tw_enet_desc){0});
    assert_ok(driver_send(&self->server, TW_DELIVERY_RELIABLE, 0, 4));
    self->server.transport->close(self->server.transport, self->server.peer);
    assert_int_equal(driver_send(&self->server, TW_DELIVERY_DATAGRAM, 0, 4), TW_ERR_CLOSED);

    await(self, &self->client.disconnects, 1);
    step(self);
    assert_int_equal(self->client.reliable, 1);
    assert_int_equal(self->server.disconnects, 0);
    destroy_pair(self);
}

/* Puts `count` datagrams from a stranger, of the sizes in turn, ahead of one from the peer. One
 * round must reach that. They fit the smallest socket buffer that Linux grants by default. */
static void expect_one_round(pair *self, bool to_server, const size_t sizes[4], int count) {
    static const uint8_t junk[5000] = {0x0F, 0xFF};
    driver *from = to_server ? &self->client : &self->server;
    driver *to = to_server ? &self->server : &self->client;
    uint16_t port = to_server ? self->relay.server_port : self->relay.client_port;

    int stranger = udp_open(3);
    for (int i = 0; i < count; i++) udp_send(stranger, port, junk, i < 4 ? sizes[i] : sizes[i % 2]);
    close(stranger);
    assert_ok(driver_send(from, TW_DELIVERY_DATAGRAM, 0, 4));
    from->transport->flush(from->transport);
    udp_relay_pump(&self->relay);

    uint32_t before = to->datagrams;
    driver_step(to, tw_now_ns());
    assert_int_equal(to->datagrams, before + 1);
}

TEST(one_round_reads_past_junk_and_empty_and_oversize_datagrams) {
    const size_t mixes[][4] = {
        {20, 20, 20, 20}, {20, 20, 20, 0}, {20, 20, 20, 5000},
        {0, 0, 0, 0},     {0, 20, 0, 20},  {0, 0, 5000, 4097},
    };
    pair *self = connect_pair((tw_enet_desc){0}, (tw_enet_desc){0});
    for (int i = 0; i < 20; i++) step(self);
    for (size_t i = 0; i < sizeof mixes / sizeof *mixes; i++) {
        for (int to_server = 0; to_server < 2; to_server++) {
            expect_one_round(self, to_server, mixes[i], 4);
            expect_one_round(self, to_server, mixes[i], 300);
        }
    }

    uint64_t before = server_stats(self).datagrams_dropped;
    expect_one_round(self, true, mixes[3], 300);
    assert_int_equal(server_stats(self).datagrams_dropped - before, 300);
    destroy_pair(self);
}

static int socket_on(uint16_t port) {
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        struct sockaddr_in address = {0};
        socklen_t size = sizeof address;
        getsockname(descriptor, (struct sockaddr *)&address, &size);
        if (address.sin_family == AF_INET && ntohs(address.sin_port) == port) return descriptor;
    }
    return -1;
}

TEST(one_round_reads_past_socket_errors) {
    pair *self = connect_pair((tw_enet_desc){0}, (tw_enet_desc){0});
    for (int i = 0; i < 20; i++) step(self);

    /* With this, each answer to a port that has closed makes the next read fail. */
    int listener = socket_on(self->relay.server_port);
    assert_int_equal(setsockopt(listener, IPPROTO_IP, IP_RECVERR, &(int){1}, sizeof(int)), 0);
    int gone = udp_open(3);
    for (uint32_t id = 0; id < 5; id++) udp_send_connect(gone, self->relay.server_port, id, 0);
    close(gone);
    expect_one_round(self, true, (const size_t[]){0, 20, 0, 20}, 4);
    destroy_pair(self);
}

TEST(a_socket_takes_no_standard_descriptor_and_passes_to_no_child) {
    for (int standard = 0; standard <= STDERR_FILENO; standard++) {
        int kept = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(standard);
        tw_transport *server;
        tw_result result = tw_enet_listen(&(tw_enet_desc){.address = "127.0.0.1:0"}, &server, NULL);
        int listener = server ? socket_on(udp_port_in(server->name)) : -1;
        char byte = 0;
        ssize_t moved = standard ? write(standard, &byte, 1) : read(standard, &byte, 1);
        dup2(kept, standard);
        close(kept);

        assert_ok(result);
        assert_true(listener > STDERR_FILENO);
        assert_int_equal(fcntl(listener, F_GETFD), FD_CLOEXEC);
        assert_int_equal(moved, -1); /* the stream still acts as closed */
        tw_transport_destroy(server);
    }
}

/* Sends commands as if from the connected client. */
static uint64_t count_dropped(pair *self, const uint8_t *commands, size_t size) {
    uint8_t datagram[256] = {self->header[0] | 0x80, self->header[1]};
    memcpy(datagram + 4, commands, size);
    uint64_t before = server_stats(self).datagrams_dropped;
    udp_send(self->relay.back, self->relay.server_port, datagram, 4 + size);
    return server_stats(self).datagrams_dropped - before;
}

TEST(commands_that_would_make_enet_hold_memory_are_dropped) {
    pair *self = connect_pair((tw_enet_desc){0}, (tw_enet_desc){0});
    const uint8_t in_window[] = {0x86, 0, 0, 64, 0, 1, 'x'};
    const uint8_t past_window[] = {0x86, 0, 0, 65, 0, 1, 'x'};
    const uint8_t empty[] = {0x86, 0, 0, 5, 0, 0};
    const uint8_t cut_short[] = {0x86, 0, 0, 5, 0, 2, 'x'};
    const uint8_t other_channel[] = {0x86, 1, 0, 5, 0, 1, 'x'};
    const uint8_t sequenced[] = {0x07, 0, 0, 9, 0, 1, 0, 1, 'x'};
    const uint8_t fragment[25] = {0x88, 0, 0, 2, 0, 2, 0, 1, 0, 0x0F, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0};

    assert_int_equal(count_dropped(self, in_window, sizeof in_window), 0);
    assert_int_equal(count_dropped(self, past_window, sizeof past_window), 1);
    assert_int_equal(count_dropped(self, empty, sizeof empty), 1);
    assert_int_equal(count_dropped(self, cut_short, sizeof cut_short), 1);
    assert_int_equal(count_dropped(self, other_channel, sizeof other_channel), 1);
    assert_int_equal(count_dropped(self, sequenced, sizeof sequenced), 1);
    assert_int_equal(count_dropped(self, fragment, sizeof fragment), 1);
    destroy_pair(self);
}

TEST(a_peer_has_a_rate_of_datagrams) {
    pair *self = connect_pair((tw_enet_desc){.datagrams_per_second = 10}, (tw_enet_desc){0});
    for (uint32_t i = 0; i < 100; i++)
        assert_ok(driver_send(&self->client, TW_DELIVERY_DATAGRAM, i, 1172));

    /* The listener's clock stands still until it has seen them all. */
    uint64_t now_ns = tw_now_ns() + self->skipped_ns + 10 * TW_SECOND, seen = 0;
    for (int i = 0; i < MAX_STEPS && seen < 100; i++) {
        driver_step(&self->client, now_ns);
        udp_relay_pump(&self->relay);
        driver_step(&self->server, now_ns);
        seen = self->server.datagrams +
               tw_transport_get_stats(self->server.transport).datagrams_dropped;
    }
    assert_true(seen >= 100);
    assert_in_range(self->server.datagrams, 15, 21); /* a burst of two seconds' worth */
    destroy_pair(self);
}

/* Sends a connect command, and returns the size of the answer. */
static size_t try_connect(pair *self, int socket, uint32_t id, uint32_t cookie, uint8_t *answer) {
    while (udp_receive(socket, answer, NULL)) continue;
    udp_send_connect(socket, self->relay.server_port, id, cookie);
    driver_step(&self->server, tw_now_ns() + self->skipped_ns);
    return udp_receive(socket, answer, NULL);
}

static uint32_t fetch_cookie(pair *self, int socket) {
    uint8_t answer[UDP_MAX_SIZE];
    assert_int_equal(try_connect(self, socket, 0, 0, answer), UDP_COOKIE_REPLY_SIZE);
    return udp_cookie_in(answer);
}

static void hold_half_open(pair *self, uint8_t host, uint32_t count) {
    int socket = udp_open(host);
    uint8_t answer[UDP_MAX_SIZE];
    uint32_t cookie = fetch_cookie(self, socket);
    for (uint32_t id = 0; id < count; id++) try_connect(self, socket, id, cookie, answer);
    close(socket);
}

TEST(a_connect_from_an_unproven_address_holds_nothing_and_draws_fewer_bytes) {
    pair *self = listen_only((tw_enet_desc){0});
    int first = udp_open(3), second = udp_open(4);
    uint8_t answer[UDP_MAX_SIZE];
    uint32_t cookie = fetch_cookie(self, first);

    assert_int_equal(try_connect(self, second, 1, cookie, answer), UDP_COOKIE_REPLY_SIZE);
    self->skipped_ns += 61 * TW_SECOND;
    assert_int_equal(try_connect(self, first, 1, cookie, answer), UDP_COOKIE_REPLY_SIZE);
    tw_transport_stats stats = server_stats(self);
    assert_int_equal(stats.half_open_peers, 0);
    assert_true(stats.bytes_sent * 3 < stats.bytes_received);
    close(first);
    close(second);
    destroy_pair(self);
}

TEST(half_open_peers_are_capped_make_way_and_expire) {
    pair *self = listen_only((tw_enet_desc){.max_half_open = 16});
    hold_half_open(self, 3, 50);
    assert_int_equal(server_stats(self).half_open_peers, 4);
    for (uint8_t host = 4; host < 20; host++) hold_half_open(self, host, 5);
    assert_int_equal(server_stats(self).half_open_peers, 16);

    start_client(self, (tw_enet_desc){0});
    await(self, &self->server.connects, 1);
    self->skipped_ns += 5 * TW_SECOND;
    assert_int_equal(server_stats(self).half_open_peers, 0);
    assert_ok(driver_send(&self->client, TW_DELIVERY_RELIABLE, 0, 4));
    await(self, &self->server.reliable, 1);
    destroy_pair(self);
}

/* More than one run of the bridge takes, and fewer than the smallest socket buffer holds. */
TEST(a_burst_of_reliable_packets_from_many_peers_arrives_without_a_retry) {
    enum { PEERS = 12, EACH = 30 };
    tw_transport *server, *clients[PEERS];
    tw_transport_event event;
    assert_ok(tw_enet_listen(&(tw_enet_desc){.address = "127.0.0.1:0"}, &server, NULL));
    for (int i = 0; i < PEERS; i++)
        assert_ok(tw_enet_connect(&(tw_enet_desc){.address = server->name}, &clients[i], NULL));
    uint32_t connected = 0, received = 0;
    for (int round = 0; round < MAX_STEPS && connected < 2 * PEERS; round++) {
        for (int i = 0; i <= PEERS; i++) {
            tw_transport *end = i < PEERS ? clients[i] : server;
            end->update(end, tw_now_ns());
            while (end->receive(end, &event)) connected += event.kind == TW_TRANSPORT_CONNECTED;
            end->flush(end);
        }
    }

    for (int i = 0; i < PEERS * EACH; i++) {
        tw_transport *client = clients[i % PEERS];
        assert_ok(client->send(client, 0, TW_DELIVERY_RELIABLE, (uint8_t[4]){0}, 4));
        client->flush(client);
    }
    server->update(server, tw_now_ns());
    while (server->receive(server, &event)) received += event.kind == TW_TRANSPORT_RECEIVED;
    assert_int_equal(received, PEERS * EACH);
    for (int i = 0; i < PEERS; i++) tw_transport_destroy(clients[i]);
    tw_transport_destroy(server);
}

TEST(a_host_with_every_slot_in_use_says_that_it_is_full) {
    pair *self = listen_only((tw_enet_desc){.max_clients = 1});
    static driver visitor;
    for (uint32_t count = 1; count < TW_MAX_PEERS && !visitor.refusals; count++) {
        tw_enet_desc desc = {.address = self->server.transport->name};
        assert_ok(tw_enet_connect(&desc, &visitor.transport, NULL));
        for (int i = 0; i < MAX_STEPS && self->server.connects < count && !visitor.refusals; i++) {
            driver_step(&visitor, 0);
            driver_step(&self->server, tw_now_ns());
        }
        tw_transport_destroy(visitor.transport);
    }
    uint32_t slots = self->server.connects;
    assert_true(visitor.refusals == 1 && slots > 1);

    start_client(self, (tw_enet_desc){0});
    assert_ok(tw_transport_worsen(&self->client.transport, &(tw_network_desc){0}, NULL));
    await(self, &self->client.refusals, 1);
    tw_transport_destroy(self->client.transport);

    self->server.transport->close(self->server.transport, self->server.peer);
    start_client(self, (tw_enet_desc){0});
    await(self, &self->server.connects, slots + 1);
    destroy_pair(self);
}

static tw_result open_both(tw_allocator allocator, void *context) {
    (void)context;
    tw_transport *server = NULL, *client = NULL;
    tw_enet_desc desc = {.address = "127.0.0.1:0", .allocator = allocator};
    tw_result result = tw_enet_listen(&desc, &server, NULL);
    if (result == TW_OK) {
        desc.address = server->name;
        result = tw_enet_connect(&desc, &client, NULL);
    }
    tw_transport_destroy(client);
    tw_transport_destroy(server);
    return result;
}

TEST(a_failed_allocation_leaks_nothing) {
    fail_each_allocation(open_both, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_address_is_named),
        cmocka_unit_test(a_port_in_use_is_named),
        cmocka_unit_test(no_size_is_fragmented_or_silently_reliable),
        cmocka_unit_test(the_lower_datagram_size_holds_whichever_end_sets_it),
        cmocka_unit_test(reliable_packets_flow_through_loss_within_a_window),
        cmocka_unit_test(on_a_clean_link_both_kinds_of_packet_keep_one_order),
        cmocka_unit_test(a_datagram_beside_a_reliable_packet_arrives_after_a_long_run_of_others),
        cmocka_unit_test(closing_delivers_what_was_sent_and_then_disconnects),
        cmocka_unit_test(one_round_reads_past_junk_and_empty_and_oversize_datagrams),
        cmocka_unit_test(one_round_reads_past_socket_errors),
        cmocka_unit_test(a_socket_takes_no_standard_descriptor_and_passes_to_no_child),
        cmocka_unit_test(commands_that_would_make_enet_hold_memory_are_dropped),
        cmocka_unit_test(a_peer_has_a_rate_of_datagrams),
        cmocka_unit_test(a_connect_from_an_unproven_address_holds_nothing_and_draws_fewer_bytes),
        cmocka_unit_test(half_open_peers_are_capped_make_way_and_expire),
        cmocka_unit_test(a_burst_of_reliable_packets_from_many_peers_arrives_without_a_retry),
        cmocka_unit_test(a_host_with_every_slot_in_use_says_that_it_is_full),
        cmocka_unit_test(a_failed_allocation_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
