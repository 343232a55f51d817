#include "director.h"

#include "palette.h"

#include <arena/map.h>

#include <string.h>

#define PAN_SPEED 900.0f /* points a second */
#define PICK_RADIUS 48.0f

static const arena_profile *profile_of(const ui_scene *scene, tw_entity body) {
    return arena_profile_get(scene->world, tw_entity_first_child(scene->world, body));
}

void director_follow(director *self, ui_scene *scene, tw_entity body) {
    const arena_profile *profile = profile_of(scene, body);
    scene->focus = profile ? body : 0;
    tw_copy_text(self->name, sizeof self->name, profile ? profile->name : "");
}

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

static tw_entity fighter_named(const ui_scene *scene, const char *name) {
    tw_query q = tw_query_begin(scene->world, &(tw_query_desc){.all = {ARENA_PROFILE}});
    while (tw_query_next(&q))
        if (strcmp(arena_profile_of(&q)->name, name) == 0) return arena_profile_of(&q)->body;
    return 0;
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
static void pan(director *self, ui_scene *scene, tw_vec2 points) {
    if (points.x == 0 && points.y == 0) return;

    camera *view = &scene->camera;
    view->centre = arena_advance(view->centre, points, 1 / view->zoom);
    view->centre = arena_map_clamp(scene->map, view->centre, 0);
    director_follow(self, scene, 0);
}

void director_handle(director *self, ui_scene *scene, const ui_canvas *canvas,
                     const SDL_Event *event) {
    if (!self->started || !scene->map) return;

    if (event->type == SDL_KEYDOWN && event->key.keysym.sym == SDLK_f) {
        director_follow(self, scene, next_fighter(scene));
    } else if (event->type == SDL_MOUSEBUTTONDOWN) {
        tw_vec2 point = {(float)event->button.x, (float)event->button.y};
        director_follow(self, scene,
                        fighter_near(scene, canvas_to_world(canvas, &scene->camera, point)));
    } else if (event->type == SDL_MOUSEMOTION && event->motion.state && !scene->focus) {
        pan(self, scene, (tw_vec2){(float)-event->motion.xrel, (float)-event->motion.yrel});
    } else if (event->type == SDL_MOUSEWHEEL) {
        self->zoom = tw_clamp(self->zoom * powf(1.15f, (float)event->wheel.y), 0.2f, 3);
    }
}

void director_update(director *self, ui_scene *scene, const ui_canvas *canvas, float seconds,
                     bool keys) {
    if (!self->started) {
        float middle = arena_map_size(scene->map) / 2;
        scene->camera.centre = (tw_vec2){middle, middle};
        self->zoom = 1;
        self->started = tw_entity_count(scene->world) > 1; /* the map is there before the rest */
        if (!self->name[0]) director_follow(self, scene, next_fighter(scene));
    }
    scene->camera.zoom = field_zoom(canvas) * self->zoom;

    const Uint8 *down = SDL_GetKeyboardState(NULL);
    tw_vec2 keyed = {(float)(down[SDL_SCANCODE_D] - down[SDL_SCANCODE_A]),
                     (float)(down[SDL_SCANCODE_S] - down[SDL_SCANCODE_W])};
    if (keys) pan(self, scene, tw_vec2_scale(keyed, PAN_SPEED * seconds));

    const arena_profile *profile = profile_of(scene, scene->focus);
    if (self->name[0] && (!profile || strcmp(profile->name, self->name) != 0))
        scene->focus = fighter_named(scene, self->name);
    const arena_transform *body = arena_transform_get(scene->world, scene->focus);
    if (body) scene->camera.centre = body->at;
}

void director_draw_view(const director *self, ui_canvas *canvas, float lag_ms) {
    float width = fmaxf(text_width(canvas, FONT_NORMAL, self->name) + 120, 220);
    float middle = canvas_is_narrow(canvas) ? 16 + width / 2 : canvas_size(canvas).x / 2;
    float top = top_beside_scores(canvas);
    draw_box(canvas, (box){middle - width / 2, top, width, 52}, PANEL);
    draw_text(canvas, (tw_vec2){middle, top + 17}, (text_style){FONT_NORMAL, SELF, 0.5f},
              "As %s saw it", self->name);
    draw_text(canvas, (tw_vec2){middle, top + 38}, (text_style){FONT_SMALL, QUIET, 0.5f},
              "the others are %.0f ms behind", lag_ms);
}
