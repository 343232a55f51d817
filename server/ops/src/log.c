#include "log.h"

#include "base/os.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

enum { JSON_LINE_SIZE = 4096 };

static const char *const level_names[] = {"debug", "info", "warning", "error"};

tw_log_level tw_log_level_named(const char *name) {
    tw_log_level level = TW_LOG_DEBUG;
    while (level < TW_LOG_ERROR && strcmp(level_names[level], name) != 0) level++;
    return level;
}

/* Each line is one call, so that lines from different threads never mix. */
static void write_line(void *user, tw_log_level level, const char *message) {
    const tw_log_style *style = user;
    if (level < style->least) return;

    char time[TW_DATE_SIZE];
    tw_format_date(tw_wall_clock_ms(), time);
    if (!style->json) {
        fprintf(stderr, "%s %-7s %s\n", time, level_names[level], message);
        return;
    }

    char line[JSON_LINE_SIZE];
    json_t *entry =
        json_pack("{ss ss ss}", "time", time, "level", level_names[level], "message", message);
    size_t length = entry ? json_dumpb(entry, line, sizeof line, JSON_COMPACT) : 0;
    if (length && length <= sizeof line) fprintf(stderr, "%.*s\n", (int)length, line);
    json_decref(entry);
}

tw_logger tw_stderr_logger(tw_log_style *style) {
    return (tw_logger){.write = write_line, .user = style};
}
