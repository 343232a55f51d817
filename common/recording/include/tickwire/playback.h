/* Shows a recording smoothly, at any speed and frame rate, with a client's interpolation.
 *
 *     tick += seconds * info->tick_rate;
 *     tw_playback_show(playback, tick, &err);
 *     draw(tw_playback_displayed(playback)); */
#ifndef TICKWIRE_PLAYBACK_H
#define TICKWIRE_PLAYBACK_H

#include <tickwire/replay.h>

TW_BEGIN_API

typedef struct tw_playback tw_playback;

/* It steps and seeks `replay`, which must outlive it, and which nothing else may move meanwhile.
 * `allocator` may be NULL. */
tw_result tw_playback_create(tw_replay *replay, const tw_allocator *allocator, tw_playback **out,
                             tw_error *err);
void tw_playback_destroy(tw_playback *playback);

/* Brings the displayed world to a fractional tick, or to the nearer end of the recording. Its
 * events are those of the ticks passed since the last call. Going back, or on by more than a
 * second, is a seek, which passes none. From the last tick on it returns TW_ERR_CLOSED, with that
 * tick displayed. It can also fail as tw_replay_step and tw_replay_seek do. */
tw_result tw_playback_show(tw_playback *playback, double tick, tw_error *err);

/* The recorded tick on display, with its world, level data and players, but no events. Its `jumped`
 * is of the last call. The replay's own is ahead of it. NULL until something is displayed, and
 * valid until the next call. */
const tw_replay_tick *tw_playback_current(const tw_playback *playback);

/* The same world for the playback's life. It takes local components and entities, and as a client's
 * it is emptied when the recording's world changes. */
tw_world *tw_playback_displayed(const tw_playback *playback);

TW_END_API
#endif
