/* What the profiler reads from frames: how fields change, and whether the mirror has them right. */
#ifndef TW_REPLICATION_CHANGE_STATS_H
#define TW_REPLICATION_CHANGE_STATS_H

#include "replication/frame.h"
#include "replication/profile_builder.h"

TW_BEGIN_API

typedef struct tw_change_stats {
    tw_profile_builder *builder;
    bool owner;        /* whether the client is sent what is owner-only */
    uint32_t *holders; /* for each part, the entities that have it now */
    void *value;       /* room for any component's struct */
    size_t value_size;
} tw_change_stats;

/* False when out of memory. Free it either way; a zeroed one too. */
bool tw_change_stats_init(tw_change_stats *changes, tw_profile_builder *builder, bool owner);
void tw_change_stats_free(tw_change_stats *changes);

/* Counts a tick, given the frame of the one before, or NULL. Returns whether any id came or went.
 */
bool tw_change_stats_take(tw_change_stats *changes, const tw_frame *before, const tw_frame *frame);

/* TW_ERR_FORMAT, naming the first difference, unless the client was given what it should have. */
tw_result tw_change_stats_check(const tw_change_stats *changes, const tw_frame *sent,
                                const tw_frame *mirrored, tw_error *err);

TW_END_API
#endif
