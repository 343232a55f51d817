/* Interpolation of one field. A *diff* leads from one value to another, the short way round for
 * angles and rotations; it can be scaled, and added to a value. Values are a field's own bytes, and
 * need not be aligned. */
#ifndef TW_REPLICATION_INTERPOLATE_H
#define TW_REPLICATION_INTERPOLATE_H

#include <tickwire/math.h>
#include <tickwire/schema.h>

TW_BEGIN_API

/* Room for the value of any field that interpolates. */
typedef struct tw_interpolated_value {
    uint8_t bytes[sizeof(tw_quat)];
} tw_interpolated_value;

/* Zeroed, it is none. A number uses the first part; a rotation is kept less the identity. */
typedef struct tw_value_diff {
    double parts[4];
} tw_value_diff;

/* Whether it is `interpolated`, and a number, an angle or a rotation. */
bool tw_field_interpolates(const tw_field *field);

tw_value_diff tw_field_diff(const tw_field *field, const void *from, const void *to);
tw_value_diff tw_value_diff_scale(tw_value_diff diff, double factor);
/* The result stays within the field's range. */
void tw_field_add(const tw_field *field, void *value, tw_value_diff diff);

TW_END_API
#endif
