/* The built-in font: printable ASCII as pen strokes, drawn into a texture at each size in use.
 * Other text goes to system_text.h. */
#ifndef ARENA_WINDOW_FONT_H
#define ARENA_WINDOW_FONT_H

#include <SDL.h>

#include <stdbool.h>

typedef enum font_size { FONT_SMALL, FONT_NORMAL, FONT_LARGE, FONT_SIZES } font_size;

/* From the space on. The last stands for every character that the font lacks. */
enum { FONT_GLYPHS = 96 };

/* In pixels. */
typedef struct font_face {
    int top; /* of its glyphs in the texture, which each have a cell */
    int cell_width, cell_height;
    int margin; /* from a cell's corner to the top left of a capital */
    int cap_height;
    int advances[FONT_GLYPHS];
} font_face;

typedef struct font {
    SDL_Texture *texture; /* white, with the glyphs in its alpha; the renderer frees it */
    int width, height;
    font_face faces[FONT_SIZES];
} font;

/* `density` is the display's pixels to a point. On failure, SDL_GetError says why. */
bool font_create(font *self, SDL_Renderer *renderer, float density);

/* Whether a byte of UTF-8 belongs to the character before it. */
static inline bool font_continues(char byte) {
    return (byte & 0xC0) == 0x80;
}

/* The glyph of the UTF-8 character at `*text`, which it steps over. */
int font_next_glyph(const char **text);
SDL_Rect font_cell(const font_face *face, int glyph);

#endif
