/* The window, which draws a displayed world from above. */
#ifndef FOOTBALL_SCREEN_H
#define FOOTBALL_SCREEN_H

#include "rules.h"

#include <SDL.h>

typedef struct screen {
    SDL_Window *window;
    SDL_Renderer *renderer;
    uint64_t flash_until_ms; /* the ball lights up when it is touched */
} screen;

/* Close it even when this fails. */
tw_result screen_open(screen *self, tw_error *err);
void screen_close(screen *self);
void screen_draw(screen *self, const tw_world *displayed, tw_player player);

#endif
