/* Stands in for the window where there is no SDL2 to build it with. */
#include "window.h"

tw_result window_play(const client_options *options, arena_game *game, report *totals,
                      tw_error *err) {
    (void)options;
    (void)game;
    (void)totals;
    return tw_fail(err, TW_ERR_IO, "this build has no window, for want of SDL2; use --headless");
}

tw_result window_watch(const client_options *options, tw_error *err) {
    (void)options;
    return tw_fail(err, TW_ERR_IO,
                   "this build has no window, for want of SDL2; use tickwire-replay");
}
