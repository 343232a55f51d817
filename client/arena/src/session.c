/* Connects, loads levels, counts, and leaves on time. */
#include "session.h"

#include <arena/map.h>
#include <arena/rules.h>

#include <tickwire/browser.h>

static tw_result connect_transport(const session_desc *desc, tw_transport **out, tw_error *err) {
#ifdef __EMSCRIPTEN__
    tw_result result =
        tw_browser_connect(&(tw_browser_desc){.url = desc->options->address}, out, err);
#else
    tw_result result =
        tw_enet_connect(&(tw_enet_desc){.address = desc->options->address}, out, err);
#endif

    tw_conditions link = desc->options->conditions;
    if (result != TW_OK || link.latency_ms + link.jitter_ms + link.loss_percent == 0) return result;
    return tw_transport_worsen(out, &(tw_network_desc){.seed = desc->seed, .conditions = link},
                               err);
}

static tw_result create_systems(tw_schedule **out, tw_error *err) {
    tw_result result = tw_schedule_create(NULL, out, err);
    return result == TW_OK ? arena_add_predicted_systems(*out, err) : result;
}

static tw_result create_client(client_session *self, const session_desc *desc, tw_error *err) {
    tw_client_desc client = {
        .transport = self->transport,
        .schema = &arena_schema,
        .name = desc->name,
        .credentials = desc->options->credentials,
        .ticket = desc->options->ticket,
        .wait_for_ready = true,
        .light = desc->light,
        .prediction = {.schedule = self->predicted_systems, .game = desc->game}};
    tw_result result = tw_client_create(&client, &self->client, err);
    if (result == TW_OK && !desc->light) self->displayed = tw_client_displayed(self->client);
    return result;
}

static tw_result start_recording(client_session *self, const session_desc *desc, tw_error *err) {
    tw_recorder_desc recording = {.path = desc->record_path,
                                  .overwrite = desc->options->force,
                                  .metadata = &(tw_metadata){"game", "arena"},
                                  .metadata_count = 1};
    tw_result result = tw_client_record(self->client, &recording, err);
    if (result != TW_ERR_EXISTS) return result;
    return tw_fail(err, result, "%s; --force replaces it", err->message);
}

static void release(client_session *self) {
    tw_client_destroy(self->client);
    tw_schedule_destroy(self->predicted_systems);
    tw_transport_destroy(self->transport);
    *self = (client_session){0};
}

tw_result session_open(client_session *self, const session_desc *desc, tw_error *err) {
    *self = (client_session){.ticks_to_stay = desc->options->ticks};

    tw_result result = connect_transport(desc, &self->transport, err);
    if (result == TW_OK && !desc->light) result = create_systems(&self->predicted_systems, err);
    if (result == TW_OK) result = create_client(self, desc, err);
    if (result == TW_OK && desc->record_path) result = start_recording(self, desc, err);
    if (result != TW_OK) release(self);
    return result;
}

static void add_counts(const client_session *self, report *totals) {
    tw_client_stats stats = tw_client_get_stats(self->client);
    tw_prediction_stats prediction = tw_client_get_prediction_stats(self->client);

    totals->connected += self->connected;
    totals->ticks_applied += stats.ticks_applied;
    totals->ticks_complete += stats.ticks_complete;
    totals->ticks_predicted += prediction.ticks_predicted;
    totals->corrections += prediction.corrections;
    totals->frames += prediction.frames;
    totals->frames_starved += prediction.frames_starved;
    totals->bytes_received += stats.bytes_received;
    totals->shots += self->shots;
    totals->hits += self->hits;
}

static tw_result judge_ending(const client_session *self, tw_error *err) {
    if (self->failure.message[0]) return tw_fail(err, TW_ERR_FORMAT, "%s", self->failure.message);

    const tw_ending *ending = tw_client_ending(self->client);
    bool left = ending->reason == TW_REASON_NONE || ending->reason == TW_REASON_LEFT;
    bool match_over = ending->reason == TW_REASON_SHUTDOWN && self->connected;
    return left || match_over ? TW_OK : tw_fail(err, TW_ERR_CLOSED, "%s", ending->message);
}

tw_result session_close(client_session *self, report *totals, tw_error *err) {
    add_counts(self, totals);
    tw_result result = tw_client_stop_recording(self->client, err);
    if (result == TW_OK) result = judge_ending(self, err);
    release(self);
    return result;
}

/* The map goes into the mirror, where the predicted systems look for it. */
static void load_level(client_session *self, const tw_notice *notice) {
    tw_world *mirror = tw_client_mirror(self->client);
    if (arena_level_load(mirror, notice->level, notice->level_size, &self->failure) == TW_OK)
        tw_client_ready(self->client);
    else
        tw_client_leave(self->client);
}

static void note_tick(client_session *self, tw_tick tick, bool complete) {
    self->tick = tick;
    self->complete = complete;
    if (self->ticks_to_stay == 0) return;

    if (self->leave_tick == 0) self->leave_tick = tick + self->ticks_to_stay - 1;
    if (tick >= self->leave_tick) tw_client_leave(self->client);
}

static void count_shots(client_session *self) {
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(self->displayed, 0, &cursor, &event);) {
        const arena_hit *hit = arena_hit_from(&event);
        self->shots += event.type == ARENA_SHOT;
        self->hits += hit && hit->cause == ARENA_CAUSE_RIFLE;
    }
}

void session_update(client_session *self, uint64_t now_ns) {
    tw_client_update(self->client, now_ns, NULL); /* it fails only by ending */

    for (tw_notice notice; tw_client_poll(self->client, &notice);) {
        switch (notice.kind) {
        case TW_NOTICE_CONNECTED: self->connected = true; break;
        case TW_NOTICE_LEVEL: load_level(self, &notice); break;
        case TW_NOTICE_TICK: note_tick(self, notice.tick, notice.complete); break;
        default: break;
        }
    }
    if (self->displayed) count_shots(self);
}

bool session_ended(const client_session *self) {
    return tw_client_get_state(self->client) == TW_CLIENT_ENDED;
}

const char *session_ending_title(const client_session *self) {
    if (!self->connected) return "Cannot join";
    bool over = tw_client_ending(self->client)->reason == TW_REASON_SHUTDOWN;
    return over ? "Game over" : "Disconnected";
}

const arena_map *session_map(const client_session *self) {
    return arena_map_get(tw_client_mirror(self->client));
}

tw_entity session_body(const client_session *self) {
    tw_player player = tw_client_player(self->client);
    tw_query q = tw_query_begin(
        self->displayed,
        &(tw_query_desc){.all = {ARENA_TRANSFORM}, .none = {ARENA_ROCKET}, .owner = player});
    return player && tw_query_next(&q) ? q.entity : 0;
}
