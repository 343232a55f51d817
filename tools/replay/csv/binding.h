/* Ties a table's columns to a schema's fields, and reads a row's cells into structs. */
#ifndef TOOLS_CSV_BINDING_H
#define TOOLS_CSV_BINDING_H

#include "csv/table.h"

#include <tickwire/schema.h>

typedef struct bound_column {
    tw_type_id type;       /* 0 unless it is a data column */
    const tw_field *field; /* NULL for a tag's */
} bound_column;

/* A component in the row that was last read. */
typedef struct bound_value {
    bool present;
    size_t column; /* the first in which it has a value */
    void *value;   /* a field with no column has its default */
} bound_value;

typedef struct table_binding {
    csv_table *table;
    const tw_schema *schema;
    char decimal_mark;
    bound_column *columns;
    bound_value *values; /* values[id - 1] */
} table_binding;

/* Set the first three members. Free it even after a failure. Like the others, it fails the table.
 */
bool binding_start(table_binding *binding);
void binding_free(table_binding *binding);

bool binding_read_row(table_binding *binding);
/* Reads a cell of the row that is a whole number, such as its tick. */
bool binding_read_key(table_binding *binding, size_t column, uint64_t min, uint64_t max,
                      uint64_t *out);

#endif
