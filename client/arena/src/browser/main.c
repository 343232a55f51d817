/* Arena in a page. The page (client/arena/page) has the forms and the messages, and calls in here
 * to play or to watch. A player whose connection fails comes back by its ticket. */
#include "../window/palette.h"
#include "../window/play.h"
#include "../window/scene.h"
#include "../window/watch.h"
#include "describe.h"

#include <tickwire/platform.h>

#include <emscripten.h>

/* A second apart, so they end within the time for which a server keeps a player. */
enum { RECONNECT_TRIES = 8, TEXT_SIZE = 4096 };

EMSCRIPTEN_KEEPALIVE void page_play(const char *url, const char *name, const char *password,
                                    const char *token, bool spectate);
EMSCRIPTEN_KEEPALIVE void page_watch(const char *path);
EMSCRIPTEN_KEEPALIVE void page_say(const char *text);
EMSCRIPTEN_KEEPALIVE void page_release_keys(void);
EMSCRIPTEN_KEEPALIVE void page_describe(void);

static struct {
    ui_canvas *canvas;
    arena_game game;
    client_options options;
    char url[TEXT_SIZE], name[TEXT_SIZE], password[TEXT_SIZE], token[TEXT_SIZE];

    play *play;
    viewer *viewer;
    uint32_t tries_left;   /* 0 unless it is coming back */
    uint64_t reconnect_ns; /* when the next try is due */
    tw_error loss;         /* what it is coming back from */
} self;

/* clang-format off */
EM_JS(void, tell_page_of_end, (const char* title, const char* message), {
    Module.onEnded(UTF8ToString(title), UTF8ToString(message));
})
/* clang-format on */

static void close_match(void) {
    tw_error ignored;
    if (self.play) play_close(self.play, &(report){0}, &ignored);
    self.play = NULL;
}

static void stop(void) {
    close_match();
    watch_close(self.viewer);
    self.viewer = NULL;
    self.tries_left = 0;
    SDL_ResetKeyboard();
    SDL_PumpEvents();
    SDL_FlushEvents(SDL_KEYDOWN, SDL_MOUSEWHEEL);
    SDL_ShowCursor(true);
    canvas_set_title(self.canvas, "Arena");
}

/* An empty title says that the user chose it. */
static void end(const char *title, const char *message) {
    tell_page_of_end(title, message);
    stop();
}

static void join(void) {
    tw_error err;
    if (play_open(self.canvas, &self.options, &self.game, &self.play, &err) != TW_OK)
        end("Cannot join", err.message);
}

static bool is_network_failure(tw_reason reason) {
    return reason == TW_REASON_TIMEOUT || reason == TW_REASON_LOST || reason == TW_REASON_NO_SERVER;
}

static void handle_ending(const client_session *session) {
    const tw_ending *ending = tw_client_ending(session->client);
    bool returning = !session->connected && self.tries_left > 0;
    if (session->failure.message[0]) {
        end("Disconnected", session->failure.message);
    } else if (ending->reason == TW_REASON_LEFT) {
        end("", "");
    } else if (!is_network_failure(ending->reason) || !(session->connected || returning)) {
        end(session_ending_title(session), ending->message);
    } else if (returning && --self.tries_left == 0) {
        end("Disconnected", self.loss.message);
    } else {
        if (!returning) {
            self.tries_left = RECONNECT_TRIES;
            tw_fail(&self.loss, TW_ERR_CLOSED, "%s", ending->message);
        }
        self.reconnect_ns = tw_now_ns() + (returning ? TW_SECOND : 0);
        self.options.ticket = tw_client_ticket(session->client);
        close_match();
    }
}

static void await_reconnect(void) {
    for (SDL_Event event; canvas_poll(self.canvas, &event);) {
        if (event.type != SDL_KEYDOWN || event.key.keysym.sym != SDLK_ESCAPE) continue;
        end("", "");
        return;
    }
    canvas_begin(self.canvas, VOID);
    draw_notice(self.canvas, "Reconnecting", self.loss.message, "");
    canvas_end(self.canvas);
    if (tw_now_ns() >= self.reconnect_ns) join();
}

static bool frame(void *unused) {
    (void)unused;
    if (self.play) {
        play_frame(self.play);
        if (session_ended(play_session(self.play))) handle_ending(play_session(self.play));
    } else if (self.tries_left) {
        await_reconnect();
    } else if (self.viewer && !canvas_is_hidden(self.canvas)) {
        tw_error err;
        tw_result result = watch_frame(self.viewer, self.canvas, &err);
        if (result == TW_ERR_CLOSED)
            end("", "");
        else if (result != TW_OK)
            end("Cannot play on", err.message);
    }
    return true;
}

/* NULL for an empty text. */
static const char *keep(char room[TEXT_SIZE], const char *text) {
    tw_copy_text(room, TEXT_SIZE, text);
    return *room ? room : NULL;
}

void page_play(const char *url, const char *name, const char *password, const char *token,
               bool spectate) {
    stop();
    self.options = (client_options){.address = keep(self.url, url),
                                    .name = keep(self.name, *name ? name : "Player"),
                                    .credentials = {.password = keep(self.password, password),
                                                    .token = keep(self.token, token),
                                                    .spectator = spectate}};
    join();
}

void page_watch(const char *path) {
    stop();
    self.options = (client_options){.replay_path = keep(self.url, path)};
    tw_error err;
    if (watch_open(&self.options, &self.viewer, &err) != TW_OK)
        end("Cannot open the recording", err.message);
}

void page_say(const char *text) {
    arena_say line = {0};
    tw_copy_text(line.text, sizeof line.text, text);
    if (self.play) tw_client_send(play_session(self.play)->client, ARENA_SAY, &line, NULL);
}

/* The canvas hears of no key that is released while something else has the focus. */
void page_release_keys(void) {
    SDL_ResetKeyboard();
}

void page_describe(void) {
    if (self.play) describe_session(play_session(self.play));
}

int main(void) {
    /* SDL would otherwise take the keys from the page's forms. */
    SDL_SetHint(SDL_HINT_EMSCRIPTEN_KEYBOARD_ELEMENT, "#canvas");
    tw_error err;
    tw_result result = arena_game_init(&self.game, NULL, &err);
    if (result == TW_OK) result = canvas_open("Arena", &self.canvas, &err);
    if (result == TW_OK) tw_run_frames(frame, NULL);

    tell_page_of_end("Cannot start", err.message);
    return 1;
}
