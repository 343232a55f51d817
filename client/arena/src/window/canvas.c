/* Edges are smoothed by a fringe, one pixel wide, that fades to nothing. Below `to_pixels`,
 * everything is in the display's pixels. */
#include "canvas.h"

#include "text_cache.h"

#include <tickwire/platform.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    START_WIDTH = 1280,
    START_HEIGHT = 720,
    MIN_WIDTH = 850,
    MIN_HEIGHT = 480,
    BATCH_VERTICES = 6 * 2048,
    LONGEST_TEXT = 640,
    FALLBACK_REFRESH_RATE = 60
};

struct ui_canvas {
    SDL_Window *window;
    SDL_Renderer *renderer;
    font font;
    float font_density;
    text_cache *lines; /* of text that the font lacks */
    uint64_t frame_ns, next_frame_ns;
    bool quit_sent;

    tw_vec2 size;
    float density;  /* pixels to a point */
    float scale;    /* pixels to a unit of what is being drawn, */
    tw_vec2 origin; /* and the pixel at its zero */

    SDL_Texture *texture; /* of the batch */
    SDL_Vertex vertices[BATCH_VERTICES];
    int vertex_count;
};

/* ---- The window ---- */

static void measure(ui_canvas *self) {
    int width, height, pixels;
    SDL_GetWindowSize(self->window, &width, &height);
    SDL_GetRendererOutputSize(self->renderer, &pixels, NULL);
    self->size = (tw_vec2){(float)width, (float)height};
    self->density = fmaxf(1, (float)pixels / self->size.x);
}

/* The density changes with a browser's zoom, or a move to another display. */
static bool fit_font(ui_canvas *self) {
    if (fabsf(self->density - self->font_density) < 0.05f) return true;
    font fitted;
    if (!font_create(&fitted, self->renderer, self->density)) return false;

    if (self->font.texture) SDL_DestroyTexture(self->font.texture);
    self->font = fitted;
    self->font_density = self->density;
    return true;
}

/* With no display SDL falls back on a driver that shows nothing, which would look like a hang. */
static bool start_video(void) {
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    if (SDL_Init(SDL_INIT_VIDEO) != 0) return false;

    bool blind = SDL_strcmp(SDL_GetCurrentVideoDriver(), "offscreen") == 0;
    if (blind && !SDL_getenv("SDL_VIDEODRIVER")) return SDL_SetError("there is no display") == 0;
    return true;
}

static bool create_window(ui_canvas *self, const char *title) {
    self->window =
        SDL_CreateWindow(title, SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, START_WIDTH,
                         START_HEIGHT, SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    if (!self->window) return false;
    SDL_StopTextInput(); /* SDL starts with it on */

#ifdef __EMSCRIPTEN__ /* the browser sets the size and the pace */
    self->renderer = SDL_CreateRenderer(self->window, -1, 0);
#else
    SDL_SetWindowMinimumSize(self->window, MIN_WIDTH, MIN_HEIGHT);
    self->renderer = SDL_CreateRenderer(self->window, -1, SDL_RENDERER_PRESENTVSYNC);
#endif
    if (!self->renderer) return false;
    SDL_SetRenderDrawBlendMode(self->renderer, SDL_BLENDMODE_BLEND);

    SDL_DisplayMode mode;
    bool known = SDL_GetCurrentDisplayMode(0, &mode) == 0 && mode.refresh_rate > 0;
    self->frame_ns = TW_SECOND / (uint64_t)(known ? mode.refresh_rate : FALLBACK_REFRESH_RATE);

    measure(self);
    self->lines = text_cache_create(self->renderer);
    return self->lines && fit_font(self);
}

tw_result canvas_open(const char *title, ui_canvas **out, tw_error *err) {
    *out = calloc(1, sizeof **out);
    if (!*out) return tw_fail(err, TW_ERR_MEMORY, "out of memory");
    if (start_video() && create_window(*out, title)) return TW_OK;

    tw_fail(err, TW_ERR_IO, "cannot open a window: %s", SDL_GetError());
    canvas_close(*out);
    *out = NULL;
    return TW_ERR_IO;
}

void canvas_close(ui_canvas *self) {
    text_cache_destroy(self->lines);
    if (self->renderer) SDL_DestroyRenderer(self->renderer);
    if (self->window) SDL_DestroyWindow(self->window);
    SDL_Quit();
    free(self);
}

void canvas_set_title(ui_canvas *self, const char *title) {
    if (SDL_strcmp(title, SDL_GetWindowTitle(self->window)) != 0)
        SDL_SetWindowTitle(self->window, title);
}

bool canvas_is_hidden(const ui_canvas *self) {
    return SDL_GetWindowFlags(self->window) & SDL_WINDOW_HIDDEN;
}

bool canvas_poll(ui_canvas *self, SDL_Event *event) {
    if (self->quit_sent || tw_stop_signals() == 0) return SDL_PollEvent(event);

    self->quit_sent = true;
    *event = (SDL_Event){.type = SDL_QUIT};
    return true;
}

static void flush(ui_canvas *self) {
    if (self->vertex_count == 0) return;
    SDL_RenderGeometry(self->renderer, self->texture, self->vertices, self->vertex_count, NULL, 0);
    self->vertex_count = 0;
}

void canvas_begin(ui_canvas *self, color background) {
    measure(self);
    fit_font(self); /* or else the old one stays */
    canvas_set_camera(self, NULL);
    SDL_SetRenderDrawColor(self->renderer, background.r, background.g, background.b, background.a);
    SDL_RenderClear(self->renderer);
}

void canvas_end(ui_canvas *self) {
    flush(self);
    SDL_RenderPresent(self->renderer);

    /* Where presenting waits for the display, this is already past. */
    tw_sleep_until(self->next_frame_ns);
    self->next_frame_ns = tw_now_ns() + self->frame_ns * 9 / 10;
}

tw_vec2 canvas_size(const ui_canvas *self) {
    return self->size;
}

bool canvas_is_narrow(const ui_canvas *self) {
    return self->size.x < MIN_WIDTH;
}

tw_vec2 canvas_to_world(const ui_canvas *self, const camera *view, tw_vec2 point) {
    tw_vec2 from_middle = tw_vec2_sub(point, tw_vec2_scale(self->size, 0.5f));
    return tw_vec2_add(view->centre, tw_vec2_scale(from_middle, 1 / view->zoom));
}

tw_vec2 canvas_to_window(const ui_canvas *self, const camera *view, tw_vec2 at) {
    tw_vec2 from_middle = tw_vec2_scale(tw_vec2_sub(at, view->centre), view->zoom);
    return tw_vec2_add(tw_vec2_scale(self->size, 0.5f), from_middle);
}

void canvas_set_camera(ui_canvas *self, const camera *view) {
    tw_vec2 zero = {0, 0};
    self->scale = self->density * (view ? view->zoom : 1);
    self->origin = view ? tw_vec2_scale(canvas_to_window(self, view, zero), self->density) : zero;
}

/* ---- Shapes ---- */

static tw_vec2 to_pixels(const ui_canvas *self, tw_vec2 at) {
    return tw_vec2_add(self->origin, tw_vec2_scale(at, self->scale));
}

static SDL_Vertex vertex(tw_vec2 at, tw_vec2 direction, float distance, color fill) {
    return (SDL_Vertex){.position = {at.x + direction.x * distance, at.y + direction.y * distance},
                        .color = fill};
}

static void add_quad(ui_canvas *self, SDL_Texture *texture, const SDL_Vertex corners[4]) {
    static const int order[6] = {0, 1, 2, 0, 2, 3};
    if (texture != self->texture || self->vertex_count == BATCH_VERTICES) flush(self);

    self->texture = texture;
    for (int i = 0; i < 6; i++) self->vertices[self->vertex_count++] = corners[order[i]];
}

static void add_box(ui_canvas *self, SDL_Texture *texture, box to, box from, color fill) {
    float right = to.x + to.width;
    float bottom = to.y + to.height;
    add_quad(self, texture,
             (SDL_Vertex[]){{{to.x, to.y}, fill, {from.x, from.y}},
                            {{right, to.y}, fill, {from.x + from.width, from.y}},
                            {{right, bottom}, fill, {from.x + from.width, from.y + from.height}},
                            {{to.x, bottom}, fill, {from.x, from.y + from.height}}});
}

/* On whole pixels, so that neighbours meet with no seam. */
void draw_box(ui_canvas *self, box area, color fill) {
    tw_vec2 min = to_pixels(self, (tw_vec2){area.x, area.y});
    tw_vec2 max = to_pixels(self, (tw_vec2){area.x + area.width, area.y + area.height});
    box pixels = {roundf(min.x), roundf(min.y), roundf(max.x) - roundf(min.x),
                  roundf(max.y) - roundf(min.y)};
    add_box(self, NULL, pixels, (box){0}, fill);
}

void draw_line(ui_canvas *self, tw_vec2 from, tw_vec2 to, float width, color start, color end) {
    from = to_pixels(self, from);
    to = to_pixels(self, to);
    tw_vec2 side = tw_vec2_normalize((tw_vec2){from.y - to.y, to.x - from.x});
    float core = fmaxf(0, width * self->scale - 1) / 2;

    const float offsets[] = {-core - 1, -core, core, core + 1};
    const float opacities[] = {0, 1, 1, 0};
    for (int i = 0; i < 3; i++)
        add_quad(
            self, NULL,
            (SDL_Vertex[]){vertex(from, side, offsets[i], faded(start, opacities[i])),
                           vertex(to, side, offsets[i], faded(end, opacities[i])),
                           vertex(to, side, offsets[i + 1], faded(end, opacities[i + 1])),
                           vertex(from, side, offsets[i + 1], faded(start, opacities[i + 1]))});
}

/* Fills between two circles. Bands of one shape share `size`, and so their corners. */
static void add_band(ui_canvas *self, tw_vec2 centre, float size, float inner, color inside,
                     float outer, color outside) {
    int sides = (int)tw_clamp(6 * sqrtf(size), 8, 64);
    tw_vec2 a = {1, 0};
    for (int i = 1; i <= sides; i++) {
        tw_vec2 b = tw_vec2_from_angle(2 * TW_PI * (float)(i % sides) / (float)sides);
        add_quad(self, NULL,
                 (SDL_Vertex[]){vertex(centre, a, inner, inside), vertex(centre, a, outer, outside),
                                vertex(centre, b, outer, outside),
                                vertex(centre, b, inner, inside)});
        a = b;
    }
}

void draw_ring(ui_canvas *self, tw_vec2 centre, float radius, float width, color fill) {
    centre = to_pixels(self, centre);
    float outer = fmaxf(0, radius * self->scale - 0.5f);
    float inner = tw_clamp((radius - width) * self->scale + 0.5f, 0, outer);
    if (width >= radius) inner = 0;

    if (inner > 1) add_band(self, centre, outer, inner - 1, faded(fill, 0), inner, fill);
    add_band(self, centre, outer, inner, fill, outer, fill);
    add_band(self, centre, outer, outer, fill, outer + 1, faded(fill, 0));
}

void draw_disc(ui_canvas *self, tw_vec2 centre, float radius, color fill) {
    draw_ring(self, centre, radius, radius, fill);
}

void draw_glow(ui_canvas *self, tw_vec2 centre, float radius, color fill) {
    float pixels = radius * self->scale;
    add_band(self, to_pixels(self, centre), pixels, 0, fill, pixels, faded(fill, 0));
}

/* ---- Text ---- */

float text_width(const ui_canvas *self, font_size size, const char *text) {
    const text_image *image = text_cache_get(self->lines, text, self->font.faces[size].cap_height);
    if (image) return (float)image->width / self->density;

    int pixels = 0;
    while (*text) pixels += self->font.faces[size].advances[font_next_glyph(&text)];
    return (float)pixels / self->density;
}

/* By proportion, since measuring each start of a text would draw it into the cache. */
int text_first_line(const ui_canvas *self, font_size size, const char *text, float width) {
    int length = (int)SDL_strlen(text);
    float whole = text_width(self, size, text);
    if (whole <= width || length == 0) return length;

    int most = SDL_max((int)((float)length * width / whole * 0.95f), 1);
    for (int end = most; end > 0; end--)
        if (text[end - 1] == ' ') return end;
    while (font_continues(text[most])) most++;
    return most;
}

float draw_text(ui_canvas *self, tw_vec2 at, text_style style, const char *format, ...) {
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const font_face *face = &self->font.faces[style.size];
    float width = text_width(self, style.size, text);
    tw_vec2 pen = to_pixels(self, at);
    pen.x = roundf(pen.x - width * self->density * style.align) - (float)face->margin;
    pen.y = roundf(pen.y - (float)face->cap_height / 2) - (float)face->margin;

    const text_image *image = text_cache_get(self->lines, text, face->cap_height);
    if (image) {
        box to = {pen.x + (float)face->margin,
                  pen.y + (float)(face->margin + face->cap_height - image->baseline),
                  (float)image->width, (float)image->height};
        add_box(self, image->texture, to, (box){0, 0, 1, 1}, style.color);
        flush(self); /* the next line may take its place in the cache */
        return width;
    }

    tw_vec2 texel = {1 / (float)self->font.width, 1 / (float)self->font.height};
    for (const char *next = text; *next;) {
        int glyph = font_next_glyph(&next);
        SDL_Rect cell = font_cell(face, glyph);
        box to = {pen.x, pen.y, (float)cell.w, (float)cell.h};
        box from = {(float)cell.x * texel.x, (float)cell.y * texel.y, to.width * texel.x,
                    to.height * texel.y};
        add_box(self, self->font.texture, to, from, style.color);
        pen.x += (float)face->advances[glyph];
    }
    return width;
}
