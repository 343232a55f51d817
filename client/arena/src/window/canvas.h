/* A window to draw smooth shapes and text in. It knows nothing of the game.
 *
 * Places are in points from the top left, or in a world's units while a camera is set. Triangles
 * are gathered, and handed to SDL a batch at a time. */
#ifndef ARENA_WINDOW_CANVAS_H
#define ARENA_WINDOW_CANVAS_H

#include "font.h"

#include <tickwire/math.h>

typedef SDL_Color color;

typedef struct box {
    float x, y, width, height;
} box;

typedef struct camera {
    tw_vec2 centre; /* of the window, in the world */
    float zoom;     /* points to a unit */
} camera;

typedef struct text_style {
    font_size size;
    color color;
    float align; /* the share of the text that lies left of its place: 0, 0.5 or 1 */
} text_style;

typedef struct ui_canvas ui_canvas;

/* Fails with TW_ERR_IO, as when there is no display. */
tw_result canvas_open(const char *title, ui_canvas **out, tw_error *err);
void canvas_close(ui_canvas *self);
void canvas_set_title(ui_canvas *self, const char *title);
/* Whether nobody can see it, as in a hidden tab. */
bool canvas_is_hidden(const ui_canvas *self);

/* Gives the next event of the keyboard, the mouse or the window. A stop signal is an SDL_QUIT. */
bool canvas_poll(ui_canvas *self, SDL_Event *event);

/* A frame. Ending it waits until the next is due. */
void canvas_begin(ui_canvas *self, color background);
void canvas_end(ui_canvas *self);

tw_vec2 canvas_size(const ui_canvas *self);
/* Whether it is narrower than a native window can be, as on a phone. */
bool canvas_is_narrow(const ui_canvas *self);
/* NULL goes back to points. Text keeps its size either way. */
void canvas_set_camera(ui_canvas *self, const camera *view);
tw_vec2 canvas_to_world(const ui_canvas *self, const camera *view, tw_vec2 point);
tw_vec2 canvas_to_window(const ui_canvas *self, const camera *view, tw_vec2 at);

void draw_box(ui_canvas *self, box area, color fill);
void draw_line(ui_canvas *self, tw_vec2 from, tw_vec2 to, float width, color start, color end);
void draw_disc(ui_canvas *self, tw_vec2 centre, float radius, color fill);
void draw_ring(ui_canvas *self, tw_vec2 centre, float radius, float width, color fill);
/* Fades from `fill` in the middle to nothing at the edge. */
void draw_glow(ui_canvas *self, tw_vec2 centre, float radius, color fill);

/* `at` is half way up the capitals. Both return the width in points. */
float draw_text(ui_canvas *self, tw_vec2 at, text_style style, const char *format, ...)
    TW_PRINTF(4, 5);
float text_width(const ui_canvas *self, font_size size, const char *text);
/* The bytes of `text` that make a first line about `width` wide: whole words, unless one alone is
 * too long. */
int text_first_line(const ui_canvas *self, font_size size, const char *text, float width);

static inline color faded(color base, float opacity) {
    base.a = (Uint8)((float)base.a * tw_clamp(opacity, 0, 1));
    return base;
}

#endif
