/* How a fighter plays with no person behind it. The server runs it for NPCs on its world, and a
 * client for bots on its mirror, so it reads nothing that a client would not be sent. */
#ifndef ARENA_BRAIN_H
#define ARENA_BRAIN_H

#include <arena/game.h>

typedef struct arena_senses {
    const tw_world *world;
    const arena_game *game; /* whose spatial indices are of that world */
    const arena_map *map;
    tw_tick tick;
    float dt;
} arena_senses;

/* Sets `brain->intent` for `self`, a living fighter. Call it every tick: on most it does little. */
void arena_think(arena_brain *brain, tw_entity self, const arena_senses *senses);

#endif
