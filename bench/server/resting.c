/* What entities at rest cost: the whole tick of a server that has nothing else, beside a memcmp of
 * their components. */
#include "scenario.h"

#include "base/memory.h"
#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RESTING = 100000, IN_A_ROW = 300, SPACING = 100 };

static tw_world *create_resting_world(void) {
    tw_error err;
    tw_world *world;
    must(tw_world_create(&(tw_world_desc){.schema = &arena_schema}, &world, &err), &err);
    for (uint32_t i = 0; i < RESTING; i++) {
        uint32_t row = i / IN_A_ROW;
        tw_entity entity = tw_entity_create(world);
        arena_transform place = {.at = {(float)(i % IN_A_ROW * SPACING), (float)row * SPACING / 2}};
        must(arena_transform_set(world, entity, place), NULL);
        must(arena_pickup_set(world, entity, (arena_pickup){.hp = 25}), NULL);
    }
    return world;
}

static uint64_t time_server(tw_server *server) {
    tw_error err;
    tw_world *world = tw_server_world(server);
    uint64_t start = tw_thread_cpu_ns();
    for (int tick = 0; tick < ROUND_TICKS; tick++) {
        tw_world_set_tick(world, tw_world_tick(world) + 1);
        must(tw_server_tick(server, tw_world_tick(world) * TW_SECOND / TICK_RATE, &err), &err);
    }
    return (tw_thread_cpu_ns() - start) / ROUND_TICKS;
}

static uint64_t time_memcmp(const uint8_t *a, const uint8_t *b, size_t size) {
    /* Through a pointer, so that the compiler can drop no call. */
    int (*volatile compare)(const void *, const void *, size_t) = memcmp;
    uint64_t start = tw_thread_cpu_ns();
    for (int tick = 0; tick < ROUND_TICKS; tick++) compare(a, b, size);
    return (tw_thread_cpu_ns() - start) / ROUND_TICKS;
}

void time_resting(const options *chosen) {
    tw_error err;
    tw_server *server;
    tw_server_desc desc = {.world = create_resting_world(), .interest.radius = VIEW_RADIUS};
    must(tw_server_create(&desc, &server, &err), &err);

    size_t size = RESTING * (sizeof(arena_transform) + sizeof(arena_pickup));
    uint8_t *bytes = memset(allocate(2, size), 1, 2 * size);
    uint64_t server_ns = UINT64_MAX;
    uint64_t memcmp_ns = UINT64_MAX;
    for (uint32_t round = 0; round <= chosen->rounds; round++) {
        uint64_t server_now = time_server(server);
        uint64_t memcmp_now = time_memcmp(bytes, bytes + size, size);
        server_ns = TW_MIN(server_ns, server_now);
        memcmp_ns = TW_MIN(memcmp_ns, memcmp_now);
    }

    printf("%d resting entities\n  a tick %.3f ms, memcmp of their %.1f MB %.3f ms: %.2f times\n",
           RESTING, milliseconds(server_ns), (double)size / 1e6, milliseconds(memcmp_ns),
           (double)server_ns / (double)memcmp_ns);
    free(bytes);
    tw_server_destroy(server);
    tw_world_destroy(desc.world);
}
