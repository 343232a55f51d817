/* Ways for a server's ticks to skip. */
#ifndef TESTS_SUPPORT_STRIDES_H
#define TESTS_SUPPORT_STRIDES_H

#include <tickwire/math.h>
#include <tickwire/world.h>

enum { STRIDE_KINDS = 8, STRIDE_OF_64 = 5, IRREGULAR_STRIDE = STRIDE_KINDS - 1 };

/* How far the next tick is, for any `kind`. Kind 0 skips none. */
static inline tw_tick next_stride(uint64_t kind, uint64_t *random) {
    static const tw_tick steady[IRREGULAR_STRIDE] = {1, 2, 3, 4, 8, 64, 1000};
    if (kind % STRIDE_KINDS != IRREGULAR_STRIDE) return steady[kind % STRIDE_KINDS];
    return 1 + tw_random_below(random, 1u << tw_random_below(random, 8));
}

#endif
