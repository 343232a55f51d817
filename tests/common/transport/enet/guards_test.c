/* What the ENet transport does with traffic that is junk, unproven or too much. */
#include "pair.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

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
    pair *self = pair_connect((tw_enet_desc){0}, (tw_enet_desc){0});
    for (int i = 0; i < 20; i++) pair_step(self);
    for (size_t i = 0; i < sizeof mixes / sizeof *mixes; i++) {
        for (int to_server = 0; to_server < 2; to_server++) {
            expect_one_round(self, to_server, mixes[i], 4);
            expect_one_round(self, to_server, mixes[i], 300);
        }
    }

    uint64_t before = pair_server_stats(self).datagrams_dropped;
    expect_one_round(self, true, mixes[3], 300);
    assert_int_equal(pair_server_stats(self).datagrams_dropped - before, 300);
    pair_destroy(self);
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
    pair *self = pair_connect((tw_enet_desc){0}, (tw_enet_desc){0});
    for (int i = 0; i < 20; i++) pair_step(self);

    /* With this, each answer to a port that has closed makes the next read fail. */
    int listener = socket_on(self->relay.server_port);
    assert_int_equal(setsockopt(listener, IPPROTO_IP, IP_RECVERR, &(int){1}, sizeof(int)), 0);
    int gone = udp_open(3);
    for (uint32_t id = 0; id < 5; id++) udp_send_connect(gone, self->relay.server_port, id, 0);
    close(gone);
    expect_one_round(self, true, (const size_t[]){0, 20, 0, 20}, 4);
    pair_destroy(self);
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
    uint64_t before = pair_server_stats(self).datagrams_dropped;
    udp_send(self->relay.back, self->relay.server_port, datagram, 4 + size);
    return pair_server_stats(self).datagrams_dropped - before;
}

TEST(commands_that_would_make_enet_hold_memory_are_dropped) {
    pair *self = pair_connect((tw_enet_desc){0}, (tw_enet_desc){0});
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
    pair_destroy(self);
}

TEST(a_peer_has_a_rate_of_datagrams) {
    pair *self = pair_connect((tw_enet_desc){.datagrams_per_second = 10}, (tw_enet_desc){0});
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
    pair_destroy(self);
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
    pair *self = pair_listen((tw_enet_desc){0});
    int first = udp_open(3), second = udp_open(4);
    uint8_t answer[UDP_MAX_SIZE];
    uint32_t cookie = fetch_cookie(self, first);

    assert_int_equal(try_connect(self, second, 1, cookie, answer), UDP_COOKIE_REPLY_SIZE);
    self->skipped_ns += 61 * TW_SECOND;
    assert_int_equal(try_connect(self, first, 1, cookie, answer), UDP_COOKIE_REPLY_SIZE);
    tw_transport_stats stats = pair_server_stats(self);
    assert_int_equal(stats.half_open_peers, 0);
    assert_true(stats.bytes_sent * 3 < stats.bytes_received);
    close(first);
    close(second);
    pair_destroy(self);
}

TEST(half_open_peers_are_capped_make_way_and_expire) {
    pair *self = pair_listen((tw_enet_desc){.max_half_open = 16});
    hold_half_open(self, 3, 50);
    assert_int_equal(pair_server_stats(self).half_open_peers, 4);
    for (uint8_t host = 4; host < 20; host++) hold_half_open(self, host, 5);
    assert_int_equal(pair_server_stats(self).half_open_peers, 16);

    pair_start_client(self, (tw_enet_desc){0});
    pair_await(self, &self->server.connects, 1);
    self->skipped_ns += 5 * TW_SECOND;
    assert_int_equal(pair_server_stats(self).half_open_peers, 0);
    assert_ok(driver_send(&self->client, TW_DELIVERY_RELIABLE, 0, 4));
    pair_await(self, &self->server.reliable, 1);
    pair_destroy(self);
}

TEST(a_host_with_every_slot_in_use_says_that_it_is_full) {
    pair *self = pair_listen((tw_enet_desc){.max_clients = 1});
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

    pair_start_client(self, (tw_enet_desc){0});
    assert_ok(tw_transport_worsen(&self->client.transport, &(tw_network_desc){0}, NULL));
    pair_await(self, &self->client.refusals, 1);
    tw_transport_destroy(self->client.transport);

    self->server.transport->close(self->server.transport, self->server.peer);
    pair_start_client(self, (tw_enet_desc){0});
    pair_await(self, &self->server.connects, slots + 1);
    pair_destroy(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_round_reads_past_junk_and_empty_and_oversize_datagrams),
        cmocka_unit_test(one_round_reads_past_socket_errors),
        cmocka_unit_test(a_socket_takes_no_standard_descriptor_and_passes_to_no_child),
        cmocka_unit_test(commands_that_would_make_enet_hold_memory_are_dropped),
        cmocka_unit_test(a_peer_has_a_rate_of_datagrams),
        cmocka_unit_test(a_connect_from_an_unproven_address_holds_nothing_and_draws_fewer_bytes),
        cmocka_unit_test(half_open_peers_are_capped_make_way_and_expire),
        cmocka_unit_test(a_host_with_every_slot_in_use_says_that_it_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
