/* The report as JSON. */
#include "report.h"

#include <inttypes.h>
#include <stdio.h>
#include <tickwire/file.h>

tw_result report_write(const report *totals, const char *path, tw_error *err) {
    const struct {
        const char *key;
        uint64_t value;
    } rows[] = {
        {"connected", totals->connected},
        {"ticks_applied", totals->ticks_applied},
        {"ticks_complete", totals->ticks_complete},
        {"ticks_predicted", totals->ticks_predicted},
        {"corrections", totals->corrections},
        {"frames", totals->frames},
        {"frames_starved", totals->frames_starved},
        {"bytes_received", totals->bytes_received},
        {"shots", totals->shots},
        {"hits", totals->hits},
    };

    enum { ROWS = sizeof rows / sizeof *rows, ROW_SIZE = 64 };
    char json[ROWS * ROW_SIZE];
    char *end = json;
    for (size_t i = 0; i < ROWS; i++) {
        end += snprintf(end, ROW_SIZE, "%s\n  \"%s\": %" PRIu64 "%s", i ? "," : "{", rows[i].key,
                        rows[i].value, i + 1 < ROWS ? "" : "\n}\n");
    }
    return tw_report_write(path, json, false, err);
}
