/* Infers a schema. Each column starts out able to be anything, each cell rules out the kinds that
 * would not give it back, and the narrowest that is left wins: an integer with the range seen, f32,
 * f64, a reference, a string. */
#include "csv/infer.h"

#include "csv/cell.h"
#include "print.h"
#include "tool.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct column_guess {
    bool not_integer, not_f32, not_f64, not_reference;
    bool has_blank_text; /* in quotes, so it is a value if the column has no others */
    int64_t min;         /* at most 0 */
    uint64_t max;        /* at least 0 */
    size_t length;
    uint64_t number_row, other_row; /* the first with a number, and with anything else; or 0 */

    size_t type_length; /* of the part of its name before the dot */
    size_t next;        /* the next column of the same type, or 0 */
    bool starts_type;
} column_guess;

typedef struct schema_text {
    char *text;
    size_t size, capacity;
} schema_text;

static bool is_whole(const char *number) {
    number += *number == '-';
    return !number[strspn(number, "0123456789")];
}

static void note_integer(column_guess *guess, const char *number) {
    errno = 0;
    if (*number == '-') {
        int64_t value = strtoll(number, NULL, 10);
        guess->not_integer |= value == 0; /* only a float has a negative zero */
        if (value < guess->min) guess->min = value;
    } else {
        uint64_t value = strtoull(number, NULL, 10);
        if (value > guess->max) guess->max = value;
    }
    guess->not_integer |= errno == ERANGE || (guess->min < 0 && guess->max > INT64_MAX);
}

static void note_float(column_guess *guess, const char *number, bool whole) {
    static const tw_field f32 = {.kind = TW_KIND_FLOAT, .size = sizeof(float)};
    static const tw_field f64 = {.kind = TW_KIND_FLOAT, .size = sizeof(double)};
    char printed[FIELD_TEXT_SIZE];

    double value;
    guess->not_f64 |= tw_field_parse(&f64, number, &value, NULL) != TW_OK;
    if (guess->not_f64) return;
    bool has_digit = strcspn(number, "123456789") < strcspn(number, "eE");
    guess->not_f64 = value == 0 && has_digit; /* too small for any float */
    if (whole && fabs(value) >= 0x1p53) {
        snprintf(printed, sizeof printed, "%.0f", value);
        bool exact = strcmp(printed, number) == 0;
        guess->not_f64 = !exact && strcmp(field_text(&f64, &value, printed), number) != 0;
    }

    if (guess->not_f32 || isnan(value) || (whole && fabs(value) <= 0x1p24)) return;
    float narrow;
    guess->not_f32 = tw_field_parse(&f32, number, &narrow, NULL) != TW_OK ||
                     strtod(field_text(&f32, &narrow, printed), NULL) != value;
}

static void note_cell(column_guess *guess, char *cell, uint64_t row, char decimal_mark) {
    if (!is_blank(cell)) {
        char number[NUMBER_SIZE];
        bool numeric = plain_number(cell, decimal_mark, number);
        if (numeric && number[0] == '0' && number[1] >= '0' && number[1] <= '9')
            numeric = false; /* 007 */
        bool whole = numeric && is_whole(number);

        uint64_t *first_row = numeric ? &guess->number_row : &guess->other_row;
        if (*first_row == 0) *first_row = row;

        guess->not_integer |= !whole;
        guess->not_f64 |= !numeric;
        guess->not_reference = guess->not_reference || !is_reference(cell);
        if (!guess->not_integer) note_integer(guess, number);
        if (!guess->not_f64) note_float(guess, number, whole);
    }

    size_t length = strlen(decode_text(cell));
    if (length > guess->length) guess->length = length;
}

static void note_rows(csv_table *table, column_guess *guesses, char decimal_mark) {
    progress_meter progress = {.verb = "inferring a schema"};
    while (table_next(table)) {
        for (size_t i = 0; i < table->column_count && !table->failed; i++) {
            if (!is_data_column(table, i)) continue;
            const csv_cell *cell = &table->cells[i];
            guesses[i].has_blank_text |= cell->quoted && !table->quotes_all && is_blank(cell->text);
            if (!*cell->text) continue;
            note_cell(&guesses[i], cell->text, table->row, decimal_mark);
            if (guesses[i].length > TW_STRING_MAX_BYTES)
                table_complain(table, i, "text is at most %d bytes", TW_STRING_MAX_BYTES);
        }
        progress_update(&progress, table->position, table->size);
    }
    progress_end(&progress);
}

/* Nothing is lost, but a stray word among numbers is seldom meant. */
static void warn_of_numbers_as_text(const csv_table *table, const column_guess *guesses) {
    for (size_t i = 0; i < table->column_count; i++) {
        const column_guess *guess = &guesses[i];
        if (guess->number_row && guess->other_row)
            warn("%s, column %zu (%s) is kept as text: row %" PRIu64
                 " has a number, but row %" PRIu64 " does not",
                 table->name, i + 1, table->header[i], guess->number_row, guess->other_row);
        else if (guess->number_row && guess->not_integer && guess->not_f64)
            warn("%s, column %zu (%s) is kept as text: no kind of number holds all of its values",
                 table->name, i + 1, table->header[i]);
    }
}

/* Chains a column to the earlier ones of its type, whose first is `first`. */
static bool join_type(csv_table *table, column_guess *guesses, size_t first, size_t column) {
    const char *name = table->header[column];
    size_t fields = 1;
    for (size_t other = first;; other = guesses[other].next) {
        const char *other_name = table->header[other];
        if (tw_same_word(name, other_name) || !strchr(name, '.') || !strchr(other_name, '.'))
            return table_complain(table, column, "it repeats column %zu (%s)", other + 1,
                                  other_name);
        if (++fields > TW_TYPE_MAX_FIELDS)
            return table_complain(table, column, "a component has at most %d fields",
                                  TW_TYPE_MAX_FIELDS);

        if (guesses[other].next == 0) {
            guesses[other].next = column;
            return true;
        }
    }
}

static bool group_columns(csv_table *table, column_guess *guesses) {
    size_t firsts[TW_SCHEMA_MAX_TYPES];
    size_t type_count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_data_column(table, i)) continue;
        const char *name = table->header[i];
        size_t length = guesses[i].type_length = strcspn(name, ".");
        size_t field_length = strlen(name + length);
        if (length == 0 || field_length == 1 || length > TW_NAME_MAX_BYTES ||
            field_length > TW_NAME_MAX_BYTES + 1)
            return table_complain(table, i,
                                  "expected Component.field or a tag, with names of 1 to %d bytes",
                                  TW_NAME_MAX_BYTES);

        size_t type = 0;
        while (type < type_count && !(guesses[firsts[type]].type_length == length &&
                                      starts_alike(name, table->header[firsts[type]], length)))
            type++;

        if (type == COUNT(firsts))
            return table_complain(table, i, "a schema has at most %d components",
                                  TW_SCHEMA_MAX_TYPES);
        if (type < type_count && !join_type(table, guesses, firsts[type], i)) return false;
        guesses[i].starts_type = type == type_count;
        if (type == type_count) firsts[type_count++] = i;
    }
    return true;
}

static void put(schema_text *to, const char *format, ...) TW_PRINTF(2, 3);

static void put(schema_text *to, const char *format, ...) {
    enum { MAX_PIECE = 128 };
    to->text = reserve(to->text, &to->capacity, to->size + MAX_PIECE, 1);

    va_list arguments;
    va_start(arguments, format);
    to->size += (size_t)vsnprintf(to->text + to->size, MAX_PIECE, format, arguments);
    va_end(arguments);
}

static void put_name(schema_text *to, const char *name, size_t length) {
    put(to, " \"");
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)name[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            put(to, "\\x%02x", byte);
        else
            put(to, "%c", byte);
    }
    put(to, "\"");
}

static void put_field(schema_text *to, const column_guess *guess, const char *name) {
    bool only_blank = guess->has_blank_text && !guess->number_row && !guess->other_row;
    bool integer = !guess->not_integer && !only_blank;
    bool string = only_blank || (!integer && guess->not_f64 && guess->not_reference);
    if (integer && guess->min < 0)
        put(to, guess->min >= INT32_MIN && guess->max <= INT32_MAX ? "i32" : "i64");
    else if (integer)
        put(to, guess->max <= UINT32_MAX ? "u32" : "u64");
    else if (string)
        put(to, "string");
    else if (!guess->not_f64)
        put(to, guess->not_f32 ? "f64" : "f32");
    else
        put(to, "entity");

    put_name(to, name, strlen(name));
    if (integer) put(to, " [min = %" PRId64 ", max = %" PRIu64 "]", guess->min, guess->max);
    if (string) put(to, " [max = %zu]", guess->length > 0 ? guess->length : 1);
    put(to, "\n");
}

static void put_type(schema_text *to, const csv_table *table, const column_guess *guesses,
                     size_t first) {
    size_t length = guesses[first].type_length;
    bool tag = !table->header[first][length];
    put(to, tag ? "tag" : "component");
    put_name(to, table->header[first], length);
    put(to, tag ? "\n" : " {\n");
    if (tag) return;

    size_t column = first;
    do {
        put_field(to, &guesses[column], table->header[column] + length + 1);
        column = guesses[column].next;
    } while (column != 0);
    put(to, "}\n");
}

tw_schema *infer_schema(csv_table *table, char decimal_mark) {
    column_guess *guesses = allocate(table->column_count, sizeof *guesses);
    if (group_columns(table, guesses)) note_rows(table, guesses, decimal_mark);

    tw_schema *schema = NULL;
    if (!table->failed) {
        warn_of_numbers_as_text(table, guesses);
        schema_text text = {0};
        put(&text, "\n");
        for (size_t i = 0; i < table->column_count; i++)
            if (guesses[i].starts_type) put_type(&text, table, guesses, i);

        tw_error err;
        succeeded(tw_schema_parse(text.text, text.size, "the inferred schema", NULL, &schema, &err),
                  &err);
        free(text.text);
    }
    free(guesses);
    table_rewind(table);
    return schema;
}
