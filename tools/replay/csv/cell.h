/* What a cell of CSV holds.
 *
 * Text that a spreadsheet would run as a formula, or that would be read back as a number, a
 * reference or nothing, is *guarded* by an apostrophe in front. Bytes that a terminal would act on
 * are written as \xNN. Both are undone exactly, and other apostrophes and backslashes mean only
 * themselves. */
#ifndef TOOLS_CSV_CELL_H
#define TOOLS_CSV_CELL_H

#include <tickwire/schema.h>

enum { NUMBER_SIZE = 400 };

/* A type with no fields has one column, which says whether it is there. */
static inline uint32_t column_count(const tw_type *type) {
    return type->field_count > 0 ? type->field_count : 1;
}

const char *column_name(const tw_type *type, uint32_t column, char *out, size_t capacity);

/* To standard output, guarded, escaped and quoted as need be. */
void print_csv_text(const char *text);
/* The reverse, but for the quotes, in place. Returns the start of the text. */
char *decode_text(char *cell);

/* Whether the first `length` bytes are equal but for letter case. `b` has that many. */
bool starts_alike(const char *a, const char *b, size_t length);
bool is_blank(const char *cell);
/* In place. Returns the start of what is left. */
char *trim(char *cell);

/* Reads a number whose decimal mark is '.' or ',', with the other or a space between thousands.
 * Writes it as tw_field_parse takes it, as an integer if its fraction is zeros. */
bool plain_number(const char *cell, char decimal_mark, char out[NUMBER_SIZE]);
/* Whether it is exactly what a reference prints as. */
bool is_reference(const char *cell);

#endif
