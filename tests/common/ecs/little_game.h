/* A little game whose systems use every means of the schedule: fighters move, wound each other,
 * die and are replaced. */
#ifndef TESTS_ECS_LITTLE_GAME_H
#define TESTS_ECS_LITTLE_GAME_H

#include "fixture.h"

typedef struct little_game {
    tw_world *world;
    tw_prefabs *prefabs;
    tw_schedule *schedule;
    tw_jobs jobs;
} little_game;

/* `game` starts zeroed, and is ended even after a failure. */
tw_result little_game_start(little_game *game, tw_world_desc desc, uint32_t fighters);
tw_result little_game_play(little_game *game, uint32_t ticks);
void little_game_end(little_game *game);

#endif
