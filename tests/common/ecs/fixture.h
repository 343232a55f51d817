/* Worlds, prefabs and schedules of the tests' game. Each asserts that it was made. */
#ifndef TESTS_ECS_FIXTURE_H
#define TESTS_ECS_FIXTURE_H

#include "game.h"
#include "support/support.h"

/* The schema is filled in. */
tw_world *world_with(tw_world_desc desc);
tw_world *new_world(void);
tw_entity entity_with_hp(tw_world *world, int32_t hp);

/* "fighter" has Body, Speed and Health; "statue" is a Frozen fighter with 500 hp and no Speed. */
tw_result make_prefabs(const tw_allocator *allocator, tw_prefabs **out);
tw_prefabs *new_prefabs(void);

tw_schedule *schedule_of(const tw_system_desc *systems, size_t count);
void assert_worlds_equal(const tw_world *a, const tw_world *b);
/* A new world like this one, loaded from its save. */
tw_world *reloaded(const tw_world *world);

#endif
