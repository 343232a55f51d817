/* Finds what a stored schema calls each type, field and enum value of the present one. Each result
 * is an array with an item for each present one: 1 + the index of the stored one, or 0. */
#ifndef TW_SCHEMA_PAIRING_H
#define TW_SCHEMA_PAIRING_H

#include <tickwire/schema.h>

typedef struct tw_pairing {
    const tw_allocator *allocator;
    const tw_schema *from, *to;
    tw_rename *by_former_name; /* those of `to` */
    bool renamed;              /* something has been found under a former name */
} tw_pairing;

/* Every function that returns bool is false when memory runs out. */
bool tw_pairing_start(tw_pairing *pairing);
void tw_pairing_free(tw_pairing *pairing);

bool tw_pair_types(tw_pairing *pairing, uint32_t *out);
/* An array, a list and a single value are alike: the last is element 0 of the others. */
bool tw_pair_fields(tw_pairing *pairing, const tw_type *from, const tw_type *to, uint32_t *out);
bool tw_pair_enum_values(tw_pairing *pairing, const tw_field *from, const tw_field *to,
                         uint32_t *out);

/* Sets the item of each field that is the count of a list. */
void tw_mark_counts(const tw_type *type, bool *out);

#endif
