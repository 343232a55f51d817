/* Errors and logs: the text that reaches a person. */
#include "base/log_sink.h"
#include "base/os.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { ESCAPE_SIZE = 4, LOG_LINE_SIZE = 1024 };

/* Controls, line separators and direction overrides act on a terminal in place of showing. */
static bool shows_as_text(uint32_t code) {
    bool control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
    bool layout = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return !control && !layout;
}

static void escape(const char *text, bool keep_lines, char *out, size_t capacity) {
    size_t length = 0;
    while (*text) {
        uint32_t code = 0;
        size_t size = tw_utf8_next(text, &code);
        bool plain = size && (shows_as_text(code) || (keep_lines && code == '\n'));
        size_t written = plain ? size : ESCAPE_SIZE;
        if (length + written >= capacity) break;

        if (plain) {
            memcpy(out + length, text, size);
        } else {
            snprintf(out + length, ESCAPE_SIZE + 1, "\\x%02x", (uint8_t)*text);
        }
        text += plain ? size : 1;
        length += written;
    }
    out[length] = '\0';
}

const char *tw_printable(const char *text, char *out, size_t capacity) {
    escape(text, false, out, capacity);
    return out;
}

tw_result tw_fail(tw_error *err, tw_result result, const char *format, ...) {
    if (!err) return result;

    char raw[sizeof err->message]; /* apart, since the old message may be an argument */
    va_list arguments;
    va_start(arguments, format);
    tw_vformat(raw, sizeof raw, format, arguments);
    va_end(arguments);

    escape(raw, true, err->message, sizeof err->message);
    return result;
}

static void write_to_sink(void *user, tw_log_level level, const char *message) {
    tw_log_sink *sink = user;
    sink->write(sink, level, NULL, message);
}

tw_logger tw_log_sink_logger(tw_log_sink *sink) {
    return (tw_logger){.write = write_to_sink, .user = sink};
}

TW_PRINTF(4, 0)
static void log_line(const tw_logger *logger, tw_log_level level, const tw_log_fields *fields,
                     const char *format, va_list arguments) {
    if (!logger || !logger->write) return;

    char raw[LOG_LINE_SIZE], line[LOG_LINE_SIZE];
    tw_vformat(raw, sizeof raw, format, arguments);
    tw_printable(raw, line, sizeof line);
    if (logger->write == write_to_sink) {
        tw_log_sink *sink = logger->user;
        sink->write(sink, level, fields, line);
    } else {
        logger->write(logger->user, level, line);
    }
}

void tw_log(const tw_logger *logger, tw_log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line(logger, level, NULL, format, arguments);
    va_end(arguments);
}

void tw_log_event(const tw_logger *logger, tw_log_level level, const tw_log_fields *fields,
                  const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line(logger, level, fields, format, arguments);
    va_end(arguments);
}
