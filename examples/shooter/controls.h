/* What a player wants of its ship, from the keyboard or from an autopilot. */
#ifndef SHOOTER_CONTROLS_H
#define SHOOTER_CONTROLS_H

#include "rules.h"

/* The arrows or W, A, S and D move, and the space bar fires. */
shooter_controls controls_from_keys(void);
shooter_controls controls_from_autopilot(const tw_world *displayed, tw_player player);

#endif
