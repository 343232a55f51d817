#include "clock.h"

#include "proto/memory.h"

#include <math.h>
#include <tickwire/platform.h>

static const double spare_ticks = 2;
static const double jitters_to_spare = 2;
static const double settling_seconds = 0.5;
static const double jump_seconds = 0.25; /* a larger error is not smoothed away */

void tw_clock_hear_snapshot(tw_clock *clock, tw_tick tick, uint64_t now_ns) {
    if (clock->running)
        clock->ahead -= (double)(tick - clock->snapshot_tick);
    else
        *clock = (tw_clock){.tick_rate = clock->tick_rate, .ahead = -INFINITY};

    clock->running = true;
    clock->snapshot_tick = tick;
    clock->snapshot_ns = now_ns;
}

tw_tick tw_clock_advance(tw_clock *clock, uint64_t now_ns, uint64_t round_trip_ns,
                         uint64_t jitter_ns) {
    double seconds = (double)(now_ns - clock->advanced_ns) / TW_SECOND;
    clock->advanced_ns = now_ns;
    clock->ahead += seconds * clock->tick_rate;

    double wanted_ns = (double)(now_ns - clock->snapshot_ns + round_trip_ns) +
                       jitters_to_spare * (double)jitter_ns;
    double wanted = wanted_ns / TW_SECOND * clock->tick_rate + spare_ticks;
    if (fabs(wanted - clock->ahead) > jump_seconds * clock->tick_rate)
        clock->ahead = wanted;
    else
        clock->ahead += (wanted - clock->ahead) * TW_MIN(seconds / settling_seconds, 1);

    return clock->snapshot_tick + (tw_tick)TW_MAX(clock->ahead, 0);
}
