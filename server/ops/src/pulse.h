/* What the tick's thread shows to the others, with no lock between them. */
#ifndef TW_OPS_PULSE_H
#define TW_OPS_PULSE_H

#include <stdatomic.h>
#include <tickwire/platform.h>

/* Longer than a step at the slowest tick rate. */
#define TW_STALLED_AFTER_NS (2 * TW_SECOND)

typedef struct tw_pulse {
    _Atomic uint64_t last_tick_ns;
    _Atomic uint32_t players;
} tw_pulse;

static inline bool tw_pulse_is_alive(const tw_pulse *pulse) {
    return tw_now_ns() < atomic_load(&pulse->last_tick_ns) + TW_STALLED_AFTER_NS;
}

#endif
