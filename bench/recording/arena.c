/* What recording costs a real server's tick, and how fast its match plays back. */
#include "benchmarks.h"

#include <arena/match.h>
#include <tickwire/client.h>
#include <tickwire/journal.h>

#include <math.h>
#include <stdlib.h>

enum {
    FIGHTERS = 64,
    MAX_CLIENTS = 64,
    SLICE_TICKS = 90,                    /* a chunk */
    WARM_UP_TICKS = 7 * SLICE_TICKS + 1, /* so that each slice ends as a chunk is handed over */
    SLICES = 200
};

/* A server with clients in memory, which only acknowledge unless they are `active`. */
typedef struct hosted_match {
    arena_game game;
    tw_world *world;
    tw_schedule *schedule;
    tw_server *server;
    tw_transport *listener, *links[MAX_CLIENTS];
    tw_client *clients[MAX_CLIENTS];
    uint32_t client_count, npcs;
    float view_radius;
    bool active;
    uint64_t now_ns;
} hosted_match;

static void connect_clients(hosted_match *match) {
    tw_error err;
    tw_network *network;
    const tw_conditions link = {.latency_ms = 100, .jitter_ms = 20, .loss_percent = 1};
    require(tw_network_create(
                &(tw_network_desc){.conditions = match->active ? link : (tw_conditions){0}},
                &network, &err),
            &err);
    require(tw_network_listen(network, &match->listener, &err), &err);
    require(tw_server_listen(match->server, match->listener, &err), &err);

    for (uint32_t i = 0; i < match->client_count; i++) {
        require(tw_network_connect(network, NULL, &match->links[i], &err), &err);
        const tw_client_desc desc = {.transport = match->links[i], .light = !match->active};
        require(tw_client_create(&desc, &match->clients[i], &err), &err);
    }
    tw_network_destroy(network);
}

/* `path` is where it writes a recording or a journal, or NULL. */
static void start(hosted_match *match, const char *path, bool journal) {
    tw_error err;
    require(arena_game_init(&match->game, NULL, &err), &err);
    require(tw_world_create(&(tw_world_desc){.schema = &arena_schema}, &match->world, &err), &err);
    require(tw_schedule_create(NULL, &match->schedule, &err), &err);
    require(arena_add_systems(match->schedule, &err), &err);
    const arena_round_desc round = {
        .seed = 1,
        .npcs = match->npcs,
        .map_size = match->active
                        ? 512 * (uint32_t)ceil(sqrt(match->npcs + match->client_count) * 0.75)
                        : 0};
    require(arena_start_round(match->world, &match->game, &round, &err), &err);

    const tw_server_desc desc = {.world = match->world,
                                 .schedule = match->schedule,
                                 .game = &match->game,
                                 .max_clients = MAX_CLIENTS,
                                 .interest.radius = match->view_radius};
    require(tw_server_create(&desc, &match->server, &err), &err);
    connect_clients(match);

    const tw_recorder_desc recording = {.path = path, .overwrite = true, .wait_for_disk = true};
    const tw_journal_desc inputs = {.path = path, .overwrite = true};
    if (path && journal) require(tw_server_start_journal(match->server, &inputs, &err), &err);
    if (path && !journal) require(tw_server_record(match->server, &recording, &err), &err);
}

static void host(hosted_match *match, uint32_t clients, const char *path, bool journal) {
    *match = (hosted_match){.client_count = clients, .npcs = FIGHTERS - clients};
    start(match, path, journal);
}

static void end(hosted_match *match) {
    tw_error err;
    require(tw_server_stop_recording(match->server, &err), &err);
    for (uint32_t i = 0; i < match->client_count; i++) {
        tw_client_destroy(match->clients[i]);
        tw_transport_destroy(match->links[i]);
    }
    tw_server_destroy(match->server);
    tw_transport_destroy(match->listener);
    tw_schedule_destroy(match->schedule);
    tw_world_destroy(match->world);
    arena_game_free(&match->game);
}

/* Returns the time that the server's ticks took. */
static uint64_t run(hosted_match *match, uint32_t ticks) {
    tw_error err;
    uint64_t spent_ns = 0;
    for (uint32_t tick = 0; tick < ticks; tick++) {
        match->now_ns += TW_SECOND / TICK_RATE;
        uint64_t start_ns = tw_thread_cpu_ns();
        require(tw_server_tick(match->server, match->now_ns, &err), &err);
        spent_ns += tw_thread_cpu_ns() - start_ns;

        for (uint32_t i = 0; i < match->client_count; i++)
            require(tw_client_update(match->clients[i], match->now_ns, &err), &err);
    }
    return spent_ns;
}

static int compare_doubles(const void *a, const void *b) {
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Two servers play the same match, a chunk's worth of ticks in turn. After each turn the recorder
 * is given time to encode, as it has between real ticks. */
void measure_tick_cost(uint32_t clients, bool journal, const char *scratch) {
    hosted_match plain, recorded;
    host(&plain, clients, NULL, false);
    host(&recorded, clients, scratch, journal);
    run(&plain, WARM_UP_TICKS);
    run(&recorded, WARM_UP_TICKS);

    double ratios[SLICES];
    uint64_t plain_ns = 0;
    for (int i = 0; i < SLICES; i++) {
        tw_sleep_until(tw_now_ns() + 10 * TW_MILLISECOND);
        uint64_t without_ns = run(&plain, SLICE_TICKS);
        tw_sleep_until(tw_now_ns() + 10 * TW_MILLISECOND);
        ratios[i] = (double)run(&recorded, SLICE_TICKS) / (double)without_ns;
        plain_ns += without_ns;
    }
    end(&plain);
    end(&recorded);

    qsort(ratios, SLICES, sizeof *ratios, compare_doubles);
    printf("tick: %d fighters, %u clients: %s adds %.1f%% to %.1f us (quartiles %.1f%% and "
           "%.1f%%)\n",
           FIGHTERS, clients, journal ? "a journal" : "recording", 100 * (ratios[SLICES / 2] - 1),
           (double)plain_ns / 1e3 / (SLICES * SLICE_TICKS), 100 * (ratios[SLICES / 4] - 1),
           100 * (ratios[3 * SLICES / 4] - 1));
}

void measure_playback(const char *scratch) {
    enum { TICKS = 60 * TICK_RATE };
    hosted_match match;
    host(&match, 0, scratch, false);
    run(&match, TICKS);
    end(&match);

    uint64_t best_ns = UINT64_MAX;
    uint64_t size = 0;
    for (int round = 0; round < ROUNDS; round++) {
        tw_error err;
        tw_replay *replay;
        uint64_t start_ns = tw_thread_cpu_ns();
        require(tw_replay_open(&(tw_replay_desc){.path = scratch, .schema = &arena_schema}, &replay,
                               &err),
                &err);
        for (int i = 0; i < TICKS; i++) require(tw_replay_step(replay, &err), &err);

        uint64_t spent_ns = tw_thread_cpu_ns() - start_ns;
        best_ns = TW_MIN(best_ns, spent_ns);
        size = tw_replay_get_info(replay)->size;
        tw_replay_close(replay);
    }
    printf("playback: %d fighters at %.0f times real time (%.1f us and %.0f bytes a tick)\n",
           FIGHTERS, 60.0 * TW_SECOND / (double)best_ns, (double)best_ns / 1e3 / TICKS,
           (double)size / TICKS);
}

static void steer(arena_intent *intent, uint64_t *random) {
    intent->aim = tw_angle_wrap(intent->aim + tw_random_between(random, -0.02f, 0.03f));
    if (tw_random_below(random, TICK_RATE / 2) > 0) return;
    intent->move_x = (int8_t)((int)tw_random_below(random, 3) - 1);
    intent->move_y = (int8_t)((int)tw_random_below(random, 3) - 1);
    intent->rifle = tw_random_below(random, 4) == 0;
    intent->rocket = tw_random_below(random, 30) == 0;
}

void record_players(uint32_t players, uint32_t npcs, float view_radius, const char *path) {
    hosted_match match = {
        .client_count = players, .npcs = npcs, .view_radius = view_radius, .active = true};
    start(&match, path, false);

    tw_error err;
    arena_controls controls[MAX_CLIENTS] = {0};
    uint64_t random = 1;
    for (int tick = 0; tick < 30 * TICK_RATE; tick++) {
        match.now_ns += TW_SECOND / TICK_RATE;
        require(tw_server_tick(match.server, match.now_ns, &err), &err);

        /* Frames do not keep step with ticks. */
        uint64_t frame_ns = match.now_ns + tw_random_below(&random, 4) * TW_MILLISECOND;
        for (uint32_t i = 0; i < players; i++) {
            steer(&controls[i].intent, &random);
            tw_client_set_input(match.clients[i], ARENA_CONTROLS, &controls[i]);
            require(tw_client_update(match.clients[i], frame_ns, &err), &err);
        }
    }
    end(&match);
}
