#include "pause.h"

#include "base/memory.h"

#include <tickwire/platform.h>

enum { QUICK_REPEATS = 4, REPEATS_PER_SECOND = 10, GAP_DECAY = 32, MOST_GAP_GROWTH = 2 };

void tw_pause_on_tick(tw_pause *pause, uint32_t tick_rate, uint64_t ticks, uint64_t now_ns) {
    uint64_t by_ticks = TW_MIN(TW_MAX(ticks, 1), tick_rate) * (TW_SECOND / tick_rate);
    uint64_t by_clock = now_ns - TW_MIN(now_ns, pause->tick_ns);
    uint64_t usual = pause->usual_gap_ns - pause->usual_gap_ns / GAP_DECAY;
    if (!pause->tick_ns) by_ticks = TW_SECOND / tick_rate;

    /* A long wait was most likely a pause, and so teaches only a little. */
    usual = TW_MAX(usual, TW_MIN(by_clock, MOST_GAP_GROWTH * usual));
    pause->usual_gap_ns = TW_MAX(usual, by_ticks);
    pause->tick_ns = now_ns;
    pause->next_repeat_ns = now_ns + pause->usual_gap_ns + pause->usual_gap_ns / 2;
    pause->quick_ticks =
        pause->repeats > 0 ? pause->repeats : pause->quick_ticks - (pause->quick_ticks > 0);
    pause->repeats = 0;
}

bool tw_pause_is_new(const tw_pause *pause) {
    return pause->repeats <= QUICK_REPEATS;
}

bool tw_pause_repeat_is_due(tw_pause *pause, uint32_t tick_rate, uint64_t now_ns) {
    if (now_ns < pause->next_repeat_ns) return false;
    pause->repeats += tw_pause_is_new(pause);
    uint32_t rate = pause->repeats < QUICK_REPEATS ? tick_rate : REPEATS_PER_SECOND;
    pause->next_repeat_ns = now_ns + TW_SECOND / rate;
    return true;
}
