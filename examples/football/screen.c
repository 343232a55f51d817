#include "screen.h"

enum { WIDTH = 1008, HEIGHT = 612, PIXELS_PER_METRE = 18, DISC_CORNERS = 32, FLASH_MS = 80 };

static const SDL_Color GRASS = {38, 104, 62, 255}, LINE = {120, 170, 134, 255},
                       DECK = {104, 110, 122, 255}, DARK = {22, 28, 36, 255},
                       WHITE = {240, 240, 240, 255}, FLASH = {255, 232, 110, 255};
static const SDL_Color TEAM_COLOURS[] = {
    [FOOTBALL_TEAM_BLUE] = {70, 140, 255, 255}, [FOOTBALL_TEAM_ORANGE] = {255, 140, 40, 255}};

/* Shapes are given in the space of a body. This one's is the world's. */
static const football_body PITCH = {{0, 0}, 0};

tw_result screen_open(screen *self, tw_error *err) {
    *self = (screen){0};
    SDL_SetHint(SDL_HINT_RENDER_VSYNC, "1");
    if (SDL_Init(SDL_INIT_VIDEO) != 0 ||
        SDL_CreateWindowAndRenderer(WIDTH, HEIGHT, 0, &self->window, &self->renderer) != 0) {
        return tw_fail(err, TW_ERR_IO, "cannot open a window: %s", SDL_GetError());
    }
    SDL_SetWindowTitle(self->window, "Football: the arrows drive, and Space boosts");
    return TW_OK;
}

void screen_close(screen *self) {
    if (self->renderer) SDL_DestroyRenderer(self->renderer);
    if (self->window) SDL_DestroyWindow(self->window);
    SDL_Quit();
}

static SDL_Vertex vertex(football_body body, tw_vec2 point, SDL_Color colour) {
    tw_vec2 ahead = tw_vec2_from_angle(body.facing);
    float x = body.at.x + ahead.x * point.x - ahead.y * point.y;
    float y = body.at.y + ahead.y * point.x + ahead.x * point.y;
    SDL_FPoint pixel = {0.5f * WIDTH + x * PIXELS_PER_METRE, 0.5f * HEIGHT - y * PIXELS_PER_METRE};
    return (SDL_Vertex){.position = pixel, .color = colour};
}

/* Every corner must be in sight of `centre`. */
static void fill(const screen *self, football_body body, tw_vec2 centre, const tw_vec2 *corners,
                 int count, SDL_Color colour) {
    for (int i = 0; i < count; i++) {
        SDL_Vertex triangle[] = {vertex(body, centre, colour), vertex(body, corners[i], colour),
                                 vertex(body, corners[(i + 1) % count], colour)};
        SDL_RenderGeometry(self->renderer, NULL, triangle, 3, NULL, 0);
    }
}

static void fill_box(const screen *self, football_body body, tw_vec2 centre, float half_length,
                     float half_width, SDL_Color colour) {
    tw_vec2 corners[] = {{centre.x - half_length, centre.y - half_width},
                         {centre.x + half_length, centre.y - half_width},
                         {centre.x + half_length, centre.y + half_width},
                         {centre.x - half_length, centre.y + half_width}};
    fill(self, body, centre, corners, 4, colour);
}

static void fill_disc(const screen *self, football_body body, tw_vec2 centre, float radius,
                      SDL_Color colour) {
    tw_vec2 corners[DISC_CORNERS];
    for (int i = 0; i < DISC_CORNERS; i++) {
        tw_vec2 direction = tw_vec2_from_angle(2 * TW_PI * (float)i / DISC_CORNERS);
        corners[i] = tw_vec2_add(centre, tw_vec2_scale(direction, radius));
    }
    fill(self, body, centre, corners, DISC_CORNERS, colour);
}

static void draw_pitch(const screen *self, const football_match *match) {
    tw_vec2 middle = {0, 0};
    fill(self, PITCH, middle, outline, OUTLINE_CORNERS, GRASS);
    fill_disc(self, PITCH, middle, 5, LINE);
    fill_disc(self, PITCH, middle, 4.85f, GRASS);
    fill_box(self, PITCH, middle, 0.075f, PITCH_HALF_WIDTH, LINE);

    for (int team = 0; team < 2; team++) {
        float side = team == FOOTBALL_TEAM_BLUE ? -1 : 1;
        fill_box(self, PITCH, (tw_vec2){side * PITCH_HALF_LENGTH, 0}, 0.15f, GOAL_HALF_WIDTH,
                 TEAM_COLOURS[team]);
        for (int goal = 1; match && goal <= match->goals[team]; goal++) {
            tw_vec2 mark = {side * 1.2f * (float)goal, PITCH_HALF_WIDTH + 1};
            fill_disc(self, PITCH, mark, 0.45f, TEAM_COLOURS[team]);
        }
    }
}

static void draw_platform(const screen *self, football_body body) {
    fill_disc(self, body, (tw_vec2){0, 0}, PLATFORM_RADIUS, DECK);
    fill_box(self, body, (tw_vec2){0, 0}, PLATFORM_RADIUS - 0.3f, 0.08f, DARK);
    fill_box(self, body, (tw_vec2){0, 0}, 0.08f, PLATFORM_RADIUS - 0.3f, DARK);
}

static void draw_car(const screen *self, football_body body, football_team team, bool own) {
    fill_box(self, body, (tw_vec2){0, 0}, CAR_HALF_LENGTH, CAR_HALF_WIDTH, TEAM_COLOURS[team]);
    fill_box(self, body, (tw_vec2){0.4f, 0}, 0.2f, CAR_HALF_WIDTH - 0.12f, DARK);
    if (own) fill_disc(self, body, (tw_vec2){-0.4f, 0}, 0.35f, WHITE);
}

static void draw_ball(const screen *self, football_body body) {
    bool lit = SDL_GetTicks64() < self->flash_until_ms;
    fill_disc(self, body, (tw_vec2){0, 0}, BALL_RADIUS, lit ? FLASH : WHITE);
    for (int patch = 0; patch < 3; patch++) {
        tw_vec2 direction = tw_vec2_from_angle(2 * TW_PI * (float)patch / 3);
        fill_disc(self, body, tw_vec2_scale(direction, 0.55f), 0.25f, DARK);
    }
}

void screen_draw(screen *self, const tw_world *displayed, tw_player player) {
    tw_event touch;
    for (uint32_t cursor = 0; tw_event_next(displayed, FOOTBALL_TOUCH, &cursor, &touch);)
        self->flash_until_ms = SDL_GetTicks64() + FLASH_MS;

    SDL_SetRenderDrawColor(self->renderer, DARK.r, DARK.g, DARK.b, DARK.a);
    SDL_RenderClear(self->renderer);
    draw_pitch(self, football_match_get(displayed));

    tw_entity platform = first_with(displayed, FOOTBALL_PLATFORM);
    if (platform) draw_platform(self, body_in_world(displayed, platform));

    tw_query q = tw_query_begin(displayed, &(tw_query_desc){.all = {FOOTBALL_CAR}});
    while (tw_query_next(&q)) {
        draw_car(self, body_in_world(displayed, q.entity), football_car_of(&q)->team,
                 tw_entity_owner(displayed, q.entity) == player);
    }

    tw_entity ball = first_with(displayed, FOOTBALL_BALL);
    if (ball) draw_ball(self, body_in_world(displayed, ball));
    SDL_RenderPresent(self->renderer);
}
