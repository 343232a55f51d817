/* What arena's systems are handed as `step->game`, on a server and on a client.
 *
 * The state of a match is all in its world. This holds only what never changes, what is rebuilt
 * from the world every tick, and statistics, so it can run a copied or loaded world as it is. */
#ifndef ARENA_GAME_H
#define ARENA_GAME_H

#include "arena.h"

#define ARENA_FIGHTER_RADIUS 16.0f

typedef struct arena_game {
    tw_prefabs *prefabs;
    const tw_prefab *player, *rocket, *damage;
    float top_speed;    /* of any fighter */
    bool uncompensated; /* judge shots by the present, and not by what the shooter was shown */

    tw_spatial *fighters; /* the living */
    tw_spatial *pickups;

    uint64_t kills, respawns;
} arena_game;

/* A NULL `prefab_path` selects the built-in prefabs. On failure there is nothing to free. */
tw_result arena_game_init(arena_game *game, const char *prefab_path, tw_error *err);
void arena_game_free(arena_game *game);

/* Brings the spatial indices up to date. */
tw_result arena_game_update_indices(arena_game *game, const tw_world *world);

/* The nearest whole number of ticks of `dt` seconds, and at least one. */
static inline tw_tick arena_ticks(uint32_t milliseconds, float dt) {
    tw_tick ticks = (tw_tick)((float)milliseconds / 1000 / dt + 0.5f);
    return ticks ? ticks : 1;
}

/* Where a pair of keys leads, each -1, 0 or 1. Its length is 1, or 0 for no keys. */
static inline tw_vec2 arena_heading(int x, int y) {
    const float diagonal = 0.70710678f;
    return tw_vec2_scale((tw_vec2){(float)x, (float)y}, x && y ? diagonal : 1);
}

/* The spatial index speaks 3D. */
static inline tw_vec3 arena_point(tw_vec2 at) {
    return (tw_vec3){at.x, at.y, 0};
}

static inline tw_vec2 arena_advance(tw_vec2 from, tw_vec2 direction, float distance) {
    return tw_vec2_add(from, tw_vec2_scale(direction, distance));
}

#endif
