#include "scenario.h"

#include "base/memory.h"
#include "base/os.h"

#include <arena/map.h>
#include <arena/match.h>

#include <math.h>
#include <stdlib.h>

enum {
    FULL_CLIENTS = 2,
    LEAST_ACK_DELAY = 2,
    ACK_DELAYS = 14,
    UNITS_PER_FIGHTER = 128, /* the side of the square that each has to itself */
    TICKS_BETWEEN_TURNS = 40,
    EMPTY_TICKS = 40,     /* before the clients come, to fill the history */
    SETTLING_TICKS = 240, /* after they have, for the codes to be tuned */
    MAX_JOIN_TICKS = 20 * TICK_RATE
};

static void *heap_allocate(void *user, size_t size, size_t align) {
    heap *counts = user;
    counts->bytes += size;
    counts->allocations++;
    return tw_alloc_aligned(NULL, size, align);
}

static void heap_release(void *user, void *memory, size_t size) {
    heap *counts = user;
    counts->bytes -= size;
    tw_free(NULL, memory, 1, size);
}

static tw_allocator allocator_of(heap *counts) {
    return (tw_allocator){heap_allocate, heap_release, counts};
}

static void start_world(scenario *self) {
    tw_error err;
    tw_world_desc world = {.schema = &arena_schema, .allocator = allocator_of(&self->server_heap)};
    arena_round_desc round = {.seed = 1,
                              .npcs = self->desc.fighters - self->desc.clients,
                              .map_size =
                                  (uint32_t)(sqrt(self->desc.fighters) * UNITS_PER_FIGHTER)};
    must(arena_game_init(&self->game, NULL, &err), &err);
    must(tw_world_create(&world, &self->world, &err), &err);
    must(tw_schedule_create(&world.allocator, &self->schedule, &err), &err);
    must(arena_add_systems(self->schedule, &err), &err);
    must(arena_start_round(self->world, &self->game, &round, &err), &err);

    const arena_transform far_corner = {.at = {ARENA_MAX_MAP_SIZE, ARENA_MAX_MAP_SIZE}};
    for (uint32_t i = 0; i < self->desc.scenery; i++)
        must(arena_transform_set(self->world, tw_entity_create(self->world), far_corner), NULL);
}

static void start_server(scenario *self) {
    tw_error err;
    if (self->desc.threads > 1)
        must(tw_jobs_start(self->desc.threads, NULL, &self->jobs, &err), &err);
    if (self->desc.enet) {
        tw_enet_desc enet = {.address = "127.0.0.1:0", .max_clients = self->desc.clients};
        must(tw_enet_listen(&enet, &self->listener, &err), &err);
    } else {
        must(tw_network_create(&(tw_network_desc){.seed = 1}, &self->network, &err), &err);
        must(tw_network_listen(self->network, &self->listener, &err), &err);
    }

    arena_level level = arena_level_of(arena_map_get(self->world));
    tw_server_desc server = {.world = self->world,
                             .schedule = self->schedule,
                             .game = &self->game,
                             .level = &level,
                             .level_size = sizeof level,
                             .tick_rate = TICK_RATE,
                             .max_clients = self->desc.clients,
                             .interest.radius = VIEW_RADIUS,
                             .send_rate = self->desc.send_rate,
                             .jobs = self->jobs,
                             .clock = self->desc.threads ? tw_now_ns : tw_thread_cpu_ns,
                             .allocator = allocator_of(&self->server_heap)};
    must(tw_server_create(&server, &self->server, &err), &err);
    must(tw_server_listen(self->server, self->listener, &err), &err);
}

/* The client's end does the delaying and losing, so that the server's time has none of it. */
static void connect_bot(scenario *self) {
    tw_error err;
    uint32_t number = self->bot_count++;
    bot *joining = &self->bots[number];
    tw_enet_desc enet = {.address = self->listener->name};
    must(self->desc.enet ? tw_enet_connect(&enet, &joining->transport, &err)
                         : tw_network_connect(self->network, NULL, &joining->transport, &err),
         &err);

    /* A tick passes anyway. Latency is of a round trip, and just short of a whole tick. */
    double ticks_held = LEAST_ACK_DELAY - 1 + number % ACK_DELAYS - 0.5;
    tw_conditions up = {.latency_ms = 2 * ticks_held * 1000 / TICK_RATE, .loss_percent = 1};
    tw_conditions down = {.loss_percent = 1};
    must(tw_transport_worsen(&joining->transport, &(tw_network_desc){.seed = number}, &err), &err);
    must(tw_transport_set_conditions(joining->transport, &up, &down, &err), &err);

    tw_client_desc client = {.transport = joining->transport,
                             .schema = &arena_schema,
                             .name = "bot",
                             .light = number >= FULL_CLIENTS};
    if (number == 0) client.allocator = allocator_of(&self->client_heap);
    must(tw_client_create(&client, &joining->client, &err), &err);
}

/* Always on a diagonal, so that it slides along the walls that it meets. */
static void turn(scenario *self, tw_client *client) {
    arena_controls controls = {.intent = {.move_x = tw_random_below(&self->random, 2) ? 1 : -1,
                                          .move_y = tw_random_below(&self->random, 2) ? 1 : -1,
                                          .aim = tw_random_between(&self->random, -3, 3),
                                          .rifle = tw_random_below(&self->random, 4) == 0}};
    must(tw_client_set_input(client, ARENA_CONTROLS, &controls), NULL);
}

void scenario_tick(scenario *self) {
    tw_error err;
    if (self->before_tick) self->before_tick(self);
    self->now_ns += TW_SECOND / TICK_RATE;
    size_t allocations = self->server_heap.allocations;
    uint64_t start = tw_thread_cpu_ns();
    must(tw_server_tick(self->server, self->now_ns, &err), &err);
    self->longest_tick_ns = TW_MAX(self->longest_tick_ns, tw_thread_cpu_ns() - start);
    self->allocating_ticks += self->server_heap.allocations != allocations;

    for (uint32_t i = 0; i < self->bot_count; i++) {
        tw_client *client = self->bots[i].client;
        if ((tw_world_tick(self->world) + i) % TICKS_BETWEEN_TURNS == 0) turn(self, client);
        must(tw_client_update(client, self->now_ns, &err), &err);
    }
}

static void join_all(scenario *self) {
    self->bots = allocate(self->desc.clients, sizeof *self->bots);
    while (self->bot_count < self->desc.clients) connect_bot(self);

    self->longest_tick_ns = 0;
    for (uint32_t playing = 0; playing < self->bot_count;) {
        if (tw_client_get_state(self->bots[playing].client) == TW_CLIENT_PLAYING) {
            playing++;
            continue;
        }
        tw_error err;
        if (++self->ticks_to_join > MAX_JOIN_TICKS)
            must(tw_fail(&err, TW_ERR_IO, "client %u did not get in", playing), &err);
        scenario_tick(self);
    }
}

scenario *scenario_start(scenario_desc desc) {
    scenario *self = allocate(1, sizeof *self);
    self->desc = desc;
    start_world(self);
    start_server(self);
    for (int tick = 0; tick < EMPTY_TICKS; tick++) scenario_tick(self);
    self->bytes_before_clients = self->server_heap.bytes;

    join_all(self);
    for (int tick = 0; tick < SETTLING_TICKS; tick++) scenario_tick(self);
    return self;
}

void scenario_stop(scenario *self) {
    for (uint32_t i = 0; i < self->bot_count; i++) {
        tw_client_destroy(self->bots[i].client);
        tw_transport_destroy(self->bots[i].transport);
    }
    tw_server_destroy(self->server);
    tw_transport_destroy(self->listener);
    tw_network_destroy(self->network);
    tw_jobs_stop(&self->jobs);
    tw_schedule_destroy(self->schedule);
    tw_world_destroy(self->world);
    arena_game_free(&self->game);
    free(self->bots);
    free(self);
}
