/* The report as JSON. */
#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print(const report *totals, FILE *file) {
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

    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        fprintf(file, "%s\n  \"%s\": %" PRIu64, i ? "," : "{", rows[i].key, rows[i].value);
    fputs("\n}\n", file);
}

tw_result report_write(const report *totals, const char *path, tw_error *err) {
    FILE *file = fopen(path, "w");
    if (file) {
        print(totals, file);
        if (fclose(file) == 0) return TW_OK;
    }
    return tw_fail(err, TW_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}
