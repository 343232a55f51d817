#include "tick_stats.h"

#include "base/memory.h"

#include <tickwire/platform.h>
#include <tickwire/server.h>

void tw_tick_stats_add(tw_tick_stats *tick_stats, uint64_t start_ns, uint64_t end_ns,
                       const tw_server_stats *stats) {
    if (start_ns >= tick_stats->current_end_ns) {
        if (tick_stats->current.ticks) {
            tick_stats->history[tick_stats->seconds++ % TW_HISTORY_SECONDS] = tick_stats->current;
        }
        tick_stats->current = (tw_second_stats){0};
        bool on_time = start_ns < tick_stats->current_end_ns + TW_SECOND;
        tick_stats->current_end_ns = (on_time ? tick_stats->current_end_ns : start_ns) + TW_SECOND;
    }

    uint64_t tick_ns = end_ns - start_ns;
    tick_stats->current.ticks++;
    tick_stats->current.tick_ns += tick_ns;
    tick_stats->current.peak_tick_ns = TW_MAX(tick_stats->current.peak_tick_ns, tick_ns);
    tick_stats->current.bytes_sent += stats->bytes_sent - tick_stats->bytes_sent_before;
    tick_stats->bytes_sent_before = stats->bytes_sent;

    tw_histogram_add(&tick_stats->tick_times, tick_ns);
    tick_stats->entity_sum += stats->entities;
    tick_stats->clients_peak = TW_MAX(tick_stats->clients_peak, stats->players + stats->spectators);
}

void tw_tick_stats_sample_round_trips(tw_tick_stats *tick_stats, const tw_server *server,
                                      uint64_t now_ns) {
    if (now_ns < tick_stats->next_sample_ns) return;
    tick_stats->next_sample_ns = now_ns + TW_SECOND;
    for (uint32_t i = 0; i < tw_server_player_count(server); i++) {
        tw_player_stats player;
        if (tw_server_get_player_stats(server, tw_server_player_at(server, i), &player) &&
            player.round_trip_ns)
            tw_histogram_add(&tick_stats->round_trips, player.round_trip_ns);
    }
}
