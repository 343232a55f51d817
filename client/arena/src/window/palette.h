/* The window's colours. */
#ifndef ARENA_WINDOW_PALETTE_H
#define ARENA_WINDOW_PALETTE_H

#include "canvas.h"

static const color VOID = {10, 12, 18, 255};
static const color FLOOR = {23, 27, 38, 255};
static const color GRID = {30, 35, 49, 255};
static const color SHADOW = {0, 0, 0, 70};
static const color WALL = {55, 64, 88, 255};
static const color WALL_EDGE = {92, 106, 142, 255};

static const color PANEL = {8, 10, 16, 190};
static const color TRACK = {255, 255, 255, 34};
static const color TEXT = {232, 237, 247, 255};
static const color QUIET = {143, 154, 180, 255};

static const color SELF = {76, 214, 255, 255};
static const color PLAYER = {190, 140, 255, 255};
static const color NPC = {255, 122, 102, 255};
static const color HEALTH = {96, 222, 142, 255};
static const color AMMO = {255, 205, 96, 255};
static const color FIRE = {255, 150, 60, 255};
static const color DANGER = {255, 72, 88, 255};

#endif
