/* Where the bits of entry headers and deltas go. Counting writes each delta once more, so a server
 * counts only the stream that its trainer watches. */
#ifndef TW_PROTO_BIT_COUNTS_H
#define TW_PROTO_BIT_COUNTS_H

#include "proto/delta.h"

TW_BEGIN_API

typedef struct tw_lane_bits {
    uint64_t bits;
    uint64_t sends; /* the updates in which its field changed, at the first such lane of it */
} tw_lane_bits;

/* Starts zeroed but for `lanes`, which the caller provides: one for each lane of the layout. */
typedef struct tw_bit_counts {
    uint64_t updates, spawns, despawns;
    uint64_t id_bits;   /* entry headers and generations */
    uint64_t mask_bits; /* which components there are, and which lanes changed */
    tw_lane_bits *lanes;
} tw_bit_counts;

/* Counts a header that was written, and its delta or NULL. */
void tw_bit_counts_note(tw_bit_counts *counts, const tw_codebook *codebook, tw_entry_header header,
                        const tw_delta *delta);

TW_END_API
#endif
