/* The bar at the bottom of the replay viewer: a recording's ticks from left to right, with its
 * kills marked. */
#ifndef ARENA_WINDOW_TIMELINE_H
#define ARENA_WINDOW_TIMELINE_H

#include "canvas.h"

#include <tickwire/replay.h>

#define TIMELINE_HEIGHT 68.0f

/* Kills are counted in this many equal spans, so a recording of any length costs the same. */
enum { TIMELINE_SPANS = 1024 };

typedef struct timeline {
    const tw_replay_info *info;
    uint32_t kills[TIMELINE_SPANS];
    uint32_t most_kills; /* in a span */
} timeline;

tw_result timeline_init(timeline *self, tw_replay *replay, tw_error *err);
/* The tick under a place `x` in the window, or the nearest. */
tw_tick timeline_tick_at(const timeline *self, const ui_canvas *canvas, float x);
void timeline_draw(const timeline *self, ui_canvas *canvas, tw_tick tick, const char *state,
                   const char *help);

#endif
