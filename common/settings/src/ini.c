/* Works on a copy of the text, which it cuts into strings where they stand. */
#include "settings/ini.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

static char *skip_spaces(char *text) {
    while (tw_space_length(text)) text += tw_space_length(text);
    return text;
}

/* Ends `text` at `end`, and drops the spaces around it. */
static char *cut(char *text, char *end) {
    *end = '\0';
    text = skip_spaces(text);
    end = text;
    for (char *at = text; *at; at = skip_spaces(at)) end = ++at;
    *end = '\0';
    return text;
}

/* The first `mark` that follows a space, or NULL. */
static char *find_after_space(char *text, const char *mark) {
    for (; *text; text++) {
        size_t space = tw_space_length(text);
        if (space && strncmp(text + space, mark, strlen(mark)) == 0) return text + space;
    }
    return NULL;
}

static bool only_comment_follows(char *text) {
    text = skip_spaces(text);
    return !*text || *text == ';' || *text == '#';
}

static tw_result check_name(const char *name, tw_error *err) {
    if (strlen(name) < TW_INI_NAME_SIZE) return TW_OK;
    return tw_fail(err, TW_ERR_LIMIT, "a name has at most %d bytes", TW_INI_NAME_SIZE - 1);
}

static tw_result read_section(char *text, tw_ini_entry *entry, tw_error *err) {
    char *close = strchr(text, ']');
    if (!close) return tw_fail(err, TW_ERR_FORMAT, "expected ']'");
    if (!only_comment_follows(close + 1)) {
        return tw_fail(err, TW_ERR_FORMAT, "expected the end of the line after ']'");
    }
    entry->section = cut(text, close);
    return check_name(entry->section, err);
}

/* In "a"#1" the '#' is text, as it is in a value with no quotes. */
static bool closes_value(char *quote) {
    return only_comment_follows(quote + 1) && (quote[1] != '#' || !strchr(quote + 1, '"'));
}

/* From after the opening quote, to the first quote that ends the line or has a comment after it. */
static tw_result read_quoted(char *text, tw_error *err) {
    char *first = strchr(text, '"'), *close = first;
    if (!first) return tw_fail(err, TW_ERR_FORMAT, "expected a closing quote");
    while (close && !closes_value(close)) close = strchr(close + 1, '"');
    if (!close) {
        return tw_fail(err, TW_ERR_FORMAT, "expected ' ;' or the end of the line after the quote");
    }

    *close = '\0';
    if (close != first && (find_after_space(text, ";") || find_after_space(text, "# "))) {
        return tw_fail(err, TW_ERR_FORMAT,
                       "it is unclear which quote ends the value; write e\"...\", with \\x22 for "
                       "a quote within it");
    }
    return TW_OK;
}

static tw_result unescape(char *text, tw_error *err) {
    char *to = text;
    for (const char *from = text; *from; to++) {
        *to = *from++;
        if (*to != '\\') continue;
        bool complete = from[0] == 'x' && from[1] && from[2] && strchr(HEX_DIGITS, from[1]) &&
                        strchr(HEX_DIGITS, from[2]);
        *to = (char)(complete ? strtol((char[]){from[1], from[2], '\0'}, NULL, 16) : 0);
        if (!*to) {
            return tw_fail(err, TW_ERR_FORMAT, "in e\"...\", a backslash starts \\x01 to \\xff");
        }
        from += 3;
    }
    *to = '\0';
    return TW_OK;
}

static tw_result read_value(char *text, const char **out, tw_error *err) {
    char *start = skip_spaces(text);
    bool escaped = start[0] == 'e' && start[1] == '"';
    if (escaped || *start == '"') {
        start += escaped ? 2 : 1;
        *out = start;
        tw_result result = read_quoted(start, err);
        return result == TW_OK && escaped ? unescape(start, err) : result;
    }

    char *comment = find_after_space(text, ";");
    *out = cut(text, comment ? comment : text + strlen(text));
    if (!find_after_space(text, "# ")) return TW_OK;
    return tw_fail(err, TW_ERR_FORMAT,
                   "a comment after a value starts with ';'; quote a value that holds ' # '");
}

static tw_result read_pair(char *text, tw_ini_entry *entry, tw_error *err) {
    char *sign = strpbrk(text, "=:"), *comment = find_after_space(text, ";");
    if (!sign || sign == text || (comment && comment < sign)) {
        return tw_fail(err, TW_ERR_FORMAT, "expected NAME = VALUE");
    }
    entry->key = cut(text, sign);
    tw_result result = check_name(entry->key, err);
    return result == TW_OK ? read_value(sign + 1, &entry->value, err) : result;
}

static tw_result read_line(char *text, tw_ini_entry *entry, tw_error *err) {
    if (*text == '[') return read_section(text + 1, entry, err);
    if (*text != ';' && *text != '#') return read_pair(text, entry, err);
    entry->comment = skip_spaces(text + 1);
    return TW_OK;
}

/* `end` is the zero that follows the text. */
static tw_result read_lines(char *at, const char *end, tw_ini_visitor visit, void *user,
                            uint32_t *line, tw_error *err) {
    tw_result result = TW_OK;
    while (result == TW_OK && at < end) {
        tw_ini_entry entry = {.line = ++*line};
        char *text = at, *stop = at + strcspn(at, "\r\n");
        if (!*stop && stop < end) {
            return tw_fail(err, TW_ERR_FORMAT, "this is not UTF-8 text (is it UTF-16?)");
        }
        at = stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);

        text = cut(text, stop);
        if (!*text) continue;
        result = read_line(text, &entry, err);
        if (result == TW_OK) result = visit(user, &entry, err);
    }
    return result;
}

tw_result tw_ini_parse(const char *text, size_t size, const char *origin,
                       const tw_allocator *allocator, tw_ini_visitor visit, void *user,
                       tw_error *err) {
    if (size == 0) return TW_OK;
    char *copy = tw_alloc(allocator, size + 1, 1);
    if (!copy) return tw_no_memory(err);
    memcpy(copy, text, size);
    size_t mark = strncmp(copy, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

    uint32_t line = 0;
    tw_error cause;
    tw_result result = read_lines(copy + mark, copy + size, visit, user, &line, &cause);
    tw_free(allocator, copy, size + 1, 1);
    if (result == TW_OK) return TW_OK;
    return tw_fail(err, result, "%s:%u: %s", origin, line, cause.message);
}
