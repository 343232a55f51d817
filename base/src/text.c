#include "base/text.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

/* Names are compared by their beginnings, which bounds the work on a hostile one. */
enum { COMPARED_LENGTH = 64 };

size_t tw_utf8_next(const char *text, uint32_t *out_code_point) {
    static const uint32_t smallest[] = {0, 1, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if ((bytes[0] & 0xC0) == 0x80 || bytes[0] > 0xF4) return 0;

    size_t size = bytes[0] < 0x80 ? 1 : bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = size == 1 ? bytes[0] : bytes[0] & (0x7Fu >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3Fu);
    }

    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < smallest[size] || code > 0x10FFFF || surrogate) return 0;
    if (out_code_point) *out_code_point = code;
    return size;
}

void tw_copy_text(char *out, size_t capacity, const char *text) {
    size_t length = 0;
    while (text && text[length]) {
        size_t size = TW_MAX(tw_utf8_next(text + length, NULL), (size_t)1);
        if (length + size >= capacity) break;
        length += size;
    }
    if (length) memmove(out, text, length);
    memset(out + length, 0, capacity - length);
}

static char lower(char letter) {
    if (letter < 'A' || letter > 'Z') return letter;
    return (char)(letter - 'A' + 'a');
}

bool tw_same_word(const char *a, const char *b) {
    for (; lower(*a) == lower(*b); a++, b++) {
        if (!*a) return true;
    }
    return false;
}

static size_t compared_length(const char *name) {
    size_t length = 0;
    while (length < COMPARED_LENGTH && name[length]) length++;
    return length;
}

/* Insertions, deletions, replacements and swaps of neighbours that turn one into the other. */
static uint32_t edit_distance(const char *a, const char *b) {
    size_t rows = compared_length(a), columns = compared_length(b);
    uint32_t table[3][COMPARED_LENGTH + 1] = {{0}};
    for (size_t j = 0; j <= columns; j++) table[0][j] = (uint32_t)j;

    for (size_t i = 1; i <= rows; i++) {
        uint32_t *row = table[i % 3];
        const uint32_t *above = table[(i + 2) % 3], *two_above = table[(i + 1) % 3];
        row[0] = (uint32_t)i;
        for (size_t j = 1; j <= columns; j++) {
            uint32_t replaced = above[j - 1] + (lower(a[i - 1]) != lower(b[j - 1]));
            row[j] = TW_MIN(replaced, TW_MIN(above[j], row[j - 1]) + 1);
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped) row[j] = TW_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return table[rows % 3][columns];
}

void tw_suggest(tw_suggestion *suggestion, const char *name) {
    uint32_t distance = edit_distance(suggestion->typed, name);
    size_t longer = TW_MAX(compared_length(suggestion->typed), compared_length(name));
    if (distance > longer / 2) return;
    if (suggestion->nearest && distance >= suggestion->distance) return;

    suggestion->nearest = name;
    suggestion->distance = distance;
    snprintf(suggestion->hint, sizeof suggestion->hint, "; did you mean '%.64s'?", name);
}
