/* What the host of a world needs: a server, a client or a replay. */
#ifndef TW_ECS_TICK_H
#define TW_ECS_TICK_H

#include <tickwire/event.h>
#include <tickwire/player.h>

TW_BEGIN_API

/* The two ends of tw_schedule_run, for a host that steps the world by other means.
 * The first adds one to the tick, and forgets the events, joins and leaves that the last tick saw.
 */
void tw_world_begin_tick(tw_world *world);
/* Notifies observers of changes. Events, joins and leaves from now on belong to the next tick. */
void tw_world_end_tick(tw_world *world);

/* For a call that must not be made under a caller that is still using the world. Fails with
 * TW_ERR_ARGUMENT and "cannot ACTION ..." in a tick, an observer or a destructor. */
tw_result tw_world_require_idle(const tw_world *world, const char *action, tw_error *err);
/* The same for a call that has no result: it logs the refusal, as an error. */
bool tw_world_check_idle(const tw_world *world, const char *action);
/* Fails only where the world's structure may not change either, as in a batch of systems. */
tw_result tw_world_require_unlocked(const tw_world *world, const char *action, tw_error *err);

/* Takes a player out of the roster at once, so that no system sees it leave. */
void tw_player_forget(tw_world *world, tw_player player);
/* Puts it back as `left`, and not as `joined`. False when memory is short. */
bool tw_player_add_leaving(tw_world *world, const tw_player_info *player);

/* A server marks its clients' players, to tell them from the bots that the game has added. */
void tw_player_mark_served(tw_world *world, tw_player player);
bool tw_player_is_served(const tw_world *world, tw_player player);

/* Adds a player, unless it is there, so that no system sees it join. False when memory is short. */
bool tw_player_add_unseen(tw_world *world, tw_player player);

/* The server that runs it, or NULL, so that a system can reach it. A copy has none. */
void tw_world_set_host(tw_world *world, void *host);
void *tw_world_host(const tw_world *world);

/* How a host keeps up with ticks that the game runs by itself. Setting the host zeroes it. */
typedef struct tw_tick_watch {
    void (*before_tick)(void *host); /* may be NULL */
    void (*before_copy)(void *host); /* which replaces its events; may be NULL */
    bool inputs_used, events_unsent; /* each tick sets these, and the host clears them */
} tw_tick_watch;

tw_tick_watch *tw_world_tick_watch(tw_world *world);
/* The first so many of its events have had their tick, and go when the next begins. */
uint32_t tw_world_past_event_count(const tw_world *world);
/* Removes those of the others for which `test` is true. */
void tw_world_drop_future_events(tw_world *world, bool (*test)(const tw_event *event));

/* The entities that predicted systems have created since the host last emptied this, in order.
 * One may have been destroyed since, or left out for lack of memory. */
typedef struct tw_spawn_log {
    bool wanted; /* the host sets it; setting the host clears it */
    tw_entity *entities;
    uint32_t count, capacity;
} tw_spawn_log;

tw_spawn_log *tw_world_spawn_log(tw_world *world);

TW_END_API
#endif
