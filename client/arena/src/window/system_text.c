#include "system_text.h"

#if defined(__EMSCRIPTEN__) || defined(_WIN32) || defined(ARENA_PANGO)
static SDL_Surface *create_surface(int width, text_box box) {
    return SDL_CreateRGBSurfaceWithFormat(0, SDL_clamp(width, 1, box.max_width), box.height, 32,
                                          SDL_PIXELFORMAT_RGBA32);
}
#endif

#if defined(__EMSCRIPTEN__)
#include <emscripten.h>

/* Returns the text's width. With `out`, it also draws. */
/* clang-format off */
EM_JS(int, draw_on_canvas, (const char* text, size_t size, int em, int baseline, int width,
                            int height, void* out), {
    const line = new TextDecoder().decode(HEAPU8.slice(text, text + size));
    const sheet = Object.assign(document.createElement("canvas"), {width, height});
    const pen = sheet.getContext("2d", {willReadFrequently: true});
    Object.assign(pen, {font: em + "px sans-serif", fillStyle: "white", direction: "ltr"});
    if (out) {
        pen.fillText(line, 0, baseline);
        HEAPU8.set(pen.getImageData(0, 0, width, height).data, out);
    }
    return Math.ceil(pen.measureText(line).width);
})
/* clang-format on */

SDL_Surface *system_text_draw(const char *text, text_box box) {
    size_t size = SDL_strlen(text);
    SDL_Surface *surface = create_surface(draw_on_canvas(text, size, box.em, 0, 1, 1, NULL), box);
    if (surface)
        draw_on_canvas(text, size, box.em, box.baseline, surface->w, surface->h, surface->pixels);
    return surface;
}

#elif defined(_WIN32)
#include <windows.h>

enum { MAX_UNITS = 1024 };

/* GDI has no alpha, so it draws white on black. */
static SDL_Surface *draw_with(HDC device, const wchar_t *text, int length, text_box box) {
    SIZE extent;
    if (!GetTextExtentPoint32W(device, text, length, &extent)) return NULL;
    SDL_Surface *surface = create_surface(extent.cx, box);
    if (!surface) return NULL;

    const BITMAPINFO format = {.bmiHeader = {sizeof format.bmiHeader, surface->w, -surface->h, 1,
                                             32, .biCompression = BI_RGB}};
    void *bits;
    HBITMAP bitmap = CreateDIBSection(device, &format, DIB_RGB_COLORS, &bits, NULL, 0);
    if (!bitmap) {
        SDL_FreeSurface(surface);
        return NULL;
    }
    HGDIOBJ before = SelectObject(device, bitmap);
    SetTextColor(device, RGB(255, 255, 255));
    SetBkMode(device, TRANSPARENT);
    SetTextAlign(device, TA_BASELINE);
    TextOutW(device, 0, box.baseline, text, length);
    GdiFlush();

    for (int i = 0; i < surface->w * surface->h; i++)
        ((SDL_Color *)surface->pixels)[i] =
            (SDL_Color){255, 255, 255, ((RGBQUAD *)bits)[i].rgbGreen};
    SelectObject(device, before);
    DeleteObject(bitmap);
    return surface;
}

SDL_Surface *system_text_draw(const char *text, text_box box) {
    wchar_t wide[MAX_UNITS];
    int length = MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, MAX_UNITS) - 1;
    HDC device = length > 0 ? CreateCompatibleDC(NULL) : NULL;
    if (!device) return NULL;

    HFONT face = CreateFontIndirectW(&(LOGFONTW){.lfHeight = -box.em,
                                                 .lfCharSet = DEFAULT_CHARSET,
                                                 .lfQuality = ANTIALIASED_QUALITY,
                                                 .lfFaceName = L"Segoe UI"});
    SelectObject(device, face);
    SDL_Surface *surface = draw_with(device, wide, length, box);
    DeleteDC(device);
    DeleteObject(face);
    return surface;
}

#elif defined(ARENA_PANGO)
#include <pango/pangocairo.h>

static PangoLayout *lay_out(const char *text, int em) {
    PangoContext *context = pango_font_map_create_context(pango_cairo_font_map_get_default());
    PangoLayout *layout = pango_layout_new(context);
    g_object_unref(context);

    PangoFontDescription *face = pango_font_description_from_string("sans-serif");
    pango_font_description_set_absolute_size(face, em * PANGO_SCALE);
    pango_layout_set_font_description(layout, face);
    pango_font_description_free(face);

    char *valid = g_utf8_make_valid(text, -1);
    pango_layout_set_auto_dir(layout, FALSE);
    pango_layout_set_single_paragraph_mode(layout, TRUE);
    pango_layout_set_text(layout, valid, -1);
    g_free(valid);
    return layout;
}

/* Cairo's pixels are ARGB words with premultiplied alpha. Emoji have colours. */
static void convert_from_cairo(SDL_Surface *surface) {
    for (int i = 0; i < surface->w * surface->h; i++) {
        Uint32 pixel = ((Uint32 *)surface->pixels)[i], alpha = pixel >> 24;
        Uint8 channels[4] = {255, 255, 255, (Uint8)alpha};
        for (int c = 0; c < 3 && alpha; c++)
            channels[c] = (Uint8)((pixel >> (16 - 8 * c) & 255) * 255 / alpha);
        SDL_memcpy((Uint32 *)surface->pixels + i, channels, sizeof channels);
    }
}

SDL_Surface *system_text_draw(const char *text, text_box box) {
    PangoLayout *layout = lay_out(text, box.em);
    int width;
    pango_layout_get_pixel_size(layout, &width, NULL);
    SDL_Surface *surface = create_surface(width, box);
    if (surface) {
        cairo_surface_t *image = cairo_image_surface_create_for_data(
            surface->pixels, CAIRO_FORMAT_ARGB32, surface->w, surface->h, surface->pitch);
        cairo_t *cairo = cairo_create(image);
        cairo_set_source_rgb(cairo, 1, 1, 1);
        cairo_move_to(cairo, 0, box.baseline);
        pango_cairo_show_layout_line(cairo, pango_layout_get_line_readonly(layout, 0));
        cairo_destroy(cairo);
        cairo_surface_destroy(image);
        convert_from_cairo(surface);
    }
    g_object_unref(layout);
    return surface;
}

#else
SDL_Surface *system_text_draw(const char *text, text_box box) {
    (void)text;
    (void)box;
    return NULL;
}
#endif
