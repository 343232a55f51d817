/* The two things that the window shows. Each returns when it is closed. */
#ifndef ARENA_WINDOW_H
#define ARENA_WINDOW_H

#include "session.h"

tw_result window_play(const client_options *options, arena_game *game, report *totals,
                      tw_error *err);
tw_result window_watch(const client_options *options, tw_error *err);

#endif
