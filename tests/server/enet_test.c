/* Matches over real ENet on loopback. */
#include "fixture.h"
#include "support/udp_link.h"

#include <enet/enet.h>

static server_fixture *start(tw_server_desc desc, uint32_t max_datagram_bytes) {
    server_fixture *f = fixture_create(desc);
    tw_enet_desc enet = {.address = "127.0.0.1:0",
                         .max_datagram_bytes = max_datagram_bytes,
                         .max_clients = MAX_CLIENTS,
                         .datagrams_per_second = 1000000};
    assert_ok(tw_enet_listen(&enet, &f->listener, NULL));
    assert_ok(tw_server_listen(f->server, f->listener, NULL));
    return f;
}

static tw_client_desc over_enet(const char *address) {
    tw_client_desc desc = {.schema = &yard_schema};
    assert_ok(tw_enet_connect(&(tw_enet_desc){.address = address}, &desc.transport, NULL));
    return desc;
}

/* ENet reads a clock of its own, which is moved on by as much. */
static void run_over(server_fixture *f, udp_link *link, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        enet_time_set(enet_time_get() + TICK_NS / TW_MILLISECOND);
        run_noisily(f, 1);
        udp_link_step(link, TICK_NS);
    }
}

TEST(a_budget_is_kept_on_a_poor_link_and_the_throttle_drops_nothing) {
    enum { BUDGET = 30000, SECONDS = 6 };
    server_fixture *f = start((tw_server_desc){.budget = BUDGET}, 0);
    spawn_noise(f->world, 300);
    udp_link *link = udp_link_open(f->listener->name);
    link->latency_ms = 250, link->jitter_ms = 30, link->loss_percent = 1;

    test_client *c = fixture_connect(f, over_enet(link->relay.address));
    while (c->ticks == 0 && c->endings == 0) run_over(f, link, 1);
    uint64_t before = stats_of(f, c).wire_bytes_sent;
    link->bytes_from_server = 0;
    run_over(f, link, SECONDS * SECOND);

    assert_in_range(link->bytes_from_server / SECONDS, BUDGET * 0.95, BUDGET * 1.05);
    assert_in_range(stats_of(f, c).wire_bytes_sent - before, link->bytes_from_server * 0.99,
                    link->bytes_from_server * 1.01);
    assert_int_equal(tw_transport_get_stats(f->listener).throttled_peers, 0);
    udp_link_close(link);
    fixture_destroy(f);
}

/* Whether the client's end of ENet acknowledged something in one tick. It does so for whatever came
 * reliably, fragments included, and that shows as bytes beyond its headers of unsequenced packets.
 */
static bool tick_is_acknowledged_by_enet(server_fixture *f, const test_client *c) {
    enum { UNSEQUENCED_HEADERS = 10 };
    tw_client_stats before = tw_client_get_stats(c->client);
    uint64_t on_wire_before = tw_transport_get_stats(c->transport).bytes_sent;
    fixture_run(f, 1);

    tw_client_stats after = tw_client_get_stats(c->client);
    uint64_t headers = (after.packets_sent - before.packets_sent) * UNSEQUENCED_HEADERS;
    return tw_transport_get_stats(c->transport).bytes_sent - on_wire_before >
           after.bytes_sent - before.bytes_sent + headers;
}

TEST(no_snapshot_of_any_size_is_fragmented_or_sent_reliably) {
    server_fixture *f = start((tw_server_desc){0}, 576);
    test_client *c = fixture_join(f, over_enet(f->listener->name));
    assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_everyone()));
    assert_true(tick_is_acknowledged_by_enet(f, c));

    uint64_t random = 1;
    uint32_t reliable_ticks = 0;
    for (uint32_t tick = 0; tick < 8 * SECOND; tick++) {
        if (tick % 4 == 0) spawn_noise(f->world, 1);
        randomize_noise(f->world, &random);
        uint32_t complete_before = c->complete_ticks;
        reliable_ticks += tick_is_acknowledged_by_enet(f, c);
        assert_int_equal(c->complete_ticks, complete_before + 1);
    }
    /* Code sets are reliable, and so are ENet's own pings. */
    assert_in_range(reliable_ticks, 0, 8 * SECOND / 10);
    fixture_destroy(f);
}

TEST(workers_read_and_send_for_their_clients_and_lose_nothing) {
    tw_server_desc desc = {0};
    assert_ok(tw_jobs_start(3, NULL, &desc.jobs, NULL));
    server_fixture *f = start(desc, 0);
    spawn_noise(f->world, 300); /* five datagrams for each */
    for (int i = 0; i < MAX_CLIENTS; i++) fixture_connect(f, over_enet(f->listener->name));
    for (test_client *c = f->clients; c < f->clients + MAX_CLIENTS; c++) {
        fixture_run_until_playing(f, c);
        assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, NULL));
    }
    run_noisily(f, SECOND / 2);

    /* While the server rests, enough packets gather for several jobs. */
    for (int tick = 0; tick < 6; tick++) {
        f->now_ns += TICK_NS;
        for (test_client *c = f->clients; c < f->clients + MAX_CLIENTS; c++) {
            yard_controls controls = {.jump = tick == 3};
            assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &controls));
            client_update(c, f->now_ns);
        }
    }
    run_noisily(f, SECOND / 2);
    assert_int_equal(f->jumps, MAX_CLIENTS);

    /* A server of another test may still be sending to a port that is now ours. */
    uint64_t datagrams = 0, bytes = 0, strays = 0;
    for (test_client *c = f->clients; c < f->clients + MAX_CLIENTS; c++) {
        assert_true(mirror_is_right(f, c));
        tw_transport_stats received = tw_transport_get_stats(c->transport);
        datagrams += received.datagrams_received;
        bytes += received.bytes_received;
        strays += received.datagrams_dropped;
    }
    tw_transport_stats sent = tw_transport_get_stats(f->listener);
    assert_in_range(sent.datagrams_sent, datagrams - strays, datagrams);
    assert_in_range(sent.bytes_sent, bytes - strays * UDP_MAX_SIZE, bytes);
    fixture_destroy(f);
    tw_jobs_stop(&desc.jobs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_is_kept_on_a_poor_link_and_the_throttle_drops_nothing),
        cmocka_unit_test(no_snapshot_of_any_size_is_fragmented_or_sent_reliably),
        cmocka_unit_test(workers_read_and_send_for_their_clients_and_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
