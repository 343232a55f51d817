/* Tick statistics, beside the server's own counters: over the whole run, and for each second. */
#ifndef TW_OPS_TICK_STATS_H
#define TW_OPS_TICK_STATS_H

#include "histogram.h"

#include <tickwire/server_stats.h>

enum { TW_HISTORY_SECONDS = 60 };

typedef struct tw_second_stats {
    uint64_t ticks, tick_ns, peak_tick_ns;
    uint64_t bytes_sent;
} tw_second_stats;

typedef struct tw_tick_stats {
    tw_histogram tick_times;
    tw_histogram round_trips; /* each client's, once a second */
    uint64_t next_sample_ns;
    uint64_t entity_sum; /* over all ticks */
    uint32_t clients_peak;

    tw_second_stats history[TW_HISTORY_SECONDS]; /* a ring */
    uint64_t seconds;                            /* that have ended */
    tw_second_stats current;
    uint64_t current_end_ns, bytes_sent_before;
} tw_tick_stats;

void tw_tick_stats_add(tw_tick_stats *tick_stats, uint64_t start_ns, uint64_t end_ns,
                       const tw_server_stats *stats);
void tw_tick_stats_sample_round_trips(tw_tick_stats *tick_stats, const tw_server *server,
                                      uint64_t now_ns);

#endif
