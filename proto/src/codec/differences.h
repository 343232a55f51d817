/* Compares two runs of words, and gives a bit for each word that differs. It reads no others, since
 * a row may end there. */
#ifndef TW_CODEC_DIFFERENCES_H
#define TW_CODEC_DIFFERENCES_H

#include <stdint.h>

#if defined __SSE2__ || defined _M_X64
#include <emmintrin.h>
#endif

enum { TW_MAX_COMPARED = 64 };

static inline uint64_t tw_portable_differences(const uint32_t *a, const uint32_t *b,
                                               uint32_t count) {
    uint64_t mask = 0;
    for (uint32_t at = 0; at < count; at++) mask |= (uint64_t)(a[at] != b[at]) << at;
    return mask;
}

#if defined __SSE2__ || defined _M_X64
static inline uint64_t tw_four_differences(const uint32_t *a, const uint32_t *b, uint32_t at) {
    __m128i equal = _mm_cmpeq_epi32(_mm_loadu_si128((const void *)(a + at)),
                                    _mm_loadu_si128((const void *)(b + at)));
    return (uint64_t)(_mm_movemask_ps(_mm_castsi128_ps(equal)) ^ 0xF) << at;
}
#endif

static inline uint64_t tw_differences(const uint32_t *a, const uint32_t *b, uint32_t count) {
#if defined __SSE2__ || defined _M_X64
    if (count >= 4) {
        uint64_t mask = tw_four_differences(a, b, count - 4); /* which may overlap the others */
        for (uint32_t at = 0; at < count - 4; at += 4) mask |= tw_four_differences(a, b, at);
        return mask;
    }
#endif
    return tw_portable_differences(a, b, count);
}

#endif
