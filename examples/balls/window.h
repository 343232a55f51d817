/* A window that shows an array of pixels. */
#ifndef BALLS_WINDOW_H
#define BALLS_WINDOW_H

#include "systems.h"

#include <SDL.h>

typedef struct window {
    SDL_Window *frame;
    SDL_Renderer *renderer;
    SDL_Texture *texture;
} window;

/* Close it even when this fails. */
tw_result window_open(window *self, tw_error *err);
void window_close(window *self);
void window_show(window *self, const game *balls);

#endif
