/* The replay viewer, a frame at a time, for whoever runs the loop. */
#ifndef ARENA_WINDOW_WATCH_H
#define ARENA_WINDOW_WATCH_H

#include "../options.h"
#include "canvas.h"

typedef struct viewer viewer;

tw_result watch_open(const client_options *options, viewer **out, tw_error *err);
/* TW_ERR_CLOSED when the user has closed it. */
tw_result watch_frame(viewer *self, ui_canvas *canvas, tw_error *err);
/* Accepts NULL. */
void watch_close(viewer *self);

#endif
