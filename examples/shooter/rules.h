/* The rules of the game: systems that work on any world, and know nothing of networks or windows.
 */
#ifndef SHOOTER_RULES_H
#define SHOOTER_RULES_H

#include "shooter.h"

enum { WIDTH = 960, HEIGHT = 640, SEATS = 2 };

/* How far beyond the screen things appear and vanish. No hitbox has a larger radius. */
#define MARGIN 48.0f

/* What the systems are handed as `step->game`. All that lasts from tick to tick is in the world. */
typedef struct rules {
    tw_schedule *schedule;
    tw_prefabs *prefabs;
    tw_spatial *hitboxes;
} rules;

/* A NULL `prefab_path` selects the built-in prefabs. Free the rules even when this fails. */
tw_result rules_load(rules *self, const char *prefab_path, tw_error *err);
void rules_free(rules *self);

/* spawning.c */
void start_match(tw_world *world, const rules *game);
/* 0 when the name is empty. */
tw_entity spawn_at(const tw_step *step, const char *prefab, tw_vec2 at);
void seat_players(const tw_step *step);
void launch_ships(const tw_step *step);
void run_spawners(const tw_step *step);
void expire(const tw_step *step);
void remove_off_screen(const tw_step *step);

/* motion.c */
void steer_ships(const tw_step *step);
void run_tweens(const tw_step *step);
void move(const tw_step *step);

/* combat.c */
void fire_guns(const tw_step *step);
void collide(const tw_step *step);
void take_damage(const tw_step *step);

#endif
