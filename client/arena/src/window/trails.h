/* A live spectator's way to take a player's view. It keeps a trail of where everything was
 * displayed, and for a frame puts all but that player's own back to where the player saw them. */
#ifndef ARENA_WINDOW_TRAILS_H
#define ARENA_WINDOW_TRAILS_H

#include <arena/game.h>

typedef struct trails {
    tw_world *world;
    tw_type_id component;
} trails;

tw_result trails_init(trails *self, tw_world *displayed, tw_error *err);
/* Call it after each update. `clock` is in seconds. */
void trails_extend(const trails *self, double clock);

/* Moves all but a fighter and its rockets to where they were at `clock`, until trails_restore. */
void trails_rewind(const trails *self, tw_entity fighter, double clock);
void trails_restore(const trails *self);

#endif
