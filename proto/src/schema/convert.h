/* Converts a stored value to what its field has become. */
#ifndef TW_SCHEMA_CONVERT_H
#define TW_SCHEMA_CONVERT_H

#include <tickwire/schema.h>

/* An enum's value and its name. */
typedef struct tw_enum_value {
    const char *name; /* NULL where a stored value has no successor */
    uint32_t number;
} tw_enum_value;

typedef struct tw_conversion {
    const tw_field *from, *to;
    const void *defaults; /* of the struct that has `to` */
    /* From an enum to an enum, what each value has become. From a string to an enum, the enum's
     * values in the order of tw_enum_value_compare. */
    const tw_enum_value *values;
    size_t longest_name; /* from an enum to a string */
    bool keeps_names;    /* every stored value has a successor */
    bool keeps_numbers;  /* and the same number, and there are no others */
    bool counts;         /* `to` is the count of a list */
} tw_conversion;

int tw_enum_value_compare(const void *left, const void *right);

/* A string or an enum. */
bool tw_is_text(const tw_field *field);
/* Whether any value of the one could become a value of the other. */
bool tw_kinds_convert(const tw_field *from, const tw_field *to);
/* Whether every value in the range of `from` is kept. */
bool tw_conversion_is_lossless(const tw_conversion *conversion);
/* Whether it does no more than to copy the bytes. */
bool tw_conversion_is_copy(const tw_conversion *conversion);
/* Takes whole structs. False if the value could not be kept, and `to` has the nearest that it can
 * hold or else its default. */
bool tw_convert(const tw_conversion *conversion, const void *from, void *to);

#endif
