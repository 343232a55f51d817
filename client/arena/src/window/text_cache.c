#include "text_cache.h"

#include "system_text.h"

#include <stdbool.h>

enum { CAPACITY = 256, MAX_WIDTH = 4096 };

typedef struct cached_line {
    char *text;
    int cap_height;
    Uint64 last_use;
    text_image image;
} cached_line;

struct text_cache {
    SDL_Renderer *renderer;
    Uint64 uses;
    cached_line lines[CAPACITY];
};

text_cache *text_cache_create(SDL_Renderer *renderer) {
    text_cache *self = SDL_calloc(1, sizeof *self);
    if (self) self->renderer = renderer;
    if (!self) SDL_OutOfMemory();
    return self;
}

static void forget(cached_line *line) {
    if (line->image.texture) SDL_DestroyTexture(line->image.texture);
    SDL_free(line->text);
}

void text_cache_destroy(text_cache *self) {
    for (int i = 0; self && i < CAPACITY; i++) forget(&self->lines[i]);
    SDL_free(self);
}

static bool is_ascii(const char *text) {
    while (*text && !(*text & 0x80)) text++;
    return !*text;
}

static text_image draw(SDL_Renderer *renderer, const char *text, int cap_height) {
    /* A capital is about three quarters of an em. There is room for accents and tails. */
    int em = cap_height * 4 / 3;
    const text_box box = {em, .baseline = em * 5 / 4, .height = em * 7 / 4, .max_width = MAX_WIDTH};
    SDL_Surface *surface = system_text_draw(text, box);
    if (!surface) return (text_image){0};

    text_image image = {SDL_CreateTextureFromSurface(renderer, surface), surface->w, surface->h,
                        box.baseline};
    SDL_FreeSurface(surface);
    return image;
}

static cached_line *find_or_draw(text_cache *self, const char *text, int cap_height) {
    cached_line *oldest = self->lines;
    for (cached_line *line = self->lines; line < self->lines + CAPACITY; line++) {
        if (line->text && line->cap_height == cap_height && SDL_strcmp(line->text, text) == 0)
            return line;
        if (line->last_use < oldest->last_use) oldest = line;
    }
    forget(oldest);
    *oldest = (cached_line){SDL_strdup(text), cap_height,
                            .image = draw(self->renderer, text, cap_height)};
    return oldest;
}

const text_image *text_cache_get(text_cache *self, const char *text, int cap_height) {
    if (is_ascii(text)) return NULL;
    cached_line *line = find_or_draw(self, text, cap_height);
    line->last_use = ++self->uses;
    return line->image.texture ? &line->image : NULL;
}
