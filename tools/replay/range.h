/* The ticks that --from, --to and --world select. */
#ifndef TOOLS_RANGE_H
#define TOOLS_RANGE_H

#include "tool.h"

/* A tick, or a time from the start. */
typedef struct range_end {
    bool is_time;
    tw_tick tick; /* of a time, once it is resolved */
    double seconds;
} range_end;

typedef struct tick_range {
    range_end from, to;
    bool has_world;
    uint32_t world;
    bool resolved;
} tick_range;

/* Either text may be NULL. Returns an exit status. */
int range_parse(tick_range *range, const char *from, const char *to);
/* Turns times into ticks, once. `start` is the first tick of the recording, or of the world. */
void range_resolve(tick_range *range, tw_tick start, uint32_t tick_rate);

enum { TIME_TEXT_SIZE = 48 };
/* As --from takes it, such as "1:30.0". */
const char *time_text(uint64_t ticks, uint32_t tick_rate, char out[TIME_TEXT_SIZE]);

#endif
