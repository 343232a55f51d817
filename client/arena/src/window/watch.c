/* The replay viewer. It moves a fractional tick, by the clock and by the user's hand, and has the
 * library's playback display the world at that tick. */
#include "../window.h"
#include "effects.h"
#include "palette.h"
#include "timeline.h"

#include <arena/map.h>

#include <tickwire/platform.h>
#include <tickwire/playback.h>

#include <inttypes.h>
#include <stdio.h>

#define TITLE "Arena replay"
#define SLOWEST 0.125f
#define FASTEST 64.0f
#define PAN_SPEED 900.0f /* points a second */
#define SKIP_SECONDS 5.0
#define PICK_RADIUS 48.0f
#define LONGEST_FRAME_SECONDS 0.25f

typedef struct viewer {
    ui_canvas *canvas;
    tw_replay *replay;
    tw_playback *playback;
    timeline timeline;
    effects effects;
    ui_scene scene;

    double tick; /* to show next */
    float speed, zoom;
    bool paused, scrubbing, closed;
} viewer;

/* Brings the scene to the viewer's tick, and pauses at the end. */
static tw_result catch_up(viewer *self, tw_error *err) {
    const tw_replay_info *info = self->timeline.info;
    ui_scene *scene = &self->scene;
    self->tick = fmin(fmax(self->tick, (double)info->first_tick), (double)info->last_tick);
    if (self->tick < scene->tick) self->effects = (effects){0};

    tw_result result = tw_playback_show(self->playback, self->tick, err);
    if (result == TW_ERR_CLOSED)
        self->paused = true;
    else if (result != TW_OK)
        return result;

    /* Any tick may belong to another round, on another map. */
    const tw_replay_tick *now = tw_replay_current(self->replay);
    if (!now) return tw_fail(err, TW_ERR_FORMAT, "the recording holds no ticks");
    tw_world *world = tw_playback_displayed(self->playback);
    result = arena_level_load(world, now->level, now->level_size, err);

    scene->world = world;
    scene->map = arena_map_get(world);
    scene->tick_rate = info->tick_rate;
    scene->tick = self->tick;
    scene->clock = self->tick / info->tick_rate;
    effects_gather(&self->effects, scene);
    return result;
}

/* ---- The camera ---- */

/* Goes round the fighters. With none followed, it starts at a player if there is one. */
static tw_entity next_fighter(const ui_scene *scene) {
    tw_entity first = 0;
    bool passed = false;

    tw_query q = tw_query_begin(scene->world, &(tw_query_desc){.all = {ARENA_PROFILE}});
    while (tw_query_next(&q)) {
        const arena_profile *profile = arena_profile_of(&q);
        if (passed || (!scene->focus && !profile->npc)) return profile->body;
        passed = profile->body == scene->focus;
        if (!first) first = profile->body;
    }
    return first;
}

static tw_entity fighter_near(const ui_scene *scene, tw_vec2 at) {
    tw_spatial_hit nearest = {.measure = PICK_RADIUS};
    tw_query q =
        tw_query_begin(scene->world, &(tw_query_desc){.all = {ARENA_TRANSFORM, ARENA_HEALTH}});
    while (tw_query_next(&q)) {
        float distance = tw_vec2_length(tw_vec2_sub(arena_transform_of(&q)->at, at));
        if (distance < nearest.measure) nearest = (tw_spatial_hit){q.entity, distance};
    }
    return nearest.entity;
}

/* Moves the camera by some points, and so frees it. */
static void pan(viewer *self, tw_vec2 points) {
    if (points.x == 0 && points.y == 0) return;

    camera *view = &self->scene.camera;
    view->centre = arena_advance(view->centre, points, 1 / view->zoom);
    view->centre = arena_map_clamp(self->scene.map, view->centre, 0);
    self->scene.focus = 0;
}

static void place_camera(viewer *self, float seconds) {
    ui_scene *scene = &self->scene;
    scene->camera.zoom = field_zoom(self->canvas) * self->zoom;

    const Uint8 *keys = SDL_GetKeyboardState(NULL);
    tw_vec2 keyed = {(float)(keys[SDL_SCANCODE_D] - keys[SDL_SCANCODE_A]),
                     (float)(keys[SDL_SCANCODE_S] - keys[SDL_SCANCODE_W])};
    pan(self, tw_vec2_scale(keyed, PAN_SPEED * seconds));

    const arena_transform *body = arena_transform_get(scene->world, scene->focus);
    if (body) scene->camera.centre = body->at;
}

/* ---- Input ---- */

static void pause_at(viewer *self, double tick) {
    self->paused = true;
    self->tick = tick;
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
    case SDLK_f: self->scene.focus = next_fighter(&self->scene); break;
    case SDLK_ESCAPE: self->closed = true; break;
    default: break;
    }
}

static void scrub(viewer *self, Sint32 x) {
    self->tick = (double)timeline_tick_at(&self->timeline, self->canvas, (float)x);
}

static void click(viewer *self, const SDL_MouseButtonEvent *button) {
    tw_vec2 point = {(float)button->x, (float)button->y};
    self->scrubbing = point.y > canvas_size(self->canvas).y - TIMELINE_HEIGHT;
    if (self->scrubbing)
        scrub(self, button->x);
    else
        self->scene.focus =
            fighter_near(&self->scene, canvas_to_world(self->canvas, &self->scene.camera, point));
}

static void drag(viewer *self, const SDL_MouseMotionEvent *motion) {
    if (self->scrubbing)
        scrub(self, motion->x);
    else if (motion->state && !self->scene.focus)
        pan(self, (tw_vec2){(float)-motion->xrel, (float)-motion->yrel});
}

static void handle(viewer *self, const SDL_Event *event) {
    switch (event->type) {
    case SDL_QUIT: self->closed = true; break;
    case SDL_KEYDOWN: press_key(self, event->key.keysym.sym); break;
    case SDL_MOUSEBUTTONDOWN: click(self, &event->button); break;
    case SDL_MOUSEBUTTONUP: self->scrubbing = false; break;
    case SDL_MOUSEMOTION: drag(self, &event->motion); break;
    case SDL_MOUSEWHEEL:
        self->zoom = tw_clamp(self->zoom * powf(1.15f, (float)event->wheel.y), 0.2f, 3);
        break;
    default: break;
    }
}

/* ---- Frames ---- */

static void draw(viewer *self, float seconds) {
    const ui_scene *scene = &self->scene;

    canvas_begin(self->canvas, VOID);
    place_camera(self, seconds);
    float bottom = canvas_size(self->canvas).y - TIMELINE_HEIGHT;
    draw_field(self->canvas, scene);
    effects_draw(&self->effects, self->canvas, scene, bottom - CHAT_RAISE, false);
    draw_status(self->canvas, scene, bottom);
    draw_scores(self->canvas, scene, SDL_GetKeyboardState(NULL)[SDL_SCANCODE_TAB]);

    char state[32];
    snprintf(state, sizeof state, "%gx%s", self->speed, self->paused ? ", paused" : "");
    timeline_draw(&self->timeline, self->canvas, (tw_tick)self->tick, state,
                  "Space pause    , . step    Left Right skip    Up Down speed    "
                  "F or click follow    WASD or drag look    Wheel zoom");
    canvas_end(self->canvas);
}

static void set_title(viewer *self) {
    char paused[64];
    snprintf(paused, sizeof paused, TITLE ", paused at tick %" PRIu64, (tw_tick)self->tick);
    canvas_set_title(self->canvas, self->paused ? paused : TITLE);
}

static tw_result show(viewer *self, tw_error *err) {
    float middle = arena_map_size(self->scene.map) / 2;
    self->scene.camera = (camera){{middle, middle}, 1};
    self->scene.focus = next_fighter(&self->scene);

    for (uint64_t last_ns = tw_now_ns(); !self->closed;) {
        uint64_t now_ns = tw_now_ns();
        float seconds = fminf((float)(now_ns - last_ns) / TW_SECOND, LONGEST_FRAME_SECONDS);
        last_ns = now_ns;

        if (!self->paused && !self->scrubbing)
            self->tick += (double)(seconds * self->speed) * self->scene.tick_rate;
        for (SDL_Event event; canvas_poll(self->canvas, &event);) handle(self, &event);

        tw_result result = catch_up(self, err);
        if (result != TW_OK) return result;
        set_title(self);
        draw(self, seconds);
    }
    return TW_OK;
}

static void print_warning(void *user, tw_log_level level, const char *message) {
    (void)user;
    (void)level;
    fprintf(stderr, "arena-client: %s\n", message);
}

/* Asked first, in the recording's own schema, since another game's would load as a list of losses.
 */
static tw_result check_game(const char *path, tw_error *err) {
    tw_replay *replay;
    tw_result result = tw_replay_open(&(tw_replay_desc){.path = path}, &replay, err);
    if (result != TW_OK) return result;

    const tw_schema *schema = tw_replay_get_info(replay)->schema;
    if (!tw_schema_find(schema, "Transform") || !tw_schema_find(schema, "Scoreboard"))
        result = tw_fail(err, TW_ERR_FORMAT,
                         "%s is not a recording of arena; tickwire-replay reads any game's", path);
    tw_replay_close(replay);
    return result;
}

tw_result window_watch(const client_options *options, tw_error *err) {
    viewer self = {.speed = 1, .zoom = 1};
    tw_replay_desc desc = {
        .path = options->replay_path, .schema = &arena_schema, .logger.write = print_warning};

    tw_result result = check_game(options->replay_path, err);
    if (result == TW_OK) result = tw_replay_open(&desc, &self.replay, err);
    if (result == TW_OK) result = timeline_init(&self.timeline, self.replay, err);
    if (result == TW_OK) result = tw_playback_create(self.replay, NULL, &self.playback, err);
    if (result == TW_OK) result = catch_up(&self, err);
    if (result == TW_OK) result = canvas_open(TITLE, &self.canvas, err);
    if (result == TW_OK) {
        result = show(&self, err);
        canvas_close(self.canvas);
    }
    tw_playback_destroy(self.playback);
    tw_replay_close(self.replay);
    return result;
}
