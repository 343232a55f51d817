/* One snapshot on its way out: the entries that are due, and the datagrams that they fill. */
#ifndef TW_REPLICATION_OUTBOX_H
#define TW_REPLICATION_OUTBOX_H

#include "sender_state.h"
#include "spawn_cache.h"

#include "base/bytes.h"

/* Those that are sent come first. */
typedef enum tw_urgency {
    TW_CHOSEN,
    TW_ESSENTIAL,
    TW_IF_PARTIAL, /* predicted, and unchanged: only a partial datagram needs its record */
    TW_PUT_OFF,
    TW_NOT_DUE
} tw_urgency;

typedef struct tw_due {
    uint32_t position; /* of its entry */
    uint32_t index;
    uint8_t op, age, urgency;
    bool owned;
    tw_bit_run shared; /* the head of its shared record, or 0 */
} tw_due;

typedef struct tw_packed_datagram {
    size_t offset, size;
    uint32_t end_index;
    bool partial;
} tw_packed_datagram;

struct tw_snapshot_encoder {
    tw_allocator allocator;
    tw_spawn_cache spawns;

    tw_snapshot_header header; /* of the first datagram; `partial` when anything is put off */
    const tw_shared_table *table;
    tw_due *due; /* in ascending order of index */
    uint32_t due_count, due_capacity;
    uint32_t deferrable, chosen; /* how many of them may be put off, and how many of those go */

    /* Two lists in one allocation: of places in `due`, and of positions among the entries. */
    uint32_t *unsteady, *finished;
    uint32_t unsteady_count, finished_count, list_capacity;
    uint64_t *ranks;
    uint32_t rank_capacity;

    tw_buffer bytes;
    tw_packed_datagram *datagrams;
    uint32_t datagram_count, datagram_capacity;
    uint32_t records, updates;   /* that they hold */
    size_t cost;                 /* their bytes and overhead */
    const tw_codebook *codebook; /* a set that goes with them, or NULL */
};

static inline bool tw_due_is_sent(const tw_due *due, const tw_snapshot_encoder *outbox) {
    return due->urgency <= (outbox->header.partial ? TW_IF_PARTIAL : TW_ESSENTIAL);
}

/* survey.c */
/* Brings the entries up to the prepared frame, picks the baseline and lists what is due. False when
 * memory is short, and then nothing has changed. */
bool tw_survey_entries(tw_sender *sender, tw_snapshot_encoder *outbox);

/* pack.c */
/* Packs what is not put off, but stops once the cost is above `limit`. False when out of memory. */
bool tw_pack(const tw_sender *sender, tw_snapshot_encoder *outbox, size_t limit);
/* Shows the packed records to the trainer and the tally. */
void tw_show_packed(const tw_sender *sender, const tw_snapshot_encoder *outbox);

/* budget.c */
/* Pays in, and returns whether there is anything to spend. */
bool tw_budget_earn(tw_sender *sender, uint32_t allowance);
void tw_budget_spend(tw_budget *budget, size_t bytes);
/* Packs the most urgent records that the budget affords. False when memory is short. */
bool tw_pack_within_budget(tw_sender *sender, tw_snapshot_encoder *outbox);

#endif
