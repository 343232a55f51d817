/* The line that the player is typing. Zeroed, it is closed. */
#ifndef ARENA_WINDOW_CHAT_BOX_H
#define ARENA_WINDOW_CHAT_BOX_H

#include "canvas.h"

#include "arena.h"

#include <tickwire/client.h>

typedef struct chat_box {
    bool open;
    arena_say line;
} chat_box;

/* Enter opens it, and then sends the line; Escape drops the line. True when it took the event. */
bool chat_box_handle(chat_box *self, const SDL_Event *event, tw_client *client);
void chat_box_draw(const chat_box *self, ui_canvas *canvas, float top);

#endif
