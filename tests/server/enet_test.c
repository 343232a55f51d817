/* Matches over real ENet on loopback. The clock is still the match's own, so they do not wait. */
#include "match.h"

static match *start(tw_server_desc desc, uint32_t max_datagram_bytes) {
    match *m = match_create(desc);
    tw_enet_desc enet = {.address = "127.0.0.1:0",
                         .max_datagram_bytes = max_datagram_bytes,
                         .max_clients = 4,
                         .datagrams_per_second = 1000000};
    assert_ok(tw_enet_listen(&enet, &m->listener, NULL));
    assert_ok(tw_server_listen(m->server, m->listener, NULL));
    return m;
}

static guest *join(match *m, tw_conditions conditions) {
    tw_transport *transport;
    assert_ok(tw_enet_connect(&(tw_enet_desc){.address = m->listener->name}, &transport, NULL));
    assert_ok(
        tw_transport_worsen(&transport, &(tw_network_desc){1, .conditions = conditions}, NULL));
    return match_join(m, (tw_client_desc){.transport = transport});
}

TEST(a_budget_is_kept_on_a_poor_link_and_the_throttle_drops_nothing) {
    enum { BUDGET = 30000, SECONDS = 20 };
    match *m = start((tw_server_desc){.budget = BUDGET}, 0);
    spawn_noise(m->world, 300);
    guest *g = join(m, (tw_conditions){.latency_ms = 250, .jitter_ms = 30, .loss_percent = 1});

    uint64_t random = 1, bytes_before = stats_of(m, g).bytes_sent;
    tw_server_stats before = tw_server_get_stats(m->server);
    for (int i = 0; i < SECONDS * SECOND; i++) {
        stir_noise(m->world, &random);
        match_run(m, 1);
        assert_int_equal(tw_transport_get_stats(m->listener).throttled_peers, 0);
    }

    tw_server_stats after = tw_server_get_stats(m->server);
    uint64_t rate = (stats_of(m, g).bytes_sent - bytes_before) / SECONDS;
    uint64_t lost = after.datagrams_lost - before.datagrams_lost;
    uint64_t acked = after.datagrams_acked - before.datagrams_acked;
    print_message("%d bytes a second; %d of %d lost\n", (int)rate, (int)lost, (int)(lost + acked));
    assert_in_range(rate, BUDGET * 0.95, BUDGET * 1.05);
    assert_true(lost * 100 < acked * 3);
    match_end(m);
}

/* Whether the client's end of ENet acknowledged something in one tick. It does so for whatever came
 * reliably, fragments included, and that shows as bytes beyond its headers of unsequenced packets.
 */
static bool tick_is_acknowledged_by_enet(match *m, const guest *g) {
    enum { UNSEQUENCED_HEADERS = 10 };
    tw_client_stats before = tw_client_get_stats(g->client);
    uint64_t on_wire_before = tw_transport_get_stats(g->transport).bytes_sent;
    match_run(m, 1);

    tw_client_stats after = tw_client_get_stats(g->client);
    uint64_t headers = (after.packets_sent - before.packets_sent) * UNSEQUENCED_HEADERS;
    return tw_transport_get_stats(g->transport).bytes_sent - on_wire_before >
           after.bytes_sent - before.bytes_sent + headers;
}

TEST(no_snapshot_of_any_size_is_fragmented_or_sent_reliably) {
    match *m = start((tw_server_desc){0}, 576);
    guest *g = join(m, (tw_conditions){0});
    assert_ok(yard_kill_emit(m->world, (yard_kill){0}, tw_to_everyone()));
    assert_true(tick_is_acknowledged_by_enet(m, g));

    uint64_t random = 1;
    uint32_t reliable_ticks = 0;
    for (uint32_t tick = 0; tick < 8 * SECOND; tick++) {
        if (tick % 4 == 0) spawn_noise(m->world, 1);
        stir_noise(m->world, &random);
        uint32_t complete_before = g->complete_ticks;
        reliable_ticks += tick_is_acknowledged_by_enet(m, g);
        assert_int_equal(g->complete_ticks, complete_before + 1);
    }
    /* Code sets are reliable, and so are ENet's own pings. */
    assert_in_range(reliable_ticks, 0, 8 * SECOND / 10);
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_is_kept_on_a_poor_link_and_the_throttle_drops_nothing),
        cmocka_unit_test(no_snapshot_of_any_size_is_fragmented_or_sent_reliably),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
