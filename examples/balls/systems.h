/* The rules of the bouncing balls. They know nothing of the window: they paint into an array. */
#ifndef BALLS_SYSTEMS_H
#define BALLS_SYSTEMS_H

#include "balls.h"

enum { WIDTH = 1280, HEIGHT = 720 };

/* What the systems are handed as `step->game`. */
typedef struct game {
    uint32_t wanted; /* how many balls there should be */
    uint64_t dice;
    uint64_t spawned, bounces;
    uint32_t pixels[HEIGHT][WIDTH]; /* 0xRRGGBB */
} game;

/* In the order in which they run, ending with {0}. */
extern const tw_system_desc ball_systems[];

#endif
