#include "screen.h"

tw_result screen_open(screen *self, const char *title, const tw_world *world, tw_error *err) {
    *self = (screen){.world = world};
    SDL_SetHint(SDL_HINT_RENDER_VSYNC, "1");
    if (SDL_Init(SDL_INIT_VIDEO) != 0 ||
        SDL_CreateWindowAndRenderer(WIDTH, HEIGHT, 0, &self->window, &self->renderer) != 0) {
        return tw_fail(err, TW_ERR_IO, "cannot open a window: %s", SDL_GetError());
    }
    SDL_SetWindowTitle(self->window, title);
    SDL_SetRenderDrawBlendMode(self->renderer, SDL_BLENDMODE_BLEND);

    tw_index_desc layers = {
        .component = SHOOTER_SPRITE, .field = "layer", .filter.all = {SHOOTER_PLACE}};
    return tw_index_create(world, &layers, &self->by_layer, err);
}

void screen_close(screen *self) {
    tw_index_destroy(self->by_layer);
    if (self->renderer) SDL_DestroyRenderer(self->renderer);
    if (self->window) SDL_DestroyWindow(self->window);
    SDL_Quit();
}

/* Every shape is a regular polygon. The angle is that of its first corner. */
static const struct {
    int corners;
    float angle;
} shapes[] = {
    [SHOOTER_SHAPE_SQUARE] = {4, TW_PI / 4},
    [SHOOTER_SHAPE_DISC] = {24, 0},
    [SHOOTER_SHAPE_DIAMOND] = {4, 0},
    [SHOOTER_SHAPE_ARROW_UP] = {3, -TW_PI / 2},
    [SHOOTER_SHAPE_ARROW_DOWN] = {3, TW_PI / 2},
};

static SDL_FPoint corner(tw_vec2 centre, const shooter_sprite *sprite, int number) {
    float turn = (float)number / (float)shapes[sprite->shape].corners;
    tw_vec2 direction = tw_vec2_from_angle(shapes[sprite->shape].angle + 2 * TW_PI * turn);
    tw_vec2 at = tw_vec2_add(centre, tw_vec2_scale(direction, sprite->radius));
    return (SDL_FPoint){at.x, at.y};
}

static void draw_sprite(SDL_Renderer *renderer, tw_vec2 at, const shooter_sprite *sprite) {
    Uint8 alpha = (Uint8)(255 * tw_clamp(sprite->opacity, 0, 1));
    SDL_Color colour = {sprite->red, sprite->green, sprite->blue, alpha};

    for (int i = 1; i + 1 < shapes[sprite->shape].corners; i++) {
        SDL_Vertex triangle[] = {{.position = corner(at, sprite, 0), .color = colour},
                                 {.position = corner(at, sprite, i), .color = colour},
                                 {.position = corner(at, sprite, i + 1), .color = colour}};
        SDL_RenderGeometry(renderer, NULL, triangle, 3, NULL, 0);
    }
}

static void draw_health_bars(const screen *self) {
    tw_query_desc living = {.all = {SHOOTER_PLACE, SHOOTER_SPRITE, SHOOTER_HEALTH}};
    for (tw_query q = tw_query_begin(self->world, &living); tw_query_next(&q);) {
        const shooter_health *health = shooter_health_of(&q);
        if (health->full == 0) continue;

        tw_vec2 at = shooter_place_of(&q)->at;
        float radius = shooter_sprite_of(&q)->radius;
        float share = (float)health->hp / (float)health->full;
        SDL_FRect bar = {at.x - radius, at.y + radius + 2, 2 * radius * share, 3};
        SDL_RenderFillRectF(self->renderer, &bar);
    }
}

/* A digit is five rows of three dots. Each octal figure is a row. */
enum { DOT = 5, DIGIT_WIDTH = 4 * DOT, SCORE_DIGITS = 6, SCORE_INSET = 16 };
static const uint16_t digits[] = {075557, 026227, 071747, 071717, 055711,
                                  074717, 074757, 071111, 075757, 075717};

static void draw_number(SDL_Renderer *renderer, int left, uint32_t number) {
    for (int place = SCORE_DIGITS - 1; place >= 0; place--, number /= 10) {
        for (int dot = 0; dot < 15; dot++) {
            SDL_Rect square = {left + place * DIGIT_WIDTH + dot % 3 * DOT,
                               SCORE_INSET + dot / 3 * DOT, DOT, DOT};
            if (digits[number % 10] >> (14 - dot) & 1) SDL_RenderFillRect(renderer, &square);
        }
    }
}

static void draw_scores(const screen *self) {
    tw_query q = tw_query_begin(self->world, &(tw_query_desc){.all = {SHOOTER_SEAT}});
    while (tw_query_next(&q)) {
        const shooter_seat *seat = shooter_seat_of(&q);
        int far_side = WIDTH - SCORE_INSET - SCORE_DIGITS * DIGIT_WIDTH;
        if (seat->taken)
            draw_number(self->renderer, seat->number ? far_side : SCORE_INSET, seat->score);
    }
}

tw_result screen_draw(screen *self, tw_error *err) {
    if (tw_index_update(self->by_layer) != TW_OK) {
        return tw_fail(err, TW_ERR_MEMORY, "out of memory");
    }
    SDL_SetRenderDrawColor(self->renderer, 10, 12, 28, 255);
    SDL_RenderClear(self->renderer);

    tw_entities back_to_front = tw_index_all(self->by_layer);
    for (uint32_t i = 0; i < back_to_front.count; i++) {
        tw_entity entity = back_to_front.items[i];
        draw_sprite(self->renderer, shooter_place_get(self->world, entity)->at,
                    shooter_sprite_get(self->world, entity));
    }

    SDL_SetRenderDrawColor(self->renderer, 235, 235, 245, 255);
    draw_health_bars(self);
    draw_scores(self);
    SDL_RenderPresent(self->renderer);
    return TW_OK;
}
