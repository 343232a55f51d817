/* Samples an entity between ticks, by interpolation. A client's display, a recording's playback and
 * a server's lag compensation all go through here, so they agree on what was shown. */
#ifndef TW_REPLICATION_SAMPLE_H
#define TW_REPLICATION_SAMPLE_H

#include "proto/row.h"

#include <tickwire/world.h>

TW_BEGIN_API

/* A fractional tick, which is as exact after months as at the start. */
typedef struct tw_instant {
    tw_tick tick;
    double fraction; /* from 0 up to 1 */
} tw_instant;

static inline double tw_instant_since(tw_instant instant, tw_tick earlier) {
    return (double)(instant.tick - earlier) + instant.fraction;
}

/* The entity of `row`, with the fields that interpolate moved `alpha` of the way to those of
 * `other`. */
typedef struct tw_sample {
    const uint32_t *row;   /* NULL for no entity */
    const uint32_t *other; /* NULL for no interpolation */
    double alpha;          /* a negative one extrapolates, away from an earlier row */
} tw_sample;

/* Leaves `other` out unless it is the same entity, with the same parent and no teleport between. */
tw_sample tw_sample_make(const tw_layout *layout, const uint32_t *row, const uint32_t *other,
                         double alpha);

/* Writes the bytes of one sent field, which is no string, of a part that the sample has. False,
 * with nothing written, for an unused slot of a list. */
bool tw_sample_field(const tw_layout *layout, const tw_sample *sample, const tw_part *part,
                     uint32_t number, void *out);
/* Writes the fields that interpolate, but for those with a flag in `except`, into a struct. */
void tw_sample_interpolate(const tw_layout *layout, const tw_sample *sample, const tw_part *part,
                           uint32_t except, void *value);

TW_END_API
#endif
