/* Reads a table as people save it: UTF-8 or UTF-16; commas, semicolons, tabs or bars; any line end;
 * quotes; a title above the header; blank rows. It holds one row at a time, and can start over. */
#ifndef TOOLS_CSV_TABLE_H
#define TOOLS_CSV_TABLE_H

#include <tickwire/base.h>

#include <stdio.h>

enum { TABLE_BUFFER_SIZE = 1 << 16 };

#define NO_COLUMN SIZE_MAX

typedef struct csv_cell {
    char *text; /* without its quotes; the caller may change it */
    bool quoted;
} csv_cell;

typedef struct csv_table {
    const char *name;
    char separator;
    char **header; /* trimmed and decoded; "" for a column with no name */
    size_t column_count;
    size_t tick_column, entity_column, generation_column; /* the last may be NO_COLUMN */
    bool quotes_all;                                      /* so "" is no more than an empty cell */

    uint64_t row;            /* counted from 1, as in a spreadsheet */
    csv_cell *cells;         /* one for each column that has a name */
    bool failed;             /* and it has been said why */
    uint64_t position, size; /* in bytes */

    /* The rest is private. */
    FILE *file;
    bool padded; /* the header has spaces around its names, so cells are trimmed too */
    uint64_t header_row, body_position;
    char buffer[TABLE_BUFFER_SIZE];
    size_t buffer_at, buffer_size;
    char *text;
    size_t text_size, text_capacity;
    size_t cell_count, cell_capacity;
} csv_table;

/* Takes over `file`, and reads up to the header: the first row with `tick` and `entity` in it.
 * `table` starts zeroed. Close it even after a failure. */
bool table_open(csv_table *table, FILE *file, const char *name);
void table_close(csv_table *table);

/* Reads the next row that is not blank. False at the end, or after a failure. */
bool table_next(csv_table *table);
/* Goes back to the row after the header. */
void table_rewind(csv_table *table);

/* Whether a column is for a component, and so has a name and is none of the three above. */
bool is_data_column(const csv_table *table, size_t column);

/* Fails the table, naming its row and a column, which may be NO_COLUMN. Returns false. */
bool table_complain(csv_table *table, size_t column, const char *format, ...) TW_PRINTF(3, 4);

#endif
