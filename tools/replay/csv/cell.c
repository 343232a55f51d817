/* Text and numbers in cells. */
#include "csv/cell.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t"
#define MINUS_SIGN "\xE2\x88\x92"
#define NO_BREAK_SPACE "\xC2\xA0"
#define NARROW_NO_BREAK_SPACE "\xE2\x80\xAF"

enum { GUARD = '\'', ESCAPE_LENGTH = 4, GROUP_DIGITS = 3 };

const char *column_name(const tw_type *type, uint32_t column, char *out, size_t capacity) {
    if (type->field_count == 0) return type->name;
    snprintf(out, capacity, "%s.%s", type->name, type->fields[column].name);
    return out;
}

bool starts_alike(const char *a, const char *b, size_t length) {
    size_t i = 0;
    while (i < length && tolower((unsigned char)a[i]) == tolower((unsigned char)b[i])) i++;
    return i == length;
}

bool is_blank(const char *cell) {
    return !*cell || !cell[strspn(cell, SPACES)];
}

char *trim(char *cell) {
    cell += strspn(cell, SPACES);
    for (size_t length = strlen(cell); length > 0 && strchr(SPACES, cell[length - 1]);)
        cell[--length] = '\0';
    return cell;
}

/* Moves the digits at `*from` to `*to`, and returns how many there were. */
static size_t copy_digits(const char **from, char **to) {
    size_t count = 0;
    for (; **from >= '0' && **from <= '9'; count++) *(*to)++ = *(*from)++;
    return count;
}

static bool is_special_number(char *word) {
    word = trim(word);
    return tw_same_word(word, "nan") || tw_same_word(word, "inf") || tw_same_word(word, "infinity");
}

static bool skip(const char **text, const char *prefix) {
    size_t length = strlen(prefix);
    bool found = strncmp(*text, prefix, length) == 0;
    if (found) *text += length;
    return found;
}

/* Steps over what stands between thousands, if a digit follows it. */
static bool skip_group_mark(const char **text, char decimal_mark) {
    const char *rest = *text;
    bool found = *rest && (skip(&rest, decimal_mark == '.' ? "," : ".") || skip(&rest, " ") ||
                           skip(&rest, NO_BREAK_SPACE) || skip(&rest, NARROW_NO_BREAK_SPACE));
    if (!found || !isdigit((unsigned char)*rest)) return false;
    *text = rest;
    return true;
}

bool plain_number(const char *cell, char decimal_mark, char out[NUMBER_SIZE]) {
    cell += strspn(cell, SPACES);
    if (strlen(cell) >= NUMBER_SIZE) return false;
    if (skip(&cell, "-") || skip(&cell, MINUS_SIGN))
        *out++ = '-';
    else
        skip(&cell, "+");
    if (*cell && strchr("nNiI", *cell))
        return is_special_number(memcpy(out, cell, strlen(cell) + 1));

    bool leading_zero = *cell == '0';
    size_t digits = copy_digits(&cell, &out);
    bool may_be_grouped = digits > 0 && digits <= GROUP_DIGITS && !leading_zero;
    while (may_be_grouped && skip_group_mark(&cell, decimal_mark))
        if (copy_digits(&cell, &out) != GROUP_DIGITS) return false;

    if (*cell == decimal_mark) {
        char *point = out;
        size_t zeros = strspn(++cell, "0");
        *out++ = '.';
        size_t places = copy_digits(&cell, &out);
        if (places == zeros && digits > 0) out = point;
        digits += places;
    }

    if (*cell == 'e' || *cell == 'E') {
        *out++ = *cell++;
        if (*cell == '-' || *cell == '+') *out++ = *cell++;
        if (copy_digits(&cell, &out) == 0) return false;
    }
    *out = '\0';
    return digits > 0 && is_blank(cell);
}

bool is_reference(const char *cell) {
    static const tw_field field = {.kind = TW_KIND_ENTITY, .size = sizeof(tw_entity)};
    tw_entity entity;
    char printed[sizeof "4294967295:4294967295"];
    if (!strchr(cell, ':') || tw_field_parse(&field, cell, &entity, NULL) != TW_OK) return false;

    tw_field_print(&field, &entity, printed, sizeof printed);
    return strcmp(printed, cell) == 0;
}

/* Text that starts with guards needs one more just when the rest does, so that a reader can tell.
 */
static bool needs_guard(const char *text) {
    while (*text == GUARD) text++;

    char number[NUMBER_SIZE];
    char first = text[strspn(text, SPACES "\r\n")];
    return !first || strchr("=+-@", first) || strchr("\t\r\n", *text) || is_reference(text) ||
           plain_number(text, '.', number) || plain_number(text, ',', number);
}

/* The byte that `text` starts with the escape of, or 0. Only what is written so is read so. */
static int escaped_byte(const char *text) {
    if (text[0] != '\\' || text[1] != 'x' || !isxdigit((unsigned char)text[2]) ||
        !isxdigit((unsigned char)text[3]))
        return 0;
    int byte = (int)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
    return byte < ' ' || byte > '~' || byte == '\\' ? byte : 0;
}

static void print_character(const char *text, size_t size) {
    if (*text == '"') putchar('"');
    if (escaped_byte(text)) {
        fputs("\\x5c", stdout);
    } else if (*text == '\n' || *text == '\t' || (*text >= ' ' && *text <= '~')) {
        putchar(*text);
    } else {
        char character[sizeof(uint32_t) + 1] = {0};
        char shown[ESCAPE_LENGTH * sizeof character];
        fputs(tw_printable(memcpy(character, text, size), shown, sizeof shown), stdout);
    }
}

void print_csv_text(const char *text) {
    /* For every separator, since a spreadsheet may split at another and find a formula after it. */
    size_t length = strlen(text);
    bool quoted =
        strpbrk(text, ",;\t\"\n") || *text == ' ' || (length > 0 && text[length - 1] == ' ');

    if (quoted) putchar('"');
    if (needs_guard(text)) putchar(GUARD);
    for (size_t size; *text; text += size) {
        uint32_t code;
        size = tw_utf8_next(text, &code);
        if (size == 0) size = 1;
        print_character(text, size);
    }
    if (quoted) putchar('"');
}

char *decode_text(char *cell) {
    char *to = cell;
    for (const char *from = cell; *from;) {
        int byte = escaped_byte(from);
        *to++ = (char)(byte ? byte : *from);
        from += byte ? ESCAPE_LENGTH : 1;
    }
    *to = '\0';
    return *cell == GUARD && needs_guard(cell) ? cell + 1 : cell;
}
