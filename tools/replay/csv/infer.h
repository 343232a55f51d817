/* Inference: what can be known of a table only by reading all of it. Each call leaves it rewound.
 */
#ifndef TOOLS_CSV_INFER_H
#define TOOLS_CSV_INFER_H

#include "csv/table.h"

#include <tickwire/schema.h>

/* '.' or ','; or 0, having said why, when the numbers disagree or leave it open. */
char find_decimal_mark(csv_table *table);

/* The narrowest schema that loses nothing. NULL, having said why, when there is none. */
tw_schema *infer_schema(csv_table *table, char decimal_mark);

#endif
