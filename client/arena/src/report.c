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

static tw_result cannot_write(const char *path, tw_error *err) {
    return tw_fail(err, TW_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}

tw_result report_check_path(const char *path, tw_error *err) {
    FILE *file = fopen(path, "a+");
    if (!file) return cannot_write(path, err);

    /* A pipe or a terminal has no end to seek to, and nothing to lose. */
    bool has_content = fseek(file, 0, SEEK_END) == 0 && ftell(file) > 0;
    bool foreign = has_content && fseek(file, 0, SEEK_SET) == 0 && fgetc(file) != '{';
    fclose(file);
    return foreign ? tw_fail(err, TW_ERR_EXISTS, "%s exists, and is not a report", path) : TW_OK;
}

tw_result report_write(const report *totals, const char *path, tw_error *err) {
    tw_result result = report_check_path(path, err); /* it may have become the recording */
    if (result != TW_OK) return result;

    FILE *file = fopen(path, "w");
    if (!file) return cannot_write(path, err);
    print(totals, file);
    return fclose(file) == 0 ? TW_OK : cannot_write(path, err);
}
