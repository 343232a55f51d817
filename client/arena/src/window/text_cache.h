/* Textures of the lines that the system has drawn. The least recently used one makes way. */
#ifndef ARENA_WINDOW_TEXT_CACHE_H
#define ARENA_WINDOW_TEXT_CACHE_H

#include <SDL.h>

typedef struct text_cache text_cache;

/* In pixels. */
typedef struct text_image {
    SDL_Texture *texture;
    int width, height, baseline;
} text_image;

text_cache *text_cache_create(SDL_Renderer *renderer);
/* Before the renderer. Accepts NULL. */
void text_cache_destroy(text_cache *self);

/* Valid until the next call. NULL for text that the built-in font is to draw: ASCII, and what the
 * system cannot. */
const text_image *text_cache_get(text_cache *self, const char *text, int cap_height);

#endif
