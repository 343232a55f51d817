/* One client, as its sender knows it, for the files that make up the sender.
 *
 * The *sent history* holds the last 64 snapshots, and which of their datagrams were acknowledged.
 * Each index that is in the view, or whose absence the client has yet to confirm, has an *entry*.
 * It is pending until a snapshot from on or after its last change is confirmed for it. Time is
 * counted in the replicator's serials, and 0 is never.
 *
 * Usually a snapshot is *fully acknowledged*: all of it arrived, and nothing was deferred. That
 * confirms every entry, and is noted once, in the sent history. And most entries take the *fast
 * path*: they are somebody else's entity, which the client has long had. What such an entry needs
 * follows from its index alone, so its *ack state* is kept apart and stays out of the CPU's cache.
 * A *resting* entry is up to date, and is not looked at until its entity changes. */
#ifndef TW_REPLICATION_SENDER_STATE_H
#define TW_REPLICATION_SENDER_STATE_H

#include "baseline_view.h"
#include "resting.h"

/* Besides the view's own flags. */
enum {
    TW_IN_VIEW = 1 << 4,
    TW_RENEWED = 1 << 5,        /* the view has changed its generation or its access */
    TW_REPLACED = 1 << 6,       /* its generation, at least */
    TW_PRESENT = 1 << 7,        /* as of the last snapshot */
    TW_LEFT_VIEW = 1 << 8,      /* why it is not */
    TW_SENT = 1 << 9,           /* the client may hold something at this index */
    TW_WAS_PREDICTED = 1 << 10, /* and may not have heard yet that it is no longer */
    TW_LARGE = 1 << 11,         /* its lanes do not fit a datagram (large.h) */
    TW_BULK = 1 << 12,          /* its spawn is repeated only when it is lost (bulk.c) */
    TW_IN_FLIGHT = 1 << 13      /* that spawn is in the snapshot `spawned_in` */
};

typedef struct tw_entity_ack_state {
    uint64_t since;        /* its presence, generation and access; no baseline is older */
    uint64_t acked;        /* the newest confirmed by a snapshot that was not fully acknowledged */
    uint64_t acked_before; /* and the one before that */
    uint32_t generation;
    uint16_t flags, priority;
    uint32_t priority_accumulator; /* since it was last sent */
    uint32_t spawned_in; /* the low bits of the number of the snapshot with its bulk spawn */
} tw_entity_ack_state;

typedef struct tw_sender_entry {
    uint32_t index;
    uint32_t state; /* its place among the sender's, and these bits: */
} tw_sender_entry;

#define TW_FAST_PATH (UINT32_C(1) << 31)
#define TW_RESTING (UINT32_C(1) << 30)
#define TW_PREDICTED_ENTRY (UINT32_C(1) << 29) /* a copy of TW_VIEW_PREDICTED */
/* It is out of the view, and only its despawn is left to confirm. */
#define TW_GONE (UINT32_C(1) << 28)
#define TW_GONE_ALIVE (UINT32_C(1) << 27) /* and the entity lived on */
/* Without TW_GONE, that bit says that only its public spawn is left to confirm. */
#define TW_ARRIVING TW_GONE_ALIVE
/* One that is gone, arriving or on the fast path has its *residue* here: `since`, modulo
 * TW_RESIDUES. */
enum { TW_RESIDUE_SHIFT = 24, TW_RESIDUES = 8 };
#define TW_STATE_MASK (TW_LOCAL_INDEX - 1)

_Static_assert(TW_STATE_MASK >> TW_RESIDUE_SHIFT == 0, "an entry's bits do not overlap");

typedef struct tw_sent_datagram {
    uint32_t end_index;
    /* In the sent history's count of them. Only if its snapshot may be partial. */
    uint32_t first_entry, entry_count;
    bool partial, acked;
} tw_sent_datagram;

typedef struct tw_sent_snapshot {
    tw_tick tick;
    uint64_t clock, serial;
    uint32_t first; /* of its datagrams, in the sent history's count of them */
    uint32_t count, acked_count;
    bool partial;
    bool assumes; /* that spawns in flight arrive */
    bool doubted; /* and they may not have, so all its datagrams count as partial */
} tw_sent_snapshot;

enum { TW_SENT_HISTORY_SIZE = 64 };

/* While it is full of snapshots that may yet be acknowledged, new ones are sent but not kept. So
 * however long the round trip, some acknowledgements count. */
typedef struct tw_sent_history {
    uint64_t next; /* snapshots are numbered from 1 */
    uint64_t
        oldest_in_flight; /* from this number on, a missing acknowledgement is not yet a loss */
    uint64_t newest_acked, newest_fully_acked; /* numbers */
    uint64_t acked, fully_acked;               /* and the serials of those two */
    uint64_t fully_acked_before;               /* the serial that `fully_acked` replaced */
    uint64_t acked_clock;                      /* the newest that the receiver has reported */
    tw_sent_datagram *datagrams;               /* a ring, whose capacity is a power of two */
    uint32_t datagram_count, datagram_capacity;
    uint32_t
        *entries; /* a ring likewise, of the states that datagrams in flight confirm if partial */
    uint32_t entry_count, entry_capacity;
    tw_sent_snapshot snapshots[TW_SENT_HISTORY_SIZE];
} tw_sent_history;

typedef struct tw_sender_codebook {
    tw_shared_codebook *current;
    tw_shared_codebook
        *offered;  /* NULL, or the codebook that is to replace the receiver's other one */
    uint32_t slot; /* the receiver's, for `current` */
    bool confirmed;
    uint64_t offer_clock; /* of the snapshot that it went out with; 0 until then */
    uint64_t other_clock; /* the last snapshot in the receiver's other codebook was no later */
} tw_sender_codebook;

typedef struct tw_snapshot_cost {
    uint32_t entries; /* how many the last snapshot had, if it deferred any; else 0 */
    size_t bytes;     /* and what they cost */
} tw_snapshot_cost;

struct tw_sender {
    tw_replicator *replicator;
    tw_sender_desc desc;
    uint32_t max_raw_bits;   /* an entity with more is large */
    uint32_t max_entry_bits; /* that a datagram is sure to have room for, after an entry header */

    tw_sender_entry *entries; /* in ascending order of index */
    uint32_t entry_count, entry_capacity;
    tw_entity_ack_state *states;
    uint32_t state_count, state_capacity;
    uint32_t *free_states; /* a stack of the places of those that no entry has */
    uint32_t free_capacity;
    uint64_t fast_since;      /* no entry on the fast path has a later `since` */
    uint64_t repeats_checked; /* the fully acknowledged serial, at the last snapshot */
    uint32_t predicted_from, predicted_end; /* a range of indices with every predicted entry */

    struct tw_large_entity *large; /* for each entry that is TW_LARGE, in the same order */
    uint32_t large_count, large_capacity;
    size_t transfer_bytes; /* that they hold */

    /* The last snapshot. */
    bool started;
    bool may_repeat, was_split;
    tw_tick tick, interval;
    uint64_t clock, serial;
    uint64_t tickless_clock;   /* of the last one without its full tick */
    uint64_t unassuming_clock; /* of the last one that could not assume the spawns in flight */
    uint32_t updates;

    tw_resting_set resting;
    tw_sender_codebook codebook;
    tw_snapshot_cost budget;
    tw_sender_stats stats;
    tw_sent_history sent;
    tw_baseline_view baseline_view;
};

static inline tw_entity_ack_state *tw_ack_state_of(const tw_sender *sender, tw_sender_entry entry) {
    return &sender->states[entry.state & TW_STATE_MASK];
}

static inline bool tw_is_arriving(tw_sender_entry entry) {
    return (entry.state & (TW_GONE | TW_ARRIVING)) == TW_ARRIVING;
}

static inline tw_access tw_access_of(uint32_t flags) {
    if (flags & TW_VIEW_OWNED) return TW_ACCESS_OWNER;
    return flags & TW_VIEW_TEAM ? TW_ACCESS_TEAM : TW_ACCESS_PUBLIC;
}

static inline uint64_t tw_confirmed(const tw_entity_ack_state *state, const tw_sent_history *sent) {
    return state->acked > sent->fully_acked ? state->acked : sent->fully_acked;
}

static inline void tw_confirm(tw_entity_ack_state *state, uint64_t serial) {
    if (serial <= state->acked) return;
    state->acked_before = state->acked;
    state->acked = serial;
}

static inline void tw_gain_priority(tw_entity_ack_state *state) {
    state->priority_accumulator +=
        TW_MIN(state->priority, UINT32_MAX - state->priority_accumulator);
}

static inline void tw_sender_note_predicted(tw_sender *sender, uint32_t index) {
    if (!sender->predicted_end || index < sender->predicted_from) sender->predicted_from = index;
    if (index >= sender->predicted_end) sender->predicted_end = index + 1;
}

static inline const tw_sent_snapshot *tw_sent_snapshot_at(const tw_sent_history *sent,
                                                          uint64_t number) {
    return &sent->snapshots[number % TW_SENT_HISTORY_SIZE];
}

static inline bool tw_snapshot_is_fully_acked(const tw_sent_snapshot *snapshot) {
    return snapshot->acked_count == snapshot->count && !snapshot->partial;
}

/* view.c */
/* The position of the first entry at or after an index, which is not before `from`. */
uint32_t tw_sender_seek(const tw_sender *sender, uint32_t from, uint32_t index);
/* After each snapshot: drops the entries at these positions, which ascend. */
void tw_sender_drop_entries(tw_sender *sender, const uint32_t *positions, uint32_t count);

/* acks.c */
typedef enum tw_delivery { TW_UNDECIDED, TW_DELIVERED, TW_LOST } tw_delivery;
/* Of the `nth` datagram of a snapshot. Once it is decided, ask before the next snapshot is added.
 */
tw_delivery tw_datagram_delivery(const tw_sent_history *sent, uint64_t number, uint32_t nth);
/* The same, of the datagram whose range has this index. */
tw_delivery tw_index_delivery(const tw_sent_history *sent, uint64_t number, uint32_t index);
/* Whether the next snapshot will be kept. */
bool tw_sent_history_has_room(const tw_sent_history *sent);
/* Adds the snapshot just encoded, if there is room. False when memory is short. */
bool tw_sent_history_add(tw_sender *sender, const tw_snapshot_encoder *encoder, uint64_t clock);

/* sender.c */
void tw_sender_advance_codebook(tw_sender *sender);

/* invariants.c */
/* Asserts what holds after each snapshot. It does nothing under NDEBUG. */
void tw_sender_check(const tw_sender *sender, const tw_snapshot_encoder *encoder);

#endif
