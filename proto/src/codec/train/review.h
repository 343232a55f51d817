/* A review turns samples of steps and records into the bytes of a codebook.
 *
 * It recites the sampled records in set 0 and files all that it hears by slot. Then each slot gets
 * a predictor (learn.h) and a code (fit.h), and keeps them if they save more than their own bits.
 */
#ifndef TW_CODEC_REVIEW_H
#define TW_CODEC_REVIEW_H

#include "codec/set.h"
#include "codec/train/samples.h"

/* What a trainer samples. An item is the tick of the note, then a step's key, or else a record's
 * age, the words of its row, the row, and an update's base. */
enum { TW_UPDATES, TW_SPAWNS, TW_STEPS, TW_STREAMS };
enum { TW_ITEM_TICK, TW_ITEM_STEP, TW_STEP_ITEM_WORDS };
enum { TW_ITEM_AGE = TW_ITEM_TICK + 1, TW_ITEM_ROW_WORDS, TW_ITEM_ROW };

/* It is never owned, so nothing that is owner-only has any effect. */
static inline tw_delta tw_item_delta(const uint32_t *item, bool spawn) {
    const uint32_t *row = item + TW_ITEM_ROW;
    return (tw_delta){.row = row,
                      .base = spawn ? NULL : row + item[TW_ITEM_ROW_WORDS],
                      .age = item[TW_ITEM_AGE],
                      .spawn = spawn};
}

typedef struct tw_review tw_review;

/* NULL when out of memory. It needs no more afterwards. */
tw_review *tw_review_create(const tw_layout *layout);
void tw_review_destroy(tw_review *review);

typedef struct tw_review_desc {
    const tw_samples *samples; /* TW_STREAMS of them */
    /* How much the set will carry for each item that the samples were offered, times 256. */
    uint32_t future;
    uint32_t spell_ticks;     /* things that are seen this far apart are taken to recur */
    const tw_codebook *rival; /* the set in use; NULL when the set is for the very items offered */
} tw_review_desc;

typedef struct tw_verdict {
    const uint8_t *bytes; /* of the new set, until the next review */
    size_t size;
    uint64_t bits, rival_bits; /* that the future is expected to take in each set */
} tw_verdict;

tw_verdict tw_review_run(tw_review *review, const tw_review_desc *desc);

#endif
