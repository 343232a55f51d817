/* A match of arena with real clients, all in this thread and on a pretended clock. The clients run
 * between the server's ticks, and only the server is timed.
 *
 * Clients acknowledge 2 to 15 ticks late, evenly spread, and lose 1% each way. They wander and
 * shoot. A few keep a mirror, and the rest only acknowledge. */
#ifndef BENCH_SERVER_SCENARIO_H
#define BENCH_SERVER_SCENARIO_H

#include "benchmarks.h"

#include <arena/game.h>
#include <tickwire/client.h>
#include <tickwire/server.h>

#include <stdatomic.h>

enum { USUAL_FIGHTERS = 10000, USUAL_CLIENTS = 1000, TICK_RATE = 60, VIEW_RADIUS = 1000 };

typedef struct scenario_desc {
    uint32_t clients;
    uint32_t fighters; /* the clients' among them; the map grows with it */
    uint32_t scenery;  /* entities that rest beyond the map, where nobody sees them */
    bool enet;
    uint32_t threads; /* 0 times the caller's processor time, and any other the wall clock */
    uint32_t send_rate;
} scenario_desc;

typedef struct heap {
    atomic_size_t bytes, allocations;
} heap;

typedef struct bot {
    tw_transport *transport;
    tw_client *client;
} bot;

typedef struct scenario {
    scenario_desc desc;
    uint64_t now_ns, random;
    void (*before_tick)(struct scenario *self); /* untimed; may be NULL */

    heap server_heap, client_heap; /* the latter is the first client's */
    size_t bytes_before_clients;
    uint32_t ticks_to_join, allocating_ticks;
    uint64_t longest_tick_ns;

    arena_game game;
    tw_world *world;
    tw_schedule *schedule;
    tw_jobs jobs;
    tw_network *network;
    tw_transport *listener;
    tw_server *server;
    bot *bots;
    uint32_t bot_count;
} scenario;

/* All clients connect at once. Returns when they have played for some seconds. */
scenario *scenario_start(scenario_desc desc);
void scenario_stop(scenario *self);
void scenario_tick(scenario *self);

/* Nanoseconds for a tick, as the mean of a round. */
typedef struct timing {
    uint64_t total;
    uint64_t phases[TW_MAX_PHASES];
} timing;

/* Runs a round, and keeps its timing if it beats `best`, which starts zeroed. */
void scenario_round(scenario *self, timing *best);

void print_phases(const timing *best);
void print_traffic(const tw_server_stats *before, const tw_server_stats *after);

/* Shows that the work was real. It runs one tick. */
typedef struct workload {
    double fighters_visible, share_moved;
    double mean_ack_delay;
} workload;

workload scenario_workload(scenario *self);

#endif
