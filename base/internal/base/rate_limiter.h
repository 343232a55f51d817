/* A rate limit in one word: the time at which all that has been spent so far is paid off. Spending
 * is allowed while that lies at most a burst ahead, so the last spend may overdraw. */
#ifndef TW_BASE_RATE_LIMITER_H
#define TW_BASE_RATE_LIMITER_H

#include <tickwire/platform.h>

typedef struct tw_rate_limiter {
    uint64_t paid_ns;
} tw_rate_limiter;

static inline bool tw_rate_limiter_allows(tw_rate_limiter rate, uint64_t now_ns,
                                          uint64_t burst_ns) {
    return rate.paid_ns <= now_ns || rate.paid_ns - now_ns <= burst_ns;
}

static inline void tw_rate_limiter_spend(tw_rate_limiter *rate, uint64_t now_ns, uint64_t cost_ns) {
    rate->paid_ns = (rate->paid_ns > now_ns ? rate->paid_ns : now_ns) + cost_ns;
}

/* Spends `amount` of `per_second` if that is allowed, with a burst of two seconds' worth. */
static inline bool tw_rate_limiter_take(tw_rate_limiter *rate, uint64_t now_ns, size_t amount,
                                        uint32_t per_second) {
    if (!tw_rate_limiter_allows(*rate, now_ns, 2 * TW_SECOND)) return false;
    tw_rate_limiter_spend(rate, now_ns, amount * TW_SECOND / per_second);
    return true;
}

#endif
