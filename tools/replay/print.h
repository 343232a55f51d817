/* Writes values to standard output, so that a player's text stays text wherever it is read. */
#ifndef TOOLS_PRINT_H
#define TOOLS_PRINT_H

#include <tickwire/event.h>

/* Holds the text of any field. */
enum { FIELD_TEXT_SIZE = TW_STRING_MAX_BYTES + 1 };

/* As tw_field_print, but an exact f32 has nine digits. They read back the same as a float and as a
 * double, so a column of them that `import` is given comes out as it went in. */
const char *field_text(const tw_field *field, const void *value, char out[FIELD_TEXT_SIZE]);
/* Whether it is a string, an enum's name or a quaternion, and so not one number or reference. */
bool field_is_text(const tw_field *field);

/* Whether a field's name has an index past those that a summary for people lists one by one. */
bool is_folded(const char *name, size_t length);

enum { AUDIENCE_TEXT_SIZE = 32 };
/* Such as "everyone" or "team 2"; empty where the recording does not say. */
const char *audience_text(const tw_audience *to, char out[AUDIENCE_TEXT_SIZE]);

void print_entity(tw_entity entity);

/* For a terminal. */
void print_text(const char *text);
void print_field(const tw_field *field, const void *value);
/* " Name field=value ..." */
void print_value(const tw_type *type, const void *value);

void print_json_string(const char *text);
/* An object of its fields, or `true` for a tag. */
void print_json_value(const tw_type *type, const void *value);

#endif
