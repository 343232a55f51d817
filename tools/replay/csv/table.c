/* Cuts a file into rows and cells, having found its separator by looking for its header. */
#include "csv/table.h"

#include "csv/cell.h"
#include "csv/encoding.h"
#include "tool.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <tickwire/file.h>

enum {
    MAX_TITLE_ROWS = 100,
    MAX_ROW_BYTES = 8 << 20,
    MAX_COLUMNS = TW_SCHEMA_MAX_FIELDS + TW_SCHEMA_MAX_TYPES
};

/* How a row was read. */
typedef enum row_result {
    ROW_READ,
    ROW_NONE,
    ROW_OPEN_QUOTE,
    ROW_STRAY_QUOTE,
    ROW_TOO_LONG,
    ROW_BINARY
} row_result;

bool table_complain(csv_table *table, size_t column, const char *format, ...) {
    char message[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    table->failed = true;
    if (column == NO_COLUMN)
        return fail("%s, row %" PRIu64 ": %s", table->name, table->row, message);
    const char *name = column < table->column_count ? table->header[column] : "";
    return fail("%s, row %" PRIu64 ", column %zu%s%.100s%s: %s", table->name, table->row,
                column + 1, *name ? " (" : "", name, *name ? ")" : "", message);
}

static void go_to(csv_table *table, uint64_t position, uint64_t row) {
    tw_file_seek(table->file, (int64_t)position, SEEK_SET);
    table->position = position;
    table->row = row;
    table->buffer_at = table->buffer_size = 0;
}

static int peek(csv_table *table) {
    if (table->buffer_at == table->buffer_size) {
        table->buffer_size = fread(table->buffer, 1, sizeof table->buffer, table->file);
        table->buffer_at = 0;
        if (table->buffer_size == 0) return EOF;
    }
    return (unsigned char)table->buffer[table->buffer_at];
}

static void advance(csv_table *table) {
    table->buffer_at++;
    table->position++;
}

static bool accept(csv_table *table, char wanted) {
    if (peek(table) != wanted) return false;
    advance(table);
    return true;
}

static void append(csv_table *table, int byte) {
    if (table->text_size == table->text_capacity)
        table->text = reserve(table->text, &table->text_capacity, table->text_size + 1, 1);
    table->text[table->text_size++] = (char)byte;
}

static bool ends_cell(const csv_table *table, int byte) {
    return byte == table->separator || byte == '\n' || byte == '\r' || byte == EOF;
}

/* From after the opening quote. */
static row_result read_quoted(csv_table *table) {
    for (int byte; (byte = peek(table)) != EOF && table->text_size < MAX_ROW_BYTES;) {
        advance(table);
        if (byte == 0) return ROW_BINARY;
        if (byte == '"' && !accept(table, '"')) {
            while (accept(table, ' ')) continue;
            return ends_cell(table, peek(table)) ? ROW_READ : ROW_STRAY_QUOTE;
        }
        append(table, byte);
    }
    return ROW_OPEN_QUOTE;
}

static row_result read_plain(csv_table *table) {
    for (int byte; !ends_cell(table, byte = peek(table)); advance(table)) {
        if (byte == 0) return ROW_BINARY;
        if (table->text_size >= MAX_ROW_BYTES) return ROW_TOO_LONG;
        append(table, byte);
    }
    return ROW_READ;
}

static row_result read_cell(csv_table *table) {
    if (table->cell_count == MAX_COLUMNS) return ROW_TOO_LONG;
    if (table->cell_count == table->cell_capacity)
        table->cells =
            reserve(table->cells, &table->cell_capacity, table->cell_count + 1, sizeof(csv_cell));

    size_t start = table->text_size;
    while (table->text_size < MAX_ROW_BYTES && accept(table, ' ')) append(table, ' ');
    bool quoted = table->cells[table->cell_count++].quoted = accept(table, '"');
    if (quoted) table->text_size = start;

    row_result result = quoted ? read_quoted(table) : read_plain(table);
    append(table, '\0');
    return result;
}

/* After a fault, the cells are those read so far. */
static row_result read_row(csv_table *table) {
    if (peek(table) == EOF) return ROW_NONE;
    table->row++;
    table->text_size = table->cell_count = 0;

    row_result result = read_cell(table);
    while (result == ROW_READ && accept(table, table->separator)) result = read_cell(table);
    if (result == ROW_READ) accept(table, '\r');
    if (result == ROW_READ) accept(table, '\n');

    char *text = table->text;
    for (csv_cell *cell = table->cells; cell && cell < table->cells + table->cell_count; cell++) {
        cell->text = text;
        text += *text ? strlen(text) + 1 : 1;
        if (table->padded && !cell->quoted) cell->text = trim(cell->text);
        /* R quotes all text, and writes a bare NA for an empty cell. */
        if (table->quotes_all && !cell->quoted && strcmp(cell->text, "NA") == 0) *cell->text = '\0';
    }
    return result;
}

/* An exact match wins, since a game may have a tag named Entity. */
static size_t find_cell(const csv_table *table, const char *name) {
    size_t found = NO_COLUMN;
    for (size_t i = 0; i < table->cell_count; i++) {
        if (strcmp(table->cells[i].text, name) == 0) return i;
        if (found == NO_COLUMN && tw_same_word(table->cells[i].text, name)) found = i;
    }
    return found;
}

/* Trims the row's cells. */
static bool is_header(csv_table *table) {
    bool padded = false;
    for (csv_cell *cell = table->cells; cell && cell < table->cells + table->cell_count; cell++) {
        padded |= cell > table->cells && !cell->quoted && *cell->text == ' ';
        cell->text = trim(cell->text);
    }

    table->tick_column = find_cell(table, "tick");
    table->entity_column = find_cell(table, "entity");
    table->generation_column = find_cell(table, "generation");
    if (table->tick_column == NO_COLUMN || table->entity_column == NO_COLUMN) return false;

    table->padded = padded;
    table->quotes_all = table->cells[table->tick_column].quoted;
    return true;
}

static bool find_header(csv_table *table, uint64_t start) {
    for (const char *separator = ",;\t|"; *separator; separator++) {
        table->separator = *separator;
        go_to(table, start, 0);
        for (row_result result = ROW_READ; table->row <= MAX_TITLE_ROWS;) {
            if (result == ROW_STRAY_QUOTE) table->row--; /* the rest of a title */
            result = read_row(table);
            if (result == ROW_READ && is_header(table)) return true;
            if (result != ROW_READ && result != ROW_STRAY_QUOTE) break;
        }
    }
    return false;
}

static bool is_utf8(const char *text) {
    uint32_t code;
    for (size_t size; *text; text += size) {
        size = (unsigned char)*text < 0x80 ? 1 : tw_utf8_next(text, &code);
        if (size == 0) return false;
    }
    return true;
}

static bool check_encoding(csv_table *table) {
    for (size_t i = 0; i < table->cell_count; i++)
        if (!is_utf8(table->cells[i].text))
            return table_complain(table, i, "'%.64s' is not UTF-8; save the file as CSV UTF-8",
                                  table->cells[i].text);
    return true;
}

static bool check_file(csv_table *table) {
    if (!ferror(table->file)) return true;
    table->failed = true;
    return fail("cannot read %s: %s", table->name, strerror(errno));
}

static bool has_number(const csv_table *table, size_t column) {
    char number[NUMBER_SIZE];
    return column < table->cell_count && (plain_number(table->cells[column].text, '.', number) ||
                                          plain_number(table->cells[column].text, ',', number));
}

/* What stands above the header is passed over, so none of it may be data: sorting a whole file
 * puts rows there. Ends after the header again. */
static bool check_title(csv_table *table, uint64_t start) {
    go_to(table, start, 0);
    for (row_result result = ROW_READ; result == ROW_READ || result == ROW_STRAY_QUOTE;) {
        if (result == ROW_STRAY_QUOTE) table->row--;
        result = read_row(table);
        if (table->position >= table->body_position) break;

        bool tick = has_number(table, table->tick_column);
        bool entity = has_number(table, table->entity_column);
        if (tick && entity)
            return table_complain(table, NO_COLUMN,
                                  "it has a tick and an entity, but stands above the header in row "
                                  "%" PRIu64 "; move the header to the top",
                                  table->header_row);
        if (tick || entity)
            warn("%s, row %" PRIu64 " is taken for a title and left out, since the header is in "
                 "row %" PRIu64,
                 table->name, table->row, table->header_row);
    }
    table_rewind(table);
    return check_file(table);
}

bool table_open(csv_table *table, FILE *file, const char *name) {
    table->name = name;
    table->file = open_as_utf8(file, name);
    if (!table->file) return false;

    uint64_t start = (uint64_t)tw_file_tell(table->file);
    tw_file_seek(table->file, 0, SEEK_END);
    table->size = (uint64_t)tw_file_tell(table->file);
    if (!find_header(table, start))
        return check_file(table) &&
               fail("%s has no header: expected plain CSV text, with the columns tick and "
                    "entity named in one of its first %d rows",
                    name, MAX_TITLE_ROWS + 1);
    if (!check_encoding(table)) return false;

    table->header_row = table->row;
    table->body_position = table->position;
    table->column_count = table->cell_count;
    table->header = allocate(table->column_count, sizeof *table->header);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *text = decode_text(table->cells[i].text);
        table->header[i] = memcpy(allocate(strlen(text) + 1, 1), text, strlen(text));
    }
    return check_title(table, start);
}

void table_close(csv_table *table) {
    if (table->file) fclose(table->file);
    for (size_t i = 0; i < table->column_count; i++) free(table->header[i]);
    free(table->header);
    free(table->cells);
    free(table->text);
}

void table_rewind(csv_table *table) {
    go_to(table, table->body_position, table->header_row);
}

bool is_data_column(const csv_table *table, size_t column) {
    return *table->header[column] && column != table->tick_column &&
           column != table->entity_column && column != table->generation_column;
}

static bool row_is_blank(const csv_table *table) {
    for (size_t i = 0; i < table->cell_count; i++)
        if (!is_blank(table->cells[i].text)) return false;
    return true;
}

/* pandas and R number the rows, in a first column with no name. */
static bool starts_with_row_number(const csv_table *table) {
    const char *first = table->cells[0].text;
    return !*table->header[0] && !first[strspn(first, "0123456789")];
}

/* Other columns with no name, such as a separator at the end of each line makes, must stay empty.
 */
static bool check_shape(csv_table *table) {
    for (size_t i = starts_with_row_number(table) ? 1 : 0; i < table->cell_count; i++)
        if ((i >= table->column_count || !*table->header[i]) && !is_blank(table->cells[i].text))
            return table_complain(table, i, "'%.64s' is in a column that the header does not name",
                                  table->cells[i].text);

    for (size_t i = table->cell_count; i < table->column_count; i++)
        if (*table->header[i])
            return table_complain(table, i,
                                  "the row ends before this column, with %zu cells of %zu",
                                  table->cell_count, table->column_count);
    return true;
}

bool table_next(csv_table *table) {
    static const char *const faults[] = {
        [ROW_OPEN_QUOTE] = "a quote is opened and not closed",
        [ROW_STRAY_QUOTE] = "text follows a closing quote; a quote within quotes is written twice",
        [ROW_TOO_LONG] = "the row is too long",
        [ROW_BINARY] = "there is a zero byte, so this is not text",
    };
    while (!table->failed) {
        row_result result = read_row(table);
        if (!check_file(table) || result == ROW_NONE) return false;
        if (result != ROW_READ)
            return table_complain(table, table->cell_count - 1, "%s", faults[result]);
        if (!row_is_blank(table)) return check_encoding(table) && check_shape(table);
    }
    return false;
}
