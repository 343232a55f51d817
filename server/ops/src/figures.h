/* What ops measures beside the server's own counters: over the whole run, and second by second. */
#ifndef TW_OPS_FIGURES_H
#define TW_OPS_FIGURES_H

#include "histogram.h"

#include <tickwire/server_stats.h>

enum { TW_HISTORY_SECONDS = 60 };

typedef struct tw_second {
    uint64_t ticks, tick_ns, peak_tick_ns;
    uint64_t bytes_sent;
} tw_second;

typedef struct tw_figures {
    tw_histogram tick_times;
    uint64_t entity_sum; /* over all ticks */
    uint32_t clients_peak;

    tw_second history[TW_HISTORY_SECONDS]; /* a ring */
    uint64_t seconds;                      /* that have ended */
    tw_second present;
    uint64_t present_end_ns, bytes_sent_before;
} tw_figures;

void tw_figures_add_tick(tw_figures *figures, uint64_t start_ns, uint64_t end_ns,
                         const tw_server_stats *stats);

#endif
