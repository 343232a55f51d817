/* inih pulls lines through next_line, which covers its blind spots: it would cut long lines and
 * section names, take an indented line for a continuation, and pass over an empty section. */
#include "settings/ini.h"

#include "proto/memory.h"

#include <ini.h>
#include <string.h>

enum { MAX_SECTION_LENGTH = 49, MAX_VALUE_SIZE = 256 };

typedef struct reader {
    const char *at, *end;
    const char *text; /* the current line, trimmed */
    size_t length;
    uint32_t line;
    bool opening; /* inih is being fed an empty entry, so that it reports a new section */

    tw_ini_visitor visit;
    void *user;
    tw_result result;
    tw_error err;
} reader;

/* The length of the space at `text`: a blank, a tab, or the no-break space of pasted text. */
static size_t space_at(const char *text, const char *end) {
    if (text < end && (*text == ' ' || *text == '\t')) return 1;
    return end - text >= 2 && memcmp(text, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

static void trim(const char **text, const char **end) {
    while (space_at(*text, *end)) *text += space_at(*text, *end);
    while (*end > *text) {
        size_t last = *end - *text >= 2 && space_at(*end - 2, *end) == 2 ? 2 : 1;
        if (!space_at(*end - last, *end)) break;
        *end -= last;
    }
}

static void advance(reader *self) {
    const char *text = self->at, *end = text;
    while (end < self->end && *end != '\n' && *end != '\r') end++;
    self->at = end;
    if (self->at < self->end && *self->at == '\r') self->at++;
    if (self->at < self->end && *self->at == '\n') self->at++;

    trim(&text, &end);
    bool comment = text < end && (*text == '#' || *text == ';');
    self->text = text;
    self->length = comment ? 0 : (size_t)(end - text);
    self->line++;
}

static tw_result check_line(reader *self, size_t max_length) {
    if (memchr(self->text, '\0', self->length)) {
        return tw_fail(&self->err, TW_ERR_FORMAT, "this is not UTF-8 text (is it UTF-16?)");
    }
    if (self->length > max_length) {
        return tw_fail(&self->err, TW_ERR_LIMIT, "the line has %zu bytes; the limit is %zu",
                       self->length, max_length);
    }
    if (self->length == 0) return TW_OK;

    const char *end = self->text + self->length;
    if (*self->text == '[') {
        const char *close = memchr(self->text, ']', self->length);
        if (!close) return tw_fail(&self->err, TW_ERR_FORMAT, "expected ']'");
        if (close - self->text - 1 > MAX_SECTION_LENGTH) {
            return tw_fail(&self->err, TW_ERR_LIMIT, "the limit between [ and ] is %d bytes",
                           MAX_SECTION_LENGTH);
        }
        close++;
        trim(&close, &end);
        if (close < end && *close != ';' && *close != '#') {
            return tw_fail(&self->err, TW_ERR_FORMAT, "expected the end of the line after ']'");
        }
    }
    return TW_OK;
}

static char *next_line(char *out, int capacity, void *stream) {
    reader *self = stream;
    if (self->result != TW_OK) return NULL;

    self->opening = !self->opening && self->length && *self->text == '[';
    if (self->opening) return memcpy(out, "=", 2);

    if (self->at == self->end) return NULL;
    advance(self);
    self->result = check_line(self, TW_MIN((size_t)capacity, (size_t)MAX_VALUE_SIZE) - 1);
    if (self->result != TW_OK) return NULL;
    memcpy(out, self->text, self->length);
    out[self->length] = '\0';
    return out;
}

static const char *copy_trimmed(const char *text, const char *end, char *out) {
    trim(&text, &end);
    memcpy(out, text, (size_t)(end - text));
    out[end - text] = '\0';
    return out;
}

/* Quotes keep spaces and semicolons, so a quoted value is taken from the line itself. */
static tw_result read_value(reader *self, const char *value, char *out) {
    copy_trimmed(value, value + strlen(value), out);
    if (*out != '"') {
        if (!strstr(out, " # ") && !strstr(out, "\t# ")) return TW_OK;
        return tw_fail(&self->err, TW_ERR_FORMAT,
                       "a comment after a value starts with ';'; quote a value that holds ' # '");
    }

    const char *open = memchr(self->text, '"', self->length);
    const char *close = self->text + self->length - 1;
    while (*close != '"') close--;
    if (close == open) return tw_fail(&self->err, TW_ERR_FORMAT, "expected a closing quote");
    memcpy(out, open + 1, (size_t)(close - open - 1));
    out[close - open - 1] = '\0';
    return TW_OK;
}

static int take_entry(void *user, const char *section, const char *key, const char *value) {
    reader *self = user;
    char section_text[MAX_VALUE_SIZE], key_text[MAX_VALUE_SIZE], value_text[MAX_VALUE_SIZE];
    tw_ini_entry entry = {
        .line = self->line,
        .section = copy_trimmed(section, section + strlen(section), section_text),
    };
    if (!self->opening) {
        entry.key = copy_trimmed(key, key + strlen(key), key_text);
        entry.value = value_text;
        self->result = read_value(self, value, value_text);
    }

    if (self->result == TW_OK) self->result = self->visit(self->user, &entry, &self->err);
    return 1;
}

/* inih goes on after a line that it cannot read, and counts the lines fed to it for openings. */
static uint32_t line_of_fed_line(reader self, int fed) {
    for (; fed > 0; fed--) {
        advance(&self);
        if (self.length && *self.text == '[') fed--;
    }
    return self.line;
}

tw_result tw_ini_parse(const char *text, size_t size, const char *origin, tw_ini_visitor visit,
                       void *user, tw_error *err) {
    if (size == 0) return TW_OK;
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    const reader start = {.at = text + mark, .end = text + size, .visit = visit, .user = user};

    reader self = start;
    int unreadable = ini_parse_stream(next_line, &self, take_entry, &self);
    if (unreadable < 0) return tw_no_memory(err);
    if (unreadable > 0) {
        return tw_fail(err, TW_ERR_FORMAT, "%s:%u: expected NAME = VALUE", origin,
                       line_of_fed_line(start, unreadable));
    }
    if (self.result == TW_OK) return TW_OK;
    return tw_fail(err, self.result, "%s:%u: %s", origin, self.line, self.err.message);
}
