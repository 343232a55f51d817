/* Sends a tick to every client that is playing.
 *
 * The slots are shared out among workers, which run as jobs and touch only their own sessions. They
 * go through the phases together: views and events, encoding, sealing. Each gathers its datagrams
 * in a buffer, and the caller's thread then hands all of them to the transports, which may
 * share out the system calls again. */
#include "server_state.h"

#include "base/jobs.h"
#include "packets.h"
#include "snapshots.h"

enum { TICKS_BETWEEN_SORTS = 8 };

/* One job's working memory. */
struct tw_worker {
    tw_view_scratch view_scratch;
    tw_event_scratch event_scratch;
    tw_snapshot_scratch snapshot_scratch;
    tw_buffer edits;             /* of its sessions' views */
    tw_buffer packets;           /* the tick's datagrams */
    char padding[TW_CACHE_LINE]; /* against false sharing */
};

typedef struct broadcast broadcast;
typedef bool session_step(const broadcast *job, tw_worker *worker, tw_player_slot *slot);

struct broadcast {
    tw_server *server;
    const tw_frame *frame;      /* NULL when only reliable events are sent */
    session_step *step;         /* false when memory is short */
    session_step *waiting_step; /* for a slot that is loading or away; may be NULL */
    bool repeats;
};

static bool update_view(const broadcast *job, tw_worker *worker, tw_player_slot *slot) {
    const tw_server *server = job->server;
    tw_view *view = &slot->session->view;

    /* A tick's snapshot may be repeated, so its view stands once it has been found. */
    slot->session->edit_count = worker->view_scratch.destroyed_count = 0;
    if (slot->session->viewed_tick == 1 + server->frame_tick) return true;
    slot->session->viewed_tick = 1 + server->frame_tick;
    if (!tw_view_update(view, &slot->viewer, &server->aoi, server->desc.game,
                        &worker->view_scratch))
        return false;

    /* The sender gets them as it encodes, when its entries are in the cache anyway. */
    const tw_view_scratch *scratch = &worker->view_scratch;
    slot->session->edits_at = worker->edits.size;
    slot->session->edit_count = scratch->edit_count;
    tw_put_bytes(&worker->edits, scratch->edits, scratch->edit_count * sizeof *scratch->edits);
    return !worker->edits.failed;
}

static bool update_view_and_find_events(const broadcast *job, tw_worker *worker,
                                        tw_player_slot *slot) {
    const tw_server *server = job->server;
    const tw_event_fanout *fanout = &server->fanout;
    if (job->frame && !update_view(job, worker, slot)) return false;
    /* Only under a radius does the view follow the viewpoint. */
    if (job->frame && fanout->has_near && server->desc.interest.radius == 0)
        tw_viewer_move(&slot->viewer, &server->aoi);
    if (fanout->event_count == 0) return true;

    tw_event_client client = tw_slot_event_client(server, slot);
    client.destroyed = worker->view_scratch.destroyed;
    client.destroyed_count = job->frame ? worker->view_scratch.destroyed_count : 0;
    return tw_fanout_collect(fanout, &server->aoi, &client, &worker->event_scratch);
}

static bool hold_events(const broadcast *job, tw_worker *worker, tw_player_slot *slot) {
    const tw_server *server = job->server;
    if (server->fanout.event_count == 0) return true;
    tw_event_client client = tw_slot_event_client(server, slot);
    return tw_fanout_collect(&server->fanout, &server->aoi, &client, &worker->event_scratch);
}

/* A sender is left out of the cache until its snapshot is due. */
static bool pass_edits(const tw_worker *worker, tw_session *session, bool is_due) {
    tw_buffer *held = &session->held_edits;
    const void *edits = session->edit_count ? worker->edits.data + session->edits_at : NULL;
    if (is_due && !held->size)
        return tw_sender_edit_view(session->sender, edits, session->edit_count, NULL) == TW_OK;

    tw_put_bytes(held, edits, session->edit_count * sizeof(tw_view_entry));
    if (!is_due || held->failed) return !held->failed;
    tw_result result = tw_sender_edit_view(session->sender, (const void *)held->data,
                                           (uint32_t)(held->size / sizeof(tw_view_entry)), NULL);
    tw_buffer_clear(held);
    return result == TW_OK;
}

static bool encode_snapshot(const broadcast *job, tw_worker *worker, tw_player_slot *slot) {
    const tw_server *server = job->server;
    tw_session *session = slot->session;
    tw_tick tick = tw_frame_tick(job->frame);
    tw_link link = {&server->desc, session->connection, session->sender, slot->budget};
    session->bandwidth.overdue |=
        job->repeats ? tw_pause_is_new(&server->pause) : server->pause.quick_ticks > 0;
    bool is_due = tw_bandwidth_update(&session->bandwidth, &link, tick, server->now_ns);
    if (!pass_edits(worker, session, is_due)) return false;
    if (!is_due) return true;

    if (!tw_snapshot_share_prediction(slot, &server->relay, server->epoch,
                                      &worker->snapshot_scratch))
        return false;
    if (job->repeats) tw_sender_repeat(session->sender);
    if (!tw_snapshot_encode(session, &server->exact, server->desc.tick_rate,
                            &worker->snapshot_scratch))
        return false;

    tw_event_scratch *events = &worker->event_scratch;
    tw_event_client client = tw_slot_event_client(server, slot);
    bool whole =
        session->events.count == 0 ||
        tw_fanout_flush(&server->fanout, &client, &session->bandwidth, events, &worker->packets);
    tw_snapshot_send(session, &server->codec, tick, &worker->snapshot_scratch, &events->unreliable,
                     &worker->packets);
    return whole;
}

static void prefetch_ahead(const broadcast *job, tw_player_slot *const *slots, uint32_t left) {
    const tw_server *server = job->server;
    const tw_session *after_next = tw_slots_prefetch(slots, left);
    const tw_player_slot *next = left > 1 ? slots[1] : NULL;
    if (!next || !next->session) return;

    if (job->step == encode_snapshot) {
        if (after_next) tw_sender_prefetch(after_next->sender);
        if (after_next) tw_connection_prefetch(after_next->connection);
        if (tw_bandwidth_is_due(&next->session->bandwidth, &server->desc, server->frame_tick,
                                server->now_ns))
            tw_sender_prefetch_view(next->session->sender);
        tw_prefetch(next->session->held_edits.data, 1);
        tw_congestion_prefetch(&next->session->bandwidth.congestion);
        tw_prefetch(next->session->events.held.data, 2 * TW_CACHE_LINE);
    } else {
        tw_view_prefetch(&next->session->view, &next->viewer, &server->aoi);
        tw_prefetch(next->session->events.held.data, 1);
    }
}

static void step_sessions(void *context, uint32_t worker) {
    const broadcast *job = context;
    tw_server *server = job->server;
    uint64_t first = (uint64_t)server->players.count * worker / server->worker_count;
    uint64_t end = (uint64_t)server->players.count * (worker + 1) / server->worker_count;

    for (uint64_t i = first; i < end; i++) {
        tw_player_slot *const *slots = server->players.by_position + i;
        prefetch_ahead(job, slots, (uint32_t)(end - i));
        tw_player_slot *slot = *slots;
        session_step *step = tw_playing_session(slot) ? job->step : job->waiting_step;
        if (!step || (slot->fault && !server->rerun)) continue;

        if (!step(job, &server->workers[worker], slot)) slot->fault = TW_REASON_MEMORY;
        if (tw_stream_has_unsent(&slot->stream)) tw_slot_send_events(slot);
    }
}

static void seal_packets(void *context, uint32_t worker) {
    const broadcast *job = context;
    tw_packets_seal(&job->server->workers[worker].packets);
}

static void run_workers(broadcast *job, void (*run)(void *, uint32_t), tw_phase phase) {
    tw_server *server = job->server;
    tw_jobs_run(&server->desc.jobs, run, job, server->worker_count);
    tw_phase_end(server, phase);
}

static void send_packets(tw_worker *worker) {
    tw_packets_send(&worker->packets);
    tw_buffer_clear(&worker->edits);
}

/* A rerun sends nothing, but rewinding and recordings go by the views. */
static bool update_view_alone(const broadcast *job, tw_worker *worker, tw_player_slot *slot) {
    const tw_server *server = job->server;
    tw_session *session = slot->session;
    if (session->viewed_tick == 1 + server->frame_tick) return true;
    session->viewed_tick = 1 + server->frame_tick;
    if (server->fanout.has_near && server->desc.interest.radius == 0)
        tw_viewer_move(&slot->viewer, &server->aoi);
    return tw_view_update(&session->view, &slot->viewer, &server->aoi, server->desc.game,
                          &worker->view_scratch);
}

static void send_to_all(tw_server *server, const tw_frame *frame, bool repeats) {
    if (server->rerun) {
        broadcast job = {.server = server, .frame = frame, .step = update_view_alone};
        if (frame) run_workers(&job, step_sessions, TW_PHASE_INTEREST);
        return;
    }
    if (server->stats.ticks % TICKS_BETWEEN_SORTS == 0)
        tw_player_table_sort(&server->players, &server->aoi);

    tw_fanout_name_leaders(&server->fanout, &server->aoi);
    broadcast job = {server, frame, update_view_and_find_events, hold_events, repeats};
    run_workers(&job, step_sessions, TW_PHASE_INTEREST);
    job.step = encode_snapshot;
    job.waiting_step = NULL;
    if (frame)
        tw_input_relay_update(&server->relay, &server->codec, server->desc.world, server->epoch,
                              &server->players);
    if (frame) run_workers(&job, step_sessions, TW_PHASE_ENCODE);
    run_workers(&job, seal_packets, TW_PHASE_SEAL);

    for (uint32_t i = 0; i < server->worker_count; i++) send_packets(&server->workers[i]);
    for (uint32_t i = server->players.count; i-- > 0;) {
        tw_player_slot *slot = server->players.by_id[i];
        if (slot->fault)
            tw_slot_drop(server, slot, slot->fault,
                         slot->fault == TW_REASON_MEMORY
                             ? TW_OUT_OF_MEMORY
                             : "too many events were waiting to be sent");
    }
    tw_endpoint_flush_on_jobs(server->endpoint, &server->desc.jobs);
    tw_phase_end(server, TW_PHASE_SEND);
}

void tw_server_broadcast(tw_server *server, const tw_frame *frame) {
    send_to_all(server, frame, false);
}

void tw_server_repeat(tw_server *server) {
    tw_journal_log_repeat(server);
    send_to_all(server, tw_history_newest(server->history), true);
}

bool tw_workers_create(tw_server *server) {
    const tw_allocator *allocator = &server->desc.allocator;
    uint32_t count = server->desc.jobs.run ? TW_MAX(server->desc.jobs.threads, 1) : 1;
    server->workers = tw_alloc(allocator, count, sizeof *server->workers);
    if (!server->workers) return false;

    server->worker_count = count;
    server->relay.bytes.allocator = server->input_packets.allocator = allocator;
    for (tw_worker *worker = server->workers; worker < server->workers + count; worker++) {
        tw_event_scratch_init(&worker->event_scratch, allocator);
        worker->packets.allocator = allocator;
        worker->edits.allocator = allocator;
        if (!tw_snapshot_scratch_init(&worker->snapshot_scratch, allocator)) return false;
    }
    return true;
}

void tw_workers_destroy(tw_server *server) {
    const tw_allocator *allocator = &server->desc.allocator;
    for (uint32_t i = 0; i < server->worker_count; i++) {
        tw_worker *worker = &server->workers[i];
        tw_view_scratch_free(&worker->view_scratch, allocator);
        tw_event_scratch_free(&worker->event_scratch);
        tw_snapshot_scratch_free(&worker->snapshot_scratch);
        tw_buffer_free(&worker->packets);
        tw_buffer_free(&worker->edits);
    }
    tw_buffer_free(&server->input_packets);
    tw_free(allocator, server->workers, server->worker_count, sizeof *server->workers);
}
