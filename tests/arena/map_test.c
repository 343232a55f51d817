#include "fixture.h"

enum { ROOMS = 16, CELLS = ROOMS * ARENA_ROOM_CELLS };

static uint32_t flood(const arena_map *map) {
    static bool reached[CELLS * CELLS];
    static int32_t queue[CELLS * CELLS];
    memset(reached, 0, sizeof reached);
    queue[0] = 0;
    reached[0] = true;

    uint32_t count = 1;
    for (uint32_t next = 0; next < count; next++) {
        for (int side = 0; side < 4; side++) {
            int32_t x = queue[next] % CELLS + (side == 0) - (side == 1);
            int32_t y = queue[next] / CELLS + (side == 2) - (side == 3);
            if (arena_map_is_wall(map, x, y) || reached[y * CELLS + x]) continue;
            reached[y * CELLS + x] = true;
            queue[count++] = y * CELLS + x;
        }
    }
    return count;
}

TEST(all_floor_is_connected_and_pickups_stand_on_it) {
    for (uint32_t seed = 0; seed < 4; seed++) {
        arena_map map = arena_map_make(seed, ROOMS * ARENA_ROOM_SIZE);
        uint32_t floor = 0;
        for (int32_t cell = 0; cell < CELLS * CELLS; cell++)
            floor += !arena_map_is_wall(&map, cell % CELLS, cell / CELLS);
        assert_in_range(floor, CELLS * CELLS * 3 / 4, CELLS * CELLS * 9 / 10);
        assert_int_equal(flood(&map), floor);

        for (uint32_t room = 0; room < ROOMS; room++) {
            tw_vec2 at = arena_map_pickup_point(&map, room, seed);
            assert_true(arena_map_fits(&map, at, ARENA_FIGHTER_RADIUS));
            assert_int_equal((uint32_t)at.x / ARENA_ROOM_SIZE, room);
            assert_int_equal((uint32_t)at.y / ARENA_ROOM_SIZE, seed);
        }
    }
}

TEST(a_size_is_rounded_up_to_whole_rooms) {
    assert_int_equal(arena_map_make(0, 1).rooms, 1);
    assert_int_equal(arena_map_make(0, 1024).rooms, 2);
    assert_int_equal(arena_map_make(0, 1025).rooms, 3);
    assert_int_equal(arena_map_make(0, UINT32_MAX).rooms, ARENA_MAX_ROOMS);
}

TEST(nothing_slides_into_a_wall_at_any_speed_or_tick_rate) {
    arena_map map = arena_map_make(3, 1024);
    uint64_t random = 1;
    tw_vec2 at = arena_map_spawn_point(&map, &random);

    uint32_t stops = 0;
    for (int i = 0; i < 100000; i++) {
        tw_vec2 velocity = {tw_random_between(&random, -1000, 1000),
                            tw_random_between(&random, -1000, 1000)};
        float dt = 1 / (float)(1 + tw_random_below(&random, 120));
        arena_map_slide(&map, &at, &velocity, ARENA_FIGHTER_RADIUS, dt);
        assert_true(arena_map_fits(&map, at, ARENA_FIGHTER_RADIUS));
        stops += velocity.x == 0;

        if (i % 2) at = (tw_vec2){roundf(at.x * 8) / 8, roundf(at.y * 8) / 8}; /* as on the wire */
    }
    assert_in_range(stops, 1000, 50000);
}

static bool is_wall_at(const arena_map *map, tw_vec2 at) {
    return arena_map_is_wall(map, (int32_t)floorf(at.x / ARENA_CELL_SIZE),
                             (int32_t)floorf(at.y / ARENA_CELL_SIZE));
}

TEST(a_ray_ends_at_the_first_wall) {
    arena_map map = arena_map_make(5, 2048);
    uint64_t random = 2;
    for (int i = 0; i < 500; i++) {
        tw_vec2 from = arena_map_spawn_point(&map, &random);
        tw_vec2 direction = tw_vec2_from_angle(tw_random_between(&random, -TW_PI, TW_PI));
        if (i % 10 == 0) direction = (tw_vec2){0, -1};

        float reach = arena_map_cast(&map, from, direction, 600);
        for (int step = 0; step < (int)reach; step++)
            assert_false(is_wall_at(&map, arena_advance(from, direction, (float)step)));
        if (reach < 600)
            assert_true(is_wall_at(&map, arena_advance(from, direction, reach + 0.01f)));
    }
}

TEST(a_level_gives_the_map_back_and_nothing_else_is_taken_for_one) {
    tw_world *world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &arena_schema}, &world, NULL));
    arena_map map = arena_map_make(0xfedcba98, 1500);
    arena_level level = arena_level_of(&map);
    assert_memory_equal(level.bytes, "\x01\x03\x98\xba\xdc\xfe", 6);

    tw_error err;
    assert_int_equal(arena_level_load(world, NULL, 0, &err), TW_ERR_FORMAT);
    assert_int_equal(arena_level_load(world, "\x02\x03seed", 6, &err), TW_ERR_FORMAT);
    assert_int_equal(arena_level_load(world, "\x01\x00seed", 6, &err), TW_ERR_FORMAT);
    assert_int_equal(arena_level_load(world, "\x01\x41seed", 6, &err), TW_ERR_FORMAT);
    assert_contains(err.message, "not a map");

    assert_ok(arena_level_load(world, &level, sizeof level, NULL));
    assert_int_equal(arena_map_get(world)->seed, map.seed);
    assert_int_equal(arena_map_get(world)->rooms, 3);
    tw_world_destroy(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_floor_is_connected_and_pickups_stand_on_it),
        cmocka_unit_test(a_size_is_rounded_up_to_whole_rooms),
        cmocka_unit_test(nothing_slides_into_a_wall_at_any_speed_or_tick_rate),
        cmocka_unit_test(a_ray_ends_at_the_first_wall),
        cmocka_unit_test(a_level_gives_the_map_back_and_nothing_else_is_taken_for_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
