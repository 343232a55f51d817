/* Live play, a frame at a time, for whoever runs the loop. */
#ifndef ARENA_WINDOW_PLAY_H
#define ARENA_WINDOW_PLAY_H

#include "../session.h"
#include "canvas.h"

typedef struct play play;

/* Starts to connect. It borrows the first three. */
tw_result play_open(ui_canvas *canvas, const client_options *options, arena_game *game, play **out,
                    tw_error *err);
/* False when it is time to close. */
bool play_frame(play *self);
/* As session_close. */
tw_result play_close(play *self, report *totals, tw_error *err);

const client_session *play_session(const play *self);

#endif
