/* A strict world with a round in it, on which a test places fighters and runs systems. */
#ifndef TESTS_ARENA_FIXTURE_H
#define TESTS_ARENA_FIXTURE_H

#include "support/support.h"

#include <arena/fighter.h>
#include <arena/map.h>
#include <arena/match.h>
#include <arena/rules.h>
#include <arena/systems.h>

#define FIXTURE_DT (1.0f / 60)

typedef struct arena_fixture {
    arena_game game;
    tw_world *world;
    tw_schedule *schedule; /* every system */
    tw_jobs jobs;
    test_log misuse;
} arena_fixture;

/* With no NPCs. */
arena_fixture *fixture_open(void);
/* A world with jobs is not strict, since a strict one would ignore them. */
arena_fixture *fixture_open_round(arena_round_desc round, uint32_t threads);
/* Fails the test if the world was misused. */
void fixture_close(arena_fixture *s);

/* A point on the strip along the top of the map, which never has a wall. */
tw_vec2 on_street(float x);
/* Two points on the floor, two cells apart, with a wall between. */
void find_cover(const arena_fixture *s, tw_vec2 *left, tw_vec2 *right);

/* A fighter of the player prefab, which stands still unless `player` gives input. */
tw_entity fixture_fighter(arena_fixture *s, const char *name, tw_player player, tw_vec2 at);
void fixture_input(arena_fixture *s, tw_player player, arena_intent intent);

/* One tick of one system, or some ticks of them all. */
void fixture_run(arena_fixture *s, void (*system)(const tw_step *));
void fixture_play(arena_fixture *s, tw_tick ticks);

uint32_t fixture_count(const arena_fixture *s, tw_type_id component);
tw_entity fixture_first(const arena_fixture *s, tw_type_id component);
/* How many the last tick emitted. `last` may be NULL. */
uint32_t fixture_events(const arena_fixture *s, tw_type_id type, tw_event *last);
int32_t hp_of(const arena_fixture *s, tw_entity fighter);
tw_vec2 position_of(const arena_fixture *s, tw_entity entity);

#endif
