/* The replay viewer. A replay has no clock of its own: the viewer owes it time, and steps it when a
 * whole tick is due. */
#include "../window.h"
#include "effects.h"
#include "palette.h"
#include "timeline.h"

#include <arena/map.h>

#include <tickwire/platform.h>

#include <inttypes.h>
#include <stdio.h>

#define TITLE "Arena replay"
#define SLOWEST 0.125f
#define FASTEST 64.0f
#define PAN_SPEED 900.0f /* points a second */
#define PICK_RADIUS 48.0f
#define LONGEST_FRAME_SECONDS 0.25f

enum { SKIP_SECONDS = 5 };

typedef struct viewer {
    ui_canvas *canvas;
    tw_replay *replay;
    timeline timeline;
    effects effects;
    ui_scene scene;

    /* The shown time, in ticks after the mirror's: from -1, the tick before, up to 0. */
    double phase;
    float speed, zoom;
    bool paused, scrubbing, closed;

    tw_result result; /* of the first thing that went wrong */
    tw_error *err;
} viewer;

static tw_tick current_tick(const viewer *self) {
    return tw_replay_current(self->replay)->tick;
}

/* Follows the mirror, after a step or a seek that gave `result`. */
static void arrive(viewer *self, tw_result result) {
    if (result == TW_ERR_CLOSED) {
        self->paused = true;
        self->phase = 0;
        return;
    }

    const tw_replay_tick *now = tw_replay_current(self->replay);
    tw_world *mirror = tw_replay_mirror(self->replay);
    if (result == TW_OK && (now->jumped || !arena_map_get(mirror))) {
        self->effects = (effects){0};
        result = arena_level_load(mirror, now->level, now->level_size, self->err);
    }
    self->result = result;
    if (result != TW_OK) return;

    self->scene.map = arena_map_get(mirror);
    self->scene.clock = (double)now->tick / self->scene.tick_rate;
    for (uint32_t i = 0; i < now->event_count; i++)
        effects_add(&self->effects, &self->scene, &now->events[i]);
}

static void step(viewer *self) {
    arrive(self, tw_replay_step(self->replay, self->err));
}

static void seek(viewer *self, tw_tick tick) {
    self->phase = 0;
    arrive(self, tw_replay_seek(self->replay, tick, self->err));
}

static void seek_back(viewer *self, tw_tick ticks) {
    seek(self, current_tick(self) > ticks ? current_tick(self) - ticks : 0);
}

static void advance(viewer *self, float seconds) {
    if (self->paused || self->scrubbing) return;

    self->phase += (double)(seconds * self->speed) * self->scene.tick_rate;
    while (self->phase > 0 && self->result == TW_OK) {
        tw_tick before = current_tick(self);
        step(self);
        self->phase = fmax(self->phase - (double)(current_tick(self) - before), -1);
    }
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
    tw_hit nearest = {.measure = PICK_RADIUS};
    tw_query q =
        tw_query_begin(scene->world, &(tw_query_desc){.all = {ARENA_TRANSFORM, ARENA_HEALTH}});
    while (tw_query_next(&q)) {
        float distance = tw_vec2_length(tw_vec2_sub(arena_transform_of(&q)->at, at));
        if (distance < nearest.measure) nearest = (tw_hit){q.entity, distance};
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
    if (body) scene->camera.centre = scene_position(scene, body);
}

/* ---- Input ---- */

static void press_key(viewer *self, SDL_Keycode key) {
    const tw_replay_info *info = self->timeline.info;
    tw_tick skip = (tw_tick)SKIP_SECONDS * info->tick_rate;
    if (key == SDLK_PERIOD || key == SDLK_COMMA) {
        self->paused = true;
        self->phase = 0;
    }

    switch (key) {
    case SDLK_SPACE: self->paused = !self->paused; break;
    case SDLK_PERIOD: step(self); break;
    case SDLK_COMMA: seek_back(self, 1); break;
    case SDLK_RIGHT: seek(self, current_tick(self) + skip); break;
    case SDLK_LEFT: seek_back(self, skip); break;
    case SDLK_HOME: seek(self, info->first_tick); break;
    case SDLK_END: seek(self, info->last_tick); break;
    case SDLK_UP: self->speed = fminf(self->speed * 2, FASTEST); break;
    case SDLK_DOWN: self->speed = fmaxf(self->speed / 2, SLOWEST); break;
    case SDLK_f: self->scene.focus = next_fighter(&self->scene); break;
    case SDLK_ESCAPE: self->closed = true; break;
    default: break;
    }
}

static void scrub(viewer *self, Sint32 x) {
    seek(self, timeline_tick_at(&self->timeline, self->canvas, (float)x));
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
    ui_scene *scene = &self->scene;
    scene->tick = scene->own_tick = (double)current_tick(self) + self->phase;
    scene->rewind = (float)(-self->phase / scene->tick_rate);
    scene->clock = scene->tick / scene->tick_rate;

    canvas_begin(self->canvas, VOID);
    place_camera(self, seconds);
    float bottom = canvas_size(self->canvas).y - TIMELINE_HEIGHT;
    draw_field(self->canvas, scene);
    effects_draw(&self->effects, self->canvas, scene, bottom - CHAT_RAISE, false);
    draw_status(self->canvas, scene, bottom);
    draw_scores(self->canvas, scene, SDL_GetKeyboardState(NULL)[SDL_SCANCODE_TAB]);

    char state[32];
    snprintf(state, sizeof state, "%gx%s", self->speed, self->paused ? ", paused" : "");
    timeline_draw(&self->timeline, self->canvas, current_tick(self), state,
                  "Space pause    , . step    Left Right skip    Up Down speed    "
                  "F or click follow    WASD or drag look    Wheel zoom");
    canvas_end(self->canvas);
}

static void set_title(viewer *self) {
    char paused[64];
    snprintf(paused, sizeof paused, TITLE ", paused at tick %" PRIu64, current_tick(self));
    canvas_set_title(self->canvas, self->paused ? paused : TITLE);
}

static void show(viewer *self) {
    float middle = arena_map_size(self->scene.map) / 2;
    self->scene.camera = (camera){{middle, middle}, 1};
    self->scene.focus = next_fighter(&self->scene);

    for (uint64_t last_ns = tw_now_ns(); !self->closed && self->result == TW_OK;) {
        uint64_t now_ns = tw_now_ns();
        float seconds = fminf((float)(now_ns - last_ns) / TW_SECOND, LONGEST_FRAME_SECONDS);
        last_ns = now_ns;

        advance(self, seconds);
        for (SDL_Event event; self->result == TW_OK && canvas_poll(self->canvas, &event);)
            handle(self, &event);
        if (self->result != TW_OK) return;

        set_title(self);
        draw(self, seconds);
    }
}

static void print_warning(void *user, tw_log_level level, const char *message) {
    (void)user;
    (void)level;
    fprintf(stderr, "arena-client: %s\n", message);
}

static tw_result load(viewer *self, const char *path) {
    tw_replay_desc desc = {.path = path, .schema = &arena_schema, .logger.write = print_warning};
    tw_result result = tw_replay_open(&desc, &self->replay, self->err);
    if (result == TW_OK) result = timeline_init(&self->timeline, self->replay, self->err);
    if (result != TW_OK) return result;

    self->scene.world = tw_replay_mirror(self->replay);
    self->scene.tick_rate = self->timeline.info->tick_rate;
    step(self);
    if (self->paused) return tw_fail(self->err, TW_ERR_FORMAT, "%s holds no ticks", path);
    return self->result;
}

tw_result window_watch(const client_options *options, tw_error *err) {
    viewer self = {.speed = 1, .zoom = 1, .err = err};

    self.result = load(&self, options->replay_path);
    if (self.result == TW_OK) self.result = canvas_open(TITLE, &self.canvas, err);
    if (self.result == TW_OK) {
        show(&self);
        canvas_close(self.canvas);
    }
    tw_replay_close(self.replay);
    return self.result;
}
