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

/* A bit for each field of a type. */
typedef struct tw_field_set {
    uint8_t bits[TW_TYPE_MAX_FIELDS / 8];
} tw_field_set;

static inline bool tw_field_set_has(const tw_field_set *set, uint32_t field) {
    return set->bits[field / 8] >> field % 8 & 1;
}

/* Finds the fields that are the counts of lists. */
void tw_mark_counts(const tw_type *type, tw_field_set *out);

#endif
