/* One snapshot on its way out: the entries that are pending, and the datagrams that they fill. */
#ifndef TW_REPLICATION_ENCODER_H
#define TW_REPLICATION_ENCODER_H

#include "sender_state.h"
#include "spawn_cache.h"

#include "base/bytes.h"

/* Those that are sent come first. */
typedef enum tw_urgency {
    TW_CHOSEN,
    TW_ESSENTIAL,
    TW_IF_PARTIAL, /* predicted, and unchanged: only a partial datagram needs its delta */
    TW_DEFERRED,
    TW_UP_TO_DATE
} tw_urgency;

typedef struct tw_pending_update {
    uint32_t position; /* of its entry */
    uint32_t index;
    uint8_t op, age, urgency, access;
    tw_bit_run cached; /* the head of its cached delta, or 0 */
} tw_pending_update;

typedef struct tw_encoded_datagram {
    size_t offset, size;
    uint32_t end_index;
    bool partial;
} tw_encoded_datagram;

struct tw_snapshot_encoder {
    tw_allocator allocator;
    tw_spawn_cache spawns;
    uint32_t *team_rows; /* room for a row and its baseline as a team sees them */
    uint32_t team_row_capacity;

    tw_snapshot_header header; /* of the first datagram; `partial` when anything is deferred */
    const tw_delta_table *table;
    tw_pending_update *pending; /* in ascending order of index */
    uint32_t pending_count, pending_capacity;
    uint32_t deferrable, chosen; /* how many of them may be deferred, and how many of those go */

    /* Two lists in one allocation: of places in `pending`, and of positions among the entries. */
    uint32_t *slow, *finished;
    uint32_t slow_count, finished_count, list_capacity;
    uint64_t *ranks;
    uint32_t rank_capacity;

    tw_buffer bytes;
    tw_encoded_datagram *datagrams;
    uint32_t datagram_count, datagram_capacity;
    uint32_t entries, updates;   /* that they hold */
    size_t cost;                 /* their bytes and overhead */
    const tw_codebook *codebook; /* a codebook that goes with them, or NULL */
};

static inline bool tw_pending_is_sent(const tw_pending_update *pending,
                                      const tw_snapshot_encoder *encoder) {
    return pending->urgency <= (encoder->header.partial ? TW_IF_PARTIAL : TW_ESSENTIAL);
}

/* select.c */
/* Brings the entries up to the prepared frame, picks the baseline and lists what is pending. False
 * when memory is short, and then nothing has changed. */
bool tw_select_updates(tw_sender *sender, tw_snapshot_encoder *encoder);

/* encode.c */
/* Encodes what is not deferred, but stops once the cost is above `limit`. False when out of memory.
 */
bool tw_encode_snapshot(const tw_sender *sender, tw_snapshot_encoder *encoder, size_t limit);
/* Shows the encoded deltas to the trainer and the bit counts. */
void tw_sample_snapshot(const tw_sender *sender, const tw_snapshot_encoder *encoder);

/* budget.c */
/* Encodes the most urgent deltas that the budget affords. False when memory is short. */
bool tw_encode_within_budget(tw_sender *sender, tw_snapshot_encoder *encoder, uint32_t allowance);

#endif
