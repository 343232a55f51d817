/* Sends a tick to every client that is playing.
 *
 * The slots are shared out among workers, which run as jobs and touch only their own sessions. They
 * go through the phases together: views and events, encoding, sealing. Each gathers its datagrams
 * in a buffer, and the caller's thread then hands all of them to the network, slot by slot. */
#include "server_state.h"

#include "base/jobs.h"

/* Unreliable events are cosmetic, so a crowd of them may not swamp a client. */
enum { MAX_EVENT_DATAGRAMS = 4 };
enum { TICKS_BETWEEN_SORTS = 8 };

/* Ahead of each datagram in a worker's buffer, which has room for its seal around it. */
typedef struct packet_head {
    tw_connection *connection;
    uint32_t size; /* sealed */
    tw_datagram_kind kind;
} packet_head;

typedef struct broadcast broadcast;
typedef bool session_step(const broadcast *job, tw_worker *worker, tw_player_slot *slot);

struct broadcast {
    tw_server *server;
    const tw_frame *frame; /* NULL when only events are sent */
    session_step *step;    /* false when memory is short */
};

/* Returns where its payload goes, or NULL when memory is short: then it is as if it were lost. */
static uint8_t *add_packet(tw_worker *worker, const tw_session *session, tw_datagram_kind kind,
                           size_t size) {
    packet_head head = {session->connection, (uint32_t)size + TW_SEAL_OVERHEAD, kind};
    uint8_t *at = tw_buffer_extend(&worker->packets, sizeof head + head.size);
    if (!at) return NULL;

    memcpy(at, &head, sizeof head);
    return at + sizeof head + TW_SEAL_HEAD;
}

static uint8_t *next_packet(const tw_worker *worker, size_t *cursor, packet_head *head) {
    if (*cursor == worker->packets.size) return NULL;

    uint8_t *at = worker->packets.data + *cursor;
    memcpy(head, at, sizeof *head);
    *cursor += sizeof *head + head->size;
    return at + sizeof *head;
}

/* ---- Views and events ---- */

static void find_events(const broadcast *job, tw_worker *worker, const tw_player_slot *slot) {
    const tw_event_fanout *fanout = &job->server->fanout;
    tw_fanout_find(fanout, TW_REACH_EVERYONE, 0, &worker->events);
    tw_fanout_find(fanout, TW_REACH_PLAYER, slot->id, &worker->events);
    if (!fanout->has_viewers) return;

    enum { BATCH = 256 };
    const tw_view *view = &slot->session->view;
    for (uint32_t first = 0; first < view->count; first += BATCH) {
        uint32_t named[BATCH];
        uint32_t count = tw_fanout_sift(fanout, view->indices + first,
                                        TW_MIN(view->count - first, BATCH), named);
        for (uint32_t i = 0; i < count; i++)
            tw_fanout_find(fanout, TW_REACH_VIEWERS,
                           tw_node_at(&job->server->aoi, named[i])->entity, &worker->events);
    }

    /* A rocket's viewers hear of its blast, though it is gone in the same tick. */
    const tw_view_scratch *scratch = &worker->view_scratch;
    for (uint32_t i = 0; job->frame && i < scratch->destroyed_count; i++)
        tw_fanout_find(fanout, TW_REACH_VIEWERS, scratch->destroyed[i], &worker->events);
}

static void add_to_batch(const tw_server *server, tw_buffer *batch, const tw_encoded_event *event) {
    if (batch->size == 0) {
        tw_put_uint(batch, TW_MESSAGE_EVENTS, 1);
        tw_batch_head_write(batch, (tw_batch_head){server->epoch, server->fanout.tick});
    }
    tw_put_bytes(batch, server->fanout.bytes.data + event->offset, event->size);
}

/* A datagram has its kind in its seal, and so leaves out the batch's first byte. */
static void send_unreliable_batch(tw_worker *worker, const tw_session *session) {
    tw_buffer *batch = &worker->unreliable_batch;
    if (batch->size > 0 && !batch->failed) {
        uint8_t *payload = add_packet(worker, session, TW_DATAGRAM_EVENTS, batch->size - 1);
        if (payload) memcpy(payload, batch->data + 1, batch->size - 1);
    }
    tw_buffer_clear(batch);
}

static bool send_events(const tw_server *server, tw_worker *worker, tw_session *session) {
    tw_buffer *reliable = &worker->reliable_batch, *unreliable = &worker->unreliable_batch;
    uint32_t datagrams = 0;
    tw_buffer_clear(reliable);

    for (uint32_t cursor = 0, number; tw_bitset_take(&worker->events, &cursor, &number);) {
        const tw_encoded_event *event = &server->fanout.events[number];
        bool as_datagram =
            event->unreliable && TW_BATCH_HEAD_MAX_BYTES + event->size <= session->max_datagram;
        if (as_datagram && unreliable->size + event->size > session->max_datagram) {
            send_unreliable_batch(worker, session);
            datagrams++;
        }
        if (as_datagram && datagrams == MAX_EVENT_DATAGRAMS) continue;

        add_to_batch(server, as_datagram ? unreliable : reliable, event);
        session->events_sent++;
    }

    send_unreliable_batch(worker, session);
    if (reliable->failed) return false;
    if (reliable->size > 0)
        tw_connection_send_message(session->connection, reliable->data, reliable->size);
    return true;
}

static bool update_view(const broadcast *job, tw_worker *worker, tw_player_slot *slot) {
    const tw_server *server = job->server;
    tw_view *view = &slot->session->view;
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

static bool update_view_and_send_events(const broadcast *job, tw_worker *worker,
                                        tw_player_slot *slot) {
    const tw_server *server = job->server;
    if (job->frame && !update_view(job, worker, slot)) return false;
    if (server->fanout.event_count == 0) return true;
    if (!tw_bitset_reserve(&worker->events, &server->desc.allocator, server->fanout.event_count))
        return false;

    find_events(job, worker, slot);
    return send_events(server, worker, slot->session);
}

/* ---- Snapshots ---- */

/* Whether a snapshot is due at `tick`, and if so the bytes that were earned since the last. */
static bool pace(const tw_server_desc *desc, const tw_player_slot *slot, tw_tick tick,
                 uint32_t *allowance) {
    tw_session *session = slot->session;
    uint32_t budget = tw_congestion_budget(&session->congestion, slot->budget);
    uint64_t ticks = TW_MIN(tick - session->paced_tick, desc->tick_rate);
    session->paced_tick = tick;
    session->snapshot_credit += ticks * desc->send_rate;
    session->byte_credit += ticks * budget;
    if (session->snapshot_credit < desc->tick_rate) return false;

    uint64_t earned = TW_MIN(session->byte_credit / desc->tick_rate, TW_NO_BYTE_LIMIT);
    *allowance = budget ? (uint32_t)earned : TW_NO_BYTE_LIMIT;
    session->snapshot_credit %= desc->tick_rate;
    session->byte_credit %= desc->tick_rate;
    return true;
}

static bool send_codebook(tw_worker *worker, const tw_session *session) {
    size_t size;
    const uint8_t *codebook = tw_snapshot_encoder_codebook(worker->encoder, &size);
    if (!codebook) return true;

    tw_buffer *message = &worker->reliable_batch;
    tw_buffer_clear(message);
    tw_put_uint(message, TW_MESSAGE_CODEBOOK, 1);
    tw_put_bytes(message, codebook, size);
    if (message->failed) return false;
    tw_connection_send_message(session->connection, message->data, message->size);
    return true;
}

static void add_snapshot_packets(tw_worker *worker, tw_session *session, tw_tick tick) {
    for (uint32_t i = 0; i < tw_snapshot_encoder_count(worker->encoder); i++) {
        uint8_t input_ack = 0;
        bool has_ack = i == 0 && tw_input_buffer_write_ack(&session->inputs, tick, &input_ack);
        size_t size, offset = has_ack ? TW_INPUT_ACK_BYTES : 0;
        const uint8_t *datagram = tw_snapshot_encoder_datagram(worker->encoder, i, &size);

        tw_datagram_kind kind =
            has_ack ? TW_DATAGRAM_SNAPSHOT_WITH_INPUT_ACK : TW_DATAGRAM_SNAPSHOT;
        uint8_t *payload = add_packet(worker, session, kind, offset + size);
        if (!payload) return;
        payload[0] = input_ack;
        memcpy(payload + offset, datagram, size);
    }
}

static bool encode_snapshot(const broadcast *job, tw_worker *worker, tw_player_slot *slot) {
    const tw_server *server = job->server;
    tw_session *session = slot->session;
    tw_tick tick = tw_frame_tick(job->frame);
    uint32_t allowance;

    if (session->edit_count &&
        tw_sender_edit_view(session->sender,
                            (const tw_view_entry *)(worker->edits.data + session->edits_at),
                            session->edit_count, NULL) != TW_OK)
        return false;
    if (pace(&server->desc, slot, tick, &allowance)) {
        if (tw_sender_write(session->sender, allowance, worker->encoder, NULL) != TW_OK ||
            !send_codebook(worker, session))
            return false;
        add_snapshot_packets(worker, session, tick);
        if (tw_snapshot_encoder_count(worker->encoder) > 0)
            session->entities_visible += session->view.count;
    }

    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    tw_delivery_counts counts = {
        .bytes = sent->bytes + sent->datagrams * TW_SEAL_OVERHEAD,
        .datagrams = sent->datagrams,
        .acked = sent->datagrams_acked,
        .lost = sent->datagrams_lost,
    };
    tw_congestion_update(&session->congestion, counts, server->now_ns);
    return true;
}

/* ---- Jobs ---- */

static void prefetch_ahead(const broadcast *job, tw_player_slot *const *slots, uint32_t left) {
    const tw_server *server = job->server;
    const tw_session *after_next = tw_slots_prefetch(slots, left);
    const tw_player_slot *next = left > 1 ? slots[1] : NULL;
    if (!next || !next->session) return;

    if (job->step == encode_snapshot) {
        if (after_next) tw_sender_prefetch(after_next->sender);
        tw_sender_prefetch_view(next->session->sender);
    } else {
        tw_view_prefetch(&next->session->view, &next->viewer, &server->aoi);
    }
}

static void step_sessions(void *context, uint32_t worker) {
    const broadcast *job = context;
    tw_server *server = job->server;
    uint64_t first = (uint64_t)server->slot_count * worker / server->worker_count;
    uint64_t end = (uint64_t)server->slot_count * (worker + 1) / server->worker_count;

    for (uint64_t i = first; i < end; i++) {
        tw_player_slot *const *slots = server->order.slots + i;
        prefetch_ahead(job, slots, (uint32_t)(end - i));
        tw_session *session = tw_playing_session(*slots);
        if (session && !session->out_of_memory)
            session->out_of_memory = !job->step(job, &server->workers[worker], *slots);
    }
}

static void seal_packets(void *context, uint32_t worker) {
    const broadcast *job = context;
    size_t cursor = 0;
    packet_head head;
    for (uint8_t *packet; (packet = next_packet(&job->server->workers[worker], &cursor, &head));)
        tw_connection_seal(head.connection, head.kind, packet, head.size - TW_SEAL_OVERHEAD);
}

static void run_workers(broadcast *job, void (*run)(void *, uint32_t), tw_phase phase) {
    tw_server *server = job->server;
    tw_jobs_run(&server->desc.jobs, run, job, server->worker_count);
    tw_phase_end(server, phase);
}

static void send_packets(tw_worker *worker) {
    size_t cursor = 0;
    packet_head head;
    for (const uint8_t *packet; (packet = next_packet(worker, &cursor, &head));)
        tw_connection_send_sealed(head.connection, packet, head.size);
    tw_buffer_clear(&worker->packets);
    tw_buffer_clear(&worker->edits);
}

void tw_server_broadcast(tw_server *server, const tw_frame *frame) {
    if (server->stats.ticks % TICKS_BETWEEN_SORTS == 0)
        tw_client_order_sort(&server->order, &server->aoi);

    broadcast job = {server, frame, update_view_and_send_events};
    run_workers(&job, step_sessions, TW_PHASE_INTEREST);
    job.step = encode_snapshot;
    if (frame) run_workers(&job, step_sessions, TW_PHASE_ENCODE);
    run_workers(&job, seal_packets, TW_PHASE_SEAL);

    for (uint32_t i = 0; i < server->worker_count; i++) send_packets(&server->workers[i]);
    for (uint32_t i = server->slot_count; i-- > 0;) {
        tw_player_slot *slot = server->slots[i];
        if (slot->session && slot->session->out_of_memory)
            tw_slot_drop(server, slot, TW_REASON_MEMORY, TW_OUT_OF_MEMORY);
    }
    tw_endpoint_flush(server->endpoint);
    tw_phase_end(server, TW_PHASE_SEND);
}

bool tw_workers_create(tw_server *server) {
    const tw_allocator *allocator = &server->desc.allocator;
    uint32_t count = server->desc.jobs.run ? TW_MAX(server->desc.jobs.threads, 1) : 1;
    server->workers = tw_alloc(allocator, count, sizeof *server->workers);
    if (!server->workers) return false;

    server->worker_count = count;
    for (tw_worker *worker = server->workers; worker < server->workers + count; worker++) {
        worker->reliable_batch.allocator = allocator;
        worker->unreliable_batch.allocator = allocator;
        worker->packets.allocator = allocator;
        worker->edits.allocator = allocator;
        if (tw_snapshot_encoder_create(allocator, &worker->encoder, NULL) != TW_OK) return false;
    }
    return true;
}

void tw_workers_destroy(tw_server *server) {
    const tw_allocator *allocator = &server->desc.allocator;
    for (uint32_t i = 0; i < server->worker_count; i++) {
        tw_worker *worker = &server->workers[i];
        tw_view_scratch_free(&worker->view_scratch, allocator);
        tw_bitset_free(&worker->events, allocator);
        tw_buffer_free(&worker->reliable_batch);
        tw_buffer_free(&worker->unreliable_batch);
        tw_buffer_free(&worker->packets);
        tw_buffer_free(&worker->edits);
        tw_snapshot_encoder_destroy(worker->encoder);
    }
    tw_free(allocator, server->workers, server->worker_count, sizeof *server->workers);
}
