/* What only Tickwire is timed at: copying a world, its memory, threads, and the spatial index. */
#include "benchmarks.h"

#include "base/os.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 15, TABLES = 2, COMPONENT_BYTES = sizeof(bench_position) + sizeof(bench_velocity) };

static void *allocate_counted(void *user, size_t size, size_t align) {
    *(size_t *)user += size;
    return aligned_alloc(align, (size + align - 1) / align * align);
}

static void release_counted(void *user, void *memory, size_t size) {
    *(size_t *)user -= size;
    free(memory);
}

/* `*bytes` follows the memory that it holds. */
static tw_world *dense_world(uint32_t size, size_t *bytes) {
    tw_world *world;
    tw_prefabs *prefabs = prefab_of_tables(TABLES);
    tw_world_desc desc = {.schema = &bench_schema,
                          .allocator = {allocate_counted, release_counted, bytes}};
    must(tw_world_create(&desc, &world, NULL));
    must(tw_spawn_many(world, tw_prefabs_at(prefabs, 0), size, NULL));
    tw_prefabs_destroy(prefabs);
    return world;
}

void measure_memory(void) {
    const uint32_t size = 1000000;
    size_t bytes = 0;
    tw_world *world = dense_world(size, &bytes);
    printf("%u entities with %d bytes of components: %.2f bytes each\n", size, COMPONENT_BYTES,
           (double)bytes / size);
    tw_world_destroy(world);
}

/* The yardstick is its components and generations alone, which is less than all that it holds. */
void time_copy(uint32_t size) {
    size_t held = 0;
    size_t bytes = (size_t)size * (COMPONENT_BYTES + sizeof(uint32_t));
    tw_world *from = dense_world(size, &held);
    size_t held_by_one = held;
    tw_world *to = dense_world(0, &held);
    char *source = memset(allocate(bytes, 1), 1, bytes);
    char *volatile target = allocate(bytes, 1);

    double world_ns = 0;
    double plain_ns = 0;
    for (int round = 0; round < ROUNDS; round++) {
        must(tw_world_copy(to, from, NULL));
        uint64_t start_ns = tw_thread_cpu_ns();
        must(tw_world_copy(to, from, NULL));
        keep_best(&world_ns, (double)(tw_thread_cpu_ns() - start_ns));

        memcpy(target, source, bytes);
        start_ns = tw_thread_cpu_ns();
        memcpy(target, source, bytes);
        keep_best(&plain_ns, (double)(tw_thread_cpu_ns() - start_ns));
    }
    printf("copy of %u entities: %.1f us, %.2f times a memcpy of %zu of its %zu bytes\n", size,
           world_ns / 1e3, world_ns / plain_ns, bytes, held_by_one);

    free(source);
    free(target);
    tw_world_destroy(from);
    tw_world_destroy(to);
}

static void swirl(const tw_step *step) {
    const int turns = 8;
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {BENCH_POSITION}});
    while (tw_query_next(&q)) {
        bench_position *at = bench_position_of(&q);
        for (int i = 0; i < turns; i++) *at = (bench_position){tw_sin(at->y), tw_cos(at->x)};
    }
}

/* By the wall clock, so it needs two idle cores. */
void time_threads(void) {
    const uint32_t size = 10000;
    const int rounds = 100;
    size_t held = 0;
    tw_world *world = dense_world(size, &held);
    tw_schedule *schedule;
    tw_run_desc runs[2] = {{0}};
    tw_system_desc heavy = {"swirl", swirl, .writes = {BENCH_POSITION}, .split = BENCH_POSITION};
    must(tw_schedule_create(NULL, &schedule, NULL));
    must(tw_schedule_add(schedule, &heavy, NULL));
    must(tw_jobs_start(2, NULL, &runs[1].jobs, NULL));

    double best_ns[2] = {0};
    for (int i = 0; i < 2 * rounds; i++) {
        uint64_t start_ns = tw_now_ns();
        must(tw_schedule_run(schedule, world, &runs[i % 2], NULL));
        keep_best(&best_ns[i % 2], (double)(tw_now_ns() - start_ns));
    }
    printf("a heavy system: %.2f ms on one thread, %.2f times as fast on two\n", best_ns[0] / 1e6,
           best_ns[0] / best_ns[1]);

    tw_jobs_stop(&runs[1].jobs);
    tw_schedule_destroy(schedule);
    tw_world_destroy(world);
}

static uint64_t query_around(const tw_spatial *spatial, const tw_world *world, uint32_t queries,
                             float radius) {
    tw_spatial_hit hits[512];
    uint64_t found = 0;
    for (uint32_t i = 0; i < queries; i++) {
        const bench_position *at = bench_position_get(world, tw_entity_at(world, i));
        found += tw_spatial_radius(spatial, tw_vec3_make(at->x, at->y, 0), radius, hits,
                                   sizeof hits / sizeof *hits);
    }
    return found;
}

void time_spatial(void) {
    const uint32_t size = 10000;
    const uint32_t queries = 1000;
    const float side = 8192;
    const float radius = 680;
    size_t held = 0;
    uint64_t random = 1;
    tw_world *world = dense_world(size, &held);
    for (tw_query q = tw_query_begin(world, NULL); tw_query_next(&q);) {
        bench_position_of(&q)->x = side * tw_random_unit(&random);
        bench_position_of(&q)->y = side * tw_random_unit(&random);
    }

    tw_spatial *spatial;
    must(tw_spatial_create(&(tw_spatial_desc){.schema = &bench_schema}, &spatial, NULL));
    double update_ns = 0;
    double query_ns = 0;
    uint64_t found = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start_ns = tw_thread_cpu_ns();
        must(tw_spatial_update(spatial, world));
        uint64_t updated_ns = tw_thread_cpu_ns();
        found = query_around(spatial, world, queries, radius);
        keep_best(&query_ns, (double)(tw_thread_cpu_ns() - updated_ns));
        keep_best(&update_ns, (double)(updated_ns - start_ns));
    }
    printf("spatial index of %u: %.0f us to update, %.0f us for %u radius queries of %.0f hits\n",
           size, update_ns / 1e3, query_ns / 1e3, queries, (double)found / queries);

    tw_spatial_destroy(spatial);
    tw_world_destroy(world);
}
