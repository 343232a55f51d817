/* Liveness and the player count: what the tick's thread shares with the others, lock-free. */
#ifndef TW_OPS_LIVENESS_H
#define TW_OPS_LIVENESS_H

#include <stdatomic.h>
#include <tickwire/platform.h>

/* Longer than a step at the slowest tick rate. */
#define TW_STALLED_AFTER_NS (2 * TW_SECOND)

typedef struct tw_liveness {
    _Atomic uint64_t last_tick_ns; /* or the last turn of a pause */
    _Atomic uint32_t players, max_players;
} tw_liveness;

static inline bool tw_is_live(const tw_liveness *liveness) {
    return tw_now_ns() < atomic_load(&liveness->last_tick_ns) + TW_STALLED_AFTER_NS;
}

#endif
