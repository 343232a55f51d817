/* What events leave on the screen for a while: tracers, hit markers, the kill feed and chat.
 *
 * Each kind is a ring in which the newest takes the place of the oldest. Zeroed, there are none. */
#ifndef ARENA_WINDOW_EFFECTS_H
#define ARENA_WINDOW_EFFECTS_H

#include "scene.h"

/* Leaves room under the chat for the status panel. */
#define CHAT_RAISE 120.0f

enum { MOST_TRACERS = 256, MOST_MARKERS = 16, MOST_KILLS = 6, MOST_CHAT_LINES = 6 };

/* Each `until` is on the scene's clock. */
typedef struct effects {
    struct tracer {
        tw_vec2 from, to;
        double until;
    } tracers[MOST_TRACERS];
    struct marker {
        tw_entity victim;
        double until;
    } markers[MOST_MARKERS];
    struct kill_line {
        arena_kill kill;
        double until;
    } kills[MOST_KILLS];
    struct chat_line {
        arena_chat chat;
        double until;
    } chat[MOST_CHAT_LINES];
    uint32_t tracer_count, marker_count, kill_count, chat_count; /* of all there have been */

    double hurt_until;
    tw_entity watched; /* the fighter whose health was `watched_hp` a frame ago */
    int32_t watched_hp;
} effects;

/* Takes this frame's events from the scene's world: the server's, and the player's predicted ones.
 */
void effects_gather(effects *self, const ui_scene *scene);
/* Chat ends just above `bottom`. While the player types, old lines show again. */
void effects_draw(effects *self, ui_canvas *canvas, const ui_scene *scene, float bottom,
                  bool typing);

#endif
