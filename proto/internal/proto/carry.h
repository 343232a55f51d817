/* Carries values from one version of a schema to another, by the names of types, fields and enum
 * values. Numbers change their kind and width, and are clamped to a narrower range. */
#ifndef TW_PROTO_CARRY_H
#define TW_PROTO_CARRY_H

#include <tickwire/schema.h>

TW_BEGIN_API

typedef struct tw_carry tw_carry;

/* Borrows both schemas and the allocator. Types and fields of `to` that have a flag in `without`
 * count as missing. Logs a warning for each type and field that cannot be carried over in full. */
tw_result tw_carry_create(const tw_schema *from, const tw_schema *to, uint32_t without,
                          const tw_logger *logger, const tw_allocator *allocator, tw_carry **out,
                          tw_error *err);
void tw_carry_destroy(tw_carry *carry);

/* How many warnings there were. */
uint32_t tw_carry_losses(const tw_carry *carry);
/* What a type of `from` has become, or 0. */
tw_type_id tw_carry_target(const tw_carry *carry, tw_type_id type);
/* Writes the fields that a type of `from` shares with its target, and leaves the others. */
void tw_carry_value(const tw_carry *carry, tw_type_id type, const void *from, void *to);

TW_END_API
#endif
