#include "pacer.h"

uint64_t tw_pacer_due_ns(const tw_pacer *pacer) {
    uint64_t seconds = pacer->ticks / pacer->tick_rate, rest = pacer->ticks % pacer->tick_rate;
    return pacer->origin_ns + seconds * TW_SECOND + rest * TW_SECOND / pacer->tick_rate;
}

void tw_pacer_begin_tick(tw_pacer *pacer, uint64_t now_ns) {
    uint64_t due_ns = tw_pacer_due_ns(pacer);
    pacer->ticks++;
    if (now_ns >= tw_pacer_due_ns(pacer)) pacer->late_ticks++;

    if (now_ns > due_ns + TW_MAX_CATCH_UP_NS) {
        uint64_t excess_ns = now_ns - due_ns - TW_MAX_CATCH_UP_NS;
        pacer->origin_ns += excess_ns;
        pacer->dropped_ns += excess_ns;
    }
}
