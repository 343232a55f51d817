#include "log.h"

#include "base/number.h"
#include "json.h"

#include <stdio.h>
#include <string.h>

static const char *const level_names[] = {"debug", "info", "warning", "error"};

static _Thread_local tw_buffer *thread_copy;

tw_log_level tw_log_level_named(const char *name) {
    tw_log_level level = TW_LOG_DEBUG;
    while (level < TW_LOG_ERROR && strcmp(level_names[level], name) != 0) level++;
    return level;
}

void tw_log_copy_to(tw_buffer *copy) {
    thread_copy = copy;
}

static void add_text(json_t *entry, const char *key, const char *text) {
    if (text) json_object_set_new(entry, key, tw_json_text(text));
}

static void add_fields(json_t *entry, const tw_log_fields *fields) {
    /* An id is text, since most readers of JSON round a number above 2^53. */
    char player[TW_NUMBER_TEXT_SIZE];
    tw_uint_print(fields->player, player);
    add_text(entry, "event", fields->event);
    add_text(entry, "player", fields->player ? player : NULL);
    add_text(entry, "name", fields->name);
    add_text(entry, "address", fields->address);
    add_text(entry, "reason", fields->reason);
    for (const tw_log_field *field = fields->more; field && field->name; field++) {
        if (json_object_get(entry, field->name)) continue;
        json_object_set_new(entry, field->name,
                            field->text ? tw_json_text(field->text) : json_integer(field->number));
    }
}

/* Each line is one call, so that lines from different threads never mix. */
static void write_line(tw_log_sink *sink, tw_log_level level, const tw_log_fields *fields,
                       const char *message) {
    const tw_log_style *style = (tw_log_style *)sink;
    if (thread_copy && level > TW_LOG_DEBUG) tw_put_format(thread_copy, "%s\n", message);
    if (level < style->least) return;

    char time[TW_DATE_SIZE];
    tw_format_date(tw_wall_clock_ms(), time);
    if (!style->json) {
        fprintf(stderr, "%s %-7s %s\n", time, level_names[level], message);
        return;
    }

    json_t *entry =
        json_pack("{ss ss ss}", "time", time, "level", level_names[level], "message", message);
    if (fields) add_fields(entry, fields);
    tw_buffer line = {0};
    tw_put_json(&line, entry, JSON_COMPACT);
    if (!line.failed) fprintf(stderr, "%.*s\n", (int)line.size, (const char *)line.data);
    tw_buffer_free(&line);
    json_decref(entry);
}

tw_logger tw_stderr_logger(tw_log_style *style) {
    style->sink.write = write_line;
    return tw_log_sink_logger(&style->sink);
}
