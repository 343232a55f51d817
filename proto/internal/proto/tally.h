/* Where the bits of steps and records go. Counting writes each record once more, so a server
 * counts only the stream that its tuner watches. */
#ifndef TW_PROTO_TALLY_H
#define TW_PROTO_TALLY_H

#include <proto/record.h>

TW_BEGIN_API

typedef struct tw_lane_tally {
    uint64_t bits;
    uint64_t sends; /* the updates in which its field changed, at the first such lane of it */
} tw_lane_tally;

/* Starts zeroed but for `lanes`, which the caller provides: one for each lane of the layout. */
typedef struct tw_tally {
    uint64_t updates, spawns, despawns;
    uint64_t id_bits;   /* steps and generations */
    uint64_t mask_bits; /* which components there are, and which lanes changed */
    tw_lane_tally *lanes;
} tw_tally;

/* Counts a step that was written, and its record or NULL. */
void tw_tally_note(tw_tally *tally, const tw_codes *codes, tw_record_step step,
                   const tw_record *record);

TW_END_API
#endif
