/* A match, as its server runs it. With no network, that is all of:
 *
 *     arena_game_init(&game, NULL, &err);
 *     arena_add_systems(schedule, &err);
 *     arena_start_round(world, &game, &(arena_round_desc){.seed = 1, .npcs = 8}, &err);
 *     for (;;) tw_schedule_run(schedule, world, &(tw_run_desc){.game = &game}, &err);
 *
 * Players get their fighters when they appear in the world's roster. */
#ifndef ARENA_MATCH_H
#define ARENA_MATCH_H

#include <arena/game.h>

typedef struct arena_round_desc {
    uint64_t seed;
    uint32_t number; /* each round of a seed has another map */
    uint32_t npcs;
    uint32_t map_size; /* 0 selects one that has room for the NPCs */
    tw_tick end_tick;  /* for clients to show; 0 is never */
} arena_round_desc;

/* Appends every system, the predicted ones first. */
tw_result arena_add_systems(tw_schedule *schedule, tw_error *err);

/* Fills an empty world with a map, pickups and NPCs. After a failure, discard the world. */
tw_result arena_start_round(tw_world *world, const arena_game *game, const arena_round_desc *desc,
                            tw_error *err);

/* Readies a saved world to go on: its players are no longer there, so their fighters go.
 * TW_ERR_FORMAT when it holds no round. */
tw_result arena_resume_round(tw_world *world, tw_error *err);

/* The top ten as of now. The world's Scoreboard is up to a quarter of a second older. */
arena_scoreboard arena_standings(const tw_world *world);

#endif
