/* One client, as its sender knows it, for the files that make up the sender.
 *
 * The last 64 snapshots are in a *log*, which says which of their datagrams were acknowledged. Each
 * index that is in the view, or whose absence the client has yet to confirm, has an *entry*. It is
 * due until a snapshot is confirmed for it from on or after its last change. Time is counted in the
 * replicator's serials, and 0 is never.
 *
 * Usually a snapshot is acknowledged *whole*, with nothing put off. That confirms every entry, and
 * is noted once, in the log. And most entries are *steady*: somebody else's entity, which the
 * client has long had. What a steady entry needs after a whole snapshot follows from its index
 * alone, so the rest of it, its *standing*, is kept apart and stays out of the cache. */
#ifndef TW_REPLICATION_SENDER_STATE_H
#define TW_REPLICATION_SENDER_STATE_H

#include "replicator.h"

/* Besides the view's own flags. */
enum {
    TW_IN_VIEW = 1 << 3,
    TW_RENEWED = 1 << 4,      /* the view has changed its generation or its owned bit */
    TW_REPLACED = 1 << 5,     /* its generation, at least */
    TW_PRESENT = 1 << 6,      /* as of the last snapshot */
    TW_LEFT_VIEW = 1 << 7,    /* why it is not */
    TW_SENT = 1 << 8,         /* the client may hold something at this index */
    TW_WAS_PREDICTED = 1 << 9 /* and may not have heard yet that it is no longer */
};

typedef struct tw_standing {
    uint64_t since;      /* its presence, generation and owned bit; no baseline is older */
    uint64_t acked;      /* the newest confirmed by a snapshot that was not whole */
    uint32_t generation; /* or, while it is spare, the next spare one */
    uint16_t flags, priority;
    uint32_t waited; /* the priority that it has gathered since it was last sent */
    uint32_t
        recorded_at;   /* the low bits of the number of the last partial snapshot with a record */
    uint64_t recorded; /* a bit for that one, and for each one before it that had a record */
} tw_standing;

typedef struct tw_entry {
    uint32_t index;
    uint32_t standing; /* its place among the sender's, and this bit: */
} tw_entry;

#define TW_STEADY (UINT32_C(1) << 31)

typedef struct tw_sent_datagram {
    uint32_t end_index;
    bool partial, acked;
} tw_sent_datagram;

typedef struct tw_sent_snapshot {
    tw_tick tick;
    uint64_t clock, serial;
    uint32_t first; /* of its datagrams, in the log's count of them */
    uint32_t count, acked_count;
    bool partial;
} tw_sent_snapshot;

enum { TW_LOG_SIZE = 64 };

/* While the log is full of snapshots that may yet be acknowledged, new ones are sent but not
 * logged. So however long the round trip, some acknowledgements count. */
typedef struct tw_send_log {
    uint64_t next;     /* snapshots are numbered from 1 */
    uint64_t unjudged; /* from this number on, a missing acknowledgement is not yet a loss */
    uint64_t newest_acked, newest_whole; /* numbers */
    uint64_t acked, whole;               /* and the serials of those two */
    uint64_t heard_clock;                /* the newest that the receiver has reported */
    tw_sent_datagram *datagrams;         /* a ring, whose capacity is a power of two */
    uint32_t datagram_count, datagram_capacity;
    tw_sent_snapshot snapshots[TW_LOG_SIZE];
} tw_send_log;

typedef struct tw_sender_codebook {
    tw_code_set *current;
    tw_code_set *offered; /* NULL, or the set that is to replace the receiver's other one */
    uint32_t slot;        /* the receiver's, for `current` */
    bool confirmed;
    uint64_t offer_clock; /* of the snapshot that it went out with; 0 until then */
    uint64_t other_clock; /* the last snapshot in the receiver's other set was no later */
} tw_sender_codebook;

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
    tw_standing *standings;
    uint32_t standing_count, standing_capacity;
    uint32_t spare; /* the first of the standings that no entry has, while there is one */

    /* The last snapshot. */
    bool started;
    tw_tick tick, interval;
    uint64_t clock, serial;
    uint32_t updates;

    tw_sender_codebook codebook;
    tw_budget budget;
    tw_sender_stats stats;
    tw_send_log log;
};

static inline tw_standing *tw_standing_of(const tw_sender *sender, tw_entry entry) {
    return &sender->standings[entry.standing & ~TW_STEADY];
}

static inline uint64_t tw_confirmed(const tw_standing *standing, const tw_send_log *log) {
    return standing->acked > log->whole ? standing->acked : log->whole;
}

static inline bool tw_snapshot_is_whole(const tw_sent_snapshot *snapshot) {
    return snapshot->acked_count == snapshot->count && !snapshot->partial;
}

/* view.c */
/* The position of the first entry at or after an index, which is not before `from`. */
uint32_t tw_sender_seek(const tw_sender *sender, uint32_t from, uint32_t index);
/* Drops the entries at these positions, which ascend. */
void tw_sender_drop_entries(tw_sender *sender, const uint32_t *positions, uint32_t count);

/* log.c */
/* Whether the next snapshot will be logged. */
bool tw_log_has_room(const tw_send_log *log);
/* Logs the snapshot just packed, if there is room. False when memory is short. */
bool tw_sender_log_snapshot(tw_sender *sender, const tw_snapshot_encoder *outbox, uint64_t clock);

/* sender.c */
void tw_sender_advance_codebook(tw_sender *sender);

#endif
