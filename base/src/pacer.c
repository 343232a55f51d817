/* Each tick is due a whole number of steps after the origin, so lateness never adds up to drift.
 * Time is given up by moving the origin. */
#include <tickwire/platform.h>

enum { DEFAULT_TICK_RATE = 60 };
#define MAX_CATCH_UP_NS (250 * TW_MILLISECOND)

uint64_t tw_pacer_due_ns(const tw_pacer *pacer) {
    uint64_t rate = pacer->tick_rate ? pacer->tick_rate : DEFAULT_TICK_RATE;
    uint64_t seconds = pacer->ticks / rate, rest = pacer->ticks % rate;
    return pacer->origin_ns + seconds * TW_SECOND + rest * TW_SECOND / rate;
}

bool tw_pacer_next(tw_pacer *pacer, uint64_t now_ns) {
    if (pacer->ticks == 0) pacer->origin_ns = now_ns;
    uint64_t due_ns = tw_pacer_due_ns(pacer);
    if (now_ns < due_ns) return false;

    pacer->ticks++;
    if (now_ns >= tw_pacer_due_ns(pacer)) pacer->late_ticks++;

    if (now_ns > due_ns + MAX_CATCH_UP_NS) {
        uint64_t excess_ns = now_ns - due_ns - MAX_CATCH_UP_NS;
        pacer->origin_ns += excess_ns;
        pacer->dropped_ns += excess_ns;
    }
    return true;
}
