/* Text beyond ASCII, drawn by the system with its own fonts, shaping and writing directions: by
 * Pango, by Windows, or by the browser. */
#ifndef ARENA_WINDOW_SYSTEM_TEXT_H
#define ARENA_WINDOW_SYSTEM_TEXT_H

#include <SDL.h>

/* In pixels. What lies beyond the box is cut off. */
typedef struct text_box {
    int em, baseline, height, max_width;
} text_box;

/* One line of UTF-8, in white, as SDL_PIXELFORMAT_RGBA32 and as wide as the text. A malformed
 * character becomes U+FFFD. NULL on failure, and in a build without Pango. */
SDL_Surface *system_text_draw(const char *text, text_box box);

#endif
