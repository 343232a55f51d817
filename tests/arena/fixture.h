/* A strict world with a round in it, on which a test places fighters and runs systems. */
#ifndef TESTS_ARENA_STAGE_H
#define TESTS_ARENA_STAGE_H

#include "support/support.h"

#include <arena/fighter.h>
#include <arena/map.h>
#include <arena/match.h>
#include <arena/rules.h>
#include <arena/systems.h>

#define STAGE_DT (1.0f / 60)

typedef struct stage {
    arena_game game;
    tw_world *world;
    tw_schedule *schedule; /* every system */
    tw_jobs jobs;
    test_log misuse;
} stage;

/* With no NPCs. */
stage *stage_open(void);
/* A world with jobs is not strict, since a strict one would ignore them. */
stage *stage_open_round(arena_round_desc round, uint32_t threads);
/* Fails the test if the world was misused. */
void stage_close(stage *s);

/* A point on the strip along the top of the map, which never has a wall. */
tw_vec2 on_street(float x);
/* Two points on the floor, two cells apart, with a wall between. */
void find_cover(const stage *s, tw_vec2 *left, tw_vec2 *right);

/* A fighter of the player prefab, which stands still unless `player` gives input. */
tw_entity stage_fighter(stage *s, const char *name, tw_player player, tw_vec2 at);
void stage_input(stage *s, tw_player player, arena_intent intent);

/* One tick of one system, or some ticks of them all. */
void stage_run(stage *s, void (*system)(const tw_step *));
void stage_play(stage *s, tw_tick ticks);

uint32_t stage_count(const stage *s, tw_type_id component);
tw_entity stage_first(const stage *s, tw_type_id component);
/* How many the last tick emitted. `last` may be NULL. */
uint32_t stage_events(const stage *s, tw_type_id type, tw_event *last);
int32_t hp_of(const stage *s, tw_entity fighter);
tw_vec2 position_of(const stage *s, tw_entity entity);

#endif
