/* The replay viewer. It moves a fractional tick, by the clock and by the user's hand, and has the
 * library's playback display the world at that tick. */
#include "watch.h"

#include "../window.h"
#include "director.h"
#include "effects.h"
#include "palette.h"
#include "timeline.h"

#include <arena/map.h>

#include <tickwire/platform.h>
#include <tickwire/playback.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define TITLE "Arena replay"
#define SLOWEST 0.125f
#define FASTEST 64.0f
#define SKIP_SECONDS 5.0
#define LONGEST_FRAME_SECONDS 0.25f

struct viewer {
    const char *path;
    ui_canvas *canvas;
    tw_replay *replay;
    tw_playback *playback;
    timeline timeline;
    effects effects;
    ui_scene scene;
    director director;
    tw_player player; /* whose view to show next; the scene has whose it is */

    double tick; /* to show next */
    float speed;
    bool paused, scrubbing, closed;
    uint64_t frame_ns; /* when the last frame began, or 0 */
};

static void print_warning(void *user, tw_log_level level, const char *message) {
    (void)user;
    (void)level;
    fprintf(stderr, "arena-client: %s\n", message);
}

static void close_view(viewer *self) {
    tw_playback_destroy(self->playback);
    tw_replay_close(self->replay);
    self->playback = NULL;
    self->replay = NULL;
}

/* A replay has one view for its life, so another view is another replay. */
static tw_result open_view(viewer *self, tw_error *err) {
    close_view(self);
    const tw_replay_desc desc = {.path = self->path,
                                 .schema = &arena_schema,
                                 .player = self->player,
                                 .logger.write = print_warning};
    self->scene.player = self->player;
    self->effects = (effects){0};

    tw_result result = tw_replay_open(&desc, &self->replay, err);
    if (result == TW_OK) result = timeline_init(&self->timeline, self->replay, err);
    return result == TW_OK ? tw_playback_create(self->replay, NULL, &self->playback, err) : result;
}

static const tw_recorded_player *find_player(const viewer *self, tw_player id) {
    const tw_replay_tick *now = tw_playback_current(self->playback);
    for (uint32_t i = 0; now && i < now->player_count; i++)
        if (now->players[i].id == id) return &now->players[i];
    return NULL;
}

/* Brings the scene to the viewer's tick, and pauses at the end. */
static tw_result catch_up(viewer *self, tw_error *err) {
    const tw_replay_info *info = self->timeline.info;
    ui_scene *scene = &self->scene;
    self->tick = fmin(fmax(self->tick, (double)info->first_tick), (double)info->last_tick);
    if (self->tick < scene->own_tick) self->effects = (effects){0};

    tw_result result = tw_playback_show(self->playback, self->tick, err);
    if (result == TW_ERR_CLOSED)
        self->paused = true;
    else if (result != TW_OK)
        return result;

    /* Any tick may belong to another round, on another map. */
    const tw_replay_tick *now = tw_playback_current(self->playback);
    if (!now) return tw_fail(err, TW_ERR_FORMAT, "the recording holds no ticks");
    tw_world *world = tw_playback_displayed(self->playback);
    result = arena_level_load(world, now->level, now->level_size, err);

    scene->world = world;
    scene->map = arena_map_get(world);
    scene->tick_rate = info->tick_rate;
    const tw_recorded_player *player = find_player(self, scene->player);
    scene->own_tick = self->tick;
    scene->tick = self->tick - (player ? (double)now->tick - player->shown_tick : 0);
    if (scene->player) {
        const tw_query_desc own = {
            .all = {ARENA_TRANSFORM}, .none = {ARENA_ROCKET}, .owner = scene->player};
        tw_query q = tw_query_begin(world, &own);
        director_follow(&self->director, scene, tw_query_next(&q) ? q.entity : 0);
    }
    scene->clock = self->tick / info->tick_rate;
    effects_gather(&self->effects, scene);
    return result;
}

/* ---- Input ---- */

static void pause_at(viewer *self, double tick) {
    self->paused = true;
    self->tick = tick;
}

static void toggle_view(viewer *self) {
    tw_player owner = tw_entity_owner(self->scene.world, self->scene.focus);
    self->player = !self->player && find_player(self, owner) ? owner : 0;
}

static void press_key(viewer *self, SDL_Keycode key) {
    const tw_replay_info *info = self->timeline.info;
    switch (key) {
    case SDLK_SPACE: self->paused = !self->paused; break;
    case SDLK_PERIOD: pause_at(self, floor(self->tick) + 1); break;
    case SDLK_COMMA: pause_at(self, ceil(self->tick) - 1); break;
    case SDLK_RIGHT: self->tick += SKIP_SECONDS * info->tick_rate; break;
    case SDLK_LEFT: self->tick -= SKIP_SECONDS * info->tick_rate; break;
    case SDLK_HOME: self->tick = (double)info->first_tick; break;
    case SDLK_END: self->tick = (double)info->last_tick; break;
    case SDLK_UP: self->speed = fminf(self->speed * 2, FASTEST); break;
    case SDLK_DOWN: self->speed = fmaxf(self->speed / 2, SLOWEST); break;
    case SDLK_v: toggle_view(self); break;
    case SDLK_f: self->player = 0; break;
    case SDLK_ESCAPE: self->closed = true; break;
    default: break;
    }
}

static void scrub(viewer *self, Sint32 x) {
    self->tick = (double)timeline_tick_at(&self->timeline, self->canvas, (float)x);
}

static void handle(viewer *self, const SDL_Event *event) {
    if (event->type == SDL_QUIT) self->closed = true;
    if (event->type == SDL_KEYDOWN) press_key(self, event->key.keysym.sym);
    if (event->type == SDL_MOUSEBUTTONUP) self->scrubbing = false;
    if (event->type == SDL_MOUSEBUTTONDOWN)
        self->scrubbing = (float)event->button.y > canvas_size(self->canvas).y - TIMELINE_HEIGHT;

    if (self->scrubbing && event->type == SDL_MOUSEBUTTONDOWN)
        scrub(self, event->button.x);
    else if (self->scrubbing && event->type == SDL_MOUSEMOTION)
        scrub(self, event->motion.x);
    else
        director_handle(&self->director, &self->scene, self->canvas, event);
}

/* ---- Frames ---- */

static void draw(viewer *self, float seconds) {
    const ui_scene *scene = &self->scene;

    canvas_begin(self->canvas, VOID);
    director_update(&self->director, &self->scene, self->canvas, seconds, !scene->player);
    float bottom = canvas_size(self->canvas).y - TIMELINE_HEIGHT;
    draw_field(self->canvas, scene);
    effects_draw(&self->effects, self->canvas, scene, bottom - CHAT_RAISE, false);
    draw_status(self->canvas, scene, bottom);
    draw_scores(self->canvas, scene, SDL_GetKeyboardState(NULL)[SDL_SCANCODE_TAB]);
    if (scene->player && scene->focus)
        director_draw_view(&self->director, self->canvas,
                           (float)(scene->own_tick - scene->tick) * 1000 / (float)scene->tick_rate);

    char state[32];
    snprintf(state, sizeof state, "%gx%s", self->speed, self->paused ? ", paused" : "");
    timeline_draw(&self->timeline, self->canvas, (tw_tick)self->tick, state,
                  "Space pause    , . step    Left Right skip    Up Down speed    " DIRECTOR_HELP);
    canvas_end(self->canvas);
}

static void set_title(viewer *self) {
    char title[128], view[48] = "", paused[48] = "";
    if (self->scene.player) snprintf(view, sizeof view, " as player %" PRIu64, self->scene.player);
    if (self->paused)
        snprintf(paused, sizeof paused, ", paused at tick %" PRIu64, (tw_tick)self->tick);
    snprintf(title, sizeof title, TITLE "%s%s", view, paused);
    canvas_set_title(self->canvas, title);
}

tw_result watch_frame(viewer *self, ui_canvas *canvas, tw_error *err) {
    uint64_t now_ns = tw_now_ns(), elapsed_ns = self->frame_ns ? now_ns - self->frame_ns : 0;
    float seconds = fminf((float)elapsed_ns / TW_SECOND, LONGEST_FRAME_SECONDS);
    self->frame_ns = now_ns;
    self->canvas = canvas;

    if (!self->paused && !self->scrubbing)
        self->tick += (double)(seconds * self->speed) * self->scene.tick_rate;
    for (SDL_Event event; canvas_poll(canvas, &event);) handle(self, &event);
    if (self->closed) return TW_ERR_CLOSED;

    tw_result result = self->player == self->scene.player ? TW_OK : open_view(self, err);
    if (result == TW_OK) result = catch_up(self, err);
    if (result != TW_OK) return result;
    set_title(self);
    draw(self, seconds);
    return TW_OK;
}

/* A player's view starts where it has a fighter to follow. */
static tw_result choose_player(viewer *self, tw_replay *replay, const char *who, tw_error *err) {
    tw_replay_contents contents;
    tw_result result = tw_replay_find_player(replay, who, &self->player, err);
    if (result == TW_OK) result = tw_replay_get_contents(replay, &contents, err);
    for (uint32_t i = 0; result == TW_OK && i < contents.player_count; i++)
        if (contents.players[i].id == self->player)
            self->tick = (double)contents.players[i].first_tick;
    return result == TW_ERR_NOT_FOUND ? tw_fail(err, TW_ERR_ARGUMENT, "--as: %s", err->message)
                                      : result;
}

/* Asked first, in the recording's own schema, since another game's would load as a list of losses.
 */
static tw_result inspect(viewer *self, const char *who, tw_error *err) {
    tw_replay *replay;
    tw_result result = tw_replay_open(&(tw_replay_desc){.path = self->path}, &replay, err);
    if (result != TW_OK) return result;

    const tw_schema *schema = tw_replay_get_info(replay)->schema;
    if (!tw_schema_find(schema, "Transform") || !tw_schema_find(schema, "Scoreboard"))
        result =
            tw_fail(err, TW_ERR_FORMAT,
                    "%s is not a recording of arena; tickwire-replay reads any game's", self->path);
    if (result == TW_OK && who) result = choose_player(self, replay, who, err);
    tw_replay_close(replay);
    return result;
}

tw_result watch_open(const client_options *options, viewer **out, tw_error *err) {
    *out = NULL;
    viewer *self = calloc(1, sizeof *self);
    if (!self) return tw_fail(err, TW_ERR_MEMORY, "out of memory");
    self->path = options->replay_path;
    self->speed = 1;

    tw_result result = inspect(self, options->replay_as, err);
    if (result == TW_OK) result = open_view(self, err);
    if (result == TW_OK) result = catch_up(self, err);
    if (result == TW_OK)
        *out = self;
    else
        watch_close(self);
    return result;
}

void watch_close(viewer *self) {
    if (self) close_view(self);
    free(self);
}

tw_result window_watch(const client_options *options, tw_error *err) {
    viewer *self;
    tw_result result = watch_open(options, &self, err);
    if (!self) return result;

    ui_canvas *canvas;
    result = canvas_open(TITLE, &canvas, err);
    while (result == TW_OK) result = watch_frame(self, canvas, err);
    if (canvas) canvas_close(canvas);
    watch_close(self);
    return result == TW_ERR_CLOSED ? TW_OK : result;
}
