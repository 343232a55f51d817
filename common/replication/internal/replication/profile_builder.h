/* Turns bit counts, which are by lane, into a profile, which counts by field.
 *
 * A live server gives `bit_counts` to its replicator, and reads the builder whenever it likes, on
 * the same thread. That shows what one client is sent: a different one each tick. */
#ifndef TW_REPLICATION_PROFILE_BUILDER_H
#define TW_REPLICATION_PROFILE_BUILDER_H

#include "proto/bit_counts.h"
#include <tickwire/profile.h>

TW_BEGIN_API

typedef struct tw_profile_builder {
    const tw_layout *layout;
    tw_bit_counts bit_counts;
    tw_profile profile;       /* its owner counts `ticks` */
    tw_field_profile *fields; /* the profile's */
    uint32_t *field_of_lane;  /* places among them */
} tw_profile_builder;

/* Takes memory from the layout's allocator. Free it even when this fails. */
tw_result tw_profile_builder_init(tw_profile_builder *builder, const tw_layout *layout,
                                  tw_error *err);
/* Accepts a zeroed one. */
void tw_profile_builder_free(tw_profile_builder *builder);

/* Brings the profile up to date with the bit counts. */
const tw_profile *tw_profile_builder_read(tw_profile_builder *builder);

TW_END_API
#endif
