/* Shows where in a schema's text a mistake is. */
#include "base/memory.h"
#include "proto/declarations.h"

#include <stdio.h>
#include <string.h>

/* A long line is shown as this many bytes either side of the mistake, and a long path by its end.
 */
enum { CONTEXT_BYTES = 60, ORIGIN_BYTES = 120, MESSAGE_BYTES = 240 };

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

static size_t count_characters(const char *text, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += !continues_character(text[i]);
    return count;
}

/* Copies up to CONTEXT_BYTES of a line, made safe to show, and stops at its end. */
static void excerpt(const char *text, size_t size, char *out, size_t capacity) {
    char raw[CONTEXT_BYTES + 1] = {0};
    size_t length = TW_MIN(size, CONTEXT_BYTES);
    while (length > 0 && length < size && continues_character(text[length])) length--;

    for (size_t i = 0; i < length && text[i] != '\n' && text[i] != '\r'; i++) {
        raw[i] = (char)(text[i] == '\t' || text[i] == '\0' ? ' ' : text[i]);
    }
    tw_printable(raw, out, capacity);
}

tw_result tw_schema_text_fail(const tw_schema_text *source, size_t at, tw_error *err,
                              const char *format, va_list arguments) {
    const char *text = source->text;
    size_t line = 1;
    size_t start = source->size >= 3 && at >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (size_t i = 0; i < at; i++) {
        line += text[i] == '\n';
        if (text[i] == '\n') start = i + 1;
    }
    size_t column = 1 + count_characters(text + start, at - start);

    if (at - start > CONTEXT_BYTES) start = at - CONTEXT_BYTES;
    while (start < at && continues_character(text[start])) start++;
    char before[CONTEXT_BYTES + 1], after[CONTEXT_BYTES + 1];
    excerpt(text + start, at - start, before, sizeof before);
    excerpt(text + at, source->size - at, after, sizeof after);

    char raw[MESSAGE_BYTES], message[MESSAGE_BYTES];
    vsnprintf(raw, sizeof raw, format, arguments);
    tw_printable(raw, message, sizeof message);

    size_t origin_length = strlen(source->origin);
    size_t skipped = origin_length > ORIGIN_BYTES ? origin_length - ORIGIN_BYTES : 0;
    return tw_fail(err, TW_ERR_FORMAT, "%s%s:%zu:%zu: %s\n  %s%s\n  %*s^", skipped ? "..." : "",
                   source->origin + skipped, line, column, message, before, after,
                   (int)count_characters(before, strlen(before)), "");
}
