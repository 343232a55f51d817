/* Text in other alphabets. It needs a font with Greek and Cyrillic, such as DejaVu Sans. */
#include "client/arena/src/window/system_text.h"
#include "client/arena/src/window/text_cache.h"
#include "support/support.h"

/* Fontconfig and Pango keep their caches until the process ends. */
const char *__lsan_default_suppressions(void);  /* NOLINT */
const char *__lsan_default_suppressions(void) { /* NOLINT */
    return "leak:libfontconfig\nleak:libpango\n";
}

static const text_box line_box = {.em = 16, .baseline = 20, .height = 28, .max_width = 300};

static SDL_Surface *draw(const char *text) {
    SDL_Surface *surface = system_text_draw(text, line_box);
    assert_non_null(surface);
    assert_int_equal(surface->h, line_box.height);
    assert_in_range(surface->w, 1, line_box.max_width);
    return surface;
}

static bool look_alike(const char *first, const char *second) {
    SDL_Surface *a = draw(first), *b = draw(second);
    bool alike = a->w == b->w && memcmp(a->pixels, b->pixels, (size_t)a->h * a->pitch) == 0;
    SDL_FreeSurface(a);
    SDL_FreeSurface(b);
    return alike;
}

TEST(letters_have_their_own_shapes) {
    assert_false(look_alike("Ж", "Я"));
    assert_false(look_alike("λ", "π"));
    assert_true(look_alike("Ο", "O")); /* omicron: no box of its code point looks like that */
}

TEST(bad_and_long_text_stays_in_its_box) {
    SDL_FreeSurface(draw("caf\xc3"));
    SDL_FreeSurface(draw("é\né"));
    SDL_Surface *surface = draw("ЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖЖ");
    assert_int_equal(surface->w, line_box.max_width);
    SDL_FreeSurface(surface);
}

TEST(a_line_in_use_stays_cached) {
    SDL_Surface *screen = SDL_CreateRGBSurfaceWithFormat(0, 8, 8, 32, SDL_PIXELFORMAT_RGBA32);
    SDL_Renderer *renderer = SDL_CreateSoftwareRenderer(screen);
    text_cache *cache = text_cache_create(renderer);
    assert_null(text_cache_get(cache, "plain", 12));

    const text_image first = *text_cache_get(cache, "Zoë", 12);
    assert_true(text_cache_get(cache, "Zoë", 24)->width > first.width);
    SDL_SetTextureAlphaMod(first.texture, 77); /* a mark that a new texture would lack */
    for (int i = 0; i < 600; i++) {
        assert_non_null(text_cache_get(cache, format_text("é%d", i), 12));
        Uint8 mark;
        SDL_GetTextureAlphaMod(text_cache_get(cache, "Zoë", 12)->texture, &mark);
        assert_int_equal(mark, 77);
    }
    text_cache_destroy(cache);
    SDL_DestroyRenderer(renderer);
    SDL_FreeSurface(screen);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_have_their_own_shapes),
        cmocka_unit_test(bad_and_long_text_stays_in_its_box),
        cmocka_unit_test(a_line_in_use_stays_cached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
