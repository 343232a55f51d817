/* Statistics. Sessions count for themselves, so that jobs share no counter, and are summed here. */
#include "server_state.h"

#include <inttypes.h>

const char *tw_phase_name(tw_phase phase) {
    static const char *const names[] = {"receive",  "systems", "capture", "record",
                                        "interest", "encode",  "seal",    "send"};
    return (size_t)phase < TW_COUNT(names) ? names[phase] : NULL;
}

void tw_phase_begin(tw_server *server) {
    if (server->desc.clock) server->phase_start_ns = server->desc.clock();
}

void tw_phase_end(tw_server *server, tw_phase phase) {
    uint64_t start_ns = server->phase_start_ns;
    tw_phase_begin(server);
    server->stats.phase_ns[phase] += server->phase_start_ns - start_ns;
}

void tw_stats_add_session(tw_server_stats *stats, const tw_session *session) {
    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    stats->snapshots += sent->snapshots;
    stats->snapshot_bytes += sent->bytes;
    stats->datagrams_acked += sent->datagrams_acked;
    stats->datagrams_lost += sent->datagrams_lost;
    stats->entities_visible += session->entities_visible;
    stats->entities_sent += sent->entries;
    stats->entities_put_off += sent->deferred;
    stats->entities_withheld += sent->withheld;
    stats->events_sent += session->events.sent;
    stats->events_dropped += session->events.dropped;
    stats->inputs_missing += session->inputs.missing;
}

static uint64_t clamp_count(const tw_server *server, uint32_t lane) {
    return tw_capture_clamps(server->capture)[lane] + server->clamps[lane];
}

tw_server_stats tw_server_get_stats(const tw_server *server) {
    tw_server_stats stats = server->stats;
    for (uint32_t i = 0; i < server->players.count; i++) {
        const tw_player_slot *slot = server->players.by_id[i];
        if (!slot->session) {
            stats.away++;
            continue;
        }
        stats.spectators += slot->viewer.spectator;
        stats.players += !slot->viewer.spectator;
        tw_stats_add_session(&stats, slot->session);
    }

    tw_endpoint_stats endpoint = tw_endpoint_get_stats(server->endpoint);
    stats.pending = endpoint.pending;
    stats.bytes_sent = endpoint.traffic.bytes_sent;
    stats.bytes_received = endpoint.traffic.bytes_received;
    stats.packets_sent = endpoint.traffic.packets_sent;
    stats.packets_received = endpoint.traffic.packets_received;
    stats.packets_rejected = endpoint.traffic.packets_rejected;

    const tw_frame *frame = tw_history_newest(server->history);
    stats.entities = frame ? tw_frame_entity_count(frame) : 0;
    stats.world_changes = server->epoch;
    stats.recording = server->recording.recorder != NULL;
    if (stats.recording) {
        tw_recorder_stats recorded = tw_recorder_get_stats(server->recording.recorder);
        stats.recording_bytes = recorded.bytes_written;
        stats.recording_failed = server->recording.result != TW_OK || recorded.ticks_dropped;
    }
    for (uint32_t lane = 0; lane < server->layout->lane_count; lane++)
        stats.values_clamped += clamp_count(server, lane);
    return stats;
}

uint64_t tw_server_count_endings(const tw_server *server, tw_reason reason) {
    if ((uint32_t)reason >= TW_REASON_COUNT) return 0;
    return tw_endpoint_get_stats(server->endpoint).endings[reason];
}

/* The part that a lane is in. */
static const tw_part *part_of(const tw_layout *layout, uint32_t lane) {
    const tw_part *part = layout->parts;
    while (lane - part->first_lane >= part->lane_count) part++;
    return part;
}

bool tw_server_next_clamp(const tw_server *server, uint32_t *cursor, tw_clamped_field *out) {
    const tw_layout *layout = server->layout;
    while (*cursor < layout->lane_count) {
        uint32_t lane = (*cursor)++;
        if (clamp_count(server, lane) == 0) continue;

        *out = (tw_clamped_field){
            .type = part_of(layout, lane)->type->name,
            .field = layout->lanes[lane].field->name,
            .count = clamp_count(server, lane),
        };
        return true;
    }
    return false;
}

const tw_profile *tw_server_profile(tw_server *server) {
    return tw_profile_builder_read(&server->profile);
}

bool tw_server_get_player_stats(const tw_server *server, tw_player player, tw_player_stats *out) {
    const tw_player_slot *slot = tw_slot_find(&server->players, player);
    if (!slot) return false;

    *out = (tw_player_stats){.state = TW_PLAYER_AWAY, .spectator = slot->viewer.spectator};
    out->present_ns = server->now_ns - slot->joined_ns;
    out->muted = tw_server_is_muted(server, player);
    tw_copy_text(out->name, sizeof out->name, slot->name);
    tw_copy_text(out->address, sizeof out->address, slot->address);
    const tw_session *session = slot->session;
    if (slot->reconnect_count > 0) out->state = TW_PLAYER_LOADING;
    if (!session) return true;

    tw_connection_stats link = tw_connection_get_stats(session->connection);
    out->state = session->playing ? TW_PLAYER_PLAYING : TW_PLAYER_LOADING;
    out->round_trip_ns = link.round_trip_ns;
    out->jitter_ns = link.jitter_ns;
    out->loss = link.loss_out;
    out->bytes_sent = link.traffic.bytes_sent;
    out->bytes_received = link.traffic.bytes_received;
    out->queued_bytes = link.queued_bytes;
    out->budget = tw_bandwidth_limit(&session->bandwidth, slot->budget);

    const tw_sender_stats *sent = tw_sender_get_stats(session->sender);
    out->snapshots = sent->snapshots;
    out->snapshot_bytes = sent->bytes;
    out->entities_visible = tw_view_size(&session->view);
    out->entities_sent = sent->entries;
    out->entities_put_off = sent->deferred;
    out->acknowledged = session->playing && sent->fully_acked;
    out->acknowledged_tick = out->acknowledged ? sent->fully_acked_tick : 0;
    out->events_dropped = session->events.dropped;
    out->wire_bytes_sent = tw_connection_wire_bytes(session->connection);
    out->inputs_missing = session->inputs.missing;
    out->inputs_late = session->inputs.late;
    return true;
}

void tw_server_log_warnings(tw_server *server) {
    const tw_logger *logger = &server->desc.logger;
    tw_clamped_field clamp;
    for (uint32_t cursor = 0; tw_server_next_clamp(server, &cursor, &clamp);) {
        if (!server->clamp_logged[cursor - 1])
            tw_log(logger, TW_LOG_WARNING, "%s.%s is out of its range, and is sent clamped",
                   clamp.type, clamp.field);
        server->clamp_logged[cursor - 1] = true;
    }

    for (uint32_t i = 0; i < server->players.count && !server->drops_logged; i++) {
        const tw_player_slot *slot = server->players.by_id[i];
        server->drops_logged = slot->session && slot->session->events.dropped > 0;
        if (server->drops_logged)
            tw_log(logger, TW_LOG_WARNING,
                   "unreliable events do not fit the bandwidth of player %" PRIu64
                   ", so some are dropped; from now on they are only counted",
                   slot->id);
    }

    /* One line a time is enough, however many clients it concerns. */
    tw_entity withheld = 0;
    for (uint32_t i = 0; i < server->players.count; i++) {
        tw_session *session = server->players.by_id[i]->session;
        tw_entity last = session ? tw_sender_get_stats(session->sender)->last_withheld : 0;
        if (!last || last == session->withheld_logged) continue;
        withheld = session->withheld_logged = last;
    }
    if (withheld)
        tw_log(logger, TW_LOG_WARNING,
               "entity %" PRIu32 ":%" PRIu32 " is withheld: its components take more than 128 KiB",
               tw_entity_index(withheld), tw_entity_generation(withheld));
}
