/* Entities that fit no datagram, and joins, from a world to a mirror, a screen and a file. */
#include "fixture.h"

#include <tickwire/math.h>
#include <tickwire/replay.h>
#include <tickwire/storage.h>

enum { CHUNK = 1, PLACE, SPARE };
enum { KB = 1000, HISTORY = 4096 };

typedef struct match {
    tw_schema *schema;
    tw_world *world;
    tw_server *server;
    tw_network *network;
    tw_transport *listener, *link;
    tw_client *client;
    uint32_t size; /* of a Chunk */
    bool has_schedule;
    uint64_t now_ns, random;
    uint32_t ticks, complete_ticks;
    uint64_t hashes[HISTORY]; /* of one entity's Chunk, by tick */
    test_log log;
} match;

static match *start(uint32_t size, const char *attributes, tw_server_desc desc,
                    tw_conditions conditions) {
    match *m = calloc(1, sizeof *m);
    assert_non_null(m);
    char text[300];
    snprintf(text, sizeof text,
             "component Chunk { u8 cells[%u] %s }\n"
             "component Place { f32 x [min = 0, max = 4096, step = 0.25, interpolated] }\n"
             "component Spare { string s[%u] [max = 4095] }",
             size, attributes, size / 4096 + 1);
    assert_ok(tw_schema_parse(text, strlen(text), "large", NULL, &m->schema, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = m->schema}, &m->world, NULL));
    m->size = size;
    m->random = m->now_ns = TW_SECOND;

    desc.world = m->world;
    desc.logger = log_collector(&m->log);
    assert_ok(tw_server_create(&desc, &m->server, NULL));
    assert_ok(tw_network_create(&(tw_network_desc){.seed = 1, .conditions = conditions},
                                &m->network, NULL));
    assert_ok(tw_network_listen(m->network, &m->listener, NULL));
    assert_ok(tw_server_listen(m->server, m->listener, NULL));
    return m;
}

static void connect_client(match *m, tw_schedule *predicted) {
    assert_ok(tw_network_connect(m->network, NULL, &m->link, NULL));
    tw_client_desc desc = {
        .transport = m->link, .schema = m->schema, .prediction.schedule = predicted};
    assert_ok(tw_client_create(&desc, &m->client, NULL));
}

static void stop(match *m) {
    tw_client_destroy(m->client);
    tw_transport_destroy(m->link);
    tw_server_destroy(m->server);
    tw_transport_destroy(m->listener);
    tw_network_destroy(m->network);
    tw_world_destroy(m->world);
    tw_schema_destroy(m->schema);
    free(m);
}

static void step(match *m) {
    m->now_ns += TICK_NS;
    if (!m->has_schedule) tw_world_set_tick(m->world, tw_world_tick(m->world) + 1);
    assert_ok(tw_server_tick(m->server, m->now_ns, NULL));
    assert_ok(tw_client_update(m->client, m->now_ns, NULL));
    for (tw_notice notice; tw_client_poll(m->client, &notice);) {
        assert_int_not_equal(notice.kind, TW_NOTICE_ENDED);
        m->ticks += notice.kind == TW_NOTICE_TICK;
        m->complete_ticks += notice.kind == TW_NOTICE_TICK && notice.complete;
    }
}

static void scramble(match *m, tw_entity entity, uint32_t count) {
    uint8_t *cells = tw_get(m->world, entity, CHUNK);
    for (uint32_t i = 0; i < count; i++)
        cells[count < m->size ? tw_random_below(&m->random, m->size) : i] =
            (uint8_t)tw_random_next(&m->random);
}

static tw_entity spawn_chunk(match *m) {
    tw_entity entity = tw_entity_create(m->world);
    assert_ok(tw_set(m->world, entity, CHUNK, NULL));
    assert_ok(tw_set(m->world, entity, PLACE, NULL));
    scramble(m, entity, m->size);
    return entity;
}

/* 0 when the world lacks it. */
static uint64_t hash_of(const match *m, const tw_world *world, tw_entity entity) {
    const uint8_t *cells = world ? tw_get(world, entity, CHUNK) : NULL;
    uint64_t hash = cells != NULL;
    for (uint32_t i = 0; cells && i < m->size; i++) hash = hash * 1099511628211 + cells[i];
    return hash;
}

static bool holds_everything(const match *m, const tw_world *copy) {
    for (tw_entity each = 0; (each = tw_entity_next(m->world, each));) {
        const void *cells = copy ? tw_get(copy, each, CHUNK) : NULL;
        if (!cells || memcmp(cells, tw_get(m->world, each, CHUNK), m->size) != 0) return false;
    }
    return true;
}

static void run_until_right(match *m) {
    for (int i = 0; !holds_everything(m, tw_client_mirror(m->client)); i++) {
        assert_true(i < 30 * SECOND);
        step(m);
    }
}

static uint64_t bytes_sent(const match *m) {
    return tw_server_get_stats(m->server).bytes_sent;
}

/* Moves `*tick` on to the one at which the server had what the world has. */
static void assert_whole(const match *m, const tw_world *world, tw_entity entity, tw_tick *tick) {
    uint64_t hash = hash_of(m, world, entity);
    if (!hash && !*tick) return;
    while (*tick <= tw_world_tick(m->world) && m->hashes[*tick] != hash) ++*tick;
    assert_true(*tick <= tw_world_tick(m->world));
}

/* Edits `count` cells in each tick, and returns how many ticks the mirror was then behind. */
static tw_tick edit_each_tick(match *m, tw_entity entity, uint32_t count, uint32_t ticks) {
    tw_tick mirrored = 0, displayed = 0;
    m->hashes[tw_world_tick(m->world)] = hash_of(m, m->world, entity);
    while (ticks--) {
        scramble(m, entity, count);
        m->hashes[tw_world_tick(m->world) + 1] = hash_of(m, m->world, entity);
        step(m);
        assert_whole(m, tw_client_mirror(m->client), entity, &mirrored);
        assert_whole(m, tw_client_displayed(m->client), entity, &displayed);
    }
    return tw_world_tick(m->world) - mirrored;
}

TEST(an_8_kB_component_that_is_edited_each_tick_at_20_percent_loss_is_never_torn) {
    static const struct {
        double latency_ms;
        uint32_t cells, budget;
    } cases[] = {{100, 1, 0}, {1500, 1, 0}, {100, 1, 12000}, {100, 200, 0}, {100, 8192, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tw_conditions link = {
            .latency_ms = cases[i].latency_ms, .jitter_ms = 20, .loss_percent = 20};
        match *m = start(8192, "", (tw_server_desc){.budget = cases[i].budget}, link);
        tw_entity chunk = spawn_chunk(m);
        connect_client(m, NULL);
        tw_tick behind = edit_each_tick(m, chunk, cases[i].cells,
                                        (cases[i].latency_ms > 1000 ? 40 : 10) * SECOND);
        assert_true(behind < (cases[i].cells == 1 ? cases[i].latency_ms * 0.03 + 10 : 3 * SECOND));
        run_until_right(m);
        stop(m);
    }
}

TEST(a_small_edit_of_64_KiB_costs_a_small_delta_even_after_an_outage) {
    match *m = start(65536, "", (tw_server_desc){0}, (tw_conditions){.latency_ms = 50});
    tw_entity chunk = spawn_chunk(m);
    connect_client(m, NULL);
    run_until_right(m);
    assert_in_range(bytes_sent(m), 65536, 110 * KB); /* with the schema */

    uint64_t before = bytes_sent(m);
    assert_true(edit_each_tick(m, chunk, 1, SECOND) <= 3);
    assert_in_range(bytes_sent(m) - before, 1, SECOND * 150);

    before = bytes_sent(m);
    assert_ok(tw_transport_set_conditions(m->link, &(tw_conditions){.loss_percent = 100},
                                          &(tw_conditions){0}, NULL));
    scramble(m, chunk, 1);
    for (int i = 0; i < SECOND; i++) step(m);
    assert_ok(tw_transport_set_conditions(m->link, &(tw_conditions){0}, &(tw_conditions){0}, NULL));
    run_until_right(m);
    assert_in_range(bytes_sent(m) - before, 1, 12 * KB);
    stop(m);
}

static void move_all(match *m) {
    for (tw_entity each = 0; (each = tw_entity_next(m->world, each));)
        *(float *)tw_get(m->world, each, PLACE) += 1;
}

TEST(joining_100_kB_costs_at_most_150_kB_however_long_the_round_trip) {
    static const struct {
        uint32_t size, budget;
        tw_conditions link;
    } cases[] = {{50, 0, {.latency_ms = 300}},
                 {1000, 0, {.latency_ms = 300}},
                 {10000, 0, {.latency_ms = 300}},
                 {100, 500 * KB, {.latency_ms = 300}},
                 {100, 0, {.latency_ms = 1500}},
                 {100, 0, {.latency_ms = 300, .jitter_ms = 30, .loss_percent = 10}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        match *m =
            start(cases[i].size, "", (tw_server_desc){.budget = cases[i].budget}, cases[i].link);
        for (uint32_t bytes = 0; bytes < 100 * KB; bytes += m->size) spawn_chunk(m);
        connect_client(m, NULL);
        run_until_right(m);
        for (int tick = 0; tick < 2 * SECOND; tick++) step(m);
        print_message("%u bytes each, %.0f ms, %.0f%% loss: %u bytes\n", m->size,
                      cases[i].link.latency_ms, cases[i].link.loss_percent,
                      (uint32_t)bytes_sent(m));
        assert_in_range(bytes_sent(m), 100 * KB, 150 * KB);
        stop(m);
    }
}

TEST(entities_move_and_ticks_are_complete_while_a_join_is_unacknowledged) {
    match *m = start(200, "", (tw_server_desc){0}, (tw_conditions){.latency_ms = 300});
    tw_entity last = 0;
    for (int i = 0; i < 100; i++) last = spawn_chunk(m);
    connect_client(m, NULL);
    run_until_right(m);

    uint64_t before = bytes_sent(m);
    m->ticks = m->complete_ticks = 0;
    for (uint32_t tick = 1; tick <= SECOND; tick++) {
        move_all(m);
        step(m);
        if (tick > 12)
            assert_true(*(const float *)tw_get(tw_client_mirror(m->client), last, PLACE) >=
                        (float)tick - 11);
    }
    assert_true(m->ticks >= SECOND - 1 && m->complete_ticks == m->ticks);
    assert_in_range(bytes_sent(m) - before, 1, SECOND * 700);
    stop(m);
}

TEST(clients_on_several_threads_share_the_baselines) {
    enum { OTHERS = 5 };
    tw_jobs jobs;
    assert_ok(tw_jobs_start(3, NULL, &jobs, NULL));
    match *m = start(2000, "", (tw_server_desc){.jobs = jobs}, (tw_conditions){.latency_ms = 50});
    tw_entity chunk = spawn_chunk(m);
    tw_client *others[OTHERS];
    tw_transport *links[OTHERS];
    for (int i = 0; i < OTHERS; i++) {
        connect_client(m, NULL);
        others[i] = m->client;
        links[i] = m->link;
    }
    connect_client(m, NULL);
    for (int tick = 0; tick < 3 * SECOND; tick++) {
        if (tick < 2 * SECOND) scramble(m, chunk, tick % 20 ? 1 : m->size);
        step(m);
        for (int i = 0; i < OTHERS; i++) assert_ok(tw_client_update(others[i], m->now_ns, NULL));
    }
    for (int i = 0; i < OTHERS; i++) {
        assert_true(holds_everything(m, tw_client_mirror(others[i])));
        tw_client_destroy(others[i]);
        tw_transport_destroy(links[i]);
    }
    stop(m);
    tw_jobs_stop(&jobs);
}

/* A rule that needs no input, so the client can know it. */
static void dig(const tw_step *step) {
    for (tw_query q = tw_step_query(step, &(tw_query_desc){.all = {CHUNK}}); tw_query_next(&q);)
        ((uint8_t *)tw_query_get(&q, CHUNK))[step->tick * 97 % 8192]++;
}

static void assert_saved_whole(const match *m) {
    tw_world *loaded;
    const char *path = temp_path("large.save");
    assert_ok(tw_world_create(&(tw_world_desc){.schema = m->schema}, &loaded, NULL));
    assert_ok(tw_world_save(m->world, path, true, NULL));
    assert_ok(tw_world_load(loaded, path, NULL));
    assert_true(holds_everything(m, loaded));
    tw_world_destroy(loaded);
}

static void assert_recorded_whole(const match *m, const char *path, tw_entity entity) {
    tw_replay *replay;
    uint32_t checked = 0;
    assert_ok(tw_replay_open(&(tw_replay_desc){.path = path}, &replay, NULL));
    while (tw_replay_step(replay, NULL) == TW_OK) {
        const tw_replay_tick *at = tw_replay_current(replay);
        if (!at->complete || !m->hashes[at->tick]) continue;
        assert_int_equal(hash_of(m, tw_replay_mirror(replay), entity), m->hashes[at->tick]);
        checked++;
    }
    assert_true(checked > SECOND);
    tw_replay_close(replay);
}

TEST(a_large_entity_is_predicted_recorded_and_saved) {
    tw_schedule *schedule;
    assert_ok(tw_schedule_create(NULL, &schedule, NULL));
    tw_system_desc system = {.name = "dig", .run = dig, .predicted = true};
    assert_ok(tw_schedule_add(schedule, &system, NULL));
    match *m = start(8192, "[predicted]", (tw_server_desc){.schedule = schedule},
                     (tw_conditions){.latency_ms = 100});
    m->has_schedule = true;
    const char *servers = temp_path("server.twr"), *clients = temp_path("client.twr");
    tw_entity chunk = spawn_chunk(m);
    connect_client(m, schedule);
    assert_ok(tw_server_record(m->server, &(tw_recorder_desc){.path = servers}, NULL));
    assert_ok(tw_client_record(m->client, &(tw_recorder_desc){.path = clients}, NULL));
    while (!m->ticks) step(m);
    assert_ok(tw_entity_set_owner(m->world, chunk, tw_client_player(m->client)));

    uint64_t predicted[HISTORY] = {0};
    uint32_t right = 0;
    for (int i = 0; i < 4 * SECOND; i++) {
        step(m);
        tw_tick tick = tw_world_tick(m->world);
        m->hashes[tick] = hash_of(m, m->world, chunk);
        right += predicted[tick] == m->hashes[tick];
        const tw_world *ahead = tw_client_predicted(m->client);
        if (ahead) predicted[tw_world_tick(ahead)] = hash_of(m, ahead, chunk);
    }
    assert_true(right > 3 * SECOND);
    assert_int_equal(tw_client_get_prediction_stats(m->client).corrections, 0);

    assert_ok(tw_server_stop_recording(m->server, NULL));
    assert_ok(tw_client_stop_recording(m->client, NULL));
    assert_recorded_whole(m, servers, chunk);
    assert_recorded_whole(m, clients, chunk);
    assert_saved_whole(m);
    stop(m);
    tw_schedule_destroy(schedule);
}

TEST(an_entity_above_128_KiB_is_withheld_and_a_component_refused) {
    match *m = start(65536, "", (tw_server_desc){0}, (tw_conditions){0});
    tw_entity chunk = spawn_chunk(m);
    connect_client(m, NULL);
    run_until_right(m);
    assert_ok(tw_set(m->world, chunk, SPARE, NULL));
    for (int i = 0; i < SECOND + 1; i++) step(m);
    assert_int_equal(tw_entity_count(tw_client_mirror(m->client)), 0);
    assert_true(tw_server_get_stats(m->server).entities_withheld > 0);
    assert_contains(m->log.text, "entity 0:1 is withheld");
    assert_ok(tw_unset(m->world, chunk, SPARE));
    run_until_right(m);
    stop(m);

    const char text[] = "component Tome { string pages[33] [max = 4095] }";
    tw_schema *schema;
    tw_server_desc desc = {0};
    tw_server *server;
    tw_error err;
    assert_ok(tw_schema_parse(text, strlen(text), "large", NULL, &schema, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = schema}, &desc.world, NULL));
    assert_int_equal(tw_server_create(&desc, &server, &err), TW_ERR_LIMIT);
    assert_contains(err.message, "component Tome takes up to 135135 bytes");
    tw_world_destroy(desc.world);
    tw_schema_destroy(schema);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            an_8_kB_component_that_is_edited_each_tick_at_20_percent_loss_is_never_torn),
        cmocka_unit_test(a_small_edit_of_64_KiB_costs_a_small_delta_even_after_an_outage),
        cmocka_unit_test(joining_100_kB_costs_at_most_150_kB_however_long_the_round_trip),
        cmocka_unit_test(entities_move_and_ticks_are_complete_while_a_join_is_unacknowledged),
        cmocka_unit_test(clients_on_several_threads_share_the_baselines),
        cmocka_unit_test(a_large_entity_is_predicted_recorded_and_saved),
        cmocka_unit_test(an_entity_above_128_KiB_is_withheld_and_a_component_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
