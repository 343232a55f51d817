/* The rules of the game: systems that work on any world, and know nothing of networks or windows.
 * All that lasts from tick to tick is in the world. */
#ifndef FOOTBALL_RULES_H
#define FOOTBALL_RULES_H

#include "football.h"

#include <tickwire/transform.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SEATS = 4, TICK_RATE = 60, OUTLINE_CORNERS = 16 };

/* The display's `smoothing_ms`. docs/physics.md says why it is shorter than the default. */
enum { SMOOTHING_MS = 30 };

#define PITCH_HALF_LENGTH 24.0f
#define PITCH_HALF_WIDTH 15.0f
#define CORNER_BEVEL 4.0f
#define GOAL_HALF_WIDTH 4.5f
#define GOAL_DEPTH 3.0f
#define BALL_RADIUS 1.0f
#define CAR_HALF_LENGTH 1.1f
#define CAR_HALF_WIDTH 0.65f
#define PLATFORM_RADIUS 3.5f

/* rules.c */
/* The walls, clockwise when y is up. */
extern const tw_vec2 outline[OUTLINE_CORNERS];
/* For the server and the clients alike. Destroy it even when this fails. */
tw_result create_schedule(tw_schedule **out, tw_error *err);
/* The first entity that has the component, or 0. */
tw_entity first_with(const tw_world *world, tw_type_id component);
/* An entity's Body in world space, whatever it rides on. */
football_body body_in_world(const tw_world *world, tw_entity entity);
void set_body_in_world(tw_world *world, tw_entity entity, football_body body);

/* match.c */
/* With `bots`, they drive the cars that no player has. */
tw_result start_match(tw_world *world, bool bots, tw_error *err);
void seat_players(const tw_step *step);
void drive_bots(const tw_step *step);
void score_goals(const tw_step *step);
void kick_off(const tw_step *step);

/* driving.c */
/* How the ground under a body moves: not at all, unless it rides. */
football_motion ground_motion(const tw_world *world, tw_entity entity);
void drive_cars(const tw_step *step);
void move_platform(const tw_step *step);
void board_platform(const tw_step *step);

/* physics.cpp */
void step_physics(const tw_step *step);

/* bot.c */
/* Like a person, a bot changes its keys no more than ten times a second. */
enum { BOT_REACTION_TICKS = 6 };
/* Both work on the server's world, and on a displayed one. */
football_pad bot_drive_to(const tw_world *world, tw_entity car, tw_vec2 target);
football_pad bot_play(const tw_world *world, tw_entity car);

#ifdef __cplusplus
}
#endif
#endif
