/* A tick: receive, run the systems, capture a frame, send it, and record it. */
#include "server_state.h"

#include "base/jobs.h"
#include "ecs/tick.h"
#include "replication/simulate.h"

#include <inttypes.h>

/* A tick goes on after a failure, and reports the first. */
typedef struct outcome {
    tw_result result;
    tw_error *err; /* NULL once it holds a message */
} outcome;

static bool succeeded(outcome *first, tw_result result) {
    if (result != TW_OK && first->result == TW_OK) *first = (outcome){result, NULL};
    return result == TW_OK;
}

/* The next event that has had its tick and has an audience. The world keeps the later ones. */
static bool next_outgoing(const tw_world *world, uint32_t *cursor, tw_event *out) {
    while (*cursor < tw_world_past_event_count(world) && tw_event_next(world, 0, cursor, out))
        if (out->audience.reach != TW_REACH_LOCAL) return true;
    return false;
}

/* The table of exact state and the AOI grid share nothing that they write, so each is a job. */
typedef struct indexing {
    tw_server *server;
    const tw_frame *frame;
    bool has_exact_state;
    tw_result grid_result;
    tw_error *err; /* the grid's */
} indexing;

static void index_frame(void *context, uint32_t number) {
    indexing *job = context;
    tw_server *server = job->server;
    tw_world *world = server->desc.world;
    if (number == 0)
        job->has_exact_state =
            tw_exact_table_update(&server->exact, server->layout, world, job->frame);
    else
        job->grid_result = tw_aoi_grid_update(&server->aoi, world, job->frame, job->err);
}

/* Makes the world's frame, and readies senders and views for it. */
static void capture(tw_server *server, outcome *first) {
    tw_world *world = server->desc.world;
    server->frame_prepared = false;
    tw_clamp_predicted(world, server->layout, server->clamps);
    if (!succeeded(first, tw_capture_world(server->capture, world, first->err))) return;

    const tw_frame *frame = tw_history_newest(server->history);
    tw_pause_on_tick(&server->pause, server->desc.tick_rate,
                     tw_world_tick(world) - server->frame_tick, server->now_ns);
    server->frame_tick = tw_world_tick(world);
    server->has_had_frame = true;
    server->profile.profile.ticks += server->players.count > 0;
    bool prepared = succeeded(first, tw_replicator_prepare(server->replicator, first->err));
    tw_phase_end(server, TW_PHASE_CAPTURE);

    indexing job = {.server = server, .frame = frame, .err = first->err};
    tw_jobs_run(&server->desc.jobs, index_frame, &job, prepared ? 2 : 1);
    server->frame_prepared = prepared && succeeded(first, job.grid_result);
    if (!job.has_exact_state) succeeded(first, tw_no_memory(first->err));
}

/* A world that has moved on from its frame is in a tick, or skipping some. */
static void repeat_if_paused(tw_server *server) {
    if (!server->frame_prepared || server->closed || server->rerun ||
        tw_world_tick(server->desc.world) != server->frame_tick ||
        !tw_pause_repeat_is_due(&server->pause, server->desc.tick_rate, server->now_ns))
        return;
    tw_fanout_clear(&server->fanout);
    tw_phase_begin(server);
    tw_server_repeat(server);
}

/* A tick that was sent before is still new to a client that has just become ready. `fresh_events`
 * says that the world's events are new even then. */
static void end(tw_server *server, bool fresh_events, outcome *first) {
    tw_tick tick = tw_world_tick(server->desc.world);
    tw_phase_end(server, TW_PHASE_SYSTEMS);
    if (tick < server->frame_tick) {
        succeeded(first, tw_fail(first->err, TW_ERR_ARGUMENT,
                                 "the world went back from tick %" PRIu64 " to %" PRIu64
                                 " with no call of tw_server_set_world",
                                 server->frame_tick, tick));
        tw_endpoint_flush(server->endpoint);
        return;
    }

    bool is_new = !server->has_had_frame || tick > server->frame_tick;
    uint32_t second = server->desc.tick_rate;
    bool starts_second = !server->has_had_frame || tick / second != server->frame_tick / second;
    tw_fanout_clear(&server->fanout);
    server->fanout.epoch = server->epoch;
    server->fanout.tick = tick;
    tw_tick_watch *watch = tw_world_tick_watch(server->desc.world);
    bool has_events = watch->events_unsent && (is_new || fresh_events);
    watch->events_unsent = false;
    uint32_t past = tw_world_past_event_count(server->desc.world);
    if (has_events) succeeded(first, tw_server_gather_events(server, 0, past, true, first->err));
    tw_phase_end(server, TW_PHASE_INTEREST);

    if (is_new) capture(server, first);
    tw_server_broadcast(server, server->frame_prepared ? tw_history_newest(server->history) : NULL);
    if (is_new && server->frame_prepared) tw_aoi_grid_clear_dirty(&server->aoi);
    if (server->rerun) succeeded(first, tw_rerun_check(server, first->err));
    tw_journal_log_checksum(server);
    tw_journal_flush(server);
    if (has_events) tw_server_record_events(server, 0, past);
    if (is_new && server->has_had_frame && server->frame_tick == tick) {
        tw_server_record_frame(server, tw_history_newest(server->history));
        tw_phase_end(server, TW_PHASE_RECORD);
    }
    if (!is_new) repeat_if_paused(server);
    server->stats.ticks++;
    if (starts_second) tw_server_log_warnings(server);
}

/* A tick that the game has run and not sent is skipped, unless its events would be lost with it. */
static void send_skipped_events(tw_server *server, outcome *first) {
    tw_world *world = server->desc.world;
    bool has_audience = server->players.count > 0 || server->recording.recorder;
    uint32_t cursor = 0;
    tw_event event;
    if (has_audience && tw_world_tick_watch(world)->events_unsent &&
        tw_world_tick(world) > server->frame_tick && next_outgoing(world, &cursor, &event))
        end(server, false, first);
}

/* The game may run several ticks for one of the server's. Each gets its own inputs, so that none
 * repeats a press. Whatever memory is short for here is tried again in the server's own tick. */
static void before_tick(void *host) {
    tw_server *server = host;
    tw_world *world = server->desc.world;
    send_skipped_events(server, &(outcome){0});
    if (tw_world_tick_watch(world)->inputs_used && server->players.count > 0)
        tw_server_fill_roster(server, tw_world_tick(world) + 1, NULL);
}

static void begin(tw_server *server, uint64_t now_ns, tw_tick tick, outcome *first) {
    tw_world_tick_watch(server->desc.world)->before_tick = before_tick;
    tw_world_spawn_log(server->desc.world)->wanted = true;
    tw_phase_begin(server);
    send_skipped_events(server, first);
    tw_server_receive(server, now_ns);
    succeeded(first, tw_server_fill_roster(server, tick, first->err));
    tw_phase_end(server, TW_PHASE_RECEIVE);
}

tw_result tw_server_begin_tick(tw_server *server, uint64_t now_ns, tw_error *err) {
    tw_result allowed = tw_server_require_idle(server, "begin a server's tick", err);
    if (allowed != TW_OK) return allowed;

    outcome first = {TW_OK, err};
    begin(server, now_ns, tw_world_tick(server->desc.world) + 1, &first);
    return first.result;
}

tw_result tw_server_end_tick(tw_server *server, tw_error *err) {
    tw_result allowed = tw_server_require_idle(server, "end a server's tick", err);
    if (allowed != TW_OK) return allowed;

    outcome first = {TW_OK, err};
    end(server, false, &first);
    return first.result;
}

tw_result tw_server_tick(tw_server *server, uint64_t now_ns, tw_error *err) {
    tw_result allowed = tw_server_require_idle(server, "tick a server", err);
    if (allowed != TW_OK) return allowed;

    const tw_server_desc *desc = &server->desc;
    tw_tick tick = tw_world_tick(desc->world) + (desc->schedule ? 1 : 0);
    outcome first = {TW_OK, err};
    begin(server, now_ns, tick, &first);

    /* With no schedule this runs no system, but lets events and joins have their tick and pass. */
    tw_run_desc run = {.dt = 1 / (float)desc->tick_rate, .game = desc->game, .jobs = desc->jobs};
    tw_tick_watch *watch = tw_world_tick_watch(desc->world);
    watch->events_unsent = false;
    tw_world_set_tick(desc->world, tick - 1);
    succeeded(&first, tw_schedule_run(desc->schedule, desc->world, &run, first.err));
    watch->inputs_used = desc->schedule != NULL; /* or else they are for the caller's next step */

    end(server, !desc->schedule, &first);
    return first.result;
}

void tw_server_pump(tw_server *server, uint64_t now_ns) {
    tw_error why;
    if (tw_server_refused(server, tw_server_require_idle(server, "pump a server", &why), &why))
        return;

    tw_server_receive(server, now_ns);
    repeat_if_paused(server);
    tw_endpoint_flush(server->endpoint);
    tw_journal_flush(server);
}
