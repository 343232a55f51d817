#include "relay.h"

#include "delay_buffer.h"
#include "spectator.h"

#include <stdlib.h>

enum {
    MIN_DELAY_MS = 250, /* a tick can be sent only once its chunk is full and encoded */
    MAX_CHUNK_MS = 1500,
    /* Viewers take each tick for complete, and can interpolate over one that is missing. So one
     * that the relay got only in part is sent only if nothing else has been for this long. */
    MAX_SKIP_MS = 250
};

typedef struct tick_arrival {
    struct tick_arrival *next;
    tw_tick tick;
    uint64_t ns;
    bool ends_world;
} tick_arrival;

struct match_relay {
    relay_desc desc;
    uint64_t now_ns;
    tw_result result;
    tw_error error;
    bool stopping;

    tw_client *client;
    bool upstream_ended;
    uint64_t ended_ns;
    delay_buffer buffer;
    tick_arrival *first, *last; /* of the ticks that the replay has not passed */

    tw_replay *replay;
    tw_server *server;
    bool is_early;  /* the replay is at a tick that is not due yet */
    bool is_unsent; /* or at one that was skipped */
    bool has_world, closing;
    uint32_t world;
    uint64_t sent_ns;
};

static bool note(match_relay *relay, tw_result result, const tw_error *err) {
    if (result != TW_OK && relay->result == TW_OK) {
        relay->result = result;
        relay->error = *err;
    }
    return result == TW_OK;
}

tw_result relay_result(const match_relay *relay, tw_error *err) {
    if (relay->result != TW_OK) *err = relay->error;
    return relay->result;
}

tw_result relay_create(const relay_desc *desc, match_relay **out, tw_error *err) {
    match_relay *relay = *out = allocate(1, sizeof *relay);
    relay->desc = *desc;
    if (desc->delay_ns < MIN_DELAY_MS * TW_MILLISECOND)
        relay->desc.delay_ns = MIN_DELAY_MS * TW_MILLISECOND;
    delay_buffer_init(&relay->buffer, desc->buffer_bytes);

    uint64_t chunk_ms = relay->desc.delay_ns / TW_MILLISECOND / 2;
    const tw_recorder_desc recording = {.sink = delay_buffer_sink(&relay->buffer),
                                        .chunk_ms = chunk_ms < MAX_CHUNK_MS ? (uint32_t)chunk_ms
                                                                            : MAX_CHUNK_MS,
                                        .wait_for_disk = true};
    tw_result result = tw_client_create(&desc->upstream, &relay->client, err);
    return result == TW_OK ? tw_client_record(relay->client, &recording, err) : result;
}

static void drop_first_arrival(match_relay *relay) {
    tick_arrival *first = relay->first;
    relay->first = first->next;
    if (!relay->first) relay->last = NULL;
    free(first);
    delay_buffer_refund(&relay->buffer, sizeof *first);
}

void relay_destroy(match_relay *relay) {
    if (!relay) return;
    tw_client_destroy(relay->client);
    tw_server_destroy(relay->server);
    tw_replay_close(relay->replay);
    while (relay->first) drop_first_arrival(relay);
    delay_buffer_free(&relay->buffer);
    free(relay);
}

void relay_stop(match_relay *relay) {
    relay->stopping = true;
}

/* ---- From the server ---- */

static void add_arrival(match_relay *relay, tw_tick tick) {
    if (!delay_buffer_charge(&relay->buffer, sizeof(tick_arrival))) return;
    tick_arrival *arrival = allocate(1, sizeof *arrival);
    *arrival = (tick_arrival){.tick = tick, .ns = relay->now_ns};
    *(relay->last ? &relay->last->next : &relay->first) = arrival;
    relay->last = arrival;
}

static void receive(match_relay *relay) {
    tw_error err;
    if (relay->buffer.overflowed)
        note(relay, tw_fail(&err, TW_ERR_LIMIT, "the delay needs more memory than --buffer allows"),
             &err);
    if (relay->result != TW_OK || relay->stopping) tw_client_leave(relay->client);

    bool goes_on = tw_client_update(relay->client, relay->now_ns, NULL) == TW_OK;
    for (tw_notice notice; tw_client_poll(relay->client, &notice);) {
        if (notice.kind == TW_NOTICE_TICK) add_arrival(relay, notice.tick);
        if (notice.kind == TW_NOTICE_LEVEL && relay->last) relay->last->ends_world = true;
    }
    if (goes_on) return;

    relay->upstream_ended = true;
    relay->ended_ns = relay->now_ns;
    if (!relay->stopping) note(relay, spectator_result(relay->client, &err), &err);
    note(relay, tw_client_stop_recording(relay->client, &err), &err);
}

/* ---- To the viewers ---- */

static tw_result start_serving(match_relay *relay, tw_error *err) {
    const tw_replay_desc following = {.source = delay_buffer_source(&relay->buffer),
                                      .follow = true,
                                      .hide_owner_only = !relay->desc.owner_data,
                                      .logger = warning_logger()};
    tw_result result = tw_replay_open(&following, &relay->replay, err);
    if (result != TW_OK) return result;

    tw_server_desc desc = broadcast_desc(&relay->desc.broadcast, relay->replay);
    desc.game_version = tw_client_game_version(relay->client);
    desc.await_world = true;
    result = tw_server_create(&desc, &relay->server, err);
    if (result == TW_OK && relay->desc.web)
        result = tw_server_listen(relay->server, relay->desc.web, err);
    return result == TW_OK ? tw_server_listen(relay->server, relay->desc.listener, err) : result;
}

/* What no arrival accounts for is due when the end of the connection is. */
static bool next_is_due(const match_relay *relay) {
    if (!relay->first && !relay->upstream_ended) return false;
    uint64_t arrived_ns = relay->first ? relay->first->ns : relay->ended_ns;
    return relay->now_ns - arrived_ns >= relay->desc.delay_ns;
}

static tw_result send_tick(match_relay *relay, tw_error *err) {
    relay->is_unsent = false;
    relay->sent_ns = relay->now_ns;
    return broadcast_tick(relay->server, relay->now_ns, err);
}

/* The replay's tick has come due. */
static tw_result release_tick(match_relay *relay, tw_error *err) {
    const tw_replay_tick *tick = tw_replay_current(relay->replay);
    bool must_send = tick->complete || !relay->first || relay->first->ends_world;
    if (relay->first && relay->first->tick == tick->tick) drop_first_arrival(relay);
    relay->is_early = false;
    relay->is_unsent = true;

    tw_result result = TW_OK;
    if (!relay->has_world || tick->world != relay->world)
        result = tw_server_set_world(relay->server, tw_replay_mirror(relay->replay), tick->level,
                                     tick->level_size, err);
    relay->has_world = true;
    relay->world = tick->world;

    if (result == TW_OK) result = broadcast_events(relay->replay, false, err);
    return result == TW_OK && must_send ? send_tick(relay, err) : result;
}

/* TW_ERR_CLOSED when all has been sent. */
static tw_result send_what_is_due(match_relay *relay, tw_error *err) {
    tw_result result = TW_OK;
    while (result == TW_OK && next_is_due(relay)) {
        if (relay->is_early) {
            result = release_tick(relay, err);
            continue;
        }
        result = tw_replay_step(relay->replay, err);
        if (result != TW_OK) break;

        delay_buffer_trim(&relay->buffer);
        relay->is_early = true;
        while (relay->first && relay->first->tick < tw_replay_current(relay->replay)->tick)
            drop_first_arrival(relay);
    }

    bool ended = result == TW_ERR_CLOSED && relay->upstream_ended;
    if (result != TW_OK && result != TW_ERR_CLOSED) return result;
    bool overdue = ended || relay->now_ns - relay->sent_ns >= MAX_SKIP_MS * TW_MILLISECOND;
    result = relay->is_unsent && !relay->is_early && overdue ? send_tick(relay, err) : TW_OK;
    return result == TW_OK && ended ? TW_ERR_CLOSED : result;
}

relay_state relay_update(match_relay *relay, uint64_t now_ns) {
    relay->now_ns = now_ns;
    if (!relay->upstream_ended) receive(relay);

    tw_error err;
    if (!relay->replay && !relay->stopping && !delay_buffer_is_empty(&relay->buffer))
        relay->stopping = !note(relay, start_serving(relay, &err), &err);
    if (!relay->server) return relay->upstream_ended ? RELAY_ENDED : RELAY_JOINING;

    if (!relay->closing) {
        tw_result result = relay->stopping ? TW_ERR_CLOSED : send_what_is_due(relay, &err);
        if (result != TW_ERR_CLOSED) note(relay, result, &err);
        relay->closing = result != TW_OK;
        bool is_over = !relay->stopping && relay->result == TW_OK;
        if (relay->closing)
            tw_server_close(relay->server, is_over ? "the match ended" : "the relay has stopped");
    }
    tw_server_pump(relay->server, now_ns);
    return relay->upstream_ended && tw_server_closed(relay->server) ? RELAY_ENDED : RELAY_SERVING;
}
