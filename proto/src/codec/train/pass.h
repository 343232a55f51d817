/* A training pass turns samples of entry headers and deltas into the bytes of a codebook.
 *
 * It encodes the samples with no tables, and indexes the symbols by slot. Then each slot gets a
 * predictor (learn.h) and a Huffman code (fit.h), and keeps them if they save more than they cost
 * to send. */
#ifndef TW_CODEC_PASS_H
#define TW_CODEC_PASS_H

#include "codec/codebook.h"
#include "codec/train/samples.h"

/* What a trainer samples. An item is the tick of the note, then a header's key, or else a delta's
 * age or a spawn's last generation, its own tick, the words of its row, the row, and any base. */
enum { TW_HEADERS = TW_SIDES, TW_STREAMS }; /* after one for each side */
enum { TW_ITEM_TICK, TW_ITEM_HEADER, TW_HEADER_ITEM_WORDS };
enum { TW_ITEM_AGE = TW_ITEM_TICK + 1, TW_ITEM_ROW_TICK, TW_ITEM_ROW_WORDS, TW_ITEM_ROW };

/* It is never owned, so nothing that is owner-only has any effect. */
static inline tw_delta tw_item_delta(const uint32_t *item, uint32_t side) {
    const uint32_t *row = item + TW_ITEM_ROW;
    return (tw_delta){.row = row,
                      .base = side == TW_SPAWNS ? NULL : row + item[TW_ITEM_ROW_WORDS],
                      .age = side == TW_UPDATES ? item[TW_ITEM_AGE] : 0,
                      .last_generation = side == TW_UPDATES ? 0 : item[TW_ITEM_AGE],
                      .spawn = side != TW_UPDATES,
                      .tick = item[TW_ITEM_ROW_TICK]};
}

typedef struct tw_train_pass tw_train_pass;

/* NULL when out of memory. It needs no more afterwards. */
tw_train_pass *tw_train_pass_create(const tw_layout *layout);
void tw_train_pass_destroy(tw_train_pass *pass);

typedef struct tw_train_pass_desc {
    const tw_samples *samples; /* TW_STREAMS of them */
    /* How much the codebook will carry for each item that the samples were offered, times 256. */
    uint32_t future;
    uint32_t bucket_ticks;      /* things that are seen this far apart are taken to recur */
    const tw_codebook *current; /* NULL when the new one is for the very items offered */
} tw_train_pass_desc;

typedef struct tw_train_result {
    const uint8_t *bytes; /* of the new codebook, until the next pass */
    size_t size;
    uint64_t bits, current_bits; /* that the future is expected to take in each codebook */
} tw_train_result;

/* Until the pass ends, `current` must last, and the samples may be added to but must not move. */
void tw_train_pass_begin(tw_train_pass *pass, const tw_train_pass_desc *desc);

/* Goes on for that much work, and to the end of a step. Returns NULL unless the pass has ended.
 * Work is counted, not timed, so it ends in the same call on every machine; a unit is about 10 ns.
 */
const tw_train_result *tw_train_pass_run(tw_train_pass *pass, uint64_t work);

#endif
