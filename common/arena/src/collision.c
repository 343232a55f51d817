/* Squares and rays against a map's walls. */
#include <arena/map.h>

/* A square that ends exactly on a wall's face does not touch it. Less than a step on the wire. */
#define SKIN 0.0625f

static int32_t cell_of(float coordinate) {
    float cells = coordinate / ARENA_CELL_SIZE;
    return cells < 0 ? -1 : (int32_t)cells;
}

bool arena_map_fits(const arena_map *map, tw_vec2 centre, float radius) {
    float reach = radius - SKIN;
    for (int32_t row = cell_of(centre.y - reach); row <= cell_of(centre.y + reach); row++)
        for (int32_t column = cell_of(centre.x - reach); column <= cell_of(centre.x + reach);
             column++)
            if (arena_map_is_wall(map, column, row)) return false;
    return true;
}

/* `position` is one coordinate of `centre`, and `speed` the velocity along it. */
static void slide_along(const arena_map *map, const tw_vec2 *centre, float *position, float *speed,
                        float radius, float dt) {
    /* However low the tick rate, a step enters at most one more cell. */
    float step = tw_clamp(*speed * dt, -ARENA_CELL_SIZE, ARENA_CELL_SIZE);
    float front = copysignf(radius - SKIN, step);
    int32_t cell = cell_of(*position + front);

    *position += step;
    if (cell_of(*position + front) == cell || arena_map_fits(map, *centre, radius)) return;

    float cell_start = (float)(cell * ARENA_CELL_SIZE);
    *position = step > 0 ? cell_start + ARENA_CELL_SIZE - radius : cell_start + radius;
    *speed = 0;
}

void arena_map_slide(const arena_map *map, tw_vec2 *centre, tw_vec2 *velocity, float radius,
                     float dt) {
    slide_along(map, centre, &centre->x, &velocity->x, radius, dt);
    slide_along(map, centre, &centre->y, &velocity->y, radius, dt);
}

/* A ray's progress across the grid along one axis. */
typedef struct crossing {
    int32_t cell, step;
    float next;    /* how far along the ray it leaves `cell` */
    float spacing; /* and from there to the next line */
} crossing;

static crossing first_crossing(float from, float direction) {
    int32_t cell = cell_of(from);
    if (direction == 0) return (crossing){.cell = cell, .next = INFINITY};

    float line = (float)((direction > 0 ? cell + 1 : cell) * ARENA_CELL_SIZE);
    return (crossing){.cell = cell,
                      .step = direction > 0 ? 1 : -1,
                      .next = (line - from) / direction,
                      .spacing = ARENA_CELL_SIZE / fabsf(direction)};
}

float arena_map_cast(const arena_map *map, tw_vec2 from, tw_vec2 direction, float range) {
    crossing x = first_crossing(from.x, direction.x);
    crossing y = first_crossing(from.y, direction.y);

    float distance = 0;
    while (distance < range) {
        if (arena_map_is_wall(map, x.cell, y.cell)) return distance;

        crossing *nearer = x.next < y.next ? &x : &y;
        distance = nearer->next;
        nearer->cell += nearer->step;
        nearer->next += nearer->spacing;
    }
    return range;
}

bool arena_map_sees(const arena_map *map, tw_vec2 from, tw_vec2 to) {
    tw_vec2 offset = tw_vec2_sub(to, from);
    float distance = tw_vec2_length(offset);
    return arena_map_cast(map, from, tw_vec2_normalize(offset), distance) >= distance;
}
