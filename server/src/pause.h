/* Tells a server that is paused from one that is between ticks. Only the clock can: a pause is
 * whenever the caller goes on pumping, and no tick comes for well over the usual gap. */
#ifndef TW_SERVER_PAUSE_H
#define TW_SERVER_PAUSE_H

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct tw_pause {
    uint64_t usual_gap_ns; /* the longest of late */
    uint64_t tick_ns;      /* when the last tick came */
    uint64_t next_repeat_ns;
    uint32_t repeats;     /* of that tick */
    uint32_t quick_ticks; /* counts down the first after a pause, which are sent whatever the send
                             rate */
} tw_pause;

/* A new tick has come, so many after the one before. */
void tw_pause_on_tick(tw_pause *pause, uint32_t tick_rate, uint64_t ticks, uint64_t now_ns);
/* Whether it is time to send the last tick again. If so, that counts as done. */
bool tw_pause_repeat_is_due(tw_pause *pause, uint32_t tick_rate, uint64_t now_ns);
/* The first few repeats come a tick apart, whatever the send rate, so that clients stop in time. */
bool tw_pause_is_new(const tw_pause *pause);

#endif
