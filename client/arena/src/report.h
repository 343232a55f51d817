/* What --report writes: counts, summed over connections. */
#ifndef ARENA_REPORT_H
#define ARENA_REPORT_H

#include <tickwire/base.h>

typedef struct report {
    uint64_t connected;
    uint64_t ticks_applied, ticks_complete, ticks_predicted;
    uint64_t corrections;
    uint64_t frames, frames_starved;
    uint64_t bytes_received;
    uint64_t shots, hits;
} report;

/* As tw_report_write. */
tw_result report_write(const report *totals, const char *path, tw_error *err);

#endif
