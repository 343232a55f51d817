/* One snapshot on its way out: the entries that are pending, and the datagrams that they fill. */
#ifndef TW_REPLICATION_ENCODER_H
#define TW_REPLICATION_ENCODER_H

#include "sender_state.h"
#include "spawn_cache.h"
#include "update_cache.h"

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
    uint32_t exact;    /* 0, or 1 more than its place among the exact entries */
    tw_bit_run cached; /* the head of its cached delta, or 0 */
} tw_pending_update;

/* An entry that names its baseline by the exact tick, and is encoded ahead to learn its size. */
typedef struct tw_exact_entry {
    tw_delta delta;
    tw_tick age;
    bool key;      /* the receiver is to keep it beyond the window */
    bool optional; /* the receiver may lack the baseline, so its acknowledgement confirms nothing */
    size_t offset; /* in `exact_bytes` */
    uint32_t bits;
} tw_exact_entry;

typedef struct tw_encoded_datagram {
    size_t offset, size;
    uint32_t end_index;
    bool partial;
} tw_encoded_datagram;

struct tw_snapshot_encoder {
    tw_allocator allocator;
    tw_spawn_cache spawns;
    tw_update_cache update_cache;
    bool caches_updates; /* in this snapshot */
    uint32_t *team_rows; /* room for a row and its baseline as a team sees them */
    uint32_t team_row_capacity;

    /* Of the first datagram. It is `partial` when any datagram may turn out to be. */
    tw_snapshot_header header;
    const tw_delta_table *table;
    tw_pending_update *pending; /* in ascending order of index */
    uint32_t pending_count, pending_capacity;
    uint32_t deferrable, chosen; /* how many of them may be deferred, and how many of those go */

    uint32_t
        waiting; /* entries that are deferred whatever the budget, and make all of it partial */
    bool failed; /* for memory */

    tw_exact_entry *exact;
    uint32_t exact_count, exact_capacity;
    tw_buffer exact_bytes;
    size_t oversize_bits; /* that were encoded only to find that they fit no datagram */
    bool has_fragments;   /* some transfer has bytes to send */

    uint32_t entering, leaving; /* entries that do so in this snapshot, or have yet to be dropped */
    uint32_t in_flight;         /* bulk spawns */
    uint64_t oldest_in_flight, newest_in_flight; /* the clocks of their snapshots */

    /* Two lists in one allocation: of places in `pending`, and of positions among the
     * entries. */
    uint32_t *slow, *finished;
    uint32_t slow_count, finished_count, list_capacity;
    uint64_t *ranks;
    uint32_t rank_capacity;

    tw_buffer bytes;
    tw_encoded_datagram *datagrams;
    uint32_t datagram_count, datagram_capacity;
    uint32_t entries, updates;   /* that they hold */
    uint32_t transfers;          /* that they start */
    size_t cost;                 /* their bytes and overhead */
    const tw_codebook *codebook; /* a codebook that goes with them, or NULL */
};

static inline bool tw_pending_is_sent(const tw_pending_update *pending,
                                      const tw_snapshot_encoder *encoder) {
    return pending->urgency <= (encoder->header.partial ? TW_IF_PARTIAL : TW_ESSENTIAL);
}

static inline uint32_t tw_snapshot_deferred(const tw_snapshot_encoder *encoder) {
    return encoder->deferrable - encoder->chosen + encoder->waiting;
}

/* filter.c */
/* Lists what may be pending, and which of those take the slow path. `baseline` is the serial of the
 * header's, or 0 unless that is fully acknowledged. False when memory is short. */
bool tw_filter_entries(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t baseline);

/* select.c */
/* Brings the entries up to the prepared frame, picks the baseline and lists what is pending. False
 * when memory is short. */
bool tw_select_updates(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t clock);

/* bulk.c */
/* For an entry that is TW_BULK. Returns whether that has settled what it needs in this snapshot. */
bool tw_bulk_select(tw_sender *sender, tw_snapshot_encoder *encoder, tw_entity_ack_state *state,
                    tw_pending_update *pending);
/* After all entries: starts a bulk if many are entering, and notes what the snapshot assumes. */
void tw_bulk_finish(tw_sender *sender, tw_snapshot_encoder *encoder, uint64_t clock);

/* exact.c */
/* A delta of the prepared frame's row, from a `base` that is `age` ticks old, or NULL for a spawn.
 */
tw_exact_entry tw_exact_entry_make(const tw_sender *sender, uint32_t index, tw_access access,
                                   const uint32_t *base, tw_tick age);
/* Writes it from its `key` bit on. */
void tw_exact_entry_write(tw_bit_writer *writer, const tw_sender *sender,
                          const tw_snapshot_encoder *encoder, const tw_codebook *codebook,
                          const tw_exact_entry *exact, tw_access access);
/* Makes it the pending update, unless it does not fit a datagram or `failed` is set. */
bool tw_exact_entry_try(const tw_sender *sender, tw_snapshot_encoder *encoder,
                        tw_pending_update *pending, tw_exact_entry exact);
/* The codec knows only public and private, so a team is sent all of rows that lack the owner's
 * data. They last until the next call. */
tw_delta tw_delta_as_seen(const tw_layout *layout, const tw_snapshot_encoder *encoder,
                          tw_delta delta, tw_access access);

/* relative.c */
/* Where a datagram's entries have got to. */
typedef struct tw_entry_cursor {
    uint32_t index; /* the first that the next entry can be for */
    uint32_t held;  /* the position in the baseline view of the first from there on */
    const uint32_t *previous_spawn;
} tw_entry_cursor;

static inline tw_entry_cursor tw_entry_cursor_at(const tw_sender *sender, uint32_t index) {
    return (tw_entry_cursor){.index = index,
                             .held = tw_baseline_view_seek(&sender->baseline_view, 0, index)};
}

/* The next entry's header in a relative snapshot. Gives a public spawn's `delta` a base, if there
 * is a good one. */
tw_entry_header tw_relative_entry(const tw_sender *sender, const tw_snapshot_encoder *encoder,
                                  tw_entry_cursor *cursor, const tw_pending_update *pending,
                                  tw_delta *delta);

/* encode.c */
/* Encodes what is not deferred, but stops once the cost is above `limit`. False when out of memory.
 */
bool tw_encode_snapshot(const tw_sender *sender, tw_snapshot_encoder *encoder, size_t limit);
/* Starts a datagram after those that there are. False when memory is short. */
bool tw_datagram_begin(const tw_sender *sender, tw_snapshot_encoder *encoder,
                       const tw_snapshot_header *header, tw_bit_writer *out);
void tw_datagram_finish(const tw_sender *sender, tw_snapshot_encoder *encoder,
                        tw_bit_writer *writer, tw_encoded_datagram datagram, bool to_end);
bool tw_sender_is_sampled(const tw_sender *sender);
/* Shows the encoded deltas to the trainer and the bit counts. */
void tw_sample_snapshot(const tw_sender *sender, const tw_snapshot_encoder *encoder);

/* budget.c */
/* Encodes the most urgent deltas that the budget affords. False when memory is short. */
bool tw_encode_within_budget(tw_sender *sender, tw_snapshot_encoder *encoder, uint32_t allowance);

#endif
