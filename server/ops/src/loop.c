/* The tick loop. Between ticks it does what must not happen during one: the console, requests
 * from HTTP, periodic saves, and the drain before a shutdown. */
#include "ops.h"

#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>

#define OVERLOAD_WINDOW_NS (5 * TW_SECOND)
#define PROGRESS_INTERVAL_NS (250 * TW_MILLISECOND)
#define CLEAR_LINE "\r\033[K"

typedef struct loop {
    tw_ops *ops;
    uint64_t drain_end_ns; /* 0 until a signal comes */
    uint64_t next_save_ns;
    tw_pacer window_start; /* the pacer as it was when the present window began */
    uint64_t window_end_ns;
    bool shows_progress;
    uint64_t next_progress_ns;
} loop;

static uint64_t after_seconds(uint64_t now_ns, double seconds) {
    return now_ns + (uint64_t)(seconds * (double)TW_SECOND);
}

static void begin_drain(loop *self, uint64_t now_ns) {
    tw_ops *ops = self->ops;
    double seconds = ops->options.drain_seconds;
    self->drain_end_ns = after_seconds(now_ns, seconds);
    tw_server_set_draining(ops->match.server, true);
    if (seconds == 0 || atomic_load(&ops->liveness.players) == 0) return;

    char number[TW_NUMBER_TEXT_SIZE], notice[2 * TW_NUMBER_TEXT_SIZE + 8];
    tw_float_print(seconds, false, number);
    snprintf(notice, sizeof notice, "The server shuts down in %s seconds.", number);
    if (ops->desc->say) ops->desc->say(&ops->match, notice, NULL);
    tw_log(&ops->match.logger, TW_LOG_INFO,
           "draining for up to %g s; a second signal stops at once", seconds);
}

static bool should_stop(loop *self, uint64_t now_ns) {
    const tw_ops *ops = self->ops;
    uint64_t limit = ops->options.ticks;
    if (ops->quitting || (limit && ops->tick_stats.tick_times.count == limit)) return true;

    uint32_t signals = tw_stop_signals();
    if (signals == 0) return false;
    if (!self->drain_end_ns) begin_drain(self, now_ns);
    return signals > 1 || now_ns >= self->drain_end_ns || atomic_load(&ops->liveness.players) == 0;
}

/* One line for each window at most, so that the log does not add to the load. */
static void warn_of_overload(loop *self, uint64_t now_ns) {
    const tw_pacer *pacer = &self->ops->pacer;
    uint64_t dropped_ns = pacer->dropped_ns - self->window_start.dropped_ns;
    bool first_drop = dropped_ns && !self->window_start.dropped_ns;
    if (now_ns < self->window_end_ns && !first_drop) return;

    uint64_t ticks = pacer->ticks - self->window_start.ticks;
    uint64_t late = pacer->late_ticks - self->window_start.late_ticks;
    if (dropped_ns || late * 10 > ticks) {
        tw_log(&self->ops->match.logger, TW_LOG_WARNING,
               "overloaded: %" PRIu64 " of the last %" PRIu64 " ticks were late, and %" PRIu64
               " ms were given up",
               late, ticks, dropped_ns / TW_MILLISECOND);
    }
    self->window_start = *pacer;
    self->window_end_ns = now_ns + OVERLOAD_WINDOW_NS;
}

/* The cursor is left at the start of the line, so that a log line covers it. */
static void show_progress(loop *self, uint64_t now_ns) {
    if (!self->shows_progress || now_ns < self->next_progress_ns) return;
    self->next_progress_ns = now_ns + PROGRESS_INTERVAL_NS;

    uint64_t done = self->ops->tick_stats.tick_times.count;
    uint64_t limit = self->ops->options.ticks;
    fprintf(stderr, CLEAR_LINE "tick %" PRIu64, done);
    if (limit) fprintf(stderr, " of %" PRIu64, limit);
    fputc('\r', stderr);
}

static void save_when_due(loop *self, uint64_t now_ns) {
    tw_ops *ops = self->ops;
    if (ops->options.save_seconds == 0 || now_ns < self->next_save_ns) return;
    if (atomic_load(&ops->saver.pending) > 0) return;

    self->next_save_ns = after_seconds(now_ns, ops->options.save_seconds);
    tw_error err;
    if (tw_ops_save(ops, NULL, &err) != TW_OK) {
        tw_log(&ops->match.logger, TW_LOG_ERROR, "cannot save: %s", err.message);
    }
}

static void handle_http(void *user, const tw_http_request *request, tw_buffer *out) {
    if (request->route == TW_ROUTE_METRICS) tw_ops_write_metrics(user, out);
    if (request->route == TW_ROUTE_STATE) tw_ops_write_state(user, request->filter, out);
}

static tw_result run_tick(tw_ops *ops, uint64_t start_ns, tw_error *err) {
    tw_match *match = &ops->match;
    tw_result result = tw_server_tick(match->server, start_ns, err);
    if (result == TW_OK && ops->desc->after_tick) result = ops->desc->after_tick(match, err);
    match->world = tw_server_world(match->server);

    uint64_t end_ns = tw_now_ns();
    tw_server_stats stats = tw_server_get_stats(match->server);
    tw_tick_stats_add(&ops->tick_stats, start_ns, end_ns, &stats);
    atomic_store(&ops->liveness.last_tick_ns, end_ns);
    atomic_store(&ops->liveness.players, stats.players + stats.away);
    return result;
}

tw_result tw_ops_run(tw_ops *ops, tw_error *err) {
    uint64_t now_ns = tw_now_ns();
    ops->pacer = (tw_pacer){.tick_rate = ops->match.tick_rate};
    loop self = {
        .ops = ops,
        .next_save_ns = after_seconds(now_ns, ops->options.save_seconds),
        .window_end_ns = now_ns + OVERLOAD_WINDOW_NS,
        .shows_progress = ops->options.unpaced && tw_stderr_is_terminal(),
    };

    tw_result result = TW_OK;
    for (; !should_stop(&self, now_ns); now_ns = tw_now_ns()) {
        if (!ops->options.unpaced) {
            if (!tw_pacer_next(&ops->pacer, now_ns)) {
                tw_sleep_until(tw_pacer_due_ns(&ops->pacer));
                continue;
            }
            warn_of_overload(&self, now_ns);
        }

        result = run_tick(ops, now_ns, err);
        if (result != TW_OK) break;

        tw_ops_close_recordings(ops, false);
        tw_ops_read_console(ops);
        if (ops->http) tw_http_serve_pending(ops->http, handle_http, ops);
        save_when_due(&self, now_ns);
        show_progress(&self, now_ns);
    }
    if (self.shows_progress) fputs(CLEAR_LINE, stderr);
    return result;
}
