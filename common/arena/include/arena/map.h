/* The map: a square of rooms, each a square of cells that are wall or floor.
 *
 * Nothing is stored but a seed and a size. They choose one of a few drawn plans for each room, so
 * the largest map is a few bytes of level data. All floor is connected, and all outside is wall. */
#ifndef ARENA_MAP_H
#define ARENA_MAP_H

#include "arena.h"

enum {
    ARENA_CELL_SIZE = 64,
    ARENA_ROOM_CELLS = 8,
    ARENA_ROOM_SIZE = ARENA_ROOM_CELLS * ARENA_CELL_SIZE,
    ARENA_MAX_ROOMS = 64,
    ARENA_MAX_MAP_SIZE = ARENA_MAX_ROOMS * ARENA_ROOM_SIZE
};

/* `size` is rounded up to whole rooms. */
arena_map arena_map_make(uint32_t seed, uint32_t size);
float arena_map_size(const arena_map *map);
/* The nearest point that is at least `margin` inside the map's edge. */
tw_vec2 arena_map_clamp(const arena_map *map, tw_vec2 at, float margin);

bool arena_map_is_wall(const arena_map *map, int32_t column, int32_t row);
/* Whether a square that reaches `radius` from its centre, at most half a cell, touches no wall. */
bool arena_map_fits(const arena_map *map, tw_vec2 centre, float radius);

/* Moves such a square by `velocity` for `dt` seconds. It slides along the walls that it meets, and
 * loses its speed toward them. */
void arena_map_slide(const arena_map *map, tw_vec2 *centre, tw_vec2 *velocity, float radius,
                     float dt);
/* How far a ray gets before a wall, up to `range`. `direction` has length 1. */
float arena_map_cast(const arena_map *map, tw_vec2 from, tw_vec2 direction, float range);
bool arena_map_sees(const arena_map *map, tw_vec2 from, tw_vec2 to);

/* The middle of a random floor cell. */
tw_vec2 arena_map_spawn_point(const arena_map *map, uint64_t *random);
/* Each room has one. */
tw_vec2 arena_map_pickup_point(const arena_map *map, uint32_t room_x, uint32_t room_y);

/* A map as level data: a version, the number of rooms, and the seed from its low byte up. */
typedef struct arena_level {
    uint8_t bytes[6];
} arena_level;

arena_level arena_level_of(const arena_map *map);
/* Makes the level the Map of `world`, a mirror. TW_ERR_FORMAT when it is not one of arena's. */
tw_result arena_level_load(tw_world *world, const void *level, size_t size, tw_error *err);

#endif
