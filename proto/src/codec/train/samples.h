/* A fair sample of a stream, in fixed memory. When it is full it drops every other item at random,
 * and from then on takes half as many. Items are runs of words, and stay in order. */
#ifndef TW_CODEC_SAMPLES_H
#define TW_CODEC_SAMPLES_H

#include <tickwire/base.h>

enum { TW_MAX_SAMPLES = 4096 };

typedef struct tw_samples {
    uint32_t *words; /* for each item, its length and then the item */
    uint32_t used, capacity;
    uint32_t count;
    uint32_t mark;     /* a place between items, for the caller, which stays there as they move */
    uint32_t halvings; /* it takes one item in 2^halvings */
    uint64_t offered;  /* the items that those here stand for */
    uint64_t random;
    bool pinned; /* its items must not move, so when it is full it takes no more */
} tw_samples;

/* Offers an item, and returns whether it should be added. */
bool tw_samples_want(tw_samples *samples);
/* Returns room for the item that was wanted, or NULL when it is not kept after all. */
uint32_t *tw_samples_add(tw_samples *samples, uint32_t length);
/* Halves the weight of all that was offered so far. */
void tw_samples_decay(tw_samples *samples);
void tw_samples_clear(tw_samples *samples);

/* The item after `item`, or the first for NULL; NULL at the end. */
static inline const uint32_t *tw_samples_next(const tw_samples *samples, const uint32_t *item) {
    const uint32_t *length = item ? item + item[-1] : samples->words;
    return length < samples->words + samples->used ? length + 1 : NULL;
}

/* A view of the items after the mark, to go through with tw_samples_next. */
static inline tw_samples tw_samples_since_mark(const tw_samples *samples) {
    return (tw_samples){.words = samples->words + samples->mark,
                        .used = samples->used - samples->mark};
}

#endif
