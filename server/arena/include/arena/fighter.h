/* A fighter is two entities. Its body moves, fights, and loses its components when it dies. Its
 * profile keeps the name and the score, and is the body's child, so each leads to the other and
 * they are destroyed together. */
#ifndef ARENA_FIGHTER_H
#define ARENA_FIGHTER_H

#include <arena/game.h>

/* Makes both at a spawn point, and returns the body; 0 when the world is full. An NPC has no
 * player. */
tw_entity arena_fighter_create(tw_world *world, const tw_prefab *prefab, const char *name,
                               tw_player player);

/* Puts a body that has just got its prefab's components at a spawn point. */
void arena_fighter_place(tw_world *world, tw_entity body);
/* Makes it Invincible for a moment, unless it is so for good. */
void arena_fighter_protect(const tw_step *step, tw_entity body);

/* NULL when the body is gone, or is no fighter's. */
arena_profile *arena_fighter_profile(const tw_world *world, tw_entity body);

#endif
