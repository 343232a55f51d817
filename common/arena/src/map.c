/* What a map is made of: the plans of its rooms, and its form as level data. */
#include <arena/map.h>

enum { WALL = '#', PICKUP = '+', LEVEL_VERSION = 1, PLAN_COUNT = 8 };

/* Each plan leaves its border free and encloses nothing, so any of them fit side by side. */
/* clang-format off */
static const char plans[ARENA_ROOM_CELLS][PLAN_COUNT][ARENA_ROOM_CELLS + 1] = {
  {"........", "........", "........", "........", "........", "........", "........", "........"},
  {".##..##.", "........", ".####...", "........", "...#....", ".##.....", "........", ".#......"},
  {".#....#.", "..#..#..", ".#......", "..###...", "...#..+.", ".##..#..", ".###.+..", ".#..###."},
  {"...+....", "........", ".#.+....", "..###...", ".#####..", ".....#..", "...#....", ".#......"},
  {"........", "....+...", "......#.", "........", "...#....", "...+.#..", "...#....", "....+..."},
  {".#....#.", "..#..#..", "......#.", ".....+..", "...#....", "........", "...####.", "......#."},
  {".##..##.", "........", "...####.", ".##...#.", "........", ".###....", "........", "..##..#."},
  {"........", "........", "........", "........", "........", "........", "........", "........"},
};
/* clang-format on */

/* The character of its room's plan that a cell inside the map has. */
static char cell_at(const arena_map *map, uint32_t column, uint32_t row) {
    enum { FLIP_X = 1, FLIP_Y = 2, TURN = 4, ORIENTATIONS = 8 };

    uint32_t room = row / ARENA_ROOM_CELLS * ARENA_MAX_ROOMS + column / ARENA_ROOM_CELLS;
    uint64_t state = (uint64_t)map->seed << 32 | room;
    uint64_t choice = tw_random_next(&state);
    uint64_t plan = choice / ORIENTATIONS % PLAN_COUNT;

    uint32_t x = column % ARENA_ROOM_CELLS;
    uint32_t y = row % ARENA_ROOM_CELLS;
    if (choice & FLIP_X) x = ARENA_ROOM_CELLS - 1 - x;
    if (choice & FLIP_Y) y = ARENA_ROOM_CELLS - 1 - y;
    if (choice & TURN) return plans[x][plan][y];
    return plans[y][plan][x];
}

static tw_vec2 middle_of(uint32_t column, uint32_t row) {
    return tw_vec2_scale((tw_vec2){(float)column + 0.5f, (float)row + 0.5f}, ARENA_CELL_SIZE);
}

arena_map arena_map_make(uint32_t seed, uint32_t size) {
    float rooms = tw_clamp(ceilf((float)size / ARENA_ROOM_SIZE), 1, ARENA_MAX_ROOMS);
    return (arena_map){.seed = seed, .rooms = (uint8_t)rooms};
}

float arena_map_size(const arena_map *map) {
    return (float)(map->rooms * ARENA_ROOM_SIZE);
}

tw_vec2 arena_map_clamp(const arena_map *map, tw_vec2 at, float margin) {
    float far_side = arena_map_size(map) - margin;
    return (tw_vec2){tw_clamp(at.x, margin, far_side), tw_clamp(at.y, margin, far_side)};
}

bool arena_map_is_wall(const arena_map *map, int32_t column, int32_t row) {
    int32_t cells = map->rooms * ARENA_ROOM_CELLS;
    if (column < 0 || row < 0 || column >= cells || row >= cells) return true;
    return cell_at(map, (uint32_t)column, (uint32_t)row) == WALL;
}

tw_vec2 arena_map_spawn_point(const arena_map *map, uint64_t *random) {
    uint32_t cells = (uint32_t)map->rooms * ARENA_ROOM_CELLS;
    for (;;) {
        uint32_t column = tw_random_below(random, cells);
        uint32_t row = tw_random_below(random, cells);
        if (cell_at(map, column, row) != WALL) return middle_of(column, row);
    }
}

tw_vec2 arena_map_pickup_point(const arena_map *map, uint32_t room_x, uint32_t room_y) {
    for (uint32_t cell = 0;; cell++) {
        uint32_t column = room_x * ARENA_ROOM_CELLS + cell % ARENA_ROOM_CELLS;
        uint32_t row = room_y * ARENA_ROOM_CELLS + cell / ARENA_ROOM_CELLS;
        if (cell_at(map, column, row) == PICKUP) return middle_of(column, row);
    }
}

arena_level arena_level_of(const arena_map *map) {
    arena_level level = {{LEVEL_VERSION, map->rooms}};
    for (int i = 0; i < 4; i++) level.bytes[2 + i] = (uint8_t)(map->seed >> 8 * i);
    return level;
}

tw_result arena_level_load(tw_world *world, const void *level, size_t size, tw_error *err) {
    const uint8_t *bytes = level;
    if (size != sizeof(arena_level) || bytes[0] != LEVEL_VERSION || bytes[1] < 1 ||
        bytes[1] > ARENA_MAX_ROOMS)
        return tw_fail(err, TW_ERR_FORMAT, "the level is not a map of this version of arena");

    arena_map map = {.rooms = bytes[1]};
    for (int i = 0; i < 4; i++) map.seed |= (uint32_t)bytes[2 + i] << 8 * i;
    if (arena_map_set(world, map) != TW_OK) return tw_fail(err, TW_ERR_MEMORY, "out of memory");
    return TW_OK;
}
