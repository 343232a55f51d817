/* Arena's server for browsers, on a clock that a test drives, so that the machine's speed changes
 * nothing. It has no NPCs and no pickups.
 *
 *   stepped-arena SITE RECORDING
 *
 * It prints its address, runs a tick for each byte of standard input, and prints each tick's
 * number. Between ticks it echoes the packet "sync": a page that has the echo knows that all
 * before it has arrived, both ways. */
#include "base/os.h"

#include <arena/map.h>
#include <arena/match.h>

#include <tickwire/server.h>
#include <tickwire/websocket.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYNC "sync"

enum { TICK_RATE = 60 };

static tw_error err;
static bool (*receive_any)(tw_transport *, tw_transport_event *);

static void require(tw_result result) {
    if (result == TW_OK) return;
    fprintf(stderr, "stepped-arena: %s\n", err.message);
    exit(EXIT_FAILURE);
}

static bool receive_and_echo(tw_transport *listener, tw_transport_event *out) {
    while (receive_any(listener, out)) {
        if (out->size != strlen(SYNC) || memcmp(out->data, SYNC, out->size) != 0) return true;
        listener->send(listener, out->peer, TW_DELIVERY_RELIABLE, out->data, out->size);
    }
    return false;
}

static void take_commands(tw_server *server) {
    uint64_t now_ns = TW_SECOND;
    for (bool ended = false; !ended;) {
        char command;
        if (!tw_console_read(&command, 1, &ended)) {
            tw_sleep_until(tw_now_ns() + TW_MILLISECOND / 2);
            tw_server_pump(server, now_ns);
            continue;
        }
        now_ns += TW_SECOND / TICK_RATE;
        require(tw_server_tick(server, now_ns, &err));
        printf("%" PRIu64 "\n", tw_world_tick(tw_server_world(server)));
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return EXIT_FAILURE;
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);

    arena_game game;
    tw_server_desc desc = {.game = &game, .tick_rate = TICK_RATE};
    require(arena_game_init(&game, NULL, &err));
    require(tw_world_create(&(tw_world_desc){.schema = &arena_schema}, &desc.world, &err));
    require(tw_schedule_create(NULL, &desc.schedule, &err));
    require(arena_add_systems(desc.schedule, &err));
    require(arena_start_round(desc.world, &game, &(arena_round_desc){.seed = 1, .map_size = 1536},
                              &err));
    /* A client does not predict that it takes one. */
    tw_query q = tw_query_begin(desc.world, &(tw_query_desc){.all = {ARENA_PICKUP}});
    while (tw_query_next(&q)) tw_entity_destroy(desc.world, q.entity);
    const arena_level level = arena_level_of(arena_map_get(desc.world));
    desc.level = &level;
    desc.level_size = sizeof level;

    tw_server *server;
    tw_transport *listener;
    const tw_websocket_desc web = {.address = "127.0.0.1:0", .root = argv[1], .max_clients = 4};
    require(tw_server_create(&desc, &server, &err));
    require(tw_server_record(server, &(tw_recorder_desc){.path = argv[2], .wait_for_disk = true},
                             &err));
    require(tw_websocket_listen(&web, &listener, &err));
    receive_any = listener->receive;
    listener->receive = receive_and_echo;
    require(tw_server_listen(server, listener, &err));
    printf("%s\n", listener->name);

    take_commands(server);
    require(tw_server_stop_recording(server, &err));
    tw_server_destroy(server);
    tw_transport_destroy(listener);
    tw_schedule_destroy(desc.schedule);
    tw_world_destroy(desc.world);
    arena_game_free(&game);
    return EXIT_SUCCESS;
}
