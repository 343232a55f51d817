/* What the profiler reads from frames: how fields change, and whether the mirror has them right. */
#ifndef TW_REPLICATION_CENSUS_H
#define TW_REPLICATION_CENSUS_H

#include "replication/frame.h"
#include "replication/ledger.h"

TW_BEGIN_API

typedef struct tw_census {
    tw_ledger *ledger;
    bool owner;        /* whether the client is sent what is owner-only */
    uint32_t *holders; /* for each part, the entities that have it now */
    void *value;       /* room for any component's struct */
    size_t value_size;
} tw_census;

/* False when out of memory. Free it either way; a zeroed one too. */
bool tw_census_init(tw_census *census, tw_ledger *ledger, bool owner);
void tw_census_free(tw_census *census);

/* Counts a tick, given the frame of the one before, or NULL. Returns whether any id came or went.
 */
bool tw_census_take(tw_census *census, const tw_frame *before, const tw_frame *frame);

/* TW_ERR_FORMAT, naming the first difference, unless the client was given what it should have. */
tw_result tw_census_check(const tw_census *census, const tw_frame *sent, const tw_frame *mirrored,
                          tw_error *err);

TW_END_API
#endif
