/* Places ticks on the bar, and draws it. */
#include "timeline.h"

#include "palette.h"
#include "scene.h"

#include <inttypes.h>

#define MARGIN 16.0f

/* How far through the recording a tick is, from 0 to 1. */
static float share_of(const timeline *self, tw_tick tick) {
    const tw_replay_info *info = self->info;
    if (tick <= info->first_tick) return 0;
    if (tick >= info->last_tick) return 1;
    return (float)(tick - info->first_tick) / (float)(info->last_tick - info->first_tick);
}

static void count_kill(void *user, const tw_event *event) {
    timeline *self = user;
    if (event->type != ARENA_KILL) return;

    uint32_t *kills = &self->kills[lroundf(share_of(self, event->tick) * (TIMELINE_SPANS - 1))];
    if (++*kills > self->most_kills) self->most_kills = *kills;
}

tw_result timeline_init(timeline *self, tw_replay *replay, tw_error *err) {
    *self = (timeline){.info = tw_replay_get_info(replay)};
    return tw_replay_list_events(replay, count_kill, self, err);
}

static box track_of(const ui_canvas *canvas) {
    tw_vec2 size = canvas_size(canvas);
    return (box){MARGIN, size.y - TIMELINE_HEIGHT + 26, size.x - 2 * MARGIN, 6};
}

tw_tick timeline_tick_at(const timeline *self, const ui_canvas *canvas, float x) {
    box track = track_of(canvas);
    double share = tw_clamp((x - track.x) / track.width, 0, 1);
    tw_tick length = self->info->last_tick - self->info->first_tick;
    return self->info->first_tick + (share < 1 ? (tw_tick)(share * (double)length) : length);
}

static uint64_t seconds_at(const timeline *self, tw_tick tick) {
    return (tick - self->info->first_tick + 1) / self->info->tick_rate;
}

void timeline_draw(const timeline *self, ui_canvas *canvas, tw_tick tick, const char *state,
                   const char *help) {
    tw_vec2 size = canvas_size(canvas);
    draw_box(canvas, (box){0, size.y - TIMELINE_HEIGHT, size.x, TIMELINE_HEIGHT}, PANEL);

    box track = track_of(canvas);
    for (int span = 0; span < TIMELINE_SPANS; span++) {
        if (self->kills[span] == 0) continue;
        float x = track.x + track.width * (float)span / (TIMELINE_SPANS - 1);
        float height = 4 + 10 * (float)self->kills[span] / (float)self->most_kills;
        draw_box(canvas, (box){x - 1, track.y - 3 - height, 2, height}, NPC);
    }

    draw_box(canvas, track, TRACK);
    track.width *= share_of(self, tick);
    draw_box(canvas, track, SELF);
    draw_disc(canvas, (tw_vec2){track.x + track.width, track.y + track.height / 2}, 7, TEXT);

    uint64_t now = seconds_at(self, tick);
    uint64_t end = seconds_at(self, self->info->last_tick);
    tw_vec2 at = {MARGIN, size.y - 18};
    at.x += draw_text(canvas, at, (text_style){FONT_NORMAL, TEXT, 0},
                      "%" PRIu64 ":%02" PRIu64 " / %" PRIu64 ":%02" PRIu64 "   %s   ", now / 60,
                      now % 60, end / 60, end % 60, state);
    at.x += draw_text(canvas, at, (text_style){FONT_SMALL, QUIET, 0}, "tick %" PRIu64 "%s", tick,
                      self->info->truncated ? "   (cut short)" : "");

    draw_help(canvas, (tw_vec2){size.x - MARGIN, at.y}, 1, size.x - at.x - 2 * MARGIN, help);
}
