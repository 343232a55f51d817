/* The window. It draws a world's sprites from the lowest layer up, then health bars and scores. */
#ifndef SHOOTER_SCREEN_H
#define SHOOTER_SCREEN_H

#include "rules.h"

#include <SDL.h>

typedef struct screen {
    SDL_Window *window;
    SDL_Renderer *renderer;
    const tw_world *world;
    tw_index *by_layer;
} screen;

/* The world must outlive the screen. Close it even when this fails. */
tw_result screen_open(screen *self, const char *title, const tw_world *world, tw_error *err);
void screen_close(screen *self);
tw_result screen_draw(screen *self, tw_error *err);

#endif
