/* The tick loop. Between ticks it does what must not happen during one: the console, requests
 * from HTTP, periodic saves, and the drain before a shutdown. A pause is the same loop, with a pump
 * in place of each tick. */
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
    uint64_t last_save_ns;
    bool world_unsaved;     /* it is a new one */
    uint64_t world_changes; /* that have been dealt with */
    uint64_t occupied_ns;   /* when the match was last not empty */
    bool had_players;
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
    tw_error ignored;
    tw_ops_apply(ops, (tw_action){TW_ACTION_SAY, .text = notice}, &ignored);
    tw_log(&ops->match.logger, TW_LOG_INFO,
           "draining for up to %g s; a second signal stops at once", seconds);
}

/* A server in a fleet's buffer is not empty but waiting: its time starts with the allocation. */
static bool has_been_empty(loop *self, uint64_t now_ns) {
    const tw_ops *ops = self->ops;
    bool has_players = atomic_load(&ops->liveness.players) > 0;
    self->had_players |= has_players;
    if (has_players || (!self->had_players && tw_agones_is_unallocated(ops->agones)))
        self->occupied_ns = now_ns;

    double seconds = ops->options.empty_seconds;
    if (seconds == 0 || now_ns <= after_seconds(self->occupied_ns, seconds)) return false;
    tw_log_event(&ops->match.logger, TW_LOG_INFO, &(tw_log_fields){.event = "empty"},
                 "nobody has played for %g s, so the match ends", seconds);
    return true;
}

static bool should_stop(loop *self, uint64_t now_ns) {
    const tw_ops *ops = self->ops;
    uint64_t limit = ops->options.ticks;
    if (ops->quitting || (limit && ops->tick_stats.tick_times.count == limit)) return true;
    if (has_been_empty(self, now_ns)) return true;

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
    double seconds = tw_options_save_seconds(&ops->options);
    bool due = self->world_unsaved ||
               (seconds > 0 && now_ns >= after_seconds(self->last_save_ns, seconds));
    if (!due || atomic_load(&ops->saver.pending) > 0) return;

    self->last_save_ns = now_ns;
    self->world_unsaved = false;
    tw_error err;
    if (tw_ops_save(ops, NULL, &err) != TW_OK) {
        ops->saver.failures++;
        tw_log(&ops->match.logger, TW_LOG_ERROR, "cannot save: %s", err.message);
    }
}

static void handle_http(void *user, const tw_http_request *request, tw_buffer *out) {
    if (request->route == TW_ROUTE_METRICS) tw_ops_write_metrics(user, out);
    if (request->route == TW_ROUTE_STATE) tw_ops_write_state(user, request->filter, out);
    if (request->route == TW_ROUTE_MAP) tw_ops_copy_map(user, request->player, out);
}

/* Just before the new world's first tick, so that a world which never runs gets no file. */
static void notice_new_world(loop *self) {
    tw_ops *ops = self->ops;
    if (!ops->options.record_dir && !ops->options.world) return;
    uint64_t changes = tw_server_get_stats(ops->match.server).world_changes;
    if (changes == self->world_changes) return;
    self->world_changes = changes;
    self->world_unsaved = ops->options.world != NULL;
    tw_ops_record_new_world(ops);
}

static tw_result finish_tick(tw_ops *ops, tw_error *err) {
    tw_match *match = &ops->match;
    tw_result result = ops->desc->after_tick ? ops->desc->after_tick(match, err) : TW_OK;
    match->world = tw_server_world(match->server);
    return result;
}

static tw_result take_turn(loop *self, uint64_t start_ns, tw_error *err) {
    tw_ops *ops = self->ops;
    tw_server *server = ops->match.server;
    tw_result result = TW_OK;
    if (ops->paused) {
        tw_server_pump(server, start_ns);
    } else {
        notice_new_world(self);
        result = tw_server_tick(server, start_ns, err);
        if (result == TW_OK) result = finish_tick(ops, err);
    }

    uint64_t end_ns = tw_now_ns();
    tw_server_stats stats = tw_server_get_stats(server);
    if (!ops->paused) tw_tick_stats_add(&ops->tick_stats, start_ns, end_ns, &stats);
    tw_tick_stats_sample_round_trips(&ops->tick_stats, server, end_ns);
    atomic_store(&ops->liveness.last_tick_ns, end_ns);
    atomic_store(&ops->liveness.players, stats.players + stats.away);
    atomic_store(&ops->liveness.max_players, ops->options.server.max_clients);
    tw_ops_tend_recordings(ops, &stats, end_ns);
    return result;
}

tw_result tw_ops_run(tw_ops *ops, tw_error *err) {
    uint64_t now_ns = tw_now_ns();
    ops->pacer = (tw_pacer){.tick_rate = ops->match.tick_rate};
    loop self = {
        .ops = ops,
        .last_save_ns = now_ns,
        .world_unsaved = ops->options.world && !ops->match.loaded,
        .occupied_ns = now_ns,
        .window_end_ns = now_ns + OVERLOAD_WINDOW_NS,
        .shows_progress = ops->options.unpaced && tw_stderr_is_terminal(),
    };

    tw_result result = TW_OK;
    for (; !should_stop(&self, now_ns); now_ns = tw_now_ns()) {
        if (!ops->options.unpaced || ops->paused) {
            if (!tw_pacer_next(&ops->pacer, now_ns)) {
                tw_sleep_until(tw_pacer_due_ns(&ops->pacer));
                continue;
            }
            if (!ops->options.unpaced) warn_of_overload(&self, now_ns);
        }

        tw_ops_advertise(ops, now_ns);
        result = take_turn(&self, now_ns, err);
        if (result != TW_OK) break;

        tw_ops_read_console(ops);
        if (ops->rcon) tw_rcon_poll(ops->rcon, now_ns);
        if (ops->http) tw_http_serve_pending(ops->http, handle_http, ops);
        save_when_due(&self, now_ns);
        show_progress(&self, now_ns);
    }
    if (self.shows_progress) fputs(CLEAR_LINE, stderr);
    return result;
}

static bool has_rerun_enough(const tw_ops *ops) {
    const tw_options *options = &ops->options;
    return tw_stop_signals() > 0 ||
           (options->until && tw_world_tick(ops->match.world) >= options->until) ||
           (options->ticks && ops->tick_stats.tick_times.count == options->ticks);
}

tw_result tw_ops_rerun(tw_ops *ops, tw_error *err) {
    tw_match *match = &ops->match;
    tw_error departure = {""};
    tw_result result = TW_OK;
    while (result == TW_OK && !has_rerun_enough(ops) &&
           (result = tw_ops_rerun_next(ops, err)) == TW_OK) {
        if (tw_world_tick(match->world) + 1 == ops->options.until) tw_ops_last_tick(ops);

        uint64_t start_ns = tw_now_ns();
        result = tw_server_tick(match->server, 0, err);
        if (result == TW_ERR_VERSION && !*departure.message) {
            departure = *err;
            tw_log(&match->logger, TW_LOG_WARNING, "%s, and goes on", departure.message);
            result = TW_OK;
        }
        if (result == TW_OK) result = finish_tick(ops, err);
        if (result == TW_ERR_CLOSED) return result; /* the game's, and not the journal's end */
        tw_server_stats stats = tw_server_get_stats(match->server);
        tw_tick_stats_add(&ops->tick_stats, start_ns, tw_now_ns(), &stats);
    }
    if (result != TW_OK && result != TW_ERR_CLOSED) return result;

    if (result == TW_ERR_CLOSED) tw_log(&match->logger, TW_LOG_INFO, "%s", err->message);
    if (*departure.message) return tw_fail(err, TW_ERR_VERSION, "%s", departure.message);
    printf("the rerun agrees with the journal up to tick %" PRIu64 "\n",
           tw_world_tick(match->world));
    return TW_OK;
}
