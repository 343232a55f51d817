/* What all of a server's senders share. Only tw_replicator_prepare changes it, so senders on any
 * number of threads read it without a lock. */
#ifndef TW_REPLICATION_REPLICATOR_H
#define TW_REPLICATION_REPLICATOR_H

#include "changes.h"
#include "datagram.h"

#include "proto/tuner.h"
#include "replication/sender.h"

/* A code set lives while it is the newest or a sender uses it. */
typedef struct tw_code_set {
    tw_codes *codes;
    uint32_t users;
} tw_code_set;

/* A public update, encoded once for every client with its baseline. */
typedef struct tw_shared_record {
    uint8_t data[15];
    uint8_t bits; /* 0 when it is not there, and each sender must encode it */
} tw_shared_record;

/* The shared records against one baseline in one code set: 64 for each page that has changes. */
typedef struct tw_shared_table {
    const tw_code_set *set;
    uint32_t age;
    tw_shared_record *records;
} tw_shared_table;

enum {
    TW_MAX_SHARED_TABLES = 12,
    TW_MIN_SHARED_UPDATES = 64,
    TW_SHARING_SLACK = 3 /* ticks by which a sender goes back to a baseline that is shared */
};

typedef struct tw_sharing {
    tw_shared_table tables[TW_MAX_SHARED_TABLES];
    uint32_t table_count;
    uint32_t *pages; /* the numbers of the change pages that the tables cover */
    uint32_t page_count, page_capacity;
    tw_shared_record *records;
    uint32_t record_capacity;
} tw_sharing;

typedef struct tw_past_frame {
    const tw_frame *frame; /* NULL where the tick was not prepared, or is no longer held */
    uint64_t serial;
} tw_past_frame;

struct tw_replicator {
    tw_replicator_desc desc;
    const tw_layout *layout;
    uint32_t max_raw_bits; /* of an entity with every component */

    tw_sender **senders;
    uint32_t sender_count, sender_capacity;

    /* The prepared frame and the baselines before it, by age. Each is retained. */
    tw_past_frame past[TW_AGES];
    tw_tick tick;
    uint64_t serial;
    tw_changes changes;
    tw_sharing sharing;

    tw_code_set *first_set, *newest_set;
    tw_tuner *tuner;
    tw_tick tuned_at;
    uint32_t watched;      /* the sender whose snapshot the tuner and the tally are shown */
    uint32_t watched_for;  /* frames so far */
    bool watched_has_sent; /* the one member that a sender writes, and only that sender */
};

tw_code_set *tw_code_set_use(tw_code_set *set);
void tw_code_set_drop(tw_code_set *set, const tw_allocator *allocator);

/* Encodes the updates that enough senders are about to need. Sharing only saves time, so when
 * memory is short there is none. */
void tw_share_records(tw_replicator *replicator);
void tw_sharing_free(tw_sharing *sharing, const tw_allocator *allocator);
const tw_shared_table *tw_sharing_find(const tw_sharing *sharing, const tw_code_set *set,
                                       uint32_t age);

#endif
