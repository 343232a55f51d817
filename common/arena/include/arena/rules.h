/* The systems that both ends run: the server for everyone, and a client, ahead of the server, for
 * its own fighter and rockets. They decide nothing about anyone else. */
#ifndef ARENA_RULES_H
#define ARENA_RULES_H

#include <arena/game.h>

/* How long a rocket stays after its detonation. */
enum { ARENA_EXPLOSION_MS = 400 };

void arena_move_fighters(const tw_step *step);
/* Spends ammunition, and emits a Shot or launches a rocket. */
void arena_fire_weapons(const tw_step *step);
/* Flies rockets, sets them off at walls, and clears old explosions away. */
void arena_fly_rockets(const tw_step *step);

/* Appends those three. */
tw_result arena_add_predicted_systems(tw_schedule *schedule, tw_error *err);

#endif
