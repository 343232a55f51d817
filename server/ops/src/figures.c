#include "figures.h"

#include "base/memory.h"

#include <tickwire/platform.h>

void tw_figures_add_tick(tw_figures *figures, uint64_t start_ns, uint64_t end_ns,
                         const tw_server_stats *stats) {
    if (start_ns >= figures->present_end_ns) {
        if (figures->present.ticks) {
            figures->history[figures->seconds++ % TW_HISTORY_SECONDS] = figures->present;
        }
        figures->present = (tw_second){0};
        bool on_time = start_ns < figures->present_end_ns + TW_SECOND;
        figures->present_end_ns = (on_time ? figures->present_end_ns : start_ns) + TW_SECOND;
    }

    uint64_t tick_ns = end_ns - start_ns;
    figures->present.ticks++;
    figures->present.tick_ns += tick_ns;
    figures->present.peak_tick_ns = TW_MAX(figures->present.peak_tick_ns, tick_ns);
    figures->present.bytes_sent += stats->bytes_sent - figures->bytes_sent_before;
    figures->bytes_sent_before = stats->bytes_sent;

    tw_histogram_add(&figures->tick_times, tick_ns);
    figures->entity_sum += stats->entities;
    figures->clients_peak = TW_MAX(figures->clients_peak, stats->players + stats->spectators);
}
