/* Prometheus's text format. No label names a player: there would be no end of series. */
#include "ops.h"

#include "base/housekeeping.h"
#include "base/os.h"

#include <inttypes.h>
#include <stdio.h>

/* A histogram's bounds are powers of two, in nanoseconds: for ticks 0.13 ms to 0.27 s, and for
 * round trips 1 ms to 2.1 s. */
enum { BOUND_COUNT = 12, TICK_FIRST_POWER = 17, ROUND_TRIP_FIRST_POWER = 20, LABEL_SIZE = 512 };

static void put_escaped(tw_buffer *out, const char *text, bool quoted) {
    char printable[LABEL_SIZE];
    for (const char *at = tw_printable(text, printable, sizeof printable); *at; at++) {
        if (*at == '\\' || (quoted && *at == '"')) tw_put_bytes(out, "\\", 1);
        tw_put_bytes(out, at, 1);
    }
}

static void declare(tw_buffer *out, const char *name, const char *type, const char *help) {
    tw_put_format(out, "# HELP tickwire_%s ", name);
    put_escaped(out, help, false);
    tw_put_format(out, "\n# TYPE tickwire_%s %s\n", name, type);
}

static void put_labelled(tw_buffer *out, const char *name, const char *label, const char *text,
                         double value) {
    tw_put_format(out, "tickwire_%s{%s=\"", name, label);
    put_escaped(out, text, true);
    tw_put_format(out, "\"} %.15g\n", value);
}

static void put_single(tw_buffer *out, const char *name, const char *type, const char *help,
                       uint64_t value) {
    declare(out, name, type, help);
    tw_put_format(out, "tickwire_%s %" PRIu64 "\n", name, value);
}

static void put_histogram(tw_buffer *out, const char *name, const char *help,
                          const tw_histogram *times, int first_power) {
    declare(out, name, "histogram", help);
    for (int power = first_power; power < first_power + BOUND_COUNT; power++) {
        uint64_t bound_ns = UINT64_C(1) << power;
        tw_put_format(out, "tickwire_%s_bucket{le=\"%.10g\"} %" PRIu64 "\n", name,
                      tw_ratio(bound_ns, TW_SECOND), tw_histogram_count_below(times, bound_ns));
    }
    tw_put_format(out, "tickwire_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, times->count);
    tw_put_format(out, "tickwire_%s_sum %.9f\n", name, tw_ratio(times->sum_ns, TW_SECOND));
    tw_put_format(out, "tickwire_%s_count %" PRIu64 "\n", name, times->count);
}

static void put_time_spent(tw_buffer *out, const tw_ops *ops, const tw_server_stats *stats) {
    declare(out, "phase_seconds_total", "counter",
            "Time spent in each phase of a tick. seal is encryption.");
    for (tw_phase phase = 0; tw_phase_name(phase); phase++) {
        put_labelled(out, "phase_seconds_total", "phase", tw_phase_name(phase),
                     tw_ratio(stats->phase_ns[phase], TW_SECOND));
    }

    declare(out, "system_seconds_total", "counter", "Time spent in each system.");
    tw_system_stats system;
    for (uint32_t i = 0; tw_schedule_get_stats(ops->match.schedule, i, &system); i++) {
        put_labelled(out, "system_seconds_total", "system", system.name,
                     tw_ratio(system.total_ns, TW_SECOND));
    }
}

static void put_clients(tw_buffer *out, const tw_ops *ops, const tw_server_stats *stats) {
    declare(out, "clients", "gauge", "Clients, by what they are doing.");
    put_labelled(out, "clients", "state", "playing", stats->players);
    put_labelled(out, "clients", "state", "watching", stats->spectators);
    put_labelled(out, "clients", "state", "away", stats->away);
    put_labelled(out, "clients", "state", "pending", stats->pending);

    declare(out, "endings_total", "counter",
            "Disconnects and refused connections, by reason. narrow_path is an MTU black hole.");
    for (tw_reason reason = TW_REASON_LEFT; reason <= TW_REASON_MEMORY; reason++) {
        put_labelled(out, "endings_total", "reason", tw_reason_name(reason),
                     (double)tw_server_count_endings(ops->match.server, reason));
    }
}

static void put_clamps(tw_buffer *out, const tw_server *server) {
    declare(out, "field_clamped_total", "counter",
            "Out-of-range values that were clamped, by field.");
    tw_clamped_field clamp;
    for (uint32_t cursor = 0; tw_server_next_clamp(server, &cursor, &clamp);) {
        char field[LABEL_SIZE];
        snprintf(field, sizeof field, "%s.%s", clamp.type, clamp.field);
        put_labelled(out, "field_clamped_total", "field", field, (double)clamp.count);
    }
}

static void put_totals(tw_buffer *out, const tw_ops *ops, const tw_server_stats *stats) {
    tw_transport_stats wire = tw_transport_get_stats(ops->transport);
    const struct {
        const char *name;
        uint64_t value;
        const char *help;
    } counters[] = {
        {"ticks_total", stats->ticks, "Ticks run."},
        {"late_ticks_total", ops->pacer.late_ticks, "Ticks begun when the next was already due."},
        {"sent_bytes_total", stats->bytes_sent, "Encrypted bytes sent."},
        {"received_bytes_total", stats->bytes_received, "Encrypted bytes received."},
        {"snapshots_total", stats->snapshots, "Snapshots sent."},
        {"snapshot_bytes_total", stats->snapshot_bytes, "Snapshot bytes, before encryption."},
        {"datagrams_acked_total", stats->datagrams_acked, "Snapshot datagrams that arrived."},
        {"datagrams_lost_total", stats->datagrams_lost, "Snapshot datagrams never acknowledged."},
        {"datagrams_dropped_total", wire.datagrams_dropped, "Malformed or rate-limited datagrams."},
        {"packets_rejected_total", stats->packets_rejected, "Altered, replayed or old packets."},
        {"entities_visible_total", stats->entities_visible,
         "Relevant entities, summed over snapshots."},
        {"entities_sent_total", stats->entities_sent, "Entity updates (deltas) sent."},
        {"entities_put_off_total", stats->entities_put_off, "Updates deferred by a bandwidth cap."},
        {"entities_withheld_total", stats->entities_withheld,
         "Oversize updates, which were not sent."},
        {"values_clamped_total", stats->values_clamped, "Out-of-range values that were clamped."},
        {"events_sent_total", stats->events_sent, "Events sent to clients."},
        {"events_dropped_total", stats->events_dropped,
         "Unreliable events that did not fit the bandwidth."},
        {"inputs_missing_total", stats->inputs_missing, "Inputs that did not come in time."},
        {"log_lines_dropped_total", tw_dropped_output_lines(),
         "Log lines dropped behind a slow reader."},
    };
    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++) {
        put_single(out, counters[i].name, "counter", counters[i].help, counters[i].value);
    }

    put_single(out, "entities", "gauge", "Entities in the last frame.", stats->entities);
    put_single(out, "half_open_peers", "gauge", "Peers that never finished connecting.",
               wire.half_open_peers);
    put_single(out, "throttled_peers", "gauge", "Peers that asked ENet to drop their datagrams.",
               wire.throttled_peers);
}

static void put_process(tw_buffer *out, const tw_ops *ops) {
    const char *game_version = ops->options.server.game_version;
    declare(out, "build_info", "gauge",
            "Always 1. The labels give the versions of the library and the game.");
    tw_put_format(out, "tickwire_build_info{version=\"%s\",program=\"", tw_version());
    put_escaped(out, ops->desc->program, true);
    tw_put_format(out, "\",game_version=\"");
    put_escaped(out, game_version ? game_version : "", true);
    tw_put_format(out, "\"} 1\n");

    put_single(out, "max_clients", "gauge", "Capacity: the most clients at once.",
               ops->options.server.max_clients);
    put_single(out, "paused", "gauge", "1 while the match is paused.", ops->paused);
    uint64_t resident = tw_resident_bytes();
    if (resident)
        put_single(out, "resident_memory_bytes", "gauge", "The process's resident memory.",
                   resident);
    if (ops->rcon)
        put_single(out, "rcon_wrong_passwords_total", "counter", "RCON logins that were refused.",
                   tw_rcon_wrong_passwords(ops->rcon));
}

static void put_seconds(tw_buffer *out, const char *name, const char *help, double seconds) {
    declare(out, name, "gauge", help);
    tw_put_format(out, "tickwire_%s %.3f\n", name, seconds);
}

static double seconds_since(uint64_t then_ns) {
    return tw_ratio(tw_now_ns() - then_ns, TW_SECOND);
}

/* An age is there only while that file is being kept, so that an alert needs no other condition. */
static void put_files(tw_buffer *out, const tw_ops *ops) {
    put_single(out, "save_failures_total", "counter", "Saves that failed.", ops->saver.failures);
    if (ops->options.save) {
        put_seconds(out, "save_age_seconds",
                    "Time since the world was last saved, or since the start.",
                    seconds_since(ops->saver.saved_ns));
        put_seconds(out, "save_interval_seconds", "How often it is to be saved; 0 is only at exit.",
                    tw_options_save_seconds(&ops->options));
    }
    put_single(out, "recording_failures_total", "counter",
               "Recordings that did not start, or lost ticks.", ops->recordings.failures);
    if (ops->recordings.expected) {
        put_seconds(out, "recording_age_seconds",
                    "Time since the recording last grew, pauses aside.",
                    seconds_since(ops->recordings.progress_ns));
    }
}

void tw_ops_write_metrics(const tw_ops *ops, tw_buffer *out) {
    tw_server_stats stats = tw_server_get_stats(ops->match.server);
    put_histogram(out, "tick_duration_seconds", "How long a whole tick took.",
                  &ops->tick_stats.tick_times, TICK_FIRST_POWER);
    put_histogram(out, "round_trip_seconds", "Each client's smoothed RTT, sampled once a second.",
                  &ops->tick_stats.round_trips, ROUND_TRIP_FIRST_POWER);
    put_process(out, ops);
    put_files(out, ops);
    put_time_spent(out, ops, &stats);
    put_clients(out, ops, &stats);
    put_totals(out, ops, &stats);
    put_clamps(out, ops->match.server);

    for (const tw_counter *counter = ops->desc->counters; counter && counter->name; counter++) {
        char name[LABEL_SIZE];
        snprintf(name, sizeof name, "game_%s_total", counter->name);
        put_single(out, name, "counter", counter->help ? counter->help : counter->name,
                   *counter->value);
    }
}
