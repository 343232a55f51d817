/* Arena over real UDP, in simulated time: the bandwidth cap at the socket, and a deep queue. */
#include "support/udp_link.h"

#include <arena/game.h>
#include <arena/map.h>
#include <arena/match.h>
#include <enet/enet.h>
#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

#include <math.h>

enum { SECOND = 60 };

typedef struct fixture {
    arena_game game;
    tw_world *world;
    tw_schedule *schedule;
    tw_server *server;
    tw_transport *listener, *transport;
    tw_client *client;
    udp_link *link;
    uint64_t now_ns;
} fixture;

/* The seconds by which the mirror was behind. */
typedef struct lag {
    double mean, worst;
} lag;

/* ENet reads the real clock, so runs differ a little, and the worst lag by much. */
static lag run(fixture *f, uint32_t seconds) {
    lag behind = {0};
    for (uint32_t i = 0; i < seconds * SECOND; i++) {
        f->now_ns += TW_SECOND / SECOND;
        enet_time_set((enet_uint32)(f->now_ns / TW_MILLISECOND));
        assert_ok(tw_server_tick(f->server, f->now_ns, NULL));
        assert_ok(tw_client_update(f->client, f->now_ns, NULL));
        udp_link_step(f->link, TW_SECOND / SECOND);
        tw_tick ticks = tw_world_tick(f->world) - tw_world_tick(tw_client_mirror(f->client));
        behind.mean += (double)ticks / SECOND / (seconds * SECOND);
        behind.worst = fmax(behind.worst, (double)ticks / SECOND);
    }
    return behind;
}

static uint64_t bytes_per_second(fixture *f, uint32_t seconds) {
    f->link->bytes_from_server = 0;
    run(f, seconds);
    return f->link->bytes_from_server / seconds;
}

/* The client sees the whole map, at 250 ms with jitter and loss. */
static void start(fixture *f, uint32_t npcs) {
    *f = (fixture){.now_ns = TW_SECOND};
    assert_ok(arena_game_init(&f->game, NULL, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &arena_schema}, &f->world, NULL));
    assert_ok(tw_schedule_create(NULL, &f->schedule, NULL));
    assert_ok(arena_add_systems(f->schedule, NULL));
    arena_round_desc round = {.seed = 1, .npcs = npcs, .map_size = 2048};
    assert_ok(arena_start_round(f->world, &f->game, &round, NULL));

    tw_server_desc server = {.world = f->world, .schedule = f->schedule, .game = &f->game};
    assert_ok(tw_server_create(&server, &f->server, NULL));
    assert_ok(tw_enet_listen(&(tw_enet_desc){.address = "127.0.0.1:0", .max_clients = 2},
                             &f->listener, NULL));
    assert_ok(tw_server_listen(f->server, f->listener, NULL));

    f->link = udp_link_open(f->listener->name);
    f->link->latency_ms = 250, f->link->jitter_ms = 30, f->link->loss_percent = 2;
    assert_ok(
        tw_enet_connect(&(tw_enet_desc){.address = f->link->relay.address}, &f->transport, NULL));
    tw_client_desc client = {.transport = f->transport, .schema = &arena_schema};
    assert_ok(tw_client_create(&client, &f->client, NULL));
    for (int i = 0; i < 30 && tw_client_get_state(f->client) != TW_CLIENT_PLAYING; i++) run(f, 1);
    assert_ok(tw_client_set_input(f->client, ARENA_CONTROLS, NULL));
    run(f, 4);
}

static void stop(fixture *f) {
    tw_client_destroy(f->client);
    tw_transport_destroy(f->transport);
    udp_link_close(f->link);
    tw_server_destroy(f->server);
    tw_transport_destroy(f->listener);
    tw_schedule_destroy(f->schedule);
    tw_world_destroy(f->world);
    arena_game_free(&f->game);
}

TEST(the_cap_holds_at_the_socket) {
    fixture f;
    start(&f, 400);
    print_message("with no cap: %d bytes a second\n", (int)bytes_per_second(&f, 2));
    for (uint32_t cap = 24000; cap >= 6000; cap /= 2) {
        assert_ok(tw_server_set_budget(f.server, 0, cap, NULL));
        run(&f, 1);
        uint64_t events = tw_client_get_stats(f.client).events_received;
        uint64_t bytes = bytes_per_second(&f, 8);
        events = tw_client_get_stats(f.client).events_received - events;
        print_message("cap %d: %d at the socket, with %d events a second\n", (int)cap, (int)bytes,
                      (int)events / 8);
        assert_in_range(bytes, cap * 0.9, cap * 1.1);
        assert_true(events > 0);
    }
    stop(&f);
}

TEST(the_mirror_keeps_up_behind_half_the_demand_and_a_queue_of_five_seconds) {
    fixture f;
    start(&f, 200);
    uint32_t capacity = (uint32_t)bytes_per_second(&f, 3) / 2;
    f.link->bytes_per_second = capacity, f.link->queue_ms = 5000;
    lag at_first = run(&f, 10);
    f.link->bytes_from_server = 0;
    run(&f, 50);
    uint64_t used = f.link->bytes_from_server / 50;
    lag later = run(&f, 10);
    print_message("a link of %d, of which %d is used: at most %.2f s behind at first; after a "
                  "minute, %.2f s on average and %.2f s at most\n",
                  (int)capacity, (int)used, at_first.worst, later.mean, later.worst);
    assert_true(later.mean < 0.5);
    assert_in_range(used, capacity * 0.75, capacity * 1.05);
    stop(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cap_holds_at_the_socket),
        cmocka_unit_test(the_mirror_keeps_up_behind_half_the_demand_and_a_queue_of_five_seconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
