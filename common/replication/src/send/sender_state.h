/* One client, as its sender knows it, for the files that make up the sender.
 *
 * Snapshots are numbered from 1, and the last 64 are in a *log* that says which of their datagrams
 * were acknowledged. Each index that is in the view, or whose absence the client has yet to
 * confirm, has an *entry* that says in which snapshot it last changed, as that client sees it. An
 * entry is due until a snapshot from then on is confirmed for it.
 *
 * Usually a snapshot is acknowledged *whole*, with nothing put off. That confirms every entry, and
 * is noted once, in the log. Only the datagrams of other snapshots are noted entry by entry. */
#ifndef TW_REPLICATION_SENDER_STATE_H
#define TW_REPLICATION_SENDER_STATE_H

#include "replicator.h"

/* Narrow, to keep entries small, and so lowered now and then. 0 is none. */
typedef uint16_t tw_snapshot_number;

/* Besides the view's own flags. */
enum {
    TW_ENTRY_IN_VIEW = 1 << 2,
    TW_ENTRY_RENEWED = 1 << 3,   /* the view has changed its generation or its owned bit */
    TW_ENTRY_REPLACED = 1 << 4,  /* its generation, at least */
    TW_ENTRY_PRESENT = 1 << 5,   /* as of the last snapshot */
    TW_ENTRY_LEFT_VIEW = 1 << 6, /* why it is not */
    TW_ENTRY_SENT = 1 << 7       /* the client may hold something at this index */
};

typedef struct tw_entry {
    uint32_t index, generation;
    uint16_t flags, priority;
    tw_snapshot_number since;   /* its presence, generation and owned bit; no baseline is older */
    tw_snapshot_number changed; /* those, or a lane that the client sees */
    tw_snapshot_number acked;   /* the newest confirmed by a snapshot that was not whole */
    tw_snapshot_number recorded_at;
    uint32_t waited;   /* the priority that it has gathered since it was last sent */
    uint64_t recorded; /* a bit for each partial snapshot with a record, back from `recorded_at` */
} tw_entry;

typedef struct tw_sent_datagram {
    uint32_t end_index;
    bool partial, acked;
} tw_sent_datagram;

typedef struct tw_sent_snapshot {
    tw_tick tick;
    uint64_t clock, serial;
    tw_sent_datagram *datagrams;
    uint32_t count, capacity, acked_count;
    bool partial;
} tw_sent_snapshot;

enum { TW_LOG_SIZE = 64 };

/* While the log is full of snapshots that may yet be acknowledged, new ones are sent but not
 * logged. So however long the round trip, some acknowledgements count. */
typedef struct tw_send_log {
    tw_snapshot_number next;
    tw_snapshot_number unjudged; /* from here on, a missing acknowledgement is not yet a loss */
    tw_snapshot_number newest_acked, newest_whole;
    uint64_t heard_clock; /* the newest that the receiver has reported */
    tw_sent_snapshot snapshots[TW_LOG_SIZE];
} tw_send_log;

typedef struct tw_sender_codes {
    tw_code_set *current;
    tw_code_set *offered; /* NULL, or the set that is to replace the receiver's other one */
    uint32_t slot;        /* the receiver's, for `current` */
    bool confirmed;
    uint64_t offer_clock; /* of the snapshot that it went out with; 0 until then */
    uint64_t other_clock; /* the last snapshot in the receiver's other set was no later */
} tw_sender_codes;

typedef struct tw_budget {
    int64_t tokens;   /* bytes */
    uint32_t records; /* how many the last snapshot had, if it put any off; else 0 */
    size_t bytes;     /* and what they cost */
} tw_budget;

struct tw_sender {
    tw_replicator *replicator;
    tw_sender_desc desc;
    uint32_t max_raw_bits; /* an entity with more is withheld */

    tw_entry *entries; /* in ascending order of index */
    uint32_t entry_count, entry_capacity;

    /* The last snapshot. */
    bool started;
    tw_tick tick, interval;
    uint64_t clock, serial;
    uint32_t updates;

    tw_sender_codes codes;
    tw_budget budget;
    tw_sender_stats stats;
    tw_send_log log;
};

static inline tw_snapshot_number tw_entry_confirmed(const tw_entry *entry, const tw_send_log *log) {
    return entry->acked > log->newest_whole ? entry->acked : log->newest_whole;
}

static inline bool tw_snapshot_is_whole(const tw_sent_snapshot *snapshot) {
    return snapshot->acked_count == snapshot->count && !snapshot->partial;
}

/* view.c */
/* The position of the first entry at or after an index. */
uint32_t tw_sender_seek(const tw_sender *sender, uint32_t index);

/* log.c */
/* How many ticks old that snapshot is, or 0 if it cannot be a baseline now. */
uint32_t tw_sender_baseline_age(const tw_sender *sender, tw_snapshot_number number);
/* Whether the next snapshot will be logged. */
bool tw_log_has_room(const tw_send_log *log);
/* Logs the snapshot just packed, if there is room. False when memory is short. */
bool tw_sender_log_snapshot(tw_sender *sender, const tw_outbox *outbox, uint64_t clock);
void tw_sender_renumber(tw_sender *sender);

/* sender.c */
void tw_sender_advance_codes(tw_sender *sender);

#endif
