/* The sampler. It draws at random, since a fixed stride would fall in header with a tick's
 * entities.
 */
#include "codec/train/samples.h"

#include "base/bits.h"

enum { MAX_HALVINGS = 31 };

/* True once in 2^halvings. The generator is Knuth's, whose high bits are the good ones. */
static bool draw(tw_samples *samples, uint32_t halvings) {
    samples->random = samples->random * UINT64_C(6364136223846793005) + 1;
    return tw_low_bits(samples->random >> 32, halvings) == 0;
}

static void drop_half(tw_samples *samples) {
    uint32_t kept = 0, mark = 0;
    for (uint32_t at = 0, size; at < samples->used; at += size) {
        size = 1 + samples->words[at];
        if (draw(samples, 1)) {
            memmove(samples->words + kept, samples->words + at, size * sizeof *samples->words);
            kept += size;
        } else {
            samples->count--;
        }
        if (at < samples->mark) mark = kept;
    }
    samples->used = kept;
    samples->mark = mark;
}

bool tw_samples_want(tw_samples *samples) {
    samples->offered++;
    return draw(samples, samples->halvings);
}

uint32_t *tw_samples_add(tw_samples *samples, uint32_t length) {
    if (length >= samples->capacity) return NULL;

    while (length >= samples->capacity - samples->used || samples->count == TW_MAX_SAMPLES) {
        if (samples->pinned) return NULL;
        drop_half(samples);
        samples->halvings += samples->halvings < MAX_HALVINGS;
        if (!draw(samples, 1)) return NULL;
    }

    uint32_t *item = samples->words + samples->used + 1;
    item[-1] = length;
    samples->used += 1 + length;
    samples->count++;
    return item;
}

void tw_samples_decay(tw_samples *samples) {
    samples->offered /= 2;
    if (samples->halvings)
        samples->halvings--; /* what comes next is twice as dense, which has the same effect */
    else
        drop_half(samples);
}

void tw_samples_clear(tw_samples *samples) {
    *samples = (tw_samples){.words = samples->words, .capacity = samples->capacity};
}
