/* Arena, unpaced, on a bad link in memory, with clients that come, leave and vanish, and a new
 * round every so often. TICKWIRE_SOAK_SECONDS sets the game time: a day is 86400. */
#include "support/support.h"

#include "base/bytes.h"
#include "proto/layout.h"

#include <arena/map.h>
#include <arena/match.h>
#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>

enum { TICK_RATE = 60, SEATS = 3, NPCS = 6, CHECK_TICKS = 30, MOST_LANES = 512 };
enum { ROUND_TICKS = 20 * TICK_RATE, MEAN_STAY_TICKS = 10 * TICK_RATE };

typedef struct seat {
    tw_transport *transport;
    tw_client *client;
    tw_tick expected_tick;
    uint32_t expected_digest;
} seat;

typedef struct soak {
    test_heap heap;
    uint64_t random, now_ns;
    arena_game game;
    tw_layout *layout;
    tw_world *world;
    tw_schedule *schedule;
    tw_network *network;
    tw_transport *listener;
    tw_server *server;
    seat seats[SEATS];
    uint64_t joins, checks;
} soak;

/* Of what `player` should know of `world`: all of a mirror, or the server's view for it. */
static uint32_t digest(const soak *s, const tw_world *world, tw_player player) {
    uint32_t sum = 0;
    for (tw_entity e = tw_entity_next(world, 0); e; e = tw_entity_next(world, e)) {
        if (world == s->world && !tw_server_sees(s->server, player, e)) continue;
        bool owned = tw_entity_owner(world, e) == player;
        sum = tw_crc32(sum, &e, sizeof e);

        for (uint32_t i = 1; i < s->layout->component_count; i++) {
            const tw_part *part = &s->layout->parts[i];
            if (!tw_has(world, e, part->id) || (part->flags & TW_OWNER_ONLY && !owned)) continue;
            uint32_t lanes[MOST_LANES];
            assert_true(part->lane_count <= MOST_LANES);
            tw_part_pack(s->layout, part, tw_get(world, e, part->id), lanes, NULL);

            sum = tw_crc32(sum, &i, sizeof i);
            for (uint32_t lane = 0; lane < part->lane_count; lane++) {
                bool hidden = s->layout->lanes[part->first_lane + lane].flags & TW_OWNER_ONLY;
                if (owned || !hidden) sum = tw_crc32(sum, &lanes[lane], sizeof *lanes);
            }
        }
    }
    return sum;
}

static arena_level fill_world(soak *s, uint32_t round) {
    tw_world_clear(s->world);
    arena_round_desc desc = {.seed = 1, .number = round, .npcs = NPCS, .map_size = 1536};
    assert_ok(arena_start_round(s->world, &s->game, &desc, NULL));
    return arena_level_of(arena_map_get(s->world));
}

static void open_match(soak *s) {
    tw_allocator heap = heap_allocator(&s->heap);
    assert_ok(arena_game_init(&s->game, NULL, NULL));
    assert_ok(tw_layout_create(&arena_schema, NULL, &s->layout, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){&arena_schema, .allocator = heap}, &s->world, NULL));
    assert_ok(tw_schedule_create(&heap, &s->schedule, NULL));
    assert_ok(arena_add_systems(s->schedule, NULL));

    arena_level level = fill_world(s, 0);
    tw_server_desc desc = {s->world,         s->schedule,  &s->game,
                           &level,           sizeof level, .interest.radius = 600,
                           .allocator = heap};
    tw_network_desc link = {.conditions = {.latency_ms = 80, .jitter_ms = 15, .loss_percent = 2}};
    assert_ok(tw_server_create(&desc, &s->server, NULL));
    assert_ok(tw_network_create(&link, &s->network, NULL));
    assert_ok(tw_network_listen(s->network, &s->listener, NULL));
    assert_ok(tw_server_listen(s->server, s->listener, NULL));
}

static void vacate(seat *place) {
    tw_client_destroy(place->client);
    tw_transport_destroy(place->transport);
    *place = (seat){0};
}

static void close_match(soak *s) {
    for (int i = 0; i < SEATS; i++) vacate(&s->seats[i]);
    tw_server_destroy(s->server);
    tw_transport_destroy(s->listener);
    tw_network_destroy(s->network);
    tw_schedule_destroy(s->schedule);
    tw_world_destroy(s->world);
    tw_layout_destroy(s->layout);
    arena_game_free(&s->game);
    assert_int_equal(s->heap.live_blocks, 0);
}

/* One in three goes without a word, and half of those come back with their ticket. */
static void come_and_go(soak *s, seat *place) {
    tw_client_desc desc = {.schema = &arena_schema, .allocator = heap_allocator(&s->heap)};
    if (place->client) {
        if (tw_random_below(&s->random, MEAN_STAY_TICKS)) return;
        uint32_t manner = tw_random_below(&s->random, 6);
        const tw_conditions blackout = {.loss_percent = 100};
        if (manner < 2) tw_transport_set_conditions(place->transport, &blackout, &blackout, NULL);
        if (manner == 0) desc.ticket = tw_client_ticket(place->client);
        vacate(place);
    }

    assert_ok(tw_network_connect(s->network, NULL, &place->transport, NULL));
    desc.transport = place->transport;
    assert_ok(tw_client_create(&desc, &place->client, NULL));
    s->joins++;
}

static void play(soak *s, seat *place) {
    if (tw_random_below(&s->random, 20) == 0) {
        uint64_t dice = tw_random_next(&s->random);
        arena_intent intent = {(int8_t)((int)(dice % 3) - 1), (int8_t)((int)(dice / 3 % 3) - 1),
                               (float)(dice >> 8 & 63) / 10, dice >> 16 & 1, dice >> 17 & 1};
        tw_client_set_input(place->client, ARENA_CONTROLS, &(arena_controls){.intent = intent});
    }

    tw_error err;
    if (tw_client_update(place->client, s->now_ns, &err) != TW_OK) fail_msg("%s", err.message);
    tw_notice notice, last = {0};
    while (tw_client_poll(place->client, &notice)) {
        if (notice.kind == TW_NOTICE_TICK) last = notice;
    }
    const tw_world *mirror = tw_client_mirror(place->client);
    if (!last.complete || last.tick != place->expected_tick) return;
    if (tw_world_tick(mirror) != last.tick) return; /* part of a newer tick has come since */

    assert_int_equal(digest(s, mirror, tw_client_player(place->client)), place->expected_digest);
    s->checks++;
}

static void run_tick(soak *s, uint64_t number) {
    s->now_ns = number * TW_SECOND / TICK_RATE;
    if (number % ROUND_TICKS == 0) {
        arena_level level = fill_world(s, (uint32_t)(number / ROUND_TICKS));
        assert_ok(tw_server_set_world(s->server, s->world, &level, sizeof level, NULL));
    }
    assert_ok(tw_server_tick(s->server, s->now_ns, NULL));

    for (seat *place = s->seats; place < s->seats + SEATS; place++) {
        come_and_go(s, place);
        if (number % CHECK_TICKS == 0 && tw_client_player(place->client)) {
            place->expected_tick = tw_world_tick(s->world);
            place->expected_digest = digest(s, s->world, tw_client_player(place->client));
        }
        play(s, place);
    }
}

TEST(a_long_match_keeps_right_mirrors_and_level_memory) {
    enum { PERIODS = 4 };
    uint64_t seconds = number_from_environment("TICKWIRE_SOAK_SECONDS", 160);
    uint64_t ticks = seconds * TICK_RATE / PERIODS, mean_bytes[PERIODS] = {0};
    static soak s = {.random = 1};
    open_match(&s);

    for (uint64_t period = 0; period < PERIODS; period++) {
        uint64_t checks_before = s.checks;
        for (uint64_t tick = 1; tick <= ticks; tick++) {
            run_tick(&s, period * ticks + tick);
            mean_bytes[period] += s.heap.live_bytes;
        }
        mean_bytes[period] /= ticks;
        assert_true(s.checks - checks_before > ticks / CHECK_TICKS);
        print_message("%lu s: %lu joins, %lu kills, %lu mirrors checked, %lu KiB\n",
                      (period + 1) * seconds / PERIODS, s.joins, s.game.kills, s.checks,
                      mean_bytes[period] / 1024);
    }

    /* The first period is when pools and histories fill. */
    assert_in_range(mean_bytes[PERIODS - 1], 1, mean_bytes[1] + mean_bytes[1] / 10);
    close_match(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_match_keeps_right_mirrors_and_level_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
