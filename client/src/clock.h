/* The client's idea of the server's time: which tick to stamp an input with, so that it arrives
 * just before the server needs it. */
#ifndef TW_CLIENT_CLOCK_H
#define TW_CLIENT_CLOCK_H

#include <tickwire/base.h>

/* Starts zeroed but for the tick rate. */
typedef struct tw_clock {
    uint32_t tick_rate;
    bool running;          /* a snapshot has come */
    tw_tick snapshot_tick; /* the newest, */
    uint64_t snapshot_ns;  /* and when it came */
    double ahead;          /* ticks from `snapshot_tick` to the input that is due */
    uint64_t advanced_ns;
} tw_clock;

void tw_clock_hear_snapshot(tw_clock *clock, tw_tick tick, uint64_t now_ns);

/* Returns the newest tick whose input is due. The clock must be running. */
tw_tick tw_clock_advance(tw_clock *clock, uint64_t now_ns, uint64_t round_trip_ns,
                         uint64_t jitter_ns);

#endif
