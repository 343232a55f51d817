/* The camera of somebody who watches, live or in a replay: it follows a fighter, or is free. */
#ifndef ARENA_WINDOW_DIRECTOR_H
#define ARENA_WINDOW_DIRECTOR_H

#include "scene.h"

#define DIRECTOR_HELP "F or click follow    V player's view    WASD or drag look    Wheel zoom"

/* Starts zeroed. */
typedef struct director {
    bool started;
    float zoom;
    /* The followed fighter's, to find it again in the next round; empty for a free camera. */
    char name[sizeof((arena_profile){0}.name)];
} director;

/* The scene's `focus` and `camera` are the director's, and must be kept from frame to frame. */
void director_follow(director *self, ui_scene *scene, tw_entity body);
void director_handle(director *self, ui_scene *scene, const ui_canvas *canvas,
                     const SDL_Event *event);
/* Call it each frame, once the scene has its world and map. `keys` says whether WASD are its own.
 */
void director_update(director *self, ui_scene *scene, const ui_canvas *canvas, float seconds,
                     bool keys);

/* Says at the top of the window whose view this is. */
void director_draw_view(const director *self, ui_canvas *canvas, float lag_ms);

#endif
