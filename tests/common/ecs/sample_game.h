/* A little game whose systems use every means of the schedule: fighters move, wound each other,
 * die and are replaced. */
#ifndef TESTS_ECS_SAMPLE_GAME_H
#define TESTS_ECS_SAMPLE_GAME_H

#include "fixture.h"

typedef struct sample_game {
    tw_world *world;
    tw_prefabs *prefabs;
    tw_schedule *schedule;
    tw_jobs jobs;
} sample_game;

/* `game` starts zeroed, and is ended even after a failure. */
tw_result sample_game_start(sample_game *game, tw_world_desc desc, uint32_t fighters);
tw_result sample_game_play(sample_game *game, uint32_t ticks);
void sample_game_end(sample_game *game);

#endif
