/* The two ends of tw_schedule_run, for a host whose game steps the world by other means. */
#ifndef TW_ECS_TICK_H
#define TW_ECS_TICK_H

#include <tickwire/world.h>

TW_BEGIN_API

/* Adds one to the tick, and forgets the events, joins and leaves that the last tick saw. */
void tw_world_begin_tick(tw_world *world);
/* Tells observers what changed. Events, joins and leaves from now on belong to the next tick. */
void tw_world_end_tick(tw_world *world);

/* The server that runs it, or NULL, so that a system can reach it. A copy has none. */
void tw_world_set_host(tw_world *world, void *host);
void *tw_world_host(const tw_world *world);

TW_END_API
#endif
