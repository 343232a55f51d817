/* Matches over real ENet on loopback. */
#include "fixture.h"
#include "support/udp.h"

#include <enet/enet.h>

static server_fixture *start(tw_server_desc desc, uint32_t max_datagram_bytes) {
    server_fixture *f = fixture_create(desc);
    tw_enet_desc enet = {.address = "127.0.0.1:0",
                         .max_datagram_bytes = max_datagram_bytes,
                         .max_clients = 4,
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

enum { MAX_HELD = 256, MAX_DATAGRAM = 1200 };

/* 250 ms of round trip, 30 ms of jitter and 1% loss, beneath ENet so that its throttle sees them.
 */
typedef struct poor_link {
    udp_relay relay;
    server_fixture *f;
    uint64_t random;
    uint64_t bytes_from_server;
    struct held {
        uint64_t due_ns;
        bool to_server;
        size_t size; /* 0 for a free place */
        uint8_t data[MAX_DATAGRAM];
    } held[MAX_HELD];
} poor_link;

static bool hold(udp_relay *relay, bool to_server, uint8_t *data, size_t size) {
    poor_link *link = relay->user;
    if (!to_server) link->bytes_from_server += size;
    if (tw_random_below(&link->random, 100) == 0) return false;

    struct held *place = link->held;
    while (place->size && place < link->held + MAX_HELD - 1) place++;
    assert_true(place->size == 0 && size <= MAX_DATAGRAM);
    uint64_t delay_ms = 125 + tw_random_below(&link->random, 30);
    *place = (struct held){link->f->now_ns + delay_ms * TW_MILLISECOND, to_server, .size = size};
    memcpy(place->data, data, size);
    return false;
}

/* One tick. ENet reads a clock of its own, which is moved on by as much. */
static void run_over(poor_link *link) {
    udp_relay *relay = &link->relay;
    enet_time_set(enet_time_get() + TICK_NS / TW_MILLISECOND);
    randomize_noise(link->f->world, &link->random);
    fixture_run(link->f, 1);

    udp_relay_pump(relay);
    for (struct held *held = link->held; held < link->held + MAX_HELD; held++) {
        if (!held->size || held->due_ns > link->f->now_ns + TICK_NS) continue;
        if (held->to_server)
            udp_send(relay->back, relay->server_port, held->data, held->size);
        else
            udp_send(relay->front, relay->client_port, held->data, held->size);
        held->size = 0;
    }
}

TEST(a_budget_is_kept_on_a_poor_link_and_the_throttle_drops_nothing) {
    enum { BUDGET = 30000, SECONDS = 6, ENET_PACKET_HEADER = 8 };
    static poor_link link;
    server_fixture *f = link.f = start((tw_server_desc){.budget = BUDGET}, 0);

    spawn_noise(f->world, 300);
    link.relay = udp_relay_open(1, f->listener->name);
    link.relay.inspect = hold;
    link.relay.user = &link;

    test_client *c = fixture_connect(f, over_enet(link.relay.address));
    while (c->ticks == 0 && c->endings == 0) run_over(&link);
    tw_server_stats before = tw_server_get_stats(f->server);
    link.bytes_from_server = 0;
    for (int i = 0; i < SECONDS * SECOND; i++) run_over(&link);

    tw_server_stats after = tw_server_get_stats(f->server);
    uint64_t bytes = after.bytes_sent - before.bytes_sent;
    uint64_t packets = after.packets_sent - before.packets_sent;
    print_message("%d bytes a second, %d on the wire; a round trip of %d ms\n",
                  (int)(bytes / SECONDS), (int)(link.bytes_from_server / SECONDS),
                  (int)(stats_of(f, c).round_trip_ns / TW_MILLISECOND));
    assert_in_range(bytes / SECONDS, BUDGET * 0.95, BUDGET * 1.05);
    assert_true(link.bytes_from_server >= bytes + packets * ENET_PACKET_HEADER);
    assert_int_equal(tw_transport_get_stats(f->listener).throttled_peers, 0);
    udp_relay_close(&link.relay);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_is_kept_on_a_poor_link_and_the_throttle_drops_nothing),
        cmocka_unit_test(no_snapshot_of_any_size_is_fragmented_or_sent_reliably),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
