/* bench-prediction: what a rollback of 16 ticks costs, against the number of predicted entities and
 * the size of the mirror. In the shared scenes all are `predicted_by_all`: other players own those
 * within the prediction radius, and the rest lie beyond it.
 *
 * Each scene is a real server and client on a link in memory. A rollback's cost is the median
 * update whose snapshot corrects the prediction, less the median one whose snapshot agrees. */
#include "base/memory.h"
#include "base/os.h"
#include "drift.h"

#include <stdio.h>
#include <stdlib.h>
#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/server.h>
#include <tickwire/settings.h>

enum {
    TICK_RATE = 60,
    /* Seven ticks up and eight down leave the client 16 ahead of its snapshots. */
    UP_LATENCY_MS = 220,
    DOWN_LATENCY_MS = 250,
    SETTLING_TICKS = 10 * TICK_RATE,
    ROUNDS = 10,
    ROUND_TICKS = 60,
    TICKS_PER_PUSH = 3,
    PREDICTION_RADIUS = 5000,
    FIRST_OTHER_PLAYER = 1000
};

typedef struct timings {
    uint64_t ns[ROUNDS * ROUND_TICKS];
    uint32_t count;
} timings;

typedef struct scene {
    uint32_t predicted, others;
    bool shared;

    tw_world *world;
    tw_server *server;
    tw_client *client;
    tw_transport *listener, *transport;
    tw_entity first_owned;
    uint64_t now_ns;

    timings plain, corrected; /* of updates */
} scene;

static void require(tw_result result) {
    if (result == TW_OK) return;
    fprintf(stderr, "bench-prediction: a call failed with code %d\n", (int)result);
    exit(TW_EXIT_FAILED);
}

static void move(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {DRIFT_BODY}});
    while (tw_query_next(&q)) {
        tw_player owner = tw_entity_owner(step->world, q.entity);
        const drift_stick *stick = drift_stick_of(step->world, owner);
        if (stick) drift_body_of(&q)->at.x += (float)stick->x * 300 * step->dt;
    }
}

static tw_entity spawn(const scene *s, tw_player owner) {
    tw_world *world = s->world;
    tw_entity entity = tw_entity_create(world);
    require(drift_body_set(world, entity, (drift_body){.at.y = owner ? 0 : 2 * PREDICTION_RADIUS}));
    if (s->shared) require(drift_shared_set(world, entity));
    require(tw_set(world, entity, DRIFT_HEALTH, NULL));
    require(tw_entity_set_owner(world, entity, owner));
    return entity;
}

static tw_player owner_of(const scene *s, uint32_t number) {
    if (!s->shared || number == 0) return tw_client_player(s->client);
    tw_player other = FIRST_OTHER_PLAYER + number;
    require(tw_player_add(s->world, other, NULL));
    require(tw_player_set_input(s->world, other, DRIFT_STICK, &(drift_stick){1}));
    return other;
}

/* Returns the time of the client's update. */
static uint64_t tick(scene *s) {
    s->now_ns += TW_SECOND / TICK_RATE;
    require(tw_server_tick(s->server, s->now_ns, NULL));

    uint64_t start_ns = tw_thread_cpu_ns();
    require(tw_client_update(s->client, s->now_ns, NULL));
    return tw_thread_cpu_ns() - start_ns;
}

static void open_scene(scene *s, tw_schedule *schedule) {
    tw_network *network;
    require(tw_network_create(&(tw_network_desc){0}, &network, NULL));
    require(tw_network_listen(network, &s->listener, NULL));
    require(tw_network_connect(network, NULL, &s->transport, NULL));
    require(tw_transport_set_conditions(s->transport, &(tw_conditions){.latency_ms = UP_LATENCY_MS},
                                        &(tw_conditions){.latency_ms = DOWN_LATENCY_MS}, NULL));
    tw_network_destroy(network);

    require(tw_world_create(&(tw_world_desc){.schema = &drift_schema}, &s->world, NULL));
    tw_server_desc server = {.world = s->world,
                             .schedule = schedule,
                             .tick_rate = TICK_RATE,
                             .interest.prediction_radius = PREDICTION_RADIUS};
    require(tw_server_create(&server, &s->server, NULL));
    require(tw_server_listen(s->server, s->listener, NULL));
    tw_client_desc client = {s->transport, &drift_schema, .prediction.schedule = schedule};
    require(tw_client_create(&client, &s->client, NULL));
    require(tw_client_set_input(s->client, DRIFT_STICK, &(drift_stick){1}));
    while (tw_client_get_state(s->client) != TW_CLIENT_PLAYING) tick(s);

    /* The predicted entities are spread among the others. */
    for (uint32_t i = 0; i < s->predicted; i++) {
        tw_entity owned = spawn(s, owner_of(s, i));
        if (i == 0) s->first_owned = owned;
        for (uint32_t j = 0; j < s->others / s->predicted; j++) spawn(s, 0);
    }
    for (int i = 0; i < SETTLING_TICKS; i++) tick(s);
}

static void close_scene(scene *s) {
    tw_client_destroy(s->client);
    tw_server_destroy(s->server);
    tw_transport_destroy(s->transport);
    tw_transport_destroy(s->listener);
    tw_world_destroy(s->world);
}

static void run_round(scene *s) {
    for (int i = 0; i < ROUND_TICKS; i++) {
        if (i % TICKS_PER_PUSH == 0) drift_body_get(s->world, s->first_owned)->at.y++;
        uint64_t before = tw_client_get_prediction_stats(s->client).corrections;
        uint64_t spent_ns = tick(s);
        bool corrected = tw_client_get_prediction_stats(s->client).corrections > before;
        timings *kind = corrected ? &s->corrected : &s->plain;
        kind->ns[kind->count++] = spent_ns;
    }
}

static int compare_times(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a;
    uint64_t y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static double median_us(timings *times) {
    qsort(times->ns, times->count, sizeof *times->ns, compare_times);
    uint64_t median_ns = times->ns[times->count / 2];
    return (double)median_ns / 1000;
}

static double rollback_us(scene *s) {
    return median_us(&s->corrected) - median_us(&s->plain);
}

/* Call it last, since a client that has once been asked for its displayed world goes on drawing. */
static double display_us(scene *s) {
    timings drawing = {0};
    tw_client_displayed(s->client);
    while (drawing.count < ROUND_TICKS) drawing.ns[drawing.count++] = tick(s);
    return median_us(&drawing) - median_us(&s->plain);
}

static void print_scene(scene *s, scene *first) {
    tw_prediction_stats stats = tw_client_get_prediction_stats(s->client);
    printf("%6s %9u %8u %15.1f %10.1f %12.1f %13.2f %11.1f\n", s->shared ? "shared" : "own",
           tw_entity_count(tw_client_predicted(s->client)),
           tw_entity_count(tw_client_mirror(s->client)),
           (double)stats.ticks_replayed / (double)stats.rollbacks, median_us(&s->plain),
           rollback_us(s), rollback_us(s) / rollback_us(first), display_us(s));
}

int main(int argc, char **argv) {
    const tw_settings_desc desc = {.program = "bench-prediction",
                                   .summary = "Measures a rollback against the size of the mirror.",
                                   .example = "bench-prediction",
                                   .settings = (const tw_setting[]){{0}}};
    tw_settings *settings;
    int status = tw_settings_read(&desc, argc, argv, &settings);
    if (!settings) return status;

    tw_schedule *schedule;
    require(tw_schedule_create(NULL, &schedule, NULL));
    tw_system_desc system = {.name = "move", .run = move, .predicted = true};
    require(tw_schedule_add(schedule, &system, NULL));

    static scene scenes[] = {
        {.predicted = 4, .others = 20},    {.predicted = 4, .others = 200},
        {.predicted = 4, .others = 2000},  {.predicted = 4, .others = 20000},
        {.predicted = 1, .others = 2048},  {.predicted = 16, .others = 2048},
        {.predicted = 64, .others = 2048}, {.predicted = 256, .others = 2048},
        {4, 20, .shared = true},           {4, 20000, .shared = true},
        {16, 2048, .shared = true},        {64, 2048, .shared = true},
        {256, 2048, .shared = true},
    };
    for (size_t i = 0; i < TW_COUNT(scenes); i++) open_scene(&scenes[i], schedule);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < TW_COUNT(scenes); i++) run_round(&scenes[i]);

    puts(" scene predicted   mirror  ticks replayed  update us  rollback us  to first row  display "
         "us");
    for (size_t i = 0; i < TW_COUNT(scenes); i++) print_scene(&scenes[i], scenes);

    for (size_t i = 0; i < TW_COUNT(scenes); i++) close_scene(&scenes[i]);
    tw_schedule_destroy(schedule);
    tw_settings_destroy(settings);
    return TW_EXIT_DONE;
}
