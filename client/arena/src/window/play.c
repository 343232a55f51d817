/* Live play. A frame reads the keys, updates the client, and draws what the client shows. */
#include "play.h"

#include "../window.h"
#include "chat_box.h"
#include "director.h"
#include "effects.h"
#include "net_graph.h"
#include "palette.h"
#include "trails.h"

#include <arena/map.h>

#include <tickwire/platform.h>

#include <stdio.h>
#include <stdlib.h>

#define LONGEST_FRAME_SECONDS 0.25
#define PLAYER_HELP "WASD move    Mouse rifle, rocket    Enter chat"
#define SHARED_HELP "    Tab scores    N graph    G server's positions"

enum { FAREWELL_SECONDS = 6, HIDDEN_FRAME_RATE = 60 };

struct play {
    ui_canvas *canvas;
    client_session session;
    const client_options *options;
    uint64_t start_ns;
    uint64_t close_ns; /* 0 until the session has ended */

    ui_scene scene;
    effects effects;
    chat_box chat;
    net_graph graph;
    tw_vec2 pointer;
    bool left_clicked, right_clicked; /* in this frame, however briefly */
    bool graph_toggled, show_ghosts;
    bool closing;

    /* A spectator's: */
    director director;
    trails trails;
    bool takes_view;
    float frame_seconds;
};

static bool is_spectator(const play *self) {
    return self->options->credentials.spectator;
}

/* ---- Input ---- */

static bool asks_to_close(const SDL_Event *event) {
    return event->type == SDL_QUIT ||
           (event->type == SDL_KEYDOWN && event->key.keysym.sym == SDLK_ESCAPE);
}

/* Text input is on only for chat, or an input method would take the movement keys. SDL calls this
 * as it reads Enter, so what is typed right after it, within one frame, is not lost. */
static int SDLCALL start_text_on_enter(void *unused, SDL_Event *event) {
    (void)unused;
    SDL_Keycode key = event->type == SDL_KEYDOWN ? event->key.keysym.sym : SDLK_UNKNOWN;
    if (key == SDLK_RETURN || key == SDLK_KP_ENTER) SDL_StartTextInput();
    return 0;
}

static void handle(play *self, const SDL_Event *event) {
    if (chat_box_handle(&self->chat, event, self->session.client)) return;

    SDL_Keycode key = event->type == SDL_KEYDOWN ? event->key.keysym.sym : SDLK_UNKNOWN;
    if (key == SDLK_n) self->graph_toggled = !self->graph_toggled;
    if (key == SDLK_g) self->show_ghosts = !self->show_ghosts;
    if (key == SDLK_v) self->takes_view = !self->takes_view;
    if (is_spectator(self)) director_handle(&self->director, &self->scene, self->canvas, event);
    if (asks_to_close(event)) {
        self->closing = true;
        tw_client_leave(self->session.client);
    }
    if (event->type == SDL_MOUSEBUTTONDOWN) {
        self->left_clicked |= event->button.button == SDL_BUTTON_LEFT;
        self->right_clicked |= event->button.button == SDL_BUTTON_RIGHT;
    }
}

static int8_t read_axis(SDL_Scancode less, SDL_Scancode other_less, SDL_Scancode more,
                        SDL_Scancode other_more) {
    const Uint8 *keys = SDL_GetKeyboardState(NULL);
    return (int8_t)((keys[more] | keys[other_more]) - (keys[less] | keys[other_less]));
}

static arena_controls read_controls(play *self) {
    int x, y;
    Uint32 buttons = SDL_GetMouseState(&x, &y);
    self->pointer = (tw_vec2){(float)x, (float)y};

    /* The camera keeps the fighter in the middle of the window. */
    tw_vec2 offset = tw_vec2_sub(self->pointer, tw_vec2_scale(canvas_size(self->canvas), 0.5f));
    arena_controls controls = {.intent = {.aim = tw_atan2(offset.y, offset.x),
                                          .rifle = buttons & SDL_BUTTON_LMASK,
                                          .rocket = buttons & SDL_BUTTON_RMASK},
                               .rifle_clicked = self->left_clicked,
                               .rocket_clicked = self->right_clicked};
    self->left_clicked = false;
    self->right_clicked = false;

    if (!self->chat.open) {
        controls.intent.move_x =
            read_axis(SDL_SCANCODE_A, SDL_SCANCODE_LEFT, SDL_SCANCODE_D, SDL_SCANCODE_RIGHT);
        controls.intent.move_y =
            read_axis(SDL_SCANCODE_W, SDL_SCANCODE_UP, SDL_SCANCODE_S, SDL_SCANCODE_DOWN);
    }
    return controls;
}

/* ---- The client ---- */

static void follow(play *self) {
    ui_scene *scene = &self->scene;
    if (is_spectator(self)) {
        director_update(&self->director, scene, self->canvas, self->frame_seconds,
                        !self->chat.open);
        return;
    }
    const arena_transform *body = arena_transform_get(scene->world, scene->focus);
    scene->camera.zoom = field_zoom(self->canvas);
    if (body) scene->camera.centre = body->at;
}

static bool shows_view(const play *self) {
    return is_spectator(self) && self->takes_view && self->scene.focus;
}

static float focus_lag_ms(const play *self) {
    const tw_world *world = self->scene.world;
    const arena_lag *lag = arena_lag_get(world, tw_entity_first_child(world, self->scene.focus));
    return lag ? (float)lag->ms : 0;
}

static void set_scene(play *self, uint64_t now_ns) {
    const client_session *session = &self->session;
    tw_prediction_stats prediction = tw_client_get_prediction_stats(session->client);

    self->scene =
        (ui_scene){.world = session->displayed,
                   .map = session_map(session),
                   .player = tw_client_player(session->client),
                   .predicts = !is_spectator(self),
                   .focus = is_spectator(self) ? self->scene.focus : session_body(session),
                   .camera = self->scene.camera,
                   .tick_rate = tw_client_tick_rate(session->client),
                   .tick = prediction.shown_tick,
                   .own_tick = prediction.predicted_tick,
                   .clock = (double)(now_ns - self->start_ns) / TW_SECOND};
}

static net_reading read_network(const tw_client *client, double clock) {
    tw_client_stats stats = tw_client_get_stats(client);
    return (net_reading){.clock = clock,
                         .round_trip_ms = (float)stats.round_trip_ns / TW_MILLISECOND,
                         .loss_percent = stats.loss * 100,
                         .bytes = stats.bytes_received,
                         .corrections = tw_client_get_prediction_stats(client).corrections};
}

static void update(play *self) {
    arena_controls controls = read_controls(self);
    tw_client_set_input(self->session.client, ARENA_CONTROLS, &controls);

    uint64_t now_ns = tw_now_ns();
    if (is_spectator(self)) trails_restore(&self->trails);
    session_update(&self->session, now_ns);
    double last_clock = self->scene.clock;
    set_scene(self, now_ns);
    self->frame_seconds = (float)fmin(self->scene.clock - last_clock, LONGEST_FRAME_SECONDS);
    if (is_spectator(self)) trails_extend(&self->trails, self->scene.clock);
    if (shows_view(self))
        trails_rewind(&self->trails, self->scene.focus,
                      self->scene.clock - focus_lag_ms(self) / 1000);
    effects_gather(&self->effects, &self->scene);
    net_graph_add(&self->graph, read_network(self->session.client, self->scene.clock));
}

/* ---- Drawing ---- */

static void draw_crosshair(ui_canvas *canvas, tw_vec2 at) {
    draw_ring(canvas, at, 10, 1.5f, faded(TEXT, 0.8f));
    draw_disc(canvas, at, 1.8f, TEXT);
}

static void draw_match(play *self) {
    ui_canvas *canvas = self->canvas;
    const ui_scene *scene = &self->scene;
    tw_vec2 size = canvas_size(canvas);

    follow(self);
    draw_field(canvas, scene);
    if (self->show_ghosts) draw_ghosts(canvas, scene, tw_client_mirror(self->session.client));
    effects_draw(&self->effects, canvas, scene, size.y - CHAT_RAISE, self->chat.open);

    draw_status(canvas, scene, size.y - 12);
    draw_scores(canvas, scene, SDL_GetKeyboardState(NULL)[SDL_SCANCODE_TAB]);
    chat_box_draw(&self->chat, canvas, size.y - CHAT_RAISE);
    /* A narrow window has no room for it beside the status, and starts without it. */
    bool narrow = canvas_is_narrow(canvas);
    if (self->graph_toggled == narrow)
        net_graph_draw(&self->graph, canvas, size.y - (narrow ? 84.0f : 12.0f));

    if (shows_view(self)) director_draw_view(&self->director, canvas, focus_lag_ms(self));
    draw_help(canvas, (tw_vec2){size.x / 2, size.y - 14}, 0.5f, size.x - 32,
              is_spectator(self) ? DIRECTOR_HELP SHARED_HELP : PLAYER_HELP SHARED_HELP);
    if (!is_spectator(self)) draw_crosshair(canvas, self->pointer);
}

static void set_title(const play *self) {
    char title[128];
    const char *name = self->director.name;
    snprintf(title, sizeof title, "Arena, %s%s",
             shows_view(self) ? "as "
             : *name          ? "following "
                              : "free camera",
             name);
    canvas_set_title(self->canvas, title);
}

static void draw(play *self) {
    tw_client_state state = tw_client_get_state(self->session.client);
    bool arrived = self->scene.map && (self->scene.focus || is_spectator(self));
    SDL_ShowCursor(!arrived || is_spectator(self) || state == TW_CLIENT_ENDED);

    canvas_begin(self->canvas, VOID);
    if (arrived) draw_match(self);
    if (state == TW_CLIENT_ENDED)
        draw_notice(self->canvas, session_ending_title(&self->session),
                    tw_client_ending(self->session.client)->message, "Esc closes the window");
    else if (state == TW_CLIENT_CONNECTING)
        draw_notice(self->canvas, "Connecting", self->session.transport->name, "");
    else if (!arrived)
        draw_notice(self->canvas, "Loading the map", "", "");
    canvas_end(self->canvas);
    if (is_spectator(self)) set_title(self);
}

/* ---- Frames ---- */

tw_result play_open(ui_canvas *canvas, const client_options *options, arena_game *game, play **out,
                    tw_error *err) {
    *out = NULL;
    play *self = calloc(1, sizeof *self);
    if (!self) return tw_fail(err, TW_ERR_MEMORY, "out of memory");
    self->canvas = canvas;
    self->options = options;
    self->start_ns = tw_now_ns();

    session_desc desc = {.options = options,
                         .game = game,
                         .name = options->name,
                         .record_path = options->record_path,
                         .seed = options->seed};
    tw_result result = session_open(&self->session, &desc, err);
    if (result != TW_OK) {
        free(self);
        return result;
    }

    SDL_AddEventWatch(start_text_on_enter, NULL);
    result = trails_init(&self->trails, self->session.displayed, err);
    if (result == TW_OK)
        *out = self;
    else
        play_close(self, &(report){0}, &(tw_error){""});
    return result;
}

/* The window stays a while after the end, to say why, unless the player chose to leave. */
bool play_frame(play *self) {
    for (SDL_Event event; canvas_poll(self->canvas, &event);) handle(self, &event);
    if (!self->chat.open && SDL_IsTextInputActive()) SDL_StopTextInput();
    if (!session_ended(&self->session)) update(self);

    if (session_ended(&self->session)) {
        bool left = tw_client_ending(self->session.client)->reason == TW_REASON_LEFT;
        if (!self->close_ns) self->close_ns = tw_now_ns() + FAREWELL_SECONDS * TW_SECOND;
        if (self->closing || left || tw_now_ns() >= self->close_ns) return false;
    }
    if (canvas_is_hidden(self->canvas))
        tw_sleep_until(tw_now_ns() + TW_SECOND / HIDDEN_FRAME_RATE);
    else
        draw(self);
    return true;
}

tw_result play_close(play *self, report *totals, tw_error *err) {
    SDL_DelEventWatch(start_text_on_enter, NULL);
    tw_result result = session_close(&self->session, totals, err);
    free(self);
    return result;
}

const client_session *play_session(const play *self) {
    return &self->session;
}

/* ---- A window of its own ---- */

static void show_failure(ui_canvas *canvas, const char *message) {
    for (uint64_t close_ns = tw_now_ns() + FAREWELL_SECONDS * TW_SECOND; tw_now_ns() < close_ns;) {
        for (SDL_Event event; canvas_poll(canvas, &event);)
            if (asks_to_close(&event)) return;

        canvas_begin(canvas, VOID);
        draw_notice(canvas, "Cannot join", message, "Esc closes the window");
        canvas_end(canvas);
    }
}

tw_result window_play(const client_options *options, arena_game *game, report *totals,
                      tw_error *err) {
    ui_canvas *canvas;
    tw_result result = canvas_open("Arena", &canvas, err);
    if (result != TW_OK) return tw_fail(err, result, "%s; play with --headless", err->message);

    play *self;
    result = play_open(canvas, options, game, &self, err);
    if (self) {
        while (play_frame(self)) continue;
        result = play_close(self, totals, err);
    } else {
        show_failure(canvas, err->message);
    }
    canvas_close(canvas);
    return result;
}
