#include "window.h"

tw_result window_open(window *self, tw_error *err) {
    *self = (window){0};
#ifndef __EMSCRIPTEN__ /* a browser sets the pace itself */
    SDL_SetHint(SDL_HINT_RENDER_VSYNC, "1");
#endif
    if (SDL_Init(SDL_INIT_VIDEO) == 0 &&
        SDL_CreateWindowAndRenderer(WIDTH, HEIGHT, 0, &self->frame, &self->renderer) == 0) {
        SDL_SetWindowTitle(self->frame, "Balls: Up doubles them, Down halves them");
        self->texture = SDL_CreateTexture(self->renderer, SDL_PIXELFORMAT_RGB888,
                                          SDL_TEXTUREACCESS_STREAMING, WIDTH, HEIGHT);
    }
    if (self->texture) return TW_OK;
    return tw_fail(err, TW_ERR_IO, "cannot open a window: %s", SDL_GetError());
}

void window_close(window *self) {
    if (self->renderer) SDL_DestroyRenderer(self->renderer); /* with its texture */
    if (self->frame) SDL_DestroyWindow(self->frame);
    SDL_Quit();
}

void window_show(window *self, const game *balls) {
    SDL_UpdateTexture(self->texture, NULL, balls->pixels, sizeof balls->pixels[0]);
    SDL_RenderCopy(self->renderer, self->texture, NULL, NULL);
    SDL_RenderPresent(self->renderer);
}
