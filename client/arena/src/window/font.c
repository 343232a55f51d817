/* A glyph is strokes, parted by commas, and a stroke is points of two hexadecimal digits, x and y.
 * Capitals stand from y = 0 down to 8, small letters from 2, and tails hang to b. */
#include "font.h"

#include <tickwire/math.h>

enum { MISSING = 127, CAP_HEIGHT = 8, GRID_WIDTH = 8, GRID_HEIGHT = 11, CELLS_IN_ROW = 16 };

#define SPACE_WIDTH 2.5f
#define LETTER_GAP 1.45f

static const char *const strokes[MISSING + 1] = {
    [' '] = "",
    ['!'] = "00 05, 08 08",
    ['"'] = "00 02, 20 22",
    ['#'] = "21 17, 41 37, 03 53, 05 55",
    ['$'] = "41 11 02 03 14 34 45 46 37 07, 20 28",
    ['%'] = "08 60, 00 20 22 02 00, 46 66 68 48 46",
    ['&'] = "58 12 11 20 30 41 42 05 07 18 38 55",
    ['\''] = "00 02",
    ['('] = "20 02 07 29",
    [')'] = "00 22 27 09",
    ['*'] = "21 25, 02 44, 42 04",
    ['+'] = "04 44, 22 26",
    [','] = "17 18 0a",
    ['-'] = "05 35",
    ['.'] = "08 08",
    ['/'] = "08 40",
    ['0'] = "10 30 41 47 38 18 07 01 10",
    ['1'] = "02 20 28, 08 48",
    ['2'] = "01 10 30 41 43 07 08 48",
    ['3'] = "01 10 30 41 43 34 14, 34 45 47 38 18 07",
    ['4'] = "38 30 05 06 46",
    ['5'] = "40 00 03 33 44 47 38 18 07",
    ['6'] = "30 10 01 07 18 38 47 44 33 03",
    ['7'] = "00 40 41 18",
    ['8'] = "10 30 41 43 34 14 03 01 10, 14 05 07 18 38 47 45 34",
    ['9'] = "18 38 47 41 30 10 01 04 15 45",
    [':'] = "03 03, 08 08",
    [';'] = "13 13, 17 18 0a",
    ['<'] = "41 04 47",
    ['='] = "03 43, 06 46",
    ['>'] = "01 44 07",
    ['?'] = "01 10 30 41 42 24 25, 28 28",
    ['@'] = "68 18 07 01 10 50 61 66 26 23 43 46",
    ['A'] = "08 02 20 30 52 58, 05 55",
    ['B'] = "00 40 51 53 44 04, 44 55 57 48 08 00",
    ['C'] = "51 40 10 01 07 18 48 57",
    ['D'] = "00 30 52 56 38 08 00",
    ['E'] = "50 00 08 58, 04 44",
    ['F'] = "50 00 08, 04 44",
    ['G'] = "51 40 10 01 07 18 48 57 54 34",
    ['H'] = "00 08, 50 58, 04 54",
    ['I'] = "00 20, 10 18, 08 28",
    ['J'] = "40 47 38 18 07 06",
    ['K'] = "00 08, 50 14 58, 04 14",
    ['L'] = "00 08 48",
    ['M'] = "08 00 35 60 68",
    ['N'] = "08 00 58 50",
    ['O'] = "10 40 51 57 48 18 07 01 10",
    ['P'] = "08 00 40 51 54 45 05",
    ['Q'] = "10 40 51 57 48 18 07 01 10, 36 59",
    ['R'] = "08 00 40 51 53 44 04, 24 58",
    ['S'] = "51 40 10 01 03 14 44 55 57 48 18 07",
    ['T'] = "00 60, 30 38",
    ['U'] = "00 07 18 48 57 50",
    ['V'] = "00 38 60",
    ['W'] = "00 28 42 68 80",
    ['X'] = "00 58, 50 08",
    ['Y'] = "00 34 60, 34 38",
    ['Z'] = "00 50 08 58",
    ['['] = "20 00 09 29",
    ['\\'] = "00 48",
    [']'] = "00 20 29 09",
    ['^'] = "03 20 43",
    ['_'] = "09 59",
    ['`'] = "00 12",
    ['a'] = "12 32 43 48 18 07 06 15 45",
    ['b'] = "00 08 38 47 43 32 02",
    ['c'] = "43 32 12 03 07 18 38 47",
    ['d'] = "40 48 18 07 03 12 42",
    ['e'] = "05 45 43 32 12 03 07 18 48",
    ['f'] = "30 20 11 18, 02 32",
    ['g'] = "48 18 07 03 12 42 4a 3b 1b",
    ['h'] = "00 08, 02 32 43 48",
    ['i'] = "02 08, 00 00",
    ['j'] = "22 2a 1b 0b, 20 20",
    ['k'] = "00 08, 42 15 48, 05 15",
    ['l'] = "00 07 18",
    ['m'] = "08 02 52 63 68, 32 38",
    ['n'] = "08 02 32 43 48",
    ['o'] = "12 32 43 47 38 18 07 03 12",
    ['p'] = "0b 02 32 43 47 38 08",
    ['q'] = "4b 42 12 03 07 18 48",
    ['r'] = "02 08, 04 22 32",
    ['s'] = "42 12 03 04 15 35 46 47 38 08",
    ['t'] = "10 17 28 38, 02 32",
    ['u'] = "02 07 18 48 42",
    ['v'] = "02 28 42",
    ['w'] = "02 18 34 58 62",
    ['x'] = "02 48, 42 08",
    ['y'] = "02 07 18 48, 42 4a 3b 1b",
    ['z'] = "02 42 08 48",
    ['{'] = "20 11 13 04 15 18 29",
    ['|'] = "00 0a",
    ['}'] = "00 11 13 24 15 18 09",
    ['~'] = "05 14 24 35 45 54",
    [MISSING] = "00 40 48 08 00",
};

/* How a face draws the grid, in pixels. */
typedef struct pen {
    float unit, radius;
} pen;

/* Lands on the middle of a pixel, which keeps level and upright strokes sharp. */
static tw_vec2 read_point(const char *digits, pen tip, int margin) {
    long point = SDL_strtol(digits, NULL, 16);
    float origin = (float)margin + 0.5f;
    return (tw_vec2){origin + roundf((float)(point >> 4) * tip.unit),
                     origin + roundf((float)(point & 15) * tip.unit)};
}

static float distance_to_segment(tw_vec2 point, tw_vec2 from, tw_vec2 to) {
    tw_vec2 along = tw_vec2_sub(to, from);
    tw_vec2 offset = tw_vec2_sub(point, from);
    float share = tw_vec2_dot(offset, along) / fmaxf(tw_vec2_dot(along, along), 1);
    return tw_vec2_length(tw_vec2_sub(offset, tw_vec2_scale(along, tw_clamp(share, 0, 1))));
}

static void ink_segment(SDL_Surface *surface, SDL_Rect cell, tw_vec2 from, tw_vec2 to, pen tip) {
    for (int y = 0; y < cell.h; y++) {
        SDL_Color *row =
            (SDL_Color *)surface->pixels + (ptrdiff_t)(cell.y + y) * surface->w + cell.x;
        for (int x = 0; x < cell.w; x++) {
            float gap = distance_to_segment((tw_vec2){(float)x + 0.5f, (float)y + 0.5f}, from, to);
            Uint8 alpha = (Uint8)(tw_clamp(tip.radius + 0.5f - gap, 0, 1) * SDL_ALPHA_OPAQUE);
            if (alpha > row[x].a) row[x].a = alpha;
        }
    }
}

static void ink_glyph(SDL_Surface *surface, font_face *face, int glyph, pen tip) {
    float right = (float)face->margin + (glyph == 0 ? SPACE_WIDTH : 1) * tip.unit;
    tw_vec2 last = {0, 0};
    bool pen_down = false;

    for (const char *at = strokes[' ' + glyph]; *at;) {
        tw_vec2 point = read_point(at, tip, face->margin);
        if (pen_down) ink_segment(surface, font_cell(face, glyph), last, point, tip);
        right = fmaxf(right, point.x);
        last = point;

        at += 2;
        pen_down = *at != ',';
        while (*at == ',' || *at == ' ') at++;
    }
    face->advances[glyph] = (int)lroundf(right + LETTER_GAP * tip.unit + tip.radius) - face->margin;
}

static font_face lay_out(pen tip, int top) {
    int margin = (int)ceilf(tip.radius) + 1;
    return (font_face){.top = top,
                       .cell_width = (int)ceilf(GRID_WIDTH * tip.unit) + 2 * margin + 1,
                       .cell_height = (int)ceilf(GRID_HEIGHT * tip.unit) + 2 * margin + 1,
                       .margin = margin,
                       .cap_height = (int)lroundf(CAP_HEIGHT * tip.unit) + 1};
}

bool font_create(font *self, SDL_Renderer *renderer, float density) {
    const pen pens[FONT_SIZES] = {[FONT_SMALL] = {1.12f * density, 0.56f * density},
                                  [FONT_NORMAL] = {1.5f * density, 0.75f * density},
                                  [FONT_LARGE] = {3.25f * density, 1.5f * density}};
    *self = (font){0};
    for (int size = 0; size < FONT_SIZES; size++) {
        self->faces[size] = lay_out(pens[size], self->height);
        self->height += FONT_GLYPHS / CELLS_IN_ROW * self->faces[size].cell_height;
    }
    self->width = CELLS_IN_ROW * self->faces[FONT_LARGE].cell_width;

    SDL_Surface *surface =
        SDL_CreateRGBSurfaceWithFormat(0, self->width, self->height, 32, SDL_PIXELFORMAT_RGBA32);
    if (!surface) return false;

    SDL_FillRect(surface, NULL, SDL_MapRGBA(surface->format, 255, 255, 255, 0));
    for (int size = 0; size < FONT_SIZES; size++)
        for (int glyph = 0; glyph < FONT_GLYPHS; glyph++)
            ink_glyph(surface, &self->faces[size], glyph, pens[size]);

    self->texture = SDL_CreateTextureFromSurface(renderer, surface);
    SDL_FreeSurface(surface);
    return self->texture != NULL;
}

int font_next_glyph(const char **text) {
    unsigned char first = (unsigned char)*(*text)++;
    if (first >= ' ' && first < MISSING) return first - ' ';

    while (font_continues(**text)) ++*text;
    return MISSING - ' ';
}

SDL_Rect font_cell(const font_face *face, int glyph) {
    return (SDL_Rect){glyph % CELLS_IN_ROW * face->cell_width,
                      face->top + glyph / CELLS_IN_ROW * face->cell_height, face->cell_width,
                      face->cell_height};
}
