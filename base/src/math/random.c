/* The SplitMix64 generator: a counter, scrambled. */
#include <tickwire/math.h>

#include <float.h>

uint64_t tw_random_next(uint64_t *state) {
    *state += UINT64_C(0x9E3779B97F4A7C15);
    uint64_t bits = *state;
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

uint32_t tw_random_below(uint64_t *state, uint32_t bound) {
    uint64_t bits = tw_random_next(state);
    return bound ? (uint32_t)(bits % bound) : 0;
}

float tw_random_unit(uint64_t *state) {
    return (float)(tw_random_next(state) >> (64 - FLT_MANT_DIG)) / (float)(1 << FLT_MANT_DIG);
}

float tw_random_between(uint64_t *state, float min, float max) {
    return tw_lerp(min, max, tw_random_unit(state));
}
