/* A random game: a schema made from a seed, and a world that changes at random. Its entities live
 * in a few *slots*, each a fixed index, so indices are reused all the time. */
#ifndef TESTS_SIMULATION_GAME_H
#define TESTS_SIMULATION_GAME_H

#include "proto/layout.h"

#include <tickwire/math.h>
#include <tickwire/world.h>

enum { MAX_SLOTS = 40, MAX_PLAYERS = 8 };

typedef struct game {
    uint64_t random;
    tw_schema *schema;
    tw_layout *layout;
    tw_world *world;
    uint32_t slot_count;
    uint32_t indices[MAX_SLOTS]; /* ascending */
    uint32_t generations[MAX_SLOTS];
    uint32_t restlessness[MAX_SLOTS]; /* the chance in 100 of a change in a tick */
} game;

static inline bool chance(uint64_t *random, uint32_t percent) {
    return tw_random_below(random, 100) < percent;
}

void game_start(game *self, uint64_t seed);
void game_stop(game *self);
void game_change(game *self);
void game_replace_world(game *self);

/* A hash of an entity as a client should hold it, or 0 where there is none. It reads the world's
 * structs and nothing that replication made. Fields with a flag in `hidden` count as their
 * defaults, and components with one as absent. */
uint64_t digest_entity(const tw_world *world, uint32_t index, uint32_t hidden);

#endif
