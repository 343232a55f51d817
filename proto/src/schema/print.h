/* Single lines of a schema's flat text. Each prints as snprintf does. */
#ifndef TW_SCHEMA_PRINT_H
#define TW_SCHEMA_PRINT_H

#include <tickwire/schema.h>

size_t tw_print_heading(const tw_type *type, char *out, size_t capacity);
size_t tw_print_field(const tw_type *type, const tw_field *field, char *out, size_t capacity);

#endif
