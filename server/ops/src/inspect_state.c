/* /state: all that the inspector's page shows, as one JSON object. */
#include "ops.h"

#include <stdio.h>

static json_t *list_history(const tw_tick_stats *tick_stats) {
    json_t *list = json_array();
    uint64_t kept =
        tick_stats->seconds < TW_HISTORY_SECONDS ? tick_stats->seconds : TW_HISTORY_SECONDS;
    for (uint64_t i = tick_stats->seconds - kept; i < tick_stats->seconds; i++) {
        const tw_second_stats *second = &tick_stats->history[i % TW_HISTORY_SECONDS];
        json_t *item = json_object();
        json_object_set_new(item, "tick_ms", tw_json_ms(second->tick_ns / second->ticks));
        json_object_set_new(item, "peak_tick_ms", tw_json_ms(second->peak_tick_ns));
        json_object_set_new(item, "bytes_sent", tw_json_count(second->bytes_sent));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *list_systems(const tw_schedule *schedule) {
    json_t *list = json_array();
    tw_system_stats system;
    for (uint32_t i = 0; tw_schedule_get_stats(schedule, i, &system); i++) {
        json_t *item = json_object();
        json_object_set_new(item, "name", tw_json_text(system.name));
        json_object_set_new(item, "mean_us",
                            json_real(tw_ratio(system.total_ns, system.runs) / 1e3));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *list_clients(const tw_server *server) {
    json_t *list = json_array();
    for (uint32_t i = 0; i < tw_server_player_count(server); i++) {
        tw_player_stats stats;
        tw_player player = tw_server_player_at(server, i);
        if (!tw_server_get_player_stats(server, player, &stats)) continue;

        json_t *item = json_object();
        json_object_set_new(item, "id", json_sprintf("%" PRIu64, player));
        json_object_set_new(item, "name", tw_json_text(stats.name));
        json_object_set_new(item, "round_trip_ms", tw_json_ms(stats.round_trip_ns));
        json_object_set_new(item, "loss", json_real(stats.loss));
        json_object_set_new(item, "visible", tw_json_count(stats.entities_visible));
        json_object_set_new(item, "bytes_sent", tw_json_count(stats.bytes_sent));
        json_array_append_new(list, item);
    }
    return list;
}

static void append_cost(json_t *list, const char *name, uint64_t bits, const tw_profile *profile) {
    if (!bits) return;
    uint64_t records = profile->updates + profile->spawns + profile->despawns;
    json_t *item = json_object();
    json_object_set_new(item, "name", tw_json_text(name));
    json_object_set_new(item, "bits", json_real(tw_ratio(bits, records)));
    json_array_append_new(list, item);
}

static json_t *list_fields(const tw_profile *profile) {
    json_t *list = json_array();
    append_cost(list, "(ids)", profile->id_bits, profile);
    append_cost(list, "(masks)", profile->mask_bits, profile);
    for (uint32_t i = 0; i < profile->field_count; i++) {
        const tw_field_profile *cost = &profile->fields[i];
        char name[256] = "(parents and teleports)";
        if (cost->type) snprintf(name, sizeof name, "%s.%s", cost->type->name, cost->field->name);
        append_cost(list, name, cost->bits, profile);
    }
    return list;
}

void tw_ops_write_state(const tw_ops *ops, const char *filter, tw_buffer *out) {
    const tw_match *match = &ops->match;
    json_t *state = json_object();
    json_object_set_new(state, "program", tw_json_text(ops->desc->program));
    json_object_set_new(state, "tick", tw_json_count(tw_world_tick(match->world)));
    json_object_set_new(state, "tick_rate", tw_json_count(match->tick_rate));
    json_object_set_new(state, "paused", json_boolean(ops->paused));
    json_object_set_new(state, "late_ticks", tw_json_count(ops->pacer.late_ticks));
    json_object_set_new(state, "entity_count", tw_json_count(tw_entity_count(match->world)));
    json_object_set_new(state, "history_seconds", tw_json_count(TW_HISTORY_SECONDS));
    json_object_set_new(state, "history", list_history(&ops->tick_stats));
    json_object_set_new(state, "systems", list_systems(match->schedule));
    json_object_set_new(state, "clients", list_clients(match->server));
    json_object_set_new(state, "fields", list_fields(tw_server_profile(match->server)));
    tw_inspect_entities(match->world, filter, state);

    tw_put_json(out, state, JSON_COMPACT);
    json_decref(state);
}
