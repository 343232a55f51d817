/* When ticks are due. Each is due a whole number of steps after the origin, so lateness never
 * adds up to drift. After a stall the missed ticks run back to back, up to a bound; the time past
 * that bound is given up by moving the origin. */
#ifndef TW_OPS_PACER_H
#define TW_OPS_PACER_H

#include <tickwire/platform.h>

#define TW_MAX_CATCH_UP_NS (250 * TW_MILLISECOND)

typedef struct tw_pacer {
    uint32_t tick_rate;
    uint64_t origin_ns;
    uint64_t ticks;      /* begun since the origin */
    uint64_t late_ticks; /* begun when the next one was already due */
    uint64_t dropped_ns; /* time given up */
} tw_pacer;

uint64_t tw_pacer_due_ns(const tw_pacer *pacer);
void tw_pacer_begin_tick(tw_pacer *pacer, uint64_t now_ns);

#endif
