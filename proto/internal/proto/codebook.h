/* A codebook: the Huffman codes and predictors with which entry headers and deltas are written.
 *
 * Codebook 0 follows from the layout alone. The others are made by a trainer, and travel as bytes.
 * Any delta can be written in any codebook. Any number of threads may use a codebook at once,
 * except during tw_trainer_tick; it borrows its layout and takes memory from the layout's
 * allocator. */
#ifndef TW_PROTO_CODEBOOK_H
#define TW_PROTO_CODEBOOK_H

#include <proto/layout.h>

TW_BEGIN_API

typedef struct tw_codebook tw_codebook;

enum { TW_CODEBOOK_MAX_SIZE = 8192 }; /* in bytes, as it travels */

/* Makes codebook 0. */
tw_result tw_codebook_create(const tw_layout *layout, tw_codebook **out, tw_error *err);
/* Copies and checks bytes from outside. Fails with TW_ERR_FORMAT or TW_ERR_VERSION. */
tw_result tw_codebook_load(const tw_layout *layout, const uint8_t *bytes, size_t size,
                           tw_codebook **out, tw_error *err);
void tw_codebook_destroy(tw_codebook *codebook);

/* What tw_codebook_load takes, for codebook 0 too. */
const uint8_t *tw_codebook_bytes(const tw_codebook *codebook, size_t *out_size);

TW_END_API
#endif
