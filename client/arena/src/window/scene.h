/* What one frame shows. Live play and the replay viewer each fill one in, and draw it with the same
 * functions. */
#ifndef ARENA_WINDOW_SCENE_H
#define ARENA_WINDOW_SCENE_H

#include "canvas.h"

#include <arena/game.h>

typedef struct ui_scene {
    const tw_world *world;
    const arena_map *map;
    tw_player player; /* whose screen it is, or 0 */
    bool predicts;    /* its own shots are shown as they are predicted */
    tw_entity focus;  /* the fighter that the camera follows, or 0 */
    camera camera;

    uint32_t tick_rate;
    double tick;     /* at which the world is shown, */
    double own_tick; /* and the player's own entities, which run ahead */
    double clock;    /* seconds, for effects */
} ui_scene;

/* Negative once `tick` is past. */
static inline float scene_seconds_until(const ui_scene *self, tw_tick tick) {
    return (float)(((double)tick - self->tick) / self->tick_rate);
}

/* field.c: what is in the world. */

/* The zoom at which a window of any size shows as much of the map. */
float field_zoom(const ui_canvas *canvas);
void draw_field(ui_canvas *canvas, const ui_scene *scene);
/* Outlines the fighters and rockets of another world, such as the mirror, over the field. */
void draw_ghosts(ui_canvas *canvas, const ui_scene *scene, const tw_world *world);

/* hud.c: what is laid over it. */

/* The top of a panel that would stand beside the scores: in a narrow window it goes under them. */
static inline float top_beside_scores(const ui_canvas *canvas) {
    return canvas_is_narrow(canvas) ? 150 : 16;
}

/* Health, ammunition or the wait for a respawn, just above `bottom`. */
void draw_status(ui_canvas *canvas, const ui_scene *scene, float bottom);
/* The round and its leaders in a corner, or the whole scoreboard in the middle. */
void draw_scores(ui_canvas *canvas, const ui_scene *scene, bool whole);
/* As many of the entries, which stand four spaces apart, as fit in `room`. */
void draw_help(ui_canvas *canvas, tw_vec2 at, float align, float room, const char *help);
/* A panel in the middle. `detail` is wrapped; it and `hint` may be empty. */
void draw_notice(ui_canvas *canvas, const char *title, const char *detail, const char *hint);

#endif
